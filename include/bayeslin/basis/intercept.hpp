// A constant feature before those of another basis.
#pragma once

#include <utility>

#include "bayeslin/detail/features/basis.hpp"

namespace bayeslin {

/// The type that `with_intercept` returns.
template <class Basis>
class WithIntercept : public detail::BasisInterface<
                          WithIntercept<Basis>, detail::ScalarOf<Basis>,
                          detail::add_sizes(Basis::SizeAtCompileTime, detail::may_span_constant<Basis>() ? 0 : 1),
                          detail::BasisTraits<true, detail::spare_features<Basis>(), detail::is_unshrunk<Basis>()>> {
 public:
  /// 1, then the features of `basis`.
  explicit WithIntercept(Basis basis) : state_(std::move(basis)) {
    if constexpr (asks) lacks_constant_ = detail::layout_of(state_).constant.empty();
    detail::check_dimension("with_intercept", "the number of features", size(), Eigen::Dynamic, max_wide_features);
    if constexpr (asks) {
      detail::share_feet(layout([](Index k) { return detail::Variable{k}; }),
                         [this](const detail::Request* requests) { grant(requests); });
    }
  }

  /// The number of features.
  [[nodiscard]] Index size() const { return state_.size() + (adds() ? 1 : 0); }
  /// The number of inputs.
  [[nodiscard]] Index input_size() const { return state_.input_size(); }

 private:
  friend detail::Access;
  static constexpr bool asks = detail::may_span_constant<Basis>() && Basis::SizeAtCompileTime == Eigen::Dynamic;

  [[nodiscard]] bool adds() const { return asks ? lacks_constant_ : !detail::may_span_constant<Basis>(); }

  void grant(const detail::Request* parts) { detail::grant(state_, parts); }

  template <class Inputs, class Sink>
  void expand(const Inputs& inputs, Sink& sink) const {
    if (adds()) sink.one();
    detail::expand(state_, inputs, sink);
  }

  [[nodiscard]] detail::Layout layout(detail::Variables inputs) const {
    detail::Layout inner = detail::layout_of(state_, inputs);
    if (!adds()) return inner;
    detail::Layout layout;
    layout.size = 1;
    layout.features.push_back(detail::Feature::exact());
    layout.constant.push_back(0);
    layout.append(inner);
    // Before several parts, or one that is made of others and has a prior of its own, the intercept is in none.
    detail::Part& part = layout.parts[0];
    if (layout.parts.size() == 1 &&
        (part.prior == detail::NaturalPrior::flat || (!part.factors && part.places.empty())))
      part.move(0, size(), [](Index j) { return j; });
    return layout;
  }

  [[nodiscard]] detail::Names name_features(const detail::Names& inputs) const {
    detail::Names names = detail::names_of(state_, inputs);
    if (adds()) names.insert(names.begin(), "1");
    return names;
  }

  Basis state_;
  bool lacks_constant_ = false;
};

/// 1, then the features of `basis`. A basis that already spans the constant, as a polynomial does, gains nothing.
template <class Basis>
[[nodiscard]] WithIntercept<Basis> with_intercept(Basis basis) {
  return WithIntercept<Basis>(std::move(basis));
}

}  // namespace bayeslin
