// A prior that many known answers are for.
#pragma once

#include <bayeslin/regression/prior.hpp>

namespace support {

/// N(0, 1) on each of the basis's own coefficients.
inline bayeslin::Prior<double> unit_prior() { return bayeslin::Prior<double>::isotropic(bayeslin::Variance{1}); }

/// The same with a flat intercept.
inline bayeslin::Prior<double> unit_slopes() { return unit_prior().with_flat_intercept(); }

}  // namespace support
