// How fast a series drifts at each time, where that grows with its spread: a factor on the variance of each step of
// its lingering terms.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "bayeslin/detail/noise/record.hpp"
#include "bayeslin/detail/noise/row_table.hpp"

namespace bayeslin::detail {

/// The end of the rows that share the series and the time of row `first`. Mark 0 is the number of a series.
inline Index end_of_time(const RowTable& sorted, Index first) {
  Index end = first + 1;
  while (end < sorted.size() && sorted.times[end] == sorted.times[first] &&
         sorted.marks_of(end)[0] == sorted.marks_of(first)[0])
    ++end;
  return end;
}

/// The mean over those rows of `values` that are by the caller's indices.
inline double mean_over(const RowTable& sorted, Index first, Index end, const List<double>& values) {
  double sum = 0;
  for (Index k = first; k < end; ++k) sum += values[sorted.rows[k]];
  return sum / static_cast<double>(end - first);
}

class Paces {
 public:
  /// 1 at all times.
  Paces() = default;

  /// By the caller's indices.
  struct OfRows {
    List<double> at{};      // At the row's own time,
    List<double> before{};  // and over the gap that reaches it.
  };

  /// The first row of a series may be in a trough, so up to it the pace is no less than the mean over the first fifth
  /// of its times, or over its first `period`. Likewise after the last. A calm may end, so there it is no less than the
  /// mean over all its times either, grown as that of all the series grows after it has stopped.
  Paces(const RowTable& sorted, const OfRows& given, double period) {
    List<Stretch> times;
    for (Index first = 0, end = 0; first < sorted.size(); first = end) {
      end = end_of_time(sorted, first);
      times.push_back({sorted.marks_of(first)[0], sorted.times[first], mean_over(sorted, first, end, given.at)});
      all_.push_back({times.back().series, times.back().until, mean_over(sorted, first, end, given.before)});
    }
    const Growth growth(times);
    for (Index first = 0, last = 0; last < times.size(); ++last) {
      if (last + 1 < times.size() && times[last + 1].series == times[last].series) continue;
      const Stretch& end = times[last];
      const double lasting = mean_from(times, last, first, infinity<double>()) * growth.after(end.until);
      all_[first].pace = (std::max)(times[first].pace, mean_from(times, first, last, period));
      all_.push_back({end.series, std::nextafter(end.until, infinity<double>()),
                      (std::max)({end.pace, mean_from(times, last, first, period), lasting})});
      first = last + 1;
    }
    std::sort(all_.begin(), all_.end(), is_before);
    const double new_series = all_.back().series + 1;  // It stands for any that has no rows.
    all_.push_back({new_series, 0, mean_over(sorted, 0, sorted.size(), given.at)});
  }

  static Paces load(const Record& record, const std::string& name) {
    Paces paces;
    const List<double> numbers = record.has(name.c_str()) ? record.get(name.c_str()) : List<double>();
    Record::require(numbers.size() % 3 == 0, "paces");
    for (Index k = 0; k < numbers.size(); k += 3) {
      Record::require(numbers[k + 2] > 0, "paces");
      paces.all_.push_back({numbers[k], numbers[k + 1], numbers[k + 2]});
    }
    Record::require(std::is_sorted(paces.all_.begin(), paces.all_.end(), is_before), "paces");
    return paces;
  }

  void save(Record& record, const std::string& name) const {
    for (const Stretch& one : all_) record.numbers[name].append({one.series, one.until, one.pace});
  }

  [[nodiscard]] bool is_even() const { return all_.empty(); }

  /// That of the gap which reaches this time.
  [[nodiscard]] double at(Index series, double time) const {
    if (is_even()) return 1;
    const Stretch place{static_cast<double>(series), time, 0};
    const Stretch* next = std::lower_bound(all_.begin(), all_.end(), place, is_before);
    return (next == all_.end() || (next != all_.begin() && next->series != place.series) ? next - 1 : next)->pace;
  }

  /// The least and the largest.
  [[nodiscard]] std::pair<double, double> range() const {
    const auto [least, most] = std::minmax_element(all_.begin(), all_.end(),
                                                   [](const Stretch& a, const Stretch& b) { return a.pace < b.pace; });
    return {least->pace, most->pace};
  }

 private:
  /// It starts where the one before ends. The last of a series has no end.
  struct Stretch {
    double series;
    double until;
    double pace;
  };

  static bool is_before(const Stretch& a, const Stretch& b) {
    return std::pair(a.series, a.until) < std::pair(b.series, b.until);
  }

  /// The mean pace from one `end` of a series toward the `other`: over a fifth of its times, and at least a `period`.
  static double mean_from(const List<Stretch>& times, Index end, Index other, double period) {
    const Index gaps = std::abs(other - end);
    double sum = 0;
    Index count = 0;
    for (; count <= gaps; ++count) {
      const Stretch& one = times[other > end ? end + count : end - count];
      if (5 * count > gaps && std::abs(one.until - times[end].until) >= period) break;
      sum += one.pace;
    }
    return sum / static_cast<double>(count);
  }

  /// Of the mean pace of all the series together.
  class Growth {
   public:
    explicit Growth(List<Stretch> times) : sums_(std::move(times)) {
      std::sort(sums_.begin(), sums_.end(), is_earlier);
      for (Index k = 1; k < sums_.size(); ++k) sums_[k].pace += sums_[k - 1].pace;
    }

    /// That after one of the times, over that up to it; or 1 if that is more.
    [[nodiscard]] double after(double time) const {
      const Index past = std::upper_bound(sums_.begin(), sums_.end(), Stretch{0, time, 0}, is_earlier) - sums_.begin();
      if (past == sums_.size()) return 1;
      const double so_far = sums_[past - 1].pace;
      const double later = (sums_.back().pace - so_far) / static_cast<double>(sums_.size() - past);
      return (std::max)(later / so_far * static_cast<double>(past), 1.0);
    }

   private:
    static bool is_earlier(const Stretch& a, const Stretch& b) { return a.until < b.until; }

    List<Stretch> sums_;  // In order of time, each with the sum of the paces so far.
  };

  List<Stretch> all_;  // In order of series and time.
};

}  // namespace bayeslin::detail
