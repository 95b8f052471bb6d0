// The fit of groups and series, and of Student noise beside them.
//
// That starts from Student noise alone, whose blunders `JointMisses` sorts out. Gaussian fits then take turns with the
// `SharedWeights` until those settle, and again if `Witnesses` find a better start. The `HiddenBlunders` are faded, and
// the intervals are made to reach the fit without any `SharedSuspects`.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <tuple>
#include <utility>

#include "bayeslin/detail/core/unseen.hpp"
#include "bayeslin/detail/noise/detail_search.hpp"
#include "bayeslin/detail/noise/hidden_blunders.hpp"
#include "bayeslin/detail/noise/input_profiles.hpp"
#include "bayeslin/detail/noise/joint_misses.hpp"
#include "bayeslin/detail/noise/leaning.hpp"
#include "bayeslin/detail/noise/peak_blunders.hpp"
#include "bayeslin/detail/noise/shared_weights.hpp"
#include "bayeslin/detail/noise/steps.hpp"
#include "bayeslin/detail/noise/suspect_list.hpp"
#include "bayeslin/detail/noise/weighing.hpp"
#include "bayeslin/detail/noise/witnesses.hpp"

namespace bayeslin::detail {

class SharedFit final : public InnerFit {
 public:
  SharedFit(const NoiseProblem& problem, const NoiseTerms& terms)
      : problem_(problem), terms_(terms), where_(problem.rows.where) {
    settled_within = 1e-3L;
    if (terms.known) changes_.known = checked_known(problem.rows, *terms.known);
    Estimate first = terms.tails ? robust_start() : white_start();
    typical_ = first.noise.variance;
    frame_.emplace(terms.tails ? problem.reweighted(tails_->factors()) : problem.plain,
                   first.posterior.mean(problem.plain.origins));
    process_ = make({});
    changes_.copies = process_->copied_rows();
    if (tails_ && terms.has_shared() && typical_ > 0) allow_for_joint_misses(first);
    problem.require_rows(first, Weighing(problem, *process_).unknowns());
    fit = Weighing(problem, *process_).learn_plain();
    if (add_details({})) fit = Weighing(problem, *process_).learn_plain();
    const std::optional<Real> by_departures = add_profiles();
    const Weighing weighing(problem, *process_);
    const Estimate plain = *fit;
    fit = weighing.weigh_terms(plain);
    if (by_departures && fit->learned.log_evidence)
      gain_by_departures_ = *by_departures - fit->log_evidence() - cost_of_profiles_;
    if (!terms.tails || fit->noise.variance == 0) return;
    // Bad rows at regular times, such as those of one channel in five, pass for a cycle, which then hides them.
    if (weighing.added_cycle(*fit)) shed_shifted_rows(plain);
    shed_shifted_rows(*fit);
  }

  bool refit(const List<double>& factors, Real hidden_squares, bool /*relearn*/) override {
    allow_for_rounding(hidden_squares);
    return step(factors);
  }

  [[nodiscard]] List<Residual> residuals() const override { return without_blunders(own_residuals()); }

  [[nodiscard]] List<Residual> residuals_under(const List<double>& factors) const override {
    const Posterior curve = fit->assumptions.estimate(where_, sums(factors)).central;
    return without_blunders(residuals_of(cavities_of(*reweighted(factors), fit->learned.theta, problem_.rows, curve)));
  }

  [[nodiscard]] Moments sums(const List<double>& factors) const override {
    std::optional<Moments> whitened = reweighted(factors)->sums(fit->learned.theta);
    if (!whitened) refuse_singular_noise(where_);
    return std::move(*whitened);
  }

  [[nodiscard]] std::shared_ptr<const List<double>> fitted_values() const override {
    if (!terms_.has_shared()) return nullptr;
    List<double> values(problem_.rows.count);
    problem_.rows.for_each_block(problem_.plain.origins, [&](RowReader& reader) {
      for (Index i = 0; i < reader.block().rows(); ++i) values[reader.row(i)] = reader.block().columns.back().hi[i];
    });
    for (const Cavity& row : cavities()) values[row.index] -= row.residual;
    return share_unseen<const List<double>>(std::move(values));
  }

  [[nodiscard]] List<double> tail_factors() const override { return tails_ ? tails_->factors() : List<double>(); }

  /// Has Student noise leave these rows their full weight.
  void trust(const List<Index>& rows) {
    for (const Index row : rows) {
      tails_->trust(row);
      tails_->restart(row, 1);
    }
    move_on({});
  }

  /// With no factors, it has none from a spread.
  [[nodiscard]] NoiseParts finish(const List<double>& factors, Real hidden_squares, Real log_cost) override {
    allow_for_rounding(hidden_squares);
    NoiseParts parts;
    if (terms_.tails || !factors.empty()) {
      while (!step(factors)) continue;
      revise(factors);
      if (terms_.tails) {
        const Real before = height_;
        if (problem_.averaged && fit->noise.variance > 0) fade_hidden_blunders(factors);
        if (joint_ && joint_->doubt_spoiled_levels()) move_on(factors);
        const Real inflation = stretch();
        parts.scales.push_back(share_unseen<const TailScale>(tails_->tails(), 1 / inflation));
        process_ = make(factors);
        climb();
        log_cost += tails_->log_cost() + before - height_;
      }
      process_->log_cost = log_cost;
      fit = Weighing(problem_, *process_).learn();
    }
    if (problem_.averaged && !fit->learned.converged)
      refuse_value(where_, {"these rows favour no one size of the terms of the ", problem_.kind,
                            "; fix or leave out a term, or leave out with_noise"});
    if (problem_.averaged) Leaning::apply(problem_, *process_, *fit);
    if (fit->learned.log_evidence) *fit->learned.log_evidence += cost_of_profiles_;
    if (typical_ > 0) process_->check(fit->learned.theta);
    process_->evidence_by_departures = static_cast<double>(gain_by_departures_);
    parts.process = process_;
    parts.hidden_squares = process_->hidden_squares;
    if (problem_.averaged && process_->terms().has_times()) parts.doubts = doubts_of_a_held_input();
    if (problem_.averaged && terms_.tails && fit->noise.variance > 0) doubt_suspects(factors, parts.doubts);
    return parts;
  }

 private:
  static constexpr int most_steps = 100;

  /// The fit under white noise, in which a row that is known to be unusually noisy counts for less.
  [[nodiscard]] Estimate white_start() const {
    const double usual = changes_.known.empty() ? 0 : median_of(changes_.known);
    if (usual == 0) return problem_.learn();
    List<double> factors = changes_.known;
    for (double& entry : factors) entry = entry > usual ? (std::max)(square(usual / entry), 1e-250) : 1;
    const Whitened noise(problem_.reweighted(factors));
    return problem_.learn(&noise);
  }

  [[nodiscard]] bool has_season() const { return terms_.series && terms_.series->period > 0; }

  /// Gives the season the details that `fit` misses, if there are any, and climbs to a rough fit with them.
  bool add_details(const List<double>& factors) {
    if (!has_season() || fit->noise.variance == 0) return false;
    const auto with = [&](const List<Detail>& details) {
      changes_.details = details;
      return process_ = make(factors);
    };
    return DetailSearch(problem_, terms_, with, process_, *fit).run();
  }

  /// Once the weights have settled, the season may show further peaks, and blunders on them.
  void follow_peaks(const List<double>& factors) {
    if (joint_) {
      joint_->peaks.trust_hidden(cavities());
      move_on(factors);
    }
    if (add_details(factors)) settle(factors);
    if (!joint_ || fit->noise.variance == 0) return;
    const auto changed = [&](const List<double>& rows, const List<Detail>& details) {
      return make(faded(rows, factors), details);
    };
    const PeakBlunders found(problem_, *process_, *fit, *tails_, changed);
    if (found.rows.empty()) return;
    changes_.details = found.details;
    for (const Index row : found.rows) {
      tails_->condemn(row);
      tails_->restart(row, 1e3);
    }
    joint_->peaks.trust_hidden(found.cavities);  // Those that fill a phase together are a new peak.
    settle(factors);
    if (add_details(factors)) settle(factors);
  }

  /// Gives the season the `InputProfiles`, if there are any, and learns the plain fit with them. It then returns the
  /// log evidence of the features less their profiles.
  std::optional<Real> add_profiles() {
    if (!has_season() || fit->noise.variance == 0 || !has_other_inputs()) return std::nullopt;
    const LatentTerms& terms = process_->terms();
    const Real noise = variance() * terms.series->unseasonal_share(fit->learned.theta.data() + terms.series_theta());
    InputProfiles profiles(*process_, static_cast<double>(noise) / terms.mean_weight);
    if (profiles.all.empty()) return std::nullopt;
    const std::optional<Real> before = fit->learned.log_evidence;
    const std::optional<Real> by_departures = evidence_of(profiles.departures);
    changes_.profiles = std::move(profiles.all);
    changes_.free_square = process_->known_variance > 0 ? 0 : noise;
    process_ = make({});
    fit = Weighing(problem_, *process_).learn_plain();
    if (before && fit->learned.log_evidence) cost_of_profiles_ = std::max<Real>(*before - fit->log_evidence(), 0);
    return by_departures;
  }

  /// That of the fit to other `rows`, with details and terms of its own.
  [[nodiscard]] std::optional<Real> evidence_of(const RowTable& rows) const {
    std::shared_ptr<LatentProcess> process;
    const auto with = [&](const List<Detail>& details) { return process = make({}, details)->with_rows(rows); };
    Estimate other = Weighing(problem_, *with({})).learn_plain();
    if (other.noise.variance > 0 && DetailSearch(problem_, terms_, with, process, other).run())
      other = Weighing(problem_, *process).learn_plain();
    return Weighing(problem_, *process).weigh_terms(other).learned.log_evidence;
  }

  /// Whether x has more than times and the labels of series.
  [[nodiscard]] bool has_other_inputs() const { return problem_.rows.inputs > 1 + terms_.series->within.size(); }

  /// If there is a `held_input`, the intervals reach those of the fit that has its values for groups.
  [[nodiscard]] std::optional<Doubts> doubts_of_a_held_input() const {
    List<Index> inputs = index_range(0, problem_.rows.inputs);
    const auto pass_over = [&](Index k, const char* /*meaning*/) {
      inputs.erase(std::remove(inputs.begin(), inputs.end(), k), inputs.end());
    };
    process_->terms().for_each_column(pass_over);
    for (const Index k : problem_.plain.layout->categories) pass_over(k, "");
    const Index held =
        inputs.empty() || fit->noise.variance == 0 ? -1 : held_input(*process_, problem_.rows, *fit, inputs);
    if (held < 0) return std::nullopt;
    const std::shared_ptr<NoiseTerms> grouped = copy_of(nullptr);
    grouped->groups.push_back({index_range(held, 1)});
    grouped->tails = terms_.tails;
    const SharedFit rival(problem_, *grouped);
    const Real dof = static_cast<Real>(rival.process_->terms().groupings[0].levels.size() - fit->flat());
    const Real tails = half_width(where_, 0.95L, dof) / half_width(where_, 0.95L, fit->noise.dof);
    Doubts doubts(*frame_, *fit, 1, fit->noise.dof);
    doubts.add_rival({*frame_, rival.fit->posterior, square(tails) * rival.fit->noise.variance / variance()});
    return doubts;
  }

  /// The weights have settled from a start that knew nothing of the shared noise. This mends what that has got wrong.
  void revise(const List<double>& factors) {
    if (joint_ && fit->noise.variance > 0) clear_false_blunders(factors);
    if (joint_ && joint_->set_lost_levels_apart([this] { return cavities(); })) settle(factors);
    if (has_season()) follow_peaks(factors);
    if (joint_ && process_->terms().has_times() && joint_->follow_hidden_shifts(cavities())) settle(factors);
  }

  /// Has the weights settle from each start that the `Witnesses` find. Since groups have heavier tails than a Gaussian,
  /// rows that agree are believed unless the evidence is 50 to 1 against them.
  void clear_false_blunders(const List<double>& factors) {
    if (tails_->blunders() == 0 && tails_->ties().empty()) return;
    const auto state = [this] { return std::tie(*fit, *tails_, changes_, process_, height_); };
    const std::tuple<Estimate, SharedWeights, LatentProcess::Changes, std::shared_ptr<LatentProcess>, Real> start =
        state();
    auto best = start;
    for (Index i = 0; i < changes_.shifts.size(); ++i) {
      if (tails_->verdict(i) == SharedWeights::Verdict::open) changes_.shifts[i] = 0;  // No mirrored row could agree.
    }
    const auto with = [&](const List<double>& rows) { return reweighted(faded(rows, factors)); };
    const Witnesses witnesses(problem_, *fit, *tails_, with);
    const auto merit = [&] { return height_ + tails_->log_cost() + witnesses.refund(*tails_); };
    Real to_beat = merit() - 4;
    for (const Witnesses::Hearing& hearing : witnesses.hearings()) {
      state() = start;
      hearing.restart(*tails_);
      for (const Index i : changes_.shifts.empty() ? List<Index>() : hearing.cleared) changes_.shifts[i] = 0;
      settle(factors);
      if (merit() <= to_beat) continue;
      to_beat = merit();
      best = state();
    }
    state() = std::move(best);
  }

  void fade_hidden_blunders(const List<double>& factors) {
    const auto without = [&](const List<double>& rows) { return reweighted(faded(rows, factors)); };
    const HiddenBlunders found(problem_, *tails_, without, *fit, cavities());
    if (*std::min_element(found.factors().begin(), found.factors().end()) == 1) return;
    suspects_->fade(found.factors(), *tails_);
    changes_.hidden_squares += found.kept_squares();
    fit->learned.theta = found.theta();
    process_ = make(factors);
    climb();
  }

  /// The intervals reach those of the fit without the rows that may be bad.
  void doubt_suspects(const List<double>& factors, std::optional<Doubts>& doubts) {
    const auto without = [&](const List<double>& rows) { return make(faded(rows, factors)); };
    const SharedSuspects judge{problem_, *fit, without};
    if (!factors.empty()) suspects_->seek_again(factors, judge, *tails_, joint_);
    const std::optional<Posterior> rest = suspects_->rival(judge, *frame_);
    if (!rest) return;
    const Frame::Curve rival(*frame_, *rest, 1);
    const std::optional<Doubts> held = std::exchange(doubts, Doubts(*frame_, *fit, 1, fit->noise.dof));
    if (held) doubts->add(rival, 1, 0, 0);  // Only one rival can add its variance too.
    doubts->add_rival(held ? held->rival() : rival);
  }

  /// The fit under Student noise alone, which gives the first weights and suspects.
  Estimate robust_start() {
    RobustSearch found = best_robust_fit(problem_, terms_.tails->dof);
    tails_.emplace(problem_, found, terms_.tails->dof);
    suspects_.emplace(problem_, terms_.tails->dof, found, tails_->factors());
    return found.fit.fit();
  }

  void allow_for_joint_misses(const Estimate& alone) {
    const JointMisses& joint = joint_.emplace(problem_, process_, *tails_, alone);
    suspects_->allow_for(joint, *tails_);
    changes_.departures = joint.departures.over(joint.misses.scale);
    changes_.shifts = joint.misses.shifts;
    process_ = make({});
  }

  /// If the shared noise hid bad rows from `robust_start`, the climb starts without them, and they are suspects.
  /// @param judge the fit whose noise they are sought under.
  void shed_shifted_rows(const Estimate& judge) {
    const auto without = [this](const List<double>& rows) { return make(rows); };
    const List<double> good = SharedSuspects{problem_, judge, without}.good_rows(tails_->factors(), tails_->step());
    if (good.empty()) return;
    suspects_->shed(good, *tails_);
    process_ = make({});
    climb();
  }

  [[nodiscard]] std::shared_ptr<LatentProcess> make(const List<double>& factors) const {
    return make(factors, changes_.details);
  }

  /// The factors change the rows' own noise, and leave the shared noise at its size.
  [[nodiscard]] std::shared_ptr<LatentProcess> reweighted(const List<double>& factors) const {
    return make(factors, changes_.details, process_->terms().mean_weight);
  }

  [[nodiscard]] std::shared_ptr<LatentProcess> make(const List<double>& factors, const List<Detail>& details,
                                                    double mean_weight = 0) const {
    LatentProcess::Changes changes = changes_;
    changes.mean_weight = mean_weight;
    changes.details = details;
    if (tails_ || !factors.empty()) changes.factors = faded(List<double>(problem_.rows.count, 1), factors);
    if (tails_) changes.factors = faded(std::move(changes.factors), tails_->factors());
    return share_unseen<LatentProcess>(problem_.rows, problem_.plain, terms_, *frame_, std::move(changes), typical_);
  }

  [[nodiscard]] static List<Residual> residuals_of(const List<Cavity>& cavities) {
    List<Residual> all;
    for (const Cavity& row : cavities) {
      const Real slack = row.own * row.precision;
      all.push_back({row.index, 1 / std::sqrt(row.own), row.residual * slack / std::sqrt(row.own), slack});
    }
    return all;
  }

  [[nodiscard]] List<Residual> own_residuals() const { return residuals_of(cavities()); }

  /// A blunder has its own square for a variance, whatever the spread is, and so says nothing of that. A trace of it
  /// is kept, or the spread at far inputs would be free to grow until it let the blunders there back in.
  [[nodiscard]] List<Residual> without_blunders(List<Residual> all) const {
    constexpr Real kept = 0.04L;
    for (Residual& row : all) {
      if (!tails_ || !tails_->is_blunder(row.index)) continue;
      row.slack *= kept;
      row.scaled *= std::sqrt(kept);
    }
    return all;
  }

  [[nodiscard]] List<Cavity> cavities() const {
    return cavities_of(*process_, fit->learned.theta, problem_.rows, fit->central);
  }

  /// To the fit under the latest weights and departures.
  void move_on(const List<double>& factors) {
    if (const Real s2 = joint_ ? variance() : 0; s2 > 0)
      changes_.departures = joint_->departures.over(static_cast<double>(std::sqrt(s2)));
    process_ = make(factors);
    climb();
  }

  /// Beside shared noise, a row's own residual is small because that has taken a part, and not because of rounding.
  void allow_for_rounding(Real hidden_squares) { changes_.hidden_squares = terms_.has_shared() ? 0 : hidden_squares; }

  /// To the next weights of Student noise, and their fit. Returns whether those have settled.
  bool step(const List<double>& factors) {
    const Real change = tails_ ? tails_->reweigh(own_residuals(), variance()) : 0;
    if (tails_ && (steps_ >= 5 || change < 2e-3L)) tails_->check_floor(problem_);
    move_on(factors);
    return change < 2e-3L || ++steps_ >= most_steps;
  }

  /// Has the weights settle again, after a change in the terms.
  void settle(const List<double>& factors) {
    steps_ = 0;
    move_on(factors);
    while (!step(factors)) continue;
  }

  /// Moves theta to the nearest summit, with the prior of the coefficients as it is.
  void climb() {
    const Summit top = Subset(*process_, fit->learned.theta).climb(where_, *fit, problem_.averaged);
    fit = fit_at(where_, *process_, *fit, top.t);
    if (!fit) refuse_singular_noise(where_);
    height_ = top.value;
  }

  /// s2 at the most probable theta.
  [[nodiscard]] Real variance() const { return Estimate(fit->central, fit->assumptions).noise.variance; }

  /// Shifts each y so that the square of its own noise grows by the `SharedWeights::inflation`, and returns that.
  Real stretch() {
    const List<Residual> own = own_residuals();
    const Real inflation = tails_->inflation(own, variance());
    changes_.shifts.resize(problem_.rows.count);
    for (const Residual& row : own) {
      double& shift = changes_.shifts[row.index];
      const auto more = static_cast<double>((std::sqrt(inflation) - 1) * row.scaled / row.root_weight);
      shift += shift == 0 ? more : -more;  // A row that has a shift already is mirrored.
    }
    return inflation;
  }

  const NoiseProblem& problem_;
  const NoiseTerms& terms_;
  Where where_;
  LatentProcess::Changes changes_;  // But for the factors.
  std::optional<Frame> frame_;
  Real typical_ = 0;
  std::shared_ptr<LatentProcess> process_;
  std::optional<SharedWeights> tails_;
  std::optional<JointMisses> joint_;
  std::optional<SuspectList> suspects_;
  Real height_ = 0;            // Of the latest climb.
  Real cost_of_profiles_ = 0;  // In log evidence. They are a caution and no belief, so it is paid back.
  Real gain_by_departures_ = 0;
  int steps_ = 0;
};

#if BAYESLIN_BODIES

BAYESLIN_DECL Estimate learn_shared(const NoiseProblem& problem, const NoiseTerms& terms) {
  SharedFit shared(problem, terms);
  NoiseParts parts = shared.finish({}, 0, 0);
  return problem.finished(std::move(*shared.fit), std::move(parts));
}

BAYESLIN_DECL Estimate learn_tails(const NoiseProblem& problem, const NoiseTerms& terms) {
  return terms.has_shared() ? learn_shared(problem, terms) : learn_tails_alone(problem, terms.tails->dof);
}

#endif

}  // namespace bayeslin::detail
