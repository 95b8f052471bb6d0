// Tests that depend on how the rows are grouped and ordered.
#pragma once

#include <algorithm>
#include <array>

#include "bayeslin/detail/checks/residual_tests.hpp"

#if BAYESLIN_BODIES
#include "bayeslin/detail/noise/levels.hpp"
#endif

namespace bayeslin::detail {

/// Whether y only rises or only falls, within each group, and no input does. Neighbouring residuals are then alike
/// whatever the noise.
BAYESLIN_DECL bool is_sorted_by_target(const Rows& whitened, const Estimate& estimate);

/// An F test of a slope for each group through the whitened `residuals`, which have `dof`. It is of the most
/// significant grouping and input, with Bonferroni's allowance for their number.
BAYESLIN_DECL Tested test_slopes(const Rows& whitened, const Estimate& estimate, const List<Residual>& residuals,
                                 Real dof);

#if BAYESLIN_BODIES

BAYESLIN_DECL bool is_sorted_by_target(const Rows& whitened, const Estimate& estimate) {
  constexpr int rises = 1;
  constexpr int falls = 2;
  const List<Index> labels = estimate.learned_noise ? estimate.learned_noise->labels : List<Index>();
  const Index y = whitened.inputs;
  List<int> moves(y + 1);
  List<double> last;
  whitened.for_each_block(estimate.posterior.origins(), [&](RowReader& reader) {
    if (moves[y] == (rises | falls)) return;
    List<const double*> columns;
    for (Index k = 0; k < y; ++k) columns.emplace_back(reader.input(k));
    List<double> row(y + 1);
    for (Index i = 0; i < reader.block().rows(); ++i, last = row) {
      for (Index k = 0; k < y; ++k) row[k] = columns[k][i];
      row[y] =
          whitened.mixing != nullptr ? whitened.mixing->targets[reader.row(i)] : reader.block().columns.back().hi[i];
      if (last.empty() || std::any_of(labels.begin(), labels.end(), [&](Index k) { return row[k] != last[k]; }))
        continue;
      for (Index k = 0; k <= y; ++k) moves[k] |= row[k] > last[k] ? rises : row[k] < last[k] ? falls : 0;
    }
  });
  const auto is_monotone = [](int ways) { return ways == rises || ways == falls; };
  return is_monotone(moves[y]) && std::none_of(moves.begin(), moves.end() - 1, is_monotone);
}

BAYESLIN_DECL Tested test_slopes(const Rows& whitened, const Estimate& estimate, const List<Residual>& residuals,
                                 Real dof) {
  if (whitened.mixing == nullptr || estimate.central.residual_sum() == 0) return {};
  const List<List<double>>& x = whitened.mixing->inputs;
  const LearnedNoise& noise = *estimate.learned_noise;
  const auto holds = [](const List<Index>& columns, Index k) {
    return std::count(columns.begin(), columns.end(), k) > 0;
  };
  Real whole = 0;
  for (const Residual& row : residuals) whole += square(row.scaled);
  Tested best;
  Real tests = 0;
  for (const GroupColumns& grouping : noise.groupings) {
    Levels levels(grouping.labels);
    List<Index> level_of;
    for (const Residual& row : residuals) level_of.emplace_back(levels.add([&](Index k) { return x[k][row.index]; }));
    for (Index k = 0; k < whitened.inputs; ++k) {
      if (holds(noise.labels, k) || holds(grouping.slopes, k) || holds(estimate.posterior.layout().categories, k))
        continue;
      List<std::array<Real, 5>> sums(
          levels.size());  // The count, the two means, and the sums of x x and of x e about them.
      for (Index i = 0; i < residuals.size(); ++i) {
        auto& [count, of_x, of_e, squares, products] = sums[level_of[i]];
        const Real step = x[k][residuals[i].index] - of_x;
        of_x += step / ++count;
        of_e += (residuals[i].scaled - of_e) / count;
        squares += step * (x[k][residuals[i].index] - of_x);
        products += step * (residuals[i].scaled - of_e);
      }
      Real explained = 0;
      Real terms = 0;
      std::array<Real, 2> common{};
      for (const auto& [count, of_x, of_e, squares, products] : sums) {
        if (!is_finite(squares) || squares <= 1e-28L * square(of_x)) continue;
        explained += square(products) / squares;
        common = {common[0] + products, common[1] + squares};
        ++terms;
      }
      if (--terms < 1 || dof - terms < 3) continue;
      explained -= square(common[0]) / common[1];
      const Real f =
          std::max<Real>(explained, 0) / terms / (std::max<Real>(whole - explained, 1e-12L * whole) / (dof - terms));
      const Real p = f_tail(f, terms, dof - terms);
      ++tests;
      if (p < best.p_value) best = {explained / whole, p, k, grouping.labels[0]};
    }
  }
  best.p_value = tests > 0 ? std::min<Real>(1, best.p_value * tests) : 1;
  return best;
}

#endif

}  // namespace bayeslin::detail
