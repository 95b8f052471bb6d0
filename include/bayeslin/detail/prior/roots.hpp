// The roots R of the priors that are not diagonal.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "bayeslin/detail/gaussian/covariance_checks.hpp"
#include "bayeslin/detail/kernels/wide.hpp"
#include "bayeslin/detail/pass/part.hpp"
#include "bayeslin/detail/prior/penalty.hpp"

namespace bayeslin::detail {

/// N(mean, L L'): R = L^-1, a row at a time.
template <class Mean, class Lower>
Penalty gaussian_penalty(const Eigen::MatrixBase<Mean>& mean, const Eigen::MatrixBase<Lower>& lower) {
  Penalty result;
  result.size = mean.size();
  Reals std_devs;
  for (Index i = 0; i < result.size; ++i) {
    if (lower(i, i) == 0) {
      refuse_value("Prior", {"the Gaussian is singular: coefficient ", i, " has no freedom; drop it from the basis"});
    }
    Reals row(result.size);
    row[i] = 1 / Real{lower(i, i)};
    for (Index k = 0; k < i; ++k) add_to(row, -lower(i, k) / Real{lower(i, i)}, result.rows[k]);

    // The row combines the coefficients into a variable of standard deviation 1, which their rounding must not swamp.
    std_devs.push_back(0);
    Real size = 0;
    Real level = 0;
    Real centre = 0;
    for (Index k = 0; k <= i; ++k) std_devs[i] = std::hypot(std_devs[i], Real{lower(i, k)});
    for (Index k = 0; k <= i; ++k) {
      size += std::abs(row[k]) * std_devs[k];
      level += std::abs(row[k] * mean(k));
      centre += row[k] * mean(k);
    }
    if (lost_to_rounding<typename Lower::Scalar>(1, size, level - std::abs(centre))) {
      refuse_value("Prior", {"coefficient ", i,
                             " is so closely tied to those before it that its own variance is lost "
                             "to rounding; to add rows to a fit, call its updated(x, y), or else centre the inputs"});
    }
    result.log_det += 2 * std::log(row[i]);
    result.rows.push_back(std::move(row));
    result.mean.push_back(mean(i));
  }
  return result;
}

/// From rows that are each 0 at the pivots of the rows before. With the pivot columns first, R = [T B]; the columns of
/// N = [-T^-1 B; I] span its null space, and det R R' = (det T)^2 det N'N.
BAYESLIN_DECL Penalty echelon_penalty(Index size, List<Reals> rows, const List<Index>& pivots);

/// The penalty w'Qw, for a `q` whose entries have the relative error `rounding`.
///
/// The real pivots of a smoothing penalty can be as small as those that rounding makes of zeros, so no threshold tells
/// them apart. The rank is where the pivots drop abruptly, and a matrix whose pivots only fade away is refused.
BAYESLIN_DECL Penalty semidefinite_penalty(Where where, List<Reals> q, Real rounding);

template <class Scalar, class Derived>
Penalty precision_penalty(Where where, const Eigen::MatrixBase<Derived>& precision) {
  const Index size = precision.rows();
  check_dimension(where, "the size of precision", size);
  check_shape(where, "precision", precision, size, size);
  const auto& given = evaluated(precision);
  check_finite(where, "precision", given);
  List<Reals> q(size, Reals(size));
  Real rounding = epsilon<Scalar>;  // Entries that all fit in a `Scalar` may have been rounded to one.
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j < size; ++j) {
      q[i][j] = static_cast<Real>(given(i, j));
      if (static_cast<Scalar>(q[i][j]) != q[i][j]) rounding = 0;
    }
  }
  return semidefinite_penalty(where, std::move(q),
                              std::max<Real>(rounding, epsilon<Floating<typename Derived::Scalar>>));
}

/// From the rows of an upper triangle, of which some are empty.
BAYESLIN_DECL Penalty triangular_penalty(List<Reals> triangle);

/// Unit precision on the differences along a sequence of coefficients, in which -1 stands for a coefficient fixed at 0.
BAYESLIN_DECL Penalty difference_penalty(Index size, const List<Index>& sequence, Index order, bool periodic);

/// The sum of the squares of these combinations, of which some may follow from others. Each is rotated into a triangle,
/// and what is left of one that follows is only rounding (Heath, 1982).
BAYESLIN_DECL Penalty penalty_of_rows(Index size, List<SparseRow> given);

#if BAYESLIN_BODIES

/// Cholesky's method in double-double, with the largest pivot first. Entries are measured as shares: as they would be
/// had the matrix a unit diagonal. Unlike `factor_semidefinite` it skips zeros, which most of a large penalty are.
class PivotedCholesky {
 public:
  List<Reals> rows;    // Of R, so far.
  List<Index> pivots;  // The column that each of them eliminated.

  /// Refuses a `q` that is not symmetric to half the digits of `tolerance`.
  PivotedCholesky(Where where, List<Reals> q, Real tolerance) : open_(index_range(0, q.size())) {
    for (Index i = 0; i < q.size(); ++i) {
      const Real scale = std::sqrt(std::abs(q[i][i]));
      units_.push_back(scale == 0 ? 1 : std::ldexp(Real{1}, std::ilogb(scale)));
      scales_.push_back(scale / units_[i]);
      rest_.push_back(List<DoubleDouble>(i + 1));
      for (Index j = 0; j <= i; ++j) {
        const Real bound = scale * (scales_[j] * units_[j]);
        if (std::abs(q[i][j] - q[j][i]) > std::sqrt(tolerance) * bound) {
          refuse_value(where, {"precision is not symmetric: (", i, ", ", j, ") is ", q[i][j], " but (", j, ", ", i,
                               ") is ", q[j][i]});
        }
        const Real entry = (q[i][j] + q[j][i]) / 2;
        if (std::abs(entry) > 2 * bound) refuse_indefinite(where, i, j);
        rest_[i][j] = widen(entry / units_[i] / units_[j]);
      }
    }
    open_.erase(std::remove_if(open_.begin(), open_.end(), [&](Index j) { return scales_[j] == 0; }), open_.end());
  }

  [[nodiscard]] bool done() const { return open_.empty(); }

  /// The share of the next pivot, or 0 if there is none.
  [[nodiscard]] Real next() const { return done() ? 0 : share(*best(), *best()); }

  /// The largest share in what is left. One above `limit` is refused.
  [[nodiscard]] Real remainder(Where where, Real limit) const {
    Real largest = 0;
    for (const Index i : open_) {
      for (const Index j : open_) {
        if (j <= i) largest = (std::max)(largest, std::abs(share(i, j)));
        if (largest > limit) refuse_indefinite(where, i, j);
      }
    }
    return largest;
  }

  /// Takes the next pivot, which must be positive, and returns its share.
  Real eliminate() {
    const Index pivot = *best();
    open_.erase(best());
    const DoubleDouble diagonal = rest_[pivot][pivot];
    const Real root = std::sqrt(rounded(diagonal));
    Reals row(units_.size());
    row[pivot] = root * units_[pivot];
    List<std::pair<Index, DoubleDouble>> nonzeros;
    for (const Index i : open_) {
      const DoubleDouble entry = rest_[(std::max)(i, pivot)][(std::min)(i, pivot)];
      if (rounded(entry) == 0) continue;
      row[i] = rounded(entry) / root * units_[i];
      nonzeros.push_back({i, entry});
      const DoubleDouble factor = -entry / diagonal;
      for (const auto& [j, other] : nonzeros) rest_[i][j] = mul_add(factor, other, rest_[i][j]);
    }
    rows.push_back(std::move(row));
    pivots.push_back(pivot);
    return share(pivot, pivot);
  }

 private:
  [[noreturn]] static void refuse_indefinite(Where where, Index i, Index j) {
    refuse_value(where, {"precision is indefinite, at entry (", i, ", ", j, "); it must be positive semidefinite"});
  }

  [[nodiscard]] Real share(Index i, Index j) const { return rounded(rest_[i][j]) / (scales_[i] * scales_[j]); }

  [[nodiscard]] List<Index>::const_iterator best() const {
    return std::max_element(open_.begin(), open_.end(), [&](Index a, Index b) { return share(a, a) < share(b, b); });
  }

  List<Index> open_;               // The columns that are left, in rising order.
  Reals units_;                    // Powers of two, which bring any matrix into the range of double exactly.
  Reals scales_;                   // The roots of the diagonal as it was given, in those units.
  List<List<DoubleDouble>> rest_;  // The lower triangle of Q - R'R, in those units.
};

BAYESLIN_DECL Penalty semidefinite_penalty(Where where, List<Reals> q, Real rounding) {
  constexpr Real clear_gap = 1e3L;    // The least drop that can mark the rank.
  constexpr Real certain_gap = 1e6L;  // One that marks it whatever follows.
  const Index size = q.size();
  const Real doubtful = 8 * static_cast<Real>(size) * rounding;  // A pivot below this may be the rounding of `q`,
  const Real zero = 8 * static_cast<Real>(size) * square<Real>(epsilon<double>);  // and below this, of the arithmetic.

  PivotedCholesky factor(where, std::move(q), doubtful);
  Real pivot = 1;
  while (factor.next() > doubtful) pivot = factor.eliminate();
  Real rest = factor.remainder(where, 4 * doubtful);
  Index rank = factor.rows.size();
  Real widest = pivot / (std::max)(rest, zero);

  // Without a certain gap, look for a wider one further on, until what is left is no longer semidefinite.
  while (widest < certain_gap && factor.next() > (std::max)(rest / 2, zero)) {
    pivot = factor.eliminate();
    rest = factor.remainder(where, 1);
    // A singular matrix with no rounding, as of integers, ends in exact zeros. Other pivots must stand clear of
    // rounding.
    const bool exact = !factor.done() && rest <= zero && widest < clear_gap;
    const Real gap = pivot / (std::max)(rest, exact ? zero : rounding);
    if (gap > widest) {
      rank = factor.rows.size();
      widest = gap;
    }
  }
  if (widest < clear_gap) {
    refuse_value(where, {"the rank of precision is unclear, as its eigenvalues fade into the rounding of its entries; "
                         "for a difference penalty use Prior::differences, or else add to each diagonal entry ",
                         static_cast<float>(2 * doubtful), " times itself"});
  }
  factor.rows.erase(factor.rows.begin() + rank, factor.rows.end());
  factor.pivots.erase(factor.pivots.begin() + rank, factor.pivots.end());
  return echelon_penalty(size, std::move(factor.rows), factor.pivots);
}

BAYESLIN_DECL Penalty difference_penalty(Index size, const List<Index>& sequence, Index order, bool periodic) {
  check_dense("Prior::differences", size);
  List<Reals> triangle(size);  // Rotating each row in keeps R'R, and finds the one that a cycle repeats.
  for (Index start = 0; start < sequence.size() - (periodic ? 0 : order); ++start) {
    Reals row(size);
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
  return triangular_penalty(std::move(triangle));
}

BAYESLIN_DECL Penalty penalty_of_rows(Index size, List<SparseRow> given) {
  constexpr Real rounding = 1e8L * epsilon<Real> < 1e-10L ? 1e8L * epsilon<Real> : 1e-10L;
  check_dense("Prior", size);
  std::sort(given.begin(), given.end());
  Reals norms(size);
  for (const SparseRow& row : given) {
    for (const auto& [j, entry] : row) norms[j] = std::hypot(norms[j], entry);
  }
  List<Reals> triangle(size);
  for (const SparseRow& sparse : given) {
    Reals row(size);
    for (const auto& [j, entry] : sparse) row[j] = entry;
    for (Index j = 0; j < size && !row.empty(); ++j) {
      if (row[j] != 0 && !triangle[j].empty()) rotate(triangle[j], triangle[j][j], row, row[j]);
      if (triangle[j].empty() && std::abs(row[j]) > rounding * norms[j]) {
        std::swap(triangle[j], row);
      } else {
        row[j] = 0;
      }
    }
  }
  return triangular_penalty(std::move(triangle));
}

BAYESLIN_DECL Penalty echelon_penalty(Index size, List<Reals> rows, const List<Index>& pivots) {
  Penalty result;
  result.size = size;
  for (Index k = 0; k < rows.size(); ++k) result.log_det += 2 * std::log(std::abs(rows[k][pivots[k]]));
  for (Index j = 0; j < size; ++j) {
    if (std::find(pivots.begin(), pivots.end(), j) != pivots.end()) continue;
    Reals null(size);
    null[j] = 1;
    for (Index k = rows.size() - 1; k >= 0; --k) null[pivots[k]] = -inner(rows[k], null) / rows[k][pivots[k]];
    orthogonalize(null, result.flat);
    result.log_det += std::log(inner(null, null));
    result.add_flat(std::move(null));
  }
  result.rows = std::move(rows);
  return result;
}

BAYESLIN_DECL Penalty triangular_penalty(List<Reals> triangle) {
  const Index size = triangle.size();
  List<Reals> rows;
  List<Index> pivots;
  for (Index j = 0; j < size; ++j) {
    if (triangle[j].empty()) continue;
    std::fill_n(triangle[j].begin(), j, Real{0});
    rows.push_back(std::move(triangle[j]));
    pivots.push_back(j);
  }
  return echelon_penalty(size, std::move(rows), pivots);
}

#endif

}  // namespace bayeslin::detail
