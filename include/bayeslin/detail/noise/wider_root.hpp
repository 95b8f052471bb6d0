// Corrects a posterior that was worked out with more information than the rows hold.
#pragma once

#include <algorithm>
#include <cmath>

#include "bayeslin/detail/core/reals.hpp"

namespace bayeslin::detail {

/// Turns the upper triangular root R of a covariance into that of R P^-1 R'. P is the true precision, in coordinates
/// where the one that was assumed is the identity. No standard deviation grows by more than 30 times at a step.
/// @param root its columns one after another. Column k has `leading` + k + 1 numbers.
inline void widen_root(double* root, Index leading, List<Reals> precision) {
  const auto column = [&](Index k) { return root + k * leading + k * (k + 1) / 2; };
  factor_in_place(precision, 1e-3L);
  for (Index k = 0; k < precision.size(); ++k) {  // With P = L L', the new root is R L'^-1.
    const Reals& row = precision[k];
    for (Index j = 0; j < k; ++j) {
      for (Index i = 0; i <= leading + j; ++i) column(k)[i] -= static_cast<double>(row[j]) * column(j)[i];
    }
    for (Index i = 0; i <= leading + k; ++i) column(k)[i] /= static_cast<double>(row[k]);
  }
}

}  // namespace bayeslin::detail
