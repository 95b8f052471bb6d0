// Keeps a spread by the fitted value from passing high groups off as noisy ones.
//
// Where the effects of groups are percentages, the highest group is the noisiest, and also far out in a tail that a
// Gaussian does not have. Its rows would be taken for noise about a middling level, which would leave the groups less
// variance at each step. So two things that even noise shows are *held*: the variance of the effects, and which levels
// stand out. Those are *loose*: their own curves and residuals are found with the square of their distance added to
// that variance. The coefficients do not see this, or the intercept would be the groups' median and not their mean.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "bayeslin/detail/noise/mixture.hpp"
#include "bayeslin/detail/noise/shared_climb.hpp"

namespace bayeslin::detail {

/// For each level of grouping g, the factor on the sds of its effects; or empty if all are 1. It goes by the effect
/// that is furthest out, among those that are `held`. No level of the `climb` is loose yet.
inline List<double> looseness_of(const SharedClimb& climb, Index g, const HeldEffects& held) {
  const LatentTerms& terms = climb.process->terms();
  const List<double> root = terms.variances(climb.fit.learned.theta).roots[g];
  const auto s = static_cast<double>(std::sqrt(climb.variance()));
  const RowTable table = climb.process->read(climb.problem().rows);
  List<Cavity> by_row(climb.problem().rows.count);
  for (const Cavity& row : climb.cavities()) by_row[row.index] = row;
  const Index n = terms.groupings[g].size();
  const auto covariance = [&](Index j, Index k) {  // Over s2, as are the other variances.
    return std::inner_product(&root[j * n], &root[j * n] + n, &root[k * n], 0.0) / terms.mean_weight;
  };
  List<double> factors;
  for (const List<Index>& level : terms.rows_by_level(g, table)) {
    List<double> weights(n);
    List<double> pulls(n);  // Z' V^-1 times the misses.
    for (const Index i : level) {
      const Cavity& row = by_row[table.rows[i]];
      const double* z = table.marks_of(i) + terms.mark_of(g) + 1;
      for (Index k = 0; k < n; ++k) weights[k] += square(z[k]) / row.own;
      plain_add(pulls.data(), row.residual * row.precision / s, z, n);
    }
    double added = 0;
    for (Index k = 0; k < n; ++k) {
      if (held.variances[k] == 0 || !(weights[k] > 0)) continue;
      double own = pulls[k] / weights[k];  // The effect that its rows show, before that is shrunk.
      for (Index j = 0; j < n; ++j) own += covariance(k, j) * pulls[j];
      // None of its square if that is within 1.5 sds of the centre, and all from 2.5.
      const double share = std::clamp(std::abs(own) / std::sqrt(covariance(k, k) + 1 / weights[k]) - 1.5, 0.0, 1.0);
      added = (std::max)(added, share * square(own) / covariance(k, k));
    }
    factors.push_back(std::sqrt(1 + added));
  }
  return *std::max_element(factors.begin(), factors.end()) > 1 ? factors : List<double>();
}

/// Holds the effects of a `climb` under even noise, and returns whether there was any. That takes a variance above the
/// rows' own: a smaller one may be owed to a blunder.
inline bool hold_groups(SharedClimb& climb) {
  const LatentTerms& terms = climb.process->terms();
  const Real s2 = climb.variance();
  List<HeldEffects> held;
  bool any = false;
  for (Index g = 0; s2 > 0 && g < terms.groupings.size(); ++g) {
    const Grouping& grouping = terms.groupings[g];
    HeldEffects effects{grouping.centres, grouping.scales, {}};
    for (Index k = 0; k < grouping.size(); ++k) {
      const Real ratio = std::exp(climb.fit.learned.theta[terms.theta_of(g) + k]);
      effects.variances.push_back(ratio > 1 ? ratio * s2 / terms.mean_weight : 0);
      any = any || ratio > 1;
    }
    held.push_back(std::move(effects));
  }
  if (!any) return false;
  for (Index g = 0; g < held.size(); ++g) climb.changes.looseness.push_back(looseness_of(climb, g, held[g]));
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
