// Sines and cosines of a known period.
#pragma once

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "bayeslin/detail/features/basis.hpp"
#include "bayeslin/detail/kernels/elementary.hpp"

namespace bayeslin {
namespace detail {

/// The sine and cosine of 2 pi k x / period, for k = 1 to outputs / 2. An odd last output is the next cosine, about
/// `crest`.
/// Each k x is reduced afresh: a recurrence would leave noise where a sine is 0 in every row, and hide the lost rank.
template <class T>
struct Harmonics : InDouble {
  static constexpr bool monomial = false;
  static constexpr Index inputs = 1;
  Index outputs;
  T period;
  T crest;  // Within a period of 0.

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
    if (outputs % 2 == 0) return;
    const Index k = outputs / 2 + 1;
    const P turns = opaque(phase - P::all(crest)) * P::all(static_cast<T>(k)) / opaque(length);
    lanes.put(outputs - 1, sin_cos_turns(opaque(turns)).cos);
  }

  [[nodiscard]] Real reach(const Jet* x) const {
    return reach_of(2, pi<Real> * static_cast<Real>(outputs + 1) / period * x->slope);
  }
};

}  // namespace detail

/// sin(2 pi k x / period) and then cos(2 pi k x / period), for k = 1, ..., harmonics. There is no constant.
///
/// Whole periods are taken from x exactly, up to 1e30 of them, so timestamps need no shifting.
template <class Scalar = double, int Size = Eigen::Dynamic>
class Fourier
    : public detail::BasisInterface<Fourier<Scalar, Size>, Scalar, Size, detail::BasisTraits<false, 0, true>> {
 public:
  /// The type of the period: double even for float data, as its rounding error would grow with every turn.
  using Period = std::common_type_t<Scalar, double>;

  /// A fixed `Size` is twice the number of harmonics, and needs only the period.
  explicit Fourier(Period period, Index harmonics = Size / 2)
      : state_{period, 2 * std::clamp<Index>(harmonics, 0, max_features), 0} {
    detail::check_positive("Fourier", "period", period);
    detail::check_dimension("Fourier", "harmonics", harmonics);
    detail::check_dimension("Fourier", "the number of features", state_.size, Size);
  }

  /// The `steps` - 1 features that, with an intercept, give each of `steps` equal steps of the period a level of its
  /// own: 11 for the months of a year. `first` is the input at any one of the steps.
  ///
  /// For an even number of steps the last harmonic has only its cosine about `first`, as its sine is 0 at every step.
  [[nodiscard]] static Fourier season(Period period, Index steps, Period first = 0) {
    const char* where = "Fourier::season";
    detail::check_positive(where, "period", period);
    detail::check_at_least(where, "steps", steps, 2);
    detail::check_dimension(where, "the number of features", steps - 1, Size);
    detail::check_finite(where, "first", first);
    return Fourier(State{period, steps - 1, steps % 2 == 0 ? std::fmod(first, period) : 0});
  }

  /// The period of the first harmonic.
  [[nodiscard]] Period period() const { return state_.period; }
  /// The number of features.
  [[nodiscard]] Index size() const { return detail::known_size<Size>(state_.size); }
  /// The number of inputs: 1.
  [[nodiscard]] Index input_size() const { return 1; }

 private:
  friend detail::Access;

  struct State {
    Period period;
    Index size;
    Period crest;  // Of a last cosine that has no sine.
  };

  explicit Fourier(State state) : state_(state) {}

  template <class Inputs, class Sink>
  void expand(const Inputs& inputs, Sink& sink) const {
    sink.map(detail::Harmonics<Period>{{}, size(), period(), state_.crest}, inputs);
  }

  [[nodiscard]] detail::Layout layout(detail::Variables inputs) const {
    using Kind = detail::Feature::Kind;
    detail::Layout layout = detail::Layout::unstructured(size(), detail::Feature::bounded(0));
    for (Index k = 1; 2 * k <= size(); ++k) {
      const detail::Real gain = 2 * detail::pi<detail::Real> * static_cast<detail::Real>(k);
      layout.features[2 * k - 2] = {Kind::sine, 0, gain, 1};
      layout.features[2 * k - 1] = {Kind::cosine, 0, gain, 1};
    }
    layout.number_features(detail::fingerprint_of("Fourier", inputs).with(period()));
    if (size() % 2 != 0) layout.features.back().print = layout.features.back().print.with(state_.crest);
    layout.cycles.push_back({inputs(0).column, period() / inputs(0).scale});
    return layout;
  }

  [[nodiscard]] Fourier<Scalar> loosened() const { return Fourier<Scalar>::season(period(), size() + 1, state_.crest); }

  [[nodiscard]] detail::Names name_features(const detail::Names& inputs) const {
    detail::Names names;
    for (Index j = 0; j < size(); ++j) {
      const bool sine = j % 2 == 0 && j + 1 < size();
      const bool moved = j + 1 == size() && state_.crest != 0;
      const std::string x = moved ? detail::join({"(", inputs[0], " - ", state_.crest, ")"}) : inputs[0];
      const std::string angle = period() == 1 ? x : detail::join({x, "/", period()});
      names.push_back(detail::join({sine ? "sin(" : "cos(", j / 2 * 2 + 2, "pi ", angle, ")"}));
    }
    return names;
  }

  State state_;
};

/// `Fourier(12, 2)` and `Fourier(12.0, 2)` are `Fourier<double>`.
template <class T>
Fourier(T, Index) -> Fourier<detail::Floating<T>>;

}  // namespace bayeslin
