// The evidence as one function of all that is learned: the scale of each block of the prior, and the noise's
// parameters.
//
// Block k has the precision lambda_k Q_k / s2. Unless s2 is known it has the density 1 / s2, and is integrated out. A
// point lists t_k = log (lambda_k / reference_k) for each block that is not flat, and then the noise's theta.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "bayeslin/detail/prior/shape.hpp"
#include "bayeslin/detail/search/evidence.hpp"
#include "bayeslin/detail/search/shares.hpp"
#include "bayeslin/detail/search/whitening.hpp"
#include "bayeslin/detail/solver/solve.hpp"

namespace bayeslin::detail {

/// The lambda of each block at which a typical one of its directions moves the curve as much as the noise moves a row.
/// No unit or origin changes what that means.
BAYESLIN_DECL Reals reference_weights(Where where, const Moments& data, const Penalties& shape);

class JointEvidence {
 public:
  /// Whether the height includes the priors of the parameters. That of each scale is half-Cauchy (Gelman, 2006).
  enum class Priors { left_out, included };

  /// @param data plain sums of one target.
  /// @param noise null if it is white.
  /// @param references empty to take them from the data.
  BAYESLIN_DECL JointEvidence(Where where, Moments data, const Penalties& shape, const Whitening* noise, Priors priors,
                              Reals references = {});

  [[nodiscard]] List<Parameter> parameters() const {
    List<Parameter> all;
    for (const Index k : learned_) {
      const Real all_directions = (std::max)(data_.count, Real{1}) * static_cast<Real>(shape_.blocks()[k].rank());
      all.push_back({0, -farthest, farthest, 2, 0, std::log(all_directions) + 3});
    }
    for (Index k = 0; noise_ != nullptr && k < noise_->parameters.size(); ++k) all.push_back(noise_->parameters[k]);
    return all;
  }

  /// The log evidence at `t`, less a constant. It leaves the solution in `solution_`.
  std::optional<Height> height(const Reals& t, bool with_slopes) {
    if (!whiten(t)) return std::nullopt;
    prior_ = weighted(t);
    solution_ = solve(where_, data_, prior_, Attempt::exact);
    volume_.emplace(where_, prior_);
    if (!*solution_ || !*volume_) return std::nullopt;
    const Real misfit = solution_->misfits[0];
    const Real variance = noise_variance();
    Height result{log_prior(t) + (data_.log_weight_sum + volume_->log_determinant - solution_->log_det()) / 2};
    Real left = free_rows_;
    for (Index i = 0; i < learned_.size(); ++i) {
      if (!with_slopes && variance > 0) continue;
      const Shares shares = shares_of(*solution_, prior_, learned_[i], *volume_);
      if (!is_finite(shares.determined)) return std::nullopt;
      left -= shares.determined;
      if (variance == 0) continue;
      const Real slope = (shares.determined - shares.penalty / variance) * learned_share(t, i);
      result.slopes.push_back((slope - (priors_ ? std::tanh(t[i] / 2) : 0)) / 2);
      result.curvatures.push_back((shares.determined + (priors_ ? 1 : 0)) / 4);
    }
    if (variance == 0) {  // With rows to spare, no noise at all is infinitely more probable than any.
      if (left > 0.5L && !exact_at_) exact_at_ = t;
      return std::nullopt;
    }
    result.fit = evidence().value(0, 0, misfit) / 2;
    result.value += result.fit;
    return result;
  }

  /// The noise's theta where the evidence is highest, if it can be computed at all.
  BAYESLIN_DECL std::optional<Summit> best_noise();

 protected:
  static constexpr Real farthest = 100;  // In t.

  [[nodiscard]] Real known_variance() const { return noise_ != nullptr ? noise_->known_variance : 0; }

  /// s2, at the latest height.
  [[nodiscard]] Real noise_variance() const { return evidence().noise_variance(0, solution_->misfits[0]); }

  [[nodiscard]] Evidence evidence() const {
    return {known_variance() > 0 ? Evidence::Size::fixed : Evidence::Size::learned, free_rows_, known_variance()};
  }

  [[nodiscard]] Reals theta_of(const Reals& t) const { return List<Real>(t.begin() + learned_.size(), t.end()); }

  /// Makes `data_` the sums at the theta of `t`. False if there are none.
  bool whiten(const Reals& t) {
    if (noise_ == nullptr || theta_ == theta_of(t)) return true;
    std::optional<Moments> sums = noise_->sums(theta_of(t));
    if (!sums) return false;
    data_ = std::move(*sums);
    theta_ = theta_of(t);
    return true;
  }

  [[nodiscard]] Real log_prior(const Reals& t) const {
    Real sum = priors_ && noise_ != nullptr ? noise_->log_prior(theta_of(t)) : 0;
    for (Index i = 0; priors_ && i < learned_.size(); ++i) sum += log_half_cauchy(t[i]);
    return sum;
  }

  /// Of the prior variance of the i-th block that is learned. The rest is its floor.
  [[nodiscard]] Real learned_share(const Reals& t, Index i) const {
    return floors_.empty() ? 1 : 1 / (1 + floors_[learned_[i]] * references_[learned_[i]] * std::exp(t[i]));
  }

  [[nodiscard]] WeightedPrior weighted(const Reals& t) const {
    WeightedPrior prior{&shape_, references_};
    for (Index i = 0; i < learned_.size(); ++i) prior.weights[learned_[i]] *= std::exp(t[i]) * learned_share(t, i);
    return prior;
  }

  Where where_;
  Moments data_;
  std::optional<Reals> theta_;  // That of `data_`, once it is whitened.
  const Penalties& shape_;
  const Whitening* noise_;
  bool priors_;
  Real free_rows_;
  Reals references_;
  Reals floors_;         // What each block adds to its learned variance, 1 / lambda. Empty if none adds any.
  List<Index> learned_;  // The blocks that are not wholly flat.
  WeightedPrior prior_;  // This and the next two are of the latest height.
  std::optional<Solution> solution_;
  std::optional<PriorVolume> volume_;
  std::optional<Reals> exact_at_;
};

#if BAYESLIN_BODIES

BAYESLIN_DECL Reals reference_weights(Where where, const Moments& data, const Penalties& shape) {
  const List<Penalty>& blocks = shape.blocks();
  Moments own = data;
  own.move_origins(shape.origins(data));
  Reals references(blocks.size());
  List<Index> dense;
  for (Index k = 0; k < blocks.size(); ++k) {
    const bool standardized = blocks[k].measure == Penalty::Measure::standardized;
    Real count = 0;
    for (Index j = 0; !standardized && j < blocks[k].size; ++j) {
      if (shape.diagonal(k, j) == 0) continue;
      references[k] += variance_of(own, blocks[k].first + j) / shape.diagonal(k, j);
      ++count;
    }
    references[k] = (references[k] > 0 ? references[k] / count : 1) * data.weight_sum() / data.count;
    references[k] = references[shape.leader(k)];  // The directions of a product are in proportion already.
    if (!standardized && !blocks[k].rows.empty()) dense.push_back(k);
  }
  // The diagonal says too little of a smoothing penalty. Under a very strong prior, the number of directions that the
  // data determine is tr(G Q^+) / lambda.
  constexpr Real overwhelming = 1e6L;
  bool settled = dense.empty();
  for (int pass = 0; pass < 5 && !settled; ++pass) {
    WeightedPrior strong{&shape, references};
    for (Real& weight : strong.weights) weight *= overwhelming * data.count;
    const Solution stiff = solve(where, data, strong, Attempt::exact);
    const PriorVolume volume(where, strong);
    if (!stiff || !volume) break;
    Reals factors(blocks.size());
    for (const Index k : dense) {
      const Index leader = shape.leader(k);
      factors[leader] +=
          overwhelming * shares_of(stiff, strong, k, volume).determined / static_cast<Real>(shape.joint_rank(leader));
    }
    settled = true;
    for (const Index k : dense) {
      const Real factor = factors[shape.leader(k)];
      if (factor < 1e-6L) continue;  // The data say nothing of the block.
      references[k] *= factor;
      settled = settled && std::abs(factor - 1) < 0.01L;
    }
  }
  return references;
}

BAYESLIN_DECL JointEvidence::JointEvidence(Where where, Moments data, const Penalties& shape, const Whitening* noise,
                                           Priors priors, Reals references)
    : where_(where),
      data_(std::move(data)),
      shape_(shape),
      noise_(noise),
      priors_(priors == Priors::included),
      free_rows_(data_.count - (noise != nullptr ? noise->copies : 0) -
                 static_cast<Real>(data_.features() - shape.rank())) {
  data_.unshift();
  references_ = !references.empty() ? std::move(references)
                : data_.count > 0   ? reference_weights(where, data_, shape)
                                    : Reals(shape.blocks().size(), 1);
  for (Index k = 0; k < shape.blocks().size(); ++k) {
    if (shape.blocks()[k].rank() > 0) learned_.push_back(k);
  }
}

BAYESLIN_DECL std::optional<Summit> JointEvidence::best_noise() {
  const auto joint = [this](const Reals& t, bool with_slopes) { return height(t, with_slopes); };
  std::optional<Summit> top = Landscape(joint, parameters()).summit();
  if (!top) return top;
  Reals point = std::exchange(top->t, theta_of(top->t));
  const auto at_these_scales = [&](const Reals& theta) {
    std::copy(theta.begin(), theta.end(), point.begin() + learned_.size());
    const std::optional<Height> found = height(point, false);
    return found ? std::optional(found->value) : std::nullopt;
  };
  drop_idle_variances(*noise_, at_these_scales, *top);
  return top;
}

#endif

}  // namespace bayeslin::detail
