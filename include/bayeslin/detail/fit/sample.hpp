// The data as a model receives them.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "bayeslin/detail/features/basis.hpp"
#include "bayeslin/detail/fit/estimate.hpp"
#include "bayeslin/detail/pass/eigen_rows.hpp"
#include "bayeslin/detail/pass/rounding.hpp"

namespace bayeslin::detail {

class Whitening;
struct Problem;

/// Rows that can be read again, or else only their sums.
struct Sample {
  const Rows* rows = nullptr;
  Threads threads;
  Moments given;  // If there are no rows.
  Reals start{};  // The parameters of the noise that an earlier fit of most of the rows had, if there was one.

  /// The sums, less what is only the rounding of the inputs. Given sums can be taken once.
  [[nodiscard]] Moments take_sums() {
    Moments sums = rows != nullptr ? sum_rows(*rows, Sums::fastest, threads) : std::move(given);
    remove_rounding(sums);
    return sums;
  }
};

/// How a model learns from the plain sums of one target, under a noise that is white if it is null.
using Learn = FunctionRef<Estimate(const Moments&, const Whitening*)>;

/// A noise that is not white, as a model holds it.
class NoiseModel {
 public:
  using Constrain = std::function<Estimate(const Estimate&)>;

  virtual ~NoiseModel() = default;

  /// One for each target. `averaged` says that `learn` averages over what it learns.
  [[nodiscard]] virtual List<Estimate> estimates(Sample& sample, const Problem& model, Learn learn,
                                                 bool averaged) const = 0;

  /// A copy that has this `constrain`.
  [[nodiscard]] virtual std::shared_ptr<const NoiseModel> under(Constrain next) const = 0;

  Constrain constrain;  // What is done to the fit of each step, where there are errors in the inputs; or nothing.
  std::string kind;
  Index inputs = 0;  // The columns of x that it needs.
};

/// Returns `use(rows)` for the rows of `x` under `basis`, whose layout is `layout`. `y` has a column for each target,
/// or is `Absent`. If the noise needs more inputs than the basis, x has that many, and the basis takes the first.
template <class Basis, class X, class Y, class W, class Use>
auto with_features(Where where, const Basis& basis, const std::shared_ptr<const Layout>& layout, Index noise_inputs,
                   const Eigen::MatrixBase<X>& x, const Y& y, const W& weights, const Use& use,
                   Index first_target = -1) {
  using T = AtLeastDouble<typename Basis::Scalar>;
  if (noise_inputs <= basis.input_size()) {
    check_inputs(where, x, basis.input_size());
  } else if (x.cols() != noise_inputs) {
    refuse_shape(where, {"x has ", x.cols(), " column", plural(x.cols()), " but must have ", noise_inputs,
                         ", since the noise reads column ", noise_inputs - 1});
  }
  const auto expand = [&](const Block<T>& data, Block<T>& features, Origins origins) {
    return expand_block<true>(where, basis, data, features, origins);
  };
  return with_rows<typename Basis::Scalar>(where, "x", layout, x, y, weights, expand, use, first_target);
}

}  // namespace bayeslin::detail
