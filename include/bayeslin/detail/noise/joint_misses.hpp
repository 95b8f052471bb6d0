// Rows that miss the curve together, which Student noise alone takes for so many blunders.
//
// If they fill a group or the end of a series, and agree with each other, the shared noise has moved there, and the
// next row will be like them. A group or a series that moved so far would make all the rest seem to vary as much, so
// its move is one of the `Departures`. Those that fill a phase of a season are left to `PeakMisses`.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <utility>

#include "bayeslin/detail/noise/peak_misses.hpp"
#include "bayeslin/detail/noise/plateaus.hpp"
#include "bayeslin/detail/noise/rival_effects.hpp"
#include "bayeslin/detail/noise/swells.hpp"

namespace bayeslin::detail {

class JointMisses {
  using Set = MissTable::Set;

 public:
  /// @param process,weights as for a `MissTable`.
  /// @param alone the fit under Student noise alone.
  JointMisses(const NoiseProblem& problem, std::shared_ptr<const LatentProcess> process, SharedWeights& weights,
              const Estimate& alone)
      : misses(*process, problem.rows, weights),
        peaks(*process, misses),
        problem_(problem),
        process_(std::move(process)),
        terms_(process_->terms()),
        line_(process_->rows().timeline) {
    // A value that also comes at other phases is a fill value, even where by chance it fills one.
    if (peaks.has_phases()) misses.dismiss_fills(stretches(), peaks.crowded_rows());
    peaks.trust_crowded();
    departures.levels.resize(terms_.groupings.size());
    List<Index> order = index_range(0, terms_.groupings.size());  // A far ward leaves its patients nothing to explain.
    std::sort(order.begin(), order.end(),
              [this](Index a, Index b) { return std::pair(levels_in(a), a) < std::pair(levels_in(b), b); });
    misses.dismiss_fills(line_ ? stretches() : levels_of(order.back()));
    for (const Index g : order) explain_levels(g, alone);
    for (Index series = 0; line_ && series < terms_.subjects.size(); ++series) explain_series(series);
    for (Index g = 0; line_ && terms_.subjects.size() == 1 && g < terms_.groupings.size(); ++g) doubt_late_shifts(g);
  }

  /// A series that wanders can hide a shift from the fit under white noise. This finds any that a later fit, which has
  /// these `cavities`, has taken for blunders. If it just ends on two of one sign, it may be on its way, and forecasts
  /// reach well beyond them.
  bool follow_hidden_shifts(const List<Cavity>& cavities) {
    List<Jumps::Jump>& jumps = departures.jumps.all;
    const Index before = jumps.size();
    List<char> has_jumped(terms_.subjects.size());
    for (const Jumps::Jump& jump : jumps) has_jumped[static_cast<Index>(jump.series)] = 1;
    misses.replace_misses(cavities);
    for (Index series = 0; series < has_jumped.size(); ++series) {
      if (has_jumped[series] != 0) continue;
      const Plateaus plateaus(misses, line_->rows_of(series));
      const Index so_far = jumps.size();
      follow_end(series, plateaus);
      if (jumps.size() == so_far && plateaus.last_misses() > 0)
        add_jump(series, after_end(series), plateaus.last_misses());
    }
    std::sort(jumps.begin(), jumps.end(), Jumps::is_before);
    return jumps.size() > before;
  }

  /// One that a later fit has shown, with its `size` in the units of y.
  void add_shift(Index series, double time, double size) {
    add_jump(series, time, misses.in_scales(size));
    std::sort(departures.jumps.all.begin(), departures.jumps.all.end(), Jumps::is_before);
  }

  /// A later fit, which has these `cavities`, may have given up a level of the long tail after all, and taken its rows
  /// for blunders or for noisy. That is then set apart. Returns whether there is any.
  bool set_lost_levels_apart(FunctionRef<List<Cavity>()> cavities) {
    List<double> left(problem_.rows.count);
    for (const Cavity& row : tail_.empty() ? List<Cavity>() : cavities()) left[row.index] = row.own_residual();
    bool any = false;
    for (const TailLevel& lost : tail_) {
      if (!misses.recover(lost.rows, left, lost.distance)) continue;
      widen(lost.grouping, lost.level, scatter_of(lost.rows) / misses.scale);
      departures.levels[lost.grouping].distances[lost.level] = lost.distance;
      any = true;
    }
    return any;
  }

  /// Blunders that fill half of a group may be its good rows, or a far group, even where blunders are so many that
  /// chance would explain them. Its predictions then reach them, and its `rivals`. Returns whether there is any such
  /// group.
  bool doubt_spoiled_levels(const RivalEffects& rivals) {
    bool any = false;
    for (Index g = 0; g < terms_.groupings.size(); ++g) {
      const List<Set> levels = levels_of(g);
      for (Index level = 0; level < levels.size(); ++level) {
        double reach = misses.reach_of_blunders(levels[level], terms_.groupings[g].size() - 1, terms_.mark_of(g) + 2);
        if (const double rival = misses.in_scales(rivals.reach(g, level)); rival < MissTable::farthest)
          reach = (std::max)(reach, rival);
        if (reach == 0) continue;
        widen(g, level, sd_reaching(reach));
        any = true;
      }
    }
    return any;
  }

  /// Restores the `factors`, if there are any, of the rows that a peak or an old level explains.
  void spare(List<double>& factors) const {
    peaks.spare(factors);
    for (const Index i : factors.empty() ? Set() : old_rows_) factors[misses.table.rows[i]] = 1;
  }

  MissTable misses;
  PeakMisses peaks;
  Departures departures;  // In the units of y, at a weight of 1.

 private:
  /// A level that is far enough out to be set apart, but was not.
  struct TailLevel {
    Index grouping;
    Index level;
    double distance;
    Set rows;
  };

  [[nodiscard]] Index levels_in(Index g) const { return terms_.groupings[g].levels.size(); }

  /// The miss that the farthest of so many Gaussian levels passes once in 1000 times, when the scale is from the
  /// others.
  [[nodiscard]] double beyond_chance(Index levels) const {
    const auto all = static_cast<Real>(levels);
    return static_cast<double>(half_width(problem_.rows.where, 1 - 1e-3L / all, std::max<Real>(0.75L * all - 1.5L, 1)));
  }

  [[nodiscard]] List<Set> levels_of(Index g) const { return terms_.rows_by_level(g, misses.table); }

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

  void explain_levels(Index g, const Estimate& alone) {
    const List<Set> levels = levels_of(g);
    const Index effects = terms_.groupings[g].size();
    const double limit = beyond_chance(levels.size());
    const List<char> crowded = misses.are_crowded(levels);
    FarLevels found{List<double>(levels.size()), List<double>(levels.size())};
    double ordinary = 0;  // The distance of the farthest level that is within the limit.
    for (Index level = 0; level < levels.size(); ++level) {
      const Set& rows = levels[level];
      const double distance = misses.size_within(rows, 0.4);
      found.scatters[level] = reach_of_fills(rows) * misses.scale;
      const bool may_be_far = crowded[level] != 0 && rows.size() >= effects;
      const double size = may_be_far ? misses.explain_together(rows, effects - 1, terms_.mark_of(g) + 2) : 0;
      const auto share_beyond = [&](double least) { return size > 0 ? 0 : misses.share_beyond(rows, least); };
      if (rows.size() >= 4 && share_beyond(Tails::blunder) >= 0.5) misses.doubt(rows);
      if (share_beyond((std::max)(limit, Tails::blunder)) > 0.6) misses.dismiss(rows, false);
      if (size > limit) found.distances[level] = size * misses.scale;
      if (const double own = size > 0 ? size : distance; own <= limit) ordinary = (std::max)(ordinary, own);
    }
    const List<double> beyond = found.distances;
    spare_long_tail(ordinary * misses.scale, found.distances);
    for (Index level = 0; level < levels.size(); ++level) {
      if (found.distances[level] < beyond[level]) tail_.push_back({g, level, beyond[level], levels[level]});
    }
    const auto has_any = [](const List<double>& sizes) { return *std::max_element(sizes.begin(), sizes.end()) > 0; };
    if (has_any(found.distances)) spare_contested(levels, alone, found.distances);
    for (Index level = 0; level < levels.size(); ++level) {
      if (found.distances[level] > 0) found.scatters[level] = scatter_of(levels[level]);
    }
    if (has_any(found.distances) || has_any(found.scatters)) departures.levels[g] = std::move(found);
  }

  /// As `FarLevels` has it. Four fifths of a Gaussian are within 1.28 sds, and the estimate has room for its own error.
  [[nodiscard]] double scatter_of(const Set& level) const {
    const double sd = misses.size_within(level, 0.8) / 1.28;
    return sd > 1.3 ? (1 + 4 / static_cast<double>(level.size())) * sd * misses.scale : 0;
  }

  /// Levels that trail off from the `ordinary` ones are the tail of one population, whose mean needs them. Only those
  /// beyond a gap, in which the distance triples, are set apart.
  static void spare_long_tail(double ordinary, List<double>& distances) {
    List<double> sorted = distances;
    std::sort(sorted.begin(), sorted.end());
    for (const double distance : sorted) ordinary = distance < 3 * ordinary ? (std::max)(ordinary, distance) : ordinary;
    for (double& distance : distances) distance = distance > ordinary ? distance : 0;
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

  /// Over a long gap a step need not be abrupt. The bursts are then like groups, and must be as far out to be set
  /// apart.
  [[nodiscard]] bool may_have_wandered(const Plateaus::Plateau& plateau) const {
    return plateau.bursts > 0 && plateau.size < beyond_chance(plateau.bursts);
  }

  /// A series that began on a far level, and stayed there for six times and a tenth of its `rows`, has shifted from it.
  [[nodiscard]] bool is_old_level(const Plateaus::Plateau& plateau, std::pair<Index, Index> rows) const {
    if (std::abs(misses.miss(plateau.rows[0])) < MissTable::usual) return false;  // It began on the curve after all.
    return plateau.is_first && !plateau.is_last && plateau.is_abrupt && plateau.size > Tails::blunder &&
           plateau.size < MissTable::farthest_in_time && plateau.times >= 6 &&
           10 * plateau.rows.size() >= rows.second - rows.first;
  }

  void explain(const Plateaus::Plateau& plateau) {
    for (Index k = 0; k < plateau.rows.size(); ++k) misses.explain(plateau.rows[k], plateau.levels[k]);
  }

  /// A series that came back from a far level had a burst of bad rows, unless it went there and back smoothly.
  void explain_series(Index series) {
    trust_swells(misses, line_->rows_of(series));
    const Plateaus plateaus(misses, line_->rows_of(series));
    misses.doubt(plateaus.among_blunders());
    for (const Plateaus::Plateau& plateau : plateaus.all) {
      if (may_have_wandered(plateau)) {
        explain(plateau);
      } else if (is_old_level(plateau, line_->rows_of(series))) {
        explain(plateau);
        old_rows_.append(plateau.rows.begin(), plateau.rows.end());
        add_jump(series, std::nextafter(misses.table.times[plateau.rows.back()], infinity<double>()), plateau.size);
      } else if (!plateau.is_last && plateau.is_abrupt && plateau.size > Tails::blunder) {
        misses.dismiss(plateau.rows);
      }
    }
    follow_end(series, plateaus);
    const auto [first, end] = line_->rows_of(series);
    Index start = end;  // Of the last two times.
    for (int times = 0; start > first && times < 2;) times += line_->gaps[--start] > 0 ? 1 : 0;
    if (const double sd = reach_of_fills(index_range(start, end - start)); sd > 0)
      add_jump(series, after_end(series), sd);
  }

  /// A group that shares its series with the others cannot shift alone. If its last two rows or more are far on one
  /// side, they are passed over, but its predictions reach them.
  void doubt_late_shifts(Index g) {
    const List<Set> levels = levels_of(g);
    for (Index level = 0; level < levels.size(); ++level) {
      const Set& rows = levels[level];
      const double side = misses.miss(rows.back()) > 0 ? 1 : -1;
      const Index* first = rows.end();
      while (first != rows.begin() && side * misses.miss(first[-1]) > Tails::blunder) --first;
      const Set late(first, rows.end());
      if (late.size() < 2 || late.size() == rows.size()) continue;
      misses.dismiss(late);
      widen(g, level, reach_of_fills(late));
    }
  }

  /// Gives the predictions of a level at least this further sd, in scales.
  void widen(Index g, Index level, double sd) {
    FarLevels& found = departures.levels[g];
    found.distances.resize(levels_in(g));
    found.scatters.resize(levels_in(g));
    found.scatters[level] = (std::max)(found.scatters[level], sd * misses.scale);
  }

  /// A fill value within 200 scales may be a true reading, as when sales stop. If all these rows are dismissed, this is
  /// the sd with which a prediction reaches them; or else 0.
  [[nodiscard]] double reach_of_fills(const Set& rows) const {
    double farthest = 0;
    for (const Index i : rows) {
      if (!misses.is_dismissed(i)) return 0;
      farthest = (std::max)(farthest, std::abs(misses.miss(i)));
    }
    return farthest < 200 ? sd_reaching(farthest) : 0;
  }

  /// One that ends on a far level has jumped to it. After n times there it is taken to jump back with the chance 1 / n,
  /// so up to 20 a 95% forecast reaches the old level too. The new level may also be far noisier.
  void follow_end(Index series, const Plateaus& plateaus) {
    if (plateaus.all.empty() || !plateaus.all.back().is_last || may_have_wandered(plateaus.all.back())) return;
    const Plateaus::Plateau& last = plateaus.all.back();
    const bool followed = last.size < MissTable::farthest_in_time;
    if (followed) explain(last);
    if (last.is_first && last.size < beyond_chance(terms_.subjects.size())) return;
    if (followed) add_jump(series, last.is_first ? line_->origin : misses.table.times[last.rows[0]], last.size);
    const bool may_return = !followed || (last.times <= 20 && !last.is_first);
    if (may_return || last.scatter > 2)
      add_jump(series, after_end(series), may_return ? sd_reaching(last.size) + 1 : 1.3 * last.scatter);
  }

  [[nodiscard]] double after_end(Index series) const {
    return std::nextafter(misses.table.times[line_->rows_of(series).second - 1], infinity<double>());
  }

  void add_jump(Index series, double time, double sd) {
    departures.jumps.all.push_back({static_cast<double>(series), time, sd * misses.scale});
  }

  const NoiseProblem& problem_;
  std::shared_ptr<const LatentProcess> process_;
  const LatentTerms& terms_;
  const std::optional<Timeline>& line_;
  List<TailLevel> tail_;
  Set old_rows_;  // On a level that their series has left.
};

}  // namespace bayeslin::detail
