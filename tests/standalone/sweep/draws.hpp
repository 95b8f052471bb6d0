// The random choices that make a problem, and its description.
#pragma once

#include <cmath>
#include <sstream>

#include "support/seeded.hpp"

namespace sweep {

using Eigen::Index;

struct Draws {
  explicit Draws(std::uint64_t seed) : seeded(seed) { text.precision(2); }

  bool chance(double probability) { return seeded.uniform() < probability; }
  Index between(Index low, Index high) { return low + seeded.below(high - low + 1); }
  double decades(double low, double high) { return std::pow(10.0, low + (high - low) * seeded.uniform()); }

  /// `value`, which goes into the description.
  template <class Number>
  Number noted(const char* name, Number value) {
    text << ", " << name << ' ' << value;
    return value;
  }

  support::Seeded seeded;
  std::ostringstream text;
};

}  // namespace sweep
