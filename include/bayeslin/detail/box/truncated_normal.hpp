// The standard normal on a finite interval, however narrow and however far out.
#pragma once

#include <algorithm>
#include <cmath>

#include "bayeslin/detail/core/list.hpp"
#include "bayeslin/detail/special/standard_normal.hpp"

namespace bayeslin::detail {

/// Stands for infinity: the mass beyond it is 4e-350, which no double can hold.
inline constexpr Real normal_horizon = 40;

/// An interval that carries its width, since the difference of two rounded ends loses a narrow one.
template <class T>
struct Span {
  T lower;
  T upper;
  T width;

  [[nodiscard]] bool is_empty() const { return width <= 0; }
  [[nodiscard]] Span minus(T shift) const { return {lower - shift, upper - shift, width}; }
  [[nodiscard]] Span over(T divisor) const {
    if (divisor > 0) return {lower / divisor, upper / divisor, width / divisor};
    return {upper / divisor, lower / divisor, -width / divisor};
  }
  [[nodiscard]] Span within(const Span& other) const {
    if (lower >= other.lower && upper <= other.upper) return {lower, upper, (std::min)(width, other.width)};
    if (lower <= other.lower && upper >= other.upper) return other;
    const T from = (std::max)(lower, other.lower);
    const T to = (std::min)(upper, other.upper);
    return {from, to, to - from};
  }
};

inline constexpr Span<Real> whole_line{-normal_horizon, normal_horizon, 2 * normal_horizon};

/// Whether Phi(upper) - Phi(lower) would lose two digits.
template <class T>
bool is_narrow(const Span<T>& span) {
  return span.width * (1 + std::abs(span.lower)) < T(0.02);
}

/// The mean density on a narrow span over that at its middle m: the sum of He_2n(m) h^2n / (2n + 1)!, h = width / 2.
template <class T>
T narrow_correction(const Span<T>& span) {
  const T m = square(span.lower + span.width / 2);
  const T h = square(span.width / 2);
  return 1 + h / 6 * (m - 1 + h / 20 * ((m - 6) * m + 3 + h / 42 * (((m - 15) * m + 45) * m - 15)));
}

/// P(lower < Z < upper), to nearly full relative accuracy.
template <class T>
T normal_mass(const Span<T>& span) {
  if (span.is_empty()) return 0;
  if (is_narrow(span)) {
    return span.width * std::exp(normal_log_pdf(span.lower + span.width / 2)) * narrow_correction(span);
  }
  if (span.lower > 0) return normal_cdf(-span.lower) - normal_cdf(-span.upper);
  return normal_cdf(span.upper) - normal_cdf(span.lower);
}

/// Z given that it lies in a span that is not empty. It works with logarithms, so the span may be past the horizon.
template <class T>
class TruncatedNormal {
 public:
  explicit TruncatedNormal(const Span<T>& span)
      : sign_(span.lower + span.upper > 0 ? -1 : 1), span_(span.over(sign_)), log_below_(normal_log_cdf(span_.upper)) {
    if (is_narrow(span_)) {
      log_mass_ = normal_log_pdf(middle()) + std::log(span_.width * narrow_correction(span_));
      share_ = std::exp(log_mass_ - log_below_);
    } else if (span_.lower > std::min<T>(span_.upper, 0) - 10) {  // Otherwise the lower end cuts off under 1e-22.
      share_ = -std::expm1(normal_log_cdf(span_.lower) - log_below_);
      log_mass_ += std::log(share_);
    }
  }

  [[nodiscard]] T log_mass() const { return log_mass_; }

  [[nodiscard]] T mean() const {
    if (is_narrow(span_)) return sign_ * middle() * (1 - variance());
    return sign_ * (pdf(span_.lower) - pdf(span_.upper));
  }

  /// Roughly: it cancels in a far tail.
  [[nodiscard]] T variance() const {
    if (is_narrow(span_)) return square(span_.width) / 12;
    const T second_moment = 1 + span_.lower * pdf(span_.lower) - span_.upper * pdf(span_.upper);
    return std::clamp<T>(second_moment - square(mean()), epsilon<T>, 1);
  }

  /// For u in (0, 1).
  [[nodiscard]] T quantile(T u) const {
    if (is_narrow(span_) && share_ < std::sqrt(epsilon<T>)) return sign_ * middle() + (u - T(0.5)) * span_.width;
    const T log_p = log_below_ + std::log1p(-share_ * (sign_ > 0 ? 1 - u : u));
    const T z =
        log_p < -log_two<T> ? normal_lower_quantile(log_p) : -normal_lower_quantile(std::log(-std::expm1(log_p)));
    return sign_ * std::clamp(z, span_.lower, span_.upper);
  }

 private:
  [[nodiscard]] T middle() const { return span_.lower + span_.width / 2; }
  [[nodiscard]] T pdf(T z) const { return std::exp(normal_log_pdf(z) - log_mass_); }

  T sign_;
  Span<T> span_;  // of sign Z, whose middle is not above 0
  T log_below_;   // log Phi(upper)
  T log_mass_ = log_below_;
  T share_ = 1;  // mass / Phi(upper)
};

/// The event that normal . Z lies in `span`.
template <class T>
struct Slab {
  List<T> normal;
  Span<T> span;
};

}  // namespace bayeslin::detail
