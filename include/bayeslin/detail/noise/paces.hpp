// How fast a series drifts at each time, where that grows with its spread: a factor on the variance of each step of
// its lingering terms.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "bayeslin/detail/noise/record.hpp"

namespace bayeslin::detail {

class Paces {
 public:
  /// It starts where the one before ends. The last of a series has no end.
  struct Stretch {
    double series;
    double until;
    double pace;
  };

  /// 1 at all times.
  Paces() = default;

  /// The last series stands for any that has no rows.
  explicit Paces(List<Stretch> all) : all_(std::move(all)) { std::sort(all_.begin(), all_.end(), is_before); }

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

  /// The same, but after the end of each series times the pace of its entry in `ends`.
  [[nodiscard]] Paces hastened(const List<Stretch>& ends) const {
    List<Stretch> all = all_;
    for (Stretch& one : all) {
      const auto series = static_cast<Index>(one.series);
      if (series < ends.size() && one.until > ends[series].until) one.pace *= ends[series].pace;
    }
    if (!is_even()) return Paces(std::move(all));
    for (const Stretch& end : ends)
      all.append({{end.series, end.until, 1}, {end.series, std::nextafter(end.until, infinity<double>()), end.pace}});
    all.push_back({static_cast<double>(ends.size()), 0, 1});
    return Paces(std::move(all));
  }

  /// The least and the largest.
  [[nodiscard]] std::pair<double, double> range() const {
    const auto [least, most] = std::minmax_element(all_.begin(), all_.end(),
                                                   [](const Stretch& a, const Stretch& b) { return a.pace < b.pace; });
    return {least->pace, most->pace};
  }

 private:
  static bool is_before(const Stretch& a, const Stretch& b) {
    return std::pair(a.series, a.until) < std::pair(b.series, b.until);
  }

  List<Stretch> all_;  // In order of series and time.
};

}  // namespace bayeslin::detail
