// The combination of some inputs that is most skewed. If a few rows lie apart from the rest, though in no one input, it
// is the direction that parts them best (Loperfido, 2013).
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "bayeslin/detail/core/reals.hpp"

namespace bayeslin::detail {

struct Lopsided {
  /// @param columns a sample of each input.
  explicit Lopsided(const List<Reals>& columns) : mix(columns.size()) {
    whiten(columns);
    // Each step turns toward the rows that lie far out: in any direction, then along the last, and then as one group.
    Reals pull(columns[0].size());
    for (const Reals& axis : axes_) {
      for (Index i = 0; i < pull.size(); ++i) pull[i] += square(axis[i]);
    }
    const Real spread = 1 / std::sqrt(static_cast<Real>(pull.size()));
    for (int step = 0; step < 10 && turn_toward(pull); ++step) {
      for (Index i = 0; i < pull.size(); ++i)
        pull[i] = step < 6 ? square(std::max<Real>(values_[i], 0)) : values_[i] > spread ? 1 : 0;
    }
    for (const Reals& column : columns) along.push_back(values_.empty() ? 0 : inner(column, values_));
  }

  Reals mix;    // The factor of each input. Over the sample, the combination's scatter is 1.
  Reals along;  // How far each input moves, on average, as the combination gains 1.

 private:
  /// By Gram and Schmidt's method. An input that the others determine is passed over.
  void whiten(const List<Reals>& columns) {
    const Reals level(columns[0].size(), 1 / std::sqrt(static_cast<Real>(columns[0].size())));
    for (Index k = 0; k < columns.size(); ++k) {
      Reals axis = columns[k];
      Reals recipe(columns.size());
      recipe[k] = 1;
      project_out(axis, level);
      const Real whole = inner(axis, axis);
      for (Index j = 0; j < axes_.size(); ++j) add_to(recipe, -project_out(axis, axes_[j]), recipes_[j]);
      if (inner(axis, axis) <= 1e-12L * whole) continue;
      const Real scale = 1 / std::sqrt(inner(axis, axis));
      add_to(axes_.emplace_back(axis.size()), scale, axis);
      add_to(recipes_.emplace_back(recipe.size()), scale, recipe);
    }
  }

  /// Takes the combination that is nearest to `pull`. False if there is none.
  bool turn_toward(const Reals& pull) {
    Reals parts;
    for (const Reals& axis : axes_) parts.push_back(inner(axis, pull));
    const Real length = std::sqrt(inner(parts, parts));
    if (length <= 1e-9L * std::sqrt(inner(pull, pull))) return false;
    values_ = Reals(pull.size());
    mix = Reals(mix.size());
    for (Index j = 0; j < axes_.size(); ++j) {
      add_to(values_, parts[j] / length, axes_[j]);
      add_to(mix, parts[j] / length, recipes_[j]);
    }
    return true;
  }

  List<Reals> axes_;     // Orthonormal combinations of the centred columns,
  List<Reals> recipes_;  // and their factors.
  Reals values_;
};

}  // namespace bayeslin::detail
