// Made-up monthly sales, with a season and a level that wanders. How much will next year sell in all?
// The months err together, so their total is far less sure than adding their variances would say.
#include <bayeslin/bayeslin.hpp>
#include <cmath>
#include <iostream>
#include <random>

#include "support/plot.hpp"

namespace bl = bayeslin;
using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

int main() {
  constexpr Index months = 72;
  std::mt19937_64 rng(2);
  const bl::Normal<double> chance(0.0, bl::StdDev{1.0});
  const VectorXd month = VectorXd::LinSpaced(months, 1, months);
  VectorXd sales = 3 * chance.sample(rng, months);
  for (Index i = 1; i < months; ++i) sales(i) += sales(i - 1);
  sales.array() += 200 + month.array() + 20 * (0.5236 * month.array()).sin() + 3 * chance.sample(rng, months).array();

  const auto fit = bl::Regression(bl::Polynomial(1)).with_noise(bl::SerialNoise(0).with_season(12)).fit(month, sales);
  const VectorXd next = VectorXd::LinSpaced(12, months + 1, months + 12);
  const auto forecast = fit.predict(next);
  const auto year = bl::total(fit, next);
  std::cout << bl::summary(fit, {"month"}) << "\nNext year sells " << year.mean() << " +- " << year.std_dev()
            << ". Months that erred apart would give +- " << std::sqrt(forecast.variance().sum()) << ".\n";

  const auto [lower, upper] = forecast.interval(0.95);
  support::Plot plot("Six years of sales, and the next", "month", "sales");
  plot.band(next, lower, upper, "95% interval", support::sky).line(month, sales, "sales", support::black);
  const MatrixXd paths = fit.sample_targets(next, rng, 8);
  for (Index k = 0; k < paths.rows(); ++k) plot.thin(next, paths.row(k), "years that could come", support::blue);
  support::save("demand_forecast.png", {plot});
}
