// Keeps the log sd eta of each row in step with its curve, where it follows a fitted value that includes shared noise.
#pragma once

#include <algorithm>
#include <optional>
#include <utility>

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

/// What `spread` gives each row's curve, with that row in it.
inline List<double> eta_at_curves(const NoiseProblem& problem, const SpreadCurve& spread, const InnerFit& inner) {
  return spread.at_values(inner.fitted_values()->by_all).over(problem.rows, problem.plain.origins);
}

/// Tells a paced series what `spread` gives the values that its earlier rows foretell, within the range of `eta`.
inline void foretell_spread(const NoiseProblem& problem, const SpreadCurve& spread, const List<double>& eta,
                            InnerFit& inner) {
  const auto& values = spread.fitted_value().by_earlier;
  if (!values) return;
  List<double> there = spread.at_values(*values).over(problem.rows, problem.plain.origins);
  const auto [least, most] = std::minmax_element(eta.begin(), eta.end());
  for (double& entry : there) entry = std::clamp(entry, *least, *most);
  inner.foretell(SpreadCurve::weights(std::move(there)));
}

struct Leeway {
  static constexpr double last = 0.33;  // With less, the curves of small groups lean to the quiet side.
  static constexpr double held = 0.15;  // Those of groups that are held do so less, and with more lean to the other.
  static constexpr double rough = 1.5;  // Enough to keep a blunder out of the next round's fitted values.
};

/// Of two readings that disagree, the one on the noisy side has the small spread of the other, and would draw their
/// curve to itself. So no row's eta stays more than `leeway` under its `eta_at_curves`.
inline void raise_rows_that_pull(const NoiseProblem& problem, const SpreadCurve& spread, double leeway, InnerFit& inner,
                                 List<double>& eta) {
  // Each rise lowers s2 and gives other rows more pull, which must not feed on itself.
  const double most = *std::max_element(eta.begin(), eta.end());
  for (int step = 0; step < 10; ++step) {
    const List<double> there = eta_at_curves(problem, spread, inner);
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

/// Whether some row owes most of its sd to the shared noise in its fitted value. A fit with little of that could then
/// pass the row off as noisy, though its curve is where the noise is small.
inline bool rests_on_shared_noise(const NoiseProblem& problem, const SpreadCurve& spread, const List<double>& eta) {
  const List<double> of_basis = spread.at_values({}).over(problem.rows, problem.plain.origins);
  for (Index i = 0; i < eta.size(); ++i) {
    if (eta[i] > of_basis[i] + 1) return true;
  }
  return false;
}

/// A row that shows the last fit to have done so all the same: it has a spread that its curve does not, and needs it.
inline std::optional<Index> abandoned_row(const NoiseProblem& problem, const SpreadCurve& spread, const InnerFit& inner,
                                          const List<double>& eta) {
  const List<double> there = eta_at_curves(problem, spread, inner);
  const Real s = std::sqrt(inner.fit->noise.variance);
  Index found = 0;  // One alone is a blunder, which the fit rightly passes over.
  for (const Residual& row : inner.own_residuals()) {
    const double excess = eta[row.index] - there[row.index];
    if (excess >= 1 && std::abs(row.scaled) * std::exp(excess) >= 20 * s && ++found == 2) return row.index;
  }
  return std::nullopt;
}

}  // namespace bayeslin::detail
