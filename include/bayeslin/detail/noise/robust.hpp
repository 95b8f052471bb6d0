// The fit under Student-t noise.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "bayeslin/detail/core/unseen.hpp"
#include "bayeslin/detail/noise/contest.hpp"
#include "bayeslin/detail/noise/far_inputs.hpp"
#include "bayeslin/detail/noise/problem.hpp"
#include "bayeslin/detail/noise/robust_start.hpp"
#include "bayeslin/detail/noise/shifted_rows.hpp"
#include "bayeslin/detail/noise/tail_scale.hpp"
#include "bayeslin/detail/noise/tails.hpp"

namespace bayeslin::detail {

/// @param how they tie.
[[noreturn]] inline void refuse_ties(const NoiseProblem& problem, Real count, const std::string& how) {
  refuse_value(
      problem.rows.where,
      {Because::ties, count, " of the ", problem.plain.count, " rows are ties, ", how,
       ", and would leave Student noise no scale for the rest; leave out with_noise, or fit the other rows apart"});
}

/// Iteratively reweighted least squares (Lange, Little and Taylor, 1989).
class RobustFit {
 public:
  /// Climbs from `start`, whose scale is that of a Gaussian. `white` is the fit under white noise.
  /// @param reach if it is not 0, rows that lie so many scales out are to have no pull from the start.
  RobustFit(const NoiseProblem& problem, const RowSample& sample, const Readings& readings, Real given_dof,
            Estimate white, RoughFit start, Real reach = 0)
      : problem_(&problem),
        sample_(&sample),
        step_(white.noise.variance > 0 ? readings.step : 0),
        // The residuals of an exact fit are rounding, or 0.
        rounding_(
            std::max<Real>(readings.rounding * std::sqrt(problem.plain.weight_sum() / problem.plain.count), 1e-280L)),
        fit_(std::move(white)),
        curve_(std::move(start.curve)),
        tails_{given_dof > 0 ? given_dof : 4, start.scale, reach} {
    tails_.scale = std::max<Real>(tails_.scale, scaled_step() / 4);
    if (readings.tied_share < 0.5) check_reach();
    climb(given_dof);
  }

  /// Climbs on, with no pull from the rows that lie far out.
  void fade_far_rows(Real given_dof) {
    if (tails_.reach > 0 || *std::max_element(residuals_.begin(), residuals_.end()) <= Tails::far_out * tails_.scale)
      return;
    tails_.reach = Tails::far_out;
    climb(given_dof);
  }

  [[nodiscard]] const Estimate& fit() const { return fit_; }
  [[nodiscard]] Real scale() const { return tails_.scale; }
  [[nodiscard]] double step() const { return step_; }
  /// The same in the units of a residual, at the mean weight.
  [[nodiscard]] double scaled_step() const {
    return static_cast<double>(step_ * std::sqrt(problem_->plain.weight_sum() / problem_->plain.count));
  }

  [[nodiscard]] List<double> residuals_of(const WideMatrix& curve) const {
    return scaled_residuals(problem_->rows, problem_->plain.origins, curve, step_);
  }

  [[nodiscard]] bool is_rejected_by(const Bulk& bulk) const {
    return bulk.rejects(residuals_, fit_.learned.effective_parameters);
  }

  /// Where a `Contest` is won by the rows that this fit takes for blunders, it changes to their side. Rows that hold
  /// the curve against their neighbours become suspects.
  void settle_contests(const Readings& readings, Real given_dof, const Estimate& white) {
    const Contest first = contest();
    const std::optional<WideMatrix> rival = first.rival_curve();
    holders_ = first.suspects(rival, tails_.scale);
    if (!rival) return;
    RobustFit other(*problem_, *sample_, readings, given_dof, white, {drawn_to_a_side(*rival), tails_.scale});
    if (!is_outvoted_by(other)) return;
    *this = std::move(other);
    const Contest second = contest();
    holders_ = second.suspects(second.rival_curve(), tails_.scale);
  }

  /// The log posterior, for comparing two maxima. No row counts as further than `far_out` scales: a blunder would
  /// otherwise cost the more the further it lay, until a curve through it, and through none of the rest, came out best.
  [[nodiscard]] Real merit(Real given_dof, Real parameters) const {
    List<double> capped = residuals_;
    for (double& residual : capped) residual = (std::min)(residual, static_cast<double>(Tails::far_out * tails_.scale));
    TailSearch search(capped, problem_->plain.count, parameters, given_dof, problem_->averaged);
    Tails own = tails_;
    search.improve(own, rounding_);
    return search.height() - fit_.learned.effective_parameters;
  }

  /// Refuses a scale that most of the rows have set by lying exactly on the curve, unless the rest are a few blunders.
  void check_ties(const Readings& readings) const {
    const Moments& plain = problem_->plain;
    const Real exactly = std::max<Real>(1e3L * rounding_, scaled_step() / 3);
    const auto beyond = [&](Real size) {
      return static_cast<Real>(std::count_if(residuals_.begin(), residuals_.end(), [&](double r) { return r > size; }));
    };
    const Real on_curve = plain.count - beyond(exactly);
    const Real missed = beyond((std::max)(exactly, half_width("StudentNoise", 0.95L, tails_.dof) * tails_.scale));
    const bool tied = readings.tied_share >= 0.5 || readings.has_a_floor();
    const bool exact = 2 * on_curve >= plain.count;
    if (!(exact || readings.has_a_floor()) || missed <= (exact && readings.has_a_floor() ? 0 : plain.count / 4)) return;
    refuse_ties(*problem_, exact ? on_curve : std::round(readings.tied_share * plain.count),
                tied ? join({"with y = ", readings.commonest}) : "exactly on one curve");
  }

  /// If `ShiftedRows` finds any, first in the sample and then among all: the chance that each row is good.
  [[nodiscard]] List<double> good_rows(const TrimmedSearch& search) const {
    const NoiseProblem& problem = *problem_;
    const auto of_sample = [&](const List<double>& factors) {
      const std::optional<RoughFit> fit = search.fitted(factors);
      return ShiftedRows::Left{fit ? sample_->misses(fit->curve) : List<double>()};
    };
    const auto misses_of = [&](const WideMatrix& curve) {
      return signed_residuals(problem.rows, problem.plain.origins, curve, 0);
    };
    const auto of_all = [&](const List<double>& factors) {
      const std::optional<Posterior> fit = posterior_of(problem.rows.where, problem.reweighted(factors), fit_);
      return ShiftedRows::Left{fit ? misses_of(fit->mean(problem.plain.origins)) : List<double>()};
    };
    const auto found_in = [&](List<double> misses, ShiftedRows::Refit refit) {
      return ShiftedRows(std::move(misses), tails_.scale, fit_.learned.effective_parameters, scaled_step(), refit)
          .good_rows();
    };
    if (sample_->count() < problem.plain.count && found_in(sample_->misses(curve_), of_sample).empty()) return {};
    return without_upsets(problem, fit_, found_in(misses_of(curve_), of_all));
  }

  /// The rows that this fit trusts, but which may be bad.
  struct Suspects {
    List<double> factors;              // Of the weights, which fade them out. Empty if there are none.
    std::optional<Frame::Curve> rest;  // The fit without them.
  };

  [[nodiscard]] Suspects suspects() const {
    const Frame frame = FittedNoise::frame_of(problem_->plain, fit_);
    const List<double> weights = tails_.weights(residuals_);
    FarInputs far_inputs(*problem_, *sample_, frame);
    const bool disputed = far_inputs.compare_inner_rows({frame, fit_.posterior, 1}, weights, tails_);
    const auto without = [&](List<double> factors) -> Suspects {
      if (factors.empty()) return {};
      auto rest = curve_of(problem_->rows.where, frame, problem_->reweighted(faded(weights, factors)), fit_);
      return {std::move(factors), std::move(rest)};
    };
    Suspects outer = without(far_inputs.fading_factors());
    const Real variance = square(tails_.scale) / tails_.information();
    if (!disputed && outer.rest &&
        far_inputs.are_foretold_by(*outer.rest, fit_.posterior.mean(frame.origins()), variance))
      outer = {};
    return holders_.empty() ? std::move(outer) : without(faded(holders_, outer.factors));
  }

  /// @param good as `good_rows` gives them.
  [[nodiscard]] Estimate result(const List<double>& good = {}) && {
    fit_.noise.variance /= tails_.information();
    NoiseParts parts{nullptr, {}, std::nullopt, hidden_squares_};
    if (problem_->averaged && fit_.noise.variance > 0) parts.doubts = doubts(good);
    parts.scales.push_back(
        share_unseen<const TailScale>(tails_, tails_.information(), std::move(curve_), problem_->plain.origins, step_));
    return problem_->finished(std::move(fit_), std::move(parts));
  }

 private:
  static constexpr int most_steps = 2000;
  static constexpr Real settled_within = 1e-7L;  // The square of a step, in standard errors,
  static constexpr Real good_enough = 1e-4L;     // and the same for a climb that creeps.

  /// Between its blunders and the rest.
  [[nodiscard]] Contest contest() const {
    List<double> factors = tails_.weights(residuals_);
    for (Index i = 0; i < factors.size(); ++i)
      factors[i] =
          residuals_[i] > Tails::blunder * tails_.scale ? (std::min)(factors[i], 1 / square(Tails::blunder)) : 1;
    return {*problem_, fit_, std::move(factors)};
  }

  /// A curve between two sets of rows, reweighted under the present scale. A climb from it could widen that instead.
  [[nodiscard]] WideMatrix drawn_to_a_side(WideMatrix curve) const {
    for (int step = 0; step < 5; ++step) {
      const std::optional<Posterior> next =
          posterior_of(problem_->rows.where, problem_->reweighted(tails_.weights(residuals_of(curve))), fit_);
      if (!next) break;
      curve = next->mean(problem_->plain.origins);
    }
    return curve;
  }

  /// Whether `other` trades some of the good rows for more of the blunders, and fits the rest as well.
  [[nodiscard]] bool is_outvoted_by(const RobustFit& other) const {
    const Real reach = Tails::blunder * tails_.scale;
    List<double> kept = residuals_;
    Index lost = 0;
    Index gained = 0;
    for (Index i = 0; i < kept.size(); ++i) {
      if (residuals_[i] > reach) {
        gained += other.residuals_[i] <= std::max<Real>(reach, residuals_[i] / 4) ? 1 : 0;
      } else if (other.residuals_[i] > reach) {
        ++lost;
        kept[i] = infinity<double>();
      }
    }
    return lost > 0 && gained > lost && !other.is_rejected_by({std::move(kept), reach / 3, problem_->plain.count});
  }

  /// Allows for three things that the expected information leaves out. The noise may not be quite a Student-t, so its
  /// variance is taken from the residuals. An answer that rests on a few rows has their tails. And a blunder at a far
  /// input still pulls, however far out it is, so the error includes that pull.
  [[nodiscard]] Doubts doubts(const List<double>& good) const {
    constexpr double nudge = 1e-3;
    const NoiseProblem& problem = *problem_;
    const Frame frame = FittedNoise::frame_of(problem.plain, fit_);
    const Frame::Curve curve(frame, fit_.posterior, 1);
    const auto under = [&](const List<double>& weights) {
      return curve_of(problem.rows.where, frame, problem.reweighted(weights), fit_);
    };
    Doubts all(
        frame, fit_,
        static_cast<double>(tails_.inflation(residuals_, problem.plain.count, fit_.learned.effective_parameters)),
        fit_.noise.dof);
    const List<double> weights = tails_.weights(residuals_);
    List<double> other = weights;
    double most_leverage = 0;
    frame.read(problem.rows, [&](RowReader& reader, const double* values) {
      for (Index i = 0; i < reader.block().rows(); ++i) {
        const auto share = static_cast<double>(curve.at(values + i * frame.width()).epistemic);
        const double leverage = (std::min)(1.0, weights[reader.row(i)] * weight_of(reader, i) * share);
        other[reader.row(i)] /= 1 + nudge * leverage;
        most_leverage = (std::max)(most_leverage, leverage);
      }
    });
    if (most_leverage > 1e-3) all.add(under(other), 0, 0, 1 / nudge / static_cast<double>(tails_.dof));
    // Under the Student-t's own weights, a fit moves only part of the way to the good rows; the mixture goes all of it.
    if (const List<double> clean = good.empty() ? without_blunders(weights) : good; clean != weights)
      all.add(under(clean), good.empty() ? 1 : 0.7, 0, 0);
    if (const auto rival = suspects().rest) all.add_rival(*rival);
    return all;
  }

  /// The fit's `weights`, but next to none for a row that lies 6 of its scales out, or 3 of the good rows'.
  [[nodiscard]] List<double> without_blunders(List<double> weights) const {
    const Real good = core_scale(residuals_, problem_->plain.count, fit_.learned.effective_parameters, tails_.scale);
    // Coarse readings tie, and the weights then draw the curve toward the commonest; even weights do not.
    const bool coarse = scaled_step() > 2 * tails_.scale;
    const Real blunder =
        std::max<Real>((std::min)(Tails::blunder * tails_.scale, 3 * good), coarse ? 2 * scaled_step() : 0);
    for (Index i = 0; i < weights.size(); ++i)
      weights[i] = residuals_[i] > blunder ? 1e-6 * weights[i] : coarse ? 1 : weights[i];
    return weights;
  }

  void climb(Real given_dof) {
    const Moments& plain = problem_->plain;
    for (int step = 0;; ++step) {
      residuals_ = residuals_of(curve_);
      TailSearch search(residuals_, plain.count, fit_.learned.effective_parameters, given_dof, problem_->averaged);
      search.improve(tails_, rounding_);
      tails_ = {static_cast<double>(tails_.dof), static_cast<double>(tails_.scale), tails_.reach};
      hidden_squares_ = step_ > 0 || tails_.reach > 0 ? hidden_squares() : 0;
      Moments sums = problem_->reweighted(tails_.weights(residuals_), hidden_squares_);
      sums.log_weight_sum = plain.log_weight_sum + search.excess(problem_->averaged);
      const Whitened noise(std::move(sums));
      fit_ = problem_->learn(&noise);
      WideMatrix change = fit_.posterior.mean(plain.origins);
      add_scaled(change.col(0), widen(-1.0), curve_.col(0), change.rows());
      const Real moved = fit_.posterior.squared_norm(change, plain.origins) / square(tails_.scale);
      const bool settled = moved < settled_within + plain.count * square(rounding_ / tails_.scale);
      if (settled || (step >= most_steps / 10 && moved < good_enough)) return;
      if (step == most_steps)
        refuse_value(problem_->rows.where,
                     {"the rows do not settle on one curve under Student noise, as when they are of "
                      "two kinds; add a feature that tells them apart, or leave out with_noise"});
      // Near the top, Fisher's scoring takes a longer step than reweighting does.
      const Real stride = moved < plain.count / 100 && step < 30 ? (std::min)(1 / tails_.information(), 1.5L) : 1;
      add_scaled(curve_.col(0), widen(stride), change.col(0), change.rows());
    }
  }

  /// No weight is small enough for a row that lies further out than `TailSums` reaches.
  void check_reach() const {
    const List<double> residuals = residuals_of(curve_);
    const auto worst = std::max_element(residuals.begin(), residuals.end());
    if (tails_.scale == 0 || *worst < 1e100L * (std::max)(tails_.scale, rounding_)) return;
    refuse_value(problem_->rows.where,
                 {"row ", worst - residuals.begin(), " misses the others' curve by ", *worst,
                  ", over 1e100 times their noise; if it is a fill value, give it a weight of 0"});
  }

  /// What the weighted sum of squares lacks, because readings are rounded and because rows have faded. With it, the
  /// fit's noise has the scale of `tails_`.
  [[nodiscard]] Real hidden_squares() const {
    const List<double> bare = scaled_residuals(problem_->rows, problem_->plain.origins, curve_, 0);
    const List<double> weights = tails_.weights(residuals_);
    const List<double> unfaded = Tails{tails_.dof, tails_.scale}.weights(residuals_);
    Real added = 0;
    for (Index i = 0; i < bare.size(); ++i)
      added += unfaded[i] * square(Real{residuals_[i]}) - weights[i] * square(Real{bare[i]});
    return added;
  }

  const NoiseProblem* problem_;
  const RowSample* sample_;
  double step_;
  Real rounding_;
  Estimate fit_;
  WideMatrix curve_;
  Tails tails_;
  Real hidden_squares_ = 0;
  List<double> residuals_;  // Those of `curve_`.
  List<double> holders_;    // Those of the `Contest`.
};

}  // namespace bayeslin::detail
