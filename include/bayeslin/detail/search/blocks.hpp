// Learns the noise and a scale for each block of a prior, from the sums alone.
#pragma once

#include <cmath>
#include <optional>
#include <utility>

#include "bayeslin/detail/search/learned.hpp"
#include "bayeslin/detail/search/scale_search.hpp"
#include "bayeslin/detail/search/shares.hpp"
#include "bayeslin/detail/search/spectrum.hpp"

namespace bayeslin::detail {

/// The outcome of maximising the evidence.
struct Tuning {
  List<Penalty> prior;
  Real noise_variance = 0;
  Learned learned;
};

[[noreturn]] inline void refuse_zero_noise(Where where, const Moments& data) {
  const Index y = data.features();
  const bool constant = above_rounding(data.scatter(y, y), data.gram.scales[y].magnitude) == 0;
  refuse_value(
      where, {Because::exact_fit, constant ? "y is constant, a perfect fit" : "the features fit y perfectly",
              ", and the evidence is highest with no noise at all; give the noise with with_fixed_noise, or add data"});
}

/// Block k has the precision e^t_k Q_k / s2. Each t_k is maximised in turn, and then all together.
class BlockEvidence {
 public:
  BlockEvidence(Where where, Moments data, const Penalties& prior, Objective objective)
      : where_(where),
        data_(std::move(data)),
        prior_(prior),
        blocks_(prior.blocks()),
        objective_(objective),
        t_(blocks_.size()),
        ends_(blocks_.size(), Maximum::At::interior) {
    data_.unshift();
    for (Index k = 0; k < blocks_.size(); ++k) {
      if (blocks_[k].rank() > 0) proper_.push_back(k);
    }
  }

  BAYESLIN_DECL Tuning maximize();

 private:
  static constexpr int most_sweeps = 200;
  static constexpr int global_period = 20;          // Every so many sweeps, one is global.
  static constexpr Real climbed = 1e-9L;            // A local sweep that moves no t by more has reached its summit,
  static constexpr Real confirmed = 1e-6L;          // and a global one has found no other.
  static constexpr Real perfect_fit = 1e-9L;        // RSS as a share of the scatter of y.
  static constexpr Real least_plain_share = 1e-3L;  // Of directions determined, that a plain solve can measure.
  // Rounding can explain some noise by chance, and so draw a search right up to the limit. It stops well short.
  static constexpr Real little_rounding = 1.0L / 64;
  static constexpr Real nothing_determined = 1e-18L;
  static constexpr Real nothing_beside_flat = 1e-10L;

  /// Starts where each prior is worth about one row, or at the nearest scale that the solver accepts.
  void start() {
    const bool together = objective_.noise == Evidence::Size::scale;
    Reals guess(blocks_.size());
    for (const Index k : proper_) {
      Real sum = 0;
      Real count = 0;
      for (Index j = 0, i = blocks_[k].first; j < blocks_[k].size; ++j, ++i) {
        const Real ratio = prior_.diagonal(k, j) > 0 ? data_.gram(i, i) / prior_.diagonal(k, j) : 0;
        if (ratio > 0) sum += std::log(ratio / data_.count);
        if (ratio > 0) ++count;
      }
      guess[k] = together && k != proper_[0] ? guess[proper_[0]] : sum / std::max<Real>(count, 1);
    }
    for (const int offset : {0, 10, -10, 25, -25, 50, -50, 100, -100, 200, 400, 800}) {
      t_ = moved(guess, proper_, offset);
      if (solve(where_, data_, weighted(t_), Attempt::quick)) return;
    }
    solve(where_, data_, weighted(guess));  // Throws, with the cause.
  }

  /// Finds the maximum of one large diagonal block with few solves, or none. False if it is left to `search`.
  bool search_spectrum() {
    constexpr Real roughly = 1e-7L;
    constexpr Real fully = 1e-11L;
    const Index k = proper_[0];
    if (!prior_.origins(data_).empty()) return false;
    const std::optional<Spectrum> spectrum = Spectrum::of(data_, blocks_[k]);
    if (!spectrum) return false;
    const auto evaluate = [&](Real t) { return std::optional(spectrum->at(t)); };
    const Probe first = spectrum->at(spectrum->middle());
    const Maximum top =
        ScaleSearch(evaluate, objective_, static_cast<Real>(blocks_[k].rank()), nothing_determined, first).global();
    if (top.at == Maximum::At::zero_noise || !top.certain || spectrum->error(top.t) > roughly) return false;
    t_[k] = top.t;
    ends_[k] = top.at;
    if (top.at == Maximum::At::interior && spectrum->error(top.t) > fully) return improve(proper_, false).at == top.at;
    return true;
  }

  bool search() {
    if (proper_.size() == 1 || objective_.noise == Evidence::Size::scale) {
      const bool certain = improve(proper_, true).certain;
      return at_summit() && certain;
    }
    // A global sweep finds the hill, local ones climb it, and a global one that moves nothing confirms it.
    bool global = true;
    for (int sweep = 0; sweep < most_sweeps; ++sweep) {
      const Reals before = t_;
      const List<Maximum::At> ends_before = ends_;
      bool certain = true;
      List<Index> finite;
      for (const Index k : proper_) {
        if (global || ends_[k] != Maximum::At::infinite_precision)
          certain = improve(List<Index>(1, k), global).certain && certain;
        if (ends_[k] != Maximum::At::infinite_precision) finite.push_back(k);
      }
      if (finite.size() > 1) improve(finite, global);
      Real change = ends_ == ends_before ? 0 : 1;
      for (const Index k : finite)
        change = (std::max)(change, ends_[k] == Maximum::At::interior ? std::abs(t_[k] - before[k]) : 0);
      if (global && change < confirmed) return at_summit() && certain;
      global = change < climbed || (sweep + 1) % global_period == 0;
    }
    return false;
  }

  /// False if a wider prior would be better still, but the solver cannot follow. Throws if a perfect fit is the cause.
  [[nodiscard]] bool at_summit() const {
    if (std::count(ends_.begin(), ends_.end(), Maximum::At::zero_noise) == 0) return true;
    const Solution solution = solve(where_, data_, weighted(t_));
    const Real scatter = std::abs(data_.scatter(data_.features(), data_.features()));
    const Real rss = residual_sum(solution.data.gram, solution.size(), solution.means.col(0), solution.size());
    if (objective_.noise != Evidence::Size::fixed && rss <= perfect_fit * scatter) refuse_zero_noise(where_, data_);
    return false;
  }

  /// Moves the scales of `group` by a common amount, to the maximum.
  Maximum improve(const List<Index>& group, bool global) {
    const auto evaluate = [&](Real t) -> std::optional<Probe> {
      const Reals all = moved(t_, group, t - t_[group[0]]);
      WeightedPrior prior = weighted(all);
      prior.rounding_limit = little_rounding;
      for (const Attempt attempt : {Attempt::quick, Attempt::exact}) {
        const Solution solution = solve(where_, data_, prior, attempt);
        if (!solution) break;
        const Probe p = probe(solution, all, group);
        if (!is_finite(p.determined)) break;  // A^-1 can overflow where a feature is 0.
        if (solution.exact || p.determined > least_plain_share)
          return p;  // It is the rank less a trace, and so cancels.
      }
      return std::nullopt;
    };
    Real rank = 0;
    Real negligible = nothing_determined;
    for (const Index k : group) {
      rank += static_cast<Real>(within_reach(k));
      // The rounding error of lambda Q does not keep out of flat directions that are not axes.
      if (!blocks_[k].flat.empty()) negligible = nothing_beside_flat;
    }
    ScaleSearch line(evaluate, objective_, rank, negligible, probe(solve(where_, data_, weighted(t_)), t_, group));
    Maximum top = global ? line.global() : line.local();
    if (line.cut_short() && solve(where_, data_, {}, Attempt::exact)) top.certain = false;
    t_ = moved(t_, group, top.t - t_[group[0]]);
    for (const Index k : group) ends_[k] = top.at;
    return top;
  }

  /// The most directions of block k that the data could determine: none along a feature that is 0 in every row.
  [[nodiscard]] Index within_reach(Index k) const {
    const Penalty& part = blocks_[k];
    Index count = blocks_[k].rank();
    for (Index j = 0; j < part.precisions.size(); ++j) {
      if (part.precisions[j] != 0 && data_.gram.scales[part.first + j].magnitude == 0) --count;
    }
    return count;
  }

  [[nodiscard]] Probe probe(const Solution& solution, const Reals& t, const List<Index>& group) const {
    Probe p{t[group[0]], -solution.log_det(), solution.misfits[0], 0, 0};
    for (const Index k : group) {
      const Shares shares = shares_of(solution, weighted(t), k);
      p.volume += static_cast<Real>(blocks_[k].rank()) * t[k];
      p.determined += shares.determined;
      p.penalty += shares.penalty;
    }
    return p;
  }

  static Reals moved(Reals t, const List<Index>& group, Real by) {
    for (const Index k : group) t[k] += by;
    return t;
  }

  [[nodiscard]] WeightedPrior weighted(Reals t) const {
    for (Real& each : t) each = std::exp(each);
    return {&prior_, std::move(t)};
  }

  Where where_;
  Moments data_;
  const Penalties& prior_;
  const List<Penalty>& blocks_;
  Objective objective_;
  List<Index> proper_;  // The blocks that are not wholly flat.
  Reals t_;
  List<Maximum::At> ends_;
};

#if BAYESLIN_BODIES

BAYESLIN_DECL Tuning BlockEvidence::maximize() {
  const bool found = proper_.size() == 1 && search_spectrum();
  if (!proper_.empty() && !found) start();
  const bool converged = proper_.empty() || found || search();
  const Solution solution = solve(where_, data_, weighted(t_));
  Tuning result;
  result.learned.converged = converged;
  if (proper_.empty() && objective_.noise == Evidence::Size::scale) objective_.noise = Evidence::Size::learned;
  result.noise_variance = objective_.noise_variance(proper_.empty() ? 0 : t_[proper_[0]], solution.misfits[0]);
  if (result.noise_variance == 0) refuse_zero_noise(where_, data_);
  result.learned.effective_parameters = static_cast<Real>(solution.size());
  for (Index k = 0; k < blocks_.size(); ++k) {
    Penalty penalty = blocks_[k];
    const bool infinite = ends_[k] == Maximum::At::infinite_precision;
    if (blocks_[k].rank() > 0) {
      result.learned.effective_parameters +=
          shares_of(solution, weighted(t_), k).determined - static_cast<Real>(blocks_[k].rank());
      penalty.scale(std::exp(t_[k]) / result.noise_variance);
    }
    result.learned.variances.push_back(blocks_[k].rank() == 0 ? infinity<Real>() : infinite ? 0 : 1 / penalty.unit);
    if (infinite) penalty.hold_all();
    result.prior.push_back(std::move(penalty));
  }
  return result;
}

#endif

}  // namespace bayeslin::detail
