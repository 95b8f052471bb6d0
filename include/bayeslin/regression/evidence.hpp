// Bayesian regression that learns its own noise and prior scale: empirical Bayes, or type-II maximum likelihood.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "bayeslin/detail/prior/shape.hpp"
#include "bayeslin/detail/search/joint.hpp"
#include "bayeslin/detail/search/relevance.hpp"
#include "bayeslin/regression/bayesian.hpp"

namespace bayeslin {

/// The Bayesian fit at the noise and prior that maximise the evidence. `updated` keeps those as they are.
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

  /// What was learned of the noise, in the units of the data. Each kind of noise lists its names; without
  /// `with_noise` there is just "white sd".
  [[nodiscard]] std::map<std::string, Scalar> noise_parameters() const { return this->named_noise(); }

  /// How many coefficients the data determine rather than the prior, flat ones included: the trace of the hat matrix.
  [[nodiscard]] Scalar effective_parameters() const {
    return static_cast<Scalar>(this->brief().learned.effective_parameters);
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
class EvidenceRegression : public detail::Model<EvidenceRegression<Basis>, Basis, EvidenceFit<Basis>> {
 public:
  using typename EvidenceRegression::Model::Scalar;

  /// With `Prior::standardized()`, so that no unit or origin changes the fit.
  explicit EvidenceRegression(Basis basis) : EvidenceRegression(std::move(basis), Prior<Scalar>::standardized()) {}

  /// With a prior of this shape. Each of its blocks gets a scale of its own.
  EvidenceRegression(Basis basis, const Prior<Scalar>& prior)
      : EvidenceRegression::Model("EvidenceRegression", detail::whole_where_shrunk(std::move(basis), prior)),
        shape_(this->where(), detail::Access::state(prior), *this->layout_) {}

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

  /// A copy whose noise is a `SerialNoise`, `GroupedNoise`, `StudentNoise`, `VaryingNoise` or `KnownNoise`, in place of
  /// the one that it had. With a flat prior, the highest evidence is what R calls REML.
  template <class Noise>
  [[nodiscard]] EvidenceRegression with_noise(const Noise& noise) const {
    EvidenceRegression copy = *this;
    copy.noise_ = detail::Access::noise_model(noise);
    return copy.checked("with_noise");
  }

 private:
  friend detail::Access;

  [[nodiscard]] const EvidenceRegression& checked(const char* member) const {
    if (fixed_prior_ && noise_variance_ > 0) {
      detail::refuse_shape(
          this->where(member),
          {"with both the noise and the prior fixed there is nothing to learn; use BayesianRegression"});
    }
    if (this->noise_ && noise_variance_ > 0)
      detail::refuse_shape(this->where(member), {"with_fixed_noise and with_noise each set the noise; use just one"});
    if (fixed_prior_ && per_feature_)
      detail::refuse_shape(this->where(member), {"a fixed prior has no scales to learn"});
    static_cast<void>(this->layout());
    for (const detail::Penalty& block : shape_.outline().blocks()) {
      const bool standardized = block.measure == detail::Penalty::Measure::standardized;
      if (standardized && fixed_prior_) {
        detail::refuse_shape(
            this->where(member),
            {"Prior::standardized(), the default, is only a shape, whose scale must be learned; give the ",
             "prior that is to be fixed, such as Prior::isotropic(spread).with_flat_intercept()"});
      }
      const auto is_axis = [&](const detail::Reals& flat) {
        return std::count(flat.begin(), flat.end(), 0) + 1 == block.size;
      };
      if (!per_feature_ || block.rows.empty() ||
          (standardized && std::all_of(block.flat.begin(), block.flat.end(), is_axis)))
        continue;
      detail::refuse_shape(
          this->where(member),
          {"a scale for each feature needs an isotropic or diagonal prior; for a spline, give Prior::isotropic"});
    }
    return *this;
  }

  [[nodiscard]] detail::Tuning tune(detail::Where caller, const detail::Moments& data, const detail::Penalties& prior,
                                    detail::Real known_variance) const {
    using NoiseIs = detail::Objective::NoiseIs;
    if (fixed_prior_ && known_variance > 0)
      detail::refuse_shape(caller, {"a fixed prior needs a noise whose size is learned; leave out with_fixed_prior"});
    const Index flat = data.features() - prior.rank();
    detail::Reals shape(data.features());
    for (Index k = 0; k < prior.blocks().size(); ++k) {
      for (Index j = 0; j < prior.blocks()[k].size; ++j) shape[prior.blocks()[k].first + j] = prior.diagonal(k, j);
    }
    const detail::Objective objective{fixed_prior_         ? NoiseIs::scale
                                      : known_variance > 0 ? NoiseIs::fixed
                                                           : NoiseIs::learned,
                                      data.count - static_cast<detail::Real>(flat), known_variance};
    const Index unknowns =
        (objective.noise == NoiseIs::learned ? 1 : 0) + (flat < data.features() || fixed_prior_ ? 1 : 0);
    if (objective.dof < static_cast<detail::Real>(unknowns)) {
      detail::refuse_value(caller, {"learning the spreads beside ", flat, " flat coefficient", detail::plural(flat),
                                    " needs at least ", flat + unknowns, " observations, but there are ", data.count});
    }
    return per_feature_ ? detail::Relevance(caller, data, shape, objective, prior.origins(data)).maximize()
                        : detail::BlockEvidence(caller, data, prior, objective).maximize();
  }

  /// The fit of these sums under the best prior of this shape.
  [[nodiscard]] detail::Estimate best_fit(detail::Where caller, const detail::Moments& data,
                                          const detail::Penalties& shape, detail::Real known_variance) const {
    detail::Tuning tuning = tune(caller, data, shape, known_variance);
    const detail::Assumptions assumptions{
        std::make_shared<const detail::Penalties>(caller, std::move(tuning.prior), shape.centres()),
        detail::Assumptions::NoiseIs::known, tuning.noise_variance};
    detail::Estimate estimate = assumptions.estimate(caller, data);
    estimate.learned = std::move(tuning.learned);
    return estimate;
  }

  /// The same with the best parameters of the noise too.
  [[nodiscard]] detail::Estimate best_fit(detail::Where caller, const detail::Moments& plain,
                                          const detail::Penalties& shape, const detail::Whitening& noise) const {
    using detail::Reals;
    // Where the prior is not a few free scales, it is tuned afresh for each noise.
    const auto tuned = [&](const Reals& theta) -> std::optional<detail::Real> {
      const std::optional<detail::Moments> sums = noise.sums(theta);
      return sums ? std::optional(best_fit(caller, *sums, shape, noise.known_variance).log_evidence()) : std::nullopt;
    };
    std::optional<detail::Summit> top = detail::Summit{{}, 0, true};
    if (!noise.parameters.empty()) {
      top = per_feature_ || fixed_prior_
                ? detail::best_noise(noise, tuned)
                : detail::JointEvidence(caller, plain, shape, &noise, detail::JointEvidence::Priors::left_out)
                      .best_noise();
    }
    const std::optional<detail::Moments> sums = top ? noise.sums(top->t) : std::nullopt;
    if (!sums) detail::refuse_singular_noise(caller);
    detail::Estimate estimate = best_fit(caller, *sums, shape, noise.known_variance);
    estimate.learned.theta = top->t;
    estimate.learned.converged = estimate.learned.converged && top->converged;
    return estimate;
  }

  [[nodiscard]] detail::List<detail::Estimate> estimate(detail::Where caller, detail::Sample& sample) const {
    const auto learn = [&](const detail::Moments& data, const detail::Whitening* noise) {
      const detail::PriorShape::Blocks shape = shape_.blocks(caller, data);
      return noise != nullptr ? best_fit(caller, data, *shape, *noise)
                              : best_fit(caller, data, *shape, noise_variance_);
    };
    return detail::learn_each(sample, this->noise_.get(), learn, false);
  }

  [[nodiscard]] std::optional<detail::Estimate> estimate(detail::Where caller,
                                                         const std::shared_ptr<const detail::WideRows>& rows) const {
    using NoiseIs = detail::Assumptions::NoiseIs;
    const detail::PriorShape::Blocks shape = shape_.diagonal_blocks(caller, *this->layout_, rows->variances);
    if (!shape) return std::nullopt;
    std::optional<detail::Reals> diagonal = detail::Reduction::diagonal_of(shape.get(), *rows);
    const Index only = detail::only_proper_block(*shape);
    if (!diagonal || (only < 0 && !per_feature_)) return std::nullopt;
    if (per_feature_) {
      detail::Tuning tuning = tune(caller, rows->dense_sums(caller), *shape, noise_variance_);
      const auto prior = std::make_shared<const detail::Penalties>(caller, std::move(tuning.prior));
      return detail::fit_wide(caller, rows, {prior, NoiseIs::known, tuning.noise_variance}, tuning.learned);
    }
    detail::Reduction reduction(rows, std::move(*diagonal));
    detail::Estimate reduced =
        best_fit(caller, reduction.sums(caller), *reduction.prior(caller, shape->blocks()[only].unit), noise_variance_);
    const detail::Penalty& found = reduced.assumptions.prior->blocks()[0];
    detail::List<detail::Penalty> blocks = shape->blocks();
    blocks[only].scale(found.precisions.back());
    if (!found.held.empty()) blocks[only].hold_all();
    detail::Reals variances(blocks.size(), detail::infinity<detail::Real>());
    variances[only] = reduced.learned.variances[0];
    reduced.learned.variances = std::move(variances);
    const detail::Assumptions assumed{std::make_shared<const detail::Penalties>(caller, std::move(blocks)),
                                      NoiseIs::known, reduced.noise.variance};
    const detail::WideFit::Dense dense = detail::WideFit::under(assumed, reduced.learned);
    return detail::WideFit::attach(caller, std::move(reduction), std::move(reduced), dense);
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
