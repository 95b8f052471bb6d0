// Far rows of a series that rise and fall smoothly, as on a peak. A burst of bad rows starts and ends abruptly.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "bayeslin/detail/noise/spikes.hpp"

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
    double way = 0;
    for (Index i = first_; i <= end_; ++i) {
      const double step = std::abs(smoothed(i) - smoothed(i - 1));
      if (!may_step(i, step, 0.6)) return false;
      way += step;
    }
    // On a calm one, a foot may be a blunder, or lie halfway up.
    const bool calm = is_calm();
    const double left = calm ? smoothed(first_) : size(first_);
    const double right = calm ? smoothed(end_ - 1) : size(end_ - 1);
    const double foot = (std::min)(left, right);
    const bool rises = foot < 0.4 * height_ || (calm && foot < 0.6 * height_ - Tails::blunder / 2);
    return rises && may_step(first_, left, 0.4) && may_step(end_, right, 0.4) && way < 4 * height_;
  }

  /// A row that stands out from it keeps only that much of its miss.
  void trust() {
    List<double> excess;
    for (Index i = first_; i < end_; ++i) {
      const double jut = std::abs(size(i) - smoothed(i));
      const bool stands_out = jut > Tails::blunder && !(may_step(i, jut, 0.25) && may_step(i + 1, jut, 0.25));
      const double spike = spike_at(misses_, series_, i);
      excess.push_back(spike != 0 ? spike : stands_out ? side_ * (size(i) - smoothed(i)) : 0);
    }
    for (Index i = first_; i < end_; ++i) {
      if (misses_.is_dismissed(i)) continue;
      excess[i - first_] == 0 ? misses_.trust(i) : misses_.explain(i, misses_.miss(i) - excess[i - first_]);
    }
  }

 private:
  /// Whether three of its stretches of five rows, and a third of them, follow a cubic about as closely as noise allows.
  [[nodiscard]] bool is_calm() const {
    Index calm = 0;
    for (Index i = first_; i + 5 <= end_; ++i)
      calm += std::abs(FourthDifference(misses_, i).value) < (std::max)(1.5, height_ / 30) ? 1 : 0;
    return calm >= 3 && 3 * calm >= end_ - first_ - 4;
  }

  /// Whether a `step` up to row i is under this `share` of its height, or is across a wide gap.
  [[nodiscard]] bool may_step(Index i, double step, double share) const {
    const double duration = time_of(end_) - time_of(first_ - 1);
    return step < share * height_ || step * duration < 5 * (time_of(i) - time_of(i - 1)) * height_;
  }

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
