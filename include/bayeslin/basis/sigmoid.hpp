// Smooth steps at given centres.
#pragma once

#include "bayeslin/detail/features/centres.hpp"

namespace bayeslin {
namespace detail {

/// 1 / (1 + e^-u) for each u = (x - c) / width; as e^u / (1 + e^u) where u is negative, so that nothing overflows.
template <class Scalar>
struct LogisticSteps : AboutCentres<Scalar> {
  static constexpr const char* name = "Sigmoid";
  static constexpr const char* stem = "sigmoid";

  template <class L>
  BAYESLIN_INLINE void operator()(const L& lanes) const {
    using P = typename L::Pack;
    const P x = lanes.input(0);
    const P one = P::all(1);
    for (Index j = 0; j < this->outputs; ++j) {
      const P u = opaque(x - P::all(this->centres[j])) * P::all(this->inverse_width);
      const P tail = decay(abs(u));
      lanes.put(j, if_negative(u, tail, one) / (one + tail));
    }
  }

  [[nodiscard]] Real reach(const Jet* x) const {
    Real nearest = abs(*x - Jet(this->centres[0])).value();
    for (Index j = 1; j < this->outputs; ++j) nearest = (std::min)(nearest, abs(*x - Jet(this->centres[j])).value());
    return reach_of(std::max<Real>(1, nearest * this->inverse_width - level_beyond), x->slope * this->inverse_width);
  }
};

}  // namespace detail

/// 1 / (1 + exp(-(x - c) / width)) for each centre c, in one input; below 1e-100 it is 0.
///
/// There is no constant: see `with_intercept`.
template <class Scalar = double, int Size = Eigen::Dynamic>
class Sigmoid : public detail::CentredBasis<Sigmoid<Scalar, Size>, Scalar, Size, detail::LogisticSteps<Scalar>> {
 public:
  /// `centres` is a column. The width is the distance over which the odds of a feature grow by a factor e.
  /// @throws std::domain_error if a centre is not finite or the width is not positive.
  template <class Values, detail::IfData<Values> = 0>
  Sigmoid(const Values& centres, detail::AtLeastDouble<Scalar> width)
      : Sigmoid::CentredBasis(detail::as_matrix(centres), width) {
    detail::check_shape("Sigmoid", "centres", detail::as_matrix(centres), detail::as_matrix(centres).size(), 1);
  }

  /// Where each feature is 1/2.
  [[nodiscard]] Vector<Scalar> centres() const { return this->state_->centres; }

 private:
  friend detail::Access;

  [[nodiscard]] Sigmoid<Scalar> loosened() const { return {centres(), this->width()}; }
};

/// The scalar type is that of the centres.
template <class Derived, class T, detail::IfData<Derived> = 0>
Sigmoid(const Derived&, T) -> Sigmoid<detail::Floating<detail::EntryType<Derived>>>;

}  // namespace bayeslin
