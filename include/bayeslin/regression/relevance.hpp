// Automatic relevance determination: one prior scale a feature, each in turn set to its best value in closed form
// (Tipping and Faul, "Fast marginal likelihood maximisation for sparse Bayesian models", 2003).
//
// With A = G + diag(lambda), C = A^-1 and coefficients w, feature j has the sparsity s = 1 / C_jj - lambda_j and the
// quality q = w_j / C_jj, whatever lambda_j is. The evidence is highest at lambda_j = s^2 / (q^2 / s2 - s), or at
// infinity if that is not positive.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "bayeslin/regression/evidence_blocks.hpp"

namespace bayeslin::detail {

class Relevance {
 public:
  /// @param shape zero where the prior is flat.
  Relevance(Where where, Moments data, const Row& shape, Objective objective)
      : where_(where),
        data_(std::move(data)),
        objective_(objective),
        lambda_(shape.size()),
        pruned_(shape.size()),
        determined_(shape.size(), 1) {
    data_.unshift();
    Moments plain = data_;
    plain.move_origins(List<double>(data_.origins.size()));
    const bool centre = !data_.layout->constant.empty() && data_.count > 0;
    for (Index j = 0; j < shape.size(); ++j) {  // Each prior starts as worth a hundredth of a row, whatever the units.
      const Real spread =
          centre && plain.scatter(j, j) > 1e-20L * plain.gram(j, j) ? plain.scatter(j, j) : plain.gram(j, j);
      if (shape[j] != 0) lambda_[j] = spread > 0 ? spread / data_.count / 100 : 1;
    }
  }

  Tuning maximize() {
    Tuning result;
    for (int sweeps = 0; sweeps < 2000 && !result.converged; ++sweeps) result.converged = sweep() < 1e-10L;
    result.noise_variance = noise_variance();
    Row precisions = lambda_;
    for (Index j = 0; j < lambda_.size(); ++j) {
      precisions[j] /= result.noise_variance;
      result.prior_variances.push_back(lambda_[j] == 0 ? infinity<Real>() : pruned_[j] != 0 ? 0 : 1 / precisions[j]);
      if (pruned_[j] != 0) result.pruned.push_back(j);
      result.effective_parameters += determined_[j];
    }
    result.prior.push_back(Penalty::diagonal(std::move(precisions)));
    return result;
  }

 private:
  /// lambda / s for a pruned feature. Double-double still leaves 14 digits of s, so that the feature can come back.
  static constexpr Real infinite = 1e18L;

  [[nodiscard]] Real noise_variance() const { return objective_.noise_variance(0, misfit_); }

  /// Solves afresh, then updates C, w and the misfit after each feature. Returns the largest change in what the data
  /// determine.
  Real sweep() {
    const Index size = lambda_.size();
    const PriorMoments prior(where_, List<Penalty>(1, Penalty::diagonal(lambda_)), data_.layout);
    const Solution solution = solve(where_, data_, List<Weighted>(1, {&prior.moments, 1}));
    misfit_ = solution.objective[0];
    if (noise_variance() == 0) refuse_zero_noise(where_, data_);

    // Coefficient j is scaled by 2^exponents[j], so that C is in range whatever the units.
    List<int> exponents(size);
    for (Index j = 0; j < size; ++j) exponents[j] = std::ilogb(solution.feature_norms[j]) / 2;
    const WideMatrix root = solution.plain_root();
    const WideMatrix rows = scaled_rows(root.col(0), root.stride(), exponents);
    const WideMatrix coefficients = solution.plain(solution.working);
    WideMatrix c(size, size);
    Row w(size);
    for (Index j = 0; j < size; ++j) {
      for (Index i = 0; i <= j; ++i) c.set(i, j, dot(rows.col(i), rows.col(j), size));
      w[j] = times_two_to(rounded(coefficients(j)), exponents[j]);
    }
    c.mirror();

    Probe whole{0, 0, misfit_, 0, 0};
    for (Index j = 0; j < size; ++j) {
      if (lambda_[j] == 0) continue;
      const Real lambda = times_two_to(lambda_[j], -2 * exponents[j]);
      whole.determined += 1 - lambda * rounded(c(j, j));
      whole.penalty += lambda * square(w[j]);
    }
    if (objective_.interpolates(whole)) refuse_zero_noise(where_, data_);

    Real change = 0;
    for (Index j = 0; j < size; ++j) {
      if (lambda_[j] == 0) continue;
      const DoubleDouble total = widen(1.0) / c(j, j);
      const Real old = times_two_to(lambda_[j], -2 * exponents[j]);
      const Real s = std::max<Real>(rounded(total - widen(old)), 0);
      const Real q = w[j] * rounded(total);
      const Real excess = square(q) / noise_variance() - s;
      const bool prune = s < 1e-28L * old || excess * infinite <= s;
      const Real lambda = prune ? std::max(infinite * s, old) : square(s) / excess;
      change = std::max(change, std::abs(std::log(lambda / old)) * s / (s + std::min(lambda, old)));
      determined_[j] = prune ? 0 : s / (s + lambda);
      if (prune && pruned_[j] != 0) continue;
      pruned_[j] = prune ? 1 : 0;
      lambda_[j] = times_two_to(lambda, 2 * exponents[j]);
      misfit_ = std::max(misfit_ + square(q) * (1 / (s + old) - 1 / (s + lambda)), misfit_ * epsilon<double>);

      // Sherman-Morrison, on the features that this sweep has still to visit.
      const DoubleDouble step = widen(lambda) - widen(old);
      const DoubleDouble gain = step * total / (total + step);
      for (Index k = j + 1; k < size; ++k) {
        w[k] -= rounded(gain * c(k, j)) * w[j];
        add_scaled(c.col(k), -(gain * c(k, j)), c.col(j), size);
      }
    }
    return change;
  }

  Where where_;
  Moments data_;
  Objective objective_;
  Row lambda_;
  List<char> pruned_;
  Row determined_;
  Real misfit_ = 0;
};

}  // namespace bayeslin::detail
