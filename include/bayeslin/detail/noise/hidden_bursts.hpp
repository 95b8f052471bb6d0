// Bursts of bad rows that are small beside the swings of their series, which then follows them.
//
// A burst shows by its edges: the series jumps, goes on as smoothly as before, and jumps back. They are sought in what
// the basis leaves under the fit of the series, since that has explained any jump that an input makes.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "bayeslin/detail/noise/shared_climb.hpp"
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
  }

  /// From time k - 1 to time k, beyond what the slopes on both sides give.
  [[nodiscard]] double jump(Index k) const { return jumps_[k]; }

  /// The first time and the end of each stretch between opposite edges, of three times up to a fifth of them; or none
  /// if those are over a quarter of the series.
  [[nodiscard]] List<std::pair<Index, Index>> bursts() const {
    List<std::pair<Index, Index>> all;
    Index covered = 0;
    for (Index k = 1, first = 0; k < jumps_.size(); ++k) {
      if (!is_edge(k)) continue;
      const double ratio = first > 0 ? -jump(k) / jump(first) : 0;
      const bool closes = ratio > 1.0 / 3 && ratio < 3 && k - first >= 3 && 5 * (k - first) <= jumps_.size();
      if (closes) all.emplace_back(first, k);
      covered += closes ? k - first : 0;
      first = closes ? 0 : k;
    }
    if (4 * covered > jumps_.size()) all.clear();
    return all;
  }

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
};

/// Takes the rows of those bursts for blunders. Returns whether there are any that were not so already.
inline bool shed_hidden_bursts(SharedClimb& climb) {
  const LatentProcess& process = *climb.process;
  const LatentTerms& terms = process.terms();
  // Groups, a season and a gain make jumps of their own.
  if (!terms.has_times() || !terms.groupings.empty() || terms.series->season.period > 0 || terms.gain) return false;
  SharedWeights& tails = *climb.tails;
  const RowTable table = process.read(climb.problem().rows);
  const Frame::Curve curve(process.frame, climb.fit.central, 1);
  const auto is_bad = [&](Index i) { return tails.verdict(table.rows[i]) == SharedWeights::Verdict::bad; };
  const auto is_on_peak = [&](Index i) { return tails.verdict(table.rows[i]) == SharedWeights::Verdict::good; };
  const auto is_blunder = [&](Index i) { return tails.is_blunder(table.rows[i]); };
  const auto miss = [&](Index i) { return static_cast<double>(curve.mean_at(table.row(i))); };
  bool any = false;
  for (Index subject = 0; subject < terms.subjects.size(); ++subject) {
    const TimeMedians series(table, process.rows().timeline->rows_of(subject), is_bad, miss);
    if (series.times.size() < 15) continue;
    const Edges edges(series, tails.step());
    for (const auto& [first, end] : edges.bursts()) {
      const List<Index> rows = series.rows_of(first, end);
      if (std::all_of(rows.begin(), rows.end(), is_blunder) || std::any_of(rows.begin(), rows.end(), is_on_peak))
        continue;
      // The series has cut its corners, and taken the good rows there for the blunders.
      for (const Index i : series.rows_of(first - 2, end + 2)) tails.restart(table.rows[i], 1);
      climb.changes.shifts.resize(climb.problem().rows.count);
      for (Index k = 0; k < rows.size(); ++k) {  // As `MissTable::dismiss` does, every second one is mirrored.
        const Index row = table.rows[rows[k]];
        const double share = (static_cast<double>(k) + 0.5) / static_cast<double>(rows.size());
        const double height = (1 - share) * edges.jump(first) - share * edges.jump(end);
        tails.condemn(row);
        tails.restart(row, 1e3);
        tails.hold_out(row, height);
        if (k % 2 == 1) climb.changes.shifts[row] = -2 * height;
      }
      any = true;
    }
  }
  return any;
}

}  // namespace bayeslin::detail
