/// @file
/// Noise with heavy tails.
#pragma once

#include <memory>

#include "bayeslin/detail/noise/settings.hpp"

#if BAYESLIN_BODIES
#include "bayeslin/detail/noise/shared_fit.hpp"
#endif

namespace bayeslin {

/// Noise that is a Student-t, so that outliers have little pull on the fit. `diagnose(fit, x, y).weights()` shows how
/// little each row has.
///
/// Predictions have the same heavy tails. `noise_parameters()` has "scale" and "degrees of freedom", and
/// `noise_variance()` is the square of the scale, which weights divide. The evidence is Laplace's approximation.
class StudentNoise {
 public:
  /// The degrees of freedom are learned, between 1 and 1000.
  StudentNoise() = default;

  /// With these degrees of freedom.
  /// @throws std::domain_error unless they are finite and at least 1.
  explicit StudentNoise(double degrees_of_freedom) : dof_(degrees_of_freedom) {
    if (!detail::is_finite(dof_) || dof_ < 1)
      detail::refuse_value("StudentNoise", {"degrees_of_freedom is ", dof_, " but must be finite and at least 1"});
  }

 private:
  friend detail::Access;

  [[nodiscard]] std::shared_ptr<const detail::NoiseModel> added_to(const detail::NoiseModel* others) const {
    const auto terms = detail::copy_of(others);
    detail::NoiseTerms::require_first("StudentNoise", terms->tails.has_value());
    terms->tails = {dof_};
    terms->add("StudentNoise", detail::NoiseTerms::Rank::tails, detail::learn_tails, {});
    return terms;
  }

  double dof_ = 0;
};

}  // namespace bayeslin
