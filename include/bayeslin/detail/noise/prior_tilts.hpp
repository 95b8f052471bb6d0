// Factors by which `FewGroups` changes the prior of a `LatentProcess`.
#pragma once

#include <cmath>

#include "bayeslin/detail/noise/latent_terms.hpp"

namespace bayeslin::detail {

struct PriorTilts {
  /// It rises as a `power` of a variance while the log of that, theta[place], goes `from` one value `to` another. Since
  /// it then levels off, the posterior stays proper.
  struct OfVariance {
    Index place;
    Real power;
    Real from;
    Real to;
  };

  /// It is inversely as a `power` of the determinant of a grouping's correlations.
  struct OfCorrelations {
    Index grouping;
    Real power;
  };

  List<OfVariance> variances;
  List<OfCorrelations> correlations;
  Real log_norm = 0;  // What keeps the evidence as it was.

  [[nodiscard]] Real log_factor(const LatentTerms& terms, const Reals& theta) const {
    Real sum = -log_norm;
    for (const auto& [place, power, from, to] : variances)
      sum += power * (std::log1p(std::exp(theta[place] - from)) - std::log1p(std::exp(theta[place] - to)));
    for (const auto& [g, power] : correlations)
      sum -= power * terms.groupings[g].log_det_of_correlations(theta.data() + terms.theta_of(g));
    return sum;
  }
};

}  // namespace bayeslin::detail
