// Recursive least squares as the textbooks give it, on fixed-size Eigen matrices.
#pragma once

#include "peers.hpp"

#pragma GCC visibility push(default)
namespace peers {

/// From a unit prior and with unit noise, predicts and then learns each observation. `x` holds them one after another,
/// with `size` entries each: 8 or 32. Writes the innovations and their variances.
void covariance_recursion(const double* x, const double* y, Index count, Index size, double forgetting,
                          double* innovations, double* variances);

}  // namespace peers
#pragma GCC visibility pop
