// Operations on vectors of plain doubles, of any length.
#pragma once

#include "bayeslin/detail/kernels/dispatch.hpp"

namespace bayeslin::detail {

struct PlainDot {
  template <class Path>
  BAYESLIN_INLINE static double run(const double* x, const double* y, Index n) {
    using P = PackOf<Path>;
    constexpr int chains = 4;  // Independent sums, to hide the latency of one.
    P sums[chains] = {};       // NOLINT(modernize-avoid-c-arrays): indexed by int
    Index i = 0;
    for (; i + chains * P::lanes <= n; i += chains * P::lanes) {
      BAYESLIN_UNROLL
      for (int k = 0; k < chains; ++k)
        sums[k] = mul_add(P::load(x + i + k * P::lanes), P::load(y + i + k * P::lanes), sums[k]);
    }
    for (; i + P::lanes <= n; i += P::lanes) sums[0] = mul_add(P::load(x + i), P::load(y + i), sums[0]);
    double sum = sum_of_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]));
    for (; i < n; ++i) sum += x[i] * y[i];
    return sum;
  }
};

BAYESLIN_DECL double plain_dot(const double* x, const double* y, Index n);

struct PlainAdd {
  template <class Path>
  BAYESLIN_INLINE static void run(double* y, double factor, const double* x, Index n) {
    using P = PackOf<Path>;
    Index i = 0;
    for (; i + P::lanes <= n; i += P::lanes) mul_add(P::all(factor), P::load(x + i), P::load(y + i)).store(y + i);
    for (; i < n; ++i) y[i] += factor * x[i];
  }
};

/// y += factor x
BAYESLIN_DECL void plain_add(double* y, double factor, const double* x, Index n);

#if BAYESLIN_BODIES

BAYESLIN_DECL double plain_dot(const double* x, const double* y, Index n) { return dispatch<PlainDot>(x, y, n); }

BAYESLIN_DECL void plain_add(double* y, double factor, const double* x, Index n) {
  dispatch<PlainAdd>(y, factor, x, n);
}

#endif

}  // namespace bayeslin::detail
