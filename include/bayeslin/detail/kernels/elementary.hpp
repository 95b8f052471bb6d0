// exp, log, sine and cosine on packs, each within 2 ulp. Each reduces its argument exactly and sums a Taylor series.
// Special values are told by their bits and each exact step is `opaque`, so -ffast-math changes only the last bit.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "bayeslin/detail/core/floating.hpp"
#include "bayeslin/detail/kernels/wide.hpp"

namespace bayeslin::detail {

/// The layout of a float or a double.
template <class T>
struct Format {
  using Bits = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;
  static constexpr int width = 8 * sizeof(T);
  static constexpr int fraction = std::numeric_limits<T>::digits - 1;
  static constexpr Bits bias = std::numeric_limits<T>::max_exponent - 1;
  static constexpr Bits sign = Bits{1} << (width - 1);
  static constexpr Bits least_normal = Bits{1} << fraction;
  static constexpr Bits one = bias << fraction;
  static constexpr Bits infinite = sign - least_normal;
  static constexpr Bits nan = infinite | least_normal / 2;
  /// From here up, every number is whole. Up to twice this, the low bits count the excess.
  static constexpr T whole = static_cast<T>(least_normal);
  /// Adding this rounds a small number of either sign to an integer, which is left in the low bits.
  static constexpr T rounder = whole + whole / 2;
  /// log 2 in two parts. The first is so short that its product with any exponent is exact.
  static constexpr T log_two_hi = static_cast<T>(45426) / 65536;
  static constexpr T log_two_lo = static_cast<T>(1.428606820309417232121458176568075500e-6L);
};

template <class T, int N>
BAYESLIN_INLINE auto bits_of(const Pack<T, N>& x) {
  return opaque(x).template bits_as<typename Format<T>::Bits>();
}

/// Lane by lane, `a` where `mask` is all ones and `b` where it is zero.
template <class B>
BAYESLIN_INLINE B blend(const B& mask, const B& a, const B& b) {
  return b ^ (mask & (a ^ b));
}

/// The mask of a < b, for unsigned integers whose top bits are clear.
template <class Bits, int N>
BAYESLIN_INLINE Pack<Bits, N> below(const Pack<Bits, N>& a, const Pack<Bits, N>& b) {
  return -((a - b) >> (std::numeric_limits<Bits>::digits - 1));
}

/// c[0] + c[1] x + c[2] x^2 + ..., by Horner's rule in x^2, which halves the chain of dependent steps.
template <class T, int N, std::size_t Count>
BAYESLIN_INLINE Pack<T, N> horner(const Pack<T, N>& x, const std::array<T, Count>& c) {
  static_assert(Count % 2 == 0);
  using P = Pack<T, N>;
  const P x2 = x * x;
  P even = P::all(c[Count - 2]);
  P odd = P::all(c[Count - 1]);
  BAYESLIN_UNROLL
  for (std::size_t i = Count - 2; i > 0; i -= 2) {
    even = mul_add(even, x2, P::all(c[i - 2]));
    odd = mul_add(odd, x2, P::all(c[i - 1]));
  }
  return mul_add(odd, x, even);
}

/// sign^(i + 1) scale^n / n! for n = first + step i.
template <class T, std::size_t Count>
constexpr std::array<T, Count> taylor_terms(int first, int step, long double scale, long double sign) {
  std::array<T, Count> terms{};
  long double term = 1;
  int n = 0;
  for (std::size_t i = 0; i < Count; ++i) {
    while (n < first + step * static_cast<int>(i)) term *= scale / ++n;
    term *= sign;
    terms[i] = static_cast<T>(term);
  }
  return terms;
}

/// 2/3, 2/5, 2/7, ...
template <class T, std::size_t Count>
constexpr std::array<T, Count> atanh_terms() {
  std::array<T, Count> terms{};
  for (std::size_t i = 0; i < Count; ++i) terms[i] = 2 / static_cast<T>(2 * i + 3);
  return terms;
}

/// Each series after its leading terms, cut where the rest is below a quarter of an ulp.
template <class T>
struct Series {
  static constexpr std::size_t terms(std::size_t in_double, std::size_t in_float) {
    return sizeof(T) == 8 ? in_double : in_float;
  }
  static constexpr auto exp = taylor_terms<T, terms(12, 6)>(2, 1, 1, 1);
  static constexpr auto atanh = atanh_terms<T, terms(10, 4)>();
  static constexpr auto sin = taylor_terms<T, terms(8, 4)>(3, 2, 2 * pi<long double>, -1);
  static constexpr auto cos = taylor_terms<T, terms(8, 6)>(2, 2, 2 * pi<long double>, -1);
};

/// e^x = 2^k e^r with |r| <= log(2) / 2. Underflows gradually, overflows to infinity and keeps NaN.
template <class T, int N>
BAYESLIN_INLINE Pack<T, N> exp(const Pack<T, N>& x) {
  using P = Pack<T, N>;
  if constexpr (std::is_same_v<T, long double>) {
    return {std::exp(x.v)};
  } else {
    using F = Format<T>;
    using B = Pack<typename F::Bits, N>;
    const B bits = bits_of(x);
    const B size = bits & B::all(~F::sign);
    const B limit = bits_of(P::all(sizeof(T) == 8 ? 750 : 105));  // Past both overflow and underflow.
    const P clamped = ((bits ^ size) | blend(below(size, limit), size, limit)).template bits_as<T>();

    const P rounder = P::all(F::rounder);
    const P shifted = opaque(mul_add(clamped, P::all(static_cast<T>(1 / log_two<long double>)), rounder));
    const P k = opaque(shifted - rounder);
    const P r = opaque(mul_add(k, P::all(-F::log_two_lo), opaque(mul_add(k, P::all(-F::log_two_hi), clamped))));
    const P near_one = opaque(P::all(1) + opaque(mul_add(r * r, horner(r, Series<T>::exp), r)));

    // 2^k may be out of range when the result is not, so it is applied in two halves.
    const B exponents = bits_of(shifted) - bits_of(rounder) + B::all(2 * F::bias);
    const B half = exponents >> 1;
    const P result = opaque(near_one * (half << F::fraction).template bits_as<T>()) *
                     ((exponents - half) << F::fraction).template bits_as<T>();
    return blend(below(B::all(F::infinite), size), bits, bits_of(result)).template bits_as<T>();
  }
}

/// log(2^shift x) for a positive, finite, normal x and a whole `shift`.
/// With x = 2^k (1 + f) and s = f / (2 + f), log(1 + f) = 2 atanh s = f - s (f - 2 s^2 / 3 - ...), as in fdlibm.
template <class T, int N>
BAYESLIN_INLINE Pack<T, N> log_of_normal(const Pack<T, N>& x, const Pack<T, N>& shift = Pack<T, N>{}) {
  using P = Pack<T, N>;
  using F = Format<T>;
  using B = Pack<typename F::Bits, N>;
  constexpr auto least = F::one - F::least_normal / 128 * 75;  // 181/256, so that 1 + f is within about sqrt 2 of 1.
  const B moved = bits_of(x) + B::all(F::one - least);
  const P exponent = ((moved >> F::fraction) | bits_of(P::all(F::whole))).template bits_as<T>();
  const P k = opaque(opaque(exponent - P::all(F::whole + static_cast<T>(F::bias))) + shift);
  const P mantissa = ((moved & B::all(F::least_normal - 1)) + B::all(least)).template bits_as<T>();
  const P f = opaque(mantissa - P::all(1));
  const P s = opaque(f / (mantissa + P::all(1)));
  const P s2 = s * s;
  const P rest = opaque(mul_add(s, mul_add(s2, horner(s2, Series<T>::atanh), -f), k * P::all(F::log_two_lo)));
  return opaque(mul_add(k, P::all(F::log_two_hi), f)) + rest;
}

/// The natural logarithm, with the special values of `std::log`.
template <class T, int N>
BAYESLIN_INLINE Pack<T, N> log(const Pack<T, N>& x) {
  using P = Pack<T, N>;
  if constexpr (std::is_same_v<T, long double>) {
    return {std::log(x.v)};
  } else {
    using F = Format<T>;
    using B = Pack<typename F::Bits, N>;
    const B bits = bits_of(x);
    const B size = bits & B::all(~F::sign);
    // A subnormal is its bits, read as an integer, times the least subnormal.
    const B subnormal = below(size, B::all(F::least_normal));
    const P integer = (size | bits_of(P::all(F::whole))).template bits_as<T>() - P::all(F::whole);
    const B shift = subnormal & bits_of(P::all(1 - static_cast<T>(F::bias + F::fraction)));
    const B normal = blend(subnormal, bits_of(integer), size);
    B result = bits_of(log_of_normal(normal.template bits_as<T>(), shift.template bits_as<T>()));
    result = blend(below(size, B::all(F::infinite)), result, size);
    result = blend(-(bits >> (F::width - 1)), B::all(F::nan), result);
    return blend(below(size, B::all(1)), B::all(F::sign | F::infinite), result).template bits_as<T>();
  }
}

/// x less the multiple of `period` that is nearest the rounded quotient. That remainder needs no rounding.
template <class P>
BAYESLIN_INLINE P less_whole_periods(const P& x, const P& period) {
  const P whole = P::all(1 / std::numeric_limits<typename P::Scalar>::epsilon());
  const P quotient = opaque(x / opaque(period));
  const P rounder = if_negative(quotient, -whole, whole);
  const P count = if_negative(abs(quotient) - whole, opaque(opaque(quotient + rounder) - rounder), quotient);
  return cancelling_mul_add(-count, period, x);
}

template <class P>
struct SinCos {
  P sin;
  P cos;
};

/// `sin_cos_turns` for |t| < 2^20.
/// With t = q / 4 + r and |r| <= 1/8, each quarter turn takes (sin, cos) to (cos, -sin).
template <class T, int N>
BAYESLIN_INLINE SinCos<Pack<T, N>> sin_cos_few_turns(const Pack<T, N>& t) {
  using P = Pack<T, N>;
  using F = Format<T>;
  using B = Pack<typename F::Bits, N>;
  constexpr T turn = 2 * pi<T>;
  constexpr T turn_lo = static_cast<T>(2 * pi<long double> - turn);
  const P rounder = P::all(F::rounder / 4);
  const P shifted = opaque(opaque(t) + rounder);
  const P r = opaque(t - opaque(shifted - rounder));
  const P r2 = opaque(r * r);
  const P rest = opaque(r * mul_add(r2, horner(r2, Series<T>::sin), P::all(turn_lo)));
  const B sine = bits_of(mul_add(r, P::all(turn), rest));
  const B cosine = bits_of(mul_add(r2, horner(r2, Series<T>::cos), P::all(1)));

  const B q = bits_of(shifted);
  const B odd = -(q & B::all(1));
  const B sine_sign = (q << (F::width - 2)) & B::all(F::sign);
  const B cosine_sign = sine_sign ^ (q << (F::width - 1));
  return {(blend(odd, cosine, sine) ^ sine_sign).template bits_as<T>(),
          (blend(odd, sine, cosine) ^ cosine_sign).template bits_as<T>()};
}

/// The sine and cosine of 2 pi t, for t of any size. Exact at quarter turns; NaN if t is not finite.
template <class T, int N>
BAYESLIN_INLINE SinCos<Pack<T, N>> sin_cos_turns(const Pack<T, N>& t) {
  using P = Pack<T, N>;
  if constexpr (std::is_same_v<T, long double>) {
    const T part = opaque(P{t.v - std::round(t.v)}).v;
    const T q = std::round(4 * part);
    const T angle = 2 * pi<T> * opaque(P{part - q / 4}).v;
    const P sine{std::sin(angle)};
    const P cosine{std::cos(angle)};
    if (q == 0) return {sine, cosine};
    if (q == 1) return {cosine, -sine};
    if (q == -1) return {-cosine, sine};
    return {-sine, -cosine};
  } else {
    using F = Format<T>;
    using B = Pack<typename F::Bits, N>;
    const B size = bits_of(t) & B::all(~F::sign);
    const B whole = bits_of(P::all(F::whole));
    const P rounder = ((bits_of(t) ^ size) | whole).template bits_as<T>();
    const P part = t - opaque(opaque(opaque(t) + rounder) - rounder);
    const B otherwise = below(B::all(F::infinite - 1), size) & B::all(F::nan);
    return sin_cos_few_turns(blend(below(size, whole), bits_of(part), otherwise).template bits_as<T>());
  }
}

}  // namespace bayeslin::detail
