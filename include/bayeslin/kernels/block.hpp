// The unit in which data reach a kernel: a few hundred rows, as a list of columns.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <vector>

#include "bayeslin/core/compiler.hpp"
#include "bayeslin/core/types.hpp"

namespace bayeslin::detail {

/// Rows in a block: eight columns of them fit the first-level cache beside the columns that they meet.
inline constexpr Index block_rows = 256;
/// A column can be read, and a scratch column written, up to a multiple of this many rows.
inline constexpr Index row_granule = 64;
inline constexpr std::size_t cache_line = 64;

/// The distance between scratch columns. The extra line keeps them from sharing cache sets.
template <class T>
inline constexpr Index column_stride = block_rows + static_cast<Index>(cache_line / sizeof(T));

/// Uninitialised numbers that start on a cache line.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  BAYESLIN_NOINLINE explicit Buffer(Index size) {
    const std::size_t bytes = static_cast<std::size_t>(size) * sizeof(T);
    std::size_t space = bytes + cache_line;
    memory_.reset(new T[space / sizeof(T)]);
    void* start = memory_.get();
    data_ = static_cast<T*>(std::align(cache_line, bytes, start, space));
  }

  [[nodiscard]] T* data() const { return data_; }

 private:
  std::unique_ptr<T[]> memory_;  // NOLINT(modernize-avoid-c-arrays): a vector would write zeros first
  T* data_ = nullptr;
};

/// The values hi + lo. Most columns have no low words.
template <class T>
struct Column {
  const T* hi = nullptr;
  const T* lo = nullptr;
};

/// A run of features of which, in each row, only a few neighbours are not 0. The last is a neighbour of the first.
template <class T>
struct Band {
  Index least_size = 0;  // Set by a reader that can take a band of this many features or more; else 0.
  Index size = 0;
  std::vector<Column<T>> columns;  // The values that are not 0, and then the index of the first of them.

  [[nodiscard]] Index width() const { return static_cast<Index>(columns.size()) - 1; }
};

/// Those of a block's runs `ahead` that no kernel has prefetched yet.
struct Runs {
  const char* const* next;
  const char* const* end;

  /// The next run; if there is none, `idle`, which is in cache.
  BAYESLIN_INLINE const char* take(const void* idle) { return next != end ? *next++ : static_cast<const char*>(idle); }
};

/// Columns that point into the caller's matrix where they can, and into reusable scratch space where they cannot.
/// The padding after `rows()` holds copies of real rows, so it is finite wherever the data are.
template <class T>
class Block {
 public:
  /// Bytes in each run of `ahead`.
  static constexpr std::size_t run_bytes = block_rows * sizeof(T);

  std::vector<Column<T>> columns;
  /// Runs of memory that the next block will read. A kernel prefetches them while it computes.
  std::vector<const char*> ahead;
  /// It stands for those of `columns` that are null.
  Band<T> band;

  Block() = default;
  BAYESLIN_NOINLINE_COPIES(Block);

  /// Empties the block, keeping its memory.
  BAYESLIN_NOINLINE void reset(Index rows) {
    rows_ = rows;
    used_ = 0;
    columns.clear();
    columns.reserve(32);  // One allocation, where growing would take six.
    ahead.clear();
    band.size = 0;
  }

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index padded_rows() const { return round_up(rows_, row_granule); }
  [[nodiscard]] Index cols() const { return static_cast<Index>(columns.size()); }
  [[nodiscard]] const Column<T>& operator[](Index j) const { return columns[static_cast<std::size_t>(j)]; }

  /// Space for `count` columns, `column_stride<T>` apart, valid until `reset`. Every block makes the same requests.
  T* scratch(Index count = 1) {
    if (used_ == slabs_.size()) slabs_.emplace_back();
    Slab& slab = slabs_[used_++];
    if (slab.count < count) slab = {Buffer<T>(count * column_stride<T>), count};
    return slab.buffer.data();
  }

  /// Appends `count` scratch columns, and returns the first.
  T* append(Index count = 1) {
    T* first = scratch(count);
    for (Index j = 0; j < count; ++j) columns.push_back({first + j * column_stride<T>});
    return first;
  }

  /// Fills the padding of `count` scratch columns.
  void pad(T* first, Index count = 1) const {
    for (T* column = first; column != first + count * column_stride<T>; column += column_stride<T>) {
      std::fill(column + rows_, column + padded_rows(), column[rows_ - 1]);
    }
  }

  /// A column of ones. It is always the same one, so a kernel can tell it by its address.
  static const T* ones() {
    static const Ones column;
    return column.values.data();
  }

 private:
  struct Slab {
    Buffer<T> buffer;
    Index count = 0;
  };
  struct Ones {
    constexpr Ones() {
      for (T& value : values) value = 1;
    }
    alignas(cache_line) std::array<T, block_rows> values{};
  };

  std::vector<Slab> slabs_;
  std::size_t used_ = 0;
  Index rows_ = 0;
};

}  // namespace bayeslin::detail
