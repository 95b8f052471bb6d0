// The seasonal patterns of the inputs.
//
// If an input rises and falls with the season, as the weather does, a prior that shrinks the season hands its pattern
// to that input's coefficient. So the season gets each such *profile* as a function of its own, with a coefficient that
// is all but free (Mundlak, 1978). The input's effect is then learned from how it departs from its profile.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "bayeslin/detail/noise/seasonal_parts.hpp"

namespace bayeslin::detail {

class InputProfiles {
 public:
  /// @param noise the variance that is not seasonal, at a usual weight. The profiles are in units of its root.
  InputProfiles(const LatentProcess& process, double noise) : departures(process.rows().without_slots()) {
    const SeasonalParts parts(process);
    const Frame& frame = process.frame;
    const auto split = [&](FunctionRef<double(Index)> entry) {
      List<double> column;
      for (Index i = 0; i < departures.size(); ++i) column.push_back(entry(i));
      return parts.of(column);
    };
    List<std::pair<double, Profile>> ranked;
    const auto take_out = [&](FunctionRef<double(Index)> entry, FunctionRef<void(Index, double)> move) {
      const SeasonalParts::Split own = split(entry);
      // A feature that is nothing but its pattern is the user's own model of the season, and so keeps it.
      if (own.patterns.empty() || own.left <= 1e-6 * own.size) return;
      for (const Profile& pattern : own.patterns) ranked.emplace_back(own.left / own.size, pattern);
      // A trace stays, since features that differ only in their patterns must not come to be the same.
      for (Index i = 0; i < departures.size(); ++i) move(i, -0.999 * own.seasonal[i]);
    };
    for (Index j = 0; j < frame.size(); ++j)
      take_out([&](Index i) { return departures.row(i)[j]; },
               [&](Index i, double by) { frame.move_feature(departures.row(i), j, by); });
    for (Index g = 0; g < process.terms().groupings.size(); ++g) {
      for (Index k = 1; k < process.terms().groupings[g].size(); ++k) {  // The inputs of its slopes.
        const Index mark = process.terms().mark_of(g) + 1 + k;
        take_out([&](Index i) { return departures.marks_of(i)[mark]; },
                 [&](Index i, double by) { departures.marks_of(i)[mark] += by; });
      }
    }
    if (ranked.empty()) return;
    std::stable_sort(ranked.begin(), ranked.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
    const double of_y = split([&](Index i) { return frame.target_of(departures.row(i)); }).size;
    for (auto& [rank, profile] : ranked) add(std::move(profile), 2 * std::sqrt((std::min)(1 + of_y / noise, 1e7)));
  }

  /// Those of the clearest features. Each is twice as large as the pattern of y and the noise together.
  List<Profile> all;
  /// The rows of the process, with the patterns taken out of the features.
  RowTable departures;

 private:
  /// Takes from its heights their mean and their parts along the others of its degree. Unless next to nothing is left,
  /// it is given this root mean square.
  void add(Profile profile, double size) {
    List<double>& heights = profile.heights;
    const auto mean_with = [&](const List<double>& v) {
      return plain_dot(heights.data(), v.data(), v.size()) / static_cast<double>(v.size());
    };
    const double before = mean_with(heights);
    const List<double> ones(heights.size(), 1);
    plain_add(heights.data(), -mean_with(ones), ones.data(), ones.size());
    for (const Profile& other : all) {
      if (other.degree == profile.degree)
        plain_add(heights.data(), -mean_with(other.heights) / square(size), other.heights.data(), heights.size());
    }
    const double after = mean_with(heights);
    if (after <= 1e-6 * before || all.size() == Season::most_profiles) return;
    for (double& height : heights) height *= size / std::sqrt(after);
    all.push_back(std::move(profile));
  }
};

}  // namespace bayeslin::detail
