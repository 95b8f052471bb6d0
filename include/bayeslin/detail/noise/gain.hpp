// Factors on the noise of a series, where that is a share of each row, as cloud is of solar output.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "bayeslin/detail/noise/frame.hpp"
#include "bayeslin/detail/noise/record.hpp"

namespace bayeslin::detail {

/// They are lines in the *size* of a row: the value of a fixed curve of the basis, less any trend that this has in
/// time. A trend is left to the `Paces`, since a line that falls would foretell a noise that vanishes.
struct Gain {
  struct Line {
    double quietest;  // The size of a row at which it is nearest to 0,
    double least;     // and its value there.
    double rate;

    /// It may change its sign, as the reading of an instrument does.
    [[nodiscard]] double at(double size) const { return least + rate * (size - quietest); }
    /// For a noise that must not vanish, it rises on both sides.
    [[nodiscard]] double folded_at(double size) const { return least + std::abs(rate * (size - quietest)); }
  };

  /// What adds to a row whatever its size.
  struct Spares {
    bool offset = false;  // Terms of the series that it then has for just that.
    bool season = false;
  };

  WideMatrix curve;  // About the origins of the plain sums.
  Index time_column = 0;
  double middle_time = 0;
  double trend = 0;
  double lowest = 0;  // Of the sizes of the rows.
  double highest = 0;
  Line lingering{};        // On the sd of the lingering terms,
  Line own{};              // and, folded, on that of each row's own noise, unless a spread was learned for that.
  bool is_folded = false;  // Whether the first is too.
  Spares spares{};

  /// That of the lingering terms. Rows are divided by it, so it is never quite 0.
  [[nodiscard]] double at(double size) const {
    const double value = is_folded ? lingering.folded_at(size) : lingering.at(size);
    return std::copysign((std::max)(std::abs(value), 1e-7), value);
  }
  /// The least and the largest over the sizes of the rows.
  [[nodiscard]] std::pair<double, double> range() const {
    return std::minmax({at(lowest), at(std::clamp(lingering.quietest, lowest, highest)), at(highest)});
  }
  [[nodiscard]] double slope_at(double size) const {
    return is_folded ? std::copysign(lingering.rate, size - lingering.quietest) : lingering.rate;
  }
  [[nodiscard]] double largest_own() const { return (std::max)(own.folded_at(lowest), own.folded_at(highest)); }
  /// @param margin the share of their range that does not count, at each end.
  [[nodiscard]] bool vanishes_among_rows(double margin = 0) const {
    return lingering.least == 0 && std::abs((lingering.quietest - lowest) / (highest - lowest) - 0.5) < 0.5 - margin;
  }

  /// Whether it is steep, and half of the rows or more are at its quiet end, as where an input is mostly off.
  /// The median weight is 1, so its least is then 1, or 1 / sqrt(2) for exactly half. Steep is a log ratio over 2.
  [[nodiscard]] bool is_mostly_quiet() const { return lingering.least > 0.7 && range().second > 7.4 * lingering.least; }

  [[nodiscard]] double size(double value, double time) const { return value - trend * (time - middle_time); }

  /// By the caller's indices. Rows that have no times are put at the middle one.
  [[nodiscard]] List<double> sizes(const Rows& rows, const List<double>& origins) const {
    List<double> all(rows.count);
    rows.for_each_block(origins, [&](RowReader& reader) {
      const double* times = time_column < rows.inputs ? reader.input(time_column) : nullptr;
      for (Index i = 0; i < reader.block().rows(); ++i) {
        all[reader.row(i)] =
            size(static_cast<double>(curve_at(reader.block(), i, curve)), times != nullptr ? times[i] : middle_time);
      }
    });
    return all;
  }

  /// Likewise, those of the weights under which each row's own noise has its gain.
  [[nodiscard]] List<double> factors(const Rows& rows, const List<double>& origins) const {
    List<double> all = sizes(rows, origins);
    for (double& entry : all) entry = 1 / square(own.folded_at(entry));
    return all;
  }

  /// Whether the weights of the rows go with it, as 1 / x^2 does and a count of readings does not. Then their geometric
  /// means differ by a factor of 2 between the louder rows and the quieter.
  [[nodiscard]] bool goes_with_weights(const Rows& rows, const List<double>& origins) const {
    const List<double> all = sizes(rows, origins);
    List<std::pair<double, double>> sorted;
    rows.for_each_block(origins, [&](RowReader& reader) {
      for (Index i = 0; i < reader.block().rows(); ++i) {
        if (const double weight = weight_of(reader, i); weight > 0)
          sorted.emplace_back(std::abs(at(all[reader.row(i)])), std::log(weight));
      }
    });
    const auto lower = [](const auto& a, const auto& b) { return a.first < b.first; };
    std::sort(sorted.begin(), sorted.end(), lower);
    const auto [first, end] = std::equal_range(sorted.begin(), sorted.end(), sorted[sorted.size() / 2], lower);
    const auto mean = [](auto from, auto to) {
      double sum = 0;
      for (auto* row = from; row != to; ++row) sum += row->second / static_cast<double>(to - from);
      return sum;
    };
    return std::abs(mean(sorted.begin(), end) - mean(first, sorted.end())) > std::log(2.0);
  }

  static std::optional<Gain> load(const Record& record, Index features) {
    if (!record.has("gain")) return std::nullopt;
    const List<double>& all = record.get("gain", 10);
    Record::require(record.has("terms") && all[8] > 0, "gain");
    Gain gain{record.words(features, "gain "), record.index("column"), all[0], all[1], all[2], all[3]};
    gain.lingering = {all[4], all[5], all[6]};
    gain.own = {all[7], all[8], all[9]};
    gain.is_folded = record.has("gain_folded");
    gain.spares = {record.has("gain_spares_offset"), record.has("gain_spares_season")};
    return gain;
  }

  void save(Record& record) const {
    record.put_words(curve, "gain ");
    record.numbers["gain"].assign({middle_time, trend, lowest, highest});
    for (const Line& line : {lingering, own}) record.numbers["gain"].append({line.quietest, line.least, line.rate});
    if (is_folded) record.put_flag("gain_folded");
    if (spares.offset) record.put_flag("gain_spares_offset");
    if (spares.season) record.put_flag("gain_spares_season");
  }
};

}  // namespace bayeslin::detail
