// A first curve that a quarter of the rows cannot move, wherever they lie: nearly that of least trimmed squares.
//
// It is sought on a sample of the rows. Each trial starts from the rows that are central, or from a few at random, and
// then fits again and again to those that lie near its curve (Rousseeuw and Van Driessen, 2006).
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <random>
#include <utility>

#include "bayeslin/detail/noise/problem.hpp"
#include "bayeslin/detail/noise/row_sample.hpp"
#include "bayeslin/detail/noise/tails.hpp"
#include "bayeslin/detail/noise/ties.hpp"
#include "bayeslin/detail/search/joint.hpp"

namespace bayeslin::detail {

/// Coefficients about the origins of the plain sums, with the spread of the rows that lie near their curve.
struct RoughFit {
  WideMatrix curve;
  Real scale;
};

/// The scale of the good rows: that of those within two such scales of a curve, or of the nearest 70%.
/// @param distances of `count` rows, with zeros for any padding.
inline Real core_scale(List<double> distances, Real count, Real parameters, Real scale) {
  constexpr Real cut_gaussian = 0.774L;  // The mean square of a standard Gaussian within 2 of its mean.
  const double least = quantile_of(distances, static_cast<double>(1 - 0.3L * count / distances.size()));
  for (int step = 0; step < 8; ++step) {
    const double reach = (std::max)(static_cast<double>(2 * scale), least);
    Real squares = 0;
    Real free_rows = count - parameters;
    for (const double distance : distances) {
      squares += distance <= reach ? square(Real{distance}) : 0;
      free_rows -= distance <= reach ? 0 : 1;
    }
    if (free_rows <= 0) break;
    const Real before = std::exchange(scale, std::sqrt(squares / free_rows / cut_gaussian));
    if (std::abs(scale - before) <= scale / 100) break;
  }
  return scale;
}

/// The rows that lie near a rough fit, if they are most of them.
class Bulk {
 public:
  /// @param residuals those of the rough fit, with zeros for padding and for rows of weight 0.
  Bulk(List<double> residuals, Real scale, Real count)
      : residuals_(std::move(residuals)),
        reach_(static_cast<double>(3 * scale)),
        count_(count - static_cast<Real>(
                           std::count_if(residuals_.begin(), residuals_.end(), [&](double r) { return r > reach_; }))),
        is_most_(count_ >= 0.7L * count) {}

  /// Whether these rows reject a curve that has the residuals `other`, by a likelihood ratio that chance does not give.
  [[nodiscard]] bool rejects(const List<double>& other, Real parameters) const {
    Real own = 0;
    Real theirs = 0;
    for (Index i = 0; i < other.size(); ++i) {
      if (residuals_[i] > reach_) continue;
      own += square(Real{residuals_[i]});
      theirs += square(Real{other[i]});
    }
    return is_most_ && count_ > parameters && theirs > own * std::exp((12 + 3 * parameters) / (count_ - parameters));
  }

 private:
  List<double> residuals_;
  double reach_;
  Real count_;
  bool is_most_;
};

class TrimmedSearch {
 public:
  /// @param prior that of a white fit. Only its shape is used, since outliers have set its scale.
  TrimmedSearch(const NoiseProblem& problem, const RowSample& sample, std::shared_ptr<const Penalties> prior)
      : where_(problem.rows.where),
        plain_(problem.plain),
        sample_(sample),
        shape_(std::move(prior)),
        prior_{shape_.get(), {}} {}

  /// Nothing if the sample cannot determine a curve.
  [[nodiscard]] std::optional<RoughFit> best() {
    if (count() <= size() - prior_.rank()) return std::nullopt;
    const List<double> central = centrality(size() + 1);
    prior_.weights = reference_weights(where_, sample_.sums(central), *prior_.penalties);
    for (Real& weight : prior_.weights) weight /= 10;
    std::optional<RoughFit> winner;
    const auto attempt = [&](const List<double>& weights, int steps) {
      std::optional<RoughFit> fit = fitted(weights);
      for (int step = 0; fit && step < steps; ++step) fit = fitted(nearness(*fit));
      if (fit && (!winner || fit->scale < winner->scale)) winner = std::move(fit);
    };
    attempt(central, 3);
    attempt(centrality(size()), 3);
    // Enough that one is all but sure to hold no bad row, if the features are few.
    const Index subset = std::min<Index>(size(), 10);
    const double trials = (std::min)(60.0, std::log(1e-3) / std::log1p(-std::pow(0.78, subset)));
    std::minstd_rand engine;
    for (int trial = 0; trial < trials; ++trial) {
      List<double> weights = central;
      for (double& weight : weights) weight *= 1e-8;  // They settle what the subset leaves open.
      for (Index k = 0; k < subset; ++k) weights[static_cast<Index>(engine() >> 4U) % count()] = 1;
      attempt(weights, 1);
    }
    if (winner) attempt(nearness(*winner), 4);
    return winner;
  }

  /// After `best`, the fit of the sample under these factors of its weights.
  [[nodiscard]] std::optional<RoughFit> fitted(const List<double>& weights) const {
    constexpr Real gaussian_share = 0.37L;  // The mean square of the nearest three quarters of a standard Gaussian.
    Solution solution = solve(where_, sample_.sums(weights), prior_, Attempt::exact);
    if (!solution) return std::nullopt;
    RoughFit fit{solution.about(plain_.origins, solution.means), 0};
    List<double> misses = distances(fit.curve);
    const Index kept = (std::min)(count(), (3 * count() + size() - prior_.rank() + 3) / 4);
    std::nth_element(misses.begin(), misses.begin() + kept - 1, misses.end());
    for (Index i = 0; i < kept; ++i) fit.scale += square(Real{misses[i]});
    fit.scale = std::sqrt(fit.scale / static_cast<Real>(kept) / gaussian_share);
    return fit;
  }

 private:
  [[nodiscard]] Index size() const { return sample_.size(); }
  [[nodiscard]] Index count() const { return sample_.count(); }

  /// Weights that fade out the rows that lie far from the median in any of the first `columns`.
  [[nodiscard]] List<double> centrality(Index columns) const {
    List<double> weights(count(), 1);
    List<double> column(count());
    List<char> passed_over(size() + 1);  // Features with a bound, and products whose spread depends on an origin.
    for (Index j = 0; j < size(); ++j) passed_over[j] = plain_.layout->features[j].bound > 0 ? 1 : 0;
    for (const Interaction& product : plain_.layout->interactions.products)
      passed_over[product.feature] = plain_.layout->features[product.feature].input.known() ? 0 : 1;
    for (Index j = 0; j < columns; ++j) {
      if (passed_over[j] != 0) continue;
      for (Index i = 0; i < count(); ++i) column[i] = sample_.row(i)[j];
      const double centre = quantile_of(column, 0.5);
      for (double& value : column) value = std::abs(value - centre);
      const double reach = 2 * quantile_of(column, 0.7);
      for (Index i = 0; reach > 0 && i < count(); ++i)
        weights[i] = (std::min)(weights[i], fading(std::abs(sample_.row(i)[j] - centre), reach));
    }
    return weights;
  }

  [[nodiscard]] List<double> distances(const WideMatrix& curve) const { return absolute(sample_.misses(curve)); }

  [[nodiscard]] List<double> nearness(const RoughFit& fit) const {
    List<double> weights = distances(fit.curve);
    for (double& weight : weights) weight = fading(weight, 2 * static_cast<double>(fit.scale));
    return weights;
  }

  Where where_;
  const Moments& plain_;
  const RowSample& sample_;
  std::shared_ptr<const Penalties> shape_;  // `prior_` points to it.
  WeightedPrior prior_;
};

}  // namespace bayeslin::detail
