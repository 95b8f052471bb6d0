// The layouts of bases that multiply or leave out the features of others.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>

#include "bayeslin/detail/features/formula.hpp"
#include "bayeslin/detail/pass/layout.hpp"

namespace bayeslin::detail {

/// What the natural prior of a part keeps small, by the indices of `layout`.
inline List<SparseRow> roughness_of(const Layout& layout, const Part& part) {
  List<SparseRow> own = part.roughness ? *part.roughness : List<SparseRow>();
  const Index size = part.size + (part.dropped >= 0 ? 1 : 0);
  for (Index j = 0; j < size; ++j) {
    if (part.prior == NaturalPrior::isotropic && layout.constant != index_range(part.first + j, 1))
      own.push_back(SparseRow(1, {j, 1}));
    if (part.prior == NaturalPrior::smooth && size > 2 && (part.periodic || j + 2 < size))
      own.push_back(SparseRow({{j, 1}, {(j + 1) % size, -2}, {(j + 2) % size, 1}}));
  }
  List<SparseRow> rows;
  for (const SparseRow& row : own) {
    rows.emplace_back();
    for (const auto& [j, factor] : row) {
      if (j != part.dropped)
        rows.back().push_back({part.first + j - (part.dropped >= 0 && j > part.dropped ? 1 : 0), factor});
    }
  }
  return rows;
}

/// A part whose prior is on these rows, if there are any.
inline Part part_with(Index first, Index size, List<SparseRow> rows) {
  if (rows.empty() || size == 0) return {first, size};
  return {first, size, -1, false, NaturalPrior::given, std::make_shared<const List<SparseRow>>(std::move(rows))};
}

/// Makes the powers of `layout` ordinary features, about the origin 0.
inline void forget_origins(Layout& layout) {
  for (const Chain& chain : layout.chains) {
    for (Index k = 1; k < chain.features.size(); ++k) layout.features[chain.features[k]].kind = Feature::Kind::given;
  }
  layout.chains.clear();
  layout.origins = 0;
}

inline Feature without_partner(Feature feature) {
  if (feature.is_wave()) feature.kind = Feature::Kind::wave;
  return feature;
}

/// Feature i + j (size of a) is a_i b_j. Sets `keeps_origins`.
inline Layout product_layout(Layout a, Layout b, bool& keeps_origins) {
  // The constant at the foot of a chain must be a single feature, to be multiplied.
  keeps_origins = (a.chains.empty() || a.constant.size() == 1) && (b.chains.empty() || b.constant.size() == 1);
  if (!keeps_origins) {
    forget_origins(a);
    forget_origins(b);
  }
  const auto is_level = [](const Layout& of, Index j) {  // It is 0 or 1.
    const auto holds = [j](const Chain& chain) {
      return std::count(chain.features.begin() + 1, chain.features.end(), j) > 0;
    };
    return of.features[j].kind == Feature::Kind::exact && std::none_of(of.chains.begin(), of.chains.end(), holds);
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
      feature.print = p.print * q.print;
    }
  }
  for (const Index j : b.constant) {
    for (const Index i : a.constant) result.constant.push_back(i + j * a.size);
  }
  List<SparseRow> rows;
  // What one factor has is repeated for each feature of the other.
  const auto repeat = [&](const Layout& own, Index step, Index times, Index other_step) {
    for (Index other = 0; other < times; ++other) {
      for (Chain chain : own.chains) {
        chain.origin += result.origins;
        for (Index& j : chain.features) j = (j == Chain::one ? own.constant[0] : j) * step + other * other_step;
        if (result.constant == index_range(chain.features[0], 1)) chain.features[0] = Chain::one;
        result.chains.push_back(std::move(chain));
      }
    }
    for (const Part& part : own.parts) {
      for (const SparseRow& row : roughness_of(own, part)) {
        for (Index other = 0; other < times; ++other) {
          for (auto& entry : rows.emplace_back(row)) entry.first = entry.first * step + other * other_step;
        }
      }
    }
    result.origins += own.origins;
    for (const Cycle& cycle : own.cycles) result.cycles.push_back(cycle);
    for (const Support& support : own.supports) result.supports.push_back(support);
  };
  repeat(a, 1, b.size, a.size);
  repeat(b, a.size, a.size, 1);
  result.parts[0] = part_with(0, result.size, std::move(rows));
  return result;
}

/// The features `kept`, which are in rising order. Sets `keeps_origins`.
inline Layout selected_layout(Layout whole, const List<Index>& kept, bool& keeps_origins) {
  List<Index> places(whole.size, -1);
  for (Index k = 0; k < kept.size(); ++k) places[kept[k]] = k;
  const bool has_constant =
      std::all_of(whole.constant.begin(), whole.constant.end(), [&](Index j) { return places[j] >= 0; });
  const auto is_kept = [&](Index j) { return j == Chain::one ? has_constant : places[j] >= 0; };
  // A power can move to another origin only if all the lower ones are there.
  keeps_origins = std::all_of(whole.chains.begin(), whole.chains.end(), [&](const Chain& chain) {
    return std::is_partitioned(chain.features.begin(), chain.features.end(), is_kept);
  });
  if (!keeps_origins) forget_origins(whole);
  Layout result;
  result.size = kept.size();
  result.origins = whole.origins;
  result.cycles = whole.cycles;
  result.supports = whole.supports;
  for (const Index j : kept) result.features.push_back(without_partner(whole.features[j]));
  for (Index k = 0; has_constant && k < whole.constant.size(); ++k)
    result.constant.push_back(places[whole.constant[k]]);
  for (Chain chain : whole.chains) {
    chain.features.erase(std::partition_point(chain.features.begin(), chain.features.end(), is_kept),
                         chain.features.end());
    for (Index& j : chain.features) j = j == Chain::one ? j : places[j];
    if (chain.features.size() > 1) result.chains.push_back(std::move(chain));
  }
  const auto before = [&](Index j) { return std::lower_bound(kept.begin(), kept.end(), j) - kept.begin(); };
  for (const Part& part : whole.parts) {
    List<SparseRow> rows = roughness_of(whole, part);
    for (SparseRow& row : rows) {
      row.erase(std::remove_if(row.begin(), row.end(), [&](const auto& entry) { return places[entry.first] < 0; }),
                row.end());
      for (auto& entry : row) entry.first = places[entry.first] - before(part.first);
    }
    result.parts.push_back(
        part_with(before(part.first), before(part.first + part.size) - before(part.first), std::move(rows)));
  }
  return result;
}

}  // namespace bayeslin::detail
