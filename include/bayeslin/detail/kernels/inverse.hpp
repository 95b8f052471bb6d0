// What A^-1 = U U' gives in plain double, from the high words of the U in a factored tall matrix.
#pragma once

#include <algorithm>
#include <array>

#include "bayeslin/detail/core/list.hpp"
#include "bayeslin/detail/kernels/cholesky.hpp"

namespace bayeslin::detail {

/// out = U U'v. As many columns as a pack has lanes are taken together, and are read from memory once.
struct ApplyInverse {
  template <class Path>
  BAYESLIN_INLINE static void run(const TallMatrix* tall, const double* v, double* out) {
    using P = PackOf<Path>;
    const Index padded = round_up(tall->size, wide_granule);
    Workspace<double, 2 * 64> space(2 * padded);
    double* given = space.data();
    double* sum = given + padded;
    std::fill(std::copy_n(v, tall->size, given), sum + padded, 0.0);
    for (Index first = 0; first < tall->size; first += P::lanes) {
      std::array<const double*, P::lanes> u;
      std::array<P, P::lanes> dots{};
      BAYESLIN_UNROLL
      for (int k = 0; k < P::lanes; ++k) u.data()[k] = tall->inverse_col((std::min)(first + k, tall->size - 1)).hi;
      for (Index i = 0; i <= first; i += P::lanes) {
        BAYESLIN_UNROLL
        for (int k = 0; k < P::lanes; ++k)
          dots.data()[k] = mul_add(P::load(u.data()[k] + i), P::load(given + i), dots.data()[k]);
      }
      std::array<double, P::lanes> parts;
      lane_sums<double, P::lanes, P::lanes>(dots.data()).store(parts.data());
      for (Index k = tall->size - first; k < P::lanes; ++k) parts.data()[k] = 0;  // Those were the last column again.
      for (Index i = 0; i <= first; i += P::lanes) {
        P total = P::load(sum + i);
        BAYESLIN_UNROLL
        for (int k = 0; k < P::lanes; ++k) total = mul_add(P::load(u.data()[k] + i), P::all(parts.data()[k]), total);
        total.store(sum + i);
      }
    }
    std::copy_n(sum, tall->size, out);
  }
};

struct AddSquaresOfRoot {
  template <class Path>
  BAYESLIN_INLINE static void run(const TallMatrix* tall, double* sums) {
    using P = PackOf<Path>;
    for (Index k = 0; k < tall->size; ++k) {
      const double* u = tall->inverse_col(k).hi;
      for (Index j = 0; j <= k; j += P::lanes)
        mul_add(P::load(u + j), P::load(u + j), P::load(sums + j)).store(sums + j);
    }
  }
};

/// The diagonal of A^-1.
inline List<double> plain_variances(const TallMatrix& tall) {
  List<double> variances(round_up(tall.size, wide_granule));
  dispatch<AddSquaresOfRoot>(&tall, variances.data());
  variances.resize(tall.size);
  return variances;
}

}  // namespace bayeslin::detail
