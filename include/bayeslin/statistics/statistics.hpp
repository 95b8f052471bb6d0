// The mergeable sums from which every estimate is made.
#pragma once

#include <memory>
#include <type_traits>
#include <utility>

#include "bayeslin/detail/core/access.hpp"
#include "bayeslin/detail/pass/eigen_rows.hpp"

namespace bayeslin {
namespace detail {

/// The moments of rows that have no target, with the sum of their squared weights. `weights` may be `Absent`.
template <class Scalar, class X, class W>
Moments sum_points(Where where, const char* name, const Eigen::MatrixBase<X>& x, const W& weights) {
  Moments moments = sum_columns<Scalar>(where, name, x, Absent{}, weights);
  if constexpr (std::is_same_v<W, Absent>) {
    moments.squared_weights = Gram(1);
    moments.squared_weights.add_diagonal(0, moments.count);
  } else {
    using T = AtLeastDouble<Scalar>;
    const auto& given = sliceable(weights);
    const T boost =
        largest_weight<T>(given) < 0x1p-200 ? 0x1p200 : 1;  // Sums refuse a column that is nearly subnormal.
    const auto boosted = given.unaryExpr([boost](typename W::Scalar w) { return static_cast<T>(w) * boost; });
    Moments of_weights = sum_columns<Scalar>(where, "weights", boosted, Absent{}, Absent{});
    of_weights.unshift();
    moments.squared_weights = Gram(1);
    moments.squared_weights.add(of_weights.gram.select(index_range(0, 1)), 1 / square(Real{boost}));
  }
  return moments;
}

}  // namespace detail

/// The count and the weighted sums of products of [features, target, 1], in double-double.
///
/// Sums add, so rows may come in any order and any grouping, and the memory is O(D^2) whatever their number.
/// Get one from `model.statistics(x, y)`, or make an empty one and add rows of features.
///
/// It holds either rows with targets, for a regression, or points, which have none, for the estimate of a Gaussian.
/// An empty one takes either kind. To mix them, or to use one for the other, throws `std::invalid_argument`.
template <class Scalar = double>
class Statistics {
  static_assert(std::is_floating_point_v<Scalar>);

 public:
  /// Of no rows of `size` features.
  explicit Statistics(Index size) : state_(detail::Moments()) {
    detail::check_dimension("Statistics", "the number of features", size);
    state_ = detail::Moments::empty(std::make_shared<detail::Layout>(detail::Layout::unstructured(size)), 1,
                                    std::is_same_v<Scalar, float>);
  }

  /// Those of another scalar type.
  template <class Other, class Remedy = detail::give_the_statistics_the_scalar_type_of_the_basis>
  Statistics(const Statistics<Other>&)  // NOLINT(google-explicit-constructor)
      BAYESLIN_MISTAKE("give the statistics the scalar type of the basis");

  /// Adds rows of features with their targets.
  template <class X, class Y, detail::IfData<X, Y> = 0>
  void add(const X& features, const Y& y) {
    add_rows(detail::as_matrix(features), detail::as_matrix(y), detail::Absent{});
  }

  /// Adds rows whose noise variances are inversely proportional to `weights`. Weight 0 leaves a row out.
  template <class X, class Y, class W, detail::IfData<X, Y, W> = 0>
  void add(const X& features, const Y& y, const W& weights) {
    add_rows(detail::as_matrix(features), detail::as_matrix(y),
             detail::one_column("Statistics::add", "weights", detail::as_matrix(weights)));
  }

  /// Adds points, one a row, for `estimate_normal` or `estimate_multivariate_normal`.
  template <class X, detail::IfData<X> = 0>
  void add_points(const X& x) {
    add_point_rows(detail::as_matrix(x), detail::Absent{});
  }

  /// Adds points with weights, which `Estimator` explains. Weight 0 leaves a row out.
  template <class X, class W, detail::IfData<X, W> = 0>
  void add_points(const X& x, const W& weights) {
    add_point_rows(detail::as_matrix(x),
                   detail::one_column("Statistics::add_points", "weights", detail::as_matrix(weights)));
  }

  /// Adds the rows of `other`.
  void merge(const Statistics& other) { absorb("Statistics::merge", *other.state_); }

  /// Takes out rows that were added before.
  /// @throws std::domain_error if they cannot have been, or if they dwarf the rest so that its digits are lost.
  void remove(const Statistics& other) {
    const char* where = "Statistics::remove";
    const detail::Moments all = of_same_kind(where, *state_, *other.state_);
    state_ = all.without(where, of_same_kind(where, *other.state_, all));
  }

  /// Counts every row `factor` times, as forgetting does.
  void scale(Scalar factor) {
    detail::check_finite("Statistics::scale", "factor", factor);
    if (factor < 0) detail::refuse_value("Statistics::scale", {"factor is ", factor, " but must not be negative"});
    detail::Moments scaled = state_->cleared();
    scaled.add("Statistics::scale", *state_, factor);
    state_ = std::move(scaled);
  }

  /// The number of features.
  [[nodiscard]] Index size() const { return state_->features(); }
  /// The number of rows of positive weight. It is a real number, because of `scale`.
  [[nodiscard]] double count() const { return static_cast<double>(state_->count); }
  /// The sum of the weights.
  [[nodiscard]] double weight_sum() const { return static_cast<double>(state_->weight_sum()); }
  /// The sum of the logarithms of the weights.
  [[nodiscard]] double log_weight_sum() const { return static_cast<double>(state_->log_weight_sum); }

 private:
  friend detail::Access;
  explicit Statistics(detail::Moments moments) : state_(std::move(moments)) {}

  template <class X, class Y, class W>
  void add_rows(const Eigen::MatrixBase<X>& features, const Eigen::MatrixBase<Y>& y, const W& weights) {
    const char* where = "Statistics::add";
    check_columns(where, "features", features.cols());
    absorb(where, detail::sum_columns<Scalar>(where, "features", features, detail::one_column(where, "y", y), weights));
  }

  template <class X, class W>
  void add_point_rows(const Eigen::MatrixBase<X>& x, const W& weights) {
    const char* where = "Statistics::add_points";
    check_columns(where, "x", x.cols());
    absorb(where, detail::sum_points<Scalar>(where, "x", x, weights));
  }

  void check_columns(const char* where, const char* name, Index cols) const {
    if (cols == size()) return;
    detail::refuse_shape(where, {name, " has ", cols, " column", detail::plural(cols), " but must have ", size()});
  }

  void absorb(const char* where, detail::Moments other) {
    if (other.targets() == state_->targets()) return state_->add(where, std::move(other));
    detail::Moments sum = of_same_kind(where, *state_, other);
    sum.add(where, of_same_kind(where, other, sum));
    state_ = std::move(sum);
  }

  /// `moments`, which take on the kind of `other` if they hold no rows.
  static detail::Moments of_same_kind(const char* where, const detail::Moments& moments, const detail::Moments& other) {
    if (moments.count == 0) return detail::Moments::empty(moments.layout, other.targets(), moments.single_precision);
    if (other.count != 0 && other.targets() != moments.targets()) {
      detail::refuse_shape(where, {"points (add_points) and rows with targets (add) cannot share statistics"});
    }
    return moments;
  }

  detail::Owned<detail::Moments> state_;
};

}  // namespace bayeslin
