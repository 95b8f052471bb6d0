// A prior whose scales are to be learned: its blocks, once the data have settled what depends on them.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>

#include "bayeslin/detail/prior/interactions.hpp"
#include "bayeslin/detail/prior/penalties.hpp"
#include "bayeslin/detail/prior/recipe.hpp"

namespace bayeslin::detail {

/// The sum over the terms of two combinations of `product(i, j)`.
template <class Product>
Real bilinear(const SparseRow& a, const SparseRow& b, const Product& product) {
  Real sum = 0;
  for (const auto& [i, first] : a) {
    for (const auto& [j, second] : b) sum += first * second * product(i, j);
  }
  return sum;
}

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

/// The centre in the data of each input whose powers are in a measured block, and 0 for the others. `data` are
/// unshifted. An input u that comes only in products g u is weighted by the squares of each family of g.
inline List<double> centres_of(const Moments& data, const List<Penalty>& blocks) {
  const Layout& layout = *data.layout;
  List<double> centres(layout.origins);
  if (layout.origins == 0) return centres;
  List<Index> degrees(layout.size);
  List<const Chain*> chain_of(layout.size);
  for (const Chain& chain : layout.chains) {
    for (Index k = 1; k < chain.features.size(); ++k) degrees[chain.features[k]] += k;
    chain_of[chain.features[1]] = &chain;
  }
  Reals sums(layout.origins);
  Reals counts(layout.origins);
  const auto add = [&](const Family& family) {
    const Chain* chain = nullptr;
    Real moment = 0;
    Real weight = 0;
    for (const SparseRow& feature : family.features) {
      SparseRow g;
      for (const auto& [j, factor] : feature) {
        if (degrees[j] != 1) return;
        chain = chain_of[j];
        g = g + scaled_by(factor, chain->lowest(layout.constant));
      }
      moment += bilinear(g, feature, data.gram);
      weight += bilinear(g, g, data.gram);
    }
    if (weight <= 0) return;
    sums[chain->origin] += moment / weight;
    ++counts[chain->origin];
  };
  for (const Part& part : layout.parts) {
    const auto measures = [&](const Penalty& block) {
      return block.measure != Penalty::Measure::none && part.first >= block.first &&
             part.first < block.first + block.size;
    };
    if (std::none_of(blocks.begin(), blocks.end(), measures)) continue;
    for (const Family& family : anatomy_of(layout, part).families) add(family);
  }
  for (Index k = 0; k < centres.size(); ++k) {
    if (counts[k] == 0) continue;
    const Real centre = data.origins[k] + sums[k] / counts[k];
    // An input that was centred keeps its origin, and so a power that is pruned has a coefficient of just 0.
    centres[k] = std::abs(centre) > 1e-13L * std::abs(data.origins[k]) ? static_cast<double>(centre) : 0;
  }
  return centres;
}

/// `outline`, with each measured block made again from these sizes. `mean` gives that of a feature.
BAYESLIN_DECL List<Penalty> measured_blocks(const Layout& layout, const Penalties& outline, SquaredSize variance,
                                            SquaredSize squares, FunctionRef<Real(Index)> mean);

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
      if (block.measure == Penalty::Measure::standardized && !Interactions(layout).empty()) return nullptr;
    }
    const auto variance = [&](const List<SparseRow>& features) {
      Real sum = 0;
      for (const SparseRow& feature : features) sum += variances[feature[0].first];
      return sum > 0 ? sum / static_cast<Real>(features.size()) : 1;
    };
    return std::make_shared<const Penalties>(
        where, measured_blocks(layout, *outline_, variance, unit_size, [](Index /*j*/) { return Real{0}; }));
  }

 private:
  Blocks outline_;
};

#if BAYESLIN_BODIES

BAYESLIN_DECL List<Penalty> measured_blocks(const Layout& layout, const Penalties& outline, SquaredSize variance,
                                            SquaredSize squares, FunctionRef<Real(Index)> mean) {
  List<Penalty> blocks;
  for (Index k = 0; k < outline.blocks().size(); ++k) {
    const Penalty& old = outline.blocks()[k];
    if (old.measure == Penalty::Measure::none) blocks.push_back(old);
    if (old.measure == Penalty::Measure::standardized) {
      const Interactions products(old.size == layout.size ? layout : Layout());
      const auto centred_variance = [&](List<SparseRow> features) {
        for (SparseRow& feature : features) feature = products.shifted(feature, [&](Index j) { return -mean(j); });
        return variance(features);
      };
      Penalty& block = blocks.emplace_back(standardized_penalty(layout, old.first, old.size, centred_variance));
      if (!products.empty()) products.uncentre(block, mean);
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
  const auto is_measured = [](const Penalty& block) { return block.measure != Penalty::Measure::none; };
  if (data.weight_sum() <= 0 || std::none_of(blocks.begin(), blocks.end(), is_measured)) return outline_;
  Moments centred = data;
  centred.unshift();
  List<double> centres = centres_of(centred, blocks);
  centred.move_origins(centres);
  const auto variance = [&](const List<SparseRow>& features) {
    const Real found = variance_of(centred, features);
    return found > 0 ? found : 1;
  };
  const auto squares = [&](const List<SparseRow>& features) {
    Real sum = 0;
    for (const SparseRow& feature : features) sum += bilinear(feature, feature, centred.gram);
    return sum > 0 ? sum / centred.weight_sum() : 1;
  };
  return std::make_shared<const Penalties>(
      where, measured_blocks(*data.layout, *outline_, variance, squares, [&](Index j) { return centred.mean(j); }),
      std::move(centres));
}

#endif

}  // namespace bayeslin::detail
