// Adds Z'Z in plain double for a wide panel, whose strips are stored a row at a time.
//
// A tile is a sum of outer products, as in a matrix multiplication. It reads a third of the bytes that a tile of dot
// products does and folds no lanes, which from `least_columns` on repays the transposition.
#pragma once

#include <algorithm>
#include <array>

#include "bayeslin/detail/kernels/panel.hpp"
#include "bayeslin/detail/kernels/wide_matrix.hpp"

namespace bayeslin::detail {

struct AddOuterProducts {
  static constexpr Index least_columns = 192;
  /// Strips in a tile: with their 3 x 8 sums they take 28 of 32 registers, or with 3 x 4 all of 16.
  static constexpr int height = 3;

  /// The arguments are those of `AddProducts`; `first` begins a strip.
  template <class Path>
  BAYESLIN_INLINE static void run(Panel panel, WideMatrix* sums, Index first, Lookahead ahead) {
    using P = PackOf<Path>;
    for (Index i = 0; i < panel.cols; i += height * P::lanes) {
      for (Index j = (std::max)(first, i); j < panel.cols; j += P::lanes) {
        if (j < i + (height - 1) * P::lanes) {  // At the diagonal.
          for (Index strip = i; strip <= j; strip += P::lanes) add_tile<P, 1>(panel, *sums, strip, j, ahead);
        } else if (P::lanes == wide_granule && panel.cols - j <= P::lanes / 2) {  // Often just y and the ones.
          add_tile<P, height, wide_granule / 2>(panel, *sums, i, j, ahead);
        } else {
          add_tile<P, height>(panel, *sums, i, j, ahead);
        }
      }
    }
  }

  template <class P, int Height, int Width = P::lanes>
  BAYESLIN_INLINE static void add_tile(const Panel& panel, WideMatrix& sums, Index i, Index j, Lookahead& ahead) {
    constexpr int lanes = P::lanes;
    const double* a = panel.hi + i * panel_stride;
    const double* b = panel.hi + j * panel_stride;
    const Index width = std::min<Index>(lanes, panel.cols - j);
    const WidePointer<double> corner = sums.col(j) + i;
    const Index stride = sums.stride();
    for (Index c = 0; c < width; ++c) prefetch<Cache::second, Height * sizeof(P)>((corner + c * stride).lo());
    std::array<Address, Height> runs;
    for (Address& run : runs) run = ahead.take(column_bytes, b);

    std::array<P, std::size_t{Height} * Width> registers{};
    P* sum = registers.data();
    for (Index first = 0; first < panel.rows; first += lanes) {
      BAYESLIN_UNROLL
      for (const Address run : runs) prefetch<Cache::second>(run + first * Index{sizeof(double)});
      BAYESLIN_UNROLL
      for (int k = 0; k < lanes; ++k) {
        const Index n = (first + k) * lanes;
        std::array<P, Height> left;
        BAYESLIN_UNROLL
        for (int r = 0; r < Height; ++r) left.data()[r] = P::load(a + r * lanes * panel_stride + n);
        BAYESLIN_UNROLL
        for (int c = 0; c < Width; ++c) {
          const P right = P::all(b[n + c]);
          BAYESLIN_UNROLL
          for (int r = 0; r < Height; ++r) sum[c * Height + r] = mul_add(left.data()[r], right, sum[c * Height + r]);
        }
      }
    }

    std::array<double, std::size_t{Height} * Width * lanes> totals;
    BAYESLIN_UNROLL
    for (int t = 0; t < Height * Width; ++t) sum[t].store(totals.data() + t * lanes);
    for (Index t = 0; t < Height * width; ++t) {
      add_to_low_word(corner + t / Height * stride + t % Height * lanes, P::load(totals.data() + t * lanes));
    }
  }
};

}  // namespace bayeslin::detail
