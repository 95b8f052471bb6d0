// The upper tail of the F distribution, for the test of a regression as a whole.
#pragma once

#include <cmath>

#include "bayeslin/detail/special/log_gamma.hpp"

namespace bayeslin::detail {

/// The regularised incomplete beta function I_x(a, b) at x = odds / (1 + odds), by its continued fraction, summed by
/// Lentz's method. It converges quickly for odds below (a + 1) / (b + 1).
template <class T>
T lower_beta(T odds, T a, T b) {
  const T x = odds / (1 + odds);
  T fraction = 1;
  T c = 1;
  T d = 0;
  const auto extend = [&](T term) {
    d = 1 / (1 + term * d);
    c = 1 + term / c;
    fraction *= c * d;
    return std::abs(c * d - 1);
  };
  for (int step = 0; step < 100000; ++step) {
    const auto m = static_cast<T>(step);
    const T odd = extend(-(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1)));
    const T even = extend((m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2)));
    if (odd + even < 16 * epsilon<T>) break;
  }
  const T log_beta = log_gamma(a) + log_gamma(b) - log_gamma(a + b);
  return std::exp(-a * std::log1p(1 / odds) - b * std::log1p(odds) - log_beta) / (a * fraction);
}

/// P(F > f), with `above` degrees of freedom in the numerator and `below` in the denominator.
template <class T>
T f_tail(T f, T above, T below) {
  if (f <= 0) return 1;
  const T odds = below / (above * f);
  return odds < (below + 2) / (above + 2) ? lower_beta(odds, below / 2, above / 2)
                                          : 1 - lower_beta(1 / odds, above / 2, below / 2);
}

}  // namespace bayeslin::detail
