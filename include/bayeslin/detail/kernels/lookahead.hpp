// Hides the wait for memory: kernels ask for the next block's rows, a piece at a time, while they compute.
//
// Memory delivers a cache line in the time of about 20 vector operations. A kernel that asks faster than that stalls,
// and one that asks for nothing leaves the memory idle, so each kernel takes a share in step with its work.
#pragma once

#include <algorithm>
#include <cstdint>

#include "bayeslin/core/types.hpp"
#include "bayeslin/detail/core/compiler.hpp"

namespace bayeslin::detail {

inline constexpr Index cache_line = 64;

/// The entries of type `T` in a cache line.
template <class T>
inline constexpr Index line_entries = cache_line / Index{sizeof(T)};

/// The levels of the cache, as `__builtin_prefetch` numbers them.
enum class Cache { first = 3, second = 2 };

/// A place in memory that is only ever prefetched, so it may lie beyond any array.
class Address {
 public:
  Address() = default;
  BAYESLIN_INLINE Address(const void* place)  // NOLINT(google-explicit-constructor)
      : bits_(reinterpret_cast<std::uintptr_t>(place)) {}

  BAYESLIN_INLINE friend Address operator+(Address address, Index bytes) {
    address.bits_ += static_cast<std::uintptr_t>(bytes);
    return address;
  }

  friend Index operator-(Address a, Address b) { return static_cast<Index>(a.bits_ - b.bits_); }

  [[nodiscard]] BAYESLIN_INLINE const void* pointer() const { return reinterpret_cast<const void*>(bits_); }

 private:
  std::uintptr_t bits_ = 0;
};

/// Asks for the cache lines of `Bytes` from `address` on.
template <Cache Level, Index Bytes = cache_line>
BAYESLIN_INLINE void prefetch([[maybe_unused]] Address address) {
#if BAYESLIN_GNU
  BAYESLIN_UNROLL
  for (Index byte = 0; byte < Bytes; byte += cache_line) {
    __builtin_prefetch((address + byte).pointer(), 0, static_cast<int>(Level));
  }
#endif
}

/// Stores a pack, and asks for the line `Lines` further on: stores that miss the cache would wait one at a time.
template <Index Lines, class P, class T>
BAYESLIN_INLINE void store_and_fetch(const P& values, T* to) {
  values.store(to);
  prefetch<Cache::first>(Address(to) + Lines * cache_line);
}

/// What has not been asked for yet of `runs` runs of memory, each `length` bytes long and `step` after the last.
class Lookahead {
 public:
  Lookahead() = default;
  Lookahead(Address first, Index runs, Index length, Index step)
      : run_(first), runs_(runs), length_(length), step_(step) {}

  [[nodiscard]] BAYESLIN_INLINE bool empty() const { return runs_ == 0; }

  /// The same, cut to `most` runs.
  [[nodiscard]] Lookahead first_runs(Index most) const {
    Lookahead result = *this;
    result.runs_ = (std::min)(runs_, most);
    return result;
  }

  /// The start of the next `bytes`, for the caller to prefetch. If none are left it is `idle`, which is in cache.
  BAYESLIN_INLINE Address take(Index bytes, Address idle) {
    if (empty()) return idle;
    const Address piece = run_ + taken_;
    taken_ += bytes;
    if (taken_ >= length_) {
      run_ = run_ + step_;
      taken_ = 0;
      --runs_;
    }
    return piece;
  }

  /// Takes the next `Bytes`, and asks for them.
  template <Cache Level, Index Bytes>
  BAYESLIN_INLINE void fetch() {
    if (!empty()) prefetch<Level, Bytes>(take(Bytes, {}));
  }

  void fetch_all() {
    while (!empty()) fetch<Cache::second, 4 * cache_line>();
  }

 private:
  Address run_;
  Index runs_ = 0;
  Index length_ = 0;
  Index step_ = 0;
  Index taken_ = 0;  // Of the current run.
};

}  // namespace bayeslin::detail
