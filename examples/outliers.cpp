// A line through readings of which a few are blunders, with Gaussian noise and with heavy-tailed noise.
#include <bayeslin/bayeslin.hpp>
#include <iostream>
#include <random>

#include "support/plot.hpp"

namespace bl = bayeslin;
using Eigen::VectorXd;

int main() {
  std::mt19937_64 rng(3);
  const VectorXd x = VectorXd::LinSpaced(40, 0, 10);
  VectorXd y = 1 + 0.8 * x.array() + bl::Normal<double>(0.0, bl::StdDev{0.4}).sample(rng, 40).array();
  for (const int blunder : {31, 35, 38}) y[blunder] -= 8;

  const bl::Regression model(bl::Polynomial(1));
  const auto plain = model.fit(x, y);
  const auto robust = model.with_noise(bl::StudentNoise()).fit(x, y);
  std::cout << plain << '\n' << bl::diagnose(plain, x, y) << '\n' << robust;
  std::cout << "The weight of a blunder: " << bl::diagnose(robust, x, y).weights()[35] << '\n';

  const auto draw = [&](const char* title, const bl::Prediction<double>& prediction) {
    const auto [lower, upper] = prediction.mean_interval(0.95);
    support::Plot plot(title, "x", "y");
    plot.y_range(-1, 10)
        .band(x, lower, upper, "95% interval of the line", support::sky)
        .line(x, prediction.mean(), "fit", support::blue);
    return plot.dashed(x, 1 + 0.8 * x.array(), "truth", support::vermilion).points(x, y, "readings", support::black);
  };
  support::save("outliers.png", {draw("Gaussian noise", plain.predict(x)), draw("Student-t noise", robust.predict(x))},
                2);
}
