// Runs a kernel on the widest vectors that the CPU has, whatever flags the program was built with.
//
// A kernel is a struct with `template <class Path> BAYESLIN_INLINE static R run(...)`. It is compiled once a path, by
// being inlined into a wrapper that has the path's target. A lambda would not inherit that target: use none on packs.
#pragma once

#include "bayeslin/core/cpu_path.hpp"
#include "bayeslin/core/types.hpp"
#include "bayeslin/detail/kernels/pack.hpp"

namespace bayeslin::detail {

/// A register file: `Registers` vectors of `Bytes` each.
template <int Bytes, int Registers>
struct CpuPath {
  static constexpr int registers = Registers;
  template <class T>
  using PackOf = Pack<T, (Bytes == 0 || std::is_same_v<T, long double>) ? 1 : Bytes / static_cast<int>(sizeof(T))>;
};

using ScalarPath = CpuPath<0, 16>;
using PortablePath = CpuPath<BAYESLIN_VECTORS ? 16 : 0, 16>;

/// Columns are padded with zeros to a multiple of this, the lanes of the widest pack of doubles.
inline constexpr Index wide_granule = 8;

template <class Path, class T = double>
using PackOf = typename Path::template PackOf<T>;

template <class Kernel, class... Args>
BAYESLIN_NOINLINE auto run_portable(Args... args) {
  return Kernel::template run<PortablePath>(args...);
}

#if BAYESLIN_DISPATCH
template <class Kernel, class... Args>
BAYESLIN_AVX2 __attribute__((flatten, noinline)) auto run_avx2(Args... args) {
  return Kernel::template run<CpuPath<32, 16>>(args...);
}

template <class Kernel, class... Args>
BAYESLIN_AVX512 __attribute__((flatten, noinline)) auto run_avx512(Args... args) {
  return Kernel::template run<CpuPath<64, 32>>(args...);
}
#elif BAYESLIN_INTRINSICS
template <class Kernel, class... Args>
BAYESLIN_NOINLINE auto run_avx2(Args... args) {
  return Kernel::template run<CpuPath<32, 16>>(args...);
}
#endif

/// Runs `Kernel`, which computes in type `T`. Arguments are copied: pass numbers, pointers and small views.
template <class Kernel, class T = double, class... Args>
auto dispatch(Args... args) {
#if BAYESLIN_DISPATCH
  if constexpr (!std::is_same_v<T, long double>) {
    const PathName path = active_path();
    if (path == PathName::avx512) return run_avx512<Kernel>(args...);
    if (path == PathName::avx2) return run_avx2<Kernel>(args...);
  }
#elif BAYESLIN_INTRINSICS
  if constexpr (!std::is_same_v<T, long double>) {
    if (active_path() == PathName::avx2) return run_avx2<Kernel>(args...);
  }
#endif
  return run_portable<Kernel>(args...);
}

}  // namespace bayeslin::detail
