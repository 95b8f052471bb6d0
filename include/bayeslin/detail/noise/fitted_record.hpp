// How a `FittedNoise` is made from its parts, described and saved.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "bayeslin/detail/noise/fitted_noise.hpp"

namespace bayeslin::detail {

#if BAYESLIN_BODIES

BAYESLIN_DECL FittedNoise::FittedNoise(Where where, std::string kinds, Moments plain_sums, NoiseParts parts,
                                       const Estimate& estimate, const Record* saved)
    : parts_(std::move(parts)),
      frame_(parts_.process                            ? parts_.process->frame
             : saved != nullptr && saved->has("means") ? Frame(plain_sums, *saved)
                                                       : frame_of(plain_sums, estimate)),
      posterior_origins_(estimate.posterior.origins()),
      overall_(frame_, estimate.posterior, estimate.noise.variance),
      mean_(estimate.central.mean(frame_.origins())),
      members_(where, frame_, parts_.process, estimate),
      tails_(estimate.noise.dof),
      is_conditioned_(saved != nullptr && saved->has("curves")) {
  kind = std::move(kinds);
  plain = std::move(plain_sums);
  if (parts_.moves) {
    adjusted = parts_.moves->adjusted;
    adjusted_columns = parts_.moves->columns.size();
  }
  // A file of version 1 matched the variance of a mixture, and had one number of degrees of freedom for all.
  has_own_tails = parts_.doubts || (members_.is_mixture() && (saved == nullptr || saved->has("own_tails")));
  const Index each = Frame::Curve::saved_size(frame_);
  for (Index k = 0; is_conditioned_ && k < members_.all.size(); ++k)
    members_.all[k].curve = {frame_, &saved->get("curves", members_.all.size() * each)[k * each]};
  describe();
}

BAYESLIN_DECL void FittedNoise::describe() {
  const Member& central = members_.all[0];
  parameters.clear();
  groupings.clear();
  labels.clear();
  variance = central.curve.variance;
  if (parts_.process) parts_.process->describe(members_.theta(), central.curve.variance, *this);
  if (parts_.scales.empty()) return;
  const auto is_own = [](const auto& named) { return named.first == "within sd" || named.first == "white sd"; };
  parameters.erase(std::remove_if(parameters.begin(), parameters.end(), is_own), parameters.end());
  const Real lingering = variance - central.curve.variance * central.white;
  variance = central.curve.variance * central.white;
  for (const auto& scale : parts_.scales) scale->describe(*this);
  variance += std::max<Real>(lingering, 0);
}

BAYESLIN_DECL void FittedNoise::save(Record& record) const {
  record.put("hidden", std::sqrt(parts_.hidden_squares));
  if (parts_.doubts) parts_.doubts->save(record);
  for (const auto& scale : parts_.scales) scale->save(record);
  if (parts_.moves) parts_.moves->save(record);
  for (Index k = 0; is_conditioned_ && k < members_.all.size(); ++k)
    members_.all[k].curve.save(record.numbers["curves"]);
  if (parts_.process || is_conditioned_) frame_.save(record);
  if (!parts_.process) return;
  Reals points;
  for (Index k = 1; k < members_.all.size(); ++k) {
    const AveragedPoint& point = members_.all[k].point;
    points.push_back(point.weight);
    for (const Reals* part : {&point.scales, &point.theta}) points.append(part->begin(), part->end());
  }
  record.put("theta", members_.theta());
  record.put("points", points);
  if (has_own_tails) record.put_flag("own_tails");
  parts_.process->save(record);
}

#endif

}  // namespace bayeslin::detail
