// Rows of a series that only repeat an earlier reading. Taken as new, they would say that there is no white noise, and
// would count the same error several times.
#pragma once

#include <algorithm>

#include "bayeslin/detail/noise/row_table.hpp"
#include "bayeslin/detail/noise/ties.hpp"

namespace bayeslin::detail {

/// Whether two rows are of one time in one series.
inline bool at_one_time(const RowTable& table, Index a, Index b) {
  return table.times[a] == table.times[b] && table.marks_of(a)[0] == table.marks_of(b)[0];
}

/// Rows of one time show the white noise by how they differ. If at most such times they are exact copies instead, all
/// but the heaviest are listed. Counts are often equal by chance, so for `discrete` ones it must be at every such time.
inline List<Index> copies_at_one_time(const RowTable& sorted, bool discrete) {
  List<Index> copies;
  Index tied = 0;
  for (Index first = 0, end = 1; first < sorted.size(); first = end++) {
    bool alike = true;
    Index heaviest = first;
    for (; end < sorted.size() && at_one_time(sorted, first, end); ++end) {
      alike = alike && std::equal(sorted.row(first), sorted.row(first) + sorted.columns, sorted.row(end)) &&
              std::equal(sorted.marks_of(first), sorted.marks_of(first) + sorted.mark_count, sorted.marks_of(end));
      if (sorted.weights[end] > sorted.weights[heaviest]) heaviest = end;
    }
    tied += end - first - 1;
    for (Index i = first; alike && i < end; ++i) {
      if (i != heaviest) copies.push_back(i);
    }
  }
  if (discrete ? copies.size() < tied : 2 * copies.size() <= tied) copies.clear();
  return copies;
}

/// A logger that is faster than its sensor writes each reading again at later times. A y that stays the same is no sign
/// of that by itself, since it may be rounded or at a floor. The sign is a feature that stays when y does, and
/// either moves when y moves, or else y so seldom comes back to a value that it cannot stay by chance.
/// @param y of each of the caller's rows.
inline List<Index> held_readings(const RowTable& sorted, const List<double>& y) {
  constexpr Index fewest = 3;
  const auto y_stays = [&](Index i) { return y[sorted.rows[i]] == y[sorted.rows[i - 1]]; };
  List<double> values(1, y[sorted.rows[0]]);  // One for each run,
  List<double> kept;                          // and one for each row at which y stays.
  for (Index i = 1; i < sorted.size(); ++i) (y_stays(i) ? kept : values).push_back(y[sorted.rows[i]]);
  const Index stays = kept.size();
  const Index moves = values.size() - 1;
  if (stays < fewest || moves < fewest) return {};
  const double middle = quantile_of(kept, 0.5);
  const bool at_a_floor = 4 * std::count(kept.begin(), kept.end(), middle) > 3 * stays &&
                          std::count(values.begin(), values.end(), middle) >= fewest;
  if (at_a_floor) return {};
  std::sort(values.begin(), values.end());
  const Index distinct = std::unique(values.begin(), values.end()) - values.begin();
  const bool not_by_chance = 10 * distinct >= 9 * values.size() && 4 * stays >= moves;
  List<Index> most;
  for (Index j = 0; j < sorted.columns - 2; ++j) {
    List<Index> held;
    Index stays_alone = 0;
    for (Index i = 1; i < sorted.size(); ++i) {
      const bool feature_stays = sorted.row(i)[j] == sorted.row(i - 1)[j];
      if (feature_stays && y_stays(i)) held.push_back(i);
      if (feature_stays && !y_stays(i)) ++stays_alone;
    }
    // Rounding makes either of the two stay alone now and then.
    const bool moves_too = 4 * stays_alone <= (std::min)(moves, held.size()) || (not_by_chance && stays_alone < moves);
    const bool together = 4 * held.size() >= 3 * stays && moves_too;
    if (together && held.size() > most.size()) most = std::move(held);
  }
  return most;
}

/// The places of both kinds among the `sorted` rows, in rising order. `rows` and `plain` are the same as given.
inline List<double> find_copies(const RowTable& sorted, const Rows& rows, const Moments& plain) {
  List<double> y(rows.count);
  rows.for_each_block(plain.origins, [&](RowReader& reader) {
    for (Index i = 0; i < reader.block().rows(); ++i) y[reader.row(i)] = reader.block()[plain.features()].hi[i];
  });
  List<Index> copies = copies_at_one_time(sorted, Readings(rows, plain).tied_share >= 0.25);
  for (const Index i : held_readings(sorted, y)) {
    if (sorted.marks_of(i)[0] == sorted.marks_of(i - 1)[0] && !at_one_time(sorted, i - 1, i)) copies.push_back(i);
  }
  std::sort(copies.begin(), copies.end());
  return List<double>(copies.begin(), std::unique(copies.begin(), copies.end()));
}

}  // namespace bayeslin::detail
