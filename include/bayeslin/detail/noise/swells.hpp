// Far rows of a series that rise and fall smoothly, as on a peak. A burst of bad rows starts and ends abruptly.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "bayeslin/detail/noise/miss_table.hpp"

namespace bayeslin::detail {

/// A run of rows whose misses are unusual on one side, but for single ones. Medians of three rows give its shape, so
/// that a lone blunder on it does not count.
class Swell {
 public:
  /// @param series its first row, and the one past its last. The run is given likewise.
  Swell(MissTable& misses, std::pair<Index, Index> series, Index first, Index end)
      : misses_(misses), series_(series), first_(first), end_(end), side_(misses.miss(first) > 0 ? 1 : -1) {
    for (Index i = first; i < end; ++i) height_ = (std::max)(height_, smoothed(i));
  }

  /// It has a low foot, no step of over 0.6 of its height but across a wide gap, and at most the way of two peaks.
  [[nodiscard]] bool is_smooth() const {
    if (height_ <= Tails::blunder || height_ >= MissTable::farthest_in_time) return false;
    const double duration = time_of(end_) - time_of(first_ - 1);
    const auto may_step = [&](Index i, double step, double share) {
      return step < share * height_ || step * duration < 5 * (time_of(i) - time_of(i - 1)) * height_;
    };
    double way = 0;
    for (Index i = first_; i <= end_; ++i) {
      const double step = std::abs(smoothed(i) - smoothed(i - 1));
      if (!may_step(i, step, 0.6)) return false;
      way += step;
    }
    const bool has_feet = may_step(first_, size(first_), 0.4) && may_step(end_, size(end_ - 1), 0.4);
    return has_feet && (std::min)(size(first_), size(end_ - 1)) < 0.4 * height_ && way < 4 * height_;
  }

  /// A row that stands out from it keeps only that much of its miss.
  void trust() {
    List<double> shape;
    for (Index i = first_; i < end_; ++i) shape.push_back(smoothed(i));
    for (Index i = first_; i < end_; ++i) {
      if (misses_.is_dismissed(i)) continue;
      const bool stands_out = std::abs(size(i) - shape[i - first_]) > (std::max)(0.25 * height_, Tails::blunder);
      stands_out ? misses_.explain(i, side_ * shape[i - first_]) : misses_.trust(i);
    }
  }

 private:
  [[nodiscard]] double size(Index i) const { return i < first_ || i >= end_ ? 0 : side_ * misses_.miss(i); }

  [[nodiscard]] double smoothed(Index i) const {
    const auto [low, high] = std::minmax({size(i - 1), size(i + 1)});
    return std::clamp(size(i), low, high);
  }

  [[nodiscard]] double time_of(Index i) const {
    return misses_.table.times[std::clamp(i, series_.first, series_.second - 1)];
  }

  MissTable& misses_;
  std::pair<Index, Index> series_;
  Index first_;
  Index end_;
  double side_;
  double height_ = 0;
};

/// Has Student noise believe the swells among the rows of one `series`.
inline void trust_swells(MissTable& misses, std::pair<Index, Index> series) {
  const auto side_of = [&](Index i) {
    return misses.is_dismissed(i) || std::abs(misses.miss(i)) <= MissTable::usual ? 0 : misses.miss(i) > 0 ? 1 : -1;
  };
  for (Index first = series.first, end = first; first < series.second; first = end) {
    const int side = side_of(first);
    const auto goes_on = [&](Index i) { return i < series.second && side_of(i) == side; };
    while (goes_on(end) || (side != 0 && end > first + 1 && goes_on(end + 1) && goes_on(end + 2))) ++end;
    if (side == 0 || end - first < 5) continue;
    if (Swell swell(misses, series, first, end); swell.is_smooth()) swell.trust();
  }
}

}  // namespace bayeslin::detail
