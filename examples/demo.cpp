// Fits trend and season to the Mauna Loa CO2 record by MLE, MAP and Bayes, with nothing tuned by hand. The residuals
// say that the noise is not independent, so it is fitted again with serial noise. Both forecast the years held out.
#include <bayeslin/bayeslin.hpp>
#include <cmath>
#include <cstdio>
#include <exception>
#include <string>

#include "support/csv.hpp"

namespace {

namespace bl = bayeslin;
using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr double first_held_out_year = 1996;
constexpr double epoch = 1980;  // Time t counts from here, so that the trend's coefficients are easy to read.

void print_score(const char* name, const VectorXd& observed, const bl::Prediction<double>& prediction) {
  const auto interval = prediction.interval(0.95);
  const auto inside = (interval.lower.array() <= observed.array() && observed.array() <= interval.upper.array());
  const auto n = static_cast<double>(observed.size());
  std::printf("  %-24s %9.3f %19.1f%% %10.2f\n", name, (prediction.mean() - observed).norm() / std::sqrt(n),
              100 * static_cast<double>(inside.count()) / n, prediction.log_pdf(observed).mean());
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
  const auto shape = bl::Prior<double>::isotropic(bl::Variance{1}).with_flat_intercept();
  const auto bayes = bl::EvidenceRegression(basis, shape).fit(t, y);
  const auto prior = bl::Prior<double>::isotropic(bl::Variance{bayes.prior_variance()}).with_flat_intercept();
  const auto map = bl::MapRegression(basis, prior, bl::Variance{bayes.noise_variance()}).fit(t, y);

  const std::vector<std::string> names = basis.feature_names({"t"});
  std::printf("\n%-12s %12s %12s %12s %12s\n", "", "MLE", "MAP", "Bayes", "its sd");
  for (Index j = 0; j < basis.size(); ++j) {
    std::printf("%-12s %12.7g %12.7g %12.7g %12.3g\n", names[static_cast<std::size_t>(j)].c_str(),
                mle.coefficients()[j], map.coefficients()[j], bayes.coefficients()[j], bayes.standard_errors()[j]);
  }

  std::printf("\nAll three take the noise as independent. Is it?\n");
  for (const std::string& warning : bl::diagnose(bayes, t, y).warnings({"t"}))
    std::printf("Warning: %s\n", warning.c_str());

  const auto serial = bl::Regression(basis).with_noise(bl::SerialNoise(0)).fit(t, y);
  std::printf("\n%s", bl::summary(serial, {"t"}).c_str());

  std::printf("\n%-26s %9s %20s %10s\n", "On the held-out weeks", "rms error", "inside 95% interval", "log score");
  print_score("MLE", future_y, mle.predict(future_t));
  print_score("MAP plug-in", future_y, map.predict_plug_in(future_t));
  print_score("Bayes", future_y, bayes.predict(future_t));
  print_score("Bayes, serial noise", future_y, serial.predict(future_t));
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
