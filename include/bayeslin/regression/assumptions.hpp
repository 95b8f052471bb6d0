// A prior and a noise level, ready for the solver, and the evidence that follows from them.
#pragma once

#include <cmath>
#include <memory>
#include <utility>

#include "bayeslin/regression/fit.hpp"
#include "bayeslin/regression/prior.hpp"

namespace bayeslin::detail {

template <class Scalar>
std::shared_ptr<const PriorMoments> moments_of(Where where, const Prior<Scalar>& prior,
                                               const std::shared_ptr<const Layout>& layout) {
  return std::make_shared<PriorMoments>(where, Access::state(prior).penalties(where, *layout), layout);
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
};

struct Assumptions {
  std::shared_ptr<const PriorMoments> prior;
  Real noise_variance;

  [[nodiscard]] Solution solve(Where where, Moments data) const {
    List<Weighted> priors;
    if (prior->rank > 0) priors.push_back({&prior->moments, noise_variance});
    return detail::solve(where, std::move(data), priors);
  }

  [[nodiscard]] EvidenceTerms evidence(const Solved& solved) const {
    const Real log_pseudo_det =
        prior->log_pseudo_determinant() + static_cast<Real>(prior->rank) * std::log(noise_variance);
    return {*solved.solution, solved.target, prior->rank, log_pseudo_det};
  }
};

}  // namespace bayeslin::detail
