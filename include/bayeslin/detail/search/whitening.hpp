// What the searches need of a noise model: the sums of its whitened rows, as a function of a few parameters.
#pragma once

#include <optional>
#include <utility>

#include "bayeslin/detail/pass/moments.hpp"
#include "bayeslin/detail/search/climb.hpp"

namespace bayeslin::detail {

/// For noise of covariance s2 V(theta).
class Whitening {
 public:
  virtual ~Whitening() = default;

  /// Z'V^-1 Z for the columns Z of the plain sums, with -log det V in place of the sum of the log weights. There are
  /// none where V is singular.
  [[nodiscard]] virtual std::optional<Moments> sums(const Reals& theta) const = 0;

  /// The log density of theta, for a model that averages over it.
  [[nodiscard]] virtual Real log_prior(const Reals& /*theta*/) const { return 0; }

  /// theta with variance k at 0, which no finite step reaches. Nothing once k is past the last variance.
  [[nodiscard]] virtual std::optional<Reals> without(const Reals& /*theta*/, Index /*k*/) const { return std::nullopt; }

  List<Parameter> parameters;
  Real copies = 0;          // Rows that only repeat others, and are in the plain sums alone.
  Real known_variance = 0;  // s2, or 0 if it is to be learned.
};

/// Sums with nothing left to learn of V.
class Whitened final : public Whitening {
 public:
  explicit Whitened(Moments sums, Real variance = 0) : sums_(std::move(sums)) { known_variance = variance; }

  [[nodiscard]] std::optional<Moments> sums(const Reals& /*theta*/) const override { return sums_; }

 private:
  Moments sums_;
};

[[noreturn]] inline void refuse_singular_noise(Where where) {
  refuse_value(where, {"the covariance of the noise is singular to rounding; give it a white term"});
}

/// The log density of t = log tau^2, where tau is half-Cauchy.
inline Real log_half_cauchy(Real t) { return -log_two_pi<Real> - std::log(std::cosh(t / 2)); }

/// Sets to 0 each variance that `top` is as high without.
inline void drop_idle_variances(const Whitening& noise, FunctionRef<std::optional<Real>(const Reals&)> height,
                                Summit& top) {
  constexpr Real as_high = 1e-7L;
  for (Index k = 0; const std::optional<Reals> theta = noise.without(top.t, k); ++k) {
    const std::optional<Real> value = height(*theta);
    if (value && *value > top.value - as_high) top = {*theta, *value, top.converged};
  }
}

/// The top of a `height` of theta alone.
inline std::optional<Summit> best_noise(const Whitening& noise, FunctionRef<std::optional<Real>(const Reals&)> height) {
  const auto without_slopes = [&](const Reals& theta, bool /*with_slopes*/) {
    const std::optional<Real> value = height(theta);
    return value ? std::optional(Height{*value}) : std::nullopt;
  };
  std::optional<Summit> top = Landscape(without_slopes, noise.parameters).summit();
  if (top) drop_idle_variances(noise, height, *top);
  return top;
}

}  // namespace bayeslin::detail
