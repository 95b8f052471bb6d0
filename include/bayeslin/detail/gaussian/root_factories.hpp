// The ways to a covariance in factor form, from the matrices that a user gives.
#pragma once

#include <algorithm>
#include <cmath>
#include <type_traits>
#include <utility>

#include "bayeslin/detail/core/checks.hpp"
#include "bayeslin/detail/gaussian/covariance_checks.hpp"
#include "bayeslin/detail/gaussian/covariance_root.hpp"
#include "bayeslin/detail/gaussian/factorization.hpp"

namespace bayeslin::detail {

template <class Scalar, int Dim>
class RootFactories {
 public:
  using Root = CovarianceRoot<Scalar, Dim>;
  template <class T>
  using Square = ColumnMajor<T, Dim>;
  /// The type in which a matrix is factored.
  template <class Derived>
  using Work = std::common_type_t<AtLeastDouble<Scalar>, typename Derived::Scalar>;
  /// The relative error to expect in its entries.
  template <class Derived>
  static constexpr auto rounding_of = std::max<Work<Derived>>(epsilon<Scalar>,
                                                              epsilon<Floating<typename Derived::Scalar>>);

  template <class Derived>
  static Root from_covariance(const char* where, const Eigen::EigenBase<Derived>& covariance, Index n) {
    const auto [root, inverse] = factor(where, "covariance", covariance, n, false);
    return dense(where, root, inverse);
  }

  template <class Derived>
  static Root from_precision(const char* where, const Eigen::EigenBase<Derived>& precision, Index n) {
    const auto [root, inverse] = factor(where, "precision", precision, n, true);
    return dense(where, flipped(inverse), flipped(root));
  }

  template <class Derived>
  static Root from_cholesky(const char* where, const Eigen::EigenBase<Derived>& lower, Index n) {
    auto root = read_square(where, "factor", lower, n);
    check_cholesky(where, "factor", root);
    root.transposeInPlace();
    return dense(where, root, inverted(root));
  }

  template <class Derived>
  static Root from_precision_cholesky(const char* where, const Eigen::EigenBase<Derived>& lower, Index n) {
    auto root = read_square(where, "factor", lower, n);
    check_cholesky(where, "factor", root);
    // With M M' = P, the matrix A = M' J has A' A = J P J.
    root = root.transpose().rowwise().reverse().eval();
    triangularize(root.data(), n, n);
    const auto whitener = flipped(root);
    return dense(where, inverted(whitener), whitener);
  }

  /// S = R R' for an n x K matrix R, K >= n. Only a zero on the diagonal of L is refused as singular.
  template <class Derived>
  static Root from_root(const char* where, const Eigen::MatrixBase<Derived>& r, Index n) {
    check_shape(where, "the covariance's root", r, n, (std::max)(n, r.cols()));
    using T = Work<Derived>;
    ColumnMajor<T, Derived::ColsAtCompileTime, Dim> tall = r.transpose().template cast<T>();
    check_finite(where, "the covariance's root", tall.transpose());
    triangularize(tall.data(), tall.rows(), n);
    return from_triangle(where, tall.data(), tall.rows(), n);
  }

  /// S = s^2 I + Z Z' for an n x D matrix Z, given as [Z s], in O(n^2 D).
  ///
  /// Rotations take [s I, Z] to [L, 0], and the same ones take [I / s, 0] to [L^-T, ...]. Column j needs only the rows
  /// of the first from j on, and those of the second up to j, so the two share their storage.
  template <class Derived>
  static Root from_low_rank(const char* where, const Eigen::MatrixBase<Derived>& given, Index n) {
    using T = Work<Derived>;
    const Index rank = given.cols() - 1;
    const T s = given(0, rank);
    ColumnMajor<T> z = given.leftCols(rank).template cast<T>();
    Square<T> lower = Square<T>::Zero(n, n);
    Square<T> whitener = Square<T>::Zero(n, n);
    for (Index j = 0; j < n; ++j) {
      T* below = &lower(0, j);
      T* above = &whitener(0, j);
      below[j] = s;
      above[j] = 1 / s;
      for (Index k = 0; k < rank; ++k) {
        T* other = &z(0, k);
        const T length = std::hypot(below[j], other[j]);
        const T cosine = below[j] / length;
        const T sine = std::exchange(other[j], 0) / length;
        const auto rotate = [&](T* own, Index from, Index to) {
          for (Index i = from; i < to; ++i)
            own[i] = cosine * own[i] + sine * std::exchange(other[i], cosine * other[i] - sine * own[i]);
        };
        below[j] = length;
        rotate(above, 0, j + 1);
        rotate(below, j + 1, n);
      }
    }
    lower.transposeInPlace();
    return dense(where, lower, whitener);
  }

  /// From the n x n upper triangle at the top of columns that are `rows` long.
  template <class T>
  static Root from_triangle(const char* where, const T* columns, Index rows, Index n) {
    Square<T> root;
    root.resize(n, n);
    for (Index j = 0; j < n; ++j) std::copy_n(columns + j * rows, n, root.data() + j * n);
    return dense(where, root, inverted(root));
  }

  /// The diagonal form, where `std_dev(j)` is that of variable j.
  template <class StdDevOf>
  static Root diagonal(const char* where, Index n, const StdDevOf& std_dev) {
    Root root(Form::diagonal, n, n);
    root.scales.resize(n);
    Real sum = 0;
    for (Index j = 0; j < n; ++j) {
      root.scales[j] = narrow<Scalar>(where, "a standard deviation", std_dev(j));
      sum += std::log(AtLeastDouble<Scalar>{root.scales[j]});
    }
    root.log_determinant = static_cast<AtLeastDouble<Scalar>>(2 * sum);
    return root;
  }

  template <class Derived>
  static Root from_variances(const char* where, const Eigen::MatrixBase<Derived>& given, Index n) {
    check_vector(where, "variances", given, n);
    const auto& variances = evaluated(given);
    return diagonal(where, n, [&](Index j) {
      const auto variance = static_cast<Real>(entry(variances, j));
      if (!is_finite(variance) || variance <= 0) {
        refuse_value(where, {"variances(", j, ") is ", variance, " but must be positive and finite",
                             variance == 0 ? "; use MultivariateNormal::semidefinite" : ""});
      }
      return std::sqrt(variance);
    });
  }

  /// A finite n x n copy of any matrix, triangular view or diagonal.
  template <class Derived>
  static Square<Work<Derived>> read_square(const char* where, const char* name, const Eigen::EigenBase<Derived>& m,
                                           Index n) {
    check_shape(where, name, m, n, n);
    Square<typename Derived::Scalar> copy;
    copy = m.derived();
    check_finite(where, name, copy);
    if constexpr (std::is_same_v<typename Derived::Scalar, Work<Derived>>) {
      return copy;
    } else {
      return copy.template cast<Work<Derived>>();
    }
  }

 private:
  template <class T>
  static Root dense(const char* where, const Square<T>& upper, const Square<T>& whitener) {
    Root root(Form::dense, upper.rows(), upper.rows());
    root.upper = upper.template cast<Scalar>();
    root.whitener = whitener.template cast<Scalar>();
    Real sum = 0;
    for (Index j = 0; j < root.size; ++j) {
      if (upper(j, j) == 0) {
        refuse_value(where, {"the covariance is singular: variable ", j, " has no variance given those before it"});
      }
      static_cast<void>(narrow<Scalar>(where, "a conditional standard deviation", upper(j, j)));
      sum += std::log(upper(j, j));
    }
    check_finite(where, "the Cholesky factor", root.upper.transpose());
    root.log_determinant = static_cast<AtLeastDouble<Scalar>>(2 * sum);
    return root;
  }

  /// The upper Cholesky factor of `m`, or of `m` with its variables reversed, and the factor's inverse.
  template <class Derived>
  static auto factor(const char* where, const char* name, const Eigen::EigenBase<Derived>& m, Index n, bool reversed) {
    using T = Work<Derived>;
    const T rounding = rounding_of<Derived>;
    std::pair<Square<T>, Square<T>> result;
    auto& [root, inverse] = result;
    root = read_square(where, name, m, n);
    inverse.resize(n, n);
    Vector<T, Dim> scales;
    scales.resize(n);
    fold_symmetric(where, name, root.data(), n, rounding, scales.data(), reversed ? "" : covariance_repair);
    if (reversed) {
      root = flipped(root);
      std::reverse(scales.data(), scales.data() + n);
    }
    factor_definite(where, name, root.data(), n, rounding, scales.data(), reversed, inverse.data());
    return result;
  }

  /// J M' J, where J reverses the variables. If R' R = J P J for a precision P, then flipped(R) is L^-T.
  template <class T>
  static Square<T> flipped(const Square<T>& m) {
    return m.transpose().reverse();
  }

  template <class T>
  static Square<T> inverted(const Square<T>& upper) {
    Square<T> inverse;
    inverse.resize(upper.rows(), upper.rows());
    invert_upper(upper.data(), upper.rows(), upper.rows(), inverse.data());
    return inverse;
  }
};

}  // namespace bayeslin::detail
