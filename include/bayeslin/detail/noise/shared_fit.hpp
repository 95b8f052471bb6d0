// The fit of groups and series, and of Student noise beside any other kind.
//
// Student noise makes the precision of each row's own noise e a gamma variable. Variational Bayes gives that the mean
// (nu + 1) / (nu + E e^2 / s^2), and alternates those weights with Gaussian fits. A fit under such weights is too sure
// of itself, by a factor that Huber (1981) takes from the residuals. So each e is stretched by its root for the last
// fit.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <utility>

#include "bayeslin/detail/core/unseen.hpp"
#include "bayeslin/detail/noise/robust.hpp"
#include "bayeslin/detail/noise/shared_suspects.hpp"
#include "bayeslin/detail/noise/steps.hpp"
#include "bayeslin/detail/noise/weighing.hpp"

namespace bayeslin::detail {

class SharedFit final : public InnerFit {
 public:
  SharedFit(const NoiseProblem& problem, const NoiseTerms& terms)
      : problem_(problem), terms_(terms), where_(problem.rows.where) {
    settled_within = 1e-3L;
    if (terms.known) changes_.known = checked_known(problem.rows, *terms.known);
    Estimate first = terms.tails ? robust_start() : white_start();
    typical_ = first.noise.variance;
    frame_.emplace(terms.tails ? problem.reweighted(tail_factors_) : problem.plain,
                   first.posterior.mean(problem.plain.origins));
    process_ = make({});
    changes_.copies = process_->copied_rows();
    const Weighing weighing(problem, *process_);
    problem.require_rows(first, weighing.unknowns());
    const Estimate plain = weighing.learn_plain();
    fit = weighing.weigh_terms(plain);
    if (!terms.tails || fit->noise.variance == 0) return;
    // Bad rows at regular times, such as those of one channel in five, pass for a cycle, which then hides them.
    if (weighing.added_cycle(*fit)) shed_shifted_rows(plain);
    shed_shifted_rows(*fit);
  }

  bool refit(const List<double>& factors, Real /*hidden_squares*/, bool /*relearn*/) override {
    const Real change = terms_.tails ? reweigh() : 0;
    process_ = make(factors);
    climb();
    return change < 2e-3L || ++steps_ >= most_steps;
  }

  [[nodiscard]] List<Residual> residuals() const override { return residuals_of(cavities()); }

  [[nodiscard]] List<Residual> residuals_under(const List<double>& factors) const override {
    const Posterior curve = fit->assumptions.estimate(where_, sums(factors)).central;
    return residuals_of(cavities_of(*make(factors), fit->learned.theta, problem_.rows, curve));
  }

  [[nodiscard]] Moments sums(const List<double>& factors) const override {
    std::optional<Moments> whitened = make(factors)->sums(fit->learned.theta);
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

  /// With no factors, it has none from a spread.
  [[nodiscard]] NoiseParts finish(const List<double>& factors, Real /*hidden_squares*/, Real log_cost) override {
    NoiseParts parts;
    if (terms_.tails || !factors.empty()) {
      while (!refit(factors, 0, false)) continue;
      if (terms_.tails) {
        const Real inflation = stretch();
        parts.scales.push_back(share_unseen<const TailScale>(all_tails_, 1 / inflation));
        const Real before = height_;
        process_ = make(factors);
        climb();
        log_cost += tail_cost_ + before - height_;
      }
      process_->log_cost = log_cost;
      fit = Weighing(problem_, *process_).learn();
    }
    if (problem_.averaged && !fit->learned.converged)
      refuse_value(where_, {"these rows favour no one size of the terms of the ", problem_.kind,
                            "; fix or leave out a term, or leave out with_noise"});
    if (typical_ > 0) process_->check(fit->learned.theta);
    parts.process = process_;
    if (problem_.averaged && process_->terms().has_times()) parts.doubts = doubts_of_a_held_input();
    if (problem_.averaged && terms_.tails && fit->noise.variance > 0) doubt_suspects(factors, parts.doubts);
    return parts;
  }

 private:
  static constexpr int most_steps = 100;

  static constexpr double blunder = 6;  // In scales.

  /// The fit under white noise, in which a row that is known to be unusually noisy counts for less.
  [[nodiscard]] Estimate white_start() const {
    const double usual = changes_.known.empty() ? 0 : median_of(changes_.known);
    if (usual == 0) return problem_.learn();
    List<double> factors = changes_.known;
    for (double& entry : factors) entry = entry > usual ? (std::max)(square(usual / entry), 1e-250) : 1;
    const Whitened noise(problem_.reweighted(factors));
    return problem_.learn(&noise);
  }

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
    doubts.add_rival({*frame_, rival.fit->posterior, square(tails) * rival.fit->noise.variance / fit->noise.variance});
    return doubts;
  }

  /// The intervals reach those of the fit without the rows that may be bad.
  void doubt_suspects(const List<double>& factors, std::optional<Doubts>& doubts) const {
    const auto without = [&](const List<double>& rows) { return make(faded(rows, factors)); };
    const std::optional<Posterior> rest =
        SharedSuspects{problem_, *fit, without}.rival({problem_, *sample_, *frame_}, bad_if_alone_, suspects_);
    if (!rest) return;
    const Frame::Curve rival(*frame_, *rest, 1);
    const std::optional<Doubts> held = std::exchange(doubts, Doubts(*frame_, *fit, 1, fit->noise.dof));
    if (held) doubts->add(rival, 1, 0, 0);  // Only one rival can add its variance too.
    doubts->add_rival(held ? held->rival() : rival);
  }

  /// The fit under Student noise alone. Only its blunders keep their weights, since the rest may be shared noise.
  Estimate robust_start() {
    RobustSearch found = best_robust_fit(problem_, terms_.tails->dof);
    const RobustFit& alone = found.fit;
    sample_ = std::move(found.sample);
    tails_ = {terms_.tails->dof > 0 ? terms_.tails->dof : 4, alone.scale()};
    const List<double> sizes = alone.residuals_of(alone.fit().posterior.mean(problem_.plain.origins));
    all_tails_ = tails_;
    step_ = alone.step();
    tail_factors_ = tails_.weights(sizes);
    for (Index i = 0; i < sizes.size(); ++i)
      tail_factors_[i] = sizes[i] > blunder * tails_.scale ? tail_factors_[i] : 1;
    if (problem_.averaged && alone.fit().noise.variance > 0) {
      suspects_ = alone.suspects().factors;
      if (found.trimmed) bad_if_alone_ = alone.good_rows(found.search);
      if (bad_if_alone_.empty() && *std::min_element(tail_factors_.begin(), tail_factors_.end()) < 1)
        bad_if_alone_ = faded(tail_factors_, tail_factors_);  // Twice, since a blunder's weight still leaves it a pull.
    }
    return alone.fit();
  }

  /// If the shared noise hid bad rows from `robust_start`, the climb starts without them, and they are suspects.
  /// @param judge the fit whose noise they are sought under.
  void shed_shifted_rows(const Estimate& judge) {
    const auto without = [this](const List<double>& rows) { return make(rows); };
    const List<double> good = SharedSuspects{problem_, judge, without}.good_rows(tail_factors_, step_);
    if (good.empty()) return;
    if (suspects_.empty()) suspects_ = List<double>(good.size(), 1);
    for (Index i = 0; i < good.size(); ++i) {
      const double factor = (std::max)(good[i], 0.01);
      suspects_[i] = (std::min)(suspects_[i], factor);
      tail_factors_[i] = (std::min)(tail_factors_[i], factor);
    }
    process_ = make({});
    climb();
  }

  [[nodiscard]] std::shared_ptr<LatentProcess> make(const List<double>& factors) const {
    LatentProcess::Changes changes = changes_;
    if (terms_.tails || !factors.empty()) changes.factors = List<double>(problem_.rows.count);
    for (Index i = 0; i < changes.factors.size(); ++i)
      changes.factors[i] =
          (std::max)((terms_.tails ? tail_factors_[i] : 1) * (factors.empty() ? 1 : factors[i]), 1e-250);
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

  [[nodiscard]] List<Cavity> cavities() const {
    return cavities_of(*process_, fit->learned.theta, problem_.rows, fit->central);
  }

  /// Moves theta to the nearest summit, with the prior of the coefficients as it is.
  void climb() {
    const Subset free(*process_, fit->learned.theta);
    const Summit top = free.climb(where_, *fit, problem_.averaged);
    std::optional<Moments> whitened = process_->sums(top.t);
    if (!whitened) refuse_singular_noise(where_);
    Estimate next = free.assumptions_of(*fit).estimate(where_, std::move(*whitened));
    next.learned.theta = top.t;
    fit = std::move(next);
    height_ = top.value;
  }

  /// Gives the rows their next weights, and returns the largest change in one.
  Real reweigh() {
    const List<Residual> own = residuals();
    Real s2 = Estimate(fit->central, fit->assumptions).noise.variance;
    if (s2 == 0) return 0;
    // Rounded readings are on average a quarter of a step from the truth, so neither a miss nor the scale is less.
    const auto least_square = [this](const Residual& row) { return square(step_ / 4 * row.root_weight); };
    Real least = 0;
    for (const Residual& row : own) least += least_square(row) / tail_factors_[row.index];
    s2 = (std::max)(s2, least / static_cast<Real>(own.size()));
    List<double> sizes(tail_factors_.size());  // The root of E e^2, over that of the variance that a weight of 1 has.
    for (const Residual& row : own)
      sizes[row.index] = static_cast<double>(
          std::sqrt((std::max)(square(row.scaled) / s2 + std::max<Real>(1 - row.slack, 0), least_square(row) / s2) /
                    tail_factors_[row.index]));
    // Blunders would make the tails so heavy that e took the place of the shared noise. So each has just its own square
    // for a variance, and they count only toward the tails of a prediction, and there not by how far out they lie.
    const auto count = static_cast<Real>(own.size());
    List<double> capped = sizes;
    List<double> others = sizes;
    Real blunders = 0;
    for (Index i = 0; i < sizes.size(); ++i) {
      capped[i] = (std::min)(sizes[i], 5 * blunder);
      if (sizes[i] <= blunder) continue;
      others[i] = 0;
      ++blunders;
    }
    TailSearch search(others, count - blunders, 0, terms_.tails->dof, problem_.averaged);
    tails_.scale = 1;
    search.improve(tails_, 1e-3L);
    all_tails_ = tails_;
    if (blunders > 0) TailSearch(capped, count, 0, terms_.tails->dof, problem_.averaged).improve(all_tails_, 1e-3L);
    const List<double> weights = tails_.weights(sizes);
    Real change = 0;
    tail_cost_ =
        search.excess(problem_.averaged) / 2 - (blunders > 0 ? blunders * (3 + std::log(count / blunders)) : 0);
    for (const Residual& row : own) {
      const double size = sizes[row.index];
      const double next = size > blunder ? (std::max)(1 / square(size), 1e-250) : weights[row.index];
      const double before = std::exchange(tail_factors_[row.index], next);
      change = std::max<Real>(change, std::abs(next - before) / std::sqrt(next) / std::sqrt(before));
      if (size <= blunder) tail_cost_ -= std::log(next) / 2;
    }
    return change;
  }

  /// Sets the shifts that stretch each e, and returns the factor by which its square grows.
  Real stretch() {
    const List<Residual> own = residuals();
    const Real s2 = Estimate(fit->central, fit->assumptions).noise.variance;
    Real pulls = 0;
    Real slopes = 0;
    Real weights = 0;
    Real squares = 0;
    for (const Residual& row : s2 > 0 ? own : List<Residual>()) {
      const Real weight = tail_factors_[row.index];
      const Real squared = square(row.scaled) / s2;
      pulls += weight * squared;
      slopes += weight * (1 - 2 * squared / (tails_.dof + 1));
      weights += weight;
      squares += squared;
    }
    const Real found = squares > 0 ? pulls * static_cast<Real>(own.size()) * weights /
                                         (square((std::max)(slopes, weights / 4)) * squares)
                                   : 1;
    const Real inflation = std::clamp<Real>(found, 1, 3);
    changes_.shifts = List<double>(problem_.rows.count);
    for (const Residual& row : own)
      changes_.shifts[row.index] = static_cast<double>((std::sqrt(inflation) - 1) * row.scaled / row.root_weight);
    return inflation;
  }

  const NoiseProblem& problem_;
  const NoiseTerms& terms_;
  Where where_;
  LatentProcess::Changes changes_;  // But for the factors.
  std::optional<Frame> frame_;
  Real typical_ = 0;
  std::shared_ptr<LatentProcess> process_;
  Tails tails_;
  Tails all_tails_;  // With the blunders.
  List<double> tail_factors_;
  std::unique_ptr<const RowSample> sample_;
  List<double> suspects_;      // Factors that fade out the rows that may be bad, or none,
  List<double> bad_if_alone_;  // and those that are bad unless the shared noise explains them.
  double step_ = 0;            // Of the readings.
  Real tail_cost_ = 0;         // What turns the Gaussian log evidence under those into the variational bound.
  Real height_ = 0;            // Of the latest climb.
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
