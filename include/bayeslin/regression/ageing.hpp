/// @file
/// The ways in which an online learner lets go of old rows.
#pragma once

#include "bayeslin/core/spread.hpp"

namespace bayeslin {

/// Exponential forgetting: each new row multiplies the weights of those before it by lambda.
struct Forgetting {
  long double value = 1;  ///< lambda, above 0 and at most 1. The memory is about 1 / (1 - lambda) rows.
};

/// A random walk: before each row, every coefficient takes an independent Gaussian step.
struct ProcessNoise {
  Spread step;  ///< The spread of one step.
};

namespace detail {

inline void check_forgetting(Where where, Real lambda) {
  if (!is_finite(lambda) || lambda < epsilon<float> || lambda > 1)
    refuse_value(where, {"the forgetting factor is ", lambda, " but must be above 1e-7 and at most 1"});
}

}  // namespace detail

}  // namespace bayeslin
