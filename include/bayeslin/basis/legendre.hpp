// Legendre polynomials on a domain.
#pragma once

#include "bayeslin/detail/features/orthogonal.hpp"

namespace bayeslin {
namespace detail {

/// (k + 1) P_(k+1) = (2 k + 1) t P_k - k P_(k-1)
struct LegendreFamily {
  static constexpr const char* name = "Legendre";
  static constexpr const char* symbol = "P";

  template <class T>
  BAYESLIN_INLINE static T carry(T k) {
    return k / (k + 1);
  }
};

}  // namespace detail

/// The Legendre polynomials P_0 = 1, P_1, ..., P_degree, with the domain mapped to [-1, 1].
///
/// Each lies between -1 and 1 on the domain. Outside it they go on as polynomials, and grow fast.
template <class Scalar = double, int Size = Eigen::Dynamic>
class Legendre : public detail::OrthogonalPolynomials<Legendre<Scalar, Size>, Scalar, Size, detail::LegendreFamily> {
 public:
  /// On the domain from `lower` to `upper`. A fixed `Size` is the degree plus 1, and needs only the domain.
  /// @throws std::domain_error if the domain is empty or not finite.
  Legendre(detail::AtLeastDouble<Scalar> lower, detail::AtLeastDouble<Scalar> upper, Index degree = Size - 1)
      : Legendre::OrthogonalPolynomials(lower, upper, degree) {}

 private:
  friend detail::Access;

  [[nodiscard]] Legendre<Scalar> loosened() const {
    return {this->domain().lower, this->domain().upper, this->degree()};
  }
};

/// `Legendre(0, 10, 5)` is a `Legendre<double>`.
template <class A, class B>
Legendre(A, B, Index) -> Legendre<detail::Floating<std::common_type_t<A, B>>>;

}  // namespace bayeslin
