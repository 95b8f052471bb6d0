// What all models share: a basis, and the ways in which data reach the solver.
#pragma once

#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include "bayeslin/detail/fit/fit.hpp"
#include "bayeslin/regression/prior.hpp"
#include "bayeslin/statistics/statistics.hpp"

namespace bayeslin::detail {

/// The members of every model. `Derived` has a private `estimate(where, sample)`, which returns an `Estimate` for each
/// target.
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
    return fit_one(estimates("fit", x, one_column(where("fit"), "y", y), Absent{}, threads));
  }

  /// Row i has noise variance s2 / `weights(i)`. Weight 0 leaves the row out, whatever it holds.
  template <class X, class Y, class W>
  [[nodiscard]] Fit fit(const Eigen::MatrixBase<X>& x, const Eigen::MatrixBase<Y>& y,
                        const Eigen::MatrixBase<W>& weights, Threads threads = {}) const {
    const Where caller = where("fit");
    return fit_one(estimates("fit", x, one_column(caller, "y", y), one_column(caller, "weights", weights), threads));
  }

  /// Fits the rows that `statistics` has summed.
  [[nodiscard]] Fit fit(const Statistics<Scalar>& statistics) const {
    require_white_noise("fit");
    Moments moments = Access::state(statistics);
    if (moments.targets() == 0) {
      refuse_shape(where("fit"), {"the statistics are of points, which have no targets; use add(features, y)"});
    }
    moments.adopt(where("fit"), layout());
    if (moments.resolution == 0) moments.resolution = resolution_of<double, AtLeastDouble<Scalar>>;
    Sample sample{nullptr, {}, std::move(moments)};
    return fit_one(Access::estimate(static_cast<const Derived&>(*this), where("fit"), sample));
  }

  /// A fit for each column of `y`, from one pass over the data. They share one factorisation, unless each learns a
  /// prior of its own.
  template <class X, class Y>
  [[nodiscard]] std::vector<Fit> fit_each(const Eigen::MatrixBase<X>& x, const Eigen::MatrixBase<Y>& y,
                                          Threads threads = {}) const {
    return fit_all(estimates("fit_each", x, y, Absent{}, threads));
  }

  /// The same with weights, which all the targets share.
  template <class X, class Y, class W>
  [[nodiscard]] std::vector<Fit> fit_each(const Eigen::MatrixBase<X>& x, const Eigen::MatrixBase<Y>& y,
                                          const Eigen::MatrixBase<W>& weights, Threads threads = {}) const {
    return fit_all(estimates("fit_each", x, y, one_column(where("fit_each"), "weights", weights), threads));
  }

  /// The sums of these rows, to merge with others and then fit. They are always in double-double.
  template <class X, class Y>
  [[nodiscard]] Statistics<Scalar> statistics(const Eigen::MatrixBase<X>& x, const Eigen::MatrixBase<Y>& y,
                                              Threads threads = {}) const {
    return sum(x, y, Absent{}, threads);
  }

  /// The same with weights.
  template <class X, class Y, class W>
  [[nodiscard]] Statistics<Scalar> statistics(const Eigen::MatrixBase<X>& x, const Eigen::MatrixBase<Y>& y,
                                              const Eigen::MatrixBase<W>& weights, Threads threads = {}) const {
    return sum(x, y, one_column(where("statistics"), "weights", weights), threads);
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

  /// `prior` on this model's features.
  [[nodiscard]] std::shared_ptr<const Penalties> penalties(const Prior<Scalar>& prior) const {
    return std::make_shared<const Penalties>(where(), Access::state(prior).penalties(where(), {*layout_}));
  }

  const char* name_;
  Owned<Basis> basis_;
  std::shared_ptr<const Layout> layout_;
  std::shared_ptr<const NoiseModel> noise_;  // Null if it is white.

 private:
  void require_white_noise(const char* member) const {
    if (noise_ == nullptr) return;
    refuse_shape(where(member), {noise_->kind, " weighs each row by all the others, so chunks cannot be summed apart; ",
                                 "give all the rows to fit(x, y)"});
  }

  template <class X, class Y, class W>
  [[nodiscard]] List<Estimate> estimates(const char* member, const Eigen::MatrixBase<X>& x,
                                         const Eigen::MatrixBase<Y>& y, const W& weights, Threads threads) const {
    return with_features(where(member), *basis_, layout_, noise_ ? noise_->inputs : 0, x, y, weights,
                         [&](const Rows& rows) {
                           Sample sample{&rows, threads, {}};
                           return Access::estimate(static_cast<const Derived&>(*this), rows.where, sample);
                         });
  }

  [[nodiscard]] Fit fit_one(List<Estimate> each) const {
    return Access::make<Fit>(where("fit"), *basis_, std::move(each[0]));
  }

  [[nodiscard]] std::vector<Fit> fit_all(List<Estimate> each) const {
    std::vector<Fit> fits;
    for (Estimate& estimate : each) fits.push_back(Access::make<Fit>(where("fit_each"), *basis_, std::move(estimate)));
    return fits;
  }

  template <class X, class Y, class W>
  [[nodiscard]] Statistics<Scalar> sum(const Eigen::MatrixBase<X>& x, const Eigen::MatrixBase<Y>& y, const W& weights,
                                       Threads threads) const {
    require_white_noise("statistics");
    const Where caller = where("statistics");
    const auto exact = [threads](const Rows& rows) { return sum_rows(rows, Sums::exact, threads); };
    return Access::make<Statistics<Scalar>>(
        with_features(caller, *basis_, layout_, 0, x, one_column(caller, "y", y), weights, exact));
  }
};

}  // namespace bayeslin::detail
