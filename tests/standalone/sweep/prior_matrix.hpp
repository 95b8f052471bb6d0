// Ill-conditioned prior matrices, whose rank is known exactly.
#pragma once

#include "draws.hpp"
#include "sweep.hpp"

namespace sweep {

/// D'D, where D takes the differences of this order.
RealMatrix difference_penalty(Index size, Index order);

/// Gives the problem a dense precision of about this `scale`, with its `prior_error` and `prior_condition`.
void draw_prior_matrix(Draws& draws, Real scale, Problem& problem);

}  // namespace sweep
