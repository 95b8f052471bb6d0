/// @file
/// How the errors of several targets move together.
#pragma once

#include <cmath>

#include "bayeslin/detail/fit/fit.hpp"
#include "bayeslin/detail/fit/residuals.hpp"

namespace bayeslin {
namespace detail {

/// The weighted residuals of a fit, scaled so that their squares sum to its noise variance.
template <class Scalar>
struct ScaledResiduals {
  ScaledResiduals(const Rows& rows, const Estimate& estimate) : values(Vector<Scalar>::Zero(rows.count)) {
    estimate.require_white_noise(rows.where, "fit the targets without with_noise");
    if (estimate.noise.dof <= 0)
      refuse_value(rows.where,
                   {Because::too_few_rows, "no degrees of freedom are left to estimate the noise; add data"});
    const Residuals residuals(rows, estimate.posterior);
    Real squares = 0;
    for (const Residual& row : residuals.rows()) squares += square(Real{row.scaled});
    const Real variance = narrow<Scalar>(rows.where, "the noise variance", estimate.noise.variance);
    const Real scale = squares > 0 ? std::sqrt(variance / squares) : 0;
    for (const Residual& row : residuals.rows()) values(row.index) = static_cast<Scalar>(scale * row.scaled);
  }

  Vector<Scalar> values;
};

template <class Many, class X, class Y, class W, class Scalar = typename Many::value_type::Scalar>
Matrix<Scalar> covariance_of_noise(const Many& fits, const X& x, const Y& y, const W& weights) {
  static_assert(std::is_base_of_v<UncertainFit<decltype(fits[0].basis())>, typename Many::value_type>,
                "bayeslin: a MapFit does not know its noise; use Regression or BayesianRegression");
  const auto count = static_cast<Index>(fits.size());
  check_shape("noise_covariance", "y", y, x.rows(), count);
  const auto& targets = sliceable(y);
  Matrix<AtLeastDouble<Scalar>> root(x.rows(), count);
  for (Index t = 0; t < count; ++t) {
    root.col(t) = made_from_rows<ScaledResiduals<AtLeastDouble<Scalar>>>(
                      "noise_covariance", fits[static_cast<std::size_t>(t)], x, targets.col(t), weights)
                      .values;
  }
  const Matrix<Scalar> products = (root.transpose() * root).template cast<Scalar>();
  return products.template selfadjointView<Eigen::Lower>();
}

}  // namespace detail

/// The covariance of the noise between the targets of `fits`, which `fit_each(x, y)` gave. They may be in a vector.
///
/// Its diagonal is the noise variance of each fit, and its correlations are those of the residuals. For least squares
/// it is R'R / (N - D), where R holds the residuals.
/// @throws std::domain_error if `x` and `y` are not the data of those fits.
template <class Many, class X, class Y, class Fit = typename Many::value_type, detail::IfData<X, Y> = 0>
[[nodiscard]] Matrix<typename Fit::Scalar> noise_covariance(const Many& fits, const X& x, const Y& y) {
  return detail::covariance_of_noise(fits, detail::as_matrix(x), detail::as_matrix(y), detail::Absent{});
}

/// The same for fits with weights: that of a row of weight 1.
template <class Many, class X, class Y, class W, class Fit = typename Many::value_type, detail::IfData<X, Y, W> = 0>
[[nodiscard]] Matrix<typename Fit::Scalar> noise_covariance(const Many& fits, const X& x, const Y& y,
                                                            const W& weights) {
  return detail::covariance_of_noise(fits, detail::as_matrix(x), detail::as_matrix(y),
                                     detail::one_column("noise_covariance", "weights", detail::as_matrix(weights)));
}

}  // namespace bayeslin
