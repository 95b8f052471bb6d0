// A Student-t about 0, and the one that stands for the sum of two.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "bayeslin/core/types.hpp"
#include "bayeslin/detail/core/floating.hpp"

namespace bayeslin::detail {

/// It is a Gaussian if `dof` is infinite.
template <class Scalar>
struct Scatter {
  Scalar squared_scale;
  Scalar dof;

  [[nodiscard]] Scalar variance() const {
    if (!is_finite(dof) || squared_scale == 0) return squared_scale;
    return dof > 2 ? squared_scale * (dof / (dof - 2)) : infinity<Scalar>();
  }
};

/// From their reciprocal. Fewer than 1 would say no more than that the data cannot tell.
inline Real dof_from(Real reciprocal) { return reciprocal > 0 ? 1 / std::min<Real>(reciprocal, 1) : infinity<Real>(); }
inline Real reciprocal_of(Real dof) { return is_finite(dof) ? 1 / dof : 0; }

/// The least reciprocal r of its degrees of freedom at which a sum of this `squared_scale` has a 95% interval as wide
/// as those of its `part` and of a Gaussian rest, in quadrature. Up to r = 1, the square of an interval's width is
/// within 4% of a multiple of exp(a r + b r^2).
inline Real least_tail(Scatter<Real> part, Real squared_scale) {
  constexpr Real a = 2.43L;
  constexpr Real b = 1.31L;
  const Real own = std::min<Real>(reciprocal_of(part.dof), 1);
  if (own < 0.1L || part.squared_scale <= 0) return 0;  // So light a tail makes no sum narrower.
  const Real exponent = std::log1p(std::expm1((a + b * own) * own) * part.squared_scale / squared_scale);
  return (std::sqrt(a * a + 4 * b * exponent) - a) / (2 * b);
}

/// The reciprocal of the degrees of freedom of a sum that is not 0. Its `parts`, such as a curve and its noise, are
/// estimated from much the same rows, so the errors of their scales are taken to move together.
template <class Parts>
Real tail_of_sum(const Parts& parts) {
  Real total = 0;
  for (const Scatter<Real>& part : parts) total += part.squared_scale;
  Real together = 0;
  Real least = 0;
  for (const Scatter<Real>& part : parts) {
    together += part.squared_scale * std::sqrt(reciprocal_of(part.dof));
    least = (std::max)(least, least_tail(part, total));
  }
  together /= total;
  return (std::max)(together * together, least);
}

inline Real tail_of_sum(Scatter<Real> curve, Scatter<Real> noise) { return tail_of_sum(std::array{curve, noise}); }

}  // namespace bayeslin::detail
