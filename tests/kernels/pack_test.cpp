#include "bayeslin/detail/kernels/pack.hpp"

#include <array>
#include <numeric>

#include "bayeslin/detail/kernels/dispatch.hpp"
#include "support/catch.hpp"

namespace pack_test {

namespace detail = bayeslin::detail;

constexpr std::size_t most_lanes = 16;

template <class T>
struct Results {
  std::array<T, most_lanes * most_lanes> transposed;
  std::array<T, most_lanes> row_sums, arithmetic, magnitude, chosen;
  T first_sum;
  std::size_t lanes;
};

/// Reads a square tile of floats, whatever `T` is.
struct Exercise {
  template <class Path, class T>
  BAYESLIN_INLINE static void run(const float* in, Results<T>* out) {
    using P = detail::PackOf<Path, T>;
    std::array<P, P::lanes> tile;
    P* rows = tile.data();
    for (int i = 0; i < P::lanes; ++i) rows[i] = P::load(in + i * P::lanes);
    const P x = rows[0];
    out->lanes = P::lanes;
    out->first_sum = detail::sum_of_lanes(x);
    detail::lane_sums(rows).store(out->row_sums.data());
    detail::mul_add(x, x - P::all(1), -x / P::all(2)).store(out->arithmetic.data());
    detail::abs(x).store(out->magnitude.data());
    detail::if_negative(x, P::all(7), x).store(out->chosen.data());
    detail::transpose(rows);
    for (int i = 0; i < P::lanes; ++i) rows[i].store(out->transposed.data() + i * P::lanes);
  }
};

TEMPLATE_TEST_CASE("Packs agree with scalar arithmetic", "[pack]", float, double, long double) {
  std::array<float, most_lanes * most_lanes + 1> storage{};
  std::iota(storage.begin(), storage.end(), -1.5F);
  const float* in = storage.data() + 1;  // Off any vector alignment.
  Results<TestType> out{};
  detail::dispatch<Exercise, TestType>(in, &out);
  const std::size_t n = out.lanes;
  REQUIRE(n >= 1);
  CHECK(out.first_sum == std::accumulate(in, in + n, 0.0F));
  for (std::size_t i = 0; i < n; ++i) {
    CHECK(out.row_sums[i] == std::accumulate(in + i * n, in + (i + 1) * n, 0.0F));
    CHECK(out.arithmetic[i] == in[i] * (in[i] - 1.5F));
    CHECK(out.magnitude[i] == std::abs(in[i]));
    CHECK(out.chosen[i] == (in[i] < 0 ? 7 : in[i]));
    for (std::size_t j = 0; j < n; ++j) CHECK(out.transposed[i * n + j] == in[j * n + i]);
  }
}

}  // namespace pack_test
