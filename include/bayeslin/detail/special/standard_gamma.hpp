// The gamma distribution, whose double is a chi-square.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "bayeslin/detail/special/log_gamma.hpp"
#include "bayeslin/detail/special/standard_normal.hpp"

namespace bayeslin::detail {

/// The sums below take about 6 sqrt(dof) terms.
inline constexpr double max_chi_square_dof = 1e10;

/// The gamma distribution with shape a and scale 1. Its quantiles need a >= 1/2.
template <class T>
class StandardGamma {
 public:
  explicit StandardGamma(T shape)
      : a_(shape),
        log_peak_(a_ < stirling_threshold ? a_ * std::log(a_) - a_ - log_gamma(a_)
                                          : (std::log(a_) - log_two_pi<T>) / 2 - stirling_remainder(a_)) {}

  /// P(X > x)
  [[nodiscard]] T survival(T x) const { return x > 0 ? std::exp(tail(x, true).log) : 1; }

  /// The x with P(X <= x) = p, for p in (0, 1), by Newton's method on the logarithm of the smaller tail against log x.
  /// That curve is concave, so the steps converge from any start.
  [[nodiscard]] T quantile(T p) const {
    const bool is_upper = 2 * p > 1;
    const T target = std::log(is_upper ? difference<T>(1, p) : p);
    // Wilson and Hilferty's (1931) cube, or the bound from P(X <= x) <= x^a / Gamma(a + 1).
    const T root = 1 - 1 / (9 * a_) + normal_quantile(p) / (3 * std::sqrt(a_));
    T x = (std::max)(a_ * root * root * root, std::exp((std::log(p) + log_gamma(a_ + 1)) / a_));
    for (int i = 0; i < 30 && x >= (std::numeric_limits<T>::min)(); ++i) {
      const Tail now = tail(x, is_upper);
      const T step = (target - now.log) / now.slope;
      x += x * std::expm1(step);
      if (square(step) * (1 + std::sqrt(a_)) < epsilon<T> / 16) break;
    }
    return x;
  }

 private:
  struct Tail {
    T log;
    T slope;  // d log / d log x
  };

  /// x pdf(x) / P(X <= x), from a series of positive terms (Abramowitz and Stegun, 6.5.29).
  [[nodiscard]] T lower_ratio(T x) const {
    T sum = 1;
    T term = 1;
    for (T n = a_ + 1; term > epsilon<T> / 4; n += 1) {
      term *= x / n;
      sum += term;
    }
    return a_ / sum;
  }

  /// x pdf(x) / P(X > x) for x >= a + 1: Legendre's continued fraction, summed by Steed's method.
  [[nodiscard]] T upper_ratio(T x) const {
    const T first = x - a_ + 1;
    T d = 1 / (first + 2);
    T increment = (a_ - 1) * d;
    T sum = first + increment;
    for (T m = 2; std::abs(increment) > epsilon<T> / 8 * sum; m += 1) {
      const T coupling = m * (a_ - m) * d;
      d = 1 / (first + 2 * m + coupling);
      increment *= -coupling * d;
      sum += increment;
    }
    return sum;
  }

  [[nodiscard]] Tail tail(T x, bool is_upper) const {
    const T r = x / a_;
    const T log_height = log_peak_ + a_ * (std::log(r) - difference<T>(r, 1));  // log(x pdf(x))
    const bool upper_is_easier = x >= a_ + 1;
    T log_mass = log_height - std::log(upper_is_easier ? upper_ratio(x) : lower_ratio(x));
    if (upper_is_easier != is_upper) log_mass = std::log(-std::expm1(log_mass));
    const T ratio = std::exp(log_height - log_mass);
    return {log_mass, is_upper ? -ratio : ratio};
  }

  T a_;
  T log_peak_;  // log(a pdf(a))
};

/// P(X > statistic), for a chi-square X.
inline Real chi_squared_tail(Real statistic, Real dof) { return StandardGamma<Real>(dof / 2).survival(statistic / 2); }

}  // namespace bayeslin::detail
