// The layouts of bases that multiply or leave out the features of others.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <utility>

#include "bayeslin/detail/features/basis.hpp"
#include "bayeslin/detail/features/interactions.hpp"
#include "bayeslin/detail/pass/layout.hpp"

namespace bayeslin::detail {

/// The features of a factor that are inputs, or were computed by the user.
inline List<Index> plain_features(const Layout& factor) {
  List<Index> plain;
  for (const Part& part : factor.parts) {
    for (Index j = part.first; !part.factors && j < part.first + part.size; ++j) {
      const bool is_constant = !factor.constant.empty() && factor.constant[0] == j;
      if (factor.features[j].kind == Feature::Kind::given && !is_constant) plain.push_back(j);
    }
  }
  return plain;
}

/// Gives an origin to each plain feature of a factor that has a constant or `borrows` one, as if it were a line. A
/// product would lose digits to a far origin, and a prior on it would depend on that. Returns those features.
inline List<Index> centre_plain_features(Layout& factor, bool borrows) {
  const List<Index> centred = borrows || !factor.constant.empty() ? plain_features(factor) : List<Index>();
  for (const Index j : centred) {
    factor.features[j].kind = Feature::Kind::exact;
    Chain chain{factor.origins++, List<Index>::of({Chain::one, j}), factor.features[j].offset};
    chain.input = factor.features[j].input;
    if (factor.constant.empty()) chain.borrowed = Feature::exact().print;
    factor.chains.push_back(std::move(chain));
  }
  return centred;
}

/// Whether another part could have the very same feature: it is known, and no origin moves it.
inline bool can_be_borrowed(const Layout& layout, Index j) {
  const Feature& feature = layout.features[j];
  return feature.print.known() && feature.kind != Feature::Kind::given && !layout.is_power(j);
}

/// What the product of two factors lacks for the powers in the first. Nothing if no part could supply it.
BAYESLIN_DECL List<Fingerprint> lacked_by(const Layout& factor, const Layout& other);

/// Passes a request to borrow on to the parts of `basis` that lack anything. `asked(k)` says whether part k is meant.
template <class Basis, class Asked>
void pass_on_borrowing(Basis& basis, const Asked& asked) {
  List<Request> requests;
  for (const Part& part : layout_of(basis).parts)
    requests.push_back(!part.lacks.empty() && asked(requests.size()) ? Request::borrow : Request::none);
  grant(basis, requests.data());
}

inline Feature without_partner(Feature feature) {
  if (feature.is_wave()) feature.kind = Feature::Kind::wave;
  return feature;
}

/// Feature i + j (size of a) is a_i b_j.
BAYESLIN_DECL Layout product_layout(Layout a, Layout b, bool borrows);

/// The features `kept`, which are in rising order. The parts `borrowers` have been asked to borrow. Sets
/// `kept_origins`.
BAYESLIN_DECL Layout selected_layout(Layout whole, const List<Index>& kept, const List<Index>& borrowers,
                                     List<Index>& kept_origins);

#if BAYESLIN_BODIES

BAYESLIN_DECL Layout product_layout(Layout a, Layout b, bool borrows) {
  centre_plain_features(a, borrows);
  centre_plain_features(b, borrows);
  const auto is_level = [](const Layout& of, Index j) {  // It is 0 or 1.
    return of.features[j].kind == Feature::Kind::exact && !of.is_power(j);
  };
  Layout result = Layout::unstructured(a.size * b.size);
  for (Index j = 0; j < b.size; ++j) {
    for (Index i = 0; i < a.size; ++i) {
      const Feature& p = a.features[i];
      const Feature& q = b.features[j];
      Feature& feature = result.features[i + j * a.size];
      if (is_level(b, j) || is_level(a, i)) {
        feature = is_level(b, j) ? p : without_partner(q);
        feature.offset = 0;
      } else if (p.bound > 0 && q.bound > 0) {
        feature = {p.is_wave() || q.is_wave() ? Feature::Kind::wave : Feature::Kind::bounded, 0,
                   p.gain * q.bound + q.gain * p.bound, p.bound * q.bound};
      } else if (p.kind == Feature::Kind::exact && q.kind == Feature::Kind::exact) {
        feature.kind = Feature::Kind::exact;
      }
      feature.print = p.function() * q.function();
      feature.input = {};
    }
  }
  for (const Index j : b.constant) {
    for (const Index i : a.constant) result.constant.push_back(i + j * a.size);
  }
  // What one factor has is repeated for each feature of the other.
  const auto repeat = [&](const Layout& own, Index step, const Layout& others, Index other_step) {
    for (const Fingerprint g : lacked_by(own, others)) result.parts[0].lacks.push_back(g);
    List<std::pair<Index, Fingerprint>> uncentred = own.uncentred;
    for (Index j = 0; j < own.size; ++j) {
      if (own.features[j].plain_input().known()) uncentred.emplace_back(j, own.features[j].input);
    }
    for (Index other = 0; other < others.size; ++other) {
      for (const auto& [j, input] : uncentred) result.uncentred.emplace_back(j * step + other * other_step, input);
      for (Chain chain : own.chains) {
        SparseRow lowest = chain.lowest(own.constant);
        for (auto& term : lowest) term.first = term.first * step + other * other_step;
        for (Index& j : chain.features) j = j * step + other * other_step;
        chain.set_lowest(std::move(lowest), result.constant);
        chain.origin += result.origins;
        if (chain.borrowed.known()) {  // It stays marked as borrowed even if the other feature is not known.
          const Fingerprint times = others.features[other].print;
          chain.borrowed = times.known() ? chain.borrowed * times : chain.borrowed;
        }
        result.chains.push_back(std::move(chain));
      }
    }
    for (const Index k : own.version_1_origins) result.version_1_origins.push_back(k < 0 ? k : result.origins + k);
    for (const Part& part : own.parts) {
      if (part.prior != NaturalPrior::flat) result.parts[0].prior = NaturalPrior::inherited;
    }
    result.origins += own.origins;
    for (const Cycle& cycle : own.cycles) result.cycles.push_back(cycle);
    for (const Support& support : own.supports) result.supports.push_back(support);
    for (const SpannedInput& input : own.spanned) result.spanned.push_back(input);
    for (const Index column : own.categories) result.categories.push_back(column);
  };
  repeat(a, 1, b, a.size);
  repeat(b, a.size, a, 1);
  for (const Layout* factor : {&a, &b}) {  // Version 1 had no origins at all where a chain stood on several features.
    const List<Index>& had = factor->version_1_origins;
    if (factor->constant.size() != 1 && std::count(had.begin(), had.end(), -1) < had.size())
      result.version_1_origins.clear();
  }
  result.find_interactions = find_interactions;
  result.parts[0].factors = std::make_shared<const Factors>(Factors{std::move(a), std::move(b)});
  return result;
}

BAYESLIN_DECL Layout selected_layout(Layout whole, const List<Index>& kept, const List<Index>& borrowers,
                                     List<Index>& kept_origins) {
  List<Index> places(whole.size, -1);
  for (Index k = 0; k < kept.size(); ++k) places[kept[k]] = k;
  const bool has_constant =
      std::all_of(whole.constant.begin(), whole.constant.end(), [&](Index j) { return places[j] >= 0; });
  const auto is_kept = [&](Index j) { return places[j] >= 0; };
  // A power can move to another origin only if all the lower ones are there.
  List<char> pinned(whole.origins);
  List<char> used(whole.origins);
  for (Chain& chain : whole.chains) {
    if (std::none_of(chain.features.begin() + 1, chain.features.end(), is_kept)) continue;
    used[chain.origin] = 1;
    const SparseRow lowest = chain.lowest(whole.constant);
    const bool unbroken = std::is_partitioned(chain.features.begin() + 1, chain.features.end(), is_kept);
    if (unbroken && std::all_of(lowest.begin(), lowest.end(), [&](const auto& term) { return is_kept(term.first); }))
      continue;
    const Index foot = chain.features[0];
    const Fingerprint g = foot == Chain::one                          ? Feature::exact().print
                          : foot >= 0 && can_be_borrowed(whole, foot) ? whole.features[foot].print
                                                                      : Fingerprint();
    const auto part = std::find_if(whole.parts.begin(), whole.parts.end(),
                                   [&](const Part& each) { return each.holds(chain.features[1]); });
    if (!unbroken || !g.known()) {
      pinned[chain.origin] = 1;
    } else if (std::count(borrowers.begin(), borrowers.end(), part - whole.parts.begin()) > 0) {
      chain.borrowed = g;
      chain.set_lowest({}, whole.constant);
    } else {
      pinned[chain.origin] = 1;
      part->lacks.push_back(g);
    }
  }
  Layout result;
  result.size = kept.size();
  List<Index> origin_places(whole.origins, -1);
  kept_origins.clear();
  for (Index k = 0; k < whole.origins; ++k) {
    if (used[k] == 0 || pinned[k] != 0) continue;
    origin_places[k] = result.origins++;
    kept_origins.push_back(k);
  }
  const List<Index>& had = whole.version_1_origins;  // Version 1 had no origins at all if one was pinned.
  const List<Index> own = whole.own_origins();
  const auto was_pinned = [&](Index k) {
    return k >= 0 && (pinned[k] != 0 || std::count(own.begin(), own.end(), k) == 0);
  };
  if (std::none_of(had.begin(), had.end(), was_pinned)) {
    for (const Index k : had) result.version_1_origins.push_back(k < 0 ? k : origin_places[k]);
  }
  result.cycles = whole.cycles;
  result.supports = whole.supports;
  result.spanned = whole.spanned;
  result.categories = whole.categories;
  result.find_interactions = find_interactions;
  for (const auto& [j, input] : whole.uncentred) {
    if (is_kept(j)) result.uncentred.emplace_back(places[j], input);
  }
  for (const Index j : kept) result.features.push_back(without_partner(whole.features[j]));
  for (Index k = 0; has_constant && k < whole.constant.size(); ++k)
    result.constant.push_back(places[whole.constant[k]]);
  for (Chain& chain : whole.chains) {
    for (Index k = 1; pinned[chain.origin] != 0 && chain.input.known() && k < chain.features.size(); ++k) {
      for (Index times = 0; is_kept(chain.features[k]) && times < k; ++times)
        result.uncentred.emplace_back(places[chain.features[k]], chain.input);
    }
    SparseRow lowest = chain.lowest(whole.constant);
    for (auto& term : lowest) term.first = places[term.first];
    chain.features.erase(std::remove_if(chain.features.begin() + 1, chain.features.end(), std::not_fn(is_kept)),
                         chain.features.end());
    for (Index k = 1; k < chain.features.size(); ++k) {
      chain.features[k] = places[chain.features[k]];
      if (pinned[chain.origin] != 0) result.features[chain.features[k]].kind = Feature::Kind::given;
    }
    if (chain.features.size() == 1 || pinned[chain.origin] != 0) continue;
    chain.origin = origin_places[chain.origin];
    chain.set_lowest(std::move(lowest), result.constant);
    result.chains.push_back(std::move(chain));
  }
  const auto before = [&](Index j) { return std::lower_bound(kept.begin(), kept.end(), j) - kept.begin(); };
  for (Part& part : whole.parts) {
    part.move(before(part.first), before(part.first + part.size) - before(part.first),
              [&](Index j) { return places[j]; });
    part.dropped = -1;
    result.parts.push_back(std::move(part));
  }
  return result;
}

BAYESLIN_DECL List<Fingerprint> lacked_by(const Layout& factor, const Layout& other) {
  List<Fingerprint> own(plain_features(factor).empty() ? 0 : 1, Feature::exact().print);
  for (const Part& part : factor.parts) own.append(part.lacks.begin(), part.lacks.end());
  List<Fingerprint> all;
  for (Index j = 0; j < other.size && !own.empty(); ++j) {
    if (!can_be_borrowed(other, j)) return {};
    for (const Fingerprint g : own) all.push_back(g * other.features[j].print);
  }
  return all;
}

#endif

}  // namespace bayeslin::detail
