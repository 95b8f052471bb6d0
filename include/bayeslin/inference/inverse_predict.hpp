/// @file
/// A curve read backwards: the input that gave a reading.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>
#include <vector>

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
    const double centre = (static_cast<void>(value()), s.crossings[0]);
    const auto room = [&](double x) {  // Positive if the reading is within the interval at x.
      const PointPrediction<Scalar> at = s.predict(x);
      const PointPrediction<Scalar> mean = at.weighted(s.readings);
      return double{detail::half_width("InversePrediction::interval", level, at.degrees_of_freedom()) * mean.scale()} -
             std::abs(at.mean() - s.reading);
    };
    const auto end = [&](double limit) {
      if (room(limit) >= 0 && limit != centre) return static_cast<Scalar>(limit - centre) * detail::infinity<Scalar>();
      if (limit == centre) return (limit == s.from ? -1 : 1) * detail::infinity<Scalar>();
      const auto place = [&](int k) { return k == cells / 4 ? centre : limit + (centre - limit) * k / (cells / 4.0); };
      int k = 1;
      while (k < cells / 4 && room(place(k)) < 0) ++k;
      return static_cast<Scalar>(bisect(room, place(k - 1), place(k), true));
    };
    return {end(s.from), end(s.to)};
  }

 private:
  friend detail::Access;
  static constexpr int cells = 2048;

  struct State {
    std::function<PointPrediction<Scalar>(double)> predict;
    double reading;
    Scalar readings;
    double from;
    double to;
    detail::List<double> crossings{};
  };

  /// Looks for a change of sign in each cell of a grid, and for a dip across the reading wherever the curve turns.
  explicit InversePrediction(State state) : state_(std::move(state)) {
    State& s = *state_;
    const auto miss = [&](double x) { return s.predict(x).mean() - s.reading; };
    const auto place = [&](int k) { return k == cells ? s.to : s.from + (s.to - s.from) * k / cells; };
    double earlier = 0;
    double before = 0;
    for (int k = 0; k <= cells; ++k) {
      const double here = miss(place(k));
      if (here == 0) s.crossings.push_back(place(k));
      if (here != 0 && before != 0 && (here < 0) != (before < 0))
        s.crossings.push_back(bisect(miss, place(k - 1), place(k), before < 0));
      const double side = before < 0 ? -1 : 1;
      if (before != 0 && side * before < (std::min)(side * earlier, side * here)) {
        double low = place(k - 2);
        double high = place(k);
        for (int step = 0; step < 60; ++step) {
          const double third = (high - low) / 3;
          side* miss(low + third) < side* miss(high - third) ? high -= third : low += third;
        }
        for (const int edge : {k - 2, k}) {
          if (side * miss(low) < 0) s.crossings.push_back(bisect(miss, place(edge), low, before < 0));
        }
      }
      earlier = std::exchange(before, here);
    }
    s.crossings.erase(std::unique(s.crossings.begin(), s.crossings.end()), s.crossings.end());
  }

  template <class Function>
  static double bisect(const Function& f, double a, double b, bool negative_at_a) {
    for (int step = 0; step < 200; ++step) {
      const double middle = a + (b - a) / 2;
      if (middle == a || middle == b) break;
      ((f(middle) < 0) == negative_at_a ? a : b) = middle;
    }
    return b;
  }

  detail::Owned<State> state_;
};

/// The input between `from` and `to` that gave the reading `y`, for a fit of one input. If `y` is the mean of several
/// readings, say how many. A wiggle narrower than a thousandth of the range may be missed.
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
  return detail::Access::make<Result>(detail::StateOf<Result>{[fit](double x) { return fit.predict_one(x); }, y,
                                                              static_cast<typename Basis::Scalar>(readings), from, to});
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
