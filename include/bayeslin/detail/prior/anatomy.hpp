// A basis taken apart, in terms that no order of its parts and no reference level changes.
//
// `concat` drops a repeated constant and `Categorical` a level, so the features themselves depend on such choices. The
// *natural* features are the ones before any was dropped, each as a combination of those that are left. They come in
// families of one kind and one unit: a spline's, a set of levels, a set of waves, a single power. A product has a
// family for each pair of its factors' families.
#pragma once

#include <algorithm>
#include <cmath>
#include <type_traits>
#include <utility>

#include "bayeslin/detail/pass/layout.hpp"

namespace bayeslin::detail {

struct Family {
  List<SparseRow> features;
  /// Combinations of the coefficients. The sum of their squares, times that of the features over the data, measures the
  /// family's share of the curve.
  List<SparseRow> measures;
};

struct Anatomy {
  List<Family> families;          // They measure the size of the curve,
  List<List<Family>> directions;  // and each of these what a natural prior keeps small, with a scale of its own.
  SparseRow level;                // The mean of the curve, from its coefficients. Empty if there is no constant.
};

/// Features with a coefficient each.
inline Family plain_family(const List<Index>& features) {
  Family family;
  for (const Index j : features) {
    family.features.push_back(SparseRow(1, {j, 1}));
    family.measures.push_back(SparseRow(1, {j, 1 / std::sqrt(static_cast<Real>(features.size()))}));
  }
  return family;
}

/// Twice the height of each coefficient of a spline below the line through its neighbours. That is 0 for a straight
/// line on any knots, and is the second difference on even ones.
inline List<SparseRow> bends_of(const Part& part) {
  const Index size = part.own_size();
  const auto wrapped = [size](Index j) { return (j + size) % size; };
  List<SparseRow> rows;
  for (Index j = part.periodic ? 0 : 1; size > 2 && j < (part.periodic ? size : size - 1); ++j) {
    const Index left = j - (part.gaps[wrapped(j - 1)] > 0 ? 1 : 2);  // Two stand at one place where the curve may jump.
    const Real before = part.gaps[wrapped(left)];
    const Real after = part.gaps[j];
    rows.push_back(tidied(SparseRow::of(
        {{wrapped(left), 2 * after / (before + after)}, {j, -2}, {wrapped(j + 1), 2 * before / (before + after)}})));
  }
  return rows;
}

/// Of a part that is no product, by its own indices.
inline Anatomy simple_anatomy(const Layout& layout, const Part& part) {
  const Index size = part.own_size();
  const auto count = static_cast<Real>(size);
  Anatomy result;
  result.level = scaled_by(1 / static_cast<Real>(std::max<Index>(part.constant.size(), 1)), sum_of(part.constant));
  if (part.contrasts) {
    Family levels = plain_family(index_range(0, size));
    const SparseRow others = sum_of(index_range(1, size - 1));
    levels.features[0] = levels.features[0] + scaled_by(-1, others);
    for (Index j = 1; j < size; ++j) levels.measures[j] = levels.measures[j] + levels.measures[0];
    result.level = result.level + scaled_by(1 / count, others);
    result.families.push_back({List<SparseRow>(1, sum_of(part.constant)), {}});
    result.families.push_back(std::move(levels));
    return result;
  }
  List<Index> alike;
  for (Index j = 0; j < size; ++j) {
    if (part.constant.size() > 1 || (part.place(j) >= 0 && layout.features[part.place(j)].bound > 0)) {
      alike.push_back(j);
    } else {
      result.families.push_back(plain_family(index_range(j, 1)));
    }
  }
  if (alike.empty()) return result;
  result.families.push_back(plain_family(alike));
  // Each direction is scaled so that a typical coefficient has about the variance 1.
  Family rough = result.families.back();
  if (part.prior == NaturalPrior::smooth) rough.measures = bends_of(part);
  for (SparseRow& row : rough.measures)
    row = scaled_by(std::sqrt(part.prior == NaturalPrior::smooth ? count * count * count / 420 : count), row);
  if (part.prior != NaturalPrior::flat && !rough.measures.empty()) result.directions.push_back(List<Family>(1, rough));
  return result;
}

inline Anatomy anatomy_of(const Layout& layout);

/// Of a product, by its own indices.
inline Anatomy product_anatomy(const Factors& factors) {  // NOLINT(misc-no-recursion): as deep as the products
  const auto times = [&](const SparseRow& a, const SparseRow& b) {
    SparseRow row;
    for (const auto& [j, second] : b) {
      for (const auto& [i, first] : a) row.emplace_back(i + j * factors.first.size, first * second);
    }
    return row;
  };
  const auto pairs = [](const auto& firsts, const auto& seconds, const auto& join) {
    std::decay_t<decltype(firsts)> all;
    for (const auto& b : seconds) {
      for (const auto& a : firsts) all.push_back(join(a, b));
    }
    return all;
  };
  const auto crossed = [&](const Family& a, const Family& b) {
    return Family{pairs(a.features, b.features, times), pairs(a.measures, b.measures, times)};
  };
  const Anatomy a = anatomy_of(factors.first);
  const Anatomy b = anatomy_of(factors.second);
  Anatomy result{pairs(a.families, b.families, crossed), {}, times(a.level, b.level)};
  for (const List<Family>& direction : a.directions) result.directions.push_back(pairs(direction, b.families, crossed));
  for (const List<Family>& direction : b.directions) result.directions.push_back(pairs(a.families, direction, crossed));
  return result;
}

/// Takes the constant, whose own features are these, out of what the families measure.
inline void set_level_aside(Anatomy& anatomy, const List<Index>& constant) {
  const List<SparseRow> just_that(1, sum_of(constant));
  List<Family>& families = anatomy.families;
  families.erase(std::remove_if(families.begin(), families.end(),
                                [&](const Family& family) { return family.features == just_that; }),
                 families.end());
  for (Family& family : families) {
    for (SparseRow& row : family.measures) {
      Real of_constant = 0;
      for (const auto& [j, factor] : row)
        of_constant += std::binary_search(constant.begin(), constant.end(), j) ? factor : 0;
      if (of_constant != 0) row = row + scaled_by(-of_constant, anatomy.level);
    }
  }
}

/// Turns a part's own indices into those of `layout`. A feature that was left out has the coefficient 0. If it alone is
/// missing from the part's constant, it is still the whole basis's constant less the others.
inline void place_anatomy(Anatomy& anatomy, const Layout& layout, const Part& part) {
  const auto placed = [&](const SparseRow& own) {
    SparseRow row;
    for (const auto& [j, factor] : own) {
      if (part.place(j) >= 0) row.emplace_back(part.place(j), factor);
    }
    return row;
  };
  const SparseRow others = placed(sum_of(part.constant));
  const SparseRow missing = layout.constant.empty() || others.size() + 1 != part.constant.size()
                                ? SparseRow()
                                : sum_of(layout.constant) + scaled_by(-1, others);
  const auto place_family = [&](Family& family) {
    for (SparseRow& row : family.measures) row = placed(row);
    for (SparseRow& row : std::exchange(family.features, {})) {
      SparseRow feature = placed(row);
      for (const auto& [j, factor] : row) {
        if (part.place(j) < 0 && std::binary_search(part.constant.begin(), part.constant.end(), j))
          feature = feature + scaled_by(factor, missing);
      }
      if (!feature.empty()) family.features.push_back(std::move(feature));
    }
  };
  std::for_each(anatomy.families.begin(), anatomy.families.end(), place_family);
  for (List<Family>& direction : anatomy.directions) std::for_each(direction.begin(), direction.end(), place_family);
  anatomy.level = placed(anatomy.level);
}

/// Of one part. Its families measure the curve about its level, if `about_level`.
inline Anatomy anatomy_of(const Layout& layout, const Part& part,
                          bool about_level = false) {  // NOLINT(misc-no-recursion)
  Anatomy anatomy = part.factors ? product_anatomy(*part.factors) : simple_anatomy(layout, part);
  if (about_level) set_level_aside(anatomy, part.constant);
  place_anatomy(anatomy, layout, part);
  return anatomy;
}

/// Of a whole basis. Its parts share one level.
inline Anatomy anatomy_of(const Layout& layout) {  // NOLINT(misc-no-recursion)
  const bool shares_level = !layout.constant.empty() && (layout.parts.size() > 1 || layout.parts[0].constant.empty());
  Anatomy whole;
  bool in_a_part = false;
  for (const Part& part : layout.parts) {
    Anatomy own = anatomy_of(layout, part, shares_level);
    for (Family& family : own.families) whole.families.push_back(std::move(family));
    for (List<Family>& direction : own.directions) whole.directions.push_back(std::move(direction));
    whole.level = whole.level + own.level;
    in_a_part =
        in_a_part || (shares_level && !part.constant.empty() && part.place(part.constant[0]) == layout.constant[0]);
  }
  if (!shares_level) return whole;
  if (!in_a_part) whole.level = whole.level + sum_of(layout.constant);  // It is an intercept.
  whole.families.push_back({List<SparseRow>(1, sum_of(layout.constant)), List<SparseRow>(1, whole.level)});
  return whole;
}

}  // namespace bayeslin::detail
