// What the searches hand back.
#pragma once

#include <optional>

#include "bayeslin/detail/core/reals.hpp"

namespace bayeslin::detail {

/// One of the points over which a fit was averaged.
struct AveragedPoint {
  Real weight;
  Reals scales;  // The precision of each block of the prior, as a multiple of its most probable one.
  Reals theta;
};

/// What a fit has learned of its prior and its noise.
struct Learned {
  Reals variances;  // Of each block, or of each feature; infinite where the prior is flat.
  Real effective_parameters = 0;
  bool converged = true;
  Reals by_block{};                    // The effective parameters of each block, if its scale was averaged over,
  std::optional<Real> log_evidence{};  // and the evidence of that average.
  Reals theta{};                       // The most probable parameters of a noise that is not white,
  List<AveragedPoint> points{};        // and those that were averaged over.
};

}  // namespace bayeslin::detail
