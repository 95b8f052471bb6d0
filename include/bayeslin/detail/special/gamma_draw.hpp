// The draw that turns a Gaussian into a Student-t.
#pragma once

#include <cmath>

#include "bayeslin/detail/kernels/random.hpp"

namespace bayeslin::detail {

/// A gamma variate of unit scale, by the rejection method of Marsaglia and Tsang.
template <class Engine>
Real draw_gamma(Engine& rng, Real shape) {
  const Real boost = shape < 1 ? std::pow(Real{draw_uniform(rng).v}, 1 / shape) : 1;
  const Real d = (shape < 1 ? shape + 1 : shape) - Real{1} / 3;
  for (;;) {
    double z = 0;
    standard_normals(rng, &z, 1);
    const Real t = z / std::sqrt(9 * d);
    if (t <= -1) continue;
    const Real excess = t * (3 + t * (3 + t));  // (1 + t)^3 - 1
    if (std::log(draw_uniform(rng).v) < z * z / 2 + d * (3 * std::log1p(t) - excess)) return boost * d * (1 + excess);
  }
}

/// sqrt(nu / c), where c is chi-square with nu degrees of freedom. It is 1 if they are infinite.
template <class Engine>
Real draw_t_factor(Engine& rng, Real dof) {
  return is_finite(dof) ? std::sqrt(dof / 2 / draw_gamma(rng, dof / 2)) : 1;
}

}  // namespace bayeslin::detail
