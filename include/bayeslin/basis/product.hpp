/// @file
/// Every product of a feature of one basis with a feature of another.
#pragma once

#include <string>
#include <type_traits>
#include <utility>

#include "bayeslin/detail/features/basis.hpp"
#include "bayeslin/detail/features/combined.hpp"

namespace bayeslin {

/// The type that `product` returns.
template <class First, class Second>
class Product : public detail::BasisInterface<
                    Product<First, Second>, detail::ScalarOf<First>, Eigen::Dynamic,
                    detail::BasisTraits<detail::may_span_constant<First>() && detail::may_span_constant<Second>()>> {
  static_assert(std::is_same_v<typename First::Scalar, typename Second::Scalar>,
                "product: both bases must have the same scalar type");

 public:
  /// Of two bases that take the same inputs.
  Product(First first, Second second) : state_(State{std::move(first), std::move(second)}) {
    const auto& [a, b] = *state_;
    if (a.input_size() != b.input_size()) {
      detail::refuse_shape("product", {"the bases take ", a.input_size(), " and ", b.input_size(),
                                       " inputs; give each its columns with select_columns"});
    }
    detail::check_dimension("product", "the number of features",
                            (std::min)(a.size(), max_features + 1) * (std::min)(b.size(), max_features + 1));
    recipe_.sent = a.size() + b.size() + (std::max)(detail::spare_features<First>(), detail::spare_features<Second>());
    for (Index j = 0; j < size(); ++j) recipe_.pairs.push_back({j % a.size(), a.size() + j / a.size()});
    detail::product_layout(detail::layout_of(a), detail::layout_of(b), recipe_.keeps_origins);
  }

  /// The number of features.
  [[nodiscard]] Index size() const { return state_->first.size() * state_->second.size(); }
  /// The number of inputs.
  [[nodiscard]] Index input_size() const { return state_->first.input_size(); }

 private:
  friend detail::Access;

  template <class Inputs, class Sink>
  void expand(const Inputs& inputs, Sink& sink) const {
    sink.combine(recipe_, [&] {
      detail::expand(state_->first, inputs, sink);
      detail::expand(state_->second, inputs, sink);
    });
  }

  [[nodiscard]] detail::Layout layout(detail::Variables inputs) const {
    bool keeps_origins = true;
    return detail::product_layout(detail::layout_of(state_->first, inputs), detail::layout_of(state_->second, inputs),
                                  keeps_origins);
  }

  [[nodiscard]] detail::Names name_features(const detail::Names& inputs) const {
    const detail::Names firsts = detail::names_of(state_->first, inputs);
    detail::Names names;
    for (const std::string& b : detail::names_of(state_->second, inputs)) {
      for (const std::string& a : firsts) names.push_back(a == "1" ? b : b == "1" ? a : detail::join({a, ":", b}));
    }
    return names;
  }

  struct State {
    First first;
    Second second;
  };
  detail::Owned<State> state_;
  detail::Combination recipe_;
};

/// Each feature of `a` times each of `b`, with those of `a` changing fastest. If both have a constant, it includes both
/// bases and all their interactions, as `a * b` does in R.
///
/// With a `Categorical` it gives a curve for each level, and with two splines a smooth surface. Its natural prior is
/// that of each factor along its own direction, with one scale for both.
template <class First, class Second>
[[nodiscard]] Product<First, Second> product(First a, Second b) {
  return Product<First, Second>(std::move(a), std::move(b));
}

}  // namespace bayeslin
