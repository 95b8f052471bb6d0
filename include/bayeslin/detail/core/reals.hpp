// Short vectors for bookkeeping, outside any inner loop.
#pragma once

#include <algorithm>
#include <cmath>

#include "bayeslin/detail/core/checks.hpp"
#include "bayeslin/detail/core/list.hpp"
#include "bayeslin/detail/core/views.hpp"

namespace bayeslin::detail {

using Reals = List<Real>;

/// Over the length of `a`.
template <class T>
T inner(const List<T>& a, const List<T>& b) {
  T sum = 0;
  for (Index j = 0; j < a.size(); ++j) sum += a[j] * b[j];
  return sum;
}

/// y += factor x
inline void add_to(List<Real>& y, Real factor, const List<Real>& x) {
  for (Index j = 0; factor != 0 && j < y.size(); ++j) y[j] += factor * x[j];
}

/// Removes from `v` its part along the unit vector `axis`, and returns the size of that part.
inline Real project_out(List<Real>& v, const List<Real>& axis) {
  const Real part = inner(v, axis);
  add_to(v, -part, axis);
  return part;
}

/// The entries of a row or column, which must have `size` of them.
template <class T = Real, class Derived>
List<T> entries_of(Where where, const char* name, const Eigen::MatrixBase<Derived>& values, Index size) {
  check_vector(where, name, values, size);
  const auto& given = sliceable(values);
  List<T> entries(size);
  for (Index k = 0; k < size; ++k) entries[k] = static_cast<T>(entry(given, k));
  return entries;
}

/// The same, and they must be finite.
template <class T, class Derived>
List<T> finite_entries_of(Where where, const char* name, const Eigen::MatrixBase<Derived>& values, Index size) {
  List<T> entries = entries_of<T>(where, name, values, size);
  check_finite(where, name, Vector<T>::Map(entries.data(), size));
  return entries;
}

/// Turns the lower triangle of a few `rows` into Cholesky's factor, with no pivot under the `least`.
inline void factor_in_place(List<Reals>& rows, Real least) {
  for (Index k = 0; k < rows.size(); ++k) {
    Reals& row = rows[k];
    for (Index j = 0; j < k; ++j) {
      for (Index i = 0; i < j; ++i) row[j] -= row[i] * rows[j][i];
      row[k] -= square(row[j] /= rows[j][j]);
    }
    row[k] = std::sqrt((std::max)(row[k], least));
  }
}

}  // namespace bayeslin::detail
