// What the radial and sigmoid bases share: centres, a width, and tails that fall off exponentially.
#pragma once

#include <algorithm>

#include "bayeslin/detail/features/basis.hpp"
#include "bayeslin/detail/kernels/elementary.hpp"

namespace bayeslin::detail {

/// e^-a for a >= 0, but 0 where that is below 1e-100: products of smaller tails would be subnormal, and slow to sum.
template <class P>
BAYESLIN_INLINE P decay(const P& a) {
  const P limit = P::all(230.25);
  const P room = limit - a;
  return if_negative(room, P{}, exp(-if_negative(room, limit, a)));
}

/// A bump or a step is level, to every digit, from this many widths away.
inline constexpr Real level_beyond = 48;

/// The numbers of a formula with centres, which are column-major.
template <class Scalar>
struct AboutCentres : InDouble {
  static constexpr bool monomial = false;
  Index inputs;
  Index outputs;
  const Scalar* centres;
  AtLeastDouble<Scalar> inverse_width;
};

/// `Formula` computes the features, and gives the `name` of the basis and the `stem` of their names.
template <class Derived, class Scalar, int Size, class Formula>
class CentredBasis : public BasisInterface<Derived, Scalar, Size, BasisTraits<false>> {
  using T = AtLeastDouble<Scalar>;

 public:
  /// For one input: `count` evenly spaced centres, the first at `lower` and the last at `upper`.
  [[nodiscard]] static Derived grid(T lower, T upper, Index count, T width) {
    const Where where(Formula::name, "grid");
    check_domain(where, lower, upper);
    check_at_least(where, "count", count, 2);
    check_dimension(where, "count", count);
    Vector<Scalar> centres(count);
    for (Index j = 0; j < count; ++j) {
      const Real share = static_cast<Real>(j) / static_cast<Real>(count - 1);
      centres[j] = static_cast<Scalar>(j == count - 1 ? upper : lower + share * (Real{upper} - lower));
      if (j > 0 && centres[j] <= centres[j - 1]) {
        refuse_value(where, {"the scalar type cannot hold ", count, " distinct centres from ", lower, " to ", upper});
      }
    }
    return {centres, width};
  }

  /// The same, with the spacing as the width.
  [[nodiscard]] static Derived grid(T lower, T upper, Index count = Size) {
    return grid(lower, upper, count, (upper - lower) / (static_cast<T>(count) - 1));
  }

  /// The width that all the features share.
  [[nodiscard]] T width() const { return state_->width; }
  /// The number of features.
  [[nodiscard]] Index size() const { return known_size<Size>(state_->centres.rows()); }
  /// The number of inputs.
  [[nodiscard]] Index input_size() const { return state_->centres.cols(); }

 protected:
  template <class Centres>
  CentredBasis(const Eigen::MatrixBase<Centres>& centres, T width) : state_(State{{}, width}) {
    check_dimension(Formula::name, "the number of centres", centres.rows(), Size);
    check_dimension(Formula::name, "the number of inputs", centres.cols());
    check_positive(Formula::name, "width", width);
    check_finite(Formula::name, "1 / width", 1 / width);
    state_->centres = ColumnMajor<Scalar>(sliceable(centres).template cast<Scalar>());
    check_finite(Formula::name, "centres", state_->centres);
  }

  struct State {
    ColumnMajor<Scalar> centres;  // One a row.
    T width;
  };
  Owned<State> state_;

 private:
  friend Access;

  template <class Inputs, class Sink>
  void expand(const Inputs& inputs, Sink& sink) const {
    sink.map(Formula{{{}, input_size(), size(), state_->centres.data(), 1 / width()}}, inputs);
  }

  /// A feature changes by about 1 over a width, near its centre.
  [[nodiscard]] Layout layout(Variables inputs) const {
    Layout layout = Layout::unstructured(size(), Feature::bounded(1), NaturalPrior::isotropic);
    const Fingerprint family = fingerprint_of(Formula::name, inputs, input_size()).with(width());
    for (Index j = 0; j < size(); ++j) {
      Feature& feature = layout.features[j];
      feature.print = family;
      for (Index k = 0; k < input_size(); ++k) {
        feature.gain += inputs(k).size_at(state_->centres(j, k)) / width();
        feature.print = feature.print.with(state_->centres(j, k));
      }
    }
    for (Index k = 0; k < input_size(); ++k) {
      const Scalar* centres = state_->centres.data() + k * size();
      const auto [least, most] = std::minmax_element(centres, centres + size());
      layout.supports.push_back(Support::of(inputs(k), *least - 8 * Real{width()}, *most + 8 * Real{width()}));
    }
    return layout;
  }

  [[nodiscard]] Names name_features(const Names& inputs) const { return numbered_calls(Formula::stem, size(), inputs); }
};

}  // namespace bayeslin::detail
