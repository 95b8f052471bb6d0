// The groupings and the series of a noise, and where a row stands among them.
//
// The *marks* of a row are the number of its series; the variance that is known of it; and for each grouping its level
// and what each effect of that level is multiplied by. If a `Gain` spares some terms, the last is the reciprocal of
// that. theta has the parameters of each grouping, and then of the series.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "bayeslin/detail/noise/gain.hpp"
#include "bayeslin/detail/noise/grouping.hpp"
#include "bayeslin/detail/noise/jumps.hpp"
#include "bayeslin/detail/noise/paces.hpp"
#include "bayeslin/detail/noise/row_table.hpp"
#include "bayeslin/detail/noise/serial_terms.hpp"
#include "bayeslin/detail/noise/unseen_phases.hpp"

namespace bayeslin::detail {

/// The terms at one theta, in units of s2 over the mean weight.
struct LatentVariances {
  SerialVariances series;
  const List<Grouping>& groupings;
  List<List<double>> roots;  // The learned one of each.
  bool loose = false;        // Whether the `looseness` of levels counts.

  [[nodiscard]] bool are_alike(Index grouping) const {
    return !groupings[grouping].has_far_levels() && (!loose || groupings[grouping].looseness.empty());
  }

  void apply_root(Index grouping, Index level, double* z) const {
    if (const List<double>& factors = groupings[grouping].looseness; loose && level < factors.size()) {
      for (Index k = 0; k < groupings[grouping].size(); ++k) z[k] *= factors[level];
    }
    groupings[grouping].apply_root(roots[grouping], level, z);
  }
};

/// How the rows that miss the curve together are allowed for.
struct Departures {
  List<FarLevels> levels;  // For each grouping.
  Jumps jumps;
  double unit = 1;

  /// The same in units of `scale`.
  [[nodiscard]] Departures over(double scale) const {
    Departures result = *this;
    result.unit *= scale;
    for (FarLevels& each : result.levels) {
      for (double& size : each.distances) size /= scale;
      for (double& size : each.scatters) size /= scale;
    }
    for (Jumps::Jump& jump : result.jumps.all) jump.sd /= scale;
    return result;
  }
};

struct LatentTerms {
  enum Mark : Index { series_mark, known_mark, group_marks };

  List<Grouping> groupings;
  Index time_column = -1;
  Levels subjects;                    // The labels of the series.
  std::optional<SerialTerms> series;  // With no `time_column`, it is just the white term beside a known noise.
  Jumps jumps;
  Paces paces;
  std::optional<Gain> gain;
  UnseenPhases unseen;
  double mean_weight = 1;  // That of a typical row: the median, or in an older file the mean.

  [[nodiscard]] bool has_times() const { return time_column >= 0; }

  [[nodiscard]] bool spares_terms() const { return gain && (gain->spares.offset || gain->spares.season); }

  /// That of the level in grouping k; or with k past the last, the end of those of the groupings.
  [[nodiscard]] Index mark_of(Index k) const {
    Index mark = group_marks;
    for (Index g = 0; g < k; ++g) mark += 1 + groupings[g].size();
    return mark;
  }
  [[nodiscard]] Index mark_count() const { return mark_of(groupings.size()) + (spares_terms() ? 1 : 0); }

  /// The places in `table` of the rows of each level of grouping g.
  [[nodiscard]] List<List<Index>> rows_by_level(Index g, const RowTable& table) const {
    List<List<Index>> sets(groupings[g].levels.size());
    for (Index i = 0, mark = mark_of(g); i < table.size(); ++i)
      sets[static_cast<Index>(table.marks_of(i)[mark])].push_back(i);
    return sets;
  }

  /// Tells each grouping which of the others are nested in it, among the rows of `table`.
  void find_nesting(const RowTable& table) {
    for (Index inner = 0; inner < groupings.size(); ++inner) {
      const List<List<Index>> sets = rows_by_level(inner, table);
      for (Index g = 0; g < groupings.size(); ++g) {
        const Index mark = mark_of(g);
        const auto is_in_one = [&](const List<Index>& set) {
          return std::all_of(set.begin(), set.end(),
                             [&](Index i) { return table.marks_of(i)[mark] == table.marks_of(set[0])[mark]; });
        };
        if (sets.size() > groupings[g].levels.size() && std::all_of(sets.begin(), sets.end(), is_in_one))
          groupings[g].nested.push_back(inner);
      }
    }
  }

  /// What their offsets add to the variance of the mean of a level of grouping g, over s2.
  [[nodiscard]] Real inner_variance(Index g, const Reals& theta) const {
    const auto levels = [this](Index k) { return static_cast<Real>(groupings[k].levels.size()); };
    Real sum = 0;
    for (const Index k : groupings[g].nested) sum += std::exp(theta[theta_of(k)]) * levels(g) / levels(k);
    return sum;
  }

  /// The place in theta of the parameters of grouping k; or past the last, of the series.
  [[nodiscard]] Index theta_of(Index k) const {
    Index place = 0;
    for (Index g = 0; g < k; ++g) place += groupings[g].parameter_count();
    return place;
  }
  /// That of the size of a term of the series.
  [[nodiscard]] Index place_of(Index term) const { return series_theta() + series->place_of(term); }
  [[nodiscard]] Reals sizes(const Reals& theta) const { return series->sizes(theta.data() + series_theta()); }

  /// The sum of the variances of all the effects and lingering terms, over that of the white term.
  [[nodiscard]] Real shared_over_white(const Reals& theta) const {
    const Reals of_series = series ? sizes(theta) : Reals(1, 1);
    Real sum = 0;
    for (Index k = 0; k < of_series.size(); ++k) sum += k == SerialSettings::white ? 0 : of_series[k];
    for (Index g = 0; g < groupings.size(); ++g) {
      for (Index j = 0; j < groupings[g].size(); ++j) sum += std::exp(theta[theta_of(g) + j]);
    }
    return of_series[SerialSettings::white] > 0 ? sum / of_series[SerialSettings::white] : infinity<Real>();
  }
  [[nodiscard]] bool is_weighed(Index term) const {
    return series && series->settings.variances[term] == SerialSettings::weighed;
  }
  [[nodiscard]] Reals without_weighed(Reals theta) const {
    for (const Index term : {SerialSettings::slope_walk, SerialSettings::cycle}) {
      if (is_weighed(term)) theta[place_of(term)] = -SerialTerms::gone;
    }
    return theta;
  }
  [[nodiscard]] Index series_theta() const { return theta_of(groupings.size()); }

  /// Calls `use(column, what it holds)` for each column of x that is read.
  template <class Use>
  void for_each_column(const Use& use) const {
    if (has_times()) use(time_column, "time");
    for (const Index column : subjects.columns) use(column, "group label");
    for (const Grouping& grouping : groupings) {
      for (const Index column : grouping.settings.labels) use(column, "group label");
      for (const Index column : grouping.settings.slopes) use(column, "slope's input");
    }
  }

  static void check_input(Where where, Index row, Index column, double value, const char* meaning) {
    if (!is_finite(value))
      refuse_value(where, {Because::not_finite, "x(", Place{row}, ", ", column, ") is ", value, ", but a ", meaning,
                           " must be finite"});
  }

  /// Sets the marks and the time of row i from its input `x`. New labels become new levels.
  template <class Input>
  void mark(const Input& x, RowTable& table, Index i) {
    double* marks = table.marks_of(i);
    if (has_times()) table.times[i] = x(time_column);
    marks[series_mark] = static_cast<double>(subjects.add(x));
    marks += group_marks;
    for (Grouping& grouping : groupings) {
      marks[0] = static_cast<double>(grouping.levels.add(x));
      grouping.design(x, marks + 1);
      marks += 1 + grouping.size();
    }
  }

  /// The same for the last rows of `table`, which are those of `reader`.
  void mark(Where where, RowReader& reader, RowTable& table) {
    const Index count = reader.block().rows();
    List<const double*> columns;
    for_each_column([&](Index k, const char* meaning) {
      columns.resize((std::max)(columns.size(), k + 1));
      columns[k] = reader.input(k);
      for (Index i = 0; i < count; ++i) {
        if (!is_finite(columns[k][i])) check_input(where, reader.row(i), k, columns[k][i], meaning);
      }
    });
    for (Index i = 0; i < count; ++i) mark([&](Index k) { return columns[k][i]; }, table, table.size() - count + i);
  }

  /// Divides row i, and what its effects are multiplied by, `by` the gain of its lingering terms, which so becomes 1.
  void divide(RowTable& table, Index i, double by) const {
    for (Index j = 0; j < table.columns; ++j) table.row(i)[j] /= by;
    for (Index g = 0; g < groupings.size(); ++g) {
      for (Index k = 1; k <= groupings[g].size(); ++k) table.marks_of(i)[mark_of(g) + k] /= by;
    }
    table.weights[i] *= square(by);
    spare(table, i, 1 / by);
  }

  /// Sets the `factor` that undoes the gain of row i.
  void spare(RowTable& table, Index i, double factor) const {
    if (spares_terms()) table.marks_of(i)[table.mark_count - 1] = factor;
  }
  [[nodiscard]] double spared(const RowTable& table, Index i) const {
    return spares_terms() ? table.marks_of(i)[table.mark_count - 1] : 1;
  }
  [[nodiscard]] double season_factor(const RowTable& table, Index i) const {
    return gain && gain->spares.season ? spared(table, i) : 1;
  }

  /// Those by which row i sees the offset and the season of its series.
  void write_loadings(const RowTable& table, Index i, double* out) const {
    if (series->has_offset()) *out++ = spared(table, i);
    series->season.at(table.times[i], out);
    for (Index k = 0; gain && k < series->season.size(); ++k) out[k] *= season_factor(table, i);
  }

  /// Marks as those of rows, but times the factor of each site, which with its gain is also its weight. A term that
  /// does not count has the level -1, and a label that is new has one past the known ones. The `known_mark` is 1 for a
  /// slope.
  [[nodiscard]] RowTable places(Where where, const Sites& sites, Index first_row) const {
    const auto present = [&](const List<Index>& columns) {
      return std::all_of(columns.begin(), columns.end(), [&](Index k) { return k < sites.inputs; });
    };
    const bool slope = sites.slope_along >= 0;
    RowTable table(0, mark_count());
    table.resize(sites.factors.size());
    List<Levels> strangers(1, Levels(subjects.columns));
    for (const Grouping& grouping : groupings) strangers.emplace_back(grouping.settings.labels);
    bool any = false;
    for (Index i = 0; i < table.size(); ++i) {
      const auto x = [&](Index k) { return sites.values[i * sites.inputs + k]; };
      const auto level_in = [&](const Levels& known, Index k) {
        if (std::count(known.columns.begin(), known.columns.end(), sites.slope_along) > 0)
          refuse_label(where, sites.slope_along);
        const Index level = known.find(x);
        any = true;
        return static_cast<double>(level >= 0 ? level : known.size() + strangers[k].add(x));
      };
      for_each_column([&](Index k, const char* meaning) {
        if (k < sites.inputs) check_input(where, first_row + i, k, x(k), meaning);
      });
      table.rows[i] = i;
      double* marks = table.marks_of(i);
      const bool timed = has_times() && time_column < sites.inputs && present(subjects.columns) && sites.grouping < 0 &&
                         (!slope || (sites.slope_along == time_column && series->has(SerialSettings::slope_walk)));
      marks[series_mark] = timed ? level_in(subjects, 0) : -1;
      marks[known_mark] = slope ? 1 : 0;
      table.times[i] = timed ? x(time_column) : 0;
      const double by = timed ? gain_at(sites, i) : 1;
      table.weights[i] = sites.factors[i] * by;
      spare(table, i, 1 / by);
      for (Index g = 0; g < groupings.size(); ++g) {
        const Grouping& grouping = groupings[g];
        const List<Index>& slopes = grouping.settings.slopes;
        const Index along = std::find(slopes.begin(), slopes.end(), sites.slope_along) - slopes.begin();
        const bool counts =
            present(grouping.settings.labels) && present(slopes) && (sites.grouping < 0 || sites.grouping == g);
        double* own = marks + mark_of(g);
        own[0] = counts && (!slope || along < slopes.size()) ? level_in(grouping.levels, g + 1) : -1;
        if (own[0] < 0) continue;
        slope ? static_cast<void>(own[2 + along] = 1 / grouping.scales[along]) : grouping.design(x, own + 1);
        for (Index k = 1; k <= grouping.size(); ++k) own[k] *= sites.factors[i];
      }
    }
    if (!any) table.resize(0);
    if (slope && gain) add_slope_of_gain(where, sites, table);
    table.sort([&](Index a, Index b) {
      return std::pair(table.marks_of(a)[series_mark], table.times[a]) <
             std::pair(table.marks_of(b)[series_mark], table.times[b]);
    });
    return table;
  }

  /// That of the lingering terms at site i, which has a time.
  [[nodiscard]] double gain_at(const Sites& sites, Index i) const { return gain ? gain->at(size_at(sites, i)) : 1; }
  [[nodiscard]] double size_at(const Sites& sites, Index i) const {
    return gain->size(sites.followed[i], sites.values[i * sites.inputs + time_column]);
  }

  /// The slope of g u is g u' + g' u. This adds the place of the latter.
  void add_slope_of_gain(Where where, Sites site, RowTable& table) const {
    const double moves = site.followed_slope - (std::exchange(site.slope_along, -1) == time_column ? gain->trend : 0);
    RowTable level = places(where, site, 0);
    if (level.size() == 0 || level.marks[series_mark] < 0) return;
    level.weights[0] = gain->slope_at(size_at(site, 0)) * moves;
    spare(level, 0, 0);
    for (Index g = 0; g < groupings.size(); ++g) level.marks[mark_of(g)] = -1;
    table.append(level, 0);
  }

  /// The places at which all that counts is one effect of each of these `levels` of grouping g.
  [[nodiscard]] RowTable places_of(Index g, Index effect, const List<Index>& levels) const {
    RowTable table(0, mark_count());
    table.resize(levels.size());
    for (Index i = 0; i < levels.size(); ++i) {
      double* marks = table.marks_of(i);
      marks[series_mark] = -1;
      for (Index k = 0; k < groupings.size(); ++k) marks[mark_of(k)] = k == g ? static_cast<double>(levels[i]) : -1;
      marks[mark_of(g) + 1 + effect] = 1;
    }
    return table;
  }

  [[noreturn]] static void refuse_label(Where where, Index column) {
    refuse_shape(where, {"column ", column, " holds labels, along which there is no curve; use difference"});
  }

  [[nodiscard]] LatentVariances variances(const Reals& theta) const {
    LatentVariances all{
        series ? series->variances(theta.data() + series_theta()) : SerialVariances{mean_weight}, groupings, {}};
    for (Index g = 0; g < groupings.size(); ++g) all.roots.push_back(groupings[g].root(theta.data() + theta_of(g)));
    return all;
  }
};

}  // namespace bayeslin::detail
