// What the rows say of the groups and the series at other inputs.
//
// The series comes first. Its smoother acts on the slots as on any column, and so leaves a multiple of each effect.
// Those of the first grouping leave in their turn a multiple of the others.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>

#include "bayeslin/detail/noise/effects.hpp"
#include "bayeslin/detail/noise/process.hpp"
#include "bayeslin/detail/noise/smoother.hpp"

namespace bayeslin::detail {

class LatentConditional final : public Conditional {
 public:
  /// @param curve that of the fit at the same theta. Only `explain` needs it.
  LatentConditional(Where where, const LatentTerms& terms, const LatentRows& rows, LatentVariances at,
                    const Frame::Curve* curve = nullptr)
      : terms_(terms), rows_(rows), at_(std::move(at)), unit_(1 / std::sqrt(terms.mean_weight)) {
    if (rows.timeline) smoother_.emplace(Filter(*rows.timeline, rows.table, at_.series));
    if (curve != nullptr && curve->variance > 0 && terms.series && terms.series->season.size() > 0) curve_ = *curve;
    if (terms.groupings.empty()) return;
    at_.loose = true;
    std::optional<EffectsPosterior> found = Effects(rows, at_).posterior();
    if (!found) refuse_singular_noise(where);
    effects_ = std::move(*found);
  }

  void explain(const RowTable& places, Index first, Index count, double* rows, Load load,
               SeriesChain* chain) const override {
    Work work(*this);
    const Index n = at_.series.states();
    List<double> carry(n * n);
    std::optional<Smoother::Cursor> cursor;
    for (Index i = first; i < first + count; ++i, rows += round_up(rows_.columns, wide_granule)) {
      const double* marks = places.marks_of(i);
      const auto series = static_cast<Index>(marks[LatentTerms::series_mark]);
      std::fill(std::copy_n(rows, rows_.columns, work.row.begin()), work.row.end(), 0.0);
      Index within = -1;
      if (series >= 0) {
        if (!cursor) cursor.emplace(*smoother_);
        const StateVector h = seen_at(places, i);
        StateVector c;
        StateVector d;
        cursor->explain(series, places.times[i], h, work.row.data(), c, d);
        for (Index a = 0; a < n; ++a) d[a] *= square(unit_);
        std::fill(carry.begin(), carry.end(), 0.0);
        if (chain != nullptr && i > 0 &&
            places.marks_of(i - 1)[LatentTerms::series_mark] == marks[LatentTerms::series_mark])
          cursor->carry(series, places.times[i - 1], places.times[i], carry.data());
        chain != nullptr ? chain->add(i, n, c, d, carry.data())
                         : load(i, -1, std::sqrt((std::max)(inner(c.data(), d.data(), n), 0.0)));
        if (marks[LatentTerms::known_mark] == 0 && curve_) {
          const double factor = places.weights[i] * terms_.season_factor(places, i);
          doubt_season(*cursor, series, places.times[i],
                       [&](Index source, double sd) { load(i, source, factor * sd); });
        }
        if (const auto [start, end] = rows_.timeline->rows_of(series); start < end) within = start;
      }
      work.explain(within, marks, [&](Index source, double loading) { load(i, source, loading * unit_); });
      std::copy_n(work.row.begin(), rows_.columns, rows);
    }
  }

  /// As `Process::invert`, but in units of the mean weight.
  void invert(Process::Inverted use) const {
    Work work(*this);
    const auto finish = [&](Index i, double precision) {
      work.explain(i, nullptr, [&](Index /*source*/, double loading) { precision -= square(loading); });
      use(rows_.table.rows[i], work.row.data(), precision, rows_.own(at_.series, i));
    };
    if (smoother_) {
      static_cast<void>(smoother_->run_backward([&](Index i, const double* row, double precision, const double* /*r*/) {
        std::copy_n(row, work.row.size(), work.row.begin());
        finish(i, precision);
      }));
    }
    for (Index i = 0; !smoother_ && i < rows_.table.size(); ++i) {
      const double precision = 1 / rows_.own(at_.series, i);
      for (Index j = 0; j < work.row.size(); ++j) work.row[j] = precision * rows_.table.row(i)[j];
      finish(i, precision);
    }
  }

 private:
  using Source = FunctionRef<void(Index, double)>;

  /// h, for the noise h'x of a series at a place.
  [[nodiscard]] StateVector seen_at(const RowTable& places, Index i) const {
    const bool slope = places.marks_of(i)[LatentTerms::known_mark] != 0;
    StateVector values;
    StateVector h;
    terms_.write_loadings(places, i, values.data());
    observed(at_.series, values.data(), h);
    for (Index a = 0; a < at_.series.states(); ++a)
      h[a] = places.weights[i] * (!slope ? h[a] : a == 2 ? 1 / rows_.timeline->span : 0);
    return h;
  }

  /// Tells `load` what the season adds where the rows have not shown it, in units of s. The sources are each gap
  /// between phases, and the growth of each series.
  void doubt_season(Smoother::Cursor& cursor, Index series, double time, Source load) const {
    const Season& season = terms_.series->season;
    const Index n = at_.series.states();
    StateVector h;
    if (const std::optional<Index> gap = terms_.unseen.doubt(season, time, n, h)) {
      const auto [mean, variance] = posterior_of(cursor, series, time, h);
      load(-2 - 2 * *gap, std::sqrt(square(mean) + variance));
    }
    if (season.profiles.empty() || std::abs(season.stage(time)) <= 1) return;
    // The interval reaches the growth that is held back, as far as that is more than the noise could have made.
    std::fill_n(h.data(), n, 0.0);
    double* entry = h.data() + n - season.details.size() - season.profiles.size();
    for (const Profile& one : season.profiles) *entry++ = one.held_back(season.phase(time), season.stage(time));
    const auto [mean, variance] = posterior_of(cursor, series, time, h);
    if (square(mean) > 2 * variance)
      load(-3 - 2 * series, std::copysign(sd_reaching(std::sqrt(square(mean) - 2 * variance)), mean));
  }

  /// The mean and the variance of h'x for a series at a time, in units of s.
  [[nodiscard]] std::pair<double, double> posterior_of(Smoother::Cursor& cursor, Index series, double time,
                                                       const StateVector& h) const {
    List<double> row(rows_.table.width);
    StateVector c;
    StateVector d;
    cursor.explain(series, time, h, row.data(), c, d);
    const Predicted found = curve_->at(row.data());
    return {static_cast<double>(found.mean / std::sqrt(curve_->variance)),
            static_cast<double>(found.epistemic / curve_->variance) +
                square(unit_) * std::abs(inner(c.data(), d.data(), at_.series.states()))};
  }

  /// One row with its slots, and the multiples of the other effects that it has come to.
  class Work {
   public:
    explicit Work(const LatentConditional& of)
        : row(of.rows_.table.width),
          of_(of),
          rows_(of.rows_),
          kept_(of.effects_),
          others_(rows_.others()),
          spread_(others_) {}

    /// Takes the expected effects out of `row`. Its slots are those of the fitted row `like`, unless that is -1. It
    /// also has the effects in `marks`, unless that is null.
    void explain(Index like, const double* marks, Source load) {
      double* slots = row.data() + rows_.columns;
      const Index first_level = like >= 0 && rows_.first >= 0 ? rows_.first_level(like) : -1;
      for (Index g = 0; marks != nullptr && g < of_.terms_.groupings.size(); ++g) {
        const Index level = level_in(marks, g);
        std::array<double, GroupSettings::most_effects> z{};
        std::copy_n(marks + of_.terms_.mark_of(g) + 1, size_of(g), z.begin());
        if (const double scatter = level >= 0 ? of_.terms_.groupings[g].scatter(level) * z[0] : 0; scatter != 0)
          load(source_of(g, level) + GroupSettings::most_effects, scatter);
        const bool in_slots = g == rows_.first && level == first_level;
        for (Index k = 0; in_slots && k < size_of(g); ++k) slots[k] += z.data()[k];
        if (level >= 0 && !in_slots) add(g, level, z.data(), load);
      }
      if (first_level >= 0) add(rows_.first, first_level, slots, load);
      const auto [effects, count] = like >= 0 ? rows_.effects_of(like) : std::pair<const Index*, Index>();
      for (Index a = 0, g = 0; a < count; a += size_of(g)) {
        g = rows_.owners[effects[a]];
        add(g, (effects[a] - rows_.offsets[g]) / size_of(g), slots + rows_.first_size + a, load);
      }
      if (!reached_.empty()) finish_others(load);
    }

    List<double> row;

   private:
    [[nodiscard]] Index size_of(Index g) const { return of_.terms_.groupings[g].size(); }
    [[nodiscard]] Index level_in(const double* marks, Index g) const {
      return static_cast<Index>(marks[of_.terms_.mark_of(g)]);
    }

    /// The first of a level's sources: one for each effect, and one for its scatter.
    [[nodiscard]] Index source_of(Index g, Index level) const {
      return others_.size() + (level * of_.terms_.groupings.size() + g) * (GroupSettings::most_effects + 1);
    }

    /// z times the effects of a level. z is overwritten.
    void add(Index g, Index level, double* z, Source load) {
      const Index n = size_of(g);
      of_.at_.apply_root(g, level, z);
      const bool is_new = level >= of_.terms_.groupings[g].levels.size();
      const Index source = source_of(g, level);
      for (Index k = 0; k < n; ++k) {
        if (!is_new && g != rows_.first) {
          add_other(rows_.offsets[g] + level * n + k, z[k]);
          continue;
        }
        if (!is_new) {
          const double* l = &kept_.factors[(level * n + k) * n];
          z[k] = (z[k] - inner(l, z, k)) / l[k];
          for (Index j = 0; j < rows_.columns; ++j) row[j] -= z[k] * kept_.solved[(level * n + k) * rows_.columns + j];
          for (Index e = kept_.starts[level]; e < kept_.starts[level + 1]; ++e)
            add_other(kept_.reached[e], -z[k] * kept_.couplings[e * n + k]);
        }
        load(source + k, z[k]);
      }
    }

    void add_other(Index effect, double multiple) {
      others_[effect] += multiple;
      reached_.emplace_back(effect);
    }

    void finish_others(Source load) {
      const Index m = others_.size();
      for (const Index effect : reached_) {
        const double multiple = std::exchange(others_[effect], 0);
        if (multiple == 0) continue;
        for (Index j = 0; j < rows_.columns; ++j) row[j] -= multiple * kept_.means[j * m + effect];
        plain_add(&spread_[effect], multiple, &kept_.inverse[effect * m + effect], m - effect);
      }
      reached_.clear();
      for (Index k = 0; k < m; ++k) {
        if (spread_[k] != 0) load(k, std::exchange(spread_[k], 0));
      }
    }

    const LatentConditional& of_;
    const LatentRows& rows_;
    const EffectsPosterior& kept_;
    List<double> others_;
    List<double> spread_;  // L^-1 times those.
    List<Index> reached_;
  };

  const LatentTerms& terms_;
  const LatentRows& rows_;
  LatentVariances at_;
  std::optional<Frame::Curve> curve_;  // If there is a season.
  double unit_;                        // From the mean weight to s2.
  std::optional<Smoother> smoother_;
  EffectsPosterior effects_;
};

}  // namespace bayeslin::detail
