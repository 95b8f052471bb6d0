// What the library asks of the compiler beyond C++17. Each item has a plain meaning where it is missing.
#pragma once

#include <cstddef>

#if defined(__GNUC__) && !defined(BAYESLIN_NO_VECTOR_EXTENSIONS)
#define BAYESLIN_VECTORS 1
#else
#define BAYESLIN_VECTORS 0
#endif

// Windows is left out because GCC cannot align its stack for 32-byte vectors.
#if BAYESLIN_VECTORS && defined(__x86_64__) && !defined(_WIN32) && !defined(__CYGWIN__)
#define BAYESLIN_DISPATCH 1
#define BAYESLIN_AVX2 __attribute__((target("avx2,fma")))
#define BAYESLIN_AVX512 __attribute__((target("avx512f,avx512dq,avx512vl,avx2,fma")))
#else
#define BAYESLIN_DISPATCH 0
#endif

// BAYESLIN_INLINE is more than a hint: a function takes on its caller's instruction set only by being inlined.
#if defined(__GNUC__)
#define BAYESLIN_INLINE inline __attribute__((always_inline))
#define BAYESLIN_NOINLINE __attribute__((noinline))
#define BAYESLIN_COLD __attribute__((noinline, cold))
#else
#define BAYESLIN_INLINE inline
#define BAYESLIN_NOINLINE
#define BAYESLIN_COLD
#endif

// Marks the large inline functions that no template argument reaches. The tests compile them once, in one file.
#ifndef BAYESLIN_SHARED
#define BAYESLIN_SHARED BAYESLIN_NOINLINE
#endif

// The usual copies, moves and destructor, compiled once: inlined at every use and every unwinding, they add up.
#define BAYESLIN_NOINLINE_COPIES(Type)                          \
  BAYESLIN_NOINLINE Type(const Type&) = default;                \
  BAYESLIN_NOINLINE Type(Type&&) noexcept = default;            \
  BAYESLIN_NOINLINE Type& operator=(const Type&) = default;     \
  BAYESLIN_NOINLINE Type& operator=(Type&&) noexcept = default; \
  BAYESLIN_NOINLINE ~Type() = default

// Unrolls a loop over a tile, so that the tile lives in registers at -O2.
#if defined(__clang__)
#define BAYESLIN_UNROLL _Pragma("unroll")
#elif defined(__GNUC__)
#define BAYESLIN_UNROLL _Pragma("GCC unroll 24")
#else
#define BAYESLIN_UNROLL
#endif

#if defined(__cpp_exceptions) || defined(_CPPUNWIND)
#define BAYESLIN_EXCEPTIONS 1
#else
#define BAYESLIN_EXCEPTIONS 0
#endif

// libstdc++ for bare metal has no mutex. There, `Threads` can only be the default one.
#if defined(__GLIBCXX__) && !defined(_GLIBCXX_HAS_GTHREADS)
#define BAYESLIN_THREADS 0
#else
#define BAYESLIN_THREADS 1
#endif
