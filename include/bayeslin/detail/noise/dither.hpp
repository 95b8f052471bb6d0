// Gives rows that tie at a floor, as the nights of solar output or the dry days of rain do, the error of their
// rounding.
//
// A spread makes such rows as quiet as that error. With no residual at all, they would then draw s2 down, and with it
// the intervals of all the other rows. Beside a series, no fixed sum of squares can make up for that, since how much of
// the error a row shows depends on theta.
#pragma once

#include <algorithm>
#include <cmath>
#include <random>

#include "bayeslin/detail/noise/hidden_noise.hpp"
#include "bayeslin/detail/noise/row_table.hpp"

namespace bayeslin::detail {

/// The shifts of y, by the caller's indices; none if there is no such floor. Their signs are as good as random, and
/// start afresh in each of the `sorted` series, so that the order of those does not matter.
/// Readings with no step are taken to have a thousandth of the sd of the residuals of a white fit.
inline List<double> dither(const NoiseProblem& problem, const HiddenNoise& rounding, const RowTable& sorted) {
  const Readings& readings = rounding.readings();
  if (readings.ties_at_an_end == 0) return {};
  List<double> shifts(problem.rows.count);
  const double least =
      readings.has_a_floor() ? 1e-3 * std::sqrt(static_cast<double>(problem.learn().noise.variance)) : 0;
  for (const Index row : readings.commonest_rows(problem.rows, problem.plain))
    shifts[row] = (std::max)(rounding.sd_of_tie(row), least);
  std::minstd_rand engine;
  for (Index i = 0; i < sorted.size(); ++i) {
    if (i > 0 && sorted.marks_of(i)[0] != sorted.marks_of(i - 1)[0]) engine.seed();
    shifts[sorted.rows[i]] *= engine() % 2048 < 1024 ? readings.ties_at_an_end : -readings.ties_at_an_end;
  }
  return shifts;
}

}  // namespace bayeslin::detail
