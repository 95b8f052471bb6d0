// The sums of products of some rows.
#pragma once

#include "bayeslin/core/threads.hpp"
#include "bayeslin/detail/pass/moments.hpp"
#include "bayeslin/detail/pass/rows.hpp"

namespace bayeslin::detail {

enum class Sums {
  exact,    // Double-double: safe to subtract from.
  fastest,  // Plain double for a large batch that proves well conditioned, else double-double.
};

/// Fewer rows than this are always summed in double-double.
inline constexpr Index large_batch = 4096;

/// With this many features, the zeros of a band are worth skipping in any number of rows.
inline constexpr Index many_features = 128;

/// Its body is in pass.hpp.
BAYESLIN_DECL Moments sum_rows(const Rows& rows, Sums sums, Threads threads = {});

}  // namespace bayeslin::detail
