// Levels of a grouping whose rows would agree better on other effects.
//
// The weights can settle on an offset and slopes that pass through the bad rows of a level, and make blunders of the
// good. This looks at each level alone, and gives other starts for the weights, and how far predictions must reach.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "bayeslin/detail/noise/level_misses.hpp"
#include "bayeslin/detail/noise/shared_climb.hpp"

namespace bayeslin::detail {

/// Those of each level that has any. Rows that are surely bad have no say.
class RivalEffects {
 public:
  explicit RivalEffects(const SharedClimb& settled) {
    const LatentTerms& terms = settled.process->terms();
    const SharedWeights& tails = *settled.tails;
    const auto is_faded = [](double factor) { return factor < 0.5; };
    if (terms.groupings.empty() || std::none_of(tails.factors().begin(), tails.factors().end(), is_faded)) return;
    const Real s2 = settled.variance();
    if (s2 == 0) return;
    misses_ = roots_ = List<double>(tails.factors().size());
    for (const Cavity& row : settled.cavities()) {
      const auto sd = static_cast<double>(std::sqrt(row.own * tails.factors()[row.index] * s2));
      misses_[row.index] = row.own_residual();
      roots_[row.index] = 1 / (std::max)(sd, tails.step() / 2);
    }
    table_ = settled.process->read(settled.problem().rows);
    find_offsets({settled.frame(), settled.fit.central, 1});
    const auto is_bad = [&](Index k) { return tails.verdict(table_.rows[k]) == SharedWeights::Verdict::bad; };
    for (Index g = 0; g < terms.groupings.size(); ++g) {
      List<Level>& levels = levels_.emplace_back();
      for (List<Index>& set : terms.rows_by_level(g, table_)) {
        set.erase(std::remove_if(set.begin(), set.end(), is_bad), set.end());
        levels.push_back({std::move(set), terms.mark_of(g) + 1, terms.groupings[g].size()});
      }
    }
  }

  /// One from the rival effects that two spare rows vouch for, and one from all that any does.
  [[nodiscard]] List<Restart> starts() const {
    Restart sure;
    Restart any;
    for (const List<Level>& levels : levels_) {
      for (const Level& level : levels) {
        const std::optional<Rival> rival = rival_of(level);
        if (!rival || rival->reach_in_sds >= 1e6) continue;  // It would cost the other rows their digits.
        if (rival->spare_rows >= 1) add(*rival, any);
        if (rival->spare_rows >= 2) add(*rival, sure);
      }
    }
    List<Restart> all;
    if (!sure.cleared.empty()) all.push_back(sure);
    if (any.cleared.size() > sure.cleared.size()) all.push_back(any);
    return all;
  }

  /// How far the predictions of a level of grouping g must reach, in the units of y; or 0.
  [[nodiscard]] double reach(Index g, Index level) const {
    if (levels_.empty()) return 0;
    const std::optional<Rival> rival = rival_of(levels_[g][level]);
    return (std::max)(rival ? rival->reach : 0, reach_of_minority(levels_[g][level].places));
  }

 private:
  struct Level {
    List<Index> places;  // In the table.
    Index mark;          // The first of those that its effects multiply.
    Index effects;
  };

  struct Rival {
    List<std::pair<Index, double>> sizes;  // The caller's index of each row, and its miss in sds.
    double reach = 0;                      // The most that it would move the fit of a row.
    double reach_in_sds = 0;
    Index spare_rows = 0;  // Those that agree on it, less its effects.
  };

  /// They are from the median, since bad levels move the curve.
  void find_offsets(const Frame::Curve& curve) {
    for (Index k = 0; k < table_.size(); ++k) offsets_.push_back(static_cast<double>(curve.mean_at(table_.row(k))));
    const double middle = median_of(offsets_);
    for (double& offset : offsets_) offset = std::abs(offset - middle);
    usual_offset_ = 1.48 * median_of(offsets_);
  }

  [[nodiscard]] std::optional<Rival> rival_of(const Level& level) const {
    LevelMisses own{level.effects, {}, {}};
    for (Index e = 0; e < level.effects; ++e) {
      for (const Index k : level.places) own.columns.push_back(table_.marks_of(k)[level.mark + e]);
    }
    for (const Index k : level.places) {
      own.columns.push_back(misses_[table_.rows[k]]);
      own.roots.push_back(roots_[table_.rows[k]]);
    }
    const std::optional<List<double>> left = own.rival();
    if (!left) return std::nullopt;
    Rival rival;
    for (Index k = 0; k < level.places.size(); ++k) {
      const Index i = table_.rows[level.places[k]];
      rival.sizes.emplace_back(i, roots_[i] * std::abs((*left)[k]));
      rival.reach = (std::max)(rival.reach, std::abs(misses_[i] - (*left)[k]));
      rival.reach_in_sds = (std::max)(rival.reach_in_sds, roots_[i] * rival.reach);
    }
    rival.spare_rows = level.places.size() - own.count_out(*left) - level.effects;
    return rival;
  }

  /// Blunders of one cause can agree, and outvote the good rows of a small level. If a quarter of a set are out, this
  /// is the largest miss of those whose offsets are 20 times as likely as any believed row's; or else 0.
  [[nodiscard]] double reach_of_minority(const List<Index>& set) const {
    List<Index> out;
    double nearest = infinity<double>();
    for (const Index k : set) {
      const Index i = table_.rows[k];
      if (roots_[i] * std::abs(misses_[i]) > LevelMisses::out) {
        out.push_back(k);
      } else {
        nearest = (std::min)(nearest, offsets_[k]);
      }
    }
    double reach = 0;
    for (const Index k : 4 * out.size() >= set.size() && is_finite(nearest) ? out : List<Index>()) {
      if (square(nearest) - square(offsets_[k]) > 6 * square(usual_offset_))
        reach = (std::max)(reach, std::abs(misses_[table_.rows[k]]));
    }
    return reach;
  }

  void add(const Rival& rival, Restart& start) const {
    start.sizes.resize(misses_.size());
    for (const auto& [row, size] : rival.sizes) {
      if (size <= LevelMisses::out) start.cleared.push_back(row);
      start.sizes[row] = size > LevelMisses::out ? 10 * size : 0;  // So light that it cannot draw the effects back.
    }
  }

  RowTable table_{0};
  List<List<Level>> levels_;  // Of each grouping; empty if no row has faded.
  List<double> misses_;       // By the caller's indices, as are
  List<double> roots_;        // those of their precisions.
  List<double> offsets_;      // From the curve of the basis, by the places in the table.
  double usual_offset_ = 0;
};

}  // namespace bayeslin::detail
