// Finds the highest maximum of the evidence over one scale t = log lambda, where A = G + lambda Q + (other priors).
//
// The evidence can have several maxima, and its supremum can lie at either end. But it is made of two terms of known
// shape: the volume V = -sum log(1 + d_i / lambda) + constant is concave in t, and the misfit E, a minimum of linear
// functions, is concave in lambda. So between two probes, V's tangents and E's chord bound it from above. Both terms
// are also smooth, which gives a second bound that is far tighter when the probes are close.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "bayeslin/detail/core/floating.hpp"
#include "bayeslin/detail/core/function_ref.hpp"
#include "bayeslin/detail/core/list.hpp"
#include "bayeslin/detail/search/evidence.hpp"

namespace bayeslin::detail {

// Numbers of directions that the data determine.
inline constexpr Real few_directions = 0.01L;      // Past this, the slope of the evidence keeps its sign.
inline constexpr Real hardly_a_direction = 1e-4L;  // Where a climb that can go no further counts as at infinity.
inline constexpr Real no_direction = 1e-6L;        // What rounding may leave of none.
inline constexpr Real surely_no_direction = 1e-9L;

/// What one solve says about the evidence.
struct Probe {
  Real t;
  Real volume;
  Real misfit;
  Real determined;  // dV/dt = sum d_i / (d_i + lambda): how many of the penalised directions the data determine.
  Real penalty;     // dE/dt
};

/// The `Evidence` along one scale, with what a search can know of it between probes.
struct Objective : Evidence {
  using Evidence::value;
  [[nodiscard]] Real value(const Probe& p) const { return value(p.t, p.volume, p.misfit); }

  /// Whether the fit passes through every row. The evidence then levels off as the noise goes to 0.
  [[nodiscard]] bool interpolates(const Probe& p) const {
    return noise != Size::fixed && std::abs(dof - p.determined) < no_direction &&
           p.misfit - p.penalty < no_direction * p.misfit;
  }

  /// The logarithm of what pulls t up over what pulls it down: it has the sign of the slope, and is nearly linear.
  [[nodiscard]] Real balance(const Probe& p) const {
    constexpr Real tiny = 1e-300L;
    const Real s2 = noise_variance(p.t, p.misfit);
    const Real up = noise == Size::scale ? p.determined + (p.misfit - p.penalty) / s2 : p.determined;
    const Real down = noise == Size::scale ? dof : p.penalty / s2;
    return std::log((std::max)(up, tiny) / (std::max)(down, tiny));
  }

  /// An upper bound between two probes.
  [[nodiscard]] Real bound(const Probe& a, const Probe& b) const {
    const Real coarse = concave_bound(a, b);
    return noise == Size::scale ? coarse : smooth_bound(a, b, coarse);
  }

  /// V' and E are sums of logistic functions of t, so within a width h, |V''''| and |E''''| are at most the change in
  /// V' and in E over 1 - e^-h. Hermite's cubic and its error term then bound (V, E) by a quartic Bezier curve, and
  /// `value`, being convex in V and E, is highest at one of its control points. Gives `limit` if that is lower.
  [[nodiscard]] Real smooth_bound(const Probe& a, const Probe& b, Real limit) const {
    const Real h = b.t - a.t;
    const Real error = square(square(h)) / (144 * -std::expm1(-h));
    const Real fall = std::abs(a.determined - b.determined);
    const std::array<std::array<Real, 2>, 3> controls{
        {{a.volume + h * a.determined / 4, a.misfit + h * a.penalty / 4},
         {(a.volume + b.volume) / 2 + (h / 6 + error) * fall,
          (a.misfit + b.misfit) / 2 + h * (a.penalty - b.penalty) / 6 - error * std::abs(b.misfit - a.misfit)},
         {b.volume - h * b.determined / 4, b.misfit - h * b.penalty / 4}}};
    Real top = (std::max)(value(a), value(b));
    for (const auto& [volume, misfit] : controls) {
      if (misfit <= 0) return limit;
      top = (std::max)(top, value(a.t, volume, misfit));
    }
    return (std::min)(top, limit);
  }

  /// From the tangents and the chord. The bounding function is concave, so a ternary search finds its top.
  [[nodiscard]] Real concave_bound(const Probe& a, const Probe& b) const {
    const auto growth = [&](Real t) { return Real{std::expm1(static_cast<double>(t - a.t))}; };  // Of lambda.
    const Real chord_slope = (b.misfit - a.misfit) / growth(b.t);
    const auto at = [&](Real t) {
      const Real volume = (std::min)(a.volume + a.determined * (t - a.t), b.volume + b.determined * (t - b.t));
      return value(t, volume, a.misfit + chord_slope * growth(t));
    };
    Real low = a.t;
    Real high = b.t;
    for (int step = 0; step < 16; ++step) {
      const Real middle = (low + high) / 2;
      const Real nudge = (high - low) / 16;
      if (at(middle - nudge) < at(middle + nudge)) {
        low = middle - nudge;
      } else {
        high = middle + nudge;
      }
    }
    return at((low + high) / 2);
  }
};

struct Maximum {
  enum class At { interior, infinite_precision, zero_noise };
  Real t;
  At at;
  bool certain;
};

class ScaleSearch {
 public:
  /// Gives nothing where the solver finds A singular.
  using Evaluate = FunctionRef<std::optional<Probe>(Real)>;

  /// @param rank that of Q.
  /// @param negligible the directions determined below which the precision counts as infinite; under 1e-9.
  ScaleSearch(Evaluate evaluate, Objective objective, Real rank, Real negligible, const Probe& start)
      : evaluate_(evaluate), objective_(objective), rank_(rank), negligible_(negligible), probes_(1, start) {}

  /// The highest maximum.
  Maximum global() {
    if (exact_fit(probes_[0])) return {probes_[0].t, Maximum::At::zero_noise, true};
    reach_end(first_step);
    reach_end(-first_step);
    if (unbounded_) return {probes_[0].t, Maximum::At::zero_noise, true};
    // If the data determine nothing at any scale, as with constant features, the evidence is level but for rounding.
    if (probes_[0].determined < no_direction && objective_.noise != Evidence::Size::scale)
      return {probes_.back().t, Maximum::At::infinite_precision, true};
    const Maximum first = climb(best());  // With a summit among the probes, few more are needed to rule out the rest.
    const Real height = objective_.value(probes_[best()]);
    refine();
    return objective_.value(probes_[best()]) > height ? climb(best()) : Maximum{first.t, first.at, certain_};
  }

  /// The maximum that lies uphill from the start.
  Maximum local() { return exact_fit(probes_[0]) ? global() : climb(0); }

  /// Whether the solver refused the widest priors. That is as it should be if the features are dependent.
  [[nodiscard]] bool cut_short() const { return cut_short_; }

 private:
  static constexpr Real first_step = 3;  // This and the next four are distances in t.
  static constexpr Real longest_step = 24;
  static constexpr Real shortest_step = 0.5L;
  static constexpr Real farthest = 4000;
  static constexpr Real narrowest = 1e-10L;
  static constexpr Real level = 1e-15L;     // A slope, or a relative height, that is 0 but for rounding.
  static constexpr Real tolerance = 1e-4L;  // Maxima closer in height than this may be taken for each other.
  static constexpr Index most_probes = 400;

  [[nodiscard]] bool exact_fit(const Probe& p) const {
    return objective_.noise == Evidence::Size::learned && p.misfit == 0;
  }

  /// Whether nothing higher can lie beyond this end. Once lambda is past every d_i, the slope keeps its sign.
  [[nodiscard]] bool settled(const Probe& p, bool upper) const {
    if (!upper)
      return objective_.interpolates(p) || (rank_ - p.determined < few_directions && objective_.balance(p) > 1);
    if (objective_.noise == Evidence::Size::scale) return p.determined < few_directions && objective_.balance(p) < -1;
    return p.determined < negligible_;
  }

  /// Probes `step` beyond one end, and doubles the step, or shortens it if that fails. False once the end is reached.
  bool extend(Real& step) {
    const Probe& end = step > 0 ? probes_.back() : probes_.front();
    if (settled(end, step > 0) || std::abs(end.t) > farthest) return false;
    if (step > 0 && objective_.noise != Evidence::Size::scale) {
      step = (std::min)(step, std::log(end.determined / negligible_) + 1);  // Further would only cost digits.
    }
    const std::optional<Probe> p = evaluate_(end.t + step);
    const bool vanished = p && p->misfit == 0 && objective_.noise != Evidence::Size::fixed;
    // The misfit is lost in rounding. If the evidence was still climbing as 1 / s or faster, it has no maximum.
    if (vanished && step < 0 && objective_.dof - p->determined > 0.5L) unbounded_ = true;
    if (!p || (vanished && step < 0)) {
      step /= 4;
      const bool out_of_room = std::abs(step) <= shortest_step;
      if (out_of_room && step > 0 && end.determined > few_directions) certain_ = false;
      if (out_of_room && step < 0 && !p) cut_short_ = true;
      return !out_of_room && !unbounded_;
    }
    probes_.insert(step > 0 ? probes_.end() : probes_.begin(), *p);
    step = std::clamp(2 * step, -longest_step, longest_step);
    return true;
  }

  void reach_end(Real step) {
    while (extend(step)) continue;
  }

  [[nodiscard]] Index best() const {
    const auto lower = [this](const Probe& a, const Probe& b) { return objective_.value(a) < objective_.value(b); };
    return std::max_element(probes_.begin(), probes_.end(), lower) - probes_.begin();
  }

  /// Branch and bound: halves the most promising interval until none can hold anything higher than the best probe.
  void refine() {
    List<Real> bounds;
    for (Index i = 0; i + 1 < probes_.size(); ++i) bounds.push_back(objective_.bound(probes_[i], probes_[i + 1]));
    while (!bounds.empty()) {
      const Index i = std::max_element(bounds.begin(), bounds.end()) - bounds.begin();
      const Real top = objective_.value(probes_[best()]);
      if (bounds[i] <= top + tolerance + level * std::abs(top)) return;
      const std::optional<Probe> p =
          probes_.size() < most_probes ? evaluate_((probes_[i].t + probes_[i + 1].t) / 2) : std::nullopt;
      if (!p) {
        certain_ = false;
        bounds[i] = top;
        continue;
      }
      probes_.insert(probes_.begin() + i + 1, *p);
      bounds[i] = objective_.bound(*p, probes_[i + 2]);
      bounds.insert(bounds.begin() + i, objective_.bound(probes_[i], *p));
    }
  }

  /// Follows the slope from probe i until it changes sign, or to an end.
  Maximum climb(Index i) {
    const bool up = objective_.balance(probes_[i]) >= 0;
    Real step = std::clamp(2 * objective_.balance(probes_[i]), -first_step, first_step);
    if (std::abs(step) < level && probes_[i].determined > surely_no_direction) return ending(probes_[i]);
    if (step == 0) step = first_step;
    for (;; i += up ? 1 : -1) {
      for (const Index known = probes_.size(); i == (up ? probes_.size() - 1 : 0);) {
        if (!extend(step))
          return up ? ending(probes_.back(), hardly_a_direction)
                    : Maximum{probes_[0].t, Maximum::At::zero_noise, certain_};
        if (!up) i += probes_.size() - known;
      }
      const Probe& next = probes_[i + (up ? 1 : -1)];
      if ((balance_beyond(probes_[i], next) >= 0) == up) continue;
      const Index above = up ? i + 1 : i;
      const Probe top = root(probes_[above - 1], probes_[above]);
      if (probes_[above - 1].t < top.t && top.t < probes_[above].t) probes_.insert(probes_.begin() + above, top);
      return ending(top);
    }
  }

  /// The balance at `p`, for a climb `from` another probe. If that is higher, a maximum lies between them whatever the
  /// slope at `p`, so the balance is made to point back.
  [[nodiscard]] Real balance_beyond(const Probe& from, const Probe& p) const {
    const Real balance = objective_.balance(p);
    const Real height = objective_.value(from);
    if (objective_.value(p) >= height - tolerance - level * std::abs(height)) return balance;
    return std::copysign((std::max)(std::abs(balance), 1e-3L), from.t - p.t);
  }

  /// A maximum where the data determine next to nothing is the limit of infinite precision.
  Maximum ending(Probe p, Real next_to_nothing = surely_no_direction) {
    if (objective_.interpolates(p)) return {p.t, Maximum::At::zero_noise, certain_};
    if (p.determined > next_to_nothing || objective_.noise == Evidence::Size::scale)
      return {p.t, Maximum::At::interior, certain_};
    reach_end(first_step);
    return {probes_.back().t, Maximum::At::infinite_precision, certain_};
  }

  /// Where the balance falls through 0, by false position with the rule of Anderson and Bjorck.
  Probe root(Probe low, Probe high) {
    Real at_low = balance_beyond(high, low);
    Real at_high = balance_beyond(low, high);
    Real side = 0;
    for (int step = 0; step < 60; ++step) {
      const std::optional<Probe> p = evaluate_(low.t + (high.t - low.t) * at_low / (at_low - at_high));
      if (!p) break;
      const Real balance = balance_beyond(objective_.value(low) > objective_.value(high) ? low : high, *p);
      if (std::abs(balance) < level || high.t - low.t < narrowest) return *p;
      const Real progress = 1 - balance / (balance > 0 ? at_low : at_high);
      if (balance * side > 0) (side > 0 ? at_high : at_low) *= progress > 0.1L ? progress : 0.5L;
      side = balance > 0 ? 1 : -1;
      (side > 0 ? low : high) = *p;
      (side > 0 ? at_low : at_high) = balance;
    }
    certain_ = certain_ && std::abs(objective_.value(low) - objective_.value(high)) < tolerance;
    return objective_.value(low) > objective_.value(high) ? low : high;
  }

  Evaluate evaluate_;
  Objective objective_;
  Real rank_;
  Real negligible_;
  List<Probe> probes_;  // In order of t.
  bool certain_ = true;
  bool unbounded_ = false;
  bool cut_short_ = false;
};

}  // namespace bayeslin::detail
