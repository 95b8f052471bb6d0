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

BAYESLIN_COLD inline PathName choose_path() {
  PathName best = PathName::portable;
#if BAYESLIN_DISPATCH
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    const bool wide =
        __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    best = wide ? PathName::avx512 : PathName::avx2;
  }
#endif
  const char* limit = std::getenv("BAYESLIN_CPU_PATH");
  if (limit == nullptr || *limit == '\0') return best;
  for (const PathName path : {PathName::portable, PathName::avx2, PathName::avx512}) {
    if (std::strcmp(limit, to_string(path)) == 0) return std::min(path, best);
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
