// Rows that miss the curve together, which Student noise alone takes for so many blunders.
//
// If they fill a phase of the season, a group or the end of a series, and agree with each other, the shared noise has
// moved there, and the next row will be like them. A season can take in any pattern. A group or a series that moved so
// far would make all the rest seem to vary as much, so its move is one of the `Departures`.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "bayeslin/detail/noise/plateaus.hpp"

namespace bayeslin::detail {

class JointMisses {
  using Set = MissTable::Set;

 public:
  /// As for a `MissTable`.
  JointMisses(const LatentProcess& process, const Rows& rows, SharedWeights& weights)
      : misses(process, rows, weights), where_(rows.where), terms_(process.terms()), line_(process.rows().timeline) {
    for (const Set& phase : phases()) misses.explain_together(phase);
    misses.dismiss_fills();
    departures.levels.resize(terms_.groupings.size());
    List<Index> order = index_range(0, terms_.groupings.size());  // A far ward leaves its patients nothing to explain.
    std::sort(order.begin(), order.end(),
              [this](Index a, Index b) { return std::pair(levels_in(a), a) < std::pair(levels_in(b), b); });
    for (const Index g : order) explain_levels(g);
    for (Index series = 0; line_ && series < terms_.subjects.size(); ++series) explain_series(series);
  }

  /// Restores the `factors` of the phases of the season in which most rows have faded.
  void spare_phases(List<double>& factors) const {
    for (const Set& phase : factors.empty() ? List<Set>() : phases()) {
      const auto has_faded = [&](Index i) { return factors[misses.table.rows[i]] < 0.9; };
      if (2 * std::count_if(phase.begin(), phase.end(), has_faded) <= phase.size()) continue;
      for (const Index i : phase) factors[misses.table.rows[i]] = 1;
    }
  }

  MissTable misses;
  Departures departures;  // In the units of y, at a weight of 1.

 private:
  static constexpr double farthest_jump = 1e5;  // In scales. Beyond it, rounding would spoil the filter.

  [[nodiscard]] Index levels_in(Index g) const { return terms_.groupings[g].levels.size(); }

  /// The miss that the farthest of so many Gaussian levels passes once in 1000 times, when the scale is from the
  /// others.
  [[nodiscard]] double beyond_chance(Index levels) const {
    const auto all = static_cast<Real>(levels);
    return static_cast<double>(half_width(where_, 1 - 1e-3L / all, std::max<Real>(0.75L * all - 1.5L, 1)));
  }

  /// The rows of each series at each phase of the season, to the nearest step.
  [[nodiscard]] List<Set> phases() const {
    const double period = line_ ? terms_.series->settings.period : 0;
    if (period == 0) return {};
    const double steps = std::round(period / line_->span / line_->short_gap());
    const List<double>& times = misses.table.times;
    List<Set> sets;
    for (Index series = 0; series < terms_.subjects.size(); ++series) {
      const auto [first, end] = line_->rows_of(series);
      const auto bins = static_cast<Index>((std::min)(steps, static_cast<double>(end - first) / 2));
      sets.resize(sets.size() + bins);
      for (Index i = first; bins > 0 && i < end; ++i) {
        const double phase = std::fmod(times[i] - times[first], period) / period;
        sets[sets.size() - 1 - static_cast<Index>(std::round(phase * static_cast<double>(bins))) % bins].push_back(i);
      }
    }
    return sets;
  }

  void explain_levels(Index g) {
    const Index mark = terms_.mark_of(g);
    List<Set> levels(levels_in(g));
    for (Index i = 0; i < misses.table.size(); ++i)
      levels[static_cast<Index>(misses.table.marks_of(i)[mark])].push_back(i);
    const double limit = beyond_chance(levels.size());
    List<double>& sizes = departures.levels[g];
    for (Index level = 0; level < levels.size(); ++level) {
      const double size = misses.explain_together(levels[level], terms_.groupings[g].size() - 1, mark + 2);
      const auto share_beyond = [&](double least) { return size > 0 ? 0 : misses.share_beyond(levels[level], least); };
      if (levels[level].size() >= 4 && share_beyond(SharedWeights::blunder) >= 0.5) misses.doubt(levels[level]);
      if (share_beyond((std::max)(limit, SharedWeights::blunder)) > 0.6) misses.dismiss(levels[level]);
      if (size <= limit) continue;
      sizes.resize(levels.size());
      sizes[level] = size * misses.scale;
    }
  }

  /// A series that ends on a far level has jumped to it. After n times there it is taken to jump back with the chance
  /// 1 / n, so up to 20 a 95% forecast reaches the old level too. One that came back had a burst of bad rows.
  void explain_series(Index series) {
    const auto [first, end] = line_->rows_of(series);
    const Plateaus plateaus(misses, first, end);
    misses.doubt(plateaus.among_blunders());
    const List<double>& times = misses.table.times;
    const auto jump = [&](double time, double sd) {
      departures.jumps.all.push_back({static_cast<double>(series), time, sd * misses.scale});
    };
    for (const Plateaus::Plateau& plateau : plateaus.all) {
      const bool followed = plateau.is_last && plateau.size < farthest_jump;
      if (!plateau.is_last && plateau.is_abrupt && plateau.size > SharedWeights::blunder) misses.dismiss(plateau.rows);
      for (Index k = 0; followed && k < plateau.rows.size(); ++k) misses.explain(plateau.rows[k], plateau.levels[k]);
      if (!plateau.is_last || (plateau.is_first && plateau.size < beyond_chance(terms_.subjects.size()))) continue;
      if (followed) jump(plateau.is_first ? line_->origin : times[plateau.rows[0]], 2 * plateau.size);
      if (!followed || (plateau.times <= 20 && !plateau.is_first))
        jump(std::nextafter(times[end - 1], infinity<double>()), 0.6 * plateau.size + 1);
    }
  }

  Where where_;
  const LatentTerms& terms_;
  const std::optional<Timeline>& line_;
};

}  // namespace bayeslin::detail
