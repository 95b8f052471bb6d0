// One value for each time of a series: the median of those of its rows.
#pragma once

#include <utility>

#include "bayeslin/detail/core/ranks.hpp"
#include "bayeslin/detail/noise/row_table.hpp"

namespace bayeslin::detail {

struct TimeMedians {
  /// Of the rows of a `sorted` table in this `range`, which are one series, but for those that are `left_out`.
  TimeMedians(const RowTable& sorted, std::pair<Index, Index> range, FunctionRef<bool(Index)> left_out,
              FunctionRef<double(Index)> value) {
    for (Index i = range.first; i < range.second; ++i) {
      if (left_out(i)) continue;
      if (rows.empty() || sorted.times[i] != sorted.times[rows.back()]) starts.push_back(rows.size());
      rows.push_back(i);
    }
    starts.push_back(rows.size());
    for (Index k = 0; k + 1 < starts.size(); ++k) {
      List<double> own;
      for (const Index i : rows_of(k, k + 1)) own.push_back(value(i));
      medians.push_back(median_of(std::move(own)));
      times.push_back(sorted.times[rows[starts[k]]]);
    }
  }

  /// Those of the times from the `first` up to the `end`.
  [[nodiscard]] List<Index> rows_of(Index first, Index end) const {
    return {rows.begin() + starts[first], rows.begin() + starts[end]};
  }

  List<Index> rows;
  List<Index> starts;  // The place among those of each time's first, and then the end.
  List<double> times;
  List<double> medians;
};

}  // namespace bayeslin::detail
