// A prior and a noise level, ready for the solver, and the evidence that follows from them.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "bayeslin/detail/fit/model.hpp"
#include "bayeslin/detail/special/log_gamma.hpp"
#include "bayeslin/regression/prior.hpp"

namespace bayeslin::detail {

template <class Scalar>
std::shared_ptr<const PriorMoments> moments_of(Where where, const Prior<Scalar>& prior,
                                               const std::shared_ptr<const Layout>& layout) {
  return std::make_shared<PriorMoments>(where, Access::state(prior).penalties(where, {*layout}), layout);
}

/// With r the rank of the prior precision Q, A = G + s2 Q and E the minimum of RSS + s2 penalty:
///   2 log p(y) = sum log weights + log pdet (s2 Q) - log det A - (N - D + r) log (2 pi s2) - E / s2.
/// These are the terms that depend on s2 only through the product s2 Q.
struct EvidenceTerms {
  Real volume;  // The first three terms.
  Real dof;     // N - D + r
  Real misfit;  // E

  /// @param log_pseudo_det that of s2 Q.
  EvidenceTerms(const Solution& solution, Index target, Index rank, Real log_pseudo_det)
      : volume(solution.data.log_weight_sum + log_pseudo_det - solution.log_det()),
        dof(solution.data.count - static_cast<Real>(solution.size() - rank)),
        misfit(solution.objective[target]) {}

  [[nodiscard]] Real log_evidence(Real noise_variance) const {
    return (volume - dof * (log_two_pi<Real> + std::log(noise_variance)) - misfit / noise_variance) / 2;
  }

  /// With s2 Q held fixed, and s2 integrated over InverseGamma(a, b), or over 1 / s2 if a and b are 0.
  [[nodiscard]] Real log_evidence(Real a, Real b) const {
    const Real half = dof / 2;
    const Real common = volume / 2 - half * (log_two_pi<Real> + std::log(b + misfit / 2));
    return common + (a == 0 ? log_gamma(half) : log_gamma_ratio(a, half) - a * std::log1p(misfit / (2 * b)));
  }
};

/// The evidence of a fit, and what decides whether it can be compared with another.
struct Evidence {
  Solved solved;
  std::shared_ptr<const PriorMoments> prior;
  Real log_value;
  bool flat_noise;
};

struct Assumptions {
  std::shared_ptr<const PriorMoments> prior;
  Real noise_variance;

  [[nodiscard]] Solution solve(Where where, Moments data) const {
    const List<Weighted> priors(prior->rank > 0 ? 1 : 0, {prior.get(), noise_variance});
    return detail::solve(where, std::move(data), priors);
  }

  /// The solution for the rows of `before` and these too.
  template <class Basis, class X, class Y, class W>
  [[nodiscard]] Solved updated(Where where, const Basis& basis, const Solved& before, const Eigen::MatrixBase<X>& x,
                               const Eigen::MatrixBase<Y>& y, const W& weights) const {
    Moments all = before.data();
    all.add(where, sum_features(where, basis, all.layout, x, one_column(where, "y", y), weights, Sums::fastest, {}));
    remove_rounding(all);
    return {std::make_shared<const Solution>(solve(where, std::move(all)))};
  }

  [[nodiscard]] EvidenceTerms evidence(const Solved& solved) const {
    const Real log_pseudo_det =
        prior->log_pseudo_determinant() + static_cast<Real>(prior->rank) * std::log(noise_variance);
    return {*solved.solution, solved.target, prior->rank, log_pseudo_det};
  }
};

}  // namespace bayeslin::detail
