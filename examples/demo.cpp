// Fits trend and season to the Mauna Loa CO2 record by MLE, MAP and Bayes, with nothing tuned by hand, then forecasts
// the years held out.
#include <bayeslin/bayeslin.hpp>
#include <cmath>
#include <cstdio>
#include <exception>

#include "support/csv.hpp"

namespace {

namespace bl = bayeslin;
using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr double first_held_out_year = 1996;
constexpr double epoch = 1980;  // Time t counts from here, so that the trend's coefficients are easy to read.

void print_forecast(const VectorXd& year, const VectorXd& observed, const bl::Prediction<double>& forecast) {
  const auto interval = forecast.interval(0.95);
  const VectorXd epistemic = forecast.epistemic_variance().cwiseSqrt();
  const VectorXd aleatoric = forecast.aleatoric_variance().cwiseSqrt();
  std::printf("\nBayesian forecast in ppm (epistemic: doubt about the curve; aleatoric: noise around it)\n");
  std::printf("  %7s %9s %8s %18s %13s %13s\n", "year", "observed", "mean", "95% interval", "epistemic sd",
              "aleatoric sd");
  for (Index i = 0; i < year.size(); i += 39) {
    std::printf("  %7.2f %9.1f %8.2f   [%6.2f, %6.2f] %13.3f %13.3f\n", year[i], observed[i], forecast.mean()[i],
                interval.lower[i], interval.upper[i], epistemic[i], aleatoric[i]);
  }
}

void print_score(const char* name, const VectorXd& observed, const bl::Prediction<double>& prediction) {
  const auto interval = prediction.interval(0.95);
  const auto inside = (interval.lower.array() <= observed.array() && observed.array() <= interval.upper.array());
  const auto n = static_cast<double>(observed.size());
  std::printf("  %-22s %9.3f %19.1f%%\n", name, (prediction.mean() - observed).norm() / std::sqrt(n),
              100 * static_cast<double>(inside.count()) / n);
}

void run() {
  const MatrixXd record = support::read_columns(BAYESLIN_DATA_DIR "/co2.csv", {"decimal_year", "co2"});
  const Index fitted = (record.col(0).array() < first_held_out_year).count();
  const Index held_out = record.rows() - fitted;
  const VectorXd t = record.col(0).head(fitted).array() - epoch;
  const VectorXd y = record.col(1).head(fitted);
  const VectorXd future_t = record.col(0).tail(held_out).array() - epoch;
  const VectorXd future_y = record.col(1).tail(held_out);
  std::printf("CO2 at Mauna Loa in ppm, t years after %.0f. CPU path: %s\n", epoch, bl::cpu_path());
  std::printf("%td weeks before %.0f are fitted, and %td later ones held out.\n", fitted, first_held_out_year,
              held_out);

  // A quadratic trend and two harmonics of the year. The evidence chooses the noise and the prior; MAP borrows both.
  const auto basis = bl::concat(bl::Polynomial<double>(2), bl::Fourier<double>(1.0, 2));
  const auto mle = bl::MleRegression(basis).fit(t, y);
  const auto bayes = bl::EvidenceRegression(basis).fit(t, y);
  const auto prior = bl::Prior<double>::isotropic(bl::Variance{bayes.prior_variance()}).with_flat_intercept();
  const auto map = bl::MapRegression(basis, prior, bl::Variance{bayes.noise_variance()}).fit(t, y);

  for (const auto& table : {bl::summary(mle, {"t"}), bl::summary(map, {"t"}), bl::summary(bayes, {"t"})}) {
    std::printf("\n%s", table.c_str());
  }
  print_forecast(future_t.array() + epoch, future_y, bayes.predict(future_t));

  std::printf("\n%-24s %9s %20s\n", "Scores", "rms error", "inside 95% interval");
  print_score("fitted years, Bayes", y, bayes.predict(t));
  print_score("held out, MLE", future_y, mle.predict(future_t));
  print_score("held out, MAP plug-in", future_y, map.predict_plug_in(future_t));
  print_score("held out, Bayes", future_y, bayes.predict(future_t));
  std::printf("The intervals take the model as true: they do not allow for a trend that stops being quadratic.\n");
}

}  // namespace

int main() {
  try {
    run();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "demo: %s\n", error.what());
    return 1;
  }
}
