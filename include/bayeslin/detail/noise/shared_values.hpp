// The fitted values that a spread follows beside groups or a series, where they rest on a few noisy rows each.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "bayeslin/detail/core/ranks.hpp"
#include "bayeslin/detail/noise/pacing.hpp"
#include "bayeslin/detail/noise/process.hpp"

namespace bayeslin::detail {

/// The curve of the basis plus the shared noise, by the caller's indices.
struct SharedValues {
  /// With that noise as the other rows show it. A spread is learned from these, since a value that had a part of the
  /// row's own noise would seem to foretell its size. The coefficients are held: to leave the row out of those too
  /// would give groups of one row values that differ by nothing but their own noise.
  List<double> by_others;
  List<double> by_all;
  List<double> by_earlier;  // As the earlier rows of a paced series foretell it; otherwise empty.
  double blur = 0;          // The standard error of `by_others`, in a row where it is well known.

  /// @param paced the rows of such a series in order, or null.
  SharedValues(const Rows& rows, const Process& process, const Estimate& fit, Real s2, const RowTable* paced)
      : by_others(rows.count) {
    List<double> of_basis(paced != nullptr ? rows.count : 0);
    const WideMatrix mean = fit.central.mean(process.frame.origins());
    rows.for_each_block(process.frame.origins(), [&](RowReader& reader) {
      for (Index i = 0; i < reader.block().rows(); ++i) {
        by_others[reader.row(i)] = reader.block().columns.back().hi[i];
        if (paced != nullptr) of_basis[reader.row(i)] = static_cast<double>(curve_at(reader.block(), i, mean));
      }
    });
    by_all = by_others;
    const List<double> y = by_others;
    const Frame::Curve curve(process.frame, fit.central, 1);
    List<double> variances;
    List<double> leverages(rows.count, 1);
    process.invert(fit.learned.theta, process.read(rows),
                   [&](Index i, const double* row, double precision, double own) {
                     if (precision <= 0) return;
                     const auto pull = static_cast<double>(curve.at(row).mean);  // Entry i of V^-1 (Phi w - y).
                     const double shift = process.shifts.empty() ? 0 : process.shifts[i];
                     by_others[i] += shift + pull / precision;
                     by_all[i] += shift + pull * own;
                     leverages[i] = 1 - own * precision;
                     variances.push_back((std::max)(1 / precision - own, 0.0));
                   });
    if (!variances.empty()) blur = static_cast<double>(std::sqrt(s2 * quantile_of(variances, 0.25)));
    if (paced != nullptr) foretell(*paced, y, std::move(of_basis), leverages);
  }

 private:
  /// By exponential smoothing. A walk whose smoother gives a time the leverage h has a filter of gain 2h / (1 + h).
  void foretell(const RowTable& sorted, const List<double>& y, List<double> of_basis, const List<double>& leverages) {
    by_earlier = std::move(of_basis);
    double level = 0;
    for (Index first = 0, end = 0; first < sorted.size(); first = end) {
      end = end_of_time(sorted, first);
      const auto mean_of = [&](const List<double>& values) { return mean_over(sorted, first, end, values); };
      if (first == 0 || sorted.marks_of(first)[0] != sorted.marks_of(first - 1)[0])
        level = mean_of(by_all) - mean_of(by_earlier);
      for (Index k = first; k < end; ++k) by_earlier[sorted.rows[k]] += level;
      const double h = std::clamp(mean_of(leverages) * static_cast<double>(end - first), 0.0, 1.0);
      level += 2 * h / (1 + h) * (mean_of(y) - mean_of(by_earlier));
    }
  }
};

}  // namespace bayeslin::detail
