// Finds the top of a smooth function of a few parameters: the logarithms of scales, ratios and times that are learned.
//
// The evidence often has several maxima, or its supremum where a variance is 0. So each summit that a quasi-Newton
// climb reaches is the start of scans along the axes, and each peak that those pass is the start of another climb.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "bayeslin/detail/core/floating.hpp"
#include "bayeslin/detail/core/function_ref.hpp"
#include "bayeslin/detail/core/reals.hpp"

namespace bayeslin::detail {

struct Parameter {
  Real start;
  Real lower;
  Real upper;
  Real stride = 4;  // Between the points of a scan, which lie about `start`,
  int strides = 2;  // so many on each side.
  /// Set for the log precision of a prior: above this the data determine nothing, and no summit lies. Such a parameter
  /// is scanned downward for as long as a summit could lie there.
  std::optional<Real> ceiling{};
  /// Where summits may lie that no scan would show, since the other parameters must move too. A climb starts at each.
  Reals other_starts{};
};

struct Height {
  Real value;
  // Those of the first parameters, if they were asked for and can be had cheaply. Differences supply the rest.
  Reals slopes{};
  Reals curvatures{};  // A rough guess at minus the second derivatives.
  Real fit = 0;        // The only term of `value` that can rise as log precisions fall below 0.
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

  /// The parameters that are log precisions. They come first.
  [[nodiscard]] List<Index> scales() const {
    List<Index> found;
    for (Index k = 0; k < size(); ++k) {
      if (parameters_[k].ceiling) found.push_back(k);
    }
    return found;
  }

  /// The function at `t`, or nothing outside the bounds.
  [[nodiscard]] std::optional<Height> at(const Reals& t) const {
    for (Index k = 0; k < size(); ++k) {
      if (t[k] < parameters_[k].lower || t[k] > parameters_[k].upper) return std::nullopt;
    }
    return function_(t, false);
  }

  [[nodiscard]] std::optional<Real> value(const Reals& t) const {
    const std::optional<Height> height = at(t);
    return height ? std::optional(height->value) : std::nullopt;
  }

  /// With a slope and a curvature for every parameter.
  [[nodiscard]] std::optional<Height> survey(const Reals& t, Real step = difference_step) const {
    std::optional<Height> height = function_(t, true);
    for (Index k = height ? height->slopes.size() : size(); k < size(); ++k) {
      const std::optional<Real> above = value(moved(t, k, step));
      const std::optional<Real> below = value(moved(t, k, -step));
      const Real rise = above.value_or(height->value) - height->value;
      const Real fall = height->value - below.value_or(height->value);
      height->slopes.push_back((rise + fall) / (above && below ? 2 * step : step));
      height->curvatures.push_back(above && below ? std::abs(fall - rise) / square(step) : 0);
    }
    return height;
  }

  /// The summits that are within `depth` of the highest, from that one down. There are none if the function cannot be
  /// computed at the start.
  [[nodiscard]] BAYESLIN_DECL List<Summit> summits(Real depth) const;

  /// The highest of them.
  [[nodiscard]] std::optional<Summit> summit() const {
    const List<Summit> found = summits(0);
    return found.empty() ? std::nullopt : std::optional(found[0]);
  }

  /// Goes uphill from `top` by the method of Broyden, Fletcher, Goldfarb and Shanno, until a step promises under
  /// `enough`.
  BAYESLIN_DECL void climb(Summit& top, Real enough = nothing_to_gain) const;

  static Reals moved(Reals t, Index k, Real by) {
    t[k] += by;
    return t;
  }

 private:
  static constexpr Index most_summits = 8;
  static constexpr int most_steps = 200;
  static constexpr Real difference_step = 1e-4L;
  static constexpr Real first_reach = 2;  // The furthest that a step may move any parameter.
  static constexpr Real longest_reach = 16;
  static constexpr Real least_curvature = 1e-6L;
  // These four are heights.
  static constexpr Real worth_a_scan = 2;
  static constexpr Real nothing_to_gain = 1e-12L;
  static constexpr Real hidden_gain = 1e-5L;
  static constexpr Real clearly_higher = 1e-4L;

  static Reals between(const Reals& from, Reals to) {
    add_to(to, -1, from);
    return to;
  }

  static bool higher(const Summit& a, const Summit& b) { return a.value > b.value; }

  /// Whether two summits are as high as each other, and no valley lies between them.
  [[nodiscard]] bool same_hill(const Summit& a, const Summit& b) const {
    if (std::abs(a.value - b.value) > 10 * clearly_higher) return false;
    Reals middle = a.t;
    add_to(middle, 0.5L, between(a.t, b.t));
    const std::optional<Real> height = value(middle);
    return height && *height > a.value - 20 * clearly_higher;
  }

  /// `from`, and some points that differ from it in parameter k, in order.
  [[nodiscard]] List<Summit> scan_about_start(const Summit& from, Index k) const {
    List<Summit> line(1, from);
    for (int strides = -parameters_[k].strides; strides <= parameters_[k].strides; ++strides) {
      Reals t = from.t;
      t[k] = parameters_[k].start + strides * parameters_[k].stride;
      const std::optional<Real> height = t != from.t ? value(t) : std::nullopt;
      if (height) line.push_back({std::move(t), *height, false});
    }
    std::sort(line.begin(), line.end(), [k](const Summit& a, const Summit& b) { return a.t[k] < b.t[k]; });
    return line;
  }

  /// The same for log precisions that move together, over all the way in which the height could reach `worthwhile`.
  [[nodiscard]] List<Summit> scan_scales(const Summit& from, const List<Index>& moving, Real worthwhile) const {
    const auto place = [&](Real by) {
      Reals t = from.t;
      for (const Index k : moving) t[k] += by;
      return t;
    };
    Real highest = -infinity<Real>();
    Real headroom = -infinity<Real>();
    for (const Index k : moving) {
      highest = (std::max)(highest, from.t[k]);
      headroom = (std::max)(headroom, *parameters_[k].ceiling - from.t[k]);
    }
    std::optional<Height> widest;  // No fit is better than that under so wide a prior.
    for (Real t = -40; !widest && t < -5; t += 10) widest = at(place(t - highest));
    const Real stride = parameters_[moving[0]].stride;
    List<Summit> line(1, from);
    for (Real by = -stride; const std::optional<Height> height = at(place(by)); by -= stride) {
      const bool falling = height->value < line.back().value && highest + by < 0;
      line.push_back({place(by), height->value, false});
      if (falling && widest && height->value + std::max<Real>(widest->fit - height->fit, 0) < worthwhile) break;
    }
    std::reverse(line.begin(), line.end());
    for (Real by = stride; by < headroom + stride; by += stride) {
      if (const std::optional<Real> height = value(place(by))) line.push_back({place(by), *height, false});
    }
    return line;
  }

  /// The other peaks of the lines through a summit, if their own summits could reach `worthwhile`.
  [[nodiscard]] List<Summit> peaks_seen_from(const Summit& from, Real worthwhile) const {
    List<Summit> peaks;
    const auto search = [&](const List<Summit>& line, Real least) {
      for (Index i = 0; i < line.size() && line.size() > 1; ++i) {
        const Real over_left = line[i].value - line[i > 0 ? i - 1 : 1].value;
        const Real over_right = line[i].value - line[i + 1 < line.size() ? i + 1 : i - 1].value;
        const bool peak = over_left >= 0 && over_right >= 0 && over_left + over_right > clearly_higher;
        if (peak && line[i].t != from.t && line[i].value + (over_left + over_right) / 2 > least)
          peaks.push_back(line[i]);
      }
    };
    // With several scales, a peak that is low on one line may be high once the others have followed.
    const List<Index> together = scales();
    const Real least = together.size() > 1 ? -infinity<Real>() : worthwhile;
    for (Index k = 0; k < size(); ++k) {
      parameters_[k].ceiling ? search(scan_scales(from, index_range(k, 1), worthwhile), least)
                             : search(scan_about_start(from, k), worthwhile);
    }
    if (together.size() > 1) search(scan_scales(from, together, worthwhile), least);
    return peaks;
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

  /// Goes on from where a climb stalled, by steps along the axes that need no slopes. It has converged once no step,
  /// down to a small one, leads clearly higher.
  void feel_the_way(Summit& top) const {
    Real step = 1;
    for (int round = 0; round < most_steps && !top.converged; ++round) {
      const Real before = top.value;
      for (Index k = 0; k < 2 * size(); ++k) {
        Reals t = moved(top.t, k / 2, k % 2 == 0 ? step : -step);
        if (const std::optional<Real> height = value(t); height && *height > top.value)
          top = {std::move(t), *height, false};
      }
      if (top.value < before + clearly_higher) step /= 4;
      top.converged = step < 1e-3L;
    }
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

#if BAYESLIN_BODIES

BAYESLIN_DECL List<Summit> Landscape::summits(Real depth) const {
  const std::optional<Real> first = value(start());
  if (!first) return {};
  List<Summit> found(1, {start(), *first, false});
  for (Index k = size() - 1; k >= 0 && !parameters_[k].ceiling; --k) {  // A time scale, which is last, goes first.
    const List<Summit> line = scan_about_start(found[0], k);
    found[0] = *std::min_element(line.begin(), line.end(), higher);
  }
  const Reals origin = found[0].t;
  climb(found[0]);
  Real top = found[0].value;
  const auto climb_from = [&](Summit peak) {
    climb(peak);
    top = (std::max)(top, peak.value);
    if (std::none_of(found.begin(), found.end(), [&](const Summit& known) { return same_hill(known, peak); }))
      found.push_back(std::move(peak));
  };
  for (Index k = 0; k < size(); ++k) {
    for (const Real place : parameters_[k].other_starts) {
      const Reals t = moved(origin, k, place - origin[k]);
      if (const std::optional<Real> height = value(t)) climb_from({t, *height, false});
    }
  }
  for (Index next = 0; next < (std::min)(found.size(), most_summits); ++next) {
    if (found[next].value < top - depth - worth_a_scan) continue;
    for (Summit& peak : peaks_seen_from(found[next], top - depth)) climb_from(std::move(peak));
  }
  std::sort(found.begin(), found.end(), higher);
  if (!found[0].converged) feel_the_way(found[0]);
  while (found.back().value < found[0].value - depth) found.pop_back();
  return found;
}

BAYESLIN_DECL void Landscape::climb(Summit& top, Real enough) const {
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
    if (promise < enough) {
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

#endif

}  // namespace bayeslin::detail
