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

  /// RSS, the weighted sum of the squared residuals.
  [[nodiscard]] Scalar residual_sum_of_squares() const {
    return detail::narrow<Scalar>(this->where("residual_sum_of_squares"), "the sum", solved().objective());
  }

  /// RSS / N, which maximises the likelihood.
  [[nodiscard]] Scalar ml_noise_variance() const {
    return detail::narrow<Scalar>(this->where("ml_noise_variance"), "the variance",
                                  solved().objective() / solved().count());
  }

  /// RSS / (N - D).
  [[nodiscard]] Scalar unbiased_noise_variance() const {
    return detail::narrow<Scalar>(this->needing_noise("unbiased_noise_variance"), "the variance",
                                  this->state_->noise.variance);
  }

  /// 1 - RSS / TSS. TSS is taken about the mean if the features span a constant, else about 0.
  [[nodiscard]] Scalar r_squared() const {
    const detail::Real total = solved().total_sum();
    if (total == 0)
      detail::refuse_value(this->where("r_squared"), {"y is constant, so there is no variation to explain"});
    return static_cast<Scalar>(1 - solved().objective() / total);
  }

  /// N(curve, RSS / N) at each row of `x`. It ignores the uncertainty of the coefficients; `predict` does not.
  template <class Derived>
  [[nodiscard]] Prediction<Scalar> predict_plug_in(const Eigen::MatrixBase<Derived>& x) const {
    return this->plug_in(x, solved().objective() / solved().count());
  }

 private:
  friend detail::Access;

  MleFit(detail::Where caller, const Basis& basis, const detail::Solved& solved)
      : detail::UncertainFit<Basis>("MleFit", caller, basis, solved, estimated_noise(solved)) {}

  static detail::Noise estimated_noise(const detail::Solved& solved) {
    const detail::Real dof = solved.count() - static_cast<detail::Real>(solved.solution->size());
    return dof > 0 ? detail::Noise{solved.objective() / dof, dof} : detail::Noise{0, 0};
  }

  [[nodiscard]] const detail::Solved& solved() const { return this->state_->solved; }
};

/// Least squares: the coefficients minimise the weighted sum of squared residuals.
template <class Basis>
class MleRegression : public detail::Model<MleRegression<Basis>, Basis, MleFit<Basis>> {
 public:
  /// On the features of `basis`.
  explicit MleRegression(Basis basis) : MleRegression::Model("MleRegression", std::move(basis)) {}

 private:
  friend detail::Access;

  [[nodiscard]] auto solve(detail::Where caller, detail::Moments&& moments) const {
    return this->fits_of(caller, detail::solve(caller, std::move(moments), {}));
  }
};

/// The basis decides the type.
template <class Basis>
MleRegression(Basis) -> MleRegression<Basis>;
/// A copy is of the same type.
template <class Basis>
MleRegression(MleRegression<Basis>) -> MleRegression<Basis>;

}  // namespace bayeslin
