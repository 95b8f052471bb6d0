// Gaussians estimated from data, through the same sums as regression.
#pragma once

#include "bayeslin/detail/gaussian/scatter.hpp"
#include "bayeslin/detail/pass/rounding.hpp"
#include "bayeslin/distributions/multivariate_normal.hpp"
#include "bayeslin/distributions/normal.hpp"
#include "bayeslin/statistics/statistics.hpp"

namespace bayeslin {

/// What the scatter, sum w (x - mean) (x - mean)', is divided by. The mean is sum w x / sum w.
///
/// A weight is a row's share in the estimate, as a responsibility or an importance weight is: all rows are of one
/// Gaussian, and only the ratios of the weights matter. These are the `aweights` of `numpy.cov`. `Statistics::scale`
/// acts as its `fweights`: it counts each row so many times, in sum w and in sum w^2 alike.
enum class Estimator {
  maximum_likelihood,  ///< N, or sum w. On average it gives (N - 1) / N of the true variance.
  unbiased,            ///< N - 1, or sum w - sum w^2 / sum w.
};

/// Pulls an estimate S towards its diagonal: (1 - intensity) S + intensity diag(S).
///
/// The variances stay and the correlations shrink, so units play no part. With a positive intensity, two rows that
/// differ in every column give a positive definite covariance in any dimension.
class Shrinkage {
 public:
  /// @throws std::domain_error unless `intensity` is from 0, for none, to 1, for independent variables.
  explicit Shrinkage(double intensity) : state_{intensity, false, false} {
    if (!detail::is_finite(intensity) || intensity < 0 || intensity > 1) {
      detail::refuse_value("Shrinkage", {"intensity is ", intensity, " but must be from 0 to 1"});
    }
  }

  /// The intensity that about minimises the squared error of the correlations, if the data are Gaussian:
  /// min(1, (1 + 1 / m) / N), where m is the mean squared sample correlation and N is (sum w)^2 / sum w^2.
  [[nodiscard]] static Shrinkage automatic() {
    Shrinkage result(0);
    result.state_.automatic = true;
    return result;
  }

  /// A copy that accepts a singular estimate, as a constant column gives at any intensity. The Gaussian is then
  /// semidefinite, and such a column has variance 0.
  [[nodiscard]] Shrinkage allowing_singular() const {
    Shrinkage result = *this;
    result.state_.singular = true;
    return result;
  }

 private:
  friend detail::Access;
  struct State {
    double intensity;
    bool automatic;
    bool singular;
  };

  State state_;
};

namespace detail {

template <class Scalar>
const Moments& points_of(const char* where, const Statistics<Scalar>& statistics) {
  const Moments& moments = Access::state(statistics);
  if (moments.targets() != 0 && moments.count != 0) {
    refuse_shape(where, {"the statistics are of rows with targets; use add_points(x) or add_points(x, weights)"});
  }
  return moments;
}

template <class Scalar>
Normal<Scalar> estimate_univariate(const char* where, Moments points, Estimator estimator) {
  remove_rounding(points);
  if (points.count == 0) refuse_too_few(where, points, false);
  if (is_constant(points, 0)) {
    if (points.count <= 1) refuse_too_few(where, points, false);
    refuse_value(where, {"the values are constant, all ", points.mean(0), " to rounding, so their variance is 0"});
  }
  const Real divisor = estimator == Estimator::unbiased ? unbiased_divisor(where, points) : points.weight_sum();
  return {static_cast<Scalar>(points.mean(0)), Variance{points.scatter(0, 0) / divisor}};
}

template <class Scalar, int Dim>
MultivariateNormal<Scalar, Dim> estimate_multivariate(const char* where, Moments points, Estimator estimator,
                                                      const Shrinkage& shrinkage) {
  remove_rounding(points);
  const auto [given, automatic, singular] = Access::state(shrinkage);
  if (points.count == 0) refuse_too_few(where, points, automatic || given != 0);
  const Real intensity = automatic ? automatic_intensity(where, points) : given;
  const Matrix<Scalar> root =
      covariance_factor<Scalar>(where, points, estimator == Estimator::unbiased, intensity, singular);
  Vector<Scalar, Dim> mean = Vector<Scalar, Dim>::Zero(points.features());
  for (Index j = 0; j < mean.size(); ++j) mean(j) = static_cast<Scalar>(points.mean(j));
  if (root.cols() == mean.size()) return gaussian_from_root<Scalar, Dim>(where, mean, root);

  Joint<Scalar, Dim, Dim> joint(mean.size(), mean.size());
  for (Index j = 0; j < mean.size(); ++j) {
    for (Index k = 0; k < root.cols(); ++k) joint.terms(k, j) = root(j, k);
    joint.set_mean(j, mean[j]);
  }
  return gaussian_of(joint.template leading<Dim>(where, mean.size(), Rank::exact));
}

}  // namespace detail

/// The normal distribution with the mean and variance of `values`, a vector.
/// @throws std::domain_error if a value is not finite, or there are not two different ones.
template <class Values, detail::IfData<Values> = 0>
[[nodiscard]] Normal<detail::Floating<detail::EntryType<Values>>> estimate_normal(
    const Values& values, Estimator estimator = Estimator::maximum_likelihood) {
  using Scalar = detail::Floating<detail::EntryType<Values>>;
  const char* where = "estimate_normal";
  const detail::Moments points = detail::sum_points<Scalar>(
      where, "values", detail::one_column(where, "values", detail::as_matrix(values)), detail::Absent{});
  return detail::estimate_univariate<Scalar>(where, points, estimator);
}

/// The same with weights, which `Estimator` explains. Weight 0 leaves a value out, whatever it is.
template <class Values, class W, detail::IfData<Values, W> = 0>
[[nodiscard]] Normal<detail::Floating<detail::EntryType<Values>>> estimate_normal(
    const Values& values, const W& weights, Estimator estimator = Estimator::maximum_likelihood) {
  using Scalar = detail::Floating<detail::EntryType<Values>>;
  const char* where = "estimate_normal";
  const detail::Moments points =
      detail::sum_points<Scalar>(where, "values", detail::one_column(where, "values", detail::as_matrix(values)),
                                 detail::one_column(where, "weights", detail::as_matrix(weights)));
  return detail::estimate_univariate<Scalar>(where, points, estimator);
}

/// The same for the points that `statistics`, of size 1, has summed.
template <class Scalar>
[[nodiscard]] Normal<Scalar> estimate_normal(const Statistics<Scalar>& statistics,
                                             Estimator estimator = Estimator::maximum_likelihood) {
  const char* where = "estimate_normal";
  if (statistics.size() != 1) {
    detail::refuse_shape(where, {"the statistics have size ", statistics.size(),
                                 " but must have size 1; use estimate_multivariate_normal"});
  }
  return detail::estimate_univariate<Scalar>(where, detail::points_of(where, statistics), estimator);
}

/// The multivariate normal distribution with the mean and covariance of the rows of `x`.
/// @throws std::domain_error if an entry is not finite, or the covariance is singular and `shrinkage` does not allow
/// it.
template <class X, detail::IfData<X> = 0>
[[nodiscard]] MultivariateNormal<detail::Floating<detail::EntryType<X>>, detail::MatrixOf<X>::ColsAtCompileTime>
estimate_multivariate_normal(const X& x, Estimator estimator = Estimator::maximum_likelihood,
                             const Shrinkage& shrinkage = Shrinkage{0}) {
  using Scalar = detail::Floating<detail::EntryType<X>>;
  const char* where = "estimate_multivariate_normal";
  detail::check_dimension(where, "the number of columns", detail::as_matrix(x).cols());
  return detail::estimate_multivariate<Scalar, detail::MatrixOf<X>::ColsAtCompileTime>(
      where, detail::sum_points<Scalar>(where, "x", detail::as_matrix(x), detail::Absent{}), estimator, shrinkage);
}

/// The same with weights, which `Estimator` explains. Weight 0 leaves a row out, whatever it holds.
template <class X, class W, detail::IfData<X, W> = 0>
[[nodiscard]] MultivariateNormal<detail::Floating<detail::EntryType<X>>, detail::MatrixOf<X>::ColsAtCompileTime>
estimate_multivariate_normal(const X& x, const W& weights, Estimator estimator = Estimator::maximum_likelihood,
                             const Shrinkage& shrinkage = Shrinkage{0}) {
  using Scalar = detail::Floating<detail::EntryType<X>>;
  const char* where = "estimate_multivariate_normal";
  detail::check_dimension(where, "the number of columns", detail::as_matrix(x).cols());
  return detail::estimate_multivariate<Scalar, detail::MatrixOf<X>::ColsAtCompileTime>(
      where,
      detail::sum_points<Scalar>(where, "x", detail::as_matrix(x),
                                 detail::one_column(where, "weights", detail::as_matrix(weights))),
      estimator, shrinkage);
}

/// The same for the points that `statistics` has summed. Give `Dim` for a result of fixed size.
template <int Dim = Eigen::Dynamic, class Scalar>
[[nodiscard]] MultivariateNormal<Scalar, Dim> estimate_multivariate_normal(
    const Statistics<Scalar>& statistics, Estimator estimator = Estimator::maximum_likelihood,
    const Shrinkage& shrinkage = Shrinkage{0}) {
  const char* where = "estimate_multivariate_normal";
  detail::check_dimension(where, "the size of statistics", statistics.size(), Dim);
  return detail::estimate_multivariate<Scalar, Dim>(where, detail::points_of(where, statistics), estimator, shrinkage);
}

}  // namespace bayeslin
