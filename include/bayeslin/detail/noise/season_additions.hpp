// What a `SharedClimb` adds to a season: its details, and the profiles of the inputs.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "bayeslin/detail/noise/detail_search.hpp"
#include "bayeslin/detail/noise/input_profiles.hpp"
#include "bayeslin/detail/noise/shared_climb.hpp"
#include "bayeslin/detail/noise/weighing.hpp"

namespace bayeslin::detail {

inline bool has_season(const NoiseTerms& terms) { return terms.series && terms.series->period > 0; }

/// Gives the season the details that the fit misses, if there are any, and climbs to a rough fit with them.
inline bool add_details(SharedClimb& climb) {
  if (!has_season(climb.terms()) || climb.fit.noise.variance == 0) return false;
  const auto with = [&](const List<Detail>& details) {
    climb.changes.details = details;
    climb.remake();
    return climb.process;
  };
  return DetailSearch(climb.problem(), climb.terms(), with, climb.process, climb.fit).run();
}

/// The log evidence of other `rows`, with details and terms of their own.
inline std::optional<Real> evidence_of_other_rows(const SharedClimb& climb, const RowTable& rows) {
  const NoiseProblem& problem = climb.problem();
  std::shared_ptr<LatentProcess> process;
  const auto with = [&](const List<Detail>& details) { return process = climb.with({}, details)->with_rows(rows); };
  Estimate other = Weighing(problem, *with({})).learn_plain();
  if (other.noise.variance > 0 && DetailSearch(problem, climb.terms(), with, process, other).run())
    other = Weighing(problem, *process).learn_plain();
  return Weighing(problem, *process).weigh_terms(other).learned.log_evidence;
}

/// In log evidence.
struct ProfileEvidence {
  Real cost = 0;                      // Of the profiles. They are a caution and no belief, so it is paid back.
  std::optional<Real> by_departures;  // That of the features less their profiles.
};

/// Gives the season the `InputProfiles`, if there are any, and learns the plain fit with them.
inline ProfileEvidence add_profiles(SharedClimb& climb) {
  const NoiseProblem& problem = climb.problem();
  Estimate& fit = climb.fit;
  if (!has_season(climb.terms()) || fit.noise.variance == 0) return {};
  if (problem.rows.inputs <= 1 + climb.terms().series->within.size()) return {};  // x has just times and labels.
  const LatentTerms& terms = climb.process->terms();
  const Real noise = climb.variance() * terms.series->unseasonal_share(fit.learned.theta.data() + terms.series_theta());
  InputProfiles profiles(*climb.process, static_cast<double>(noise) / terms.mean_weight);
  if (profiles.all.empty()) return {};
  const std::optional<Real> before = fit.learned.log_evidence;
  ProfileEvidence found{0, evidence_of_other_rows(climb, profiles.departures)};
  climb.changes.profiles = std::move(profiles.all);
  climb.changes.free_square = climb.process->known_variance > 0 ? 0 : noise;
  climb.remake();
  fit = Weighing(problem, *climb.process).learn_plain();
  if (before && fit.learned.log_evidence) found.cost = std::max<Real>(*before - fit.log_evidence(), 0);
  return found;
}

}  // namespace bayeslin::detail
