/// @file
/// The multivariate Student-t distribution.
#pragma once

#include <cmath>
#include <utility>
#include <vector>

#include "bayeslin/detail/special/gamma_draw.hpp"
#include "bayeslin/distributions/multivariate_normal.hpp"
#include "bayeslin/distributions/student_t.hpp"

namespace bayeslin {

/// The distribution of m + (z - m) sqrt(nu / c), where z ~ N(m, S) and c is chi-square with nu degrees of freedom. It
/// is what a Gaussian becomes when its overall size is estimated. S is the *scale matrix*; the covariance is larger.
/// Infinite nu gives the Gaussian itself.
template <class Scalar = double, int Dim = Eigen::Dynamic>
class MultivariateStudentT {
 public:
  /// From nu and N(m, S), which may be of any form, and singular.
  /// @throws std::domain_error unless nu is positive.
  MultivariateStudentT(detail::Real degrees_of_freedom, MultivariateNormal<Scalar, Dim> gaussian)
      : dof_(degrees_of_freedom), gaussian_(std::move(gaussian)) {
    if (detail::is_nan(dof_) || dof_ <= 0)
      detail::refuse_value("MultivariateStudentT", {"degrees_of_freedom is ", dof_, " but must be positive"});
  }

  /// The number of variables.
  [[nodiscard]] Index dimension() const { return gaussian_.dimension(); }
  /// nu
  [[nodiscard]] Scalar degrees_of_freedom() const { return static_cast<Scalar>(dof_); }
  /// N(m, S), for the algebra of Gaussians: an affine map of it, with the same nu, is that of this distribution.
  [[nodiscard]] MultivariateNormal<Scalar, Dim> gaussian() const { return gaussian_; }

  /// m. At 1 degree of freedom or fewer it is only the centre, since there is no mean.
  [[nodiscard]] Vector<Scalar, Dim> mean() const { return gaussian_.mean(); }
  /// S
  [[nodiscard]] Matrix<Scalar, Dim> scale_matrix() const { return gaussian_.covariance(); }
  /// The variance of each variable. It is infinite at 2 degrees of freedom or fewer, unless the variable is constant.
  [[nodiscard]] Vector<Scalar, Dim> variances() const {
    Vector<Scalar, Dim> result = gaussian_.variances();
    for (Scalar& variance : result)
      variance = variance == 0 ? 0 : dof_ > 2 ? variance * inflation() : detail::infinity<Scalar>();
    return result;
  }
  /// S nu / (nu - 2).
  /// @throws std::domain_error at 2 degrees of freedom or fewer.
  [[nodiscard]] Matrix<Scalar, Dim> covariance() const {
    if (dof_ <= 2) {
      detail::refuse_value(
          "MultivariateStudentT::covariance",
          {"degrees_of_freedom is ", dof_, " but a covariance exists only above 2; use scale_matrix()"});
    }
    return scale_matrix() * inflation();
  }

  /// The log-density at `x`: a constant - (nu + k) / 2 log(1 + d^2 / nu), where d is the Mahalanobis distance under S
  /// and k is its rank.
  template <class X = detail::Braces, detail::IfData<X> = 0>
  [[nodiscard]] Scalar log_pdf(const X& x) const {
    using detail::Real;
    if (!detail::is_finite(dof_)) return gaussian_.log_pdf(x);
    const auto half_rank = static_cast<Real>(gaussian_.rank()) / 2;
    const Real at_centre = gaussian_.log_pdf(gaussian_.mean());
    return static_cast<Scalar>(at_centre + detail::log_gamma_ratio(dof_ / 2, half_rank) -
                               half_rank * std::log(dof_ / 2) -
                               (dof_ / 2 + half_rank) * std::log1p(squared_distance(x) / dof_));
  }

  /// The density at `x`.
  template <class X = detail::Braces, detail::IfData<X> = 0>
  [[nodiscard]] Scalar pdf(const X& x) const {
    return std::exp(log_pdf(x));
  }

  /// One draw. `rng` is any standard random engine.
  template <class Engine>
  [[nodiscard]] Vector<Scalar, Dim> sample(Engine& rng) const {
    Vector<Scalar, Dim> draw = gaussian_.sample(rng);
    stretch(rng, draw);
    return draw;
  }

  /// `count` draws, one a row.
  template <class Engine>
  [[nodiscard]] Matrix<Scalar, Eigen::Dynamic, Dim> sample(Engine& rng, Index count) const {
    Matrix<Scalar, Eigen::Dynamic, Dim> draws = gaussian_.sample(rng, count);
    for (Index i = 0; i < count; ++i) stretch(rng, draws.row(i));
    return draws;
  }

  /// The distribution of variable `index`.
  /// @throws std::domain_error if it is constant.
  [[nodiscard]] StudentT<Scalar> variable(Index index) const {
    const char* where = "MultivariateStudentT::variable";
    if (index < 0 || index >= dimension())
      detail::refuse_shape(where, {"index is ", index, " but the variables are 0 to ", dimension() - 1});
    const MultivariateNormal<Scalar> own = gaussian_.marginal(std::vector<Index>(1, index));
    if (own.rank() == 0)
      detail::refuse_value(where, {"variable ", index, " is constant, and so has no density; read it from mean()"});
    return {degrees_of_freedom(), own.mean()(0), StdDev{own.cholesky()(0, 0)}};
  }

  /// The distribution of the variables `indices`, in that order.
  [[nodiscard]] MultivariateStudentT<Scalar> marginal(const std::vector<Index>& indices) const {
    return {dof_, gaussian_.marginal(indices)};
  }

 private:
  [[nodiscard]] Scalar inflation() const {
    return detail::is_finite(dof_) ? static_cast<Scalar>(dof_ / (dof_ - 2)) : 1;
  }

  template <class X>
  [[nodiscard]] detail::Real squared_distance(const X& x) const {
    const char* where = "MultivariateStudentT::log_pdf";
    const auto& state = detail::Access::state(gaussian_);
    return state.at(where, {}, detail::read_point<Scalar, Dim>(where, "x", detail::as_matrix(x), dimension()));
  }

  /// Turns a draw of the Gaussian into one of this.
  template <class Engine, class Draw>
  void stretch(Engine& rng, Draw&& draw) const {
    const detail::Real factor = detail::draw_t_factor(rng, dof_);
    for (Index j = 0; j < dimension(); ++j)
      draw(j) = static_cast<Scalar>(gaussian_.mean()(j) + factor * (detail::Real{draw(j)} - gaussian_.mean()(j)));
  }

  detail::Real dof_;
  MultivariateNormal<Scalar, Dim> gaussian_;
};

/// The scalar type and the dimension are those of the Gaussian.
template <class Dof, class Scalar, int Dim>
MultivariateStudentT(Dof, MultivariateNormal<Scalar, Dim>) -> MultivariateStudentT<Scalar, Dim>;

}  // namespace bayeslin
