// Bayesian regression that learns its own noise and prior scale: empirical Bayes, or type-II maximum likelihood.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "bayeslin/detail/prior/shape.hpp"
#include "bayeslin/detail/search/relevance.hpp"
#include "bayeslin/regression/bayesian.hpp"

namespace bayeslin {

/// The Bayesian fit at the noise and prior that maximise the evidence. `updated` keeps those as they are.
template <class Basis>
class EvidenceFit : public BayesianFit<Basis> {
 public:
  using typename BayesianFit<Basis>::Scalar;

  /// The learned variance 1 / alpha: 0 if the evidence is highest at infinite precision. For a prior that was given
  /// by a matrix or by several spreads, it is the factor by which that prior's covariance is multiplied.
  /// @throws std::invalid_argument unless just one was learned.
  [[nodiscard]] Scalar prior_variance() const {
    const detail::Where caller = this->where("prior_variance");
    detail::Reals learned;
    for (const detail::Real variance : this->estimate().learned.variances) {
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
    const detail::Reals& variances = this->estimate().learned.variances;
    return Vector<Scalar>::NullaryExpr(variances.size(), [&](Index k) {
      return detail::is_finite(variances[k]) ? detail::narrow<Scalar>(caller, "a variance", variances[k])
                                             : detail::infinity<Scalar>();
    });
  }

  /// How many coefficients the data determine rather than the prior, flat ones included: the trace of the hat matrix.
  [[nodiscard]] Scalar effective_parameters() const {
    return static_cast<Scalar>(this->estimate().learned.effective_parameters);
  }

  /// Whether the search ended at a maximum. With one scale that is the highest of all; with several, no single scale
  /// can be moved to a higher one.
  [[nodiscard]] bool converged() const { return this->estimate().learned.converged; }

 private:
  friend detail::Access;

  EvidenceFit(detail::Where caller, const Basis& basis, detail::Estimate&& estimate)
      : BayesianFit<Basis>(caller, basis, std::move(estimate), "EvidenceFit") {}
};

/// Chooses the noise and the scale of the prior by maximising the evidence. It reads the data once.
///
/// A fit throws `std::domain_error` if the evidence is highest with no noise at all, as for a perfect fit.
template <class Basis>
class EvidenceRegression : public detail::Model<EvidenceRegression<Basis>, Basis, EvidenceFit<Basis>> {
 public:
  using typename EvidenceRegression::Model::Scalar;

  /// With an isotropic prior on the basis's own coefficients, and a flat intercept if the basis has a constant. The fit
  /// then depends on the units and origins of the inputs; with `Prior::standardized()` it does not.
  explicit EvidenceRegression(Basis basis)
      : EvidenceRegression::Model("EvidenceRegression", std::move(basis)),
        shape_(this->where(), detail::Access::state(default_prior()), this->layout_) {}

  /// With a prior of this shape. Each of its blocks gets a scale of its own.
  EvidenceRegression(Basis basis, const Prior<Scalar>& prior)
      : EvidenceRegression::Model("EvidenceRegression", std::move(basis)),
        shape_(this->where(), detail::Access::state(prior), this->layout_) {}

  /// A copy that takes the noise as known, and learns only the prior.
  [[nodiscard]] EvidenceRegression with_fixed_noise(Spread noise) const {
    EvidenceRegression copy = *this;
    copy.noise_variance_ = noise.variance<detail::Real>();
    return copy.checked("with_fixed_noise");
  }

  /// A copy that takes the prior as it was given, and learns only the noise.
  [[nodiscard]] EvidenceRegression with_fixed_prior() const {
    EvidenceRegression copy = *this;
    copy.fixed_prior_ = true;
    return copy.checked("with_fixed_prior");
  }

  /// A copy that learns a scale for each feature that is not flat, and so prunes those that do not help (ARD).
  [[nodiscard]] EvidenceRegression with_scale_per_feature() const {
    EvidenceRegression copy = *this;
    copy.per_feature_ = true;
    return copy.checked("with_scale_per_feature");
  }

 private:
  friend detail::Access;

  [[nodiscard]] Prior<Scalar> default_prior() const {
    const auto prior = Prior<Scalar>::isotropic(Variance{1});
    return this->layout_->constant.empty() ? prior : prior.with_flat_intercept();
  }

  [[nodiscard]] const EvidenceRegression& checked(const char* member) const {
    if (fixed_prior_ && noise_variance_ > 0) {
      detail::refuse_shape(
          this->where(member),
          {"with both the noise and the prior fixed there is nothing to learn; use BayesianRegression"});
    }
    if (fixed_prior_ && per_feature_)
      detail::refuse_shape(this->where(member), {"a fixed prior has no scales to learn"});
    static_cast<void>(this->layout());
    for (const detail::Penalty& block : shape_.outline()) {
      if (block.centred && (per_feature_ || fixed_prior_)) {
        detail::refuse_shape(
            this->where(member),
            {"Prior::standardized() needs one learned scale; give Prior::isotropic, on standardize(basis, x)"});
      }
      if (!per_feature_ || block.rows.empty()) continue;
      detail::refuse_shape(
          this->where(member),
          {"a scale for each feature needs an isotropic or diagonal prior; for a spline, give Prior::isotropic"});
    }
    return *this;
  }

  [[nodiscard]] detail::Tuning tune(detail::Where caller, const detail::Moments& data,
                                    const detail::Penalties& prior) const {
    using NoiseIs = detail::Objective::NoiseIs;
    const Index flat = data.features() - prior.rank();
    detail::Reals shape(data.features());
    for (const detail::Penalty& block : prior.blocks())
      std::copy(block.precisions.begin(), block.precisions.end(), shape.begin() + block.first);
    const detail::Objective objective{fixed_prior_          ? NoiseIs::scale
                                      : noise_variance_ > 0 ? NoiseIs::fixed
                                                            : NoiseIs::learned,
                                      data.count - static_cast<detail::Real>(flat), noise_variance_};
    const Index unknowns = objective.noise == NoiseIs::learned && flat < data.features() ? 2 : 1;
    if (objective.dof < static_cast<detail::Real>(unknowns)) {
      detail::refuse_value(caller, {"learning the spreads beside ", flat, " flat coefficient", detail::plural(flat),
                                    " needs at least ", flat + unknowns, " observations, but there are ", data.count});
    }
    return per_feature_ ? detail::Relevance(caller, data, shape, objective).maximize()
                        : detail::BlockEvidence(caller, data, prior, objective).maximize();
  }

  [[nodiscard]] detail::List<detail::Estimate> estimate(detail::Where caller, detail::Sample& sample) const {
    const detail::Moments all = sample.take_sums();
    detail::List<detail::Estimate> estimates;
    for (Index t = 0; t < all.targets(); ++t) {
      detail::Moments data = all.with_targets(detail::List<Index>(1, t));
      const detail::PriorShape::Blocks shape = shape_.blocks(caller, data);
      detail::Tuning tuning = tune(caller, data, *shape);
      const detail::Assumptions assumptions{
          std::make_shared<const detail::Penalties>(caller, std::move(tuning.prior), shape->origins(data)),
          detail::Assumptions::NoiseIs::known, tuning.noise_variance};
      estimates.push_back(assumptions.estimate(caller, std::move(data)));
      estimates.back().learned = std::move(tuning.learned);
    }
    return estimates;
  }

  detail::PriorShape shape_;
  detail::Real noise_variance_ = 0;  // 0 if it is to be learned.
  bool fixed_prior_ = false;
  bool per_feature_ = false;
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
