// What a basis says of each of its parts, for the priors that are made to suit them.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>

#include "bayeslin/detail/core/list.hpp"
#include "bayeslin/detail/pass/feature.hpp"

namespace bayeslin::detail {

/// A combination of features, or of their coefficients: the index and the factor of each.
using SparseRow = List<std::pair<Index, Real>>;

inline SparseRow sum_of(const List<Index>& indices) {
  SparseRow row;
  for (const Index j : indices) row.emplace_back(j, 1);
  return row;
}

/// The same combination with each index once and in order, and no factor of 0.
BAYESLIN_DECL SparseRow tidied(SparseRow row);

inline SparseRow scaled_by(Real factor, SparseRow row) {
  for (auto& term : row) term.second *= factor;
  return row;
}

inline SparseRow operator+(SparseRow a, const SparseRow& b) {
  a.append(b.begin(), b.end());
  return tidied(std::move(a));
}

/// The prior that suits a part when the user gives none.
enum class NaturalPrior {
  flat,       // Each feature is a term in its own right.
  smooth,     // The coefficients lie near a straight line.
  isotropic,  // Many features of one natural size share the work.
  inherited,  // That of each factor of a product, along its own direction.
};

/// What a part of a basis may be asked once the basis is made.
enum class Request : char {
  none,
  whole,   // To take back the feature that a `concat` dropped, since the prior needs it.
  borrow,  // To give origins to its powers, since other parts have all that it `lacks`.
};

struct Factors;

/// The features that one part of a `concat` supplies. Its *own* features are those that it had before a `concat` or a
/// selection left any out, or an intercept was put before them.
struct Part {
  Index first;
  Index size;
  Index dropped = -1;     // Where the constant feature stood that it lost to an earlier part, if it did.
  bool periodic = false;  // Its last feature is a neighbour of its first.
  NaturalPrior prior = NaturalPrior::flat;

  List<Index> places{};    // Of each own feature, counted from `first`; -1 if it was left out. Empty if none has moved.
  List<Index> constant{};  // The own features that sum to 1.
  bool contrasts = false;  // The own features are 1 and then all the levels but one.
  List<Real> gaps{};       // Of a spline: the distance in x from each own feature to the next.
  std::shared_ptr<const Factors> factors{};  // Of a product.
  /// The functions g of which it has g x, but not g. So x keeps the origin 0, unless other parts have them all.
  List<Fingerprint> lacks{};
  /// The function that has no feature, but is the constant less the others: a reference level, or what was `dropped`.
  Fingerprint implied{};

  [[nodiscard]] Index own_size() const { return places.empty() ? size : places.size(); }
  /// The index of own feature j in the whole basis, or -1.
  [[nodiscard]] Index place(Index j) const {
    return places.empty() ? first + j : places[j] < 0 ? -1 : first + places[j];
  }
  /// Whether what it lost is one of several features that sum to 1, and so more than a repeated constant.
  [[nodiscard]] bool lost_a_share() const { return dropped >= 0 && constant.size() > 1; }
  /// The own features that sum to 1, once the first is taken to be what is `implied`, if anything is.
  [[nodiscard]] List<Index> shares() const { return contrasts ? index_range(0, own_size()) : constant; }
  [[nodiscard]] bool holds(Index j) const { return j >= first && j < first + size; }

  /// Makes feature j of the basis its feature `moved(j)`, or leaves it out if that is -1.
  template <class Moved>
  void move(Index new_first, Index new_size, const Moved& moved) {
    List<Index> next(own_size(), -1);
    for (Index j = 0; j < next.size(); ++j) {
      if (place(j) >= 0 && moved(place(j)) >= 0) next[j] = moved(place(j)) - new_first;
    }
    places = std::move(next);
    first = new_first;
    size = new_size;
  }
};

#if BAYESLIN_BODIES

BAYESLIN_DECL SparseRow tidied(SparseRow row) {
  std::sort(row.begin(), row.end());
  SparseRow result;
  for (const auto& [j, factor] : row) {
    if (result.empty() || result.back().first != j) result.emplace_back(j, 0);
    if ((result.back().second += factor) == 0) result.pop_back();
  }
  return result;
}

#endif

}  // namespace bayeslin::detail
