// Judges the library's answers to one problem.
#pragma once

#include <map>

#include "sweep.hpp"

namespace sweep {

enum class Outcome {
  within,         // Every result is within its bound.
  partly,         // So too, but a result was refused as out of range, or a search says that it did not converge.
  unbounded,      // Answered, where the rounding of the features or of the prior leaves no bound.
  refused_rank,   // The oracle confirms that a coefficient is not determined.
  refused_range,  // The oracle confirms that a number is out of range.
  wrong,
};
inline constexpr std::array outcome_names{"within", "partly", "no bound", "no rank", "no range", "wrong"};

struct Verdict {
  Outcome outcome = Outcome::within;
  std::vector<std::string> faults;
  std::map<std::string, Real> shares;  // For each kind of result, the largest share of its bound that an error took.
  Real kappa = 0;
};

Verdict judge(const Problem& problem, const Answers& answers);

}  // namespace sweep
