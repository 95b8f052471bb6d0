// The one friend of the public classes, through which the library's own parts reach each other.
#pragma once

#include <utility>

#include "bayeslin/detail/core/owned.hpp"

namespace bayeslin::detail {

struct Access {
  /// Calls a private constructor.
  template <class T, class... Args>
  static T make(Args&&... args) {
    return T(std::forward<Args>(args)...);
  }

  /// The private `state_` of an object.
  template <class T>
  static auto& state(T& object) {
    return contents(object.state_);
  }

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

  template <class Fit>
  static auto evidence(const Fit& fit) {
    return fit.evidence();
  }

  template <class Fit>
  static const auto& assumptions(const Fit& fit) {
    return fit.assumptions_;
  }

  template <class Fit>
  static const auto& noise_prior(const Fit& fit) {
    return fit.prior_;
  }

  template <class Fit>
  static const auto& learned_variances(const Fit& fit) {
    return fit.variances_;
  }

  template <class Distribution>
  static const auto& location_scale(const Distribution& distribution) {
    return distribution.map_;
  }

  template <class Model, class Moments>
  static auto solve(const Model& model, Where where, Moments&& moments) {
    return model.solve(where, std::forward<Moments>(moments));
  }
};

}  // namespace bayeslin::detail
