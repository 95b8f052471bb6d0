// Times at which the level of a series may jump, by far more than its noise allows.
#pragma once

#include <algorithm>
#include <utility>

#include "bayeslin/detail/noise/record.hpp"

namespace bayeslin::detail {

/// The sd with which a 95% interval passes this `distance` by a fifth.
inline double sd_reaching(double distance) { return 0.6 * distance; }

struct Jumps {
  struct Jump {
    double series;
    double time;  // The first at which the level is the new one.
    double sd;    // In units of s.
  };

  static Jumps load(const Record& record) {
    Jumps jumps;
    const List<double> numbers = record.has("jumps") ? record.get("jumps") : List<double>();
    Record::require(numbers.size() % 3 == 0, "jumps");
    for (Index k = 0; k < numbers.size(); k += 3) jumps.all.push_back({numbers[k], numbers[k + 1], numbers[k + 2]});
    Record::require(std::is_sorted(jumps.all.begin(), jumps.all.end(), is_before), "jumps");
    return jumps;
  }

  void save(Record& record) const {
    for (const Jump& jump : all) record.numbers["jumps"].append({jump.series, jump.time, jump.sd});
  }

  /// What they add to the variance of the level after the time `from`, and up to `to`.
  [[nodiscard]] double variance(Index series, double from, double to) const {
    const auto after = [&](double time) {
      return std::upper_bound(all.begin(), all.end(), Jump{static_cast<double>(series), time, 0}, is_before);
    };
    double sum = 0;
    for (const Jump *jump = after(from), *end = after(to); jump < end; ++jump) sum += square(jump->sd);
    return sum;
  }

  static bool is_before(const Jump& a, const Jump& b) {
    return std::pair(a.series, a.time) < std::pair(b.series, b.time);
  }

  List<Jump> all;  // In that order.
};

}  // namespace bayeslin::detail
