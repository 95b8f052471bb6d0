// One Student-t that stands for a mixture of them.
//
// With few groups the mixture has no variance, so it is matched by two low moments of its members' variances v: those
// of v^a and v^2a, for a = 1/4. For a Student-t of scale 1 and n degrees of freedom, to good accuracy,
//   log E v^a = a (log(n / 2) - digamma(n / 2 - a / 2))        log E v^2a - 2 log E v^a = a^2 trigamma(n / 2 - a)
// and a mixture adds to each the same function of its members' squared scales. If it is itself a Student-t, it is kept.
// Members of almost no variance would pass for a narrow centre with a heavy tail, so the scale is then raised until the
// 95% interval holds as much of the mixture.
#pragma once

#include <algorithm>
#include <cmath>

#include "bayeslin/detail/fit/learned_noise.hpp"
#include "bayeslin/detail/noise/tail_ladder.hpp"

namespace bayeslin::detail {

/// For a positive x, to 5 digits.
inline double digamma(double x) {
  const double y = x + 2;
  return std::log(y) - 1 / (2 * y) - (1.0 / 12 - 1 / (125 * y * y)) / (y * y) - 1 / x - 1 / (x + 1);
}

/// The same.
inline double trigamma(double x) {
  const double y = x + 2;
  return (1 + (0.5 + (1.0 / 6 - 1 / (32 * y * y)) / y) / y) / y + 1 / (x * x) + 1 / square(x + 1);
}

class ScaleMixture {
 public:
  /// A member whose centre is this `shift` from that of the mixture.
  /// @param is_held whether it is of a part whose own 95% interval must be reached too.
  void add(Real weight, Real own_squared_scale, Real shift = 0, bool is_held = false) {
    const Real squared_scale = own_squared_scale + square(shift);
    if (unit_ == 0) unit_ = squared_scale;
    const double power = unit_ > 0 ? std::sqrt(std::sqrt(static_cast<double>(squared_scale / unit_))) : 0;
    members_.push_back({static_cast<double>(weight), square(square(power))});
    if (is_held && unit_ > 0) {
      // Two scales and the shift reach the end of its interval.
      const double reach = std::sqrt(static_cast<double>(own_squared_scale / unit_)) +
                           std::sqrt(static_cast<double>(square(shift) / unit_)) / 2;
      held_.push_back({static_cast<double>(weight), (std::min)(square(reach), members_.back().squared_scale)});
    }
    total_ += static_cast<double>(weight);
    first_ += static_cast<double>(weight) * power;
    second_ += static_cast<double>(weight) * power * power;
  }

  /// @param tails those of each member.
  [[nodiscard]] Scatter<Real> matched(const TailTable& tails) const {
    const Real dof = tails.dof();
    if (first_ == 0) return {0, dof};
    const Real typical = unit_ * square(square(Real{first_ / total_}));
    const double spread = std::log(second_ * total_ / square(first_)) / (a * a);
    if (spread < 1e-9) return {typical, dof};
    const auto own = static_cast<double>(dof / 2);
    const double goal = spread + (is_finite(dof) ? trigamma(own - a) : 0);
    double x = 1 / goal + 0.5;  // 1 / trigamma is nearly the line x - 1/2, and under 1 nearly x^2.
    for (int step = 0; step < 5; ++step) x *= std::pow(trigamma(x) / goal, (x + 0.5) / (x + 1));
    const auto bias = [](double half) { return std::log(half) - digamma(half - a / 2); };
    Scatter<Real> result{typical * std::exp((is_finite(dof) ? bias(own) : 0) - bias(x + a)), 2 * (x + a)};
    if (is_finite(result.squared_scale) && (spread > 0.15 || !held_.empty()))
      result.squared_scale *= widening(result, tails);
    return result;
  }

 private:
  static constexpr double a = 0.25;

  struct Member {
    double weight;
    double squared_scale;  // Over `unit_`.
  };

  /// The factor of its squared scale, at least 1, at which the 95% interval of this `match` holds as much of all the
  /// members, and of those that are held. Under a 50th of the weight, the rows speak against those, and ever more may
  /// be missed.
  [[nodiscard]] double widening(Scatter<Real> match, const TailTable& tails) const {
    const double width = t_quantile(0.025, static_cast<double>(match.dof));
    const double per_width = static_cast<double>(unit_ / match.squared_scale) / square(width);
    const auto needed = [&](const List<Member>& part) {
      TailLadder ladder;
      for (const Member& member : part) ladder.add(member.weight, member.squared_scale * per_width);
      return ladder.squared_width(tails, 0.05 * (std::max)(ladder.total(), 0.02 * total_));
    };
    return (std::max)(needed(members_), needed(held_));
  }

  List<Member> members_;
  List<Member> held_;
  Real unit_ = 0;
  double total_ = 0;
  double first_ = 0;
  double second_ = 0;
};

}  // namespace bayeslin::detail
