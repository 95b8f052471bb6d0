// Polynomial fits of ten noisy points of sin(2 pi x). At degree 9, maximum likelihood passes through every point and
// misses the curve; a prior on the coefficients (MAP) tames it. After Bishop, PRML, sections 1.1 and 1.2.5.
#include <bayeslin/bayeslin.hpp>
#include <cmath>
#include <cstdio>
#include <random>
#include <string>
#include <vector>

#include "support/plot.hpp"

namespace bl = bayeslin;
using Eigen::VectorXd;

VectorXd truth(const VectorXd& x) { return (2 * std::acos(-1.0) * x.array()).sin(); }

double rms(const VectorXd& errors) { return errors.norm() / std::sqrt(errors.size()); }

int main() {
  std::mt19937_64 rng(3);
  const bl::Precision beta{11.1};
  const bl::Normal<double> noise(0.0, beta);
  const VectorXd x = VectorXd::LinSpaced(10, 0, 1), y = truth(x) + noise.sample(rng, 10);
  const VectorXd grid = VectorXd::LinSpaced(300, 0, 1), unseen = truth(grid) + noise.sample(rng, 300);

  std::vector<support::Plot> plots;
  std::printf("%-14s %12s %12s %12s %11s\n", "", "rms, fitted", "rms, unseen", "largest |w|", "plug-in sd");
  const auto show = [&](const std::string& name, const auto& fit) {
    // The plug-in predictive takes the coefficients as known, so its band is equally wide everywhere.
    const auto p = fit.predict_plug_in(grid);
    std::printf("%-14s %12.3f %12.3f %12.1f %11.3f\n", name.c_str(), rms(fit.predict_mean(x) - y),
                rms(p.mean() - unseen), fit.coefficients().cwiseAbs().maxCoeff(), p.std_dev()[0]);
    support::Plot& plot = plots.emplace_back(name, "x", "y").y_range(-2, 2);
    plot.band(grid, p.mean() - p.std_dev(), p.mean() + p.std_dev(), "plug-in ± 1 sd", support::sky);
    plot.dashed(grid, truth(grid), "sin(2πx)", support::vermilion).line(grid, p.mean(), "fit", support::blue);
    plot.points(x, y, "data", support::black);
  };

  for (const int degree : {1, 3, 9}) {
    show("MLE, degree " + std::to_string(degree), bl::MleRegression(bl::Polynomial<double>(degree)).fit(x, y));
  }
  const auto prior = bl::Prior<double>::isotropic(bl::Precision{5e-3});
  show("MAP, degree 9", bl::MapRegression(bl::Polynomial<double>(9), prior, beta).fit(x, y));
  support::save("polynomial_fits.png", plots, 2);
}
