// Finds the top of a smooth function of a few parameters: the logarithms of scales, ratios and times that are learned.
//
// The evidence often has several maxima, or its supremum where a variance is 0. So quasi-Newton climbs alternate with
// scans along each axis, until a scan finds nothing higher.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "bayeslin/detail/core/function_ref.hpp"
#include "bayeslin/detail/core/reals.hpp"

namespace bayeslin::detail {

struct Parameter {
  Real start;
  Real lower;
  Real upper;
  Real stride = 4;  // Between the points of a scan, which lie about `start`.
};

struct Height {
  Real value;
  // Those of the first parameters, if they were asked for and can be had cheaply. Differences supply the rest.
  Reals slopes{};
  Reals curvatures{};  // A rough guess at minus the second derivatives.
};

struct Summit {
  Reals t;
  Real value;
  bool converged;
};

class Landscape {
 public:
  /// Takes a point and whether slopes are wanted. Gives nothing where the function cannot be computed.
  using Function = FunctionRef<std::optional<Height>(const Reals&, bool)>;

  Landscape(Function function, List<Parameter> parameters) : function_(function), parameters_(std::move(parameters)) {}

  [[nodiscard]] Index size() const { return parameters_.size(); }

  [[nodiscard]] Reals start() const {
    Reals t;
    for (const Parameter& parameter : parameters_) t.push_back(parameter.start);
    return t;
  }

  /// The function at `t`, or nothing outside the bounds.
  [[nodiscard]] std::optional<Real> value(const Reals& t) const {
    for (Index k = 0; k < size(); ++k) {
      if (t[k] < parameters_[k].lower || t[k] > parameters_[k].upper) return std::nullopt;
    }
    const std::optional<Height> height = function_(t, false);
    return height ? std::optional(height->value) : std::nullopt;
  }

  /// With a slope and a curvature for every parameter.
  [[nodiscard]] std::optional<Height> survey(const Reals& t) const {
    std::optional<Height> height = function_(t, true);
    for (Index k = height ? height->slopes.size() : size(); k < size(); ++k) {
      const std::optional<Real> above = value(moved(t, k, difference_step));
      const std::optional<Real> below = value(moved(t, k, -difference_step));
      const Real rise = above.value_or(height->value) - height->value;
      const Real fall = height->value - below.value_or(height->value);
      height->slopes.push_back((rise + fall) / (above && below ? 2 * difference_step : difference_step));
      height->curvatures.push_back(above && below ? std::abs(fall - rise) / square(difference_step) : 0);
    }
    return height;
  }

  /// The highest point that it finds; nothing if the function cannot be computed at the start or near it.
  [[nodiscard]] std::optional<Summit> summit() const {
    Summit best{start(), 0, false};
    const std::optional<Real> first = value(best.t);
    if (!first) return std::nullopt;
    best.value = *first;
    scan(best);
    for (int round = 0; round < most_rounds; ++round) {
      climb(best);
      if (!scan(best)) return best;
    }
    best.converged = false;
    return best;
  }

  /// Goes uphill from `top` by the method of Broyden, Fletcher, Goldfarb and Shanno.
  void climb(Summit& top) const {
    std::optional<Height> here = survey(top.t);
    List<Reals> inverse;  // Of minus the Hessian.
    Real reach = first_reach;
    top.converged = false;
    for (int step = 0; here && step < most_steps && !top.converged; ++step) {
      const bool fresh = inverse.empty();
      for (Index k = 0; fresh && k < size(); ++k) {
        inverse.emplace_back(size());
        inverse[k][k] = 1 / (std::max)({here->curvatures[k], std::abs(here->slopes[k]) / reach, least_curvature});
      }
      const Reals direction = ascent(top.t, here->slopes, inverse, reach);
      const Real promise = inner(direction, here->slopes);
      if (promise < nothing_to_gain) {
        top.converged = promise >= 0 || fresh;
        inverse.clear();
        continue;
      }
      const Reals from = top.t;
      const Real share = advance(top, direction, promise);
      if (share == 0) {  // Rounding hides the gain, or the function ends here, or the Hessian has gone astray.
        top.converged = promise < hidden_gain;
        if (fresh) return;
        inverse.clear();
        continue;
      }
      reach = std::clamp(2 * share * reach, first_reach / 4, longest_reach);
      const Reals slopes = std::move(here->slopes);
      here = survey(top.t);
      if (here) update(inverse, between(from, top.t), between(here->slopes, slopes));
    }
  }

  static Reals moved(Reals t, Index k, Real by) {
    t[k] += by;
    return t;
  }

 private:
  static constexpr int most_rounds = 6;
  static constexpr int most_steps = 200;
  static constexpr Real difference_step = 1e-4L;
  static constexpr Real first_reach = 2;  // The furthest that a step may move any parameter.
  static constexpr Real longest_reach = 16;
  static constexpr Real least_curvature = 1e-6L;
  // These three are heights.
  static constexpr Real nothing_to_gain = 1e-12L;
  static constexpr Real hidden_gain = 1e-5L;
  static constexpr Real clearly_higher = 1e-4L;

  static Reals between(const Reals& from, Reals to) {
    add_to(to, -1, from);
    return to;
  }

  /// Tries other values of each parameter in turn. True if one was clearly higher.
  bool scan(Summit& best) const {
    const Real before = best.value;
    for (Index k = 0; k < size(); ++k) {
      for (const int strides : {-2, -1, 0, 1, 2}) {
        Reals t = best.t;
        t[k] = parameters_[k].start + strides * parameters_[k].stride;
        const std::optional<Real> height = t != best.t ? value(t) : std::nullopt;
        if (height && *height > best.value + clearly_higher) best = {std::move(t), *height, false};
      }
    }
    return best.value > before;
  }

  /// The quasi-Newton step of the parameters that no bound holds back, shortened to `reach`.
  [[nodiscard]] Reals ascent(const Reals& t, Reals slopes, const List<Reals>& inverse, Real reach) const {
    const auto blocked = [&](Index k, Real way) {
      return way > 0 ? t[k] >= parameters_[k].upper : t[k] <= parameters_[k].lower;
    };
    for (Index k = 0; k < size(); ++k) slopes[k] = blocked(k, slopes[k]) ? 0 : slopes[k];
    Reals direction(size());
    Real longest = reach;
    for (Index k = 0; k < size(); ++k) {
      const Real step = slopes[k] != 0 ? inner(inverse[k], slopes) : 0;
      direction[k] = blocked(k, step) ? 0 : step;
      longest = (std::max)(longest, std::abs(direction[k]));
    }
    for (Real& step : direction) step *= reach / longest;
    return direction;
  }

  /// Takes as much of a step as gains what it should, and returns that share; 0 if none does.
  Real advance(Summit& top, const Reals& direction, Real promise) const {
    for (Real share = 1; share > 1e-3L; share /= 4) {
      Reals t = top.t;
      for (Index k = 0; k < size(); ++k)
        t[k] = std::clamp(t[k] + share * direction[k], parameters_[k].lower, parameters_[k].upper);
      const std::optional<Real> height = value(t);
      if (!height || *height <= top.value + 1e-4L * share * promise) continue;
      top.t = std::move(t);
      top.value = *height;
      return share;
    }
    return 0;
  }

  /// Makes `inverse` agree with a `step` over which the slopes fell by `fall`.
  static void update(List<Reals>& inverse, const Reals& step, const Reals& fall) {
    const Real bend = inner(step, fall);
    if (bend <= 0) return inverse.clear();
    Reals image;
    for (const Reals& row : inverse) image.push_back(inner(row, fall));
    const Real growth = 1 + inner(image, fall) / bend;
    for (Index k = 0; k < step.size(); ++k) {
      add_to(inverse[k], (growth * step[k] - image[k]) / bend, step);
      add_to(inverse[k], -step[k] / bend, image);
    }
  }

  Function function_;
  List<Parameter> parameters_;
};

}  // namespace bayeslin::detail
