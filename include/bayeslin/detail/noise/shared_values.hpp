// The fitted values that a spread follows beside groups or a series, where they rest on a few noisy rows each.
#pragma once

#include <algorithm>
#include <cmath>

#include "bayeslin/detail/core/ranks.hpp"
#include "bayeslin/detail/noise/process.hpp"

namespace bayeslin::detail {

/// The curve of the basis plus the shared noise, by the caller's indices.
struct SharedValues {
  /// With that noise as the other rows show it. A spread is learned from these, since a value that had a part of the
  /// row's own noise would seem to foretell its size. The coefficients are held: to leave the row out of those too
  /// would give groups of one row values that differ by nothing but their own noise.
  List<double> by_others;
  List<double> by_all;
  double blur = 0;  // The standard error of the former, in a row where it is well known.

  SharedValues(const Rows& rows, const Process& process, const Estimate& fit, Real s2) : by_others(rows.count) {
    rows.for_each_block(process.frame.origins(), [&](RowReader& reader) {
      for (Index i = 0; i < reader.block().rows(); ++i) by_others[reader.row(i)] = reader.block().columns.back().hi[i];
    });
    by_all = by_others;
    const Frame::Curve curve(process.frame, fit.central, 1);
    List<double> variances;
    process.invert(fit.learned.theta, process.read(rows),
                   [&](Index i, const double* row, double precision, double own) {
                     if (precision <= 0) return;
                     const auto pull = static_cast<double>(curve.at(row).mean);  // Entry i of V^-1 (Phi w - y).
                     const double shift = process.shifts.empty() ? 0 : process.shifts[i];
                     by_others[i] += shift + pull / precision;
                     by_all[i] += shift + pull * own;
                     variances.push_back((std::max)(1 / precision - own, 0.0));
                   });
    if (!variances.empty()) blur = static_cast<double>(std::sqrt(s2 * quantile_of(variances, 0.25)));
  }
};

}  // namespace bayeslin::detail
