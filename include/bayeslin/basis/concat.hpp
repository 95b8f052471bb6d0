// The features of several bases, side by side.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "bayeslin/detail/features/basis.hpp"

namespace bayeslin {
namespace detail {

template <class... Parts>
inline constexpr int constant_parts = (int{spans_constant<Parts>()} + ...);

/// How many of the parts lose their constant: all that have one, but the first.
template <class... Parts>
inline constexpr int repeated_constants = std::max(constant_parts<Parts...> - 1, 0);

template <class... Parts>
inline constexpr int concat_size = ((Parts::SizeAtCompileTime == Eigen::Dynamic) || ...)
                                       ? Eigen::Dynamic
                                       : (Parts::SizeAtCompileTime + ...) - repeated_constants<Parts...>;

/// A repeated constant is dropped as soon as its part is sent, so there is at most one at a time.
template <class... Parts>
inline constexpr int concat_spare = std::max({spare_features<Parts>()...}) + std::min(repeated_constants<Parts...>, 1);

template <class... Parts>
using ConcatTraits = BasisTraits<constant_parts<Parts...> != 0, concat_spare<Parts...>>;

}  // namespace detail

/// The type that `concat` returns.
template <class First, class... Rest>
class Concat
    : public detail::BasisInterface<Concat<First, Rest...>, typename First::Scalar, detail::concat_size<First, Rest...>,
                                    detail::ConcatTraits<First, Rest...>> {
  static_assert((std::is_same_v<typename First::Scalar, typename Rest::Scalar> && ...),
                "concat: all parts must have the same scalar type");

 public:
  /// The features of each part in turn.
  explicit Concat(First first, Rest... rest) : state_{{std::move(first), std::move(rest)...}} {
    bool has_constant = false;
    for_each_part([&](const auto& part, std::size_t k) {
      const detail::Layout own = detail::layout_of(part);
      if (part.input_size() != input_size()) {
        detail::refuse_shape("concat",
                             {"part ", k, " takes ", part.input_size(), " input", detail::plural(part.input_size()),
                              " but part 0 takes ", input_size(), "; give each part its columns with select_columns"});
      }
      dropped_[k] = has_constant && !own.constant.empty() ? size_ + own.constant[0] : -1;
      size_ += own.size - (dropped_[k] >= 0 ? 1 : 0);
      has_constant = has_constant || !own.constant.empty();
    });
    detail::check_dimension("concat", "the number of features", size_);
  }

  /// The number of features.
  [[nodiscard]] Index size() const { return detail::known_size<Concat::SizeAtCompileTime>(size_); }
  /// The number of inputs.
  [[nodiscard]] Index input_size() const { return std::get<0>(state_.parts).input_size(); }

 private:
  friend detail::Access;

  template <class Visit>
  void for_each_part(const Visit& visit) const {
    std::size_t k = 0;
    std::apply([&](const auto&... part) { (visit(part, k++), ...); }, state_.parts);
  }

  template <class Inputs, class Sink>
  void expand(const Inputs& inputs, Sink& sink) const {
    const Index start = sink.position();
    for_each_part([&](const auto& part, std::size_t k) {
      detail::expand(part, inputs, sink);
      if (detail::repeated_constants<First, Rest...> != 0 && dropped_[k] >= 0) sink.drop(start + dropped_[k]);
    });
  }

  [[nodiscard]] detail::Layout layout(detail::Variables inputs) const {
    detail::Layout layout;
    for_each_part([&](const auto& part, std::size_t /*k*/) { layout.append(detail::layout_of(part, inputs)); });
    return layout;
  }

  [[nodiscard]] detail::Names name_features(const detail::Names& inputs) const {
    detail::Names names;
    for_each_part([&](const auto& part, std::size_t k) {
      const detail::Names own = detail::names_of(part, inputs);
      names.insert(names.end(), own.begin(), own.end());
      if (dropped_[k] >= 0) names.erase(names.begin() + dropped_[k]);
    });
    return names;
  }

  struct State {
    std::tuple<First, Rest...> parts;
  } state_;
  Index size_ = 0;
  std::array<Index, 1 + sizeof...(Rest)> dropped_{};  // Where each part's repeated constant would stand, or -1.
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
