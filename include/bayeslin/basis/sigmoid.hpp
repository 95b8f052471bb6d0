// Smooth steps at given centres.
#pragma once

#include "bayeslin/basis/centres.hpp"

namespace bayeslin {
namespace detail {

/// 1 / (1 + e^-u) for each u = (x - c) / width; as e^u / (1 + e^u) where u is negative, so that nothing overflows.
template <class Scalar>
struct LogisticSteps : InDouble {
  static constexpr bool monomial = false;
  static constexpr Index inputs = 1;
  Index outputs;
  const Scalar* centres;
  AtLeastDouble<Scalar> inverse_width;

  template <class L>
  BAYESLIN_INLINE void operator()(const L& lanes) const {
    using P = typename L::Pack;
    const P x = lanes.input(0);
    const P one = P::all(1);
    for (Index j = 0; j < outputs; ++j) {
      const P u = opaque(x - P::all(centres[j])) * P::all(inverse_width);
      const P tail = decay(abs(u));
      lanes.put(j, if_negative(u, tail, one) / (one + tail));
    }
  }
};

}  // namespace detail

/// 1 / (1 + exp(-(x - c) / width)) for each centre c, in one input; below 1e-100 it is 0.
///
/// There is no constant: see `with_intercept`.
template <class Scalar = double, int Size = Eigen::Dynamic>
class Sigmoid : public detail::BasisInterface<Sigmoid<Scalar, Size>, Scalar, Size, detail::BasisTraits<false>> {
  using T = detail::AtLeastDouble<Scalar>;

 public:
  /// `centres` is a column.
  /// @throws std::domain_error if a centre is not finite or the width is not positive.
  template <class Derived>
  Sigmoid(const Eigen::MatrixBase<Derived>& centres, T width)
      : state_{detail::checked_centres<Scalar>("Sigmoid", centres, width, Size), width} {
    detail::check_shape("Sigmoid", "centres", centres, centres.size(), 1);
  }

  /// `count` evenly spaced centres, the first at `lower` and the last at `upper`.
  [[nodiscard]] static Sigmoid grid(T lower, T upper, Index count, T width) {
    return {detail::grid_of_centres<Scalar>("Sigmoid::grid", lower, upper, count), width};
  }

  /// The same, with the spacing as the width.
  [[nodiscard]] static Sigmoid grid(T lower, T upper, Index count = Size) {
    return grid(lower, upper, count, (upper - lower) / (static_cast<T>(count) - 1));
  }

  /// Where each feature is 1/2.
  [[nodiscard]] Vector<Scalar> centres() const { return state_.centres; }
  /// The distance over which the odds of a feature grow by a factor e.
  [[nodiscard]] T width() const { return state_.width; }
  /// The number of features.
  [[nodiscard]] Index size() const { return detail::known_size<Size>(state_.centres.rows()); }
  /// The number of inputs: 1.
  [[nodiscard]] Index input_size() const { return 1; }

 private:
  friend detail::Access;

  template <class Inputs, class Sink>
  void expand(const Inputs& inputs, Sink& sink) const {
    sink.map(detail::LogisticSteps<Scalar>{{}, size(), state_.centres.data(), 1 / width()}, inputs);
  }

  [[nodiscard]] detail::Layout layout() const { return detail::Layout::plain(size()); }

  [[nodiscard]] detail::Names name_features(const detail::Names& inputs) const {
    return detail::numbered_calls("sigmoid", size(), inputs);
  }

  struct State {
    detail::ColumnMajor<Scalar> centres;
    T width;
  } state_;
};

/// The scalar type is that of the centres.
template <class Derived, class T>
Sigmoid(const Eigen::MatrixBase<Derived>&, T) -> Sigmoid<detail::Floating<typename Derived::Scalar>>;

}  // namespace bayeslin
