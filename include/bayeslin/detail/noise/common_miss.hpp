// What a few rows have in common: a robust fit of an offset, and perhaps slopes, to their misses.
#pragma once

#include <algorithm>
#include <cmath>

#include "bayeslin/detail/core/ranks.hpp"
#include "bayeslin/detail/kernels/vectors.hpp"

namespace bayeslin::detail {

/// What least squares leaves of the last of some `columns`, by Gram and Schmidt. They lie one after another.
/// @param roots those of the weights of the rows.
inline List<double> left_by_least_squares(List<double> columns, const List<double>& roots) {
  const Index n = roots.size();
  const Index last = columns.size() - n;
  for (Index e = 0; e < columns.size(); ++e) columns[e] *= roots[e % n];
  const double least = 1e-20 * plain_dot(roots.data(), roots.data(), n);
  for (Index own = 0; own < last; own += n) {
    const double norm = plain_dot(&columns[own], &columns[own], n);
    for (Index later = own + n; norm > least && later <= last; later += n)
      plain_add(&columns[later], -plain_dot(&columns[own], &columns[later], n) / norm, &columns[own], n);
  }
  List<double> left(n);
  for (Index i = 0; i < n; ++i) left[i] = columns[last + i] / roots[i];
  return left;
}

/// The same, reweighted as for Cauchy's law. Its scale is the median residual, but at least 1.
inline List<double> left_by_robust_fit(const List<double>& columns, const List<double>& roots) {
  List<double> left = left_by_least_squares(columns, roots);
  for (int step = 0; step < 20; ++step) {
    List<double> sizes(left.size());
    for (Index i = 0; i < left.size(); ++i) sizes[i] = roots[i] * std::abs(left[i]);
    const double scale = (std::max)(median_of(sizes), 1.0);
    List<double> reweighted = roots;
    for (Index i = 0; i < left.size(); ++i) reweighted[i] /= std::hypot(1.0, sizes[i] / scale);
    left = left_by_least_squares(columns, reweighted);
  }
  return left;
}

}  // namespace bayeslin::detail
