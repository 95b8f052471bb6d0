// The values of B-splines, by the recurrence of Cox and de Boor (de Boor, A Practical Guide to Splines, ch. X).
#pragma once

#include <algorithm>
#include <array>

#include "bayeslin/basis/extension.hpp"
#include "bayeslin/detail/features/formula.hpp"
#include "bayeslin/detail/kernels/elementary.hpp"

namespace bayeslin::detail {

inline constexpr Index max_spline_degree = 15;

/// All the B-splines at x. On piece i, from t[i] to t[i + 1], only numbers i to i + degree are not 0.
template <class T>
struct DeBoor : InDouble {
  static constexpr bool monomial = false;
  static constexpr Index inputs = 1;
  Index outputs;
  Index degree;
  Index pieces;
  Extension extension;
  const T* t;  // From t[-degree] to t[pieces + degree].
  bool as_band = false;

  /// The formula for just those values, and then i.
  [[nodiscard]] DeBoor packed() const { return {{}, degree + 2, degree, pieces, extension, t, true}; }

  template <class L>
  BAYESLIN_INLINE void operator()(const L& lanes) const {
    using P = typename L::Pack;
    P x = lanes.input(0);
    P overshoot{};
    if (extension == Extension::periodic) {
      x = wrap(x);
    } else if (extension == Extension::constant || extension == Extension::linear) {
      const P lo = P::all(t[0]);
      const P hi = P::all(t[pieces]);
      const P inside = if_negative(x - lo, lo, if_negative(hi - x, hi, x));
      // The last step of the recurrence is affine in x, with 1 / degree of the slope.
      if (extension == Extension::linear) overshoot = opaque(x - inside) * P::all(static_cast<T>(degree));
      x = inside;
    }

    std::array<Index, P::lanes> found{};
    std::array<P, 3 * max_spline_degree + 1> registers;
    Index* piece = found.data();
    P* nearby = registers.data();  // t[i + 1 - degree] to t[i + degree]
    P* b = nearby + 2 * degree;
    locate(x, piece, nearby);

    b[0] = P::all(1);
    for (Index p = 1; p <= degree; ++p) {
      const P beyond = p == degree ? overshoot : P{};
      P carried{};
      for (Index r = 0; r < p; ++r) {
        const P left = nearby[degree + r - p];
        const P right = nearby[degree + r];
        const P share = b[r] / opaque(right - left);
        b[r] = mul_add(opaque(right - x) - beyond, share, carried);
        carried = (opaque(x - left) + beyond) * share;
      }
      b[p] = carried;
    }

    if (as_band) {
      for (Index r = 0; r <= degree; ++r) lanes.put(r, b[r]);
      lanes.put(degree + 1, P::load(piece));
    } else {
      spread(b, piece, lanes);
    }
  }

  /// To the next knot. The point must not move to the left.
  [[nodiscard]] Real reach(const Jet* x) const {
    const bool periodic = extension == Extension::periodic;
    const Real span = Real{t[pieces]} - t[0];
    const Real place = ((periodic ? wrap(*x) : *x) - Jet(t[0])).value();
    const Real ahead = place + 1e-17L * span;  // A step that ends at a knot may fall short by its rounding.
    const T* next = std::upper_bound(t, t + pieces + 1, ahead, [&](Real a, T b) { return a < Real{b} - t[0]; });
    if (next <= t + pieces) return reach_of(Real{*next} - t[0] - place, x->slope);
    return reach_of(Real{t[1]} - t[0] + span - place, periodic ? x->slope : 0);
  }

  template <class P, class L>
  BAYESLIN_INLINE void spread(const P* b, const Index* piece, const L& lanes) const {
    for (Index j = 0; j < outputs; ++j) lanes.put(j, P{});
    for (Index r = 0; r <= degree; ++r) {
      BAYESLIN_UNROLL
      for (int k = 0; k < P::lanes; ++k) {
        const Index j = piece[k] + r;
        auto& feature = lanes.out[(j < outputs ? j : j - outputs) * lanes.out_step + k];
        feature = static_cast<std::remove_reference_t<decltype(feature)>>(b[r][k]);
      }
    }
  }

  /// Finds the last piece that starts at or before x, or else the first, and the knots about it.
  template <class P>
  BAYESLIN_INLINE void locate(const P& x, Index* piece, P* nearby) const {
    std::array<T, P::lanes> space{};
    T* values = space.data();
    x.store(values);
    for (Index count = pieces; count > 1; count -= count / 2) {
      BAYESLIN_UNROLL
      for (int k = 0; k < P::lanes; ++k) piece[k] += count / 2 * Index{t[piece[k] + count / 2] <= values[k]};
    }
    for (Index r = 0; r < 2 * degree; ++r) {
      BAYESLIN_UNROLL
      for (int k = 0; k < P::lanes; ++k) values[k] = t[piece[k] + r + 1 - degree];
      nearby[r] = P::load(values);
    }
  }

  /// x, moved by whole periods to lie within the knots.
  template <class P>
  [[nodiscard]] BAYESLIN_INLINE P wrap(const P& x) const {
    const P lo = P::all(t[0]);
    const P hi = P::all(t[pieces]);
    const P period = opaque(hi - lo);
    const P turned = less_whole_periods(less_whole_periods(x, period), period);  // 52 bits at a time.
    const P rest = less_whole_periods(opaque(turned - less_whole_periods(lo, period)), period);
    const P wrapped = if_negative(opaque(rest + opaque(P{})), hi, lo) + rest;  // -0 + 0 is 0.
    return if_negative(x - lo, wrapped, if_negative(x - hi, x, wrapped));
  }
};

}  // namespace bayeslin::detail
