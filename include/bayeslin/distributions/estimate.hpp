// Gaussians estimated from data, through the same sums as regression.
#pragma once

#include <cmath>

#include "bayeslin/distributions/multivariate_normal.hpp"
#include "bayeslin/distributions/normal.hpp"
#include "bayeslin/statistics/sum_rows.hpp"

namespace bayeslin {

/// What the scatter about the sample mean is divided by.
enum class Estimator {
  maximum_likelihood,  ///< N. On average it gives (N - 1) / N of the true variance.
  unbiased,            ///< N - 1.
};

namespace detail {

inline Real scatter_divisor(Where where, const Moments& moments, Estimator estimator) {
  if (moments.count <= static_cast<Real>(moments.features())) {
    refuse_value(where, {moments.features() == 1 ? "a variance" : "a covariance", " needs at least ",
                         moments.features() + 1, " observations but there are ", moments.count});
  }
  return moments.count - (estimator == Estimator::unbiased ? 1 : 0);
}

/// The lower Cholesky factor of the scatter matrix: that of [1, features], less its first row and column.
template <class Scalar>
Matrix<Scalar> scatter_root(Where where, const Moments& moments, Real divisor) {
  const Index size = moments.features();
  List<Index> order = index_range(-1, size + 1);
  order[0] = moments.ones();
  const Gram gram = moments.gram.select(order);
  TallMatrix tall(size + 1, size + 1);
  const Index dependent = gram.factor(tall, moments.rank_limit()) - 1;
  if (dependent < size) {
    refuse_value(where,
                 {"column ", dependent,
                  " is constant, or a linear combination of the columns before it, so the covariance is singular"});
  }
  Matrix<Scalar> root = Matrix<Scalar>::Zero(size, size);
  for (Index j = 0; j < size; ++j) {
    for (Index i = j; i < size; ++i) {
      const Real entry = times_two_to(rounded(tall.m(i + 1, j + 1)), gram.exponent(i + 1)) / std::sqrt(divisor);
      root(i, j) = i == j ? narrow<Scalar>(where, "a standard deviation", entry) : static_cast<Scalar>(entry);
    }
  }
  return root;
}

template <class Scalar, int Dim>
MultivariateNormal<Scalar, Dim> estimate_gaussian(const char* where, const Moments& moments, Estimator estimator) {
  const Matrix<Scalar> root = scatter_root<Scalar>(where, moments, scatter_divisor(where, moments, estimator));
  Vector<Scalar, Dim> mean = Vector<Scalar, Dim>::Zero(moments.features());
  for (Index j = 0; j < mean.size(); ++j) mean(j) = static_cast<Scalar>(moments.mean(j));
  return gaussian_from_root<Scalar, Dim>(where, mean, root);
}

}  // namespace detail

/// The normal distribution with the mean and variance of `values`, a vector.
/// @throws std::domain_error if a value is not finite, or there are not two different ones.
template <class Derived>
[[nodiscard]] Normal<detail::Floating<typename Derived::Scalar>> estimate_normal(
    const Eigen::MatrixBase<Derived>& values, Estimator estimator = Estimator::maximum_likelihood) {
  using Scalar = detail::Floating<typename Derived::Scalar>;
  const char* where = "estimate_normal";
  const detail::Moments moments = detail::sum_columns<Scalar>(
      where, "values", detail::one_column(where, "values", values), detail::Absent{}, detail::Absent{});
  const detail::Real divisor = detail::scatter_divisor(where, moments, estimator);
  const detail::Real scatter = moments.scatter(0, 0);
  if (scatter <= 0)
    detail::refuse_value(where, {"the values are constant, all ", moments.mean(0), ", so their variance is 0"});
  return {static_cast<Scalar>(moments.mean(0)), Variance{scatter / divisor}};
}

/// The multivariate normal distribution with the mean and covariance of the rows of `x`.
/// @throws std::domain_error if an entry is not finite, or the covariance is singular.
template <class Derived>
[[nodiscard]] MultivariateNormal<detail::Floating<typename Derived::Scalar>, Derived::ColsAtCompileTime>
estimate_multivariate_normal(const Eigen::MatrixBase<Derived>& x, Estimator estimator = Estimator::maximum_likelihood) {
  using Scalar = detail::Floating<typename Derived::Scalar>;
  const char* where = "estimate_multivariate_normal";
  detail::check_dimension(where, "the number of columns", x.cols());
  return detail::estimate_gaussian<Scalar, Derived::ColsAtCompileTime>(
      where, detail::sum_columns<Scalar>(where, "x", x, detail::Absent{}, detail::Absent{}), estimator);
}

}  // namespace bayeslin
