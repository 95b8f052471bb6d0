// The one solver.
#pragma once

#include <cmath>
#include <optional>
#include <utility>

#include "bayeslin/detail/solver/solution.hpp"

#if BAYESLIN_BODIES
#include "bayeslin/detail/solver/rank_refusal.hpp"
#endif

namespace bayeslin::detail {

enum class Attempt {
  exact,     // In double-double.
  quick,     // In plain double, if that proves enough.
  required,  // The same if the sums are plain too. Failure throws.
};

/// Makes the `held` rows of a prior hold exactly. They are in A already, at a finite precision that no longer matters.
BAYESLIN_DECL void hold(Solution& s, const WeightedPrior& prior);

/// The posterior N(m_N, S_N) under the prior N(m0, Q^-1) and the noise variance s2, which is the prior's weight.
/// These are Bishop's equations 3.54 and 3.53, each multiplied by s2:
///
///     A = s2 S_N^-1 = Phi'Phi + s2 Q          A m_N = Phi'y + s2 Q m0
BAYESLIN_DECL Solution solve(Where where, Moments data, const WeightedPrior& prior = {},
                             Attempt attempt = Attempt::required);

/// The same with no prior.
BAYESLIN_DECL Solution solve_flat(Where where, Moments data);

/// The coefficients that `solve` would refuse, each once those before it are left out. `penalised` are unshifted, and
/// have the prior added. They may be moved to the origins 0.
BAYESLIN_DECL List<Index> undetermined(Moments& penalised);

/// Holds coefficient j at 0, whatever the others are.
inline void set_aside(Gram& a, Index j) {
  a.clear_column(j);
  a.add_diagonal(j, a.scales[j].magnitude > 0 ? 1e30L * a.scales[j].magnitude : 1);
}

#if BAYESLIN_BODIES

/// Where `Real` is only a double, it must still hold the square of a coefficient: of a target over a feature.
inline void check_ratios(Where where, const Moments& data) {
  for (Index y = data.features(); y < data.ones(); ++y) {
    for (Index j = 0; j < data.features(); ++j) {
      const Real a = std::sqrt(data.gram.scales[j].magnitude);
      const Real b = std::sqrt(data.gram.scales[y].magnitude);
      if (a == 0 || b == 0 || (a < 1e121L * b && b < 1e121L * a)) continue;
      refuse_value(
          where, {Because::out_of_range, "y and feature ", j, " differ in size by more than 1e120; rescale the data"});
    }
  }
}

/// The part of each target's coefficients along the combinations in which the prior is flat. Nothing unless it is so
/// large, as under an offset in y, that the rounding of the penalty on it would show in the misfit.
inline std::optional<WideMatrix> large_flat_part(const Solution& s, const Penalties& prior) {
  bool large = false;
  for (Index t = 0; t < s.data.targets(); ++t) {
    for (const Penalty& block : prior.blocks()) {
      Real terms = 0;
      for (Index j = block.first; !block.rows.empty() && !block.flat.empty() && j < block.first + block.size; ++j)
        terms += square(rounded(s.means(j, t))) * s.norms[j];
      large = large || terms > 1e18L * s.misfits[t];
    }
  }
  if (!large) return std::nullopt;
  const List<double> origins = prior.origins(s.data);
  const WideMatrix means = s.about(origins, s.means);
  WideMatrix part(s.size(), means.cols());
  for (const Penalty& block : prior.blocks()) {
    for (Index t = 0; t < means.cols(); ++t) {
      const WideMatrix rest = block.without_flat_part(means.col(t));
      for (Index j = 0; j < block.size; ++j) part.set(block.first + j, t, means(block.first + j, t) - rest(j));
    }
  }
  s.data.layout->convert(part, origins, s.data.origins);
  // Among features of unlike sizes it may be far larger than the fit itself, and would cost more than it saves.
  for (Index t = 0; t < part.cols(); ++t) {
    Real excess = 0;
    for (Index j = 0; j < s.size(); ++j)
      excess += (square(rounded(part(j, t))) - 100 * square(rounded(s.means(j, t)))) * s.norms[j];
    if (excess > 0) return std::nullopt;
  }
  return part;
}

BAYESLIN_DECL void hold(Solution& s, const WeightedPrior& prior) {
  for (Index k = 0; k < prior.weights.size(); ++k) {
    const Penalty& block = prior.penalties->blocks()[k];
    const Real scale = std::sqrt(prior.weights[k]);
    for (const Index i : block.held) {
      s.zeros_origins = prior.penalties->origins(s.data);
      WideMatrix c(s.size(), 1);
      Real value = 0;
      if (block.rows.empty()) {
        c.set(block.first + i, 0, widen(scale * std::sqrt(block.precisions[i])));
        s.zeros.push_back(block.first + i);
      } else {
        for (Index j = 0; j < block.size; ++j) c.set(block.first + j, 0, widen(scale) * widen(block.rows[i][j]));
        const WideMatrix row = block.without_flat_part(c.col(0));
        for (Index j = 0; j < block.size; ++j) c.set(block.first + j, 0, row(j));
        value = scale * inner(block.mean, block.rows[i]);
      }
      s.data.layout->move_features(c, s.zeros_origins, s.data.origins);
      s.condition(c, value);
    }
  }
}

/// Many plain sums are first factored in plain double too, which is kept if it passes the test that the sums passed.
/// @tparam HasPrior whether the prior has a rank. It is part of the type so that least squares compiles no prior.
template <bool HasPrior>
Solution factor_and_substitute(Where where, Moments data, const WeightedPrior& prior, Attempt attempt,
                               bool again = false) {
  constexpr Index large_solve = 128;
  data.unshift();
  if constexpr (!real_holds_squares) check_ratios(where, data);
  Solution s(std::move(data));
  s.exact = again || attempt == Attempt::exact || (attempt == Attempt::required && !s.data.plain_sums) ||
            (s.size() < large_solve && !s.data.refined);

  Gram penalised;
  if constexpr (HasPrior) penalised = prior.penalties->added_to(s.data, prior.weights);
  const Gram& a = HasPrior ? penalised : s.data.gram;  // A, with the right-hand side beside it.
  const Index dependent = s.factor(a, prior.rounding_limit);
  if (dependent == s.size() && s.substitute(where, a, attempt == Attempt::required)) return s;

  if (!s.exact) return factor_and_substitute<HasPrior>(where, std::move(s.data), prior, attempt, true);
  if constexpr (HasPrior) {
    // A prior on the basis's own powers is itself ill conditioned about a far origin, and may outweigh the data.
    if (s.data.origins != prior.penalties->origins(s.data)) {
      Moments moved = s.data;
      moved.move_origins(prior.penalties->origins(s.data));
      Solution other = factor_and_substitute<HasPrior>(where, std::move(moved), prior, attempt, true);
      // Rows cannot be read about the centres of interactions.
      if (other && other.data.origins.size() > s.data.origins.size()) other.move_to(std::move(s.data));
      return other;
    }
  }
  if (attempt == Attempt::required) refuse_rank(where, s, a, dependent, HasPrior);
  return s;
}

BAYESLIN_DECL Solution solve_flat(Where where, Moments data) {
  return factor_and_substitute<false>(where, std::move(data), {}, Attempt::required);
}

BAYESLIN_DECL Solution solve(Where where, Moments data, const WeightedPrior& prior, Attempt attempt) {
  if (prior.rank() == 0) return factor_and_substitute<false>(where, std::move(data), prior, attempt);
  Solution first = factor_and_substitute<true>(where, std::move(data), prior, attempt);
  const std::optional<WideMatrix> part = first ? large_flat_part(first, *prior.penalties) : std::nullopt;
  if (!part) return first;
  // The prior is the same about any point along its flat directions, so solve for what that part leaves of y.
  Moments rest = first.data;
  for (Index t = 0; t < part->cols(); ++t) {
    for (Index j = 0; j < first.size(); ++j) rest.gram.add_multiple(first.size() + t, -(*part)(j, t), j);
  }
  Solution second = factor_and_substitute<true>(where, std::move(rest), prior, attempt);
  for (Index t = 0; t < part->cols(); ++t) add_scaled(second.means.col(t), widen(1.0), part->col(t), first.size());
  second.data = std::move(first.data);
  second.norms = std::move(first.norms);
  return second;
}

/// The same about the origins that they have.
inline List<Index> dependent_columns(const Moments& penalised) {
  Gram a = penalised.gram;
  List<Index> found;
  for (Index j = 0; j < penalised.features(); ++j) {  // Empty cells may be many, and need no factor to be seen.
    if (a(j, j) == 0) found.push_back(j);
  }
  for (const Index j : found) set_aside(a, j);
  for (Index last = -1, j = 0; (j = Solution(Moments(penalised)).factor(a)) < penalised.features() && j > last;
       last = j) {
    found.push_back(j);
    set_aside(a, j);
  }
  std::sort(found.begin(), found.end());
  return found;
}

/// Origins change the answer if they mix into a feature one that comes after it, as into x:g the levels within s(t):g.
BAYESLIN_DECL List<Index> undetermined(Moments& penalised) {
  List<Index> found = dependent_columns(penalised);
  if (found.empty()) return found;
  const List<double> zeros(penalised.origins.size());
  bool mixes_later = false;
  penalised.layout->for_each_step(penalised.origins, zeros, false, [&](const Layout::Step& step) {
    mixes_later = mixes_later || step.source > step.target;
  });
  if (!mixes_later) return found;
  Moments plain = penalised;
  plain.move_origins(zeros);
  List<Index> there = dependent_columns(plain);
  if (there.size() != found.size()) return found;  // The move has cost digits, as of the powers of a timestamp.
  penalised = std::move(plain);
  return there;
}

#endif

}  // namespace bayeslin::detail
