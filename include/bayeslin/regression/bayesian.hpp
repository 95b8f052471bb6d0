// Bayesian regression with a given prior and a given noise level.
#pragma once

#include <cmath>
#include <memory>
#include <utility>
#include <vector>

#include "bayeslin/regression/assumptions.hpp"
#include "bayeslin/regression/model.hpp"

namespace bayeslin {

/// The posterior N(m_N, S_N), with S_N = (S0^-1 + Phi'Phi / s2)^-1 and m_N = S_N (S0^-1 m0 + Phi'y / s2).
template <class Basis>
class BayesianFit : public detail::UncertainFit<Basis> {
 public:
  using typename detail::UncertainFit<Basis>::Scalar;
  using typename detail::UncertainFit<Basis>::Coefficients;

  /// The distribution of the coefficients, built on each call in O(D^3).
  [[nodiscard]] MultivariateNormal<Scalar, Basis::SizeAtCompileTime> posterior() const {
    const char* caller = "BayesianFit::posterior";
    return detail::gaussian_from_root<Scalar, Basis::SizeAtCompileTime>(caller, this->coefficients(),
                                                                        this->covariance_root(caller));
  }

  /// s2
  [[nodiscard]] Scalar noise_variance() const {
    return detail::narrow<Scalar>(this->where("noise_variance"), "the variance", assumptions_.noise_variance);
  }

  /// log p(y) = log N(y; Phi m0, Phi S0 Phi' + s2 I). A flat direction of the prior has density 1.
  [[nodiscard]] Scalar log_evidence() const {
    return static_cast<Scalar>(assumptions_.evidence(this->state_.solved).log_evidence(assumptions_.noise_variance));
  }

  /// log p(y | w), from the sums alone.
  template <class Derived>
  [[nodiscard]] Scalar log_likelihood(const Eigen::MatrixBase<Derived>& w) const {
    using detail::Real;
    const detail::Solution& solution = *this->state_.solved.solution;
    detail::check_vector(this->where("log_likelihood"), "w", w, solution.size());
    const Vector<Scalar> given = w.template cast<Scalar>().reshaped();
    detail::check_finite(this->where("log_likelihood"), "w", given);
    detail::WideMatrix at(solution.size(), 1);
    for (Index j = 0; j < solution.size(); ++j) at.set(j, 0, detail::widen(given(j)));
    solution.convert(at, detail::List<double>(solution.data.origins.size()), solution.data.origins);
    const Real s2 = assumptions_.noise_variance;
    const Real misfit = solution.residual_sum(this->state_.solved.target, at) / s2;
    return static_cast<Scalar>(
        (solution.data.log_weight_sum - solution.data.count * (detail::log_two_pi<Real> + std::log(s2)) - misfit) / 2);
  }

  /// The fit of the rows so far and these too. It equals one fit of all of them, to rounding.
  template <class X, class Y>
  [[nodiscard]] BayesianFit updated(const Eigen::MatrixBase<X>& x, const Eigen::MatrixBase<Y>& y) const {
    return refitted(this->with_rows(x, y, detail::Absent{}));
  }

  /// The same with weights.
  template <class X, class Y, class W>
  [[nodiscard]] BayesianFit updated(const Eigen::MatrixBase<X>& x, const Eigen::MatrixBase<Y>& y,
                                    const Eigen::MatrixBase<W>& weights) const {
    return refitted(this->with_rows(x, y, detail::one_column(this->where("updated"), "weights", weights)));
  }

  /// One draw from the posterior. `rng` is any standard random engine.
  template <class Engine>
  [[nodiscard]] Coefficients sample_coefficients(Engine& rng) const {
    return sample_coefficients(rng, 1).transpose();
  }

  /// `count` draws, one a row.
  template <class Engine>
  [[nodiscard]] Matrix<Scalar, Eigen::Dynamic, Basis::SizeAtCompileTime> sample_coefficients(Engine& rng,
                                                                                             Index count) const {
    const detail::Where caller = this->where("sample_coefficients");
    const detail::Solution& solution = *this->state_.solved.solution;
    detail::check_at_least(caller, "count", count, 0);
    Matrix<Scalar, Eigen::Dynamic, Basis::SizeAtCompileTime> draws(count, solution.size());
    detail::List<double> z(solution.size());
    for (Index i = 0; i < count; ++i) {
      detail::standard_normals(rng, z.data(), z.size());
      detail::WideMatrix w = solution.coefficients(this->state_.solved.target);
      for (Index k = 0; k < z.size(); ++k) {
        detail::add_scaled(w.col(0), detail::widen(z[k] * std::sqrt(assumptions_.noise_variance)),
                           solution.tall.inverse_col(k), k + 1);
      }
      draws.row(i) =
          detail::rounded_column<Scalar, Basis::SizeAtCompileTime>(caller, solution.plain(std::move(w))).transpose();
    }
    return draws;
  }

 protected:
  friend detail::Access;

  BayesianFit(const char* name, detail::Where caller, const Basis& basis, const detail::Solved& solved,
              detail::Assumptions assumptions)
      : detail::UncertainFit<Basis>(name, caller, basis, solved, {assumptions.noise_variance}),
        assumptions_(std::move(assumptions)) {}

  BayesianFit(detail::Where caller, const Basis& basis, const detail::Solved& solved, detail::Assumptions assumptions)
      : BayesianFit("BayesianFit", caller, basis, solved, std::move(assumptions)) {}

 private:
  template <class X, class Y, class W>
  [[nodiscard]] detail::Moments with_rows(const Eigen::MatrixBase<X>& x, const Eigen::MatrixBase<Y>& y,
                                          const W& weights) const {
    const detail::Where caller = this->where("updated");
    detail::Moments all = this->state_.solved.data();
    all.add(caller, detail::sum_features(caller, this->state_.predictor.basis, all.layout, x,
                                         detail::one_column(caller, "y", y), weights, detail::Sums::fastest));
    return all;
  }

  [[nodiscard]] BayesianFit refitted(detail::Moments moments) const {
    const detail::Where caller = this->where("updated");
    const detail::Solved solved{
        std::make_shared<const detail::Solution>(assumptions_.solve(caller, std::move(moments)))};
    return {caller, this->state_.predictor.basis, solved, assumptions_};
  }

  detail::Assumptions assumptions_;
};

/// y = Phi w + noise, with a Gaussian prior on w and Gaussian noise of a known spread.
template <class Basis>
class BayesianRegression : public detail::Model<BayesianRegression<Basis>, Basis, BayesianFit<Basis>> {
 public:
  using BayesianRegression::Model::fit;
  using typename BayesianRegression::Model::Scalar;

  /// @throws std::invalid_argument if the prior does not suit the basis.
  BayesianRegression(Basis basis, const Prior<Scalar>& prior, Spread noise)
      : BayesianRegression::Model("BayesianRegression", std::move(basis)),
        assumptions_{detail::moments_of(this->where(), prior, this->layout_), noise.variance<detail::Real>()} {}

  /// The fit of no data: its posterior is the prior, and it predicts the prior predictive.
  [[nodiscard]] BayesianFit<Basis> fit() const { return fit(Statistics<Scalar>(this->layout_->size)); }

 private:
  friend detail::Access;

  [[nodiscard]] std::vector<BayesianFit<Basis>> solve(detail::Where caller, detail::Moments moments) const {
    return this->fits_of(caller, assumptions_.solve(caller, std::move(moments)), assumptions_);
  }

  detail::Assumptions assumptions_;
};

/// The basis decides the type.
template <class Basis, class PriorType>
BayesianRegression(Basis, PriorType, Spread) -> BayesianRegression<Basis>;

}  // namespace bayeslin
