// The joint distribution of several answers of a fit, at its estimate of s2. Each is built from a root, as a sum of
// independent sources, so no covariance is formed and factored again.
#pragma once

#include <cmath>
#include <string>

#include "bayeslin/detail/fit/draws.hpp"
#include "bayeslin/distributions/multivariate_student_t.hpp"

namespace bayeslin::detail {

/// N(mean, R R'), which may be singular. `write(set_row)` gives each row of R, of so many `sources`, with its index.
template <class Scalar, int Dim, class Write>
MultivariateNormal<Scalar, Dim> gaussian_of_rows(Where where, const Vector<Scalar, Dim>& mean, Index sources,
                                                 const Write& write) {
  Joint<Scalar, Eigen::Dynamic, Eigen::Dynamic> all(sources, mean.size());
  write([&](Index i, Scalar factor, const auto& row) {
    for (Index k = 0; k < sources; ++k) all.terms(k, i) = factor * row(k);
    all.set_mean(i, mean[i]);
  });
  const std::string name = join({where.first, "::", where.second});
  return gaussian_of(all.template leading<Dim>(name.c_str(), mean.size(), Rank::numerical));
}

/// N(curve, s2 Z Z'), where Z has the rows U' phi(x).
template <class Basis, class Derived>
MultivariateNormal<typename Basis::Scalar> joint_curve(Where where, const PredictorState<Basis>& predictor,
                                                       Real noise_variance, const Eigen::MatrixBase<Derived>& x) {
  using Scalar = typename Basis::Scalar;
  check_dimension(where, "the number of rows of x", x.rows());
  const auto s = narrow<Scalar>(where, "the noise", std::sqrt(noise_variance));
  return gaussian_of_rows(where, predictor.predict_mean(where, x), predictor.basis.size(), [&](const auto& set_row) {
    for_each_whitened(where, predictor, x, [&](Index first, const Matrix<Scalar>& whitened) {
      for (Index i = 0; i < whitened.rows(); ++i) set_row(first + i, s, whitened.row(i));
    });
  });
}

/// N(curve, s2 (Z Z' + I)).
template <class Basis, class Derived>
MultivariateNormal<typename Basis::Scalar> joint_predictive(Where where, const PredictorState<Basis>& predictor,
                                                            Real noise_variance, const Eigen::MatrixBase<Derived>& x) {
  using Scalar = typename Basis::Scalar;
  if (noise_variance == 0) return joint_curve(where, predictor, 0, x);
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

/// The same under a learned noise, with the degrees of freedom.
template <class Scalar>
MultivariateStudentT<Scalar> joint_forecast(const Rows& rows, const LearnedNoise& noise, Drawn drawn, bool gaussian) {
  check_dimension(rows.where, "the number of rows of x", rows.count);
  const JointForecast all = noise.joint(rows, drawn == Drawn::targets, gaussian);
  Vector<Scalar> mean(rows.count);
  for (Index i = 0; i < rows.count; ++i) mean(i) = round_to<Scalar>(rows.where, "a mean", all.mean[i]);
  return {all.dof, gaussian_of_rows(rows.where, mean, all.sources, [&](const auto& set_row) {
            for (Index i = 0; i < rows.count; ++i)
              set_row(i, 1,
                      [&](Index k) { return round_to<Scalar>(rows.where, "a spread", all.root[i * all.sources + k]); });
          })};
}

}  // namespace bayeslin::detail
