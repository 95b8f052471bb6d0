// The logarithm of the gamma function.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "bayeslin/core/types.hpp"
#include "bayeslin/detail/core/floating.hpp"

namespace bayeslin::detail {

inline constexpr int stirling_threshold = 16;

/// log Gamma(x) - (x - 1/2) log x + x - log(2 pi) / 2, to 1e-21 for x >= `stirling_threshold`.
template <class T>
T stirling_remainder(T x) {
  constexpr std::array<T, 8> terms{T(-3617) / 122400, T(1) / 156,  T(-691) / 360360, T(1) / 1188,
                                   T(-1) / 1680,      T(1) / 1260, T(-1) / 360,      T(1) / 12};
  const T inverse_square = square(1 / x);
  T sum = 0;
  for (const T term : terms) sum = sum * inverse_square + term;
  return sum / x;
}

/// log Gamma(x) for finite x > 0, to a few epsilon of max(1, |result|). `std::lgamma` writes the global `signgam`.
template <class T>
T log_gamma(T x) {
  if (x < 1) return std::log(std::tgamma(x + 1)) - std::log(x);
  if (x < stirling_threshold) return std::log(std::tgamma(x));
  return (x - T(0.5)) * (std::log(x) - 1) + (log_two_pi<T> - 1) / 2 + stirling_remainder(x);
}

/// log Gamma(a + h) - log Gamma(a), which does not cancel for a large a.
inline Real log_gamma_ratio(Real a, Real h) {
  if ((std::min)(a, a + h) < stirling_threshold) return log_gamma(a + h) - log_gamma(a);
  return (a - Real{0.5}) * std::log1p(h / a) + h * (std::log(a + h) - 1) + stirling_remainder(a + h) -
         stirling_remainder(a);
}

/// The slope of `log_gamma_ratio(a, 1/2)`, to 12 digits: a recurrence up to where its asymptotic series holds.
inline double digamma_half_step(double a) {
  double sum = 0;
  for (; a < stirling_threshold; ++a) sum += 0.5 / (a * (a + 0.5));
  const double u = 1 / (a * a);
  return sum + 0.5 / a + u * (1.0 / 8 - u * (1.0 / 64 - u * (1.0 / 128 - u * 17 / 2048)));
}

}  // namespace bayeslin::detail
