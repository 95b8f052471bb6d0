/// @file
/// A level of its own for each value of an input.
#pragma once

#include <algorithm>
#include <array>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include "bayeslin/detail/core/reals.hpp"
#include "bayeslin/detail/features/basis.hpp"
#include "bayeslin/detail/pass/block_sums.hpp"

#if BAYESLIN_BODIES
#include "bayeslin/detail/pass/banded_accumulator.hpp"
#endif

namespace bayeslin {
namespace detail {

/// 1 for the level of the input, and 0 for the others.
template <class Scalar>
struct Indicators : InDouble {
  static constexpr bool monomial = false;
  static constexpr Index inputs = 1;
  Index outputs;
  const List<std::pair<Scalar, Index>>* sorted;  // Each value, and its place among the levels.
  bool as_band = false;

  /// The formula for the 1, and then its place.
  [[nodiscard]] Indicators packed() const { return {{}, 2, sorted, true}; }

  /// -1 if it is no level.
  [[nodiscard]] Index place_of(Scalar x) const {
    const auto found = std::lower_bound(sorted->begin(), sorted->end(), std::pair<Scalar, Index>(x, 0));
    return found != sorted->end() && found->first == x ? found->second : -1;
  }

  template <class L>
  BAYESLIN_INLINE void operator()(const L& lanes) const {
    using P = typename L::Pack;
    using Stored = std::remove_reference_t<decltype(*lanes.out)>;
    const P x = lanes.input(0);
    for (Index j = 0; j < outputs; ++j) lanes.put(j, P::all(as_band ? 1 : 0));
    for (int k = 0; k < P::lanes; ++k) {
      const Index place = std::max<Index>(place_of(static_cast<Scalar>(x[k])), 0);
      lanes.out[(as_band ? 1 : place) * lanes.out_step + k] = static_cast<Stored>(as_band ? place : 1);
    }
  }

  /// No input can move from its level.
  [[nodiscard]] Real reach(const Jet* x) const { return reach_of(0, x->slope); }
};

}  // namespace detail

/// The constant, and an indicator of each level but the first. The constant's coefficient is then the mean of that
/// reference level, and each other coefficient is a difference from it, as in R. An input that is no level is refused.
template <class Scalar = double>
class Categorical
    : public detail::BasisInterface<Categorical<Scalar>, Scalar, Eigen::Dynamic, detail::BasisTraits<true, 1>> {
 public:
  /// The input is one of these numbers.
  /// @throws std::domain_error if one is repeated, or is not finite.
  explicit Categorical(std::vector<Scalar> levels) : Categorical(State{std::move(levels), {}}) {}

  /// The same from a list in braces.
  Categorical(std::initializer_list<Scalar> levels) : Categorical(std::vector<Scalar>(levels)) {}

  /// The same from an Eigen vector.
  template <class Values, detail::IfData<Values> = 0>
  explicit Categorical(const Values& levels)
      : Categorical(State{detail::entries_of<Scalar>("Categorical", "levels", detail::as_matrix(levels),
                                                     detail::as_matrix(levels).size()),
                          {}}) {}

  /// The input is 0 for the first of these names, 1 for the next, and so on.
  explicit Categorical(const std::vector<std::string>& names)
      : Categorical(State{counting(static_cast<Index>(names.size())), names}) {}

  /// The same from a list in braces.
  Categorical(std::initializer_list<const char*> names)
      : Categorical(std::vector<std::string>(names.begin(), names.end())) {}

  /// The input is 0 to `count` - 1.
  explicit Categorical(Index count) : Categorical(counting(count)) {}

  /// A copy with an indicator of every level, and no constant beside them. Each coefficient is then a level's mean.
  [[nodiscard]] Categorical all_levels() const {
    State state = *state_;
    state.all = true;
    return Categorical(std::move(state));
  }

  /// A copy whose reference is this level. The others keep their order.
  [[nodiscard]] Categorical with_reference(Scalar level) const {
    const Index place = formula().place_of(level);
    if (place < 0) refuse("Categorical::with_reference", level);
    State state = *state_;
    const auto to_front = [place](auto& list) {
      std::rotate(list.begin(), list.begin() + place, list.begin() + place + 1);
    };
    to_front(state.levels);
    if (!state.names.empty()) to_front(state.names);
    return Categorical(std::move(state));
  }

  /// The input that stands for the level of this name.
  /// @throws std::domain_error if there is none.
  [[nodiscard]] Scalar level(const std::string& name) const {
    const auto found = std::find(state_->names.begin(), state_->names.end(), name);
    if (found == state_->names.end())
      detail::refuse_value("Categorical::level", {"'", name, "' is none of the levels ", listed()});
    return state_->levels[found - state_->names.begin()];
  }

  /// The number of features, which is that of the levels.
  [[nodiscard]] Index size() const { return state_->levels.size(); }
  /// The number of inputs: 1.
  [[nodiscard]] Index input_size() const { return 1; }

 private:
  friend detail::Access;

  struct State {
    detail::List<Scalar> levels;
    detail::List<std::string> names;  // Empty if they have none.
    bool all = false;
  };

  explicit Categorical(State state) : state_(std::move(state)) {
    detail::check_dimension("Categorical", "the number of levels", size());
    for (Index k = 0; k < size(); ++k) {
      detail::check_finite("Categorical", "a level", state_->levels[k]);
      sorted_.push_back({state_->levels[k], k});
    }
    std::sort(sorted_.begin(), sorted_.end());
    detail::List<std::string> names = state_->names;
    std::sort(names.begin(), names.end());
    for (Index k = 1; k < size(); ++k) {
      const bool same_name = !names.empty() && names[k] == names[k - 1];
      if (same_name || sorted_[k].first == sorted_[k - 1].first)
        detail::refuse_value("Categorical", {"the level ", same_name ? names[k] : name_of(sorted_[k].second),
                                             " comes twice; give each once"});
    }
  }

  static detail::List<Scalar> counting(Index count) {
    detail::check_dimension("Categorical", "the number of levels", count);
    detail::List<Scalar> levels(count);
    for (Index k = 0; k < count; ++k) levels[k] = static_cast<Scalar>(k);
    return levels;
  }

  [[nodiscard]] detail::Indicators<Scalar> formula() const { return {{}, size(), &sorted_}; }
  [[nodiscard]] std::string name_of(Index k) const {
    return state_->names.empty() ? detail::join({state_->levels[k]}) : state_->names[k];
  }

  [[nodiscard]] std::string listed() const {
    std::string text;
    for (Index k = 0; k < std::min<Index>(size(), 10); ++k)
      text +=
          detail::join({k > 0 ? ", " : "", state_->levels[k], state_->names.empty() ? "" : " (" + name_of(k) + ")"});
    return size() > 10 ? text + " and others" : text;
  }

  [[noreturn]] void refuse(detail::Where where, Scalar x) const {
    detail::refuse_value(where, {"the level ", x, " is none of ", listed(),
                                 "; to allow for levels that were never seen, use GroupedNoise"});
  }

  template <class Inputs, class Sink>
  void expand(const Inputs& inputs, Sink& sink) const {
    const detail::Indicators<Scalar> indicators = formula();
    sink.for_each(inputs(0), [&](auto x) {
      if (!detail::is_finite(x) || indicators.place_of(static_cast<Scalar>(x)) >= 0)
        return;  // The sink reports the first.
      if constexpr (Sink::quiet) {
        sink.outside = true;
      } else {
        refuse(sink.where(), static_cast<Scalar>(x));
      }
    });
    if (!state_->all) sink.one();
    const Index reference = sink.position();
    sink.map_band(indicators, inputs);
    if (!state_->all) sink.drop(reference);
  }

  [[nodiscard]] detail::Layout layout(detail::Variables inputs) const {
    detail::Layout layout = detail::Layout::unstructured(size(), detail::Feature::exact());
    for (Index k = state_->all ? 0 : 1; k < size(); ++k)
      layout.features[k].print = detail::fingerprint_of("Categorical", inputs).with(state_->levels[k]);
    layout.constant = detail::index_range(0, state_->all ? size() : 1);
    layout.parts[0].contrasts = !state_->all;
    if (!state_->all) layout.parts[0].implied = detail::fingerprint_of("Categorical", inputs).with(state_->levels[0]);
    layout.categories.push_back(inputs(0).column);
    layout.spare = 1;
    layout.banded_sums = &detail::make_banded_sums;
    return layout;
  }

  [[nodiscard]] detail::Names name_features(const detail::Names& inputs) const {
    detail::Names names;
    for (Index k = 0; k < size(); ++k)
      names.push_back(k == 0 && !state_->all ? "1" : detail::join({inputs[0], "[", name_of(k), "]"}));
    return names;
  }

  detail::Owned<State> state_;
  detail::List<std::pair<Scalar, Index>> sorted_;
};

}  // namespace bayeslin
