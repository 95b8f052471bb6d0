// A prior whose scales are to be learned: its blocks, once the data have settled what depends on them.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>

#include "bayeslin/detail/prior/penalties.hpp"
#include "bayeslin/detail/prior/recipe.hpp"

namespace bayeslin::detail {

/// The spread of feature j: about its mean, if a constant can take that up. A feature that does not vary has only its
/// size to go by, or none.
inline Real variance_of(const Moments& data, Index j) {
  const Real scatter = data.scatter(j, j);
  const Real variance = scatter > 1e-28L * data.gram.scales[j].magnitude ? scatter / data.weight_sum() : 0;
  if (variance > 0 && !data.layout->constant.empty()) return variance;
  const Real mean_square = variance + square(data.mean(j));
  return mean_square > 0 ? mean_square : 1;
}

class PriorShape {
 public:
  using Blocks = std::shared_ptr<const Penalties>;

  /// Refuses a recipe that does not suit the layout.
  PriorShape(Where where, PriorRecipe recipe, const std::shared_ptr<const Layout>& layout)
      : recipe_(std::move(recipe)), blocks_(make(where, layout, Reals(layout->size, 1), {})) {}

  /// The blocks as they are for any data, but for the sizes of their entries.
  [[nodiscard]] const List<Penalty>& outline() const { return blocks_->blocks(); }

  [[nodiscard]] Blocks blocks(Where where, const Moments& data) const {
    const auto is_centred = [](const Penalty& block) { return block.centred; };
    if (data.weight_sum() <= 0 || std::none_of(outline().begin(), outline().end(), is_centred)) return blocks_;

    List<double> centres(data.origins.size());
    for (const Chain& chain : data.layout->chains) {
      if (chain.features[0] != Chain::one) continue;
      const Index x = chain.features[1];
      for (const Penalty& block : outline()) {
        if (block.centred && x >= block.first && x < block.first + block.size)
          centres[chain.origin] = static_cast<double>(data.origins[chain.origin] + data.mean(x));
      }
    }
    Moments centred = data;
    centred.move_origins(centres);
    Reals variances(data.features());
    for (Index j = 0; j < variances.size(); ++j) variances[j] = variance_of(centred, j);
    return make(where, data.layout, variances, centres);
  }

  /// The same from the variance of each feature, for a basis with no polynomials.
  [[nodiscard]] Blocks blocks(Where where, const std::shared_ptr<const Layout>& layout, const Reals& variances) const {
    return make(where, layout, variances, {});
  }

 private:
  [[nodiscard]] Blocks make(Where where, const std::shared_ptr<const Layout>& layout, const Reals& variances,
                            const List<double>& origins) const {
    return std::make_shared<const Penalties>(where, recipe_.penalties(where, {*layout, variances.data()}), origins);
  }

  PriorRecipe recipe_;
  Blocks blocks_;
};

}  // namespace bayeslin::detail
