// The doubt about a season at a phase that no row has.
//
// Where a period is no whole number of steps, or a time lies between the rows, the edge of a peak may be on either side
// of it. Nothing in the rows says which, so a prediction there must reach the heights on both sides.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>

#include "bayeslin/detail/noise/jumps.hpp"
#include "bayeslin/detail/noise/transition.hpp"

namespace bayeslin::detail {

class UnseenPhases {
 public:
  UnseenPhases() = default;

  /// @param times those of the rows.
  UnseenPhases(const Season& season, const List<double>& times) {
    if (season.details.empty()) return;
    for (const double time : times) seen_.emplace_back(season.phase(time));
    std::sort(seen_.begin(), seen_.end());
    seen_.erase(std::unique(seen_.begin(), seen_.end()), seen_.end());
  }

  /// If a prediction at this time is in doubt, returns the number of its gap between phases, and sets the h whose h'x
  /// is the sd that this adds.
  ///
  /// A detail that changes by the share c of its height over the gap counts with c^2 of that height. So an interval
  /// reaches across an edge, and a smooth slope adds little. It fades in the last twentieth of the way to a seen phase.
  [[nodiscard]] std::optional<Index> doubt(const Season& season, double time, Index states, StateVector& h) const {
    if (seen_.empty()) return std::nullopt;
    const double phase = season.phase(time);
    const Index next = std::upper_bound(seen_.begin(), seen_.end(), phase) - seen_.begin();
    const double before = next > 0 ? seen_[next - 1] : seen_.back() - 1;
    const double after = next < seen_.size() ? seen_[next] : seen_[0] + 1;
    const double away = (std::min)(phase - before, after - phase);
    if (away * season.steps < 1e-6) return std::nullopt;  // It is rounding.
    const double share = sd_reaching((std::min)(20 * away / (after - before), 1.0));
    double* entry = std::fill_n(h.data(), states - season.details.size(), 0.0);
    bool any = false;
    for (const Detail& one : season.details) {
      const double change = one.shape == Detail::wave ? 0 : one.at(after, 1) - one.at(before, 1);
      *entry++ = share * change * std::abs(change) * one.height(season.age(time));
      any = any || change != 0;
    }
    return any ? std::optional(next % seen_.size()) : std::nullopt;
  }

 private:
  List<double> seen_;  // In order; none if the season has no details.
};

}  // namespace bayeslin::detail
