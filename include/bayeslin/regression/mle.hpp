// Maximum likelihood, which for Gaussian noise is least squares.
#pragma once

#include <utility>

#include "bayeslin/detail/fit/model.hpp"

namespace bayeslin {

/// A least-squares fit. Its predictions and intervals are Student-t, with N - D degrees of freedom.
/// With N = D it interpolates, and only the members that need an estimate of the noise throw.
template <class Basis>
class MleFit : public detail::UncertainFit<Basis> {
 public:
  using typename detail::UncertainFit<Basis>::Scalar;

  /// RSS / N, which maximises the likelihood.
  [[nodiscard]] Scalar ml_noise_variance() const {
    return detail::narrow<Scalar>(this->where("ml_noise_variance"), "the variance",
                                  rss() / this->estimate().posterior.count());
  }

  /// RSS / (N - D).
  [[nodiscard]] Scalar unbiased_noise_variance() const { return this->noise_variance(); }

  /// N(curve, RSS / N) at each row of `x`. It ignores the uncertainty of the coefficients; `predict` does not.
  template <class X = detail::Braces, detail::IfData<X> = 0>
  [[nodiscard]] Prediction<Scalar> predict_plug_in(const X& x) const {
    return this->plug_in(detail::as_matrix(x), rss() / this->estimate().posterior.count());
  }

  /// The fit of the rows so far and these too, which may have `weights`. It equals one fit of them all, to rounding.
  template <class X = detail::Braces, class Y = detail::Braces, class... W, detail::IfRows<X, Y, W...> = 0>
  [[nodiscard]] MleFit updated(const X& x, const Y& y, const W&... weights) const {
    return this->template with_more<MleFit>(x, y, weights...);
  }

 private:
  friend detail::Access;

  template <class Result>
  MleFit(detail::Where caller, const Basis& basis, Result&& result)
      : detail::UncertainFit<Basis>("MleFit", caller, basis, std::forward<Result>(result)) {}

  [[nodiscard]] detail::Real rss() const { return this->estimate().posterior.misfit(); }
};

/// Least squares: the coefficients minimise the weighted sum of squared residuals.
template <class Basis>
class MleRegression : public detail::Model<Basis, MleFit<Basis>> {
 public:
  /// On the features of `basis`.
  explicit MleRegression(Basis basis) : MleRegression::Model("MleRegression", std::move(basis)) {
    this->template assume<true>({});
  }
};

/// The basis decides the type.
template <class Basis>
MleRegression(Basis) -> MleRegression<Basis>;
/// A copy is of the same type.
template <class Basis>
MleRegression(MleRegression<Basis>) -> MleRegression<Basis>;

}  // namespace bayeslin
