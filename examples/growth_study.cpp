// A made-up trial: twelve plants are measured each week, and every other one is fed. Does feeding speed growth?
// Each plant has a slope of its own, so the answer rests on twelve plants, and not on 96 readings.
#include <bayeslin/bayeslin.hpp>
#include <iostream>
#include <random>

#include "support/plot.hpp"

namespace bl = bayeslin;
using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

int main() {
  constexpr Index plants = 12;
  constexpr Index weeks = 8;
  std::mt19937_64 rng(3);
  const bl::Normal<double> chance(0.0, bl::StdDev{1.0});
  const VectorXd week = VectorXd::LinSpaced(weeks, 0, weeks - 1);
  const auto rows_of = [&](Index plant, double fed) {  // The week, the weeks of feeding, and the plant.
    return (MatrixXd(weeks, 3) << week, fed * week, VectorXd::Constant(weeks, static_cast<double>(plant))).finished();
  };
  MatrixXd x(plants * weeks, 3);
  VectorXd height = 0.6 * chance.sample(rng, plants * weeks);
  for (Index plant = 0; plant < plants; ++plant) {
    const auto fed = static_cast<double>(plant % 2);
    const VectorXd own = chance.sample(rng, 2);
    x.middleRows(plant * weeks, weeks) = rows_of(plant, fed);
    height.segment(plant * weeks, weeks).array() += 10 + 1.5 * own(0) + (2 + fed + 0.5 * own(1)) * week.array();
  }

  const bl::Regression model(bl::with_intercept(bl::Linear(2)));
  const auto offsets = model.with_noise(bl::GroupedNoise(2)).fit(x, height);
  const auto slopes = model.with_noise(bl::GroupedNoise(2).with_slopes({0})).fit(x, height);
  std::cout << "With offsets alone:\n" << bl::diagnose(offsets, x, height) << '\n';
  std::cout << bl::summary(slopes, {"week", "weeks fed", "plant"}) << "\nThe standard error of the effect is "
            << slopes.standard_errors()(2) << ". Offsets alone would claim " << offsets.standard_errors()(2) << ".\n"
            << "Each plant's own part of its slope: " << slopes.group_effects().effects.col(1).transpose() << '\n';

  std::vector<support::Plot> plots;
  for (const Index fed : {0, 1}) {
    const auto [lower, upper] = slopes.predict(rows_of(-1, static_cast<double>(fed))).interval(0.95);
    plots.emplace_back(fed == 1 ? "Fed" : "Not fed", "week", "height (cm)");
    plots.back().y_range(0, 50).band(week, lower, upper, "95% interval for a new plant", support::sky);
    for (Index first = fed * weeks; first < x.rows(); first += 2 * weeks) {
      plots.back()
          .thin(week, slopes.predict_mean(x.middleRows(first, weeks)), "each plant's own line", support::blue)
          .dots(week, height.segment(first, weeks), "readings", support::black);
    }
  }
  support::save("growth_study.png", plots, 2);
}
