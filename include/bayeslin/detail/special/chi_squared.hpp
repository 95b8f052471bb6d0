// The upper tail of the chi-squared distribution.
#pragma once

#include <cmath>

#include "bayeslin/detail/special/log_gamma.hpp"

namespace bayeslin::detail {

/// P(X > statistic), which is the regularised incomplete gamma function Q(a, x) at half of each argument. Below the
/// mode it comes from the series for 1 - Q, and above from Legendre's continued fraction, summed by Lentz's method.
template <class T>
T chi_squared_tail(T statistic, T dof) {
  const T a = dof / 2;
  const T x = statistic / 2;
  if (x <= 0) return 1;
  const T front = std::exp(a * std::log(x) - x - log_gamma(a));
  if (x < a + 1) {
    T sum = 0;
    for (T term = 1 / a, k = 1; term > epsilon<T> * sum; term *= x / (a + k++)) sum += term;
    return 1 - front * sum;
  }
  T fraction = x + 1 - a;
  T c = fraction;
  T d = 0;
  for (T k = 1; std::abs(c * d - 1) > 16 * epsilon<T>; ++k) {
    d = 1 / (x + 2 * k + 1 - a + k * (a - k) * d);
    c = x + 2 * k + 1 - a + k * (a - k) / c;
    fraction *= c * d;
  }
  return front / fraction;
}

}  // namespace bayeslin::detail
