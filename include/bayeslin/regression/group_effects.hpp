/// @file
/// What a fit has learned of each group.
#pragma once

#include <cmath>

#include "bayeslin/detail/fit/predictive_form.hpp"

namespace bayeslin {

/// A row for each group, in the order in which they first came.
template <class Scalar = double>
struct GroupEffects {
  Matrix<double> labels;           ///< Its own label, and then those that it is nested within.
  Matrix<Scalar> effects;          ///< Its offset where the inputs are 0, and then each of its slopes.
  Matrix<Scalar> standard_errors;  ///< Of those. They allow for the doubt about the coefficients too.
};

namespace detail {

template <class Scalar>
GroupEffects<Scalar> effects_of(Where where, const Estimate& estimate, Index column) {
  const LearnedNoise* noise = estimate.learned_noise.get();
  Index g = -1;
  Index matches = 0;
  for (Index k = 0; noise != nullptr && k < noise->groupings.size(); ++k) {
    if (column >= 0 && noise->groupings[k].labels[0] != column) continue;
    if (matches++ == 0) g = k;
  }
  if (matches == 0)
    refuse_shape(where, {"the fit has no GroupedNoise", column >= 0 ? join({" of column ", column}) : ""});
  if (matches > 1 && column < 0)
    refuse_shape(where, {"the fit has ", matches, " groupings; give the column of one's labels"});
  const GroupColumns& grouping = noise->groupings[g];
  const Index depth = grouping.labels.size();
  const Matrix<Scalar> blank = Matrix<Scalar>::Zero(grouping.levels.size() / depth, 1 + grouping.slopes.size());
  GroupEffects<Scalar> all{Matrix<double>(blank.rows(), depth), blank, blank};
  const WideMatrix no_features(estimate.posterior.size(), 1);
  Sites site{noise->inputs, List<double>(noise->inputs), List<double>(1, 1), -1, g};
  for (Index i = 0; i < blank.rows(); ++i) {
    for (Index k = 0; k < depth; ++k)
      site.values[grouping.labels[k]] = all.labels(i, k) = grouping.levels[i * depth + k];
    for (Index k = 0; k < blank.cols(); ++k) {
      site.slope_along = k > 0 ? grouping.slopes[k - 1] : -1;
      const Forecast own = *noise->answer(where, no_features, site);
      all.effects(i, k) = round_to<Scalar>(where, "an effect", own.mean);
      all.standard_errors(i, k) = round_to<Scalar>(where, "a standard error", std::sqrt(own.curve.squared_scale));
    }
  }
  return all;
}

}  // namespace detail
}  // namespace bayeslin
