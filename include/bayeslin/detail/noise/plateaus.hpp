// The stretches of a series that stay far from the curve, between two large steps or the ends.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "bayeslin/detail/noise/miss_table.hpp"

namespace bayeslin::detail {

class Plateaus {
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
  Plateaus(const MissTable& misses, std::pair<Index, Index> range) {
    for (Index i = range.first; i < range.second; ++i) {
      if (misses.is_dismissed(i)) continue;
      if (rows_.empty() || misses.table.times[i] != misses.table.times[rows_.back()]) starts_.push_back(rows_.size());
      rows_.push_back(i);
    }
    starts_.push_back(rows_.size());
    for (Index k = 0; k + 1 < starts_.size(); ++k) {
      List<double> own;
      for (Index j = starts_[k]; j < starts_[k + 1]; ++j) own.push_back(misses.miss(rows_[j]));
      medians_.push_back(median_of(std::move(own)));
      times_.push_back(misses.table.times[rows_[starts_[k]]]);
    }
    for (Index from = 0, to = 1; medians_.size() >= 3 && from < medians_.size(); from = to++) {
      while (to < medians_.size() && !is_step(level(to - 1), level(to))) ++to;
      add_if_far(from, to);
    }
  }

  /// The rows of the times that are no blunders, though most of the seven around them are.
  [[nodiscard]] Set among_blunders() const {
    Set found;
    const auto is_blunder = [](double miss) { return std::abs(miss) > Tails::blunder; };
    for (Index k = 0; medians_.size() >= 7 && k < medians_.size(); ++k) {
      const double* seven = &medians_[std::clamp<Index>(k - 3, 0, medians_.size() - 7)];
      if (!is_blunder(medians_[k]) && std::count_if(seven, seven + 7, is_blunder) > 3)
        found.append(rows_.begin() + starts_[k], rows_.begin() + starts_[k + 1]);
    }
    return found;
  }

  /// The size of the larger of the last two misses, if they are blunders on one side; or else 0.
  [[nodiscard]] double last_misses() const {
    if (medians_.size() < 3) return 0;
    const auto [low, high] = std::minmax(medians_.back(), medians_[medians_.size() - 2]);
    return low > Tails::blunder ? high : high < -Tails::blunder ? -low : 0;
  }

  List<Plateau> all;  // In order of time.

 private:
  /// At time k. As the median of three, it passes over a lone blunder.
  [[nodiscard]] double level(Index k) const {
    const double* three = &medians_[std::clamp<Index>(k - 1, 0, medians_.size() - 3)];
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
      if (k > from) steps.push_back(std::abs(medians_[k] - medians_[k - 1]));
      agreeing += agrees(medians_[k] - level(k), level(k)) ? 1 : 0;
    }
    const double size = median_of(std::move(sizes));
    if (agreeing < 3 || size < 4) return;
    Plateau plateau{{rows_.begin() + starts_[from], rows_.begin() + starts_[to]},
                    {},
                    size,
                    median_of(std::move(steps)),
                    to - from,
                    from == 0,
                    to == medians_.size()};
    for (Index k = from; k < to; ++k) plateau.levels.resize(starts_[k + 1] - starts_[from], level(k));
    plateau.is_abrupt = (plateau.is_first || 2 * std::abs(level(from - 1)) < size) &&
                        (plateau.is_last || 2 * std::abs(level(to)) < size);
    const double length = times_[to - 1] - times_[from];
    const auto follows_gap = [&](Index k) {
      return k > 0 && k < times_.size() && times_[k] - times_[k - 1] > 1.01 * length;
    };
    if (follows_gap(from) || follows_gap(to)) plateau.bursts = stretches(3.01 * length);
    all.push_back(std::move(plateau));
  }

  /// The fewest of this `length` that hold all the times.
  [[nodiscard]] Index stretches(double length) const {
    Index count = 0;
    for (const double* time = times_.begin(); time != times_.end(); ++count)
      time = std::upper_bound(time, times_.end(), *time + length);
    return count;
  }

  Set rows_;
  List<Index> starts_;  // The place among those of each time's first, and then the end.
  List<double> times_;
  List<double> medians_;  // Of the misses at each time.
};

}  // namespace bayeslin::detail
