// Keeps intervals honest where a spread by the fitted value draws groups too far toward the rest.
//
// Where the effects of groups are percentages, the highest group is the noisiest, and also far out in a tail that a
// Gaussian does not have. Its rows are then taken for noise about a middling level. So if their own mean is beyond what
// the groups' variance allows, the interval reaches that mean.
#pragma once

#include <algorithm>
#include <cmath>

#include "bayeslin/detail/noise/mixture.hpp"
#include "bayeslin/detail/noise/shared_climb.hpp"

namespace bayeslin::detail {

inline void widen_drawn_levels(SharedClimb& climb) {
  const LatentTerms& terms = climb.process->terms();
  const RowTable table = climb.process->read(climb.problem().rows);
  const auto s = static_cast<double>(std::sqrt(climb.variance()));
  List<Cavity> by_row(climb.problem().rows.count);
  for (const Cavity& row : climb.cavities()) by_row[row.index] = row;
  List<FarLevels>& all = climb.changes.departures.levels;
  all.resize(terms.groupings.size());
  for (Index g = 0; s > 0 && g < all.size(); ++g) {
    const auto between = static_cast<double>(std::exp(climb.fit.learned.theta[terms.theta_of(g)])) / terms.mean_weight;
    const List<List<Index>> levels = terms.rows_by_level(g, table);
    for (Index level = 0; level < levels.size(); ++level) {
      double weight = 0;
      double pull = 0;  // The sum of V^-1 times the misses. The level's offset is `between` times this.
      for (const Index i : levels[level]) {
        const Cavity& row = by_row[table.rows[i]];
        weight += 1 / row.own;
        pull += row.residual * row.precision / s;
      }
      const double drawn = std::abs(pull) / weight;  // From the rows' own mean.
      // None if that mean is within 1.5 sds of the centre, and all from 2.5.
      const double share = std::clamp((drawn + between * std::abs(pull)) / std::sqrt(between) - 1.5, 0.0, 1.0);
      if (!(share * drawn * std::sqrt(weight) > 0.1)) continue;  // In its own standard errors.
      all[g].distances.resize(levels.size());
      all[g].scatters.resize(levels.size());
      const double sd = share * sd_reaching(1.3 * drawn) * std::sqrt(terms.mean_weight);
      all[g].scatters[level] = (std::max)(all[g].scatters[level], sd);
    }
  }
  climb.remake();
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
