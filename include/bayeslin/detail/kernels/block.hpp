// The unit in which data reach a kernel: a few hundred rows, as a list of columns.
#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "bayeslin/core/types.hpp"
#include "bayeslin/detail/core/compiler.hpp"
#include "bayeslin/detail/core/list.hpp"
#include "bayeslin/detail/kernels/buffer.hpp"
#include "bayeslin/detail/kernels/lookahead.hpp"

namespace bayeslin::detail {

/// Rows in a block: eight columns of them fit the first-level cache beside the columns that they meet.
inline constexpr Index block_rows = 256;
/// A column can be read, and a scratch column written, up to a multiple of this many rows.
inline constexpr Index row_granule = 64;

/// The distance between scratch columns. The extra line keeps them from sharing cache sets.
template <class T>
inline constexpr Index column_stride = block_rows + line_entries<T>;

/// The values hi + lo. Most columns have no low words.
template <class T>
struct Column {
  const T* hi = nullptr;
  const T* lo = nullptr;
};

/// A run of features of which, in each row, only a few neighbours are not 0. The last is a neighbour of the first.
template <class T>
struct Band {
  Index size = 0;
  List<Column<T>> columns;  // The values that are not 0, and then the index of the first of them.

  [[nodiscard]] Index width() const { return columns.size() - 1; }
  [[nodiscard]] const T* starts() const { return columns.back().hi; }
};

/// A matrix in memory: entry (i, j) is `data[i * row_step + j * col_step]`.
template <class Scalar>
struct Strided {
  const Scalar* data;
  Index rows;
  Index cols;
  Index row_step;
  Index col_step;

  [[nodiscard]] BAYESLIN_INLINE Strided middle_rows(Index first, Index count) const {
    return {data + first * row_step, count, cols, row_step, col_step};
  }
};

struct Panel;

/// A copy of contiguous rows to scratch columns that has been put off. A kernel that transposes the rows as it goes
/// saves them a round trip through the second-level cache; any other reader must `settle` the block first.
template <class T>
struct Deferred {
  Strided<T> from{};
  T* to = nullptr;
  /// The kernels that make it, in place or in a panel. A program whose inputs are vectors compiles neither.
  void (*copy)(Strided<T>, T*) = nullptr;
  void (*fill)(const Panel&, Strided<double>, Lookahead*) = nullptr;
  Index first = 0;  // Their place among the block's columns, where they stand once each and in order.

  explicit operator bool() const { return to != nullptr; }
};

/// What the reader of a block does for itself.
enum class Reader {
  plain,        // Nothing.
  transposing,  // It can take a deferred copy.
  by_strips,    // That, and it prefetches along the columns that it reads.
};

/// Columns that point into the caller's matrix where they can, and into reusable scratch space where they cannot.
/// The padding after `rows()` holds copies of real rows, so it is finite wherever the data are.
template <class T>
class Block {
 public:
  List<Column<T>> columns;
  /// The memory that the next block will read.
  Lookahead ahead;
  Reader reader = Reader::plain;
  Deferred<T> deferred;
  /// They stand for those of `columns` whose `hi` is null, and whose `lo` is the last column of their band.
  List<Band<T>> bands;
  bool takes_bands = false;  // Set by its reader.

  Block() = default;
  BAYESLIN_NOINLINE_COPIES(Block);

  /// Empties the block, keeping its memory.
  BAYESLIN_NOINLINE void reset(Index rows) {
    rows_ = rows;
    slab_ = 0;
    used_ = 0;
    columns.clear();
    columns.reserve(32);  // One allocation, where growing would take six.
    ahead = {};
    deferred = {};
    bands.clear();
  }

  /// Empties the block for the features of `inputs`, and takes over what is left to do for those.
  void follow(const Block& inputs) {
    reset(inputs.rows());
    ahead = inputs.ahead;
    deferred = inputs.deferred;
  }

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index padded_rows() const { return round_up(rows_, row_granule); }
  [[nodiscard]] Index cols() const { return columns.size(); }
  [[nodiscard]] const Column<T>& operator[](Index j) const { return columns[j]; }

  /// Space for `count` columns, `column_stride<T>` apart, valid until `reset`.
  BAYESLIN_NOINLINE T* scratch(Index count = 1) {
    for (; slab_ < slabs_.size() && used_ + count > slabs_[slab_].count; ++slab_) used_ = 0;
    if (slab_ == slabs_.size()) {
      const Index room = count + 2;  // Targets and weights are likely to follow.
      slabs_.push_back({Buffer<T>(room * column_stride<T>), room});
    }
    return slabs_[slab_].buffer.data() + std::exchange(used_, used_ + count) * column_stride<T>;
  }

  /// Appends `count` columns that lie `step` apart.
  void refer_to(const T* first, Index count = 1, Index step = 0) {
    for (Index j = 0; j < count; ++j) columns.emplace_back().hi = first + j * step;
  }

  /// Appends `count` scratch columns, and returns the first.
  T* append(Index count = 1) {
    T* first = scratch(count);
    refer_to(first, count, column_stride<T>);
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

  List<Slab> slabs_;
  Index slab_ = 0;  // The slab in use,
  Index used_ = 0;  // and its columns that are taken.
  Index rows_ = 0;
};

BAYESLIN_INSTANCE(class Block<double>);

}  // namespace bayeslin::detail
