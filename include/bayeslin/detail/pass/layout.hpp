// What the sums and the solver need to know about a basis, with its type erased.
#pragma once

#include <memory>
#include <utility>

#include "bayeslin/detail/core/list.hpp"
#include "bayeslin/detail/kernels/block.hpp"
#include "bayeslin/detail/kernels/wide.hpp"
#include "bayeslin/detail/pass/feature.hpp"

namespace bayeslin::detail {

class BlockSums;

/// Features g, g x, g x^2, ... for one input x. A fit works with g (x - origin)^k instead, which spans the same.
struct Chain {
  /// Stands for the constant 1, whichever features supply it.
  static constexpr Index one = -1;

  Index origin;
  List<Index> features;
  Real offset = 0;  // That of x as a `Variable`.

  friend bool operator==(const Chain& a, const Chain& b) { return a.origin == b.origin && a.features == b.features; }
};

/// The features that one part of a `concat` supplies.
struct Part {
  Index first;
  Index size;
  Index dropped = -1;     // Its own index of the constant feature that it lost to an earlier part, if it did.
  bool periodic = false;  // Its last feature is a neighbour of its first.
};

/// An input that sines and cosines turn with: once in each `period` of this column of the caller's matrix.
struct Cycle {
  Index column;
  Real period;
};

struct Layout {
  Index size = 0;
  List<Feature> features;
  List<Cycle> cycles;
  List<Index> constant;  // Features that sum to 1: an intercept, or all of a B-spline basis.
  Index origins = 0;
  List<Chain> chains;
  List<Part> parts;
  /// Makes the accumulator for blocks with a `Band`. Only a basis that can send one sets it, and so compiles it.
  std::unique_ptr<BlockSums> (*banded_sums)(const Block<double>& sample, Column<double> root) = nullptr;

  /// One part, of features that are all like `feature`.
  static Layout plain(Index size, const Feature& feature = {}) {
    Layout layout;
    layout.size = size;
    layout.features = List<Feature>(size, feature);
    layout.parts.push_back({0, size});
    return layout;
  }

  /// Adds the features of `next`. If both span the constant, `next` loses the first feature that supplies it.
  void append(Layout next) {
    const Index dropped = constant.empty() || next.constant.empty() ? -1 : next.constant[0];
    const auto moved = [&](Index j) { return j == Chain::one ? j : size + j - (dropped >= 0 && j > dropped ? 1 : 0); };
    if (constant.empty()) {
      for (const Index j : next.constant) constant.push_back(moved(j));
    }
    if (dropped >= 0) next.features.erase(next.features.begin() + dropped);
    for (const Feature& feature : next.features) features.push_back(feature);
    for (const Cycle& cycle : next.cycles) cycles.push_back(cycle);
    for (Chain& chain : next.chains) {
      chain.origin += origins;
      for (Index& j : chain.features) j = moved(j);
      chains.push_back(std::move(chain));
    }
    for (Part part : next.parts) {
      if (dropped >= part.first && dropped < part.first + part.size) {
        part.dropped = dropped - part.first;
        --part.size;
      }
      part.first = moved(part.first);
      parts.push_back(part);
    }
    if (next.banded_sums != nullptr) banded_sums = next.banded_sums;
    origins += next.origins;
    size += next.size - (dropped >= 0 ? 1 : 0);
  }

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

  /// The steps that turn features about the origins `from` into features about `to`: Horner's Taylor shift.
  [[nodiscard]] List<Step> steps(const List<double>& from, const List<double>& to) const {
    List<Step> result;
    for (const Chain& chain : chains) {
      const DoubleDouble delta = widen(from[chain.origin]) - widen(to[chain.origin]);
      const Index degree = delta.hi.v == 0 ? 0 : chain.features.size() - 1;
      for (Index pass = 1; pass <= degree; ++pass) {
        for (Index k = degree; k >= pass; --k) {
          if (chain.features[k - 1] != Chain::one) {
            result.push_back({chain.features[k], delta, chain.features[k - 1]});
          } else {
            for (const Index source : constant) result.push_back({chain.features[k], delta, source});
          }
        }
      }
    }
    return result;
  }
};

}  // namespace bayeslin::detail
