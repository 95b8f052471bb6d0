// Finds the coefficients that rest on what one cluster of rows alone determines.
//
// Let H_g be the sum of z z' over cluster g, in the coordinates z of residuals.hpp. A unit vector v spreads the shares
// v'H_g v over the clusters, and the prior has the rest. Give each cluster a number r_g of its own, and the prior 0.
// Then K = sum r_g^2 H_g - (sum r_g H_g)^2 is a variance of r, and K v = 0 just where one cluster has all the shares.
// That takes one reading of the rows and O(D^2) memory, however many clusters there are.
#pragma once

#include <algorithm>
#include <cmath>

#include "bayeslin/detail/fit/residuals.hpp"

namespace bayeslin::detail {

/// K, summed over two sets of numbers so that no two clusters are close in both. Directions that only the prior
/// determines are given a variance too.
template <class M>
M spread_over_clusters(const Residuals& residuals, const List<Index>& clusters, Index size) {
  const auto strides = List<double>::of({0.7548776662466927, 0.5698402909980532});
  List<M> means(2, M::Zero(size, size));
  M spread = M::Identity(size, size);
  residuals.read([&](RowReader& reader, const WideMatrix& out, Index first) {
    const Index count = reader.block().rows();
    M z(count, size);
    for (Index k = 0; k < size; ++k) std::copy_n(out.col(z_columns + k).hi, count, z.col(k).data());
    M by_squares = -z;
    for (Index set = 0; set < 2; ++set) {
      M by_numbers = z;
      for (Index i = 0; i < count; ++i) {
        const double r = 1 + std::fmod(static_cast<double>(clusters[first + i]) * strides[set], 1.0);
        by_numbers.row(i) *= r;
        by_squares.row(i) += r * by_numbers.row(i);
      }
      means.data()[set] += z.transpose() * by_numbers;
    }
    spread += z.transpose() * by_squares;
  });
  for (const M& mean : means) spread -= mean * mean;
  return spread;
}

/// The coefficients that have over a hundredth of their variance in the null space of K. Row j of `root` is coefficient
/// j in the coordinates z, and its part in that space is e v'(K + e I)^-1 v, for a small e.
template <class M>
List<Index> resting_on_one_cluster(const Residuals& residuals, const List<Index>& clusters, const WideMatrix& root) {
  constexpr double nearly_null = 1e-9;
  const Index size = root.rows();
  M k = spread_over_clusters<M>(residuals, clusters, size) + nearly_null * M::Identity(size, size);
  M v = M::Zero(size, size);
  for (Index j = 0; j < size; ++j) {
    Real squares = 0;
    for (Index i = 0; i < size; ++i) squares += square(rounded(root(j, i)));
    for (Index i = 0; squares > 0 && i < size; ++i)
      v(j, i) = static_cast<double>(rounded(root(j, i)) / std::sqrt(squares));
  }
  for (Index i = 0; i < size; ++i) {  // Gauss's elimination, which leaves v L^-T for K = L L'.
    const double pivot = (std::max)(k(i, i), nearly_null);
    for (Index later = i + 1; later < size; ++later) {
      const double factor = k(later, i) / pivot;
      k.col(later) -= factor * k.col(i);
      v.col(later) -= factor * v.col(i);
    }
    v.col(i) /= std::sqrt(pivot);
  }
  List<Index> found;
  for (Index j = 0; j < size; ++j) {
    if (nearly_null * v.row(j).squaredNorm() > 0.01) found.push_back(j);
  }
  return found;
}

}  // namespace bayeslin::detail
