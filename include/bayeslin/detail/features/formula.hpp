// How a built-in basis computes its features: by formulas that it sends to a sink, for a block or for one point.
//
// A built-in basis has one `expand(inputs, sink)`, which serves both. `inputs(k)` is a `Sink::Value`, and the basis
// calls
//   sink.one()                  for the constant feature,
//   sink.pass(value)            for a value as it is,
//   sink.map(formula, inputs)   for features that a formula computes,
//   sink.map_band(formula, inputs)   the same, if `formula.packed()` can give them as the columns of a `Band`,
//   sink.feature(j)             for one that it has sent, as an input of a formula,
//   sink.drop(j)                to take out a feature that it has sent,
//   sink.combine(recipe, send)  for products of the features that `send()` sends, in place of those.
// A formula has `inputs` and `outputs` counts and a call operator that takes `lanes`: it reads `lanes.input(k)`, and
// writes `lanes.put(j, number)`, for a pack of rows at a time. If it is `monomial`, its inputs come less their origins,
// and in a fit as double-double. If it derives from `InDouble`, float data reach it as packs of double.
//
// The same call on a `Jet` gives the slopes. For integrals, a formula that is not a polynomial also has
// `reach(inputs)`: how far the point can go while each feature is a polynomial times something that turns by a radian
// or two.
#pragma once

#include <algorithm>
#include <type_traits>
#include <utility>

#include "bayeslin/core/types.hpp"
#include "bayeslin/detail/core/list.hpp"
#include "bayeslin/detail/features/jet.hpp"

namespace bayeslin::detail {

struct InDouble {};

/// Which products of some features to keep.
struct Combination {
  static constexpr Index alone = -1;

  Index sent = 0;                       // The features, and any that are sent only to be dropped.
  List<std::pair<Index, Index>> pairs;  // The factors of each product. The second may be `alone`.
  Index origins = 0;                    // Those that the sent features take,
  List<Index> kept_origins;             // and those of them that the products can follow. The others are 0.

  /// Gives the sent features their origins, from those of the products.
  void scatter(const double* outer, double* inner) const {
    std::fill_n(inner, origins, 0.0);
    for (Index k = 0; k < kept_origins.size(); ++k) inner[kept_origins[k]] = outer[k];
  }

  /// The other way.
  void gather(const double* inner, double* outer) const {
    for (Index k = 0; k < kept_origins.size(); ++k) outer[k] = inner[kept_origins[k]];
  }
};

/// The type in which a formula computes on data of type `T`.
template <class Formula, class T>
using Working = std::conditional_t<std::is_base_of_v<InDouble, Formula>, AtLeastDouble<T>, T>;

/// A pack of rows. Feature j is `out_step` j places on from `out`, and its low word `low_gap` more.
template <class P, bool LowWords, class Source, class Stored = typename P::Scalar>
struct Lanes {
  using Pack = P;
  using Scalar = typename P::Scalar;
  using Number = std::conditional_t<LowWords, Wide<P>, P>;

  Source source;
  const double* origins;  // Null for none.
  Stored* out;
  Index out_step;
  Index low_gap = 0;

  [[nodiscard]] BAYESLIN_INLINE Number input(Index k) const {
    const P x = source.template load<P>(k);
    if constexpr (LowWords) {
      return two_sum(x, P::all(origins != nullptr ? static_cast<Scalar>(-origins[k]) : 0));
    } else {
      return origins != nullptr ? opaque(x - P::all(static_cast<Scalar>(origins[k]))) : x;
    }
  }

  BAYESLIN_INLINE void put(Index j, const Number& value) const {
    if constexpr (LowWords) {
      value.hi.store(out + j * out_step);
      value.lo.store(out + j * out_step + low_gap);
    } else {
      value.store(out + j * out_step);
    }
  }

  /// A feature that was put before.
  [[nodiscard]] BAYESLIN_INLINE Number get(Index j) const {
    if constexpr (LowWords) {
      return {P::load(out + j * out_step), P::load(out + j * out_step + low_gap)};
    } else {
      return P::load(out + j * out_step);
    }
  }
};

}  // namespace bayeslin::detail
