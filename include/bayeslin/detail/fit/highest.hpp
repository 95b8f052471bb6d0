// The posterior at the scales and the noise whose evidence is highest.
#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "bayeslin/detail/fit/problem.hpp"
#include "bayeslin/detail/prior/shape.hpp"
#include "bayeslin/detail/search/joint.hpp"
#include "bayeslin/detail/search/relevance.hpp"
#include "bayeslin/detail/wide/fit.hpp"

namespace bayeslin::detail {

class HighestEvidence {
 public:
  HighestEvidence(Where where, const Problem& problem)
      : where_(where),
        shape_(problem.assumed.prior),
        problem_(problem),
        noise_variance_(problem.assumed.noise == Assumptions::NoiseIs::known ? problem.assumed.weight : 0),
        fixed_prior_(problem.scales == Problem::Scales::none),
        per_feature_(problem.scales == Problem::Scales::by_feature) {}

  [[nodiscard]] List<Estimate> estimate(Sample& sample) const {
    const auto learn = [&](const Moments& data, const Whitening* noise) {
      const PriorShape::Blocks shape = shape_.blocks(where_, data);
      return noise != nullptr ? best_fit(data, *shape, *noise) : best_fit(data, *shape, noise_variance_);
    };
    return learn_each(sample, problem_, learn, false);
  }

  [[nodiscard]] std::optional<Estimate> estimate(const std::shared_ptr<const WideRows>& rows) const {
    using NoiseIs = Assumptions::NoiseIs;
    const PriorShape::Blocks shape = shape_.diagonal_blocks(where_, *rows->layout, rows->variances);
    if (!shape) return std::nullopt;
    std::optional<Reals> diagonal = Reduction::diagonal_of(shape.get(), *rows);
    const Index only = only_proper_block(*shape);
    if (!diagonal || (only < 0 && !per_feature_)) return std::nullopt;
    if (per_feature_) {
      Tuning tuning = tune(rows->dense_sums(where_), *shape, noise_variance_);
      const auto prior = std::make_shared<const Penalties>(where_, std::move(tuning.prior));
      return fit_wide(where_, rows, {prior, NoiseIs::known, tuning.noise_variance}, tuning.learned);
    }
    Reduction reduction(rows, std::move(*diagonal));
    Estimate reduced =
        best_fit(reduction.sums(where_), *reduction.prior(where_, shape->blocks()[only].unit), noise_variance_);
    const Penalty& found = reduced.assumptions.prior->blocks()[0];
    List<Penalty> blocks = shape->blocks();
    blocks[only].scale(found.precisions.back());
    if (!found.held.empty()) blocks[only].hold_all();
    Reals variances(blocks.size(), infinity<Real>());
    variances[only] = reduced.learned.variances[0];
    reduced.learned.variances = std::move(variances);
    const Assumptions assumed{std::make_shared<const Penalties>(where_, std::move(blocks)), NoiseIs::known,
                              reduced.noise.variance};
    const WideFit::Dense dense = WideFit::under(assumed, reduced.learned);
    return WideFit::attach(where_, std::move(reduction), std::move(reduced), dense);
  }

 private:
  [[nodiscard]] Tuning tune(const Moments& data, const Penalties& prior, Real known_variance) const {
    using Size = Evidence::Size;
    if (fixed_prior_ && known_variance > 0)
      refuse_shape(where_, {"a fixed prior needs a noise whose size is learned; leave out with_fixed_prior"});
    const Index flat = data.features() - prior.rank();
    Reals shape(data.features());
    for (Index k = 0; k < prior.blocks().size(); ++k) {
      for (Index j = 0; j < prior.blocks()[k].size; ++j) shape[prior.blocks()[k].first + j] = prior.diagonal(k, j);
    }
    const Objective objective{{fixed_prior_         ? Size::scale
                               : known_variance > 0 ? Size::fixed
                                                    : Size::learned,
                               data.count - static_cast<Real>(flat), known_variance}};
    const Index unknowns =
        (objective.noise == Size::learned ? 1 : 0) + (flat < data.features() || fixed_prior_ ? 1 : 0);
    if (objective.dof < static_cast<Real>(unknowns)) {
      refuse_value(where_,
                   {Because::too_few_rows, "learning the spreads beside ", flat, " flat coefficient", plural(flat),
                    " needs at least ", flat + unknowns, " observations, but there are ", data.count});
    }
    return per_feature_ ? Relevance(where_, data, shape, objective, prior.origins(data)).maximize()
                        : BlockEvidence(where_, data, prior, objective).maximize();
  }

  /// The fit of these sums under the best prior of this shape.
  [[nodiscard]] Estimate best_fit(const Moments& data, const Penalties& shape, Real known_variance) const {
    Tuning tuning = tune(data, shape, known_variance);
    const Assumptions assumptions{std::make_shared<const Penalties>(where_, std::move(tuning.prior), shape.centres()),
                                  Assumptions::NoiseIs::known, tuning.noise_variance};
    Estimate estimate = assumptions.estimate(where_, data);
    estimate.learned = std::move(tuning.learned);
    return estimate;
  }

  /// The same with the best parameters of the noise too.
  [[nodiscard]] Estimate best_fit(const Moments& plain, const Penalties& shape, const Whitening& noise) const {
    // Where the prior is not a few free scales, it is tuned afresh for each noise.
    const auto tuned = [&](const Reals& theta) -> std::optional<Real> {
      const std::optional<Moments> sums = noise.sums(theta);
      return sums ? std::optional(best_fit(*sums, shape, noise.known_variance).log_evidence()) : std::nullopt;
    };
    std::optional<Summit> top = Summit{{}, 0, true};
    if (!noise.parameters.empty()) {
      top = per_feature_ || fixed_prior_
                ? best_noise(noise, tuned)
                : JointEvidence(where_, plain, shape, &noise, JointEvidence::Priors::left_out).best_noise();
    }
    const std::optional<Moments> sums = top ? noise.sums(top->t) : std::nullopt;
    if (!sums) refuse_singular_noise(where_);
    Estimate estimate = best_fit(*sums, shape, noise.known_variance);
    estimate.learned.theta = top->t;
    estimate.learned.converged = estimate.learned.converged && top->converged;
    return estimate;
  }

  Where where_;
  PriorShape shape_;
  const Problem& problem_;
  Real noise_variance_;  // 0 if it is to be learned.
  bool fixed_prior_;
  bool per_feature_;
};

#if BAYESLIN_BODIES

BAYESLIN_DECL List<Estimate> maximize(Where where, const Problem& problem, Sample& sample) {
  List<Estimate> all = HighestEvidence(where, problem).estimate(sample);
  for (Estimate& each : all) each.assumptions.is_tuned = problem.assumed.noise != Assumptions::NoiseIs::known;
  return all;
}

BAYESLIN_DECL std::optional<Estimate> maximize_wide(Where where, const Problem& problem,
                                                    const std::shared_ptr<const WideRows>& rows) {
  std::optional<Estimate> fit = HighestEvidence(where, problem).estimate(rows);
  if (fit) fit->assumptions.is_tuned = problem.assumed.noise != Assumptions::NoiseIs::known;
  return fit;
}

#endif

}  // namespace bayeslin::detail
