// Splits a column into a slow part, patterns that repeat with the season, and what is left.
//
// The first patterns are the low harmonics, which even short or uneven series can show. The rest have a height at each
// of some even *nodes* of the period. Each series has its own multiple of a pattern, which may change with time. They
// are taken out one after another, for as long as they explain more than chance would.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <initializer_list>
#include <optional>
#include <utility>

#include "bayeslin/detail/noise/series_fit.hpp"

namespace bayeslin::detail {

class SeasonalParts {
 public:
  struct Split {
    List<Profile> patterns;  // One that grows is there with each degree.
    List<double> seasonal;   // Their sum at each row,
    double size = 0;         // its mean square,
    double left = 0;         // and that of what is left.
  };

  explicit SeasonalParts(const LatentProcess& process)
      : means_(process), rows_(means_.turns.size()), nodes_(process.terms().series->season.nodes(rows_)) {
    const Season& season = process.terms().series->season;
    for (const double time : process.rows().table.times) {
      places_.push_back(Profile::place_of(season.phase(time), fine * nodes_));
      stages_.push_back(season.stage(time));
    }
  }

  [[nodiscard]] Split of(const List<double>& column) const {
    if (means_.periods < 1.2 || nodes_ < 2 || means_.is_slow(column)) return {};
    Search search{{means_, column}, variance_within_cells(column), 1e-16 * means_.squares(column)};
    search.rounding += 1e-10 * means_.squares(search.fit.rest);
    for (Index k = 1; k <= 3 && 2 * k < nodes_; ++k) add_harmonic(k, search);
    for (Index k = 0; k < (std::min)(means_.series.size(), Season::most_profiles); ++k) {
      List<double> rest = column;
      plain_add(rest.data(), -1, search.fit.fitted.data(), rows_);
      const Pattern next = best_pattern(rest, k == 0);
      // Noise alone gives a matrix of a rows and b columns a largest singular value of about sqrt(a) + sqrt(b).
      const auto series = static_cast<double>(means_.series.size());
      const auto nodes = static_cast<double>(nodes_);
      const double variance = (std::min)(search.noise, next.left / free_rows(search.fit.coefficients + series + nodes));
      if (means_.squares(next.values) <= square(std::sqrt(series) + std::sqrt(nodes)) * variance + search.rounding)
        break;
      static_cast<void>(add({next.heights}, 0, search.fit));
      let_grow({next.heights}, search);
    }
    const auto rows = static_cast<double>(rows_);
    return {search.patterns, search.fit.fitted, means_.squares(search.fit.fitted) / rows,
            means_.squares(search.fit.rest) / rows};
  }

 private:
  static constexpr Index fine = 16;  // The places of a profile from one node to the next.

  using Shapes = std::initializer_list<List<double>>;  // The heights of patterns that go together.

  struct Search {
    SeriesFit fit;
    double noise;     // A bound on the variance that no pattern explains,
    double rounding;  // and a sum of squares that counts for nothing.
    List<Profile> patterns{};
  };

  struct Pattern {
    List<double> heights;
    List<double> values;  // At each row.
    double left = 0;      // The sum of the squares that it and the slow part leave.
  };

  [[nodiscard]] SeriesFit::Gain add(Shapes shapes, int degree, SeriesFit& fit) const {
    SeriesFit::Gain gain;
    for (const List<double>& heights : shapes) {
      List<double> function;
      for (Index i = 0; i < rows_; ++i) function.push_back(heights[places_[i]] * Profile::growth(stages_[i], degree));
      fit.add(std::move(function), degree > 0 ? degree + 0.4 : 0, gain);
    }
    return gain;
  }

  /// By how much a `gain` is more than two sds above what noise would give, if that gave at least `chance`.
  [[nodiscard]] double excess(const SeriesFit::Gain& gain, double chance, const SeriesFit& fit,
                              const Search& search) const {
    if (gain.squares <= search.rounding) return 0;
    const double variance = (std::min)(search.noise, means_.squares(fit.rest) / free_rows(fit.coefficients));
    return gain.squares / (std::max)(chance, gain.coefficients * variance) / (1 + 2 * std::sqrt(2 / gain.coefficients));
  }

  /// A narrow peak has a little of every harmonic, and is better left whole. So this must be a quarter of what is left.
  void add_harmonic(Index k, Search& search) const {
    List<double> cosine;
    List<double> sine;
    for (Index place = 0; place < fine * nodes_; ++place) {
      const double angle = 2 * pi<double> * static_cast<double>(k * place) / static_cast<double>(fine * nodes_);
      cosine.push_back(std::cos(angle));
      sine.push_back(std::sin(angle));
    }
    SeriesFit fit = search.fit;
    const SeriesFit::Gain gain = add({cosine, sine}, 0, fit);
    if (3 * gain.squares < means_.squares(fit.rest) || excess(gain, search.rounding, fit, search) <= 1) return;
    search.fit = std::move(fit);
    let_grow({cosine, sine}, search);
  }

  /// Keeps patterns that are in the fit, with each degree of growth up to the last that shows. One between may not.
  void let_grow(Shapes shapes, Search& search) const {
    SeriesFit fit = search.fit;
    int highest = 0;
    for (int degree = 1; degree <= (std::min)(highest + 2, Profile::highest_degree); ++degree) {
      const SeriesFit::Gain gain = add(shapes, degree, fit);
      if (excess(gain, gain.chance, fit, search) <= (degree > highest + 1 ? 1.5 : 1)) continue;
      highest = degree;
      search.fit = fit;
    }
    for (int degree = 0; degree <= highest; ++degree) {
      for (const List<double>& heights : shapes) search.patterns.push_back({heights, degree});
    }
  }

  [[nodiscard]] double free_rows(double fitted) const {
    return (std::max)(static_cast<double>(rows_) - fitted - means_.periods, 1.0);
  }

  /// That among the rows of one series at one node, which no pattern inflates. It is infinite if those are few.
  [[nodiscard]] double variance_within_cells(List<double> column) const {
    column = means_.quick_part(std::move(column));
    double squares = means_.squares(column);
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
      const List<double> quick = means_.quick_part(column);
      const auto [first, end] = *std::max_element(means_.series.begin(), means_.series.end(), [&](auto a, auto b) {
        return means_.product(quick, quick, a) < means_.product(quick, quick, b);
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
    Pattern found{List<double>(fine * nodes_), List<double>(rows_)};
    for (int round = 0;; ++round) {
      List<double> rest = column;
      plain_add(rest.data(), -1, found.values.data(), rows_);
      rest = means_.quick_part(std::move(rest));
      found.left = means_.squares(rest);
      if (round == 10) return found;
      take_in(rest, multiples, edge, found.heights);
      plain_add(rest.data(), 1, found.values.data(), rows_);
      for (Index i = 0; i < rows_; ++i) found.values[i] = found.heights[places_[i]];
      for (const RunningMeans::Range& rows : means_.series) {
        const double multiple = means_.share_of(found.values, rest, rows);
        for (Index i = rows.first; i < rows.second; ++i) found.values[i] *= multiples[i] = multiple;
      }
    }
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

  RunningMeans means_;
  Index rows_;
  Index nodes_;
  List<Index> places_;  // Of the rows, in a profile.
  List<double> stages_;
};

}  // namespace bayeslin::detail
