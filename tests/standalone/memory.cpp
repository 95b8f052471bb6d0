// Fits to 1e7 rows, of 16 inputs or of a curve in one, take under 16 MB beyond their input,
// by the peak resident size of the process.
// Flags: -O2
#include "support/memory.hpp"

#include <bayeslin/bayeslin.hpp>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>

namespace {

namespace bl = bayeslin;

using support::peak_megabytes;

}  // namespace

int main() {
  constexpr Eigen::Index rows = 10'000'000;
  constexpr Eigen::Index columns = 16;
  constexpr double input = rows * (columns + 1) * sizeof(double) / 1e6;

  // The input is built with no temporaries: a peak left by one would hide what the fit takes.
  std::minstd_rand engine(1);
  const auto uniform = [&engine] { return static_cast<double>(engine()) / std::minstd_rand::max() - 0.5; };
  const Eigen::VectorXd truth = Eigen::VectorXd::LinSpaced(columns, -1, 1);
  const Eigen::MatrixXd x = Eigen::MatrixXd::NullaryExpr(rows, columns, uniform);
  Eigen::VectorXd y = Eigen::VectorXd::NullaryExpr(rows, uniform);
  y.noalias() += x * truth;

  const double before = peak_megabytes();
  const bl::BayesianRegression model(bl::with_intercept(bl::Linear<double>(columns)),
                                     bl::Prior<double>::isotropic(bl::StdDev{1.0}), bl::Variance{1.0 / 12});
  const auto direct = model.fit(x, y);
  const auto from_sums = model.fit(model.statistics(x, y));
  const auto curve = [&](const auto& basis) {
    const bl::BayesianRegression one_input(basis, bl::Prior<double>::isotropic(bl::StdDev{100.0}), bl::Variance{0.5});
    return one_input.fit(x.col(columns - 1), y).predict_one(0.25).mean();
  };
  const double by_polynomial = curve(bl::Polynomial<double>(9));
  const double by_spline = curve(bl::BSpline<double>::uniform(-0.5, 0.5, 40));
  const double extra = peak_megabytes() - before;
  std::printf("input %.0f MB, process %.0f MB, fits %.2f MB more\n", input, before, extra);

  // Each slope has a standard error of 1 / sqrt(rows), about 3e-4.
  const auto is_right = [&](const auto& fit) {
    return (fit.coefficients().tail(columns) - truth).cwiseAbs().maxCoeff() < 2e-3;
  };
  // In the last input alone the mean is the line y = x, which the spline finds to about 1.4e-3.
  const bool curves_are_right = std::abs(by_polynomial - 0.25) < 0.01 && std::abs(by_spline - 0.25) < 0.01;
  const bool measured = before > input && before < input + 32;
  return measured && extra < 16 && is_right(direct) && is_right(from_sums) && curves_are_right ? EXIT_SUCCESS
                                                                                               : EXIT_FAILURE;
}
