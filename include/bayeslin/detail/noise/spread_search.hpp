// The climbs by which a varying noise is learned, and the choice among their summits.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "bayeslin/detail/noise/form_search.hpp"
#include "bayeslin/detail/noise/shared_fit.hpp"
#include "bayeslin/detail/noise/spread_fit.hpp"
#include "bayeslin/detail/noise/weighted_fit.hpp"

namespace bayeslin::detail {

class SpreadSearch {
 public:
  SpreadSearch(const NoiseProblem& problem, const NoiseTerms& terms) : problem_(problem), terms_(terms) {
    if (terms.has_shared() && !terms.tails) even_.emplace(problem, terms);
  }

  /// The spread scales each row's own noise. That alone would take the high stretches of a series such as sales for
  /// noise, so `Regression` has it scale the steps of the series too, if the evidence favours that.
  [[nodiscard]] Estimate best() {
    std::optional<Estimate> found = climb();
    const SpreadFailure first = failure_;
    const Real left_by_first = own_squares_;
    is_paced_ = problem_.averaged && can_pace();
    std::optional<Estimate> paced = is_paced_ ? climb() : std::nullopt;
    if (paced && (!found || (paced->log_evidence() > found->log_evidence() + 1 && !passes_over(left_by_first))))
      return std::move(*paced);
    if (!found) first.refuse(problem_, rounding_);
    return std::move(*found);
  }

 private:
  /// Whether a series has terms that linger, and none of a size that the user has fixed.
  [[nodiscard]] bool can_pace() const {
    if (!terms_.series) return false;
    const auto [least, most] =
        std::minmax_element(terms_.series->variances.begin() + 1, terms_.series->variances.end());
    return *least < 0 && *most <= 0;
  }

  /// Whether the latest fit takes for noise a good part of y which another, that leaves so few `squares`, follows.
  /// A paced series does so with a step after a level stretch, from which it has learned that it hardly drifts.
  [[nodiscard]] bool passes_over(Real squares) const {
    if (own_squares_ <= 3 * squares) return false;
    const Real at_mean_weight = problem_.learn().noise.variance * problem_.plain.count / problem_.plain.weight_sum();
    return own_squares_ > 0.05L * problem_.plain.count * at_mean_weight;
  }

  [[nodiscard]] std::optional<Estimate> climb() {
    return terms_.spread->expand == nullptr ? by_fitted_value() : by_inputs();
  }

  [[nodiscard]] std::optional<Estimate> by_inputs() {
    const std::unique_ptr<InnerFit> first = start();
    SpreadFit from_even(problem_, rounding_, *terms_.spread, *first);
    std::optional<Estimate> best = result_of(from_even, *terms_.spread);
    // A few quiet rows that the curve has missed pass for noisy ones, so the highest evidence may lie at another
    // summit.
    if (!best || problem_.averaged || problem_.plain.count > 200) return best;
    for (const double swing : {-4.0, 4.0}) {
      std::optional<Estimate> other =
          SpreadFit(problem_, rounding_, *terms_.spread, *start()).result_from(from_even, swing);
      if (other && other->log_evidence() > best->log_evidence() + 0.1L) best = std::move(other);
    }
    return best;
  }

  /// It follows the fitted value under even noise first, and then that of the fit which this gives. A form that is
  /// anchored at one end moves the fit there, and so takes a third round.
  [[nodiscard]] std::optional<Estimate> by_fitted_value() {
    std::unique_ptr<InnerFit> inner = start();
    FittedValue value = value_of(*inner, inner->residuals(), List<double>(problem_.rows.count));
    for (int round = 1;; ++round) {
      const SpreadBasis basis = value.tabulated_basis(problem_);
      SpreadFit fit(problem_, rounding_, basis, *inner);
      if (round >= (value.form.side == 0 ? 2 : 3)) {
        std::optional<Estimate> found = result_of(fit, basis);
        if (found && found->learned.log_evidence) *found->learned.log_evidence -= value.form.cost;
        return found;
      }
      if (!fit.rehearse()) {
        failure_ = fit.failure();
        return std::nullopt;
      }
      value = value_of(*inner, fit.residuals(), fit.eta());
      inner = start();
    }
  }

  /// A fit under even noise.
  [[nodiscard]] std::unique_ptr<InnerFit> start() const {
    if (terms_.has_shared() || terms_.tails) return shared_start();
    return std::make_unique<WeightedFit>(problem_);
  }

  [[nodiscard]] std::unique_ptr<SharedFit> shared_start() const {
    auto fit = even_ ? std::make_unique<SharedFit>(*even_) : std::make_unique<SharedFit>(problem_, terms_);
    if (is_paced_) fit->pace();
    return fit;
  }

  /// With the arguments of `FormSearch`. The highest evidence keeps the plain form.
  [[nodiscard]] FittedValue value_of(const InnerFit& inner, const List<Residual>& residuals,
                                     const List<double>& eta) const {
    FittedValue value = FittedValue::of(problem_, inner, residuals);
    if (problem_.averaged) value.form = FormSearch::best(problem_, value, residuals, eta);
    value.form.soften(value.blur);
    return value;
  }

  /// Student noise can take a small, noisy level for one good row among blunders. So there is a second climb that
  /// trusts such rows. Its intervals are the wider, and it stands unless the evidence is clearly against it.
  [[nodiscard]] std::optional<Estimate> result_of(SpreadFit& fit, const SpreadBasis& basis) {
    std::optional<Estimate> found = fit.result();
    failure_ = fit.failure();
    if (found && terms_.series) own_squares_ = fit.own_squares();
    const List<Index> crowded = found && terms_.tails ? fit.crowded_outliers() : List<Index>();
    if (crowded.empty()) return found;
    const std::unique_ptr<SharedFit> trusting = shared_start();
    trusting->trust(crowded);
    SpreadFit second(problem_, rounding_, basis, *trusting);
    std::optional<Estimate> other = second.climb();
    if (!other || !second.are_noisy(crowded)) return found;  // Otherwise the curve has only bent to them.
    const Real clearly = problem_.averaged ? 3 : 0;
    return other->log_evidence() > found->log_evidence() - clearly ? std::move(other) : std::move(found);
  }

  const NoiseProblem& problem_;
  const NoiseTerms& terms_;
  HiddenNoise rounding_{problem_};
  std::optional<SharedFit> even_;  // The start of every climb, if it can be copied.
  bool is_paced_ = false;          // In the climb that is under way,
  SpreadFailure failure_;          // why that gave nothing,
  Real own_squares_ = 0;           // or what `SpreadFit` says of its fit.
};

#if BAYESLIN_BODIES

BAYESLIN_DECL Estimate learn_spread(const NoiseProblem& problem, const NoiseTerms& terms) {
  return SpreadSearch(problem, terms).best();
}

#endif

}  // namespace bayeslin::detail
