/// @file
/// A basis that is chosen at run time, and the built-in bases to choose from.
#pragma once

#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "bayeslin/basis/bspline.hpp"
#include "bayeslin/basis/categorical.hpp"
#include "bayeslin/basis/chebyshev.hpp"
#include "bayeslin/basis/concat.hpp"
#include "bayeslin/basis/fourier.hpp"
#include "bayeslin/basis/gaussian_radial.hpp"
#include "bayeslin/basis/intercept.hpp"
#include "bayeslin/basis/legendre.hpp"
#include "bayeslin/basis/linear.hpp"
#include "bayeslin/basis/multivariate_polynomial.hpp"
#include "bayeslin/basis/polynomial.hpp"
#include "bayeslin/basis/product.hpp"
#include "bayeslin/basis/random_fourier.hpp"
#include "bayeslin/basis/select_columns.hpp"
#include "bayeslin/basis/select_features.hpp"
#include "bayeslin/basis/sigmoid.hpp"
#include "bayeslin/basis/standardize.hpp"
#include "bayeslin/detail/features/held_basis.hpp"

namespace bayeslin {

template <class Scalar>
class AnyBasis;

namespace detail {

/// The most nested joins that may each be about to drop a repeated constant.
inline constexpr int most_spare = 32;

/// What `concat` makes of a vector.
template <class S>
class Joined
    : public SideBySide<Joined<S>, S, Eigen::Dynamic, BasisTraits<true, most_spare>, List<AnyBasis<S>>, List<Index>> {
 public:
  explicit Joined(const List<AnyBasis<S>>& parts) : Joined::SideBySide(parts, List<Index>(parts.size())) {}
};

// `loosened` gives the same features from a type that fixes nothing: of dynamic size, and made of `AnyBasis`. So few
// types are left that each is compiled once, and a file can name them all.

template <class Basis>
auto loosened(const Basis& basis) {
  return Access::loosened(basis);
}
template <class Inner, class Any = AnyBasis<typename Inner::Scalar>>
WithIntercept<Any> loosened(const WithIntercept<Inner>& b) {
  return WithIntercept<Any>(Access::state(b));
}
template <class Inner, class Any = AnyBasis<typename Inner::Scalar>>
SelectedColumns<Any> loosened(const SelectedColumns<Inner>& b) {
  return {Access::state(b).basis, to_vector(Access::state(b).indices), b.input_size()};
}
template <class Inner, class Any = AnyBasis<typename Inner::Scalar>>
Standardized<Any> loosened(const Standardized<Inner>& b) {
  return Access::make<Standardized<Any>>(StateOf<Standardized<Any>>{Access::state(b).basis, b.means(), b.std_devs()});
}
template <class Inner, class Any = AnyBasis<typename Inner::Scalar>>
SelectedFeatures<Any> loosened(const SelectedFeatures<Inner>& b) {
  return {Access::state(b).basis, to_vector(Access::state(b).indices)};
}

template <class First, class Second, class Any = AnyBasis<typename First::Scalar>>
Product<Any, Any> loosened(const Product<First, Second>& b) {
  return {Access::state(b).first, Access::state(b).second};
}

template <class... Parts, class S = typename Concat<Parts...>::Scalar>
Joined<S> loosened(const Concat<Parts...>& b) {
  List<AnyBasis<S>> parts;
  for_each_part(Access::state(b), [&](const auto& part, Index /*k*/) { parts.push_back(part); });
  return Joined<S>(parts).with_whole(b.whole());
}

template <class Basis>
auto held(const Basis& basis) {
  if constexpr (keeps_names<Basis>) {
    return HeldBasis<typename Basis::Scalar>::of(loosened(static_cast<const typename Basis::BuiltIn&>(basis)));
  } else {
    return HeldBasis<typename Basis::Scalar>::of(basis);
  }
}

}  // namespace detail

/// Any basis of this scalar type. It gives the same numbers as the basis that it holds, and keeps its constant, parts
/// and names. Copies share that basis, which never changes.
template <class Scalar = double>
class AnyBasis : public detail::BasisInterface<AnyBasis<Scalar>, Scalar, Eigen::Dynamic,
                                               detail::BasisTraits<true, detail::most_spare>> {
 public:
  /// Holds a copy of `basis`.
  /// @throws std::invalid_argument if it has joins within joins more than 32 deep.
  template <class Basis, std::enable_if_t<std::is_same_v<typename Basis::Scalar, Scalar>, int> = 0,
            class = decltype(std::declval<const Basis&>().input_size())>
  AnyBasis(const Basis& basis) : AnyBasis(detail::held(basis)) {}  // NOLINT(google-explicit-constructor)

  /// The number of features.
  [[nodiscard]] Index size() const { return state_->size; }
  /// The number of inputs.
  [[nodiscard]] Index input_size() const { return state_->input_size; }

 private:
  friend detail::Access;

  explicit AnyBasis(detail::HeldBasis<Scalar> held) : state_(std::move(held)) {
    if (detail::layout_of(*this).spare > detail::most_spare)
      detail::refuse_shape("AnyBasis", {"joins are nested more than ", detail::most_spare, " deep; join all at once"});
  }

  void grant(const detail::Request* parts) { state_ = state_->granted(state_->basis.get(), parts); }

  template <class Inputs, class Sink>
  void expand(const Inputs& inputs, Sink& sink) const {
    static_cast<const detail::Expansion<Sink>&>(state_->expansions).call(state_->basis.get(), inputs, sink);
  }

  [[nodiscard]] detail::Layout layout(detail::Variables inputs) const {
    return state_->layout(state_->basis.get(), inputs);
  }

  [[nodiscard]] detail::Names name_features(const detail::Names& inputs) const {
    return state_->names(state_->basis.get(), inputs);
  }

  detail::Owned<detail::HeldBasis<Scalar>> state_;
};

/// The scalar type is that of the basis.
template <class Basis>
AnyBasis(const Basis&) -> AnyBasis<typename Basis::Scalar>;

/// `concat` for a number of parts that is known only at run time.
/// @throws std::invalid_argument if there are none.
template <class Basis>
[[nodiscard]] AnyBasis<typename Basis::Scalar> concat(std::vector<Basis> parts) {
  using Scalar = typename Basis::Scalar;
  detail::check_at_least("concat", "the number of parts", static_cast<Index>(parts.size()), 1);
  return detail::Joined<Scalar>(std::vector<AnyBasis<Scalar>>(parts.begin(), parts.end()));
}

}  // namespace bayeslin
