// The priors that are made to suit a basis, and take their units from the data: the natural and the standardized.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "bayeslin/detail/pass/layout.hpp"
#include "bayeslin/detail/prior/roots.hpp"

#if BAYESLIN_BODIES
#include "bayeslin/detail/prior/anatomy.hpp"
#endif

namespace bayeslin::detail {

/// A positive figure for the squared size, over the data, of some combinations of features.
using SquaredSize = FunctionRef<Real(const List<SparseRow>&)>;

inline constexpr auto unit_size = [](const List<SparseRow>& /*features*/) { return Real{1}; };

/// The natural prior of a part: a block for each of its directions, or one that is flat.
/// @param squares gives the sum of the mean squares.
BAYESLIN_DECL List<Penalty> natural_penalties(const Layout& layout, const Part& part, SquaredSize squares);

/// Each natural feature among `size` from `first` on has an independent coefficient, whose precision is the variance of
/// its family. The constant is flat.
/// @param variance gives the mean of the variances.
BAYESLIN_DECL Penalty standardized_penalty(const Layout& layout, Index first, Index size, SquaredSize variance);

#if BAYESLIN_BODIES

BAYESLIN_DECL List<Penalty> natural_penalties(const Layout& layout, const Part& part, SquaredSize squares) {
  List<Penalty> blocks;
  List<SparseRow> all;
  const bool diagonal = part.prior == NaturalPrior::flat || part.prior == NaturalPrior::isotropic;
  for (const List<Family>& direction : diagonal ? List<List<Family>>() : anatomy_of(layout, part).directions) {
    List<SparseRow> rows;
    for (const Family& family : direction) {
      const Real size = std::sqrt(squares(family.features));
      for (const SparseRow& row : family.measures) {
        rows.push_back(scaled_by(size, row));
        for (auto& term : rows.back()) term.first -= part.first;
      }
    }
    all.append(rows.begin(), rows.end());
    if (Penalty block = penalty_of_rows(part.size, std::move(rows)); block.rank() > 0)
      blocks.push_back(std::move(block));
  }
  const List<Reals> flat = blocks.size() > 1 ? penalty_of_rows(part.size, std::move(all)).flat : List<Reals>();
  for (Penalty& block : blocks) {
    block.shared = blocks.size() > 1;
    if (block.shared) block.flat = flat;
    if (part.factors) block.measure = Penalty::Measure::natural;
  }
  if (blocks.empty()) blocks.push_back(Penalty::diagonal(Reals(part.size)));
  for (Index j = 0; part.prior == NaturalPrior::isotropic && j < part.own_size(); ++j) {
    if (part.place(j) >= 0) blocks[0].precisions[part.place(j) - part.first] = 1;
  }
  for (Penalty& block : blocks) block.first = part.first;
  return blocks;
}

BAYESLIN_DECL Penalty standardized_penalty(const Layout& layout, Index first, Index size, SquaredSize variance) {
  Penalty block = Penalty::diagonal(Reals(size));
  block.first = first;
  block.measure = Penalty::Measure::standardized;
  const auto within = [&](Index j) { return j >= first && j < first + size; };
  const SparseRow constant = sum_of(layout.constant);
  List<std::pair<SparseRow, Real>> dropped;
  for (const Part& part : layout.parts) {
    if (part.size == 0 || !within(part.first) || part.size > max_features)
      continue;  // So large a part has no families.
    for (const Family& family : anatomy_of(layout, part).families) {
      const Real precision = variance(family.features);
      for (const SparseRow& feature : family.features) {
        const Index j = feature[0].first;
        if (feature.size() == 1 && within(j) && block.precisions[j - first] == 0) {
          block.precisions[j - first] = precision;
        } else if (feature != constant) {
          dropped.emplace_back(feature, precision);
        }
      }
    }
  }
  List<SparseRow> alone(1, SparseRow(1, {0, 1}));
  for (Index j = 0; j < size; ++j) {
    alone[0][0].first = first + j;
    if (block.precisions[j] == 0) block.precisions[j] = variance(alone);
  }
  if (!layout.constant.empty() && within(layout.constant[0]))
    block.flatten(indices_within(layout.constant, first, size));
  for (const auto& [feature, precision] : dropped) {
    Reals direction(size);
    for (const auto& [j, factor] : feature) {
      if (within(j)) direction[j - first] = factor;
    }
    block.loosen(direction, precision);
  }
  return block;
}

#endif

}  // namespace bayeslin::detail
