// Draws from a fit. With A^-1 = U U', the coefficients are m + s U z for standard normal z,
// so the curve at x is its mean plus s (U' phi(x)) . z. No covariance between inputs is formed, so it may be singular.
#pragma once

#include <cmath>
#include <utility>

#include "bayeslin/detail/special/gamma_draw.hpp"
#include "bayeslin/regression/predictor.hpp"

namespace bayeslin::detail {

/// Calls `use` with the random numbers of `rng`.
template <class Engine>
void with_chance(Engine& rng, FunctionRef<void(const Chance&)> use) {
  const auto uniform = [&rng] { return draw_uniform(rng).v; };
  const auto normal = [&rng] {
    double value = 0;
    standard_normals(rng, &value, 1);
    return value;
  };
  const auto t_factor = [&rng](Real dof) { return draw_t_factor(rng, dof); };
  use({uniform, normal, t_factor});
}

/// The scale s is itself drawn if the noise is not known: s2 is then scaled inverse chi-square.
template <class Engine>
CoefficientDraw draw_standard(Engine& rng, const Estimate& estimate) {
  CoefficientDraw draw{List<double>(estimate.posterior.size())};
  standard_normals(rng, draw.z.data(), draw.z.size());
  draw.scale = std::sqrt(estimate.noise.variance) * draw_t_factor(rng, estimate.noise.dof);
  if (estimate.learned_noise && draw.scale > 0)
    with_chance(rng, [&](const Chance& chance) { estimate.learned_noise->redraw(chance, draw); });
  return draw;
}

/// One draw of the coefficients of the basis itself.
template <class Engine>
WideMatrix draw_coefficients(Engine& rng, const Estimate& estimate) {
  const CoefficientDraw draw = draw_standard(rng, estimate);
  Reals scaled(draw.z.size());
  for (Index k = 0; k < scaled.size(); ++k) scaled[k] = draw.z[k] * draw.scale;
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

  List<Real> scales(count);
  Matrix<Scalar> standard(count, predictor.basis.size());
  for (Index i = 0; i < count; ++i) {
    const CoefficientDraw draw = draw_standard(rng, estimate);
    scales[i] = draw.scale;
    for (Index k = 0; k < draw.z.size(); ++k) standard(i, k) = static_cast<Scalar>(draw.z[k]);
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

/// The same under a learned noise.
template <class Scalar, class Engine>
Matrix<Scalar> draw_curves(const Rows& rows, const Estimate& estimate, Engine& rng, Index count, Drawn drawn) {
  check_at_least(rows.where, "count", count, 0);
  List<CoefficientDraw> each;
  for (Index i = 0; i < count; ++i) each.push_back(draw_standard(rng, estimate));
  Matrix<Scalar> draws(count, rows.count);
  with_chance(rng, [&](const Chance& chance) {
    estimate.learned_noise->draw(rows, each, chance, drawn == Drawn::targets, [&](Index i, Index j, Real value) {
      draws(i, j) = round_to<Scalar>(rows.where, "a draw", value);
    });
  });
  return draws;
}

}  // namespace bayeslin::detail
