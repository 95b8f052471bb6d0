#include "bayeslin/detail/kernels/wide.hpp"

#include <random>

#include "bayeslin/detail/kernels/dispatch.hpp"
#include "support/catch.hpp"

namespace wide_test {

namespace detail = bayeslin::detail;
using detail::DoubleDouble;
using detail::widen;

struct Results {
  DoubleDouble sum, product, quotient, inverse_root;
};

struct Exercise {
  template <class P>
  BAYESLIN_INLINE static DoubleDouble last(const detail::Wide<P>& x) {
    return widen(x.hi[P::lanes - 1], x.lo[P::lanes - 1]);
  }

  template <class Path>
  BAYESLIN_INLINE static Results run(double a, double b) {
    using P = detail::PackOf<Path>;
    const auto x = detail::broadcast<P>(widen(a));
    const auto y = detail::broadcast<P>(widen(b));
    return {last(detail::two_sum(x.hi, y.hi)), last(detail::two_product(x.hi, y.hi)), last(x / y),
            last(detail::inverse_sqrt(y))};
  }
};

/// hi + lo modulo 2^64, for whole numbers.
std::uint64_t low_bits(const DoubleDouble& x) {
  const auto wrapped = [](double word) {
    const auto size = static_cast<std::uint64_t>(std::fmod(std::abs(word), 0x1p64));
    return word < 0 ? 0 - size : size;
  };
  return wrapped(x.hi.v) + wrapped(x.lo.v);
}

TEST_CASE("Double-double steps are exact, and the rest good to 30 digits", "[wide]") {
  std::mt19937_64 engine(2);
  for (int i = 0; i < 500; ++i) {
    const std::uint64_t m = (engine() >> 11U) << 10U;
    const std::uint64_t n = (engine() >> 11U) | 1U;
    const auto a = static_cast<double>(m);
    const auto b = static_cast<double>(n);
    for (const Results& r : {Exercise::run<detail::ScalarPath>(a, b), detail::dispatch<Exercise>(a, b)}) {
      REQUIRE(low_bits(r.sum) == m + n);
      REQUIRE(r.product.hi.v == a * b);
      REQUIRE(low_bits(r.product) == m * n);
      REQUIRE(std::abs((r.quotient * widen(b) - widen(a)).hi.v) < 1e-30 * a);
      REQUIRE(std::abs((r.inverse_root * r.inverse_root * widen(b) - widen(1.0)).hi.v) < 1e-30);
    }
  }
}

TEST_CASE("Double-double keeps what a double loses", "[wide]") {
  CHECK(detail::rounded<double>(widen(1e20) + widen(1.0) - widen(1e20)) == 1);
  const DoubleDouble third = widen(1.0) / widen(3.0);
  CHECK(third.hi.v == 0x1.5555555555555p-2);
  CHECK(third.lo.v == 0x1.5555555555555p-56);
  CHECK(detail::ldexp(third, 56).lo.v == 0x1.5555555555555p0);
  CHECK(std::abs(detail::rounded(widen(0.1L)) - 0.1L) < 1e-32L);
}

}  // namespace wide_test
