// The features of a formula as algebra, which shows the inputs whose origin does not change what they span.
//
// That is so for x if, beside each feature g x^k, the model also spans g x^(k-1).
#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <utility>

#include "bayeslin/detail/features/centred.hpp"

namespace bayeslin::detail::formula {

/// A product. For an input it has the power. For a family of levels, splines or waves it has the member, from 1.
using Monomial = std::map<Index, Index>;

class Monomials {
 public:
  /// @param partitions the size of each family whose members add up to 1.
  Monomials(List<Monomial> features, std::map<Index, Index> partitions)
      : features_(std::move(features)), partitions_(std::move(partitions)) {
    for (Index j = 0; j < features_.size(); ++j) places_.emplace(features_[j], j);
  }

  /// Those of all the features that hold this input. Nothing if its origin matters.
  std::optional<List<PowerRun>> runs_of(Index input) {
    List<PowerRun> runs;
    Index left = 0;
    for (Index j = 0; j < features_.size(); ++j) {
      Monomial other = features_[j];
      if (other.count(input) == 0) continue;
      ++left;
      if (other[input] > 1) continue;
      PowerRun run{0, {}, List<Index>(1, j)};
      for (other[input] = 2; places_.at(features_[j]) == j && places_.count(other) > 0; ++other[input])
        run.powers.push_back(places_.at(other));
      other.erase(input);
      run.foot = combination_for(other);
      if (run.foot.empty()) return std::nullopt;
      left -= run.powers.size();
      runs.push_back(std::move(run));
    }
    return left == 0 ? std::optional(runs) : std::nullopt;
  }

 private:
  using Polynomial = std::map<Monomial, Real>;

  /// A polynomial, and the combination of features that it is.
  struct Row {
    Polynomial terms;
    SparseRow features;
  };

  /// With the first member of each partition written as 1 less the others, no two sums are the same function.
  [[nodiscard]] Polynomial written_out(const Monomial& product) const {
    Polynomial all{{product, 1}};
    for (const auto& [family, member] : product) {
      if (member != 1 || partitions_.count(family) == 0) continue;
      for (const auto& [given, factor] : std::exchange(all, {})) {
        Monomial other = given;
        for (other[family] = 2; other[family] <= partitions_.at(family); ++other[family]) all[other] = -factor;
        other.erase(family);
        all[other] = factor;
      }
    }
    return all;
  }

  /// Gauss's elimination, for as long as the first term has a pivot.
  void reduce(Row& row) const {
    while (!row.terms.empty() && pivots_.count(row.terms.begin()->first) > 0) {
      const Row& pivot = pivots_.at(row.terms.begin()->first);
      const Real factor = row.terms.begin()->second / pivot.terms.begin()->second;
      for (const auto& [product, own] : pivot.terms) {
        if (std::abs(row.terms[product] -= factor * own) < 1e-9L) row.terms.erase(product);
      }
      for (const auto& [j, own] : pivot.features) row.features.emplace_back(j, -factor * own);
    }
    row.features = tidied(std::move(row.features));
  }

  /// Empty unless it is a sum or a difference of features.
  SparseRow combination_for(const Monomial& product) {
    if (places_.count(product) > 0) return SparseRow(1, {places_.at(product), 1});
    for (; reduced_ < features_.size(); ++reduced_) {
      Row row{written_out(features_[reduced_]), SparseRow(1, {reduced_, 1})};
      reduce(row);
      if (!row.terms.empty()) pivots_.emplace(Monomial(row.terms.begin()->first), std::move(row));
    }
    Row rest{written_out(product), {}};
    reduce(rest);
    for (auto& term : rest.features) term.second = -term.second;
    const auto is_unit = [](const auto& term) { return std::abs(term.second) == 1; };
    return rest.terms.empty() && std::all_of(rest.features.begin(), rest.features.end(), is_unit) ? rest.features
                                                                                                  : SparseRow();
  }

  List<Monomial> features_;
  std::map<Index, Index> partitions_;
  std::map<Monomial, Index> places_;  // The first feature that is each product.
  std::map<Monomial, Row> pivots_;
  Index reduced_ = 0;
};

}  // namespace bayeslin::detail::formula
