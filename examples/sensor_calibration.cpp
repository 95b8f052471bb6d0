// Calibrates a temperature sensor on the bench, then deploys the result as a fixed-size predictor: a short array of
// numbers from which a device gives each reading an error bar, with no use of the heap.
#include <bayeslin/bayeslin.hpp>
#include <cstdio>
#include <random>
#include <vector>

#include "support/plot.hpp"

namespace bl = bayeslin;
using Eigen::Index;
using Eigen::VectorXd;

// The temperature that gives each voltage. The calibration does not know this curve.
VectorXd celsius(const VectorXd& volts) { return 18 * (0.55 * volts.array()).exp() - 35; }

int main() {
  // On the bench: 15 voltages, beside a noisy reference thermometer.
  std::mt19937_64 rng(7);
  const VectorXd volts = VectorXd::LinSpaced(15, 0.5, 2.8);
  const VectorXd reference = celsius(volts) + bl::Normal<double>(0.0, bl::StdDev{0.25}).sample(rng, 15);
  const auto fit = bl::MleRegression(bl::Polynomial<double>(3)).fit(volts, reference);

  // Backwards: the voltage at which an alarm for 30 C should trip, and how steep the curve is there.
  const auto alarm = bl::inverse_predict(fit, 30.0, 0.5, 2.8);
  const auto [lowest, highest] = alarm.interval(0.95);
  const auto sensitivity = bl::derivative(fit, alarm.value());
  std::printf("30 C is at %.3f V (95%%: %.3f to %.3f), where a volt is %.2f +- %.2f C\n\n", alarm.value(), lowest,
              highest, sensitivity.mean(), sensitivity.standard_error());

  const std::vector<double> numbers = fit.predictor().to_array();
  std::printf("const double calibration[%zu] = {", numbers.size());
  for (std::size_t i = 0; i < numbers.size(); ++i) std::printf("%s%.17g,", i % 4 == 0 ? "\n    " : " ", numbers[i]);
  std::printf("\n};\n\n");

  // On the device, which would have that array in its source: the same basis, with its size fixed at 4.
  using Cubic = bl::Polynomial<double, 4>;
  const bl::Predictor<Cubic> sensor(Cubic(), numbers);

  const VectorXd grid = VectorXd::LinSpaced(121, 0.2, 3.2), actual = celsius(grid);
  VectorXd mean(121), margin(121);
  std::printf("volts   reading in C, 95%%   actual\n");
  for (Index i = 0; i < grid.size(); ++i) {
    const auto reading = sensor.predict_one(grid[i]);
    mean[i] = reading.mean();
    margin[i] = reading.mean_interval(0.95).upper - reading.mean();
    if (i % 20 == 0) std::printf("%5.2f %11.2f +- %.2f %8.2f\n", grid[i], mean[i], margin[i], actual[i]);
  }

  support::Plot curve("The calibration", "sensor output (V)", "temperature (°C)");
  curve.line(grid, mean, "deployed predictor", support::blue)
      .points(volts, reference, "bench readings", support::black);
  support::Plot doubt("Doubt grows beyond the bench's range", "sensor output (V)", "offset from prediction (°C)");
  doubt.band(grid, -margin, margin, "95% interval of the curve", support::sky);
  doubt.dashed(grid, actual - mean, "actual temperature", support::vermilion);
  doubt.points(volts, reference - fit.predict_mean(volts), "", support::black);
  support::save("sensor_calibration.png", {curve, doubt}, 2);
}
