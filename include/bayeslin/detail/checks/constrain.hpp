// A posterior under exact constraints, and its mode under inequalities.
#pragma once

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "bayeslin/detail/checks/elimination.hpp"
#include "bayeslin/detail/fit/estimate.hpp"

namespace bayeslin::detail {

/// g = U'c, by which a constraint acts on the coordinates z of w = m + U z.
inline Reals whitened(const Solution& s, const Reduced& constraint) {
  Reals g(s.size());
  for (Index k = 0; k < s.size(); ++k) g[k] = rounded(dot(s.tall.inverse_col(k), constraint.row.col(0), k + 1));
  return g;
}

/// Whether `g` is more than the rounding of 0, so that c . w is not fixed already.
inline bool can_move(const Solution& s, const Reduced& constraint, const Reals& g) {
  Real scale = 0;
  for (Index k = 0; k < s.size(); ++k) scale += square(rounded(constraint.row(k))) / s.norms[k];
  return constraint.pivot >= 0 && inner(g, g) > 1e-26L * scale;
}

/// Conditions `s` on each constraint in turn. Returns those that did not follow from the ones before, each as a column
/// c and then its value.
inline List<WideMatrix> impose(Where where, Solution& s, const List<Constraint>& constraints) {
  List<WideMatrix> kept;
  Elimination imposed(s);
  for (Index i = 0; i < constraints.size(); ++i) {
    Reduced rest = imposed.reduce(constraints[i]);
    const Reals g = whitened(s, rest);
    if (constraints[i].zeroed >= 0 && (s.zeros.empty() || s.zeros_origins == s.data.no_origins())) {
      s.zeros.push_back(constraints[i].zeroed);
      s.zeros_origins = s.data.no_origins();
    }
    if (!can_move(s, rest, g)) {
      Reals sizes(s.size());
      for (Index j = 0; j < s.size(); ++j) sizes[j] = std::abs(rounded(s.means(j)));
      if (std::abs(rest.shortfall(s.means.col(0))) <= 1e3L * rest.rounding(sizes)) continue;
      refuse_value(where, {"constraint ", i, " contradicts the basis, or an earlier constraint; leave it out"});
    }
    const int exponent = -std::ilogb(inner(g, g)) / 2;
    WideMatrix c(s.size(), 1);
    for (Index j = 0; j < s.size(); ++j) c.set(j, 0, ldexp(rest.row(j), exponent));
    s.condition(c, std::ldexp(rounded(rest.row(s.size())), exponent));
    WideMatrix& scaled = kept.emplace_back(s.size() + 1, 1);
    for (Index j = 0; j <= s.size(); ++j) scaled.set(j, 0, ldexp(rest.row(j), exponent));
    imposed.add(std::move(rest));
  }
  imposed.substitute_back(s);
  return kept;
}

/// Finds the inequalities that bind at the mode: the least |z|, by the dual method of Goldfarb and Idnani (1983).
class BindingSearch {
 public:
  BindingSearch(Where where, Solution s, const List<Constraint>& constraints)
      : where_(where), s_(std::move(s)), all_(constraints), z_(s_.size()), errors_(s_.size()), reduced_(s_) {
    for (Index k = 0; k < s_.size(); ++k) {
      for (Index j = 0; j <= k; ++j) errors_[j] += square(rounded((s_.tall.inverse_col(k) + j).load()));
    }
    for (Real& error : errors_) error = std::sqrt(error);
  }

  [[nodiscard]] List<Index> binding() && {
    for (Index step = 0; step < 20 * (all_.size() + z_.size()); ++step) {
      const Index worst = most_breached();
      if (worst < 0) return std::move(active_);
      satisfy(worst);
    }
    refuse_value(where_,
                 {"the search for the binding constraints does not settle; leave out those that nearly repeat others"});
  }

 private:
  /// -1 if all hold, to rounding.
  [[nodiscard]] Index most_breached() const {
    WideMatrix w = s_.means;
    for (Index k = 0; k < z_.size(); ++k) add_scaled(w.col(0), widen(z_[k]), s_.tall.inverse_col(k), k + 1);
    const Real way = std::sqrt(inner(z_, z_)) * epsilon<Real> / epsilon<double>;
    Reals sizes(z_.size());
    for (Index j = 0; j < z_.size(); ++j) sizes[j] = std::abs(rounded(w(j))) + 4 * way * errors_[j];
    Index worst = -1;
    Real largest = 0;
    for (Index i = 0; i < all_.size(); ++i) {
      if (std::count(active_.begin(), active_.end(), i) != 0) continue;
      const Reduced rest = reduced_.reduce(all_[i]);
      const Real breach = rest.shortfall(w.col(0)) - rest.rounding(sizes);
      if (breach <= 0) continue;
      Real spread = 0;
      for (Index j = 0; j < z_.size(); ++j) spread += std::abs(rest.row(j).hi.v) * errors_[j];
      if (spread == 0) return i;
      if (breach / spread > largest) std::tie(worst, largest) = std::pair(i, breach / spread);
    }
    return worst;
  }

  /// Moves along what the active constraints leave free until constraint p holds, letting go of those that stop
  /// pushing.
  void satisfy(Index p) {
    for (Real pressure = 0;;) {
      const Reduced rest = reduced_.reduce(all_[p]);
      const Reals g = rest.pivot >= 0 ? whitened(s_, rest) : Reals(z_.size());
      Reals direction = g;
      const Reals relief = relief_of(rest, project(direction), std::sqrt(inner(g, g)));
      Index leaving = -1;
      bool bounded = can_move(s_, rest, direction);
      Real step = bounded ? (rest.shortfall(s_.means.col(0)) - inner(g, z_)) / inner(direction, direction) : 0;
      for (Index k = 0; k < relief.size(); ++k) {
        if (relief[k] <= 0 || (bounded && pressures_[k] / relief[k] >= step)) continue;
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
      const List<Index> later(active_.begin() + leaving + 1, active_.end());
      pressures_.erase(pressures_.begin() + leaving);
      active_.resize(leaving);
      axes_.resize(leaving);
      triangle_.resize(leaving);
      reduced_.keep(leaving);
      for (const Index i : later) activate(i);
    }
  }

  /// By how much a unit of pressure on a constraint eases that on each active one. `parts` are those along the axes of
  /// its reduced form, whose g has this `length`.
  [[nodiscard]] Reals relief_of(const Reduced& rest, Reals parts, Real length) const {
    Reals relief(parts.size());
    Reals terms(parts.size());
    for (Index k = parts.size() - 1; k >= 0; --k) {
      parts[k] /= triangle_[k][k];
      for (Index i = 0; i < k; ++i) parts[i] -= parts[k] * triangle_[k][i];
      for (Index i = 0; i <= k; ++i) {
        relief[i] += parts[k] * reduced_[k].mix[i];
        terms[i] += (std::abs(parts[k]) + length / triangle_[k][k]) * std::abs(reduced_[k].mix[i]);
      }
      relief[k] -= rest.mix[k];
      if (std::abs(relief[k]) <= 1e-13L * (terms[k] + std::abs(rest.mix[k]))) relief[k] = 0;
    }
    return relief;
  }

  /// Takes from `v` its parts along the axes, twice over, and returns them.
  Reals project(Reals& v) const {
    Reals parts(axes_.size());
    for (Index turn = 0; turn < 2 * axes_.size(); ++turn)
      parts[turn % axes_.size()] += project_out(v, axes_[turn % axes_.size()]);
    return parts;
  }

  void activate(Index p) {
    Reduced rest = reduced_.reduce(all_[p]);
    Reals axis = whitened(s_, rest);
    reduced_.add(std::move(rest));
    Reals parts = project(axis);
    parts.push_back(std::sqrt(inner(axis, axis)));
    for (Real& entry : axis) entry /= parts.back();
    active_.push_back(p);
    axes_.push_back(std::move(axis));
    triangle_.push_back(std::move(parts));
  }

  Where where_;
  Solution s_;
  const List<Constraint>& all_;
  Reals z_;
  Reals errors_;  // The norms of the rows of U.
  List<Index> active_;
  Elimination reduced_;   // The active constraints, each less those before it.
  Reals pressures_;       // Their Lagrange multipliers.
  List<Reals> axes_;      // With `triangle_`, the QR factors of their reduced g.
  List<Reals> triangle_;  // Column by column.
};

#if BAYESLIN_BODIES

BAYESLIN_DECL Estimate conditioned(Where where, const Estimate& given, const List<Constraint>& constraints) {
  Solution central = given.central.own_solution();
  Assumptions assumed = given.assumptions;
  const List<WideMatrix> imposed = impose(where, central, constraints);
  assumed.constraints += imposed.size();
  Estimate result(Posterior(std::move(central)), assumed);
  result.learned = given.learned;
  if (given.learned.log_evidence || given.learned_noise) {
    const bool known = !is_finite(given.noise.dof);
    Solution average = given.posterior.own_solution();
    if (!known) average.misfits[0] = given.noise.variance * given.noise.dof;
    impose(where, average, constraints);
    result.noise.variance = known ? given.noise.variance : average.misfits[0] / result.noise.dof;
    result.posterior = Posterior(std::move(average));
  }
  if (given.learned_noise) result.learned_noise = given.learned_noise->constrained(imposed, result);
  return result;
}

BAYESLIN_DECL Estimate bounded(Where where, const Estimate& given, const List<Constraint>& constraints) {
  List<Constraint> binding;
  for (const Index i : BindingSearch(where, given.posterior.own_solution(), constraints).binding())
    binding.push_back(constraints[i]);
  return conditioned(where, given, binding);
}

#endif

}  // namespace bayeslin::detail
