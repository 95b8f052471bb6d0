/// @file
/// The univariate Gaussian distribution.
#pragma once

#include <cmath>

#include "bayeslin/core/spread.hpp"
#include "bayeslin/detail/core/access.hpp"
#include "bayeslin/detail/kernels/random.hpp"
#include "bayeslin/detail/special/location_scale.hpp"
#include "bayeslin/detail/special/standard_normal.hpp"

namespace bayeslin {

/// The Gaussian N(mu, sigma^2), with mu finite and sigma positive and finite.
/// Functions of `x` accept infinities, and throw `std::domain_error` for NaN.
template <class Scalar = double>
class Normal {
 public:
  /// From the mean and a `StdDev`, `Variance` or `Precision`.
  /// @throws std::domain_error if `mean` is not finite, or sigma is outside the range of `Scalar`.
  Normal(Scalar mean, const Spread& spread) : state_("Normal", "mean", mean, spread) {}

  /// mu
  [[nodiscard]] Scalar mean() const { return state_.location(); }
  /// sigma
  [[nodiscard]] Scalar std_dev() const { return static_cast<Scalar>(state_.scale()); }
  /// sigma^2. @throws std::domain_error if that is outside the range of `Scalar`.
  [[nodiscard]] Scalar variance() const {
    return detail::narrow<Scalar>("Normal::variance", "the variance", detail::square(state_.scale()));
  }
  /// 1 / sigma^2. @throws std::domain_error if that is outside the range of `Scalar`.
  [[nodiscard]] Scalar precision() const {
    return detail::narrow<Scalar>("Normal::precision", "the precision", 1 / detail::square(state_.scale()));
  }

  /// The density at `x`.
  [[nodiscard]] Scalar pdf(Scalar x) const { return static_cast<Scalar>(std::exp(log_density("Normal::pdf", x))); }
  /// The log-density at `x`: -(log 2 pi + z^2) / 2 - log sigma, with z = (x - mu) / sigma.
  [[nodiscard]] Scalar log_pdf(Scalar x) const { return static_cast<Scalar>(log_density("Normal::log_pdf", x)); }

  /// P(X <= x)
  [[nodiscard]] Scalar cdf(Scalar x) const {
    return static_cast<Scalar>(detail::normal_cdf(state_.to_standard("Normal::cdf", x)));
  }
  /// log P(X <= x), accurate also where `cdf` rounds to 0 or 1.
  [[nodiscard]] Scalar log_cdf(Scalar x) const {
    return static_cast<Scalar>(detail::normal_log_cdf(state_.to_standard("Normal::log_cdf", x)));
  }
  /// P(X > x), accurate also where `1 - cdf(x)` cancels.
  [[nodiscard]] Scalar survival(Scalar x) const {
    return static_cast<Scalar>(detail::normal_cdf(-state_.to_standard("Normal::survival", x)));
  }
  /// The x with `cdf(x) == p`; infinite at 0 and 1. @throws std::domain_error unless 0 <= p <= 1.
  [[nodiscard]] Scalar quantile(Scalar p) const {
    detail::check_probability("Normal::quantile", p);
    return state_.from_standard(detail::normal_quantile<detail::Real>(p));
  }

  /// One draw. It depends only on the output of `engine`, which may be any standard random engine.
  template <class Engine>
  [[nodiscard]] Scalar sample(Engine& engine) const {
    double z = 0;
    detail::standard_normals(engine, &z, 1);
    return state_.from_standard(z);
  }

  /// `count` draws: much faster than single draws, and a different sequence.
  /// @throws std::invalid_argument if `count` is negative.
  template <class Engine>
  [[nodiscard]] Vector<Scalar> sample(Engine& engine, Index count) const {
    detail::check_at_least("Normal::sample", "count", count, 0);
    Vector<Scalar> draws(count);
    detail::NormalStream(detail::draw_key(engine)).fill(draws.data(), count);
    draws.array() = mean() + std_dev() * draws.array();
    return draws;
  }

 private:
  friend detail::Access;

  [[nodiscard]] detail::Real log_density(const char* where, Scalar x) const {
    return detail::normal_log_pdf(state_.to_standard(where, x)) - state_.log_scale();
  }

  detail::LocationScale<Scalar> state_;
};

/// The scalar type is that of the mean; an integer means `double`.
template <class Mean>
Normal(Mean, const Spread&) -> Normal<detail::Floating<Mean>>;

}  // namespace bayeslin
