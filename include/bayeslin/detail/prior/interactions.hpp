// Products of plain inputs that are parts of their own, as in 1, a, b, a b. They have no origins, so a prior that is
// not to depend on those must be put on (a - mean a) (b - mean b), which is a combination of the same features.
#pragma once

#include <algorithm>
#include <utility>

#include "bayeslin/detail/prior/anatomy.hpp"
#include "bayeslin/detail/prior/penalty.hpp"

namespace bayeslin::detail {

/// The inputs whose product each feature is; none for any other feature.
inline List<List<Fingerprint>> plain_factors(
    const Layout& layout) {  // NOLINT(misc-no-recursion): as deep as the products
  List<List<Fingerprint>> result(layout.size);
  for (const Part& part : layout.parts) {
    for (Index j = part.first; !part.factors && j < part.first + part.size; ++j) {
      const Feature& feature = layout.features[j];
      if (feature.kind == Feature::Kind::given && feature.input.known()) result[j].push_back(feature.input);
    }
    if (!part.factors) continue;
    const List<List<Fingerprint>> firsts = plain_factors(part.factors->first);
    const List<List<Fingerprint>> seconds = plain_factors(part.factors->second);
    for (Index own = 0; own < part.own_size(); ++own) {
      const List<Fingerprint>& a = firsts[own % firsts.size()];
      const List<Fingerprint>& b = seconds[own / firsts.size()];
      if (part.place(own) < 0 || a.empty() || b.empty()) continue;
      result[part.place(own)] = a;
      result[part.place(own)].insert(result[part.place(own)].end(), b.begin(), b.end());
    }
  }
  return result;
}

class Interactions {
 public:
  /// Finds the products all of whose lower terms are among the features.
  explicit Interactions(const Layout& layout) {
    if (layout.constant.empty() || layout.size > max_features) return;
    const List<List<Fingerprint>> factors = plain_factors(layout);
    List<std::uint64_t> prints;
    for (const List<Fingerprint>& each : factors) prints.push_back(each.empty() ? 0 : product_of(each, ~0U).bits());
    const auto place_of = [&](Fingerprint print) {
      return std::find(prints.begin(), prints.end(), print.bits()) - prints.begin();
    };
    for (Index j = 0; j < layout.size; ++j) {
      if (factors[j].size() < 2 || factors[j].size() > most_factors) continue;
      List<Index> terms(1, -1);
      for (unsigned subset = 1; subset < 1U << factors[j].size(); ++subset)
        terms.push_back(place_of(product_of(factors[j], subset)));
      if (terms.back() == j && std::count(terms.begin(), terms.end(), layout.size) == 0)
        terms_.push_back(std::move(terms));
    }
  }

  [[nodiscard]] bool empty() const { return terms_.empty(); }

  /// `features` with each input x of a product replaced by x + `shift(its feature)`, but for a constant.
  template <class Shift>
  [[nodiscard]] SparseRow shifted(const SparseRow& features, const Shift& shift) const {
    SparseRow result = features;
    for (const List<Index>& terms : terms_) {
      const auto own =
          std::find_if(features.begin(), features.end(), [&](const auto& term) { return term.first == terms.back(); });
      for (Index subset = 1; own != features.end() && subset + 1 < terms.size(); ++subset) {
        Real factor = own->second;
        for (Index bit = 1; bit < terms.size(); bit *= 2) factor *= (subset & bit) == 0 ? shift(terms[bit]) : 1;
        result.emplace_back(terms[subset], factor);
      }
    }
    return tidied(std::move(result));
  }

  /// Turns a prior on the coefficients of the centred products into one on those of the features. It is flat in the
  /// constant.
  template <class Mean>
  void uncentre(Penalty& prior, const Mean& mean) const {
    prior.write_out();
    const List<Reals> centred = prior.rows;
    for (const List<Index>& terms : terms_) {
      const SparseRow parts = shifted(SparseRow(1, {terms.back(), 1}), mean);
      for (Index i = 0; i < centred.size(); ++i) {
        prior.rows[i][terms.back()] = 0;
        for (const auto& [j, factor] : parts) prior.rows[i][terms.back()] += factor * centred[i][j];
      }
    }
  }

 private:
  static constexpr Index most_factors = 8;

  static Fingerprint product_of(const List<Fingerprint>& factors, unsigned subset) {
    Fingerprint print = Feature::exact().print;
    for (const Fingerprint factor : factors) {
      if (subset % 2 != 0) print = print * factor;
      subset /= 2;
    }
    return print;
  }

  /// For each product, the feature that is the product of each subset of its factors. Bit k of the index is factor k.
  List<List<Index>> terms_;
};

}  // namespace bayeslin::detail
