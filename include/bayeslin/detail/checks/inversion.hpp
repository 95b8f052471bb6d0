// Finds the inputs that could have given a reading.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "bayeslin/detail/checks/crossings.hpp"
#include "bayeslin/regression/prediction.hpp"

namespace bayeslin::detail {

/// What the reading would be at one input.
struct Expected {
  Real mean;
  Scatter<Real> both;
  Real noise;  // The part of that squared scale which is the reading's own.

  /// The weight may be 0 or infinite.
  template <class Scalar>
  static Expected of(const PointPrediction<Scalar>& given, Real weight) {
    const auto [curve, noise, both] = Access::scatters(given);
    const auto wide = [](Scatter<Scalar> part) { return Scatter<Real>{part.squared_scale, part.dof}; };
    const auto parts =
        Access::scatters(Access::make<PointPrediction<Real>>(Real{given.mean()}, wide(curve), wide(noise), wide(both))
                             .weighted(std::clamp(weight, 1e-100L, 1e100L)));
    return {given.mean(), parts[2], parts[1].squared_scale};
  }

  /// With known variances of the reading and of the curve added, by the rule of Welch and Satterthwaite.
  [[nodiscard]] Expected plus(Real own, Real of_curve) const {
    const Real known_variance = own + std::max<Real>(of_curve, 0);
    if (known_variance <= 0) return *this;
    const Real sum = both.squared_scale + known_variance;
    return {mean,
            {sum, sum < 1e8L * both.squared_scale ? both.dof * square(sum / both.squared_scale) : infinity<Real>()},
            noise + own};
  }
};

struct Inversion {
  std::function<double(double)> curve;
  std::function<Expected(double)> expected;
  double reading;
  double from;
  double to;
  double negligible;  // A change in the curve that is lost in its rounding.
  bool noise_varies;
  List<double> nodes;
  List<double> crossings{};

  void cross(Where where) {
    const auto miss = [&](double x) { return curve(x) - reading; };
    crossings = Crossings(where, miss, negligible).among(nodes);
  }

  [[nodiscard]] double only_crossing() const {
    const char* where = "InversePrediction::value";
    if (crossings.empty())
      refuse_value(where, {"there is no crossing: the curve never reaches ", reading, " between ", from, " and ", to,
                           "; widen the range"});
    if (crossings.size() > 1) {
      refuse_value(where, {"there are several crossings: the curve reaches ", reading, " at ", crossings[0],
                           " and again at ", crossings[1], "; narrow the range, or ask for crossings()"});
    }
    return crossings[0];
  }

  /// The scale of the reading over the slope of the curve. That is a difference over a hundredth of the result or less,
  /// so any basis will do.
  [[nodiscard]] double standard_uncertainty() const {
    const double centre = only_crossing();
    const auto scale = static_cast<double>(std::sqrt(expected(centre).both.squared_scale));
    const double enough = (std::max)(scale / 100, 1000 * negligible);
    for (double step = (to - from) / 1024;; step /= 4) {
      const double left = (std::max)(from, centre - step);
      const double right = (std::min)(to, centre + step);
      const double before = curve(left) - reading;
      const double after = curve(right) - reading;
      if ((std::max)(std::abs(before), std::abs(after)) > enough && step > 64 * epsilon<double> * std::abs(centre))
        continue;
      return after != before ? scale * (right - left) / std::abs(after - before) : infinity<double>();
    }
  }

  /// Where the noise is so large that any reading is within its interval, this one is no more likely than any other.
  /// So an input must also give the reading a density that the ends of the answer's own interval would have: at its
  /// mode, if it is next to the answer, and otherwise at the reading itself.
  [[nodiscard]] std::pair<double, double> interval(Real level) const {
    const char* where = "InversePrediction::interval";
    const double centre = only_crossing();
    const Expected own = expected(centre);
    const Real own_width = half_width(where, level, own.both.dof);
    List<double> grid = nodes;
    grid.insert(std::lower_bound(grid.begin(), grid.end(), centre), centre);
    std::pair<double, double> ends(centre, centre);
    for (const bool adjoining : {false, true}) {
      if (adjoining && !noise_varies) break;
      const auto room = [&](double x) {  // Positive if x is in.
        const Expected at = expected(x);
        const Real width = half_width(where, level, at.both.dof);
        const Real growth = noise_varies && at.noise > own.noise ? (at.noise - own.noise) / own.both.squared_scale : 0;
        const Real left = 1 - std::log1p(growth) / square(own_width);
        const Real reach = left < 0 ? -1 : width * (adjoining ? 1 : std::sqrt(left));
        return static_cast<double>(reach * std::sqrt(at.both.squared_scale) - std::abs(at.mean - reading));
      };
      const List<double> found = Crossings(where, room, negligible).among(grid);
      const auto above = std::upper_bound(found.begin(), found.end(), centre);
      const bool open_below = room(from) >= 0 && (!adjoining || above == found.begin());
      const bool open_above = room(to) >= 0 && (!adjoining || above == found.end());
      if (above != found.begin()) ends.first = (std::min)(ends.first, adjoining ? above[-1] : found[0]);
      if (above != found.end()) ends.second = (std::max)(ends.second, adjoining ? *above : found.back());
      if (open_below) ends.first = -infinity<double>();
      if (open_above) ends.second = infinity<double>();
    }
    return ends;
  }
};

}  // namespace bayeslin::detail
