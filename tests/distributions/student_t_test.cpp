#include "bayeslin/distributions/student_t.hpp"

#include <random>

#include "bayeslin/distributions/normal.hpp"
#include "support/catch.hpp"
#include "support/univariate.hpp"

template class bayeslin::StudentT<float>;
template class bayeslin::StudentT<long double>;

namespace student_t_test {

namespace detail = bayeslin::detail;
using bayeslin::StdDev;
using bayeslin::StudentT;
using support::epsilons_off;

static_assert(std::is_same_v<decltype(StudentT(3, 0, StdDev{1})), StudentT<double>>);
static_assert(std::is_same_v<decltype(StudentT(2.5, 0, StdDev{1})), StudentT<double>>);
static_assert(std::is_same_v<decltype(StudentT(3, 0.0F, StdDev{1})), StudentT<float>>);

TEMPLATE_TEST_CASE("log_gamma matches factorials and half-integers", "[student_t]", double, long double) {
  long double whole = 1;
  long double half = std::sqrt(std::acos(-1.0L));
  for (TestType n = 1; n < 40; n += 1) {
    CAPTURE(n);
    CHECK(epsilons_off(detail::log_gamma(n), std::log(whole), 1) < 4);
    CHECK(epsilons_off(detail::log_gamma<TestType>(n - 0.5), std::log(half), 1) < 4);
    whole *= n;
    half *= n - 0.5L;
  }
}

TEST_CASE("digamma_half_step is the slope of log_gamma_ratio", "[student_t]") {
  CHECK(std::abs(detail::digamma_half_step(0.5) / std::log(4.0) - 1) < 1e-12);
  for (const double a : {0.75, 3.0, 15.9, 16.0, 500.0}) {
    CAPTURE(a);
    const double step = 1e-4 * a;
    const auto rise = detail::log_gamma_ratio(a + step, 0.5L) - detail::log_gamma_ratio(a - step, 0.5L);
    CHECK(std::abs(rise / (2 * step) / detail::digamma_half_step(a) - 1) < 1e-8);
  }
}

TEMPLATE_TEST_CASE("The t density and cdf match mpmath", "[student_t]", double, long double) {
  struct Row {
    double dof, z;
    long double log_pdf, log_cdf;
  };
  for (const Row& row : std::initializer_list<Row>{
           {0.5, -0.25, -1.398870202653797109156L, -0.8334215190499960215183L},
           {0.5, -3.0, -3.518862160286339863259L, -1.694701301719477446862L},
           {0.5, -1e+200, -692.6059212095451736603L, -231.3957554301760915776L},
           {3.0, -1.25, -1.83940571010451011048L, -1.897355119358282753105L},
           {3.0, -1.5, -2.120120425494355082966L, -2.160287822737766620227L},
           {3.0, -1e+20, -183.0104717118109450491L, -138.0573821405981410601L},
           {7.25, -0.5, -1.093158218993581011724L, -1.15218337979436738565L},
           {7.25, -6.0, -8.320546846940528244245L, -8.347211424890843075529L},
           {31.0, -1.5, -2.048082654309465673512L, -2.632958396007206317871L},
           {31.0, -2.0, -2.868775364510274208331L, -3.60587715434748174749L},
           {33.0, -1.75, -2.435194840249329463465L, -3.107638545326534841075L},
           {33.0, -1000.0, -176.3501250638242813665L, -172.9388452897081771468L},
           {10000.0, -2.0, -2.918763599849971446059L, -3.782591177578980503936L},
           {10000.0, -30.0, -431.850533586586818948L, -435.1666610932594752287L},
           {1000000000000.0, -1.5, -2.04393853320478211678L, -2.70594440082152704416L},
           {1000000000000.0, -1.75, -2.450188533204109265218L, -3.217397995796445890118L},
           {1000000000000.0, -37.0, -685.4189380653491731689L, -689.0305851076660925765L},
           {1000000000000.0, -1e+20, -3.223619130194979470609e+13L, -3.223619130193137402534e+13L},
       }) {
    CAPTURE(row.dof, row.z);
    CHECK(epsilons_off(detail::t_log_pdf<TestType>(row.z, row.dof), row.log_pdf) < 4);
    CHECK(epsilons_off(StudentT<TestType>(row.dof, 0, StdDev{1}).log_cdf(row.z), row.log_cdf) < 12);
    CHECK(epsilons_off(detail::t_cdf<TestType>(row.z, row.dof), std::exp(row.log_cdf)) < 12 * (1 - row.log_cdf));
    CHECK(epsilons_off(detail::t_cdf<TestType>(-row.z, row.dof), -std::expm1(row.log_cdf)) < 6);
  }
}

TEMPLATE_TEST_CASE("The t quantile matches mpmath", "[student_t]", double, long double) {
  struct Row {
    double dof, p;
    long double z;
  };
  for (const Row& row : std::initializer_list<Row>{
           {0.5, 0.45, -0.1886442088463066554653L},
           {0.5, 0.025, -164.557673480488514846L},
           {0.5, 1e-100, -1.028491156316339970722e+199L},
           {3.0, 0.4999999, -2.720699046429607038623e-7L},
           {3.0, 0.025, -3.182446305283709520421L},
           {3.0, 1e-300, -1.033110836044652900926e+100L},
           {7.25, 0.25, -0.7098251063802402651731L},
           {7.25, 1e-08, -26.00833778942369682209L},
           {100.0, 0.3, -0.5260762706003463323818L},
           {100.0, 0.025, -1.983971518523552262093L},
           {100.0, 1e-300, -9682.734287069563644521L},
           {1000000000000.0, 0.1, -1.281551565545447020102L},
           {1000000000000.0, 0.025, -1.95996398454242648301L},
           {1000000000000.0, 1e-300, -37.04709631208212871695L},
       }) {
    CAPTURE(row.dof, row.p);
    // The equation is solved in logarithms, and each of them is rounded.
    const double tolerance = 20 + 4 * std::abs(static_cast<double>(std::log(-row.z))) / std::min(row.dof, 1.0);
    CHECK(epsilons_off(detail::t_quantile<TestType>(row.p, row.dof), row.z) < tolerance);
  }
}

TEMPLATE_TEST_CASE("StudentT has its closed forms for 1 and 2 degrees of freedom", "[student_t]", float, double) {
  const long double pi = std::acos(-1.0L);
  const StudentT<TestType> cauchy(1, 3, StdDev{2});
  const StudentT<TestType> two(2, 3, StdDev{2});
  const double tolerance = sizeof(TestType) == sizeof(long double) ? 40 : 1;
  for (TestType x = -30; x < 30; x += 0.625F) {
    CAPTURE(x);
    const long double z = (x - 3.0L) / 2;
    CHECK(epsilons_off(cauchy.pdf(x), 1 / (2 * pi * (1 + z * z))) < tolerance);
    CHECK(epsilons_off(cauchy.survival(x), std::atan2(1.0L, z) / pi) < tolerance);
    CHECK(epsilons_off(cauchy.log_cdf(x), std::log(std::atan2(1.0L, -z) / pi)) < tolerance);
    CHECK(epsilons_off(two.cdf(x), 0.5L + z / (2 * std::sqrt(2 + z * z)), 0.1L) < tolerance);
  }
}

TEST_CASE("The t quantile inverts the cdf", "[student_t]") {
  std::mt19937_64 engine(3);
  for (int i = 0; i < 5000; ++i) {
    const double dof = 0.5 * std::pow(2e12, std::pow(detail::draw_uniform(engine).v, 3));
    const double p = 0.5 * std::exp(-300 * std::pow(detail::draw_uniform(engine).v, 8));
    CAPTURE(dof, p);
    const double z = detail::t_quantile(p, dof);
    REQUIRE(epsilons_off(detail::t_cdf(z, dof), p) < 30 * (1 - std::log(p)));
    REQUIRE(epsilons_off(StudentT(dof, 0, StdDev{1}).quantile(p), z) < 30 * (1 + std::abs(std::log(1e-17 - z))));
  }
}

TEST_CASE("StudentT tends to Normal", "[student_t]") {
  const bayeslin::Normal normal(1, StdDev{2});
  for (const double dof : {1e25, 1e308, detail::infinity<double>()}) {
    CAPTURE(dof);
    const StudentT law(dof, 1, StdDev{2});
    CHECK(law.variance() == 4);
    for (const double x : {-9.0, 0.5, 1.0, 6.0}) {
      CHECK(epsilons_off(law.log_pdf(x), normal.log_pdf(x)) < 4);
      CHECK(epsilons_off(law.cdf(x), normal.cdf(x)) < 40);
      CHECK(epsilons_off(detail::t_cdf((x - 1) / 2, dof), normal.cdf(x)) < 40);
    }
    CHECK(epsilons_off(law.quantile(0.975), normal.quantile(0.975)) < 8);
  }
}

TEST_CASE("StudentT moments are finite, infinite or refused", "[student_t]") {
  const StudentT four(4, 1, StdDev{2});
  CHECK(four.mean() == 1);
  CHECK(four.scale() == 2);
  CHECK(four.variance() == 8);
  CHECK(four.precision() == 0.125);
  CHECK(epsilons_off(four.std_dev(), std::sqrt(8.0L)) < 1);
  const StudentT two(2, 1, StdDev{2});
  CHECK(two.variance() == detail::infinity<double>());
  CHECK(two.std_dev() == detail::infinity<double>());
  CHECK(two.precision() == 0);
  const StudentT one(1, 1, StdDev{2});
  CHECK(one.location() == 1);
  CHECK_REFUSED(one.mean(), std::domain_error, "moments exist only above 1");
  CHECK_REFUSED(one.variance(), std::domain_error, "StudentT::variance");
}

TEST_CASE("StudentT at the ends of its range", "[student_t]") {
  const auto inf = detail::infinity<double>();
  const StudentT law(0.5, 1, StdDev{2});
  CHECK(law.pdf(inf) == 0);
  CHECK(law.cdf(-inf) == 0);
  CHECK(law.survival(-inf) == 1);
  CHECK(law.cdf(1) == 0.5);
  CHECK(law.quantile(0.5) == 1);
  CHECK(law.quantile(1) == inf);
  CHECK(law.quantile(1e-300) == -inf);
  CHECK(detail::t_quantile(1e-300, 0.5) == -inf);
}

TEST_CASE("StudentT refuses bad arguments", "[student_t]") {
  const double nan = std::nan("");
  std::mt19937 engine;
  CHECK_REFUSED(StudentT(0, 0, StdDev{1}), std::domain_error, "degrees_of_freedom is 0");
  CHECK_REFUSED(StudentT(nan, 0, StdDev{1}), std::domain_error, "must be positive");
  CHECK_REFUSED(StudentT(3, nan, StdDev{1}), std::domain_error, "location is");
  CHECK_REFUSED(StudentT(3, 0, StdDev{1}).survival(nan), std::domain_error, "x is NaN");
  CHECK_REFUSED(StudentT(3, 0, StdDev{1}).quantile(-0.1), std::domain_error, "p is -0.1");
  CHECK_REFUSED(StudentT(3, 0, StdDev{1}).sample(engine, -2), std::invalid_argument, "count is -2");
}

TEST_CASE("StudentT draws follow the distribution", "[student_t]") {
  std::mt19937_64 engine(5);
  for (const double dof : {0.5, 1.0, 4.5, 1e12, detail::infinity<double>()}) {
    CAPTURE(dof);
    const StudentT law(dof, -1, StdDev{3});
    const auto draws = law.sample(engine, 40000);
    CHECK(std::abs(support::chi_square_score(draws, law)) < 4);
    const auto in_tail = static_cast<double>((draws.array() < law.quantile(0.0025)).count());
    CHECK(std::abs(in_tail - 100) < 4 * 10);
  }
}

}  // namespace student_t_test
