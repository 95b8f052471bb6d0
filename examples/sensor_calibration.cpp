// Calibrates a temperature sensor against a bath, then deploys the result as a short array of numbers, from which a
// device turns each reading into a temperature with its uncertainty.
#include <bayeslin/bayeslin.hpp>
#include <cstdio>
#include <random>
#include <vector>

#include "support/plot.hpp"

namespace bl = bayeslin;
using Eigen::Index;
using Eigen::VectorXd;

// The voltage that each temperature gives. The calibration does not know this curve.
VectorXd volts_at(const VectorXd& celsius) { return (1 + celsius.array() / 70).log() + 0.8; }

int main() {
  // On the bench: 15 baths, each known to 0.1 C, and a voltmeter that is good to 0.2% of what it reads.
  std::mt19937_64 rng(7);
  const bl::Normal<double> chance(0.0, bl::StdDev{1.0});
  const VectorXd bath = VectorXd::LinSpaced(15, -10, 60);
  const VectorXd u = 0.002 * volts_at(bath);
  const VectorXd volts = volts_at(bath + 0.1 * chance.sample(rng, 15)) + u.cwiseProduct(chance.sample(rng, 15));

  // The lowest degree that chi-squared accepts.
  const auto fit_of = [&](Index degree) {
    return bl::Regression(bl::Polynomial(degree))
        .with_noise(bl::KnownNoise::independent(u))
        .with_noise(bl::InputNoise(0, bl::StdDev{0.1}))
        .fit(bath, volts);
  };
  Index degree = 0;
  for (bl::ChiSquared test{}; test.p_value < 0.05;) {
    test = fit_of(++degree).chi_squared();
    std::printf("degree %td: chi-squared %.1f on %g degrees of freedom, p = %.2g\n", degree, test.statistic,
                test.degrees_of_freedom, test.p_value);
  }
  const auto fit = fit_of(degree);

  const std::vector<double> numbers = fit.predictor().to_array();
  std::printf("\nconst double calibration[%zu] = {", numbers.size());
  for (std::size_t i = 0; i < numbers.size(); ++i) std::printf("%s%.17g,", i % 4 == 0 ? "\n    " : " ", numbers[i]);
  std::printf("\n};\n\n");

  // On the device, which would have that array in its source.
  const bl::Predictor sensor(bl::Polynomial(degree), numbers);
  const VectorXd actual = VectorXd::LinSpaced(91, -20, 70);
  const VectorXd read = volts_at(actual);
  VectorXd error(91), margin(91);
  std::printf("volts   temperature in C   actual\n");
  for (Index i = 0; i < read.size(); ++i) {
    const auto found =
        bl::inverse_predict(sensor, bl::Reading(read[i]).with_noise(bl::StdDev{0.002 * read[i]}), -30, 85);
    error[i] = actual[i] - found.value();
    margin[i] = 2 * found.standard_uncertainty();
    if (i % 15 == 0)
      std::printf("%5.3f %9.2f +- %.2f %8.2f\n", read[i], found.value(), found.standard_uncertainty(), actual[i]);
  }

  support::Plot curve("The calibration", "temperature (°C)", "sensor output (V)");
  curve.line(actual, sensor.predict_mean(actual), "deployed predictor", support::blue)
      .points(bath, volts, "standards", support::black);
  support::Plot doubt("Doubt grows beyond the standards", "temperature (°C)", "offset from the result (°C)");
  doubt.band(actual, -margin, margin, "two standard uncertainties", support::sky)
      .dashed(actual, error, "actual temperature", support::vermilion);
  support::save("sensor_calibration.png", {curve, doubt}, 2);
}
