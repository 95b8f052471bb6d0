// Prepares columns for the sums of products: z = (x - shift) scale sqrt(weight), in a panel of contiguous columns.
#pragma once

#include "bayeslin/detail/kernels/copy_rows.hpp"
#include "bayeslin/detail/kernels/elementary.hpp"
#include "bayeslin/detail/kernels/wide_matrix.hpp"

namespace bayeslin::detail {

inline constexpr Index panel_stride = column_stride<double>;
inline constexpr Index column_bytes = block_rows * Index{sizeof(double)};

/// A wide panel is filled and multiplied so many columns at a time. They meet all the columns before them from the
/// second-level cache, which also has room for the sources of the next ones to arrive.
inline constexpr Index panel_chunk = 96;

/// One column of a panel: how it is made, and what making it found.
struct PanelColumn {
  Column<double> source;
  double shift = 0;
  double scale = 1;  // A power of two.
  double squared_norm = 0;
};

struct Panel {
  double* hi;
  double* lo;  // Null where the high words are enough.
  PanelColumn* columns;
  Index rows;
  Index cols;
  /// Room for one strip: as many columns as a pack has lanes. If given, each strip is stored a row at a time.
  double* strip = nullptr;
};

/// Fills a panel. With low words every step is exact; without, each rounds once.
struct FillPanel {
  /// Half a column, in cache lines.
  static constexpr Index lead = 16;

  /// @param root the square roots of the weights; null for none.
  /// @param first the first column to fill.
  /// @return whether any low word is nonzero.
  template <class Path>
  BAYESLIN_INLINE static bool run(Panel panel, Column<double> root, Index first) {
    using P = PackOf<Path>;
    P low_words{};
    for (Index j = first; j < panel.cols; ++j) {
      PanelColumn& column = panel.columns[j];
      double* hi = panel.strip != nullptr ? panel.strip + j % P::lanes * panel_stride : panel.hi + j * panel_stride;
      // Each column fetches the next. y, which only the ones follow, fetches its own rows of the next block.
      const Address next = j + 2 == panel.cols ? Address(column.source.hi) + column_bytes
                                               : panel.columns[(std::min)(j + 1, panel.cols - 1)].source.hi;
      if (panel.lo != nullptr) {
        low_words = low_words + exactly<P>(column, root, panel.rows, hi, panel.lo + j * panel_stride);
      } else if (root.hi != nullptr) {
        plainly<P, true>(column, next, root.hi, panel.rows, hi);
      } else {
        plainly<P, false>(column, next, root.hi, panel.rows, hi);
      }
      P{}.store(hi + panel.rows);
      if (panel.strip != nullptr && (j % P::lanes == P::lanes - 1 || j == panel.cols - 1)) store_by_rows<P>(panel, j);
    }
    return sum_of_lanes(low_words) != 0;
  }

  /// Moves the strip that ends with column `last` to its place in the panel.
  template <class P>
  BAYESLIN_INLINE static void store_by_rows(const Panel& panel, Index last) {
    const Index used = last % P::lanes + 1;
    std::fill(panel.strip + used * panel_stride, panel.strip + P::lanes * panel_stride, 0.0);
    double* to = panel.hi + (last + 1 - used) * panel_stride;
    for (Index i = 0; i < panel.rows; i += P::lanes) {
      P rows[P::lanes];  // NOLINT(modernize-avoid-c-arrays): indexed by int
      load_transposed(panel.strip + i, panel_stride, rows);
      BAYESLIN_UNROLL
      for (int k = 0; k < P::lanes; ++k) store_and_fetch<lead>(rows[k], to + (i + k) * P::lanes);
    }
  }

  template <class P, bool Weighted>
  BAYESLIN_INLINE static void plainly(PanelColumn& column, Address next, const double* root, Index rows, double* hi) {
    constexpr int chains = 4;  // Independent sums, to hide the latency of one.
    const double* x = column.source.hi;
    const P shift = P::all(column.shift);
    const P scale = P::all(column.scale);
    std::array<P, chains> registers{};
    P* norm = registers.data();
    for (Index first = 0; first < rows; first += chains * P::lanes) {
      BAYESLIN_UNROLL
      for (int k = 0; k < chains; ++k) {
        const Index i = first + k * P::lanes;
        if (k * P::lanes % line_entries<double> == 0) prefetch<Cache::first>(next + i * Index{sizeof(double)});
        P z = opaque(opaque(P::load(x + i) - shift) * scale);
        if constexpr (Weighted) z = z * P::load(root + i);
        store_and_fetch<lead>(z, hi + i);
        norm[k] = mul_add(z, z, norm[k]);
      }
    }
    column.squared_norm = sum_of_lanes((norm[0] + norm[1]) + (norm[2] + norm[3]));
  }

  template <class P>
  BAYESLIN_INLINE static P exactly(PanelColumn& column, Column<double> root, Index rows, double* hi, double* lo) {
    const Column<double> x = column.source;
    const bool shifted = column.shift != 0;
    const P shift = P::all(-column.shift);
    const P scale = P::all(column.scale);
    P norm{};
    P low_words{};
    for (Index i = 0; i < rows; i += P::lanes) {
      Wide<P> z{P::load(x.hi + i), x.lo != nullptr ? P::load(x.lo + i) : P{}};
      if (shifted) z = z + Wide<P>{shift, P{}};
      z = scaled(z, scale);
      if (root.hi != nullptr) z = loose_product(z, Wide<P>{P::load(root.hi + i), P::load(root.lo + i)});
      store_and_fetch<lead>(z.hi, hi + i);
      store_and_fetch<lead>(z.lo, lo + i);
      norm = mul_add(z.hi, z.hi, norm);
      low_words = low_words + abs(z.lo);
    }
    P{}.store(lo + rows);
    column.squared_norm = sum_of_lanes(norm);
    return low_words;
  }
};

/// Fills the first columns of a plain panel, with no weights, from contiguous rows.
/// Where tiles overlap a squared norm comes out doubled, which is near enough for a test of its range.
struct FillPanelFromRows {
  struct Sink {
    const PanelColumn* columns;
    ToColumns<double> panel;
    Lookahead ahead;

    /// The squares gather in the spare line after each column.
    [[nodiscard]] BAYESLIN_INLINE double* squares(Index j) const { return panel.first + j * panel_stride + block_rows; }

    template <class P>
    BAYESLIN_INLINE void take(Index i, Index j, const P& x) const {
      const P z = opaque(opaque(x - P::all(columns[j].shift)) * P::all(columns[j].scale));
      panel.take(i, j, z);
      mul_add(z, z, P::load(squares(j))).store(squares(j));
    }
    template <Index Bytes>
    BAYESLIN_INLINE void fetch(Address reached) {
      panel.fetch<Bytes>(reached);
      if constexpr (Bytes >= 8 * cache_line) ahead.fetch<Cache::second, Bytes / 2>();
    }
  };

  template <class Path>
  BAYESLIN_INLINE static void run(Panel panel, Strided<double> x, Lookahead* ahead) {
    using P = PackOf<Path>;
    Sink sink{panel.columns, {panel.hi}, *ahead};
    for (Index j = 0; j < x.cols; ++j) P{}.store(sink.squares(j));
    transpose_rows<P>(x, sink);
    for (Index j = 0; j < x.cols; ++j) panel.columns[j].squared_norm = sum_of_lanes(P::load(sink.squares(j)));
    *ahead = sink.ahead;
  }
};

/// The square roots of positive weights, in double-double.
struct RootWeights {
  /// @return the sum of the logarithms of the weights.
  template <class Path>
  BAYESLIN_INLINE static double run(Column<double> weights, Index rows, double* hi, double* lo) {
    using P = PackOf<Path>;
    P log_sum{};
    double tail = 0;
    for (Index i = 0; i < round_up(rows, row_granule); i += P::lanes) {
      prefetch<Cache::second>(Address(weights.hi + i) + column_bytes);
      Wide<P> w{P::load(weights.hi + i), weights.lo != nullptr ? P::load(weights.lo + i) : P{}};
      Wide<P> root = w * inverse_sqrt(w);
      root.hi.store(hi + i);
      root.lo.store(lo + i);
      const P logs = log(w.hi);
      if (i + P::lanes <= rows) {
        log_sum = log_sum + logs;
      } else {
        for (int k = 0; i + k < rows; ++k) tail += logs[k];
      }
    }
    return sum_of_lanes(log_sum) + tail;
  }
};

}  // namespace bayeslin::detail
