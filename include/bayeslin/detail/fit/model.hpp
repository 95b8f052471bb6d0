// What all models share: a basis, and the ways in which data reach the solver.
#pragma once

#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include "bayeslin/detail/features/basis.hpp"
#include "bayeslin/detail/fit/fit.hpp"
#include "bayeslin/statistics/statistics.hpp"

namespace bayeslin::detail {

/// The moments of the rows of `x` under `basis`, whose layout is `layout`. `y` has a column for each target.
template <class Basis, class X, class Y, class W>
Moments sum_features(Where where, const Basis& basis, const std::shared_ptr<const Layout>& layout,
                     const Eigen::MatrixBase<X>& x, const Eigen::MatrixBase<Y>& y, const W& weights, Sums sums,
                     Threads threads) {
  using Scalar = typename Basis::Scalar;
  using T = AtLeastDouble<Scalar>;
  check_inputs(where, x, basis.input_size());
  check_dimension(where, "the number of targets", y.cols());
  const auto expand = [&](const Block<T>& data, Block<T>& features, Origins origins) {
    return expand_block<true>(where, basis, data, features, origins);
  };
  return sum_matrices<T>(where, "x", x, y, weights, expand,
                         Moments::blank(layout, y.cols(), std::is_same_v<Scalar, float>), sums, threads);
}

/// The members of every model. `Derived` has a private `solve(where, moments)` that returns a function from the
/// index of a target to its `Fit`.
template <class Derived, class Basis, class Fit>
class Model {
 public:
  /// The basis's scalar type.
  using Scalar = typename Basis::Scalar;

  /// Fits the targets `y` to the inputs `x`, one observation a row.
  /// @throws std::invalid_argument for a wrong shape, std::domain_error for a value that is not finite or a
  /// coefficient that nothing determines.
  template <class X, class Y>
  [[nodiscard]] Fit fit(const Eigen::MatrixBase<X>& x, const Eigen::MatrixBase<Y>& y, Threads threads = {}) const {
    return fit_one(sum("fit", x, y, Absent{}, Sums::fastest, threads));
  }

  /// Row i has noise variance s2 / `weights(i)`. Weight 0 leaves the row out, whatever it holds.
  template <class X, class Y, class W>
  [[nodiscard]] Fit fit(const Eigen::MatrixBase<X>& x, const Eigen::MatrixBase<Y>& y,
                        const Eigen::MatrixBase<W>& weights, Threads threads = {}) const {
    return fit_one(sum("fit", x, y, one_column(where("fit"), "weights", weights), Sums::fastest, threads));
  }

  /// Fits the rows that `statistics` has summed.
  [[nodiscard]] Fit fit(const Statistics<Scalar>& statistics) const {
    Moments moments = Access::state(statistics);
    if (moments.targets() == 0) {
      refuse_shape(where("fit"), {"the statistics are of points, which have no targets; use add(features, y)"});
    }
    moments.adopt(where("fit"), layout());
    if (moments.resolution == 0) moments.resolution = resolution_of<double, AtLeastDouble<Scalar>>;
    return fit_one(std::move(moments));
  }

  /// A fit for each column of `y`, from one pass over the data. They share one factorisation, unless each learns a
  /// prior of its own.
  template <class X, class Y>
  [[nodiscard]] std::vector<Fit> fit_each(const Eigen::MatrixBase<X>& x, const Eigen::MatrixBase<Y>& y,
                                          Threads threads = {}) const {
    return fit_columns(x, y, Absent{}, threads);
  }

  /// The same with weights, which all the targets share.
  template <class X, class Y, class W>
  [[nodiscard]] std::vector<Fit> fit_each(const Eigen::MatrixBase<X>& x, const Eigen::MatrixBase<Y>& y,
                                          const Eigen::MatrixBase<W>& weights, Threads threads = {}) const {
    return fit_columns(x, y, one_column(where("fit_each"), "weights", weights), threads);
  }

  /// The sums of these rows, to merge with others and then fit. They are always in double-double.
  template <class X, class Y>
  [[nodiscard]] Statistics<Scalar> statistics(const Eigen::MatrixBase<X>& x, const Eigen::MatrixBase<Y>& y,
                                              Threads threads = {}) const {
    return Access::make<Statistics<Scalar>>(sum("statistics", x, y, Absent{}, Sums::exact, threads));
  }

  /// The same with weights.
  template <class X, class Y, class W>
  [[nodiscard]] Statistics<Scalar> statistics(const Eigen::MatrixBase<X>& x, const Eigen::MatrixBase<Y>& y,
                                              const Eigen::MatrixBase<W>& weights, Threads threads = {}) const {
    return Access::make<Statistics<Scalar>>(
        sum("statistics", x, y, one_column(where("statistics"), "weights", weights), Sums::exact, threads));
  }

  /// The basis.
  [[nodiscard]] Basis basis() const { return *basis_; }

 protected:
  Model(const char* name, Basis basis)
      : name_(name), basis_(std::move(basis)), layout_(std::make_shared<Layout>(layout_of(*basis_))) {}

  [[nodiscard]] Where where(const char* member = "") const { return {name_, member}; }

  [[nodiscard]] const std::shared_ptr<const Layout>& layout() const {
    if (layout_ == nullptr) refuse_moved_from();
    return layout_;
  }

  [[nodiscard]] Fit fit_one(Moments&& moments) const {
    remove_rounding(moments);
    return Access::solve(static_cast<const Derived&>(*this), where("fit"), std::move(moments))(0);
  }

  /// Makes the fit of any target of one solution. `more` goes to its constructor, and must outlive the result.
  template <class... More>
  [[nodiscard]] auto fits_of(Where caller, Solution&& solution, const More&... more) const {
    return [this, caller, shared = std::make_shared<const Solution>(std::move(solution)), &more...](Index target) {
      return Access::make<Fit>(caller, *basis_, Solved{shared, target}, more...);
    };
  }

  const char* name_;
  Owned<Basis> basis_;
  std::shared_ptr<const Layout> layout_;

 private:
  template <class X, class Y, class W>
  [[nodiscard]] std::vector<Fit> fit_columns(const Eigen::MatrixBase<X>& x, const Eigen::MatrixBase<Y>& y,
                                             const W& weights, Threads threads) const {
    const Where caller = where("fit_each");
    Moments moments = sum_features(caller, *basis_, layout_, x, y, weights, Sums::fastest, threads);
    remove_rounding(moments);
    const auto fit_of = Access::solve(static_cast<const Derived&>(*this), caller, std::move(moments));
    std::vector<Fit> fits;
    for (Index t = 0; t < y.cols(); ++t) fits.push_back(fit_of(t));
    return fits;
  }

  template <class X, class Y, class W>
  [[nodiscard]] Moments sum(const char* member, const Eigen::MatrixBase<X>& x, const Eigen::MatrixBase<Y>& y,
                            const W& weights, Sums sums, Threads threads) const {
    return sum_features(where(member), *basis_, layout_, x, one_column(where(member), "y", y), weights, sums, threads);
  }
};

}  // namespace bayeslin::detail
