// The features of one input: a number, or a vector.
#pragma once

#include <type_traits>

#include "bayeslin/detail/features/basis.hpp"
#include "bayeslin/detail/features/point_sink.hpp"

namespace bayeslin::detail {

/// Room for the features of one point; on the stack if the size is fixed.
template <class Basis, class T = AtLeastDouble<typename Basis::Scalar>>
struct PointFeatures : Workspace<T, (Basis::SizeAtCompileTime == Eigen::Dynamic ? 64 : Basis::SizeAtCompileTime) +
                                        spare_features<Basis>()> {
  explicit PointFeatures(const Basis& basis) : PointFeatures::Workspace(basis.size() + spare_features<Basis>()) {}
};

/// The type of the entries of an input.
template <class Input, class = void>
struct EntryOf {
  using Type = Input;
};
template <class Input>
struct EntryOf<Input, std::void_t<typename Input::Scalar>> {
  using Type = typename Input::Scalar;
};

/// Sends `sink` the features of `x`, whose size has been checked.
template <class Basis, class Input, class Sink>
BAYESLIN_INLINE void expand_input(const Basis& basis, const Input& x, Sink& sink) {
  using T = typename Sink::Value;
  if constexpr (std::is_arithmetic_v<Input>) {
    const auto input = [&x](Index /*k*/) { return static_cast<T>(x); };
    expand(basis, input, sink);
  } else {
    const auto& point = sliceable(x);
    const auto input = [&point](Index k) { return static_cast<T>(entry(point, k)); };
    expand(basis, input, sink);
  }
}

/// Writes the features of `x`. False if an input was found not to be finite.
template <class Basis, class Input, class T>
BAYESLIN_INLINE bool expand_point(Where where, const Basis& basis, const Input& x, const double* origins, T* features) {
  if constexpr (std::is_arithmetic_v<Input>) {
    if (basis.input_size() != 1)
      refuse_shape(where, {"x is one number but the basis takes ", basis.input_size(), " inputs"});
  } else {
    check_vector(where, "x", x, basis.input_size());
  }
  PointSink<typename Basis::Scalar, T> sink(where, features, origins);
  expand_input(basis, x, sink);
  return sink.clean();
}

}  // namespace bayeslin::detail
