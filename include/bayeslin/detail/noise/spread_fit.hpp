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
#include <random>
#include <utility>

#include "bayeslin/detail/core/unseen.hpp"
#include "bayeslin/detail/fit/averaged.hpp"
#include "bayeslin/detail/fit/comparable.hpp"
#include "bayeslin/detail/noise/shared_fit.hpp"
#include "bayeslin/detail/noise/spread_curve.hpp"
#include "bayeslin/detail/noise/weighted_fit.hpp"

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

 private:
  static constexpr int most_steps = 400;
  static constexpr double least_caution = 0.02;
  static constexpr double nudge = 1e-3;       // In standard errors, for a derivative.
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
    Real total = 0;
    Real free_rows = 0;
    for (const Residual& row : residuals) {
      const Real slack = (std::max)(row.slack, 1e-6L);
      const Real hidden = std::max<Real>(slack * square(readings_.step * row.root_weight) / 12 - square(row.scaled), 0);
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
    if (problem_.averaged || !plain) return ScaleAverage(where, sums, *shape, &known, references).estimate();
    List<Penalty> wide = one_block(shape->blocks()[0], 0.01L);
    Estimate scored = Assumptions{std::make_shared<const Penalties>(where, std::move(wide), shape->centres()),
                                  Assumptions::NoiseIs::known}
                          .estimate(where, sums);
    scored.learned = carried_over({}, scored);
    return scored;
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

  /// Moves eta toward `scored`, by at most 1 in any row. Returns the square of the whole way, in standard errors.
  Real advance(const Estimate& scored) {
    if (!started_) curve_.origins = scored.posterior.origins();
    started_ = true;
    const WideMatrix goal = scored.posterior.mean(curve_.origins);
    const SpreadCurve next{curve_.basis, curve_.origins, List<double>(goal.col(0).hi, goal.col(0).hi + goal.rows())};
    List<double> change = next.over(problem_.rows, problem_.plain.origins);
    plain_add(change.data(), -1, eta_.data(), change.size());
    caution_ = std::clamp(caution_ * (inner(change, last_change_) < 0 ? 0.6 : 1.15), least_caution, 1.0);
    double largest = 1;
    for (const double by : change) largest = (std::max)(largest, std::abs(by));
    for (Index j = 0; j < goal.rows(); ++j) curve_.mean[j] += caution_ / largest * (next.mean[j] - curve_.mean[j]);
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

  /// Lower triangles, along the columns of the root of eta.
  struct Information {
    List<Reals> assumed;
    List<Reals> illusory;
  };

  /// The scoring takes each residual as fresh news of eta, but rows that share a mean have residuals that move
  /// together: those of a pair are the same but for their sign. Along two changes z and z' of eta it assumes 2 z . (1 -
  /// h) z', which is too much by z . (the change that z' makes in 1 - h). Nothing if the leverages h are negligible.
  [[nodiscard]] std::optional<Information> information() const {
    const Index size = curve_.mean.size();
    const List<Residual> at_eta = inner_.residuals_under(SpreadCurve::weights(eta_));
    Real leverage = 0;
    for (const Residual& row : at_eta) leverage += (1 - row.slack) / static_cast<Real>(at_eta.size());
    if (leverage < 1e-3L) return std::nullopt;
    Information found{List<Reals>(size, Reals(size)), List<Reals>(size, Reals(size))};
    List<List<double>> steps;
    for (Index k = 0; k < size; ++k) {
      List<double> step(size);
      plain_add(step.data(), nudge, &curve_.root[k * (k + 1) / 2], k + 1);
      steps.push_back(change_by(std::move(step)));
      const Reals moved = slack_moved(at_eta, inner_.residuals_under(weights_after(steps[k])));
      for (Index j = 0; j <= k; ++j) {
        for (Index i = 0; i < at_eta.size(); ++i) {
          const Residual& row = at_eta[i];
          const Real z = steps[j][row.index] / square(nudge);
          found.assumed[k][j] += 2 * z * row.slack * steps[k][row.index];
          found.illusory[k][j] += z * moved[row.index];
        }
      }
    }
    return found;
  }

  /// The change in each 1 - h, by the caller's indices. A change in their sum is one in how s2 is split between the
  /// rows' own noise and the rest, which is learned apart from eta. It is taken back in proportion to h (1 - h).
  [[nodiscard]] Reals slack_moved(const List<Residual>& from, const List<Residual>& to) const {
    const auto room = [](const Residual& row) { return std::max<Real>(row.slack * (1 - row.slack), 1e-12L); };
    Reals moved(eta_.size());
    Real sum = 0;
    Real all_room = 0;
    for (const Residual& row : to) moved[row.index] = row.slack;
    for (const Residual& row : from) {
      sum += moved[row.index] -= row.slack;
      all_room += room(row);
    }
    for (const Residual& row : from) moved[row.index] -= sum * room(row) / all_room;
    return moved;
  }

  void take_root_of(const Estimate& scored) {
    const WideMatrix root = scored.posterior.root(curve_.origins);
    curve_.root.clear();
    for (Index k = 0; k < root.cols(); ++k) curve_.root.append(root.col(k).hi, root.col(k).hi + k + 1);
  }

  /// Sets the root by the true information. If most of that about the shape of eta was illusory, so was the evidence
  /// for the scale of its prior, which is then learned again.
  void find_doubt(const Estimate& scored) {
    take_root_of(scored);
    std::optional<Information> found = information();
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
      found = information();
    }
    List<Reals>& precision = found->assumed;
    for (Index k = 0; k < precision.size(); ++k) {
      for (Index j = 0; j <= k; ++j)
        precision[k][j] = (j == k ? 1 : 0) + (1 - share) * precision[k][j] - found->illusory[k][j];
    }
    widen_root(curve_.root.data(), 0, std::move(precision));
  }

  /// What a `step` of its coefficients does to eta in each row.
  [[nodiscard]] List<double> change_by(List<double> step) const {
    return SpreadCurve{curve_.basis, curve_.origins, std::move(step)}.over(problem_.rows, problem_.plain.origins);
  }

  [[nodiscard]] List<double> weights_after(List<double> change) const {
    plain_add(change.data(), 1, eta_.data(), change.size());
    return SpreadCurve::weights(std::move(change));
  }

  /// Gives eta its doubt, and finds its figures.
  void settle(const Estimate& scored) {
    if (problem_.averaged) {
      find_doubt(scored);
      curve_.ceiling = *std::max_element(eta_.begin(), eta_.end());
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

  /// Moves eta a little along each column of its root, or along so many random sums of them, and fits again.
  [[nodiscard]] Doubts doubts(const Frame& frame) const {
    constexpr Index most = 32;
    const Index size = curve_.mean.size();
    const double share = size <= most ? 1 : 1 / std::sqrt(double{most});
    const double columns = size <= most ? 1 : static_cast<double>(size) / most;  // That one step is worth.
    std::minstd_rand engine;
    const List<Residual> residuals = inner_.residuals();
    Doubts all(frame, *inner_.fit, 1, infinity<Real>());
    for (Index turn = 0; turn < (std::min)(size, most); ++turn) {
      List<double> step(size);
      for (Index k = 0; k < size; ++k) {
        const double factor = size <= most ? (k == turn ? 1 : 0) : engine() % 2048 < 1024 ? share : -share;
        plain_add(step.data(), nudge * factor, &curve_.root[k * (k + 1) / 2], k + 1);
      }
      const List<double> change = change_by(std::move(step));
      double shown = 0;
      double informed = 0;
      for (const Residual& row : residuals) {
        shown += square(static_cast<double>(row.slack) * change[row.index]) / columns;
        informed += 2 * static_cast<double>(row.slack) * square(change[row.index]) / columns;
      }
      // A row that `settle` has raised may now show its noise. No doubt goes much further than such rows allow.
      const double unit = (std::max)(square(nudge), shown);
      // The prior of eta has heavy tails, so it cannot lighten those of an answer. The degrees of freedom come from the
      // rows' share of the information, as in Welch's test, or from half of it if the prior has more.
      const double of_rows = std::clamp(informed / unit, 0.5, 1.0);
      // The shift is Kenward and Roger's: once for the error that the weights add, and once for what they hide.
      all.add(curve_of(problem_.rows.where, frame, inner_.sums(weights_after(change)), *inner_.fit), 2 / unit,
              0.5 / unit / of_rows, 0);
    }
    return all;
  }

  [[nodiscard]] Estimate finished(const Estimate& scored) {
    settle(scored);
    const List<double> weights = SpreadCurve::weights(eta_);
    NoiseParts parts = inner_.finish(weights, inner(weights, hidden_), cost_of_curve(scored));
    const bool shared = parts.process && inner_.fitted_values();
    parts.scales.insert(parts.scales.begin(), share_unseen<const SpreadScale>(curve_, problem_.plain.origins, figures_,
                                                                              problem_.averaged, shared));
    if (problem_.averaged) {
      Doubts own = doubts(parts.process ? parts.process->frame : FittedNoise::frame_of(problem_.plain, *inner_.fit));
      if (parts.doubts) own.add_rival(parts.doubts->rival());
      parts.doubts = std::move(own);
    }
    return problem_.finished(*inner_.fit, std::move(parts));
  }

  const NoiseProblem& problem_;
  PriorShape shape_;
  Readings readings_;  // No residual shows a noise below their rounding.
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

#if BAYESLIN_BODIES

/// A spread by the fitted value follows that under even noise first, and then that of the fit which this gives.
BAYESLIN_DECL Estimate learn_spread(const NoiseProblem& problem, const NoiseTerms& terms) {
  const auto start = [&]() -> std::unique_ptr<InnerFit> {
    if (terms.has_shared() || terms.tails) return std::make_unique<SharedFit>(problem, terms);
    return std::make_unique<WeightedFit>(problem);
  };
  const std::unique_ptr<InnerFit> first = start();
  if (terms.spread->expand == nullptr) {
    static_cast<void>(SpreadFit(problem, FittedValue::of(problem, *first).basis(), *first).result());
    return SpreadFit(problem, FittedValue::of(problem, *first).basis(), *start()).result();
  }
  SpreadFit from_even(problem, *terms.spread, *first);
  Estimate best = from_even.result();
  // A few quiet rows that the curve has missed pass for noisy ones, so the highest evidence may lie at another summit.
  if (problem.averaged || problem.plain.count > 200) return best;
  for (const double swing : {-4.0, 4.0}) {
    std::optional<Estimate> other = SpreadFit(problem, *terms.spread, *start()).result_from(from_even, swing);
    if (other && other->log_evidence() > best.log_evidence() + 0.1L) best = std::move(*other);
  }
  return best;
}

#endif

}  // namespace bayeslin::detail
