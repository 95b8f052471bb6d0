// Predictive distributions, with their two kinds of uncertainty apart.
#pragma once

#include <algorithm>
#include <cmath>
#include <iosfwd>
#include <utility>

#include "bayeslin/detail/core/access.hpp"
#include "bayeslin/detail/core/checks.hpp"
#include "bayeslin/detail/core/reals.hpp"
#include "bayeslin/detail/special/scatter.hpp"
#include "bayeslin/detail/special/standard_t.hpp"

namespace bayeslin {

template <class Scalar>
class PointPrediction;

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

/// The predictions are `points` if there are any. Else the rest has them, with squared scales and one `dof` for all.
template <class Scalar>
struct PredictionState {
  Vector<Scalar> mean{};  // In either case.
  Vector<Scalar> epistemic{};
  Scalar aleatoric = 0;
  Scalar dof = infinity<Scalar>();
  List<PointPrediction<Scalar>> points{};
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
  [[nodiscard]] Scalar epistemic_variance() const { return share_of(curve_, noise_); }
  /// The variance of the noise in a new observation, which they would not. Its weight is 1, unless `weighted` says
  /// otherwise.
  [[nodiscard]] Scalar aleatoric_variance() const { return share_of(noise_, curve_); }
  /// The sum of the two.
  [[nodiscard]] Scalar variance() const { return both_.variance(); }
  /// The square root of `variance()`.
  [[nodiscard]] Scalar std_dev() const { return std::sqrt(variance()); }
  /// The scale of the Student-t, which `interval` multiplies by a quantile. For a Gaussian it is `std_dev()`.
  [[nodiscard]] Scalar scale() const { return std::sqrt(both_.squared_scale); }
  /// The same for the curve alone and `mean_interval`: R's `se.fit`.
  [[nodiscard]] Scalar standard_error() const { return std::sqrt(curve_.squared_scale); }
  /// Infinite for a Gaussian. Under a learned noise they are those that inform this very prediction.
  [[nodiscard]] Scalar degrees_of_freedom() const { return both_.dof; }

  /// The distribution of a new observation whose noise variance is this one's over `weight`.
  /// @throws std::domain_error unless the weight is positive.
  [[nodiscard]] PointPrediction weighted(Scalar weight) const {
    PointPrediction result = *this;
    result.noise_.squared_scale = detail::weighted_noise("a weight", noise_.squared_scale, weight);
    if (noise_.squared_scale == 0) return result;
    const Scalar before = curve_.squared_scale + noise_.squared_scale;
    const Scalar after = curve_.squared_scale + result.noise_.squared_scale;
    // What sets the whole apart from the sum of its parts fades with the noise's share.
    const Scalar kept = std::min<Scalar>(1, result.noise_.squared_scale / after * (before / noise_.squared_scale));
    result.both_.squared_scale = after * (1 + (both_.squared_scale / before - 1) * kept);
    if (both_.dof == curve_.dof && both_.dof == noise_.dof) return result;
    const detail::Real apart = detail::reciprocal_of(both_.dof) - tail_of_parts();
    result.both_.dof = static_cast<Scalar>(detail::dof_from(result.tail_of_parts() + kept * apart));
    return result;
  }

  /// The distribution of a new observation plus `offset`, and plus an independent Gaussian noise of this `variance`,
  /// which may be infinite.
  /// @throws std::domain_error if that is negative, or the offset is not finite.
  [[nodiscard]] PointPrediction plus(Scalar offset, Scalar variance = 0) const {
    detail::check_finite("Prediction::plus", "offset", offset);
    if (!(variance >= 0))
      detail::refuse_value("Prediction::plus", {"variance is ", variance, " but must not be negative"});
    PointPrediction result = *this;
    result.mean_ += offset;
    for (Scatter* part : {&result.noise_, &result.both_}) {  // By Satterthwaite's rule.
      const Scalar growth = part->squared_scale > 0 ? 1 + variance / part->squared_scale : detail::infinity<Scalar>();
      if (variance > 0) *part = {part->squared_scale + variance, part->dof * growth * growth};
    }
    return result;
  }

  /// The central interval that holds a new observation with probability `level`.
  [[nodiscard]] Interval<Scalar> interval(Scalar level) const {
    return about_mean("Prediction::interval", level, both_);
  }

  /// The central interval that holds the curve itself with probability `level`.
  [[nodiscard]] Interval<Scalar> mean_interval(Scalar level) const {
    return about_mean("Prediction::mean_interval", level, curve_);
  }

  /// The log-density of observing `y`.
  [[nodiscard]] Scalar log_pdf(Scalar y) const {
    detail::check_not_nan("Prediction::log_pdf", "y", y);
    return detail::predictive_log_pdf("Prediction::log_pdf", y, mean_, both_.squared_scale, both_.dof);
  }

 private:
  friend detail::Access;
  template <class>
  friend class Prediction;
  using Scatter = detail::Scatter<Scalar>;

  PointPrediction(Scalar mean, Scatter curve, Scatter noise, Scatter both)
      : mean_(mean), curve_(curve), noise_(noise), both_(both) {}

  [[nodiscard]] detail::Real tail_of_parts() const {
    return detail::tail_of_sum({curve_.squared_scale, curve_.dof}, {noise_.squared_scale, noise_.dof});
  }

  /// From squared scales that are multiples of one estimate.
  PointPrediction(Scalar mean, Scalar epistemic, Scalar aleatoric, Scalar dof)
      : PointPrediction(mean, {epistemic, dof}, {aleatoric, dof}, {epistemic + aleatoric, dof}) {}

  /// The part with the lighter tails has its own variance, and the other has the rest.
  [[nodiscard]] Scalar share_of(Scatter part, Scatter other) const {
    if (part.dof >= other.dof || part.squared_scale == 0) return part.variance();
    return both_.dof > 2 && other.dof > 2 ? std::max<Scalar>(variance() - other.variance(), 0)
                                          : detail::infinity<Scalar>();
  }

  [[nodiscard]] Interval<Scalar> about_mean(const char* where, Scalar level, Scatter scatter) const {
    const Scalar half = detail::half_width(where, level, scatter.dof) * std::sqrt(scatter.squared_scale);
    return {mean_ - half, mean_ + half};
  }

  Scalar mean_;
  Scatter curve_;
  Scatter noise_;
  Scatter both_;
};

/// The predictive distributions at many inputs, each on its own. The accessors are those of `PointPrediction`.
template <class Scalar = double>
class Prediction {
 public:
  /// Of no inputs: storage for `fit.predict(x, prediction)` to fill.
  Prediction() = default;

  /// The number of inputs.
  [[nodiscard]] Index size() const { return state_.mean.size(); }

  /// That at input `i`.
  /// @throws std::invalid_argument if there is none.
  [[nodiscard]] PointPrediction<Scalar> operator[](Index i) const {
    if (i < 0 || i >= size())
      detail::refuse_shape("Prediction", {"the index is ", i, " but there are ", size(), " predictions"});
    return point(i);
  }

  /// The expected targets.
  [[nodiscard]] const Vector<Scalar>& mean() const& { return state_.mean; }
  /// The same from a temporary, by value.
  [[nodiscard]] Vector<Scalar> mean() && { return std::move(state_.mean); }
  /// The variances of the curve.
  [[nodiscard]] Vector<Scalar> epistemic_variance() const {
    return each([](const Point& p) { return p.epistemic_variance(); });
  }
  /// The variances of the noise.
  [[nodiscard]] Vector<Scalar> aleatoric_variance() const {
    return each([](const Point& p) { return p.aleatoric_variance(); });
  }
  /// The sums of the two.
  [[nodiscard]] Vector<Scalar> variance() const {
    return each([](const Point& p) { return p.variance(); });
  }
  /// The square roots of `variance()`.
  [[nodiscard]] Vector<Scalar> std_dev() const {
    return each([](const Point& p) { return p.std_dev(); });
  }
  /// The scales of the Student-t distributions.
  [[nodiscard]] Vector<Scalar> scale() const {
    return each([](const Point& p) { return p.scale(); });
  }
  /// The same for the curve alone.
  [[nodiscard]] Vector<Scalar> standard_error() const {
    return each([](const Point& p) { return p.standard_error(); });
  }

  /// Infinite for Gaussians. Under a learned noise each input has its own, and these are the fewest.
  [[nodiscard]] Scalar degrees_of_freedom() const {
    Scalar fewest = state_.points.empty() ? state_.dof : state_.points[0].degrees_of_freedom();
    for (const Point& p : state_.points) fewest = (std::min)(fewest, p.degrees_of_freedom());
    return fewest;
  }

  /// The distributions of new observations whose noise variances are these over `weights`.
  /// @throws std::domain_error unless every weight is positive.
  template <class Values, detail::IfData<Values> = 0>
  [[nodiscard]] Prediction weighted(const Values& weights) const {
    const auto given =
        detail::entries_of<Scalar>("Prediction::weighted", "weights", detail::as_matrix(weights), size());
    detail::PredictionState<Scalar> result{state_.mean, {}, 0, state_.dof};
    for (Index i = 0; i < size(); ++i) {
      if (!detail::is_finite(given[i]) || given[i] <= 0) {
        detail::refuse_value("Prediction::weighted",
                             {"weights(", detail::Place{i}, ") is ", given[i], " but must be positive and finite"});
      }
      result.points.push_back(point(i).weighted(given[i]));
    }
    return Prediction(std::move(result));
  }

  /// The central intervals that hold new observations with probability `level`.
  [[nodiscard]] Interval<Vector<Scalar>> interval(Scalar level) const {
    return about_mean("Prediction::interval", level, &Point::both_);
  }

  /// The central intervals that hold the curve itself with probability `level`, point by point.
  [[nodiscard]] Interval<Vector<Scalar>> mean_interval(Scalar level) const {
    return about_mean("Prediction::mean_interval", level, &Point::curve_);
  }

  /// The log-density of observing each entry of `y`.
  template <class Y, detail::IfData<Y> = 0>
  [[nodiscard]] Vector<Scalar> log_pdf(const Y& y) const {
    const char* where = "Prediction::log_pdf";
    const detail::List<Scalar> given = detail::entries_of<Scalar>(where, "y", detail::as_matrix(y), size());
    Index i = 0;
    return each([&](const Point& p) {
      if (detail::is_nan(given[i]))
        detail::refuse_value(where, {detail::Because::not_finite, "y(", detail::Place{i}, ") is NaN"});
      return p.log_pdf(given[i++]);
    });
  }

 private:
  friend detail::Access;
  using Point = PointPrediction<Scalar>;

  explicit Prediction(detail::PredictionState<Scalar> state) : state_(std::move(state)) {}

  [[nodiscard]] Point point(Index i) const {
    return state_.points.empty() ? Point(state_.mean(i), state_.epistemic(i), state_.aleatoric, state_.dof)
                                 : state_.points[i];
  }

  /// `value` of each point, in order.
  template <class Value>
  [[nodiscard]] Vector<Scalar> each(const Value& value) const {
    Vector<Scalar> result(size());
    for (Index i = 0; i < size(); ++i) result(i) = value(point(i));
    return result;
  }

  [[nodiscard]] Interval<Vector<Scalar>> about_mean(const char* where, Scalar level,
                                                    detail::Scatter<Scalar> Point::*part) const {
    detail::check_level(where, level);
    Scalar dof = 0;
    Scalar width = 0;
    const Vector<Scalar> halves = each([&](const Point& p) {
      if ((p.*part).dof != dof) width = detail::half_width(where, level, dof = (p.*part).dof);
      return std::sqrt((p.*part).squared_scale) * width;
    });
    return {state_.mean - halves, state_.mean + halves};
  }

  detail::PredictionState<Scalar> state_;
};

/// Writes the mean and the 95% interval of a new observation: `2 (95% in [1.5, 2.5])`.
template <class Traits, class Scalar>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out,
                                             const PointPrediction<Scalar>& point) {
  const auto [lower, upper] = point.interval(static_cast<Scalar>(0.95L));
  return out << point.mean() << " (95% in [" << lower << ", " << upper << "])";
}

/// Writes a line like that for each input.
template <class Traits, class Scalar>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out,
                                             const Prediction<Scalar>& prediction) {
  for (Index i = 0; i < prediction.size(); ++i) out << (i == 0 ? "" : "\n") << prediction[i];
  return out;
}

}  // namespace bayeslin
