/// @file
/// A curve read backwards: the input that gave a reading.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <utility>
#include <vector>

#include "bayeslin/detail/checks/crossings.hpp"
#include "bayeslin/detail/fit/fit.hpp"

namespace bayeslin {

/// What `inverse_predict` finds.
template <class Scalar = double>
class InversePrediction {
 public:
  /// Each input in the range at which the curve equals the reading, in order.
  [[nodiscard]] std::vector<Scalar> crossings() const { return {state_->crossings.begin(), state_->crossings.end()}; }

  /// The only one of those.
  /// @throws std::domain_error if there is none, or there are several.
  [[nodiscard]] Scalar value() const {
    const State& s = *state_;
    const char* where = "InversePrediction::value";
    const double reading = s.reading;
    const std::vector<double> places =
        s.crossings.empty() ? std::vector<double>{s.from, s.to} : std::vector<double>(s.crossings);
    if (s.crossings.empty())
      detail::refuse_value(where, {"there is no crossing: the curve never reaches ", reading, " between ", places[0],
                                   " and ", places[1], "; widen the range"});
    if (s.crossings.size() > 1) {
      detail::refuse_value(where, {"there are several crossings: the curve reaches ", reading, " at ", places[0],
                                   " and again at ", places[1], "; narrow the range, or ask for crossings()"});
    }
    return static_cast<Scalar>(s.crossings[0]);
  }

  /// From the least to the greatest input whose prediction interval holds the reading. An end is infinite if the range
  /// holds no bound on that side, as when the curve is nearly level.
  /// @throws std::domain_error as `value` does.
  [[nodiscard]] Interval<Scalar> interval(Scalar level) const {
    const State& s = *state_;
    const char* where = "InversePrediction::interval";
    const double centre = (static_cast<void>(value()), s.crossings[0]);
    const auto room = [&](double x) {  // Positive if the reading is within the interval at x.
      const PointPrediction<Scalar> at = s.predict(x).weighted(s.readings);
      return double{detail::half_width(where, level, at.degrees_of_freedom()) * at.scale()} -
             std::abs(at.mean() - s.reading);
    };
    detail::List<double> nodes = s.nodes;
    nodes.insert(std::lower_bound(nodes.begin(), nodes.end(), centre), centre);
    detail::List<double> ends = detail::Crossings(where, room, s.negligible).among(nodes);
    ends.push_back(centre);
    const auto [lower, upper] = std::minmax_element(ends.begin(), ends.end());
    return {room(s.from) >= 0 ? -detail::infinity<Scalar>() : static_cast<Scalar>(*lower),
            room(s.to) >= 0 ? detail::infinity<Scalar>() : static_cast<Scalar>(*upper)};
  }

 private:
  friend detail::Access;

  struct State {
    std::function<PointPrediction<Scalar>(double)> predict;
    double reading;
    Scalar readings;
    double from;
    double to;
    double negligible;  // A change in the curve that is lost in its rounding.
    detail::List<double> nodes;
    detail::List<double> crossings;
  };

  explicit InversePrediction(State state) : state_(std::move(state)) {}

  detail::Owned<State> state_;
};

/// The input between `from` and `to` that gave the reading `y`, for a fit of one input. If `y` is the mean of several
/// readings, say how many.
template <class Basis>
[[nodiscard]] InversePrediction<typename Basis::Scalar> inverse_predict(const detail::UncertainFit<Basis>& fit,
                                                                        double y, double from, double to,
                                                                        Index readings = 1) {
  using Result = InversePrediction<typename Basis::Scalar>;
  const char* where = "inverse_predict";
  detail::check_finite(where, "y", y);
  detail::check_domain(where, from, to);
  detail::check_at_least(where, "readings", readings, 1);
  if (fit.basis().input_size() != 1)
    detail::refuse_shape(where, {"the basis takes ", fit.basis().input_size(), " inputs, but must take 1"});
  using Scalar = typename Basis::Scalar;
  const detail::Posterior& posterior = detail::Access::state(fit).brief().posterior;
  const detail::Real weight = (std::max)(posterior.sums().weight_sum(), (std::numeric_limits<detail::Real>::min)());
  const detail::Real size = std::abs(y) + std::sqrt(posterior.product(posterior.y(), posterior.y()) / weight);
  const auto negligible =
      static_cast<double>(64 * std::max<detail::Real>(detail::epsilon<Scalar>, detail::epsilon<double>) * size);
  const detail::List<double> nodes = detail::search_grid(detail::layout_of(fit.basis()), from, to);
  const auto miss = [&](double x) { return static_cast<double>(fit.predict_mean(Vector<double, 1>(x))(0) - y); };
  return detail::Access::make<Result>(
      detail::StateOf<Result>{[fit](double x) { return fit.predict_one(x); }, y, static_cast<Scalar>(readings), from,
                              to, negligible, nodes, detail::Crossings(where, miss, negligible).among(nodes)});
}

/// The same for the mean of these readings of one input.
template <class Basis, class Y, detail::IfData<Y> = 0>
[[nodiscard]] InversePrediction<typename Basis::Scalar> inverse_predict(const detail::UncertainFit<Basis>& fit,
                                                                        const Y& y, double from, double to) {
  const detail::Reals readings = detail::finite_entries_of<detail::Real>("inverse_predict", "y", detail::as_matrix(y),
                                                                         detail::as_matrix(y).size());
  const detail::Real sum = detail::inner(readings, detail::Reals(readings.size(), 1));
  return inverse_predict(fit, static_cast<double>(sum / static_cast<detail::Real>(std::max<Index>(readings.size(), 1))),
                         from, to, readings.size());
}

}  // namespace bayeslin
