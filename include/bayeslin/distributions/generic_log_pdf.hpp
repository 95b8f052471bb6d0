/// @file
/// The Gaussian log-density for any scalar type, such as those of automatic differentiation.
#pragma once

#include <Eigen/Core>
#include <cmath>
#include <type_traits>

#include "bayeslin/core/types.hpp"
#include "bayeslin/detail/core/checks.hpp"
#include "bayeslin/detail/core/floating.hpp"

namespace bayeslin {
namespace detail {

/// Of two scalar types, the one that carries derivatives; or else the wider.
template <class A, class B>
auto richer() {
  if constexpr (!std::is_arithmetic_v<A>) {
    return A();
  } else if constexpr (!std::is_arithmetic_v<B>) {
    return B();
  } else {
    return Floating<std::common_type_t<A, B>>();
  }
}

template <class A, class B, class C>
using Richest = decltype(richer<decltype(richer<A, B>()), C>());

}  // namespace detail

/// log N(`x`; `mean`, L L'), for the lower triangle L of `cholesky_factor`.
///
/// Any of the three may hold a type that has arithmetic and `log`, such as `Eigen::AutoDiffScalar` or `ceres::Jet`; the
/// others may be of the same type, or of plain numbers. A NaN in `x`, in `mean` or below the diagonal gives NaN.
/// @throws std::invalid_argument for a wrong shape, std::domain_error unless the diagonal is positive.
template <class X, class Mean, class Factor, detail::IfData<X, Mean> = 0,
          class T = detail::Richest<detail::EntryType<X>, detail::EntryType<Mean>, typename Factor::Scalar>>
[[nodiscard]] T log_pdf(const X& x, const Mean& mean, const Eigen::EigenBase<Factor>& cholesky_factor) {
  using std::log;
  const auto& point = detail::as_matrix(x).eval();
  const auto& centre = detail::as_matrix(mean).eval();
  const Matrix<typename Factor::Scalar, Factor::RowsAtCompileTime, Factor::ColsAtCompileTime> factor =
      cholesky_factor.derived();
  const Index size = centre.size();
  detail::check_vector("log_pdf", "mean", centre, size);
  detail::check_vector("log_pdf", "x", point, size);
  detail::check_shape("log_pdf", "cholesky_factor", factor, size, size);

  // Each step is stored as a T: AutoDiffScalar can join a constant, which has no derivatives, only to a stored value.
  using Literal = detail::Floating<typename Eigen::NumTraits<T>::Literal>;
  Vector<T, Factor::RowsAtCompileTime> z;
  z.resize(size);
  T sum(static_cast<Literal>(static_cast<double>(size) * detail::log_two_pi<long double> / 2));
  for (Index i = 0; i < size; ++i) {
    const T& pivot = T(factor(i, i));
    if (!(pivot > T(0))) detail::refuse_value("log_pdf", {"cholesky_factor(", i, ", ", i, ") must be positive"});
    T rest(detail::entry(point, i));
    rest -= T(detail::entry(centre, i));
    for (Index k = 0; k < i; ++k) rest -= T(T(factor(i, k)) * z(k));
    const T inverse = Literal{1} / pivot;
    z(i) = rest * inverse;
    sum += T(log(pivot));
    sum += T(z(i) * z(i) * Literal{0.5});
  }
  return T(-sum);
}

}  // namespace bayeslin
