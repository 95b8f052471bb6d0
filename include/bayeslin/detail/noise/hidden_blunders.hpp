// Rows that may be blunders, though the `SharedWeights` have settled on believing them.
//
// Among few rows a blunder can widen the noise, or pass for a group's effect or a step of the series, until it no
// longer stands out. And of two rows that disagree, the weights settle on either. A prediction follows the rows near
// it, so a rival curve of the basis cannot mend that. Each such row is given the others' miss of it for an sd instead,
// so that the answers rest on the others.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <utility>

#include "bayeslin/detail/noise/shared_climb.hpp"

namespace bayeslin::detail {

class HiddenBlunders {
 public:
  explicit HiddenBlunders(const SharedClimb& settled)
      : climb_(settled),
        problem_(settled.problem()),
        tails_(*settled.tails),
        now_{List<double>(problem_.rows.count, 1), settled.fit, by_row(settled.cavities())} {
    for (Index i = 0; i < problem_.rows.count; ++i) is_out_.push_back(tails_.is_blunder(i) ? 1 : 0);
    for (int round = 0; round < 3 && fade_the_worst();) ++round;
    fade_discordant_rows();
    fade_opposed_rows();
  }

  [[nodiscard]] const List<double>& factors() const { return now_.factors; }
  [[nodiscard]] const Reals& theta() const { return now_.fit.learned.theta; }
  /// What the residual sum is to keep of those rows, in case they are good. Or else it would lose its largest terms.
  [[nodiscard]] Real kept_squares() const { return kept_squares_; }

 private:
  static constexpr double least_slack = 0.15;

  struct State {
    List<double> factors;
    Estimate fit;
    List<Cavity> cavities;  // By the caller's indices.
    Real height = 0;        // The log posterior of its theta, if it was climbed to.

    /// The factor of row i under which its own noise has at least this variance.
    [[nodiscard]] double factor_for(Index i, Real variance) const {
      const Real share = cavities[i].own * fit.noise.variance / variance;
      return share < 1 ? (std::max)(static_cast<double>(share * factors[i]), 1e-250) : factors[i];
    }
  };

  /// A row that holds much of the residual sum is tried as a blunder, with theta learned again. Returns whether the
  /// odds of that, and of the others that were so taken, are 1 to 20 or better.
  bool fade_the_worst() {
    const Real dof = now_.fit.free_rows();
    List<Index> rows;
    for (Index i = 0; dof >= 3 && i < problem_.rows.count; ++i) {
      if (surprise(i) > (std::max)(2.5L, 0.15L * dof)) rows.push_back(i);
    }
    std::sort(rows.begin(), rows.end(), [this](Index a, Index b) { return surprise(a) > surprise(b); });
    const std::optional<State> before = rows.empty() ? std::nullopt : climbed(now_.factors, now_.fit);
    std::optional<State> best;
    Index worst = 0;
    for (Index k = 0; before && k < std::min<Index>(rows.size(), 3); ++k) {
      std::optional<State> trial = without(rows[k]);
      if (!trial || (best && trial->height <= best->height)) continue;
      best = std::move(trial);
      worst = rows[k];
    }
    if (!best) return false;
    const Real log_odds = best->height - before->height - SharedWeights::cost_of_blunders(1, problem_.plain.count);
    // A row that the others say little of is needed where it stands, and so goes only if that is the likelier; unless
    // the rows are too few for long odds.
    if (log_odds < 0 && dof > 15 && slack_if_good(*best, worst) < least_slack) return false;
    if ((log_odds_ += std::min<Real>(log_odds, 0)) < -3) return false;
    is_out_[worst] = 1;
    adopt(std::move(*best), 1 / (1 + std::exp(log_odds)));
    return true;
  }

  /// Those with a leverage of 0.25 to 0.85, which the others miss by more than they would any in 19 fits of 20.
  void fade_discordant_rows() {
    const Real dof = now_.fit.free_rows() - 1;
    if (dof < 2) return;
    const Real t = half_width(problem_.rows.where, 1 - 0.05L / problem_.plain.count, dof);
    const Real limit = (dof + 1) / (1 + dof / square(t));  // The same where the row is a part of the scale.
    List<double> factors = now_.factors;
    for (Index i = 0; i < factors.size(); ++i) {
      const Cavity& row = now_.cavities[i];
      if (surprise(i) > limit && row.slack() <= 0.75 && slack_if_good(now_, i) >= least_slack)
        factors[i] = now_.factor_for(i, square(row.residual) / 2);
    }
    adopt(refitted(factors), 1);
  }

  /// Those that could be the bad row in a blunder's place. A blunder has its own square for a variance, so if it would
  /// take a move of d in row i to make it good, it adds 1 / d^2 to the precision of that row's cavity. The good rows
  /// rule that move out only if it adds 12 to their chi-square.
  void fade_opposed_rows() {
    List<double> faint = now_.factors;
    List<double> absent = now_.factors;
    for (Index i = 0; i < faint.size(); ++i) {
      if (is_out_[i] == 0 || tails_.verdict(i) == SharedWeights::Verdict::bad) continue;
      faint[i] = (std::max)(faint[i], 1e-6 / tails_.factors()[i]);  // Any less would be lost in rounding.
      absent[i] *= 1e-4;
    }
    if (absent == now_.factors) return;
    const List<Index> twins = believed_twins();
    if (!twins.empty()) absent[twins[1]] = faint[twins[1]] *= 1e-6;
    const List<Cavity> all = refitted(faint).cavities;
    const List<Cavity> good = refitted(absent).cavities;
    List<double> factors = now_.factors;
    for (Index i = 0; i < factors.size(); ++i) {
      // The weights settle slowly between two such rows, and may have left both a blunder, but one barely so.
      if (const Cavity& row = now_.cavities[i]; is_out_[i] != 0 && row.precision > 0)
        factors[i] = now_.factor_for(i, square(row.residual) / 2);
      const double added = all[i].precision - good[i].precision;
      if (!is_open(i) || added <= 0) continue;
      const Real s2 = now_.fit.noise.variance;
      const Real move = std::copysign(std::sqrt(s2 / added), good[i].residual - all[i].residual);
      if (move * (move + 2 * good[i].residual) * good[i].precision < 12 * s2)
        factors[i] = now_.factor_for(i, std::max<Real>(square(move), square(all[i].residual)) / 2);
    }
    if (!twins.empty()) factors[twins[1]] = (std::min)(factors[twins[0]], factors[twins[1]]);
    adopt(refitted(factors), 1);
  }

  /// The two rows of the commonest y, if the readings are too fine to tie by chance; or none. They may be a fill value,
  /// and so have one vote.
  [[nodiscard]] List<Index> believed_twins() const {
    const List<Index>& ties = tails_.ties();
    if (ties.size() != 2 || !is_open(ties[0]) || !is_open(ties[1])) return {};
    return square(20 * tails_.step()) < now_.cavities[ties[0]].own * now_.fit.noise.variance ? ties : List<Index>();
  }

  /// @param chance that the rows which it fades are good.
  void adopt(State next, Real chance) {
    kept_squares_ +=
        chance * now_.fit.free_rows() * std::max<Real>(now_.fit.noise.variance - next.fit.noise.variance, 0);
    now_ = std::move(next);
  }

  /// 1 - its leverage, at its full weight.
  [[nodiscard]] double slack_if_good(const State& state, Index i) const {
    const Cavity& row = state.cavities[i];
    const double own = row.own * state.factors[i] * tails_.factors()[i];
    return row.precision > 0 ? own / (own + (std::max)(1 / row.precision - row.own, 0.0)) : 0;
  }

  [[nodiscard]] bool is_open(Index i) const {
    return is_out_[i] == 0 && tails_.verdict(i) == SharedWeights::Verdict::open;
  }

  /// The square of the others' miss of a row, over the variance that this has if the row is good. Rounding explains a
  /// step.
  [[nodiscard]] Real surprise(Index i) const {
    const Cavity& row = now_.cavities[i];
    if (row.precision == 0 || !is_open(i) || std::abs(row.residual) < 1.5 * tails_.step()) return 0;
    return square(row.residual) / (1 / row.precision - row.own * (1 - tails_.factors()[i])) / now_.fit.noise.variance;
  }

  /// The miss and the scale both change as the row fades, so its factor is set twice.
  [[nodiscard]] std::optional<State> without(Index i) const {
    List<double> factors = now_.factors;
    factors[i] *= 1e-4;
    std::optional<State> trial = climbed(factors, now_.fit);
    for (int pass = 0; trial && pass < 2; ++pass) {
      const Cavity& row = trial->cavities[i];
      const Real share = row.own * trial->fit.noise.variance / square(row.residual);
      factors[i] = static_cast<double>(std::clamp<Real>(share * factors[i], 1e-250L, 1));
      trial = climbed(factors, trial->fit);
    }
    return trial;
  }

  [[nodiscard]] std::optional<State> climbed(const List<double>& factors, const Estimate& from) const {
    const std::shared_ptr<LatentProcess> process = climb_.reweighted(factors);
    return state_at(factors, *process,
                    Subset(*process, from.learned.theta).climb(problem_.rows.where, from, true, 1e-2L));
  }

  /// With theta as it is.
  [[nodiscard]] State refitted(const List<double>& factors) const {
    return factors == now_.factors ? now_
                                   : state_at(factors, *climb_.reweighted(factors), {theta(), 0, false}).value_or(now_);
  }

  [[nodiscard]] std::optional<State> state_at(const List<double>& factors, const LatentProcess& process,
                                              const Summit& top) const {
    std::optional<Foretold> found = foretold_at(problem_.rows, process, now_.fit, top.t);
    if (!found || found->fit.noise.variance <= 0) return std::nullopt;
    return State{factors, std::move(found->fit), by_row(found->cavities), top.value};
  }

  [[nodiscard]] List<Cavity> by_row(const List<Cavity>& cavities) const {
    List<Cavity> all(problem_.rows.count);
    for (const Cavity& row : cavities) all[row.index] = row;
    return all;
  }

  const SharedClimb& climb_;
  const NoiseProblem& problem_;
  const SharedWeights& tails_;
  State now_;
  List<char> is_out_;  // Whether a row is taken for a blunder.
  Real kept_squares_ = 0;
  Real log_odds_ = 0;  // Of the rows that `fade_the_worst` has taken.
};

}  // namespace bayeslin::detail
