/// @file
/// Affine maps, measurement updates and products of Gaussians, in factor form: no covariance is ever formed.
///
/// A square-root Kalman filter is
///
///     state = affine_map(state, transition, process_noise);
///     state = measurement_update(state, sensor, sensor_noise, y).posterior;
///
/// and `smoothing_update` then goes back over its states.
/// Any operand may be semidefinite, and so may the result. With fixed sizes nothing here uses the heap.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "bayeslin/distributions/multivariate_normal.hpp"

namespace bayeslin {

/// What a measurement y = H x + noise says about x, and how well it was predicted.
template <class Scalar = double, int Dim = Eigen::Dynamic, int Measured = Eigen::Dynamic>
struct MeasurementUpdate {
  MultivariateNormal<Scalar, Dim> posterior;       ///< The distribution of x given y.
  MultivariateNormal<Scalar, Measured> predicted;  ///< That of y beforehand. Its covariance is the innovation's.
  Vector<Scalar, Measured> innovation;             ///< y minus its predicted mean.
  Scalar log_likelihood;                           ///< The log-density of `predicted` at y.
  Scalar mahalanobis_squared;                      ///< Of y. To gate, compare with `gate_threshold(predicted, level)`.
};

/// p(x) q(x) = exp(log_normalizer) distribution(x)
template <class Scalar = double, int Dim = Eigen::Dynamic>
struct DensityProduct {
  MultivariateNormal<Scalar, Dim> distribution;  ///< The product, normalised.
  Scalar log_normalizer;                         ///< The logarithm of its integral, log N(m_q; m_p, S_p + S_q).
};

/// What a NaN in a measurement means.
enum class Missing {
  refuse,  ///< A mistake, which is refused.
  skip,    ///< That this entry was not measured.
};

namespace detail {

/// Adds A x to the first variables of `joint`, where x has the first sources.
template <class Variables, class Scalar, int Dim, class A>
void add_mapped(const char* where, const char* name, Variables& joint, const A& a,
                const GaussianState<Scalar, Dim>& x) {
  check_finite(where, name, a);
  for (Index i = 0; i < a.rows(); ++i) {
    for (Index j = 0; j < a.cols(); ++j) joint.add(i, static_cast<AtLeastDouble<Scalar>>(a(i, j)), x, j);
  }
}

/// Adds noise to the first variables of `joint`, from the sources that start at `source`.
template <class Variables, class Scalar, int Dim>
void add_noise(Variables& joint, const GaussianState<Scalar, Dim>& noise, Index source) {
  for (Index i = 0; i < noise.root.size; ++i) joint.add(i, 1, noise, i, source);
}

/// How many rows of A are independent beyond rounding, once each column j is multiplied by `unit(j)`.
template <int Size, class Scalar, int Dim, class A, class Unit>
Index row_rank(const A& a, const Unit& unit) {
  Joint<Scalar, Dim, Size> rows(a.cols(), a.rows());
  for (Index i = 0; i < a.rows(); ++i) {
    for (Index j = 0; j < a.cols(); ++j) {
      rows.terms(j, i) = static_cast<AtLeastDouble<Scalar>>(static_cast<Real>(a(i, j)) * unit(j));
    }
    rows.set_mean(i, 0);
  }
  return rows.numerical_rank();
}

/// The distribution of the first variables of `joint`, which are A x plus noise. `noisy` says that the noise is
/// definite.
///
/// For a definite x only A can make the result singular. What cancels because x is highly correlated is still variance,
/// so it is kept, or refused if rounding has spoilt it.
template <int Size, class Variables, class A, class Scalar, int Dim>
GaussianState<Scalar, Size> mapped(const char* where, Variables& joint, const A& a, const GaussianState<Scalar, Dim>& x,
                                   bool noisy) {
  const Index m = a.rows();
  if (x.root.definite()) joint.check_resolved(where, m);
  if (noisy || !x.root.definite()) return joint.template leading<Size>(where, m, noisy ? Rank::full : Rank::numerical);

  Variables untouched = joint;
  auto result = joint.template leading<Size>(where, m, Rank::numerical);
  if (result.root.rank >= (std::min)(m, a.cols())) return result;
  // Scaling the columns can hide that rows are independent, but cannot make them so.
  const Index rank = (std::max)(row_rank<Size, Scalar, Dim>(a, [](Index /*column*/) { return Real{1}; }),
                                row_rank<Size, Scalar, Dim>(a, [&](Index j) { return x.root.std_dev(j); }));
  if (result.root.rank >= rank) return result;
  joint = std::move(untouched);
  return joint.template leading<Size>(where, m, Rank::numerical, rank);
}

/// A x + b, plus `noise` unless that is null.
template <class Scalar, int Dim, class A, class B, int NoiseDim>
MultivariateNormal<Scalar, A::RowsAtCompileTime> affine(const char* where, const GaussianState<Scalar, Dim>& x,
                                                        const Eigen::MatrixBase<A>& a, const Eigen::MatrixBase<B>& b,
                                                        const GaussianState<Scalar, NoiseDim>* noise) {
  constexpr int size = A::RowsAtCompileTime;
  constexpr int sources = add_sizes(Dim, size);
  const Index m = a.rows();
  check_dimension(where, "the number of rows of a", m);
  check_shape(where, "a", a, m, x.root.size);
  if (noise != nullptr && noise->root.size != m) {
    refuse_shape(where, {"noise has dimension ", noise->root.size, " but a has ", m, " row", plural(m)});
  }
  const auto offset = read_finite_point<Scalar, size>(where, "b", b, m);

  const Index own = sources_of<sources>(x);
  Joint<Scalar, sources, size> joint(own + (noise != nullptr || sources != Eigen::Dynamic ? m : 0), m);
  const auto& map = evaluated(a);
  add_mapped(where, "a", joint, map, x);
  if (noise != nullptr) add_noise(joint, *noise, own);
  for (Index i = 0; i < m; ++i) joint.shift(i, offset[i]);
  return gaussian_of(mapped<size>(where, joint, map, x, noise != nullptr && noise->root.definite()));
}

/// Conditions x on y = H x + noise.
template <class Scalar, int Dim, int Measured, class H>
MeasurementUpdate<Scalar, Dim, Measured> update(const char* where, const char* impossible,
                                                const GaussianState<Scalar, Dim>& x,
                                                const GaussianState<Scalar, Measured>& noise,
                                                const Vector<Scalar, Measured>& y, const H& h) {
  constexpr int both = add_sizes(Dim, Measured);
  const Index n = x.root.size;
  const Index m = noise.root.size;
  check_dimension(where, "the dimension of a dense result", (std::max)(n, m));
  const Index own = sources_of<both>(x);
  Joint<Scalar, both, both> joint(own + m, m + n);
  add_mapped(where, "h", joint, h, x);
  add_noise(joint, noise, own);
  for (Index j = 0; j < n; ++j) joint.add(m + j, 1, x, j);

  // Noise in every direction leaves the rank of x as it was.
  const bool noisy = noise.root.definite();
  const Rank kept = x.root.definite() ? Rank::full : Rank::exact;
  auto predicted = mapped<Measured>(where, joint, h, x, noisy);
  joint.observe(where, impossible, predicted, y);
  auto posterior = joint.template leading<Dim>(where, n, noisy ? kept : Rank::numerical);

  Vector<Scalar, Measured> innovation = y - predicted.mean;
  const Scalar distance = predicted.at(where, {}, y);
  const Scalar log_likelihood = predicted.log_normalizer - distance / 2;
  return {gaussian_of(std::move(posterior)), gaussian_of(std::move(predicted)), std::move(innovation), log_likelihood,
          distance};
}

/// The same for a y that holds NaNs. So that sizes can stay fixed, each missing entry is replaced by a standard normal
/// variable that is independent of everything and observed at 0. That changes only the likelihood, by a known factor.
template <class Scalar, int Dim, int Measured, class H>
MeasurementUpdate<Scalar, Dim, Measured> update_skipping(const char* where, const GaussianState<Scalar, Dim>& x,
                                                         const GaussianState<Scalar, Measured>& noise,
                                                         const Vector<Scalar, Measured>& y, const H& h) {
  using Point = Vector<Scalar, Measured>;
  const Index m = y.size();
  check_dimension(where, "the dimension of a dense result", m);
  check_finite(where, "h", h);
  ColumnMajor<AtLeastDouble<Scalar>, Measured, Dim> map;
  map.resize(m, h.cols());
  for (Index j = 0; j < h.cols(); ++j) {
    for (Index i = 0; i < m; ++i) map(i, j) = static_cast<AtLeastDouble<Scalar>>(h(i, j));
  }
  auto predicted = affine(where, x, map, Point::Zero(m), &noise);

  Point filled = y;
  Real log_factor = 0;
  Joint<Scalar, add_sizes(Measured, Measured), Measured> errors(2 * m, m);
  for (Index i = 0; i < m; ++i) {
    if (is_nan(y[i])) {
      map.row(i).setZero();
      filled[i] = 0;
      errors.terms(m + i, i) = 1;
      errors.set_mean(i, 0);
      log_factor += log_two_pi<Real> / 2;
    } else {
      errors.add(i, 1, noise, i);
    }
  }
  check_finite(where, "y", filled);
  const Rank known = noise.root.definite() ? Rank::full : Rank::numerical;
  auto result = update(where, "y is impossible", x, errors.template leading<Measured>(where, m, known), filled, map);
  result.log_likelihood = static_cast<Scalar>(result.log_likelihood + log_factor);
  result.innovation = y - predicted.mean();
  result.predicted = std::move(predicted);
  return result;
}

/// The product of two diagonal forms, a variable at a time.
template <class Scalar, int Dim, int OtherDim>
DensityProduct<Scalar, Dim> diagonal_product(const char* where, const GaussianState<Scalar, Dim>& p,
                                             const GaussianState<Scalar, OtherDim>& q) {
  Vector<Scalar, Dim> mean = p.mean;
  Real deviance = 0;
  auto root = RootFactories<Scalar, Dim>::diagonal(where, p.root.size, [&](Index j) {
    const Real a = square(Real{p.root.scales[j]});
    const Real b = square(Real{q.root.scales[j]});
    mean[j] = static_cast<Scalar>(b / (a + b) * p.mean[j] + a / (a + b) * q.mean[j]);
    deviance += log_two_pi<Real> + std::log(a + b) + square(Real{q.mean[j]} - p.mean[j]) / (a + b);
    return std::sqrt(a / (a + b) * b);
  });
  return {gaussian_of<Scalar, Dim>({std::move(mean), std::move(root)}), static_cast<Scalar>(-deviance / 2)};
}

}  // namespace detail

/// The distribution of A x + b, for x from `g`. It is semidefinite if the rows of A are dependent, to rounding.
/// @throws std::domain_error if `g` is definite, but so highly correlated that a variance is lost to rounding.
template <class Scalar, int Dim, class A, class B, detail::IfData<B> = 0>
[[nodiscard]] MultivariateNormal<Scalar, A::RowsAtCompileTime> affine_map(const MultivariateNormal<Scalar, Dim>& g,
                                                                          const Eigen::MatrixBase<A>& a, const B& b) {
  const detail::GaussianState<Scalar, Dim>* no_noise = nullptr;
  return detail::affine("affine_map", detail::Access::state(g), a, detail::as_matrix(b), no_noise);
}

/// The distribution of A x.
template <class Scalar, int Dim, class A>
[[nodiscard]] MultivariateNormal<Scalar, A::RowsAtCompileTime> affine_map(const MultivariateNormal<Scalar, Dim>& g,
                                                                          const Eigen::MatrixBase<A>& a) {
  return affine_map(g, a, Vector<Scalar, A::RowsAtCompileTime>::Zero(a.rows()));
}

/// The distribution of A x + b + noise, where the noise is independent of x.
template <class Scalar, int Dim, class A, class B, int NoiseDim, detail::IfData<B> = 0, class Other>
[[nodiscard]] MultivariateNormal<Scalar, A::RowsAtCompileTime> affine_map(
    const MultivariateNormal<Scalar, Dim>& g, const Eigen::MatrixBase<A>& a, const B& b,
    const MultivariateNormal<Other, NoiseDim>& noise) {
  static_assert(std::is_same_v<Scalar, Other>, "bayeslin: give both Gaussians one scalar type, float or double");
  return detail::affine("affine_map", detail::Access::state(g), a, detail::as_matrix(b), &detail::Access::state(noise));
}

/// The distribution of A x + noise: the predict step of a Kalman filter.
template <class Scalar, int Dim, class A, int NoiseDim, class Other>
[[nodiscard]] MultivariateNormal<Scalar, A::RowsAtCompileTime> affine_map(
    const MultivariateNormal<Scalar, Dim>& g, const Eigen::MatrixBase<A>& a,
    const MultivariateNormal<Other, NoiseDim>& noise) {
  static_assert(std::is_same_v<Scalar, Other>, "bayeslin: give both Gaussians one scalar type, float or double");
  return affine_map(g, a, Vector<Scalar, A::RowsAtCompileTime>::Zero(a.rows()), noise);
}

/// Conditions x, from `prior`, on the measurement y = H x + noise, where the noise is independent of x.
/// Its mean is the sensor's bias. Semidefinite noise makes some or all of the measurement exact.
/// @throws std::domain_error if the prior and the noise together rule `y` out.
template <class Scalar, int Dim, class H, int Measured, class Y, detail::IfData<Y> = 0, class Other>
[[nodiscard]] MeasurementUpdate<Scalar, Dim, Measured> measurement_update(
    const MultivariateNormal<Scalar, Dim>& prior, const Eigen::MatrixBase<H>& h,
    const MultivariateNormal<Other, Measured>& noise, const Y& y) {
  static_assert(std::is_same_v<Scalar, Other>, "bayeslin: give both Gaussians one scalar type, float or double");
  const char* where = "measurement_update";
  const auto& x = detail::Access::state(prior);
  detail::check_shape(where, "h", h, noise.dimension(), prior.dimension());
  const auto values = detail::read_point<Scalar, Measured>(where, "y", detail::as_matrix(y), noise.dimension());
  for (Index i = 0; i < values.size(); ++i) {
    if (!detail::is_nan(values[i])) continue;
    detail::refuse_value(where, {detail::Because::not_finite, "y(", detail::Place{i},
                                 ") is nan, which is not finite; if it was not measured, pass Missing::skip"});
  }
  detail::check_finite(where, "y", values);
  return detail::update(where, "y is impossible", x, detail::Access::state(noise), values, detail::evaluated(h));
}

/// The same, but with `Missing::skip` the entries of `y` that are NaN are left out. `log_likelihood` and
/// `mahalanobis_squared` are those of the other entries, so gate with that marginal of `predicted`, which still covers
/// all of y. `innovation` is NaN where `y` is.
template <class Scalar, int Dim, class H, int Measured, class Y, detail::IfData<Y> = 0, class Other>
[[nodiscard]] MeasurementUpdate<Scalar, Dim, Measured> measurement_update(
    const MultivariateNormal<Scalar, Dim>& prior, const Eigen::MatrixBase<H>& h,
    const MultivariateNormal<Other, Measured>& noise, const Y& y, Missing missing) {
  static_assert(std::is_same_v<Scalar, Other>, "bayeslin: give both Gaussians one scalar type, float or double");
  const char* where = "measurement_update";
  const Index m = noise.dimension();
  detail::check_shape(where, "h", h, m, prior.dimension());
  const auto values = detail::read_point<Scalar, Measured>(where, "y", detail::as_matrix(y), m);
  if (missing == Missing::refuse ||
      std::none_of(values.data(), values.data() + m, [](Scalar value) { return detail::is_nan(value); })) {
    return measurement_update(prior, h, noise, values);
  }
  return detail::update_skipping(where, detail::Access::state(prior), detail::Access::state(noise), values,
                                 detail::evaluated(h));
}

/// The backward step of the Rauch-Tung-Striebel smoother: the state at one time, given all the measurements.
///
/// `filtered` is that state given the measurements up to its time. The next state is A x + `noise`, as in `affine_map`,
/// and `next` is its smoothed distribution. Start from the last filtered state, which is already smoothed.
template <class Scalar, int Dim, class A, int NoiseDim, int NextDim, class Other>
[[nodiscard]] MultivariateNormal<Scalar, Dim> smoothing_update(const MultivariateNormal<Scalar, Dim>& filtered,
                                                               const Eigen::MatrixBase<A>& a,
                                                               const MultivariateNormal<Other, NoiseDim>& noise,
                                                               const MultivariateNormal<Scalar, NextDim>& next) {
  static_assert(std::is_same_v<Scalar, Other>, "bayeslin: give both Gaussians one scalar type, float or double");
  const char* where = "smoothing_update";
  constexpr int both = detail::add_sizes(Dim, NextDim);
  constexpr int sources = detail::add_sizes(both, NextDim);
  const auto& x = detail::Access::state(filtered);
  const Index n = filtered.dimension();
  const Index m = next.dimension();
  detail::check_dimension(where, "the dimension of a dense result", (std::max)(n, m));
  detail::check_shape(where, "a", a, m, n);
  detail::check_vector(where, "the mean of noise", noise.mean(), m);

  const Index own = detail::sources_of<sources>(x);
  detail::Joint<Scalar, sources, both> joint(own + 2 * m, m + n);
  const auto& map = detail::evaluated(a);
  detail::add_mapped(where, "a", joint, map, x);
  detail::add_noise(joint, detail::Access::state(noise), own);
  for (Index j = 0; j < n; ++j) joint.add(m + j, 1, x, j);
  const bool noisy = noise.rank() == m;
  const auto predicted = detail::mapped<NextDim>(where, joint, map, x, noisy);
  joint.replace(predicted, detail::Access::state(next), own + m);
  return detail::gaussian_of(
      joint.template leading<Dim>(where, n, noisy && x.root.definite() ? detail::Rank::full : detail::Rank::numerical));
}

/// The product of two densities: the fusion of independent estimates of one vector. Two diagonal forms give a third.
/// @throws std::domain_error if both are singular, and their supports do not meet.
template <class Scalar, int Dim, int OtherDim, class Other>
[[nodiscard]] DensityProduct<Scalar, Dim> density_product(const MultivariateNormal<Scalar, Dim>& p,
                                                          const MultivariateNormal<Other, OtherDim>& q) {
  static_assert(std::is_same_v<Scalar, Other>, "bayeslin: give both Gaussians one scalar type, float or double");
  const char* where = "density_product";
  const auto& x = detail::Access::state(p);
  const auto& other = detail::Access::state(q);
  detail::check_vector(where, "the mean of q", q.mean(), p.dimension());
  if (x.root.form == detail::Form::diagonal && other.root.form == detail::Form::diagonal) {
    return detail::diagonal_product(where, x, other);
  }
  // As a function of x, q(x) is the likelihood of measuring 0 = -x + noise, with noise from q.
  const Vector<Scalar, OtherDim> zero = Vector<Scalar, OtherDim>::Zero(q.dimension());
  auto fused = detail::update(where, "the difference of the means is impossible", x, other, zero,
                              -Matrix<Scalar, Dim>::Identity(p.dimension(), p.dimension()));
  return {std::move(fused.posterior), fused.log_likelihood};
}

}  // namespace bayeslin
