// The one rule for rounded inputs: a number is known only to its last bits, and what varies by no more than those does
// not vary.
#pragma once

#include <algorithm>

#include "bayeslin/core/types.hpp"
#include "bayeslin/detail/core/floating.hpp"

namespace bayeslin::detail {

/// The relative error of a number that was given as an `Input` and read as a `Working`. Three epsilons leave room for
/// the few operations that computed it.
template <class Input, class Working>
inline constexpr Real resolution_of = 3 * std::max<Real>(epsilon<Floating<Input>>, epsilon<Working>);

/// A weight below this share of the largest counts as 0.
inline constexpr double negligible_weight = 0x1p-960;

/// Whether a `variation` among numbers of this `size` could be their rounding. Both are sums of squares.
inline bool only_rounding(Real variation, Real size, Real resolution) { return variation <= square(resolution) * size; }

}  // namespace bayeslin::detail
