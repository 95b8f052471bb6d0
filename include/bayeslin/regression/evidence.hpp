// Bayesian regression that learns its own noise and prior scale: empirical Bayes, or type-II maximum likelihood.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>

#include "bayeslin/regression/bayesian.hpp"

#if BAYESLIN_BODIES
#include "bayeslin/detail/fit/highest.hpp"
#endif

namespace bayeslin {

/// The Bayesian fit at the noise and prior that maximise the evidence. Under white noise, `updated` keeps those as they
/// are.
template <class Basis>
class EvidenceFit : public BayesianFit<Basis> {
 public:
  using typename BayesianFit<Basis>::Scalar;

  /// The learned variance 1 / alpha: 0 if the evidence is highest at infinite precision. For a prior that is
  /// standardized, or was given by a matrix or by several spreads, it is the factor by which that prior's covariance is
  /// multiplied.
  /// @throws std::invalid_argument unless just one was learned.
  [[nodiscard]] Scalar prior_variance() const {
    const detail::Where caller = this->where("prior_variance");
    detail::Reals learned;
    for (const detail::Real variance : this->brief().learned.variances) {
      if (detail::is_finite(variance)) learned.push_back(variance);
    }
    if (learned.size() != 1) {
      detail::refuse_shape(caller, {"the prior has ", learned.size(), " scales; use prior_variances"});
    }
    return detail::narrow<Scalar>(caller, "the variance", learned[0]);
  }

  /// The same for each block, or for each feature. It is infinite where the prior is flat.
  [[nodiscard]] Vector<Scalar> prior_variances() const {
    const detail::Where caller = this->where("prior_variances");
    const detail::Reals& variances = this->brief().learned.variances;
    return Vector<Scalar>::NullaryExpr(variances.size(), [&](Index k) {
      return detail::is_finite(variances[k]) ? detail::narrow<Scalar>(caller, "a variance", variances[k])
                                             : detail::infinity<Scalar>();
    });
  }

  /// Whether the search ended at a maximum. With one scale that is the highest of all; with several, no single scale
  /// can be moved to a higher one.
  [[nodiscard]] bool converged() const { return this->brief().learned.converged; }

  /// Takes what `updated` gave, as in `fit = fit.updated(x, y)`.
  /// @throws std::invalid_argument for a fit that does not come from an `EvidenceFit`.
  EvidenceFit& operator=(const BayesianFit<Basis>& fit) {
    detail::Estimate estimate = detail::Access::state(fit).estimate();
    if (estimate.learned.variances.empty())
      detail::refuse_shape("EvidenceFit", {"this BayesianFit has learned no prior; keep it in a BayesianFit"});
    return *this = EvidenceFit("EvidenceFit", fit.basis(), std::move(estimate));
  }

 private:
  friend detail::Access;

  EvidenceFit(detail::Where caller, const Basis& basis, detail::Estimate&& estimate)
      : BayesianFit<Basis>(caller, basis, std::move(estimate), "EvidenceFit") {}
};

/// Chooses the noise and the scale of the prior by maximising the evidence. It reads the data once.
///
/// A fit throws `std::domain_error` if the evidence is highest with no noise at all, as for a perfect fit.
template <class Basis>
class EvidenceRegression : public detail::Model<Basis, EvidenceFit<Basis>, false> {
 public:
  using typename EvidenceRegression::Model::Scalar;

  /// With `Prior::standardized()`, so that no unit or origin changes the fit.
  explicit EvidenceRegression(Basis basis) : EvidenceRegression(std::move(basis), Prior<Scalar>::standardized()) {}

  /// With a prior of this shape. Each of its blocks gets a scale of its own.
  EvidenceRegression(Basis basis, const Prior<Scalar>& prior)
      : EvidenceRegression::Model("EvidenceRegression", detail::whole_where_shrunk(std::move(basis), prior)) {
    this->template learn<detail::maximize, detail::maximize_wide>(this->penalties(prior, true));
  }

  /// A copy that takes the noise as known, and learns only the prior.
  [[nodiscard]] EvidenceRegression with_fixed_noise(Spread noise) const {
    EvidenceRegression copy = *this;
    copy.problem_.assumed.noise = detail::Assumptions::NoiseIs::known;
    copy.problem_.assumed.weight = noise.variance<detail::Real>();
    return copy.checked("with_fixed_noise");
  }

  /// A copy that takes the prior as it was given, and learns only the noise.
  [[nodiscard]] EvidenceRegression with_fixed_prior() const { return with_scales(Scales::none, "with_fixed_prior"); }

  /// A copy that learns a scale for each feature that is not flat, and so prunes those that do not help (ARD).
  [[nodiscard]] EvidenceRegression with_scale_per_feature() const {
    return with_scales(Scales::by_feature, "with_scale_per_feature");
  }

  /// A copy whose noise also has a `SerialNoise`, `GroupedNoise`, `StudentNoise`, `VaryingNoise` or `KnownNoise`. With
  /// a flat prior, the highest evidence is what R calls REML.
  /// @throws std::invalid_argument if that means nothing beside what it has.
  template <class Noise>
  [[nodiscard]] EvidenceRegression with_noise(const Noise& noise) const {
    EvidenceRegression copy = *this;
    copy.problem_.noise = detail::Access::noise_with(this->problem_.noise.get(), noise);
    return copy.checked("with_noise");
  }

 private:
  using Scales = detail::Problem::Scales;

  [[nodiscard]] EvidenceRegression with_scales(Scales scales, const char* member) const {
    if (this->problem_.scales != Scales::by_block && this->problem_.scales != scales)
      detail::refuse_shape(this->where(member), {"a fixed prior has no scales to learn"});
    EvidenceRegression copy = *this;
    copy.problem_.scales = scales;
    return copy.checked(member);
  }

  [[nodiscard]] const EvidenceRegression& checked(const char* member) const {
    const detail::Problem& problem = this->problem_;
    const bool fixed_prior = problem.scales == Scales::none;
    const bool fixed_noise = problem.assumed.noise == detail::Assumptions::NoiseIs::known;
    if (fixed_prior && fixed_noise) {
      detail::refuse_shape(
          this->where(member),
          {"with both the noise and the prior fixed there is nothing to learn; use BayesianRegression"});
    }
    if (problem.noise && fixed_noise)
      detail::refuse_shape(this->where(member), {"with_fixed_noise and with_noise each set the noise; use just one"});
    static_cast<void>(this->layout());
    for (const detail::Penalty& block : problem.assumed.prior->blocks()) {
      const bool standardized = block.measure == detail::Penalty::Measure::standardized;
      if (standardized && fixed_prior) {
        detail::refuse_shape(
            this->where(member),
            {"Prior::standardized(), the default, is only a shape, whose scale must be learned; give the ",
             "prior that is to be fixed, such as Prior::isotropic(spread).with_flat_intercept()"});
      }
      const auto is_axis = [&](const detail::Reals& flat) {
        return std::count(flat.begin(), flat.end(), 0) + 1 == block.size;
      };
      if (problem.scales != Scales::by_feature || block.rows.empty() ||
          (standardized && std::all_of(block.flat.begin(), block.flat.end(), is_axis)))
        continue;
      detail::refuse_shape(
          this->where(member),
          {"a scale for each feature needs an isotropic or diagonal prior; for a spline, give Prior::isotropic"});
    }
    return *this;
  }
};

/// The basis decides the type.
template <class Basis>
EvidenceRegression(Basis) -> EvidenceRegression<Basis>;
/// The basis decides the type.
template <class Basis, class PriorType>
EvidenceRegression(Basis, PriorType) -> EvidenceRegression<Basis>;
/// A copy is of the same type.
template <class Basis>
EvidenceRegression(EvidenceRegression<Basis>) -> EvidenceRegression<Basis>;

}  // namespace bayeslin
