// The offset and slopes on which most rows of one level agree, sought from many small sets of them.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "bayeslin/detail/noise/common_miss.hpp"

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

}  // namespace bayeslin::detail
