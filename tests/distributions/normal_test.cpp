#include "bayeslin/distributions/normal.hpp"

#include <random>

#include "support/catch.hpp"
#include "support/univariate.hpp"

template class bayeslin::Normal<float>;
template class bayeslin::Normal<long double>;

namespace normal_test {

using bayeslin::Normal;
using bayeslin::Precision;
using bayeslin::StdDev;
using bayeslin::Variance;
using support::epsilons_off;

static_assert(std::is_same_v<decltype(Normal(0, StdDev{1})), Normal<double>>);
static_assert(std::is_same_v<decltype(Normal(0.0F, Variance{1})), Normal<float>>);
static_assert(std::is_same_v<decltype(Normal(0.0L, Precision{1})), Normal<long double>>);

TEST_CASE("Normal holds 68.27, 95.45 and 99.73 percent within 1, 2 and 3 sd", "[normal]") {
  const Normal law(3, StdDev{2});
  CHECK(std::lround(1e4 * (law.cdf(5) - law.cdf(1))) == 6827);
  CHECK(std::lround(1e4 * (law.cdf(7) - law.cdf(-1))) == 9545);
  CHECK(std::lround(1e4 * (law.cdf(9) - law.cdf(-3))) == 9973);
}

TEMPLATE_TEST_CASE("Normal is the same however its spread is named", "[normal]", float, double, long double) {
  for (const bayeslin::Spread& spread :
       std::initializer_list<bayeslin::Spread>{StdDev{2}, Variance{4}, Precision{0.25}}) {
    const Normal<TestType> law(1, spread);
    CHECK(law.mean() == 1);
    CHECK(law.std_dev() == 2);
    CHECK(law.variance() == 4);
    CHECK(law.precision() == 0.25);
    const long double density = std::exp(-1.125L) / std::sqrt(8 * std::acos(-1.0L));
    CHECK(epsilons_off(law.pdf(4), density) < 4);
    CHECK(epsilons_off(law.log_pdf(4), std::log(density)) < 2);
  }
}

TEMPLATE_TEST_CASE("Normal cdf matches mpmath", "[normal]", float, double, long double) {
  struct Row {
    double z;
    long double cdf, log_cdf;
  };
  const Normal<TestType> law(0, StdDev{1});
  for (const Row& row : std::initializer_list<Row>{
           {-37.0, 5.725571222524576822683e-300L, -689.0305855768905936009L},
           {-20.5, 1.076467325879096033531e-93L, -214.0667289632638001665L},
           {-19.5, 5.489115475660409947548e-85L, -194.0169657774974994076L},
           {-8.0, 6.220960574271784123516e-16L, -35.0134371599145498955L},
           {-1.5, 0.06680720126885806600449L, -2.705944400823889806957L},
           {-0.125, 0.4502617751698871070207L, -0.7979261427530240902411L},
           {0.75, 0.7733726476231318006729L, -0.2569942668383652366906L},
           {5.0, 0.9999997133484281208061L, -2.866516129637635933846e-7L},
           {12.0, 1.0L, -1.776482112077678997696e-33L},
       }) {
    CAPTURE(row.z);
    const auto z = static_cast<TestType>(row.z);
    // With no wider type to work in, the tail magnifies the rounding of z / sqrt 2.
    const double tolerance = sizeof(TestType) == sizeof(long double) ? 2 + row.z * row.z : 1;
    CHECK(epsilons_off(law.cdf(z), row.cdf) < tolerance);
    CHECK(epsilons_off(law.survival(-z), row.cdf) < tolerance);
    CHECK(epsilons_off(law.log_cdf(z), row.log_cdf) < tolerance);
  }
  CHECK(epsilons_off(law.log_cdf(-1000), -500007.8266948121843098L) < 2);
}

TEMPLATE_TEST_CASE("Normal quantile matches mpmath", "[normal]", double, long double) {
  struct Row {
    double p;
    long double z;
  };
  for (const Row& row : std::initializer_list<Row>{
           {1e-300, -37.04709629936119923655L},
           {1e-100, -21.27345356096532429418L},
           {1e-20, -9.262340089798407579572L},
           {0.001, -3.090232306167813535358L},
           {0.25, -0.6744897501960817432022L},
           {0.26, -0.6433454053929169373655L},
           {0.4999999, -2.506628274703106513498e-7L},
           {0.975, 1.959963984540053855604L},
           {0.9999999999990905, 7.047700256664408725351L},
       }) {
    CAPTURE(row.p);
    CHECK(epsilons_off(Normal<TestType>(0, StdDev{1}).quantile(row.p), row.z) < 3);
    CHECK(epsilons_off(bayeslin::detail::normal_quantile<TestType>(row.p), row.z) < 3);
  }
}

TEST_CASE("Normal quantile inverts cdf", "[normal]") {
  const Normal law(-2, StdDev{0.5});
  for (double x = -20; x < -1.5; x += 0.0371) REQUIRE(epsilons_off(law.quantile(law.cdf(x)), x) < 3);
}

TEST_CASE("Normal at the ends of its range", "[normal]") {
  const auto inf = bayeslin::detail::infinity<double>();
  const Normal law(1, StdDev{2});
  CHECK(law.pdf(inf) == 0);
  CHECK(law.log_pdf(-inf) == -inf);
  CHECK(law.cdf(-inf) == 0);
  CHECK(law.cdf(inf) == 1);
  CHECK(law.log_cdf(-inf) == -inf);
  CHECK(law.log_cdf(inf) == 0);
  CHECK(law.quantile(0) == -inf);
  CHECK(law.quantile(0.5) == 1);
  CHECK(law.quantile(1) == inf);
  CHECK(epsilons_off(Normal(-3e38F, StdDev{3e38F}).cdf(3e38F), law.cdf(5)) < 1);
}

TEST_CASE("Normal refuses bad arguments", "[normal]") {
  const double nan = std::nan("");
  const Normal law(0, StdDev{1});
  std::mt19937 engine;
  CHECK_REFUSED(Normal(nan, StdDev{1}), std::domain_error, "mean is");
  CHECK_REFUSED(Normal(0.0F, StdDev{1e-60}), std::domain_error, "outside the range");
  CHECK_REFUSED(Normal(0.0F, StdDev{1e30}).variance(), std::domain_error, "the variance is 1e+60");
  CHECK_REFUSED(law.pdf(nan), std::domain_error, "Normal::pdf: x is NaN");
  CHECK_REFUSED(law.cdf(nan), std::domain_error, "Normal::cdf: x is NaN");
  CHECK_REFUSED(law.quantile(95), std::domain_error, "p is 95");
  CHECK_REFUSED(law.quantile(nan), std::domain_error, "between 0 and 1");
  CHECK_REFUSED(law.sample(engine, -1), std::invalid_argument, "count is -1");
  CHECK(engine == std::mt19937());
  CHECK(law.sample(engine, 0).size() == 0);
}

TEST_CASE("Normal draws follow the distribution", "[normal]") {
  const Normal law(10, Variance{9});
  std::mt19937 engine(1);
  std::vector<double> singles(50000);
  for (double& draw : singles) draw = law.sample(engine);
  CHECK(std::abs(support::chi_square_score(singles, law)) < 4);
  CHECK(std::abs(support::chi_square_score(law.sample(engine, 50000), law)) < 4);
  CHECK(std::abs(support::chi_square_score(Normal(10.0F, StdDev{3}).sample(engine, 50000), law)) < 4);
  CHECK(support::chi_square_score(Normal(10, StdDev{3.15}).sample(engine, 50000), law) > 4);
}

TEST_CASE("Normal draws do not change when other distributions are made and used", "[normal]") {
  const Normal law(0, StdDev{1});
  std::mt19937_64 alone(7);
  std::mt19937_64 disturbed(7);
  std::mt19937_64 other(8);
  const double first = law.sample(alone);
  const auto second = law.sample(alone, 5);
  const double third = law.sample(alone);
  CHECK(law.sample(disturbed) == first);
  (void)Normal(5, StdDev{3}).sample(other, 3);
  CHECK(law.sample(disturbed, 5) == second);
  (void)law.sample(other);
  CHECK(Normal(0, StdDev{1}).sample(disturbed) == third);
}

}  // namespace normal_test
