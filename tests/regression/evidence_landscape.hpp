// The models that the tests of the evidence search share, and a check that a fit stands on a summit.
#pragma once

#include <bayeslin/bayeslin.hpp>
#include <cmath>
#include <vector>

#include "regression/prior_oracle.hpp"
#include "support/priors.hpp"
#include "support/seeded.hpp"

namespace evidence_test {

namespace bl = bayeslin;
namespace oracle = support::oracle;
using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using support::LongVector;
using support::Observations;
using support::widened;
using Prior = bl::Prior<double>;

inline auto affine(Index inputs) {
  return bl::EvidenceRegression(bl::with_intercept(bl::Linear<double>(inputs)), support::unit_slopes());
}
inline auto trend_and_season() { return bl::concat(bl::Polynomial<double>(2), bl::Fourier<double>(1.0, 2)); }

/// The log evidence by brute force, as a function of the spreads: the variance of each scale, then that of the noise.
struct Landscape {
  oracle::Regression data;
  std::vector<Index> scale_of;  // For each feature; -1 if it is flat.

  [[nodiscard]] oracle::Prior prior(const LongVector& spreads) const {
    LongVector precisions(scale_of.size());
    Index j = 0;
    for (const Index k : scale_of) precisions(j++) = k < 0 ? 0 : 1 / std::max(spreads(k), 1e-40L);
    return oracle::Prior::diagonal(precisions);
  }

  [[nodiscard]] oracle::Regression noisy(const LongVector& spreads) const {
    return {data.design, data.y, data.weights, spreads(spreads.size() - 1)};
  }

  long double operator()(const LongVector& spreads) const { return prior(spreads).log_evidence(noisy(spreads)); }

  /// Checks the fit at its own spreads, and that moving one from `first` to `last`, near or far, gains nothing.
  template <class Fit>
  void check_summit(const Fit& fit, Index first, Index last) const {
    LongVector spreads(fit.prior_variances().size() + 1);
    spreads << widened(fit.prior_variances()), fit.noise_variance();
    const long double top = (*this)(spreads);
    const oracle::Gaussian posterior = noisy(spreads).posterior(prior(spreads).mean, prior(spreads).precision);
    const LongVector leverages = oracle::quadratic_forms(data.design, posterior.covariance) / fit.noise_variance();
    CHECK(fit.converged());
    CHECK_ENTRYWISE(fit.log_evidence(), top, 1e-12);
    CHECK_NORMWISE(fit.coefficients(), posterior.mean, 1e-11);
    CHECK_ENTRYWISE(fit.effective_parameters(), leverages.dot(data.weights), 1e-9);
    long double gain = 0;
    for (Index k = first; k <= last; ++k) {
      for (const long double step : {-9.L, -3.L, -1.L, -1e-5L, 1e-5L, 1.L, 3.L, 9.L}) {
        LongVector moved = spreads;
        moved(k) = std::exp(step) * (spreads(k) == 0 ? 1e-3L : spreads(k));
        gain = std::max(gain, (*this)(moved)-top);
      }
    }
    CHECK(gain < 1e-14L);
  }
};

inline Landscape landscape(const MatrixXd& design, const Observations& data, std::vector<Index> scale_of) {
  return {{widened(design), widened(data.y), widened(data.weights)}, std::move(scale_of)};
}

/// One scale, one a block and one a feature.
inline auto three_searches() {
  const Prior unit = Prior::isotropic(bl::Variance{1});
  const bl::EvidenceRegression model(trend_and_season(), support::unit_slopes());
  return std::vector{model, decltype(model)(model.basis(), Prior::blocks({unit, unit}).with_flat_intercept()),
                     model.with_scale_per_feature()};
}

}  // namespace evidence_test
