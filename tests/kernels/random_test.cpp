#include "bayeslin/detail/kernels/random.hpp"

#include <random>

#include "bayeslin/distributions/normal.hpp"
#include "support/catch.hpp"
#include "support/univariate.hpp"

namespace random_test {

namespace detail = bayeslin::detail;
using bayeslin::Index;
using Eigen::ArrayXd;

ArrayXd stream_draws(detail::StreamKey key, Index stream, Index n) {
  ArrayXd draws(n);
  detail::NormalStream(key, stream).fill(draws.data(), n);
  return draws;
}

/// The mean of `terms` in standard errors from `mean`.
double score(const ArrayXd& terms, double mean, double variance) {
  return std::abs(terms.mean() - mean) / std::sqrt(variance / static_cast<double>(terms.size()));
}

TEST_CASE("xoshiro256++ gives its known sequence", "[random]") {
  std::array<detail::Pack<std::uint64_t, 1>, 4> s{{{1}, {2}, {3}, {4}}};
  for (const std::uint64_t expected : {41943041ULL, 58720359ULL, 3588806011781223ULL, 3591011842654386ULL}) {
    CHECK(detail::xoshiro_next(s[0], s[1], s[2], s[3]).v == expected);
  }
}

TEST_CASE("Uniforms stay inside (0, 1)", "[random]") {
  CHECK(detail::open_uniform<1>({0}).v == 0x1p-53);
  CHECK(detail::open_uniform<1>({~std::uint64_t{0}}).v == 1 - 0x1p-53);
}

TEST_CASE("A stream gives the same draws on every path", "[random]") {
  // From a separate implementation on Python's integers and mpmath.
  const ArrayXd draws = stream_draws({1, 2}, 3, 2000);
  CHECK(support::epsilons_off(draws(0), 1.1314286255910438233L) < 4);
  CHECK(support::epsilons_off(draws(3), -0.41281824181593808219L) < 4);
  CHECK(support::epsilons_off(draws(14), 0.86073990457927391762L) < 4);
  CHECK(support::epsilons_off(draws(21), 0.33463485140265632413L) < 4);
  CHECK(support::epsilons_off(draws(1999), -1.3630353154858235652L) < 4);
}

TEST_CASE("A few draws are the Box-Muller transform of the engine's output", "[random]") {
  for (Index n = 0; n <= 16; ++n) {
    std::mt19937_64 engine(9);
    std::mt19937_64 copy = engine;
    ArrayXd draws = ArrayXd::Constant(n + 1, 99);
    detail::standard_normals(engine, draws.data(), n);
    for (Index i = 0; i < n; i += 2) {
      const long double radius = std::sqrt(-2 * std::log(((copy() >> 12U) + 0.5L) * 0x1p-52L));
      const long double angle = 2 * std::acos(-1.0L) * ((copy() >> 12U) + 0.5L) * 0x1p-52L;
      CHECK(support::epsilons_off(draws(i), radius * std::cos(angle), radius) < 6);
      if (i + 1 < n) CHECK(support::epsilons_off(draws(i + 1), radius * std::sin(angle), radius) < 6);
    }
    CHECK(draws(n) == 99);
    CHECK(engine == copy);
  }
}

TEMPLATE_TEST_CASE("A stream does not depend on the type or the pieces", "[random]", float, double, long double) {
  const ArrayXd whole = stream_draws({5, 6}, 0, 1200);
  Eigen::Array<TestType, Eigen::Dynamic, 1> pieces(1200);
  detail::NormalStream stream({5, 6});
  Index done = 0;
  for (const Index n : {0, 1, 3, 12, 16, 17, 1100, 51}) {
    stream.fill(pieces.data() + done, n);
    done += n;
  }
  CHECK((pieces == whole.cast<TestType>()).all());
}

TEST_CASE("A stream has the normal's moments, tails and shape", "[random]") {
  const ArrayXd z = stream_draws({0, 0}, 0, 1000000);
  CHECK(score(z, 0, 1) < 4);
  CHECK(score(z.square(), 1, 2) < 4);
  CHECK(score(z.cube(), 0, 15) < 4);
  CHECK(score(z.square().square(), 3, 96) < 4);
  for (const double limit : {2.0, 3.0, 4.0}) {
    const double p = std::erfc(limit / std::sqrt(2)) / 2;
    CHECK(score((z > limit).cast<double>(), p, p * (1 - p)) < 4);
    CHECK(score((z < -limit).cast<double>(), p, p * (1 - p)) < 4);
  }
  CHECK(std::abs(support::chi_square_score(z, bayeslin::Normal(0, bayeslin::StdDev{1}))) < 4);
}

TEST_CASE("Lanes, streams and keys are uncorrelated", "[random]") {
  constexpr Index n = 50000;
  const ArrayXd z = stream_draws({0, 0}, 0, n + 32);
  const auto check_against = [&](const ArrayXd& other) {
    CHECK(score(z.head(n) * other, 0, 1) < 4);
    CHECK(score((z.head(n).square() - 1) * (other.square() - 1), 0, 4) < 4);
  };
  for (Index lag = 1; lag <= 32; ++lag) check_against(z.segment(lag, n));
  check_against(stream_draws({0, 0}, 1, n));
  check_against(stream_draws({1, 0}, 0, n));
  check_against(stream_draws({0, 1}, 0, n));
}

TEMPLATE_TEST_CASE("Any engine gives fair bits and normal draws", "[random]", std::mt19937, std::mt19937_64,
                   std::minstd_rand0, std::minstd_rand, std::ranlux24_base, std::ranlux48_base, std::knuth_b) {
  TestType engine(11);
  std::vector<std::uint64_t> words(4000);
  for (std::uint64_t& word : words) word = detail::random_bits(engine);
  for (unsigned bit = 0; bit < 64; ++bit) {
    double ones = 0;
    for (const std::uint64_t word : words) ones += static_cast<double>((word >> bit) & 1U);
    REQUIRE(std::abs(ones - 2000) < 4.5 * std::sqrt(1000));
  }
  for (const Index n : {1, 5, 40}) {
    ArrayXd z(20000);
    for (Index i = 0; i < z.size(); i += n) detail::standard_normals(engine, z.data() + i, n);
    CHECK(std::abs(support::chi_square_score(z, bayeslin::Normal(0, bayeslin::StdDev{1}))) < 4);
  }
}

}  // namespace random_test
