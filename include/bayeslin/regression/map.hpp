// The mode of the posterior: regularised least squares.
#pragma once

#include <utility>

#include "bayeslin/detail/fit/estimate.hpp"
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
  template <class Derived>
  [[nodiscard]] Prediction<Scalar> predict_plug_in(const Eigen::MatrixBase<Derived>& x) const {
    const detail::Solved& solved = this->state_->solved;
    if (this->state_->noise.variance > 0) return this->plug_in(x, this->state_->noise.variance);
    if (solved.count() == 0)
      detail::refuse_value(this->where("predict_plug_in"), {"there are no data to estimate the noise from"});
    return this->plug_in(x, solved.residual_sum() / solved.count());
  }

 private:
  friend detail::Access;

  MapFit(detail::Where caller, const Basis& basis, const detail::Solved& solved, detail::Assumptions assumptions,
         bool noise_known)
      : detail::PointFit<Basis>("MapFit", caller, basis, solved, {noise_known ? assumptions.noise_variance : 0}),
        assumptions_(std::move(assumptions)) {}

  detail::Assumptions assumptions_;
};

/// Maximum a posteriori regression: the coefficients minimise RSS / s2 + (w - m0)' S0^-1 (w - m0).
template <class Basis>
class MapRegression : public detail::Model<MapRegression<Basis>, Basis, MapFit<Basis>> {
 public:
  using typename MapRegression::Model::Scalar;

  /// By a prior and the spread of the noise.
  MapRegression(Basis basis, const Prior<Scalar>& prior, Spread noise)
      : MapRegression::Model("MapRegression", std::move(basis)),
        assumptions_{detail::moments_of(this->where(), prior, this->layout_), noise.variance<detail::Real>()} {}

  /// Ridge regression: w = (Phi'Phi + lambda I)^-1 Phi'y, for lambda >= 0.
  MapRegression(Basis basis, Ridge lambda) : MapRegression(std::move(basis), ridge_prior(lambda.value), Variance{1}) {
    noise_known_ = false;
  }

 private:
  friend detail::Access;

  static Prior<Scalar> ridge_prior(long double lambda) {
    if (!detail::is_finite(lambda) || lambda < 0)
      detail::refuse_value("Ridge", {"lambda is ", lambda, " but must be finite and not negative"});
    return lambda == 0 ? Prior<Scalar>::flat() : Prior<Scalar>::isotropic(Precision{lambda});
  }

  [[nodiscard]] auto solve(detail::Where caller, detail::Moments&& moments) const {
    return this->fits_of(caller, assumptions_.solve(caller, std::move(moments)), assumptions_, noise_known_);
  }

  detail::Assumptions assumptions_;
  bool noise_known_ = true;
};

/// The basis decides the type.
template <class Basis, class PriorType>
MapRegression(Basis, PriorType, Spread) -> MapRegression<Basis>;
/// The basis decides the type.
template <class Basis>
MapRegression(Basis, Ridge) -> MapRegression<Basis>;

}  // namespace bayeslin
