// The evidence of one diagonal block of a prior at O(D) a probe, after one O(D^3) reduction in plain double.
//
// With the flat features taken out and the others scaled, A = G + lambda I. Householder's reflections turn G into a
// tridiagonal T, and the right-hand side b into |b| e_1. Each quantity is then a recurrence with no cancellation.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>

#include "bayeslin/detail/kernels/vectors.hpp"
#include "bayeslin/detail/search/scale_search.hpp"
#include "bayeslin/detail/solver/solve.hpp"

namespace bayeslin::detail {

class Spectrum {
 public:
  /// Nothing if the features are few, or too ill conditioned for plain double. `data` are unshifted, and the
  /// block is on their features as they stand.
  BAYESLIN_DECL static std::optional<Spectrum> of(const Moments& data, const Penalty& block);

  /// The relative error to expect in a probe at t.
  [[nodiscard]] Real error(Real t) const {
    const Probe p = at(t);
    return epsilon<double> * (std::max)((std::min)(kappa_, static_cast<Real>(diagonal_.size()) * unit_ / std::exp(t)),
                                        squares_ / p.misfit);
  }

  /// A t at which the prior is about as strong as the data.
  [[nodiscard]] Real middle() const { return std::log(unit_); }

  [[nodiscard]] Probe at(Real t) const {
    const Real lambda = std::exp(t) / unit_;
    Probe p{t, 0, 0, 0, 0};
    // From the last row up, the pivots of T + lambda I are lambda + u.
    const Index size = diagonal_.size();
    Reals pivots(size);
    Real slope = 0;  // That of u.
    for (Index i = size - 1; i >= 0; --i) {
      const Real ratio = i + 1 < size ? beside_[i + 1] / pivots[i + 1] : 0;
      const Real u = diagonal_[i] - (i + 1 < size ? ratio * beside_[i + 1] : 0);
      slope = square(ratio) * (slope + 1);
      pivots[i] = u + lambda;
      p.volume -= std::log1p(static_cast<double>(u / lambda));
      p.determined += (u - lambda * slope) / pivots[i];
    }
    // With w the solution and w0 that of least squares, the misfit is that of w0 plus lambda w'w0.
    Real w = -1;
    p.misfit = least_misfit_;
    for (Index i = 0; i < size; ++i) {
      w *= -beside_[i] / pivots[i];
      p.misfit += lambda * w * unpenalised_[i];
      p.penalty += lambda * w * w;
    }
    p.misfit *= squares_;
    p.penalty *= squares_;
    return p;
  }

 private:
  /// `m` is the lower triangle of [y'y b'; b G], whose first row and column stay where they are.
  void tridiagonalize(List<double>& m, Index size) {
    List<double> image(size);
    for (Index k = 0; k + 1 < size; ++k) {
      const Index n = size - k - 1;
      double* v = &m[k * size + k + 1];
      const auto column = [&](Index j) { return v + (j + 1) * size + j; };  // From its diagonal down.
      const double length = std::copysign(std::sqrt(plain_dot(v, v, n)), v[0]);
      beside_.push_back(-length);
      v[0] += length;
      const double scale = length != 0 ? 1 / (length * v[0]) : 0;
      std::fill_n(image.begin(), n, 0.0);
      for (Index j = 0; j < n; ++j) {
        image[j] += scale * plain_dot(column(j), v + j, n - j);
        plain_add(image.data() + j + 1, scale * v[j], column(j) + 1, n - j - 1);
      }
      plain_add(image.data(), -scale / 2 * plain_dot(image.data(), v, n), v, n);
      for (Index j = 0; j < n; ++j) {
        plain_add(column(j), -v[j], &image[j], n - j);
        plain_add(column(j), -image[j], v + j, n - j);
      }
      diagonal_.push_back(*column(0));
    }
  }

  /// False if T is nearly singular.
  bool solve_unpenalised() {
    const Index size = diagonal_.size();
    Reals pivots(size);
    Real slope = 0;
    for (Index i = size - 1; i >= 0; --i) {
      const Real ratio = i + 1 < size ? beside_[i + 1] / pivots[i + 1] : 0;
      pivots[i] = diagonal_[i] - (i + 1 < size ? ratio * beside_[i + 1] : 0);
      slope = 1 + square(ratio) * slope;
      if (pivots[i] <= 1e-12L) return false;
      kappa_ += slope / pivots[i];  // The trace of T^-1 is the slope of its log determinant.
    }
    Real w = -1;
    for (Index i = 0; i < size; ++i) unpenalised_.push_back(w *= -beside_[i] / pivots[i]);
    least_misfit_ = 1 - beside_[0] * unpenalised_[0];
    if (least_misfit_ < 100 * epsilon<double> * kappa_) least_misfit_ = 0;
    return kappa_ < 1e11L;
  }

  Real unit_ = 0;     // Of G, whose mean diagonal is then 1.
  Real squares_ = 0;  // Of y.
  Reals diagonal_;
  Reals beside_;  // |b|, and then the entries beside the diagonal.
  Reals unpenalised_;
  Real least_misfit_ = 0;
  Real kappa_ = 0;
};

#if BAYESLIN_BODIES

BAYESLIN_DECL std::optional<Spectrum> Spectrum::of(const Moments& data, const Penalty& block) {
  constexpr Index least_rank = 48;
  const Index rank = block.rank();
  if (rank < least_rank || !block.rows.empty() || data.features() - rank > least_rank) return std::nullopt;
  Gram g = data.gram;
  List<Index> order(1, data.features());  // y, and then the features that are not flat.
  for (Index j = 0; j < data.features(); ++j) {
    if (j >= block.first && j < block.first + block.size && block.precisions[j - block.first] != 0) {
      order.push_back(j);
      continue;
    }
    if (g(j, j) <= 1e-12L * g.scales[j].magnitude) return std::nullopt;
    for (Index k = 0; k <= data.features(); ++k) {
      if (k != j) g.add_multiple(k, ldexp(-g.scaled(j, k) / g.scaled(j, j), g.exponent(k) - g.exponent(j)), j);
    }
  }
  Spectrum result;
  Reals scales(order.size(), 1 / std::sqrt((std::max)(g(order[0], order[0]), (std::numeric_limits<Real>::min)())));
  for (Index i = 1; i <= rank; ++i)
    result.unit_ += g(order[i], order[i]) / block.precisions[order[i] - block.first] / static_cast<Real>(rank);
  if (result.unit_ <= 0) return std::nullopt;
  for (Index i = 1; i <= rank; ++i) scales[i] = 1 / std::sqrt(block.precisions[order[i] - block.first] * result.unit_);
  List<double> m(order.size() * order.size());
  for (Index j = 0; j <= rank; ++j) {
    for (Index i = j; i <= rank; ++i)
      m[j * order.size() + i] = static_cast<double>(g(order[i], order[j]) * scales[i] * scales[j]);
  }
  result.squares_ = g(order[0], order[0]);
  result.tridiagonalize(m, order.size());
  return result.solve_unpenalised() ? std::optional(result) : std::nullopt;
}

#endif

}  // namespace bayeslin::detail
