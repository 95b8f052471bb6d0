// The one adapter between the caller's containers and Eigen. It copies nothing.
#pragma once

#include <Eigen/Core>
#include <array>
#include <cstddef>
#include <initializer_list>
#include <iterator>
#include <type_traits>
#include <utility>

namespace bayeslin::detail {

template <class Range>
using ElementOf = std::remove_cv_t<std::remove_pointer_t<decltype(std::data(std::declval<const Range&>()))>>;

/// A built-in number, or a type that acts as one. Text and nested containers are not.
template <class T, class = void>
inline constexpr bool is_number = false;
template <class T>
inline constexpr bool is_number<T, std::void_t<decltype(std::declval<T>() / std::declval<T>())>> =
    !std::is_same_v<T, char> && std::is_constructible_v<T, double>;

template <class Range>
inline constexpr int fixed_length = Eigen::Dynamic;
template <class T, std::size_t N>
inline constexpr int fixed_length<std::array<T, N>> = N >= 1 && N <= 32 ? int{N} : Eigen::Dynamic;
template <class T, std::size_t N>
inline constexpr int fixed_length<T[N]> = fixed_length<std::array<T, N>>;  // NOLINT(modernize-avoid-c-arrays)

template <class Derived>
std::true_type derives_from_eigen(const Eigen::EigenBase<Derived>*);
std::false_type derives_from_eigen(const void*);

template <class Derived>
const Derived& as_matrix(const Eigen::MatrixBase<Derived>& x) {
  return x.derived();
}

template <class Derived>
Eigen::MatrixWrapper<const Derived> as_matrix(const Eigen::ArrayBase<Derived>& x) {
  return x.matrix();
}

/// A contiguous range of numbers is a column. A short `std::array` keeps its size in its type.
template <class Range, class T = ElementOf<Range>, class = decltype(std::size(std::declval<const Range&>())),
          std::enable_if_t<is_number<T> && !decltype(derives_from_eigen(std::declval<const Range*>()))::value, int> = 0>
Eigen::Map<const Eigen::Matrix<T, fixed_length<Range>, 1>> as_matrix(const Range& x) {
  return {std::data(x), static_cast<Eigen::Index>(std::size(x))};
}

template <class X>
using MatrixOf = std::decay_t<decltype(as_matrix(std::declval<const X&>()))>;

template <class X>
using EntryType = typename MatrixOf<X>::Scalar;

template <class X, class = void>
inline constexpr bool is_data = false;
template <class X>
inline constexpr bool is_data<X, std::void_t<MatrixOf<X>>> = true;

template <class... X>
inline constexpr bool are_data = (is_data<X> && ...);

/// Lets a template take part only for types that `as_matrix` takes.
template <class... X>
using IfData = std::enable_if_t<are_data<X...>, int>;

template <class X, class... Rest>
inline constexpr bool is_one_row = (std::is_arithmetic_v<Rest> && ...) && (is_data<X> || std::is_arithmetic_v<X>);

/// The same, or for the inputs, the target and any weight of a single row.
template <class X, class... Rest>
using IfRows = std::enable_if_t<are_data<X, Rest...> || is_one_row<X, Rest...>, int>;

template <class Number>
using IfNumber = std::enable_if_t<std::is_arithmetic_v<Number>, int>;

/// What numbers in braces are taken as.
using Braces = std::initializer_list<double>;

/// One input: a number as it is, and anything else as a matrix.
template <class X>
decltype(auto) as_point(const X& x) {
  if constexpr (std::is_arithmetic_v<X>) {
    return x;
  } else {
    return as_matrix(x);
  }
}

/// A number, or the entries of a vector, as a matrix of one row.
template <class X>
auto as_one_row(const X& x) {
  if constexpr (std::is_arithmetic_v<X>) {
    return Eigen::Matrix<X, 1, 1>::Constant(x).eval();
  } else {
    return Eigen::Matrix<EntryType<X>, Eigen::Dynamic, Eigen::Dynamic>(as_matrix(x).reshaped().transpose());
  }
}

}  // namespace bayeslin::detail
