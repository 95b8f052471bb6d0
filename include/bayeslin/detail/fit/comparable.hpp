// How the evidences of fits are compared. A flat prior has an arbitrary height, which cancels from a ratio of evidences
// if both models are flat in the same functions. A fit keeps only sums, so it is by sums that those are told apart.
//
// Otherwise each evidence is divided by that of the likelihood to a power b, which has the same arbitrary height. In
// effect, the share b of the data turns the flat prior into a proper one (O'Hagan, "Fractional Bayes factors", 1995).
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <utility>

#include "bayeslin/detail/core/access.hpp"
#include "bayeslin/detail/fit/estimate.hpp"

namespace bayeslin::detail {

/// Columns of working coefficients: a basis of unit volume for the directions in which the prior is flat.
inline WideMatrix flat_directions(const Moments& data, const Penalties& prior) {
  WideMatrix directions(data.features(), data.features() - prior.rank());
  Index count = 0;
  List<char> on_axis(data.features(), 1);
  for (Index k = 0; k < prior.blocks().size(); ++k) {
    const Penalty& part = prior.blocks()[k];
    if (prior.leader(k) != k) continue;
    for (Index j = 0; j < part.size; ++j) on_axis[part.first + j] = !part.precisions.empty() && part.precisions[j] == 0;
    for (const Reals& direction : part.flat) {
      for (Index j = 0; j < part.size; ++j) directions.set(part.first + j, count, widen(direction[j]));
      ++count;
    }
  }
  for (Index j = 0; j < data.features(); ++j) {
    if (on_axis[j] != 0) directions.set(j, count++, widen(1.0));
  }
  // The change of coordinates has determinant 1, so the whole space needs none.
  if (prior.rank() > 0) data.layout->convert(directions, prior.origins(data), data.origins);
  return directions;
}

/// The least-squares fits of y and of the constant 1 by the flat functions F alone, from unshifted sums of one target.
BAYESLIN_DECL Solution fit_by_flat_part(Where where, const Moments& data, const Penalties& prior);

/// Any fit that has an evidence, with its type erased.
class Candidate {
 public:
  template <class Fit, class = decltype(std::declval<const Fit&>().log_evidence())>
  Candidate(const Fit& fit) : Candidate(Access::state(fit).estimate()) {  // NOLINT(google-explicit-constructor)
    static_cast<void>(fit.log_evidence());                                // It refuses a fit that has none.
  }

  /// With the flat prior of density 1 in the values of F at the data, however F is parameterised.
  [[nodiscard]] Real log_evidence() const { return log_evidence_; }

  /// As `LearnedNoise` has it.
  [[nodiscard]] std::optional<Real> evidence_by_departures() const { return evidence_by_departures_; }

  [[nodiscard]] Real count() const { return count_; }
  [[nodiscard]] Index flat() const { return flat_; }

  /// The same, less that of so many of the rows. What the proper parts of the prior explain counts as noise in those,
  /// at its most probable size.
  [[nodiscard]] Real fractional_log_evidence(Real rows) const {
    const Real b = rows / count_;
    const auto flat = static_cast<Real>(flat_);
    return log_evidence_ - assumptions_.log_marginal(
                               b * (volume_ + whitened_log_det_) - whitened_log_det_ + log_det_ - flat * std::log(b),
                               rows - flat, b * misfit_);
  }

  [[nodiscard]] bool is_flat_like(const Candidate& other) const {
    return flat_ == other.flat_ && !sums_differ(other, left_of_y_, other.left_of_y_) &&
           !differ(other, left_of_one_, other.left_of_one_, weights_);
  }

  /// Refuses unless this, candidate `index`, can be compared with candidate 0.
  void check_against(const Candidate& first, Index index) const {
    const bool single = single_precision_ || first.single_precision_;
    if (differ(first, count_, first.count_, single ? 0 : count_) || differ(first, weights_, first.weights_, weights_) ||
        differ(first, log_weights_, first.log_weights_, count_ + std::abs(log_weights_)) ||
        differ(first, sum_, first.sum_, std::sqrt(squares_ * weights_)) ||
        sums_differ(first, scatter_, first.scatter_)) {
      refuse_value(where, {"fits 0 and ", index, " are of different targets or weights; fit both to the same data"});
    }
    if (has_flat_noise() != first.has_flat_noise()) {
      refuse_value(where,
                   {"just one of fits 0 and ", index, " has an improper prior on the noise, so the ratio of their ",
                    "evidences is arbitrary; give proper priors, or use leave_one_out"});
    }
  }

  static constexpr const char* where = "model_probabilities";

  explicit Candidate(const Estimate& estimate)
      : assumptions_(estimate.assumptions),
        log_evidence_(estimate.log_evidence()),
        volume_(estimate.volume()),
        misfit_(estimate.central.misfit()) {
    Moments data = estimate.learned_noise ? estimate.learned_noise->plain : estimate.posterior.own_sums();
    if (estimate.learned_noise) evidence_by_departures_ = estimate.learned_noise->evidence_by_departures;
    data.unshift();
    const Index y = data.features();
    single_precision_ = data.single_precision;
    count_ = estimate.central.count();
    weights_ = data.weight_sum();
    log_weights_ = data.log_weight_sum;
    sum_ = data.gram(y, data.ones());
    squares_ = data.gram(y, y);
    scatter_ = count_ > 0 ? std::max<Real>(data.scatter(y, y), 0) : 0;
    flat_ = estimate.flat();
    if (flat_ == 0) return;
    const Solution flat = fit_by_flat_part(where, data, *estimate.assumptions.prior);
    left_of_y_ = flat.misfits[0];
    left_of_one_ = flat.misfits[1];
    log_det_ = flat.log_det();
    whitened_log_det_ = estimate.learned_noise
                            ? fit_by_flat_part(where, estimate.central.own_sums(), *assumptions_.prior).log_det()
                            : log_det_;
    log_evidence_ += log_det_ / 2;
  }

 private:
  [[nodiscard]] bool has_flat_noise() const {
    return assumptions_.noise == Assumptions::NoiseIs::integrated && assumptions_.shape == 0;
  }

  [[nodiscard]] bool differ(const Candidate& other, Real a, Real b, Real size) const {
    return std::abs(a - b) > (single_precision_ || other.single_precision_ ? 1e-5L : 1e-11L) * size;
  }

  /// The same for sums of squares, which the rounding of y moves too.
  [[nodiscard]] bool sums_differ(const Candidate& other, Real a, Real b) const {
    const bool single = single_precision_ || other.single_precision_;
    const Real rounding = 16 * (single ? Real{epsilon<float>} : Real{epsilon<double>}) * std::sqrt(squares_);
    const Real larger = (std::max)(a, b);
    const Real beyond = std::abs(a - b) - rounding * (2 * std::sqrt(larger) + rounding);
    return beyond > 0 && differ(other, beyond, 0, (std::max)(larger, scatter_));
  }

  Assumptions assumptions_;
  Real log_evidence_;
  std::optional<Real> evidence_by_departures_;
  Real volume_;
  Real misfit_;
  Real log_det_ = 0;  // Of F'F, and of the same under the fit's noise.
  Real whitened_log_det_ = 0;
  Real count_ = 0;
  Real weights_ = 0;
  Real log_weights_ = 0;
  Real sum_ = 0;  // This and the next two are of y.
  Real squares_ = 0;
  Real scatter_ = 0;
  Real left_of_y_ = 0;  // The residual sums of squares that F leaves.
  Real left_of_one_ = 0;
  Index flat_ = 0;
  bool single_precision_ = false;
};

#if BAYESLIN_BODIES

BAYESLIN_DECL Solution fit_by_flat_part(Where where, const Moments& data, const Penalties& prior) {
  const WideMatrix directions = flat_directions(data, prior);
  const Index first = data.gram.size();
  Gram extended(first + directions.cols());
  extended.set_block(0, data.gram);
  for (Index k = 0; k < directions.cols(); ++k) {
    for (Index j = 0; j < directions.rows(); ++j) extended.add_multiple(first + k, directions(j, k), j);
  }
  List<Index> columns = index_range(first, directions.cols());
  columns.append({data.features(), data.ones(), data.ones()});
  Moments flat = Moments::empty(std::make_shared<Layout>(Layout::unstructured(directions.cols())), 2, false);
  flat.gram = extended.select(columns);
  flat.count = data.count;
  return solve(where, std::move(flat));
}

#endif

}  // namespace bayeslin::detail
