// The centres of the data, about which a prior that takes its units from them is put on powers and products.
#pragma once

#include <algorithm>
#include <cmath>

#include "bayeslin/detail/prior/anatomy.hpp"
#include "bayeslin/detail/prior/penalties.hpp"

namespace bayeslin::detail {

/// The sum over the terms of two combinations of `product(i, j)`.
template <class Product>
Real bilinear(const SparseRow& a, const SparseRow& b, const Product& product) {
  Real sum = 0;
  for (const auto& [i, first] : a) {
    for (const auto& [j, second] : b) sum += first * second * product(i, j);
  }
  return sum;
}

inline bool is_measured(const Penalties& prior, Index j) {
  return std::any_of(prior.blocks().begin(), prior.blocks().end(), [j](const Penalty& block) {
    return block.measure != Penalty::Measure::none && j >= block.first && j < block.first + block.size;
  });
}

/// Whether `prior` measures any of the layout's interactions, and has no belief about a power as it stands, whose
/// meaning their centres would change.
inline bool centres_interactions(const Layout& layout, const Penalties& prior) {
  const List<Interaction>& products = layout.interactions.products;
  const auto measured = [&](const Interaction& product) { return is_measured(prior, product.feature); };
  if (std::none_of(products.begin(), products.end(), measured)) return false;
  const List<Index> degrees = layout.degrees(layout.interactions);
  for (Index j = 0; j < layout.size; ++j) {
    if (degrees[j] > 0 && !is_measured(prior, j) && !prior.is_flat_along(SparseRow(1, {j, 1}))) return false;
  }
  return true;
}

/// A feature g u, where only u has a centre.
struct FirstPower {
  Index feature = 0;
  Index centre = -1;  // The place of that of u; -1 for a feature of any other form.
  SparseRow foot{};   // g
};

/// An entry for each feature.
inline List<FirstPower> first_powers(const Layout& layout, const Interactions& interactions) {
  const List<Index> degrees = layout.degrees(interactions);
  List<FirstPower> all(layout.size);
  for (const Chain& chain : layout.chains) {
    const Index j = chain.features[1];
    if (degrees[j] == 1) all[j] = {j, chain.origin, chain.lowest(layout.constant)};
  }
  for (const auto& [j, inputs, lower] : interactions.products) {
    if (degrees[j] == 1) all[j] = {j, inputs[0], lower[0]};
  }
  return all;
}

/// The centre in the data of each input whose powers are in a measured block, and 0 for the others. `data` are
/// unshifted. An input u that comes only in products g u is weighted by the squares of each family of g.
inline List<double> centres_of(const Moments& data, const Penalties& prior) {
  const Layout& layout = *data.layout;
  const Interactions interactions = centres_interactions(layout, prior) ? layout.interactions : Interactions();
  List<CentreRule> rules = interactions.centres;
  while (rules.size() < layout.origins) rules.push_back({rules.size()});
  List<double> centres = data.origins;
  while (centres.size() < rules.size()) centres.push_back(0);
  if (centres.empty()) return centres;

  const List<FirstPower> powers = first_powers(layout, interactions);
  Reals sums(rules.size());
  Reals counts(rules.size());
  const auto add = [&](const Family& family) {
    Index k = 0;
    Real moment = 0;
    Real weight = 0;
    for (const SparseRow& feature : family.features) {
      SparseRow g;
      for (const auto& [j, factor] : feature) {
        k = powers[j].centre;
        if (k < 0) return;
        g = g + scaled_by(factor, powers[j].foot);
      }
      moment += bilinear(g, feature, data.gram);
      weight += bilinear(g, g, data.gram);
    }
    if (weight <= 0) return;
    sums[rules[k].first] += Real{centres[k]} - centres[rules[k].first] + moment / weight;
    ++counts[rules[k].first];
  };
  for (const Part& part : layout.parts) {
    if (!is_measured(prior, part.first)) continue;
    for (const Family& family : anatomy_of(layout, part).families) add(family);
  }
  for (Index k = 0; k < rules.size(); ++k) {
    if (rules[k].first != k || rules[k].spread > 0) {
      centres[k] = rules[k].spread > 0 ? rules[k].given : centres[rules[k].first];
      continue;
    }
    const Real centre = counts[k] > 0 ? centres[k] + sums[k] / counts[k] : 0;
    // An input that was centred keeps its origin, and so a power that is pruned has a coefficient of just 0.
    centres[k] = std::abs(centre) > 1e-13L * std::abs(centres[k]) ? static_cast<double>(centre) : 0;
  }
  return centres;
}

/// Refuses sums, now about the centres of their interactions, that lost their digits on the way there. Each input u of
/// a product costs them a factor of (centre / spread)^2, where the spread is that of g u over that of g.
inline void check_interactions(Where where, const Moments& centred) {
  const Layout& layout = *centred.layout;
  const Interactions& interactions = layout.interactions;
  if (centred.origins.size() == layout.origins) return;
  Reals with(centred.origins.size());
  Reals without(centred.origins.size());
  for (const FirstPower& power : first_powers(layout, interactions)) {
    if (power.centre < 0) continue;
    with[interactions.centres[power.centre].first] += centred.gram(power.feature, power.feature);
    without[interactions.centres[power.centre].first] += bilinear(power.foot, power.foot, centred.gram);
  }
  for (const Interaction& product : interactions.products) {
    Real loss = 1;
    for (const Index input : product.inputs) {
      const auto [k, given, spread] = interactions.centres[input];
      const Real raw = square(Real{centred.origins[k]}) * without[k];
      const bool varies = with[k] > 1e-28L * raw;
      loss *= 1 + (spread > 0 ? square(Real{given} / spread) : varies ? raw / with[k] : 0);
    }
    if (loss <= std::min<Real>(1e21L, centred.rank_limit())) continue;
    refuse_value(where,
                 {Because::out_of_range, "feature ", product.feature,
                  " multiplies inputs so far from 0 that it has lost its digits; give each factor a constant, as in "
                  "product(Polynomial(1), Polynomial(1)), or use a Formula"});
  }
}

}  // namespace bayeslin::detail
