/// @file
/// Whether a curve fits within the noise that was given.
#pragma once

#include "bayeslin/detail/fit/estimate.hpp"
#include "bayeslin/detail/special/standard_gamma.hpp"

namespace bayeslin {

/// What `chi_squared()` finds.
struct ChiSquared {
  double statistic;           ///< The sum of the squared residuals, each over its variance.
  double degrees_of_freedom;  ///< The rows less the effective parameters, which is what the statistic should be near.
  double p_value;             ///< The chance of so large a statistic, were the curve and the uncertainties right.
};

namespace detail {

inline ChiSquared chi_squared_of(Where where, const Estimate& estimate) {
  const Assumptions& assumed = estimate.assumptions;
  if (estimate.learned_noise ? !estimate.learned_noise->is_given
                             : assumed.noise != Assumptions::NoiseIs::known || assumed.is_tuned)
    refuse_shape(where, {"the noise was not given but learned from these residuals, so they cannot test it; give it ",
                         "by KnownNoise with no excess, or use diagnose"});
  const Real dof = estimate.posterior.count() - effective_parameters_of(estimate);
  if (dof < 1e-6L)
    refuse_value(where, {Because::too_few_rows, "the curve can go through every row, so none is left to test it"});
  const Real statistic = estimate.posterior.residual_sum() / assumed.weight;
  return {static_cast<double>(statistic), static_cast<double>(dof),
          static_cast<double>(chi_squared_tail(statistic, dof))};
}

}  // namespace detail
}  // namespace bayeslin
