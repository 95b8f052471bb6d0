// The features of a fitted value m in which the log sd of `VaryingNoise()` is linear.
#pragma once

#include <cmath>

#include "bayeslin/detail/noise/record.hpp"

namespace bayeslin::detail {

/// They are 1 and asinh((m - centre) / unit). The noise is then nearly exponential in m among the middle rows, and a
/// power of m far from them. With a `knee`, log hypot(1, (m - centre) / knee) lets it bend, and so be least or most in
/// the middle.
///
/// A noise that is a share of the reading is a power of m all the way down. The centre is then *anchored* at one end of
/// the fitted values, and beyond that the spread stays level. Over decades a floor may take over anywhere, so skewed
/// values have a third feature, with a higher `knee` for its unit. Readings of both signs have it `folded` at the
/// centre.
struct SpreadForm {
  double centre = 0;
  double unit = 0;  // 0 if m is as good as constant.
  double side = 0;  // Of the centre, on which the rows lie if it is anchored: 1 or -1.
  double knee = 0;  // 0 if there is no third feature.
  bool folded = false;
  bool levels_off = false;  // Whether the third feature is expected to undo the second. Only a climb needs that.
  double cost = 0;          // In log evidence, of a form that the residuals chose.
  double lowest = 0;        // Of the fitted values, if the doubt beyond them counts;
  double highest = 0;       // or else both are 0.
  double blur = 0;          // As `SharedValues` has it. Only a climb needs that.

  static SpreadForm load(const Record& record) {
    const auto optional = [&](const char* key) { return record.has(key) ? record.number(key) : 0; };
    SpreadForm form{record.number("centre"), record.number("spread"), optional("side"), optional("knee"),
                    record.has("folded")};
    form.lowest = optional("lowest");
    form.highest = optional("highest");
    Record::require(form.side == 0 || std::abs(form.side) == 1, "side");
    return form;
  }

  void save(Record& record) const {
    record.put("centre", centre);
    record.put("spread", unit);
    if (side != 0) record.put("side", side);
    if (knee > 0) record.put("knee", knee);
    if (folded) record.put_flag("folded");
    if (lowest < highest) record.put("lowest", lowest);
    if (lowest < highest) record.put("highest", highest);
  }

  /// That of -m, up to the signs of its features.
  [[nodiscard]] SpreadForm mirrored() const {
    SpreadForm other = *this;
    other.centre = -centre;
    other.lowest = -highest;
    other.highest = -lowest;
    other.side = folded ? side : -side;
    return other;
  }

  /// Leaves no feature sharper than the `blur` of the values, which could only single out rows by chance.
  void soften(double given) {
    blur = given;
    if (unit > 0) unit = (std::max)(unit, blur);
    if (knee > 0) knee = (std::max)(knee, side == 0 ? blur : 2 * blur);
  }

  [[nodiscard]] Index size() const { return knee > 0 ? 3 : 2; }

  /// For a k of 1 or 2.
  [[nodiscard]] double feature(Index k, double m) const {
    const double off = folded ? std::abs(m - centre) : m - centre;
    if (unit <= 0 || side * off < 0) return 0;
    if (k == 2 && side == 0) return std::log(std::hypot(1.0, off / knee));
    return std::asinh(off / (k == 1 ? unit : knee));
  }

  /// Beyond the rows, the noise may as well go on growing exponentially. This is how far that would put the log sd
  /// above the one that has these `coefficients`.
  [[nodiscard]] double shortfall(double m, const List<double>& coefficients) const {
    if (!(lowest < highest) || (lowest <= m && m <= highest)) return 0;
    const auto eta = [&](double at) {
      return coefficients[1] * feature(1, at) + (size() > 2 ? coefficients[2] * feature(2, at) : 0);
    };
    const double end = std::clamp(m, lowest, highest);
    const double inside = end + ((lowest + highest) / 2 - end) / 2;
    return (std::max)(eta(end) + (eta(end) - eta(inside)) / (end - inside) * (m - end) - eta(m), 0.0);
  }

  /// As `SpreadBasis` has it. The curve passes through a lone top standard, a decade above the next.
  [[nodiscard]] double headroom() const { return knee > 0 && side != 0 ? std::log(10.0) : 0; }

  /// Likewise. A noise that is even, a share of the reading, or a floor and then a share, has slopes >= 0 that sum to
  /// <= 1. Of one that levels off, only their sum is >= 0. And no slope over 1 moves the log sd by more than 1/2 within
  /// the `blur`.
  [[nodiscard]] List<List<double>> limits() const {
    List<List<double>> all;
    constexpr double firmness = 4;  // One blunder pulls as hard as many rows.
    for (Index k = 1; blur > 0 && k < size(); ++k) {
      for (const double sign : {firmness, -firmness}) {
        List<double>& limit = all.emplace_back(size() + 1);
        limit[k] = sign;
        limit.back() = firmness * (std::max)((k == 1 ? unit : knee) / (2 * blur), 1.0);
      }
    }
    if (knee == 0 || side == 0) return all;
    all.append({List<double>::of({0, -side, 0, 0}), List<double>::of({0, levels_off ? -side : 0, -side, 0}),
                List<double>::of({0, side, side, 1})});
    return all;
  }
};

}  // namespace bayeslin::detail
