// Learns the noise and a scale for each block of a prior, from the sums alone.
#pragma once

#include <cmath>
#include <optional>
#include <utility>

#include "bayeslin/detail/fit/estimate.hpp"
#include "bayeslin/detail/search/scale_search.hpp"

namespace bayeslin::detail {

/// Column j is row j of a square root, times 2^exponents[j]. `entries` says whether the root is upper triangular.
inline WideMatrix scaled_rows(WidePointer<const double> root, Index stride, Entries entries,
                              const List<int>& exponents) {
  WideMatrix rows(exponents.size(), exponents.size());
  for (Index j = 0; j < rows.cols(); ++j) {
    // In two halves, since the power may be out of range where the product is not.
    const Pack<double, 1> half{std::ldexp(1.0, exponents[j] / 2)};
    const Pack<double, 1> rest{std::ldexp(1.0, exponents[j] - exponents[j] / 2)};
    for (Index k = entries == Entries::upper ? j : 0; k < rows.rows(); ++k)
      rows.set(k, j, scaled(scaled((root + k * stride + j).load(), half), rest));
  }
  return rows;
}

/// rank - weight tr(A^-1 Q): how many of a prior's directions the data determine. `q` is in the solution's coordinates.
inline Real determined_by_data(const Solution& solution, const Gram& q, Entries nonzero, Real weight, Index rank) {
  const int half = std::ilogb(weight) / 2;
  List<int> exponents(solution.size());
  for (Index j = 0; j < solution.size(); ++j) exponents[j] = q.exponent(j) + half;
  const WideMatrix rows =
      scaled_rows(solution.tall.inverse_col(0), solution.tall.m.stride(), Entries::upper, exponents);
  DoubleDouble trace{};
  for (Index j = 0; j < solution.size(); ++j) {
    const Index start = j - j % wide_granule;  // Row j of U is 0 before column j.
    for (Index i = nonzero == Entries::diagonal ? j : 0; i <= j; ++i) {
      if (q.scaled(i, j).hi.v == 0) continue;
      const DoubleDouble inverse = dot(rows.col(i) + start, rows.col(j) + start, solution.size() - start);
      trace = mul_add(q.scaled(i, j) * widen(i == j ? 1.0 : 2.0), inverse, trace);
    }
  }
  return rounded(widen(static_cast<double>(rank)) - trace * widen(times_two_to(weight, -2 * half)));
}

/// The outcome of maximising the evidence.
struct Tuning {
  List<Penalty> prior;
  Real noise_variance = 0;
  Reals prior_variances;
  List<Index> pruned;  // Coefficients that infinite precision holds at 0.
  Real effective_parameters = 0;
  bool converged = false;
};

[[noreturn]] inline void refuse_zero_noise(Where where, const Moments& data) {
  const Index y = data.features();
  const bool constant = Solution::above_rounding(data.scatter(y, y), data.gram.scales[y].magnitude) == 0;
  refuse_value(
      where, {constant ? "y is constant, a perfect fit" : "the features fit y perfectly",
              ", and the evidence is highest with no noise at all; give the noise with with_fixed_noise, or add data"});
}

/// Block k has the precision e^t_k Q_k / s2. Each t_k is maximised in turn, and then all together.
class BlockEvidence {
 public:
  BlockEvidence(Where where, Moments data, const List<PriorMoments>& blocks, Objective objective)
      : where_(where),
        data_(std::move(data)),
        blocks_(blocks),
        objective_(objective),
        t_(blocks.size()),
        ends_(blocks.size(), Maximum::At::interior) {
    data_.unshift();
    for (Index k = 0; k < blocks.size(); ++k) {
      if (blocks[k].rank > 0) proper_.push_back(k);
    }
  }

  Tuning maximize() {
    if (!proper_.empty()) start();
    const bool converged = proper_.empty() || search();
    for (const Index k : proper_) pin(k);
    const Solution solution = solve(where_, data_, weighted(t_));
    Tuning result;
    result.converged = converged;
    if (proper_.empty() && objective_.noise == Objective::NoiseIs::scale)
      objective_.noise = Objective::NoiseIs::learned;
    result.noise_variance = objective_.noise_variance(proper_.empty() ? 0 : t_[proper_[0]], solution.objective[0]);
    if (result.noise_variance == 0) refuse_zero_noise(where_, data_);
    result.effective_parameters = static_cast<Real>(solution.size());
    for (Index k = 0; k < blocks_.size(); ++k) {
      Penalty penalty = blocks_[k].parts[0];
      const bool infinite = ends_[k] == Maximum::At::infinite_precision;
      if (blocks_[k].rank > 0) {
        result.effective_parameters +=
            probe(solution, t_, List<Index>(1, k)).determined - static_cast<Real>(blocks_[k].rank);
        penalty.scale(std::exp(t_[k]) / result.noise_variance);
      }
      result.prior_variances.push_back(blocks_[k].rank == 0 ? infinity<Real>() : infinite ? 0 : 1 / penalty.unit);
      for (Index j = 0; infinite && j < penalty.precisions.size(); ++j) {
        if (penalty.precisions[j] != 0) result.pruned.push_back(penalty.first + j);
      }
      result.prior.push_back(std::move(penalty));
    }
    return result;
  }

 private:
  /// Starts where each prior is worth about one row, or at the nearest scale that the solver accepts.
  void start() {
    const bool together = objective_.noise == Objective::NoiseIs::scale;
    Reals guess(blocks_.size());
    for (const Index k : proper_) {
      Real sum = 0;
      Real count = 0;
      for (Index j = 0; j < data_.features(); ++j) {
        const Real ratio = blocks_[k].moments.gram(j, j) > 0 ? data_.gram(j, j) / blocks_[k].moments.gram(j, j) : 0;
        if (ratio > 0) sum += std::log(ratio / data_.count);
        if (ratio > 0) ++count;
      }
      guess[k] = together && k != proper_[0] ? guess[proper_[0]] : sum / std::max<Real>(count, 1);
    }
    for (const int offset : {0, 10, -10, 25, -25, 50, -50, 100, -100, 200, 400, 800}) {
      t_ = moved(guess, proper_, offset);
      if (try_solve(where_, data_, weighted(t_), Attempt::quick)) return;
    }
    solve(where_, data_, weighted(guess));  // Throws, with the cause.
  }

  bool search() {
    if (proper_.size() == 1 || objective_.noise == Objective::NoiseIs::scale) {
      const bool certain = improve(proper_, true).certain;
      return at_summit() && certain;
    }
    // A global sweep finds the hill, local ones climb it, and a global one that moves nothing confirms it.
    bool global = true;
    for (int sweep = 0; sweep < 200; ++sweep) {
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
        change = std::max(change, ends_[k] == Maximum::At::interior ? std::abs(t_[k] - before[k]) : 0);
      if (global && change < 1e-6L) return at_summit() && certain;
      global = change < 1e-9L || sweep % 20 == 19;
    }
    return false;
  }

  /// The evidence does not feel a feature that flat ones span, such as a constant beside an intercept, so the search
  /// may leave its prior wide. At infinite precision it must outweigh the data like the others.
  void pin(Index k) {
    const Penalty& part = blocks_[k].parts[0];
    Reals t = t_;
    for (Index j = 0; ends_[k] == Maximum::At::infinite_precision && j < part.precisions.size(); ++j) {
      const Real sum = data_.gram(part.first + j, part.first + j);
      if (part.precisions[j] != 0 && sum > 0) t[k] = std::max(t[k], std::log(1e16L * sum / part.precisions[j]));
    }
    if (t != t_ && try_solve(where_, data_, weighted(t))) t_ = std::move(t);
  }

  /// False if a wider prior would be better still, but the solver cannot follow. Throws if a perfect fit is the cause.
  [[nodiscard]] bool at_summit() const {
    if (std::count(ends_.begin(), ends_.end(), Maximum::At::zero_noise) == 0) return true;
    const Solution solution = solve(where_, data_, weighted(t_));
    const Real scatter = std::abs(data_.scatter(data_.features(), data_.features()));
    if (objective_.noise != Objective::NoiseIs::fixed && solution.residual_sum(0, solution.working) <= 1e-9L * scatter)
      refuse_zero_noise(where_, data_);
    return false;
  }

  /// Moves the scales of `group` by a common amount, to the maximum.
  Maximum improve(const List<Index>& group, bool global) {
    const auto evaluate = [&](Real t) -> std::optional<Probe> {
      const Reals all = moved(t_, group, t - t_[group[0]]);
      for (const Attempt attempt : {Attempt::quick, Attempt::exact}) {
        const std::optional<Solution> solution = try_solve(where_, data_, weighted(all), attempt);
        if (!solution) break;
        const Probe p = probe(*solution, all, group);
        if (!is_finite(p.determined)) break;                    // A^-1 can overflow where a feature is 0.
        if (solution->exact || p.determined > 1e-3L) return p;  // It is the rank less a trace, and so cancels.
      }
      return std::nullopt;
    };
    Real rank = 0;
    Real negligible = 1e-18L;
    for (const Index k : group) {
      rank += static_cast<Real>(within_reach(k));
      // The rounding error of lambda Q does not keep out of flat directions that are not axes.
      if (!blocks_[k].parts[0].flat.empty()) negligible = 1e-10L;
    }
    ScaleSearch line(evaluate, objective_, rank, negligible, probe(solve(where_, data_, weighted(t_)), t_, group));
    Maximum top = global ? line.global() : line.local();
    if (line.cut_short() && try_solve(where_, data_, {})) top.certain = false;
    t_ = moved(t_, group, top.t - t_[group[0]]);
    for (const Index k : group) ends_[k] = top.at;
    return top;
  }

  /// The most directions of block k that the data could determine: none along a feature that is 0 in every row.
  [[nodiscard]] Index within_reach(Index k) const {
    const Penalty& part = blocks_[k].parts[0];
    Index count = blocks_[k].rank;
    for (Index j = 0; j < part.precisions.size(); ++j) {
      if (part.precisions[j] != 0 && data_.gram.scales[part.first + j].magnitude == 0) --count;
    }
    return count;
  }

  [[nodiscard]] Probe probe(const Solution& solution, const Reals& t, const List<Index>& group) const {
    Probe p{t[group[0]], -solution.log_det(), solution.objective[0], 0, 0};
    for (const Index k : group) {
      const PriorMoments& block = blocks_[k];
      const Real lambda = std::exp(t[k]);
      p.volume += static_cast<Real>(block.rank) * t[k];
      if (block.nonzero == Entries::diagonal && block.moments.origins == solution.data.origins) {
        p.determined += determined_by_data(solution, block.moments.gram, Entries::diagonal, lambda, block.rank);
        for (Index j = 0; j < solution.size(); ++j)
          p.penalty += lambda * block.moments.gram(j, j) * square(rounded(solution.working(j)));
      } else {
        Moments prior = block.moments;
        prior.move_origins(solution.data.origins);
        p.determined += determined_by_data(solution, prior.gram, Entries::all, lambda, block.rank);
        p.penalty += lambda * Solution::residual_sum(std::move(prior.gram), solution.size(), solution.working);
      }
    }
    return p;
  }

  static Reals moved(Reals t, const List<Index>& group, Real by) {
    for (const Index k : group) t[k] += by;
    return t;
  }

  [[nodiscard]] List<Weighted> weighted(const Reals& t) const {
    List<Weighted> priors;
    for (const Index k : proper_) priors.push_back({&blocks_[k], std::exp(t[k])});
    return priors;
  }

  Where where_;
  Moments data_;
  const List<PriorMoments>& blocks_;
  Objective objective_;
  List<Index> proper_;  // The blocks that are not wholly flat.
  Reals t_;
  List<Maximum::At> ends_;
};

}  // namespace bayeslin::detail
