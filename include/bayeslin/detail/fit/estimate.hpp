// What a model assumes, and the plain result that it returns: all of a fit but its basis.
#pragma once

#include <cmath>
#include <memory>
#include <utility>

#include "bayeslin/detail/fit/learned_noise.hpp"
#include "bayeslin/detail/search/evidence.hpp"
#include "bayeslin/detail/search/learned.hpp"
#include "bayeslin/detail/search/shares.hpp"
#include "bayeslin/detail/solver/posterior.hpp"
#include "bayeslin/detail/solver/prior_volume.hpp"
#include "bayeslin/detail/special/log_gamma.hpp"

namespace bayeslin::detail {

/// The noise variance s2, and the degrees of freedom of its estimate: infinite if it is taken as known.
struct Noise {
  Real variance;
  Real dof = infinity<Real>();
};

struct Estimate;

/// A posterior with far more features than rows, held in the coordinates of the rows' own space.
class DualForm {
 public:
  virtual ~DualForm() = default;

  /// The coefficients.
  [[nodiscard]] virtual const WideMatrix& mean() const = 0;
  /// The variance of each, in O(N^2 D).
  [[nodiscard]] virtual Reals variances() const = 0;
  /// The curve at these padded features, and if asked, its variance.
  [[nodiscard]] virtual Predicted at(const double* features, bool with_variance) const = 0;
  /// The same fit with a D x D matrix, for what needs one.
  [[nodiscard]] virtual Estimate dense(Where where) const = 0;
};

struct Assumptions {
  enum class NoiseIs {
    known,       // s2 is `weight`.
    unstated,    // A ridge penalty implies no s2.
    integrated,  // s2 ~ InverseGamma(shape, scale), or has density 1 / s2 if both are 0. The prior is in units of s2.
  };

  std::shared_ptr<const Penalties> prior;  // Null if it is flat.
  NoiseIs noise = NoiseIs::integrated;
  Real weight = 1;  // A = Phi'Phi + weight Q.
  Real shape = 0;
  Real scale = 0;
  Index constraints = 0;  // Exact ones that the posterior has been conditioned on.
  bool is_tuned = false;  // Whether a known s2 was in fact learned from the rows.

  [[nodiscard]] WeightedPrior weighted_prior() const {
    return {prior.get(), prior ? Reals(prior->blocks().size(), weight) : Reals()};
  }

  /// What is known of s2, once the data leave this misfit and so many rows beside the flat directions.
  [[nodiscard]] Noise noise_after(Real misfit, Real free_rows) const {
    if (noise != NoiseIs::integrated) return {noise == NoiseIs::known ? weight : 0};
    const Real dof = 2 * shape + free_rows;
    return dof > 0 ? Noise{(2 * scale + misfit) / dof, dof} : Noise{0, 0};
  }

  /// log p(y): the `Evidence` at the known s2, or integrated over its prior.
  [[nodiscard]] Real log_marginal(Real volume, Real free_rows, Real misfit) const {
    const Real half = free_rows / 2;
    if (noise == NoiseIs::known)
      return Evidence{Evidence::Size::fixed, free_rows, weight}.value(0, volume, misfit) / 2 - half * log_two_pi<Real>;
    const Real common = volume / 2 - half * (log_two_pi<Real> + std::log(scale + misfit / 2));
    return common +
           (shape == 0 ? log_gamma(half) : log_gamma_ratio(shape, half) - shape * std::log1p(misfit / (2 * scale)));
  }

  /// One for each target of a solution under `weighted_prior()`.
  [[nodiscard]] BAYESLIN_DECL List<Estimate> estimates(Solution&& solution) const;
  /// The same if the prior holds nothing exactly.
  [[nodiscard]] BAYESLIN_DECL List<Estimate> estimates_as_solved(Solution&& solution) const;
  /// For sums of one target.
  [[nodiscard]] BAYESLIN_DECL Estimate estimate(Where where, Moments sums) const;
};

struct Estimate {
  Posterior posterior;
  Posterior central;  // That under `assumptions`. It is another only if `posterior` is an average over scales.
  Assumptions assumptions;
  Noise noise;
  Learned learned;
  std::shared_ptr<const LearnedNoise> learned_noise;  // Null if the noise is white. Else the sums are whitened.
  std::shared_ptr<const DualForm>
      wide;  // If there is one, the rest is of its reduced features, and not of the basis's.

  Estimate(Posterior given, Assumptions assumed)
      : posterior(given),
        central(std::move(given)),
        assumptions(std::move(assumed)),
        noise(assumptions.noise_after(posterior.misfit(), free_rows())) {}
  BAYESLIN_NOINLINE_COPIES(Estimate);

  /// For what needs the sums of the rows alone, or a prediction from the features alone.
  void require_white_noise(Where where, const char* remedy) const {
    if (learned_noise)
      refuse_shape(where, {"this needs white noise, but the fit has ", learned_noise->kind, "; ", remedy});
  }

  /// The number of directions in which the prior is flat.
  [[nodiscard]] Index flat() const { return posterior.size() - (assumptions.prior ? assumptions.prior->rank() : 0); }
  /// n: the rows that are left after those. A constraint is a row with no noise.
  [[nodiscard]] Real free_rows() const {
    return posterior.count() - static_cast<Real>(flat() - assumptions.constraints);
  }

  /// The volume in its `Evidence`.
  [[nodiscard]] BAYESLIN_DECL Real volume() const;

  [[nodiscard]] Real log_evidence() const {
    return learned.log_evidence ? *learned.log_evidence
                                : assumptions.log_marginal(volume(), free_rows(), central.misfit());
  }

  /// The posterior with what the prior holds exactly held only by a very narrow prior. It is not singular, and so can
  /// serve as the next prior.
  [[nodiscard]] BAYESLIN_DECL Posterior nonsingular(Where where) const;
};

/// `LearnedNoise::answer` for each of the basis's own coefficients. Empty if that gives nothing.
BAYESLIN_DECL List<Scatter<Real>> coefficient_scatters(const Estimate& estimate);

/// The s2 by which the root of the posterior best matches those, and the squared scale of a new observation's noise.
BAYESLIN_DECL std::pair<Noise, Real> even_noise_of(const Estimate& estimate);

/// Calls `use(j, row)` for each row of a root of the covariance of the coefficients. Their correlations are those of
/// `posterior`, and their scales are `own`, as from `coefficient_scatters`, or if that is empty those of s2.
BAYESLIN_DECL void for_each_root_row(const Posterior& posterior, Real s2, const List<Scatter<Real>>& own,
                                     FunctionRef<void(Index, const Reals&)> use);

struct SumsOfSquares {
  Real residual;
  Real total;
};

/// Of the rows as they were given. The total is about their mean if the basis `has_constant`, or the features span one.
BAYESLIN_DECL SumsOfSquares sums_of_squares(const Estimate& estimate, bool has_constant);

/// What it has learned of them, or else tr(A^-1 Phi'Phi).
BAYESLIN_DECL Real effective_parameters_of(const Estimate& estimate);

/// What a fit had learned, for `later`, which has more rows under the same prior and noise.
BAYESLIN_DECL Learned carried_over(Learned learned, const Estimate& later);

#if BAYESLIN_BODIES

BAYESLIN_DECL List<Estimate> Assumptions::estimates(Solution&& solution) const {
  if (prior) hold(solution, weighted_prior());
  return estimates_as_solved(std::move(solution));
}

BAYESLIN_DECL List<Estimate> Assumptions::estimates_as_solved(Solution&& solution) const {
  const auto shared = std::make_shared<const Solution>(std::move(solution));
  List<Estimate> result;
  for (Index t = 0; t < shared->data.targets(); ++t) {
    Learned& learned = result.emplace_back(Posterior(shared, t), *this).learned;
    if (!prior || prior->rank() > 0) continue;
    learned.effective_parameters = static_cast<Real>(shared->size());
    for (const Penalty& block : prior->blocks()) learned.by_block.push_back(static_cast<Real>(block.size));
  }
  return result;
}

BAYESLIN_DECL Estimate Assumptions::estimate(Where where, Moments sums) const {
  return std::move(estimates(solve(where, std::move(sums), weighted_prior()))[0]);
}

BAYESLIN_DECL List<Scatter<Real>> coefficient_scatters(const Estimate& estimate) {
  const Posterior& posterior = estimate.posterior;
  List<Scatter<Real>> all;
  for (Index j = 0; j < posterior.size(); ++j) {
    WideMatrix c(posterior.size(), 1);
    c.set(j, 0, widen(1.0));
    posterior.layout().move_features(c, posterior.sums().no_origins(), posterior.origins());
    const std::optional<Forecast> own = estimate.learned_noise->answer("standard_errors", c, {});
    if (!own) break;
    all.push_back(own->curve);
  }
  return all;
}

BAYESLIN_DECL std::pair<Noise, Real> even_noise_of(const Estimate& estimate) {
  const List<Scatter<Real>> own = coefficient_scatters(estimate);
  if (own.empty()) return {estimate.noise, estimate.learned_noise->is_given ? 0 : estimate.learned_noise->variance};
  const WideMatrix root = estimate.posterior.root();
  Noise curve{0};
  for (Index j = 0; j < own.size(); ++j) {
    Real norm = 0;
    for (Index k = 0; k < root.cols(); ++k) norm += square(rounded(root(j, k)));
    if (norm > 0) curve = {(std::max)(curve.variance, own[j].squared_scale / norm), (std::min)(curve.dof, own[j].dof)};
  }
  const Forecast none = estimate.learned_noise->observation();
  curve.dof = (std::min)(curve.dof, none.noise.dof);
  return {curve, estimate.learned_noise->is_given ? 0 : none.noise.squared_scale};
}

BAYESLIN_DECL void for_each_root_row(const Posterior& posterior, Real s2, const List<Scatter<Real>>& own,
                                     FunctionRef<void(Index, const Reals&)> use) {
  const WideMatrix root = posterior.root();
  Reals row(root.cols());
  for (Index j = 0; j < root.rows(); ++j) {
    for (Index k = 0; k < root.cols(); ++k) row[k] = rounded(root(j, k));
    const Real norm = inner(row, row);
    const Real scale = std::sqrt(own.empty() || norm == 0 ? s2 : own[j].squared_scale / norm);
    for (Real& entry : row) entry *= scale;
    use(j, row);
  }
}

BAYESLIN_DECL SumsOfSquares sums_of_squares(const Estimate& estimate, bool has_constant) {
  const Posterior& posterior = estimate.posterior;
  const bool about_mean = has_constant || posterior.spans_constant();
  if (!estimate.learned_noise) {
    const bool least_squares = estimate.flat() == posterior.size() && estimate.assumptions.constraints == 0;
    return {least_squares ? posterior.misfit() : posterior.residual_sum(),
            total_sum(posterior.sums(), posterior.y(), about_mean)};
  }
  Moments plain = estimate.learned_noise->plain;
  plain.unshift();
  const Index y = plain.features();
  return {residual_sum(plain.gram, y, posterior.mean(plain.origins).col(0), y), total_sum(plain, y, about_mean)};
}

BAYESLIN_DECL Real effective_parameters_of(const Estimate& estimate) {
  const Learned& learned = estimate.learned;
  const Index constraints = estimate.assumptions.constraints;
  if (constraints == 0 && (!learned.variances.empty() || !learned.by_block.empty()))
    return learned.effective_parameters;
  const Posterior& posterior = estimate.posterior;
  if (estimate.flat() == posterior.size()) return static_cast<Real>(posterior.size() - constraints);
  const Gram& gram = posterior.sums().gram;
  Real trace = 0;
  for (Index k = 0; k < posterior.size(); ++k) {
    WideMatrix scaled(k + 1, 1);  // Column k of U, as the scaled sums need it.
    for (Index j = 0; j <= k; ++j) scaled.set(j, 0, ldexp((posterior.working_root(k) + j).load(), gram.exponent(j)));
    DoubleDouble sum{};
    for (Index j = 0; j <= k; ++j) sum = mul_add(scaled(j), dot(gram.scaled.col(j), scaled.col(0), k + 1), sum);
    trace += rounded(sum);
  }
  return trace;
}

BAYESLIN_DECL Learned carried_over(Learned learned, const Estimate& later) {
  const WeightedPrior prior = later.assumptions.weighted_prior();
  const Solution solution = later.nonsingular("updated").own_solution();
  learned.effective_parameters = static_cast<Real>(later.flat());
  for (Index k = 0; k < prior.weights.size(); ++k) {
    if (prior.penalties->blocks()[k].rank() > 0)
      learned.effective_parameters += shares_of(solution, prior, k).determined;
  }
  return learned;
}

BAYESLIN_DECL Real Estimate::volume() const {
  return central.sums().log_weight_sum + PriorVolume("log_evidence", assumptions.weighted_prior()).log_determinant -
         central.log_det();
}

BAYESLIN_DECL Posterior Estimate::nonsingular(Where where) const {
  for (Index k = 0; assumptions.prior && k < assumptions.prior->blocks().size(); ++k) {
    if (!assumptions.prior->blocks()[k].held.empty())
      return Posterior(solve(where, posterior.own_sums(), assumptions.weighted_prior()));
  }
  return posterior;
}

#endif

}  // namespace bayeslin::detail
