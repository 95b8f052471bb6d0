// Places where the rows that a robust fit takes for blunders weigh as much as those that it trusts.
//
// A level of three rows can be fitted to its one blunder, and a trimmed search does not mind, since it drops a quarter
// of the rows anyway. Such a place shows in the variance of the curve there, which the blunders would halve.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>

#include "bayeslin/detail/noise/problem.hpp"
#include "bayeslin/detail/noise/tail_scale.hpp"

namespace bayeslin::detail {

struct Contest {
  /// The fit in which the blunders at such places have their full weight, if there are any.
  std::optional<WideMatrix> curve;
  /// Factors that fade the few trusted rows there, by how far that fit is from them. Empty if there are none.
  List<double> holders;

  /// @param residuals the sizes of those of `fit`.
  Contest(const NoiseProblem& problem, const Estimate& fit, const List<double>& residuals, const Tails& tails) {
    const auto is_far = [far = Tails::blunder * tails.scale](double residual) { return residual > far; };
    if (std::none_of(residuals.begin(), residuals.end(), is_far)) return;
    const Where where = problem.rows.where;
    const Frame frame = FittedNoise::frame_of(problem.plain, fit);
    List<double> weights = tails.weights(residuals);
    for (Index i = 0; i < weights.size(); ++i) weights[i] = is_far(residuals[i]) ? weights[i] : 1;
    const std::optional<Frame::Curve> by_all = curve_of(where, frame, problem.plain, fit);
    const std::optional<Frame::Curve> by_good = curve_of(where, frame, problem.reweighted(weights), fit);
    if (!by_all || !by_good) return;
    // Each comes with the leverage that a trusted row has there.
    const auto for_each_contested = [&](bool far, FunctionRef<void(Index, Real)> use) {
      frame.read(problem.rows, [&](RowReader& reader, const double* values) {
        for (Index i = 0; i < reader.block().rows(); ++i) {
          if (is_far(residuals[reader.row(i)]) != far) continue;
          const Real variance = by_good->at(values + i * frame.width()).epistemic;
          if (by_all->at(values + i * frame.width()).epistemic < 0.59L * variance)  // Two against three make 0.6.
            use(reader.row(i), weight_of(reader, i) * variance);
        }
      });
    };
    const List<double> before = weights;
    for_each_contested(true, [&](Index row, Real /*leverage*/) { weights[row] = 1; });
    if (weights == before) return;
    const std::optional<Posterior> restored = posterior_of(where, problem.reweighted(weights), fit);
    if (!restored) return;
    curve = restored->mean(problem.plain.origins);
    const List<double> misses = scaled_residuals(problem.rows, problem.plain.origins, *curve, 0);
    for_each_contested(false, [&](Index row, Real leverage) {
      if (leverage < 0.3L) return;
      holders.resize(problem.rows.count, 1);
      holders[row] = std::clamp(square(static_cast<double>(tails.scale) / misses[row]) / 2, 1e-250, 1.0);
    });
  }
};

}  // namespace bayeslin::detail
