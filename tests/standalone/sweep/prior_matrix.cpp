#include "prior_matrix.hpp"

#include <Eigen/Jacobi>
#include <algorithm>
#include <cmath>

namespace sweep {
namespace {

/// In rising order, by Jacobi's rotations. Eigen's solver would take 6 s to compile.
Reals eigenvalues(RealMatrix a) {
  constexpr int passes = 12;  // It converges quadratically.
  for (int pass = 0; pass < passes; ++pass) {
    for (Index j = 1; j < a.rows(); ++j) {
      for (Index i = 0; i < j; ++i) {
        Eigen::JacobiRotation<Real> rotation;
        if (std::abs(a(i, j)) < LDBL_EPSILON || !rotation.makeJacobi(a, i, j)) continue;
        a.applyOnTheLeft(i, j, rotation.adjoint());
        a.applyOnTheRight(i, j, rotation);
      }
    }
  }
  Reals values = a.diagonal();
  std::sort(values.data(), values.data() + values.size());
  return values;
}

Real condition(const RealMatrix& q, Index rank) {
  const Reals units = q.diagonal().unaryExpr([](Real entry) { return entry > 0 ? 1 / std::sqrt(entry) : 1; });
  const Reals values = eigenvalues(units.asDiagonal() * q * units.asDiagonal());
  return values(q.rows() - 1) / std::abs(values(q.rows() - rank));
}

RealMatrix as_given(const Problem& p, const RealMatrix& q) {
  return p.float_basis ? RealMatrix(q.cast<float>().cast<Real>()) : RealMatrix(q.cast<double>().cast<Real>());
}

}  // namespace

RealMatrix difference_penalty(Index size, Index order) {
  RealMatrix d = RealMatrix::Identity(size, size);
  for (Index k = 1; k <= order; ++k) d = (d.bottomRows(size - k) - d.topRows(size - k)).eval();
  return d.transpose().lazyProduct(d);
}

void draw_prior_matrix(Draws& draws, Real scale, Problem& p) {
  // Whole numbers of 14 bits times a factor of 48 are exact in long double, though not in the library's type.
  const Real mantissa = draws.chance(0.5) ? 1 : std::floor(0x1p47 * (1 + draws.seeded.uniform())) / 0x1p47;
  const Real factor = std::ldexp(mantissa, std::ilogb(scale));
  Index rank = p.size;
  if (draws.chance(0.5)) {
    const Index order = draws.noted("D'D of order", draws.between(1, std::min<Index>(8, p.size - 1)));
    rank -= order;
    p.precision = factor * difference_penalty(p.size, order);
  } else if (draws.chance(0.5)) {
    rank = draws.noted("rank", draws.between(1, p.size - 1));
    RealMatrix root = draws.seeded.integers(rank, p.size, 3).cast<Real>();
    root.leftCols(rank).triangularView<Eigen::Lower>().setZero();
    root.diagonal().setConstant(4);
    p.precision = factor * root.transpose().lazyProduct(root);
  } else {
    // The least eigenvalue stays clear of rounding, where it could as well be meant for 0.
    const Real least = draws.noted("least eigenvalue", draws.decades(std::log10(1e3 * double(p.epsilon())), 0));
    const Index strong = draws.between(1, p.size - 1);
    const RealMatrix root = draws.seeded.normal(strong, p.size).cast<Real>();
    RealMatrix q = root.transpose().lazyProduct(root);
    q.diagonal() *= 1 + least * static_cast<Real>(p.size);
    p.precision = as_given(p, factor * q);
  }
  p.prior_condition = draws.noted("prior condition", condition(p.precision, rank));
  const bool exact = as_given(p, p.precision) == p.precision;
  if (!exact) draws.text << ", rounded";
  p.prior_error += exact ? 4 * LDBL_EPSILON : p.epsilon();
}

}  // namespace sweep
