// Design matrices from their textbook formulas in long double, sharing no code with the library.
#pragma once

#include <cmath>
#include <string>
#include <vector>

#include "support/closeness.hpp"

namespace designs {

using support::Index;
using support::LongMatrix;
using Names = std::vector<std::string>;

inline constexpr long double turn = 6.283185307179586476925286766559005768L;

template <class Entry>
LongMatrix tabulated(Index rows, Index cols, const Entry& entry) {
  LongMatrix design(rows, cols);
  for (Index j = 0; j < cols; ++j) {
    for (Index i = 0; i < rows; ++i) design(i, j) = entry(i, j);
  }
  return design;
}

/// The columns of `a`, then those of `b` from `first` on.
inline LongMatrix beside(const LongMatrix& a, const LongMatrix& b, Index first = 0) {
  return tabulated(a.rows(), a.cols() + b.cols() - first,
                   [&](Index i, Index j) { return j < a.cols() ? a(i, j) : b(i, j - a.cols() + first); });
}

inline long double to_unit(long double x, long double lower, long double upper) {
  return ((x - lower) - (upper - x)) / (upper - lower);
}

/// T_k(t) = cos(k acos t)
inline LongMatrix chebyshev(const LongMatrix& x, long double lower, long double upper, Index degree) {
  return tabulated(x.rows(), degree + 1, [&](Index i, Index k) {
    return std::cos(static_cast<long double>(k) * std::acos(to_unit(x(i, 0), lower, upper)));
  });
}

/// P_n(t) = sum over k of C(n, k)^2 ((t - 1) / 2)^(n - k) ((t + 1) / 2)^k
inline LongMatrix legendre(const LongMatrix& x, long double lower, long double upper, Index degree) {
  return tabulated(x.rows(), degree + 1, [&](Index i, Index n) {
    const long double t = to_unit(x(i, 0), lower, upper);
    long double sum = 0;
    long double binomial = 1;
    for (Index k = 0; k <= n; ++k) {
      sum += binomial * binomial * std::pow((t - 1) / 2, n - k) * std::pow((t + 1) / 2, k);
      binomial = binomial * static_cast<long double>(n - k) / static_cast<long double>(k + 1);
    }
    return sum;
  });
}

/// `fmod` is exact.
inline LongMatrix fourier(const LongMatrix& x, long double period, Index harmonics) {
  return tabulated(x.rows(), 2 * harmonics, [&](Index i, Index j) {
    const Index k = j / 2 + 1;
    const long double angle = turn * static_cast<long double>(k) * std::fmod(x(i, 0), period) / period;
    return j % 2 == 0 ? std::sin(angle) : std::cos(angle);
  });
}

}  // namespace designs
