// Predictive distributions, with their two kinds of uncertainty apart.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "bayeslin/detail/core/access.hpp"
#include "bayeslin/detail/core/checks.hpp"
#include "bayeslin/detail/core/reals.hpp"
#include "bayeslin/detail/special/standard_t.hpp"

namespace bayeslin {
namespace detail {

/// How many scales either side of its centre hold `level` of a Student-t, or of a Gaussian if `dof` is infinite.
template <class Scalar>
Scalar half_width(Where where, Scalar level, Scalar dof) {
  using T = AtLeastDouble<Scalar>;
  check_level(where, level);
  return static_cast<Scalar>(-t_quantile<T>((1 - T{level}) / 2, dof));
}

template <class Scalar>
Scalar predictive_log_pdf(Where where, Scalar y, Scalar mean, Scalar variance, Scalar dof) {
  using T = AtLeastDouble<Scalar>;
  if (variance == 0) refuse_value(where, {"the variance is 0, as the fit is exact, so there is no density"});
  const T scale = std::sqrt(T{variance});
  return static_cast<Scalar>(t_log_pdf<T>((T{y} - T{mean}) / scale, dof) - std::log(scale));
}

template <class Scalar>
Scalar weighted_noise(const char* name, Scalar variance, Real weight) {
  const char* where = "Prediction::weighted";
  check_positive(where, name, weight);
  return narrow<Scalar>(where, "the noise variance over the weight", variance / weight);
}

/// The variance of a Student-t that has this squared scale.
template <class Scalar>
Scalar t_variance(Scalar squared_scale, Scalar dof) {
  if (!is_finite(dof) || squared_scale == 0) return squared_scale;
  return dof > 2 ? squared_scale * (dof / (dof - 2)) : infinity<Scalar>();
}

/// `epistemic` and `aleatoric` are squared scales, as is `by_row`.
template <class Scalar>
struct PredictionState {
  Vector<Scalar> mean{};
  Vector<Scalar> epistemic{};
  Scalar aleatoric = 0;
  Scalar dof = infinity<Scalar>();
  Vector<Scalar> by_row{};  // The noise variances, if they differ.
  Scalar curve_dof = 0;     // Those of the curve, if they are more than `dof`, as under heavy-tailed noise.
};

}  // namespace detail

/// The predictive distribution at one input: Gaussian, or Student-t if `degrees_of_freedom()` is finite.
/// Variances are those of the distribution, and so are infinite at 2 degrees of freedom or fewer. Scales never are.
template <class Scalar = double>
class PointPrediction {
 public:
  /// The expected target.
  [[nodiscard]] Scalar mean() const { return mean_; }
  /// The variance of the curve, which more data would shrink.
  [[nodiscard]] Scalar epistemic_variance() const { return detail::t_variance(epistemic_, curve_dof_); }
  /// The variance of the noise in a new observation, which they would not. Its weight is 1, unless `weighted` says
  /// otherwise.
  [[nodiscard]] Scalar aleatoric_variance() const {
    if (curve_dof_ == dof_) return detail::t_variance(aleatoric_, dof_);
    return dof_ > 2 ? variance() - epistemic_variance() : variance();
  }
  /// The sum of the two.
  [[nodiscard]] Scalar variance() const { return detail::t_variance(epistemic_ + aleatoric_, dof_); }
  /// The square root of `variance()`.
  [[nodiscard]] Scalar std_dev() const { return std::sqrt(variance()); }
  /// The scale of the Student-t, which `interval` multiplies by a quantile. For a Gaussian it is `std_dev()`.
  [[nodiscard]] Scalar scale() const { return std::sqrt(epistemic_ + aleatoric_); }
  /// The same for the curve alone and `mean_interval`: R's `se.fit`.
  [[nodiscard]] Scalar standard_error() const { return std::sqrt(epistemic_); }
  /// Infinite for a Gaussian.
  [[nodiscard]] Scalar degrees_of_freedom() const { return dof_; }

  /// The distribution of a new observation whose noise variance is this one's over `weight`.
  /// @throws std::domain_error unless the weight is positive.
  [[nodiscard]] PointPrediction weighted(Scalar weight) const {
    return {mean_, epistemic_, detail::weighted_noise("weight", aleatoric_, weight), dof_, curve_dof_};
  }

  /// The central interval that holds a new observation with probability `level`.
  [[nodiscard]] Interval<Scalar> interval(Scalar level) const {
    return about_mean("Prediction::interval", level, scale(), dof_);
  }
  /// The central interval that holds the curve itself with probability `level`.
  [[nodiscard]] Interval<Scalar> mean_interval(Scalar level) const {
    return about_mean("Prediction::mean_interval", level, standard_error(), curve_dof_);
  }

  /// The log-density of observing `y`.
  [[nodiscard]] Scalar log_pdf(Scalar y) const {
    detail::check_not_nan("Prediction::log_pdf", "y", y);
    return detail::predictive_log_pdf("Prediction::log_pdf", y, mean_, epistemic_ + aleatoric_, dof_);
  }

 private:
  friend detail::Access;
  PointPrediction(Scalar mean, Scalar epistemic, Scalar aleatoric, Scalar dof, Scalar curve_dof = 0)
      : mean_(mean), epistemic_(epistemic), aleatoric_(aleatoric), dof_(dof), curve_dof_((std::max)(dof, curve_dof)) {}

  [[nodiscard]] Interval<Scalar> about_mean(const char* where, Scalar level, Scalar spread, Scalar dof) const {
    const Scalar half = detail::half_width(where, level, dof) * spread;
    return {mean_ - half, mean_ + half};
  }

  Scalar mean_;
  Scalar epistemic_;  // This and the next are squared scales.
  Scalar aleatoric_;
  Scalar dof_;
  Scalar curve_dof_;
};

/// The predictive distributions at many inputs, each on its own. The accessors are those of `PointPrediction`.
template <class Scalar = double>
class Prediction {
 public:
  /// Of no inputs: storage for `fit.predict(x, prediction)` to fill.
  Prediction() = default;

  /// The number of inputs.
  [[nodiscard]] Index size() const { return state_.mean.size(); }

  /// The expected targets.
  [[nodiscard]] const Vector<Scalar>& mean() const& { return state_.mean; }
  /// The same from a temporary, by value.
  [[nodiscard]] Vector<Scalar> mean() && { return std::move(state_.mean); }
  /// The variances of the curve.
  [[nodiscard]] Vector<Scalar> epistemic_variance() const { return of_points(&Point::epistemic_variance); }
  /// The variances of the noise.
  [[nodiscard]] Vector<Scalar> aleatoric_variance() const { return of_points(&Point::aleatoric_variance); }
  /// The sums of the two.
  [[nodiscard]] Vector<Scalar> variance() const { return of_points(&Point::variance); }
  /// The square roots of `variance()`.
  [[nodiscard]] Vector<Scalar> std_dev() const { return of_points(&Point::std_dev); }
  /// The scales of the Student-t distributions.
  [[nodiscard]] Vector<Scalar> scale() const { return of_points(&Point::scale); }
  /// The same for the curve alone.
  [[nodiscard]] Vector<Scalar> standard_error() const { return of_points(&Point::standard_error); }
  /// Infinite for Gaussians.
  [[nodiscard]] Scalar degrees_of_freedom() const { return state_.dof; }

  /// The distributions of new observations whose noise variances are these over `weights`.
  /// @throws std::domain_error unless every weight is positive.
  template <class Values, detail::IfData<Values> = 0>
  [[nodiscard]] Prediction weighted(const Values& weights) const {
    const detail::Reals given =
        detail::entries_of("Prediction::weighted", "weights", detail::as_matrix(weights), size());
    Prediction result = *this;
    result.state_.by_row = each([&](Index i) { return detail::weighted_noise("a weight", noise(i), given[i]); });
    return result;
  }

  /// The central intervals that hold new observations with probability `level`.
  [[nodiscard]] Interval<Vector<Scalar>> interval(Scalar level) const {
    return about_mean("Prediction::interval", level, scale(), state_.dof);
  }
  /// The central intervals that hold the curve itself with probability `level`, point by point.
  [[nodiscard]] Interval<Vector<Scalar>> mean_interval(Scalar level) const {
    return about_mean("Prediction::mean_interval", level, standard_error(), (std::max)(state_.dof, state_.curve_dof));
  }

  /// The log-density of observing each entry of `y`.
  template <class Y, detail::IfData<Y> = 0>
  [[nodiscard]] Vector<Scalar> log_pdf(const Y& y) const {
    const char* where = "Prediction::log_pdf";
    const detail::List<Scalar> given = detail::entries_of<Scalar>(where, "y", detail::as_matrix(y), size());
    return each([&](Index i) {
      if (detail::is_nan(given[i])) detail::refuse_value(where, {"y(", i, ") is NaN"});
      return detail::predictive_log_pdf(where, given[i], state_.mean(i), total(i), state_.dof);
    });
  }

 private:
  friend detail::Access;

  using Point = PointPrediction<Scalar>;

  explicit Prediction(detail::PredictionState<Scalar> state) : state_(std::move(state)) {}

  [[nodiscard]] Scalar noise(Index i) const { return state_.by_row.size() > 0 ? state_.by_row(i) : state_.aleatoric; }
  [[nodiscard]] Scalar total(Index i) const { return state_.epistemic(i) + noise(i); }

  template <class Value>
  [[nodiscard]] Vector<Scalar> each(const Value& value) const {
    Vector<Scalar> result(size());
    for (Index i = 0; i < size(); ++i) result(i) = value(i);
    return result;
  }

  [[nodiscard]] BAYESLIN_INLINE Vector<Scalar> of_points(Scalar (Point::*member)() const) const {
    return each([this, member](Index i) {
      const auto point =
          detail::Access::make<Point>(state_.mean(i), state_.epistemic(i), noise(i), state_.dof, state_.curve_dof);
      return (point.*member)();
    });
  }

  [[nodiscard]] Interval<Vector<Scalar>> about_mean(const char* where, Scalar level, Vector<Scalar> scales,
                                                    Scalar dof) const {
    scales *= detail::half_width(where, level, dof);
    return {state_.mean - scales, state_.mean + scales};
  }

  detail::PredictionState<Scalar> state_;
};

}  // namespace bayeslin
