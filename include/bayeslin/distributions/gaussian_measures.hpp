/// @file
/// What can be measured of a Gaussian: distances, entropy, divergence, and its covariance in other guises.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "bayeslin/distributions/chi_square.hpp"
#include "bayeslin/distributions/multivariate_normal.hpp"

namespace bayeslin {

/// An ellipse in the plane of two variables.
template <class Scalar = double>
struct Ellipse {
  Vector<Scalar, 2> centre;  ///< The means of the two.
  Scalar semi_major;         ///< Half the longer axis.
  Scalar semi_minor;         ///< Half the shorter axis; 0 if the pair is singular.
  Scalar angle;  ///< From the first variable's axis towards the second's, to the longer axis: -pi/2 to pi/2.
};

namespace detail {

template <class Scalar, int Dim>
void check_definite(const char* where, const CovarianceRoot<Scalar, Dim>& root, const char* what) {
  if (root.definite()) return;
  refuse_value(where, {"the covariance is singular, of rank ", root.rank, " in ", root.size,
                       " dimensions, so there is no ", what, "; take a marginal of full rank"});
}

template <class Scalar, int Dim, class Derived>
Vector<Real, Dim> sources_at(const char* where, const GaussianState<Scalar, Dim>& g,
                             const Eigen::MatrixBase<Derived>& x) {
  Vector<Real, Dim> z;
  if (!g.root.whiten(read_finite_point<Scalar, Dim>(where, "x", x, g.root.size), g.mean, z)) {
    refuse_value(where, {g.root.definite() ? "x is too far out" : "x is off the support of the singular covariance"});
  }
  return z;
}

/// Rounds a vector that must not overflow.
template <class Scalar, class T, int Dim>
Vector<Scalar, Dim> finite_result(const char* where, const Vector<T, Dim>& values) {
  Vector<Scalar, Dim> result = values.template cast<Scalar>();
  check_finite(where, "the result", result);
  return result;
}

/// Twice the divergence of N(0, ratio^2) from N(0, 1). It does not cancel to a negative number.
inline Real scale_divergence(Real ratio) { return std::max<Real>(0, (ratio - 1) * (ratio + 1) - 2 * std::log(ratio)); }

}  // namespace detail

/// The squared Mahalanobis distance (x - mean)' S^-1 (x - mean). It is infinite off the support of a singular S.
template <class Scalar, int Dim, class X, detail::IfData<X> = 0>
[[nodiscard]] Scalar mahalanobis_squared(const MultivariateNormal<Scalar, Dim>& g, const X& x) {
  const char* where = "mahalanobis_squared";
  return detail::Access::state(g).at(where, {},
                                     detail::read_point<Scalar, Dim>(where, "x", detail::as_matrix(x), g.dimension()));
}

/// The same for each row of `x`.
template <class Scalar, int Dim, class X, detail::IfData<X> = 0>
[[nodiscard]] Vector<Scalar> mahalanobis_squared_rows(const MultivariateNormal<Scalar, Dim>& g, const X& x,
                                                      Threads threads = {}) {
  Vector<Scalar> out(detail::as_matrix(x).rows());
  detail::write_distances("mahalanobis_squared_rows", detail::Access::state(g), {}, detail::as_matrix(x), out, threads);
  return out;
}

/// L^-1 (x - mean), which is standard normal if x is from `g`. If the covariance is singular, `rank()` entries are
/// standard normal and the others are 0, and a point off the support is refused.
template <class Scalar, int Dim, class X, detail::IfData<X> = 0>
[[nodiscard]] Vector<Scalar, Dim> whiten(const MultivariateNormal<Scalar, Dim>& g, const X& x) {
  return detail::finite_result<Scalar>("whiten",
                                       detail::sources_at("whiten", detail::Access::state(g), detail::as_matrix(x)));
}

/// mean + L z: the inverse of `whiten`. It ignores the entries that `whiten` leaves at 0.
template <class Scalar, int Dim, class Values, detail::IfData<Values> = 0>
[[nodiscard]] Vector<Scalar, Dim> unwhiten(const MultivariateNormal<Scalar, Dim>& g, const Values& z) {
  auto x = detail::read_finite_point<Scalar, Dim>("unwhiten", "z", detail::as_matrix(z), g.dimension());
  detail::Access::state(g).root.color(x, g.mean());
  detail::check_finite("unwhiten", "the result", x);
  return x;
}

/// The gradient of the log-density at `x`: -S^-1 (x - mean). A singular covariance is refused.
template <class Scalar, int Dim, class X, detail::IfData<X> = 0>
[[nodiscard]] Vector<Scalar, Dim> log_pdf_gradient(const MultivariateNormal<Scalar, Dim>& g, const X& x) {
  const char* where = "log_pdf_gradient";
  const auto& root = detail::Access::state(g).root;
  detail::check_definite(where, root, "gradient");
  Vector<detail::Real, Dim> v = detail::sources_at(where, detail::Access::state(g), detail::as_matrix(x));
  for (Index j = root.size - 1; j >= 0; --j) {
    v[j] /= -root.term(j, j);
    for (Index k = root.first_source(j); k < j; ++k) v[k] += root.term(k, j) * v[j];
  }
  return detail::finite_result<Scalar>(where, v);
}

/// log det S. For a singular S it is taken on the support, as the density is: the eigenvalues that are 0 are left out.
template <class Scalar, int Dim>
[[nodiscard]] Scalar log_determinant(const MultivariateNormal<Scalar, Dim>& g) {
  return static_cast<Scalar>(detail::Access::state(g).root.log_determinant);
}

/// The differential entropy in nats, (rank (1 + log 2 pi) + log det S) / 2: on the support, if S is singular.
template <class Scalar, int Dim>
[[nodiscard]] Scalar entropy(const MultivariateNormal<Scalar, Dim>& g) {
  return static_cast<Scalar>(g.rank()) / 2 - detail::Access::state(g).log_normalizer;
}

/// The Kullback-Leibler divergence KL(p || q), the mean of log p - log q under p, in nats.
/// It is infinite unless the two have the same support. Two diagonal forms take O(D).
template <class Scalar, int Dim, int OtherDim, class Other>
[[nodiscard]] Scalar kl_divergence(const MultivariateNormal<Scalar, Dim>& p,
                                   const MultivariateNormal<Other, OtherDim>& q) {
  static_assert(std::is_same_v<Scalar, Other>, "bayeslin: give both Gaussians one scalar type, float or double");
  using detail::Real;
  const auto& a = detail::Access::state(p).root;
  const auto& b = detail::Access::state(q).root;
  detail::check_vector("kl_divergence", "the mean of q", q.mean(), a.size);
  Vector<Scalar, OtherDim> point = q.mean();
  std::copy_n(p.mean().data(), a.size, point.data());
  Vector<Real, OtherDim> z;
  if (a.rank != b.rank || !b.whiten(point, q.mean(), z)) return detail::infinity<Scalar>();

  // With M = L_q^-1 L_p, the covariances add |M|^2 - rank - log det M'M. Unless they are singular, M is triangular.
  Real sum = z.squaredNorm();
  const Vector<Scalar, OtherDim> origin = Vector<Scalar, OtherDim>::Zero(a.size);
  for (Index k = 0; k < a.rank; ++k) {
    if (a.definite()) sum += detail::scale_divergence(Real{a.term(k, k)} / b.term(k, k));
    if (a.form == detail::Form::diagonal && b.form == detail::Form::diagonal) continue;
    for (Index j = 0; j < a.size; ++j) point[j] = a.term(k, j);
    if (!b.whiten(point, origin, z)) return detail::infinity<Scalar>();
    if (a.definite()) z[k] = 0;
    sum += z.squaredNorm();
  }
  if (!a.definite()) sum += Real{b.log_determinant} - a.log_determinant - static_cast<Real>(a.rank);
  return static_cast<Scalar>(std::max<Real>(0, sum / 2));
}

/// S^-1, exactly symmetric. A singular covariance is refused.
template <class Scalar, int Dim>
[[nodiscard]] Matrix<Scalar, Dim> precision_matrix(const MultivariateNormal<Scalar, Dim>& g) {
  using detail::Real;
  const char* where = "precision_matrix";
  const auto& root = detail::Access::state(g).root;
  detail::check_definite(where, root, "inverse");
  const bool dense = root.form == detail::Form::dense;
  Matrix<Scalar, Dim> p = root.zero_matrix(where);
  detail::ColumnMajor<detail::AtLeastDouble<Scalar>, Dim> inverse;  // L^-1
  if (dense) inverse = root.whitener.transpose().template cast<detail::AtLeastDouble<Scalar>>();
  for (Index j = 0; j < root.size; ++j) {
    const auto tail = [&](Index i) { return detail::vector_at(&inverse(j, i), root.size - j); };
    const Real length = dense ? detail::length_of(tail(j).data(), root.size - j) : 1 / Real{root.scales[j]};
    p(j, j) = detail::narrow<Scalar>(where, "a precision", detail::square(length));
    for (Index i = 0; dense && i < j; ++i) p(i, j) = p(j, i) = static_cast<Scalar>(tail(i).dot(tail(j)));
  }
  return p;
}

/// S_ij / sqrt(S_ii S_jj): exactly symmetric, with a unit diagonal. A variable of variance 0 is refused.
template <class Scalar, int Dim>
[[nodiscard]] Matrix<Scalar, Dim> correlation_matrix(const MultivariateNormal<Scalar, Dim>& g) {
  const char* where = "correlation_matrix";
  auto root = detail::Access::state(g).root;
  for (Index j = 0; j < root.size; ++j) {
    const detail::Real std_dev = root.std_dev(j);
    if (std_dev == 0) detail::refuse_value(where, {"variable ", j, " has variance 0, so it has no correlations"});
    if (root.form == detail::Form::diagonal) {
      root.scales[j] = 1;
    } else {
      for (Index k = 0; k < root.rank; ++k) root.upper(k, j) = static_cast<Scalar>(root.upper(k, j) / std_dev);
    }
  }
  Matrix<Scalar, Dim> c = root.covariance(where).cwiseMax(Scalar{-1}).cwiseMin(Scalar{1});
  c.diagonal().setOnes();
  return c;
}

/// The squared Mahalanobis distance within which a draw falls with probability `level`: the quantile of chi-square
/// with `rank()` degrees of freedom.
template <class Scalar, int Dim>
[[nodiscard]] Scalar gate_threshold(const MultivariateNormal<Scalar, Dim>& g, double level) {
  using T = detail::AtLeastDouble<Scalar>;
  detail::check_level("gate_threshold", level);
  return g.rank() == 0 ? 0 : static_cast<Scalar>(chi_square_quantile(static_cast<T>(g.rank()), T{level}));
}

/// The smallest ellipse that holds the variables `first` and `second` with probability `level`.
/// For a singular pair it is a segment, or a point.
template <class Scalar, int Dim>
[[nodiscard]] Ellipse<Scalar> confidence_ellipse(const MultivariateNormal<Scalar, Dim>& g, Index first, Index second,
                                                 double level) {
  using detail::Real;
  const char* where = "confidence_ellipse";
  detail::check_level(where, level);
  const auto pair =
      detail::gaussian_of(detail::marginal<2>(where, detail::Access::state(g), std::array<Index, 2>{first, second}));
  const Matrix<Scalar, 2> l = pair.cholesky();
  const Real a = l(0, 0);
  const Real b = l(1, 0);
  const Real c = l(1, 1);
  // The singular values of L = [a 0; b c]. The smaller comes from their product a c, so that nothing cancels.
  const Real major = (std::hypot(a + c, b) + std::hypot(a - c, b)) / 2;
  const Real minor = major == 0 ? 0 : a / major * c;
  const Real radius = std::sqrt(Real{gate_threshold(pair, level)});
  return {pair.mean(), detail::narrow<Scalar>(where, "an axis", radius * major), static_cast<Scalar>(radius * minor),
          static_cast<Scalar>(std::atan2(2 * a * b, (a - c) * (a + c) - b * b) / 2)};
}

}  // namespace bayeslin
