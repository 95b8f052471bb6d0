// The names that every layer uses for sizes, vectors and matrices.
#pragma once

#include <Eigen/Core>
#include <limits>
#include <type_traits>

#include "bayeslin/detail/core/as_matrix.hpp"

/// Gaussian distributions, basis functions and linear regression.
namespace bayeslin {

/// Sizes and indices.
using Index = Eigen::Index;

/// A column vector; `Vector<double>` is `Eigen::VectorXd`.
template <class Scalar, int Size = Eigen::Dynamic>
using Vector = Eigen::Matrix<Scalar, Size, 1>;

/// A matrix; `Matrix<double>` is `Eigen::MatrixXd`.
template <class Scalar, int Rows = Eigen::Dynamic, int Cols = Rows>
using Matrix = Eigen::Matrix<Scalar, Rows, Cols>;

/// The ends of an interval: scalars for one interval, vectors for many.
template <class Value>
struct Interval {
  Value lower;  ///< The lower end.
  Value upper;  ///< The upper end.
};

/// The most features of a model that needs a D x D matrix, and the most dimensions of a dense covariance matrix.
inline constexpr Index max_features = 4096;

/// The most features of a wide fit: one with at most half as many rows, and a diagonal prior.
inline constexpr Index max_wide_features = 1'000'001;

namespace detail {

/// For O(D) bookkeeping. Its range holds the square of any double on x86-64 and AArch64 Linux.
using Real = long double;
/// Where it does not, as with MSVC or on Apple's ARM processors, the sums refuse data that are very large or small.
inline constexpr bool real_holds_squares = std::numeric_limits<Real>::max_exponent > 4096;

/// The type in which `Scalar` data are processed when accuracy comes first: float is widened.
template <class Scalar>
using AtLeastDouble = std::common_type_t<Scalar, double>;

/// Always double. Naming it after a template's argument keeps Eigen from compiling code that no one calls.
template <class Scalar>
using DoubleFor = std::conditional_t<std::is_void_v<Scalar>, Scalar, double>;

/// The scalar type deduced from an argument: integers mean double.
template <class T>
using Floating = std::conditional_t<std::is_floating_point_v<T>, T, double>;

/// A matrix whose `data()` a kernel can read, whatever `EIGEN_DEFAULT_TO_ROW_MAJOR` says.
template <class Scalar, int Rows = Eigen::Dynamic, int Cols = Rows>
using ColumnMajor = Eigen::Matrix<Scalar, Rows, Cols, (Rows == 1 && Cols != 1) ? Eigen::RowMajor : Eigen::ColMajor>;

/// The sum of two compile-time sizes.
constexpr int add_sizes(int a, int b) { return a == Eigen::Dynamic || b == Eigen::Dynamic ? Eigen::Dynamic : a + b; }

/// The least multiple of `step` that is not below `n`.
constexpr Index round_up(Index n, Index step) { return (n + step - 1) / step * step; }

}  // namespace detail
}  // namespace bayeslin
