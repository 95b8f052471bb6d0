/// @file
/// A model's fit to the most recent rows.
#pragma once

#include <algorithm>
#include <optional>
#include <type_traits>
#include <utility>

#include "bayeslin/detail/features/point_features.hpp"
#include "bayeslin/detail/fit/model.hpp"

namespace bayeslin {

/// The last `length` rows that were added, and a model to fit to them.
///
/// Nothing is ever subtracted, so a row that has left, however wild, leaves no trace. The rows lie in a ring, under a
/// binary tree of the sums of its stretches. Adding a row costs O(D) and discards the sums above it. The next
/// `statistics()` or `fit()` makes those again, and so is not const: it costs O(D^2) for each row added since the last,
/// plus O(D^2 (D + log N)) for a length of N. The memory is O(N D).
template <class Model>
class SlidingWindow {
 public:
  /// The model's scalar type.
  using Scalar = typename Model::Scalar;
  /// What the model's `fit` returns.
  using Fit = decltype(std::declval<const Model&>().fit(std::declval<const Statistics<Scalar>&>()));

  /// Empty. @throws std::invalid_argument unless `length` is 1 to 1e9.
  SlidingWindow(Model model, Index length)
      : model_(std::move(model)),
        basis_(model_.basis()),
        rows_(detail::ColumnMajor<T>(checked(length), basis_.input_size() + 2)),
        stretch_(std::max<Index>(64, basis_.size())),
        leaves_((length + stretch_ - 1) / stretch_),
        tree_(2 * leaves_) {}

  /// Adds one input, a number or a vector, with its target. A row of weight 0 takes a place but is not fitted.
  /// @throws std::invalid_argument or std::domain_error for a bad row, and then changes nothing.
  template <class Input = detail::Braces>
  void add_one(const Input& x, Scalar y, Scalar weight = 1) {
    const char* where = "SlidingWindow::add_one";
    const Vector<Scalar, 1> target = Vector<Scalar, 1>::Constant(y);
    const Vector<Scalar, 1> weights = Vector<Scalar, 1>::Constant(weight);
    if constexpr (std::is_arithmetic_v<Input>) {
      add_rows(where, Vector<Input, 1>::Constant(x), target, weights);
    } else {
      const auto& given = detail::as_matrix(x);
      detail::check_vector(where, "x", given, basis_.input_size());
      const auto& point = detail::sliceable(given);
      add_rows(where, point.reshaped().transpose(), target, weights);
    }
  }

  /// Adds rows, the oldest first. If any is bad, none is added.
  template <class X, class Y, detail::IfData<X, Y> = 0>
  void add(const X& x, const Y& y) {
    add(x, y, Vector<Scalar>::Ones(detail::as_matrix(x).rows()));
  }

  /// The same with weights.
  template <class X, class Y, class W, detail::IfData<X, Y, W> = 0>
  void add(const X& x, const Y& y, const W& weights) {
    const auto& given_x = detail::as_matrix(x);
    const char* where = "SlidingWindow::add";
    add_rows(where, detail::sliceable(given_x),
             detail::beside_inputs(where, "y", detail::one_column(where, "y", detail::as_matrix(y)), given_x.rows()),
             detail::beside_inputs(where, "weights", detail::one_column(where, "weights", detail::as_matrix(weights)),
                                   given_x.rows()));
  }

  /// The sums of the rows now in the window.
  [[nodiscard]] Statistics<Scalar> statistics() { return sums(1); }

  /// The model's fit to the rows now in the window.
  [[nodiscard]] Fit fit() { return model_.fit(sums(1)); }

  /// The most rows that the window holds.
  [[nodiscard]] Index length() const { return rows_->rows(); }
  /// The rows that it holds now.
  [[nodiscard]] Index rows() const { return (std::min)(held_, length()); }

 private:
  using Basis = decltype(std::declval<const Model&>().basis());
  using T = detail::AtLeastDouble<Scalar>;  // As a fit reads its rows.

  static Index checked(Index length) {
    if (length < 1 || length > 1'000'000'000)
      detail::refuse_shape("SlidingWindow", {"length is ", length, " but must be 1 to 1e9"});
    return length;
  }

  template <class X, class Y, class W>
  void add_rows(const char* where, const X& x, const Y& y, const W& weights) {
    const Index inputs = rows_->cols() - 2;
    detail::check_inputs(where, x, inputs, "; for a single input use add_one");
    Vector<T> row(inputs + 2);
    const auto read = [&](Index i) {
      for (Index k = 0; k < inputs; ++k) row(k) = static_cast<T>(x(i, k));
      row(inputs) = static_cast<T>(y(i, 0));
      row(inputs + 1) = static_cast<T>(weights(i, 0));
    };
    for (Index i = 0; i < x.rows(); ++i) {
      read(i);
      check_row(where, i, row);
    }
    for (Index i = std::max<Index>(0, x.rows() - length()); i < x.rows(); ++i) {
      read(i);
      push(row);
    }
    resolution_ = (std::max)(resolution_, detail::resolution_of<typename X::Scalar, T>);
  }

  void check_row(const char* where, Index i, const Vector<T>& row) const {
    const Index inputs = basis_.input_size();
    if (!detail::weight_counts(where, i, row(inputs + 1))) return;
    for (Index k = 0; k < inputs; ++k) {
      if (!detail::is_finite(row(k)))
        detail::refuse_value(where, {detail::Because::not_finite, "x(", detail::Place{i}, ", ", k, ") is ", row(k),
                                     ", which is not finite"});
    }
    if (!detail::is_finite(row(inputs)))
      detail::refuse_value(
          where, {detail::Because::not_finite, "y(", detail::Place{i}, ") is ", row(inputs), ", which is not finite"});
    detail::PointFeatures<Basis> features(basis_);
    const auto finite = [](T value) { return detail::is_finite(static_cast<Scalar>(value)); };
    const bool clean = detail::expand_point(where, basis_, row.head(inputs), nullptr, features.data());
    if (!clean || !std::all_of(features.data(), features.data() + basis_.size(), finite))
      detail::refuse_value(where,
                           {detail::Because::out_of_range, "a feature of row ", i, " is not finite; rescale the data"});
  }

  void push(const Vector<T>& row) {
    rows_->row(next_) = row.transpose();
    // A node has sums only if its children have.
    for (Index node = leaves_ + next_ / stretch_; node > 0 && tree_[node]; node /= 2) tree_[node].reset();
    held_ = (std::max)(held_, next_ + 1);
    next_ = (next_ + 1) % length();
  }

  /// Node k has the children 2k and 2k + 1; the root is 1, and the leaves start at `leaves_`.
  const Statistics<Scalar>& sums(Index node) {
    const Index held = rows();
    if (tree_[node]) return *tree_[node];
    if (node < leaves_) {
      Statistics<Scalar> both = sums(2 * node);
      both.merge(sums(2 * node + 1));
      return tree_[node].emplace(std::move(both));
    }
    const Index first = (std::min)((node - leaves_) * stretch_, held);
    const Index inputs = basis_.input_size();
    const auto columns = [&](Index from, Index count) {
      return rows_->block(first, from, (std::min)(stretch_, held - first), count);
    };
    Statistics<Scalar> leaf = model_.statistics(columns(0, inputs), columns(inputs, 1), columns(inputs + 1, 1));
    detail::Moments moments = detail::Access::take(leaf);
    moments.resolution = resolution_;
    return tree_[node].emplace(detail::Access::make<Statistics<Scalar>>(std::move(moments)));
  }

  Model model_;
  Basis basis_;
  detail::Owned<detail::ColumnMajor<T>> rows_;  // [x, y, weight]
  Index stretch_;  // At least D rows, so that their sums take no more room than their features.
  Index leaves_;
  detail::List<std::optional<Statistics<Scalar>>> tree_;
  detail::Real resolution_ = 0;  // Of the coarsest inputs so far.
  Index held_ = 0;
  Index next_ = 0;
};

}  // namespace bayeslin
