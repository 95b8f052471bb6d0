// Takes from a column its slow part: what is left of it when each period of a season is averaged.
#pragma once

#include <algorithm>
#include <utility>

#include "bayeslin/detail/noise/latent_process.hpp"

namespace bayeslin::detail {

/// Columns are in the order of the rows of the process.
class RunningMeans {
 public:
  using Range = std::pair<Index, Index>;  // The first row of a series, and the one after its last.

  explicit RunningMeans(const LatentProcess& process) {
    const RowTable& table = process.rows().table;
    const Season& season = process.terms().series->season;
    for (Index i = 0; i < table.size(); ++i) {
      // No row counts for more than a usual one, since the shared noise is alike in all.
      weights.push_back(std::clamp(table.weights[i] / process.terms().mean_weight, 1e-6, 1.0));
      turns.push_back(season.turns(table.times[i]));
    }
    for (Index k = 0; k < process.terms().subjects.size(); ++k)
      add_windows(series.emplace_back(process.rows().timeline->rows_of(k)), 1 / season.steps);
    middles_ = means_of(turns);
  }

  /// A column less the mean about each row. That is carried from the middle of its window to the row along the
  /// line from the first mean to the last.
  [[nodiscard]] List<double> quick_part(List<double> column) const {
    const List<double> slow = means_of(column);
    for (const auto& [first, end] : series) {
      const double apart = middles_[end - 1] - middles_[first];
      const double slope = apart > 1e-3 ? (slow[end - 1] - slow[first]) / apart : 0;
      for (Index i = first; i < end; ++i) column[i] -= slow[i] + slope * (turns[i] - middles_[i]);
    }
    return column;
  }

  /// Whether in each series a column is a line, or a single smooth bend or bump, as a power or a spline of the time is.
  /// Such a column does not follow the season, but the running means leave a little of it, which would seem to.
  [[nodiscard]] bool is_slow(const List<double>& column) const {
    return std::all_of(series.begin(), series.end(), [&](Range rows) {
      List<double> slopes;
      for (Index i = rows.first + 1; i < rows.second; ++i) {
        const double gap = turns[i] - turns[i - 1];
        if (gap == 0 && column[i] != column[i - 1]) return false;
        if (gap > 0) slopes.push_back((column[i] - column[i - 1]) / gap);
      }
      const auto [steps, swings] = changes_of(slopes);
      // The slope of a bump rises, falls and rises. So does that of an indicator, but in 4 steps at most.
      return steps == 0 || (steps > 4 && swings <= 3 && turns[rows.second - 1] - turns[rows.first] > 1.5);
    });
  }

  [[nodiscard]] double product(const List<double>& a, const List<double>& b, Range rows) const {
    double sum = 0;
    for (Index i = rows.first; i < rows.second; ++i) sum += weights[i] * a[i] * b[i];
    return sum;
  }
  [[nodiscard]] double squares(const List<double>& column) const { return product(column, column, {0, column.size()}); }

  /// The least-squares coefficient of x for y.
  [[nodiscard]] double share_of(const List<double>& x, const List<double>& y, Range rows) const {
    const double own = product(x, x, rows);
    return own > 0 ? product(x, y, rows) / own : 0;
  }

  List<double> weights;
  List<double> turns;
  List<Range> series;
  double periods = 0;  // That they cover, in all.

 private:
  /// The steps by which the values change, beyond rounding, and the runs of those that go one way.
  [[nodiscard]] static std::pair<Index, Index> changes_of(const List<double>& values) {
    double rounding = 0;
    for (const double value : values) rounding = (std::max)(rounding, 1e-4 * std::abs(value));
    Index steps = 0;
    Index swings = 0;
    double last_step = 0;
    for (Index i = 1, last = 0; i < values.size(); ++i) {
      const double step = values[i] - values[last];
      if (std::abs(step) <= rounding) continue;
      ++steps;
      if (step * last_step <= 0) ++swings;
      last_step = step;
      last = i;
    }
    return {steps, swings};
  }

  /// A row's window is the period about it, or else the nearest whole one.
  void add_windows(Range rows, double step) {
    const auto [first, end] = rows;
    const double latest = (std::max)(turns[end - 1] + step - 1, turns[first]);
    std::pair window(first, first);
    for (Index i = first; i < end; ++i) {
      const double from = std::clamp(turns[i] - 0.5, turns[first], latest) - 0.23 * step;  // No row is on an edge.
      while (turns[window.first] < from) ++window.first;
      while (window.second < end && (window.second <= i || turns[window.second] < from + 1)) ++window.second;
      windows_.push_back(window);
    }
    periods += turns[end - 1] + step - turns[first];
  }

  [[nodiscard]] List<double> means_of(const List<double>& column) const {
    List<Real> sums(1);
    List<Real> totals(1);
    for (Index i = 0; i < column.size(); ++i) {
      sums.push_back(sums.back() + weights[i] * column[i]);
      totals.push_back(totals.back() + weights[i]);
    }
    List<double> means;
    for (const auto& [first, end] : windows_)
      means.push_back(static_cast<double>((sums[end] - sums[first]) / (totals[end] - totals[first])));
    return means;
  }

  List<Range> windows_;
  List<double> middles_;  // Of those, in turns.
};

}  // namespace bayeslin::detail
