// A posterior under exact constraints, and its mode under inequalities.
#pragma once

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "bayeslin/detail/fit/estimate.hpp"

namespace bayeslin::detail {

/// c . w = `value`, or at least that, for a column c of working features.
struct Constraint {
  WideMatrix c;
  Real value;
  Index zeroed = -1;  // The coefficient that it sets to 0, if that is all it does.
};

/// A constraint in the coordinates z of w = m + U z, where it is g . z = h for a unit vector g.
struct WhiteConstraint {
  Reals g;
  Real h;
  Real length;    // |U'c|, by which both were divided. It is 0 if c . w is fixed already.
  Real rounding;  // In h.

  WhiteConstraint(const Solution& s, const Constraint& given) : g(s.size()) {
    Real scale = 0;
    Real terms = std::abs(given.value);
    for (Index k = 0; k < s.size(); ++k) {
      g[k] = rounded(dot(s.tall.inverse_col(k), given.c.col(0), k + 1));
      scale += square(rounded(given.c(k))) / s.norms[k];
      terms += std::abs(rounded(given.c(k)) * rounded(s.means(k)));
    }
    length = inner(g, g) > 1e-26L * scale ? std::sqrt(inner(g, g)) : 0;
    const Real unit = length > 0 ? length : 1;
    for (Real& entry : g) entry = length > 0 ? entry / unit : 0;
    h = rounded(widen(given.value) - dot(s.means.col(0), given.c.col(0), s.size())) / unit;
    rounding = 16 * epsilon<double> * terms / unit;
  }
};

/// Conditions `s` on each constraint in turn. Returns how many did not follow from those before.
inline Index impose(Where where, Solution& s, const List<Constraint>& constraints) {
  Index count = 0;
  for (Index i = 0; i < constraints.size(); ++i) {
    const WhiteConstraint white(s, constraints[i]);
    if (white.length == 0 && std::abs(white.h) > 1e3L * white.rounding)
      refuse_value(where, {"constraint ", i, " contradicts the basis, or an earlier constraint; leave it out"});
    if (constraints[i].zeroed >= 0 && (s.zeros.empty() || s.zeros_origins == s.data.no_origins())) {
      s.zeros.push_back(constraints[i].zeroed);
      s.zeros_origins = s.data.no_origins();
    }
    if (white.length == 0) continue;
    const int exponent = -std::ilogb(white.length);
    WideMatrix c(s.size(), 1);
    for (Index j = 0; j < s.size(); ++j) c.set(j, 0, ldexp(constraints[i].c(j), exponent));
    s.condition(c, std::ldexp(constraints[i].value, exponent));
    ++count;
  }
  return count;
}

/// Each constraint counts as an observation with no noise, and so adds a degree of freedom.
inline Estimate conditioned(Where where, const Estimate& given, const List<Constraint>& constraints) {
  given.require_white_noise(where, "leave out with_noise");
  Solution central = given.central.own_solution();
  Assumptions assumed = given.assumptions;
  assumed.constraints += impose(where, central, constraints);
  Estimate result(Posterior(std::move(central)), assumed);
  result.learned = given.learned;
  if (!given.learned.log_evidence) return result;
  Solution average = given.posterior.own_solution();
  average.misfits[0] = given.noise.variance * given.noise.dof;
  impose(where, average, constraints);
  result.noise.variance = average.misfits[0] / result.noise.dof;
  result.posterior = Posterior(std::move(average));
  return result;
}

/// Finds the inequalities that bind at the mode: the least |z|, by the dual method of Goldfarb and Idnani (1983).
class BindingSearch {
 public:
  BindingSearch(Where where, const Solution& s, const List<Constraint>& constraints) : where_(where), z_(s.size()) {
    for (const Constraint& constraint : constraints) all_.push_back({s, constraint});
  }

  [[nodiscard]] List<Index> binding() && {
    for (Index step = 0; step < 20 * (all_.size() + z_.size()); ++step) {
      Index worst = -1;
      Real largest = 0;
      const Real rounding = 64 * epsilon<Real> * std::sqrt(inner(z_, z_));
      for (Index i = 0; i < all_.size(); ++i) {
        const Real breach = all_[i].h - inner(all_[i].g, z_) - all_[i].rounding - rounding;
        if (breach > largest && std::count(active_.begin(), active_.end(), i) == 0)
          std::tie(worst, largest) = std::pair(i, breach);
      }
      if (worst < 0) return std::move(active_);
      satisfy(worst);
    }
    refuse_value(where_,
                 {"the search for the binding constraints does not settle; leave out those that nearly repeat others"});
  }

 private:
  /// Moves along what the active constraints leave free until constraint p holds, letting go of those that stop
  /// pushing.
  void satisfy(Index p) {
    for (Real pressure = 0;;) {
      Reals direction = all_[p].g;
      Reals relief = project(direction);
      for (Index k = relief.size() - 1; k >= 0; --k) {
        relief[k] /= triangle_[k][k];
        for (Index i = 0; i < k; ++i) relief[i] -= relief[k] * triangle_[k][i];
      }
      const Real room = inner(direction, direction);
      Index leaving = -1;
      bool bounded = room > 1e-26L;
      Real step = bounded ? (all_[p].h - inner(all_[p].g, z_)) / room : 0;
      for (Index k = 0; k < relief.size(); ++k) {
        if (relief[k] <= 1e-13L || (bounded && pressures_[k] / relief[k] >= step)) continue;
        step = pressures_[k] / relief[k];
        leaving = k;
        bounded = true;
      }
      if (!bounded) refuse_value(where_, {"no coefficients satisfy constraint ", p, " together with the others"});
      add_to(z_, step, direction);
      add_to(pressures_, -step, relief);
      pressure += step;
      if (leaving < 0) {
        pressures_.push_back(pressure);
        return activate(p);
      }
      const List<Index> later = std::vector<Index>(active_.begin() + leaving + 1, active_.end());
      pressures_.erase(pressures_.begin() + leaving);
      active_.resize(static_cast<std::size_t>(leaving));
      axes_.resize(static_cast<std::size_t>(leaving));
      triangle_.resize(static_cast<std::size_t>(leaving));
      for (const Index i : later) activate(i);
    }
  }

  /// Takes from `v` its parts along the axes, twice over, and returns them.
  Reals project(Reals& v) const {
    Reals parts(axes_.size());
    for (Index turn = 0; turn < 2 * axes_.size(); ++turn)
      parts[turn % axes_.size()] += project_out(v, axes_[turn % axes_.size()]);
    return parts;
  }

  void activate(Index p) {
    Reals axis = all_[p].g;
    Reals parts = project(axis);
    parts.push_back(std::sqrt(inner(axis, axis)));
    for (Real& entry : axis) entry /= parts.back();
    active_.push_back(p);
    axes_.push_back(std::move(axis));
    triangle_.push_back(std::move(parts));
  }

  Where where_;
  List<WhiteConstraint> all_;
  Reals z_;
  List<Index> active_;
  Reals pressures_;       // Their Lagrange multipliers.
  List<Reals> axes_;      // With `triangle_`, the QR factors of their g.
  List<Reals> triangle_;  // Column by column.
};

/// The estimate whose mean is the mode under these inequalities.
inline Estimate bounded(Where where, const Estimate& given, const List<Constraint>& constraints) {
  List<Constraint> binding;
  for (const Index i : BindingSearch(where, given.posterior.own_solution(), constraints).binding())
    binding.push_back(constraints[i]);
  return conditioned(where, given, binding);
}

}  // namespace bayeslin::detail
