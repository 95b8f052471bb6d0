// Rows that miss the curve together, which Student noise alone takes for so many blunders.
//
// If they fill a phase of the season, a group or the end of a series, and agree with each other, the shared noise has
// moved there, and the next row will be like them. A season can take in any pattern. A group or a series that moved so
// far would make all the rest seem to vary as much, so its move is one of the `Departures`.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <utility>

#include "bayeslin/detail/noise/plateaus.hpp"

namespace bayeslin::detail {

class JointMisses {
  using Set = MissTable::Set;

 public:
  /// @param process,weights as for a `MissTable`.
  /// @param alone the fit under Student noise alone.
  JointMisses(const NoiseProblem& problem, std::shared_ptr<const LatentProcess> process, SharedWeights& weights,
              const Estimate& alone)
      : misses(*process, problem.rows, weights),
        problem_(problem),
        process_(std::move(process)),
        terms_(process_->terms()),
        line_(process_->rows().timeline) {
    const List<Set> seasonal = phases();
    const List<char> crowded = misses.are_crowded(seasonal);
    for (Index k = 0; k < seasonal.size(); ++k) {
      if (crowded[k] != 0) misses.trust_together(seasonal[k]);
    }
    departures.levels.resize(terms_.groupings.size());
    List<Index> order = index_range(0, terms_.groupings.size());  // A far ward leaves its patients nothing to explain.
    std::sort(order.begin(), order.end(),
              [this](Index a, Index b) { return std::pair(levels_in(a), a) < std::pair(levels_in(b), b); });
    misses.dismiss_fills(line_ ? stretches() : levels_of(order.back()));
    for (const Index g : order) explain_levels(g, alone);
    for (Index series = 0; line_ && series < terms_.subjects.size(); ++series) explain_series(series);
  }

  /// A series that wanders can hide a shift from the fit under white noise. This finds any that a later fit, which has
  /// these `cavities`, has taken for blunders.
  bool follow_hidden_shifts(const List<Cavity>& cavities) {
    List<Jumps::Jump>& jumps = departures.jumps.all;
    const Index before = jumps.size();
    List<char> has_jumped(terms_.subjects.size());
    for (const Jumps::Jump& jump : jumps) has_jumped[static_cast<Index>(jump.series)] = 1;
    misses.replace_misses(cavities);
    for (Index series = 0; series < has_jumped.size(); ++series) {
      if (has_jumped[series] == 0) follow_end(series, {misses, line_->rows_of(series)});
    }
    std::sort(jumps.begin(), jumps.end(), Jumps::is_before);
    return jumps.size() > before;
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
  [[nodiscard]] Index levels_in(Index g) const { return terms_.groupings[g].levels.size(); }

  /// The miss that the farthest of so many Gaussian levels passes once in 1000 times, when the scale is from the
  /// others.
  [[nodiscard]] double beyond_chance(Index levels) const {
    const auto all = static_cast<Real>(levels);
    return static_cast<double>(half_width(problem_.rows.where, 1 - 1e-3L / all, std::max<Real>(0.75L * all - 1.5L, 1)));
  }

  [[nodiscard]] List<Set> levels_of(Index g) const {
    List<Set> sets(levels_in(g));
    for (Index i = 0, mark = terms_.mark_of(g); i < misses.table.size(); ++i)
      sets[static_cast<Index>(misses.table.marks_of(i)[mark])].push_back(i);
    return sets;
  }

  /// The rows of each three times of a series.
  [[nodiscard]] List<Set> stretches() const {
    List<Set> sets;
    for (Index i = 0, times = 0; i < misses.table.size(); ++i) {
      times = line_->fresh[i] != 0 ? 0 : times + (line_->gaps[i] > 0 ? 1 : 0);
      if (times % 3 == 0 && (line_->fresh[i] != 0 || line_->gaps[i] > 0)) sets.emplace_back();
      sets.back().push_back(i);
    }
    return sets;
  }

  /// The rows of each series at each phase of the season, to the nearest step.
  [[nodiscard]] List<Set> phases() const {
    const double period = line_ ? static_cast<double>(terms_.series->settings.period) : 0;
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

  void explain_levels(Index g, const Estimate& alone) {
    const List<Set> levels = levels_of(g);
    const Index effects = terms_.groupings[g].size();
    const double limit = beyond_chance(levels.size());
    const List<char> crowded = misses.are_crowded(levels);
    List<double> sizes(levels.size());
    for (Index level = 0; level < levels.size(); ++level) {
      const bool may_be_far = crowded[level] != 0 && levels[level].size() >= effects;
      const double size = may_be_far ? misses.explain_together(levels[level], effects - 1, terms_.mark_of(g) + 2) : 0;
      const auto share_beyond = [&](double least) { return size > 0 ? 0 : misses.share_beyond(levels[level], least); };
      if (levels[level].size() >= 4 && share_beyond(SharedWeights::blunder) >= 0.5) misses.doubt(levels[level]);
      if (share_beyond((std::max)(limit, SharedWeights::blunder)) > 0.6) misses.dismiss(levels[level]);
      if (size > limit) sizes[level] = size * misses.scale;
    }
    const auto has_none = [&] { return std::count(sizes.begin(), sizes.end(), 0.0) == sizes.size(); };
    if (!has_none()) spare_contested(levels, alone, sizes);
    if (has_none()) return;
    List<double> scatters = scatters_of(levels, sizes);
    departures.levels[g] = {std::move(sizes), std::move(scatters)};
  }

  /// As `FarLevels` has them. Four fifths of a Gaussian are within 1.28 sds.
  [[nodiscard]] List<double> scatters_of(const List<Set>& levels, const List<double>& sizes) const {
    List<double> scatters(levels.size());
    for (Index level = 0; level < levels.size(); ++level) {
      const double sd = sizes[level] > 0 ? misses.size_within(levels[level], 0.8) / 1.28 : 0;
      const double room = 1 + 4 / static_cast<double>(levels[level].size());  // For the error of that estimate.
      if (sd > 1.3) scatters[level] = room * sd * misses.scale;
    }
    return scatters;
  }

  /// If a far level and just one other inform a coefficient, either may be the far one, and so neither is set apart.
  /// With a total weight of 1 for each level that is not far, both then have a leverage of about 1.
  void spare_contested(const List<Set>& levels, const Estimate& alone, List<double>& sizes) const {
    const RowTable& table = misses.table;
    List<double> factors(problem_.rows.count, 1e-12);
    List<double> means(levels.size() * table.width);
    for (Index level = 0; level < levels.size(); ++level) {
      const double share = 1 / static_cast<double>(levels[level].size());
      for (const Index i : levels[level]) {
        factors[table.rows[i]] = (sizes[level] > 0 ? 1e-12 : 1) * share / misses.weight(i);
        plain_add(&means[level * table.width], share, table.row(i), table.width);
      }
    }
    const auto rest = curve_of(problem_.rows.where, process_->frame, problem_.reweighted(factors), alone);
    const auto stands_alone = [&](Index level) {
      return !rest || rest->at(&means[level * table.width]).epistemic > 0.9;
    };
    bool any = false;
    for (Index level = 0; level < levels.size(); ++level) any = any || (sizes[level] == 0 && stands_alone(level));
    for (Index level = 0; any && level < levels.size(); ++level) sizes[level] = stands_alone(level) ? 0 : sizes[level];
  }

  /// A series that came back from a far level had a burst of bad rows.
  void explain_series(Index series) {
    const Plateaus plateaus(misses, line_->rows_of(series));
    misses.doubt(plateaus.among_blunders());
    for (const Plateaus::Plateau& plateau : plateaus.all) {
      if (!plateau.is_last && plateau.is_abrupt && plateau.size > SharedWeights::blunder) misses.dismiss(plateau.rows);
    }
    follow_end(series, plateaus);
  }

  /// One that ends on a far level has jumped to it. After n times there it is taken to jump back with the chance 1 / n,
  /// so up to 20 a 95% forecast reaches the old level too. The new level may also be far noisier.
  void follow_end(Index series, const Plateaus& plateaus) {
    if (plateaus.all.empty() || !plateaus.all.back().is_last) return;
    const Plateaus::Plateau& last = plateaus.all.back();
    const bool followed = last.size < MissTable::farthest_in_time;
    for (Index k = 0; followed && k < last.rows.size(); ++k) misses.explain(last.rows[k], last.levels[k]);
    if (last.is_first && last.size < beyond_chance(terms_.subjects.size())) return;
    const List<double>& times = misses.table.times;
    const auto jump = [&](double time, double sd) {
      departures.jumps.all.push_back({static_cast<double>(series), time, sd * misses.scale});
    };
    if (followed) jump(last.is_first ? line_->origin : times[last.rows[0]], last.size);
    const bool may_return = !followed || (last.times <= 20 && !last.is_first);
    if (may_return || last.scatter > 2)
      jump(std::nextafter(times[line_->rows_of(series).second - 1], infinity<double>()),
           may_return ? 0.6 * last.size + 1 : 1.3 * last.scatter);
  }

  const NoiseProblem& problem_;
  std::shared_ptr<const LatentProcess> process_;
  const LatentTerms& terms_;
  const std::optional<Timeline>& line_;
};

}  // namespace bayeslin::detail
