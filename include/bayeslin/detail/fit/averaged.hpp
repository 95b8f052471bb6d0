// The posterior averaged over all that is learned: the noise, and the scale of each block of the prior.
#pragma once

#include <cmath>
#include <memory>
#include <optional>
#include <utility>

#include "bayeslin/detail/fit/estimate.hpp"
#include "bayeslin/detail/fit/problem.hpp"
#include "bayeslin/detail/search/joint.hpp"
#include "bayeslin/detail/search/quadrature.hpp"
#include "bayeslin/detail/solver/mixture.hpp"
#include "bayeslin/detail/wide/fit.hpp"

namespace bayeslin::detail {

class ScaleAverage : JointEvidence {
 public:
  ScaleAverage(Where where, Moments data, const Penalties& shape, const Whitening* noise = nullptr,
               Reals references = {}, Reals floors = {})
      : JointEvidence(where, std::move(data), shape, noise, Priors::included, std::move(references)) {
    floors_ = std::move(floors);
  }

  BAYESLIN_DECL Estimate estimate();

 private:
  /// The fit at this point.
  [[nodiscard]] Estimate at(const Reals& t) {
    if (!whiten(t)) refuse_singular_noise(where_);
    const WeightedPrior prior = weighted(t);
    const bool known = known_variance() > 0;
    const Real unit = known ? known_variance() : 1;
    List<Penalty> blocks = shape_.blocks();
    for (const Index k : learned_) blocks[k].scale(prior.weights[k] / unit);
    const Assumptions assumed{std::make_shared<const Penalties>(where_, std::move(blocks), shape_.centres()),
                              known ? Assumptions::NoiseIs::known : Assumptions::NoiseIs::integrated, unit};
    Solution solution = solve(where_, data_, assumed.weighted_prior());
    Reals determined(references_.size());
    const PriorVolume volume(where_, assumed.weighted_prior());
    for (const Index k : learned_) determined[k] = shares_of(solution, assumed.weighted_prior(), k, volume).determined;
    Estimate result(Posterior(std::move(solution)), assumed);
    count_parameters(determined, result.learned);
    result.learned.theta = theta_of(t);
    return result;
  }

  void count_parameters(const Reals& determined, Learned& learned) const {
    learned.effective_parameters = static_cast<Real>(data_.features() - shape_.rank());
    learned.by_block = Reals(determined.size());
    for (Index k = 0; k < determined.size(); ++k) {
      const Index flat = shape_.leader(k) == k ? shape_.blocks()[k].size - shape_.joint_rank(k) : 0;
      learned.effective_parameters += determined[k];
      learned.by_block[shape_.leader(k)] += determined[k] + static_cast<Real>(flat);
    }
  }
};

#if BAYESLIN_BODIES

BAYESLIN_DECL Estimate ScaleAverage::estimate() {
  Reals latest;
  const auto joint = [&](const Reals& t, bool with_slopes) { return height(latest = t, with_slopes); };
  const Landscape landscape(joint, parameters());
  const bool searchable = landscape.size() > 0 && (free_rows_ > 0 || known_variance() > 0);
  const List<Summit> summits = searchable ? landscape.summits(Quadrature::depth) : List<Summit>();
  // With nothing to average over, this is also what refuses a problem that the reference scales cannot solve.
  if (summits.empty() || exact_at_) return at(exact_at_.value_or(landscape.start()));
  const Summit& top = summits[0];

  Estimate result = at(top.t);
  static_cast<void>(height(top.t, false));
  Mixture mixture(*solution_, noise_variance());
  Reals determined(references_.size());
  Reals variances(references_.size());
  Quadrature(landscape, summits).run([&](Real weight) {
    mixture.add(weight, *solution_, noise_variance());
    for (const Index k : learned_) determined[k] += weight * shares_of(*solution_, prior_, k, *volume_).determined;
    for (const Index k : learned_) variances[k] += weight * noise_variance() / prior_.weights[k];
    if (noise_ == nullptr) return;
    Reals scales(references_.size(), 1);
    for (Index i = 0; i < learned_.size(); ++i) scales[learned_[i]] = std::exp(latest[i] - top.t[i]);
    result.learned.points.push_back({weight, std::move(scales), theta_of(latest)});
  });
  if (mixture.total() == 0) return result;  // The fit is so nearly exact that all around the summit is rounding.
  for (Real& count : determined) count /= mixture.total();
  for (Real& variance : variances) variance /= mixture.total();
  result.learned.variances = std::move(variances);
  count_parameters(determined, result.learned);
  // In a fit that is all but exact, rounding hides the last steps, which could change nothing.
  result.learned.converged =
      top.converged || result.central.misfit() < 1e-22L * data_.gram(data_.features(), data_.features());
  result.learned.log_evidence = result.log_evidence() + log_prior(top.t) + std::log(mixture.total());
  result.noise.variance = mixture.noise_variance();
  result.posterior = Posterior(std::move(mixture).solution());
  return result;
}

BAYESLIN_DECL List<Estimate> average(Where where, const Problem& problem, Sample& sample) {
  const auto learn = [&](const Moments& data, const Whitening* noise) {
    return ScaleAverage(where, data, *PriorShape(problem.assumed.prior).blocks(where, data), noise).estimate();
  };
  return learn_each(sample, problem, learn, true);
}

/// The shape must be one diagonal block, beside flat ones.
BAYESLIN_DECL std::optional<Estimate> average_wide(Where where, const Problem& problem,
                                                   const std::shared_ptr<const WideRows>& rows) {
  const PriorShape::Blocks shape =
      PriorShape(problem.assumed.prior).diagonal_blocks(where, *rows->layout, rows->variances);
  const Index only = shape ? only_proper_block(*shape) : -1;
  std::optional<Reals> diagonal = only >= 0 ? Reduction::diagonal_of(shape.get(), *rows) : std::nullopt;
  if (!diagonal) return std::nullopt;
  Reduction reduction(rows, std::move(*diagonal));
  const Reals reference(1, reduction.reference_weight(shape->blocks()[only]));
  Estimate reduced = ScaleAverage(where, reduction.sums(where), *reduction.prior(where), nullptr, reference).estimate();
  return WideFit::attach(where, std::move(reduction), std::move(reduced), [shape](Where asker, Moments sums) {
    return ScaleAverage(asker, std::move(sums), *shape).estimate();
  });
}

BAYESLIN_DECL Moments penalised_sums(Where where, const Problem& problem, Moments data) {
  remove_rounding(data);
  data.unshift();
  const PriorShape::Blocks shape = PriorShape(problem.assumed.prior).blocks(where, data);
  data.gram =
      shape->added_to(data, data.count > 0 ? reference_weights(where, data, *shape) : Reals(shape->blocks().size(), 1));
  return data;
}

#endif

}  // namespace bayeslin::detail
