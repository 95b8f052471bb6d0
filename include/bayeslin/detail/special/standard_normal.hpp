// The standard normal's distribution function and its inverse. Arguments may be infinite, but not NaN.
#pragma once

#include <cmath>

#include "bayeslin/core/types.hpp"
#include "bayeslin/detail/core/floating.hpp"
#include "bayeslin/detail/kernels/pack.hpp"

namespace bayeslin::detail {

inline constexpr Real sqrt_half = 0.707106781186547524400844362104849039L;

template <class T>
T normal_log_pdf(T z) {
  return -(z / 2) * z - log_two_pi<T> / 2;
}

/// Phi(z). The tail magnifies the rounding of z / sqrt 2 by z^2, so that is done in `Real`.
template <class T>
T normal_cdf(T z) {
  return static_cast<T>(std::erfc(-sqrt_half * z) / 2);
}

/// log Phi(z), also where Phi(z) rounds to 0 or 1.
template <class T>
T normal_log_cdf(T z) {
  if (!is_finite(z)) return z > 0 ? 0 : z;
  if (z > 0) return std::log1p(-normal_cdf(-z));
  if (z > -20) return std::log(normal_cdf(z));
  // Phi(z) = phi(z) / |z| (1 - 1 / z^2 + 3 / z^4 - ...), whose terms fall to 1e-87 before they grow.
  const T ratio = -square(1 / z);
  T sum = 0;
  T term = ratio;
  for (T odd = 3; std::abs(term) > epsilon<T>; odd += 2) {
    sum += term;
    term *= odd * ratio;
  }
  return normal_log_pdf(z) - std::log(-z) + std::log1p(sum);
}

/// The z > 0 with log Phi(-z) = `log_p`, to within 4.5e-4 (Abramowitz and Stegun, 26.2.23).
inline double rough_normal_deviate(double log_p) {
  const double t = std::sqrt(-2 * log_p);
  return t - (2.515517 + t * (0.802853 + t * 0.010328)) / (1 + t * (1.432788 + t * (0.189269 + t * 0.001308)));
}

/// The z <= 0 with log Phi(z) = `log_p`. Each of Halley's steps triples the correct digits of a rough start.
template <class T>
T normal_lower_quantile(T log_p) {
  T z = static_cast<T>(-rough_normal_deviate(static_cast<double>(log_p)));
  for (int i = 0; i < 2; ++i) {
    const T log_cdf = normal_log_cdf(z);
    const T slope = std::exp(normal_log_pdf(z) - log_cdf);
    const T newton = (log_cdf - log_p) / slope;
    z -= newton / (1 + newton * (z + slope) / 2);
  }
  return z;
}

/// The z with Phi(z) = p, for p in [0, 1].
template <class T>
T normal_quantile(T p) {
  if (2 * p > 1) return -normal_quantile(difference<T>(1, p));
  if (p <= 0) return -infinity<T>();
  if (4 * p > 1) {
    // Solves erf(z / sqrt 2) / 2 = p - 1/2, which keeps the relative accuracy of a small z.
    const T excess = difference<T>(p, 0.5);
    const T linear = std::sqrt(2 * pi<T>) * excess;
    T z = linear * (1 + square(linear) / 6 + 7 * square(square(linear)) / 120);
    for (int i = 0; i < 2; ++i) {
      const T newton = (std::erf(z * static_cast<T>(sqrt_half)) / 2 - excess) / std::exp(normal_log_pdf(z));
      z -= newton / (1 + newton * z / 2);
    }
    return z;
  }
  return normal_lower_quantile(std::log(p));
}

}  // namespace bayeslin::detail
