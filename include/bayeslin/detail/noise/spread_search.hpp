// The climbs by which a varying noise is learned, and the choice among their summits.
#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "bayeslin/detail/noise/shared_fit.hpp"
#include "bayeslin/detail/noise/spread_fit.hpp"
#include "bayeslin/detail/noise/weighted_fit.hpp"

namespace bayeslin::detail {

#if BAYESLIN_BODIES

/// A spread by the fitted value follows that under even noise first, and then that of the fit which this gives.
BAYESLIN_DECL Estimate learn_spread(const NoiseProblem& problem, const NoiseTerms& terms) {
  const auto start = [&]() -> std::unique_ptr<InnerFit> {
    if (terms.has_shared() || terms.tails) return std::make_unique<SharedFit>(problem, terms);
    return std::make_unique<WeightedFit>(problem);
  };
  const std::unique_ptr<InnerFit> first = start();
  if (terms.spread->expand == nullptr) {
    static_cast<void>(SpreadFit(problem, FittedValue::of(problem, *first).basis(), *first).result());
    return SpreadFit(problem, FittedValue::of(problem, *first).basis(), *start()).result();
  }
  SpreadFit from_even(problem, *terms.spread, *first);
  Estimate best = from_even.result();
  // A few quiet rows that the curve has missed pass for noisy ones, so the highest evidence may lie at another summit.
  if (problem.averaged || problem.plain.count > 200) return best;
  for (const double swing : {-4.0, 4.0}) {
    std::optional<Estimate> other = SpreadFit(problem, *terms.spread, *start()).result_from(from_even, swing);
    if (other && other->log_evidence() > best.log_evidence() + 0.1L) best = std::move(*other);
  }
  return best;
}

#endif

}  // namespace bayeslin::detail
