// From the sums of points to the factor of their covariance: the divisor, shrinkage, and the test of rank.
#pragma once

#include <algorithm>
#include <cmath>

#include "bayeslin/detail/pass/moments.hpp"

namespace bayeslin::detail {

/// A difference of double-double sums that is below this share of its terms may be mostly rounding.
inline constexpr double least_share = 1e-24;

[[noreturn]] BAYESLIN_COLD inline void refuse_too_few(Where where, const Moments& points, bool shrunk) {
  const bool one = points.features() == 1;
  refuse_value(where, {Because::too_few_rows, one ? "a variance" : "a covariance", " needs at least ",
                       shrunk ? 2 : points.features() + 1, " observations but there are ", points.count,
                       one || shrunk ? "" : "; with a Shrinkage, 2 do"});
}

inline bool is_constant(const Moments& points, Index j) {
  return points.scatter(j, j) <= least_share * points.gram.scales[j].magnitude;
}

/// Kish's effective number of rows, (sum w)^2 / sum w^2.
inline Real effective_count(Where where, const Moments& points) {
  const Real squares = points.squared_weights(0, 0);
  if (squares <= least_share * points.squared_weights.scales[0].magnitude) {
    refuse_value(where, {"the removed weights dwarf the rest, whose squares have lost their digits; sum it afresh"});
  }
  return square(points.weight_sum()) / squares;
}

/// sum w - sum w^2 / sum w. The terms cancel when one weight dominates, so they are subtracted in double-double.
inline Real unbiased_divisor(Where where, const Moments& points) {
  const Real count = effective_count(where, points);
  const Gram& squares = points.squared_weights;
  const int exponent = 2 * points.gram.exponent(points.ones());
  const DoubleDouble sum = points.gram.scaled(points.ones(), points.ones());
  const DoubleDouble lost = ldexp(squares.scaled(0, 0) / sum, 2 * (squares.exponent(0) - exponent));
  const Real divisor = times_two_to(rounded(sum - lost), exponent);
  if (!is_finite(divisor) || divisor <= least_share * squares.scales[0].magnitude / points.weight_sum()) {
    refuse_value(where, {"an unbiased estimate needs more than 1 observation but the weights amount to ", count});
  }
  return divisor;
}

/// The oracle approximating shrinkage of Chen, Wiesel, Eldar and Hero (2010), for correlations and a diagonal target.
///
/// With n = N - 1, a Gaussian sample's entry s of true value c has variance (1 + c^2) / n, so the best intensity is
/// sum (1 + c^2) / sum (1 + (n + 1) c^2). Putting the shrunk estimate times s for c^2 has the fixed point
/// (1 + 1 / mean s^2) / N. A constant column has no correlations, and is left out.
inline Real automatic_intensity(Where where, const Moments& points) {
  List<Real> variances(points.features());
  Real squares = 0;
  Real pairs = 0;
  for (Index j = 0; j < points.features(); ++j) {
    if (is_constant(points, j)) continue;
    variances[j] = rounded(points.scaled_scatter(j, j));
    for (Index i = 0; i < j; ++i) {
      if (variances[i] == 0) continue;
      ++pairs;
      squares += square(rounded(points.scaled_scatter(i, j))) / (variances[i] * variances[j]);
    }
  }
  return squares == 0 ? 1 : std::min<Real>(1, (1 + pairs / squares) / effective_count(where, points));
}

/// The Gram matrix of [1, features], with the scatter between different features multiplied by 1 - `intensity`.
inline Gram shrunk_gram(const Moments& points, Real intensity) {
  List<Index> order = index_range(-1, points.features() + 1);
  order[0] = points.ones();
  Gram gram = points.gram.select(order);
  for (Index j = 0; intensity != 0 && j < points.features(); ++j) {
    for (Index i = 0; i < j; ++i) {
      const DoubleDouble entry = gram.scaled(i + 1, j + 1) - widen(intensity) * points.scaled_scatter(i, j);
      gram.scaled.set(i + 1, j + 1, entry);
      gram.scaled.set(j + 1, i + 1, entry);
    }
  }
  return gram;
}

/// `column` is the first that adds nothing to those before it, or -1 for the column of ones.
[[noreturn]] BAYESLIN_COLD inline void refuse_dependent(Where where, const Moments& points, bool shrunk, Index column) {
  // After `scale` a small count may stand for many rows, so it explains a failure but does not decide one.
  if (points.count <= static_cast<Real>(shrunk ? 1 : points.features())) refuse_too_few(where, points, shrunk);
  if (column < 0) refuse_value(where, {"the removed weights dwarf the rest; sum it afresh"});
  refuse_value(where, {"column ", column,
                       " is constant, or a linear combination of the columns before it, so the covariance is singular; "
                       "drop it, or pass a Shrinkage that accepts this, such as Shrinkage(0).allowing_singular()"});
}

/// R, with R R' the estimate, from the Cholesky factor of [1, features] less its first row and column. It is square
/// and lower triangular, unless `singular` allows it to lack the columns of features that depend on earlier ones.
template <class Scalar>
Matrix<Scalar> covariance_factor(Where where, const Moments& points, bool unbiased, Real intensity, bool singular) {
  const Index size = points.features();
  Gram gram = shrunk_gram(points, intensity);
  List<Index> features = index_range(0, size);  // In the order of `gram`.
  for (Index rank = size;; --rank) {
    TallMatrix tall(size + 1, rank + 1);
    const Index dependent = gram.factor(tall, points.rank_limit()) - 1;
    if (dependent == rank) {
      const Real divisor = std::sqrt(unbiased ? unbiased_divisor(where, points) : points.weight_sum());
      Matrix<Scalar> root = Matrix<Scalar>::Zero(size, rank);
      for (Index i = 0; i < size; ++i) {
        if (i >= rank && is_constant(points, features[i])) continue;
        for (Index j = 0; j < (std::min)(i + 1, rank); ++j) {
          const Real entry = times_two_to(rounded(tall.m(i + 1, j + 1)), gram.exponent(i + 1)) / divisor;
          root(features[i], j) =
              i == j ? narrow<Scalar>(where, "a standard deviation", entry) : static_cast<Scalar>(entry);
        }
      }
      return root;
    }
    if (!singular || dependent < 0) refuse_dependent(where, points, intensity != 0, dependent);

    // Move that feature to the end, where it is expressed by the others but is no pivot, and start again.
    List<Index> order = index_range(0, size + 1);
    std::rotate(order.begin() + dependent + 1, order.begin() + dependent + 2, order.end());
    std::rotate(features.begin() + dependent, features.begin() + dependent + 1, features.end());
    gram = gram.select(order);
  }
}

}  // namespace bayeslin::detail
