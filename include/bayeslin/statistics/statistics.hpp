// The mergeable sums from which every estimate is made.
#pragma once

#include <memory>
#include <type_traits>
#include <utility>

#include "bayeslin/core/access.hpp"
#include "bayeslin/statistics/sum_rows.hpp"

namespace bayeslin {

/// The count and the weighted sums of products of [features, target, 1], in double-double.
///
/// Sums add, so rows may come in any order and any grouping, and the memory is O(D^2) whatever their number.
/// Get one from `model.statistics(x, y)`, or make an empty one and add rows of features.
template <class Scalar = double>
class Statistics {
  static_assert(std::is_floating_point_v<Scalar>);

 public:
  /// Of no rows of `size` features.
  explicit Statistics(Index size) {
    detail::check_dimension("Statistics", "the number of features", size);
    state_ = detail::Moments::empty(std::make_shared<detail::Layout>(detail::Layout::plain(size)), 1,
                                    std::is_same_v<Scalar, float>);
  }

  /// Adds rows of features with their targets.
  template <class X, class Y>
  void add(const Eigen::MatrixBase<X>& features, const Eigen::MatrixBase<Y>& y) {
    add_rows(features, y, detail::Absent{});
  }

  /// Adds rows whose noise variances are inversely proportional to `weights`. Weight 0 leaves a row out.
  template <class X, class Y, class W>
  void add(const Eigen::MatrixBase<X>& features, const Eigen::MatrixBase<Y>& y, const Eigen::MatrixBase<W>& weights) {
    add_rows(features, y, detail::one_column("Statistics::add", "weights", weights));
  }

  /// Adds the rows of `other`.
  void merge(const Statistics& other) { state_.add("Statistics::merge", other.state_); }

  /// Takes out rows that were added before.
  /// @throws std::domain_error if they cannot have been, or if they dwarf the rest so that its digits are lost.
  void remove(const Statistics& other) { state_ = state_.without("Statistics::remove", other.state_); }

  /// Counts every row `factor` times, as forgetting does.
  void scale(Scalar factor) {
    detail::check_finite("Statistics::scale", "factor", factor);
    if (factor < 0) detail::refuse_value("Statistics::scale", {"factor is ", factor, " but must not be negative"});
    detail::Moments scaled = state_.cleared();
    scaled.add("Statistics::scale", state_, factor);
    state_ = std::move(scaled);
  }

  /// The number of features.
  [[nodiscard]] Index size() const { return state_.features(); }
  /// The number of rows of positive weight. It is a real number, because of `scale`.
  [[nodiscard]] double count() const { return static_cast<double>(state_.count); }
  /// The sum of the weights.
  [[nodiscard]] double weight_sum() const { return static_cast<double>(state_.weight_sum()); }
  /// The sum of the logarithms of the weights.
  [[nodiscard]] double log_weight_sum() const { return static_cast<double>(state_.log_weight_sum); }

 private:
  friend detail::Access;
  explicit Statistics(detail::Moments moments) : state_(std::move(moments)) {}

  template <class X, class Y, class W>
  void add_rows(const Eigen::MatrixBase<X>& features, const Eigen::MatrixBase<Y>& y, const W& weights) {
    const char* where = "Statistics::add";
    if (features.cols() != size()) {
      detail::refuse_shape(where, {"features has ", features.cols(), " column", detail::plural(features.cols()),
                                   " but must have ", size()});
    }
    state_.add(where,
               detail::sum_columns<Scalar>(where, "features", features, detail::one_column(where, "y", y), weights));
  }

  detail::Moments state_;
};

}  // namespace bayeslin
