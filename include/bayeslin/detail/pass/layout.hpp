// What the sums and the solver need to know about a basis, with its type erased.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "bayeslin/detail/core/error.hpp"
#include "bayeslin/detail/core/function_ref.hpp"
#include "bayeslin/detail/core/list.hpp"
#include "bayeslin/detail/kernels/block.hpp"
#include "bayeslin/detail/kernels/wide_matrix.hpp"
#include "bayeslin/detail/pass/feature.hpp"
#include "bayeslin/detail/pass/interaction.hpp"
#include "bayeslin/detail/pass/part.hpp"

namespace bayeslin::detail {

class BlockSums;

/// Features g, g x, g x^2, ... for one input x. A fit works with g (x - origin)^k instead, which spans the same.
struct Chain {
  // What the first of `features` is where g is no single feature:
  static constexpr Index one = -1;       // the constant 1, whichever features supply it,
  static constexpr Index combined = -2;  // or the combination `foot`.

  Index origin;
  List<Index> features;
  Real offset = 0;   // That of x as a `Variable`.
  SparseRow foot{};  // Its factors are 1 or -1.
  /// g, if another part supplies it. `foot` is empty until the two are in one layout.
  Fingerprint borrowed{};
  Fingerprint input{};  // Of x.

  [[nodiscard]] bool awaits_foot() const { return features[0] == combined && foot.empty(); }

  /// g, given the features that sum to 1.
  [[nodiscard]] SparseRow lowest(const List<Index>& constant) const {
    return features[0] == combined ? foot : sum_of(features[0] == one ? constant : index_range(features[0], 1));
  }

  void set_lowest(SparseRow g, const List<Index>& constant) {
    g = tidied(std::move(g));
    features[0] = !g.empty() && g == sum_of(constant) ? one : g.size() == 1 && g[0].second == 1 ? g[0].first : combined;
    foot = features[0] == combined ? std::move(g) : SparseRow();
  }

  /// Calls `visit(feature, factor)` for each term of the power before power k. The feature may be `one`.
  template <class Visit>
  void for_each_below(Index k, const Visit& visit) const {
    if (features[k - 1] != combined) return visit(features[k - 1], Real{1});
    for (const auto& [j, factor] : foot) visit(j, factor);
  }

  /// Whether the terms of g come before g x, so that a change of origin keeps a matrix triangular.
  [[nodiscard]] bool is_ordered(const List<Index>& constant) const {
    return lowest(constant).back().first < features[1];
  }

  [[nodiscard]] bool has_same_powers(const Chain& other) const {
    return features == other.features && foot == other.foot;
  }
  friend bool operator==(const Chain& a, const Chain& b) { return a.origin == b.origin && a.has_same_powers(b); }
};

/// An input that sines and cosines turn with: once in each `period` of this column of the caller's matrix.
struct Cycle {
  Index column;
  Real period;
};

/// A stretch of a column of the caller's matrix, outside which some features have no detail: knots or centres lie
/// there.
struct Support {
  Index column;
  Real lower;
  Real upper;

  /// From `lower` to `upper` of this input.
  static Support of(const Variable& z, Real lower, Real upper) {
    return {z.column, (lower + z.offset) / z.scale, (upper + z.offset) / z.scale};
  }
};

struct Layout {
  Index size = 0;
  List<Feature> features;
  List<Cycle> cycles;
  List<Support> supports;
  List<SpannedInput> spanned;
  List<Index> categories;  // The columns of the caller's matrix whose numbers are labels.
  List<Index> constant;    // Features that sum to 1: an intercept, or all of a B-spline basis.
  Index origins = 0;
  List<Chain> chains;
  List<Index> version_1_origins;  // Which of ours each origin in a file of version 1 is, or -1. The others were 0.
  List<Part> parts;
  int spare = 0;  // The most features that the basis sends to a sink beyond its size, before it drops them.
  /// Makes the accumulator for blocks with a `Band`. Only a basis that can send one sets it, and so compiles it.
  std::unique_ptr<BlockSums> (*banded_sums)(const Block<double>& sample, Column<double> root) = nullptr;
  /// A feature and an input, for each time that a product or a selection has that as a factor with no origin.
  List<std::pair<Index, Fingerprint>> uncentred;
  /// Of a whole basis. Only a basis that can have any sets the function that finds them, and so compiles it.
  Interactions interactions;
  void (*find_interactions)(Layout& whole) = nullptr;

  /// One part, of features that are all like `feature`.
  static Layout unstructured(Index size, const Feature& feature = {}, NaturalPrior prior = NaturalPrior::flat) {
    Layout layout;
    layout.size = size;
    layout.features = List<Feature>(size, feature);
    layout.parts.push_back({0, size, -1, false, prior});
    return layout;
  }

  /// Gives the features from `first` on the fingerprints of the members of a `family`.
  void number_features(Fingerprint family, Index first = 0) {
    for (Index j = first; j < size; ++j) features[j].print = family.with(j);
  }

  /// The first feature that is known to be another function in `other`, of the same size; or -1.
  [[nodiscard]] Index first_difference(const Layout& other) const {
    for (Index j = 0; j < size; ++j) {
      if (features[j].print.contradicts(other.features[j].print)) return j;
    }
    return -1;
  }

  /// Whether this says more of what the features are than `other` does.
  [[nodiscard]] bool knows_more_than(const Layout& other) const {
    if (chains.size() != other.chains.size()) return chains.size() > other.chains.size();
    Index lead = 0;
    for (Index j = 0; j < size; ++j) lead += Index{features[j].print.known()} - Index{other.features[j].print.known()};
    return lead > 0;
  }

  /// `values`, one for each origin of `other`, as those of the same origins here, and 0 for the rest. Nothing unless
  /// each of its polynomials is one of these.
  [[nodiscard]] BAYESLIN_DECL std::optional<List<double>> origins_from(const Layout& other,
                                                                       const List<double>& values) const;

  /// A number for each origin, from those that a file of version 1 has.
  [[nodiscard]] List<double> from_version_1(const double* values) const {
    List<double> result(origins);
    for (Index k = 0; k < version_1_origins.size(); ++k) {
      if (version_1_origins[k] >= 0) result[version_1_origins[k]] = values[k];
    }
    return result;
  }

  /// The same from a file that has numbers only for the `own_origins`.
  [[nodiscard]] List<double> from_own_origins(const double* values) const {
    List<double> result(origins);
    for (const Index k : own_origins()) result[k] = *values++;
    return result;
  }

  /// The origins for which no part needs another.
  [[nodiscard]] List<Index> own_origins() const {
    List<Index> own = index_range(0, origins);
    for (const Chain& chain : chains) {
      if (chain.borrowed.known()) own[chain.origin] = -1;
    }
    own.erase(std::remove(own.begin(), own.end(), -1), own.end());
    return own;
  }

  /// Whether feature j is g x^k in some chain, for a k above 0.
  [[nodiscard]] bool is_power(Index j) const {
    return std::any_of(chains.begin(), chains.end(), [j](const Chain& chain) {
      return std::count(chain.features.begin() + 1, chain.features.end(), j) > 0;
    });
  }

  /// How many factors with a centre each feature has, in chains and in `others`.
  [[nodiscard]] List<Index> degrees(const Interactions& others) const {
    List<Index> result(size);
    for (const Chain& chain : chains) {
      for (Index k = 1; k < chain.features.size(); ++k) result[chain.features[k]] += k;
    }
    for (const Interaction& product : others.products) result[product.feature] += product.inputs.size();
    return result;
  }

  /// The function of this fingerprint as a combination of the features; empty if it is not known to be one.
  [[nodiscard]] BAYESLIN_DECL SparseRow find(Fingerprint function) const;

  /// For each part, whether it lacks anything and the others have it all.
  [[nodiscard]] BAYESLIN_DECL List<Request> borrowers() const;

  /// Adds the features of `next`. If both span the constant, `next` loses the first feature that supplies it, unless it
  /// is to stay `whole`.
  BAYESLIN_DECL void append(Layout next, bool whole = false);

  /// The highest degree for which the features begin 1, x, ..., x^degree.
  [[nodiscard]] Index leading_degree() const {
    if (chains.empty() || constant.size() != 1 || constant[0] != 0 || chains[0].features[0] != Chain::one) return 0;
    const List<Index>& powers = chains[0].features;
    Index degree = 0;
    while (degree + 1 < powers.size() && powers[degree + 1] == degree + 1) ++degree;
    return degree;
  }

  /// "feature `target` += `factor` times feature `source`"
  struct Step {
    Index target;
    DoubleDouble factor;
    Index source;
  };

  /// Visits the steps that turn features about the origins `from` into features about `to`, which are Horner's Taylor
  /// shift; or the same steps from last to first. Null stands for origins of 0.
  BAYESLIN_DECL void for_each_step(const double* from, const double* to, bool reversed,
                                   FunctionRef<void(const Step&)> visit) const;

  /// The same, where either list may go on to the centres of the `interactions`.
  BAYESLIN_DECL void for_each_step(const List<double>& from, const List<double>& to, bool reversed,
                                   FunctionRef<void(const Step&)> visit) const;

  /// Turns a column of features about `from` into the features about `to`.
  void move_features(WideMatrix& column, const List<double>& from, const List<double>& to) const {
    for_each_step(from, to, false, [&](const Step& step) {
      column.set(step.target, 0, mul_add(step.factor, column(step.source), column(step.target)));
    });
  }

  /// Turns columns of coefficients of the features about `from` into those of the features about `to`.
  void convert(WideMatrix& w, const List<double>& from, const List<double>& to) const {
    for_each_step(to, from, true, [&](const Step& step) { add_scaled_row(w, step.source, step.factor, step.target); });
  }

  /// The same to the basis's own coefficients.
  void convert(WideMatrix& w, const double* from) const {
    for_each_step(nullptr, from, true,
                  [&](const Step& step) { add_scaled_row(w, step.source, step.factor, step.target); });
  }
};

/// Feature i + j (size of `first`) of a product is feature i of `first` times feature j of `second`.
struct Factors {
  Layout first;
  Layout second;
};

#if BAYESLIN_BODIES

BAYESLIN_DECL void Layout::append(Layout next, bool whole) {
  const Index dropped = whole || constant.empty() || next.constant.empty() ? -1 : next.constant[0];
  const auto moved = [&](Index j) { return size + j - (dropped >= 0 && j > dropped ? 1 : 0); };
  if (constant.empty()) {
    for (const Index j : next.constant) constant.push_back(moved(j));
  }
  const Fingerprint lost = dropped >= 0 ? next.features[dropped].print : Fingerprint();
  if (dropped >= 0) next.features.erase(next.features.begin() + dropped);
  for (const Feature& feature : next.features) features.push_back(feature);
  for (const Cycle& cycle : next.cycles) cycles.push_back(cycle);
  for (const Support& support : next.supports) supports.push_back(support);
  for (const SpannedInput& input : next.spanned) spanned.push_back(input);
  for (const Index column : next.categories) categories.push_back(column);
  for (const Index k : next.version_1_origins) version_1_origins.push_back(k < 0 ? k : origins + k);
  for (Chain& chain : next.chains) {
    SparseRow lowest;
    for (const auto& [j, factor] : chain.lowest(next.constant)) {
      if (j != dropped) lowest.emplace_back(moved(j), factor);
      if (j != dropped) continue;
      // What was dropped is the constant less the other features that supplied it.
      for (const Index i : constant) lowest.emplace_back(i, factor);
      for (Index k = 1; k < next.constant.size(); ++k) lowest.emplace_back(moved(next.constant[k]), -factor);
    }
    chain.origin += origins;
    if (chain.features[0] != Chain::one) chain.set_lowest(std::move(lowest), constant);
    for (Index k = 1; k < chain.features.size(); ++k) chain.features[k] = moved(chain.features[k]);
    chains.push_back(std::move(chain));
  }
  for (Part& part : next.parts) {
    if (part.holds(dropped)) {
      part.dropped = dropped - part.first;
      if (part.lost_a_share()) part.implied = lost;
      part.move(part.first, part.size - 1, [&](Index j) { return j == dropped ? -1 : moved(j) - size; });
    }
    part.first = moved(part.first);
    parts.push_back(std::move(part));
  }
  for (const auto& [j, input] : next.uncentred) uncentred.emplace_back(moved(j), input);
  if (next.find_interactions != nullptr) find_interactions = next.find_interactions;
  if (next.banded_sums != nullptr) banded_sums = next.banded_sums;
  spare = (std::max)(spare, next.spare + (dropped >= 0 ? 1 : 0));
  origins += next.origins;
  size += next.size - (dropped >= 0 ? 1 : 0);
  for (Chain& chain : chains) {
    if (chain.awaits_foot()) chain.set_lowest(find(chain.borrowed), constant);
  }
}

BAYESLIN_DECL SparseRow Layout::find(Fingerprint function) const {
  if (!function.known()) return {};
  if (function.bits() == Feature::exact().print.bits()) return sum_of(constant);
  for (Index j = 0; j < size; ++j) {
    if (features[j].function().bits() == function.bits()) return SparseRow(1, {j, 1});
  }
  for (const Part& part : parts) {
    if (part.implied.bits() != function.bits() || constant.empty()) continue;
    const List<Index> shares = part.shares();
    SparseRow rest = sum_of(constant);
    for (Index k = 1; k < shares.size(); ++k) rest.emplace_back(part.place(shares[k]), -1);
    if (std::all_of(rest.begin(), rest.end(), [](const auto& term) { return term.first >= 0; })) return tidied(rest);
  }
  return {};
}

BAYESLIN_DECL List<Request> Layout::borrowers() const {
  List<Request> requests;
  for (const Part& part : parts) {
    const auto is_missing = [this](Fingerprint function) { return find(function).empty(); };
    const bool supplied = !part.lacks.empty() && std::none_of(part.lacks.begin(), part.lacks.end(), is_missing);
    requests.push_back(supplied ? Request::borrow : Request::none);
  }
  return requests;
}

BAYESLIN_DECL void Layout::for_each_step(const double* from, const double* to, bool reversed,
                                         FunctionRef<void(const Step&)> visit) const {
  for (Index c = 0; c < chains.size(); ++c) {
    const Chain& chain = chains[reversed ? chains.size() - 1 - c : c];
    const DoubleDouble delta =
        widen(from != nullptr ? from[chain.origin] : 0) - widen(to != nullptr ? to[chain.origin] : 0);
    const Index degree = delta.hi.v == 0 ? 0 : chain.features.size() - 1;
    for (Index turn = 0; turn < degree; ++turn) {
      const Index lowest = reversed ? degree - turn : turn + 1;
      for (Index place = 0; place <= degree - lowest; ++place) {
        const Index k = reversed ? lowest + place : degree - place;
        chain.for_each_below(k, [&](Index source, Real sign) {
          if (source != Chain::one) return visit({chain.features[k], sign < 0 ? -delta : delta, source});
          for (const Index j : constant) visit({chain.features[k], delta, j});
        });
      }
    }
  }
}

BAYESLIN_DECL void Layout::for_each_step(const List<double>& from, const List<double>& to, bool reversed,
                                         FunctionRef<void(const Step&)> visit) const {
  // With x = (x - c) + c, a product about 0 is the one about c, plus each lower term about c times the c that it lacks.
  const auto centre = [&](const List<double>& centres, double sign, bool upward) {
    const List<Interaction>& products = interactions.products;
    for (Index p = 0; centres.size() > origins && p < products.size(); ++p) {
      const Interaction& product = products[upward ? p : products.size() - 1 - p];
      for (Index subset = 1; subset <= product.lower.size(); ++subset) {
        DoubleDouble factor = widen(sign);
        for (Index k = 0; k < product.inputs.size(); ++k) {
          if ((subset >> k) % 2 != 0) factor = factor * widen(centres[product.inputs[k]]);
        }
        for (const auto& [j, share] : product.lower[subset - 1]) visit({product.feature, factor * widen(share), j});
      }
    }
  };
  centre(reversed ? to : from, reversed ? -1 : 1, false);
  for_each_step(from.data(), to.data(), reversed, visit);
  centre(reversed ? from : to, reversed ? 1 : -1, true);
}

BAYESLIN_DECL std::optional<List<double>> Layout::origins_from(const Layout& other, const List<double>& values) const {
  if (other.origins == origins && other.chains == chains) return values;
  List<double> result(origins);
  List<Index> sources(origins, -1);
  for (const Chain& theirs : other.chains) {
    const auto ours =
        std::find_if(chains.begin(), chains.end(), [&](const Chain& chain) { return chain.has_same_powers(theirs); });
    if (ours == chains.end()) return std::nullopt;
    result[ours->origin] = values[sources[ours->origin] = theirs.origin];
  }
  const Index matched =
      std::count_if(chains.begin(), chains.end(), [&](const Chain& chain) { return sources[chain.origin] >= 0; });
  return matched == other.chains.size() ? std::optional(result) : std::nullopt;
}

#endif

BAYESLIN_INSTANCE(class List<Feature>);
BAYESLIN_INSTANCE(class List<Part>);
BAYESLIN_INSTANCE(class List<Chain>);

}  // namespace bayeslin::detail
