// A prior whose scales are to be learned: its blocks, once the data have settled what depends on them.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>

#include "bayeslin/detail/prior/centres.hpp"
#include "bayeslin/detail/prior/penalties.hpp"
#include "bayeslin/detail/prior/recipe.hpp"

namespace bayeslin::detail {

/// The mean spread of some combinations of features: about their means, if a constant can take those up. Features that
/// do not vary have only their size to go by, which may be 0.
inline Real variance_of(const Moments& data, const List<SparseRow>& features) {
  Real variance = 0;
  Real squared_mean = 0;
  for (const SparseRow& feature : features) {
    const Real scatter = bilinear(feature, feature, [&](Index i, Index j) { return data.scatter(i, j); });
    Real rounding = 0;
    Real mean = 0;
    for (const auto& [j, factor] : feature) {
      rounding += 1e-28L * data.gram.scales[j].magnitude + (feature.size() > 1 ? 1e-12L * data.scatter(j, j) : 0);
      mean += factor * data.mean(j);
    }
    if (scatter > rounding) variance += scatter / data.weight_sum();
    squared_mean += square(mean);
  }
  if (variance == 0 || data.layout->constant.empty()) variance += squared_mean;
  return variance / static_cast<Real>(features.size());
}

inline Real variance_of(const Moments& data, Index j) {
  return variance_of(data, List<SparseRow>(1, SparseRow(1, {j, 1})));
}

/// `outline`, with each measured block made again from these sizes.
BAYESLIN_DECL List<Penalty> measured_blocks(const Layout& layout, const Penalties& outline, SquaredSize variance,
                                            SquaredSize squares);

class PriorShape {
 public:
  using Blocks = std::shared_ptr<const Penalties>;

  /// From `PriorRecipe::on`, or from the prior of a fit.
  explicit PriorShape(Blocks outline) : outline_(std::move(outline)) {}

  /// The blocks as they are for any data, but for the sizes of their entries.
  [[nodiscard]] const Penalties& outline() const {
    if (outline_ == nullptr) refuse_moved_from();
    return *outline_;
  }

  [[nodiscard]] BAYESLIN_DECL Blocks blocks(Where where, const Moments& data) const;

  /// The same from the variance of each feature, for a basis with no polynomials. Null unless the blocks are diagonal.
  [[nodiscard]] Blocks diagonal_blocks(Where where, const Layout& layout, const Reals& variances) const {
    for (const Penalty& block : outline().blocks()) {
      if (!block.rows.empty()) return nullptr;
      if (block.measure == Penalty::Measure::standardized && !layout.interactions.products.empty()) return nullptr;
    }
    const auto variance = [&](const List<SparseRow>& features) {
      Real sum = 0;
      for (const SparseRow& feature : features) sum += variances[feature[0].first];
      return sum > 0 ? sum / static_cast<Real>(features.size()) : 1;
    };
    return std::make_shared<const Penalties>(where, measured_blocks(layout, *outline_, variance, unit_size));
  }

 private:
  Blocks outline_;
};

#if BAYESLIN_BODIES

BAYESLIN_DECL List<Penalty> measured_blocks(const Layout& layout, const Penalties& outline, SquaredSize variance,
                                            SquaredSize squares) {
  List<Penalty> blocks;
  for (Index k = 0; k < outline.blocks().size(); ++k) {
    const Penalty& old = outline.blocks()[k];
    if (old.measure == Penalty::Measure::none) blocks.push_back(old);
    if (old.measure == Penalty::Measure::standardized) {
      Penalty& block = blocks.emplace_back(standardized_penalty(layout, old.first, old.size, variance));
      for (Index j = 0; j < old.size; ++j) {
        if (outline.diagonal(k, j) == 0) block.flatten(index_range(j, 1));
      }
    }
    for (const Part& part : layout.parts) {
      if (old.measure != Penalty::Measure::natural || outline.leader(k) != k || !part.holds(old.first)) continue;
      for (Penalty& block : natural_penalties(layout, part, squares)) blocks.push_back(std::move(block));
    }
  }
  return blocks;
}

BAYESLIN_DECL PriorShape::Blocks PriorShape::blocks(Where where, const Moments& data) const {
  const List<Penalty>& blocks = outline().blocks();
  const auto measured = [](const Penalty& block) { return block.measure != Penalty::Measure::none; };
  if (data.weight_sum() <= 0 || std::none_of(blocks.begin(), blocks.end(), measured)) return outline_;
  Moments centred = data;
  centred.unshift();
  List<double> centres = centres_of(centred, *outline_);
  centred.move_origins(centres);
  check_interactions(where, centred);
  const auto variance = [&](const List<SparseRow>& features) {
    const Real found = variance_of(centred, features);
    return found > 0 ? found : 1;
  };
  const auto squares = [&](const List<SparseRow>& features) {
    Real sum = 0;
    for (const SparseRow& feature : features) sum += bilinear(feature, feature, centred.gram);
    return sum > 0 ? sum / centred.weight_sum() : 1;
  };
  return std::make_shared<const Penalties>(where, measured_blocks(*data.layout, *outline_, variance, squares),
                                           std::move(centres));
}

#endif

}  // namespace bayeslin::detail
