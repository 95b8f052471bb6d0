// Cholesky factorisation, triangular solve and inverse in one sweep.
//
// With A = L L', multiplying the tall matrix [A; B'; I] by L^-T gives [L; (L^-1 B)'; L^-T]. Column j of the result
// needs only the columns before it, and is nonzero in one run of rows: from j in L down to j in L^-T.
#pragma once

#include <array>

#include "bayeslin/kernels/wide_matrix.hpp"

namespace bayeslin::detail {

/// The tall matrix for `size` unknowns; A and B' fill its first `rows` rows.
struct TallMatrix {
  /// Columns that are updated together, so that each earlier column is read once for all of them.
  static constexpr int panel = 4;

  TallMatrix(Index rows, Index unknowns)
      : size(unknowns), inverse_row(round_up(rows, wide_granule)), m(inverse_row + size, round_up(size, panel)) {
    for (Index j = 0; j < size; ++j) m.set(inverse_row + j, j, widen(1.0));
  }

  /// Column j of the upper triangular L^-T.
  [[nodiscard]] WidePointer<const double> inverse_col(Index j) const { return m.col(j) + inverse_row; }

  Index size;
  Index inverse_row;
  WideMatrix m;
};

/// Works in double-double if `Precise`, else on the high words alone.
template <bool Precise>
struct Cholesky {
  /// @param magnitudes h_j^2, to which the rounding errors in row and column j of A are proportional; padded with
  /// zeros.
  /// @return the first column at which kappa = sum h_j^2 (A^-1)_jj of the leading block passes `limit`, else the size.
  template <class Path>
  BAYESLIN_INLINE static Index run(TallMatrix* tall, const double* magnitudes, double limit) {
    using P = PackOf<Path>;
    constexpr int packs = Path::registers / (Precise ? 16 : 8);  // Half of the registers hold sums.
    const Sweep sweep{tall->m.col(0), tall->m.stride(), tall->inverse_row};
    double kappa = 0;
    for (Index j = 0; j < tall->size; ++j) {
      const Index panel_start = j - j % TallMatrix::panel;
      if (j == panel_start) sweep.template eliminate<P, packs, TallMatrix::panel>(j, 0);
      sweep.template eliminate<P, 1, 1>(j, panel_start);

      const WidePointer<double> column = sweep.col(j);
      DoubleDouble pivot = (column + j).load();
      if (!Precise) pivot.lo = {};
      if (pivot.hi.v * limit <= magnitudes[j] || pivot.hi.v <= 0) return j;
      Wide<P> scale = broadcast<P>(inverse_sqrt(pivot));
      P growth{};
      for (Index i = j - j % P::lanes; i <= sweep.inverse_row + j; i += P::lanes) {
        Wide<P> entry = (column + i).template load<P>() * scale;
        (column + i).store(entry);
        if (i >= sweep.inverse_row)
          growth = mul_add(entry.hi * entry.hi, P::load(magnitudes + (i - sweep.inverse_row)), growth);
      }
      kappa += sum_of_lanes(growth);
      if (kappa > limit) return j;
    }
    return tall->size;
  }

  struct Sweep {
    WidePointer<double> data;
    Index stride;
    Index inverse_row;

    [[nodiscard]] BAYESLIN_INLINE WidePointer<double> col(Index j) const { return data + j * stride; }

    /// Subtracts from `Cols` columns, j onward, their multiples of columns `first` to j - 1.
    template <class P, int Packs, int Cols>
    BAYESLIN_INLINE void eliminate(Index j, Index first) const {
      if (first == j) return;
      const Index end = inverse_row + round_up(j, P::lanes);
      Index i = j - j % P::lanes;
      if constexpr (Packs > 1) {
        for (; i + Packs * P::lanes <= end; i += Packs * P::lanes) tile<P, Packs, Cols>(i, j, first);
      }
      for (; i < end; i += P::lanes) tile<P, 1, Cols>(i, j, first);
    }

    template <class P, int Packs, int Cols>
    BAYESLIN_INLINE void tile(Index i, Index j, Index first) const {
      std::array<Wide<P>, std::size_t{Packs} * Cols> registers{};
      Wide<P>* sums = registers.data();
      for (Index k = std::max(first, i - inverse_row); k < j; ++k) {
        BAYESLIN_UNROLL
        for (int t = 0; t < Packs * Cols; ++t) {
          Wide<P> a = (col(k) + i + t % Packs * P::lanes).template load<P>();
          Wide<P> b = broadcast<P>((col(k) + j + t / Packs).load());
          if constexpr (Precise) {
            accumulate(sums[t], a, b);
          } else {
            sums[t].hi = mul_add(a.hi, b.hi, sums[t].hi);
          }
        }
      }
      BAYESLIN_UNROLL
      for (int t = 0; t < Packs * Cols; ++t) {
        const WidePointer<double> entry = col(j + t / Packs) + i + t % Packs * P::lanes;
        entry.store(entry.template load<P>() - sums[t]);
      }
    }
  };
};

}  // namespace bayeslin::detail
