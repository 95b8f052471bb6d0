// A regression on the basis of a log standard deviation eta, under the prior that shrinks it toward even noise.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "bayeslin/detail/fit/averaged.hpp"
#include "bayeslin/detail/fit/comparable.hpp"
#include "bayeslin/detail/noise/problem.hpp"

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

class SpreadRegression {
 public:
  SpreadRegression(const NoiseProblem& problem, const SpreadBasis& basis)
      : problem_(problem),
        basis_(basis),
        shape_(PriorRecipe::of(EvenNoisePrior{}).on(problem.rows.where, {*basis.layout, true})) {}

  /// The number of coefficients that the prior leaves free.
  [[nodiscard]] Index flat() const { return basis_.layout->size - shape_.outline().rank(); }

  /// The variances of the targets are known.
  [[nodiscard]] Estimate fit(const List<double>& targets, List<double> precisions) const {
    const Rows& rows = problem_.rows;
    std::replace(precisions.begin(), precisions.end(), 0.0, 1e-12);  // A copied row has no residual.
    const auto working_rows = [&](ChangedReader& reader, Origins origins) {
      basis_.expand(basis_.any.get(), rows.where, reader, origins, reader.block());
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
        basis_.layout, &problem_.plain.origins);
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

  /// The mean of `scored`, where passing a limit of the basis by d costs the log density (d / give)^2 / 2. Many rows
  /// overrule that, but two standards that agree by chance do not. Each limit in turn sets its pull (Hildreth, 1957).
  [[nodiscard]] List<double> mean_within_limits(const Estimate& scored, const List<double>& origins) const {
    constexpr double give = 0.25;
    const WideMatrix free = scored.posterior.mean(origins);
    List<double> mean(free.col(0).hi, free.col(0).hi + free.rows());
    if (basis_.limits.empty()) return mean;
    const WideMatrix root = scored.posterior.root(origins);
    List<double> pulls(basis_.limits.size());
    for (Index turn = 0; turn < 100 * pulls.size(); ++turn) {
      const List<double>& limit = basis_.limits[turn % pulls.size()];
      double& pull = pulls[turn % pulls.size()];
      List<double> way(mean.size());  // The covariance times a.
      for (Index k = 0; k < mean.size(); ++k)
        plain_add(way.data(), plain_dot(root.col(k).hi, limit.data(), k + 1), root.col(k).hi, k + 1);
      const double past = plain_dot(limit.data(), mean.data(), mean.size()) - limit.back() - square(give) * pull;
      const double more = (std::max)(past / (plain_dot(limit.data(), way.data(), mean.size()) + square(give)), -pull);
      pull += more;
      plain_add(mean.data(), -more, way.data(), mean.size());
    }
    return mean;
  }

  /// Laplace's approximation to what the freedom of eta costs the log evidence. Its constant is s2, which is counted
  /// already. Each other flat direction gets a proper prior, under which eta varies by about 1 over the rows.
  [[nodiscard]] static Real cost_of(const Estimate& scored) {
    const Moments& sums = scored.central.sums();
    const auto flat = static_cast<Real>(scored.flat());
    const Real likelihood = (sums.log_weight_sum - sums.count * log_two_pi<Real> - scored.central.residual_sum()) / 2;
    return Candidate(scored).log_evidence() - likelihood -
           (flat * log_two_pi<Real> + (flat - 1) * std::log(sums.weight_sum())) / 2;
  }

 private:
  /// That most levels of a category are alike says little of any one, so their prior keeps a least width.
  [[nodiscard]] Reals floors_of(const Penalties& shape) const {
    const Layout& layout = *basis_.layout;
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

  const NoiseProblem& problem_;
  SpreadBasis basis_;
  PriorShape shape_;
};

}  // namespace bayeslin::detail
