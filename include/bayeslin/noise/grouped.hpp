/// @file
/// Noise that is shared within groups.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "bayeslin/detail/noise/settings.hpp"

#if BAYESLIN_BODIES
#include "bayeslin/detail/noise/shared_fit.hpp"
#endif

namespace bayeslin {

/// A random offset for each group of rows, such as a batch, a patient or an instrument, and random slopes if you ask.
/// A model may have several, crossed or nested.
///
/// A prediction for a group that was fitted includes its estimated effects. For any other label its epistemic variance
/// includes the spread between groups. `noise_parameters()` has "groups", "between sd" and "within sd", and with a
/// slope "slope sd" and "correlation". `noise_variance()` is that within groups, which weights divide.
class GroupedNoise {
 public:
  /// Rows that have the same number in this column of x are one group.
  explicit GroupedNoise(Index column) { detail::add_column("GroupedNoise", settings_.labels, column, {}); }

  /// A copy in which each group also has its own slope in each of these columns of x: lme4's `(x | g)`.
  /// @throws std::invalid_argument if one is read already, or there would be more than 7.
  [[nodiscard]] GroupedNoise with_slopes(const std::vector<Index>& columns) const {
    const char* where = "GroupedNoise::with_slopes";
    GroupedNoise copy = *this;
    for (const Index column : columns) detail::add_column(where, copy.settings_.slopes, column, settings_.labels);
    if (copy.settings_.slopes.size() >= detail::GroupSettings::most_effects)
      detail::refuse_shape(where, {"there are ", copy.settings_.slopes.size(), " slopes but may be at most 7"});
    return copy;
  }

  /// A copy whose offsets and slopes are independent of each other: lme4's `(x || g)`. The offset is that at 0, so the
  /// fit then depends on the origin of the inputs.
  [[nodiscard]] GroupedNoise uncorrelated() const {
    GroupedNoise copy = *this;
    copy.settings_.correlated = false;
    return copy;
  }

  /// A copy that is nested: a label in one group of this column is not the same label in another. It adds no effect for
  /// the outer groups, which take a `GroupedNoise` of their own.
  [[nodiscard]] GroupedNoise within(Index column) const {
    GroupedNoise copy = *this;
    detail::add_column("GroupedNoise::within", copy.settings_.labels, column, settings_.slopes);
    return copy;
  }

 private:
  friend detail::Access;

  [[nodiscard]] std::shared_ptr<const detail::NoiseModel> added_to(const detail::NoiseModel* others) const {
    const detail::List<Index>& labels = settings_.labels;
    if (labels.empty()) detail::refuse_moved_from();
    const auto terms = detail::copy_of(others);
    for (const detail::GroupSettings& other : terms->groups) {
      const bool same = std::is_permutation(labels.begin(), labels.end(), other.labels.begin(), other.labels.end());
      detail::NoiseTerms::require_first("GroupedNoise", same);
    }
    // In order of their columns, so that the order of the calls changes nothing.
    const auto later = [&](const detail::GroupSettings& other) { return labels < other.labels; };
    terms->groups.insert(std::find_if(terms->groups.begin(), terms->groups.end(), later), settings_);
    detail::List<Index> columns = labels;
    columns.append(settings_.slopes.begin(), settings_.slopes.end());
    terms->add("GroupedNoise", detail::NoiseTerms::Rank::shared, detail::learn_shared, columns);
    return terms;
  }

  detail::GroupSettings settings_;
};

}  // namespace bayeslin
