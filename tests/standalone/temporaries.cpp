// What is taken from a temporary model, fit, prediction or input outlives it.
// Flags: -O0 -g1 -fsanitize=address
#include <bayeslin/bayeslin.hpp>
#include <cstdio>
#include <cstdlib>

namespace {

namespace bl = bayeslin;
using Eigen::VectorXd;

VectorXd inputs() { return VectorXd::LinSpaced(20, 0, 1); }
VectorXd grid() { return VectorXd::LinSpaced(50, -1, 2); }
VectorXd line(const VectorXd& x) { return 1 + 2 * x.array(); }

auto bayes() {
  return bl::BayesianRegression(bl::Polynomial<double>(1), bl::Prior<double>::isotropic(bl::StdDev{1e3}),
                                bl::StdDev{1e-3});
}

/// Reads every entry of `actual`, so that the sanitizer sees any that has been freed.
void expect(const char* what, const VectorXd& actual, const VectorXd& expected) {
  if (actual.size() == expected.size() && actual.isApprox(expected, 1e-9)) return;
  std::printf("FAILED: %s\n", what);
  std::exit(EXIT_FAILURE);
}

}  // namespace

int main() {
  const auto mean = bayes().fit(inputs(), line(inputs())).predict(grid()).mean();
  expect("a copy of the mean", mean, line(grid()));

  // A reference extends the life of a returned value, but not of the object that a returned reference points into.
  const auto& bound = bayes().fit(inputs(), line(inputs())).predict(grid()).mean();
  expect("a reference to the mean", bound, line(grid()));

  const auto& weights = bayes().fit(inputs(), line(inputs())).posterior().mean();
  expect("the posterior mean", weights, Eigen::Vector2d(1, 2));

  const auto& coefficients = bl::MleRegression(bl::Polynomial<double>(1)).fit(inputs(), line(inputs())).coefficients();
  expect("the MLE's coefficients", coefficients, Eigen::Vector2d(1, 2));

  const auto fit = bayes().fit(inputs(), line(inputs()));
  const auto prediction = fit.predict(2 * grid());
  expect("a prediction at an expression", prediction.mean(), line(2 * grid()));

  const auto& variance = fit.predict(2 * grid()).variance();
  expect("the variance", variance, prediction.variance());

  const auto& interval = fit.predict(2 * grid()).interval(0.95);
  expect("the middle of an interval", (interval.lower + interval.upper) / 2, prediction.mean());
}
