// The few operations that vector extensions cannot express, by register size in bytes.
//
// They are assembly because the rounding of a fused multiply-add must not depend on the user's -ffp-contract or
// -ffast-math, and because <immintrin.h> would cost each user a third of a second a file. Registers are passed by
// reference, so the calls are right even where they are not inlined (-O0).
#pragma once

#include <cmath>
#include <cstddef>
#include <type_traits>

#include "bayeslin/detail/core/compiler.hpp"

namespace bayeslin::detail {

/// The barrier of plain C++. MSVC needs none unless its flags let it fuse or reorder.
template <class V>
BAYESLIN_INLINE void through_memory([[maybe_unused]] V& v) {
#if !(defined(_MSC_VER) && _MSC_VER >= 1930 && !defined(_M_FP_FAST) && !defined(_M_FP_CONTRACT))
  const volatile V stored = v;
  v = stored;
#endif
}

/// Scalars, and 16-byte vectors: what every CPU of the target has.
template <std::size_t Bytes>
struct Instructions {
#if BAYESLIN_GNU && defined(__aarch64__)
  template <class T>
  static constexpr bool fused = std::is_same_v<T, double>;
#else
  template <class T>
  static constexpr bool fused = false;
#endif

  template <class V, class T>
  BAYESLIN_INLINE static void broadcast(V& v, T x) {
    v = x - V{};
  }

  template <class V>
  BAYESLIN_INLINE static void barrier([[maybe_unused]] V& v) {
#if BAYESLIN_GNU && defined(__aarch64__)
    asm("" : "+w"(v));
#elif BAYESLIN_GNU && defined(__x86_64__)
    if constexpr (std::is_same_v<V, long double>) {
      asm("" : "+t"(v));
    } else {
      asm("" : "+x"(v));
    }
#elif BAYESLIN_GNU
    asm("" : "+m"(v));
#else
    through_memory(v);
#endif
  }

  template <class T, class V>
  BAYESLIN_INLINE static void add_product(V& c, const V& a, const V& b) {
#if BAYESLIN_GNU && defined(__aarch64__)
    if constexpr (fused<T> && Bytes == 16) {
      asm("fmla %0.2d, %1.2d, %2.2d" : "+w"(c) : "w"(a), "w"(b));
      return;
    } else if constexpr (fused<T>) {
      asm("fmadd %d0, %d1, %d2, %d0" : "+w"(c) : "w"(a), "w"(b));
      return;
    }
#endif
    c = a * b + c;
  }

  template <class T, class V>
  BAYESLIN_INLINE static void subtract_from_product(V& c, const V& a, const V& b) {
    c = -c;
    add_product<T>(c, a, b);
  }

  template <class T, class V>
  BAYESLIN_INLINE static void square_root(V& v) {
    if constexpr (std::is_same_v<T, V>) {
      v = std::sqrt(v);
    } else {
      for (std::size_t i = 0; i < Bytes / sizeof(T); ++i) v[i] = std::sqrt(v[i]);
    }
  }
};

#if BAYESLIN_DISPATCH

// A target attribute cannot depend on a template argument, so the two x86 widths share their text by a macro.
// The braces hold each instruction's operands in both assembler dialects.
#define BAYESLIN_X86_INSTRUCTIONS(BYTES, TARGET)                                                             \
  template <>                                                                                                \
  struct Instructions<BYTES> {                                                                               \
    template <class T>                                                                                       \
    static constexpr bool fused = true;                                                                      \
    template <class V, class T>                                                                              \
    TARGET static void broadcast(V& v, T x) {                                                                \
      v = x - V{};                                                                                           \
    }                                                                                                        \
    template <class V>                                                                                       \
    TARGET static void barrier(V& v) {                                                                       \
      asm("" : "+v"(v));                                                                                     \
    }                                                                                                        \
    template <class T, class V>                                                                              \
    TARGET static void add_product(V& c, const V& a, const V& b) {                                           \
      V sum = c;                                                                                             \
      if constexpr (sizeof(T) == 8) asm("vfmadd231pd {%2, %1, %0|%0, %1, %2}" : "+v"(sum) : "v"(a), "v"(b)); \
      if constexpr (sizeof(T) == 4) asm("vfmadd231ps {%2, %1, %0|%0, %1, %2}" : "+v"(sum) : "v"(a), "v"(b)); \
      c = sum;                                                                                               \
    }                                                                                                        \
    template <class T, class V>                                                                              \
    TARGET static void subtract_from_product(V& c, const V& a, const V& b) {                                 \
      static_assert(sizeof(T) == 8);                                                                         \
      asm("vfmsub231pd {%2, %1, %0|%0, %1, %2}" : "+v"(c) : "v"(a), "v"(b));                                 \
    }                                                                                                        \
    template <class T, class V>                                                                              \
    TARGET static void square_root(V& v) {                                                                   \
      static_assert(sizeof(T) == 8);                                                                         \
      asm("vsqrtpd %0, %0" : "+v"(v));                                                                       \
    }                                                                                                        \
  }

BAYESLIN_X86_INSTRUCTIONS(32, BAYESLIN_AVX2);
BAYESLIN_X86_INSTRUCTIONS(64, BAYESLIN_AVX512);
#undef BAYESLIN_X86_INSTRUCTIONS

#endif

}  // namespace bayeslin::detail
