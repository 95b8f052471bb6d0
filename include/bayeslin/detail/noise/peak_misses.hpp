// Rows that miss the curve together at one phase of a season. A season can take in any pattern, so if they agree with
// each other they are a peak, and Student noise must not take them for blunders.
#pragma once

#include <algorithm>
#include <utility>

#include "bayeslin/detail/noise/miss_table.hpp"

namespace bayeslin::detail {

class PeakMisses {
  using Set = MissTable::Set;

 public:
  /// If the `process` has no season, there are no phases, and this does nothing.
  PeakMisses(const LatentProcess& process, MissTable& misses) : misses_(misses) {
    if (!process.terms().has_times() || process.terms().series->season.period == 0) return;
    // Where a period is no whole number of steps, the rows of one peak have phases that are nearly a step apart.
    const int offsets = process.terms().series->season.is_on_steps(misses.table.times) ? 1 : 4;
    for (int k = 0; k < offsets; ++k) binnings_.push_back(phases(process, (k + 0.5) / offsets + past_rounding));
  }

  [[nodiscard]] bool has_phases() const { return !binnings_.empty(); }

  /// The rows of the phases that are crowded with blunders, in order.
  [[nodiscard]] Set crowded_rows() const {
    Set rows;
    for (const Set& phase : crowded_phases()) rows.append(phase.begin(), phase.end());
    std::sort(rows.begin(), rows.end());
    return rows;
  }

  void trust_crowded() {
    for (const Set& phase : crowded_phases()) misses_.trust_together(phase);
  }

  /// The rest of a season can hide a peak from the fit under white noise, but not from a later one, which has these
  /// `cavities`. A peak may also come only at times, or have begun in the last three periods. That takes more evidence.
  void trust_hidden(const List<Cavity>& cavities) {
    misses_.replace_misses(cavities);
    trust_crowded();
    for (List<Set> sets : binnings_) {
      for (const bool lately : {false, true}) {
        for (Set& set : sets) set.erase(set.begin(), lately && set.size() > 3 ? set.end() - 3 : set.begin());
        const List<char> found = misses_.stand_out(sets);
        for (Index k = 0; k < sets.size(); ++k) {
          if (found[k] != 0) misses_.trust_together(misses_.odd_rows(sets[k]));
        }
      }
    }
  }

  /// Restores the `factors` of the phases in which most rows have faded.
  void spare(List<double>& factors) const {
    if (factors.empty()) return;
    const auto has_faded = [&](Index i) { return factors[misses_.table.rows[i]] < 0.9; };
    for (const List<Set>& sets : binnings_) {
      for (const Set& phase : sets) {
        if (2 * std::count_if(phase.begin(), phase.end(), has_faded) <= phase.size()) continue;
        for (const Index i : phase) factors[misses_.table.rows[i]] = 1;
      }
    }
  }

 private:
  /// The rows of each series at each phase, in bins of a step that begin this share of one early.
  [[nodiscard]] List<Set> phases(const LatentProcess& process, double offset) const {
    const Season& season = process.terms().series->season;
    List<Set> sets;
    for (Index series = 0; series < process.terms().subjects.size(); ++series) {
      const auto [first, end] = process.rows().timeline->rows_of(series);
      const Index before = sets.size();
      const Index bins = season.nodes(end - first);
      sets.resize(before + bins);
      for (Index i = first; bins > 0 && i < end; ++i) {
        const double place = season.phase(misses_.table.times[i]) * static_cast<double>(bins) + offset;
        sets[before + static_cast<Index>(place) % bins].push_back(i);
      }
    }
    return sets;
  }

  [[nodiscard]] List<Set> crowded_phases() const {
    List<Set> found;
    for (const List<Set>& sets : binnings_) {
      const List<char> crowded = misses_.are_crowded(sets);
      for (Index k = 0; k < sets.size(); ++k) {
        if (crowded[k] != 0) found.push_back(sets[k]);
      }
    }
    return found;
  }

  MissTable& misses_;
  List<List<Set>> binnings_;
};

}  // namespace bayeslin::detail
