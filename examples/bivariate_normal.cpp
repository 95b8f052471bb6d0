// The bivariate normal: correlation tilts and narrows its contours, and the mean only moves them.
#include <bayeslin/bayeslin.hpp>
#include <cmath>
#include <cstdio>
#include <random>
#include <vector>

#include "support/plot.hpp"

namespace bl = bayeslin;
using Eigen::Index;
using Eigen::Matrix2d;
using Eigen::MatrixXd;
using Eigen::Vector2d;

support::Plot show(const Vector2d& mean, double correlation, std::mt19937_64& rng) {
  const double variance = 0.09;
  const Matrix2d covariance{{variance, correlation * variance}, {correlation * variance, variance}};
  const bl::MultivariateNormal<double, 2> gaussian(mean, covariance);
  const auto draws = gaussian.sample(rng, 400);
  const auto estimate = bl::estimate_multivariate_normal(draws);

  char title[64];
  std::snprintf(title, sizeof title, "mean (%g, %g), correlation %g", mean[0], mean[1], correlation);
  std::printf("%-32s 400 draws give (%5.2f, %5.2f), %5.2f\n", title, estimate.mean()[0], estimate.mean()[1],
              bl::correlation_matrix(estimate)(0, 1));
  support::Plot plot(title, "x1", "x2");
  plot.x_range(-1.4, 1.4).y_range(-1.4, 1.4).equal_axes().dots(draws.col(0), draws.col(1), "draws", support::sky);

  // A contour is a circle in whitened coordinates. Its radius is a Mahalanobis distance.
  const auto contour = [&](double level) {
    const double radius = std::sqrt(bl::gate_threshold(gaussian, level));
    MatrixXd points(101, 2);
    for (Index i = 0; i <= 100; ++i) {
      const double angle = std::acos(-1.0) * static_cast<double>(i) / 50;
      points.row(i) = bl::unwhiten(gaussian, Vector2d(radius * std::cos(angle), radius * std::sin(angle)));
    }
    return points;
  };
  const MatrixXd inner = contour(0.5), outer = contour(0.95);
  plot.line(inner.col(0), inner.col(1), "50% contour", support::black);
  return plot.dashed(outer.col(0), outer.col(1), "95% contour", support::vermilion);
}

int main() {
  std::mt19937_64 rng(2);
  std::vector<support::Plot> plots;
  for (const double correlation : {0.0, 0.3, 0.6, 0.8}) plots.push_back(show({0, 0}, correlation, rng));
  plots.push_back(show({0, 0.4}, 0, rng));
  plots.push_back(show({0.4, 0}, 0, rng));
  support::save("bivariate_normal.png", plots, 3);
}
