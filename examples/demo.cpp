// Fits trend and season to the Mauna Loa CO2 record by MLE, MAP and Bayes, then forecasts the years held out.
#include <array>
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
constexpr std::array feature_names{"1", "t", "t^2", "sin 2 pi y", "cos 2 pi y", "sin 4 pi y", "cos 4 pi y"};

/// A quadratic trend in t, the decades since 1980, and two harmonics of the year.
MatrixXd trend_and_season(const VectorXd& year) {
  const Eigen::ArrayXd t = (year.array() - 1980) / 10;
  const Eigen::ArrayXd phase = 2 * std::acos(-1.0) * year.array();
  MatrixXd x(year.size(), 6);
  x << t, t.square(), phase.sin(), phase.cos(), (2 * phase).sin(), (2 * phase).cos();
  return x;
}

template <class Mle, class Map, class Bayes>
void print_coefficients(const Mle& mle, const Map& map, const Bayes& bayes) {
  const VectorXd standard_errors = mle.standard_errors();
  const VectorXd posterior_sd = bayes.posterior().covariance().diagonal().cwiseSqrt();
  std::printf("\nCoefficients in ppm (y is the year, t the decades since 1980)\n");
  std::printf("  %-10s %21s %11s %21s\n", "feature", "MLE +- std. error", "MAP", "posterior +- sd");
  Index j = 0;
  for (const char* name : feature_names) {
    std::printf("  %-10s %11.5f +- %.4f %11.5f %11.5f +- %.4f\n", name, mle.coefficients()[j], standard_errors[j],
                map.coefficients()[j], bayes.coefficients()[j], posterior_sd[j]);
    ++j;
  }
  std::printf("  R^2 %.5f, noise sd %.3f ppm, log evidence %.1f\n", mle.r_squared(), std::sqrt(bayes.noise_variance()),
              bayes.log_evidence());
}

template <class Prediction>
void print_forecast(const VectorXd& year, const VectorXd& observed, const Prediction& forecast) {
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

template <class Prediction>
void print_score(const char* name, const VectorXd& observed, const Prediction& prediction) {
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
  const MatrixXd x = trend_and_season(record.col(0).head(fitted));
  const VectorXd y = record.col(1).head(fitted);
  const VectorXd future = record.col(0).tail(held_out);
  const MatrixXd future_x = trend_and_season(future);
  const VectorXd future_y = record.col(1).tail(held_out);
  std::printf("CO2 at Mauna Loa: %td weeks before %.0f fitted, %td later ones held out. CPU path: %s\n", fitted,
              first_held_out_year, held_out, bl::cpu_path());

  // Maximum likelihood needs no assumptions beyond the basis. The other two borrow its estimate of the noise.
  const auto basis = bl::with_intercept(bl::Linear<double>(x.cols()));
  const auto mle = bl::MleRegression(basis).fit(x, y);
  const bl::Variance noise{mle.unbiased_noise_variance()};
  const auto prior = bl::Prior<double>::isotropic(bl::StdDev{5.0}).with_flat_intercept();
  const auto map = bl::MapRegression(basis, prior, noise).fit(x, y);
  const auto bayes = bl::BayesianRegression(basis, prior, noise).fit(x, y);

  print_coefficients(mle, map, bayes);
  print_forecast(future, future_y, bayes.predict(future_x));

  std::printf("\n%-24s %9s %20s\n", "Scores", "rms error", "inside 95% interval");
  print_score("fitted years, Bayes", y, bayes.predict(x));
  print_score("held out, MLE", future_y, mle.predict(future_x));
  print_score("held out, MAP plug-in", future_y, map.predict_plug_in(future_x));
  print_score("held out, Bayes", future_y, bayes.predict(future_x));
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
