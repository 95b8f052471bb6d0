// The centres and the scales of the inputs in which groups have slopes.
//
// They are those of the median group, since the priors and the start of the search follow them, and one long group must
// not decide those. Rows count by their weights, so that a group's offset and slopes have unrelated errors of one size.
#pragma once

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include "bayeslin/detail/core/ranks.hpp"
#include "bayeslin/detail/noise/latent_terms.hpp"

namespace bayeslin::detail {

/// It only borrows its members, and so lives for one question.
struct SlopeInputs {
  const Rows& rows;
  const List<double>& origins;
  const List<double>& factors;  // Of the weights; empty for none.
  bool robustly;                // Whether a few far rows must not decide them either.

  void standardize(Grouping& grouping) const {
    for (Index k = 0; k < grouping.centres.size(); ++k) {
      const Index column = grouping.settings.slopes[k];
      const List<Seen> groups = seen_in(Levels(grouping.settings.labels), column);
      List<double> means;
      List<double> still;  // Those of the groups in which it does not vary.
      List<Index>& sloped_levels = grouping.sloped_levels.emplace_back();
      for (const Seen& seen : groups) {
        seen.squares == 0 ? still.push_back(seen.mean) : sloped_levels.push_back(means.size());
        means.push_back(seen.mean);
      }
      const double centre = median_of(means);
      List<double> spreads;
      for (const Seen& seen : groups) {
        const double spread = std::sqrt(seen.squares / seen.weight + square(seen.mean - centre));
        if (spread > 1e-15 * std::abs(centre)) spreads.push_back(spread);
      }
      const Index sloped = sloped_levels.size();
      if (spreads.empty())
        refuse_value(rows.where, {"column ", column,
                                  " of x is constant, so no group has a slope in it; leave it out of with_slopes"});
      const bool rest_tie = !still.empty() && std::count(still.begin(), still.end(), still[0]) == still.size();
      if ((sloped == 1 && rest_tie) || (spreads.size() == 1 && groups.size() > 1))
        refuse_value(rows.where,
                     {"column ", column, " of x is the same in all the groups but one, so nothing tells how much ",
                      "their slopes in it differ; leave it out of with_slopes"});
      grouping.centres[k] = grouping.settings.correlated ? centre : 0;
      grouping.scales[k] = median_of(spreads);
    }
  }

 private:
  struct Seen {
    double weight = 0;
    double mean = 0;
    double squares = 0;  // About it.
  };

  /// A column of x in each of the `levels`.
  [[nodiscard]] List<Seen> seen_in(Levels levels, Index column) const {
    List<Seen> groups;
    const auto usual = robustly ? usual_range(column) : std::pair(-infinity<double>(), infinity<double>());
    rows.for_each_block(origins, [&](RowReader& reader) {
      List<const double*> columns(rows.inputs);
      for (const Index label : levels.columns) columns[label] = reader.input(label);
      const double* x = reader.input(column);
      for (Index i = 0; i < reader.block().rows(); ++i) {
        if (!is_finite(x[i])) LatentTerms::check_input(rows.where, reader.row(i), column, x[i], "slope's input");
        const Index level = levels.add([&](Index j) { return is_finite(columns[j][i]) ? columns[j][i] : 0; });
        Seen& seen = level < groups.size() ? groups[level] : groups.emplace_back();
        const double step = std::clamp(x[i], usual.first, usual.second) - seen.mean;
        const double weight = (std::max)(weight_of(reader, i) * (factors.empty() ? 1 : factors[reader.row(i)]), 1e-300);
        const double before = std::exchange(seen.weight, seen.weight + weight);
        seen.mean += step * (weight / seen.weight);
        seen.squares += square(step) * before * (weight / seen.weight);
      }
    });
    return groups;
  }

  /// Of a column of x: that of the middle half or so of its values, and twice as much again on each side. Unbounded if
  /// those tie.
  [[nodiscard]] std::pair<double, double> usual_range(Index column) const {
    List<double> values;
    rows.for_each_block(origins, [&](RowReader& reader) {
      const double* x = reader.input(column);
      std::copy_if(x, x + reader.block().rows(), std::back_inserter(values),
                   [](double value) { return is_finite(value); });
    });
    const double low = values.empty() ? 0 : quantile_of(values, 0.22);
    const double high = values.empty() ? 0 : quantile_of(values, 0.78);
    const double margin = high > low ? 2 * (high - low) : infinity<double>();
    return {low - margin, high + margin};
  }
};

}  // namespace bayeslin::detail
