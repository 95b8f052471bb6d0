// The posterior with the noise integrated out and the scale of each block of the prior averaged over.
//
// Block k has the precision lambda_k Q_k / s2. The noise has the density 1 / s2. With lambda_k = reference_k / tau_k^2,
// tau_k is the prior's spread in units of the noise, and has a half-Cauchy prior (Gelman, 2006). The search and the
// average are over t_k = log lambda_k.
#pragma once

#include <cmath>
#include <memory>
#include <optional>
#include <utility>

#include "bayeslin/detail/fit/estimate.hpp"
#include "bayeslin/detail/prior/shape.hpp"
#include "bayeslin/detail/search/quadrature.hpp"
#include "bayeslin/detail/solver/mixture.hpp"

namespace bayeslin::detail {

/// The lambda of each block at which a typical one of its directions moves the curve as much as the noise moves a row.
/// No unit or origin changes what that means.
inline Reals reference_weights(Where where, const Moments& data, const Penalties& shape) {
  constexpr Real overwhelming = 1e8L;
  Moments own = data;
  own.move_origins(shape.origins(data));
  WeightedPrior strong{&shape, Reals(shape.blocks().size())};
  Reals references(shape.blocks().size());
  bool dense = false;
  for (Index k = 0; k < references.size(); ++k) {
    const Penalty& block = shape.blocks()[k];
    Real count = 0;
    for (Index j = 0; j < block.size; ++j) {
      if (shape.diagonal(k, j) == 0) continue;
      references[k] += variance_of(own, block.first + j) / shape.diagonal(k, j);
      ++count;
    }
    references[k] = count > 0 ? references[k] / count * data.weight_sum() / data.count : 1;
    strong.weights[k] = overwhelming * data.count * references[k];
    dense = dense || !block.rows.empty();
  }
  if (!dense) return references;
  // The diagonal says too little of a smoothing penalty. Under a very strong prior, the number of directions that the
  // data determine is tr(G Q^+) / lambda.
  const Solution stiff = solve(where, data, strong, Attempt::exact);
  for (Index k = 0; stiff && k < references.size(); ++k) {
    if (shape.blocks()[k].rows.empty()) continue;
    const Real share = shares_of(stiff, strong, k).determined / static_cast<Real>(shape.blocks()[k].rank());
    references[k] *= std::max<Real>(1, overwhelming * share);
  }
  return references;
}

class ScaleAverage {
 public:
  /// `data` are sums of one target.
  ScaleAverage(Where where, Moments data, const Penalties& shape)
      : where_(where),
        data_(std::move(data)),
        shape_(shape),
        free_rows_(data_.count - static_cast<Real>(data_.features() - shape.rank())) {
    data_.unshift();
    references_ = data_.count > 0 ? reference_weights(where, data_, shape) : Reals(shape.blocks().size(), 1);
    for (Index k = 0; k < shape.blocks().size(); ++k) {
      if (shape.blocks()[k].rank() > 0) learned_.push_back(k);
    }
  }

  BAYESLIN_SHARED inline Estimate estimate() {
    const auto height = [this](const Reals& t, bool with_slopes) { return this->height(t, with_slopes); };
    const Landscape landscape(height, List<Parameter>(learned_.size(), {0, -farthest, farthest}));
    const std::optional<Summit> top = learned_.empty() || free_rows_ <= 0 ? std::nullopt : landscape.summit();
    // With nothing to average over, this is also what refuses a problem that the reference scales cannot solve.
    if (!top || exact_at_) return at(exact_at_.value_or(Reals(learned_.size())));

    Estimate result = at(top->t);
    static_cast<void>(height(top->t, false));
    Mixture mixture(*solution_, solution_->misfits[0] / free_rows_);
    Reals determined(references_.size());
    Quadrature(landscape, *top).run([&](Real weight) {
      mixture.add(weight, *solution_, solution_->misfits[0] / free_rows_);
      for (const Index k : learned_) determined[k] += weight * shares_of(*solution_, prior_, k).determined;
    });
    for (Real& count : determined) count /= mixture.total();
    count_parameters(determined, result.learned);
    result.learned.converged = top->converged;
    result.learned.log_evidence = result.log_evidence() + log_prior(top->t) + std::log(mixture.total());
    result.noise.variance = mixture.noise_variance();
    result.posterior = Posterior(std::move(mixture).solution());
    return result;
  }

 private:
  static constexpr Real farthest = 100;  // In t, from the reference.

  /// That of tau is half-Cauchy, so that of t less its reference is 1 / (2 pi cosh(t / 2)).
  static Real log_prior(const Reals& t) {
    Real sum = 0;
    for (const Real each : t) sum -= log_two_pi<Real> + std::log(std::cosh(each / 2));
    return sum;
  }

  [[nodiscard]] WeightedPrior weighted(const Reals& t) const {
    WeightedPrior prior{&shape_, references_};
    for (Index i = 0; i < learned_.size(); ++i) prior.weights[learned_[i]] *= std::exp(t[i]);
    return prior;
  }

  /// log p(y, t), less a constant. It leaves the solution at t in `solution_`.
  std::optional<Height> height(const Reals& t, bool with_slopes) {
    prior_ = weighted(t);
    solution_ = solve(where_, data_, prior_, Attempt::exact);
    if (!*solution_) return std::nullopt;
    const Real misfit = solution_->misfits[0];
    Height result{log_prior(t) - solution_->log_det() / 2};
    Real left = free_rows_;
    for (Index i = 0; i < learned_.size(); ++i) {
      result.value += static_cast<Real>(shape_.blocks()[learned_[i]].rank()) * t[i] / 2;
      if (!with_slopes && misfit > 0) continue;
      const Shares shares = shares_of(*solution_, prior_, learned_[i]);
      if (!is_finite(shares.determined)) return std::nullopt;
      left -= shares.determined;
      if (misfit == 0) continue;
      result.slopes.push_back((shares.determined - free_rows_ * shares.penalty / misfit - std::tanh(t[i] / 2)) / 2);
      result.curvatures.push_back((shares.determined + 1) / 4);
    }
    if (misfit == 0) {  // With rows to spare, no noise at all is infinitely more probable than any.
      if (left > 0.5L && !exact_at_) exact_at_ = t;
      return std::nullopt;
    }
    result.value -= free_rows_ * std::log(misfit) / 2;
    return result;
  }

  /// The fit at these scales.
  [[nodiscard]] Estimate at(const Reals& t) const {
    const WeightedPrior prior = weighted(t);
    List<Penalty> blocks = shape_.blocks();
    for (const Index k : learned_) blocks[k].scale(prior.weights[k]);
    const Assumptions assumed{std::make_shared<const Penalties>(where_, std::move(blocks), shape_.origins(data_))};
    Solution solution = solve(where_, data_, assumed.weighted_prior());
    Reals determined(references_.size());
    for (const Index k : learned_) determined[k] = shares_of(solution, assumed.weighted_prior(), k).determined;
    Estimate result(Posterior(std::move(solution)), assumed);
    count_parameters(determined, result.learned);
    return result;
  }

  void count_parameters(const Reals& determined, Learned& learned) const {
    learned.effective_parameters = static_cast<Real>(data_.features() - shape_.rank());
    learned.by_block.clear();
    for (Index k = 0; k < determined.size(); ++k) {
      learned.effective_parameters += determined[k];
      learned.by_block.push_back(determined[k] +
                                 static_cast<Real>(shape_.blocks()[k].size - shape_.blocks()[k].rank()));
    }
  }

  Where where_;
  Moments data_;
  const Penalties& shape_;
  Real free_rows_;
  Reals references_;
  List<Index> learned_;  // The blocks that are not wholly flat.
  WeightedPrior prior_;  // This and the next are of the latest height.
  std::optional<Solution> solution_;
  std::optional<Reals> exact_at_;
};

}  // namespace bayeslin::detail
