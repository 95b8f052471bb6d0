// Values by their ranks, without sorting them all.
#pragma once

#include <algorithm>
#include <cmath>

#include "bayeslin/detail/core/floating.hpp"
#include "bayeslin/detail/core/list.hpp"

namespace bayeslin::detail {

/// The value that has this share of `values` below it. They are reordered.
inline double quantile_of(List<double>& values, double share) {
  const double place = share * static_cast<double>(values.size() - 1);
  const auto below = values.begin() + static_cast<Index>(place);
  std::nth_element(values.begin(), below, values.end());
  const double past = place - std::floor(place);
  return past == 0 ? *below : (1 - past) * *below + past * *std::min_element(below + 1, values.end());
}

inline double median_of(List<double> values) { return quantile_of(values, 0.5); }

/// One of the `values`, even if their number is even.
inline double upper_median_of(List<double> values) {
  std::nth_element(values.begin(), values.begin() + values.size() / 2, values.end());
  return values[values.size() / 2];
}

/// The places of at most `count` of these finite `keys`, in rising order: those in the middle of so many equal
/// stretches of ranks. The keys are counted into bins, and only the bins that hold such a rank are sorted.
/// @param ties orders places whose keys are equal.
inline List<Index> even_ranks(const List<double>& keys, Index count, const List<double>& ties) {
  const Index all = keys.size();
  count = (std::min)(count, all);
  List<double> probes;
  for (Index i = 0; i < all; i += 1 + all / 256) probes.push_back(keys[i]);
  if (probes.empty()) return {};
  const double low = quantile_of(probes, 0.02);
  const double width = quantile_of(probes, 0.98) - low;
  const Index last = all / 16;
  const double scale = is_finite(width) && width > 1e-290 ? static_cast<double>(last) / width : 0;
  const auto bin_of = [&](double key) {
    return scale > 0 ? static_cast<Index>(std::clamp((key - low) * scale, 0.0, static_cast<double>(last))) : 0;
  };
  List<Index> sizes(last + 1);
  for (const double key : keys) ++sizes[bin_of(key)];

  List<char> wanted(last + 1);
  List<Index> result;  // At first, the ranks among the keys of the wanted bins.
  for (Index bin = 0, passed = 0, skipped = 0; bin <= last; ++bin) {
    passed += sizes[bin];
    while (result.size() < count) {
      const Index rank = all * (2 * result.size() + 1) / (2 * count);
      if (rank >= passed) break;
      result.push_back(rank - skipped);
      wanted[bin] = 1;
    }
    if (wanted[bin] == 0) skipped += sizes[bin];
  }
  List<Index> places;
  for (Index i = 0; i < all; ++i) {
    if (wanted[bin_of(keys[i])] != 0) places.emplace_back(i);
  }
  std::sort(places.begin(), places.end(),
            [&](Index a, Index b) { return keys[a] != keys[b] ? keys[a] < keys[b] : ties[a] < ties[b]; });
  for (Index& rank : result) rank = places[rank];
  return result;
}

/// The values at those places.
inline List<double> at_even_ranks(const List<double>& values, Index count) {
  List<double> result;
  for (const Index i : even_ranks(values, count, values)) result.push_back(values[i]);
  return result;
}

}  // namespace bayeslin::detail
