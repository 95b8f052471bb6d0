// A few hundred rows that stand for all, in searches that would be slow on more.
#pragma once

#include <algorithm>
#include <cmath>

#include "bayeslin/detail/core/ranks.hpp"
#include "bayeslin/detail/noise/problem.hpp"
#include "bayeslin/detail/noise/tail_scale.hpp"
#include "bayeslin/detail/pass/eigen_rows.hpp"

namespace bayeslin::detail {

/// They are spread evenly over the ranks of the residuals, which depend on no order, unit or origin.
class RowSample {
 public:
  /// @param curve any that was fitted to all the rows, about the origins of the plain sums.
  RowSample(const NoiseProblem& problem, const WideMatrix& curve)
      : rows_(problem.rows), plain_(problem.plain), places_(rows_.count, -1) {
    const List<double> all = scaled_residuals(rows_, plain_.origins, curve, 0);
    List<Index> present;
    List<double> sizes;
    List<double> y;  // A fill value can bend the curve so far that the residuals of other rows tie.
    rows_.for_each_block(plain_.origins, [&](RowReader& reader) {
      const double* targets = reader.block()[size()].hi;
      y.append(targets, targets + reader.block().rows());
      for (Index i = 0, block = reader.block().rows(); i < block; ++i)
        sizes.emplace_back(all[present.emplace_back(reader.row(i))]);
    });
    const List<Index> ranked = even_ranks(sizes, 400 + 10 * size(), y);
    for (Index k = 0; k < ranked.size(); ++k) places_[present[ranked[k]]] = k;
    given_ = List<double>(ranked.size());
    values_ = List<double>(count() * (size() + 1));
    for_each(plain_.origins, [&](Index k, RowReader& reader, Index i) {
      for (Index j = 0; j <= size(); ++j) values_[k * (size() + 1) + j] = reader.block()[j].hi[i];
      given_[k] = weight_of(reader, i);
    });
  }

  /// The number of features.
  [[nodiscard]] Index size() const { return plain_.features(); }
  [[nodiscard]] Index count() const { return given_.size(); }
  /// The features and then y.
  [[nodiscard]] const double* row(Index k) const { return values_.data() + k * (size() + 1); }

  /// Calls `use(k, reader, i)` wherever row i of a block is row k of the sample.
  void for_each(const List<double>& origins, FunctionRef<void(Index, RowReader&, Index)> use) const {
    rows_.for_each_block(origins, [&](RowReader& reader) {
      for (Index i = 0, block = reader.block().rows(); i < block; ++i) {
        if (const Index k = places_[reader.row(i)]; k >= 0) use(k, reader, i);
      }
    });
  }

  /// w^(1/2) (y - features . curve) for each row.
  [[nodiscard]] List<double> misses(const WideMatrix& curve) const {
    List<double> result(count());
    for (Index k = 0; k < count(); ++k) {
      Real miss = row(k)[size()];
      for (Index j = 0; j < size(); ++j) miss -= rounded(curve(j)) * row(k)[j];
      result[k] = static_cast<double>(std::clamp<Real>(miss * std::sqrt(given_[k]), -1e300L, 1e300L));
    }
    return result;
  }

  /// With the caller's weights multiplied by `factors`.
  [[nodiscard]] Moments sums(List<double> factors) const {
    for (Index k = 0; k < count(); ++k) factors[k] *= given_[k];
    using Values = Eigen::Map<const Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>>;
    const Values all(values_.data(), count(), size() + 1);
    Moments result = sum_columns<double>(rows_.where, "x", all.leftCols(size()), all.rightCols(1),
                                         Vector<double>::Map(factors.data(), count()));
    result.layout = plain_.layout;
    result.origins = plain_.origins;
    result.resolution = 0;
    return result;
  }

 private:
  const Rows& rows_;
  const Moments& plain_;
  List<Index> places_;   // In the sample, of each of the caller's rows; or -1.
  List<double> values_;  // Row after row.
  List<double> given_;   // The caller's weights.
};

}  // namespace bayeslin::detail
