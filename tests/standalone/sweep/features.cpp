// The features of each basis from its definition, in long double. No code is shared with the library.
#include <algorithm>
#include <cmath>

#include "sweep.hpp"

namespace sweep {
namespace {

/// Knot k, where the knots go on past each end at the spacing of the last piece.
Real knot(const std::vector<double>& knots, Index k) {
  const Index last = static_cast<Index>(knots.size()) - 1;
  const Index piece = std::clamp<Index>(k, 0, last - 1);
  const Real left = knots[static_cast<std::size_t>(piece)];
  return left + static_cast<Real>(k - piece) * (knots[static_cast<std::size_t>(piece + 1)] - left);
}

/// The B-spline that starts at knot k, by the recursion of Cox and de Boor.
Real b_spline(const std::vector<double>& knots, Index k, Index degree, Real x) {
  const Real start = knot(knots, k);
  const Real end = knot(knots, k + degree + 1);
  if (x < start || x >= end) return 0;
  if (degree == 0) return 1;
  return (x - start) / (knot(knots, k + degree) - start) * b_spline(knots, k, degree - 1, x) +
         (end - x) / (end - knot(knots, k + 1)) * b_spline(knots, k + 1, degree - 1, x);
}

}  // namespace

Features features_of(const Problem& p, const Eigen::RowVectorXd& input, double origin) {
  Features row{Reals(p.size), Reals(p.size), Reals(p.size)};
  Index j = 0;
  const auto put = [&](Real value, Real size, Real slope) {
    row.values(j) = value;
    row.sizes(j) = std::abs(size);
    row.slopes(j++) = std::abs(slope);
  };
  if (p.basis == Basis::intercept || p.basis == Basis::polynomial || p.basis == Basis::fourier) put(1, 0, 0);

  Index column = 0;
  if (p.basis == Basis::polynomial) {
    const Real x = input(column++);
    while (j < p.size) {
      const Real lower = row.values(j - 1);
      put(lower * (x - origin), lower * (x - origin), static_cast<Real>(j) * lower * x);
    }
  }
  if (p.splines() > 0) {
    const Real x = input(column++);
    for (Index k = -p.degree; j < p.splines(); ++k) {
      const Real width = std::min(knot(p.knots, k + p.degree) - knot(p.knots, k),
                                  knot(p.knots, k + p.degree + 1) - knot(p.knots, k + 1));
      put(b_spline(p.knots, k, p.degree, x), 1, x * static_cast<Real>(p.degree) / width);
    }
  }
  if (p.harmonics > 0) {
    const Real x = input(column++);
    for (Index k = 1; k <= p.harmonics; ++k) {
      const Real frequency = 2 * EIGEN_PI * static_cast<Real>(k) / p.period;
      const Real angle = frequency * std::fmod(x, Real{p.period});
      put(std::sin(angle), 1, frequency * x);
      put(std::cos(angle), 1, frequency * x);
    }
  }
  for (; column < input.size(); ++column) put(input(column), input(column), input(column));
  return row;
}

}  // namespace sweep
