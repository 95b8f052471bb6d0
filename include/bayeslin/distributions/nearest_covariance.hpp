/// @file
/// The repair of a matrix that should be a covariance, but is not quite symmetric or semidefinite.
#pragma once

#include <cmath>
#include <initializer_list>

#include "bayeslin/detail/gaussian/root_factories.hpp"

namespace bayeslin {

/// A repaired covariance matrix, and how far the repair moved it.
template <class Scalar = double, int Dim = Eigen::Dynamic>
struct NearestCovariance {
  Matrix<Scalar, Dim> covariance;  ///< Symmetric and semidefinite: pass it to `MultivariateNormal::semidefinite`.
  Scalar distance;                 ///< From the given matrix: the root of the sum of the squared changes.
};

namespace detail {

/// Jacobi's method: rotates the symmetric `s` until its diagonal holds its eigenvalues, and returns the eigenvectors.
/// It is slower than the QR method, but keeps the digits of variables whose units make them tiny beside the others.
template <class Square>
Square diagonalize(Square& s) {
  using T = typename Square::Scalar;
  constexpr int max_sweeps = 100;  // It converges quadratically, in 5 to 25.
  const Index n = s.rows();
  Square vectors = Square::Identity(n, n);
  bool rotated = true;
  for (int sweep = 0; rotated && sweep < max_sweeps; ++sweep) {
    rotated = false;
    for (Index p = 0; p < n; ++p) {
      for (Index q = p + 1; q < n; ++q) {
        const T first = s(p, p);
        const T second = s(q, q);
        const T shared = s(q, p);
        if (std::abs(shared) <= epsilon<T> * std::sqrt(std::abs(first)) * std::sqrt(std::abs(second))) continue;
        rotated = true;
        // The smaller of the angles that make entry (p, q) zero.
        const T half_gap = second / 2 - first / 2;
        const T tangent = shared / (half_gap + std::copysign(std::hypot(half_gap, shared), half_gap));
        const T cosine = 1 / std::sqrt(1 + tangent * tangent);
        for (Square* m : {&s, &vectors}) {
          T* const a = m->data() + p * n;
          T* const b = m->data() + q * n;
          for (Index i = 0; i < n; ++i) {
            const T turned = cosine * (a[i] - tangent * b[i]);
            b[i] = cosine * (b[i] + tangent * a[i]);
            a[i] = turned;
          }
        }
        s(p, p) = first - tangent * shared;
        s(q, q) = second + tangent * shared;
        s(p, q) = s(q, p) = 0;
        for (Index i = 0; i < n; ++i) {
          s(p, i) = s(i, p);
          s(q, i) = s(i, q);
        }
      }
    }
  }
  return vectors;
}

}  // namespace detail

/// The symmetric, positive semidefinite matrix that is nearest to `m` in the Frobenius norm: the mean of `m` and its
/// transpose, with every negative eigenvalue set to 0.
///
/// It repairs any square matrix, so look at `distance`: one that is far above the rounding of the computation that gave
/// `m` shows a mistake there. The time is O(D^3), some hundreds of times that of a Cholesky factorisation.
/// @throws std::domain_error if an entry is not finite.
template <class Derived>
[[nodiscard]] NearestCovariance<detail::Floating<typename Derived::Scalar>, Derived::RowsAtCompileTime>
nearest_covariance(const Eigen::MatrixBase<Derived>& m) {
  using Scalar = detail::Floating<typename Derived::Scalar>;
  constexpr int dim = Derived::RowsAtCompileTime;
  using Square = detail::ColumnMajor<detail::AtLeastDouble<Scalar>, dim>;
  const char* where = "nearest_covariance";
  const Index n = m.rows();
  detail::check_dimension(where, "the size of m", n);
  const Square given = detail::RootFactories<Scalar, dim>::read_square(where, "m", m, n);
  Square nearest = given / 2 + given.transpose() / 2;
  Square eigenvalues = nearest;
  Square root = detail::diagonalize(eigenvalues);
  if (eigenvalues.diagonal().minCoeff() < 0) {
    // As a product R R' it is semidefinite to the rounding of each entry, which a difference of matrices is not.
    for (Index k = 0; k < n; ++k) root.col(k) *= eigenvalues(k, k) > 0 ? std::sqrt(eigenvalues(k, k)) : 0;
    root.transposeInPlace();
    for (Index j = 0; j < n; ++j) {
      for (Index i = 0; i <= j; ++i) nearest(i, j) = nearest(j, i) = root.col(i).dot(root.col(j));
    }
  }
  const Square change = nearest - given;
  return {nearest.template cast<Scalar>(), static_cast<Scalar>(detail::length_of(change.data(), change.size()))};
}

}  // namespace bayeslin
