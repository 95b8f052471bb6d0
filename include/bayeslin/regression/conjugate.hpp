// Bayesian regression with the noise integrated out: the normal-inverse-gamma model.
#pragma once

#include <cmath>
#include <utility>

#include "bayeslin/detail/fit/model.hpp"

namespace bayeslin {

/// An inverse-gamma belief about the noise variance s2, of density proportional to s2^-(shape + 1) exp(-scale / s2).
/// It is worth 2 `shape` observations of variance `scale` / `shape`. With both 0 it is the improper density 1 / s2.
struct NoisePrior {
  long double shape;  ///< a
  long double scale;  ///< b
};

/// The posterior w | s2 ~ N(m_N, s2 V_N), s2 ~ InverseGamma(a_N, b_N). Its predictions and intervals are Student-t,
/// with 2 a_N degrees of freedom, and `noise_variance()` is b_N / a_N.
template <class Basis>
class ConjugateFit : public detail::UncertainFit<Basis> {
 public:
  using typename detail::UncertainFit<Basis>::Scalar;

  /// a_N = a + (N - flat directions) / 2, and b_N = b + (RSS + (m_N - m0)' V0^-1 (m_N - m0)) / 2.
  [[nodiscard]] NoisePrior noise_posterior() const {
    const detail::Estimate& estimate = this->brief();
    return {estimate.assumptions.shape + estimate.free_rows() / 2,
            estimate.assumptions.scale + estimate.posterior.misfit() / 2};
  }

  /// log p(y), a multivariate Student-t. A flat direction has density 1, and `NoisePrior{0, 0}` has density 1 / s2.
  [[nodiscard]] Scalar log_evidence() const {
    const detail::Where caller = this->needing_noise("log_evidence");
    if (this->brief().noise.variance == 0)
      detail::refuse_value(caller, {"the fit is exact, so the evidence is infinite; give a proper NoisePrior"});
    return static_cast<Scalar>(this->brief().log_evidence());
  }

  /// The fit of the rows so far and these too, which may have `weights`. It equals one fit of them all, to rounding.
  template <class X = detail::Braces, class Y = detail::Braces, class... W, detail::IfRows<X, Y, W...> = 0>
  [[nodiscard]] ConjugateFit updated(const X& x, const Y& y, const W&... weights) const {
    return this->template with_more<ConjugateFit>(x, y, weights...);
  }

 private:
  friend detail::Access;

  template <class Result>
  ConjugateFit(detail::Where caller, const Basis& basis, Result&& result)
      : detail::UncertainFit<Basis>("ConjugateFit", caller, basis, std::forward<Result>(result)) {}
};

/// y = Phi w + noise of unknown variance s2, with w | s2 ~ N(m0, s2 V0) and an inverse-gamma prior on s2.
template <class Basis>
class ConjugateRegression : public detail::Model<Basis, ConjugateFit<Basis>> {
 public:
  using ConjugateRegression::Model::fit;
  using typename ConjugateRegression::Model::Scalar;

  /// The non-informative limit, p(w, s2) = 1 / s2, whose intervals are those of `MleRegression`.
  explicit ConjugateRegression(Basis basis) : ConjugateRegression(std::move(basis), Prior<Scalar>::flat(), {0, 0}) {}

  /// `prior` is N(m0, V0): its spreads are in units of the noise's.
  /// @throws std::domain_error unless the shape and the scale are both positive, or both 0.
  ConjugateRegression(Basis basis, const Prior<Scalar>& prior, NoisePrior noise)
      : ConjugateRegression::Model("ConjugateRegression", detail::whole_where_shrunk(std::move(basis), prior)) {
    detail::check_finite(this->where(), "the noise prior's shape", noise.shape);
    detail::check_finite(this->where(), "the noise prior's scale", noise.scale);
    if (noise.shape != 0 || noise.scale != 0) {
      detail::check_positive(this->where(), "the noise prior's shape", noise.shape);
      detail::check_positive(this->where(), "the noise prior's scale", noise.scale);
    }
    // The weight is that of s2 = 1: the solution is the same at every s2.
    this->assume({this->penalties(prior), detail::Assumptions::NoiseIs::integrated, 1, noise.shape, noise.scale});
  }

  /// The fit of no data, which predicts the prior predictive.
  [[nodiscard]] ConjugateFit<Basis> fit() const { return fit(Statistics<Scalar>(this->layout()->size)); }
};

/// The basis decides the type.
template <class Basis>
ConjugateRegression(Basis) -> ConjugateRegression<Basis>;
/// The basis decides the type.
template <class Basis, class PriorType>
ConjugateRegression(Basis, PriorType, NoisePrior) -> ConjugateRegression<Basis>;
/// A copy is of the same type.
template <class Basis>
ConjugateRegression(ConjugateRegression<Basis>) -> ConjugateRegression<Basis>;

}  // namespace bayeslin
