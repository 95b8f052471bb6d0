// Student's t with location 0 and scale 1. Arguments may be infinite, but not NaN; dof > 0, and infinity is the normal.
// Tails are computed as logarithms, so a probability p has a relative error of a few epsilon times max(10, |log p|).
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "bayeslin/detail/core/compiler.hpp"
#include "bayeslin/detail/special/log_gamma.hpp"
#include "bayeslin/detail/special/standard_normal.hpp"

namespace bayeslin::detail {

/// The t distribution for one number of degrees of freedom, nu, with its normalising constant computed once.
template <class T>
class StandardT {
 public:
  explicit StandardT(T dof) : nu_(dof), log_peak_(is_finite(dof) ? log_peak(dof) : normal_log_pdf(T(0))) {}

  [[nodiscard]] T degrees_of_freedom() const { return nu_; }

  [[nodiscard]] T log_pdf(T z) const {
    if (!is_finite(z)) return -infinity<T>();
    return is_finite(nu_) ? log_peak_ - at(std::abs(z)).decay : normal_log_pdf(z);
  }

  [[nodiscard]] T cdf(T z) const {
    if (!is_finite(nu_) || !is_finite(z) || z == 0) return normal_cdf(z);
    const Mass mass = easier_mass(at(std::abs(z)));
    const T value = std::exp(mass.log);
    if (mass.is_tail) return z < 0 ? value : 1 - value;
    return T(0.5) + std::copysign(value, z);
  }

  [[nodiscard]] T log_cdf(T z) const {
    if (!is_finite(nu_) || !is_finite(z) || z == 0) return normal_log_cdf(z);
    const T log_tail = mass(at(std::abs(z)), true).log;
    return z < 0 ? log_tail : std::log1p(-std::exp(log_tail));
  }

  /// The z with cdf(z) = p, for p in [0, 1]; infinite if that is beyond the range of `T`.
  [[nodiscard]] T quantile(T p) const {
    if (!is_finite(nu_) || p <= 0 || p >= 1 || 2 * p == 1) return normal_quantile(p);
    return 2 * p < 1 ? -deviate(p) : deviate(difference<T>(1, p));
  }

 private:
  /// A point t >= 0, with x = nu / (nu + t^2) and y = 1 - x each to full relative accuracy.
  struct Point {
    T t;
    T x;
    T y;
    T nu_y;   // nu y, which survives when y underflows
    T decay;  // log pdf(0) - log pdf(t)
  };

  /// The probability of the tail (t, infinity) or of the centre (0, t).
  struct Mass {
    bool is_tail;
    T log;
    T slope;  // d log / d log t
  };

  /// log pdf(0). With a = nu / 2 and Stirling's remainder S, the duplication formula gives
  /// log(Gamma(a + 1/2) / (Gamma(a) sqrt a)) = S(2a) - 2 S(a), free of cancellation. A small a is first stepped up.
  static T log_peak(T nu) {
    T a = nu / 2;
    T above = 1;
    T below = 1;
    for (; a < stirling_threshold; a += 1) {
      above *= a;
      below *= a + T(0.5);
    }
    const T steps = below == 1 ? 0 : std::log(above / below * std::sqrt(2 * a) / std::sqrt(nu));
    return steps + stirling_remainder(2 * a) - 2 * stirling_remainder(a) - log_two_pi<T> / 2;
  }

  [[nodiscard]] Point at(T t) const {
    const T root = std::sqrt(nu_);
    if (root < epsilon<T> * t) {  // t^2 may overflow.
      return {t, square(root / t), 1, nu_, (nu_ + 1) * (std::log(t) - std::log(root))};
    }
    const T w = square(t / root);
    if (w < epsilon<T>) return {t, 1, w, t * t, (t * t + w) / 2};  // w may have underflowed.
    const T x = 1 / (1 + w);
    return {t, x, w * x, nu_ * (w * x), (nu_ + 1) / 2 * std::log1p(w)};
  }

  /// P(0 < Z < t) / (t pdf(t)): the hypergeometric series 2F1((nu + 1) / 2, 1; 3/2; y), whose terms are positive.
  static T centre_ratio(const Point& p) {
    T sum = 1;
    T term = 1;
    for (T odd = 1; term > epsilon<T> / 4; odd += 2) {
      term *= (p.nu_y + odd * p.y) / (odd + 2);
      sum += term;
    }
    return sum;
  }

  /// t pdf(t) / P(Z > t): the continued fraction of DiDonato and Morris (1992) for I_x(nu / 2, 1/2), which does not
  /// cancel when nu is large. Summed by Steed's method, whose increments fall smoothly to zero.
  [[nodiscard]] T tail_ratio(const Point& p) const {
    // Only m / a matters below. The cap changes no digit, and keeps products in range in any order of evaluation.
    const T a = (std::min)(nu_ / 2, 1 / square(epsilon<T>));
    const T lambda = (p.nu_y - p.x) / 2 + 1;
    T inverse = 1 / (a + 1);  // 1 / (a + 2m - 1)
    T sum = a * inverse * lambda;
    T increment = 0;
    T d = 0;
    for (T m = 1; m == 1 || std::abs(increment) > epsilon<T> / 8 * sum; m += 1) {
      const T next_inverse = 1 / (a + (2 * m + 1));
      const T c = m * (T(0.5) - m) * p.x;
      const T numerator = ((a + (m - 1)) * inverse) * ((a + (m - T(0.5))) * inverse) * c * p.x;
      const T denominator = m + c * inverse + (a + m) * next_inverse * (lambda + m * (1 + p.y));
      const T coupling = numerator * d;
      d = 1 / (denominator + coupling);
      increment = m == 1 ? numerator * d : -increment * coupling * d;
      sum += increment;
      inverse = next_inverse;
    }
    return 2 * sum;
  }

  /// Whichever of the two masses converges faster at `p`.
  [[nodiscard]] Mass easier_mass(const Point& p) const {
    const bool is_tail = p.nu_y + 5 * p.y > 3;
    const T ratio = is_tail ? tail_ratio(p) : 1 / centre_ratio(p);
    return {is_tail, log_peak_ - p.decay + (std::log(p.t) - std::log(ratio)), is_tail ? -ratio : ratio};
  }

  [[nodiscard]] Mass mass(const Point& p, bool is_tail) const {
    const Mass easier = easier_mass(p);
    if (easier.is_tail == is_tail) return easier;
    const T value = std::exp(easier.log);
    const T rest = difference<T>(0.5, value);
    return {is_tail, std::log(rest), -easier.slope * value / rest};
  }

  /// The t > 0 with P(Z > t) = p < 1/2, by Halley's method on log mass against log t: a concave, nearly straight curve.
  [[nodiscard]] T deviate(T p) const {
    // Far out, P(Z > t) = pdf(0) / sqrt(nu) (t / sqrt nu)^-nu. Near the centre, the density is flat.
    const T log_root = std::log(nu_) / 2;
    const T log_p = std::log(p);
    const T tail = (log_peak_ - log_root - log_p) / nu_;
    const bool is_far = 5 * tail > 1;
    const bool is_tail = is_far || 4 * p <= 1;
    const T target = is_tail ? log_p : std::log(difference<T>(0.5, p));
    T t = 0;
    if (is_far) {
      t = std::exp(tail + log_root);
    } else if (is_tail && sizeof(T) > sizeof(double) && log_p > -700 && log_root < 300) {
      // Steps in double cost a tenth as much, and leave only one to take here.
      t = -StandardT<double>(static_cast<double>(nu_)).quantile(static_cast<double>(p));
    } else if (is_tail) {
      const T z = static_cast<T>(rough_normal_deviate(static_cast<double>(log_p)));
      const T w = z * z / (nu_ - T(0.5));
      t = w < epsilon<T> ? z : std::sqrt(nu_ * std::expm1(w));
    } else {
      t = std::exp(target - log_peak_);
    }
    // Two or three steps suffice. The cap is for nu near 0, where rounding noise exceeds the tolerance.
    for (int i = 0; i < 20 && is_finite(t); ++i) {
      const Point point = at(t);
      const Mass now = mass(point, is_tail);
      const T newton = (target - now.log) / now.slope;
      const T bend = 1 - point.nu_y - point.y - now.slope;  // second derivative over first
      const T step = newton / (std::max)(1 + newton * bend / 2, T(0.5));
      t += t * std::expm1(step);
      if (std::abs(step * step * step) < epsilon<T> / 16) break;
    }
    return t;
  }

  T nu_;
  T log_peak_;
};

template <class T>
T t_log_pdf(T z, T dof) {
  return StandardT<T>(dof).log_pdf(z);
}

template <class T>
T t_cdf(T z, T dof) {
  return StandardT<T>(dof).cdf(z);
}

template <class T>
T t_quantile(T p, T dof) {
  return StandardT<T>(dof).quantile(p);
}

BAYESLIN_INSTANCE(double t_log_pdf(double, double));
BAYESLIN_INSTANCE(double t_cdf(double, double));
BAYESLIN_INSTANCE(double t_quantile(double, double));

}  // namespace bayeslin::detail
