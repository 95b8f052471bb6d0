// The climbs by which a varying noise is learned, and the choice among their summits.
#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "bayeslin/detail/noise/form_search.hpp"
#include "bayeslin/detail/noise/shared_fit.hpp"
#include "bayeslin/detail/noise/spread_fit.hpp"
#include "bayeslin/detail/noise/weighted_fit.hpp"

namespace bayeslin::detail {

struct SpreadSearch {
  const NoiseProblem& problem;
  const NoiseTerms& terms;
  HiddenNoise rounding{problem};

  [[nodiscard]] Estimate by_inputs() const {
    const std::unique_ptr<InnerFit> first = start();
    SpreadFit from_even(problem, rounding, *terms.spread, *first);
    Estimate best = with_outliers_weighed(*terms.spread, from_even, from_even.result());
    // A few quiet rows that the curve has missed pass for noisy ones, so the highest evidence may lie at another
    // summit.
    if (problem.averaged || problem.plain.count > 200) return best;
    for (const double swing : {-4.0, 4.0}) {
      std::optional<Estimate> other =
          SpreadFit(problem, rounding, *terms.spread, *start()).result_from(from_even, swing);
      if (other && other->log_evidence() > best.log_evidence() + 0.1L) best = std::move(*other);
    }
    return best;
  }

  /// It follows the fitted value under even noise first, and then that of the fit which this gives. A form that is
  /// anchored at one end moves the fit there, and so takes a third round.
  [[nodiscard]] Estimate by_fitted_value() const {
    std::unique_ptr<InnerFit> inner = start();
    FittedValue value = value_of(*inner, inner->residuals(), List<double>(problem.rows.count));
    for (int round = 1;; ++round) {
      const SpreadBasis basis = value.tabulated_basis(problem);
      SpreadFit fit(problem, rounding, basis, *inner);
      if (round >= (value.form.side == 0 ? 2 : 3)) {
        Estimate found = with_outliers_weighed(basis, fit, fit.result());
        if (found.learned.log_evidence) *found.learned.log_evidence -= value.form.cost;
        return found;
      }
      fit.rehearse();
      value = value_of(*inner, fit.residuals(), fit.eta());
      inner = start();
    }
  }

 private:
  /// A fit under even noise.
  [[nodiscard]] std::unique_ptr<InnerFit> start() const {
    if (terms.has_shared() || terms.tails) return std::make_unique<SharedFit>(problem, terms);
    return std::make_unique<WeightedFit>(problem);
  }

  /// With the arguments of `FormSearch`. The highest evidence keeps the plain form.
  [[nodiscard]] FittedValue value_of(const InnerFit& inner, const List<Residual>& residuals,
                                     const List<double>& eta) const {
    FittedValue value = FittedValue::of(problem, inner, residuals);
    if (problem.averaged) value.form = FormSearch::best(problem, value, residuals, eta);
    value.form.soften(value.blur);
    return value;
  }

  /// Student noise can take a small, noisy level for one good row among blunders. So there is a second climb that
  /// trusts such rows. Its intervals are the wider, and it stands unless the evidence is clearly against it.
  [[nodiscard]] Estimate with_outliers_weighed(const SpreadBasis& basis, const SpreadFit& fit, Estimate found) const {
    const List<Index> crowded = terms.tails ? fit.crowded_outliers() : List<Index>();
    if (crowded.empty()) return found;
    SharedFit trusting(problem, terms);
    trusting.trust(crowded);
    SpreadFit second(problem, rounding, basis, trusting);
    std::optional<Estimate> other = second.climb();
    if (!other || !second.are_noisy(crowded)) return found;  // Otherwise the curve has only bent to them.
    const Real clearly = problem.averaged ? 3 : 0;
    return other->log_evidence() > found.log_evidence() - clearly ? std::move(*other) : std::move(found);
  }
};

#if BAYESLIN_BODIES

BAYESLIN_DECL Estimate learn_spread(const NoiseProblem& problem, const NoiseTerms& terms) {
  const SpreadSearch search{problem, terms};
  return terms.spread->expand == nullptr ? search.by_fitted_value() : search.by_inputs();
}

#endif

}  // namespace bayeslin::detail
