// Bayesian regression with a given prior and a given noise level.
#pragma once

#include <cmath>
#include <utility>

#include "bayeslin/detail/fit/model.hpp"

namespace bayeslin {

/// The posterior N(m_N, S_N), with S_N = (S0^-1 + Phi'Phi / s2)^-1 and m_N = S_N (S0^-1 m0 + Phi'y / s2).
template <class Basis>
class BayesianFit : public detail::UncertainFit<Basis> {
 public:
  using typename detail::UncertainFit<Basis>::Scalar;
  using typename detail::UncertainFit<Basis>::Coefficients;

  // The noise is known, so these three are Gaussians, where other fits give a Student-t.

  /// The distribution of the coefficients, built on each call in O(D^3).
  [[nodiscard]] MultivariateNormal<Scalar, Basis::SizeAtCompileTime> posterior() const {
    return this->scaled_posterior(this->estimate().nonsingular(this->where("posterior")));
  }

  /// The joint distribution of new observations of weight 1 at the rows of `x`, at most `max_features` of them.
  template <class X = detail::Braces, detail::IfData<X> = 0>
  [[nodiscard]] MultivariateNormal<Scalar> predict_joint(const X& x) const {
    return this->joint(detail::as_matrix(x), detail::Drawn::targets, true).gaussian();
  }

  /// The same for the curve itself, without the noise.
  template <class X = detail::Braces, detail::IfData<X> = 0>
  [[nodiscard]] MultivariateNormal<Scalar> predict_joint_function(const X& x) const {
    return this->joint(detail::as_matrix(x), detail::Drawn::functions, true).gaussian();
  }

  /// log p(y) = log N(y; Phi m0, Phi S0 Phi' + s2 I). A flat direction of the prior has density 1.
  [[nodiscard]] Scalar log_evidence() const { return static_cast<Scalar>(this->brief().log_evidence()); }

  /// log p(y | w), from the sums alone.
  template <class Values, detail::IfData<Values> = 0>
  [[nodiscard]] Scalar log_likelihood(const Values& w) const {
    this->estimate().require_white_noise(this->where("log_likelihood"), "use log_evidence");
    const detail::Posterior& posterior = this->estimate().posterior;
    const auto given =
        detail::finite_entries_of<Scalar>(this->where("log_likelihood"), "w", detail::as_matrix(w), posterior.size());
    detail::WideMatrix at(given.size(), 1);
    for (Index j = 0; j < given.size(); ++j) at.set(j, 0, detail::widen(given[j]));
    const detail::Real normalizer = posterior.count() * (detail::log_two_pi<detail::Real> + std::log(s2()));
    return static_cast<Scalar>(
        (posterior.sums().log_weight_sum - normalizer - posterior.residual_sum_at(std::move(at)) / s2()) / 2);
  }

  /// The fit of the rows so far and these too, which may have `weights`. It equals one fit of them all, to rounding.
  /// Under `with_noise`, the noise and the prior are learned again.
  template <class X = detail::Braces, class Y = detail::Braces, class... W, detail::IfRows<X, Y, W...> = 0>
  [[nodiscard]] BayesianFit updated(const X& x, const Y& y, const W&... weights) const {
    if (this->state_->learned_noise != nullptr)
      return BayesianFit(this->where("updated"), this->state_->basis, this->fitted_again(x, y, weights...));
    detail::Estimate all = this->assuming_the_same(this->sums_with(x, y, weights...));
    if (!this->brief().learned.variances.empty()) all.learned = detail::carried_over(this->brief().learned, all);
    return BayesianFit(this->where("updated"), this->state_->basis, std::move(all));
  }

 protected:
  friend detail::Access;

  template <class Result>
  BayesianFit(detail::Where caller, const Basis& basis, Result&& result, const char* name = "BayesianFit")
      : detail::UncertainFit<Basis>(name, caller, basis, std::forward<Result>(result)) {}

 private:
  [[nodiscard]] detail::Real s2() const { return this->state_->noise.variance; }
};

/// y = Phi w + noise, with a Gaussian prior on w and Gaussian noise of a known spread.
template <class Basis>
class BayesianRegression : public detail::Model<Basis, BayesianFit<Basis>> {
 public:
  using BayesianRegression::Model::fit;
  using typename BayesianRegression::Model::Scalar;

  /// @throws std::invalid_argument if the prior does not suit the basis.
  BayesianRegression(Basis basis, const Prior<Scalar>& prior, Spread noise)
      : BayesianRegression::Model("BayesianRegression", detail::whole_where_shrunk(std::move(basis), prior)) {
    this->assume({this->penalties(prior), detail::Assumptions::NoiseIs::known, noise.variance<detail::Real>()});
  }

  /// The fit of no data: its posterior is the prior, and it predicts the prior predictive.
  [[nodiscard]] BayesianFit<Basis> fit() const { return fit(Statistics<Scalar>(this->layout()->size)); }
};

/// The basis decides the type.
template <class Basis, class PriorType>
BayesianRegression(Basis, PriorType, Spread) -> BayesianRegression<Basis>;

}  // namespace bayeslin
