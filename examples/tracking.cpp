// Tracks a turning target with a Kalman filter, made of two operations on Gaussians. A gate on the Mahalanobis
// distance turns away false detections, which would otherwise drag the track about.
#include <bayeslin/bayeslin.hpp>
#include <cmath>
#include <cstdio>
#include <random>

#include "support/plot.hpp"

namespace bl = bayeslin;
using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

using Gaussian = bl::MultivariateNormal<double>;

int main() {
  // The state is (east, north, and their velocities). Each second it moves on, and the velocity changes a little.
  const MatrixXd motion{{1, 0, 1, 0}, {0, 1, 0, 1}, {0, 0, 1, 0}, {0, 0, 0, 1}}, sensor{{1, 0, 0, 0}, {0, 1, 0, 0}};
  const auto manoeuvre = Gaussian::diagonal(VectorXd{{0, 0, 0, 0}}, VectorXd{{0.1, 0.1, 0.4, 0.4}});
  const auto noise = Gaussian::isotropic(VectorXd{{0, 0}}, bl::StdDev{3.0});
  const auto clutter = Gaussian::isotropic(VectorXd{{0, 0}}, bl::StdDev{40.0});

  std::mt19937_64 rng(9);
  const Index steps = 80;
  const auto is_false = [](Index t) { return t % 9 == 8; };
  MatrixXd path(steps, 2), detections(steps, 2);
  for (Index t = 0; t < steps; ++t) {
    const auto seconds = static_cast<double>(t);
    const VectorXd position{{5 * seconds, 50 * std::sin(seconds / 13)}};
    path.row(t) = position;
    detections.row(t) = position + (is_false(t) ? clutter : noise).sample(rng);
  }

  support::Plot plot("Tracking through false detections", "east (m)", "north (m)");
  plot.line(path.col(0), path.col(1), "true path", support::grey);
  plot.dots(detections.col(0), detections.col(1), "detection", support::black);
  for (const bool gated : {false, true}) {
    auto state = Gaussian::isotropic(VectorXd{{0, 0, 0, 0}}, bl::StdDev{10.0});
    MatrixXd track(steps, 2);
    int refused = 0, rightly = 0;
    for (Index t = 0; t < steps; ++t) {
      const VectorXd y = detections.row(t);
      const auto update = bl::measurement_update(state, sensor, noise, y);
      if (!gated || update.mahalanobis_squared <= bl::gate_threshold(update.predicted, 0.999)) {
        state = update.posterior;
      } else {
        ++refused;
        rightly += is_false(t);
        plot.crosses(y.head(1), y.tail(1), "refused by the gate", support::vermilion);
      }
      track.row(t) = state.mean().head(2);
      state = bl::affine_map(state, motion, manoeuvre);
    }

    std::printf("%-14s rms error %5.2f m; %d detections refused, of which %d were false\n",
                gated ? "99.9% gate:" : "No gate:", (track - path).norm() / std::sqrt(steps), refused, rightly);
    if (gated) {
      plot.line(track.col(0), track.col(1), "track with the gate", support::blue);
    } else {
      plot.dashed(track.col(0), track.col(1), "track without it", support::orange);
    }
  }
  support::save("tracking.png", {plot});
}
