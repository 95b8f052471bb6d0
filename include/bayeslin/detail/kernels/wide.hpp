// Double-double arithmetic on packs: a number is the unevaluated sum hi + lo, good to about 32 digits.
// The error-free steps are those of Knuth (two-sum) and Dekker (two-product).
#pragma once

#include <cstdint>
#include <limits>

#include "bayeslin/detail/kernels/pack.hpp"

namespace bayeslin::detail {

/// Local ones are not declared const: GCC 12 would keep them on the stack.
template <class P>
struct Wide {
  P hi;
  P lo;
};

/// a + b exactly.
template <class P>
BAYESLIN_INLINE Wide<P> two_sum(const P& first, const P& second) {
  const P a = opaque(first);
  const P b = opaque(second);
  const P sum = opaque(a + b);
  const P from_b = opaque(sum - a);
  const P from_a = opaque(sum - from_b);
  return {sum, opaque(opaque(a - from_a) + opaque(b - from_b))};
}

/// a + b exactly, if |a| >= |b|.
template <class P>
BAYESLIN_INLINE Wide<P> ordered_two_sum(const P& first, const P& second) {
  const P a = opaque(first);
  const P b = opaque(second);
  const P sum = opaque(a + b);
  return {sum, opaque(b - opaque(sum - a))};
}

/// x as two halves whose products are exact.
template <class P>
BAYESLIN_INLINE Wide<P> split(const P& x) {
  using T = typename P::Scalar;
  constexpr std::uint64_t unit = 1ULL << (std::numeric_limits<T>::digits + 1U) / 2;
  P hi;
  if constexpr (std::is_same_v<T, double>) {  // By rounding its bits, since the product below overflows from 1e300.
    using Bits = Pack<std::uint64_t, P::lanes>;
    hi = ((x.template bits_as<std::uint64_t>() + Bits::all(unit / 2)) & Bits::all(~(unit - 1))).template bits_as<T>();
  } else {
    const P scaled = opaque(x * P::all(static_cast<T>(unit + 1)));
    hi = opaque(scaled - opaque(scaled - x));
  }
  return {hi, opaque(x - hi)};
}

/// a b exactly.
template <class P>
BAYESLIN_INLINE Wide<P> two_product(const P& a, const P& b) {
  if constexpr (is_fused<P>) {
    const P product = opaque(opaque(a) * opaque(b));
    return {product, mul_sub(a, b, product)};
  } else {
    const P u = opaque(a);
    const P v = opaque(b);
    const P product = opaque(u * v);
    Wide<P> x = split(u);
    Wide<P> y = split(v);
    const P error = opaque(opaque(opaque(x.hi * y.hi - product) + x.hi * y.lo) + x.lo * y.hi);
    return {product, opaque(error + x.lo * y.lo)};
  }
}

/// a b + c, with an error relative to the result even if c nearly cancels the product.
template <class P>
BAYESLIN_INLINE P cancelling_mul_add(const P& a, const P& b, const P& c) {
  if constexpr (is_fused<P>) {
    return mul_add(a, b, c);
  } else {
    Wide<P> product = two_product(a, b);
    return opaque(opaque(product.hi + c) + product.lo);
  }
}

/// sum += a b, with the errors left to gather in the low word. It is a two-sum that takes the product's error with it.
template <class P>
BAYESLIN_INLINE void accumulate(Wide<P>& sum, const Wide<P>& a, const Wide<P>& b) {
  const P before = opaque(sum.hi);
  sum.hi = opaque(before + opaque(a.hi * b.hi));
  const P taken = opaque(before - sum.hi);
  const P lost = mul_add(a.lo, b.hi, mul_add(a.hi, b.lo, cancelling_mul_add(a.hi, b.hi, taken)));
  sum.lo = sum.lo + (lost + opaque(before - opaque(sum.hi + taken)));
}

/// The same for plain factors.
template <class P>
BAYESLIN_INLINE void accumulate(Wide<P>& sum, const P& a, const P& b) {
  const P before = opaque(sum.hi);
  sum.hi = opaque(before + opaque(a * b));
  const P taken = opaque(before - sum.hi);
  sum.lo = sum.lo + (cancelling_mul_add(a, b, taken) + opaque(before - opaque(sum.hi + taken)));
}

/// a b, with a low word that may overlap the high one: enough as the operand of a sum.
template <class P>
BAYESLIN_INLINE Wide<P> loose_product(const Wide<P>& a, const Wide<P>& b) {
  Wide<P> product = two_product(a.hi, b.hi);
  return {product.hi, mul_add(a.lo, b.hi, mul_add(a.hi, b.lo, product.lo))};
}

/// The same call on plain packs, for formulas that serve both.
template <class T, int N>
BAYESLIN_INLINE Pack<T, N> loose_product(const Pack<T, N>& a, const Pack<T, N>& b) {
  return a * b;
}

template <class P>
BAYESLIN_INLINE Wide<P> operator-(const Wide<P>& a) {
  return {-a.hi, -a.lo};
}

/// The error is about 1e-32 (|a| + |b|), which is all that sums of products need.
template <class P>
BAYESLIN_INLINE Wide<P> operator+(const Wide<P>& a, const Wide<P>& b) {
  Wide<P> sum = two_sum(a.hi, b.hi);
  return ordered_two_sum(sum.hi, sum.lo + (a.lo + b.lo));
}

template <class P>
BAYESLIN_INLINE Wide<P> operator-(const Wide<P>& a, const Wide<P>& b) {
  return a + -b;
}

template <class P>
BAYESLIN_INLINE Wide<P> operator*(const Wide<P>& a, const Wide<P>& b) {
  Wide<P> product = loose_product(a, b);
  return ordered_two_sum(product.hi, product.lo);
}

/// a times a power of two.
template <class P>
BAYESLIN_INLINE Wide<P> scaled(const Wide<P>& a, const P& power) {
  return {opaque(a.hi * power), opaque(a.lo * power)};
}

/// a b + c
template <class P>
BAYESLIN_INLINE Wide<P> mul_add(const Wide<P>& a, const Wide<P>& b, const Wide<P>& c) {
  return loose_product(a, b) + c;
}

template <class P>
BAYESLIN_INLINE Wide<P> operator/(const Wide<P>& a, const Wide<P>& b) {
  const P quotient = opaque(a.hi / b.hi);
  Wide<P> remainder = mul_add(Wide<P>{-quotient, P{}}, b, a);
  return ordered_two_sum(quotient, remainder.hi / b.hi);
}

/// 1 / sqrt(a) for a > 0: one Newton step from `plain`, its value in one word.
template <class P>
BAYESLIN_INLINE Wide<P> inverse_sqrt(const Wide<P>& a, const P& plain) {
  Wide<P> guess{opaque(plain), P{}};
  Wide<P> nearly_one = loose_product(loose_product(a, guess), guess);
  return ordered_two_sum(guess.hi, (opaque(P::all(1) - nearly_one.hi) - nearly_one.lo) * (guess.hi * P::all(0.5)));
}

template <class P>
BAYESLIN_INLINE Wide<P> inverse_sqrt(const Wide<P>& a) {
  return inverse_sqrt(a, P::all(1) / sqrt(a.hi));
}

/// One double-double number.
using DoubleDouble = Wide<Pack<double, 1>>;

BAYESLIN_INLINE DoubleDouble widen(double hi, double lo = 0) { return {{hi}, {lo}}; }
BAYESLIN_INLINE DoubleDouble widen(float x) { return widen(static_cast<double>(x)); }
BAYESLIN_INLINE DoubleDouble widen(long double x) {
  const double hi = opaque(Pack<double, 1>{static_cast<double>(x)}).v;
  return widen(hi, static_cast<double>(x - hi));
}

template <class T = long double>
BAYESLIN_INLINE T rounded(const DoubleDouble& x) {
  if constexpr (std::is_same_v<T, long double>) {
    return static_cast<T>(x.hi.v) + static_cast<T>(x.lo.v);
  } else {
    return static_cast<T>(x.hi.v);
  }
}

/// x 2^exponent
inline DoubleDouble ldexp(const DoubleDouble& x, int exponent) {
  if (std::abs(exponent) < 1000) {  // std::ldexp is a slow call.
    const auto power = Pack<std::uint64_t, 1>{static_cast<std::uint64_t>(exponent + 1023) << 52U}.bits_as<double>();
    return {opaque(opaque(x.hi) * power), opaque(opaque(x.lo) * power)};
  }
  return widen(times_two_to(x.hi.v, exponent), times_two_to(x.lo.v, exponent));
}

/// `x` in every lane.
template <class P>
BAYESLIN_INLINE Wide<P> broadcast(const DoubleDouble& x) {
  return {P::all(x.hi.v), P::all(x.lo.v)};
}

}  // namespace bayeslin::detail
