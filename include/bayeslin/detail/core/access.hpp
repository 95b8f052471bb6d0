// The one friend of the public classes, through which the library's own parts reach each other.
#pragma once

#include <array>
#include <type_traits>
#include <utility>

#include "bayeslin/detail/core/owned.hpp"

namespace bayeslin::detail {

struct Access {
  /// Calls a private constructor.
  template <class T, class... Args>
  static T make(Args&&... args) {
    return T(std::forward<Args>(args)...);
  }

  /// The private `state_` of an object, to read.
  template <class T>
  static const auto& state(const T& object) {
    return contents(object.state_);
  }

  /// The same, moved out of an object that is no longer needed.
  template <class T>
  static auto take(T& object) {
    return std::move(contents(object.state_));
  }

  /// Those of a prediction: of the curve, of the noise, and of both.
  template <class Prediction>
  static auto scatters(const Prediction& given) {
    return std::array{given.curve_, given.noise_, given.both_};
  }

  // What a built-in basis does in private.

  template <class Basis, class Inputs, class Sink>
  static void expand(const Basis& basis, const Inputs& inputs, Sink& sink) {
    basis.expand(inputs, sink);
  }

  template <class Basis, class Variables>
  static auto layout(const Basis& basis, const Variables& inputs) {
    return basis.layout(inputs);
  }

  template <class Basis, class Names>
  static auto name_features(const Basis& basis, const Names& inputs) {
    return basis.name_features(inputs);
  }

  template <class Basis>
  static auto loosened(const Basis& basis) {
    return basis.loosened();
  }

  template <class Basis, class Request>
  static void grant(Basis& basis, const Request* parts) {
    basis.grant(parts);
  }

  /// The terms of a model's noise, which may be null, with this kind added.
  template <class Noise, class Terms>
  static auto noise_with(const Terms* terms, const Noise& noise) {
    return noise.added_to(terms);
  }
};

template <class T>
using StateOf = std::decay_t<decltype(Access::state(std::declval<T&>()))>;

}  // namespace bayeslin::detail
