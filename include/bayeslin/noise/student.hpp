/// @file
/// Noise with heavy tails.
#pragma once

#include <memory>
#include <utility>

#include "bayeslin/detail/noise/robust.hpp"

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

  struct Kind final : detail::NoiseKind {
    explicit Kind(double given) : NoiseKind("StudentNoise", 0), dof(given) {}

    /// An outlier at a far input drags least squares to itself, so if there are such inputs it also starts without
    /// them.
    [[nodiscard]] detail::Estimate estimate(const detail::NoiseProblem& problem) const override {
      const detail::Estimate white = problem.learn();
      problem.require_rows(white, dof > 0 ? 2 : 3);
      detail::RobustFit first(problem, dof, white);
      const detail::Real height = first.climb();
      if (const auto weights = detail::without_far_rows(problem)) {
        const detail::Whitened near_rows(problem.reweighted(*weights));
        detail::RobustFit second(problem, dof, problem.learn(&near_rows));
        if (second.climb() > height + 1e-3L) return std::move(second).result();
      }
      return std::move(first).result();
    }

    double dof;
  };

  [[nodiscard]] std::shared_ptr<const detail::NoiseModel> model() const { return std::make_shared<const Kind>(dof_); }

  double dof_ = 0;
};

}  // namespace bayeslin
