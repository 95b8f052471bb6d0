// Triangular factors of one matrix, in place, on column-major storage that the caller owns. Nothing here allocates.
//
// Each routine commutes with scaling the variables by powers of two, so none needs its input scaled.
#pragma once

#include <algorithm>
#include <cmath>
#include <type_traits>
#include <utility>

#include "bayeslin/core/types.hpp"
#include "bayeslin/detail/core/floating.hpp"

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
    const Index end = (std::min)(first + column_group, n);
    for (Index k = 0; k < end; ++k) {
      T* r = s + k * n;
      if (k >= first) {
        Real pivot = r[k];  // It cancels when a correlation is near 1.
        for (Index i = 0; i < k; ++i) pivot -= square<Real>(r[i]);
        r[k] = static_cast<T>(pivot);
        if (!is_finite(r[k]) || r[k] <= 0) return k;
        r[k] = std::sqrt(r[k]);
      }
      for (Index j = (std::max)(first, k + 1); j < end; ++j) {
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
    const Index end = (std::min)(first + column_group, count);
    for (Index k = end - 1; k >= 0; --k) {
      for (Index j = (std::max)(first, k); j < end; ++j) {
        T* column = inverse + j * n;
        column[k] = (j == k ? 1 : column[k]) / r[k * n + k];
        vector_at(column, k) -= column[k] * vector_at(r + k * n, k);
      }
    }
  }
}

/// The length of a vector, summed in a range that holds the squares.
template <class T>
Real length_of(const T* v, Index size) {
  Real sum = 0;
  for (Index i = 0; i < size; ++i) sum = real_holds_squares ? sum + square(Real{v[i]}) : std::hypot(sum, Real{v[i]});
  return real_holds_squares ? std::sqrt(sum) : sum;
}

/// Rotates rows k and below of a finite `rows` x n matrix so that column `pivot` ends at row k, in a number >= 0.
/// This is Householder's reflection with the row pivoting of Powell and Reid, which keeps small rows from being lost
/// beside large ones, and leaves a row of zeros as it is. No entry is squared before it is divided by the largest.
template <class T>
void reflect(T* a, Index rows, Index n, Index k, Index pivot) {
  T* v = a + pivot * rows + k;
  const Index below = rows - k - 1;
  Index largest = 0;
  if (vector_at(v, below + 1).cwiseAbs().maxCoeff(&largest) == 0) return;
  for (Index j = 0; j < n; ++j) std::swap(a[j * rows + k], a[j * rows + k + largest]);

  // The reflection I - tau (1, w) (1, w)' takes v to -v_0 stretch e_0. Row k then changes sign if it must.
  auto w = vector_at(v + 1, below);
  w /= v[0];
  const T stretch = std::sqrt(1 + w.squaredNorm());
  w /= 1 + stretch;
  const T tau = 1 + 1 / stretch;
  const T sign = v[0] > 0 ? -1 : 1;
  for (Index j = 0; j < n; ++j) {
    if (j == pivot) continue;
    T* column = a + j * rows + k;
    const T step = tau * (column[0] + w.dot(vector_at(column + 1, below)));
    column[0] = sign * (column[0] - step);
    vector_at(column + 1, below) -= step * w;
  }
  v[0] = std::abs(v[0]) * stretch;
  w.setZero();
}

/// Replaces a finite `rows` x n matrix A, rows >= n, by an upper triangular R with R' R = A' A and R_jj >= 0.
/// The `carried` columns that follow A are rotated with it.
template <class T>
void triangularize(T* a, Index rows, Index n, Index carried = 0) {
  for (Index k = 0; k < n; ++k) reflect(a + k * rows, rows, n + carried - k, k, 0);
}

/// The same for any number of rows and any rank, which is returned: R is triangular once its columns are put in
/// `order`. What is left of a column is measured against its entry of `sizes`. The largest share is the next pivot, as
/// in the method of Businger and Golub, and a share of at most `tolerance` is set to 0 once there are `least_rank`
/// pivots.
template <class T>
Index triangularize_pivoted(T* a, Index rows, Index n, Index carried, const T* sizes, T tolerance, Index* order,
                            Index least_rank = 0) {
  for (Index j = 0; j < n; ++j) order[j] = j;
  for (Index k = 0;; ++k) {
    Index best = k;
    Real most = 0;
    for (Index i = k; i < n; ++i) {
      T* rest = a + order[i] * rows + k;
      const Real length = length_of(rest, rows - k);
      if (k >= least_rank && length <= Real{tolerance} * sizes[order[i]]) {
        std::fill_n(rest, rows - k, T{0});
      } else if (length > most * sizes[order[i]]) {
        most = length / sizes[order[i]];
        best = i;
      }
    }
    if (most == 0) return k;
    std::swap(order[k], order[best]);
    reflect(a, rows, n + carried, k, order[k]);
  }
}

}  // namespace bayeslin::detail
