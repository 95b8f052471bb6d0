// Splits a column into a slow part, patterns that repeat with the season, and what is left.
//
// A pattern has a height at each of some even *nodes* of the period, and each series has its own multiple of it. They
// are taken out one after another, for as long as they explain more than chance would.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>

#include "bayeslin/detail/noise/running_means.hpp"

namespace bayeslin::detail {

class SeasonalParts {
 public:
  struct Split {
    List<Profile> patterns;  // One that grows is there with each power.
    List<double> seasonal;   // Their sum at each row,
    double size = 0;         // its mean square,
    double left = 0;         // and that of what is left.
  };

  explicit SeasonalParts(const LatentProcess& process)
      : means_(process), rows_(means_.turns.size()), nodes_(process.terms().series->season.nodes(rows_)) {
    for (const double time : process.rows().table.times)
      places_.push_back(Profile::place_of(process.terms().series->season.phase(time), fine * nodes_));
  }

  [[nodiscard]] Split of(List<double> column) const {
    Split split{{}, List<double>(rows_)};
    if (means_.periods < 1.2 || nodes_ < 2 || is_line(column)) return split;
    const double rounding = 1e-16 * product(column, column);
    const double noise = variance_within_cells(column);
    for (Index k = 0; k < (std::min)(means_.series.size(), Season::most_profiles); ++k) {
      Pattern next = best_pattern(column, k == 0);
      // Noise alone gives a matrix of a rows and b columns a largest singular value of about sqrt(a) + sqrt(b).
      const auto series = static_cast<double>(means_.series.size());
      const double chance = square(std::sqrt(series) + std::sqrt(static_cast<double>(nodes_)));
      const double variance = (std::min)(noise, next.left / free_rows(series + static_cast<double>(nodes_)));
      if (product(next.values, next.values) <= (std::max)(chance * variance, rounding)) break;
      for (int power = 0, highest = add_growth(next, variance); power <= highest; ++power)
        split.patterns.push_back({next.heights, power});
      plain_add(column.data(), -1, next.values.data(), rows_);
      plain_add(split.seasonal.data(), 1, next.values.data(), rows_);
      split.left = next.left / static_cast<double>(rows_);
    }
    split.size = product(split.seasonal, split.seasonal) / static_cast<double>(rows_);
    return split;
  }

 private:
  static constexpr Index fine = 16;  // The places of a profile from one node to the next.

  struct Pattern {
    List<double> heights;
    List<double> values;  // At each row.
    List<double> rest;    // What it and the slow part leave,
    double left = 0;      // and the sum of its squares.
  };

  [[nodiscard]] double product(const List<double>& a, const List<double>& b, std::pair<Index, Index> rows) const {
    double sum = 0;
    for (Index i = rows.first; i < rows.second; ++i) sum += means_.weights[i] * a[i] * b[i];
    return sum;
  }
  [[nodiscard]] double product(const List<double>& a, const List<double>& b) const { return product(a, b, {0, rows_}); }

  [[nodiscard]] double free_rows(double fitted) const {
    return (std::max)(static_cast<double>(rows_) - fitted - means_.periods, 1.0);
  }

  /// In time. Over series that are shorter than a period, such a column would seem to have a pattern.
  [[nodiscard]] bool is_line(const List<double>& column) const {
    const List<double>& turns = means_.turns;
    const Index least = std::min_element(turns.begin(), turns.end()) - turns.begin();
    const Index most = std::max_element(turns.begin(), turns.end()) - turns.begin();
    const double rise = column[most] - column[least];
    for (Index i = 0; i < rows_; ++i) {
      const double share = (turns[i] - turns[least]) / (turns[most] - turns[least]);
      if (std::abs(column[i] - column[least] - share * rise) > 1e-6 * std::abs(rise)) return false;
    }
    return true;
  }

  /// That among the rows of one series at one node, which no pattern inflates. It is infinite if those are few.
  [[nodiscard]] double variance_within_cells(List<double> column) const {
    plain_add(column.data(), -1, means_.slow_part(column).data(), rows_);
    double squares = product(column, column);
    double cells = 0;
    for (auto [i, end] : means_.series) {
      List<std::pair<double, double>> sums(nodes_);
      for (; i < end; ++i) {
        auto& [sum, weight] = sums[(places_[i] + fine / 2) / fine % nodes_];
        sum += means_.weights[i] * column[i];
        weight += means_.weights[i];
      }
      for (const auto& [sum, weight] : sums) {
        squares -= weight > 0 ? square(sum) / weight : 0;
        cells += weight > 0 ? 1 : 0;
      }
    }
    return 5 * free_rows(cells) > static_cast<double>(rows_) ? squares / free_rows(cells) : infinity<double>();
  }

  /// Where the rows do not lie on the nodes, a holiday is a stair, and its edges may be anywhere.
  /// @param is_first if so, all the series start with the same multiple; and else the one that has most left.
  [[nodiscard]] Pattern best_pattern(const List<double>& column, bool is_first) const {
    List<double> multiples(rows_, 1);
    if (!is_first) {
      List<double> quick = column;
      plain_add(quick.data(), -1, means_.slow_part(column).data(), rows_);
      const auto [first, end] = *std::max_element(means_.series.begin(), means_.series.end(), [&](auto a, auto b) {
        return product(quick, quick, a) < product(quick, quick, b);
      });
      for (Index i = 0; i < rows_; ++i) multiples[i] = i >= first && i < end ? 1 : 0;
    }
    Pattern best = pattern_of(column, multiples, {});
    if (std::all_of(places_.begin(), places_.end(), [](Index place) { return place % fine == 0; })) return best;
    for (Index edge = 0; edge < fine; ++edge) {
      if (Pattern stairs = pattern_of(column, multiples, edge); stairs.left < 0.9 * best.left) best = std::move(stairs);
    }
    return best;
  }

  /// The slow part, the heights and the multiples are fitted in turn, each to what the others leave.
  /// @param edge the place at which stairs begin, or nothing for straight lines between the nodes.
  [[nodiscard]] Pattern pattern_of(const List<double>& column, List<double> multiples,
                                   std::optional<Index> edge) const {
    Pattern found{List<double>(fine * nodes_), List<double>(rows_), {}};
    for (int round = 0;; ++round) {
      found.rest = column;
      plain_add(found.rest.data(), -1, found.values.data(), rows_);
      plain_add(found.rest.data(), -1, means_.slow_part(found.rest).data(), rows_);
      found.left = product(found.rest, found.rest);
      if (round == 10) return found;
      take_in(found.rest, multiples, edge, found.heights);
      plain_add(found.rest.data(), 1, found.values.data(), rows_);
      for (Index i = 0; i < rows_; ++i) found.values[i] = found.heights[places_[i]];
      for (const auto& rows : means_.series) {
        const double multiple = share_of(found.values, found.rest, rows);
        for (Index i = rows.first; i < rows.second; ++i) found.values[i] *= multiples[i] = multiple;
      }
    }
  }

  /// The least-squares coefficient of x for y.
  [[nodiscard]] double share_of(const List<double>& x, const List<double>& y, std::pair<Index, Index> rows) const {
    const double squares = product(x, x, rows);
    return squares > 0 ? product(x, y, rows) / squares : 0;
  }

  /// Adds to each node the mean of the `rest` about it.
  void take_in(const List<double>& rest, const List<double>& multiples, std::optional<Index> edge,
               List<double>& heights) const {
    const auto nodes_about = [&](Index place) {
      const Index node = (place + fine - edge.value_or(fine)) / fine;
      const double past = edge ? 0 : static_cast<double>(place % fine) / fine;
      return std::array{std::pair(node % nodes_, 1 - past), std::pair((node + 1) % nodes_, past)};
    };
    List<std::pair<double, double>> sums(nodes_, {0, 1e-9});
    for (Index i = 0; i < rows_; ++i) {
      for (const auto& [node, share] : nodes_about(places_[i])) {
        sums[node].first += share * means_.weights[i] * multiples[i] * rest[i];
        sums[node].second += share * means_.weights[i] * square(multiples[i]);
      }
    }
    for (Index place = 0; place < heights.size(); ++place) {
      for (const auto& [node, share] : nodes_about(place))
        heights[place] += share * sums[node].first / sums[node].second;
    }
  }

  /// Lets a pattern grow as a line in time, and then as a parabola, if each explains two sds more than noise of this
  /// `variance` would. Returns the highest power.
  int add_growth(Pattern& pattern, double variance) const {
    List<List<double>> shapes(1, pattern.values);
    const auto series = static_cast<double>(means_.series.size());
    for (int power = 1; power <= 2; ++power) {
      List<double> next = shapes.back();
      List<double> grown(rows_);
      double chance = 0;  // What that would explain, by the rows which decide it. They may vary more than the rest.
      for (const auto& rows : means_.series) {
        const auto [first, end] = rows;
        if (means_.turns[end - 1] - means_.turns[first] < power + 0.4) continue;
        for (Index i = first; i < end; ++i) next[i] *= means_.turns[i];
        for (const List<double>& lower : shapes)
          plain_add(&next[first], -share_of(lower, next, rows), &lower[first], end - first);
        plain_add(&grown[first], share_of(next, pattern.rest, rows), &next[first], end - first);
        double pulls = 0;
        for (Index i = first; i < end; ++i) pulls += square(means_.weights[i] * next[i] * pattern.rest[i]);
        chance += (std::max)(pulls > 0 ? pulls / product(next, next, rows) : 0, variance);
      }
      const double least = chance * (1 + 2 * std::sqrt(2 / series)) + 1e-8 * product(shapes[0], shapes[0]);
      if (product(grown, grown) <= least) return power - 1;
      plain_add(pattern.values.data(), 1, grown.data(), rows_);
      shapes.push_back(std::move(next));
    }
    return 2;
  }

  RunningMeans means_;
  Index rows_;
  Index nodes_;
  List<Index> places_;  // Of the rows, in a profile.
};

}  // namespace bayeslin::detail
