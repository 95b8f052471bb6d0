// The determinant of a prior's precision, over the directions in which it is not flat.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <utility>

#include "bayeslin/detail/solver/solve.hpp"

namespace bayeslin::detail {

/// Blocks that are on features of their own each bring a factor. If any are `shared`, it takes a solve of the prior
/// alone, with made-up data that fill its flat directions and see no others.
class PriorVolume {
 public:
  BAYESLIN_DECL PriorVolume(Where where, const WeightedPrior& prior);

  /// False if the scales of shared blocks are too far apart for the solver.
  explicit operator bool() const { return !alone || *alone; }

  Real log_determinant = 0;
  std::optional<Solution> alone;

 private:
  /// Each flat direction is given about the precision of its neighbours, which comes off the determinant.
  Moments fill(Where where, const WeightedPrior& prior) {
    const Penalties& penalties = *prior.penalties;
    const Index size = penalties.blocks().back().first + penalties.blocks().back().size;
    Moments filler = Moments::empty(std::make_shared<const Layout>(Layout::unstructured(size)), 1, false);
    Reals diagonal(size);
    for (Index k = 0; k < prior.weights.size(); ++k) {
      const Penalty& block = penalties.blocks()[k];
      for (Index j = 0; j < block.size; ++j) diagonal[block.first + j] += prior.weights[k] * penalties.diagonal(k, j);
    }
    List<char> filled(size);
    for (Index k = 0; k < prior.weights.size(); ++k) {
      const Penalty& block = penalties.blocks()[k];
      if (penalties.leader(k) != k || block.flat.empty()) continue;
      Penalty flat;
      flat.size = block.size;
      flat.rows = block.flat;
      for (Reals& row : flat.rows) {
        Real precision = 0;
        for (Index j = 0; j < block.size; ++j) precision += square(row[j]) * diagonal[block.first + j];
        if (precision == 0) continue;
        for (Real& entry : row) entry *= std::sqrt(precision);
        log_determinant -= std::log(precision);
      }
      filler.gram.add_at(index_range(block.first, block.size), flat.gram(where).select(index_range(0, block.size)));
      std::fill_n(filled.begin() + block.first, block.size, 1);
    }
    for (Index j = 0; j < size; ++j) {
      if (filled[j] == 0 && diagonal[j] == 0) filler.gram.add_diagonal(j, 1);
    }
    return filler;
  }
};

#if BAYESLIN_BODIES

BAYESLIN_DECL PriorVolume::PriorVolume(Where where, const WeightedPrior& prior) {
  const auto is_shared = [](const Penalty& block) { return block.shared; };
  if (prior.rank() == 0) return;
  const List<Penalty>& blocks = prior.penalties->blocks();
  if (std::any_of(blocks.begin(), blocks.end(), is_shared)) {
    Moments filler = fill(where, prior);
    alone = solve(where, std::move(filler), prior, Attempt::exact);
    log_determinant += *alone ? alone->log_det() : 0;
    return;
  }
  for (Index k = 0; k < blocks.size(); ++k)
    log_determinant +=
        blocks[k].log_pseudo_determinant() + static_cast<Real>(blocks[k].rank()) * std::log(prior.weights[k]);
}

#endif

}  // namespace bayeslin::detail
