// Joins the points of fits that have different sets of terms.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "bayeslin/detail/noise/members.hpp"

namespace bayeslin::detail {

inline constexpr Real negligible_set = 1e-3L;  // The share of one beside the best.

inline Real total_weight(const Estimate& fit) {
  Real total = 0;
  for (const AveragedPoint& point : fit.learned.points) total += point.weight;
  return total;
}

/// Gives `mixture` the points of `fit`, with this `weight` in all.
inline void add_points(const Estimate& fit, Real weight, Estimate& mixture) {
  const Penalties& prior = *mixture.assumptions.prior;
  const Real total = total_weight(fit);
  for (AveragedPoint point : fit.learned.points) {
    point.weight *= weight / total;
    for (Index k = 0; k < point.scales.size(); ++k) {
      Index j = 0;
      while (j < prior.blocks()[k].size && prior.diagonal(k, j) == 0) ++j;
      if (j < prior.blocks()[k].size) point.scales[k] *= fit.assumptions.prior->diagonal(k, j) / prior.diagonal(k, j);
    }
    mixture.learned.points.push_back(std::move(point));
  }
}

/// Each is as likely as any other beforehand.
inline Estimate mixture_of(Where where, const Process& noise, List<Estimate> fits) {
  std::sort(fits.begin(), fits.end(),
            [](const Estimate& a, const Estimate& b) { return a.log_evidence() > b.log_evidence(); });
  Estimate result = fits[0];
  result.learned.points.clear();
  Real evidence = 0;
  for (const Estimate& fit : fits) {
    const Real share = std::exp(fit.log_evidence() - fits[0].log_evidence());
    evidence += share / static_cast<Real>(fits.size());
    if (share > negligible_set) add_points(fit, share, result);
  }
  *result.learned.log_evidence += std::log(evidence);
  if (result.learned.points.size() > fits[0].learned.points.size()) mix_again(where, noise, result);
  return result;
}

}  // namespace bayeslin::detail
