// How each row of a `LatentProcess` misses a robust fit under white noise, and what is left as that is explained.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "bayeslin/detail/noise/common_miss.hpp"
#include "bayeslin/detail/noise/latent_process.hpp"
#include "bayeslin/detail/noise/shared_weights.hpp"

namespace bayeslin::detail {

/// Rows go by their places in the sorted `table`, and misses are in scales of that fit.
class MissTable {
 public:
  using Set = List<Index>;

  static constexpr double usual = 3;  // The most that a miss usually is.
  // Beyond these, rounding would spoil the whitening of a group, and the filter of a series.
  static constexpr double farthest = 1e9;
  static constexpr double farthest_in_time = 1e5;

  /// @param process one whose frame has the curve of the fit.
  /// @param weights those that the fit gave. They follow the misses from here on.
  MissTable(const LatentProcess& process, const Rows& rows, SharedWeights& weights)
      : table(process.read(rows)),
        scale(static_cast<double>(weights.tails().scale)),
        weights_(weights),
        count_(rows.count) {
    List<std::pair<double, double>> given(rows.count);
    rows.for_each_block(process.frame.origins(), [&](RowReader& reader) {
      for (Index i = 0; i < reader.block().rows(); ++i)
        given[reader.row(i)] = {reader.block().columns.back().hi[i], weight_of(reader, i)};
    });
    for (Index i = 0; i < table.size(); ++i) {
      y_.push_back(given[table.rows[i]].first);
      roots_.push_back(std::sqrt(given[table.rows[i]].second));
      misses_.push_back(table.row(i)[process.frame.size()] / scale);
    }
    typical_root_ = median_of(roots_);
    for (Index i = 0; i < table.size(); ++i) {
      if (roots_[i] > typical_root_) weights.restart(table.rows[i], size_of(i));
    }
  }

  /// Takes the misses from how the other rows foretell each, under a later fit. Their median gives the scale.
  void replace_misses(const List<Cavity>& cavities) {
    List<double> by_row(count_);
    for (const Cavity& row : cavities) by_row[row.index] = row.residual;
    for (Index i = 0; i < table.size(); ++i) misses_[i] = by_row[table.rows[i]] / scale;
    const double found =
        (std::max)(1.48 * size_within(index_range(0, table.size()), 0.5), typical_root_ * weights_.step() / 2 / scale);
    if (found == 0) return;
    scale *= found;
    for (double& miss : misses_) miss /= found;
  }

  /// As at a typical weight.
  [[nodiscard]] double miss(Index i) const { return typical_root_ * misses_[i]; }

  /// The same for a `distance` in the units of y.
  [[nodiscard]] double in_scales(double distance) const { return typical_root_ * distance / scale; }

  /// The share of a set whose misses are beyond this `size`, at their own weights if those are low.
  [[nodiscard]] double share_beyond(const Set& set, double size) const {
    const auto count = std::count_if(set.begin(), set.end(), [&](Index i) { return size_of(i) > size; });
    return static_cast<double>(count) / static_cast<double>(std::max<Index>(set.size(), 1));
  }

  /// The size that this `share` of the misses of a set are within.
  [[nodiscard]] double size_within(const Set& set, double share) const {
    List<double> sizes;
    for (const Index i : present(set)) sizes.push_back(size_of(i));
    return sizes.empty() ? 0 : quantile_of(sizes, share);
  }

  /// For each of these sets, whether at least a quarter of its rows are blunders, and more than chance would put there.
  /// That goes by their rate in the sets where they are a minority.
  [[nodiscard]] List<char> are_crowded(const List<Set>& sets) const {
    List<std::pair<double, double>> counts;  // Of blunders, and of rows.
    double scattered = 0;
    double rows = 1e-9;
    double full = 0;
    for (const Set& given : sets) {
      const auto [k, n] = blunders_in(given);
      counts.emplace_back(k, n);
      full += 2 * k > n ? 1 : 0;
      scattered += 2 * k > n ? 0 : k;
      rows += 2 * k > n ? 0 : n;
    }
    List<char> crowded;
    for (const auto& [k, n] : counts) {
      const double expected = log_expected(sets.size(), k, n, scattered / rows + 1e-9);
      crowded.push_back(k >= 2 && 4 * k >= n && expected < std::log(0.1 * (std::max)(full, 1.0)) ? 1 : 0);
    }
    return crowded;
  }

  /// Takes so much of its `miss` from a row, unless that is dismissed.
  void explain(Index i, double shared) {
    if (is_dismissed(i)) return;
    misses_[i] -= shared / typical_root_;
    weights_.restart(table.rows[i], size_of(i));
  }

  /// If two thirds of a set agree on an offset and so many `slopes`, the miss that those give each row. Else it is
  /// empty. Noise often grows with the level, so they need agree only roughly.
  /// @param mark the first of the marks that the slopes multiply.
  [[nodiscard]] List<double> common_misses(const Set& set, Index slopes, Index mark) const {
    slopes = (std::min)(slopes, set.size() - 2);
    List<double> columns(set.size(), 1);
    List<double> roots;
    for (Index k = 0; k < slopes; ++k) {
      for (const Index i : set) columns.push_back(table.marks_of(i)[mark + k]);
    }
    for (const Index i : set) {
      columns.push_back(misses_[i]);
      roots.push_back(root_of(i));
    }
    const List<double> left = left_by_robust_fit(columns, roots);
    Index agreeing = 0;
    List<double> common;
    for (Index k = 0; k < set.size(); ++k) {
      const double shared = misses_[set[k]] - left[k];
      agreeing += std::abs(left[k]) < (std::max)(usual / roots[k], 0.75 * std::abs(shared)) ? 1 : 0;
      common.push_back(typical_root_ * shared);
    }
    const bool agree = agreeing >= slopes + 2 && 3 * agreeing >= 2 * set.size();
    return agree && rms(common) > usual && rms(common) < farthest ? common : List<double>();
  }

  /// Explains the misses of a set by those, and returns their typical size; or 0 if there are none.
  double explain_together(Set set, Index slopes, Index mark) {
    set = present(std::move(set));
    const List<double> common = common_misses(set, slopes, mark);
    for (Index k = 0; k < common.size(); ++k) explain(set[k], common[k]);
    return common.empty() ? 0 : rms(common);
  }

  /// If a fit takes most of a set for blunders, or leaves them over half of its `distance` from the curve, their
  /// weights start again from their misses. Returns whether so.
  /// @param left the own noise of each of the caller's rows.
  bool recover(Set set, const List<double>& left, double distance) {
    set = present(std::move(set));
    const auto is_lost = [&](Index i) {
      return weights_.is_blunder(table.rows[i]) || 2 * typical_root_ * std::abs(left[table.rows[i]]) > distance;
    };
    if (2 * std::count_if(set.begin(), set.end(), is_lost) <= set.size()) return false;
    for (const Index i : set) explain(i, 0);
    return true;
  }

  /// How far the predictions of a set must reach, if the weights take half of it for blunders that might yet be good;
  /// or else 0. If those have `common_misses` with the rest, that is the largest of theirs. If they are most of the
  /// set, the few rows that are believed may be the bad ones, so it is at least the range of all.
  [[nodiscard]] double reach_of_blunders(Set set, Index slopes, Index mark) const {
    const auto is_bad = [this](Index i) { return weights_.verdict(table.rows[i]) == SharedWeights::Verdict::bad; };
    set.erase(std::remove_if(set.begin(), set.end(), is_bad), set.end());
    List<double> sizes;
    for (const Index i : set) {
      if (weights_.is_blunder(table.rows[i])) sizes.push_back(std::abs(miss(i)));
    }
    // One row cannot tell a blunder from a far level, whichever it is taken for.
    if (set.size() == 1 && size_of(set[0]) > Tails::blunder && size_of(set[0]) < farthest) return size_of(set[0]);
    if (sizes.size() < 2 || 2 * sizes.size() < set.size()) return 0;
    const auto [low, high] =
        std::minmax_element(set.begin(), set.end(), [this](Index a, Index b) { return miss(a) < miss(b); });
    const double range = 2 * sizes.size() > set.size() ? (std::min)(miss(*high) - miss(*low), farthest) : 0;
    return (std::max)(range, common_misses(set, slopes, mark).empty() ? 0 : quantile_of(sizes, 1));
  }

  /// For each of these sets, whether it has so many blunders that under one in 100 fits would have such a set by
  /// chance, at their rate among all the other rows.
  [[nodiscard]] List<char> stand_out(const List<Set>& sets) const {
    const Set all = present(index_range(0, table.size()));
    const auto rows = static_cast<double>(all.size());
    const double blunders = std::round(rows * share_beyond(all, Tails::blunder));
    List<char> found;
    for (const Set& given : sets) {
      const auto [k, n] = blunders_in(given);
      const double rate = (blunders - k + 0.5) / (rows - n + 1);
      found.push_back(k >= 2 && log_expected(sets.size(), k, n, rate) < std::log(0.01) ? 1 : 0);
    }
    return found;
  }

  /// If two thirds of a set miss by a quarter to four times its median, those are never taken for blunders.
  void trust_together(Set set) {
    set = present(std::move(set));
    List<double> all;
    for (const Index i : set) all.push_back(miss(i));
    const double middle = all.empty() ? 0 : median_of(std::move(all));
    Set alike;
    for (const Index i : std::abs(middle) > usual && std::abs(middle) < farthest_in_time ? set : Set()) {
      if (miss(i) / middle > 0.25 && miss(i) / middle < 4) alike.push_back(i);
    }
    for (const Index i : 3 * alike.size() >= 2 * set.size() ? alike : Set()) trust(i);
  }

  /// Takes all of its miss from a row, which is never to be taken for a blunder.
  void trust(Index i) {
    explain(i, miss(i));
    weights_.trust(table.rows[i]);
  }

  /// The rows of a set that miss by more than is usual.
  [[nodiscard]] Set odd_rows(Set set) const {
    set.erase(std::remove_if(set.begin(), set.end(), [this](Index i) { return size_of(i) <= usual; }), set.end());
    return set;
  }

  /// For rows that are surely bad. Each blunder pulls only a little, but many on one side would move their group or
  /// their stretch of the series, until that explained them. So every second one is mirrored in the curve.
  /// @param for_good whether no later fit is to doubt that.
  void dismiss(Set set, bool for_good = true) {
    set = odd_rows(present(std::move(set)));
    std::sort(set.begin(), set.end(), [this](Index a, Index b) {
      return std::pair(size_of(a), misses_[a]) < std::pair(size_of(b), misses_[b]);
    });
    dismissed_.resize(table.size());
    for (Index k = 0; k < set.size(); ++k) {
      dismissed_[set[k]] = 1;
      if (for_good) weights_.condemn(table.rows[set[k]]);
      // One with no partner starts lighter still, since the rows' own noise may be far below the scale.
      const bool lone = k % 2 == 0 && k + 1 == set.size();
      weights_.restart(table.rows[set[k]], (lone ? 1e3 : 1) * (std::max)(size_of(set[k]), Tails::blunder + 1));
      // A mirrored row may land among good ones, and must not be believed there.
      weights_.hold_out(table.rows[set[k]], scale * misses_[set[k]]);
      if (k % 2 == 0) continue;
      shifts.resize(count_);
      shifts[table.rows[set[k]]] = -2 * scale * misses_[set[k]];
    }
  }

  /// For rows among so many blunders that they may be bad too, and near the curve by chance.
  void doubt(const Set& set) {
    if (!set.empty()) suspects.resize(count_, 1);
    for (const Index i : set) suspects[table.rows[i]] = 1e-6;
  }

  [[nodiscard]] double weight(Index i) const { return square(roots_[i]); }
  [[nodiscard]] bool is_dismissed(Index i) const { return !dismissed_.empty() && dismissed_[i] != 0; }

  /// Those of a *fill value*: a y that several far rows have, more than chance explains, while next to none lie beside
  /// it.
  /// @param cells sets of rows that share most of their noise.
  /// @param spared a sorted set. A value that has two thirds of its rows there is left alone.
  void dismiss_fills(const List<Set>& cells, const Set& spared = {}) {
    Set odd;
    for (Index i = 0; i < table.size(); ++i) {
      if (size_of(i) > usual) odd.push_back(i);
    }
    const auto lower = [this](Index a, Index b) { return y_[a] < y_[b]; };
    std::sort(odd.begin(), odd.end(), lower);
    const auto first_from = [&](double y) {
      return std::partition_point(odd.begin(), odd.end(), [&](Index i) { return y_[i] < y; });
    };
    const double reach = (std::max)(1.5 * weights_.step(), scale / typical_root_);
    const double tie_rate = rate_of_ties(cells);
    for (Index *run = odd.begin(), *end = run; run != odd.end(); run = end) {
      end = std::upper_bound(run, odd.end(), *run, lower);
      const Index ties = end - run;
      if (ties < 3 || std::pow(tie_rate, static_cast<double>(ties - 1)) > 0.01) continue;
      const auto is_spared = [&](Index i) { return std::binary_search(spared.begin(), spared.end(), i); };
      if (3 * std::count_if(run, end, is_spared) >= 2 * ties) continue;
      const Index beside = (std::max)(first_from(y_[*run] + reach), end) - first_from(y_[*run] - reach) - ties;
      if (20 * beside >= ties || share_beyond({run, end}, 4) <= 0.5) continue;
      dismiss({run, end});
    }
  }

  RowTable table;
  double scale;
  List<double> shifts;    // Of y, by the caller's rows; empty for none.
  List<double> suspects;  // Factors that fade out the rows in doubt, likewise.

 private:
  /// A precise row has as much shared noise as any other, so no weight counts as above the typical one.
  [[nodiscard]] double root_of(Index i) const { return (std::min)(roots_[i], typical_root_); }
  [[nodiscard]] double size_of(Index i) const { return root_of(i) * std::abs(misses_[i]); }

  static double rms(const List<double>& values) {
    return std::sqrt(inner(values, values) / static_cast<double>(values.size()));
  }

  /// Their number, and that of its rows.
  [[nodiscard]] std::pair<double, double> blunders_in(const Set& given) const {
    const Set set = present(given);
    const auto n = static_cast<double>(set.size());
    return {std::round(n * share_beyond(set, Tails::blunder)), n};
  }

  /// The logarithm of how many of so many `sets` of n rows would have k blunders, at this `rate`.
  static double log_expected(Index sets, double k, double n, double rate) {
    double sum = std::log(static_cast<double>(sets));
    for (double j = 0; j < k; ++j) sum += std::log((n - j) / (k - j) * rate);
    return sum;
  }

  /// Without the rows that are dismissed.
  [[nodiscard]] Set present(Set set) const {
    set.erase(std::remove_if(set.begin(), set.end(), [this](Index i) { return is_dismissed(i); }), set.end());
    return set;
  }

  /// How often two usual rows of one cell have the same y.
  [[nodiscard]] double rate_of_ties(const List<Set>& cells) const {
    double ties = 0;
    double pairs = 1e-9;
    for (const Set& cell : cells) {
      List<double> y;
      for (const Index i : cell) {
        if (size_of(i) <= usual) y.push_back(y_[i]);
      }
      std::sort(y.begin(), y.end());
      for (Index k = 1, equal = 0; k < y.size(); ++k) {
        equal = y[k] == y[k - 1] ? equal + 1 : 0;
        ties += static_cast<double>(equal);
        pairs += static_cast<double>(k);
      }
    }
    return ties / pairs;
  }

  SharedWeights& weights_;
  Index count_;  // Of the caller's rows.
  List<double> y_;
  List<double> roots_;  // Of the weights.
  List<double> misses_;
  List<char> dismissed_;
  double typical_root_ = 1;
};

}  // namespace bayeslin::detail
