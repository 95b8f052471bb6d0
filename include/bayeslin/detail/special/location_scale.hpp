// The map x = location + scale z between a univariate distribution and its standard form.
#pragma once

#include <cmath>

#include "bayeslin/core/spread.hpp"
#include "bayeslin/detail/core/checks.hpp"
#include "bayeslin/detail/special/standard_normal.hpp"

namespace bayeslin::detail {

/// Works in `Real`: a tail magnifies the rounding of z, and x - location may overflow `Scalar`.
template <class Scalar>
class LocationScale {
  static_assert(std::is_floating_point_v<Scalar>, "bayeslin: Scalar must be float, double or long double");

 public:
  LocationScale(const char* where, const char* location_name, Scalar location, const Spread& spread)
      : scale_(spread.std_dev<Real>()), log_scale_(std::log(scale_)), location_(location) {
    check_finite(where, location_name, location);
    narrow<Scalar>(where, "the spread, as a standard deviation,", scale_);
  }

  [[nodiscard]] Scalar location() const { return location_; }
  [[nodiscard]] Real scale() const { return scale_; }
  [[nodiscard]] Real log_scale() const { return log_scale_; }

  [[nodiscard]] Real to_standard(const char* where, Scalar x) const {
    check_not_nan(where, "x", x);
    return difference<Real>(x, location_) / scale_;
  }

  [[nodiscard]] Scalar from_standard(Real z) const { return static_cast<Scalar>(location_ + scale_ * z); }

 private:
  Real scale_;
  Real log_scale_;
  Scalar location_;
};

}  // namespace bayeslin::detail
