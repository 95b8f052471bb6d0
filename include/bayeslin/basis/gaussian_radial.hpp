// Gaussian bumps about given centres.
#pragma once

#include "bayeslin/basis/centres.hpp"

namespace bayeslin {
namespace detail {

/// exp(-|x - c|^2 / (2 width^2)) for each row c of the column-major `centres`.
template <class Scalar>
struct Bumps : InDouble {
  static constexpr bool monomial = false;
  Index inputs;
  Index outputs;
  const Scalar* centres;
  AtLeastDouble<Scalar> inverse_width;

  template <class L>
  BAYESLIN_INLINE void operator()(const L& lanes) const {
    using P = typename L::Pack;
    for (Index j = 0; j < outputs; ++j) {
      P sum{};
      for (Index k = 0; k < inputs; ++k) {
        const P u = opaque(lanes.input(k) - P::all(centres[j + k * outputs])) * P::all(inverse_width);
        sum = mul_add(u, u, sum);
      }
      lanes.put(j, decay(sum * P::all(0.5)));
    }
  }
};

}  // namespace detail

/// exp(-|x - c|^2 / (2 width^2)) for each centre c, in any number of inputs; below 1e-100 it is 0.
///
/// There is no constant: see `with_intercept`. All inputs share the width: for unlike units, see `standardize`.
template <class Scalar = double, int Size = Eigen::Dynamic>
class GaussianRadial
    : public detail::BasisInterface<GaussianRadial<Scalar, Size>, Scalar, Size, detail::BasisTraits<false>> {
  using T = detail::AtLeastDouble<Scalar>;

 public:
  /// One centre a row, so a vector gives centres for one input.
  /// @throws std::domain_error if a centre is not finite or the width is not positive.
  template <class Derived>
  GaussianRadial(const Eigen::MatrixBase<Derived>& centres, T width)
      : state_{detail::checked_centres<Scalar>("GaussianRadial", centres, width, Size), width} {}

  /// For one input: `count` evenly spaced centres, the first at `lower` and the last at `upper`.
  [[nodiscard]] static GaussianRadial grid(T lower, T upper, Index count, T width) {
    return {detail::grid_of_centres<Scalar>("GaussianRadial::grid", lower, upper, count), width};
  }

  /// The same, with the spacing as the width.
  [[nodiscard]] static GaussianRadial grid(T lower, T upper, Index count = Size) {
    return grid(lower, upper, count, (upper - lower) / (static_cast<T>(count) - 1));
  }

  /// The centres, one a row.
  [[nodiscard]] Matrix<Scalar> centres() const { return state_.centres; }
  /// The standard deviation of each bump.
  [[nodiscard]] T width() const { return state_.width; }
  /// The number of features.
  [[nodiscard]] Index size() const { return detail::known_size<Size>(state_.centres.rows()); }
  /// The number of inputs.
  [[nodiscard]] Index input_size() const { return state_.centres.cols(); }

 private:
  friend detail::Access;

  template <class Inputs, class Sink>
  void expand(const Inputs& inputs, Sink& sink) const {
    sink.map(detail::Bumps<Scalar>{{}, input_size(), size(), state_.centres.data(), 1 / width()}, inputs);
  }

  [[nodiscard]] detail::Layout layout() const { return detail::Layout::plain(size()); }

  [[nodiscard]] detail::Names name_features(const detail::Names& inputs) const {
    return detail::numbered_calls("radial", size(), inputs);
  }

  struct State {
    detail::ColumnMajor<Scalar> centres;
    T width;
  } state_;
};

/// The scalar type is that of the centres.
template <class Derived, class T>
GaussianRadial(const Eigen::MatrixBase<Derived>&, T) -> GaussianRadial<detail::Floating<typename Derived::Scalar>>;

}  // namespace bayeslin
