// Forecasts CO2 at Mauna Loa from a trend and a season, and checks the forecast on years that the fit never saw.
// Link with libcsv, and define BAYESLIN_DATA_DIR as the path of examples/data.
#include <bayeslin/bayeslin.hpp>
#include <cmath>
#include <cstdio>

#include "support/csv.hpp"
#include "support/plot.hpp"

namespace bl = bayeslin;
using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

int main() {
  const MatrixXd record = support::read_columns(BAYESLIN_DATA_DIR "/co2.csv", {"decimal_year", "co2"});
  const Index seen = (record.col(0).array() < 1996).count(), unseen = record.rows() - seen;
  const VectorXd year = record.col(0).head(seen), co2 = record.col(1).head(seen);
  const VectorXd later_year = record.col(0).tail(unseen), later_co2 = record.col(1).tail(unseen);

  // A quadratic and two harmonics of the year. The evidence chooses the noise and the prior, which is on the
  // coefficients: time counts from 1980 so that they are of like size.
  const auto time = [](const VectorXd& years) -> VectorXd { return years.array() - 1980; };
  const auto basis = bl::concat(bl::Polynomial<double>(2), bl::Fourier<double>(1.0, 2));
  const auto fit = bl::EvidenceRegression(basis).fit(time(year), co2);
  std::printf("In 1980: %.1f ppm, rising by %.2f a year. Noise sd: %.2f ppm.\n", fit.coefficients()[0],
              fit.coefficients()[1], std::sqrt(fit.noise_variance()));

  const auto forecast = fit.predict(time(later_year));
  const auto interval = forecast.interval(0.95);
  const VectorXd error = later_co2 - forecast.mean();
  const Index inside =
      (interval.lower.array() <= later_co2.array() && later_co2.array() <= interval.upper.array()).count();
  std::printf("From 1996: rms error %.2f ppm, and %td of %td weeks inside the 95%% interval.\n",
              error.norm() / std::sqrt(unseen), inside, unseen);
  std::printf("The interval takes the model as true: it does not allow for a trend that stops being quadratic.\n");

  support::Plot whole("CO2 at Mauna Loa, fitted up to 1996", "year", "CO2 (ppm)");
  whole.x_range(1958, 2002).dots(year, co2, "fitted weeks", support::grey);
  whole.thin(record.col(0), fit.predict_mean(time(record.col(0))), "model", support::blue);
  whole.dots(later_year, later_co2, "held-out weeks", support::vermilion);
  support::Plot ahead("The forecast: the season holds, while the trend runs high", "year", "CO2 (ppm)");
  ahead.band(later_year, interval.lower, interval.upper, "95% interval", support::sky);
  ahead.thin(later_year, forecast.mean(), "", support::blue).dots(later_year, later_co2, "", support::vermilion);
  support::save("co2_forecast.png", {whole, ahead});
}
