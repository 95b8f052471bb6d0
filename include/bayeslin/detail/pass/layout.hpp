// What the sums and the solver need to know about a basis, with its type erased.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>

#include "bayeslin/detail/core/error.hpp"
#include "bayeslin/detail/core/function_ref.hpp"
#include "bayeslin/detail/core/list.hpp"
#include "bayeslin/detail/kernels/block.hpp"
#include "bayeslin/detail/kernels/wide_matrix.hpp"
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

/// The prior that suits a part when the user gives none.
enum class NaturalPrior {
  flat,       // Each feature is a term in its own right.
  smooth,     // Neighbouring coefficients are alike: second differences.
  isotropic,  // Many features of one natural size share the work.
  given,      // By the `roughness` of its part.
};

/// A combination of coefficients: the index and the factor of each.
using SparseRow = List<std::pair<Index, Real>>;

/// The features that one part of a `concat` supplies.
struct Part {
  Index first;
  Index size;
  Index dropped = -1;     // Its own index of the constant feature that it lost to an earlier part, if it did.
  bool periodic = false;  // Its last feature is a neighbour of its first.
  NaturalPrior prior = NaturalPrior::flat;
  std::shared_ptr<const List<SparseRow>> roughness{};  // What the prior keeps small, by the indices before any drop.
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
  List<Index> constant;  // Features that sum to 1: an intercept, or all of a B-spline basis.
  Index origins = 0;
  List<Chain> chains;
  List<Part> parts;
  int spare = 0;  // The most features that the basis sends to a sink beyond its size, before it drops them.
  /// Makes the accumulator for blocks with a `Band`. Only a basis that can send one sets it, and so compiles it.
  std::unique_ptr<BlockSums> (*banded_sums)(const Block<double>& sample, Column<double> root) = nullptr;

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
    if (chains.empty() != other.chains.empty()) return other.chains.empty();
    Index lead = 0;
    for (Index j = 0; j < size; ++j) lead += Index{features[j].print.known()} - Index{other.features[j].print.known()};
    return lead > 0;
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
    for (const Support& support : next.supports) supports.push_back(support);
    for (Chain& chain : next.chains) {
      if (dropped >= 0 && std::count(chain.features.begin(), chain.features.end(), dropped) > 0)
        refuse_shape(
            "concat",
            {"a product of all the levels, or of a spline, with a polynomial must keep its constant; put it first"});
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
    spare = (std::max)(spare, next.spare + (dropped >= 0 ? 1 : 0));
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

  /// Visits the steps that turn features about the origins `from` into features about `to`, which are Horner's Taylor
  /// shift; or the same steps from last to first. Null stands for origins of 0.
  void for_each_step(const double* from, const double* to, bool reversed, FunctionRef<void(const Step&)> visit) const {
    for (Index c = 0; c < chains.size(); ++c) {
      const Chain& chain = chains[reversed ? chains.size() - 1 - c : c];
      const DoubleDouble delta =
          widen(from != nullptr ? from[chain.origin] : 0) - widen(to != nullptr ? to[chain.origin] : 0);
      const Index degree = delta.hi.v == 0 ? 0 : chain.features.size() - 1;
      for (Index turn = 0; turn < degree; ++turn) {
        const Index lowest = reversed ? degree - turn : turn + 1;
        for (Index place = 0; place <= degree - lowest; ++place) {
          const Index k = reversed ? lowest + place : degree - place;
          if (chain.features[k - 1] != Chain::one) {
            visit({chain.features[k], delta, chain.features[k - 1]});
          } else {
            for (const Index source : constant) visit({chain.features[k], delta, source});
          }
        }
      }
    }
  }

  /// Turns a column of features about `from` into the features about `to`.
  void move_features(WideMatrix& column, const List<double>& from, const List<double>& to) const {
    for_each_step(from.data(), to.data(), false, [&](const Step& step) {
      column.set(step.target, 0, mul_add(step.factor, column(step.source), column(step.target)));
    });
  }

  /// Turns columns of coefficients of the features about `from` into those of the features about `to`.
  void convert(WideMatrix& w, const double* from, const double* to) const {
    for_each_step(to, from, true, [&](const Step& step) {
      for (Index k = 0; k < w.cols(); ++k)
        w.set(step.source, k, mul_add(step.factor, w(step.target, k), w(step.source, k)));
    });
  }

  void convert(WideMatrix& w, const List<double>& from, const List<double>& to) const {
    convert(w, from.data(), to.data());
  }
};

}  // namespace bayeslin::detail
