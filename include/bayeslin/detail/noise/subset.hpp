// Fits under a `LatentProcess` with all of its parameters held, or with some of them free.
#pragma once

#include <optional>
#include <utility>

#include "bayeslin/detail/noise/latent_process.hpp"
#include "bayeslin/detail/noise/problem.hpp"

namespace bayeslin::detail {

/// Those of `fit`, but with s2 left to be learned unless it is known.
inline Assumptions assumptions_under(const LatentProcess& process, const Estimate& fit) {
  Assumptions assumed = fit.assumptions;
  if (process.known_variance == 0) assumed.noise = Assumptions::NoiseIs::integrated;
  return assumed;
}

/// The fit at `theta`, with the prior of the coefficients as it is in `fit`; nothing if the noise is singular there.
inline std::optional<Estimate> fit_at(Where where, const LatentProcess& process, const Estimate& fit,
                                      const Reals& theta) {
  std::optional<Moments> whitened = process.sums(theta);
  if (!whitened) return std::nullopt;
  Estimate next = assumptions_under(process, fit).estimate(where, std::move(*whitened));
  next.learned.theta = theta;
  return next;
}

/// A fit, with how the other rows foretell each under it.
struct Foretold {
  Estimate fit;
  List<Cavity> cavities;
};

/// As `fit_at`.
inline std::optional<Foretold> foretold_at(const Rows& rows, const LatentProcess& process, const Estimate& fit,
                                           const Reals& theta) {
  std::optional<Estimate> next = fit_at(rows.where, process, fit, theta);
  if (!next) return std::nullopt;
  List<Cavity> cavities = cavities_of(process, theta, rows, next->central);
  return Foretold{std::move(*next), std::move(cavities)};
}

/// A noise with only some of its parameters free. The others stay as they are in `at`.
class Subset final : public Whitening {
 public:
  Subset(const LatentProcess& whole, Reals at, List<Index> free)
      : whole_(whole), at_(std::move(at)), free_(std::move(free)) {
    copies = whole.copies;
    known_variance = whole.known_variance;
    for (const Index k : free_) parameters.push_back(whole.parameters[k]);
  }

  /// With those free that are within their bounds, and that belong to a term which is there.
  Subset(const LatentProcess& whole, const Reals& at) : Subset(whole, at, alive_in(whole, at)) {}

  /// Has the search start from `at`.
  Subset& from_there() {
    for (Index k = 0; k < free_.size(); ++k) parameters[k].start = at_[free_[k]];
    return *this;
  }

  [[nodiscard]] std::optional<Moments> sums(const Reals& t) const override { return whole_.sums(expanded(t)); }
  [[nodiscard]] Real log_prior(const Reals& t) const override { return whole_.log_prior(expanded(t)); }

  [[nodiscard]] std::optional<Reals> without(const Reals& t, Index k) const override {
    const std::optional<Reals> theta = whole_.without(expanded(t), k);
    return theta ? std::optional(free_part(*theta)) : std::nullopt;
  }

  /// The model's fit, with all of each theta.
  [[nodiscard]] Estimate learn(const NoiseProblem& problem) const {
    Estimate estimate = problem.learn(this);
    estimate.learned.theta = expanded(estimate.learned.theta);
    for (AveragedPoint& point : estimate.learned.points) point.theta = expanded(point.theta);
    return estimate;
  }

  /// The log evidence at `at`, with the prior of the coefficients as it is in `fit`.
  [[nodiscard]] std::optional<Real> height(Where where, const Estimate& fit) const { return height(where, fit, at_); }

  /// Climbs that from `at`.
  [[nodiscard]] Summit climb(Where where, const Estimate& fit, bool with_prior, Real enough = 1e-4L) const {
    const auto function = [&](const Reals& t, bool /*with_slopes*/) {
      const std::optional<Real> value = height(where, fit, expanded(t));
      return value ? std::optional(Height{*value + (with_prior ? log_prior(t) : 0)}) : std::nullopt;
    };
    const std::optional<Height> first = function(free_part(at_), false);
    Summit top{free_part(at_), first ? first->value : -infinity<Real>(), false};
    if (first && !free_.empty()) Landscape(function, parameters).climb(top, enough);
    top.t = expanded(top.t);
    return top;
  }

 private:
  static List<Index> alive_in(const LatentProcess& whole, const Reals& at) {
    const LatentTerms& terms = whole.terms();
    const Index first = terms.series_theta();
    List<Index> free;
    for (Index k = 0; k < at.size(); ++k) {
      if (terms.series && terms.series->is_idle(k - first, at.data() + first)) continue;
      if (at[k] >= whole.parameters[k].lower && at[k] <= whole.parameters[k].upper) free.push_back(k);
    }
    return free;
  }

  [[nodiscard]] std::optional<Real> height(Where where, const Estimate& fit, const Reals& theta) const {
    std::optional<Moments> whitened = whole_.sums(theta);
    if (!whitened) return std::nullopt;
    const Assumptions assumed = assumptions_under(whole_, fit);
    const Solution solution = solve(where, std::move(*whitened), assumed.weighted_prior(), Attempt::exact);
    if (!solution || solution.misfits[0] <= 0) return std::nullopt;
    return assumed.log_marginal(solution.data.log_weight_sum - solution.log_det(), fit.free_rows(),
                                solution.misfits[0]);
  }

  [[nodiscard]] Reals expanded(const Reals& t) const {
    Reals theta = at_;
    for (Index k = 0; k < free_.size(); ++k) theta[free_[k]] = t[k];
    return theta;
  }

  [[nodiscard]] Reals free_part(const Reals& theta) const {
    Reals t;
    for (const Index k : free_) t.push_back(theta[k]);
    return t;
  }

  const LatentProcess& whole_;
  Reals at_;
  List<Index> free_;
};

}  // namespace bayeslin::detail
