#include "bayeslin/detail/core/checks.hpp"

#include "bayeslin/core/spread.hpp"
#include "bayeslin/detail/core/function_ref.hpp"
#include "support/catch.hpp"

namespace checks_test {

namespace bl = bayeslin;
namespace detail = bayeslin::detail;

TEMPLATE_TEST_CASE("Finite numbers are told from infinities and NaN", "[core]", float, double, long double) {
  using Limits = std::numeric_limits<TestType>;
  for (const TestType x : {TestType(0), Limits::denorm_min(), Limits::max(), Limits::lowest()}) {
    CHECK(detail::is_finite(x));
    CHECK_FALSE(detail::is_nan(x));
  }
  CHECK_FALSE(detail::is_finite(-detail::infinity<TestType>()));
  CHECK_FALSE(detail::is_nan(detail::infinity<TestType>()));
  CHECK_FALSE(detail::is_finite(Limits::quiet_NaN()));
  CHECK(detail::is_nan(Limits::quiet_NaN()));
}

TEST_CASE("A refusal names the function, the argument, the place and the value", "[core]") {
  Eigen::MatrixXd m = Eigen::MatrixXd::Zero(2, 3);
  CHECK_NOTHROW(detail::check_finite("f", "m", m));
  CHECK_NOTHROW(detail::check_vector("f", "v", m.row(0), 3));
  m(1, 2) = detail::infinity<double>();
  CHECK_REFUSED(detail::check_finite("f", "m", m), std::domain_error, "bayeslin::f: m(1, 2) is inf");
  CHECK_REFUSED(detail::check_finite("f", "v", m.row(1)), std::domain_error, "v(2) is inf");
  CHECK_REFUSED(detail::check_level("f", 95.0), std::domain_error, "level is 95");
  CHECK_REFUSED(detail::check_vector("f", "v", m, 6), std::invalid_argument, "v is a 2 x 3 matrix");
  CHECK_REFUSED(detail::check_vector("f", "v", m.col(0), 3), std::invalid_argument, "has size 2 but must have size 3");
  CHECK_REFUSED(detail::check_shape("f", "m", m, 3, 2), std::invalid_argument, "is 2 x 3 but must be 3 x 2");
  CHECK_REFUSED(detail::check_dimension("f", "size", 0), std::invalid_argument, "at least 1");
  CHECK_REFUSED(detail::check_dimension("f", "size", bl::max_features + 1), std::invalid_argument, "the limit is");
  CHECK_REFUSED(detail::check_dimension("f", "size", 2, 3), std::invalid_argument, "fixes it at 3");
}

TEST_CASE("A spread converts among its three names", "[core]") {
  CHECK(bl::Spread(bl::StdDev{0.5}).precision() == 4);
  CHECK(bl::Spread(bl::Precision{4}).variance() == 0.25);
  CHECK(bl::Spread(bl::Variance{0.25}).std_dev<float>() == 0.5F);
  CHECK(bl::Spread(bl::StdDev{0.3}).std_dev() == 0.3);
}

TEST_CASE("A spread is positive, finite and within range", "[core]") {
  CHECK_REFUSED(bl::Spread(bl::StdDev{-1}), std::domain_error, "StdDev: the value is -1");
  CHECK_REFUSED(bl::Spread(bl::Variance{0}), std::domain_error, "Variance: the value is 0");
  CHECK_REFUSED(bl::Spread(bl::Precision{std::nan("")}), std::domain_error, "positive and finite");
  CHECK_REFUSED(bl::Spread(bl::StdDev{1e30}).variance<float>(), std::domain_error, "outside the range");
  CHECK_REFUSED(bl::Spread(bl::StdDev{1e30}).precision<float>(), std::domain_error, "outside the range");
}

TEST_CASE("FunctionRef calls the original, not a copy", "[core]") {
  struct Adder {
    int step;
    int operator()(int x) const { return x + step; }
  } adder{1};
  const detail::FunctionRef<int(int)> call = adder;
  adder.step = 5;
  CHECK(call(2) == 7);
}

}  // namespace checks_test
