// What makes a matrix a covariance, a precision or a Cholesky factor. Every tolerance applies to the matrix scaled to
// a unit diagonal, so no decision depends on the units of the variables.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "bayeslin/detail/core/checks.hpp"
#include "bayeslin/detail/core/views.hpp"
#include "bayeslin/detail/gaussian/factorization.hpp"

namespace bayeslin::detail {

/// `x` itself if it lies in memory, or else a copy. `x.eval()` does not compile for every view.
template <class Derived>
decltype(auto) evaluated(const Eigen::MatrixBase<Derived>& x) {
  if constexpr (has_true_strides<Derived>) {
    return x.derived();
  } else {
    return ColumnMajor<typename Derived::Scalar, Derived::RowsAtCompileTime, Derived::ColsAtCompileTime>(x);
  }
}

/// Whether a sum of correlated variables cancels so far that the rounding of `Scalar` spoils its distribution.
/// @param size what `std_dev` would be if nothing cancelled.
/// @param cancelled how much cancelled in the mean.
template <class Scalar>
bool lost_to_rounding(Real std_dev, Real size, Real cancelled) {
  constexpr Real deep_cancellation = 1e3L;
  constexpr Real tolerable_error = 0.05L;  // In standard deviations.
  return size > deep_cancellation * std_dev && epsilon<Scalar> * (size + cancelled) > tolerable_error * std_dev;
}

/// The end of a message about a covariance that is not symmetric and semidefinite.
inline constexpr const char* covariance_repair =
    "; if rounding did that, pass nearest_covariance(covariance).covariance to MultivariateNormal::semidefinite";

/// Checks that the finite n x n matrix S has no negative diagonal entry and is symmetric to half the digits of
/// `rounding`, as a computed inverse is. Leaves the mean of the two triangles in the upper one and zeros in the lower,
/// and the square roots of the diagonal in `scales`.
template <class T>
void fold_symmetric(const char* where, const char* name, T* s, Index n, T rounding, T* scales, const char* remedy) {
  const T tolerance = std::sqrt(rounding);
  for (Index j = 0; j < n; ++j) {
    const T diagonal = s[j * n + j];
    if (diagonal < 0) {
      refuse_value(where,
                   {name, " is indefinite: ", name, "(", j, ", ", j, ") is ", diagonal, ", which is negative", remedy});
    }
    scales[j] = std::sqrt(diagonal);
    for (Index i = 0; i < j; ++i) {
      T& above = s[j * n + i];
      T& below = s[i * n + j];
      if (std::abs(above - below) > tolerance * (scales[i] * scales[j])) {
        refuse_value(where, {name, " is not symmetric: entry (", i, ", ", j, ") is ", above, " but entry (", j, ", ", i,
                             ") is ", below, remedy});
      }
      above += (below - above) / 2;
      below = 0;
    }
  }
}

/// Replaces a folded S by its Cholesky factor R and writes R^-1, or refuses S. `reversed` says that the variables are
/// stored in the opposite of the user's order, as those of a precision matrix are.
///
/// Cholesky's method often succeeds on a singular matrix, so its pivots are not the test. Let v be the combination that
/// is left of variable j once the earlier ones are regressed out. Then v' S v / v' diag(S) v bounds the least
/// eigenvalue of the scaled matrix, and it must stand clear of the rounding of the entries.
template <class T>
void factor_definite(const char* where, const char* name, T* s, Index n, T rounding, T* scales, bool reversed,
                     T* inverse) {
  const char* remedy = reversed ? "drop that variable, or add to the diagonal"
                                : "drop that variable, or use MultivariateNormal::semidefinite";
  for (Index j = 0; j < n; ++j) {
    if (scales[j] != 0) continue;
    const Index i = reversed ? n - 1 - j : j;
    refuse_value(where, {name, " is singular, not positive definite: ", name, "(", i, ", ", i, ") is 0; ", remedy});
  }
  const Index factored = cholesky_in_place(s, n);
  const T failed_pivot = factored < n ? std::exchange(s[factored * n + factored], scales[factored]) : 0;
  const Index count = (std::min)(factored + 1, n);
  invert_upper(s, n, count, inverse);

  const T tolerance = 4 * std::sqrt(static_cast<T>(n)) * rounding;
  for (Index j = 0; j < count; ++j) {
    // Column j of the inverse is v / R_jj, and v' S v is the pivot.
    T quotient = 1 / vector_at(inverse + j * n, j + 1).cwiseProduct(vector_at(scales, j + 1)).squaredNorm();
    if (j == factored) quotient *= failed_pivot / square(scales[j]);
    const bool finite = is_finite(quotient);
    if (finite && quotient > tolerance) continue;
    const Index variable = reversed ? n - 1 - j : j;
    const Index from = reversed ? variable : 0;
    if (!finite || quotient < -tolerance) {
      refuse_value(where, {name, " is indefinite, not positive definite: rows and columns ", from, " to ", from + j,
                           " have a negative eigenvalue",
                           reversed ? "; check how their entries were estimated" : covariance_repair});
    }
    refuse_value(where, {name, " is singular to rounding, not positive definite: row ", variable,
                         " is a linear combination of the rows ", reversed ? "after" : "before", " it; ", remedy});
  }
}

/// Writes an n x n matrix A with A' A = S for a folded S, or refuses S. Rows of A beyond the rank of S are exactly 0.
///
/// This is Cholesky's method with the largest pivot first. It stops when the share of each variance that is left
/// could be the rounding of the entries that went into it. Every covariance that is left must then be as small.
template <class T>
void factor_semidefinite(const char* where, const T* s, Index n, T rounding, const T* scales, Index* order, T* a) {
  std::fill_n(a, n * n, T{0});
  for (Index j = 0; j < n; ++j) order[j] = j;
  Index rank = 0;
  const auto left = [&](Index i, Index j) {
    return s[(std::max)(i, j) * n + (std::min)(i, j)] - vector_at(a + i * n, rank).dot(vector_at(a + j * n, rank));
  };
  const auto tolerance = [&] { return 16 * static_cast<T>(rank + 1) * rounding; };

  for (; rank < n; ++rank) {
    T most = 0;
    for (Index i = rank; i < n; ++i) {
      const Index j = order[i];
      const T share = scales[j] == 0 ? 0 : left(j, j) / s[j * n + j];
      if (!is_finite(share) || share <= most) continue;
      most = share;
      std::swap(order[rank], order[i]);
    }
    if (most <= tolerance()) break;
    const Index pivot = order[rank];
    const T root = a[pivot * n + rank] = std::sqrt(left(pivot, pivot));
    for (Index i = rank + 1; i < n; ++i) a[order[i] * n + rank] = left(pivot, order[i]) / root;
  }

  for (Index k = rank; k < n; ++k) {
    for (Index i = rank; i <= k; ++i) {
      const T rest = std::abs(left(order[i], order[k]));
      if (is_finite(rest) && rest <= 8 * tolerance() * scales[order[i]] * scales[order[k]]) continue;
      refuse_value(where, {"covariance is indefinite: a combination of variable ", order[k],
                           " and others has a negative variance", covariance_repair});
    }
  }
}

/// A square, lower triangular matrix with a positive diagonal.
template <class Derived>
void check_cholesky(const char* where, const char* name, const Eigen::MatrixBase<Derived>& factor) {
  for (Index j = 0; j < factor.cols(); ++j) {
    for (Index i = 0; i < j; ++i) {
      if (factor(i, j) == 0) continue;
      refuse_value(where, {name, "(", i, ", ", j, ") is ", factor(i, j),
                           " but the matrix must be lower triangular; transpose an upper factor"});
    }
    if (factor(j, j) <= 0) {
      refuse_value(where, {name, "(", j, ", ", j, ") is ", factor(j, j), " but the diagonal must be positive"});
    }
  }
}

}  // namespace bayeslin::detail
