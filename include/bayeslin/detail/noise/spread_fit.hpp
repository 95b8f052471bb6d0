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
#include "bayeslin/detail/fit/averaged.hpp"
#include "bayeslin/detail/fit/comparable.hpp"
#include "bayeslin/detail/noise/spread_doubts.hpp"
#include "bayeslin/detail/noise/ties.hpp"
#include "bayeslin/detail/noise/wider_root.hpp"

namespace bayeslin::detail {

/// Shrinks eta toward a constant. Splines and bumps have their natural priors, and all else is standardized.
struct EvenNoisePrior : KeepsDrops {
  [[nodiscard]] static List<Penalty> penalties(Where where, const PriorSubject& subject) {
    const Layout& layout = subject.layout;
    const auto is_plain = [](const Part& part) { return part.prior == NaturalPrior::flat; };
    if (std::all_of(layout.parts.begin(), layout.parts.end(), is_plain))
      return StandardizedPrior::penalties(where, subject);
    List<Penalty> blocks;
    for (const Part& part : layout.parts) {
      if (is_plain(part)) blocks.push_back(standardized_penalty(layout, part.first, part.size, unit_size));
      for (Penalty& block : is_plain(part) ? List<Penalty>() : natural_penalties(layout, part, unit_size))
        blocks.push_back(std::move(block));
    }
    return blocks;
  }
};

class SpreadFit {
 public:
  /// @param inner with a fit under even noise.
  SpreadFit(const NoiseProblem& problem, const SpreadBasis& basis, InnerFit& inner)
      : problem_(problem),
        shape_(PriorRecipe::of(EvenNoisePrior{}).on(problem.rows.where, {*basis.layout, true})),
        readings_(problem.rows, problem.plain),
        inner_(inner),
        curve_{basis, List<double>(basis.layout->origins), List<double>(basis.layout->size)},
        eta_(problem.rows.count),
        last_change_(eta_),
        hidden_(eta_) {
    problem.require_rows(*inner.fit, basis.layout->size - shape_.outline().rank() + 1);
    if (problem.averaged && readings_.tied_share > 0 && !readings_.has_a_floor())
      lone_steps_ = steps_of_lone_ties(problem.rows, problem.plain, readings_.step);
  }

  /// Climbs from even noise.
  [[nodiscard]] Estimate result() {
    if (inner_.fit->noise.variance == 0)
      refuse_value(problem_.rows.where, {"the fit is exact, so there is no noise to vary; leave out with_noise"});
    std::optional<Estimate> found = climb();
    // The highest evidence has no doubt about eta to raise a spread that no residual shows, as a few rows cannot.
    const bool unchecked = !problem_.averaged && inner_.fit->free_rows() < 10;
    if (found && (!unchecked || figures_[2] - figures_[0] < 5 || quiet_residuals() > 0.1L)) return std::move(*found);
    if (collapsed_ >= 0) {
      refuse_value(problem_.rows.where,
                   {Because::ties, "row ", collapsed_,
                    " and those like it are ties, or lie on the curve, so their noise would be 0; ",
                    "fit them apart, or give VaryingNoise a basis that does not single them out"});
    }
    refuse_value(problem_.rows.where, {"the rows are too few to tell the curve from the spread about it; give either "
                                       "fewer features, or leave out with_noise"});
  }

  /// Climbs from the eta that `other` has found, stretched to vary by `swing`. Nothing if that leads to no summit.
  [[nodiscard]] std::optional<Estimate> result_from(const SpreadFit& other, double swing) {
    const double range = other.figures_[2] - other.figures_[0];
    if (range < 1e-9) return std::nullopt;
    curve_.origins = other.curve_.origins;
    started_ = true;
    plain_add(curve_.mean.data(), swing / range, other.curve_.mean.data(), curve_.mean.size());
    eta_ = curve_.over(problem_.rows, problem_.plain.origins);
    inner_.refit(SpreadCurve::weights(eta_), 0, true);
    std::optional<Estimate> found = climb();
    return found && quiet_residuals() > 1.5L ? found : std::nullopt;
  }

  /// Climbs from even noise. Nothing if that leads to no summit.
  [[nodiscard]] std::optional<Estimate> attempt() { return climb(); }

  /// By the caller's indices, at the summit.
  [[nodiscard]] const List<double>& eta() const { return eta_; }

  /// Those at the summit, each with what rounding hides of it.
  [[nodiscard]] List<Residual> residuals() const {
    List<Residual> all = inner_.residuals();
    for (Residual& row : all)
      row.scaled = std::sqrt(square(row.scaled) + hidden_[row.index] * std::exp(-2 * eta_[row.index]));
    return all;
  }

  /// The rows that Student noise has faded at the summit, wherever they are more than a fifth of those of like
  /// spread. Such rows do not pull eta up, so they may be a spread that the climb has missed.
  [[nodiscard]] List<Index> crowded_outliers() const {
    const List<double> factors = inner_.tail_factors();
    List<double> is_faded(eta_.size());
    List<double> precisions(eta_.size(), 100);  // So high that the prior hides no small level.
    for (Index i = 0; i < is_faded.size(); ++i) is_faded[i] = factors[i] < 0.25 ? 1 : 0;
    List<Index> rows;
    if (inner(is_faded, is_faded) == 0) return rows;
    const List<double> share =
        mean_of(regress(is_faded, std::move(precisions))).over(problem_.rows, problem_.plain.origins);
    for (Index i = 0; i < share.size(); ++i) {
      if (is_faded[i] == 1 && share[i] > 0.22) rows.push_back(i);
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
  static constexpr int most_steps = 400;
  static constexpr double least_caution = 0.02;
  static constexpr Real good_enough = 1e-2L;  // As `InnerFit::settled_within`, for a search that creeps.

  std::optional<Estimate> climb() {
    bool relearned = true;
    for (int step = 0; step < most_steps; ++step) {
      const Estimate scored = score();
      if (collapsed_ >= 0) break;
      const Real way = advance(scored);
      // A row on the verge of being a blunder can make the steps turn back for ever.
      const bool settled = way < (step < most_steps / 4      ? inner_.settled_within
                                  : caution_ > least_caution ? good_enough
                                                             : 1);
      if (settled && relearned) return finished(scored);
      // The scales of the prior cost many solves and move little, so they are learned again only now and then.
      const List<double> weights = SpreadCurve::weights(eta_);
      relearned = inner_.refit(weights, inner(weights, hidden_), settled || (step & (step + 1)) == 0);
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

  /// The regression whose mean is the next eta. It takes each residual to hold this `share` of the usual information.
  [[nodiscard]] Estimate score(double share = 1) {
    const Rows& rows = problem_.rows;
    List<double> targets(rows.count);
    List<double> precisions(rows.count);
    const List<double> weights = SpreadCurve::weights(eta_);
    const List<Residual> residuals = inner_.residuals();
    // A lone tie has its own step, though that raises its sd to at most ten times the largest of the others.
    const Real loudest = largest_variance_without_lone_ties(residuals);
    Real total = 0;
    Real free_rows = 0;
    for (const Residual& row : residuals) {
      const Real slack = (std::max)(row.slack, 1e-6L);
      const auto by = [&](double step) { return square(step * row.root_weight) / 12; };
      const Real of_tie = loudest > 0 ? (std::min)(by(lone_steps_[row.index]), 100 * loudest * weights[row.index]) : 0;
      const Real least = (std::max)(by(readings_.step), of_tie);
      const Real hidden = std::max<Real>(slack * least - square(row.scaled), 0);
      hidden_[row.index] = static_cast<double>(hidden) / weights[row.index];
      total += square(row.scaled) + hidden;
      free_rows += slack;
    }
    for (const Residual& row : residuals) {
      const Real slack = (std::max)(row.slack, 1e-6L);
      const Real squared = (square(row.scaled) + hidden_[row.index] * weights[row.index]) / slack;
      targets[row.index] = static_cast<double>(eta_[row.index] + (squared / (total / free_rows) - 1) / 2 / share);
      precisions[row.index] = static_cast<double>(2 * slack);
    }
    collapsed_ = collapsing_row(precisions);
    for (double& precision : precisions) precision *= share;
    return regress(targets, std::move(precisions));
  }

  /// It is 0 if the other rows are too few, or if there are no such ties.
  [[nodiscard]] Real largest_variance_without_lone_ties(const List<Residual>& residuals) const {
    Real squares = 0;
    Real dof = 0;
    double largest = -SpreadCurve::farthest;
    for (const Residual& row : residuals) {
      if (lone_steps_.empty() || lone_steps_[row.index] > 0) continue;
      squares += (std::max)(square(row.scaled), row.slack * square(readings_.step * row.root_weight) / 12);
      dof += row.slack;
      largest = (std::max)(largest, eta_[row.index]);
    }
    return dof > 0.5L ? squares / dof * std::exp(2 * largest) : 0;
  }

  /// On the basis of eta and under its prior, with known variances.
  [[nodiscard]] Estimate regress(const List<double>& targets, List<double> precisions) const {
    const Rows& rows = problem_.rows;
    std::replace(precisions.begin(), precisions.end(), 0.0, 1e-12);  // A copied row has no residual.
    const auto working_rows = [&](ChangedReader& reader, Origins origins) {
      curve_.basis.expand(curve_.basis.any.get(), rows.where, reader, origins, reader.block());
      reader.block().columns.push_back({reader.gathered(targets)});
      reader.root_weights = {};
      reader.log_weight_sum = 0;
      reader.reweight(reader.gathered(precisions));
    };
    Moments sums;
    with_changed_rows(
        rows, working_rows,
        [&](const Rows& working) {
          sums = Sample{&working, problem_.threads, {}}.take_sums();
        },
        curve_.basis.layout, &problem_.plain.origins);
    const Whitened known(sums, 1);
    const Where where(rows.where.first, "fit, in the basis of VaryingNoise");
    const PriorShape::Blocks shape = shape_.blocks(where, sums);
    // A few coefficients are left nearly free, as in Welch's test. Many share the same room, unless the data ask for
    // more.
    Reals references = reference_weights(where, sums, *shape);
    for (Index k = 0; k < references.size(); ++k) {
      const Penalty& block = shape->blocks()[k];
      if (block.measure == Penalty::Measure::standardized)
        references[k] = square(static_cast<Real>(std::max<Index>(block.rank(), 1)) / 3);
    }
    // The highest evidence keeps R's estimates, which that prior would move: it is made so wide as only to stop a
    // collapse.
    const bool plain = shape->blocks().size() == 1 && shape->blocks()[0].measure == Penalty::Measure::standardized;
    if (problem_.averaged || !plain)
      return ScaleAverage(where, sums, *shape, &known, references, floors_of(*shape)).estimate();
    List<Penalty> wide = one_block(shape->blocks()[0], 0.01L);
    Estimate scored = Assumptions{std::make_shared<const Penalties>(where, std::move(wide), shape->centres()),
                                  Assumptions::NoiseIs::known}
                          .estimate(where, sums);
    scored.learned = carried_over({}, scored);
    return scored;
  }

  /// That most levels of a category are alike says little of any one, so their prior keeps a least width.
  [[nodiscard]] Reals floors_of(const Penalties& shape) const {
    const Layout& layout = *curve_.basis.layout;
    constexpr Real least_variance = 0.5L;  // Of the log sd of a level.
    Reals floors(shape.blocks().size());
    for (Index k = 0; problem_.averaged && k < floors.size(); ++k) {
      const Penalty& block = shape.blocks()[k];
      for (const Part& part : layout.parts) {
        const Index last = part.first + part.size - 1 - block.first;
        if (part.prior == NaturalPrior::flat && part.shares().size() > 1 && last >= 0 && last < block.size)
          floors[k] = (std::max)(floors[k], least_variance * shape.diagonal(k, last));
      }
    }
    return floors;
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
    return quietest >= 0 && loudest - eta_[quietest] >= (readings_.has_a_floor() ? 5 : SpreadCurve::farthest) ? quietest
                                                                                                              : -1;
  }

  [[nodiscard]] SpreadCurve mean_of(const Estimate& regression) const {
    const WideMatrix mean = regression.posterior.mean(curve_.origins);
    return {curve_.basis, curve_.origins, List<double>(mean.col(0).hi, mean.col(0).hi + mean.rows())};
  }

  /// Moves eta toward `scored`, by at most 1 in any row. Returns the square of the whole way, in standard errors.
  Real advance(const Estimate& scored) {
    if (!started_) curve_.origins = scored.posterior.origins();
    started_ = true;
    const SpreadCurve next = mean_of(scored);
    List<double> change = next.over(problem_.rows, problem_.plain.origins);
    plain_add(change.data(), -1, eta_.data(), change.size());
    caution_ = std::clamp(caution_ * (inner(change, last_change_) < 0 ? 0.6 : 1.15), least_caution, 1.0);
    double largest = 1;
    for (const double by : change) largest = (std::max)(largest, std::abs(by));
    for (Index j = 0; j < next.mean.size(); ++j) curve_.mean[j] += caution_ / largest * (next.mean[j] - curve_.mean[j]);
    last_change_ = std::move(change);
    eta_ = curve_.over(problem_.rows, problem_.plain.origins);
    return 2 * inner(last_change_, last_change_);
  }

  /// Laplace's approximation to what the freedom of eta costs the log evidence. Its constant is s2, which is counted
  /// already. Each other flat direction gets a proper prior, under which eta varies by about 1 over the rows.
  [[nodiscard]] static Real cost_of_curve(const Estimate& scored) {
    const Moments& sums = scored.central.sums();
    const auto flat = static_cast<Real>(scored.flat());
    const Real likelihood = (sums.log_weight_sum - sums.count * log_two_pi<Real> - scored.central.residual_sum()) / 2;
    return Candidate(scored).log_evidence() - likelihood -
           (flat * log_two_pi<Real> + (flat - 1) * std::log(sums.weight_sum())) / 2;
  }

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

  /// Gives eta its doubt, and finds its figures.
  void settle(const Estimate& scored) {
    if (problem_.averaged) {
      find_doubt(scored);
      curve_.ceiling = *std::max_element(eta_.begin(), eta_.end());
      // The curve passes through a lone top standard, whose noise may be a decade above any that a row shows.
      if (curve_.basis.type == nullptr && curve_.mean.size() == 3) curve_.ceiling += std::log(10.0);
      eta_ = curve_.over(problem_.rows, problem_.plain.origins);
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

  [[nodiscard]] Estimate finished(const Estimate& scored) {
    settle(scored);
    const List<double> weights = SpreadCurve::weights(eta_);
    NoiseParts parts = inner_.finish(weights, inner(weights, hidden_), cost_of_curve(scored));
    const bool shared = parts.process && inner_.fitted_values();
    parts.scales.insert(parts.scales.begin(), share_unseen<const SpreadScale>(curve_, problem_.plain.origins, figures_,
                                                                              problem_.averaged, shared));
    if (problem_.averaged) {
      Doubts own =
          probe().doubts(parts.process ? parts.process->frame : FittedNoise::frame_of(problem_.plain, *inner_.fit));
      if (parts.doubts) own.add_rival(parts.doubts->rival());
      parts.doubts = std::move(own);
    }
    return problem_.finished(*inner_.fit, std::move(parts));
  }

  const NoiseProblem& problem_;
  PriorShape shape_;
  Readings readings_;        // No residual shows a noise below their rounding.
  List<double> lone_steps_;  // `steps_of_lone_ties`, or none.
  InnerFit& inner_;
  SpreadCurve curve_;
  List<double> eta_;
  List<double> last_change_;  // That which the latest step asked of eta.
  List<double> hidden_;       // What rounding hides of each row's squared residual, before eta weighs it.
  double caution_ = 1;        // The share of a step that is taken. It falls when the steps turn back.
  List<double> figures_;
  bool started_ = false;
  Index collapsed_ = -1;  // `collapsing_row` at the latest step.
};

}  // namespace bayeslin::detail
