// The features of several bases, side by side.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "bayeslin/detail/features/side_by_side.hpp"

namespace bayeslin {
namespace detail {

template <class... Parts>
inline constexpr int constant_parts = (int{may_span_constant<Parts>()} + ...);

/// How many of the parts lose their constant: all that have one, but the first.
template <class... Parts>
inline constexpr int repeated_constants = (std::max)(constant_parts<Parts...> - 1, 0);

template <class... Parts>
inline constexpr int concat_size = ((Parts::SizeAtCompileTime == Eigen::Dynamic) || ...)
                                       ? Eigen::Dynamic
                                       : (Parts::SizeAtCompileTime + ...) - repeated_constants<Parts...>;

/// A repeated constant is dropped as soon as its part is sent, so there is at most one at a time.
template <class... Parts>
inline constexpr int concat_spare = (std::max)({spare_features<Parts>()...}) +
                                    (std::min)(repeated_constants<Parts...>, 1);

template <class... Parts>
inline constexpr bool all_unshrunk = (is_unshrunk<Parts>() && ...);

template <class... Parts>
using ConcatTraits = BasisTraits<constant_parts<Parts...> != 0, concat_spare<Parts...>, all_unshrunk<Parts...>>;

}  // namespace detail

/// The type that `concat` returns.
template <class First, class... Rest>
class Concat : public detail::SideBySide<Concat<First, Rest...>, detail::ScalarOf<First>,
                                         detail::concat_size<First, Rest...>, detail::ConcatTraits<First, Rest...>,
                                         std::tuple<First, Rest...>, std::array<Index, 1 + sizeof...(Rest)>> {
  static_assert((std::is_same_v<typename First::Scalar, detail::ScalarOf<Rest>> && ...),
                "concat: all parts must have the same scalar type; write each with it, as in Fourier<float>");

 public:
  /// The features of each part in turn.
  explicit Concat(First first, Rest... rest) : Concat::SideBySide({std::move(first), std::move(rest)...}, {}) {}
};

/// The features of each part in turn. All parts take the same inputs: see `select_columns`.
///
/// If several parts span the constant, each after the first loses the first feature that supplies it, so the model
/// keeps its rank. A part that had nothing else is left with no features, and still counts as a part.
template <class First, class... Rest>
[[nodiscard]] Concat<First, Rest...> concat(First first, Rest... rest) {
  return Concat<First, Rest...>(std::move(first), std::move(rest)...);
}

}  // namespace bayeslin
