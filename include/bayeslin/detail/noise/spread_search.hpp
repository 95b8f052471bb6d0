// The climbs by which a varying noise is learned, and the choice among their summits.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "bayeslin/detail/noise/dither.hpp"
#include "bayeslin/detail/noise/form_search.hpp"
#include "bayeslin/detail/noise/gain_scale.hpp"
#include "bayeslin/detail/noise/gain_search.hpp"
#include "bayeslin/detail/noise/shared_fit.hpp"
#include "bayeslin/detail/noise/spread_fit.hpp"
#include "bayeslin/detail/noise/weighted_fit.hpp"

namespace bayeslin::detail {

class SpreadSearch {
 public:
  SpreadSearch(const NoiseProblem& problem, const NoiseTerms& terms) : problem_(problem), terms_(terms) {
    if (terms.has_shared() && !terms.tails) even_ = SharedFit(problem, terms).start();
    if (!even_ || !can_reach_series() || even_->climb.started_exact()) return;
    SharedClimb& climb = even_->climb;
    climb.changes.shifts = dither(problem, rounding_, climb.process->rows().table);
    if (!climb.changes.shifts.empty()) climb.move_on();
  }

  /// The spread scales each row's own noise. That alone would take the high stretches of a series such as sales for
  /// noise, so `Regression` has it reach the lingering terms too, if the evidence favours that.
  [[nodiscard]] Estimate best() const {
    Outcome found = climb({});
    if (can_reach_series()) found = through_series(std::move(found));
    if (!found.fit) found.failure.refuse(problem_, rounding_);
    return std::move(*found.fit);
  }

 private:
  /// What grows with the spread, beside the rows' own noise.
  struct Reach {
    bool steps = false;                       // Those of a series, by `Paces`;
    const GainSearch::Start* gain = nullptr;  // and the level that they have reached.
    bool reprieved = false;                   // Whether Student noise starts again for that.
  };

  struct Outcome {
    std::optional<Estimate> fit;
    SpreadFailure failure;  // Why there is none.
    Real own_squares = 0;   // As `InnerFit` has them, where fits are to be compared.
  };

  struct Gained {
    GainSearch::Choices gains;
    Outcome alone;  // With the best of those, and no other spread.
    bool reprieved = false;
  };

  /// Under even noise, Student noise takes the loud rows of a gain for bad ones. If it fades many, the search is
  /// therefore made with their full weight too, and that stands unless the evidence is clearly against it.
  [[nodiscard]] Gained best_gain() const {
    const auto from = [&](SharedFit& even, bool reprieved) {
      Gained found{GainSearch::run(even.climb()), {}, reprieved};
      if (found.gains.best) found.alone = with_gain(even, *found.gains.best, found.gains.best->cost);
      return found;
    };
    const std::unique_ptr<SharedFit> even = shared_start({});
    const bool fades_many = even->climb().faded_share() > 0.05;
    Gained first = from(*even, false);
    Gained second = fades_many ? from(*shared_start({false, nullptr, true}), true) : Gained();
    return std::move(is_above(second.alone, first.alone, -5) ? second : first);
  }

  /// A gain is tried alone, and kept under the paces if it beats the `plain` fit. Paces also follow what the basis does
  /// not know of the level, so a gain that can have them stays alone only if it is then clearly the better.
  [[nodiscard]] Outcome through_series(Outcome plain) const {
    auto [gains, alone, reprieved] = can_have_gain() ? best_gain() : Gained();
    if (!beats(alone, plain, 0)) return better(climb({true}), std::move(plain), 1);
    const GainSearch::Found* kept = gains.pacable ? &*gains.pacable : nullptr;
    const bool vanishes = gains.best->gain.vanishes_among_rows();
    Outcome paced = climb({true, kept, kept != nullptr && reprieved});
    if (terms_.spread->expand != nullptr) {  // The spread is the user's, which a gain alone does not have.
      if (vanishes) plain = better(climb({false, &*gains.best, reprieved}), std::move(plain), 0);
      return better(std::move(paced), std::move(plain), 1);
    }
    if (gains.best->gain.goes_with_weights(problem_.rows, problem_.plain.origins)) {  // What those leave is no line.
      Outcome curved = climb({false, gains.best->with_offset ? &*gains.best->with_offset : &*gains.best, reprieved});
      if (curved.fit) return better(std::move(paced), std::move(curved), 1);
    }
    // Rows at which a gain is next to 0 would be known all but exactly, though an offset may drift unseen. So there is
    // one in any case, unless the paces are what matters: it would then take a part of the drift from the loud rows.
    // Under paces, a spread learns from the whole miss of a row. If a steep gain explains that, the spread stays even,
    // and gives the loud rows the noise of the quiet ones.
    const bool hides_own_noise = gains.best->gain.is_mostly_quiet() || 30 * paced.own_squares < alone.own_squares;
    if (!beats(paced, alone, hides_own_noise ? 5 : vanishes ? 1 : -5)) {
      const auto& other = gains.best->with_offset;
      return other ? as_caution(with_gain(*shared_start({false, nullptr, reprieved}), *other, 0), std::move(alone))
                   : std::move(alone);
    }
    if (kept == nullptr || !kept->with_offset || beats(paced, alone, 0)) return paced;
    return as_caution(climb({true, &*kept->with_offset, reprieved}), std::move(paced));
  }

  /// A `wider` fit stands for one that the rows favour, and so has its evidence.
  [[nodiscard]] static Outcome as_caution(Outcome wider, Outcome favoured) {
    if (!wider.fit) return favoured;
    wider.fit->learned.log_evidence = favoured.fit->learned.log_evidence;
    return wider;
  }

  [[nodiscard]] Outcome better(Outcome one, Outcome other, Real margin) const {
    return std::move(beats(one, other, margin) ? one : other);
  }

  [[nodiscard]] bool beats(const Outcome& one, const Outcome& other, Real margin) const {
    return is_above(one, other, margin) && !(other.fit && passes_over(one, other));
  }

  /// In log evidence. Any fit is above none.
  [[nodiscard]] static bool is_above(const Outcome& one, const Outcome& other, Real margin) {
    return one.fit && (!other.fit || one.fit->log_evidence() > other.fit->log_evidence() + margin);
  }

  /// Whether a series has terms that linger, and none of a size that the user has fixed.
  [[nodiscard]] bool can_reach_series() const {
    if (!problem_.averaged || !terms_.series) return false;
    const auto [least, most] =
        std::minmax_element(terms_.series->variances.begin() + 1, terms_.series->variances.end());
    return *least < 0 && *most <= 0;
  }

  /// It takes a basis that is more than a constant. It must neither explain away a stray, nor bring Student noise to
  /// refuse a floor that it has borne so far.
  [[nodiscard]] bool can_have_gain() const {
    const Readings& readings = rounding_.readings();
    if (readings.stray || (terms_.tails && readings.has_a_floor())) return false;
    return problem_.plain.features() > 1 || problem_.plain.layout->constant.empty();
  }

  /// Whether one fit takes for noise a good part of y which an `other` follows. A paced series does so with a step
  /// after a level stretch, from which it has learned that it hardly drifts.
  [[nodiscard]] bool passes_over(const Outcome& one, const Outcome& other) const {
    if (one.own_squares <= 3 * other.own_squares) return false;
    const Real at_mean_weight = problem_.learn().noise.variance * problem_.plain.count / problem_.plain.weight_sum();
    return one.own_squares > 0.05L * problem_.plain.count * at_mean_weight;
  }

  [[nodiscard]] Outcome with_gain(SharedFit& fit, const GainSearch::Start& found, Real cost) const {
    const List<double> factors = found.gain.factors(problem_.rows, problem_.plain.origins);
    fit.amplify(found.gain, found.theta, factors);
    std::optional<NoiseParts> parts = fit.finish(factors, 0, -cost);
    if (!parts) return {};
    parts->scales.insert(parts->scales.begin(), share_unseen<const GainScale>(found.gain, problem_.plain.origins));
    return {problem_.finished(*fit.fit, std::move(*parts)), {}, fit.own_squares()};
  }

  [[nodiscard]] Outcome climb(Reach reach) const {
    Outcome found = terms_.spread->expand == nullptr ? by_fitted_value(reach) : by_inputs(reach);
    if (found.fit && reach.gain != nullptr) *found.fit->learned.log_evidence -= GainSearch::cost;
    return found;
  }

  [[nodiscard]] Outcome by_inputs(Reach reach) const {
    const std::unique_ptr<InnerFit> first = start(reach);
    SpreadFit from_even(problem_, rounding_, *terms_.spread, *first);
    Outcome best = result_of(from_even, *terms_.spread, reach);
    // A few quiet rows that the curve has missed pass for noisy ones, so the highest evidence may lie at another
    // summit.
    if (!best.fit || problem_.averaged || problem_.plain.count > 200) return best;
    for (const double swing : {-4.0, 4.0}) {
      std::optional<Estimate> other =
          SpreadFit(problem_, rounding_, *terms_.spread, *start(reach)).result_from(from_even, swing);
      if (other && other->log_evidence() > best.fit->log_evidence() + 0.1L) best.fit = std::move(other);
    }
    return best;
  }

  /// It follows the fitted value under even noise first, and then that of the fit which this gives. A form that is
  /// anchored at one end moves the fit there, and so takes a third round.
  [[nodiscard]] Outcome by_fitted_value(Reach reach) const {
    std::unique_ptr<InnerFit> inner = start(reach);
    FittedValue value = value_of(*inner, inner->residuals(), List<double>(problem_.rows.count));
    for (int round = 1;; ++round) {
      const SpreadBasis basis = value.tabulated_basis(problem_);
      SpreadFit fit(problem_, rounding_, basis, *inner);
      if (round >= (value.form.side == 0 ? 2 : 3)) {
        Outcome found = result_of(fit, basis, reach);
        if (found.fit && found.fit->learned.log_evidence) *found.fit->learned.log_evidence -= value.form.cost;
        return found;
      }
      if (!fit.rehearse()) return {std::nullopt, fit.failure()};
      value = value_of(*inner, fit.residuals(), fit.eta());
      inner = start(reach);
    }
  }

  /// A fit under even noise.
  [[nodiscard]] std::unique_ptr<InnerFit> start(Reach reach) const {
    if (terms_.has_shared() || terms_.tails) return shared_start(reach);
    return std::make_unique<WeightedFit>(problem_);
  }

  [[nodiscard]] std::unique_ptr<SharedFit> shared_start(Reach reach) const {
    auto fit = even_ ? std::make_unique<SharedFit>(problem_, *even_) : std::make_unique<SharedFit>(problem_, terms_);
    if (problem_.averaged && terms_.has_shared() && !terms_.series && terms_.spread->expand == nullptr) fit->hold();
    if (reach.steps) fit->pace();
    if (reach.reprieved) fit->reprieve();
    if (reach.gain != nullptr) fit->amplify(reach.gain->gain, reach.gain->theta, {});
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
  [[nodiscard]] Outcome result_of(SpreadFit& fit, const SpreadBasis& basis, Reach reach) const {
    Outcome found = outcome_of(fit.result(), fit);
    const List<Index> crowded = found.fit && terms_.tails ? fit.crowded_outliers() : List<Index>();
    if (crowded.empty()) return found;
    const std::unique_ptr<SharedFit> trusting = shared_start(reach);
    trusting->trust(crowded);
    SpreadFit second(problem_, rounding_, basis, *trusting);
    Outcome other = outcome_of(second.climb(), second);
    if (!other.fit || !second.are_noisy(crowded)) return found;  // Otherwise the curve has only bent to them.
    const Real clearly = problem_.averaged ? 3 : 0;
    return std::move(is_above(other, found, -clearly) ? other : found);
  }

  [[nodiscard]] Outcome outcome_of(std::optional<Estimate> found, const SpreadFit& by) const {
    const Real squares = found && can_reach_series() ? by.inner_fit().own_squares() : 0;
    return {std::move(found), by.failure(), squares};
  }

  const NoiseProblem& problem_;
  const NoiseTerms& terms_;
  HiddenNoise rounding_{problem_};
  std::optional<SharedFit::Start> even_;  // That of every climb, unless Student noise must start afresh.
};

#if BAYESLIN_BODIES

BAYESLIN_DECL Estimate learn_spread(const NoiseProblem& problem, const NoiseTerms& terms) {
  return SpreadSearch(problem, terms).best();
}

#endif

}  // namespace bayeslin::detail
