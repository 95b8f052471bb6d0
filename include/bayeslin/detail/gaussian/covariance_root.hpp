// A covariance in factor form: all that a Gaussian knows about its shape.
#pragma once

#include <algorithm>
#include <cmath>

#include "bayeslin/detail/core/checks.hpp"
#include "bayeslin/detail/gaussian/factorization.hpp"
#include "bayeslin/detail/kernels/triangular_map.hpp"

namespace bayeslin::detail {

enum class Form { dense, diagonal, semidefinite };

/// S = U' U. Variable j is its mean plus U_j . z, where U_j is a column and z holds `rank` standard normal sources.
///
/// - dense: U is `upper`, triangular, finite and positive on the diagonal, and `whitener` is its inverse. That may
///   overflow. A squared distance is then not finite, and `whiten` gives the answer.
/// - diagonal: U is diag(`scales`), and no matrix is stored.
/// - semidefinite: U is the first `rank` rows of `upper`, and is triangular once its columns are put in `order`. The
///   first `rank` variables of that order are the pivots, and determine the rest. `scales` holds the sizes against
///   which the pivots were chosen, and `slack` how far each variable may stray from the support.
///
/// Members that a form does not use are empty, or 0. A vector of sources has source k in the place of pivot k.
template <class Scalar, int Dim>
struct CovarianceRoot {
  using Point = Vector<Scalar, Dim>;
  using WidePoint = Vector<Real, Dim>;

  Form form;
  Index size;
  Index rank;
  ColumnMajor<Scalar, Dim> upper;
  ColumnMajor<Scalar, Dim> whitener;
  Point scales;
  Point slack;
  Vector<Index, Dim> order;
  Scalar rounding = epsilon<Scalar>;          // Of the numbers from which a semidefinite form was made.
  AtLeastDouble<Scalar> log_determinant = 0;  // The sum of the logarithms of the eigenvalues that are not 0.

  CovarianceRoot(Form kind, Index variables, Index sources) : form(kind), size(variables), rank(sources) {
    if constexpr (Dim != Eigen::Dynamic) {
      upper.setZero();
      whitener.setZero();
      scales.setZero();
      slack.setZero();
      order.setZero();
    }
  }

  [[nodiscard]] bool definite() const { return form != Form::semidefinite; }

  /// The variable in place i of the order that makes U triangular.
  [[nodiscard]] Index variable(Index i) const { return definite() ? i : order[i]; }

  /// The sources on which variable j may depend are those from `first_source(j)` to before `end_source(j)`.
  [[nodiscard]] Index first_source(Index j) const { return form == Form::diagonal ? j : 0; }
  [[nodiscard]] Index end_source(Index j) const { return definite() ? j + 1 : rank; }
  /// Those entries of U_j.
  [[nodiscard]] const Scalar* terms(Index j) const {
    return form == Form::diagonal ? scales.data() + j : upper.data() + j * upper.rows();
  }

  /// U_kj
  [[nodiscard]] Scalar term(Index k, Index j) const {
    return k >= first_source(j) && k < end_source(j) ? terms(j)[k - first_source(j)] : 0;
  }

  [[nodiscard]] Real std_dev(Index j) const { return length_of(terms(j), end_source(j) - first_source(j)); }

  [[nodiscard]] Point variances(const char* where) const {
    Point result;
    result.resize(size);
    for (Index j = 0; j < size; ++j) result[j] = narrow<Scalar>(where, "a variance", square(std_dev(j)));
    return result;
  }

  /// A matrix of zeros with a row and a column for each variable, which a diagonal form may be too large for.
  [[nodiscard]] Matrix<Scalar, Dim> zero_matrix(const char* where) const {
    check_dimension(where, "the dimension of a dense matrix", size);
    return Matrix<Scalar, Dim>::Zero(size, size);
  }

  /// U' U, exactly symmetric.
  [[nodiscard]] Matrix<Scalar, Dim> covariance(const char* where) const {
    using T = AtLeastDouble<Scalar>;
    Matrix<Scalar, Dim> s = zero_matrix(where);
    for (Index j = 0; j < size; ++j) {
      s(j, j) = narrow<Scalar>(where, "a variance", square(std_dev(j)));
      for (Index i = 0; i < j && form != Form::diagonal; ++i) {
        const Index shared = end_source(i);
        const T sum =
            vector_at(terms(i), shared).template cast<T>().dot(vector_at(terms(j), shared).template cast<T>());
        s(i, j) = s(j, i) = static_cast<Scalar>(sum);
      }
    }
    return s;
  }

  /// The lower triangular L with L L' = S. A variable that adds only rounding to those before it has no column.
  [[nodiscard]] Matrix<Scalar, Dim> lower(const char* where) const {
    Matrix<Scalar, Dim> l = zero_matrix(where);
    if (definite()) {
      for (Index j = 0; j < size; ++j) {
        for (Index k = first_source(j); k <= j; ++k) l(j, k) = term(k, j);
      }
      return l;
    }
    ColumnMajor<Scalar, Dim> u = upper;
    for (Index j = 0, k = 0; j < size && k < rank; ++j) {
      Scalar* column = u.data() + j * u.rows();
      if (length_of(column + k, rank - k) <= 8 * epsilon<Scalar> * std_dev(j)) continue;
      reflect(column, u.rows(), size - j, k, 0);
      for (Index i = j; i < size; ++i) l(i, j) = u(k, i);
      ++k;
    }
    return l;
  }

  /// The map from a point to its sources, for a dense form.
  [[nodiscard]] BAYESLIN_INLINE TriangularMap<Scalar> whitening(const Point& mean) const {
    return {size, whitener.data(), mean.data(), nullptr, nullptr};
  }

  /// |z|^2 for the sources z of the point x, quickly. If the result is not finite, `whiten` must be asked.
  [[nodiscard]] BAYESLIN_INLINE Scalar squared_distance(const Point& x, const Point& mean) const {
    if (form != Form::dense) {
      return form == Form::diagonal ? (x - mean).cwiseQuotient(scales).squaredNorm() : infinity<Scalar>();
    }
    return map_point<Dim>(whitening(mean), x.data()).norm;
  }

  /// Writes the sources z of the point x, by substitution in a wider range. False if x is infinite or off the support.
  [[nodiscard]] bool whiten(const Point& x, const Point& mean, WidePoint& z) const {
    z.setZero(size);
    Real reach = 0;  // How far out the pivots are, and how coarsely they are rounded, in units of their scales.
    Real grain = 0;
    for (Index i = 0; i < size; ++i) {
      const Index j = variable(i);
      const Real deviation = Real{x[j]} - mean[j];
      Real rest = deviation;
      for (Index k = first_source(j); k < (std::min)(i, rank); ++k) rest -= term(k, j) * z[variable(k)];
      if (!is_finite(rest)) return false;
      if (i < rank) z[j] = rest / term(i, j);
      if (definite()) continue;
      const Real error =
          static_cast<Real>(2 * (rank + 1)) * epsilon<Scalar> * (std::abs(Real{x[j]}) + std::abs(mean[j]));
      if (i < rank) {
        reach = (std::max)(reach, std::abs(deviation) / scales[j]);
        grain = (std::max)(grain, error / scales[j]);
      } else if (std::abs(rest) > slack[j] * (1 + reach) + grain * scales[j] + error) {
        return false;
      }
    }
    return true;
  }

  /// z <- mean + U' z
  void color(Point& z, const Point& mean) const {
    if (form == Form::diagonal) {
      for (Index j = 0; j < size; ++j) z[j] = mean[j] + scales[j] * z[j];
    } else if (form == Form::dense) {
      for (Index j = size - 1; j >= 0; --j) z[j] = mean[j] + vector_at(terms(j), j + 1).dot(vector_at(z.data(), j + 1));
    } else {
      for (Index i = size - 1; i >= 0; --i) {
        const Scalar* column = terms(order[i]);
        Scalar sum = 0;
        for (Index k = 0; k < (std::min)(i + 1, rank); ++k) sum += column[k] * z[order[k]];
        z[order[i]] = mean[order[i]] + sum;
      }
    }
  }
};

}  // namespace bayeslin::detail
