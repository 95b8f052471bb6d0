// What a basis says of products that only a prior can centre. features/interactions.hpp finds them.
#pragma once

#include <utility>

#include "bayeslin/detail/pass/part.hpp"

namespace bayeslin::detail {

/// An input that a basis spans under other names, as a spline does: x - centre is a combination of these functions.
struct SpannedInput {
  Fingerprint input;
  double centre;
  double spread;
  List<std::pair<Fingerprint, Real>> terms;
};

/// A feature g x1 x2 ... whose inputs x have no origins in the rows, though the basis has all its lower terms.
struct Interaction {
  Index feature;
  List<Index> inputs;     // The place of each among the centres of a prior.
  List<SparseRow> lower;  // Entry s - 1 is the feature without the inputs that the bits of s name.
};

/// How a prior is to choose one of its centres.
struct CentreRule {
  Index first;        // The first centre that is of the same input. They must be equal.
  double given = 0;   // The centre, if the basis decides it,
  double spread = 0;  // and the input's spread about it; 0 if the data decide.
};

/// A prior may have a centre for each input of these, after those for the origins of the layout.
struct Interactions {
  List<Interaction> products;  // In order of degree.
  List<CentreRule> centres;
};

}  // namespace bayeslin::detail
