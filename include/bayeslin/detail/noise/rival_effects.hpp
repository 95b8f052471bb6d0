// Levels of a grouping whose rows would agree better on other effects.
//
// The weights can settle on an offset and slopes that pass through a few rows of a level, and make blunders of the
// rest. This searches each such level alone, from many small sets of its rows, with effects that are free.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "bayeslin/detail/noise/common_miss.hpp"
#include "bayeslin/detail/noise/shared_climb.hpp"

namespace bayeslin::detail {

/// The rows of one level, as they miss a fit. Sizes are in sds of their own noise.
struct LevelMisses {
  static constexpr double out = 4;  // The size at which a row costs as much as a blunder.

  Index effects;
  List<double> columns;  // What each effect is multiplied by, and then the misses.
  List<double> roots;    // Of the precisions.

  /// What is left of the misses under the best effects, if more rows agree on those than on the fit's, by odds of 20 to
  /// 1. There are none to find unless a quarter of the rows are out.
  [[nodiscard]] std::optional<List<double>> rival() const {
    const Index n = roots.size();
    const List<double> now(columns.end() - n, columns.end());
    if (n == 0 || 4 * count_out(now) < n) return std::nullopt;
    std::optional<List<double>> best;
    double to_beat = cost_of(now) - 6;
    const auto start_from = [&](List<double> left) {
      for (int step = 0; step < 3; ++step) left = without_those_out(left);
      if (count_out(left) >= count_out(now) || cost_of(left) >= to_beat) return;
      to_beat = cost_of(left);
      best = std::move(left);
    };
    start_from(List<double>(n));
    for (Index stride = 1; stride <= std::min<Index>(n / 2, effects > 1 ? 6 : 1); ++stride) {
      for (Index first = 0; first < n; first += (n + 11) / 12) {  // With one slope, that is each pair of up to 12 rows.
        List<double> left(n, infinity<double>());
        for (Index k = 0; k < effects; ++k) left[(first + k * stride) % n] = 0;
        start_from(std::move(left));
      }
    }
    return best;
  }

  [[nodiscard]] Index count_out(const List<double>& left) const {
    Index count = 0;
    for (Index i = 0; i < left.size(); ++i) count += is_out(left, i) ? 1 : 0;
    return count;
  }

 private:
  [[nodiscard]] bool is_out(const List<double>& left, Index i) const { return roots[i] * std::abs(left[i]) > out; }

  /// As a chi-square.
  [[nodiscard]] double cost_of(const List<double>& left) const {
    double sum = 0;
    for (Index i = 0; i < left.size(); ++i) sum += is_out(left, i) ? square(out) : square(roots[i] * left[i]);
    return sum;
  }

  [[nodiscard]] List<double> without_those_out(const List<double>& left) const {
    List<double> kept = roots;
    for (Index i = 0; i < left.size(); ++i) kept[i] *= is_out(left, i) ? 1e-9 : 1;
    return left_by_least_squares(columns, kept);
  }
};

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
      misses_[row.index] = row.residual * row.own * row.precision;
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
  /// is the largest miss of those that are 20 times as likely, by their offsets, as any row that is believed; or else
  /// 0.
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
