// A spread is always named, so that sigma, sigma^2 and beta cannot be confused.
#pragma once

#include <cmath>
#include <type_traits>

#include "bayeslin/detail/core/checks.hpp"

namespace bayeslin {

/// A spread given as a standard deviation, sigma.
struct StdDev {
  long double value;  ///< sigma
};

/// A spread given as a variance, sigma^2.
struct Variance {
  long double value;  ///< sigma^2
};

/// A spread given as a precision, 1 / sigma^2: the alpha and beta of Bishop's PRML.
struct Precision {
  long double value;  ///< 1 / sigma^2
};

/// A positive, finite spread, however it was given. The constructors throw `std::domain_error` for any other value.
class Spread {
 public:
  /// From a standard deviation.
  Spread(StdDev given)  // NOLINT(google-explicit-constructor)
      : Spread("StdDev", given.value, given.value * given.value) {}
  /// From a variance.
  Spread(Variance given)  // NOLINT(google-explicit-constructor)
      : Spread("Variance", given.value, given.value) {}
  /// From a precision.
  Spread(Precision given)  // NOLINT(google-explicit-constructor)
      : Spread("Precision", given.value, 1 / given.value) {}

  /// A bare number could be any of the three.
  template <class Number, class Remedy = detail::name_the_spread_as_StdDev_or_Variance_or_Precision,
            std::enable_if_t<std::is_arithmetic_v<Number>, int> = 0>
  Spread(Number)  // NOLINT(google-explicit-constructor)
      BAYESLIN_MISTAKE("name the spread, as in StdDev{0.3}");

  /// sigma
  template <class Scalar = double>
  [[nodiscard]] Scalar std_dev() const {
    return detail::narrow<Scalar>("Spread", "the standard deviation", std::sqrt(variance_));
  }
  /// sigma^2
  template <class Scalar = double>
  [[nodiscard]] Scalar variance() const {
    return detail::narrow<Scalar>("Spread", "the variance", variance_);
  }
  /// 1 / sigma^2
  template <class Scalar = double>
  [[nodiscard]] Scalar precision() const {
    return detail::narrow<Scalar>("Spread", "the precision", 1 / variance_);
  }

 private:
  Spread(const char* where, long double given, long double as_variance) : variance_(as_variance) {
    detail::check_positive(where, "the value", given);
    detail::check_positive(where, "the variance", as_variance);
  }

  long double variance_;
};

}  // namespace bayeslin
