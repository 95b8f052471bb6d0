// Chebyshev polynomials on a domain.
#pragma once

#include "bayeslin/detail/features/orthogonal.hpp"

namespace bayeslin {
namespace detail {

/// T_(k+1) = 2 t T_k - T_(k-1)
struct ChebyshevFamily {
  static constexpr const char* name = "Chebyshev";
  static constexpr const char* symbol = "T";

  template <class T>
  BAYESLIN_INLINE static T carry(T /*k*/) {
    return 1;
  }
};

}  // namespace detail

/// The Chebyshev polynomials T_0 = 1, T_1, ..., T_degree of the first kind, with the domain mapped to [-1, 1].
///
/// Each lies between -1 and 1 on the domain. Outside it they go on as polynomials, and grow fast.
template <class Scalar = double, int Size = Eigen::Dynamic>
class Chebyshev : public detail::OrthogonalPolynomials<Chebyshev<Scalar, Size>, Scalar, Size, detail::ChebyshevFamily> {
 public:
  /// On the domain from `lower` to `upper`. A fixed `Size` is the degree plus 1, and needs only the domain.
  /// @throws std::domain_error if the domain is empty or not finite.
  Chebyshev(detail::AtLeastDouble<Scalar> lower, detail::AtLeastDouble<Scalar> upper, Index degree = Size - 1)
      : Chebyshev::OrthogonalPolynomials(lower, upper, degree) {}

 private:
  friend detail::Access;

  [[nodiscard]] Chebyshev<Scalar> loosened() const {
    return {this->domain().lower, this->domain().upper, this->degree()};
  }
};

/// `Chebyshev(0, 10, 5)` is a `Chebyshev<double>`.
template <class A, class B>
Chebyshev(A, B, Index) -> Chebyshev<detail::Floating<std::common_type_t<A, B>>>;

}  // namespace bayeslin
