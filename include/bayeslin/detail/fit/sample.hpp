// The data as a model receives them.
#pragma once

#include <memory>
#include <utility>

#include "bayeslin/detail/features/basis.hpp"
#include "bayeslin/detail/pass/eigen_rows.hpp"
#include "bayeslin/detail/pass/rounding.hpp"

namespace bayeslin::detail {

/// Rows that can be read again, or else only their sums.
struct Sample {
  const Rows* rows = nullptr;
  Threads threads;
  Moments given;  // If there are no rows.

  /// The sums, less what is only the rounding of the inputs. Given sums can be taken once.
  [[nodiscard]] Moments take_sums() {
    Moments sums = rows != nullptr ? sum_rows(*rows, Sums::fastest, threads) : std::move(given);
    remove_rounding(sums);
    return sums;
  }
};

/// Returns `use(rows)` for the rows of `x` under `basis`, whose layout is `layout`. `y` has a column for each target.
template <class Basis, class X, class Y, class W, class Use>
auto with_features(Where where, const Basis& basis, const std::shared_ptr<const Layout>& layout,
                   const Eigen::MatrixBase<X>& x, const Eigen::MatrixBase<Y>& y, const W& weights, const Use& use) {
  using T = AtLeastDouble<typename Basis::Scalar>;
  check_inputs(where, x, basis.input_size());
  check_dimension(where, "the number of targets", y.cols());
  const auto expand = [&](const Block<T>& data, Block<T>& features, Origins origins) {
    return expand_block<true>(where, basis, data, features, origins);
  };
  return with_rows<typename Basis::Scalar>(where, "x", layout, x, y, weights, expand, use);
}

}  // namespace bayeslin::detail
