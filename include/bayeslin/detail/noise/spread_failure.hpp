// Why the climb of a varying noise has led to no fit. Another climb may yet find one, so this is not thrown at once.
#pragma once

#include <optional>

#include "bayeslin/detail/noise/hidden_noise.hpp"

namespace bayeslin::detail {

struct SpreadFailure {
  enum class Cause {
    no_summit,
    ties,       // The noise of `row` is on its way to 0.
    abandoned,  // As `abandoned_row` has it.
    no_sizes,   // Of the shared noise, in the last fit.
  };

  Cause cause = Cause::no_summit;
  Index row = 0;

  [[noreturn]] void refuse(const NoiseProblem& problem, const HiddenNoise& rounding) const {
    const Where where = problem.rows.where;
    if (cause == Cause::no_sizes) problem.refuse_unsized();
    if (const Readings& readings = rounding.readings(); cause == Cause::abandoned && readings.has_a_floor()) {
      refuse_value(where,
                   {Because::ties, "many readings are exactly ", readings.commonest, ", as clipped ones are, and ",
                    "no spread by the fitted value suits both those and the rest; leave out VaryingNoise"});
    }
    if (cause == Cause::abandoned) {
      refuse_value(where, {"row ", row, " and others of its group or time lie too far from the rest for a spread ",
                           "that follows the fitted value; fit a logarithm or a root of y, or add StudentNoise"});
    }
    if (const std::optional<double> stray = rounding.readings().stray) {
      refuse_value(where, {"y = ", *stray, " is over a million times as far out as most of the readings, ",
                           "which no varying noise explains; add StudentNoise, or give it a weight of 0"});
    }
    if (cause == Cause::ties) {
      refuse_value(where, {Because::ties, "row ", row,
                           " and those like it are ties, or lie on the curve, so their noise would be 0; ",
                           "fit them apart, or give VaryingNoise a basis that does not single them out"});
    }
    refuse_value(where, {"the rows are too few to tell the curve from the spread about it; give either "
                         "fewer features, or leave out with_noise"});
  }
};

}  // namespace bayeslin::detail
