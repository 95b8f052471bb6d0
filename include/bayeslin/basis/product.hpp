/// @file
/// Every product of a feature of one basis with a feature of another.
#pragma once

#include <string>
#include <type_traits>
#include <utility>

#include "bayeslin/basis/polynomial.hpp"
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
    arrange();
  }

  /// The number of features.
  [[nodiscard]] Index size() const { return state_->first.size() * state_->second.size(); }
  /// The number of inputs.
  [[nodiscard]] Index input_size() const { return state_->first.input_size(); }

 private:
  friend detail::Access;

  /// Each factor sends its features, and then those of them that are centred once more, less their origins.
  void arrange() {
    recipe_ = {};
    const auto sent_by = [this](detail::Layout layout, detail::List<Index>& centred) {
      centred = detail::centre_plain_features(layout, borrows_);
      detail::List<Index> places = detail::index_range(recipe_.sent, layout.size);
      recipe_.sent += layout.size;
      for (const Index j : centred) places[j] = recipe_.sent++;
      recipe_.origins += layout.origins;
      return places;
    };
    const detail::List<Index> firsts = sent_by(detail::layout_of(state_->first), first_centred_);
    for (const Index j : sent_by(detail::layout_of(state_->second), second_centred_)) {
      for (const Index i : firsts) recipe_.pairs.push_back({i, j});
    }
    recipe_.sent += (std::max)(detail::spare_features<First>(), detail::spare_features<Second>());
    recipe_.kept_origins = detail::index_range(0, recipe_.origins);
  }

  void grant(const detail::Request* parts) {
    if (*parts != detail::Request::borrow) return;
    const auto all = [](Index /*part*/) { return true; };
    detail::pass_on_borrowing(state_->first, all);
    detail::pass_on_borrowing(state_->second, all);
    borrows_ = true;
    arrange();
  }

  template <class Inputs, class Sink>
  void expand(const Inputs& inputs, Sink& sink) const {
    const auto send = [&](const auto& factor, const detail::List<Index>& centred) {
      const Index start = sink.position();
      detail::expand(factor, inputs, sink);
      for (const Index j : centred)
        sink.map(detail::Powers{1}, [value = sink.feature(start + j)](Index /*k*/) { return value; });
    };
    sink.combine(recipe_, [&] {
      send(state_->first, first_centred_);
      send(state_->second, second_centred_);
    });
  }

  [[nodiscard]] detail::Layout layout(detail::Variables inputs) const {
    return detail::product_layout(detail::layout_of(state_->first, inputs), detail::layout_of(state_->second, inputs),
                                  borrows_);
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
  detail::List<Index> first_centred_;
  detail::List<Index> second_centred_;
  bool borrows_ = false;
};

/// Each feature of `a` times each of `b`, with those of `a` changing fastest. If both have a constant, it includes both
/// bases and all their interactions, as `a * b` does in R.
///
/// With a `Categorical` it gives a curve for each level, and with two splines a smooth surface. Its natural prior is
/// that of each factor along its own direction, with a scale for each.
template <class First, class Second>
[[nodiscard]] Product<First, Second> product(First a, Second b) {
  return Product<First, Second>(std::move(a), std::move(b));
}

}  // namespace bayeslin
