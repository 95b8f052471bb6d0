// Working memory for the kernels.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <new>
#include <utility>

#include "bayeslin/core/types.hpp"
#include "bayeslin/detail/kernels/lookahead.hpp"

namespace bayeslin::detail {

/// Large allocations that a thread has finished with, kept for its next fit. The C library would return them to the
/// system, and to map them again takes as long as a fit of 400 x 50.
class SpareMemory {
 public:
  struct Piece {
    void* start;
    std::size_t bytes;
  };

  /// At least so many bytes.
  static Piece take(std::size_t bytes) {
    if (Shelf* shelf = own(bytes)) {
      for (Piece& piece : shelf->pieces) {
        if (piece.bytes < bytes || piece.bytes > bytes + bytes / 8) continue;
        shelf->total -= piece.bytes;
        return std::exchange(piece, {});
      }
    }
    return {::operator new(bytes), bytes};
  }

  /// It takes the place of older pieces, if need be.
  static void give(Piece piece) {
    Shelf* shelf = own(piece.bytes);
    if (shelf == nullptr) return ::operator delete(piece.start);
    shelf->total += piece.bytes;
    for (Piece& place : shelf->pieces) {
      if (place.bytes == 0 && shelf->total <= most_bytes) return static_cast<void>(place = piece);
    }
    do {
      shelf->discard(shelf->next = (shelf->next + 1) % shelf->pieces.size());
    } while (shelf->total > most_bytes);
    shelf->pieces[shelf->next] = piece;
  }

 private:
  static constexpr std::size_t least_bytes = std::size_t{1} << 14U;
  static constexpr std::size_t most_bytes = std::size_t{1} << 26U;  // In all.

  /// It has no destructor, so that a static object can still give memory back after the thread has closed it.
  struct Shelf {
    std::array<Piece, 16> pieces;
    std::size_t total;
    std::size_t next;
    bool closed;

    void discard(std::size_t k) {
      total -= pieces[k].bytes;
      ::operator delete(std::exchange(pieces[k], {}).start);
    }
  };

  /// Null if a piece of this size is not to be kept. MinGW can free a thread's variables before it destroys them.
  static Shelf* own([[maybe_unused]] std::size_t bytes) {
#if BAYESLIN_THREADS && !defined(__MINGW32__)
    static thread_local Shelf shelf{};
    if (bytes < least_bytes || bytes > most_bytes || shelf.closed) return nullptr;
    static thread_local const struct Closer {
      ~Closer() {
        for (std::size_t k = 0; k < shelf.pieces.size(); ++k) shelf.discard(k);
        shelf.closed = true;
      }
    } closer;
    return &shelf;
#else
    return nullptr;
#endif
  }
};

/// Uninitialised numbers that start on a cache line.
template <class T>
class Buffer {
 public:
  Buffer() = default;

  BAYESLIN_NOINLINE explicit Buffer(Index size) {
    const std::size_t bytes = static_cast<std::size_t>(size) * sizeof(T);
    SpareMemory::Piece piece = SpareMemory::take(bytes + cache_line);
    memory_ = {piece.start, {piece.bytes}};
    data_ = static_cast<T*>(std::align(cache_line, bytes, piece.start, piece.bytes));
  }

  /// Uses memory that belongs to the caller.
  explicit Buffer(T* borrowed) : data_(borrowed) {}

  [[nodiscard]] T* data() const { return data_; }

 private:
  struct Giver {
    std::size_t bytes;
    BAYESLIN_NOINLINE void operator()(void* start) const { SpareMemory::give({start, bytes}); }
  };

  std::unique_ptr<void, Giver> memory_;
  T* data_ = nullptr;
};

}  // namespace bayeslin::detail
