// Noise whose log standard deviation is a curve eta of the inputs.
//
// A row with the scaled residual e and the leverage h has e^2 close to s2 (1 - h) times a chi-square variable. A step
// of Fisher's scoring for eta is then a regression of eta + (e^2 / (s2 (1 - h)) - 1) / 2 with the known variance 1 / (2
// (1 - h)) (Smyth, 2002). Such steps alternate with fits of the mean.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <utility>

#include "bayeslin/detail/core/unseen.hpp"
#include "bayeslin/detail/noise/shared_spread.hpp"
#include "bayeslin/detail/noise/spread_doubts.hpp"
#include "bayeslin/detail/noise/spread_failure.hpp"
#include "bayeslin/detail/noise/spread_regression.hpp"
#include "bayeslin/detail/noise/wider_root.hpp"

namespace bayeslin::detail {

class SpreadFit {
 public:
  /// @param inner with a fit under even noise.
  SpreadFit(const NoiseProblem& problem, const HiddenNoise& rounding, const SpreadBasis& basis, InnerFit& inner)
      : problem_(problem),
        rounding_(rounding),
        regression_(problem, basis),
        inner_(inner),
        curve_{basis, List<double>(basis.layout->origins), List<double>(basis.layout->size)},
        eta_(problem.rows.count),
        last_change_(eta_),
        hidden_(eta_) {
    problem.require_rows(*inner.fit, regression_.flat() + 1);
    if (inner_.fit->noise.variance == 0)
      refuse_value(problem_.rows.where, {"the fit is exact, so there is no noise to vary; leave out with_noise"});
  }

  /// Climbs from even noise. If that gives nothing, `failure` says why.
  [[nodiscard]] std::optional<Estimate> result() {
    std::optional<Estimate> found = climb();
    // The highest evidence has no doubt about eta to raise a spread that no residual shows, as a few rows cannot.
    const bool unchecked = !problem_.averaged && inner_.fit->free_rows() < 10;
    if (found && unchecked && figures_[2] - figures_[0] >= 5 && quiet_residuals() <= 0.1L) found.reset();
    return found;
  }

  /// The same where only the inner fit, `eta` and the `residuals` are wanted, and those to 0.2%.
  [[nodiscard]] bool rehearse() {
    const std::optional<Estimate> scored = summit(1e-5L * problem_.plain.count);
    if (!scored) return false;
    settle(*scored);
    if (follows_shared_noise()) raise_rows_that_pull(problem_, curve_, Leeway::rough, inner_, eta_);
    const List<double> weights = SpreadCurve::weights(eta_);
    inner_.refit(weights, inner(weights, hidden_), true);
    return true;
  }

  [[nodiscard]] SpreadFailure failure() const { return failure_; }

  /// Climbs from the eta that `other` has found, stretched to vary by `swing`. Nothing if that leads to no summit.
  [[nodiscard]] std::optional<Estimate> result_from(const SpreadFit& other, double swing) {
    const double range = other.figures_[2] - other.figures_[0];
    if (range < 1e-9) return std::nullopt;
    curve_.origins = other.curve_.origins;
    started_ = true;
    plain_add(curve_.mean.data(), swing / range, other.curve_.mean.data(), curve_.mean.size());
    eta_ = at_rows(curve_);
    inner_.refit(SpreadCurve::weights(eta_), 0, true);
    std::optional<Estimate> found = climb();
    return found && quiet_residuals() > 1.5L ? found : std::nullopt;
  }

  /// Nothing if the climb leads to no summit.
  [[nodiscard]] std::optional<Estimate> climb() {
    const std::optional<Estimate> scored = summit();
    return scored ? finished(*scored) : std::nullopt;
  }

  /// By the caller's indices, at the summit.
  [[nodiscard]] const List<double>& eta() const { return eta_; }

  /// Those at the summit, each with what rounding hides of it.
  [[nodiscard]] List<Residual> residuals() const {
    List<Residual> all = inner_.residuals();
    for (Residual& row : all)
      row.scaled = std::sqrt(square(row.scaled) + hidden_[row.index] * std::exp(-2 * eta_[row.index]));
    return all;
  }

  [[nodiscard]] const InnerFit& inner_fit() const { return inner_; }

  /// The rows that Student noise has faded at the summit, wherever they are more than a fifth of those of like
  /// spread, or a fifth of those that are noisy anyway. Such rows do not pull eta up, so they may be a spread that the
  /// climb has missed.
  [[nodiscard]] List<Index> crowded_outliers() const {
    const List<double> factors = inner_.tail_factors();
    List<double> is_faded(eta_.size());
    List<double> precisions(eta_.size(), unshrunk);
    for (Index i = 0; i < is_faded.size(); ++i) is_faded[i] = factors[i] < 0.25 ? 1 : 0;
    List<Index> rows;
    if (inner(is_faded, is_faded) == 0) return rows;
    const List<double> share = at_rows(mean_of(regression_.fit(is_faded, std::move(precisions))));
    for (Index i = 0; i < share.size(); ++i) {
      if (is_faded[i] == 1 && share[i] > (are_noisy(List<Index>(1, i)) ? 0.19 : 0.22)) rows.push_back(i);
    }
    return rows;
  }

  /// Whether these rows have, at the summit, half as much spread again as a typical row.
  [[nodiscard]] bool are_noisy(const List<Index>& rows) const {
    double sum = 0;
    for (const Index i : rows) sum += eta_[i] - figures_[1];
    return sum > std::log(1.5) * static_cast<double>(rows.size());
  }

 private:
  using Cause = SpreadFailure::Cause;

  static constexpr int most_steps = 400;
  static constexpr double unshrunk = 100;  // A precision so high that the prior hides no small level.
  static constexpr double least_caution = 0.02;
  static constexpr Real good_enough = 1e-2L;  // As `InnerFit::settled_within`, for a search that creeps.

  /// The last `score`, if the steps settle.
  /// @param rough the square of a step, in standard errors, that is small enough in any case.
  [[nodiscard]] std::optional<Estimate> summit(Real rough = 0) {
    bool relearned = true;
    for (int step = 0; step < most_steps; ++step) {
      Estimate scored = score();
      if (failure_.cause == Cause::ties) break;
      const Real way = advance(scored);
      // A row on the verge of being a blunder can make the steps turn back for ever.
      const bool settled = way < rough || way < (step < most_steps / 4      ? inner_.settled_within
                                                 : caution_ > least_caution ? good_enough
                                                                            : 1);
      if (settled && relearned) return scored;
      // The scales of the prior cost many solves and move little, so they are learned again only now and then.
      const List<double> weights = SpreadCurve::weights(eta_);
      relearned = inner_.refit(weights, inner(weights, hidden_), settled || (step & (step + 1)) == 0);
      if (inner_.has_run_away()) break;
    }
    return std::nullopt;
  }

  /// The degrees of freedom of the quietest rows. A curve can pass through as many as it has features, and that is no
  /// sign that they are quiet.
  [[nodiscard]] Real quiet_residuals() const {
    Real sum = 0;
    for (const Residual& row : inner_.residuals()) sum += eta_[row.index] < figures_[0] + 1 ? row.slack : 0;
    return sum;
  }

  /// A step of the scoring, by the caller's indices.
  struct Working {
    List<double> targets;
    List<double> precisions;
  };

  [[nodiscard]] Working working_rows() {
    const List<Residual> residuals = inner_.residuals();
    hidden_ = rounding_.squares(residuals, eta_);
    const List<double> weights = SpreadCurve::weights(eta_);
    const auto slack = [](const Residual& row) { return (std::max)(row.slack, HiddenNoise::least_slack); };
    const auto squared = [&](const Residual& row) {
      return square(row.scaled) + hidden_[row.index] * weights[row.index];
    };
    Real total = 0;
    Real free_rows = 0;
    for (const Residual& row : residuals) {
      total += squared(row);
      free_rows += slack(row);
    }
    Working next{List<double>(eta_.size()), List<double>(eta_.size())};
    for (const Residual& row : residuals) {
      next.targets[row.index] =
          static_cast<double>(eta_[row.index] + (squared(row) / slack(row) / (total / free_rows) - 1) / 2);
      next.precisions[row.index] = static_cast<double>(2 * slack(row));
    }
    return next;
  }

  /// The regression whose mean is the next eta. It takes each residual to hold this `share` of the usual information.
  [[nodiscard]] Estimate score(double share = 1) {
    auto [targets, precisions] = working_rows();
    if (const Index row = collapsing_row(precisions); row >= 0) failure_ = {Cause::ties, row};
    for (Index i = 0; share < 1 && i < eta_.size(); ++i) {
      targets[i] = eta_[i] + (targets[i] - eta_[i]) / share;
      precisions[i] *= share;
    }
    return regression_.fit(targets, std::move(precisions));
  }

  [[nodiscard]] SpreadCurve mean_of(const Estimate& regression) const {
    return {curve_.basis, curve_.origins, regression_.mean_within_limits(regression, curve_.origins)};
  }

  [[nodiscard]] List<double> at_rows(const SpreadCurve& curve) const {
    return curve.over(problem_.rows, problem_.plain.origins);
  }

  /// A row whose noise is on its way to 0, or -1. A row that says next to nothing of its own noise, such as one far
  /// input, does not count if the doubt about its eta will raise that.
  [[nodiscard]] Index collapsing_row(const List<double>& precisions) const {
    const double least = problem_.averaged ? 0.1 : 0;
    Index quietest = -1;
    double loudest = -SpreadCurve::farthest;
    for (Index i = 0; i < eta_.size(); ++i) {
      if (precisions[i] <= least) continue;
      if (quietest < 0 || eta_[i] < eta_[quietest]) quietest = i;
      loudest = (std::max)(loudest, eta_[i]);
    }
    return quietest >= 0 && loudest - eta_[quietest] >= (rounding_.readings().has_a_floor() ? 5 : SpreadCurve::farthest)
               ? quietest
               : -1;
  }

  /// Moves eta toward `scored`, by at most 1 in any row. Returns the square of the whole way, in standard errors.
  Real advance(const Estimate& scored) {
    if (!started_) curve_.origins = scored.posterior.origins();
    started_ = true;
    const SpreadCurve next = mean_of(scored);
    List<double> change = at_rows(next);
    plain_add(change.data(), -1, eta_.data(), change.size());
    caution_ = std::clamp(caution_ * (inner(change, last_change_) < 0 ? 0.6 : 1.15), least_caution, 1.0);
    double largest = 1;
    for (const double by : change) largest = (std::max)(largest, std::abs(by));
    for (Index j = 0; j < next.mean.size(); ++j) curve_.mean[j] += caution_ / largest * (next.mean[j] - curve_.mean[j]);
    last_change_ = std::move(change);
    eta_ = at_rows(curve_);
    if (follows_shared_noise()) foretell_spread(problem_, curve_, eta_, inner_);
    return 2 * inner(last_change_, last_change_);
  }

  [[nodiscard]] bool follows_shared_noise() const { return curve_.basis.type == nullptr && inner_.has_shared_noise(); }
  [[nodiscard]] SpreadDoubts probe() const { return {problem_, inner_, curve_, eta_}; }

  void take_root_of(const Estimate& scored) {
    const WideMatrix root = scored.posterior.root(curve_.origins);
    curve_.root.clear();
    for (Index k = 0; k < root.cols(); ++k) curve_.root.append(root.col(k).hi, root.col(k).hi + k + 1);
  }

  /// Sets the root by the true information. If most of that about the shape of eta was illusory, so was the evidence
  /// for the scale of its prior, which is then learned again.
  void find_doubt(const Estimate& scored) {
    take_root_of(scored);
    std::optional<SpreadDoubts::Information> found = probe().information();
    if (!found) return;
    Real of_shape = -1;
    Real illusory = 0;
    for (Index k = 0; k < found->assumed.size(); ++k) {
      of_shape += found->assumed[k][k];
      illusory += found->illusory[k][k];
    }
    double share = 1;
    if (of_shape > 0 && 2 * illusory > of_shape) {
      share = static_cast<double>((std::max)(2 - 2 * illusory / of_shape, 0.1L));
      take_root_of(score(share));
      found = probe().information();
    }
    List<Reals>& precision = found->assumed;
    for (Index k = 0; k < precision.size(); ++k) {
      for (Index j = 0; j <= k; ++j)
        precision[k][j] = (j == k ? 1 : 0) + (1 - share) * precision[k][j] - found->illusory[k][j];
    }
    widen_root(curve_.root.data(), 0, std::move(precision));
  }

  /// The prior draws every level toward the rest. That keeps a few quiet rows from passing for exact, but a noisy level
  /// would be too sure of its mean. So each is raised to the spread of its own rows, and the others stay as they are.
  void raise_noisy_levels() {
    auto [rise, precisions] = working_rows();
    for (double& precision : precisions) precision *= unshrunk;
    plain_add(rise.data(), -1, eta_.data(), rise.size());
    rise = at_rows(mean_of(regression_.fit(rise, precisions)));
    for (double& by : rise) by = std::log1p(2 * (std::max)(by, 0.0)) / 2;  // The scoring takes log u for u - 1.
    const SpreadCurve change = mean_of(regression_.fit(rise, std::move(precisions)));
    plain_add(curve_.mean.data(), 1, change.mean.data(), change.mean.size());
    rise = at_rows(change);
    plain_add(eta_.data(), 1, rise.data(), rise.size());
    for (const Residual& row : inner_.residuals()) {
      raised_.squares += square(row.scaled) * (1 - std::exp(-2 * rise[row.index]));
      raised_.log_cost += row.slack * rise[row.index];
    }
    raised_.squares = std::max<Real>(raised_.squares, 0);
  }

  /// Gives eta its doubt, and finds its figures.
  void settle(const Estimate& scored) {
    if (problem_.averaged) {
      find_doubt(scored);
      if (!curve_.basis.layout->categories.empty()) raise_noisy_levels();
      curve_.ceiling = *std::max_element(eta_.begin(), eta_.end()) + curve_.basis.headroom;
      eta_ = at_rows(curve_);
    }
    if (follows_shared_noise()) {
      foretell_spread(problem_, curve_, eta_, inner_);
      raise_hidden_rows(inner_.residuals(), eta_);
    }
    figures_ = List<double>::of(
        {SpreadCurve::farthest, 0, -SpreadCurve::farthest, static_cast<double>(scored.learned.effective_parameters)});
    problem_.rows.for_each_block(problem_.plain.origins, [&](RowReader& reader) {
      for (Index i = 0; i < reader.block().rows(); ++i) {
        const double eta = eta_[reader.row(i)];
        figures_[0] = (std::min)(figures_[0], eta);
        figures_[1] += eta / static_cast<double>(problem_.plain.count);
        figures_[2] = (std::max)(figures_[2], eta);
      }
    });
  }

  [[nodiscard]] std::optional<Estimate> finished(const Estimate& scored) {
    settle(scored);
    if (follows_shared_noise()) {
      raise_rows_that_pull(problem_, curve_, inner_.holds_groups ? Leeway::held : Leeway::last, inner_, eta_);
      inner_.keeps_shared = rests_on_shared_noise(problem_, curve_, eta_);
    }
    const List<double> weights = SpreadCurve::weights(eta_);
    std::optional<NoiseParts> parts = inner_.finish(weights, inner(weights, hidden_) + raised_.squares,
                                                    SpreadRegression::cost_of(scored) + raised_.log_cost);
    if (!parts) return failed({Cause::no_sizes});
    if (const auto row = follows_shared_noise() ? abandoned_row(problem_, curve_, inner_, eta_) : std::nullopt)
      return failed({Cause::abandoned, *row});
    return with_spread(std::move(*parts));
  }

  [[nodiscard]] std::nullopt_t failed(SpreadFailure why) {
    failure_ = why;
    return std::nullopt;
  }

  /// The last inner fit, whose noise has these `parts` and this spread.
  [[nodiscard]] Estimate with_spread(NoiseParts parts) const {
    const bool shared = inner_.has_shared_noise();
    parts.scales.insert(parts.scales.begin(), share_unseen<const SpreadScale>(curve_, problem_.plain.origins, figures_,
                                                                              problem_.averaged, shared));
    if (problem_.averaged) {
      Doubts own =
          probe().doubts(parts.process ? parts.process->frame : FittedNoise::frame_of(problem_.plain, *inner_.fit),
                         shared ? &inner_ : nullptr);
      if (parts.doubts) own.add_rival(parts.doubts->rival());
      parts.doubts = std::move(own);
    }
    return problem_.finished(*inner_.fit, std::move(parts));
  }

  const NoiseProblem& problem_;
  const HiddenNoise& rounding_;
  SpreadRegression regression_;
  InnerFit& inner_;
  SpreadCurve curve_;
  List<double> eta_;
  List<double> last_change_;  // That which the latest step asked of eta.
  List<double> hidden_;       // What rounding hides of each row's squared residual, before eta weighs it.
  double caution_ = 1;        // The share of a step that is taken. It falls when the steps turn back.
  List<double> figures_;
  /// What `raise_noisy_levels` took from the sum of squares and from the log evidence, which both get it back.
  struct {
    Real squares = 0;
    Real log_cost = 0;
  } raised_;
  bool started_ = false;
  SpreadFailure failure_;
};

}  // namespace bayeslin::detail
