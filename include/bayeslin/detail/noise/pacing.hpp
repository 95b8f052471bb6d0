// The `Paces` of a series at all times, from those at its rows. A calm may end, so the rows at the ends of an unseen
// stretch do not set its pace alone.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "bayeslin/detail/core/ranks.hpp"
#include "bayeslin/detail/noise/paces.hpp"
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

class Pacing {
 public:
  /// By the caller's indices.
  struct OfRows {
    List<double> at{};      // At the row's own time,
    List<double> before{};  // and over the gap that reaches it.
  };

  static Paces of(const RowTable& sorted, const OfRows& given, double period) {
    return Paces(Pacing(sorted, given, period).all_);
  }

 private:
  using Stretch = Paces::Stretch;

  Pacing(const RowTable& sorted, const OfRows& given, double period) {
    List<Stretch> times;
    for (Index first = 0, end = 0; first < sorted.size(); first = end) {
      end = end_of_time(sorted, first);
      times.push_back({sorted.marks_of(first)[0], sorted.times[first], mean_over(sorted, first, end, given.at)});
      all_.push_back({times.back().series, times.back().until, mean_over(sorted, first, end, given.before)});
    }
    const History together(times);
    for (Index first = 0, end = 1; end <= times.size(); ++end) {
      if (end < times.size() && times[end].series == times[first].series) continue;
      const History own(List<Stretch>(times.begin() + first, times.begin() + end));
      widen_long_gaps(own, first);
      add_ends(own, together, first, 0.9999 * period);  // The same phase counts once.
      first = end;
    }
    double new_series = 0;
    for (const Stretch& one : times) new_series = (std::max)(new_series, one.series + 1);
    all_.push_back({new_series, 0, mean_over(sorted, 0, sorted.size(), given.at)});
  }

  /// The paces at some times, in order of time.
  class History {
   public:
    explicit History(List<Stretch> given) : times(std::move(given)), sums_(1) {
      std::sort(times.begin(), times.end(), is_earlier);
      for (const Stretch& one : times) sums_.push_back(sums_.back() + square(Real{one.pace}));
    }

    /// The quadratic mean over the times from one to another, with both; 0 if there are none. It leans to the quick
    /// times, since the inputs of an unseen stretch may put all of it among them.
    [[nodiscard]] double mean(double from = -infinity<double>(), double to = infinity<double>()) const {
      const Index first = std::lower_bound(times.begin(), times.end(), Stretch{0, from, 0}, is_earlier) - times.begin();
      const Index end = std::upper_bound(times.begin(), times.end(), Stretch{0, to, 0}, is_earlier) - times.begin();
      if (end <= first) return 0;
      const auto sum = static_cast<double>(sums_[end] - sums_[first]);  // Rounding may leave none after a long fall.
      return std::sqrt((std::max)(sum, square(times[first].pace)) / static_cast<double>(end - first));
    }

    List<Stretch> times;

   private:
    static bool is_earlier(const Stretch& a, const Stretch& b) { return a.until < b.until; }

    Reals sums_;  // Of the squares before each time.
  };

  /// A gap that exceeds the median by d has at least the mean pace of about 3 d before it. The factors are
  /// irrational, so that no rounding of evenly spaced times can decide anything.
  /// @param first the place in `all_` of the first time of the series.
  void widen_long_gaps(const History& own, Index first) {
    List<double> gaps;
    for (Index k = 1; k < own.times.size(); ++k) gaps.push_back(own.times[k].until - own.times[k - 1].until);
    const double usual = gaps.empty() ? 0 : median_of(gaps);
    for (Index k = 0; k < gaps.size(); ++k) {
      const double from = own.times[k].until;
      double& pace = all_[first + k + 1].pace;
      if (gaps[k] > std::sqrt(2.0) * usual)
        pace = (std::max)(pace, own.mean(from - pi<double> * (gaps[k] - usual), from));
    }
  }

  /// Beyond either end, a series has at least the pace there, and the mean over the nearest fifth of its times or
  /// `period`. It also has its whole mean, changed as that of all the series `together` changes where it has no rows.
  void add_ends(const History& own, const History& together, Index first, double period) {
    const auto ever = infinity<double>();
    const Stretch& start = own.times[0];
    const Stretch& end = own.times.back();
    const Index fifth = (own.times.size() - 1) / 5;
    const double early = own.mean(-ever, (std::max)(own.times[fifth].until, start.until + period));
    const double late = own.mean((std::min)(own.times[own.times.size() - 1 - fifth].until, end.until - period));
    const double whole = own.mean();
    const double share = whole / together.mean(start.until, end.until);
    const double after = std::nextafter(end.until, ever);
    const double entry = all_[first].pace =
        (std::max)({start.pace, early, share * together.mean(-ever, std::nextafter(start.until, -ever))});
    all_.push_back({start.series, std::nextafter(together.times[0].until, -ever), (std::max)(entry, whole)});
    all_.push_back({end.series, after, (std::max)({end.pace, late, whole, share * together.mean(after)})});
  }

  List<Stretch> all_;  // One for each time, as the rows are sorted, and then those beyond the ends.
};

}  // namespace bayeslin::detail
