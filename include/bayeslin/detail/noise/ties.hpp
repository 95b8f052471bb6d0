// What the values of y say of how finely they were read. Readings that are rounded often tie, and a curve can then pass
// through most of them exactly. That is no sign that the noise is 0.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "bayeslin/detail/core/ranks.hpp"
#include "bayeslin/detail/pass/moments.hpp"
#include "bayeslin/detail/pass/rows.hpp"

namespace bayeslin::detail {

struct Readings {
  double rounding = 0;  // That of a typical y, as a number.
  double step = 0;      // That of the scale on which y was read; 0 if it shows none.
  double commonest = 0;
  double tied_share = 0;        // Of the rows that have that value, if it is repeated.
  int ties_at_an_end = 0;       // -1 or 1, if that is the least y or the largest, and no other is as common.
  std::optional<double> stray;  // A value that is a million times as far from the median as most that differ from it.

  Readings(const Rows& rows, const Moments& plain) {
    List<double> y;
    rows.for_each_block(plain.origins, [&](RowReader& reader) {
      const double* targets = reader.block()[plain.features()].hi;
      y.append(targets, targets + reader.block().rows());
    });
    if (y.empty()) return;
    y = at_even_ranks(y, 4096);
    find_stray(y);
    const double size = (std::max)(std::abs(y[y.size() / 4]), std::abs(y[3 * y.size() / 4]));
    double least = infinity<double>();  // Of those that are not 0, which must serve if most are.
    for (const double value : y) least = value != 0 ? (std::min)(least, std::abs(value)) : least;
    rounding = epsilon<double> * (size == 0 && is_finite(least) ? least : size);
    List<double> gaps;
    double beside_commonest = 0;
    bool has_an_equal = false;  // Whether another value is as common.
    for (auto run = y.begin(); run != y.end();) {
      const auto next = std::upper_bound(run, y.end(), *run);
      const double share = static_cast<double>(next - run) / static_cast<double>(y.size());
      const double beside = (std::min)(next != y.end() ? *next - *run : infinity<double>(),
                                       gaps.empty() ? infinity<double>() : gaps.back());
      if (share > tied_share || (share == tied_share && beside < beside_commonest)) {
        commonest = *run;
        beside_commonest = beside;
      }
      if (share >= tied_share) has_an_equal = share == tied_share;
      tied_share = (std::max)(tied_share, share);
      if (next != y.end()) gaps.push_back(*next - *run);
      run = next;
    }
    std::sort(gaps.begin(), gaps.end());
    const bool ties = gaps.size() + 1 < y.size();
    if (!ties) tied_share = 0;
    ties_at_an_end = !ties || has_an_equal ? 0 : commonest == y[0] ? -1 : commonest == y.back() ? 1 : 0;
    // Amounts among zeros are few too, but none of them comes twice.
    const bool others_tie = gaps.size() < y.size() - std::count(y.begin(), y.end(), commonest);
    const bool few_values = 4 * (gaps.size() + 1) <= y.size() && gaps.size() < (others_tie ? 12 : 3);
    if (gaps.empty()) return;
    // The widest may lead to blunders, or to a fill value.
    gaps.erase(std::upper_bound(gaps.begin(), gaps.begin() + (4 * gaps.size() + 4) / 5, 1e4 * gaps[0]), gaps.end());
    const double last_bit = plain.single_precision ? double{epsilon<float>} : epsilon<double>;
    step = common_divisor(gaps, 4 * last_bit * (size + gaps.back()));
    if (!ties && gaps.back() < 1.5 * step) step = 0;  // They are an exact line at even inputs.
    if (ties) step = (std::max)(step, step_of_most(y, 8 * last_bit * size));
    // They may have been rounded, and then transformed.
    if (step == 0 && few_values) step = (std::min)(beside_commonest, gaps.back());
  }

  /// Whether many rows share one value that no rounding explains, as zeros among amounts do.
  [[nodiscard]] bool has_a_floor() const { return step == 0 && tied_share >= 0.25; }

  /// In rising order.
  [[nodiscard]] List<Index> commonest_rows(const Rows& rows, const Moments& plain) const {
    List<Index> found;
    rows.for_each_block(plain.origins, [&](RowReader& reader) {
      for (Index i = 0; i < reader.block().rows(); ++i) {
        if (reader.block()[plain.features()].hi[i] == commonest) found.push_back(reader.row(i));
      }
    });
    return found;
  }

 private:
  void find_stray(const List<double>& sorted) {
    const double median = sorted[sorted.size() / 2];
    List<double> distances;
    for (const double value : sorted) {
      if (value != median) distances.push_back(std::abs(value - median));
    }
    const double farthest = sorted.back() - median > median - sorted[0] ? sorted.back() : sorted[0];
    if (!distances.empty() && std::abs(farthest - median) > 1e6 * median_of(distances)) stray = farthest;
  }

  /// Blunders need not lie on the grid of the readings. This is the step from the commonest of the sorted values to the
  /// nearest other that is repeated, if most rows lie on that grid, and most of those that are not the commonest; or
  /// else 0.
  [[nodiscard]] double step_of_most(const List<double>& y, double error) const {
    const auto [first, last] = std::equal_range(y.begin(), y.end(), commonest);
    const auto others = static_cast<double>(y.size() - (last - first));
    double found = 0;
    for (auto run = y.begin(); run != y.end(); run = std::upper_bound(run, y.end(), *run)) {
      const double gap = std::abs(*run - commonest);
      const bool repeated = run + 1 != y.end() && run[1] == *run;
      if (repeated && gap > 100 * error && (found == 0 || gap < found)) found = gap;
    }
    if (found == 0) return 0;
    double off = 0;
    double just_off = 0;
    for (const double value : y) {
      const double steps = std::abs(value - commonest) / found;
      const double miss = std::abs(steps - std::round(steps)) * found;
      if (miss <= (std::min)(error * (1 + steps), found / 100)) continue;
      ++off;
      const double reach = (std::min)(3.5 * step, found / 8);
      const auto [same, past] = std::equal_range(y.begin(), y.end(), value);
      const bool in_company =
          (same != y.begin() && value - same[-1] < 2 * reach) || (past != y.end() && *past - value < 2 * reach);
      just_off += miss < reach && in_company ? 1 : 0;
    }
    const bool most = off <= static_cast<double>(y.size()) / 4 && 2 * off <= others && others - off >= 4;
    // Rows that are only a few finer steps off it, and off other rows, are no blunders: the grid is that of round
    // standards, read well.
    return most && 2 * just_off <= off ? found : 0;
  }

  /// By Euclid's method, for numbers that each have this error. It is 0 if it is lost in what that error grows to.
  static double common_divisor(const List<double>& rising, double error) {
    std::pair<double, double> divisor(rising[0], error);
    for (const double gap : rising) {
      for (std::pair<double, double> rest(gap, error);; std::swap(rest, divisor)) {
        const double times = std::round(rest.first / divisor.first);
        rest = {std::abs(rest.first - times * divisor.first), rest.second + times * divisor.second};
        if (100 * rest.second > divisor.first) return 0;
        if (rest.first <= rest.second) break;
      }
    }
    return divisor.first;
  }
};

}  // namespace bayeslin::detail
