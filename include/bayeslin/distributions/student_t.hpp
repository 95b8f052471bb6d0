/// @file
/// Student's t distribution, with a location and a scale.
#pragma once

#include <cmath>

#include "bayeslin/core/spread.hpp"
#include "bayeslin/detail/core/access.hpp"
#include "bayeslin/detail/kernels/random.hpp"
#include "bayeslin/detail/special/location_scale.hpp"
#include "bayeslin/detail/special/standard_t.hpp"

namespace bayeslin {

/// The distribution of mu + s T, where T is Student's t with nu > 0 degrees of freedom. Infinite nu gives N(mu, s^2).
/// Functions of `x` accept infinities, and throw `std::domain_error` for NaN.
template <class Scalar = double>
class StudentT {
 public:
  /// From nu, mu and the scale: `StdDev{s}`, `Variance{s * s}` or `Precision{1 / (s * s)}`. The scale is not the
  /// distribution's standard deviation, which is larger.
  /// @throws std::domain_error unless nu is positive, `location` is finite and s is within the range of `Scalar`.
  StudentT(Scalar degrees_of_freedom, Scalar location, const Spread& scale)
      : standard_(checked(degrees_of_freedom)), state_("StudentT", "location", location, scale) {}

  /// nu
  [[nodiscard]] Scalar degrees_of_freedom() const { return static_cast<Scalar>(standard_.degrees_of_freedom()); }
  /// mu: the median and the mode.
  [[nodiscard]] Scalar location() const { return state_.location(); }
  /// s
  [[nodiscard]] Scalar scale() const { return static_cast<Scalar>(state_.scale()); }

  /// mu. @throws std::domain_error if nu <= 1, where there is no mean.
  [[nodiscard]] Scalar mean() const {
    check_has_mean("StudentT::mean");
    return location();
  }
  /// s^2 nu / (nu - 2); infinite for 1 < nu <= 2.
  /// @throws std::domain_error if nu <= 1, or if a finite result is outside the range of `Scalar`.
  [[nodiscard]] Scalar variance() const {
    const char* where = "StudentT::variance";
    check_has_mean(where);
    if (degrees_of_freedom() <= 2) return detail::infinity<Scalar>();
    return detail::narrow<Scalar>(where, "the variance", finite_variance());
  }
  /// The square root of `variance()`; throws as that does.
  [[nodiscard]] Scalar std_dev() const {
    const char* where = "StudentT::std_dev";
    check_has_mean(where);
    if (degrees_of_freedom() <= 2) return detail::infinity<Scalar>();
    return detail::narrow<Scalar>(where, "the standard deviation", std::sqrt(finite_variance()));
  }
  /// The inverse of `variance()`; throws as that does.
  [[nodiscard]] Scalar precision() const {
    const char* where = "StudentT::precision";
    check_has_mean(where);
    if (degrees_of_freedom() <= 2) return 0;
    return detail::narrow<Scalar>(where, "the precision", 1 / finite_variance());
  }

  /// The density at `x`.
  [[nodiscard]] Scalar pdf(Scalar x) const { return static_cast<Scalar>(std::exp(log_density("StudentT::pdf", x))); }
  /// The log-density at `x`: a constant - (nu + 1) / 2 log(1 + z^2 / nu), with z = (x - mu) / s.
  [[nodiscard]] Scalar log_pdf(Scalar x) const { return static_cast<Scalar>(log_density("StudentT::log_pdf", x)); }

  /// P(X <= x)
  [[nodiscard]] Scalar cdf(Scalar x) const {
    return static_cast<Scalar>(standard_.cdf(state_.to_standard("StudentT::cdf", x)));
  }
  /// log P(X <= x), accurate also where `cdf` rounds to 0 or 1.
  [[nodiscard]] Scalar log_cdf(Scalar x) const {
    return static_cast<Scalar>(standard_.log_cdf(state_.to_standard("StudentT::log_cdf", x)));
  }
  /// P(X > x), accurate also where `1 - cdf(x)` cancels.
  [[nodiscard]] Scalar survival(Scalar x) const {
    return static_cast<Scalar>(standard_.cdf(-state_.to_standard("StudentT::survival", x)));
  }
  /// The x with `cdf(x) == p`; infinite at 0 and 1, and where x overflows `Scalar`.
  /// @throws std::domain_error unless 0 <= p <= 1.
  [[nodiscard]] Scalar quantile(Scalar p) const {
    detail::check_probability("StudentT::quantile", p);
    return state_.from_standard(standard_.quantile(p));
  }

  /// One draw; infinite if it overflows `Scalar`, as it may for nu far below 1.
  /// It depends only on the output of `engine`, which may be any standard random engine.
  template <class Engine>
  [[nodiscard]] Scalar sample(Engine& engine) const {
    // Bailey (1994): the Box-Muller transform, with the squared radius nu (u^(-2 / nu) - 1) in place of -2 log u.
    const detail::Real nu = standard_.degrees_of_freedom();
    detail::Real radius_squared = -2 * detail::log_of_normal(detail::draw_uniform(engine)).v;
    if (detail::is_finite(nu)) radius_squared = nu * std::expm1(radius_squared / nu);
    const double cosine = detail::sin_cos_few_turns(detail::draw_uniform(engine)).cos.v;
    return state_.from_standard(std::sqrt(radius_squared) * cosine);
  }

  /// `count` draws. @throws std::invalid_argument if `count` is negative.
  template <class Engine>
  [[nodiscard]] Vector<Scalar> sample(Engine& engine, Index count) const {
    detail::check_at_least("StudentT::sample", "count", count, 0);
    Vector<Scalar> draws(count);
    for (Scalar& draw : draws) draw = sample(engine);
    return draws;
  }

 private:
  friend detail::Access;

  static Scalar checked(Scalar nu) {
    if (detail::is_nan(nu) || nu <= 0) {
      detail::refuse_value("StudentT", {"degrees_of_freedom is ", nu, " but must be positive"});
    }
    return nu;
  }

  void check_has_mean(const char* where) const {
    if (degrees_of_freedom() > 1) return;
    detail::refuse_value(where, {"degrees_of_freedom is ", degrees_of_freedom(),
                                 " but moments exist only above 1; use location(), scale() or quantile()"});
  }

  [[nodiscard]] detail::Real finite_variance() const {
    const detail::Real nu = standard_.degrees_of_freedom();
    return detail::square(state_.scale()) * (detail::is_finite(nu) ? nu / (nu - 2) : 1);
  }

  [[nodiscard]] detail::Real log_density(const char* where, Scalar x) const {
    return standard_.log_pdf(state_.to_standard(where, x)) - state_.log_scale();
  }

  detail::StandardT<detail::Real> standard_;
  detail::LocationScale<Scalar> state_;
};

/// The scalar type is that of the location; an integer means `double`.
template <class Dof, class Location>
StudentT(Dof, Location, const Spread&) -> StudentT<detail::Floating<Location>>;

/// Keeps `StudentT(3, 0, scale)` from deducing `int` through the constructor.
template <class Number>
StudentT(Number, Number, const Spread&) -> StudentT<detail::Floating<Number>>;

}  // namespace bayeslin
