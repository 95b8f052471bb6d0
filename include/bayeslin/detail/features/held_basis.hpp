// A basis behind a pointer, with its type erased.
#pragma once

#include <memory>
#include <type_traits>
#include <utility>

#include "bayeslin/detail/features/jet_sink.hpp"
#include "bayeslin/detail/features/point_features.hpp"

namespace bayeslin::detail {

/// Its address stands for the type `T`, with no need of RTTI.
template <class T>
inline char type_tag = 0;

/// A function that sends the features of an erased basis to a `Sink`.
template <class Sink>
struct Expansion {
  using Inputs = FunctionRef<typename Sink::Value(Index)>;

  template <class Basis>
  static void send(const void* basis, Inputs inputs, Sink& sink) {
    expand(*static_cast<const Basis*>(basis), inputs, sink);
  }

  void (*call)(const void* basis, Inputs inputs, Sink& sink);
};

template <class Basis, class Sink>
constexpr Expansion<Sink> expansion() {
  return {&Expansion<Sink>::template send<Basis>};
}

template <class... Sinks>
struct Expansions : Expansion<Sinks>... {
  template <class Basis>
  static constexpr Expansions of() {
    return {expansion<Basis, Sinks>()...};
  }
};

/// Those for every sink that the library uses. A float basis works in double on inputs that are not float.
template <class S, class T = AtLeastDouble<S>, class... More>
using ExpansionsIn =
    Expansions<BlockSink<S, T, true>, BlockSink<S, T, false>, PointSink<S, T>, QuietSink<S, T>, JetSink<S>, More...>;
template <class S>
using AllExpansions =
    std::conditional_t<std::is_same_v<S, float>, ExpansionsIn<S, double, BlockSink<S, S, false>, PointSink<S, S>>,
                       ExpansionsIn<S>>;

template <class Scalar>
struct HeldBasis {
  std::shared_ptr<const void> basis;
  const void* type;
  Index size;
  Index input_size;
  AllExpansions<Scalar> expansions;
  Layout (*layout)(const void* basis, Variables inputs);
  Names (*names)(const void* basis, const Names& inputs);
  HeldBasis (*granted)(const void* basis, const Request* parts);

  template <class Basis>
  static HeldBasis of(Basis given) {
    const auto shared = std::make_shared<const Basis>(std::move(given));
    return {shared,
            &type_tag<Basis>,
            shared->size(),
            shared->input_size(),
            AllExpansions<Scalar>::template of<Basis>(),
            [](const void* self, Variables inputs) { return layout_of(*static_cast<const Basis*>(self), inputs); },
            [](const void* self, const Names& inputs) { return names_of(*static_cast<const Basis*>(self), inputs); },
            [](const void* self, const Request* parts) {
              Basis copy = *static_cast<const Basis*>(self);
              grant(copy, parts);
              return of(std::move(copy));
            }};
  }
};

}  // namespace bayeslin::detail
