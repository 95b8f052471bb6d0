/// @file
/// A basis with some of its features left out.
#pragma once

#include <utility>
#include <vector>

#include "bayeslin/detail/features/basis.hpp"
#include "bayeslin/detail/features/combined.hpp"

namespace bayeslin {

/// The type that `select_features` returns.
template <class Basis>
class SelectedFeatures : public detail::BasisInterface<SelectedFeatures<Basis>, detail::ScalarOf<Basis>, Eigen::Dynamic,
                                                       detail::BasisTraits<detail::may_span_constant<Basis>()>> {
 public:
  /// The features `indices` of `basis`.
  SelectedFeatures(Basis basis, std::vector<Index> indices) : state_(State{std::move(basis), std::move(indices)}) {
    const char* where = "select_features";
    const auto& [whole, kept] = *state_;
    detail::check_dimension(where, "the number of indices", kept.size());
    for (Index k = 0; k < kept.size(); ++k) {
      if (kept[k] <= (k > 0 ? kept[k - 1] : -1) || kept[k] >= whole.size())
        detail::refuse_shape(
            where, {"indices(", k, ") is ", kept[k], ", but they must rise, from 0 to ", whole.size() - 1, " at most"});
      recipe_.pairs.push_back({kept[k], detail::Combination::alone});
    }
    recipe_.sent = whole.size() + detail::spare_features<Basis>();
    arrange();
  }

  /// The number of features.
  [[nodiscard]] Index size() const { return state_->indices.size(); }
  /// The number of inputs.
  [[nodiscard]] Index input_size() const { return state_->basis.input_size(); }

 private:
  friend detail::Access;

  void arrange() {
    detail::Layout layout = detail::layout_of(state_->basis);
    recipe_.origins = layout.origins;
    detail::selected_layout(std::move(layout), state_->indices, borrowers_, recipe_.kept_origins);
  }

  void grant(const detail::Request* parts) {
    const auto asked = [parts](Index k) { return parts[k] == detail::Request::borrow; };
    for (Index k = 0, count = detail::layout_of(state_->basis).parts.size(); k < count; ++k) {
      if (asked(k)) borrowers_.push_back(k);
    }
    detail::pass_on_borrowing(state_->basis, asked);
    arrange();
  }

  template <class Inputs, class Sink>
  void expand(const Inputs& inputs, Sink& sink) const {
    sink.combine(recipe_, [&] { detail::expand(state_->basis, inputs, sink); });
  }

  [[nodiscard]] detail::Layout layout(detail::Variables inputs) const {
    detail::List<Index> kept_origins;
    return detail::selected_layout(detail::layout_of(state_->basis, inputs), state_->indices, borrowers_, kept_origins);
  }

  [[nodiscard]] detail::Names name_features(const detail::Names& inputs) const {
    const detail::Names all = detail::names_of(state_->basis, inputs);
    detail::Names names;
    for (const Index j : state_->indices) names.push_back(all.data()[j]);
    return names;
  }

  struct State {
    Basis basis;
    detail::List<Index> indices;
  };
  detail::Owned<State> state_;
  detail::Combination recipe_;
  detail::List<Index> borrowers_;  // The parts whose powers stand on features of another basis.
};

/// Only the features `indices` of `basis`, as if the other coefficients were 0. A polynomial that lacks a lower power
/// is fitted about the origin 0, since any other would change its meaning; but the constant may come from another part.
/// @throws std::invalid_argument unless the indices are in range and in rising order.
template <class Basis>
[[nodiscard]] SelectedFeatures<Basis> select_features(Basis basis, std::vector<Index> indices) {
  return SelectedFeatures<Basis>(std::move(basis), std::move(indices));
}

}  // namespace bayeslin
