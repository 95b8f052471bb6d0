// One target of a solution, which the fits of several targets share.
#pragma once

#include <memory>

#include "bayeslin/detail/solver/solve.hpp"

namespace bayeslin::detail {

struct Solved {
  std::shared_ptr<const Solution> solution;
  Index target = 0;

  [[nodiscard]] Real count() const { return solution->data.count; }
  [[nodiscard]] Real objective() const { return solution->objective[target]; }
  [[nodiscard]] Real residual_sum() const { return solution->residual_sum(target, solution->coefficients(target)); }
  /// The sum of squares of the target: about its mean if the features span a constant, else about 0.
  [[nodiscard]] Real total_sum() const {
    const Index y = solution->size() + target;
    const Moments& sums = solution->data;
    if (!solution->spans_constant) return sums.gram(y, y);
    const Real scatter = Solution::above_rounding(sums.scatter(y, y), sums.gram.scales[y].magnitude);
    // The resolution is that of the inputs, which may be coarser than y.
    return only_rounding(scatter, sums.gram(y, y), std::min(sums.resolution, resolution_of<double, double>)) ? 0
                                                                                                             : scatter;
  }
  [[nodiscard]] Moments data() const { return solution->data.with_targets(List<Index>(1, target)); }
};

}  // namespace bayeslin::detail
