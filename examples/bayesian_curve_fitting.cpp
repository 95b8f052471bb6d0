// Bayesian curve fitting: average over all polynomials of degree 9, each weighted by its posterior probability.
// The setting is that of Bishop, PRML, Figure 1.17.
#include <bayeslin/bayeslin.hpp>
#include <cmath>
#include <cstdio>
#include <random>

#include "support/plot.hpp"

namespace bl = bayeslin;
using Eigen::Index;
using Eigen::VectorXd;

VectorXd truth(const VectorXd& x) { return (2 * std::acos(-1.0) * x.array()).sin(); }

int main() {
  std::mt19937_64 rng(3);
  const bl::Precision alpha{5e-3}, beta{11.1};
  const VectorXd x = VectorXd::LinSpaced(10, 0, 1);
  const VectorXd y = truth(x) + bl::Normal<double>(0.0, beta).sample(rng, 10);

  const auto fit =
      bl::BayesianRegression(bl::Polynomial<double>(9), bl::Prior<double>::isotropic(alpha), beta).fit(x, y);

  // The predictive variance is the noise, 1 / beta, plus the doubt about the curve, which grows at the ends.
  const VectorXd grid = VectorXd::LinSpaced(201, 0, 1), curve = truth(grid);
  const auto p = fit.predict(grid);
  const VectorXd sd = p.std_dev();
  std::printf("%5s %13s %8s %7s\n", "x", "sin(2 pi x)", "mean", "sd");
  for (Index i = 0; i < grid.size(); i += 25)
    std::printf("%5.3f %13.3f %8.3f %7.3f\n", grid[i], curve[i], p.mean()[i], sd[i]);
  std::printf("The noise alone has sd %.3f.\n", std::sqrt(fit.noise_variance()));

  support::Plot plot("Bayesian curve fitting: degree 9, α = 0.005, β = 11.1", "x", "y");
  plot.x_range(-0.02, 1.02).band(grid, p.mean() - sd, p.mean() + sd, "± 1 sd", support::sky);
  plot.line(grid, p.mean(), "predictive mean", support::blue).dashed(grid, curve, "sin(2πx)", support::vermilion);
  support::save("bayesian_curve_fitting.png", {plot.points(x, y, "data", support::black)});
}
