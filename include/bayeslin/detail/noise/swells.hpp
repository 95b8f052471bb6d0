// Far rows of a series that rise or fall smoothly, as on a peak. A burst of bad rows starts and ends abruptly.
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
    List<double> gaps;
    double lowest = height_;
    for (Index i = first; i <= end; ++i) {
      gaps.push_back(time_of(i) - time_of(i - 1));
      top_duration_ += 2 * (std::max)(smoothed(i), smoothed(i - 1)) > height_ ? gaps.back() : 0;
      if (2 * smoothed(i) > height_) lowest = (std::min)(lowest, smoothed(i));
    }
    if (height_ - lowest < (std::max)(0.2 * height_, Tails::blunder)) top_duration_ = time_of(end) - time_of(first - 1);
    usual_gap_ = median_of(std::move(gaps));
  }

  /// It has a low foot, rows on its flanks, and at most the way of two peaks. No step is over 0.6 of its height but
  /// across a wide gap; or it is calm, and only its rise or only its fall is sudden, as after a dose.
  [[nodiscard]] bool is_smooth() const {
    if (height_ <= Tails::blunder || height_ >= MissTable::farthest_in_time) return false;
    const bool calm = is_calm();  // Then a foot may be a blunder, or lie halfway up.
    const double left = calm ? smoothed(first_) : size(first_);
    const double right = calm ? smoothed(end_ - 1) : size(end_ - 1);
    const double foot = (std::min)(left, right);
    if (foot >= 0.4 * height_ && (!calm || foot >= 0.6 * height_ - Tails::blunder / 2)) return false;
    double way = 0;
    Index on_flanks = 0;
    for (Index i = first_; i <= end_; ++i) {
      way += std::abs(smoothed(i) - smoothed(i - 1));
      on_flanks += smoothed(i) > 0.08 * height_ && smoothed(i) < 0.9 * height_ ? 1 : 0;
    }
    if (way >= 4 * height_ || on_flanks < 2) return false;
    if (calm && (is_gradual(1, 0.3) || is_gradual(-1, 0.3))) return true;
    return is_gradual(1, 0.6) && is_gradual(-1, 0.6) && may_step(first_, left, 0.4) && may_step(end_, right, 0.4);
  }

  /// A row that stands out from it keeps only that much of its miss. The usual rows at its feet are believed too, or
  /// the curve would cut the corner of a sudden rise.
  void trust() {
    const Index first = (std::max)(first_ - 3, series_.first);
    const Index end = (std::min)(end_ + 3, series_.second);
    List<double> excess;
    for (Index i = first; i < end; ++i) excess.push_back(excess_at(i));
    for (Index i = first; i < end; ++i) {
      if (misses_.is_dismissed(i)) continue;
      const double own = excess[i - first];
      own == 0 ? misses_.trust(i) : misses_.explain(i, misses_.miss(i) - own);
    }
  }

 private:
  /// The part of a miss that it does not explain, if that is a blunder's; or else 0.
  [[nodiscard]] double excess_at(Index i) const {
    if (i < first_ || i >= end_) return std::abs(misses_.miss(i)) > MissTable::usual ? misses_.miss(i) : 0;
    const double jut = std::abs(size(i) - smoothed(i));
    const bool stands_out = jut > Tails::blunder && !(may_step(i, jut, 0.25) && may_step(i + 1, jut, 0.25));
    const double spike = spike_at(misses_, series_, i);
    const double excess = spike == 0 && stands_out ? side_ * (size(i) - smoothed(i)) : spike;
    return excess == 0 || is_corner(misses_, series_, i, excess) ? 0 : excess;
  }

  /// Whether three of its stretches of five rows, and a third of them, follow a cubic about as closely as noise allows.
  [[nodiscard]] bool is_calm() const {
    Index calm = 0;
    for (Index i = first_; i + 5 <= end_; ++i)
      calm += std::abs(Difference(misses_, i, 5).value) < (std::max)(1.5, height_ / 30) ? 1 : 0;
    return calm >= 3 && 3 * calm >= end_ - first_ - 4;
  }

  /// Whether it `may_step` wherever it rises, for a `direction` of 1, or falls.
  [[nodiscard]] bool is_gradual(double direction, double share) const {
    for (Index i = first_; i <= end_; ++i) {
      if (!may_step(i, direction * (smoothed(i) - smoothed(i - 1)), share)) return false;
    }
    return true;
  }

  /// Whether a `step` up to row i is under this `share` of its height, or is across a wide gap. Long tails
  /// must not make an unusual gap seem short.
  [[nodiscard]] bool may_step(Index i, double step, double share) const {
    const double gap = time_of(i) - time_of(i - 1);
    const double duration = gap > 1.5 * usual_gap_ ? top_duration_ : time_of(end_) - time_of(first_ - 1);
    return step < share * height_ || step * duration < 5 * gap * height_;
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
  double top_duration_ = 0;  // That of its upper half; or of the whole, if that half is as level as a burst.
  double usual_gap_ = 0;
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
