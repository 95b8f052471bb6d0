// The prior on all the features of a model, block by block.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "bayeslin/detail/pass/layout.hpp"
#include "bayeslin/detail/pass/moments.hpp"
#include "bayeslin/detail/prior/penalty.hpp"

namespace bayeslin::detail {

/// A block-diagonal precision Q with its mean. Features that no block covers are flat.
class Penalties {
 public:
  /// Flat.
  Penalties() = default;

  /// The same, with a block for each part of the layout.
  explicit Penalties(const Layout& layout) : grams_(layout.parts.size()) {
    for (const Part& part : layout.parts) blocks_.emplace_back(Penalty::diagonal(Reals(part.size))).first = part.first;
  }

  /// @param origins those of the polynomials on whose coefficients the blocks are; empty for the basis's own.
  BAYESLIN_DECL Penalties(Where where, List<Penalty> blocks, List<double> origins = {});

  [[nodiscard]] const List<Penalty>& blocks() const { return blocks_; }
  /// `Penalty::gram` of block k. A diagonal block has none.
  [[nodiscard]] const Gram& gram(Index k) const { return grams_[k]; }
  [[nodiscard]] Index rank() const { return rank_; }
  [[nodiscard]] const List<double>& centres() const { return origins_; }

  /// The first of the blocks that are on the same features as block k.
  [[nodiscard]] Index leader(Index k) const {
    while (k > 0 && blocks_[k].shared && blocks_[k - 1].shared && blocks_[k - 1].first == blocks_[k].first) --k;
    return k;
  }

  /// The rank of those together if k is that one, and else 0.
  [[nodiscard]] Index joint_rank(Index k) const {
    return !blocks_[k].shared ? blocks_[k].rank() : leader(k) == k ? blocks_[k].size - blocks_[k].flat.size() : 0;
  }

  /// The origins of the polynomials on whose coefficients the blocks are. Where the prior is flat in a whole polynomial
  /// any will do, and that of the data costs no digits.
  [[nodiscard]] List<double> origins(const Moments& data) const {
    if (origins_.size() > data.layout->origins) return origins_;  // They are tied to those of its interactions.
    List<double> result = data.origins;
    for (const Chain& chain : data.layout->chains) {
      const double own = origins_.empty() ? 0 : origins_[chain.origin];
      if (result[chain.origin] != own && !is_flat_in(chain, data.layout->constant)) result[chain.origin] = own;
    }
    return result;
  }

  /// Entry j of the diagonal of block k.
  [[nodiscard]] Real diagonal(Index k, Index j) const {
    return grams_[k].size() > 0 ? grams_[k](j, j) : blocks_[k].precisions.empty() ? 0 : blocks_[k].precisions[j];
  }

  /// The sums of `data`, with the pseudo-observations of block k added `weights[k]` times.
  [[nodiscard]] BAYESLIN_DECL Gram added_to(const Moments& data, const Reals& weights) const;

  [[nodiscard]] bool is_flat_along(const SparseRow& direction) const {
    for (Index k = 0; k < blocks_.size(); ++k) {
      const Penalty& block = blocks_[k];
      Real length = 0;
      bool penalised = false;
      Reals parts(block.flat.size());
      for (const auto& [j, factor] : direction) {
        if (j < block.first || j >= block.first + block.size) continue;
        length += square(factor);
        penalised = penalised || diagonal(k, j - block.first) != 0;
        for (Index i = 0; i < parts.size(); ++i) parts[i] += factor * block.flat[i][j - block.first];
      }
      if (penalised && (direction.size() == 1 || inner(parts, parts) < (1 - 1e-14L) * length)) return false;
    }
    return true;
  }

 private:
  [[nodiscard]] bool is_flat_in(const Chain& chain, const List<Index>& constant) const {
    for (Index k = 1; k < chain.features.size(); ++k) {
      if (!is_flat_along(SparseRow(1, {chain.features[k], 1}))) return false;
    }
    return is_flat_along(chain.lowest(constant));
  }

  void add_blocks(Gram& sum, const Moments& data, const Reals& weights) const {
    for (Index k = 0; k < blocks_.size(); ++k) {
      const Penalty& block = blocks_[k];
      for (Index j = 0; j < block.precisions.size(); ++j) {
        if (block.precisions[j] != 0) sum.add_diagonal(block.first + j, block.precisions[j], weights[k]);
      }
      if (block.rows.empty()) continue;
      List<Index> columns = index_range(0, block.size);  // Then R mean, once for each target.
      List<Index> places = index_range(block.first, block.size);
      for (Index y = data.features(); y < data.ones(); ++y) {
        columns.push_back(block.size);
        places.push_back(y);
      }
      sum.add_at(places, data.targets() == 1 ? grams_[k] : grams_[k].select(columns), weights[k]);
    }
  }

  List<Penalty> blocks_;
  List<Gram> grams_;
  List<double> origins_;
  Index rank_ = 0;
};

/// A prior with a factor for each block: the noise variance s2, or a learned multiple of it.
struct WeightedPrior {
  const Penalties* penalties = nullptr;  // Null for none.
  Reals weights;
  Real rounding_limit = 1;  // The share of a direction that may be determined by the rounding of the inputs.

  [[nodiscard]] Index rank() const { return penalties != nullptr ? penalties->rank() : 0; }
};

#if BAYESLIN_BODIES

BAYESLIN_DECL Penalties::Penalties(Where where, List<Penalty> blocks, List<double> origins)
    : blocks_(std::move(blocks)), grams_(blocks_.size()), origins_(std::move(origins)) {
  for (Index k = 0; k < blocks_.size(); ++k) {
    if (!blocks_[k].mean.empty()) blocks_[k].write_out();
    if (!blocks_[k].rows.empty()) grams_[k] = blocks_[k].gram(where);
    rank_ += joint_rank(k);
  }
}

BAYESLIN_DECL Gram Penalties::added_to(const Moments& data, const Reals& weights) const {
  Gram sum = data.gram;
  if (origins(data) == data.origins) {
    add_blocks(sum, data, weights);
    return sum;
  }
  Moments alone = data.cleared();
  alone.origins = origins(data);
  add_blocks(alone.gram, data, weights);
  alone.move_origins(data.origins);
  sum.add(alone.gram);
  return sum;
}

#endif

}  // namespace bayeslin::detail
