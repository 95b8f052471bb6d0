/// @file
/// Quantiles of the chi-square distribution: the thresholds for a squared Mahalanobis distance.
#pragma once

#include "bayeslin/detail/core/checks.hpp"
#include "bayeslin/detail/special/standard_gamma.hpp"

namespace bayeslin {

/// The x below which a chi-square variable falls with probability `p`: 0 at 0, and infinite at 1. A draw of a Gaussian
/// in k dimensions has a squared Mahalanobis distance below `chi_square_quantile(k, p)` with probability `p`.
/// @throws std::domain_error unless 1 <= `degrees_of_freedom` <= 1e10 and 0 <= p <= 1.
template <class Dof, class Scalar>
[[nodiscard]] detail::Floating<Scalar> chi_square_quantile(Dof degrees_of_freedom, Scalar p) {
  using Result = detail::Floating<Scalar>;
  const char* where = "chi_square_quantile";
  const auto dof = static_cast<detail::Real>(degrees_of_freedom);
  if (!detail::is_finite(dof) || dof < 1 || dof > detail::max_chi_square_dof) {
    detail::refuse_value(where, {"degrees_of_freedom is ", degrees_of_freedom, " but must lie between 1 and ",
                                 detail::max_chi_square_dof});
  }
  detail::check_probability(where, p);
  if (p <= 0) return 0;
  if (p >= 1) return detail::infinity<Result>();
  return static_cast<Result>(2 * detail::StandardGamma<detail::Real>(dof / 2).quantile(static_cast<detail::Real>(p)));
}

}  // namespace bayeslin
