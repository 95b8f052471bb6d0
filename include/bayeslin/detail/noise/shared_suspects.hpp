// Bad rows that groups or a series hide from Student noise, and the fit without them.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <utility>

#include "bayeslin/detail/noise/contest.hpp"
#include "bayeslin/detail/noise/far_inputs.hpp"
#include "bayeslin/detail/noise/shared_climb.hpp"
#include "bayeslin/detail/noise/shifted_rows.hpp"

namespace bayeslin::detail {

/// It only borrows its members, and so lives for one question.
struct SharedSuspects {
  const SharedClimb& climb;
  const Estimate& fit;  // That whose noise they are sought under.
  const NoiseProblem& problem = climb.problem();

  /// As `ShiftedRows` gives them, from how the other rows foretell each.
  [[nodiscard]] List<double> good_rows() const {
    const auto refit = [&](const List<double>& factors) { return left_under(factors); };
    List<double> misses = refit(List<double>(problem.rows.count, 1)).by_all;
    const double step =
        climb.tails->step() * static_cast<double>(std::sqrt(problem.plain.weight_sum() / problem.plain.count));
    const ShiftedRows shifted(std::move(misses), std::sqrt(fit.noise.variance), fit.learned.effective_parameters, step,
                              refit);
    return without_upsets(problem, fit, shifted.good_rows());
  }

  /// The fit without the first of these sets of rows that is in doubt, if any is.
  /// - The long tails of the inputs, if the other rows disagree with those. Student noise alone cannot tell that where
  ///   the shared noise is large.
  /// - Those that Student noise alone takes for bad, if they move the curve. The shared noise explains them if they
  ///   fill a group or a stretch of time, but they pull no less for that.
  /// - The `suspects`.
  [[nodiscard]] std::optional<Posterior> rival(FarInputs far_inputs, const List<double>& bad_if_alone,
                                               const List<double>& suspects) const {
    far_inputs.doubt_long_tails();
    const List<double> tails = far_inputs.fading_factors();
    if (!tails.empty()) {
      const std::shared_ptr<LatentProcess> process = climb.with(tails);
      const Reals theta = with_freed_slopes(*process);
      std::optional<Posterior> rest = curve_under(*process, theta);
      if (rest && (theta != fit.learned.theta || disagreement(*rest) > 1)) return rest;
    }
    if (!bad_if_alone.empty()) {
      std::optional<Posterior> rest = curve_under(*climb.with(faded(bad_if_alone, suspects)), fit.learned.theta);
      if (rest && disagreement(*rest) > 0.4) return rest;
    }
    return suspects.empty() ? std::nullopt : curve_under(*climb.with(suspects), fit.learned.theta);
  }

  /// Whether the rows that `good` fades all miss the curve of the rest by about as much: their sd about that common
  /// miss is under 1.5 times that of the rest. Those of a wider noise scatter more.
  [[nodiscard]] bool miss_alike(const List<double>& good) const {
    const std::optional<Posterior> rest = posterior_of(problem.rows.where, problem.reweighted(good), fit);
    if (!rest) return false;
    const List<double>& origins = problem.plain.origins;
    const List<double> misses = signed_residuals(problem.rows, origins, rest->mean(origins), 0);
    ShiftedRows::Tally kept;
    ShiftedRows::Tally left_out;
    for (Index i = 0; i < problem.rows.count; ++i) {
      if (misses[i] != 0) (good[i] > 0.5 ? kept : left_out).add(1, misses[i]);
    }
    return left_out.count > 4 && left_out.scatter / left_out.count < square(1.5) * kept.scatter / kept.count;
  }

 private:
  [[nodiscard]] std::optional<Posterior> curve_under(const LatentProcess& process, const Reals& theta) const {
    std::optional<Moments> whitened = process.sums(theta);
    return whitened ? posterior_of(problem.rows.where, std::move(*whitened), fit) : std::nullopt;
  }

  /// The squared distance of its curve from the fit's, over the most that chance explains.
  [[nodiscard]] Real disagreement(const Posterior& rest) const {
    const List<double>& origins = problem.plain.origins;
    WideMatrix apart = rest.mean(origins);
    add_scaled(apart.col(0), widen(-1.0), fit.central.mean(origins).col(0), apart.rows());
    return rest.squared_norm(apart, origins) / fit.noise.variance / (3 + fit.learned.effective_parameters / 2);
  }

  /// A few far rows can make the groups' slopes look alike. This is the fit's theta, but for any slopes that differ far
  /// more under a `process` without those rows.
  [[nodiscard]] Reals with_freed_slopes(const LatentProcess& process) const {
    const LatentTerms& terms = process.terms();
    const Reals& before = fit.learned.theta;
    Reals theta = before;
    List<Index> slopes;  // The places of their log variances.
    for (Index g = 0; g < terms.groupings.size(); ++g) {
      for (Index k = 1; k < terms.groupings[g].size(); ++k) slopes.push_back(terms.theta_of(g) + k);
    }
    for (const Index k : slopes) theta[k] = 5;  // The climb is from above, since the way up from 0 is level.
    if (slopes.empty() || !curve_under(process, theta)) return before;
    const Reals top = Subset(process, theta).climb(problem.rows.where, fit, true).t;
    for (const Index k : slopes) theta[k] = top[k] > before[k] + 1.5L ? top[k] : before[k];
    return theta;
  }

  /// A row's miss is in units of the spread that it would have with no factor.
  [[nodiscard]] ShiftedRows::Left left_under(const List<double>& factors) const {
    const std::shared_ptr<LatentProcess> process = climb.with(factors);
    const std::optional<Posterior> curve = curve_under(*process, fit.learned.theta);
    if (!curve) return {};
    const List<double>& origins = problem.plain.origins;
    ShiftedRows::Left left{signed_residuals(problem.rows, origins, curve->mean(origins), 0),
                           List<double>(factors.size())};
    for (const Cavity& row : cavities_of(*process, fit.learned.theta, problem.rows, *curve)) {
      if (row.precision == 0) continue;
      const double factor = climb.tails->factors()[row.index] * factors[row.index];
      // Beside the variance of a row that has faded, the shared part is lost in rounding.
      const double shared = factor > 1e-12 ? (std::max)(1 / row.precision - row.own, 0.0) : 0;
      left.by_all[row.index] = row.residual / std::sqrt(row.own * factor + shared);
    }
    return left;
  }
};

}  // namespace bayeslin::detail
