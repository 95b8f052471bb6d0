// What the library asks of the compiler beyond C++17. Each item has a plain meaning where it is missing.
#pragma once

#include <cstddef>

// Attributes, inline assembly and built-in functions. BAYESLIN_NO_GNU_EXTENSIONS imitates a compiler without them.
#if (defined(__GNUC__) || defined(__clang__)) && !defined(BAYESLIN_NO_GNU_EXTENSIONS)
#define BAYESLIN_GNU 1
#else
#define BAYESLIN_GNU 0
#endif

#if BAYESLIN_GNU && !defined(BAYESLIN_NO_VECTOR_EXTENSIONS) && !defined(__CUDACC__)
#define BAYESLIN_VECTORS 1
#else
#define BAYESLIN_VECTORS 0
#endif

// GCC is left out on Windows, where it cannot align its stack for 32-byte vectors.
#if BAYESLIN_VECTORS && defined(__x86_64__) && (defined(__clang__) || !(defined(_WIN32) || defined(__CYGWIN__)))
#define BAYESLIN_DISPATCH 1
#define BAYESLIN_AVX2 __attribute__((target("avx2,fma")))
#define BAYESLIN_AVX512 __attribute__((target("avx512f,avx512dq,avx512vl,avx2,fma")))
#else
#define BAYESLIN_DISPATCH 0
#endif

// Without vector extensions, a build for AVX2 uses its intrinsics. MSVC's /arch:AVX2 includes FMA, and does not say so.
#if !BAYESLIN_VECTORS && defined(__AVX2__) && (defined(__FMA__) || defined(_MSC_VER)) && !defined(__CUDACC__)
#define BAYESLIN_INTRINSICS 1
#else
#define BAYESLIN_INTRINSICS 0
#endif

// BAYESLIN_INLINE is more than a hint: a function takes on its caller's instruction set only by being inlined.
#if BAYESLIN_GNU
#define BAYESLIN_INLINE inline __attribute__((always_inline))
#define BAYESLIN_NOINLINE __attribute__((noinline))
#define BAYESLIN_COLD __attribute__((noinline, cold))
#elif defined(_MSC_VER)
#define BAYESLIN_INLINE __forceinline
#define BAYESLIN_NOINLINE __declspec(noinline)
#define BAYESLIN_COLD __declspec(noinline)
#else
#define BAYESLIN_INLINE inline
#define BAYESLIN_NOINLINE
#define BAYESLIN_COLD
#endif

// BAYESLIN_DECL marks the large functions that no template argument reaches. Each header ends with their bodies, which
// under BAYESLIN_SEPARATE_COMPILATION only the file that includes src.hpp compiles.
#ifdef BAYESLIN_SEPARATE_COMPILATION
#define BAYESLIN_DECL
#else
#define BAYESLIN_DECL inline
#endif
#if !defined(BAYESLIN_SEPARATE_COMPILATION) || defined(BAYESLIN_SOURCE)
#define BAYESLIN_BODIES 1
#else
#define BAYESLIN_BODIES 0
#endif

// BAYESLIN_INSTANCE names the instance of a template that most programs need, so that the same file compiles it. None
// may allocate an Eigen object: that file may be built for another alignment than the one that frees it.
#if !defined(BAYESLIN_SEPARATE_COMPILATION)
#define BAYESLIN_INSTANCE(...) static_assert(true)
#elif BAYESLIN_BODIES
#define BAYESLIN_INSTANCE(...) template __VA_ARGS__
#else
#define BAYESLIN_INSTANCE(...) extern template __VA_ARGS__
#endif

// The usual copies, moves and destructor, compiled once: inlined at every use and every unwinding, they add up.
#define BAYESLIN_NOINLINE_COPIES(Type)                          \
  BAYESLIN_NOINLINE Type(const Type&) = default;                \
  BAYESLIN_NOINLINE Type(Type&&) noexcept = default;            \
  BAYESLIN_NOINLINE Type& operator=(const Type&) = default;     \
  BAYESLIN_NOINLINE Type& operator=(Type&&) noexcept = default; \
  BAYESLIN_NOINLINE ~Type() = default

// Unrolls a loop over a tile, so that the tile lives in registers at -O2.
#if defined(__clang__) && !defined(__CUDACC__)
#define BAYESLIN_UNROLL _Pragma("unroll")
#elif BAYESLIN_GNU && !defined(__CUDACC__)
#define BAYESLIN_UNROLL _Pragma("GCC unroll 24")
#else
#define BAYESLIN_UNROLL
#endif

// The same for a short loop whose length is known only in some instances of a template.
#if BAYESLIN_GNU && !defined(__clang__) && !defined(__CUDACC__)
#define BAYESLIN_UNROLL_FEW _Pragma("GCC unroll 3")
#else
#define BAYESLIN_UNROLL_FEW
#endif

// Ends the declaration of a function that stands for a common mistake, so that the first line of the error gives the
// remedy. Clang shows this text. The others show the function's template arguments, so one of those spells it too.
#if defined(__clang__)
#define BAYESLIN_MISTAKE(remedy) __attribute__((unavailable("bayeslin: " remedy)))
#else
#define BAYESLIN_MISTAKE(remedy) = delete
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

// Without exceptions, a refusal prints its message and aborts. That links the heap and stdio, so by default a
// microcontroller only traps.
#ifndef BAYESLIN_MESSAGES
#if !BAYESLIN_EXCEPTIONS && defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'
#define BAYESLIN_MESSAGES 0
#else
#define BAYESLIN_MESSAGES 1
#endif
#endif
