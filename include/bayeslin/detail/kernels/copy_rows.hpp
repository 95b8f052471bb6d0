// Copies a matrix in memory to the scratch columns of a block.
#pragma once

#include <algorithm>
#include <type_traits>

#include "bayeslin/detail/kernels/block.hpp"
#include "bayeslin/detail/kernels/dispatch.hpp"

namespace bayeslin::detail {

/// Calls `sink.take(i, j, pack)` with the entries of column j from row i on, for all of `x`. Its rows are contiguous,
/// and fill whole packs. They are transposed in registers, a square tile at a time.
///
/// The last tile may overlap its neighbour, so some packs come twice. For each tile, `sink.fetch<bytes>(address)` hears
/// how far through the rows the work has come.
template <class P, class From, class Sink>
BAYESLIN_INLINE void transpose_rows(const Strided<From>& x, Sink&& sink) {
  constexpr int lanes = P::lanes;
  const bool worth_a_tile = x.cols > lanes && x.cols % lanes > lanes / 4;
  const Index tiled = worth_a_tile ? x.cols : x.cols / lanes * lanes;
  for (Index i = 0; i < x.rows; i += lanes) {
    const From* rows = x.data + i * x.row_step;
    for (Index next = 0; next < tiled; next += lanes) {
      const Index j = (std::min)(next, x.cols - lanes);
      P tile[lanes];  // NOLINT(modernize-avoid-c-arrays): indexed by int
      load_transposed(rows + j, x.row_step, tile);
      sink.template fetch<sizeof(From) * lanes * lanes>(Address(rows) + next * lanes * Index{sizeof(From)});
      BAYESLIN_UNROLL
      for (int k = 0; k < lanes; ++k) sink.take(i, j + k, tile[k]);
    }
    for (Index j = tiled; j < x.cols; ++j) sink.take(i, j, P::gather(rows + j, x.row_step));
  }
}

/// Scratch columns as a sink.
template <class T>
struct ToColumns {
  T* first;

  template <class P>
  BAYESLIN_INLINE void take(Index i, Index j, const P& values) const {
    store_and_fetch<2>(values, first + j * column_stride<T> + i);
  }
  template <Index Bytes>
  BAYESLIN_INLINE void fetch(Address reached) const {
    prefetch<Cache::first, Bytes>(reached + 32 * cache_line);  // Four tiles on, with AVX-512.
  }
};

/// Copies and pads.
struct CopyToColumns {
  template <class Path, class From, class T>
  BAYESLIN_INLINE static void run(Strided<From> x, T* to) {
    using P = std::conditional_t<std::is_same_v<From, long double>, Pack<T, 1>, PackOf<Path, T>>;
    const Index packed_rows = x.row_step == 1 || x.col_step == 1 ? x.rows / P::lanes * P::lanes : 0;
    if (x.row_step != 1) transpose_rows<P>(x.middle_rows(0, packed_rows), ToColumns<T>{to});
    for (Index j = 0; j < x.cols; ++j, to += column_stride<T>) {
      const From* from = x.data + j * x.col_step;
      for (Index i = 0; x.row_step == 1 && i < packed_rows; i += P::lanes) P::load(from + i).store(to + i);
      const P last = P::all(static_cast<T>(from[(x.rows - 1) * x.row_step]));
      for (Index i = x.rows / P::lanes * P::lanes; i % row_granule != 0 || i < x.rows; i += P::lanes)
        last.store(to + i);
      for (Index i = packed_rows; i < x.rows; ++i) to[i] = static_cast<T>(from[i * x.row_step]);
    }
  }
};

/// Copies a matrix whose rows are contiguous to columns that are `stride` apart.
struct Transpose {
  struct Sink {
    double* first;
    Index stride;

    template <class P>
    BAYESLIN_INLINE void take(Index i, Index j, const P& values) const {
      values.store(first + j * stride + i);
    }
    template <Index Bytes>
    BAYESLIN_INLINE void fetch(Address /*reached*/) const {}
  };

  template <class Path>
  BAYESLIN_INLINE static void run(Strided<double> x, double* to, Index stride) {
    using P = PackOf<Path>;
    const Index packed_rows = x.rows / P::lanes * P::lanes;
    for (Index j = 0; j < x.cols; j += 32) {  // So few columns keep their cache lines until those are full.
      const Strided<double> part{x.data + j, packed_rows, std::min<Index>(32, x.cols - j), x.row_step, 1};
      transpose_rows<P>(part, Sink{to + j * stride, stride});
    }
    for (Index i = packed_rows; i < x.rows; ++i) {
      for (Index j = 0; j < x.cols; ++j) to[j * stride + i] = x.data[i * x.row_step + j];
    }
  }
};

/// Makes the copy that `block` has put off, if there is one.
template <class T>
void settle(Block<T>& block) {
  if (block.deferred) block.deferred.copy(block.deferred.from, block.deferred.to);
  block.deferred = {};
}

/// Finds the deferred columns among the features that a basis has passed on. If they are not one run, settles them.
template <class T>
void place_deferred(Block<T>& features) {
  Deferred<T>& deferred = features.deferred;
  if (!deferred) return;
  deferred.first = features[0].hi == Block<T>::ones() ? 1 : 0;
  bool one_run = features.cols() == deferred.first + deferred.from.cols;
  for (Index j = 0; one_run && j < deferred.from.cols; ++j) {
    one_run = features[deferred.first + j].hi == deferred.to + j * column_stride<T>;
  }
  if (!one_run) settle(features);
}

}  // namespace bayeslin::detail
