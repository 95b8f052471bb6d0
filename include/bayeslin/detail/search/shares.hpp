// How a block of the prior and the data share the work in a solution.
#pragma once

#include <cmath>

#include "bayeslin/detail/solver/prior_volume.hpp"

namespace bayeslin::detail {

/// Column j is row `first` + j of the upper triangular `size` x `size` matrix at `root`, times 2^exponents[j].
BAYESLIN_DECL WideMatrix scaled_rows(WidePointer<const double> root, Index stride, Index size, Index first,
                                     const List<int>& exponents);

/// For a block of precision Q and weight lambda.
struct Shares {
  Real determined = 0;  // rank - lambda tr(A^-1 Q): how many of its directions the data determine.
  Real penalty = 0;     // lambda (m - m0)'Q (m - m0)
};

inline Shares shares_of(const Solution& solution, const WeightedPrior& prior, Index k) {
  const Penalty& block = prior.penalties->blocks()[k];
  if (block.rank() == 0) return {};
  const Gram& q = prior.penalties->gram(k);
  const bool diagonal = q.size() == 0;
  const Index size = solution.size();
  const int half = std::ilogb(prior.weights[k]) / 2;
  List<int> exponents(block.size);  // They bring the entries of lambda Q, and so of A^-1, into range.
  for (Index j = 0; j < block.size; ++j)
    exponents[j] = half + (!diagonal                 ? q.exponent(j)
                           : block.precisions[j] > 0 ? std::ilogb(block.precisions[j]) / 2
                                                     : 0);

  const List<double> origins = prior.penalties->origins(solution.data);
  const bool moved = origins != solution.data.origins;
  const WideMatrix root = moved ? solution.root(origins) : WideMatrix();
  const WideMatrix rows = scaled_rows(moved ? root.col(0) : solution.tall.inverse_col(0),
                                      moved ? root.stride() : solution.tall.m.stride(), size, block.first, exponents);
  const WideMatrix mean = solution.about(origins, solution.means);

  DoubleDouble trace{};
  Real penalty = diagonal ? 0 : residual_sum(q, block.size, block.without_flat_part(mean.col(0)).col(0), block.size);
  for (Index j = 0; j < block.size; ++j) {
    const Index start = (block.first + j) / wide_granule * wide_granule;  // Row j of the root is 0 before that.
    for (Index i = diagonal ? j : 0; i <= j; ++i) {
      const DoubleDouble entry =
          diagonal ? widen(times_two_to(block.precisions[j], 2 * (half - exponents[j]))) : q.scaled(i, j);
      if (entry.hi.v == 0) continue;
      const DoubleDouble inverse = dot(rows.col(i) + start, rows.col(j) + start, size - start);
      trace = mul_add(entry * widen(i == j ? 1.0 : 2.0), inverse, trace);
    }
    if (diagonal) penalty += block.precisions[j] * square(rounded(mean(block.first + j)));
  }
  const DoubleDouble mantissa = widen(times_two_to(prior.weights[k], -2 * half));
  return {rounded(widen(static_cast<double>(block.rank())) - trace * mantissa), prior.weights[k] * penalty};
}

/// The same for any block. In place of its rank, a shared one has the slope of log det Q along its log weight, which is
/// that trace for the prior alone.
BAYESLIN_DECL Shares shares_of(const Solution& solution, const WeightedPrior& prior, Index k,
                               const PriorVolume& volume);

#if BAYESLIN_BODIES

BAYESLIN_DECL Shares shares_of(const Solution& solution, const WeightedPrior& prior, Index k,
                               const PriorVolume& volume) {
  Shares shares = shares_of(solution, prior, k);
  if (prior.penalties->blocks()[k].shared) shares.determined -= shares_of(*volume.alone, prior, k).determined;
  return shares;
}

BAYESLIN_DECL WideMatrix scaled_rows(WidePointer<const double> root, Index stride, Index size, Index first,
                                     const List<int>& exponents) {
  WideMatrix rows(size, exponents.size());
  for (Index j = 0; j < rows.cols(); ++j) {
    // In two halves, since the power may be out of range where the product is not.
    const Pack<double, 1> half{times_two_to(1.0, exponents[j] / 2)};
    const Pack<double, 1> rest{times_two_to(1.0, exponents[j] - exponents[j] / 2)};
    for (Index k = first + j; k < size; ++k)
      rows.set(k, j, scaled(scaled((root + k * stride + first + j).load(), half), rest));
  }
  return rows;
}

#endif

}  // namespace bayeslin::detail
