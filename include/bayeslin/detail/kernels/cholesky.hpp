// Cholesky factorisation, triangular solve and inverse in one sweep.
//
// With A = L L', multiplying the tall matrix [A; B'; I] by L^-T gives [L; (L^-1 B)'; L^-T]. Column j of the result
// needs only the columns before it, and is nonzero in one run of rows: from j in L down to j in L^-T.
#pragma once

#include <array>

#include "bayeslin/detail/kernels/wide_matrix.hpp"

namespace bayeslin::detail {

/// The tall matrix for `size` unknowns; A and B' fill its first `rows` rows. Only each column's run, and a margin, can
/// be read: the columns overlap in memory, which halves it.
struct TallMatrix {
  /// Columns that are updated together, so that each earlier column is read once for all of them.
  static constexpr int panel = 4;
  /// Finished columns that are subtracted from all later ones at once: few enough to stay in the second-level cache.
  static constexpr int block = 32;

  /// The most rows that a tile reaches beyond the two ends of a column's run, together.
  static constexpr Index margin = 5 * wide_granule;

  /// `words` are those of a new matrix, or else space for it.
  template <class WordsOrSpace = Words>
  TallMatrix(Index rows, Index unknowns, WordsOrSpace words = Words::both)
      : size(unknowns),
        inverse_row(round_up(rows, wide_granule)),
        m(inverse_row + (std::min)(size, margin), round_up(size, panel) + (size > margin ? 1 : 0), words) {
    for (Index j = 0; j < size; ++j) m.col(j).hi[inverse_row + j] = 1;
  }

  /// Column j of the upper triangular L^-T: j + 1 entries, and their padding.
  [[nodiscard]] WidePointer<const double> inverse_col(Index j) const { return m.col(j) + inverse_row; }

  Index size;
  Index inverse_row;
  WideMatrix m;
  bool inverts = true;  // If not, L^-T is left out, which halves the work, and kappa is not measured.
};

/// Works in double-double if `Precise`, else on the high words alone.
template <bool Precise>
struct Cholesky {
  /// @param magnitudes h_j^2, to which the rounding errors in row and column j of A are proportional; padded.
  /// @return the first column at which kappa = sum h_j^2 (A^-1)_jj of the leading block passes `limit`, else the size.
  template <class Path>
  BAYESLIN_INLINE static Index run(TallMatrix* tall, const double* magnitudes, double limit) {
    using P = PackOf<Path>;
    constexpr int packs = Path::registers / (Precise ? 16 : 8);  // Half of the registers hold sums.
    static_assert(packs * P::lanes + wide_granule <= TallMatrix::margin);
    const Sweep sweep{tall->m.col(0), tall->m.stride(), tall->inverse_row, tall->inverts};
    double kappa = 0;
    for (Index j = 0; j < tall->size; ++j) {
      const Index block_start = j - j % TallMatrix::block;
      const Index panel_start = j - j % TallMatrix::panel;
      if (j == panel_start) {
        // A new block follows one that all the later columns need; a new panel, only the rest of its own block.
        const Index first = j == block_start ? std::max<Index>(j - TallMatrix::block, 0) : block_start;
        for (Index later = j; later < (j == block_start ? tall->size : j + 1); later += TallMatrix::panel) {
          sweep.template eliminate<P, packs, TallMatrix::panel>(later, first, j);
        }
      }
      sweep.template eliminate<P, 1, 1>(j, panel_start, j);

      const WidePointer<double> column = sweep.col(j);
      DoubleDouble pivot = Precise ? (column + j).load() : widen(column.hi[j]);
      if (pivot.hi.v * limit <= magnitudes[j] || pivot.hi.v <= 0) return j;
      Wide<P> scale{P::all(1 / std::sqrt(pivot.hi.v)), P{}};
      if constexpr (Precise) scale = inverse_sqrt(broadcast<P>(pivot), scale.hi);
      P growth{};
      for (Index i = j - j % P::lanes; i < sweep.inverse_row + (sweep.inverts ? j + 1 : 0); i += P::lanes) {
        if constexpr (Precise) {
          (column + i).store((column + i).template load<P>() * scale);
        } else {
          (P::load(column.hi + i) * scale.hi).store(column.hi + i);
        }
        const P entry = P::load(column.hi + i);
        if (i >= sweep.inverse_row)
          growth = mul_add(entry * entry, P::load(magnitudes + (i - sweep.inverse_row)), growth);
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
    bool inverts;

    [[nodiscard]] BAYESLIN_INLINE WidePointer<double> col(Index j) const { return data + j * stride; }

    /// Subtracts from `Cols` columns, j onward, their multiples of the columns from `first` to before `last`.
    template <class P, int Packs, int Cols>
    BAYESLIN_INLINE void eliminate(Index j, Index first, Index last) const {
      if (first == last) return;
      const Index end = inverse_row + (inverts ? round_up(last, P::lanes) : 0);
      Index i = j - j % P::lanes;
      if constexpr (Packs > 1) {
        for (; i + Packs * P::lanes <= end; i += Packs * P::lanes) tile<P, Packs, Cols>(i, j, first, last);
      }
      for (; i < end; i += P::lanes) tile<P, 1, Cols>(i, j, first, last);
    }

    template <class P, int Packs, int Cols>
    BAYESLIN_INLINE void tile(Index i, Index j, Index first, Index last) const {
      std::array<Wide<P>, std::size_t{Packs} * Cols> registers{};
      Wide<P>* sums = registers.data();
      for (Index k = (std::max)(first, i - inverse_row); k < last; ++k) {
        BAYESLIN_UNROLL
        for (int t = 0; t < Packs * Cols; ++t) {
          const WidePointer<double> a = col(k) + i + t % Packs * P::lanes;
          const WidePointer<double> b = col(k) + j + t / Packs;
          if constexpr (Precise) {
            accumulate(sums[t], a.template load<P>(), broadcast<P>(b.load()));
          } else {
            sums[t].hi = mul_add(P::load(a.hi), P::all(*b.hi), sums[t].hi);
          }
        }
      }
      BAYESLIN_UNROLL
      for (int t = 0; t < Packs * Cols; ++t) {
        const WidePointer<double> entry = col(j + t / Packs) + i + t % Packs * P::lanes;
        if constexpr (Precise) {
          entry.store(entry.template load<P>() - sums[t]);
        } else {
          (P::load(entry.hi) - sums[t].hi).store(entry.hi);
        }
      }
    }
  };
};

/// With c = L^-1 b, a row of the factored tall matrix: adds L^-T c to `solution`, unless that is null.
struct SubstituteBack {
  /// @return `*square` less c'c.
  template <class Path>
  BAYESLIN_INLINE static DoubleDouble run(const TallMatrix* tall, Index row, WidePointer<const double> square,
                                          WidePointer<double> solution) {
    using P = PackOf<Path>;
    Wide<P> rest = broadcast<P>(square.load());  // Packs have a fused multiply-add where scalars may not.
    for (Index k = 0; k < tall->size; ++k) {
      Wide<P> c = broadcast<P>(tall->m(row, k));
      rest = mul_add(-c, c, rest);
      if (solution.hi != nullptr) AddScaled::run<Path>(solution, c.hi[0], c.lo[0], tall->inverse_col(k), k + 1);
    }
    return widen(rest.hi[0], rest.lo[0]);
  }
};

/// `Cholesky` in double-double, and `SubstituteBack`.
BAYESLIN_DECL Index factor_exactly(TallMatrix& tall, const double* magnitudes, double limit);
BAYESLIN_DECL DoubleDouble substitute_back(const TallMatrix& tall, Index row, WidePointer<const double> square,
                                           WidePointer<double> solution);

#if BAYESLIN_BODIES

BAYESLIN_DECL Index factor_exactly(TallMatrix& tall, const double* magnitudes, double limit) {
  return dispatch<Cholesky<true>>(&tall, magnitudes, limit);
}

BAYESLIN_DECL DoubleDouble substitute_back(const TallMatrix& tall, Index row, WidePointer<const double> square,
                                           WidePointer<double> solution) {
  return dispatch<SubstituteBack>(&tall, row, square, solution);
}

#endif

}  // namespace bayeslin::detail
