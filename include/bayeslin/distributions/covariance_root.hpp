// A positive definite covariance in factor form: all that a Gaussian knows about its shape.
#pragma once

#include <algorithm>
#include <cmath>
#include <type_traits>
#include <utility>

#include "bayeslin/core/checks.hpp"
#include "bayeslin/distributions/covariance_checks.hpp"
#include "bayeslin/distributions/factorization.hpp"
#include "bayeslin/kernels/triangular.hpp"

namespace bayeslin::detail {

/// S = L L', with L lower triangular, finite and positive on the diagonal. L colours standard normal numbers, and
/// L^-1 whitens a deviation. Both are kept transposed, as the kernels read them.
///
/// The inverse of an extreme L may overflow. A squared distance is then not finite, and `careful_squared_distance`
/// gives the answer.
template <class Scalar, int Dim>
class CovarianceRoot {
 public:
  using Point = Vector<Scalar, Dim>;

  template <class Derived>
  static CovarianceRoot from_covariance(const char* where, const Eigen::EigenBase<Derived>& covariance, Index n) {
    const auto [root, inverse] = factor(where, "covariance", covariance, n, false);
    return CovarianceRoot(where, root, inverse);
  }

  template <class Derived>
  static CovarianceRoot from_precision(const char* where, const Eigen::EigenBase<Derived>& precision, Index n) {
    const auto [root, inverse] = factor(where, "precision", precision, n, true);
    return CovarianceRoot(where, flipped(inverse), flipped(root));
  }

  template <class Derived>
  static CovarianceRoot from_cholesky(const char* where, const Eigen::EigenBase<Derived>& lower, Index n) {
    auto root = read_square(where, "factor", lower, n);
    check_cholesky(where, "factor", root);
    root.transposeInPlace();
    return CovarianceRoot(where, root, inverted(root));
  }

  template <class Derived>
  static CovarianceRoot from_precision_cholesky(const char* where, const Eigen::EigenBase<Derived>& lower, Index n) {
    auto root = read_square(where, "factor", lower, n);
    check_cholesky(where, "factor", root);
    // With M M' = P, the matrix A = M' J has A' A = J P J.
    root = root.transpose().rowwise().reverse().eval();
    triangularize(root.data(), n, n);
    const auto whitener = flipped(root);
    return CovarianceRoot(where, inverted(whitener), whitener);
  }

  /// S = R R' for an n x K matrix R, K >= n. Only a zero on the diagonal of L is refused as singular.
  template <class Derived>
  static CovarianceRoot from_root(const char* where, const Eigen::MatrixBase<Derived>& r, Index n) {
    check_shape(where, "the covariance's root", r, n, std::max(n, r.cols()));
    using T = Work<Derived>;
    ColumnMajor<T, Derived::ColsAtCompileTime, Dim> tall = r.transpose().template cast<T>();
    check_finite(where, "the covariance's root", tall.transpose());
    triangularize(tall.data(), tall.rows(), n);
    Square<T> root = tall.topRows(n);
    return CovarianceRoot(where, root, inverted(root));
  }

  [[nodiscard]] Index size() const { return root_.rows(); }
  [[nodiscard]] AtLeastDouble<Scalar> log_determinant() const { return log_determinant_; }
  [[nodiscard]] Matrix<Scalar, Dim> lower() const { return root_.transpose(); }

  /// L L', exactly symmetric.
  [[nodiscard]] Matrix<Scalar, Dim> covariance(const char* where) const {
    using T = AtLeastDouble<Scalar>;
    Matrix<Scalar, Dim> s;
    s.resize(size(), size());
    for (Index j = 0; j < size(); ++j) {
      s(j, j) = narrow<Scalar>(where, "a variance", column(root_, j, j + 1).template cast<Real>().squaredNorm());
      for (Index i = 0; i < j; ++i) {
        const T sum = column(root_, i, i + 1).template cast<T>().dot(column(root_, j, i + 1).template cast<T>());
        s(i, j) = s(j, i) = static_cast<Scalar>(sum);
      }
    }
    return s;
  }

  /// |L^-1 (x - mean)|^2
  [[nodiscard]] BAYESLIN_INLINE Scalar squared_distance(const Point& x, const Point& mean) const {
    Scalar sum = 0;
    if constexpr (Dim != Eigen::Dynamic && Dim <= unrolled_size) {
      BAYESLIN_UNROLL
      for (int j = 0; j < Dim; ++j) {
        Scalar z = whitener_(0, j) * (x[0] - mean[0]);
        BAYESLIN_UNROLL
        for (int k = 1; k < Dim; ++k) {
          if (k <= j) z += whitener_(k, j) * (x[k] - mean[k]);
        }
        sum += z * z;
      }
    } else {
      for (Index j = 0; j < size(); ++j) {
        sum += square(column(whitener_, j, j + 1).dot(x.head(j + 1) - mean.head(j + 1)));
      }
    }
    return sum;
  }

  /// The same for each row of a block. `out` needs room for its padded rows.
  void squared_distances(Block<Scalar>& block, const Point& mean, Scalar* out) const {
    squared_norms<Scalar>({size(), whitener_.data(), mean.data(), nullptr, nullptr}, block, out, nullptr);
  }

  /// The same for an `x` with no NaN, by substitution in a wider range. It is infinite if `x` is.
  [[nodiscard]] Real careful_squared_distance(const Point& x, const Point& mean) const {
    Vector<Real, Dim> z = x.template cast<Real>() - mean.template cast<Real>();
    for (Index j = 0; j < size(); ++j) {
      z[j] = (z[j] - column(root_, j, j).template cast<Real>().dot(vector_at(z.data(), j))) / root_(j, j);
      if (!is_finite(z[j])) return infinity<Real>();
    }
    return z.squaredNorm();
  }

  /// z <- mean + L z
  void color(Point& z, const Point& mean) const {
    for (Index j = size() - 1; j >= 0; --j) z[j] = mean[j] + column(root_, j, j + 1).dot(vector_at(z.data(), j + 1));
  }

  /// The same for each row of a panel: see `map_panel`.
  void color_panel(const Scalar* z, const Point& mean, Scalar* out, Index out_step, bool more) const {
    map_panel<Scalar>({size(), root_.data(), nullptr, mean.data(), nullptr}, z, out, out_step, more);
  }

 private:
  /// Up to this fixed size, straight-line code beats vector loops.
  static constexpr int unrolled_size = 12;

  template <class T>
  using Square = ColumnMajor<T, Dim>;
  /// The type in which a matrix is factored.
  template <class Derived>
  using Work = std::common_type_t<AtLeastDouble<Scalar>, typename Derived::Scalar>;

  template <class T>
  CovarianceRoot(const char* where, const Square<T>& root, const Square<T>& whitener)
      : root_(root.template cast<Scalar>()), whitener_(whitener.template cast<Scalar>()) {
    Real sum = 0;
    for (Index j = 0; j < size(); ++j) {
      if (root(j, j) == 0) {
        refuse_value(where, {"the covariance is singular: variable ", j, " has no variance given those before it"});
      }
      static_cast<void>(narrow<Scalar>(where, "a conditional standard deviation", root(j, j)));
      sum += std::log(root(j, j));
    }
    check_finite(where, "the Cholesky factor", root_.transpose());
    log_determinant_ = static_cast<AtLeastDouble<Scalar>>(2 * sum);
  }

  static Eigen::Map<const Vector<Scalar>> column(const Square<Scalar>& m, Index j, Index length) {
    return vector_at(m.data() + j * m.rows(), length);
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

  /// The upper Cholesky factor of `m`, or of `m` with its variables reversed, and the factor's inverse.
  template <class Derived>
  static auto factor(const char* where, const char* name, const Eigen::EigenBase<Derived>& m, Index n, bool reversed) {
    using T = Work<Derived>;
    const T rounding = std::max<T>(epsilon<Scalar>, epsilon<Floating<typename Derived::Scalar>>);
    std::pair<Square<T>, Square<T>> result;
    auto& [root, inverse] = result;
    root = read_square(where, name, m, n);
    inverse.resize(n, n);
    Vector<T, Dim> scales;
    scales.resize(n);
    fold_symmetric(where, name, root.data(), n, rounding, scales.data());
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

  Square<Scalar> root_;      // L'
  Square<Scalar> whitener_;  // L^-T
  AtLeastDouble<Scalar> log_determinant_ = 0;
};

}  // namespace bayeslin::detail
