// Draws from a fit. With A^-1 = U U', the coefficients are m + s U z for standard normal z,
// so the curve at x is its mean plus s (U' phi(x)) . z. No covariance between inputs is formed, so it may be singular.
#pragma once

#include <cmath>
#include <utility>

#include "bayeslin/detail/special/gamma_draw.hpp"
#include "bayeslin/regression/predictor.hpp"

namespace bayeslin::detail {

/// Fills `z` and returns s, which is itself drawn if the noise is not known: s2 is then scaled inverse chi-square.
template <class Engine>
Real draw_standard(Engine& rng, const Estimate& estimate, List<double>& z) {
  const Noise noise = estimate.noise;
  standard_normals(rng, z.data(), z.size());
  const Real s = std::sqrt(noise.variance) * draw_t_factor(rng, noise.dof);
  const auto uniform = [&rng] { return draw_uniform(rng).v; };
  const auto normal = [&rng] {
    double value = 0;
    standard_normals(rng, &value, 1);
    return value;
  };
  if (estimate.learned_noise && s > 0) estimate.learned_noise->redraw({uniform, normal}, s, z);
  return s;
}

/// One draw of the coefficients of the basis itself.
template <class Engine>
WideMatrix draw_coefficients(Engine& rng, const Estimate& estimate) {
  List<double> z(estimate.posterior.size());
  const Real s = draw_standard(rng, estimate, z);
  Reals scaled(z.size());
  for (Index k = 0; k < z.size(); ++k) scaled[k] = z[k] * s;
  return estimate.posterior.point(scaled);
}

/// Calls `use(first, rows)` for each block of `x`, where a row is U' phi(x).
template <class Basis, class Derived, class Use>
void for_each_whitened(Where where, const PredictorState<Basis>& predictor, const Eigen::MatrixBase<Derived>& x,
                       const Use& use) {
  using Scalar = typename Basis::Scalar;
  const auto& form = predictor.form;
  Matrix<Scalar> centred;
  Matrix<Scalar> whitened;
  for_each_block(where, predictor.basis, x, form.origins.data(), [&](Index first, const auto& features) {
    centred.resize(features.rows(), form.centre.size());
    whitened.resizeLike(centred);
    for (Index j = 0; j < centred.cols(); ++j) {
      for (Index i = 0; i < centred.rows(); ++i) {
        centred(i, j) = static_cast<Scalar>(features[j].hi[i] - form.centre(j));
        whitened(i, j) = form.offset(j);
      }
    }
    whitened.noalias() += centred * form.upper;
    use(first, whitened);
  });
}

enum class Drawn { functions, targets };

/// One draw a row, with a column for each row of `x`.
template <class Basis, class Derived, class Engine>
Matrix<typename Basis::Scalar> draw_curves(Where where, const PredictorState<Basis>& predictor,
                                           const Estimate& estimate, const Eigen::MatrixBase<Derived>& x, Engine& rng,
                                           Index count, Drawn drawn) {
  using Scalar = typename Basis::Scalar;
  check_at_least(where, "count", count, 0);
  const Vector<Scalar> mean = predictor.predict_mean(where, x);
  Matrix<Scalar> draws(count, x.rows());

  List<double> z(predictor.basis.size());
  List<Real> scales(count);
  Matrix<Scalar> standard(count, z.size());
  for (Index i = 0; i < count; ++i) {
    scales[i] = draw_standard(rng, estimate, z);
    for (Index k = 0; k < z.size(); ++k) standard(i, k) = static_cast<Scalar>(z[k]);
  }
  for_each_whitened(where, predictor, x, [&](Index first, const Matrix<Scalar>& whitened) {
    draws.middleCols(first, whitened.rows()).noalias() = standard * whitened.transpose();
  });

  List<double> errors(count);
  for (Index j = 0; j < draws.cols(); ++j) {
    if (drawn == Drawn::targets) standard_normals(rng, errors.data(), count);
    for (Index i = 0; i < count; ++i)
      draws(i, j) = round_to<Scalar>(where, "a draw", mean(j) + scales[i] * (Real{draws(i, j)} + errors[i]));
  }
  return draws;
}

}  // namespace bayeslin::detail
