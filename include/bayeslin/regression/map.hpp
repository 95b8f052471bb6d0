// The mode of the posterior: regularised least squares.
#pragma once

#include <utility>

#include "bayeslin/detail/fit/model.hpp"

namespace bayeslin {

/// The penalty lambda |w|^2 on every coefficient, where lambda = alpha / beta.
struct Ridge {
  long double value;  ///< lambda
};

/// The most probable coefficients, with no account of their uncertainty. `BayesianFit` has that, at the same cost.
template <class Basis>
class MapFit : public detail::PointFit<Basis> {
 public:
  using typename detail::PointFit<Basis>::Scalar;

  /// N(curve, s2) at each row of `x`. A `Ridge` gives no s2, so RSS / N stands for it.
  template <class X = detail::Braces, detail::IfData<X> = 0>
  [[nodiscard]] Prediction<Scalar> predict_plug_in(const X& x) const {
    if (this->state_->noise.variance > 0) return this->plug_in(detail::as_matrix(x), this->state_->noise.variance);
    const detail::Posterior& posterior = this->brief().posterior;
    if (posterior.count() == 0)
      detail::refuse_value(this->where("predict_plug_in"), {"there are no data to estimate the noise from"});
    return this->plug_in(detail::as_matrix(x), posterior.residual_sum() / posterior.count());
  }

  /// The fit of the rows so far and these too, which may have `weights`. It equals one fit of them all, to rounding.
  template <class X = detail::Braces, class Y = detail::Braces, class... W, detail::IfRows<X, Y, W...> = 0>
  [[nodiscard]] MapFit updated(const X& x, const Y& y, const W&... weights) const {
    return this->template with_more<MapFit>(x, y, weights...);
  }

 private:
  friend detail::Access;

  template <class Result>
  MapFit(detail::Where caller, const Basis& basis, Result&& result)
      : detail::PointFit<Basis>("MapFit", caller, basis, std::forward<Result>(result)) {}
};

/// Maximum a posteriori regression: the coefficients minimise RSS / s2 + (w - m0)' S0^-1 (w - m0).
template <class Basis>
class MapRegression : public detail::Model<Basis, MapFit<Basis>> {
 public:
  using typename MapRegression::Model::Scalar;

  /// By a prior and the spread of the noise.
  MapRegression(Basis basis, const Prior<Scalar>& prior, Spread noise)
      : MapRegression::Model("MapRegression", detail::whole_where_shrunk(std::move(basis), prior)) {
    this->assume({this->penalties(prior), detail::Assumptions::NoiseIs::known, noise.variance<detail::Real>()});
  }

  /// Ridge regression: w = (Phi'Phi + lambda I)^-1 Phi'y, for lambda >= 0.
  MapRegression(Basis basis, Ridge lambda)
      : MapRegression::Model("MapRegression", detail::whole_where_shrunk(std::move(basis), ridge_prior(lambda.value))) {
    this->assume({this->penalties(ridge_prior(lambda.value)), detail::Assumptions::NoiseIs::unstated});
  }

 private:
  static Prior<Scalar> ridge_prior(long double lambda) {
    if (!detail::is_finite(lambda) || lambda < 0)
      detail::refuse_value("Ridge", {"lambda is ", lambda, " but must be finite and not negative"});
    return lambda == 0 ? Prior<Scalar>::flat() : Prior<Scalar>::isotropic(Precision{lambda});
  }
};

/// The basis decides the type.
template <class Basis, class PriorType>
MapRegression(Basis, PriorType, Spread) -> MapRegression<Basis>;
/// The basis decides the type.
template <class Basis>
MapRegression(Basis, Ridge) -> MapRegression<Basis>;

}  // namespace bayeslin
