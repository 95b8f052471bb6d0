// Adds Z'Z of a panel to the upper triangle of a double-double matrix.
//
// Each entry is a dot product of two columns. A tile of them, as many rows as a pack has lanes, is summed in
// registers; folding the lanes then gives one pack for each column of the tile.
#pragma once

#include <array>
#include <cmath>

#include "bayeslin/detail/kernels/panel.hpp"
#include "bayeslin/detail/kernels/wide_matrix.hpp"

namespace bayeslin::detail {

enum class Products {
  plain,           // One operation a product. Each sum goes to the low word, until `CarryLowWords`.
  exact,           // Four operations a product; the error is about 1e-32 |a| |b|.
  with_low_words,  // Six; the same error, for columns in double-double.
};

template <Products Kind, Index Stride = panel_stride>
struct AddProducts {
  /// Columns of a tile. Plain sums then take 8 x 3 of 32 registers, or 4 x 3 of 16. An exact sum takes two.
  static constexpr int width = Kind == Products::plain ? 3 : 1;

  /// Narrower packs would ask for each line several times.
  template <class P>
  static constexpr bool whole_lines = sizeof(P) == cache_line;

  /// @param norms the columns' Euclidean norms, or more. The panel and the norms are padded with zero columns.
  /// @param first the first column of `sums` to add to.
  /// @param ahead memory to prefetch on the way.
  template <class Path>
  BAYESLIN_INLINE static void run(Panel panel, const double* norms, WideMatrix* sums, Index first, Lookahead ahead) {
    using P = PackOf<Path>;
    constexpr int half = (P::lanes + 1) / 2;
    // A tile fetches a column of what comes next, or two where there are fewer tiles than columns.
    const Index fetches = Kind == Products::plain && panel.cols < 4 * P::lanes ? 2 : 1;
    for (Index i = 0; i < panel.cols; i += P::lanes) {
      const Address idle = panel.hi + i * Stride;
      for (Index j = (std::max)(i, first); j < panel.cols; j += width) {
        Tile tile{panel, norms, sums, i, j, {}};
        Index fetched = 0;
        for (Address& run : tile.ahead) run = fetched++ < fetches ? ahead.take(column_bytes, idle) : idle;
        tile.fetch_sums();
        const bool short_tile =
            (std::min)(j + width, panel.cols) - i <= half;  // The lower half lies under the diagonal.
        if constexpr (Kind == Products::plain) {
          short_tile ? tile.template add_plain<P, half>() : tile.template add_plain<P, P::lanes>();
        } else {
          short_tile ? tile.template add_exact<P, half>() : tile.template add_exact<P, P::lanes>();
        }
      }
    }
  }

  struct Tile {
    const Panel& panel;
    const double* norms;
    WideMatrix* sums;
    Index i;
    Index j;
    std::array<Address, Kind == Products::plain ? 2 : 1> ahead;

    BAYESLIN_INLINE void fetch_sums() const {
      BAYESLIN_UNROLL
      for (int c = 0; c < width; ++c) {
        const WidePointer<double> entry = sums->col((std::min)(j + c, panel.cols - 1)) + i;
        if (Kind != Products::plain) prefetch<Cache::second>(entry.hi);
        prefetch<Cache::second>(entry.lo());
      }
    }

    template <class P, int Height>
    BAYESLIN_INLINE void add_plain() const {
      const double* a = panel.hi + i * Stride;
      const double* b = panel.hi + j * Stride;
      std::array<P, std::size_t{Height} * width> registers{};
      P* sum = registers.data();
      for (Index n = 0, rows = panel.rows; n < rows; n += P::lanes) {
        if (P::lanes > 2 || n % line_entries<double> == 0) fetch(n);  // Short packs would do little else.
        std::array<P, width> right;
        BAYESLIN_UNROLL
        for (int c = 0; c < width; ++c) {
          right.data()[c] = P::load(b + c * Stride + n);
          if constexpr (whole_lines<P>) prefetch<Cache::first>(Address(b + c * Stride + n) + 6 * cache_line);
        }
        BAYESLIN_UNROLL
        for (int r = 0; r < Height; ++r) {
          P left = opaque(P::load(a + r * Stride + n));  // Or GCC reads it for each product.
          BAYESLIN_UNROLL
          for (int c = 0; c < width; ++c) sum[c * Height + r] = mul_add(left, right.data()[c], sum[c * Height + r]);
        }
      }
      BAYESLIN_UNROLL
      for (int c = 0; c < width; ++c) {
        if (j + c < panel.cols) add_to_low_word(sums->col(j + c) + i, totals<Height>(sum + c * Height));
      }
    }

    /// Each sum starts at 3 |a| |b| and, by Cauchy-Schwarz, stays within a third of that. So the change that a product
    /// makes to it can be had exactly, and with it the rounding error; and the lanes, less the bias, add exactly.
    template <class P, int Height>
    BAYESLIN_INLINE void add_exact() const {
      const Index a = i * Stride;
      const Index b = j * Stride;
      std::array<P, 2 * std::size_t{Height}> registers{};
      P* sum = registers.data();
      P* error = sum + Height;
      BAYESLIN_UNROLL
      for (int r = 0; r < Height; ++r) sum[r] = bias<P>(r);
      const double* hi = panel.hi;
      const double* lo = panel.lo;
      for (Index n = 0, rows = panel.rows; n < rows; n += P::lanes) {
        fetch(n);
        const P right = P::load(hi + b + n);
        if constexpr (whole_lines<P>) prefetch<Cache::first>(Address(hi + b + n) + column_bytes);  // For the next tile.
        // A step at a time for all the sums: in the order of one sum at a time, the CPU waits on its own latencies.
        std::array<P, 2 * std::size_t{Height}> steps;
        P* left = steps.data();
        P* lost = left + Height;
        BAYESLIN_UNROLL
        for (int r = 0; r < Height; ++r) {
          left[r] = P::load(hi + a + r * Stride + n);
          if constexpr (whole_lines<P>) left[r] = opaque(left[r]);  // Read once: there are registers to spare.
          lost[r] = sum[r];
          sum[r] = mul_add(left[r], right, sum[r]);
        }
        BAYESLIN_UNROLL
        for (int r = 0; r < Height; ++r) lost[r] = opaque(lost[r] - opaque(sum[r]));
        BAYESLIN_UNROLL
        for (int r = 0; r < Height; ++r) lost[r] = cancelling_mul_add(left[r], right, lost[r]);
        BAYESLIN_UNROLL
        for (int r = 0; r < Height; ++r) {
          if constexpr (Kind == Products::with_low_words) {
            lost[r] = mul_add(left[r], P::load(lo + b + n), mul_add(P::load(lo + a + r * Stride + n), right, lost[r]));
          }
          error[r] = error[r] + lost[r];
        }
      }
      BAYESLIN_UNROLL
      for (int r = 0; r < Height; ++r) sum[r] = opaque(sum[r] - bias<P>(r));
      const WidePointer<double> entry = sums->col(j) + i;
      entry.store(entry.load<P>() + Wide<P>{totals<Height>(sum), totals<Height>(error)});
    }

    template <class P>
    [[nodiscard]] BAYESLIN_INLINE P bias(int r) const {
      return opaque(P::all(norms[i + r]) * opaque(P::all(3 * norms[j])));
    }

    template <int Height, class P>
    BAYESLIN_INLINE static P totals(const P* packs) {
      const P sum = lane_sums<double, P::lanes, Height>(packs);
      if constexpr (Height < P::lanes) {
        return interleave<Height, false>(sum, P{}) + interleave<Height, true>(sum, P{});
      } else {
        return sum;
      }
    }

    BAYESLIN_INLINE void fetch(Index n) const {
      BAYESLIN_UNROLL
      for (const Address run : ahead) prefetch<Cache::second>(run + n * Index{sizeof(double)});
    }
  };
};

}  // namespace bayeslin::detail
