/// @file
/// A curve read backwards: the input that gave a reading.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>
#include <utility>
#include <vector>

#include "bayeslin/detail/checks/inversion.hpp"
#include "bayeslin/inference/constraints.hpp"
#include "bayeslin/inference/reading.hpp"

namespace bayeslin {

/// What `inverse_predict` finds.
template <class Scalar = double>
class InversePrediction {
 public:
  /// Each input in the range at which the curve equals the reading, in order.
  [[nodiscard]] std::vector<Scalar> crossings() const { return {state_->crossings.begin(), state_->crossings.end()}; }

  /// The only one of those. The members below throw when this does.
  /// @throws std::domain_error if there is none, or there are several.
  [[nodiscard]] Scalar value() const { return static_cast<Scalar>(state_->only_crossing()); }

  /// That of `value()`, from the reading's noise and the doubt about the curve, by the GUM's law of propagation.
  [[nodiscard]] Scalar standard_uncertainty() const { return static_cast<Scalar>(state_->standard_uncertainty()); }

  /// The effective ones of that uncertainty. They are infinite if all the noise was given.
  [[nodiscard]] Scalar degrees_of_freedom() const {
    return static_cast<Scalar>(state_->expected(state_->only_crossing()).both.dof);
  }

  /// From the least to the greatest input whose prediction interval holds the reading, but for those where it does so
  /// only because the noise there is far larger. An end is infinite if the range holds no bound on that side, as when
  /// the curve is nearly level.
  [[nodiscard]] Interval<Scalar> interval(Scalar level) const {
    const auto [lower, upper] = state_->interval(level);
    return {static_cast<Scalar>(lower), static_cast<Scalar>(upper)};
  }

 private:
  friend detail::Access;

  explicit InversePrediction(detail::Inversion state) : state_(std::move(state)) {}

  detail::Owned<detail::Inversion> state_;
};

namespace detail {

/// A curve, as `inverse_predict` needs it.
template <class Scalar>
struct Calibration {
  std::function<PointPrediction<Scalar>(const Vector<double>&)> predict;
  std::function<Scalar(const Vector<double>&)> mean;
  Layout layout;
  Index inputs;
  Real size = 0;                // That of a typical y, if it is known.
  bool has_known_part = false;  // Whether rows had a noise of their own, which a prediction lacks.
  bool is_weighted = false;
  bool noise_varies = false;
  std::function<Real(const Vector<double>&)> more_doubt{};  // A variance that the curve's lacks.
};

template <class Basis>
Calibration<typename Basis::Scalar> calibration_of(const UncertainFit<Basis>& fit) {
  const Estimate& estimate = Access::state(fit).brief();
  const Posterior& posterior = estimate.posterior;
  const LearnedNoise* noise = estimate.learned_noise.get();
  const Moments& plain = noise != nullptr ? noise->plain : posterior.sums();
  const Real weight = (std::max)(posterior.sums().weight_sum(), (std::numeric_limits<Real>::min)());
  const bool all_known = noise != nullptr && noise->is_given && noise->has(detail::NoiseKind::known);
  const Real unevenness =
      std::abs(plain.log_weight_sum) + (estimate.wide ? 0 : std::abs(plain.weight_sum() - plain.count));
  return {[fit](const Vector<double>& x) { return fit.predict_one(x); },
          [fit](const Vector<double>& x) { return fit.predict_mean(x.transpose())(0); },
          layout_of(fit.basis()),
          (std::max)(fit.basis().input_size(), noise != nullptr ? noise->inputs : 0),
          std::sqrt(posterior.product(posterior.y(), posterior.y()) / weight),
          noise != nullptr && noise->has(detail::NoiseKind::known),
          !all_known && unevenness > 1e-9L * plain.count,
          noise != nullptr && noise->has(detail::NoiseKind::varying)};
}

/// The constraints that bind would not have bound other rows, so the doubt about the curve is that of the free fit.
template <class Basis>
Calibration<typename Basis::Scalar> calibration_of(const BoundedFit<Basis>& fit) {
  const char* where = "inverse_predict";
  const Estimate& bounded = Access::state(fit).estimate();
  if (bounded.assumptions.noise == Assumptions::NoiseIs::unstated)
    refuse_shape(where, {"a ridge fit has no noise; use Regression"});
  auto result = calibration_of(Access::make<ConstrainedFit<Basis>>(Where(where), fit.basis(), Estimate(bounded)));
  const Posterior free = bounded.assumptions.estimate(where, bounded.posterior.own_sums()).posterior;
  const PredictorState<Basis> wider{fit.basis(), {where, free, bounded.noise}};
  result.more_doubt = [wider, narrower = Access::state(fit).predictor(), where](const Vector<double>& x) {
    const Vector<double> own = x.head(wider.basis.input_size());
    return square(Real{wider.predict_one(where, own).standard_error()}) -
           square(Real{narrower.predict_one(where, own).standard_error()});
  };
  return result;
}

template <class Basis>
Calibration<typename Basis::Scalar> calibration_of(const Predictor<Basis>& predictor) {
  const PredictorState<Basis>& state = Access::state(predictor);
  return {[predictor](const Vector<double>& x) { return predictor.predict_one(x); },
          [predictor](const Vector<double>& x) { return predictor.predict_mean(x.transpose())(0); },
          layout_of(state.basis),
          state.basis.input_size(),
          std::abs(state.form.level),
          state.form.has_known_part,
          !state.form.has_known_part};
}

template <class Scalar>
InversePrediction<Scalar> invert(const Calibration<Scalar>& curve, const Reading& given, double from, double to,
                                 const List<double>& at, Index input) {
  const char* where = "inverse_predict";
  const auto& reading = Access::state(given);
  check_domain(where, from, to);
  if (at.size() != curve.inputs)
    refuse_shape(where, {"the fit takes ", curve.inputs, " inputs, but was given ", at.size(),
                         "; after the range, give a point that has them all, and the column that is sought"});
  if (input < 0 || input >= at.size())
    refuse_shape(where, {"input is ", input, " but the inputs are 0 to ", at.size() - 1});
  if (reading.noise == 0 && curve.has_known_part)
    refuse_shape(where, {"the rows had known uncertainties, which say nothing of a new reading's; give ",
                         "Reading(y).with_noise(StdDev{u})"});
  if ((reading.noise == 0 || curve.has_known_part) && !reading.weight && curve.is_weighted)
    refuse_shape(where,
                 {"the rows may have had weights, so the noise of a new reading is not known; give ",
                  "Reading(y).with_weight(w)", curve.has_known_part ? " too" : " or Reading(y).with_noise(StdDev{u})"});
  const auto point = [at, input](double x) {
    Vector<double> all = Vector<double>::Map(at.data(), at.size());
    all(input) = x;
    return all;
  };
  const auto expected = [curve, reading, point, where](double x) {
    const auto count = static_cast<Real>(reading.count);
    const Real weight = reading.weight ? reading.weight(x) : 1;
    if (is_nan(weight) || weight < 0)
      refuse_value(where, {"the weight at ", x, " is ", weight, " but must not be negative"});
    const bool own_alone = reading.noise > 0 && !curve.has_known_part;
    const Expected found = Expected::of(curve.predict(point(x)), own_alone ? infinity<Real>() : count * weight);
    return found.plus(square(Real{reading.noise}) / count / (std::max)(weight, 1e-100L),
                      curve.more_doubt ? curve.more_doubt(point(x)) : 0);
  };
  const Real rounding = 64 * std::max<Real>(epsilon<Scalar>, epsilon<double>) * (std::abs(reading.y) + curve.size);
  Inversion result{[mean = curve.mean, point](double x) { return static_cast<double>(mean(point(x))); },
                   expected,
                   reading.y,
                   from,
                   to,
                   static_cast<double>(rounding),
                   (reading.noise == 0 && curve.noise_varies) || reading.weight,
                   search_grid(curve.layout, from, to)};
  result.cross(where);
  return Access::make<InversePrediction<Scalar>>(std::move(result));
}

}  // namespace detail

/// The value of column `input`, between `from` and `to`, that gave a reading. The other inputs are as in the point
/// `at`, and include those that the noise reads. `fit` is any fit with error bars, a `BoundedFit` or a `Predictor`.
/// @throws std::invalid_argument if neither the fit nor the reading knows the reading's noise.
template <class Fit, class Point = detail::Braces>
[[nodiscard]] InversePrediction<typename Fit::Scalar> inverse_predict(const Fit& fit, const Reading& reading,
                                                                      double from, double to, const Point& at,
                                                                      Index input) {
  const auto& point = detail::as_matrix(at);
  return detail::invert(detail::calibration_of(fit), reading, from, to,
                        detail::entries_of<double>("inverse_predict", "at", point, point.size()), input);
}

/// The same for a fit of one input.
template <class Fit>
[[nodiscard]] InversePrediction<typename Fit::Scalar> inverse_predict(const Fit& fit, const Reading& reading,
                                                                      double from, double to) {
  return detail::invert(detail::calibration_of(fit), reading, from, to, detail::List<double>(1), 0);
}

/// The same for a reading `y` that has the fit's own noise. If `y` is the mean of several readings, say how many.
template <class Fit>
[[nodiscard]] InversePrediction<typename Fit::Scalar> inverse_predict(const Fit& fit, double y, double from, double to,
                                                                      Index readings = 1) {
  return inverse_predict(fit, Reading(y, readings), from, to);
}

/// The same for the mean of these readings of one input.
template <class Fit, class Y, detail::IfData<Y> = 0>
[[nodiscard]] InversePrediction<typename Fit::Scalar> inverse_predict(const Fit& fit, const Y& y, double from,
                                                                      double to) {
  return inverse_predict(fit, Reading(y), from, to);
}

}  // namespace bayeslin
