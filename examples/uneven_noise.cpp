// Engel's households: the richer they are, the more their spending on food varies.
// Link with libcsv, and define BAYESLIN_DATA_DIR as the path of examples/data.
#include <bayeslin/bayeslin.hpp>
#include <iostream>

#include "support/csv.hpp"
#include "support/plot.hpp"

namespace bl = bayeslin;
using Eigen::VectorXd;

int main() {
  const Eigen::MatrixXd households = support::read_columns(BAYESLIN_DATA_DIR "/engel.csv", {"income", "foodexp"});
  const VectorXd income = households.col(0), food = households.col(1);

  const bl::Regression model(bl::Polynomial(1));
  const auto even = model.fit(income, food);
  const auto uneven = model.with_noise(bl::VaryingNoise(bl::BSpline<double>::uniform(300, 5000, 8))).fit(income, food);
  std::cout << bl::summary(even, {"income"}) << '\n' << bl::summary(uneven, {"income"});

  const VectorXd grid = VectorXd::LinSpaced(100, 350, 2900);
  const auto draw = [&](const char* title, const bl::Prediction<double>& prediction) {
    const auto [lower, upper] = prediction.interval(0.95);
    support::Plot plot(title, "income (francs)", "spending on food (francs)");
    plot.x_range(300, 2900).y_range(0, 2400).band(grid, lower, upper, "95% interval", support::sky);
    return plot.line(grid, prediction.mean(), "fit", support::blue).dots(income, food, "households", support::black);
  };
  support::save("uneven_noise.png",
                {draw("Even noise", even.predict(grid)), draw("Noise that varies", uneven.predict(grid))}, 2);
}
