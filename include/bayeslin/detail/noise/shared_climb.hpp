// A fit of groups or a series, on its way to the top. Under Student noise, Gaussian fits take turns with the
// `SharedWeights` until those settle.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <utility>

#include "bayeslin/detail/core/unseen.hpp"
#include "bayeslin/detail/noise/copies.hpp"
#include "bayeslin/detail/noise/shared_weights.hpp"
#include "bayeslin/detail/noise/subset.hpp"

namespace bayeslin::detail {

/// Another start for the weights of Student noise.
struct Restart {
  List<Index> cleared;  // The rows that are no blunders after all,
  List<double> sizes;   // and the own noise with which each other row starts, in scales.
};

/// It is a value, so a copy can keep the place while another start is tried.
class SharedClimb {
 public:
  /// Starts from a fit that knows nothing of the shared noise: that under Student noise `alone`, if there is one.
  SharedClimb(const NoiseProblem& problem, const NoiseTerms& terms, const RobustSearch* alone)
      : fit(alone != nullptr ? alone->fit.fit() : white_start(problem, terms)),
        tails(alone != nullptr ? std::optional(SharedWeights(problem, *alone, terms.tails->dof)) : std::nullopt),
        problem_(&problem),
        terms_(&terms),
        frame_(tails ? problem.reweighted(tails->factors()) : problem.plain, fit.posterior.mean(problem.plain.origins)),
        typical_(fit.noise.variance) {
    if (terms.known) changes.known = *terms.known;
    remake();
    changes.copies = process->copied_rows();
  }

  [[nodiscard]] const NoiseProblem& problem() const { return *problem_; }
  [[nodiscard]] const NoiseTerms& terms() const { return *terms_; }
  [[nodiscard]] const Frame& frame() const { return frame_; }
  [[nodiscard]] bool started_exact() const { return typical_ == 0; }
  /// The log posterior of theta at the latest `climb`.
  [[nodiscard]] Real height() const { return height_; }
  /// s2 at the most probable theta.
  [[nodiscard]] Real variance() const { return Estimate(fit.central, fit.assumptions).noise.variance; }

  [[nodiscard]] List<Cavity> cavities() const {
    return cavities_of(*process, fit.learned.theta, problem_->rows, fit.central);
  }

  /// The process with the weights multiplied by these `factors` too, and with these `details` of its season.
  [[nodiscard]] std::shared_ptr<LatentProcess> with(const List<double>& factors, const List<Detail>& details) const {
    return make(factors.empty() ? changes.spread : faded(factors, changes.spread), changes.spread, details, 0);
  }
  [[nodiscard]] std::shared_ptr<LatentProcess> with(const List<double>& factors) const {
    return with(factors, changes.details);
  }

  /// The same where the factors change only the rows' own noise, and leave the shared noise at its size.
  [[nodiscard]] std::shared_ptr<LatentProcess> reweighted(const List<double>& factors) const {
    return make(faded(factors, changes.spread), changes.spread, changes.details, process->terms().mean_weight);
  }

  /// Likewise, with these factors in the place of those of the spread.
  [[nodiscard]] std::shared_ptr<LatentProcess> under_spread(const List<double>& factors) const {
    return make(factors, factors, changes.details, process->terms().mean_weight);
  }

  /// Brings `process` up to date with the members that it is made from.
  void remake() {
    process = with({});
    if (!held.empty()) process->keep_effects(held, variance());
  }

  /// The same, and then moves theta to the nearest summit, with the prior of the coefficients as it is.
  void climb() {
    const Where where = problem_->rows.where;
    remake();
    const Summit top = Subset(*process, fit.learned.theta).climb(where, fit, problem_->averaged);
    std::optional<Estimate> next = fit_at(where, *process, fit, top.t);
    if (!next) refuse_singular_noise(where);
    fit = std::move(*next);
    height_ = top.value;
  }

  /// The same, with the `departures` in the latest units of s.
  void move_on() {
    if (const Real s2 = departures != nullptr ? variance() : 0; s2 > 0)
      changes.departures = departures->over(static_cast<double>(std::sqrt(s2)));
    climb();
  }

  /// To the next weights of Student noise, and their fit. Returns whether those have settled.
  bool step() {
    const List<Residual> own = tails ? own_residuals(cavities()) : List<Residual>();
    if (tails) allow_for_ties(own);
    const Real change = tails ? tails->reweigh(own, variance(), process->terms().has_times()) : 0;
    if (tails && (steps_ >= 5 || change < 2e-3L)) tails->check_floor(*problem_);
    move_on();
    return change < 2e-3L || ++steps_ >= most_steps;
  }

  /// Climbs after rows have faded with no `step`. They may have been the only ones that did not tie.
  void climb_without_faded_rows() {
    climb();
    for (int round = 0; round < 4 && tails->step() > 0; ++round) {
      const Real before = changes.tied_squares;
      allow_for_ties(own_residuals(cavities()));
      if (changes.tied_squares == before) return;
      climb();
    }
  }

  /// Has the weights settle again, after a change in them or in the terms.
  void settle() {
    steps_ = 0;
    move_on();
    while (!step()) continue;
  }

  /// Has them settle from each of these `starts` instead, and keeps the best. Since groups have heavier tails than a
  /// Gaussian, rows that agree are believed unless the evidence is 50 to 1 against them.
  void try_each(const List<Restart>& starts) {
    if (starts.empty()) return;
    const SharedClimb before = *this;
    Real to_beat = merit() - 4;
    for (const Restart& start : starts) {
      SharedClimb other = before;
      other.restart(start);
      other.settle();
      if (other.merit() <= to_beat) continue;
      to_beat = other.merit();
      *this = std::move(other);
    }
  }

  /// The share of the rows of a series to which Student noise leaves under a quarter of a usual weight.
  [[nodiscard]] double faded_share() const {
    if (!tails) return 0;
    List<double> factors = of_rows(tails->factors());
    const double usual = quantile_of(factors, 0.75);
    const auto count = std::count_if(factors.begin(), factors.end(), [&](double factor) { return 4 * factor < usual; });
    return static_cast<double>(count) / static_cast<double>(factors.size());
  }

  /// Refuses a summit that only a fault in the data could favour.
  void check() const {
    if (started_exact()) return;
    process->check(fit.learned.theta);
    if (agree_exactly())
      refuse_value(
          problem_->rows.where,
          {Because::ties, "the rows of each time agree exactly, once the curve and any groups are allowed for, ",
           "so they show no noise of their own; fit one row of each time"});
  }

  /// Has them all start again as good rows.
  void reprieve() {
    restart({index_range(0, problem_->rows.count), {}});
    departures = nullptr;
    changes.departures = {};
    climb();
  }

  /// What is left of each row's residual for its own noise.
  [[nodiscard]] static List<Residual> own_residuals(const List<Cavity>& cavities) {
    List<Residual> all;
    for (const Cavity& row : cavities)
      all.push_back({row.index, 1 / std::sqrt(row.own), row.own_residual() / std::sqrt(row.own), row.slack()});
    return all;
  }

  Estimate fit;
  std::shared_ptr<LatentProcess> process;  // Made from all that follows.
  LatentProcess::Changes changes;          // But for the factors, which are those of its spread and of
  std::optional<SharedWeights> tails;      // Student noise.
  const Departures* departures = nullptr;  // In the units of y.
  bool is_paced = false;                   // Whether the spread scales the steps of a series too.
  List<HeldEffects> held;                  // Of each grouping, in the units of y; or empty.
  List<double> foretold;  // The factors of a spread by the fitted value, at the values that earlier rows foretell.

 private:
  static constexpr int most_steps = 100;

  [[nodiscard]] Real merit() const { return height_ + tails->log_cost() + tails->refund(); }

  /// Has the next climb keep the noise that rounding hides from the rows' `own` residuals.
  void allow_for_ties(const List<Residual>& own) {
    const Real lacking = std::max<Real>(tails->lacking_squares(own) - changes.hidden_squares, 0);
    changes.tied_squares = lacking * process->white(fit.learned.theta);
    if (changes.tied_squares > 0 && has_lost_white()) process->revive(fit.learned.theta);
  }

  /// Whether the white term of a series is next to nothing beside the others.
  [[nodiscard]] bool has_lost_white() const {
    return process->terms().has_times() && process->terms().sizes(fit.learned.theta)[SerialSettings::white] < 1e-8L;
  }

  /// Whether rows that share a time agree so well that only the end of the search has set their own noise.
  [[nodiscard]] bool agree_exactly() const {
    if (!has_lost_white() || process->known_variance > 0) return false;
    const RowTable& table = process->rows().table;
    bool share_a_time = false;
    for (Index i = 1; i < table.size(); ++i) share_a_time = share_a_time || at_one_time(table, i - 1, i);
    if (!share_a_time) return false;
    Real squares = 0;
    Real dof = 0;
    for (const Residual& row : own_residuals(cavities())) {
      squares += square(row.scaled);
      dof += row.slack;
    }
    return dof > 0.5L && squares < 1e-3L * dof * variance();
  }

  /// The entries of the rows of a series. Those of weight 0 are not among them.
  [[nodiscard]] List<double> of_rows(const List<double>& by_callers_index) const {
    List<double> entries;
    for (const Index row : process->rows().table.rows) entries.push_back(by_callers_index[row]);
    return entries;
  }

  void restart(const Restart& start) {
    for (Index i = 0; i < start.sizes.size(); ++i) {
      if (start.sizes[i] > Tails::blunder) tails->cap(i, (std::max)(1 / square(start.sizes[i]), 1e-250));
    }
    for (const Index i : start.cleared) {
      tails->restart(i, 1);
      tails->hold_out(i, 0);
      if (!changes.shifts.empty()) changes.shifts[i] = 0;
    }
  }

  /// The fit under white noise, in which a row that is known to be unusually noisy counts for less.
  [[nodiscard]] static Estimate white_start(const NoiseProblem& problem, const NoiseTerms& terms) {
    List<double> factors = terms.known ? checked_known(problem.rows, *terms.known) : List<double>();
    const double usual = factors.empty() ? 0 : median_of(factors);
    if (usual == 0) return problem.learn();
    for (double& entry : factors) entry = entry > usual ? (std::max)(square(usual / entry), 1e-250) : 1;
    const Whitened noise(problem.reweighted(factors));
    return problem.learn(&noise);
  }

  /// A gap has the pace that the earlier rows foretell. With that of its end, a rise would count for less than a fall,
  /// and the mean of the series would come out low. But a jump that nothing foretold needs most of its own pace.
  /// Paces make up only what a gain leaves of the spread; but not all of that where the gain is near 0, since what is
  /// left there is the rows' own noise.
  [[nodiscard]] Pacing::OfRows paces_under(const List<double>& spread) const {
    const List<double>& now = changes.spread.empty() ? spread : changes.spread;
    const auto beyond_gain = [&](List<double> factors) {
      for (Index i = 0; i < process->gains.size(); ++i) factors[i] *= square(process->gains[i]);
      return factors;
    };
    const double typical = median_of(of_rows(beyond_gain(now)));
    const double usual = median_of(of_rows(now));
    const List<double> left = beyond_gain(spread);
    Pacing::OfRows paces;
    for (Index i = 0; i < spread.size(); ++i) {
      const double whole = usual / spread[i];
      paces.at.push_back(process->gains.empty() ? whole : (std::min)(typical / left[i], 4 * (std::max)(whole, 1.0)));
      paces.before.push_back(paces.at[i] * (foretold.empty() ? 1 : (std::max)(now[i] / foretold[i], 2.0 / 3)));
    }
    return paces;
  }

  /// @param spread the part of the `factors` that a varying noise gives.
  [[nodiscard]] std::shared_ptr<LatentProcess> make(const List<double>& factors, const List<double>& spread,
                                                    const List<Detail>& details, double mean_weight) const {
    LatentProcess::Changes all = changes;
    all.mean_weight = mean_weight;
    all.details = details;
    if (is_paced && !spread.empty()) all.paces = paces_under(spread);
    if (tails || !factors.empty()) all.factors = faded(List<double>(problem_->rows.count, 1), factors);
    if (tails) all.factors = faded(std::move(all.factors), tails->factors());
    return share_unseen<LatentProcess>(problem_->rows, problem_->plain, *terms_, frame_, std::move(all), typical_);
  }

  const NoiseProblem* problem_;
  const NoiseTerms* terms_;
  Frame frame_;
  Real typical_;  // The variance of the start.
  Real height_ = 0;
  int steps_ = 0;
};

}  // namespace bayeslin::detail
