// The one solver.
#pragma once

#include <cmath>
#include <utility>

#include "bayeslin/detail/solver/rank_refusal.hpp"

namespace bayeslin::detail {

enum class Attempt {
  exact,     // In double-double.
  quick,     // In plain double, if that proves enough.
  required,  // The same if the sums are plain too. Failure throws.
};

/// Makes the `held` rows of a prior hold exactly. They are in A already, at a finite precision that no longer matters.
inline void hold(Solution& s, const WeightedPrior& prior) {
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
        value = scale * inner(block.mean, block.rows[i]);
      }
      s.data.layout->move_features(c, s.zeros_origins, s.data.origins);
      s.condition(c, value);
    }
  }
}

/// Changes `data` so that a solve that failed may succeed. False if nothing is left to try.
inline bool prepare_retry(Moments& data, bool was_exact, bool has_prior) {
  if (!was_exact) return std::exchange(data.plain_sums, false);
  // A prior on the basis's own powers is itself ill conditioned about a far origin, and may outweigh the data.
  if (!has_prior || data.origins == data.no_origins()) return false;
  data.move_origins(data.no_origins());
  return true;
}

/// Where `Real` is only a double, it must still hold the square of a coefficient: of a target over a feature.
inline void check_ratios(Where where, const Moments& data) {
  for (Index y = data.features(); y < data.ones(); ++y) {
    for (Index j = 0; j < data.features(); ++j) {
      const Real a = std::sqrt(data.gram.scales[j].magnitude);
      const Real b = std::sqrt(data.gram.scales[y].magnitude);
      if (a == 0 || b == 0 || (a < 1e121L * b && b < 1e121L * a)) continue;
      refuse_value(where, {"y and feature ", j, " differ in size by more than 1e120; rescale the data"});
    }
  }
}

/// The posterior N(m_N, S_N) under the prior N(m0, Q^-1) and the noise variance s2, which is the prior's weight.
/// These are Bishop's equations 3.54 and 3.53, each multiplied by s2:
///
///     A = s2 S_N^-1 = Phi'Phi + s2 Q          A m_N = Phi'y + s2 Q m0
///
/// Many plain sums are first factored in plain double too, which is kept if it passes the test that the sums passed.
BAYESLIN_SHARED inline Solution solve(Where where, Moments data, const WeightedPrior& prior = {},
                                      Attempt attempt = Attempt::required) {
  constexpr Index large_solve = 128;
  const bool has_prior = prior.rank() > 0;
  data.unshift();
  if constexpr (!real_holds_squares) check_ratios(where, data);
  Solution s(std::move(data));
  s.exact = attempt == Attempt::exact || (attempt == Attempt::required && !s.data.plain_sums) ||
            (s.size() < large_solve && !s.data.refined);

  const Gram penalised = has_prior ? prior.penalties->added_to(s.data, prior.weights) : Gram();
  const Gram& a = has_prior ? penalised : s.data.gram;  // A, with the right-hand side beside it.
  const Index dependent = s.factor(a, prior.rounding_limit);
  if (dependent == s.size() && s.substitute(where, a, attempt == Attempt::required)) return s;

  if (attempt == Attempt::quick && !s.exact) return solve(where, std::move(s.data), prior, Attempt::exact);
  if (prepare_retry(s.data, s.exact, has_prior)) return solve(where, std::move(s.data), prior, attempt);
  if (attempt == Attempt::required) refuse_rank(where, s, a, dependent, has_prior);
  return s;
}

/// The coefficients that `solve` would refuse, each once those before it are left out. `data` are unshifted.
inline List<Index> undetermined(const Moments& data, const WeightedPrior& prior) {
  Gram a = prior.penalties->added_to(data, prior.weights);
  List<Index> found;
  for (Index j = 0; (j = Solution(Moments(data)).factor(a)) < data.features() && (found.empty() || j > found.back());) {
    found.push_back(j);
    a.clear_column(j);
    a.add_diagonal(j, a.scales[j].magnitude > 0 ? 1e30L * a.scales[j].magnitude : 1);
  }
  return found;
}

}  // namespace bayeslin::detail
