// Sequential updating of the line y = w0 + w1 x: each posterior is the prior for the next point.
// The setting is that of Bishop, PRML, Figure 3.7.
#include <bayeslin/bayeslin.hpp>
#include <cstdio>
#include <random>
#include <string>
#include <vector>

#include "support/plot.hpp"

namespace bl = bayeslin;
using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::Vector2d;
using Eigen::VectorXd;

int main() {
  std::mt19937_64 rng(4);
  const double w0 = -0.3, w1 = 0.5;
  const bl::Precision alpha{2}, beta{25};
  const bl::Normal<double> noise(0.0, beta);
  const VectorXd x = (2.4 * VectorXd::LinSpaced(20, 0, 19).array() + 1.1).sin();  // Scattered over [-1, 1].
  const VectorXd y = w0 + w1 * x.array() + noise.sample(rng, 20).array();

  std::vector<support::Plot> plots;
  const VectorXd grid = VectorXd::LinSpaced(101, -1, 1);
  const auto panel = [&](const std::string& title, const char* across, const char* up) -> support::Plot& {
    return plots.emplace_back(title, across, up).x_range(-1, 1).y_range(-1, 1).equal_axes();
  };
  const auto shade = [&](const std::string& title, const auto& f) {
    panel(title, "w0", "w1")
        .shade(grid, grid, f, "darker is likelier")
        .crosses(VectorXd{{w0}}, VectorXd{{w1}}, "true w", support::vermilion);
  };

  auto fit = bl::BayesianRegression(bl::Polynomial<double>(1), bl::Prior<double>::isotropic(alpha), beta).fit();
  std::printf("points %16s %16s     (truth: %g, %g)\n", "w0", "w1", w0, w1);
  for (Index n = 0; n <= 20; ++n) {
    if (n > 0) fit = fit.updated(VectorXd{{x[n - 1]}}, VectorXd{{y[n - 1]}});
    if (n > 2 && n < 20) continue;

    const auto posterior = fit.posterior();
    const VectorXd mean = posterior.mean(), sd = fit.standard_errors();
    std::printf("%6td %7.3f +- %.3f %7.3f +- %.3f\n", n, mean[0], sd[0], mean[1], sd[1]);

    const std::string count = std::to_string(n);
    shade(n == 0 ? "no data: flat likelihood" : "likelihood of point " + count,
          [&](double a, double b) { return n == 0 ? 1 : noise.pdf(y[n - 1] - a - b * x[n - 1]); });
    shade(n == 0 ? "prior" : "posterior after " + count,
          [&](double a, double b) { return posterior.pdf(Vector2d(a, b)); });
    support::Plot& plot = panel("six lines drawn from it", "x", "y");
    const MatrixXd lines = fit.sample_functions(grid, rng, 6);
    for (Index k = 0; k < 6; ++k) plot.thin(grid, lines.row(k), "sampled line", support::blue);
    plot.points(x.head(n), y.head(n), "data", support::black);
  }
  support::save("sequential_updating.png", plots, 3);
}
