// The roots R of the priors that are not diagonal.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "bayeslin/regression/penalty.hpp"

namespace bayeslin::detail {

/// N(mean, L L'): R = L^-1, a row at a time.
template <class Mean, class Lower>
Penalty gaussian_penalty(const Eigen::MatrixBase<Mean>& mean, const Eigen::MatrixBase<Lower>& lower) {
  Penalty result;
  result.size = mean.size();
  for (Index i = 0; i < result.size; ++i) {
    if (lower(i, i) == 0) {
      refuse_value("Prior", {"the Gaussian is singular: coefficient ", i, " has no freedom; drop it from the basis"});
    }
    Row row(result.size);
    row[i] = 1 / Real{lower(i, i)};
    for (Index k = 0; k < i; ++k) add_to(row, -lower(i, k) / Real{lower(i, i)}, result.rows[k]);
    result.log_det += 2 * std::log(row[i]);
    result.rows.push_back(std::move(row));
    result.mean.push_back(mean(i));
  }
  return result;
}

/// From rows that are each 0 at the pivots of the rows before. With the pivot columns first, R = [T B]; the columns of
/// N = [-T^-1 B; I] span its null space, and det R R' = (det T)^2 det N'N.
inline Penalty echelon_penalty(Index size, List<Row> rows, const List<Index>& pivots) {
  Penalty result;
  result.size = size;
  for (Index k = 0; k < rows.size(); ++k) result.log_det += 2 * std::log(std::abs(rows[k][pivots[k]]));
  for (Index j = 0; j < size; ++j) {
    if (std::find(pivots.begin(), pivots.end(), j) != pivots.end()) continue;
    Row null(size);
    null[j] = 1;
    for (Index k = rows.size() - 1; k >= 0; --k) null[pivots[k]] = -inner(rows[k], null) / rows[k][pivots[k]];
    orthogonalize(null, result.flat);
    result.log_det += std::log(inner(null, null));
    result.add_flat(std::move(null));
  }
  result.rows = std::move(rows);
  return result;
}

/// Pivoted Cholesky factorisation of `q`. What is left of a diagonal entry counts as 0 below `tolerance` of its start.
/// Unlike `factor_semidefinite` it skips zeros, which most of a large penalty matrix are.
inline Penalty semidefinite_penalty(Where where, List<Row> q, Real tolerance) {
  const Index size = q.size();
  Row scale(size);
  for (Index j = 0; j < size; ++j) scale[j] = std::sqrt(std::abs(q[j][j]));
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j < i; ++j) {
      if (std::abs(q[i][j] - q[j][i]) > std::sqrt(tolerance) * scale[i] * scale[j]) {
        refuse_value(where, {"precision is not symmetric: (", i, ", ", j, ") is ", q[i][j], " but (", j, ", ", i,
                             ") is ", q[j][i]});
      }
      q[i][j] = q[j][i] = (q[i][j] + q[j][i]) / 2;
    }
  }
  const auto left = [&](Index j) { return scale[j] == 0 ? 0 : q[j][j] / square(scale[j]); };
  List<Row> rows;
  List<Index> pivots;
  for (List<Index> open = index_range(0, size); !open.empty();) {
    const auto best = std::max_element(open.begin(), open.end(), [&](Index a, Index b) { return left(a) < left(b); });
    if (left(*best) <= tolerance) break;
    const Index pivot = *best;
    Row row(size);
    for (const Index j : open) row[j] = q[pivot][j] / std::sqrt(q[pivot][pivot]);
    open.erase(best);
    for (const Index i : open) add_to(q[i], -row[i], row);
    q[pivot] = Row(size);
    for (Row& other : q) other[pivot] = 0;
    rows.push_back(std::move(row));
    pivots.push_back(pivot);
  }
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j <= i; ++j) {
      if (std::abs(q[i][j]) <= 4 * tolerance * scale[i] * scale[j]) continue;
      refuse_value(where, {"precision is indefinite, at entry (", i, ", ", j, "); it must be positive semidefinite"});
    }
  }
  return echelon_penalty(size, std::move(rows), pivots);
}

template <class Scalar, class Derived>
Penalty precision_penalty(Where where, const Eigen::MatrixBase<Derived>& precision) {
  const Index size = precision.rows();
  check_dimension(where, "the size of precision", size);
  check_shape(where, "precision", precision, size, size);
  const auto& given = precision.template cast<Scalar>().eval();
  check_finite(where, "precision", given);
  List<Row> q(size);
  for (Index i = 0; i < size; ++i) q[i].assign(given.row(i).begin(), given.row(i).end());
  return semidefinite_penalty(where, std::move(q), 8 * static_cast<Real>(size) * epsilon<Scalar>);
}

/// Unit precision on the differences along a sequence of coefficients, in which -1 stands for a coefficient fixed at 0.
inline Penalty difference_penalty(Index size, const List<Index>& sequence, Index order, bool periodic) {
  List<Row> triangle(size);  // Rotating each row in keeps R'R, and finds the one that a cycle repeats.
  for (Index start = 0; start < sequence.size() - (periodic ? 0 : order); ++start) {
    Row row(size);
    Real binomial = 1;
    for (Index k = 0; k <= order; ++k) {
      const Index j = sequence[(start + k) % sequence.size()];
      if (j >= 0) row[j] += binomial;
      binomial = -binomial * static_cast<Real>(order - k) / static_cast<Real>(k + 1);
    }
    const bool repeats =
        periodic && start == sequence.size() - 1 && *std::min_element(sequence.begin(), sequence.end()) >= 0;
    for (Index j = 0; j < size && !row.empty(); ++j) {
      if (row[j] == 0 || (repeats && triangle[j].empty())) continue;
      if (triangle[j].empty()) {
        std::swap(triangle[j], row);
      } else {
        rotate(triangle[j], triangle[j][j], row, row[j]);
      }
    }
  }
  List<Row> rows;
  List<Index> pivots;
  for (Index j = 0; j < size; ++j) {
    if (triangle[j].empty()) continue;
    std::fill_n(triangle[j].begin(), j, Real{0});
    rows.push_back(std::move(triangle[j]));
    pivots.push_back(j);
  }
  return echelon_penalty(size, std::move(rows), pivots);
}

}  // namespace bayeslin::detail
