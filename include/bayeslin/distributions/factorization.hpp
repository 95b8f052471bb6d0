// Triangular factors of one matrix, in place, on column-major storage that the caller owns. Nothing here allocates.
//
// Each routine commutes with scaling the variables by powers of two, so none needs its input scaled.
#pragma once

#include <algorithm>
#include <cmath>
#include <type_traits>
#include <utility>

#include "bayeslin/core/floating.hpp"
#include "bayeslin/core/types.hpp"

namespace bayeslin::detail {

/// Columns that are worked on together, so that a large triangle is read from memory once for all of them.
inline constexpr Index column_group = 16;

/// `size` numbers in memory, as a vector.
template <class T>
auto vector_at(T* first, Index size) {
  using Plain = Vector<std::remove_const_t<T>>;
  return Eigen::Map<std::conditional_t<std::is_const_v<T>, const Plain, Plain>>(first, size);
}

/// Replaces the upper triangle of the n x n matrix S by R, with R' R = S, and returns n. Or stops at the first column j
/// whose pivot is not positive, leaves the pivot on the diagonal below the finished column, and returns j.
template <class T>
Index cholesky_in_place(T* s, Index n) {
  for (Index first = 0; first < n; first += column_group) {
    const Index end = std::min(first + column_group, n);
    for (Index k = 0; k < end; ++k) {
      T* r = s + k * n;
      if (k >= first) {
        Real pivot = r[k];  // It cancels when a correlation is near 1.
        for (Index i = 0; i < k; ++i) pivot -= square<Real>(r[i]);
        r[k] = static_cast<T>(pivot);
        if (!is_finite(r[k]) || r[k] <= 0) return k;
        r[k] = std::sqrt(r[k]);
      }
      for (Index j = std::max(first, k + 1); j < end; ++j) {
        T* column = s + j * n;
        column[k] = (column[k] - vector_at(r, k).dot(vector_at(column, k))) / r[k];
      }
    }
  }
  return n;
}

/// Writes the first `count` columns of R^-1 for an upper triangular n x n matrix R, by back substitution. That keeps
/// R R^-1 - I small, so a product with the inverse's transpose has the error bound of a solve with R'.
template <class T>
void invert_upper(const T* r, Index n, Index count, T* inverse) {
  std::fill(inverse, inverse + n * count, T{0});
  for (Index first = 0; first < count; first += column_group) {
    const Index end = std::min(first + column_group, count);
    for (Index k = end - 1; k >= 0; --k) {
      for (Index j = std::max(first, k); j < end; ++j) {
        T* column = inverse + j * n;
        column[k] = (j == k ? 1 : column[k]) / r[k * n + k];
        vector_at(column, k) -= column[k] * vector_at(r + k * n, k);
      }
    }
  }
}

/// Replaces a finite `rows` x n matrix A, rows >= n, by an upper triangular R with R' R = A' A and R_jj >= 0.
/// These are Householder reflections with the row pivoting of Powell and Reid, which keeps small rows from being lost
/// beside large ones. No entry is squared before it is divided by the largest of its column.
template <class T>
void triangularize(T* a, Index rows, Index n) {
  for (Index k = 0; k < n; ++k) {
    T* v = a + k * rows + k;
    const Index below = rows - k - 1;
    Index largest = 0;
    if (vector_at(v, below + 1).cwiseAbs().maxCoeff(&largest) == 0) continue;
    for (Index j = 0; j < n - k; ++j) std::swap(v[j * rows], v[j * rows + largest]);

    // The reflection I - tau (1, w) (1, w)' takes v to -v_0 stretch e_0. Row k then changes sign if it must.
    auto w = vector_at(v + 1, below);
    w /= v[0];
    const T stretch = std::sqrt(1 + w.squaredNorm());
    w /= 1 + stretch;
    const T tau = 1 + 1 / stretch;
    const T sign = v[0] > 0 ? -1 : 1;
    for (Index j = 1; j < n - k; ++j) {
      T* column = v + j * rows;
      const T step = tau * (column[0] + w.dot(vector_at(column + 1, below)));
      column[0] = sign * (column[0] - step);
      vector_at(column + 1, below) -= step * w;
    }
    v[0] = std::abs(v[0]) * stretch;
    w.setZero();
  }
}

}  // namespace bayeslin::detail
