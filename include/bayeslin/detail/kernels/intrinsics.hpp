// AVX2 for compilers that have no vector extensions, such as MSVC: the few of their operators that a Pack uses.
#pragma once

#include "bayeslin/detail/core/compiler.hpp"

#if BAYESLIN_INTRINSICS

#include <immintrin.h>

#include <cstring>

#include "bayeslin/detail/kernels/instructions.hpp"

namespace bayeslin::detail {

/// Integers, and the floats that are converted to or from doubles. Little time goes on these, so they are plain loops.
template <class T, int N>
struct Lanewise {
  T lanes[N];  // NOLINT(modernize-avoid-c-arrays): indexed by int

  T operator[](int lane) const { return lanes[lane]; }

#define BAYESLIN_LANEWISE(OP, Right, right)                                       \
  BAYESLIN_INLINE friend Lanewise operator OP(Lanewise a, const Right& b) {       \
    for (int k = 0; k < N; ++k) a.lanes[k] = static_cast<T>(a.lanes[k] OP right); \
    return a;                                                                     \
  }
  BAYESLIN_LANEWISE(+, Lanewise, b[k])
  BAYESLIN_LANEWISE(-, Lanewise, b[k])
  BAYESLIN_LANEWISE(*, Lanewise, b[k])
  BAYESLIN_LANEWISE(&, Lanewise, b[k])
  BAYESLIN_LANEWISE(|, Lanewise, b[k])
  BAYESLIN_LANEWISE(^, Lanewise, b[k])
  BAYESLIN_LANEWISE(<<, int, b)
  BAYESLIN_LANEWISE(>>, int, b)
#undef BAYESLIN_LANEWISE

  BAYESLIN_INLINE friend Lanewise operator-(T a, Lanewise b) {
    for (T& lane : b.lanes) lane = static_cast<T>(a - lane);
    return b;
  }
  BAYESLIN_INLINE Lanewise operator-() const { return T{0} - *this; }
};

// The intrinsics of the two types differ only in the end of their names.
#define BAYESLIN_AVX2_REGISTER(T, N, Raw, END)                                                                       \
  template <>                                                                                                        \
  struct Lanewise<T, N> {                                                                                            \
    Raw raw;                                                                                                         \
    Lanewise() = default;                                                                                            \
    BAYESLIN_INLINE explicit Lanewise(Raw value) : raw(value) {}                                                     \
    template <class... Rest>                                                                                         \
    BAYESLIN_INLINE Lanewise(T first, T second, Rest... rest) {                                                      \
      const T lanes[N] = {first, second, rest...};                                                                   \
      raw = _mm256_loadu_##END(lanes);                                                                               \
    }                                                                                                                \
    BAYESLIN_INLINE T operator[](int lane) const {                                                                   \
      T lanes[N];                                                                                                    \
      _mm256_storeu_##END(lanes, raw);                                                                               \
      return lanes[lane];                                                                                            \
    }                                                                                                                \
    using Self = const Lanewise&;                                                                                    \
    BAYESLIN_INLINE Lanewise operator-() const { return Lanewise(_mm256_xor_##END(raw, _mm256_set1_##END(-T{0}))); } \
    BAYESLIN_INLINE Lanewise operator+(Self b) const { return Lanewise(_mm256_add_##END(raw, b.raw)); }              \
    BAYESLIN_INLINE Lanewise operator-(Self b) const { return Lanewise(_mm256_sub_##END(raw, b.raw)); }              \
    BAYESLIN_INLINE Lanewise operator*(Self b) const { return Lanewise(_mm256_mul_##END(raw, b.raw)); }              \
    BAYESLIN_INLINE Lanewise operator/(Self b) const { return Lanewise(_mm256_div_##END(raw, b.raw)); }              \
    BAYESLIN_INLINE void fill(T x) { raw = _mm256_set1_##END(x); }                                                   \
    BAYESLIN_INLINE void add_product(Self a, Self b) { raw = _mm256_fmadd_##END(a.raw, b.raw, raw); }                \
    BAYESLIN_INLINE void subtract_from_product(Self a, Self b) { raw = _mm256_fmsub_##END(a.raw, b.raw, raw); }      \
    BAYESLIN_INLINE void square_root() { raw = _mm256_sqrt_##END(raw); }                                             \
  }

BAYESLIN_AVX2_REGISTER(double, 4, __m256d, pd);
BAYESLIN_AVX2_REGISTER(float, 8, __m256, ps);
#undef BAYESLIN_AVX2_REGISTER

template <>
struct Instructions<32> {
  template <class T>
  static constexpr bool fused = true;

  template <class V, class T>
  BAYESLIN_INLINE static void broadcast(V& v, T x) {
    if constexpr (std::is_floating_point_v<T>) {
      v.fill(x);
    } else {
      v = x - V{};
    }
  }
  template <class V>
  BAYESLIN_INLINE static void barrier(V& v) {
    through_memory(v.raw);
  }
  template <class T, class V>
  BAYESLIN_INLINE static void add_product(V& c, const V& a, const V& b) {
    c.add_product(a, b);
  }
  template <class T, class V>
  BAYESLIN_INLINE static void subtract_from_product(V& c, const V& a, const V& b) {
    c.subtract_from_product(a, b);
  }
  template <class T, class V>
  BAYESLIN_INLINE static void square_root(V& v) {
    v.square_root();
  }
};

}  // namespace bayeslin::detail

#endif
