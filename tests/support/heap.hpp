// Counts the allocations of a program of one file, and lets it forbid Eigen's. It must come before Eigen.
#pragma once

#undef NDEBUG
#define EIGEN_RUNTIME_NO_MALLOC

#include <bayeslin/detail/core/compiler.hpp>
#include <cstdlib>

namespace support {
inline int allocations = 0;
}

// Inlined, these would look to GCC like free() on memory from new. The language forbids declaring them inline.
// NOLINTBEGIN(misc-definitions-in-headers)
BAYESLIN_NOINLINE void* operator new(std::size_t bytes) {
  ++support::allocations;
  return std::malloc(bytes);
}
BAYESLIN_NOINLINE void operator delete(void* memory) noexcept { std::free(memory); }
BAYESLIN_NOINLINE void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }
// NOLINTEND(misc-definitions-in-headers)
