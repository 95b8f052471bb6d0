// Gaussian bumps about given centres.
#pragma once

#include "bayeslin/detail/features/centres.hpp"

namespace bayeslin {
namespace detail {

/// exp(-|x - c|^2 / (2 width^2)) for each centre c.
template <class Scalar>
struct Bumps : AboutCentres<Scalar> {
  static constexpr const char* name = "GaussianRadial";
  static constexpr const char* stem = "radial";

  template <class L>
  BAYESLIN_INLINE void operator()(const L& lanes) const {
    using P = typename L::Pack;
    for (Index j = 0; j < this->outputs; ++j) {
      P sum{};
      for (Index k = 0; k < this->inputs; ++k) {
        const P centre = P::all(this->centres[j + k * this->outputs]);
        const P u = opaque(lanes.input(k) - centre) * P::all(this->inverse_width);
        sum = mul_add(u, u, sum);
      }
      lanes.put(j, decay(sum * P::all(0.5)));
    }
  }

  [[nodiscard]] Real reach(const Jet* x) const {
    Real nearest = 0;
    Real speed = 0;
    for (Index k = 0; k < this->inputs; ++k) speed += square(x[k].slope);
    for (Index j = 0; j < this->outputs; ++j) {
      Real squared = 0;
      for (Index k = 0; k < this->inputs; ++k)
        squared += square((x[k] - Jet(this->centres[j + k * this->outputs])).value());
      nearest = j == 0 ? squared : (std::min)(nearest, squared);
    }
    return reach_of(std::max<Real>(0.5L, std::sqrt(nearest) * this->inverse_width - level_beyond),
                    std::sqrt(speed) * this->inverse_width);
  }
};

}  // namespace detail

/// exp(-|x - c|^2 / (2 width^2)) for each centre c, in any number of inputs; below 1e-100 it is 0.
///
/// There is no constant: see `with_intercept`. All inputs share the width: for unlike units, see `standardize`.
template <class Scalar = double, int Size = Eigen::Dynamic>
class GaussianRadial : public detail::CentredBasis<GaussianRadial<Scalar, Size>, Scalar, Size, detail::Bumps<Scalar>> {
 public:
  /// One centre a row, so a vector gives centres for one input. The width is the standard deviation of each bump.
  /// @throws std::domain_error if a centre is not finite or the width is not positive.
  template <class Values, detail::IfData<Values> = 0>
  GaussianRadial(const Values& centres, detail::AtLeastDouble<Scalar> width)
      : GaussianRadial::CentredBasis(detail::as_matrix(centres), width) {}

  /// The centres, one a row.
  [[nodiscard]] Matrix<Scalar> centres() const { return this->state_->centres; }

 private:
  friend detail::Access;

  [[nodiscard]] GaussianRadial<Scalar> loosened() const { return {centres(), this->width()}; }
};

/// The scalar type is that of the centres.
template <class Derived, class T, detail::IfData<Derived> = 0>
GaussianRadial(const Derived&, T) -> GaussianRadial<detail::Floating<detail::EntryType<Derived>>>;

}  // namespace bayeslin
