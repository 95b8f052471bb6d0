// The pattern of a season, as a sum of fixed functions of time whose coefficients wander.
//
// The first are the cosine and the sine of each low harmonic. Then come the *profiles* of any seasonal inputs, and the
// *details* that the rows have called for.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "bayeslin/detail/noise/profile.hpp"

namespace bayeslin::detail {

/// Places and widths are shares of the period.
struct Detail {
  enum Shape { wave, box, bump };

  Shape shape;
  double place;         // Of its top.
  double width;         // At half its height; or for a wave, from one top to the next.
  int power;            // That of the age, by which it is multiplied: 0 unless it grows.
  double variance = 0;  // Of its coefficient, over that of the term.

  /// The number of the period, where those begin opposite to its top.
  [[nodiscard]] double period_of(double turns) const { return std::floor(turns - place + 0.5 + past_rounding); }

  [[nodiscard]] double height(double age) const { return power == 0 ? 1 : power == 1 ? age : age * age; }

  /// @param turns,age as `Season` gives them.
  [[nodiscard]] double at(double turns, double age) const {
    const double distance = std::abs(turns - place - period_of(turns)) / width;
    if (shape == wave) return height(age) * std::cos(2 * pi<double> * distance);
    if (shape == box) return distance < 0.5 ? height(age) : 0;
    return distance < 1 ? height(age) * square(std::cos(pi<double> / 2 * distance)) : 0;
  }
};

struct Season {
  static constexpr Index most_harmonics = 6;
  static constexpr Index most_profiles = 24;
  static constexpr Index most_details = 64;
  static constexpr double most_steps = 512;

  double period = 0;
  double span = 1;    // Of the times,
  double middle = 0;  // and one near their middle.
  double steps = 1;   // The short gaps in a period. No detail is narrower than one.
  Index harmonics = 0;
  double youngest = 0;       // The ages of the first row
  double oldest = 1;         // and of the last, unless those stray far from the rest.
  List<Profile> profiles{};  // Their coefficients have a variance of 1, and do not wander.
  List<Detail> details{};
  void load(const Record& record) {
    constexpr Index each = 5;
    harmonics = record.has("harmonics") ? record.index("harmonics") : 0;
    Record::require(harmonics <= most_harmonics && (harmonics == 0 || period > 0), "harmonics");
    if (record.has("middle")) middle = record.number("middle");
    for (const double degree : record.has("profile degrees") ? record.get("profile degrees") : List<double>()) {
      const List<double>& heights = record.get(join({"profile ", profiles.size()}).c_str());
      Record::require(harmonics > 0 && profiles.size() < most_profiles && !heights.empty() && degree >= 0 &&
                          degree <= Profile::highest_degree,
                      "profile degrees");
      profiles.push_back({heights, static_cast<int>(degree)});
    }
    if (!record.has("details")) return;
    const List<double>& numbers = record.get("details");
    Record::require(period > 0 && numbers.size() % each == 0 && numbers.size() <= each * most_details, "details");
    for (const double* at = numbers.begin(); at != numbers.end(); at += each) {
      Record::require(at[0] >= 0 && at[0] <= 2 && at[2] > 0 && at[3] >= 0 && at[3] <= 2 && at[4] >= 0, "details");
      details.push_back(
          {static_cast<Detail::Shape>(static_cast<int>(at[0])), at[1], at[2], static_cast<int>(at[3]), at[4]});
    }
  }

  void save(Record& record) const {
    record.put("harmonics", static_cast<Real>(harmonics));
    if (period > 0) record.put("middle", middle);
    for (Index k = 0; k < profiles.size(); ++k) {
      record.numbers[join({"profile ", k})] = profiles[k].heights;
      record.numbers["profile degrees"].push_back(profiles[k].degree);
    }
    for (const Detail& one : details)
      record.numbers["details"].append(
          {static_cast<double>(one.shape), one.place, one.width, static_cast<double>(one.power), one.variance});
  }

  /// The number of functions.
  [[nodiscard]] Index size() const { return 2 * harmonics + profiles.size() + details.size(); }

  /// Into how many phases to sort so many `rows`: one for each step, if they can have two rows each.
  [[nodiscard]] Index nodes(Index rows) const { return (std::min)(static_cast<Index>(std::round(steps)), rows / 2); }

  /// The logarithm of the number of details to choose from, where those that are much alike count as one.
  [[nodiscard]] double cost() const { return std::log(4 * steps); }

  /// The periods since the `middle`.
  [[nodiscard]] double turns(double time) const { return (time - middle) / period; }
  [[nodiscard]] double phase(double time) const { return turns(time) - std::floor(turns(time)); }
  /// From about 0 at the first time to 1 at the last.
  [[nodiscard]] double age(double time) const { return 0.5 + (time - middle) / span; }

  /// From -1 at the first time to 1 at the last.
  [[nodiscard]] double stage(double time) const { return 2 * (age(time) - youngest) / (oldest - youngest) - 1; }

  void measure_ages(const List<double>& times) {
    const auto [first, last] = std::minmax_element(times.begin(), times.end());
    youngest = (std::max)(age(*first), -0.5);
    oldest = (std::min)(age(*last), 1.5);
  }

  /// Whether every period has its `times` at the same whole steps.
  [[nodiscard]] bool is_on_steps(const List<double>& times) const {
    return std::all_of(times.begin(), times.end(), [this](double time) {
      const double place = (turns(time) - std::floor(turns(time) + 1e-9)) * steps;
      return std::abs(place - std::round(place)) < 0.1;
    });
  }

  /// Writes the value of each function.
  void at(double time, double* values) const {
    if (harmonics == 0) return;  // There is no season, or its times have yet to be measured.
    const double angle = 2 * pi<double> * phase(time);
    values[0] = std::cos(angle);
    values[1] = std::sin(angle);
    for (Index j = 2; j < 2 * harmonics; j += 2) {
      values[j] = values[j - 2] * values[0] - values[j - 1] * values[1];
      values[j + 1] = values[j - 1] * values[0] + values[j - 2] * values[1];
    }
    values += 2 * harmonics;
    for (const Profile& one : profiles) *values++ = one.at(phase(time), stage(time));
    for (const Detail& one : details) *values++ = one.at(turns(time), age(time));
  }

  /// That of the quickest function, in radians a span.
  [[nodiscard]] double highest_frequency() const {
    double waves = profiles.empty() ? static_cast<double>(harmonics) : steps;
    for (const Detail& one : details) waves = (std::max)(waves, 1 / one.width);
    return waves > 0 ? 2 * pi<double> * waves * span / period : 0;
  }
};

}  // namespace bayeslin::detail
