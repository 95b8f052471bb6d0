// Coverage of inverse predictions.
#pragma once

#include "rates.hpp"

namespace coverage {

/// Twelve standards on a parabola or a line, whose noise is 3% of y. A reading is of an input from 1.5 to 9.5.
inline void study_readings() {
  std::printf(
      "\n| standards | inverse predictions | within twice the standard uncertainty | chi-squared at 5%% "
      "|\n|---|--:|--:|--:|\n");
  const auto study = [](const char* name, double bend, double input_sd, bool weighted) {
    Seeded seeded(7);
    Rate inside, within_two, alarms;
    const VectorXd truth = VectorXd::LinSpaced(12, 1, 10);
    const auto curve = [bend](double x) { return 2 * x + bend * x * x; };
    const VectorXd u = 0.03 * truth.unaryExpr(curve);
    bl::Regression model(Any(bl::Polynomial(bend != 0 ? 2 : 1)));
    if (!weighted) model = model.with_noise(bl::KnownNoise::independent(u));
    if (input_sd > 0) model = model.with_noise(bl::InputNoise(0, bl::StdDev{input_sd}));
    for (int run = 0; run < (runs + 3) / 4; ++run) {
      const VectorXd x = truth + input_sd * seeded.normal(12, 1);
      const VectorXd y = truth.unaryExpr(curve) + u.cwiseProduct(seeded.normal(12, 1));
      const auto fit = weighted ? model.fit(x, y, VectorXd(x.array().square().inverse())) : model.fit(x, y);
      const double sought = seeded.uniform(1, 1, 1.5, 9.5)(0);
      const bl::Reading reading(curve(sought) * (1 + 0.03 * seeded.normal()));
      const auto found = bl::inverse_predict(fit,
                                             weighted ? reading.with_weight([](double at) { return 1 / (at * at); })
                                                      : reading.with_noise(bl::StdDev{0.03 * curve(sought)}),
                                             0.1, 14);
      const auto [lower, upper] = found.interval(0.95);
      inside.add(lower <= sought && sought <= upper ? 1 : 0);
      within_two.add(std::abs(found.value() - sought) <= 2 * found.standard_uncertainty() ? 1 : 0);
      if (!weighted) alarms.add(fit.chi_squared().p_value < 0.05 ? 1 : 0);
    }
    std::printf("| %s |", name);
    inside.print(93, 98);
    within_two.print();
    weighted ? static_cast<void>(std::printf(" |")) : alarms.print(4, 6);
    std::printf("\n");
  };
  study("a line, weighted by 1 / x^2", 0, 0, true);
  study("a parabola, with known noise", 0.1, 0, false);
  study("the same, with errors of 0.2 in x", 0.1, 0.2, false);
}

}  // namespace coverage
