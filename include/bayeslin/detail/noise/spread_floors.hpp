// Two floors under the log sd eta of each row, where that follows a fitted value which includes shared noise.
#pragma once

#include <algorithm>

#include "bayeslin/detail/noise/spread_curve.hpp"

namespace bayeslin::detail {

/// Own noise that is far under the shared noise hardly shows, so nothing stops eta on its way down there. No row is
/// left quieter than the quietest `rows` that together tell their eta to within 1. Since one pair may agree by chance,
/// none is more than 0.5 under those that tell it to within 0.5 either.
inline void raise_hidden_rows(List<Residual> rows, List<double>& eta) {
  std::sort(rows.begin(), rows.end(),
            [&](const Residual& a, const Residual& b) { return eta[a.index] < eta[b.index]; });
  Real information = 0;
  double floor = -SpreadCurve::farthest;
  for (Index k = 0; k < rows.size() && information < 4; ++k) {
    floor = (std::max)(floor, eta[rows[k].index] - (information < 1 ? 0 : 0.5));
    information += 2 * square(rows[k].slack);
  }
  for (double& entry : eta) entry = (std::max)(entry, floor);
}

struct Leeway {
  static constexpr double last = 0.33;  // With less, the curves of small groups lean to the quiet side.
  static constexpr double rough = 1.5;  // Enough to keep a blunder out of the next round's fitted values.
};

/// Of two readings that disagree, the one on the noisy side has the small spread of the other, and would draw their
/// curve to itself. So no row's eta stays more than `leeway` under what `spread` gives the curve with that row in it.
inline void raise_rows_that_pull(const NoiseProblem& problem, const SpreadCurve& spread, double leeway, InnerFit& inner,
                                 List<double>& eta) {
  // Each rise lowers s2 and gives other rows more pull, which must not feed on itself.
  const double most = *std::max_element(eta.begin(), eta.end());
  for (int step = 0; step < 10; ++step) {
    const List<double> there =
        spread.at_values(inner.fitted_values()->by_all).over(problem.rows, problem.plain.origins);
    double largest = 0;
    for (Index i = 0; i < eta.size(); ++i) {  // The curve then moves back, so a whole step would go too far.
      const double rise = std::clamp(0.6 * ((std::min)(there[i] - leeway, most) - eta[i]), 0.0, 1.0);
      eta[i] += rise;
      largest = (std::max)(largest, rise);
    }
    if (largest < 0.02) return;
    inner.refit(SpreadCurve::weights(eta), 0, false);
  }
}

}  // namespace bayeslin::detail
