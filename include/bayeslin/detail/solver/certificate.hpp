// Whether a fit that was summed and solved in plain double has 13 digits, from what the solve itself gives.
//
// Each sum G_ij is off by about e h_i h_j, where e is a few epsilons and h_j is the norm of column j. With V = A^-1 and
// S = h_y^2 + sum w_j^2 h_j^2, that moves the misfit by e S, and coefficient j by e sqrt(V_jj g S). Here g is the
// largest eigenvalue of V in units of the h_j. Householder's QR has the same error but for g.
#pragma once

#include <algorithm>

#include "bayeslin/core/types.hpp"

namespace bayeslin::detail {

struct Certificate {
  /// The largest g, and S over the misfit, that leave the error bars 13 digits.
  static constexpr double most_growth = 150;
  static constexpr double most_terms = 300;

  double growth;  // g, or more.
  double terms;   // S
  double misfit;
  double count;  // Of the rows.

  [[nodiscard]] bool covers_error_bars() const { return growth <= most_growth && terms <= most_terms * misfit; }

  /// Whether the coefficient has 13 digits beside the larger of itself and its standard error, or else nearly QR's.
  [[nodiscard]] bool covers(double coefficient, double variance) const {
    constexpr double room = 1e5;  // The square of 1e-13 / e.
    constexpr double like_qr = 4;
    return growth <= like_qr ||
           growth * terms * variance <= room * (std::max)(coefficient * coefficient, variance * misfit / count);
  }
};

}  // namespace bayeslin::detail
