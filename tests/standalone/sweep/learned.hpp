// The prior that `EvidenceRegression` says it has learned, and whether the evidence is highest there.
#pragma once

#include "sweep.hpp"

namespace sweep {

/// The problem with the learned noise and prior as given ones.
Problem at_learned_scales(const Problem& problem, const Answers& answers);

/// The most that the log evidence gains if the noise or one scale of the prior is moved to a nearby value.
Real best_gain_nearby(const Problem& problem, const Answers& answers);

}  // namespace sweep
