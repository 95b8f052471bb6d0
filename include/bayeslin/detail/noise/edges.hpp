// The times at which a series jumps, and then goes on as smoothly as before.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "bayeslin/detail/noise/time_medians.hpp"

namespace bayeslin::detail {

/// The jumps from each time of a series to the next.
class Edges {
 public:
  /// @param least_scale that of a jump, such as the step of rounded readings.
  Edges(const TimeMedians& series, double least_scale) : jumps_(series.times.size()) {
    const List<double>& t = series.times;
    const List<double>& y = series.medians;
    List<double> gaps;
    for (Index k = 1; k < t.size(); ++k) gaps.push_back(t[k] - t[k - 1]);
    const double usual_gap = median_of(gaps);
    // Times that are close together would show only their noise.
    const auto slope_between = [&](Index a, Index b) { return (y[b] - y[a]) / (std::max)(t[b] - t[a], usual_gap); };
    for (Index k = 1; k < t.size(); ++k) {
      List<double> slopes;
      for (Index by = 1; by <= 3; ++by) {
        if (k > by) slopes.push_back(slope_between(k - 1 - by, k - 1));
        if (k + by < t.size()) slopes.push_back(slope_between(k, k + by));
      }
      jumps_[k] = y[k] - y[k - 1] - gaps[k - 1] * median_of(slopes);
      sizes_.push_back(std::abs(jumps_[k]) / std::sqrt((std::max)(gaps[k - 1] / usual_gap, 1.0)));
      for (double& slope : slopes) slope = std::abs(slope);
      may_have_turned_.push_back(
          gaps[k - 1] > usual_gap * 1.2 && std::abs(jumps_[k]) < 2 * gaps[k - 1] * quantile_of(slopes, 0.8) ? 1 : 0);
    }
    scale_ = (std::max)(1.48 * median_of(sizes_), least_scale);
    for (Index k = 1; k < t.size(); ++k) {
      if (is_edge(k)) edges_.push_back(k);
    }
  }

  /// From time k - 1 to time k, beyond what the slopes on both sides give.
  [[nodiscard]] double jump(Index k) const { return jumps_[k]; }

  /// The first time and the end of each stretch between opposite edges, of three times up to a fifth of them; or none
  /// if those are over a quarter of the series.
  [[nodiscard]] List<std::pair<Index, Index>> bursts() const {
    List<std::pair<Index, Index>> all;
    Index covered = 0;
    Index first = 0;
    for (const Index k : edges_) {
      const double ratio = first > 0 ? -jump(k) / jump(first) : 0;
      const bool closes = ratio > 1.0 / 3 && ratio < 3 && k - first >= 3 && 5 * (k - first) <= jumps_.size();
      if (closes) all.emplace_back(first, k);
      covered += closes ? k - first : 0;
      first = closes ? 0 : k;
    }
    if (4 * covered > jumps_.size()) all.clear();
    return all;
  }

  /// The first time after each edge that has no other within a fifth of the times, nor any large jump within two.
  [[nodiscard]] List<Index> lone_edges() const {
    List<Index> lone;
    for (Index e = 0; e < count(); ++e) {
      const Index k = edges_[e];
      const auto is_close = [&](Index other) { return 5 * std::abs(other - k) <= jumps_.size(); };
      if ((e > 0 && is_close(edges_[e - 1])) || (e + 1 < count() && is_close(edges_[e + 1]))) continue;
      bool stands = k >= 3 && k + 3 <= jumps_.size();
      for (Index j = k - 2; stands && j <= k + 2; ++j) stands = j == k || 2 * std::abs(jump(j)) < std::abs(jump(k));
      if (stands) lone.push_back(k);
    }
    return lone;
  }

  [[nodiscard]] Index count() const { return edges_.size(); }

 private:
  /// Whether a jump is far larger than is usual, in the series and nearby, and than those next to it.
  [[nodiscard]] bool is_edge(Index k) const {
    const double size = sizes_[k - 1];
    if (k < 2 || k + 1 >= jumps_.size() || !(size > 5 * scale_) || scale_ == 0 || may_have_turned_[k - 1] != 0)
      return false;
    const List<double> nearby(sizes_.begin() + std::max<Index>(k - 11, 0),
                              sizes_.begin() + (std::min)(k + 10, sizes_.size()));
    return size > 4 * 1.48 * median_of(nearby) &&
           std::abs(jump(k)) > 2 * (std::max)(std::abs(jump(k - 1)), std::abs(jump(k + 1)));
  }

  List<double> jumps_;
  List<double> sizes_;          // Of each gap's jump; less across a wide one.
  List<char> may_have_turned_;  // Whether a gap is wide, and the slopes beside it are nearly steep enough.
  double scale_ = 0;
  List<Index> edges_;  // The first time after each.
};

}  // namespace bayeslin::detail
