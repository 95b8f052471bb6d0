// The features of several bases in turn, whether those are in a tuple or in a list.
#pragma once

#include <array>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "bayeslin/detail/features/basis.hpp"

namespace bayeslin::detail {

template <class Parts>
inline constexpr bool is_tuple = false;
template <class... Parts>
inline constexpr bool is_tuple<std::tuple<Parts...>> = true;

template <class Parts, class Visit>
BAYESLIN_INLINE void for_each_part(Parts& parts, const Visit& visit) {
  Index k = 0;
  if constexpr (is_tuple<std::remove_const_t<Parts>>) {
    std::apply([&](auto&... part) { (visit(part, k++), ...); }, parts);
  } else {
    for (auto& part : parts) visit(part, k++);
  }
}

/// `Places` holds an `Index` for each of the `Parts`.
template <class Derived, class Scalar, int Size, class Traits, class Parts, class Places>
class SideBySide : public BasisInterface<Derived, Scalar, Size, Traits> {
 public:
  /// The number of features.
  [[nodiscard]] Index size() const { return known_size<Size>(size_); }
  /// The number of inputs.
  [[nodiscard]] Index input_size() const { return inputs_; }

  /// @cond
  /// The members that keep a repeated constant.
  [[nodiscard]] List<Index> whole() const {
    List<Index> members;
    for_each_part(state_, [&](const auto& /*part*/, Index k) {
      if (dropped(k) == kept) members.push_back(k);
    });
    return members;
  }

  [[nodiscard]] Derived with_whole(const List<Index>& members) const {
    Derived copy = static_cast<const Derived&>(*this);
    for (const Index k : members) copy.dropped_.data()[k] = kept;
    if (!members.empty()) copy.arrange();
    return copy;
  }
  /// @endcond

 protected:
  SideBySide(Parts parts, Places places) : state_(std::move(parts)), dropped_(std::move(places)) {
    arrange();
    if constexpr (Size == Eigen::Dynamic)
      share_feet(layout([](Index k) { return Variable{k}; }), [this](const Request* requests) { grant(requests); });
  }

 private:
  friend Access;
  static constexpr Index kept = -2;

  void arrange() {
    bool has_constant = false;
    size_ = 0;
    for_each_part(state_, [&](const auto& part, Index k) {
      const Layout own = layout_of(part);
      if (k == 0) inputs_ = part.input_size();
      if (part.input_size() != inputs_) {
        refuse_shape("concat", {"part ", k, " takes ", part.input_size(), " input", plural(part.input_size()),
                                " but part 0 takes ", inputs_, "; give each part its columns with select_columns"});
      }
      if (dropped(k) != kept) dropped_.data()[k] = has_constant && !own.constant.empty() ? size_ + own.constant[0] : -1;
      size_ += own.size - (dropped(k) >= 0 ? 1 : 0);
      has_constant = has_constant || !own.constant.empty();
    });
    check_dimension("concat", "the number of features", size_, Size);
  }

  void grant(const Request* parts) {
    for_each_part(state_, [&](auto& member, Index k) {
      const Layout own = layout_of(member);
      detail::grant(member, parts);
      for (const Part& part : own.parts) {
        if (*parts++ == Request::whole && dropped(k) >= 0 && part.holds(own.constant[0])) dropped_.data()[k] = kept;
      }
    });
    arrange();
  }

  /// Where the repeated constant of part k would stand; -1 if it has none, or else `kept`.
  [[nodiscard]] Index dropped(Index k) const { return dropped_.data()[k]; }

  template <class Inputs, class Sink>
  void expand(const Inputs& inputs, Sink& sink) const {
    const Index start = sink.position();
    for_each_part(state_, [&](const auto& part, Index k) {
      detail::expand(part, inputs, sink);
      if (Traits::spare != 0 && dropped(k) >= 0) sink.drop(start + dropped(k));
    });
  }

  [[nodiscard]] Layout layout(Variables inputs) const {
    Layout layout;
    for_each_part(state_,
                  [&](const auto& part, Index k) { layout.append(layout_of(part, inputs), dropped(k) == kept); });
    return layout;
  }

  [[nodiscard]] Names name_features(const Names& inputs) const {
    Names names;
    for_each_part(state_, [&](const auto& part, Index k) {
      const Names own = names_of(part, inputs);
      names.insert(names.end(), own.begin(), own.end());
      if (dropped(k) >= 0) names.erase(names.begin() + dropped(k));
    });
    return names;
  }

  Parts state_;
  Places dropped_;
  Index size_ = 0;
  Index inputs_ = 0;
};

}  // namespace bayeslin::detail
