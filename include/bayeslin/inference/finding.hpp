/// @file
/// One thing that `diagnose` finds amiss, as data and as sentences.
#pragma once

#include <cmath>
#include <string>

#include "bayeslin/regression/summary.hpp"

namespace bayeslin {

/// A way in which the data disagree with their model.
struct Finding {
  /// What was found, and what the statistic is.
  enum class Kind {
    missed_curve,        ///< The share of the residual sum of squares that a curve along the place explains.
    serial_correlation,  ///< The correlation of each residual with the next.
    uneven_variance,  ///< The noise's spread where it is high along the place, over where it is low: one sd each way.
    outlier,          ///< The studentised residual of the row at the place.
    heavy_tails,      ///< The excess kurtosis.
    misstated_noise,  ///< The spread of the residuals, over that of the noise that was given.
    uneven_slopes,    ///< The share of the residual sum of squares that a slope along the place in each group explains.
  };

  Kind kind;                 ///< What was found.
  Index place;               ///< The row of an outlier. Else a column of x, or -1 for the fitted value or for no place.
  double statistic;          ///< As its kind says.
  double p_value;            ///< The chance of so extreme a statistic, were the model true.
  Index groups = -1;         ///< The column that holds the labels of the groups within which it was found, if any.
  bool is_modelled = false;  ///< Whether the fit's noise has the usual remedy already, or could not take it.

  /// Whether the place is a column of x.
  [[nodiscard]] bool is_along_an_input() const { return kind != Kind::outlier && place >= 0; }

  /// What was found and what it does to the intervals, with no word of C++. The place is called `name`, if that is
  /// given.
  [[nodiscard]] std::string description(std::string name = "") const {
    using detail::join;
    const auto figure = &detail::rough_figure;
    if (name.empty())
      name = kind == Kind::outlier ? join({"Row ", place})
             : place < 0           ? "the fitted value"
                                   : join({"column ", place, " of x"});
    switch (kind) {
      case Kind::missed_curve:
        return join({"The fit misses a curve in ", name, ", which explains ", figure(100 * statistic, 2),
                     "% of the residual sum of squares. ",
                     "Predictions are biased there, and their intervals do not allow for it."});
      case Kind::serial_correlation:
        return join({"The residuals show serial correlation: ", figure(statistic, 2), " between one row and the next",
                     groups >= 0 ? " of its group" : "", ". Intervals for the coefficients and for forecasts are too ",
                     statistic > 0 ? "narrow." : "wide."});
      case Kind::uneven_variance:
        return join({"The variance of the noise is uneven: its spread changes at least ", figure(statistic, 2),
                     "-fold with ", name, ". Intervals are too narrow where it is large, and too wide elsewhere."});
      case Kind::outlier:
        return join({name, " is an outlier, ", figure(std::abs(statistic), 3),
                     " standard deviations out. It pulls the fit toward it and widens every interval. Check it."});
      case Kind::heavy_tails:
        return join({"The residuals have heavy tails, with an excess kurtosis of ", figure(statistic, 2),
                     ". Far misses are more common than the intervals say."});
      case Kind::uneven_slopes:
        return join({"The groups differ in their slopes along ", name, ", which explain ", figure(100 * statistic, 2),
                     "% of the residual sum of squares. The interval for the common slope is too narrow."});
      default:
        return join({"The residuals are ", figure(statistic, 2),
                     " times as large as the noise that was given, so the intervals are too ",
                     statistic > 1 ? "narrow." : "wide."});
    }
  }

  /// What to use, in C++.
  [[nodiscard]] std::string advice() const {
    using detail::join;
    if (is_modelled)
      return "The noise cannot take another term for this: give the one that it has more freedom, or check the rows.";
    switch (kind) {
      case Kind::uneven_slopes:
        return join({"Give the GroupedNoise of column ", groups, " with_slopes({", place, "})."});
      case Kind::missed_curve:
        return "Give the basis more freedom, as with a BSpline.";
      case Kind::serial_correlation:
        if (groups >= 0)
          return join({"Add with_noise(SerialNoise(column).within(", groups, ")), with the column of the times."});
        return "Use with_noise(SerialNoise(column)) if the rows are in time, or GroupedNoise if they come in groups.";
      case Kind::uneven_variance:
        return place < 0 ? "Use with_noise(VaryingNoise())."
                         : "Use with_noise(VaryingNoise()), or give it a basis in that input.";
      case Kind::outlier:
        return "If such rows are to be expected, use with_noise(StudentNoise()).";
      case Kind::heavy_tails:
        return "Use with_noise(StudentNoise()).";
      default:
        return "Let Regression learn the noise.";
    }
  }
};

}  // namespace bayeslin
