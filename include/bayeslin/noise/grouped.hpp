/// @file
/// Noise that is shared within groups.
#pragma once

#include "bayeslin/detail/noise/settings.hpp"

#if BAYESLIN_BODIES
#include "bayeslin/detail/noise/group_process.hpp"
#endif

namespace bayeslin {

/// A random offset for each group of rows, such as a batch, a patient or an instrument. There may be any number.
///
/// A prediction for a group that was fitted includes its estimated offset. For any other label its epistemic variance
/// includes the spread between groups. `noise_parameters()` has "groups", "between sd" and "within sd", and
/// `noise_variance()` is that within groups, which weights divide. A fit takes O(N D^2) time, and keeps a row a group.
class GroupedNoise {
 public:
  /// Rows that have the same number in this column of x are one group.
  explicit GroupedNoise(Index column) : column_(detail::checked_column("GroupedNoise", column)) {}

 private:
  friend detail::Access;

  [[nodiscard]] detail::NoiseChoice<detail::GroupSettings> choice() const {
    return {"GroupedNoise", column_ + 1, {column_}};
  }

  Index column_;
};

}  // namespace bayeslin
