// Widens the forecasts of a series that goes on bending one way, as one that grows exponentially does.
//
// A slope that wanders is as likely to fall next as to rise. If the latest innovations have one sign, the series has
// kept outrunning such forecasts, and may well go on. Its steps beyond the rows are then given a greater pace.
#pragma once

#include <algorithm>
#include <cmath>

#include "bayeslin/detail/noise/innovations.hpp"

namespace bayeslin::detail {

/// That pace for each series, over the usual one; or empty if all are 1, as they are unless the fit bends or cycles.
inline List<double> haste_of(const LatentProcess& process, const Estimate& fit) {
  const Reals sizes = process.terms().sizes(fit.learned.theta);
  const auto s2 = static_cast<double>(Estimate(fit.central, fit.assumptions).noise.variance);
  if (s2 == 0 || sizes[SerialSettings::slope_walk] + sizes[SerialSettings::cycle] == 0) return {};
  const List<double> innovations = innovations_of(process, fit);
  List<double> all;
  for (Index series = 0; series < process.terms().subjects.size(); ++series) {
    const auto [first, end] = process.rows().timeline->rows_of(series);
    List<double> own;
    for (Index i = first; i < end; i = end_of_time(process.rows().table, i)) own.push_back(innovations[i]);
    double sum = 0;
    double run = 0;  // The largest sum of the last few or more, in its standard errors.
    const Index most = std::min<Index>(own.size() / 2, 24);
    for (Index count = 1; count <= most; ++count) {
      sum += own[own.size() - count];
      if (count >= std::clamp<Index>(most, 3, 6))
        run = (std::max)(run, std::abs(sum) / std::sqrt(static_cast<double>(count) * s2));
    }
    // The steps grow by that factor, or by a share of it while chance could explain the run. One series among
    // quieter ones has a longer run than any alone can, and its curve lags too, so there they grow by more.
    all.push_back(1 + std::clamp(run - 1.8, 0.0, 1.0) * (square(run) * (std::max)(run / 3.5, 1.0) - 1));
  }
  return *std::max_element(all.begin(), all.end()) > 1 ? all : List<double>();
}

}  // namespace bayeslin::detail
