// Forecasts CO2 at Mauna Loa from a trend and a season, and checks the forecast on years that the fit never saw.
// Link with libcsv, and define BAYESLIN_DATA_DIR as the path of examples/data.
#include <bayeslin/bayeslin.hpp>
#include <cmath>
#include <cstdio>
#include <string>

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

  // A quadratic and two harmonics of the year, with independent noise and with noise that lingers.
  const bl::Regression model(bl::concat(bl::Polynomial<double>(2), bl::Fourier<double>(1.0, 2)));
  const auto forecast = [&](const std::string& noise, const auto& fit) {
    const auto prediction = fit.predict(later_year);
    const auto [lower, upper] = prediction.interval(0.95);
    const Index inside = (lower.array() <= later_co2.array() && later_co2.array() <= upper.array()).count();
    std::printf("%s: rms error %.2f ppm, and %td of %td weeks inside the 95%% interval.\n", noise.c_str(),
                (later_co2 - prediction.mean()).norm() / std::sqrt(unseen), inside, unseen);

    support::Plot plot(noise + ": the band holds " + std::to_string((100 * inside + unseen / 2) / unseen) + "%", "year",
                       "CO2 at Mauna Loa (ppm)");
    plot.x_range(1994, 2002).y_range(353, 381).band(later_year, lower, upper, "95% interval", support::sky);
    plot.dots(year, co2, "fitted weeks, from 1958", support::grey)
        .thin(later_year, prediction.mean(), "forecast", support::blue);
    return plot.dots(later_year, later_co2, "held-out weeks", support::vermilion);
  };
  support::save("co2_forecast.png",
                {forecast("Independent noise", model.fit(year, co2)),
                 forecast("Serial noise", model.with_noise(bl::SerialNoise(0)).fit(year, co2))},
                2);
}
