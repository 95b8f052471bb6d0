// A series whose noise jumps just when an input does.
//
// A logger that is faster than its sensor holds the input and the sensor's error for several rows, and may add a little
// noise of its own. The series takes its size from all the steps, of which most are small, but the effect of the input
// rests on the few large ones. The rows of one value of that input are then more like a group.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "bayeslin/detail/noise/parts.hpp"

namespace bayeslin::detail {

/// The column of x that mostly stays the same, seldom comes back to a value, and has clearly larger innovations where
/// it moves; or -1.
/// @param inputs the candidates.
inline Index held_input(const Process& process, const Rows& rows, const Estimate& fit, const List<Index>& inputs) {
  constexpr Index fewest_runs = 6;
  RowTable table = process.read(rows);
  List<double> x(rows.count);
  List<double> squares;
  Index found = -1;
  Real most = 2.5;  // Standard errors of the log of the ratio of two variances.
  for (const Index k : inputs) {
    rows.for_each_block(process.frame.origins(), [&](RowReader& reader) {
      const double* column = reader.input(k);
      for (Index i = 0; i < reader.block().rows(); ++i) x[reader.row(i)] = column[i];
    });
    const auto moves = [&](Index i) { return i == 0 || x[table.rows[i]] != x[table.rows[i - 1]]; };
    List<double> values;
    for (Index i = 0; i < table.size(); ++i) {
      if (moves(i) && is_finite(x[table.rows[i]])) values.push_back(x[table.rows[i]]);
    }
    if (5 * values.size() > 3 * table.size()) continue;
    std::sort(values.begin(), values.end());
    const Index distinct = std::unique(values.begin(), values.end()) - values.begin();
    if (distinct < (std::max)(fewest_runs, (std::min)(values.size() / 2, Index{20})) || distinct <= fit.flat() + 2)
      continue;
    if (squares.empty()) {
      process.whiten(fit.learned.theta, table);
      const Frame::Curve curve(process.frame, fit.central, 1);
      for (Index i = 0; i < table.size(); ++i)
        squares.emplace_back(square(static_cast<double>(curve.mean_at(table.row(i)))));
    }
    std::array<Real, 2> sums{};
    std::array<Real, 2> counts{};
    for (Index i = 0; i < table.size(); ++i) {
      sums[moves(i) ? 1 : 0] += squares[i];
      ++counts[moves(i) ? 1 : 0];
    }
    const Real sign = std::log(sums[1] / counts[1] / (sums[0] / counts[0])) / std::sqrt(2 / counts[0] + 2 / counts[1]);
    if (!(sign > most)) continue;
    most = sign;
    found = k;
  }
  return found;
}

}  // namespace bayeslin::detail
