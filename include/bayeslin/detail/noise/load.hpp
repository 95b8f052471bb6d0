// Makes a learned noise again from its record, which shows by its lists what parts it has.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "bayeslin/detail/core/unseen.hpp"
#include "bayeslin/detail/noise/record.hpp"
#include "bayeslin/detail/noise/settings.hpp"

#if BAYESLIN_BODIES
#include "bayeslin/detail/noise/gain_scale.hpp"
#include "bayeslin/detail/noise/known_process.hpp"
#include "bayeslin/detail/noise/latent_process.hpp"
#include "bayeslin/detail/noise/robust.hpp"
#include "bayeslin/detail/noise/spread_curve.hpp"
#endif

namespace bayeslin::detail {

/// Gives it to `estimate`. `plain` are the sums of the rows as they were given, and `basis` is that of a spread.
BAYESLIN_DECL void load_noise(std::string kind, const Record& record, const Moments& plain,
                              const std::optional<SpreadBasis>& basis, Estimate& estimate);

#if BAYESLIN_BODIES

BAYESLIN_DECL void load_noise(std::string kind, const Record& record, const Moments& plain,
                              const std::optional<SpreadBasis>& basis, Estimate& estimate) {
  NoiseParts parts;
  if (record.has("covariance")) parts.process = KnownProcess::load(record, plain, estimate.central.own_sums());
  if (record.has("weights")) {
    const auto process = share_unseen<const LatentProcess>(record, plain);
    parts.process = process;
    if (process->terms().gain && !record.has("figures"))
      parts.scales.push_back(share_unseen<const GainScale>(*process->terms().gain, plain.origins));
  }
  if (record.has("figures")) parts.scales.push_back(SpreadScale::load(record, plain, basis));
  if (record.has("dof")) parts.scales.push_back(TailScale::load(record, plain));
  if (record.has("uncertainties"))
    parts.scales.push_back(share_unseen<const KnownSpreads>(record.get("uncertainties")));
  Record::require(parts.process || parts.scales.size() == 1, "weights");
  if (record.has("moved columns")) parts.moves = share_unseen<const Moves>(Moves::load(record));
  if (record.has("hidden")) parts.hidden_squares = square(Real{record.number("hidden")});
  if (record.has("doubts")) parts.doubts.emplace(FittedNoise::frame_of(plain, estimate), record);
  if (parts.process) {
    const Index blocks = estimate.assumptions.prior ? estimate.assumptions.prior->blocks().size() : 0;
    const Index size = 1 + blocks + parts.process->parameters.size();
    const List<double>& points = record.get("points");
    Record::require(points.size() % size == 0 && points.size() <= Members::most_points * size, "points");
    estimate.learned.theta = record.reals("theta", parts.process->parameters.size());
    for (auto at = points.begin(); at != points.end(); at += size) {
      Record::require(std::all_of(at, at + 1 + blocks, [](double value) { return value > 0; }), "points");
      estimate.learned.points.push_back(
          {*at, List<Real>(at + 1, at + 1 + blocks), List<Real>(at + 1 + blocks, at + size)});
    }
  }
  estimate.learned_noise =
      share_unseen<const FittedNoise>("from_json", std::move(kind), plain, std::move(parts), estimate, &record);
}

#endif

}  // namespace bayeslin::detail
