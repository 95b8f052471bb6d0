// Far rows of a series that rise and fall smoothly, as on a peak. A burst of bad rows starts and ends abruptly.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "bayeslin/detail/noise/miss_table.hpp"

namespace bayeslin::detail {

/// The rows of a `run`, whose misses are all unusual on one side, that lie on a swell; none if it is no swell. That has
/// no step of over 0.6 of its height, and little more way up and down than one peak. Medians of three rows judge that,
/// so a lone blunder on it does not count.
inline MissTable::Set rows_on_swell(const MissTable& misses, const MissTable::Set& run) {
  const auto size = [&](Index k) { return k < 0 || k >= run.size() ? 0 : std::abs(misses.miss(run[k])); };
  const auto smoothed = [&](Index k) {
    const auto [low, high] = std::minmax({size(k - 1), size(k + 1)});
    return std::clamp(size(k), low, high);
  };
  double height = 0;
  double steepest = 0;
  double way = 0;
  for (Index k = 0; k <= run.size(); ++k) {
    const double step = std::abs(smoothed(k) - smoothed(k - 1));
    height = (std::max)(height, smoothed(k));
    steepest = (std::max)(steepest, step);
    way += step;
  }
  const bool has_feet = (std::max)(size(0), size(run.size() - 1)) < 0.4 * height;
  const bool is_far = height > Tails::blunder && height < MissTable::farthest_in_time;
  MissTable::Set rows;
  for (Index k = 0; has_feet && is_far && steepest < 0.6 * height && way < 4 * height && k < run.size(); ++k) {
    if (std::abs(size(k) - smoothed(k)) < 0.5 * height) rows.push_back(run[k]);
  }
  return rows;
}

/// Has Student noise believe the swells among the rows of one `series`, which are its first and the one past its last.
inline void trust_swells(MissTable& misses, std::pair<Index, Index> series) {
  const auto side_of = [&](Index i) {
    return misses.is_dismissed(i) || std::abs(misses.miss(i)) <= MissTable::usual ? 0 : misses.miss(i) > 0 ? 1 : -1;
  };
  for (Index first = series.first, end = first; first < series.second; first = end) {
    const int side = side_of(first);
    while (end < series.second && side_of(end) == side) ++end;
    if (side == 0 || end - first < 5) continue;
    for (const Index i : rows_on_swell(misses, index_range(first, end - first))) misses.trust(i);
  }
}

}  // namespace bayeslin::detail
