// The stretches of a series that stay far from the curve, between two large steps or the ends.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "bayeslin/detail/noise/miss_table.hpp"
#include "bayeslin/detail/noise/time_medians.hpp"

namespace bayeslin::detail {

class Plateaus : TimeMedians {
  using Set = MissTable::Set;

 public:
  /// It has at least three times that agree.
  struct Plateau {
    Set rows;
    List<double> levels;  // The miss that each shares with those beside it,
    double size = 0;      // and the median size of those.
    double scatter = 0;   // The median step from one time to the next.
    Index times = 0;
    bool is_first = false;  // In its series.
    bool is_last = false;
    bool is_abrupt = false;  // Whether the times beside it are under half as far out.
    Index bursts = 0;  // If it lies beside a gap that is longer than itself: how many such stretches the series has.
  };

  /// Of the rows in this `range` of the table, which are one series. Those that are dismissed do not count.
  Plateaus(const MissTable& misses, std::pair<Index, Index> range)
      : TimeMedians(
            misses.table, range, [&](Index i) { return misses.is_dismissed(i); },
            [&](Index i) { return misses.miss(i); }) {
    for (Index from = 0, to = 1; medians.size() >= 3 && from < medians.size(); from = to++) {
      while (to < medians.size() && !is_step(level(to - 1), level(to))) ++to;
      add_if_far(from, to);
    }
  }

  /// The rows of the times that are no blunders, though most of the seven around them are.
  [[nodiscard]] Set among_blunders() const {
    Set found;
    const auto is_blunder = [](double miss) { return std::abs(miss) > Tails::blunder; };
    for (Index k = 0; medians.size() >= 7 && k < medians.size(); ++k) {
      const double* seven = &medians[std::clamp<Index>(k - 3, 0, medians.size() - 7)];
      if (!is_blunder(medians[k]) && std::count_if(seven, seven + 7, is_blunder) > 3)
        found.append(rows.begin() + starts[k], rows.begin() + starts[k + 1]);
    }
    return found;
  }

  /// The size of the larger of the last two misses, if they are blunders on one side; or else 0.
  [[nodiscard]] double last_misses() const {
    if (medians.size() < 3) return 0;
    const auto [low, high] = std::minmax(medians.back(), medians[medians.size() - 2]);
    return low > Tails::blunder ? high : high < -Tails::blunder ? -low : 0;
  }

  List<Plateau> all;  // In order of time.

 private:
  /// At time k. As the median of three, it passes over a lone blunder.
  [[nodiscard]] double level(Index k) const {
    const double* three = &medians[std::clamp<Index>(k - 1, 0, medians.size() - 3)];
    return std::clamp(three[0], (std::min)(three[1], three[2]), (std::max)(three[1], three[2]));
  }

  /// Whether a row's `own` miss is small beside the `shared` one.
  static bool agrees(double own, double shared) {
    return std::abs(own) < (std::max)(MissTable::usual, std::abs(shared) / 4);
  }

  /// The difference of two misses varies about 1.5 times as much as one.
  static bool is_step(double before, double after) {
    return !agrees((after - before) / 1.5, (std::min)(std::abs(before), std::abs(after)));
  }

  void add_if_far(Index from, Index to) {
    List<double> sizes;
    List<double> steps;
    Index agreeing = 0;
    for (Index k = from; k < to; ++k) {
      sizes.push_back(std::abs(level(k)));
      if (k > from) steps.push_back(std::abs(medians[k] - medians[k - 1]));
      agreeing += agrees(medians[k] - level(k), level(k)) ? 1 : 0;
    }
    const double size = median_of(std::move(sizes));
    if (agreeing < 3 || size < 4) return;
    Plateau plateau{rows_of(from, to),   {}, size, median_of(std::move(steps)), to - from, from == 0,
                    to == medians.size()};
    for (Index k = from; k < to; ++k) plateau.levels.resize(starts[k + 1] - starts[from], level(k));
    plateau.is_abrupt = (plateau.is_first || 2 * std::abs(level(from - 1)) < size) &&
                        (plateau.is_last || 2 * std::abs(level(to)) < size);
    const double length = times[to - 1] - times[from];
    const auto follows_gap = [&](Index k) {
      return k > 0 && k < times.size() && times[k] - times[k - 1] > 1.01 * length;
    };
    if (follows_gap(from) || follows_gap(to)) plateau.bursts = stretches(3.01 * length);
    all.push_back(std::move(plateau));
  }

  /// The fewest of this `length` that hold all the times.
  [[nodiscard]] Index stretches(double length) const {
    Index count = 0;
    for (const double* time = times.begin(); time != times.end(); ++count)
      time = std::upper_bound(time, times.end(), *time + length);
    return count;
  }
};

}  // namespace bayeslin::detail
