// The fit of groups and series, and of Student noise beside them: a `SharedClimb` from its start to its last fit.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <utility>

#include "bayeslin/detail/core/unseen.hpp"
#include "bayeslin/detail/noise/blunder_review.hpp"
#include "bayeslin/detail/noise/few_groups.hpp"
#include "bayeslin/detail/noise/haste.hpp"
#include "bayeslin/detail/noise/held_groups.hpp"
#include "bayeslin/detail/noise/leaning.hpp"
#include "bayeslin/detail/noise/masked_white.hpp"
#include "bayeslin/detail/noise/season_additions.hpp"
#include "bayeslin/detail/noise/shared_climb.hpp"
#include "bayeslin/detail/noise/steps.hpp"
#include "bayeslin/detail/noise/weighing.hpp"

namespace bayeslin::detail {

class SharedFit final : public InnerFit {
 public:
  SharedFit(const NoiseProblem& problem, const NoiseTerms& terms)
      : SharedFit(problem, terms,
                  terms.tails ? std::optional(best_robust_fit(problem, terms.tails->dof)) : std::nullopt) {}

  /// All that one with no Student noise has learned once it is made.
  struct Start {
    SharedClimb climb;
    Real cost_of_profiles;
    Real by_departures;
  };

  [[nodiscard]] Start start() const { return {climb_, cost_of_profiles_, by_departures_}; }

  SharedFit(const NoiseProblem& problem, const Start& start)
      : problem_(problem),
        where_(problem.rows.where),
        climb_(start.climb),
        cost_of_profiles_(start.cost_of_profiles),
        by_departures_(start.by_departures) {
    settled_within = rough_step;
    fit = climb_.fit;
  }

  /// Has the factors of a spread scale the steps of a series too.
  void pace() { climb_.is_paced = true; }

  /// For a spread that is to follow the effects of groups.
  void hold() { holds_groups = hold_groups(climb_); }

  [[nodiscard]] const SharedClimb& climb() const { return climb_; }

  /// As `SharedClimb` has it.
  void reprieve() { climb_.reprieve(); }

  /// Gives the lingering terms a `gain`, and climbs from a `theta` that suits it, under these `factors` of a spread.
  void amplify(Gain gain, Reals theta, const List<double>& factors) {
    take_spread(factors, 0);
    climb_.changes.gain = std::move(gain);
    climb_.fit.learned.theta = std::move(theta);
    climb_.move_on();
    fit = climb_.fit;
  }

  bool refit(const List<double>& factors, Real hidden_squares, bool /*relearn*/) override {
    take_spread(factors, hidden_squares);
    const bool settled = climb_.step();
    fit = climb_.fit;
    return settled;
  }

  [[nodiscard]] List<Residual> residuals() const override { return spread_residuals(climb_.cavities()); }

  [[nodiscard]] List<Residual> own_residuals() const override {
    return without_blunders(SharedClimb::own_residuals(climb_.cavities()));
  }

  [[nodiscard]] List<Residual> residuals_under(const List<double>& factors) const override {
    const Posterior curve = fit->assumptions.estimate(where_, sums(factors)).central;
    return spread_residuals(cavities_of(*climb_.under_spread(factors), fit->learned.theta, problem_.rows, curve));
  }

  [[nodiscard]] Moments sums(const List<double>& factors) const override {
    std::optional<Moments> whitened = climb_.under_spread(factors)->sums(fit->learned.theta);
    if (!whitened) refuse_singular_noise(where_);
    return std::move(*whitened);
  }

  [[nodiscard]] bool has_shared_noise() const override { return climb_.terms().has_shared(); }

  [[nodiscard]] std::optional<SharedValues> fitted_values() const override {
    if (!has_shared_noise()) return std::nullopt;
    return SharedValues(problem_.rows, *climb_.process, climb_.fit, climb_.variance(),
                        climb_.is_paced ? &climb_.process->rows().table : nullptr);
  }

  void foretell(List<double> factors) override { climb_.foretold = std::move(factors); }

  /// Where a steep gain explains the whole miss of its loud rows, nothing stops their spread on its way down.
  [[nodiscard]] bool has_run_away() const override {
    const List<double>& gains = climb_.process->gains;
    const List<double>& spread = climb_.changes.spread;
    if (!climb_.is_paced || gains.empty() || spread.empty()) return false;
    const List<Index>& rows = climb_.process->rows().table.rows;
    const auto [quiet, loud] = std::minmax_element(
        rows.begin(), rows.end(), [&](Index a, Index b) { return std::abs(gains[a]) < std::abs(gains[b]); });
    return std::abs(gains[*loud]) > 10 * std::abs(gains[*quiet]) && spread[*loud] > 100 * spread[*quiet];
  }

  [[nodiscard]] List<double> tail_factors() const override {
    return climb_.tails ? climb_.tails->factors() : List<double>();
  }

  /// Has Student noise leave these rows their full weight.
  void trust(const List<Index>& rows) {
    for (const Index row : rows) {
      climb_.tails->trust(row);
      climb_.tails->restart(row, 1);
    }
    climb_.move_on();
    fit = climb_.fit;
  }

  /// With no factors, it has none from a spread.
  [[nodiscard]] std::optional<NoiseParts> finish(const List<double>& factors, Real hidden_squares,
                                                 Real log_cost) override {
    take_spread(factors, hidden_squares);
    NoiseParts parts;
    if (review_ || !factors.empty()) learn_under_last_weights(log_cost, parts);
    Estimate& last = climb_.fit;
    LatentProcess& process = *climb_.process;
    if (problem_.averaged && !last.learned.converged) return std::nullopt;
    if (problem_.averaged) FewGroups::apply(problem_, climb_.process, last);
    if (!climb_.held.empty()) restore_own_noise(climb_);
    if (problem_.averaged) Leaning::apply(problem_, process, last);
    if (problem_.averaged) MaskedWhite::restore(problem_, process, last);
    if (problem_.averaged && process.terms().has_times()) haste_ = haste_of(process, last);
    process.hasten(haste_);
    if (last.learned.log_evidence) *last.learned.log_evidence += cost_of_profiles_;
    climb_.check();
    process.evidence_by_departures = static_cast<double>(by_departures_);
    fit = last;
    parts.process = climb_.process;
    parts.hidden_squares = process.hidden_squares(last.learned.theta);
    if (problem_.averaged && process.terms().has_times()) parts.doubts = doubts_of_a_held_input();
    if (problem_.averaged && review_ && last.noise.variance > 0) review_->doubt_suspects(parts.doubts);
    return parts;
  }

  void keep_doubted(const List<double>& factors) override {
    const std::shared_ptr<LatentProcess> other = climb_.under_spread(factors);
    other->hasten(haste_);
    climb_.process->doubted.push_back(other);
  }

 private:
  static constexpr Real rough_step = 1e-3L;

  SharedFit(const NoiseProblem& problem, const NoiseTerms& terms, std::optional<RobustSearch> alone)
      : problem_(problem), where_(problem.rows.where), climb_(problem, terms, alone ? &*alone : nullptr) {
    settled_within = rough_step;
    if (alone) review_.emplace(climb_, *alone);
    Estimate& now = climb_.fit;
    problem.require_rows(now, Weighing(problem, *climb_.process).unknowns());
    now = Weighing(problem, *climb_.process).learn_plain();
    if (add_details(climb_)) now = Weighing(problem, *climb_.process).learn_plain();
    const ProfileEvidence profiles = add_profiles(climb_);
    cost_of_profiles_ = profiles.cost;
    const Weighing weighing(problem, *climb_.process);
    const Estimate plain = now;
    now = weighing.weigh_terms(plain);
    if (profiles.by_departures && now.learned.log_evidence)
      by_departures_ = *profiles.by_departures - now.log_evidence() - profiles.cost;
    if (terms.spread && !review_) climb_.check();
    if (review_ && now.noise.variance > 0) {
      // Bad rows at regular times, such as those of one channel in five, pass for a cycle, which then hides them.
      if (weighing.added_cycle(now)) review_->shed_shifted_rows(plain);
      review_->shed_shifted_rows(now);
    }
    fit = now;
  }

  /// Beside shared noise, a row's own residual is small because that has taken a part, and not because of rounding.
  void take_spread(const List<double>& factors, Real hidden_squares) {
    climb_.changes.spread = factors;
    climb_.changes.hidden_squares = has_shared_noise() ? 0 : hidden_squares;
  }

  /// Has the weights settle, and then averages over theta with them held.
  void learn_under_last_weights(Real log_cost, NoiseParts& parts) {
    if (!keeps_shared) release_groups(climb_);
    while (!climb_.step()) continue;
    if (review_) {
      review_->revise();
      const Real before = climb_.height();
      review_->hedge();
      const Real inflation = stretch();
      parts.scales.push_back(share_unseen<const TailScale>(climb_.tails->tails(), 1 / inflation));
      climb_.climb();
      log_cost += climb_.tails->log_cost() + before - climb_.height();
    } else if (add_details(climb_)) {
      climb_.settle();
    }
    climb_.process->log_cost = log_cost;
    if (keeps_shared)
      climb_.process->keep_shared(climb_.process->terms().shared_over_white(climb_.fit.learned.theta) / 8);
    climb_.fit = Weighing(problem_, *climb_.process).learn();
  }

  /// Shifts each y so that the square of its own noise grows by the `SharedWeights::inflation`, and returns that.
  Real stretch() {
    const List<Residual> own = SharedClimb::own_residuals(climb_.cavities());
    const Real inflation = climb_.tails->inflation(own, climb_.variance());
    climb_.changes.shifts.resize(problem_.rows.count);
    for (const Residual& row : own) {
      double& shift = climb_.changes.shifts[row.index];
      const auto more = static_cast<double>((std::sqrt(inflation) - 1) * row.scaled / row.root_weight);
      shift += shift == 0 ? more : -more;  // A row that has a shift already is mirrored.
    }
    return inflation;
  }

  /// If there is a `held_input`, the intervals reach those of the fit that has its values for groups.
  [[nodiscard]] std::optional<Doubts> doubts_of_a_held_input() const {
    List<Index> inputs = index_range(0, problem_.rows.inputs);
    const auto pass_over = [&](Index k, const char* /*meaning*/) {
      inputs.erase(std::remove(inputs.begin(), inputs.end(), k), inputs.end());
    };
    climb_.process->terms().for_each_column(pass_over);
    for (const Index k : problem_.plain.layout->categories) pass_over(k, "");
    const Index held =
        inputs.empty() || fit->noise.variance == 0 ? -1 : held_input(*climb_.process, problem_.rows, *fit, inputs);
    if (held < 0) return std::nullopt;
    const std::shared_ptr<NoiseTerms> grouped = copy_of(nullptr);
    grouped->groups.push_back({index_range(held, 1)});
    grouped->tails = climb_.terms().tails;
    const SharedFit rival(problem_, *grouped);
    const Real dof = static_cast<Real>(rival.climb_.process->terms().groupings[0].levels.size() - fit->flat());
    const Real tails = half_width(where_, 0.95L, dof) / half_width(where_, 0.95L, fit->noise.dof);
    Doubts doubts(climb_.frame(), *fit, 1, fit->noise.dof);
    doubts.add_rival(
        {climb_.frame(), rival.fit->posterior, square(tails) * rival.fit->noise.variance / climb_.variance()});
    return doubts;
  }

  /// Those that a spread learns from. If it scales the whole of the noise, that is all that the other rows cannot
  /// predict. The misses of neighbours are correlated, by -2/3 under a slope that wanders, which leaves each half a
  /// degree of freedom.
  [[nodiscard]] List<Residual> spread_residuals(const List<Cavity>& cavities) const {
    if (!climb_.is_paced) return without_blunders(SharedClimb::own_residuals(cavities));
    constexpr double slack = 0.5;
    List<Residual> all;
    for (const Cavity& row : cavities) {
      const double root = std::sqrt(row.precision);
      all.push_back({row.index, root, std::sqrt(slack) * root * row.residual, root > 0 ? slack : 0});
    }
    return without_blunders(std::move(all));
  }

  /// A blunder has its own square for a variance, whatever the spread is, and so says
  /// nothing of that. A trace of it is kept, or the spread at far inputs would be free to grow until it let the
  /// blunders there back in.
  [[nodiscard]] List<Residual> without_blunders(List<Residual> all) const {
    constexpr Real kept = 0.04L;
    for (Residual& row : all) {
      if (!climb_.tails || !climb_.tails->is_blunder(row.index)) continue;
      row.slack *= kept;
      row.scaled *= std::sqrt(kept);
    }
    return all;
  }

  const NoiseProblem& problem_;
  Where where_;
  SharedClimb climb_;                    // `fit` is a copy of its latest.
  std::optional<BlunderReview> review_;  // Under Student noise.
  List<double> haste_;                   // As `haste_of` gives it for the last fit.
  Real cost_of_profiles_ = 0;
  Real by_departures_ = 0;  // As `LearnedNoise::evidence_by_departures`.
};

#if BAYESLIN_BODIES

BAYESLIN_DECL Estimate learn_shared(const NoiseProblem& problem, const NoiseTerms& terms) {
  SharedFit shared(problem, terms);
  std::optional<NoiseParts> parts = shared.finish({}, 0, 0);
  if (!parts) problem.refuse_unsized();
  return problem.finished(std::move(*shared.fit), std::move(*parts));
}

BAYESLIN_DECL Estimate learn_tails(const NoiseProblem& problem, const NoiseTerms& terms) {
  return terms.has_shared() ? learn_shared(problem, terms) : learn_tails_alone(problem, terms.tails->dof);
}

#endif

}  // namespace bayeslin::detail
