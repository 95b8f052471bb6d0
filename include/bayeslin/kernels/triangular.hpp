// A triangular matrix times many rows: the kernel of predictive variances, log-densities and draws.
//
// Rows lie along the lanes, so nothing is summed across a register. A strip of rows is centred into a contiguous panel,
// whatever the strides of its source, and the panel then meets the triangle a few columns at a time.
#pragma once

#include <cstddef>
#include <type_traits>

#include "bayeslin/kernels/block.hpp"
#include "bayeslin/kernels/dispatch.hpp"

namespace bayeslin::detail {

/// The maps x -> U' d + offset and x -> weights . d, with d = x - centre. A null vector counts as zero.
template <class T>
struct TriangularMap {
  Index size;
  const T* upper;  ///< U: size x size, column-major, with zeros stored below the diagonal.
  const T* centre;
  const T* offset;
  const T* weights;
};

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

/// Calls `sink.take(j, y_j)` for j from `first` to `first + Columns - 1`, where y = U' d and d_k is at `panel + k
/// step`.
template <int Columns, class S, class T, class Sink>
BAYESLIN_INLINE void multiply_tile(const TriangularMap<T>& map, Index first, const T* panel, Index step, Sink& sink) {
  const T* u = map.upper + first * map.size;
  S y[Columns];  // NOLINT(modernize-avoid-c-arrays)
  S d;
  BAYESLIN_UNROLL
  for (int c = 0; c < Columns; ++c) y[c].fill(0);
  for (Index k = 0; k < first; ++k, ++u, panel += step) {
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

/// Walks through `Block::ahead` in steps of `Bytes`, so that the waits for memory are spread over the arithmetic.
template <class T, std::size_t Bytes>
class Lookahead {
 public:
  explicit Lookahead(const Block<T>& block) : run_(block.ahead.data()), end_(run_ + block.ahead.size()) {}

  BAYESLIN_INLINE void step() {
    if (run_ == end_) return;
    BAYESLIN_UNROLL
    for (std::size_t byte = 0; byte < Bytes; byte += cache_line) prefetch(*run_ + done_ + byte);
    done_ = (done_ + Bytes) % Block<T>::run_bytes;
    if (done_ == 0) ++run_;
  }

 private:
  const char* const* run_;
  const char* const* end_;
  std::size_t done_ = 0;
};

struct SquaredNorms {
  template <class S, class Ahead>
  struct Sink {
    S sum;
    Ahead ahead;

    BAYESLIN_INLINE void take(Index /*column*/, const S& y) {
      sum.add_square(y);
      ahead.step();
    }
  };

  template <class Path, class T>
  BAYESLIN_INLINE static void run(TriangularMap<T> map, const Block<T>* block, T* panel, T* norms, T* dots) {
    using S = Strip<Path, T>;
    using Ahead = Lookahead<T, S::rows * sizeof(T)>;
    Sink<S, Ahead> sink{{}, Ahead(*block)};
    const Column<T>* columns = block->columns.data();
    for (Index i = 0; i < block->rows(); i += S::rows) {
      S dot;
      dot.fill(0);
      for (Index k = 0; k < map.size; ++k) {
        S d;
        d.load(columns[k].hi + i);
        if (map.centre != nullptr) d.add(-map.centre[k]);
        if (map.weights != nullptr) dot.add_multiple(d, map.weights[k]);
        if (map.upper != nullptr) {
          d.store(panel + k * S::rows);
        } else {
          sink.ahead.step();
        }
      }
      if (map.weights != nullptr) dot.store(dots + i);
      if (map.upper == nullptr) continue;
      sink.sum.fill(0);
      multiply_strip<S>(map, panel, S::rows, sink);
      sink.sum.store(norms + i);
    }
  }
};

/// For row i of the block's high words: norms[i] = |U' d + offset|^2 if there is a U, and dots[i] = weights . d if
/// there are weights. Each needs room for `block.padded_rows()`. A row that is not finite gives results that are not.
template <class T>
void squared_norms(const TriangularMap<T>& map, Block<T>& block, T* norms, T* dots) {
  T* panel = map.upper != nullptr ? block.scratch(map.size * row_granule / column_stride<T> + 1) : nullptr;
  dispatch<SquaredNorms, T>(map, static_cast<const Block<T>*>(&block), panel, norms, dots);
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
      BAYESLIN_UNROLL
      for (Index i = 0; i < S::rows; i += static_cast<Index>(cache_line / sizeof(T))) prefetch(to + ahead + i);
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

}  // namespace bayeslin::detail
