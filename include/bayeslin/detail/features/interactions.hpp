// Products whose lower terms are in other parts of a basis, as in s, s a, s b, s a b. No part can give their inputs an
// origin alone, so the rows have them about 0. A prior that is not to depend on that 0 is put on
// s (a - centre) (b - centre) and its like, which are combinations of the same features.
#pragma once

#include <algorithm>
#include <utility>

#include "bayeslin/detail/pass/layout.hpp"

namespace bayeslin::detail {

/// Sets `layout.interactions` from its `uncentred` factors.
BAYESLIN_DECL void find_interactions(Layout& layout);

#if BAYESLIN_BODIES

class InteractionFinder {
 public:
  explicit InteractionFinder(const Layout& layout) : layout_(layout), factors_(layout.size) {
    for (const auto& [j, input] : layout.uncentred) {
      factors_[j].push_back(input);
      if (place_in(movable_, input) < 0) movable_.push_back(input);
    }
    for (Index j = 0; j < layout.size; ++j) {
      const Fingerprint input = layout.features[j].plain_input();
      if (input.known() && place_in(movable_, input) < 0 && rule_for(input).spread > 0) movable_.push_back(input);
      if (place_in(movable_, input) >= 0) factors_[j].push_back(input);
    }
    find_identities();
    // Where there is z g but no g, the 0 of z is a part of the model.
    for (Index j = 0; j < layout.size; ++j) {
      for (const Fingerprint input : factors_[j]) {
        const Index k = place_in(movable_, input);
        if (k < 0 || !find(layout.features[j].function() / input).empty()) continue;
        fixed_.push_back(input);
        movable_.erase(movable_.begin() + k);
      }
    }
    find_identities();  // Those inputs now have the centre 0.
  }

  [[nodiscard]] Interactions found() const {
    Interactions result;
    for (Index j = 0; j < layout_.size; ++j) {
      Interaction product = expanded(j);
      if (std::count(product.lower.begin(), product.lower.end(), SparseRow()) > 0) return {};
      if (!product.inputs.empty()) result.products.push_back(std::move(product));
    }
    if (result.products.empty()) return {};
    const List<Index> degrees = layout_.degrees(result);
    List<Interaction> unordered = std::exchange(result.products, {});
    for (Index degree = 1; result.products.size() < unordered.size(); ++degree) {
      for (const Interaction& product : unordered) {
        if (degrees[product.feature] == degree) result.products.push_back(product);
      }
    }
    List<Fingerprint> inputs(layout_.origins);
    for (const Chain& chain : layout_.chains) inputs[chain.origin] = chain.input;
    inputs.append(movable_.begin(), movable_.end());
    for (Index k = 0; k < inputs.size(); ++k) {
      result.centres.push_back(rule_for(inputs[k]));
      result.centres.back().first = inputs[k].known() ? place_in(inputs, inputs[k]) : k;
    }
    return result;
  }

 private:
  using Identity = List<std::pair<Fingerprint, Real>>;  // A combination of functions that is 0, with inputs centred.
  static constexpr Index most_factors = 12;             // There is a term for each subset of them.

  static Index place_in(const List<Fingerprint>& inputs, Fingerprint input) {
    for (Index k = 0; k < inputs.size(); ++k) {
      if (inputs[k].bits() == input.bits()) return k;
    }
    return -1;
  }

  /// An input that is spanned has the centre of what spans it, and a standardized one is centred already.
  [[nodiscard]] CentreRule rule_for(Fingerprint input) const {
    if (place_in(fixed_, input) >= 0) return {0, 0, 1};
    CentreRule rule{0};
    double count = 0;
    for (const SpannedInput& spanned : layout_.spanned) {
      if (count == 0 && spanned.terms[0].first.bits() == input.bits()) rule.spread = 1;
      if (spanned.input.bits() != input.bits()) continue;
      rule.given += (spanned.centre - rule.given) / ++count;
      rule.spread = spanned.spread;
    }
    return rule;
  }

  void find_identities() {
    identities_.clear();
    add_partitions(layout_);
    for (const SpannedInput& spanned : layout_.spanned) {
      Identity& identity = identities_.emplace_back(spanned.terms);
      const Real level =
          Real{spanned.centre} - rule_for(spanned.input).given + identity[0].second * rule_for(identity[0].first).given;
      identity.emplace_back(spanned.input, -1);
      if (level != 0) identity.emplace_back(Feature::exact().print, level);
    }
  }

  /// The levels of a category sum to 1, and so do the features of a spline.
  void add_partitions(const Layout& layout) {  // NOLINT(misc-no-recursion): as deep as the products
    for (const Part& part : layout.parts) {
      if (part.factors) {
        add_partitions(part.factors->first);
        add_partitions(part.factors->second);
      } else if (part.contrasts || part.constant.size() > 1) {
        Identity& identity = identities_.emplace_back();
        for (const Index own : part.shares()) {
          const Fingerprint kept = part.place(own) >= 0 ? layout.features[part.place(own)].print : Fingerprint();
          identity.emplace_back(identity.empty() && part.implied.known() ? part.implied : kept, 1);
        }
        identity.emplace_back(Feature::exact().print, -1);
      }
    }
  }

  /// h times term k of an identity, from h times the others; empty if the basis lacks one of those.
  [[nodiscard]] SparseRow solved(const Identity& identity, Index k, Fingerprint h) const {
    SparseRow sum;
    for (Index i = identity.size() - 1; i >= 0; --i) {
      if (i == k) continue;
      const SparseRow term = layout_.find(h * identity[i].first);
      if (term.empty()) return {};
      for (const auto& [j, factor] : term) sum.emplace_back(j, -factor * identity[i].second / identity[k].second);
    }
    return tidied(std::move(sum));
  }

  /// `Layout::find`, also where the function goes by other names, as when two parts code a category differently.
  [[nodiscard]] SparseRow find(Fingerprint function) const {
    SparseRow row = layout_.find(function);
    for (const Identity& identity : identities_) {
      for (Index k = 0; row.empty() && k < identity.size(); ++k) {
        if (identity[k].second != 0) row = solved(identity, k, function / identity[k].first);
      }
    }
    return row;
  }

  /// A lower term that the basis lacks is left empty.
  [[nodiscard]] Interaction expanded(Index j) const {
    Interaction product{j, {}, {}};
    List<Fingerprint> terms(1, layout_.features[j].function());
    for (const Fingerprint input : factors_[j]) {
      if (place_in(movable_, input) < 0) continue;
      if (product.inputs.size() == most_factors) return {j, {}, List<SparseRow>(1)};
      product.inputs.push_back(layout_.origins + place_in(movable_, input));
      for (Index k = 0, count = terms.size(); k < count; ++k) terms.push_back(terms[k] / input);
    }
    for (Index k = 1; k < terms.size(); ++k) product.lower.push_back(find(terms[k]));
    return product;
  }

  const Layout& layout_;
  List<Identity> identities_;
  List<List<Fingerprint>> factors_;  // The inputs that each feature has about 0.
  List<Fingerprint> movable_;        // Those whose 0 means nothing,
  List<Fingerprint> fixed_;          // and the others.
};

BAYESLIN_DECL void find_interactions(Layout& layout) {
  if (layout.size <= max_features) layout.interactions = InteractionFinder(layout).found();
}

#endif

}  // namespace bayeslin::detail
