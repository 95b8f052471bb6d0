// A prior on coefficients is a prior on functions. Data shrink the doubt about the function (epistemic) where they
// lie, but never the noise around it (aleatoric).
#include <bayeslin/bayeslin.hpp>
#include <cmath>
#include <cstdio>
#include <random>
#include <string>
#include <vector>

#include "support/plot.hpp"

namespace bl = bayeslin;
using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

VectorXd truth(const VectorXd& x) { return (2 * std::acos(-1.0) * x.array()).sin(); }

int main() {
  std::mt19937_64 rng(5);
  const bl::StdDev noise{0.2};
  VectorXd x(24);
  x << VectorXd::LinSpaced(12, 0.05, 0.3), VectorXd::LinSpaced(12, 0.65, 0.8);  // Two clusters, and a gap.
  const VectorXd y = truth(x) + bl::Normal<double>(0.0, noise).sample(rng, 24);

  const auto bumps = bl::GaussianRadial<double>::grid(-0.2, 1.2, 15);
  const bl::BayesianRegression model(bumps, bl::Prior<double>::isotropic(bl::StdDev{0.6}), noise);

  std::vector<support::Plot> plots;
  const VectorXd grid = VectorXd::LinSpaced(201, 0, 1);
  for (const auto& fit : {model.fit(), model.fit(x, y)}) {
    const std::string name = fit.count() == 0 ? "Prior" : "Posterior";
    const auto p = fit.predict(grid);
    std::printf("%-9s %5s %14s %14s\n", name.c_str(), "x", "epistemic sd", "aleatoric sd");
    for (const Index i : {40, 95, 145, 200}) {
      std::printf("%15.3f %14.3f %14.3f\n", grid[i], std::sqrt(p.epistemic_variance()[i]),
                  std::sqrt(p.aleatoric_variance()[i]));
    }

    support::Plot functions(name + ": five functions", "x", "y"), bands(name + ": two kinds of uncertainty", "x", "y");
    const MatrixXd curves = fit.sample_functions(grid, rng, 5);
    for (Index k = 0; k < 5; ++k) functions.thin(grid, curves.row(k), "sampled function", support::green);

    const auto curve = p.mean_interval(0.95);
    const VectorXd scatter = 1.96 * p.aleatoric_variance().cwiseSqrt();
    bands.band(grid, curve.lower, curve.upper, "epistemic, 95%", support::sky)
        .line(grid, p.mean(), "mean", support::blue);
    bands.dashed(grid, p.mean() - scatter, "aleatoric, 95%", support::vermilion)
        .dashed(grid, p.mean() + scatter, "", support::vermilion);
    for (support::Plot plot : {functions, bands}) {
      if (fit.count() > 0) plot.points(x, y, "data", support::black);
      plots.push_back(plot.y_range(-2.5, 2.5));
    }
  }
  support::save("prior_and_posterior.png", plots, 2);
}
