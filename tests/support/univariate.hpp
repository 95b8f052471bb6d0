// Measures of error for scalar functions, and of fit for samples.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <vector>

namespace support {

/// The error of `value` relative to max(|exact|, floor), in multiples of its type's epsilon.
template <class T>
double epsilons_off(T value, long double exact, long double floor = std::numeric_limits<T>::min()) {
  const long double error = std::abs(value - exact) / std::max(std::abs(exact), floor);
  return static_cast<double>(error / std::numeric_limits<T>::epsilon());
}

/// Pearson's chi-square of `draws` over 100 equally likely bins of `law`, as a standard score (Wilson and Hilferty).
template <class Draws, class Law>
double chi_square_score(const Draws& draws, const Law& law) {
  constexpr std::size_t bins = 100;
  std::vector<double> edges;
  for (std::size_t i = 1; i < bins; ++i) edges.push_back(law.quantile(static_cast<double>(i) / bins));
  std::vector<double> counts(bins);
  for (const auto draw : draws) {
    counts[static_cast<std::size_t>(std::upper_bound(edges.begin(), edges.end(), draw) - edges.begin())] += 1;
  }
  const double expected = static_cast<double>(draws.size()) / bins;
  double statistic = 0;
  for (const double count : counts) statistic += (count - expected) * (count - expected) / expected;
  const double variance = 2.0 / (9 * (bins - 1));
  return (std::cbrt(statistic / (bins - 1)) - 1 + variance) / std::sqrt(variance);
}

}  // namespace support
