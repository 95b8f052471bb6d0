// A linear constraint, and what can be done with some. constrain.hpp has the bodies.
#pragma once

#include "bayeslin/detail/fit/estimate.hpp"

namespace bayeslin::detail {

/// c . w = `value`, or at least that, for a column c of working features.
struct Constraint {
  WideMatrix c;
  Real value;
  Index zeroed = -1;  // The coefficient that it sets to 0, if that is all it does.
};

/// Each constraint counts as an observation with no noise, and so adds a degree of freedom.
BAYESLIN_DECL Estimate conditioned(Where where, const Estimate& given, const List<Constraint>& constraints);

/// The estimate whose mean is the mode under these inequalities.
BAYESLIN_DECL Estimate bounded(Where where, const Estimate& given, const List<Constraint>& constraints);

}  // namespace bayeslin::detail
