// A pattern that repeats with a season, times a polynomial in time that lets it grow.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "bayeslin/detail/noise/record.hpp"

namespace bayeslin::detail {

/// What keeps a row that lies on an edge on one side of it, whatever the unit of time.
inline constexpr double past_rounding = 1e-6;

/// A `stage` runs from -1 at the first row to 1 at the last.
struct Profile {
  static constexpr int highest_degree = 5;

  List<double> heights;  // At even phases. A phase has the nearest one.
  int degree;

  [[nodiscard]] static Index place_of(double phase, Index places) {
    return static_cast<Index>(phase * static_cast<double>(places) + 0.5 + past_rounding) % places;
  }

  /// Chebyshev's polynomial. Beyond the rows it would soon be huge, so there the degrees 1 and 2 go on straight, and
  /// the higher ones stay as they are.
  [[nodiscard]] static double growth(double stage, int degree) {
    const double within = std::clamp(stage, -1.0, 1.0);
    double before = within;
    double value = 1;
    for (int k = 0; k < degree; ++k) before = std::exchange(value, 2 * within * value - before);
    return value + (is_held(degree) ? 0 : onward(stage, degree));
  }

  [[nodiscard]] double at(double phase, double stage) const { return growth(stage, degree) * height(phase); }

  /// What it would add if it went on straight, though it is held.
  [[nodiscard]] double held_back(double phase, double stage) const {
    return is_held(degree) ? onward(stage, degree) * height(phase) : 0;
  }

 private:
  [[nodiscard]] static bool is_held(int degree) { return degree > 2; }

  /// The rise of the tangent from the nearer end. At 1 the polynomial of degree k has the slope k^2.
  [[nodiscard]] static double onward(double stage, int degree) {
    const double beyond = stage - std::clamp(stage, -1.0, 1.0);
    return degree * degree * (degree % 2 == 0 ? std::abs(beyond) : beyond);
  }

  [[nodiscard]] double height(double phase) const { return heights[place_of(phase, heights.size())]; }
};

}  // namespace bayeslin::detail
