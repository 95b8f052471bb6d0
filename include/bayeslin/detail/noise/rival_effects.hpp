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
  struct Level {
    Index grouping;
    Index level;
    double reach;  // The most that its rival effects would move the fit of a row, in the units of y.
  };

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
    const RowTable table = settled.process->read(settled.problem().rows);
    find_offsets(table, {settled.frame(), settled.fit.central, 1});
    const auto is_bad = [&](Index k) { return tails.verdict(table.rows[k]) == SharedWeights::Verdict::bad; };
    for (Index g = 0; g < terms.groupings.size(); ++g) {
      List<List<Index>> sets = terms.rows_by_level(g, table);
      for (Index level = 0; level < sets.size(); ++level) {
        List<Index>& set = sets[level];
        set.erase(std::remove_if(set.begin(), set.end(), is_bad), set.end());
        const double reach = (std::max)(search(table, set, terms.mark_of(g) + 1, terms.groupings[g].size()),
                                        reach_of_minority(table, set));
        if (reach > 0) levels.push_back({g, level, reach});
      }
    }
  }

  /// One from the rival effects that two spare rows vouch for, and one from all that any does.
  [[nodiscard]] List<Restart> starts() const {
    List<Restart> all;
    if (!sure_.cleared.empty()) all.push_back(sure_);
    if (any_.cleared.size() > sure_.cleared.size()) all.push_back(any_);
    return all;
  }

  List<Level> levels;

 private:
  /// They are from the median, since bad levels move the curve.
  void find_offsets(const RowTable& table, const Frame::Curve& curve) {
    for (Index k = 0; k < table.size(); ++k) offsets_.push_back(static_cast<double>(curve.mean_at(table.row(k))));
    const double middle = median_of(offsets_);
    for (double& offset : offsets_) offset = std::abs(offset - middle);
    usual_offset_ = 1.48 * median_of(offsets_);
  }

  /// Adds the rival of a `set` of places in `table` to the starts, and returns its reach; or 0 if there is none.
  /// @param mark the first of those that the `effects` multiply.
  double search(const RowTable& table, const List<Index>& set, Index mark, Index effects) {
    LevelMisses own{effects, {}, {}};
    for (Index e = 0; e < effects; ++e) {
      for (const Index k : set) own.columns.push_back(table.marks_of(k)[mark + e]);
    }
    for (const Index k : set) {
      own.columns.push_back(misses_[table.rows[k]]);
      own.roots.push_back(roots_[table.rows[k]]);
    }
    const std::optional<List<double>> left = own.rival();
    if (!left) return 0;
    double reach = 0;
    double most = 0;  // The same in sds.
    List<std::pair<Index, double>> sizes;
    for (Index k = 0; k < set.size(); ++k) {
      const Index i = table.rows[set[k]];
      sizes.emplace_back(i, roots_[i] * std::abs((*left)[k]));
      reach = (std::max)(reach, std::abs(misses_[i] - (*left)[k]));
      most = (std::max)(most, roots_[i] * reach);
    }
    const Index spare = set.size() - own.count_out(*left) - effects;
    if (most < 1e6 && spare >= 1) add(sizes, any_);  // Any further would cost the other rows their digits.
    if (most < 1e6 && spare >= 2) add(sizes, sure_);
    return reach;
  }

  /// Blunders of one cause can agree, and outvote the good rows of a small level. If a quarter of a set are out, this
  /// is the largest miss of those whose offsets are 20 times as likely as any believed row's; or else 0.
  [[nodiscard]] double reach_of_minority(const RowTable& table, const List<Index>& set) const {
    List<Index> out;
    double nearest = infinity<double>();
    for (const Index k : set) {
      const Index i = table.rows[k];
      if (roots_[i] * std::abs(misses_[i]) > LevelMisses::out) {
        out.push_back(k);
      } else {
        nearest = (std::min)(nearest, offsets_[k]);
      }
    }
    double reach = 0;
    for (const Index k : 4 * out.size() >= set.size() && is_finite(nearest) ? out : List<Index>()) {
      if (square(nearest) - square(offsets_[k]) > 6 * square(usual_offset_))
        reach = (std::max)(reach, std::abs(misses_[table.rows[k]]));
    }
    return reach;
  }

  void add(const List<std::pair<Index, double>>& sizes, Restart& start) const {
    start.sizes.resize(misses_.size());
    for (const auto& [row, size] : sizes) {
      if (size <= LevelMisses::out) start.cleared.push_back(row);
      start.sizes[row] = size > LevelMisses::out ? 10 * size : 0;  // So light that it cannot draw the effects back.
    }
  }

  Restart sure_;
  Restart any_;
  List<double> misses_;   // By the caller's indices, as are
  List<double> roots_;    // those of their precisions.
  List<double> offsets_;  // From the curve of the basis, by the places in the table.
  double usual_offset_ = 0;
};

}  // namespace bayeslin::detail
