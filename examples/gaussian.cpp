// The Gaussian: how much of it lies within 1, 2 and 3 standard deviations, and why maximum likelihood underestimates
// its variance.
#include <bayeslin/bayeslin.hpp>
#include <cstdio>
#include <random>
#include <string>

#include "support/plot.hpp"

namespace bl = bayeslin;
using Eigen::Index;
using Eigen::VectorXd;

int main() {
  std::mt19937_64 rng(1);
  const bl::Normal<double> normal(0.0, bl::StdDev{1.0});
  const auto density = [&](const VectorXd& x) -> VectorXd {
    return x.unaryExpr([&](double v) { return normal.pdf(v); });
  };

  support::Plot bell("The 68-95-99.7 rule", "standard deviations from the mean", "density");
  const VectorXd draws = normal.sample(rng, 100000);
  const support::Colour colours[] = {support::blue, support::green, support::orange};
  std::printf("within      exact   of 100000 draws\n");
  for (int k = 3; k >= 1; --k) {
    const auto inside = static_cast<double>((draws.array().abs() < k).count());
    std::printf("  %d sd %9.2f%% %16.2f%%\n", k, 100 * (normal.cdf(k) - normal.cdf(-k)), inside / 1000);
    const VectorXd x = VectorXd::LinSpaced(100, -k, k);
    bell.band(x, VectorXd::Zero(100), density(x), "within " + std::to_string(k) + " sd", colours[k - 1]);
  }
  const VectorXd grid = VectorXd::LinSpaced(200, -4, 4);
  bell.y_range(0, 0.45).line(grid, density(grid), "", support::black);

  // A sample lies closer to its own mean than to the true one, so its scatter is short by one point's worth.
  const int trials = 4000;
  const VectorXd sizes = VectorXd::LinSpaced(9, 2, 10), expected = 1 - 1 / sizes.array();
  VectorXd ml = VectorXd::Zero(9), unbiased = VectorXd::Zero(9);
  std::printf("\nMean estimate of a variance of 1, over %d samples of N points\n   N   (N-1)/N      ML   unbiased\n",
              trials);
  for (Index i = 0; i < sizes.size(); ++i) {
    for (int trial = 0; trial < trials; ++trial) {
      const VectorXd sample = normal.sample(rng, i + 2);
      ml[i] += bl::estimate_normal(sample).variance() / trials;
      unbiased[i] += bl::estimate_normal(sample, bl::Estimator::unbiased).variance() / trials;
    }
    std::printf("%4.0f %9.3f %7.3f %10.3f\n", sizes[i], expected[i], ml[i], unbiased[i]);
  }

  support::Plot bias("Estimates of a variance of 1", "points in the sample, N", "mean estimate");
  bias.x_range(1.5, 10.5).y_range(0.4, 1.1).dashed(sizes, expected, "(N - 1) / N", support::grey);
  bias.points(sizes, ml, "maximum likelihood", support::vermilion).crosses(sizes, unbiased, "unbiased", support::blue);
  support::save("gaussian.png", {bell, bias}, 2);
}
