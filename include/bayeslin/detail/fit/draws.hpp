// Draws from a fit, and its joint predictive. With A^-1 = U U', the coefficients are m + s U z for standard normal z,
// so the curve at x is its mean plus s (U' phi(x)) . z. No covariance between inputs is formed, so it may be singular.
#pragma once

#include <cmath>
#include <utility>

#include "bayeslin/distributions/multivariate_normal.hpp"
#include "bayeslin/regression/predictor.hpp"

namespace bayeslin::detail {

/// A gamma variate of unit scale, by the rejection method of Marsaglia and Tsang.
template <class Engine>
Real draw_gamma(Engine& rng, Real shape) {
  const Real boost = shape < 1 ? std::pow(Real{draw_uniform(rng).v}, 1 / shape) : 1;
  const Real d = (shape < 1 ? shape + 1 : shape) - Real{1} / 3;
  for (;;) {
    double z = 0;
    standard_normals(rng, &z, 1);
    const Real t = z / std::sqrt(9 * d);
    if (t <= -1) continue;
    const Real excess = t * (3 + t * (3 + t));  // (1 + t)^3 - 1
    if (std::log(draw_uniform(rng).v) < z * z / 2 + d * (3 * std::log1p(t) - excess)) return boost * d * (1 + excess);
  }
}

/// Fills `z` and returns s, which is itself drawn if the noise is not known: s2 is then scaled inverse chi-square.
template <class Engine>
Real draw_standard(Engine& rng, const Estimate& estimate, List<double>& z) {
  const Noise noise = estimate.noise;
  standard_normals(rng, z.data(), z.size());
  const Real shape = noise.dof / 2;
  const Real s = std::sqrt(is_finite(shape) ? noise.variance * shape / draw_gamma(rng, shape) : noise.variance);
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

/// N(curve, s2 (Z Z' + I)), where Z has the rows U' phi(x).
template <class Basis, class Derived>
MultivariateNormal<typename Basis::Scalar> joint_predictive(Where where, const PredictorState<Basis>& predictor,
                                                            Real noise_variance, const Eigen::MatrixBase<Derived>& x) {
  using Scalar = typename Basis::Scalar;
  check_dimension(where, "the number of rows of x", x.rows());
  const Vector<Scalar> mean = predictor.predict_mean(where, x);
  const auto s = narrow<Scalar>(where, "the noise", std::sqrt(noise_variance));
  const Index size = predictor.basis.size();
  Matrix<Scalar> root = Matrix<Scalar>::Constant(x.rows(), size + 1, s);
  for_each_whitened(where, predictor, x, [&](Index first, const Matrix<Scalar>& whitened) {
    root.block(first, 0, whitened.rows(), size) = s * whitened;
  });
  return Access::make<MultivariateNormal<Scalar>>(
      join({where.first, "::", where.second}).c_str(), mean,
      &RootFactories<Scalar, Eigen::Dynamic>::template from_low_rank<Matrix<Scalar>>, root);
}

}  // namespace bayeslin::detail
