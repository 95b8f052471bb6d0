// Adds Z'Z in plain double for a wide panel, whose strips are stored a row at a time.
//
// A tile is a sum of outer products, as in a matrix multiplication. It reads a third of the bytes that a tile of dot
// products does and folds no lanes, which from `least_columns` on repays the transposition.
#pragma once

#include <algorithm>
#include <array>

#include "bayeslin/kernels/panel.hpp"
#include "bayeslin/kernels/wide_matrix.hpp"

namespace bayeslin::detail {

struct AddOuterProducts {
  static constexpr Index least_columns = 192;
  /// Strips in a tile: with their 3 x 8 sums they take 28 of 32 registers, or with 3 x 4 all of 16.
  static constexpr int height = 3;

  /// The arguments are those of `AddProducts`.
  template <class Path>
  BAYESLIN_INLINE static void run(Panel panel, WideMatrix* sums, Runs ahead) {
    using P = PackOf<Path>;
    for (Index start = 0; start < panel.cols; start += panel_chunk) {
      for (Index j = start; j < panel.cols; j += P::lanes) {
        const Index end = std::min(start + panel_chunk, j + P::lanes);
        Index i = start;
        for (; i + height * P::lanes <= end; i += height * P::lanes) add_tile<P, height>(panel, *sums, i, j, ahead);
        for (; i < end; i += P::lanes) add_tile<P, 1>(panel, *sums, i, j, ahead);
      }
    }
  }

  template <class P, int Height>
  BAYESLIN_INLINE static void add_tile(const Panel& panel, WideMatrix& sums, Index i, Index j, Runs& ahead) {
    constexpr int lanes = P::lanes;
    const double* a = panel.hi + i * panel_stride;
    const double* b = panel.hi + j * panel_stride;
    const Index width = std::min<Index>(lanes, panel.cols - j);
    const WidePointer<double> corner = sums.col(j) + i;
    const Index stride = sums.stride();
    const char* run = ahead.take(a);

    std::array<P, std::size_t{Height} * lanes> registers{};
    P* sum = registers.data();
    for (Index first = 0; first < panel.rows; first += wide_granule) {
      // Each step fetches a line of the next block, and one of each word of the sums.
      const Index line = first / wide_granule;
      const WidePointer<double> entry = corner + std::min(line / Height, width - 1) * stride + line % Height * lanes;
      prefetch(run + line * Index{cache_line});
      prefetch(entry.hi);
      prefetch(entry.hi + entry.gap);
      for (Index n = first * lanes, end = std::min(first + wide_granule, panel.rows) * lanes; n < end; n += lanes) {
        std::array<P, Height> left;
        BAYESLIN_UNROLL
        for (int r = 0; r < Height; ++r) left.data()[r] = P::load(a + r * lanes * panel_stride + n);
        BAYESLIN_UNROLL
        for (int c = 0; c < lanes; ++c) {
          const P right = P::all(b[n + c]);
          BAYESLIN_UNROLL
          for (int r = 0; r < Height; ++r) sum[c * Height + r] = mul_add(left.data()[r], right, sum[c * Height + r]);
        }
      }
    }

    std::array<double, std::size_t{Height} * lanes * lanes> totals;
    BAYESLIN_UNROLL
    for (int t = 0; t < Height * lanes; ++t) sum[t].store(totals.data() + t * lanes);
    for (Index t = 0; t < Height * width; ++t) {
      const WidePointer<double> entry = corner + t / Height * stride + t % Height * lanes;
      entry.store(entry.load<P>() + Wide<P>{P::load(totals.data() + t * lanes), P{}});
    }
  }
};

}  // namespace bayeslin::detail
