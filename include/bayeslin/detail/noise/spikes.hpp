// A lone blunder on a smooth stretch of a series, which may be far steeper than the blunder is large.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "bayeslin/detail/noise/miss_table.hpp"

namespace bayeslin::detail {

/// The divided difference of the misses of `count` rows, which is 0 on any polynomial in time of degree count - 2.
struct Difference {
  Difference(const MissTable& misses, Index first, Index count) : weights(count, 1) {
    const double* times = &misses.table.times[first];
    const double span = times[count - 1] > times[0] ? times[count - 1] - times[0] : 1;
    for (Index j = 0; j < count; ++j) {
      for (Index k = 0; k < count; ++k) {  // Equal times are moved a little apart.
        if (k != j) weights[j] /= (times[j] - times[k]) / span + 1e-6 * static_cast<double>(j - k);
      }
    }
    const double norm = std::sqrt(inner(weights, weights));
    for (Index j = 0; j < count; ++j) value += (weights[j] /= norm) * misses.miss(first + j);
  }

  List<double> weights;  // Their squares sum to 1, so on noise it is as large as one miss.
  double value = 0;
};

/// Whether row i is a true corner, and has no such `excess`. A blunder misses the parabola through the three rows on
/// each side by about that. The top of a cusp is near both, and the first row after a jump is near one and beyond the
/// other.
/// @param series its first row, and the one past its last.
inline bool is_corner(const MissTable& misses, std::pair<Index, Index> series, Index i, double excess) {
  if (i - 3 < series.first || i + 4 > series.second) return false;
  const auto side = [&](Index first) {  // Its miss over the excess, and the precision of that.
    const Difference difference(misses, first, 4);
    const double expected = difference.weights[i - first] * excess;
    return std::pair(difference.value / expected, square(expected));
  };
  const auto [low, high] = std::minmax({side(i - 3), side(i)});
  const double precision = low.second + high.second;
  const double mean = (low.first * low.second + high.first * high.second) / precision;
  return (precision > 4 && 3 * mean < 1) || (low.second > 2 && 3 * low.first < 1 && high.first > 1.5);
}

/// The change in the miss of row i that leaves its surroundings the smoothest, if that is over 5 scales and
/// takes most of their roughness away; or else 0. The top of a narrow peak leaves about half.
inline double spike_at(const MissTable& misses, std::pair<Index, Index> series, Index i) {
  double roughness = 0;  // The sum of the squares of the fourth differences.
  double product = 0;
  double share = 0;
  for (Index from = (std::max)(i - 5, series.first); from <= (std::min)(i + 1, series.second - 5); ++from) {
    const Difference difference(misses, from, 5);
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
