// The sufficient statistics of every estimator, apart from any scalar or basis type.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <string>
#include <utility>

#include "bayeslin/detail/core/checks.hpp"
#include "bayeslin/detail/core/resolution.hpp"
#include "bayeslin/detail/pass/gram.hpp"
#include "bayeslin/detail/pass/layout.hpp"

namespace bayeslin::detail {

/// The weighted sums of products of the columns [features - shifts, targets - shifts, 1].
/// Features are in the layout's working coordinates, about `origins`.
struct Moments {
  std::shared_ptr<const Layout> layout;
  List<double> origins;
  List<double> shifts;
  Gram gram;
  Real count = 0;
  Real log_weight_sum = 0;
  Real resolution = 0;            // The relative error of the inputs; 0 if it is not known.
  Real turns = 0;                 // How many periods from 0 a typical input of a sine lies.
  bool single_precision = false;  // The data were float, so a rounded combination of columns is a coarser thing.
  bool subtracted = false;        // Rows were removed, so digits may be lost where the data are well conditioned.
  Gram squared_weights;           // The sum of w^2, as a 1 x 1 matrix. Only `sum_points` starts one.
  bool plain_sums = false;        // Some were summed in plain double, so a plain solve may lose nothing more.
  bool refined = false;           // Those of the targets were then corrected, so as to be exact at the solution.

  Moments() = default;
  BAYESLIN_NOINLINE_COPIES(Moments);

  /// With no sums yet, not even zeros: for a pass over the data to fill.
  BAYESLIN_DECL static Moments blank(std::shared_ptr<const Layout> layout, Index targets, bool single_precision);

  /// Of no rows.
  static Moments empty(std::shared_ptr<const Layout> layout, Index targets, bool single_precision) {
    Moments result = blank(std::move(layout), targets, single_precision);
    result.gram = Gram(result.ones() + 1);
    return result;
  }

  [[nodiscard]] Index features() const { return layout->size; }
  [[nodiscard]] Index targets() const { return shifts.size() - features(); }
  [[nodiscard]] Index ones() const { return shifts.size(); }
  [[nodiscard]] Real weight_sum() const { return gram(ones(), ones()); }
  /// Of column j, for a message.
  [[nodiscard]] std::string name(Index j) const {
    return j < features() ? join({"feature ", j}) : j < ones() ? "y" : "the weights";
  }

  /// The largest kappa = sum h_j^2 (G^-1)_jj of full rank. Exactly dependent columns, once rounded, give 1e31 or 1e14.
  [[nodiscard]] double rank_limit() const { return single_precision ? 1e12 : 1e24; }

  /// The weighted mean of column j.
  [[nodiscard]] Real mean(Index j) const { return shifts[j] + gram(j, ones()) / weight_sum(); }

  /// The weighted sum of products of columns i and j about their means.
  [[nodiscard]] Real scatter(Index i, Index j) const {
    return times_two_to(rounded(scaled_scatter(i, j)), gram.exponent(i) + gram.exponent(j));
  }

  /// The origins at which the features are the basis's own.
  [[nodiscard]] List<double> no_origins() const { return List<double>(origins.size()); }

  /// `scatter` in the units of `gram.scaled`.
  [[nodiscard]] DoubleDouble scaled_scatter(Index i, Index j) const {
    const WideMatrix& g = gram.scaled;
    return g(i, j) - g(i, ones()) * (g(j, ones()) / g(ones(), ones()));
  }

  void shift_to(const List<double>& to) {
    for (Index j = 0; j < shifts.size(); ++j) {
      if (shifts[j] != to[j]) gram.add_multiple(j, widen(shifts[j]) - widen(to[j]), ones());
    }
    shifts = to;
  }

  void unshift() {
    for (Index j = 0; j < shifts.size(); ++j) {
      if (shifts[j] != 0) gram.add_multiple(j, widen(std::exchange(shifts[j], 0)), ones());
    }
  }

  void move_origins(const List<double>& to) {
    if (origins == to) return;
    unshift();
    layout->for_each_step(origins, to, false, [this](const Layout::Step& step) {
      gram.add_multiple(step.target, step.factor, step.source);
    });
    origins = to;
  }

  /// Declares which basis the features come from. Features that came with no chains are about the origin 0.
  void adopt(Where where, const std::shared_ptr<const Layout>& other) {
    if (other == layout) return;
    if (other->size != features()) {
      refuse_shape(
          where, {"the statistics have ", features(), " feature", plural(features()), " but must have ", other->size});
    }
    if (const Index j = layout->first_difference(*other); j >= 0) {
      refuse_shape(where, {"the statistics were made with another basis: they differ in feature ", j,
                           "; sum all the rows with one basis, of the same knots, centres and scales"});
    }
    std::optional<List<double>> theirs = other->origins_from(*layout, origins);
    if (!theirs || (!layout->chains.empty() && layout->constant != other->constant))
      refuse_shape(where, {"the statistics were made with another basis"});
    origins = std::move(*theirs);
    layout = other;
  }

  /// Adds `factor` times the rows of `other`, in the coordinates of whichever side weighs more.
  BAYESLIN_DECL void add(Where where, Moments other, Real factor = 1);

  [[nodiscard]] Moments cleared() const { return empty(layout, targets(), single_precision); }

  /// These rows less those of `other`. A column whose sum of squares is left below 1e-26 h^2 has under six digits.
  [[nodiscard]] BAYESLIN_DECL Moments without(Where where, const Moments& other) const;

  /// The same rows with only these targets.
  [[nodiscard]] BAYESLIN_DECL Moments with_targets(const List<Index>& chosen) const;
};

#if BAYESLIN_BODIES

BAYESLIN_DECL Moments Moments::blank(std::shared_ptr<const Layout> layout, Index targets, bool single_precision) {
  check_dense("Statistics", layout->size);
  Moments result;
  result.origins = List<double>(layout->origins);
  result.shifts = List<double>(layout->size + targets);
  result.layout = std::move(layout);
  result.single_precision = single_precision;
  return result;
}

BAYESLIN_DECL void Moments::add(Where where, Moments other, Real factor) {
  if (other.targets() != targets()) refuse_shape(where, {"the statistics differ in their number of targets"});
  if (other.features() == features() && !layout->knows_more_than(*other.layout)) adopt(where, other.layout);
  other.adopt(where, layout);
  if (other.weight_sum() < negligible_weight * weight_sum()) return;
  if (factor == 1 && weight_sum() < negligible_weight * other.weight_sum() && count != 0) *this = cleared();
  const bool keep = factor < 0 || weight_sum() >= factor * other.weight_sum();
  Moments& moved = keep ? other : *this;
  const Moments& fixed = keep ? *this : other;
  moved.move_origins(fixed.origins);
  moved.shift_to(fixed.shifts);
  gram.add(other.gram, factor);
  if (other.squared_weights.size() > 0) {
    if (squared_weights.size() == 0) squared_weights = Gram(1);
    squared_weights.add(other.squared_weights, factor);
  }
  count += factor * other.count;
  log_weight_sum += factor * other.log_weight_sum;
  resolution = (std::max)(resolution, other.resolution);
  turns = (std::max)(turns, other.turns);
  plain_sums = plain_sums || other.plain_sums;
  refined = false;
  subtracted = subtracted || other.subtracted || factor < 0;
}

BAYESLIN_DECL Moments Moments::without(Where where, const Moments& other) const {
  Moments rest = *this;
  rest.add(where, other, -1);
  const Real slack = 4 * epsilon<double> * count;
  if (rest.count < -slack) refuse_value(where, {"cannot take ", other.count, " rows from ", count});
  const bool nothing_left = rest.count <= slack;
  Moments raw = rest;
  raw.unshift();
  for (Index j = 0; j <= ones(); ++j) {
    const Real left = raw.gram(j, j);
    const Real floor = 1e-26L * raw.gram.scales[j].magnitude;
    if (left < -floor || (nothing_left && left > floor)) {
      refuse_value(where, {"the sums of ", name(j), " show that these rows were never added"});
    }
    if (nothing_left || left >= floor || left == 0) continue;
    // A feature may be 0 in all the rows that are left, or nearly so beside its natural size. The solver knows from
    // its magnitude what digits it has lost, and refuses only if the answer depends on them.
    if (j < features() && raw.gram.is_rounding(j)) {
      rest.gram.clear_column(j);
      rest.shifts[j] = 0;
      rest.gram.grow(j, raw.gram.scales[j].magnitude);
    } else if (j >= features() || layout->features[j].bound == 0) {
      refuse_value(
          where, {"the removed rows dwarf the rest in ", name(j), ", so the rest has lost its digits; sum it afresh"});
    }
  }
  return nothing_left ? cleared() : rest;
}

BAYESLIN_DECL Moments Moments::with_targets(const List<Index>& chosen) const {
  Moments result = blank(layout, chosen.size(), single_precision);
  List<Index> columns(result.ones() + 1, ones());
  for (Index j = 0; j < result.ones(); ++j) {
    columns[j] = j < features() ? j : features() + chosen[j - features()];
    result.shifts[j] = shifts[columns[j]];
  }
  result.origins = origins;
  result.gram = gram.select(columns);
  result.count = count;
  result.log_weight_sum = log_weight_sum;
  result.resolution = resolution;
  result.turns = turns;
  result.subtracted = subtracted;
  result.plain_sums = plain_sums;
  result.refined = refined;
  return result;
}

#endif

}  // namespace bayeslin::detail
