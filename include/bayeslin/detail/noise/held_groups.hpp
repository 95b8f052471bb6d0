// Keeps a spread by the fitted value from passing high groups off as noisy ones.
//
// Where the effects of groups are percentages, the highest group is the noisiest, and also far out in a tail that a
// Gaussian does not have. Its rows would be taken for noise about a middling level, which would leave the groups less
// variance at each step. So two things that even noise shows are *held*: the variance of the offsets, and which levels
// stand out. Those are *loose*: their own curves and residuals are found with the square of their distance added to
// that variance. The coefficients do not see this, or the intercept would be the groups' median and not their mean.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "bayeslin/detail/noise/mixture.hpp"
#include "bayeslin/detail/noise/shared_climb.hpp"

namespace bayeslin::detail {

/// For each level of grouping g, the factor on the sd of its offset; or empty if all are 1. No level of the `climb` is
/// loose yet.
inline List<double> looseness_of(const SharedClimb& climb, Index g) {
  const LatentTerms& terms = climb.process->terms();
  const List<double> root = terms.variances(climb.fit.learned.theta).roots[g];
  const double between = square(root[0]) / terms.mean_weight;  // Over s2, as are the other variances.
  const auto s = static_cast<double>(std::sqrt(climb.variance()));
  const RowTable table = climb.process->read(climb.problem().rows);
  List<Cavity> by_row(climb.problem().rows.count);
  for (const Cavity& row : climb.cavities()) by_row[row.index] = row;
  const Index n = terms.groupings[g].size();
  List<double> factors;
  for (const List<Index>& level : terms.rows_by_level(g, table)) {
    double weight = 0;
    double pulls = 0;  // The sum of V^-1 times the misses.
    double offset = 0;
    for (const Index i : level) {
      const Cavity& row = by_row[table.rows[i]];
      const double pull = row.residual * row.precision / s;
      const double* z = table.marks_of(i) + terms.mark_of(g) + 1;
      weight += 1 / row.own;
      pulls += pull;
      for (Index k = 0; k < n; ++k) offset += between * root[k * n] / root[0] * z[k] * pull;
    }
    const double distance = std::abs(offset + pulls / weight);  // Of the rows' own mean.
    // None of its square if that is within 1.5 sds of the centre, and all from 2.5.
    const double share = std::clamp(distance / std::sqrt(between + 1 / weight) - 1.5, 0.0, 1.0);
    factors.push_back(weight > 0 ? std::sqrt(1 + share * square(distance) / between) : 1);
  }
  return *std::max_element(factors.begin(), factors.end()) > 1 ? factors : List<double>();
}

/// Holds each grouping of a `climb` under even noise, and returns whether there was any. That takes offsets whose
/// variance is above the rows' own: a smaller one may be owed to a blunder.
inline bool hold_groups(SharedClimb& climb) {
  const LatentTerms& terms = climb.process->terms();
  const Real s2 = climb.variance();
  Reals held(terms.groupings.size());
  climb.changes.looseness.resize(held.size());
  for (Index g = 0; s2 > 0 && g < held.size(); ++g) {
    const Real ratio = std::exp(climb.fit.learned.theta[terms.theta_of(g)]);
    if (ratio <= 1) continue;
    held[g] = ratio * s2 / terms.mean_weight;
    climb.changes.looseness[g] = looseness_of(climb, g);
  }
  if (*std::max_element(held.begin(), held.end()) == 0) return false;
  climb.held = std::move(held);
  climb.remake();
  return true;
}

inline void release_groups(SharedClimb& climb) {
  climb.held.clear();
  climb.changes.looseness.clear();
}

/// Groups that keep more variance than the evidence asks for draw s2 down. This brings it back to what the rows' own
/// residuals show.
inline void restore_own_noise(SharedClimb& climb) {
  Real squares = 0;
  Real dof = 0;
  for (const Residual& row : SharedClimb::own_residuals(climb.cavities())) {
    squares += square(row.scaled);
    dof += row.slack;
  }
  if (climb.fit.learned.points.empty() || !(squares > dof * climb.variance())) return;
  climb.process->s2_factor *= static_cast<double>(squares / (dof * climb.variance()));
  mix_again(climb.problem().rows.where, *climb.process, climb.fit);
}

}  // namespace bayeslin::detail
