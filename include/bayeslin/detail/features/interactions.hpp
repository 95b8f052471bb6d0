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
    add_partitions(layout);
    for (const auto& [j, input] : layout.uncentred) factors_[j].push_back(input);
    for (const auto& [j, input] : layout.uncentred) {
      if (place_in(movable_, input) < 0) movable_.push_back(input);
    }
    for (Index j = 0; j < layout.size; ++j) {
      if (place_in(movable_, layout.features[j].plain_input()) >= 0) factors_[j].push_back(layout.features[j].input);
    }
    // Where there is z g but no g, the 0 of z is a part of the model.
    for (Index j = 0; j < layout.size; ++j) {
      for (const Fingerprint input : factors_[j]) {
        const Index k = place_in(movable_, input);
        if (k < 0 || !find(layout.features[j].function() / input).empty()) continue;
        fixed_.push_back(input);
        movable_.erase(movable_.begin() + k);
      }
    }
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
    inputs.insert(inputs.end(), movable_.begin(), movable_.end());
    for (Index k = 0; k < inputs.size(); ++k)
      result.ties.push_back(place_in(fixed_, inputs[k]) >= 0 ? -1
                            : inputs[k].known()              ? place_in(inputs, inputs[k])
                                                             : k);
    return result;
  }

 private:
  static constexpr Index most_factors = 12;  // There is a term for each subset of them.

  static Index place_in(const List<Fingerprint>& inputs, Fingerprint input) {
    for (Index k = 0; k < inputs.size(); ++k) {
      if (inputs[k].bits() == input.bits()) return k;
    }
    return -1;
  }

  void add_partitions(const Layout& layout) {  // NOLINT(misc-no-recursion): as deep as the products
    for (const Part& part : layout.parts) {
      if (part.factors) {
        add_partitions(part.factors->first);
        add_partitions(part.factors->second);
      } else if (part.contrasts || part.constant.size() > 1) {
        List<Fingerprint>& shares = partitions_.emplace_back();
        for (const Index own : part.shares()) {
          const bool implied = shares.empty() && part.implied.known();
          shares.push_back(implied                ? part.implied
                           : part.place(own) >= 0 ? layout.features[part.place(own)].print
                                                  : Fingerprint());
        }
      }
    }
  }

  /// The sum of h times each of `shares` but number `but`; empty if the basis lacks one.
  [[nodiscard]] SparseRow sum_over(const List<Fingerprint>& shares, Fingerprint h, Index but) const {
    SparseRow sum;
    for (Index k = 0; k < shares.size(); ++k) {
      const SparseRow term = k != but ? layout_.find(h * shares[k]) : SparseRow();
      if (k != but && term.empty()) return {};
      sum = sum + term;
    }
    return sum;
  }

  /// `Layout::find`, also where two parts code a category differently: any h is the sum of h times each level.
  [[nodiscard]] SparseRow find(Fingerprint function) const {
    if (SparseRow row = layout_.find(function); !row.empty()) return row;
    for (const List<Fingerprint>& shares : partitions_) {
      if (SparseRow sum = sum_over(shares, function, -1); !sum.empty()) return sum;
      for (Index k = 0; k < shares.size(); ++k) {
        const SparseRow whole = layout_.find(function / shares[k]);
        const SparseRow others = whole.empty() ? whole : sum_over(shares, function / shares[k], k);
        if (!others.empty()) return whole + scaled_by(-1, others);
      }
    }
    return {};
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
  List<List<Fingerprint>> partitions_;  // Each is a set of functions that sum to 1.
  List<List<Fingerprint>> factors_;     // The inputs that each feature has about 0.
  List<Fingerprint> movable_;           // Those whose 0 means nothing,
  List<Fingerprint> fixed_;             // and the others.
};

BAYESLIN_DECL void find_interactions(Layout& layout) {
  if (layout.size <= max_features) layout.interactions = InteractionFinder(layout).found();
}

#endif

}  // namespace bayeslin::detail
