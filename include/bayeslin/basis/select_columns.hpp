// A basis that reads only some columns of a wider input.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "bayeslin/detail/features/basis.hpp"

namespace bayeslin {

/// The type that `select_columns` returns.
template <class Basis>
class SelectedColumns : public detail::BasisInterface<SelectedColumns<Basis>, detail::ScalarOf<Basis>,
                                                      Basis::SizeAtCompileTime, detail::TraitsOf<Basis>> {
 public:
  /// Input k of `basis` is column `indices[k]` of the `input_count` that this basis takes.
  SelectedColumns(Basis basis, std::vector<Index> indices, Index input_count)
      : state_(State{std::move(basis), std::move(indices), input_count}) {
    const char* where = "select_columns";
    detail::check_at_least(where, "input_count", input_count, 1);
    if (state_->indices.size() != state_->basis.input_size()) {
      detail::refuse_shape(where, {"the number of indices is ", state_->indices.size(), " but the basis takes ",
                                   state_->basis.input_size(), " input", detail::plural(state_->basis.input_size())});
    }
    detail::List<Index> sorted = state_->indices;
    std::sort(sorted.begin(), sorted.end());
    for (Index k = 0; k < sorted.size(); ++k) {
      if (sorted[k] < 0 || sorted[k] >= input_count) {
        detail::refuse_shape(where, {"an index is ", sorted[k], " but the columns are 0 to ", input_count - 1});
      }
      if (k > 0 && sorted[k] == sorted[k - 1]) detail::refuse_shape(where, {"column ", sorted[k], " is chosen twice"});
    }
  }

  /// The number of features.
  [[nodiscard]] Index size() const { return state_->basis.size(); }
  /// The number of inputs, chosen or not.
  [[nodiscard]] Index input_size() const { return state_->input_count; }

 private:
  friend detail::Access;

  void grant(const detail::Request* parts) { detail::grant(state_->basis, parts); }

  template <class Inputs, class Sink>
  void expand(const Inputs& inputs, Sink& sink) const {
    const auto chosen = [&](Index k) { return inputs(state_->indices[k]); };
    detail::expand(state_->basis, chosen, sink);
  }

  [[nodiscard]] detail::Layout layout(detail::Variables inputs) const {
    return detail::layout_of(state_->basis, [&](Index k) { return inputs(state_->indices[k]); });
  }

  [[nodiscard]] detail::Names name_features(const detail::Names& inputs) const {
    detail::Names chosen;
    for (const Index k : state_->indices) chosen.push_back(inputs.data()[k]);
    return detail::names_of(state_->basis, chosen);
  }

  struct State {
    Basis basis;
    detail::List<Index> indices;
    Index input_count;
  };
  detail::Owned<State> state_;
};

/// `basis` on the columns `indices`, in that order, of an input with `input_count` columns. The others may hold
/// anything, even NaN. With `concat`, it makes an additive model.
/// @throws std::invalid_argument unless there is one index for each input of `basis`, each in range and none twice.
template <class Basis>
[[nodiscard]] SelectedColumns<Basis> select_columns(Basis basis, std::vector<Index> indices, Index input_count) {
  return SelectedColumns<Basis>(std::move(basis), std::move(indices), input_count);
}

}  // namespace bayeslin
