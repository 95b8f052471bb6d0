// The one objective. With E the misfit and n the rows that are left beside the prior's flat directions,
//
//     2 log p(y | s2) = sum log weights + log pdet (s2 Q) - log det A - n log (2 pi s2) - E / s2.
//
// The first three terms, the *volume*, depend on s2 only through the product s2 Q. So the best s2 has a closed form,
// and integrating s2 out under the density 1 / s2 differs from that by a constant.
#pragma once

#include <cmath>

#include "bayeslin/core/types.hpp"

namespace bayeslin::detail {

struct Evidence {
  enum class Size {
    learned,  // s2 = E / n
    fixed,    // s2 = `variance`
    scale,    // s2 = e^t, the factor of Q: the prior is fixed.
  };
  Size noise;
  Real dof;  // n
  Real variance;

  [[nodiscard]] Real noise_variance(Real t, Real misfit) const {
    return noise == Size::learned ? misfit / dof : noise == Size::fixed ? variance : std::exp(t);
  }

  /// Twice the log evidence, but for n log 2 pi.
  [[nodiscard]] Real value(Real t, Real volume, Real misfit) const {
    const Real s2 = noise_variance(t, misfit);
    return volume - dof * std::log(s2) - misfit / s2;
  }
};

}  // namespace bayeslin::detail
