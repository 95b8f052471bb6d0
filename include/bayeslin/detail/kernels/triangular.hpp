// A triangular matrix times many rows: the kernel of predictive variances, log-densities and draws.
//
// Rows lie along the lanes, so nothing is summed across a register. A strip of rows is centred into a contiguous panel,
// whatever the strides of its source, and the panel then meets the triangle a few columns at a time.
#pragma once

#include <algorithm>
#include <type_traits>
#include <utility>

#include "bayeslin/detail/kernels/copy_rows.hpp"
#include "bayeslin/detail/kernels/triangular_map.hpp"

namespace bayeslin::detail {

/// One number for each row of a strip, held in registers.
template <class Path, class T>
struct Strip {
  using P = PackOf<Path, T>;
  /// A tile of `packs` x `tile_columns` sums, a strip of inputs and an entry of U take 29 of 32 registers, or 15 of 16.
  /// long double has the eight registers of the x87.
  static constexpr int packs = Path::registers / 8;
  static constexpr int tile_columns = std::is_same_v<T, long double> ? 2 : 6;
  static constexpr Index rows = packs * P::lanes;
  static_assert(row_granule % rows == 0);

  P part[packs];  // NOLINT(modernize-avoid-c-arrays): indexed by int, and with no call even at -O0

  BAYESLIN_INLINE void fill(T x) {
    BAYESLIN_UNROLL
    for (int p = 0; p < packs; ++p) part[p] = P::all(x);
  }
  BAYESLIN_INLINE void load(const T* from) {
    BAYESLIN_UNROLL
    for (int p = 0; p < packs; ++p) part[p] = P::load(from + p * P::lanes);
  }
  BAYESLIN_INLINE void store(T* to) const {
    BAYESLIN_UNROLL
    for (int p = 0; p < packs; ++p) part[p].store(to + p * P::lanes);
  }
  /// The sum is opaque, so that -ffast-math cannot move a centring past the products that follow it.
  BAYESLIN_INLINE void add(T x) {
    const P term = P::all(x);
    BAYESLIN_UNROLL
    for (int p = 0; p < packs; ++p) part[p] = opaque(part[p] + term);
  }
  BAYESLIN_INLINE void add_multiple(const Strip& x, T factor) {
    const P multiplier = P::all(factor);
    BAYESLIN_UNROLL
    for (int p = 0; p < packs; ++p) part[p] = mul_add(x.part[p], multiplier, part[p]);
  }
  BAYESLIN_INLINE void add_square(const Strip& x) {
    BAYESLIN_UNROLL
    for (int p = 0; p < packs; ++p) part[p] = mul_add(x.part[p], x.part[p], part[p]);
  }
};

/// Calls `sink.take(j, y_j)` for `Columns` values of j from `first` on, where y = U' d and d_k is at `panel + k step`.
template <int Columns, class S, class T, class Sink>
BAYESLIN_INLINE void multiply_tile(const TriangularMap<T>& map, Index first, const T* panel, Index step, Sink& sink) {
  const T* u = map.upper + first * map.size;
  S y[Columns];  // NOLINT(modernize-avoid-c-arrays)
  S d;
  BAYESLIN_UNROLL
  for (int c = 0; c < Columns; ++c) y[c].fill(0);
  // A large U does not stay in cache from strip to strip. Each step asks for a line of one of the next tile's columns.
  Index next_column = 0;
  const Index tile_bytes = Columns * map.size * Index{sizeof(T)};
  for (Index k = 0; k < first; ++k, ++u, panel += step) {
    prefetch<Cache::second>(Address(u) + (tile_bytes + next_column));
    next_column += map.size * Index{sizeof(T)};
    if (next_column == tile_bytes) next_column = 0;
    d.load(panel);
    BAYESLIN_UNROLL
    for (int c = 0; c < Columns; ++c) y[c].add_multiple(d, u[c * map.size]);
  }
  // The corner on the diagonal, without its zeros.
  BAYESLIN_UNROLL
  for (int k = 0; k < Columns; ++k) {
    d.load(panel + k * step);
    BAYESLIN_UNROLL
    for (int c = 0; c < Columns; ++c) {
      if (c >= k) y[c].add_multiple(d, u[c * map.size + k]);
    }
    if (map.offset != nullptr) y[k].add(map.offset[first + k]);
    sink.take(first + k, y[k]);
  }
}

/// The whole of U' d + offset. The columns that fill no tile are the first ones, which are the shortest.
template <class S, class T, class Sink>
BAYESLIN_INLINE void multiply_strip(const TriangularMap<T>& map, const T* panel, Index step, Sink& sink) {
  Index j = 0;
  for (; j < map.size % S::tile_columns; ++j) multiply_tile<1, S>(map, j, panel, step, sink);
  for (; j < map.size; j += S::tile_columns) multiply_tile<S::tile_columns, S>(map, j, panel, step, sink);
}

/// Where a number for each row goes, as shift + scale times it.
template <class T>
struct RowOutput {
  T* to = nullptr;
  T shift = 0;
  T scale = 1;
};

struct SquaredNorms {
  /// Adds up the squares. For each column that it is given it also fetches as many bytes as that column took to read.
  template <class S, class T>
  struct Sink {
    static constexpr Index bytes = S::rows * sizeof(T);
    static constexpr Index lead = 10 * cache_line - 1;  // About what memory delivers while one request waits.

    const Column<T>* columns;
    Index row;
    Lookahead next_strip;  // Of deferred rows.
    Lookahead next_block;
    S sum;

    BAYESLIN_INLINE void take(Index column, const S& y) {
      sum.add_square(y);
      fetch(column);
    }

    BAYESLIN_INLINE void fetch(Index column) {
      if (next_strip.empty()) {
        prefetch<Cache::first, bytes>(Address(columns[column].hi + row) + lead);
      } else {
        next_strip.fetch<Cache::first, bytes>();
      }
      next_block.fetch<Cache::second, bytes>();
    }
  };

  /// Receives deferred rows, which `Sink` has fetched.
  template <class S, class T>
  struct ToPanel {
    T* panel;

    BAYESLIN_INLINE void take(Index i, Index j, const typename S::P& x) const { x.store(panel + j * S::rows + i); }
    template <Index Bytes>
    BAYESLIN_INLINE void fetch(Address /*reached*/) const {}
  };

  template <class Path, class T>
  BAYESLIN_INLINE static bool run(TriangularMap<T> map, const Block<T>* block, T* panel, RowOutput<T> norms,
                                  RowOutput<T> dots) {
    using S = Strip<Path, T>;
    using P = typename S::P;
    const Column<T>* columns = block->columns.data();
    const Deferred<T>& deferred = block->deferred;
    const Index first_deferred = deferred ? deferred.first : map.size;
    Sink<S, T> sink{columns, 0, {}, block->ahead, {}};
    FiniteTest<P> results;
    for (Index i = 0; i < block->rows(); i += S::rows) {
      sink.row = i;
      if (deferred) {
        const Strided<T> strip = deferred.from.middle_rows(i, S::rows);
        const Index bytes = S::rows * strip.row_step * Index{sizeof(T)};
        transpose_rows<P>(strip, ToPanel<S, T>{panel + first_deferred * S::rows});
        if (strip.row_step == strip.cols)
          sink.next_strip = {Address(strip.data) + (bytes + cache_line - 1), 1, bytes, 0};
      }
      S dot;
      dot.fill(0);
      for (Index k = 0; k < map.size; ++k) {
        S d;
        d.load(k < first_deferred ? columns[k].hi + i : panel + k * S::rows);
        if (map.centre != nullptr) d.add(-map.centre[k]);
        if (map.weights != nullptr) dot.add_multiple(d, map.weights[k]);
        if (map.upper != nullptr) {
          d.store(panel + k * S::rows);
        } else {
          sink.fetch(k);
        }
      }
      if (map.weights != nullptr) write(dot, dots, i, results);
      if (map.upper == nullptr) continue;
      sink.sum.fill(0);
      multiply_strip<S>(map, panel, S::rows, sink);
      write(sink.sum, norms, i, results);
    }
    return results.passed();
  }

  template <class S, class T, class P>
  BAYESLIN_INLINE static void write(const S& values, const RowOutput<T>& out, Index row, FiniteTest<P>& results) {
    BAYESLIN_UNROLL
    for (int p = 0; p < S::packs; ++p) {
      const P value = mul_add(values.part[p], P::all(out.scale), P::all(out.shift));
      store_and_fetch<16>(value, out.to + row + p * P::lanes);
      results.add(value);
    }
  }
};

/// For each row of the block's high words, writes |U' d + offset|^2 to `norms` if there is a U, and weights . d to
/// `dots` if there are weights. Each has room for `block.rows()`.
/// @return whether all that it wrote is finite, which it is not for a row that is not.
template <class T>
bool squared_norms(const TriangularMap<T>& map, Block<T>& block, RowOutput<T> norms, RowOutput<T> dots) {
  T* panel = block.scratch(map.size * row_granule / column_stride<T> + 1);
  const Block<T>* rows = &block;
  if (block.rows() == block.padded_rows()) return dispatch<SquaredNorms, T>(map, rows, panel, norms, dots);
  T* const all_norms = std::exchange(norms.to, block.scratch());
  T* const all_dots = std::exchange(dots.to, block.scratch());
  const bool finite = dispatch<SquaredNorms, T>(map, rows, panel, norms, dots);
  if (map.upper != nullptr) std::copy_n(norms.to, block.rows(), all_norms);
  if (map.weights != nullptr) std::copy_n(dots.to, block.rows(), all_dots);
  return finite;
}

struct MapPanel {
  template <class S, class T>
  struct Sink {
    T* out;
    Index step;
    Index ahead;

    BAYESLIN_INLINE void take(Index column, const S& y) {
      T* to = out + column * step;
      y.store(to);
      prefetch<Cache::second, S::rows * sizeof(T)>(to + ahead);
    }
  };

  template <class Path, class T>
  BAYESLIN_INLINE static void run(TriangularMap<T> map, const T* panel, T* out, Index out_step, Index ahead) {
    using S = Strip<Path, T>;
    for (Index i = 0; i < row_granule; i += S::rows) {
      Sink<S, T> sink{out + i, out_step, ahead};
      multiply_strip<S>(map, panel + i, row_granule, sink);
    }
  }
};

/// Writes U' d + offset for each row d of a column-major `row_granule` x `size` panel, to columns `out_step` apart.
/// If `more`, the columns go on for another panel, which is prefetched. The centre and the weights play no part.
template <class T>
void map_panel(const TriangularMap<T>& map, const T* panel, T* out, Index out_step, bool more = false) {
  dispatch<MapPanel, T>(map, panel, out, out_step, more ? row_granule : Index{0});
}

BAYESLIN_INSTANCE(bool squared_norms(const TriangularMap<double>&, Block<double>&, RowOutput<double>,
                                     RowOutput<double>));
BAYESLIN_INSTANCE(bool squared_norms(const TriangularMap<float>&, Block<float>&, RowOutput<float>, RowOutput<float>));

}  // namespace bayeslin::detail
