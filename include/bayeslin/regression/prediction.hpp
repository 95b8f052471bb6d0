// Predictive distributions, with their two kinds of uncertainty apart.
#pragma once

#include <cmath>
#include <utility>

#include "bayeslin/core/access.hpp"
#include "bayeslin/core/checks.hpp"
#include "bayeslin/distributions/standard_t.hpp"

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

}  // namespace detail

/// The predictive distribution at one input: Gaussian, or Student-t if `degrees_of_freedom()` is finite.
/// For a Student-t the variances are squared scales, as R's standard errors are.
template <class Scalar = double>
class PointPrediction {
 public:
  /// The expected target.
  [[nodiscard]] Scalar mean() const { return mean_; }
  /// The variance of the curve, which more data would shrink.
  [[nodiscard]] Scalar epistemic_variance() const { return epistemic_; }
  /// The variance of the noise in an observation of weight 1, which they would not.
  [[nodiscard]] Scalar aleatoric_variance() const { return aleatoric_; }
  /// The sum of the two.
  [[nodiscard]] Scalar variance() const { return epistemic_ + aleatoric_; }
  /// The square root of `variance()`.
  [[nodiscard]] Scalar std_dev() const { return std::sqrt(variance()); }
  /// Infinite for a Gaussian.
  [[nodiscard]] Scalar degrees_of_freedom() const { return dof_; }

  /// The central interval that holds a new observation with probability `level`.
  [[nodiscard]] Interval<Scalar> interval(Scalar level) const {
    return about_mean("Prediction::interval", level, variance());
  }
  /// The central interval that holds the curve itself with probability `level`.
  [[nodiscard]] Interval<Scalar> mean_interval(Scalar level) const {
    return about_mean("Prediction::mean_interval", level, epistemic_);
  }

  /// The log-density of observing `y`.
  [[nodiscard]] Scalar log_pdf(Scalar y) const {
    detail::check_not_nan("Prediction::log_pdf", "y", y);
    return detail::predictive_log_pdf("Prediction::log_pdf", y, mean_, variance(), dof_);
  }

 private:
  friend detail::Access;
  PointPrediction(Scalar mean, Scalar epistemic, Scalar aleatoric, Scalar dof)
      : mean_(mean), epistemic_(epistemic), aleatoric_(aleatoric), dof_(dof) {}

  [[nodiscard]] Interval<Scalar> about_mean(const char* where, Scalar level, Scalar spread) const {
    const Scalar half = detail::half_width(where, level, dof_) * std::sqrt(spread);
    return {mean_ - half, mean_ + half};
  }

  Scalar mean_;
  Scalar epistemic_;
  Scalar aleatoric_;
  Scalar dof_;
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
  [[nodiscard]] const Vector<Scalar>& epistemic_variance() const& { return state_.epistemic; }
  /// The same from a temporary, by value.
  [[nodiscard]] Vector<Scalar> epistemic_variance() && { return std::move(state_.epistemic); }
  /// The variances of the noise.
  [[nodiscard]] Vector<Scalar> aleatoric_variance() const { return Vector<Scalar>::Constant(size(), state_.aleatoric); }
  /// The sums of the two.
  [[nodiscard]] Vector<Scalar> variance() const { return state_.epistemic.array() + state_.aleatoric; }
  /// The square roots of `variance()`.
  [[nodiscard]] Vector<Scalar> std_dev() const { return scales(state_.aleatoric); }
  /// Infinite for Gaussians.
  [[nodiscard]] Scalar degrees_of_freedom() const { return state_.dof; }

  /// The central intervals that hold new observations with probability `level`.
  [[nodiscard]] Interval<Vector<Scalar>> interval(Scalar level) const {
    return about_mean("Prediction::interval", level, state_.aleatoric);
  }
  /// The central intervals that hold the curve itself with probability `level`, point by point.
  [[nodiscard]] Interval<Vector<Scalar>> mean_interval(Scalar level) const {
    return about_mean("Prediction::mean_interval", level, 0);
  }

  /// The log-density of observing each entry of `y`.
  template <class Derived>
  [[nodiscard]] Vector<Scalar> log_pdf(const Eigen::MatrixBase<Derived>& y) const {
    const char* where = "Prediction::log_pdf";
    detail::check_vector(where, "y", y, size());
    Vector<Scalar> result = y.template cast<Scalar>().reshaped();
    for (Index i = 0; i < size(); ++i) {
      if (detail::is_nan(result(i))) detail::refuse_value(where, {"y(", i, ") is NaN"});
      result(i) = detail::predictive_log_pdf(where, result(i), state_.mean(i), state_.epistemic(i) + state_.aleatoric,
                                             state_.dof);
    }
    return result;
  }

 private:
  friend detail::Access;

  [[nodiscard]] Vector<Scalar> scales(Scalar noise) const {
    return state_.epistemic.unaryExpr([noise](Scalar epistemic) { return std::sqrt(epistemic + noise); });
  }

  [[nodiscard]] Interval<Vector<Scalar>> about_mean(const char* where, Scalar level, Scalar noise) const {
    const Vector<Scalar> half = detail::half_width(where, level, state_.dof) * scales(noise);
    return {state_.mean - half, state_.mean + half};
  }

  struct State {
    Vector<Scalar> mean;
    Vector<Scalar> epistemic;
    Scalar aleatoric = 0;
    Scalar dof = detail::infinity<Scalar>();
  } state_;
};

}  // namespace bayeslin
