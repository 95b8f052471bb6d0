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
    for (const detail::Real variance : variances_) {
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
    return Vector<Scalar>::NullaryExpr(variances_.size(), [&](Index k) {
      return detail::is_finite(variances_[k]) ? detail::narrow<Scalar>(caller, "a variance", variances_[k])
                                              : detail::infinity<Scalar>();
    });
  }

  /// How many coefficients the data determine rather than the prior, flat ones included: the trace of the hat matrix.
  [[nodiscard]] Scalar effective_parameters() const { return effective_parameters_; }

  /// Whether the search ended at a maximum. With one scale that is the highest of all; with several, no single scale
  /// can be moved to a higher one.
  [[nodiscard]] bool converged() const { return converged_; }

 private:
  friend detail::Access;

  EvidenceFit(detail::Where caller, const Basis& basis, const detail::Solved& solved,
              const detail::Assumptions& assumptions, const detail::Tuning& tuning)
      : BayesianFit<Basis>("EvidenceFit", caller, basis, solved, assumptions),
        variances_(tuning.prior_variances),
        effective_parameters_(static_cast<Scalar>(tuning.effective_parameters)),
        converged_(tuning.converged) {
    for (const Index j : tuning.pruned) this->state_->coefficients(j) = 0;  // The limit of what is 1e-18 of its size.
  }

  detail::Reals variances_;
  Scalar effective_parameters_;
  bool converged_;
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
      : EvidenceRegression(std::move(basis),
                           detail::spans_constant<Basis>() ? unit_prior().with_flat_intercept() : unit_prior()) {}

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

  static Prior<Scalar> unit_prior() { return Prior<Scalar>::isotropic(Variance{1}); }

  [[nodiscard]] const EvidenceRegression& checked(const char* member) const {
    if (fixed_prior_ && noise_variance_ > 0) {
      detail::refuse_shape(
          this->where(member),
          {"with both the noise and the prior fixed there is nothing to learn; use BayesianRegression"});
    }
    if (fixed_prior_ && per_feature_)
      detail::refuse_shape(this->where(member), {"a fixed prior has no scales to learn"});
    static_cast<void>(this->layout());
    for (const detail::PriorMoments& block : shape_.outline()) {
      if (block.parts[0].centred && (per_feature_ || fixed_prior_)) {
        detail::refuse_shape(
            this->where(member),
            {"Prior::standardized() needs one learned scale; give Prior::isotropic, on standardize(basis, x)"});
      }
      if (!per_feature_ || block.parts[0].rows.empty()) continue;
      detail::refuse_shape(
          this->where(member),
          {"a scale for each feature needs an isotropic or diagonal prior; for a spline, give Prior::isotropic"});
    }
    return *this;
  }

  [[nodiscard]] detail::Tuning tune(detail::Where caller, const detail::Moments& data,
                                    const detail::List<detail::PriorMoments>& blocks) const {
    using NoiseIs = detail::Objective::NoiseIs;
    Index flat = data.features();
    detail::Reals shape(data.features());
    for (const detail::PriorMoments& block : blocks) {
      flat -= block.rank;
      std::copy(block.parts[0].precisions.begin(), block.parts[0].precisions.end(),
                shape.begin() + block.parts[0].first);
    }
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
                        : detail::BlockEvidence(caller, data, blocks, objective).maximize();
  }

  [[nodiscard]] auto solve(detail::Where caller, detail::Moments&& moments) const {
    return [this, caller, all = std::move(moments)](Index target) {
      detail::Moments data = all.with_targets(detail::List<Index>(1, target));
      const detail::PriorShape::Blocks blocks = shape_.blocks(caller, data);
      const detail::Tuning tuning = tune(caller, data, *blocks);
      const detail::Assumptions assumptions{
          std::make_shared<detail::PriorMoments>(caller, tuning.prior, this->layout_, blocks->front().moments.origins),
          tuning.noise_variance};
      return this->fits_of(caller, assumptions.solve(caller, std::move(data)), assumptions, tuning)(0);
    };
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
