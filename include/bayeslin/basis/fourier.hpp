// Sines and cosines of a known period.
#pragma once

#include <type_traits>

#include "bayeslin/basis/basis.hpp"
#include "bayeslin/kernels/elementary.hpp"

namespace bayeslin {
namespace detail {

/// The sine and cosine of 2 pi k x / period, for k = 1 to outputs / 2.
/// Each k x is reduced afresh: a recurrence would leave noise where a sine is 0 in every row, and hide the lost rank.
template <class T>
struct Harmonics : InDouble {
  static constexpr bool monomial = false;
  static constexpr Index inputs = 1;
  Index outputs;
  T period;

  template <class L>
  BAYESLIN_INLINE void operator()(const L& lanes) const {
    using P = typename L::Pack;
    const P length = P::all(period);
    const P phase = less_whole_periods(less_whole_periods(lanes.input(0), length), length);  // 52 bits at a time.
    for (Index k = 1; 2 * k <= outputs; ++k) {
      Wide<P> multiple = two_product(P::all(static_cast<T>(k)), phase);
      const P rest = k == 1 ? phase : opaque(less_whole_periods(multiple.hi, length) + multiple.lo);
      SinCos<P> wave = sin_cos_turns(rest / opaque(length));
      lanes.put(2 * k - 2, wave.sin);
      lanes.put(2 * k - 1, wave.cos);
    }
  }
};

}  // namespace detail

/// sin(2 pi k x / period) and then cos(2 pi k x / period), for k = 1, ..., harmonics. There is no constant.
///
/// Whole periods are taken from x exactly, up to 1e30 of them, so timestamps need no shifting.
template <class Scalar = double, int Size = Eigen::Dynamic>
class Fourier : public detail::BasisInterface<Fourier<Scalar, Size>, Scalar, Size, detail::BasisTraits<false>> {
 public:
  /// The type of the period: double even for float data, as its rounding error would grow with every turn.
  using Period = std::common_type_t<Scalar, double>;

  /// A fixed `Size` is twice the number of harmonics, and needs only the period.
  explicit Fourier(Period period, Index harmonics = Size / 2) : state_{period, harmonics} {
    detail::check_positive("Fourier", "period", period);
    detail::check_dimension("Fourier", "harmonics", harmonics);
    detail::check_dimension("Fourier", "the number of features", 2 * harmonics, Size);
  }

  /// The period of the first harmonic.
  [[nodiscard]] Period period() const { return state_.period; }
  /// The number of features.
  [[nodiscard]] Index size() const { return detail::known_size<Size>(2 * state_.harmonics); }
  /// The number of inputs: 1.
  [[nodiscard]] Index input_size() const { return 1; }

 private:
  friend detail::Access;

  template <class Inputs, class Sink>
  void expand(const Inputs& inputs, Sink& sink) const {
    sink.map(detail::Harmonics<Period>{{}, size(), period()}, inputs);
  }

  [[nodiscard]] detail::Layout layout() const { return detail::Layout::plain(size()); }

  [[nodiscard]] detail::Names name_features(const detail::Names& inputs) const {
    const std::string angle = period() == 1 ? inputs[0] : detail::join({inputs[0], "/", period()});
    detail::Names names;
    for (Index j = 0; j < size(); ++j) {
      names.push_back(detail::join({j % 2 == 0 ? "sin(" : "cos(", j / 2 * 2 + 2, "pi ", angle, ")"}));
    }
    return names;
  }

  struct State {
    Period period;
    Index harmonics;
  } state_;
};

/// `Fourier(12, 2)` and `Fourier(12.0, 2)` are `Fourier<double>`.
template <class T>
Fourier(T, Index) -> Fourier<detail::Floating<T>>;

}  // namespace bayeslin
