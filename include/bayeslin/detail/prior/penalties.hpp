// The prior on all the features of a model, block by block.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "bayeslin/detail/pass/moments.hpp"
#include "bayeslin/detail/prior/penalty.hpp"

namespace bayeslin::detail {

/// A block-diagonal precision Q with its mean. Features that no block covers are flat.
class Penalties {
 public:
  /// Flat.
  Penalties() = default;

  /// @param origins those of the polynomials on whose coefficients the blocks are; empty for the basis's own.
  Penalties(Where where, List<Penalty> blocks, List<double> origins = {})
      : blocks_(std::move(blocks)), grams_(blocks_.size()), origins_(std::move(origins)) {
    for (Index k = 0; k < blocks_.size(); ++k) {
      if (!blocks_[k].mean.empty()) blocks_[k].write_out();
      if (!blocks_[k].rows.empty()) grams_[k] = blocks_[k].gram(where);
      rank_ += blocks_[k].rank();
    }
  }

  [[nodiscard]] const List<Penalty>& blocks() const { return blocks_; }
  /// `Penalty::gram` of block k. A diagonal block has none.
  [[nodiscard]] const Gram& gram(Index k) const { return grams_[k]; }
  [[nodiscard]] Index rank() const { return rank_; }
  [[nodiscard]] List<double> origins(const Moments& data) const {
    return origins_.empty() ? data.no_origins() : origins_;
  }

  /// Entry j of the diagonal of block k.
  [[nodiscard]] Real diagonal(Index k, Index j) const {
    return grams_[k].size() > 0 ? grams_[k](j, j) : blocks_[k].precisions.empty() ? 0 : blocks_[k].precisions[j];
  }

  /// The sums of `data`, with the pseudo-observations of block k added `weights[k]` times.
  [[nodiscard]] Gram added_to(const Moments& data, const Reals& weights) const {
    Gram sum = data.gram;
    if (data.origins.empty() || origins(data) == data.origins) {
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

 private:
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

  /// The logarithm of the product of the nonzero eigenvalues of the weighted precision.
  [[nodiscard]] Real log_pseudo_determinant() const {
    Real sum = 0;
    for (Index k = 0; k < weights.size(); ++k) {
      const Penalty& block = penalties->blocks()[k];
      sum += block.log_pseudo_determinant() + static_cast<Real>(block.rank()) * std::log(weights[k]);
    }
    return sum;
  }
};

}  // namespace bayeslin::detail
