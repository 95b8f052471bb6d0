// Rows in the order, and with the columns, that their groups and series need.
//
// The *first* grouping is the largest that splits no series. Its levels are runs of rows, and are taken out one at a
// time. The effects of the *others* are numbered in one list, and are taken out together. Each row has *slots* after
// its columns: what the effects of its first level are multiplied by, and then those of the others that reach it. A
// series mixes its rows, so all that reach one of them reach all.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <tuple>
#include <utility>

#include "bayeslin/detail/noise/kalman.hpp"
#include "bayeslin/detail/noise/latent_terms.hpp"

namespace bayeslin::detail {

class LatentRows {
 public:
  static constexpr Index most_others = 4096;
  static constexpr Index most_slots = 256;

  /// Sorts by the first grouping, then by series and then by time.
  static void sort(const LatentTerms& terms, RowTable& table) {
    const Index first = first_of(terms, table);
    const Index level = first >= 0 ? terms.mark_of(first) : LatentTerms::series_mark;
    const auto key = [&](Index i) {
      return std::tuple(table.marks_of(i)[level], table.marks_of(i)[LatentTerms::series_mark], table.times[i]);
    };
    table.sort([&](Index a, Index b) { return key(a) < key(b); });
  }

  LatentRows(Where where, const LatentTerms& terms, RowTable sorted)
      : table(std::move(sorted)),
        columns(table.columns),
        first(first_of(terms, table)),
        first_mark_(terms.mark_of((std::max)(first, Index{0}))) {
    first_size = first >= 0 ? terms.groupings[first].size() : 0;
    for (Index g = 0; g < terms.groupings.size(); ++g) {
      const Index count = terms.groupings[g].levels.size() * terms.groupings[g].size();
      offsets.push_back(g == first ? -1 : others());
      if (g != first) owners.resize(owners.size() + count, g);
    }
    if (others() > most_others)
      refuse_shape(where, {"the groupings beside the largest have ", others(), " effects, but may have at most ",
                           most_others, "; merge the rare levels, or leave a grouping out"});
    bounds.push_back(0);
    for (Index i = 1; first >= 0 && i < table.size(); ++i) {
      if (first_level(i) != first_level(i - 1)) bounds.emplace_back(i);
    }
    bounds.push_back(table.size());
    if (terms.has_times())
      timeline.emplace(table, terms.series->span, terms.series->first_step, terms.jumps, terms.paces);
    for (Index i = 0; terms.series && terms.series->known_variance > 0 && i < table.size(); ++i) {
      const Real given = table.marks_of(i)[LatentTerms::known_mark];
      known_.emplace_back(static_cast<double>(square(given) / terms.series->known_variance * terms.mean_weight));
    }
    if (timeline) timeline->known = known_;
    if (timeline) lay_out(terms);
    if (!terms.groupings.empty()) fill_slots(where, terms);
  }

  /// Finds the loadings of the rows of a series. They change with its season.
  void lay_out(const LatentTerms& terms) {
    timeline->lay_out(terms.series->loadings(), [&](Index i, double* out) { terms.write_loadings(table, i, out); });
  }

  [[nodiscard]] Index others() const { return owners.size(); }
  [[nodiscard]] Index first_level(Index i) const { return static_cast<Index>(table.marks_of(i)[first_mark_]); }

  /// The effects of the others that are in the slots of row i, and how many there are.
  [[nodiscard]] std::pair<const Index*, Index> effects_of(Index i) const {
    if (reach_.empty()) return {nullptr, 0};
    return {&effects_[reach_[i].first], reach_[i].second};
  }

  /// The variance of a row's own noise.
  [[nodiscard]] double own(const SerialVariances& q, Index i) const {
    return (q.white + (known_.empty() ? 0 : known_[i])) / table.weights[i];
  }

  /// Whitens the rows as if they had no groups. `space(first)` says where a block of them goes, and `use(first, count)`
  /// is told when it is there. Returns the sum of their log precisions, unless one is infinite.
  [[nodiscard]] std::optional<Real> whiten(const SerialVariances& q, FunctionRef<double*(Index)> space,
                                           FunctionRef<void(Index, Index)> use) const {
    const std::optional<Filter> filter = timeline ? std::optional(Filter(*timeline, table, q)) : std::nullopt;
    const Index n = q.states();
    List<double> state(filter ? filter->state_size() : 0);
    List<double> gains(filter ? (std::min)(block_rows, table.size()) * (n + 1) : 0);
    LogProduct precisions;
    for (Index start = 0; start < table.size(); start += block_rows) {
      const Index count = (std::min)(block_rows, table.size() - start);
      double* out = space(start);
      if (filter && !filter->run(start, count, state.data(), gains.data(), out)) return std::nullopt;
      for (Index i = 0; filter && i < count; ++i) precisions.multiply(gains[i * (n + 1) + n]);
      for (Index i = 0; !filter && i < count; ++i) {
        const double variance = q.white + (known_.empty() ? 0 : known_[start + i]);
        if (variance <= 0) return std::nullopt;
        const double precision = table.weights[start + i] / variance;
        if (!known_.empty()) precisions.multiply(precision);
        const double root = std::sqrt(precision);
        for (Index j = 0; j < table.width; j += wide_granule) {
          BAYESLIN_UNROLL
          for (Index k = 0; k < wide_granule; ++k) out[i * table.width + j + k] = root * table.row(start + i)[j + k];
        }
      }
      use(start, count);
    }
    return precisions.value();
  }

  /// The table as it was given.
  [[nodiscard]] RowTable without_slots() const {
    RowTable narrow = table;
    narrow.set_columns(columns);
    return narrow;
  }

  RowTable table;
  Index columns;         // Before the slots.
  Index first;           // -1 if there is no such grouping.
  Index first_size = 0;  // The effects of one of its levels.
  List<Index> bounds;    // The first row of each of those levels, and then the end.
  List<Index> offsets;   // The place of each grouping among the effects of the others.
  List<Index> owners;    // The grouping of each of those.
  std::optional<Timeline> timeline;

 private:
  static Index first_of(const LatentTerms& terms, const RowTable& table) {
    const auto effects = [&](Index g) {
      return g < 0 ? 0 : terms.groupings[g].levels.size() * terms.groupings[g].size();
    };
    Index best = -1;
    for (Index g = 0; g < terms.groupings.size(); ++g) {
      List<double> level_of(terms.subjects.size(), -1);
      bool splits = false;
      for (Index i = 0, mark = terms.mark_of(g); terms.has_times() && !splits && i < table.size(); ++i) {
        const double level = table.marks_of(i)[mark];
        const double seen =
            std::exchange(level_of[static_cast<Index>(table.marks_of(i)[LatentTerms::series_mark])], level);
        splits = seen >= 0 && seen != level;
      }
      if (!splits && effects(g) > effects(best)) best = g;
    }
    return best;
  }

  void fill_slots(Where where, const LatentTerms& terms) {
    const auto for_each_effect = [&](Index i, const auto& use) {
      for (Index g = 0; g < offsets.size(); ++g) {
        const double* marks = table.marks_of(i) + terms.mark_of(g);
        const Index size = terms.groupings[g].size();
        for (Index k = 0; g != first && k < size; ++k)
          use(offsets[g] + static_cast<Index>(marks[0]) * size + k, marks[1 + k]);
      }
    };
    Index widest = 0;
    for (Index start = 0, end = 1; others() > 0 && start < table.size(); start = end++) {
      while (timeline && end < table.size() && timeline->fresh[end] == 0) ++end;
      const Index place = effects_.size();
      for (Index i = start; i < end; ++i)
        for_each_effect(i, [&](Index effect, double /*z*/) { effects_.emplace_back(effect); });
      std::sort(effects_.begin() + place, effects_.end());
      effects_.erase(std::unique(effects_.begin() + place, effects_.end()), effects_.end());
      reach_.resize(reach_.size() + end - start, {place, effects_.size() - place});
      widest = (std::max)(widest, effects_.size() - place);
    }
    if (widest > most_slots)
      refuse_shape(where, {"one series runs through groups that have ", widest, " effects, but may through at most ",
                           most_slots, "; if each group has a series of its own, say so with SerialNoise::within"});
    table.set_columns(columns + first_size + widest);
    for (Index i = 0; i < table.size(); ++i) {
      double* slots = std::copy_n(table.marks_of(i) + first_mark_ + 1, first_size, table.row(i) + columns);
      const std::pair<const Index*, Index> listed = effects_of(i);
      for_each_effect(i, [&](Index effect, double z) {
        slots[std::lower_bound(listed.first, listed.first + listed.second, effect) - listed.first] = z;
      });
    }
  }

  Index first_mark_;
  List<double> known_;  // What each row adds to the white variance; empty for nothing.
  List<Index> effects_;
  List<std::pair<Index, Index>> reach_;  // For each row, its place in those and their number.
};

}  // namespace bayeslin::detail
