// The search for the best maximum under Student-t noise.
#pragma once

#include <cmath>
#include <memory>
#include <optional>
#include <utility>

#include "bayeslin/detail/noise/robust.hpp"

namespace bayeslin::detail {

/// A fit, with what was found on the way to it.
struct RobustSearch {
  std::unique_ptr<const RowSample> sample;  // The next two refer to it.
  RobustFit fit;
  TrimmedSearch search;
  std::optional<RoughFit> trimmed;  // If that found a curve.
  Readings readings;
};

/// The better of the maxima that are reached from a trimmed fit and from least squares. Blunders at far inputs can make
/// a curve through them the likelier, so none is preferred that the bulk of the rows reject. They can also pull the
/// climb away from the trimmed fit, since under Student noise a row's pull falls only as fast as its leverage grows.
/// The climb is then made again, with the rows that lie far out fading.
inline RobustSearch best_robust_fit(const NoiseProblem& problem, Real given_dof) {
  const Estimate white = problem.learn();
  problem.require_rows(white, given_dof > 0 ? 2 : 3);
  const Readings readings(problem.rows, problem.plain);
  const RoughFit plain{white.posterior.mean(problem.plain.origins), std::sqrt(white.noise.variance)};
  auto sample = std::make_unique<const RowSample>(problem, plain.curve);
  TrimmedSearch search(problem, *sample, white.assumptions.prior);
  const std::optional<RoughFit> trimmed = plain.scale > 0 ? search.best() : std::nullopt;
  RobustFit best(problem, *sample, readings, given_dof, white, trimmed.value_or(plain));
  const Bulk bulk(trimmed ? best.residuals_of(trimmed->curve) : List<double>(), trimmed ? trimmed->scale : 0,
                  problem.plain.count);
  WideMatrix apart = best.fit().posterior.mean(problem.plain.origins);
  add_scaled(apart.col(0), widen(-1.0), plain.curve.col(0), apart.rows());
  // Least squares leads to no other maximum if it is near this one, and to no better if it fits far worse.
  const Real distance = std::sqrt(white.posterior.squared_norm(apart, problem.plain.origins) / problem.plain.count);
  if (trimmed && distance > best.scale() / 4 && plain.scale < 1e3L * best.scale()) {
    RobustFit other(problem, *sample, readings, given_dof, white, plain);
    const Real parameters = best.fit().learned.effective_parameters;
    if (!other.is_rejected_by(bulk) && other.merit(given_dof, parameters) > best.merit(given_dof, parameters) + 1e-3L)
      best = std::move(other);
  }
  for (const Real reach : {Tails::far_out, Tails::far_out / 4}) {
    if (!trimmed || !best.is_rejected_by(bulk)) break;
    RobustFit fading_out(problem, *sample, readings, given_dof, white, *trimmed, reach);
    if (!fading_out.is_rejected_by(bulk)) best = std::move(fading_out);
    if (!problem.averaged) break;  // The highest evidence stays a maximum of the Student-t's own likelihood.
  }
  if (trimmed) best.settle_contests(readings, given_dof, white);
  best.check_ties(readings);
  return {std::move(sample), std::move(best), std::move(search), trimmed, readings};
}

inline Estimate learn_tails_alone(const NoiseProblem& problem, Real given_dof) {
  auto [sample, best, search, trimmed, readings] = best_robust_fit(problem, given_dof);
  if (!trimmed || !problem.averaged) return std::move(best).result();
  best.fade_far_rows(given_dof);
  const List<double> good = best.good_rows(search);
  return std::move(best).result(good);
}

}  // namespace bayeslin::detail
