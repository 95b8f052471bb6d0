// A lone blunder on a smooth stretch of a series, which may be far steeper than the blunder is large.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "bayeslin/detail/noise/miss_table.hpp"

namespace bayeslin::detail {

/// The fourth divided difference of the misses of five rows, which is 0 on any cubic in time.
struct FourthDifference {
  FourthDifference(const MissTable& misses, Index first) {
    const double* times = &misses.table.times[first];
    const double span = times[4] > times[0] ? times[4] - times[0] : 1;
    for (Index j = 0; j < 5; ++j) {
      for (Index k = 0; k < 5; ++k) {  // Equal times are moved a little apart.
        if (k != j) weights[j] /= (times[j] - times[k]) / span + 1e-6 * static_cast<double>(j - k);
      }
    }
    const double norm = std::sqrt(inner(weights, weights));
    for (Index j = 0; j < 5; ++j) value += (weights[j] /= norm) * misses.miss(first + j);
  }

  List<double> weights = List<double>(5, 1);  // Their squares sum to 1, so on noise it is as large as one miss.
  double value = 0;
};

/// The change in the miss of row i that leaves its surroundings the smoothest, if that is over 5 scales and
/// takes most of their roughness away; or else 0. The top of a narrow peak leaves about half.
/// @param series its first row, and the one past its last.
inline double spike_at(const MissTable& misses, std::pair<Index, Index> series, Index i) {
  double roughness = 0;  // The sum of the squares of the fourth differences.
  double product = 0;
  double share = 0;
  for (Index from = (std::max)(i - 5, series.first); from <= (std::min)(i + 1, series.second - 5); ++from) {
    const FourthDifference difference(misses, from);
    const double own = from <= i && i < from + 5 ? difference.weights[i - from] : 0;
    roughness += square(difference.value);
    product += own * difference.value;
    share += square(own);
  }
  if (share < 0.2) return 0;  // It is 1 at even times. Between two gaps, a row may be the top of a peak.
  const double taken = square(product) / share;
  return taken > square(5.0) && taken > 0.75 * roughness ? product / share : 0;
}

}  // namespace bayeslin::detail
