// The sums of a sparse matrix of features, at the cost of its nonzeros.
#pragma once

#include <algorithm>
#include <memory>
#include <type_traits>
#include <utility>

#include "bayeslin/detail/core/reals.hpp"
#include "bayeslin/detail/pass/eigen_rows.hpp"
#include "bayeslin/detail/pass/moments.hpp"

// <Eigen/SparseCore> defines them. Whoever has a sparse matrix has included it.
namespace Eigen {
template <class Derived>
class SparseMatrixBase;
template <class Derived>
class SparseCompressedBase;
}  // namespace Eigen

#if BAYESLIN_BODIES
#include "bayeslin/detail/pass/scattered_sums.hpp"
#endif

namespace bayeslin::detail {

/// The nonzeros of an `Eigen::SparseMatrix` or any expression of one, row by row and in order. An entry that is
/// stored twice counts as the sum, as it does in Eigen's products.
struct SparseRows {
  List<Index> ends;  // Of each row.
  List<Index> columns;
  List<double> values;

  template <class Derived>
  explicit SparseRows(const Eigen::SparseMatrixBase<Derived>& x) : ends(x.rows()) {
    // Stored entries are read where they are, since Eigen's copy requires them to be in order.
    constexpr bool stored = std::is_base_of_v<Eigen::SparseCompressedBase<Derived>, Derived>;
    using Plain = std::conditional_t<stored, Derived, typename Derived::PlainObject>;
    const Plain& plain = x.derived();
    const auto for_each = [&](const auto& use) {
      for (Index outer = 0; outer < plain.outerSize(); ++outer) {
        for (typename Eigen::SparseCompressedBase<Plain>::InnerIterator entry(plain, outer); entry; ++entry) use(entry);
      }
    };
    for_each([&](const auto& entry) { ++ends[entry.row()]; });
    Index total = 0;
    for (Index& next : ends) total += std::exchange(next, total);
    columns = List<Index>(total);
    values = List<double>(total);
    for_each([&](const auto& entry) {
      columns[ends[entry.row()]] = entry.col();
      values[ends[entry.row()]++] = static_cast<double>(entry.value());
    });
    put_in_order();
  }

  /// Entry (i, j).
  [[nodiscard]] double operator()(Index i, Index j) const {
    const auto end = columns.begin() + ends[i];
    const auto found = std::lower_bound(columns.begin() + begin(i), end, j);
    return found != end && *found == j ? values[found - columns.begin()] : 0;
  }

  [[nodiscard]] Index begin(Index i) const { return i > 0 ? ends[i - 1] : 0; }

  /// Fills the sums of `moments`, whose features are these columns, after a 1 if it has one more.
  BAYESLIN_DECL void sum(Where where, Index inputs, const List<double>& y, const List<double>& weights,
                         Moments& moments) const;

 private:
  BAYESLIN_DECL void put_in_order();

  [[noreturn]] static void refuse_range(Where where) {
    refuse_value(where, {Because::out_of_range,
                         "sparse data must have weighted columns of a size from 1e-45 to 1e45; rescale them"});
  }
};

#if BAYESLIN_BODIES

BAYESLIN_DECL void SparseRows::sum(Where where, Index inputs, const List<double>& y, const List<double>& weights,
                                   Moments& moments) const {
  const Index size = moments.features();
  const double least = weights.empty() ? 0 : negligible_weight * *std::max_element(weights.begin(), weights.end());
  ScatteredSums sums(size + 2);
  List<Run> runs;
  const auto put = [&](Index j, double value) {
    if (value != 0 && std::abs(value) < 0x1p-300) refuse_range(where);
    if (runs.empty() || j >= runs.back().start + Run::room) runs.push_back({{}, {}, j, 0});
    runs.back().count = j - runs.back().start + 1;
    runs.back().hi.data()[j - runs.back().start] = value;
  };
  for (Index i = 0; i < ends.size(); ++i) {
    const double weight = weights.empty() ? 1 : weights[i];
    if (!weight_counts(where, i, weight, is_finite(least) ? (std::max)(least, 0.0) : 0)) continue;
    if (!is_finite(y[i]))
      refuse_value(where, {Because::not_finite, "y(", Place{i}, ") is ", y[i], ", which is not finite"});
    runs.clear();
    if (size > inputs) put(0, 1);
    for (Index k = begin(i); k < ends[i]; ++k) {
      if (!is_finite(values[k]))
        refuse_value(where, {Because::not_finite, "x(", Place{i}, ", ", columns[k], ") is ", values[k],
                             ", which is not finite"});
      put(size - inputs + columns[k], values[k]);
    }
    put(size, y[i]);
    put(size + 1, 1);
    const DoubleDouble root = weight == 1 ? widen(1.0) : widen(weight) * inverse_sqrt(widen(weight));
    sums.add(runs.data(), runs.size(), weight == 1 ? Column<double>{} : Column<double>{&root.hi.v, &root.lo.v});
    moments.count += 1;
    if (weight != 1) moments.log_weight_sum += std::log(weight);
  }
  if (!sums.in_range()) refuse_range(where);
  moments.gram = sums.take();
}

BAYESLIN_DECL void SparseRows::put_in_order() {
  List<std::pair<Index, double>> row;
  Index from = 0;
  Index to = 0;
  for (Index& end : ends) {
    for (row.clear(); from < end; ++from) row.emplace_back(columns[from], values[from]);
    std::sort(row.begin(), row.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
    const Index first = to;
    for (const auto& [column, value] : row) {
      if (to > first && columns[to - 1] == column) {
        values[to - 1] += value;
      } else {
        columns[to] = column;
        values[to++] = value;
      }
    }
    end = to;
  }
}

#endif

}  // namespace bayeslin::detail
