// The sums of a sparse matrix of features, at the cost of its nonzeros.
#pragma once

#include <algorithm>
#include <memory>

#include "bayeslin/detail/core/reals.hpp"
#include "bayeslin/detail/pass/eigen_rows.hpp"
#include "bayeslin/detail/pass/moments.hpp"
#include "bayeslin/detail/pass/scattered_sums.hpp"

// <Eigen/SparseCore> defines it. Whoever has a sparse matrix has included it.
namespace Eigen {
template <class Derived>
class SparseMatrixBase;
}  // namespace Eigen

namespace bayeslin::detail {

/// The nonzeros of an `Eigen::SparseMatrix` or any expression of one, row by row.
struct SparseRows {
  List<Index> ends;  // Of each row.
  List<Index> columns;
  List<double> values;

  template <class Derived>
  explicit SparseRows(const Eigen::SparseMatrixBase<Derived>& x) : ends(x.rows()) {
    using Plain = typename Derived::PlainObject;
    const auto& plain = x.derived().eval();
    const auto for_each = [&](const auto& use) {
      for (Index outer = 0; outer < plain.outerSize(); ++outer) {
        for (typename Plain::InnerIterator entry(plain, outer); entry; ++entry) use(entry);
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
  }

  [[nodiscard]] Index begin(Index i) const { return i > 0 ? ends[i - 1] : 0; }

  /// Fills the sums of `moments`, whose features are these columns, after a 1 if it has one more.
  void sum(Where where, Index inputs, const List<double>& y, const List<double>& weights, Moments& moments) const {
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
      if (!is_finite(y[i])) refuse_value(where, {"y(", i, ") is ", y[i], ", which is not finite"});
      runs.clear();
      if (size > inputs) put(0, 1);
      for (Index k = begin(i); k < ends[i]; ++k) {
        if (!is_finite(values[k]))
          refuse_value(where, {"x(", i, ", ", columns[k], ") is ", values[k], ", which is not finite"});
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

 private:
  [[noreturn]] static void refuse_range(Where where) {
    refuse_value(where, {"sparse data must have weighted columns of a size from 1e-45 to 1e45; rescale them"});
  }
};

}  // namespace bayeslin::detail
