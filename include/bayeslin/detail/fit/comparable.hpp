// Whether two evidences can be compared. A flat prior has an arbitrary height, which cancels from a ratio of evidences
// only if both models are flat in the same functions. A fit keeps only sums, so it is by sums that they are told apart.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "bayeslin/detail/core/access.hpp"
#include "bayeslin/detail/fit/estimate.hpp"

namespace bayeslin::detail {

/// Columns of working coefficients: a basis of unit volume for the directions in which the prior is flat.
inline WideMatrix flat_directions(const Moments& data, const Penalties& prior) {
  WideMatrix directions(data.features(), data.features() - prior.rank());
  Index count = 0;
  List<char> on_axis(data.features(), 1);
  for (const Penalty& part : prior.blocks()) {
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
inline Solution fit_by_flat_part(Where where, const Moments& data, const Penalties& prior) {
  const WideMatrix directions = flat_directions(data, prior);
  const Index first = data.gram.size();
  Gram extended(first + directions.cols());
  extended.set_block(0, data.gram);
  for (Index k = 0; k < directions.cols(); ++k) {
    for (Index j = 0; j < directions.rows(); ++j) extended.add_multiple(first + k, directions(j, k), j);
  }
  List<Index> columns = index_range(first, directions.cols());
  columns.insert(columns.end(), {data.features(), data.ones(), data.ones()});
  Moments flat = Moments::empty(std::make_shared<Layout>(Layout::unstructured(directions.cols())), 2, false);
  flat.gram = extended.select(columns);
  flat.count = data.count;
  return solve(where, std::move(flat));
}

/// Any fit that has an evidence, with its type erased.
class Candidate {
 public:
  template <class Fit, class = decltype(std::declval<const Fit&>().log_evidence())>
  Candidate(const Fit& fit) : Candidate(Access::state(fit).estimate()) {  // NOLINT(google-explicit-constructor)
    static_cast<void>(fit.log_evidence());                                // It refuses a fit that has none.
  }

  /// With the flat prior of density 1 in the values of F at the data, however F is parameterised.
  [[nodiscard]] Real log_evidence() const { return log_evidence_; }

  /// Refuses unless this, candidate `index`, can be compared with candidate 0.
  void check_against(const Candidate& first, Index index) const {
    const bool single = single_precision_ || first.single_precision_;
    const Real tolerance = single ? 1e-5L : 1e-11L;
    const Real rounding = 16 * (single ? Real{epsilon<float>} : Real{epsilon<double>}) * std::sqrt(squares_);
    const auto differ = [&](Real a, Real b, Real size) { return std::abs(a - b) > tolerance * size; };
    const auto sums_differ = [&](Real a, Real b) {
      const Real larger = (std::max)(a, b);
      return std::abs(a - b) > tolerance * (std::max)(larger, scatter_) + rounding * (2 * std::sqrt(larger) + rounding);
    };
    if (differ(count_, first.count_, single ? 0 : count_) || differ(weights_, first.weights_, weights_) ||
        differ(log_weights_, first.log_weights_, count_ + std::abs(log_weights_)) ||
        differ(sum_, first.sum_, std::sqrt(squares_ * weights_)) || sums_differ(scatter_, first.scatter_)) {
      refuse_value(where, {"fits 0 and ", index, " are of different targets or weights; fit both to the same data"});
    }
    const char* remedy = ", so the ratio of their evidences is arbitrary; give proper priors, or use leave_one_out";
    if (flat_noise_ != first.flat_noise_)
      refuse_value(where, {"just one of fits 0 and ", index, " has an improper prior on the noise", remedy});
    if (flat_ != first.flat_) {
      refuse_value(where, {"the prior of fit 0 is flat in ", first.flat_, " direction", plural(first.flat_),
                           " but that of fit ", index, " in ", flat_, remedy});
    }
    if (sums_differ(left_of_y_, first.left_of_y_) || differ(left_of_one_, first.left_of_one_, weights_))
      refuse_value(where, {"the priors of fits 0 and ", index, " are flat in different functions", remedy});
  }

  static constexpr const char* where = "model_probabilities";

  explicit Candidate(const Estimate& estimate)
      : log_evidence_(estimate.log_evidence()),
        flat_noise_(estimate.assumptions.noise == Assumptions::NoiseIs::integrated && estimate.assumptions.shape == 0) {
    Moments data = estimate.learned_noise ? estimate.learned_noise->plain : estimate.posterior.own_sums();
    data.unshift();
    const Index y = data.features();
    single_precision_ = data.single_precision;
    count_ = data.count;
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
    log_evidence_ += flat.log_det() / 2;
  }

 private:
  Real log_evidence_;
  Real count_ = 0;
  Real weights_ = 0;
  Real log_weights_ = 0;
  Real sum_ = 0;  // This and the next two are of y.
  Real squares_ = 0;
  Real scatter_ = 0;
  Real left_of_y_ = 0;  // The residual sums of squares that F leaves.
  Real left_of_one_ = 0;
  Index flat_ = 0;
  bool flat_noise_;
  bool single_precision_ = false;
};

}  // namespace bayeslin::detail
