/// @file
/// Which instruction set the kernels use.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "bayeslin/detail/core/error.hpp"

namespace bayeslin {
namespace detail {

enum class PathName { portable, avx2, avx512 };

inline const char* to_string(PathName path) {
  return path == PathName::avx512 ? "avx512" : path == PathName::avx2 ? "avx2" : "portable";
}

#if BAYESLIN_DISPATCH
/// The widest vectors that the CPU has and the operating system saves. It asks the CPU itself, since
/// `__builtin_cpu_supports` needs a run-time library that Clang does not link on Windows.
inline PathName widest_path() {
  struct Words {
    unsigned a, b, c, d;
  };
  const auto cpuid = [](unsigned leaf) {
    Words w{};
    asm("cpuid" : "=a"(w.a), "=b"(w.b), "=c"(w.c), "=d"(w.d) : "a"(leaf), "c"(0));
    return w;
  };
  const auto has = [](unsigned word, unsigned bits) { return (word & bits) == bits; };
  if (cpuid(0).a < 7 || !has(cpuid(1).c, 1U << 12U | 1U << 27U | 1U << 28U))
    return PathName::portable;  // FMA, XGETBV, AVX
  Words saved{};
  asm volatile("xgetbv" : "=a"(saved.a), "=d"(saved.d) : "c"(0));
  const unsigned features = cpuid(7).b;
  if (!has(features, 1U << 5U) || !has(saved.a, 0x06U)) return PathName::portable;
  const bool avx512 = has(features, 1U << 16U | 1U << 17U | 1U << 31U) && has(saved.a, 0xE0U);  // F, DQ, VL
  return avx512 ? PathName::avx512 : PathName::avx2;
}
#else
inline PathName widest_path() { return BAYESLIN_INTRINSICS ? PathName::avx2 : PathName::portable; }
#endif

BAYESLIN_COLD inline PathName choose_path() {
  const PathName best = widest_path();
  const char* limit = std::getenv("BAYESLIN_CPU_PATH");
  if (limit == nullptr || *limit == '\0') return best;
  for (const PathName path : {PathName::portable, PathName::avx2, PathName::avx512}) {
    if (std::strcmp(limit, to_string(path)) == 0) return (std::min)(path, best);
  }
  refuse_value("cpu_path", {"BAYESLIN_CPU_PATH is '", limit, "' but must be portable, avx2 or avx512"});
}

inline PathName active_path() {
  static const PathName path = choose_path();
  return path;
}

}  // namespace detail

/// The instruction set that the kernels use: "avx512", "avx2" or "portable".
/// The environment variable `BAYESLIN_CPU_PATH`, read once, caps it at one of those.
[[nodiscard]] inline const char* cpu_path() { return detail::to_string(detail::active_path()); }

}  // namespace bayeslin
