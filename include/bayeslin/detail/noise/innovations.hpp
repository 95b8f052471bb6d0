// What the earlier rows of a series do not foretell of each time.
#pragma once

#include <cmath>

#include "bayeslin/detail/noise/latent_process.hpp"

namespace bayeslin::detail {

/// At the most probable theta, for the first row of each time; the others have 0. Each has the variance s2.
///
/// Rows that share a time are whitened one after another, so their residuals depend on their order. Their part along
/// a miss that all of them share does not. Whitening a column that is 1 and -1 by turns of time gives that direction.
inline List<double> innovations_of(const LatentProcess& process, const Estimate& fit) {
  RowTable table = process.rows().without_slots();
  RowTable turns = table;
  turns.set_columns(1);
  double sign = 1;
  for (Index first = 0, end = 0; first < table.size(); first = end, sign = -sign) {
    end = end_of_time(table, first);
    for (Index i = first; i < end; ++i) *turns.row(i) = sign;
  }
  process.whiten(fit.learned.theta, table);
  process.whiten(fit.learned.theta, turns);
  const Frame::Curve curve(process.frame, fit.central, 1);
  List<double> all(table.size());
  sign = 1;
  for (Index first = 0, end = 0; first < table.size(); first = end, sign = -sign) {
    end = end_of_time(table, first);
    double squares = 0;
    for (Index i = first; i < end; ++i) {
      const double along = end == first + 1 ? 1 : sign * *turns.row(i);
      all[first] += along * static_cast<double>(curve.mean_at(table.row(i)));
      squares += square(along);
    }
    all[first] = squares > 0 ? all[first] / std::sqrt(squares) : 0;
  }
  return all;
}

}  // namespace bayeslin::detail
