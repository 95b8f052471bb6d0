// Many targets on one design, which is factored once and exactly.
//
// With A^-1 = U U', the coefficients of a target y are those of the target 0, plus U (Phi U)'y. The columns of Phi U
// are orthonormal but for the prior, so in plain double this is as accurate as QR. The residuals r then give the sums
// of a whole fit, should one be wanted: y is Phi w + r.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>

#include "bayeslin/detail/fit/problem.hpp"
#include "bayeslin/detail/fit/residuals.hpp"

namespace bayeslin::detail {

class ManyTargets {
 public:
  /// The targets that are solved together. A *tile* is a matrix with a column for each, stored row after row.
  static constexpr Index tile = 32;

  /// Whether there are targets enough to repay a copy of the design, and nothing to learn but a flat fit's noise.
  static bool suit(const Problem& problem, Index rows, Index targets) {
    const Assumptions& assumed = problem.assumed;
    const Index size = problem.layout->size;
    const bool flat = !assumed.prior || assumed.prior->rank() == 0;
    return problem.is_given && (flat || assumed.noise != Assumptions::NoiseIs::integrated) &&
           targets >= 2 * tile + 4 * size && rows * (size + tile) <= 4'000'000;
  }

  /// Nothing unless the design is well conditioned, and of ordinary size. `rows` have one target, which is not used.
  BAYESLIN_DECL static std::optional<ManyTargets> of(const Rows& rows, const Assumptions& assumed, Index targets);

  /// Makes the tile `y` from as many contiguous columns, `step` apart, if all their rows are used.
  BAYESLIN_DECL void gather(const double* columns, Index step, double* y) const;

  /// Solves the next targets. The tile `y` has a row for each of `used_rows`, and is overwritten. The tile `out` gets
  /// the basis's own coefficients.
  BAYESLIN_DECL void solve(double* y, double* out);

  /// The caller's indices of the rows of positive weight.
  [[nodiscard]] const List<Index>& used_rows() const { return rows_; }
  /// Whether the residuals of target t are clear of the rounding of its fitted values, so that it has 13 digits.
  [[nodiscard]] bool is_certified(Index t) const { return certified_[t] != 0; }
  /// The standard error of the basis's own coefficient j is entry t of the first times entry j of the second. The
  /// first is 1 for a target that is not certified.
  [[nodiscard]] BAYESLIN_DECL List<double> noise_factors() const;
  [[nodiscard]] const Reals& unit_errors() const { return unit_errors_; }
  [[nodiscard]] BAYESLIN_DECL Estimate estimate(Where where, Index t) const;

 private:
  ManyTargets(Estimate blank, Index targets)
      : blank_(std::move(blank)), unit_errors_(size()), kept_(round_up(targets, tile) * (2 * size() + 2)) {}

  [[nodiscard]] Index size() const { return blank_.posterior.size(); }
  [[nodiscard]] bool noise_is_known() const { return blank_.assumptions.noise == Assumptions::NoiseIs::known; }
  /// Number k of those that a target keeps: w, Phi'r, r'r and 1'r.
  [[nodiscard]] double kept(Index t, Index k) const {
    return kept_.data()[(t / tile * (2 * size() + 2) + k) * tile + t % tile];
  }

  Estimate blank_;  // Of the target 0.
  List<Index> rows_;
  List<double> roots_;       // Of the weights, which the next two include.
  List<double> design_;      // Phi, row after row.
  List<double> whitened_;    // Phi U, likewise.
  List<double> to_working_;  // For each working coefficient, its row of U and then that of `blank_`;
  List<double> to_own_;      // and the same for the basis's own.
  Reals unit_errors_;
  Buffer<double> kept_;  // A tile after a tile.
  List<char> certified_;
};

#if BAYESLIN_BODIES

/// Adds `sign` times a matrix times the tile `in` to the tile `out`, or else overwrites that.
struct MultiplyTile {
  template <class Path>
  BAYESLIN_INLINE static void run(Strided<double> matrix, const double* in, double sign, bool adding, double* out) {
    using P = PackOf<Path>;
    constexpr Index tile = ManyTargets::tile;
    constexpr int packs = (std::min)(8, int{tile} / P::lanes);
    for (Index i = 0; i < matrix.rows; ++i) {
      for (Index t = 0; t < tile; t += packs * P::lanes) {
        std::array<P, packs> registers{};
        P* sums = registers.data();
        for (Index k = 0; k < matrix.cols; ++k) {
          const P factor = P::all(sign * matrix.data[i * matrix.row_step + k * matrix.col_step]);
          BAYESLIN_UNROLL
          for (int p = 0; p < packs; ++p) sums[p] = mul_add(factor, P::load(in + k * tile + t + p * P::lanes), sums[p]);
        }
        BAYESLIN_UNROLL
        for (int p = 0; p < packs; ++p) {
          double* to = out + i * tile + t + p * P::lanes;
          (adding ? opaque(sums[p]) + P::load(to) : sums[p]).store(to);
        }
      }
    }
  }
};

/// The sum of the squares of each column of a tile.
struct SquareTile {
  template <class Path>
  BAYESLIN_INLINE static void run(const double* in, Index rows, double* out) {
    using P = PackOf<Path>;
    for (Index t = 0; t < ManyTargets::tile; t += P::lanes) {
      P sum{};
      for (Index i = 0; i < rows; ++i)
        sum = mul_add(P::load(in + i * ManyTargets::tile + t), P::load(in + i * ManyTargets::tile + t), sum);
      sum.store(out + t);
    }
  }
};

BAYESLIN_DECL std::optional<ManyTargets> ManyTargets::of(const Rows& rows, const Assumptions& assumed, Index targets) {
  Moments sums = sum_rows(rows, Sums::exact);
  if (remove_rounding(sums) || sums.count <= static_cast<Real>(sums.features())) return std::nullopt;
  sums.unshift();
  const Index size = sums.features();
  sums.gram.clear_column(size);
  sums.gram.scales[size] = {};
  for (const Gram::Scale& scale : sums.gram.scales) {
    if (scale.exponent != 0) return std::nullopt;
  }
  const List<double> origins = sums.origins;
  ManyTargets all(assumed.estimate(rows.where, std::move(sums)), targets);
  const Posterior& posterior = all.blank_.posterior;
  if (posterior.kappa() > 1e6L || posterior.origins() != origins) return std::nullopt;

  WideMatrix columns(block_rows, z_columns + size);
  rows.for_each_block(origins, [&](RowReader& reader) {
    dispatch<ResidualKernel>(&posterior, &reader.block(), reader.root_weights, &columns);
    for (Index i = 0; i < reader.block().rows(); ++i) {
      all.rows_.push_back(reader.row(i));
      all.roots_.push_back(reader.root_weights.hi != nullptr ? reader.root_weights.hi[i] : 1);
      for (Index j = 0; j < size; ++j) {
        all.design_.emplace_back(all.roots_.back() * reader.block()[j].hi[i]);
        all.whitened_.emplace_back(columns(i, z_columns + j).hi.v);
      }
    }
  });
  const auto keep = [size](const WideMatrix& root, const WideMatrix& mean, List<double>& rows_of_both) {
    for (Index j = 0; j < size; ++j) {
      for (Index k = 0; k <= size; ++k) rows_of_both.push_back((k < size ? root(j, k) : mean(j)).hi.v);
    }
  };
  keep(posterior.root(origins), posterior.mean(origins), all.to_working_);
  keep(posterior.root(), posterior.mean(), all.to_own_);
  for (Index j = 0; j < size; ++j) {
    Real variance = 0;
    for (Index k = 0; k < size; ++k) variance += square(Real{all.to_own_[j * (size + 1) + k]});
    all.unit_errors_[j] = std::sqrt(variance) * (all.noise_is_known() ? std::sqrt(assumed.weight) : 1);
  }
  return all;
}

BAYESLIN_DECL void ManyTargets::gather(const double* columns, Index step, double* y) const {
  dispatch<Transpose>(Strided<double>{columns, tile, rows_.size(), step, 1}, y, tile);
}

BAYESLIN_DECL void ManyTargets::solve(double* y, double* out) {
  const Index count = rows_.size();
  const Index features = size();
  const auto multiply = [](Strided<double> matrix, const double* in, double* to) {
    constexpr Index run = 32;  // Long sums are made of short ones, which round less and stay in the cache.
    for (Index k = 0; k < matrix.cols; k += run) {
      const Strided<double> part{matrix.data + k * matrix.col_step, matrix.rows,
                                 (std::min)(Index{run}, matrix.cols - k), matrix.row_step, matrix.col_step};
      dispatch<MultiplyTile>(part, in + k * tile, 1.0, k > 0, to);
    }
  };
  for (Index i = 0; i < count; ++i) {
    for (Index t = 0; roots_[i] != 1 && t < tile; ++t) y[i * tile + t] *= roots_[i];
  }
  std::array<double, tile> most_residual;  // A prior's mean may leave residuals in which y itself would be lost.
  most_residual.fill(Gram::range);
  if (blank_.flat() < features) dispatch<SquareTile>(static_cast<const double*>(y), count, most_residual.data());
  Workspace<double, 10 * tile> space((features + 1) * tile);
  double* z = space.data();  // (Phi U)'y, and then 1.
  double* w = kept_.data() + certified_.size() * (2 * features + 2);
  double* squares = w + 2 * features * tile;
  multiply({whitened_.data(), features, count, 1, features}, y, z);
  std::fill_n(z + features * tile, tile, 1.0);
  multiply({to_working_.data(), features, features + 1, features + 1, 1}, z, w);
  multiply({to_own_.data(), features, features + 1, features + 1, 1}, z, out);
  dispatch<MultiplyTile>(Strided<double>{design_.data(), count, features, features, 1}, static_cast<const double*>(w),
                         -1.0, true, y);
  multiply({design_.data(), features, count, 1, features}, y, w + features * tile);
  dispatch<SquareTile>(static_cast<const double*>(y), count, squares);
  multiply({roots_.data(), 1, count, 0, 1}, y, squares + tile);

  std::array<double, tile> terms{};  // As the `Certificate` has them. A residual is off by an epsilon of their root.
  for (Index j = 0; j < features; ++j) {
    const auto norm = static_cast<double>(blank_.posterior.norm(j));
    for (Index t = 0; t < tile; ++t) terms.data()[t] += norm * square(w[j * tile + t]);
  }
  certified_.resize(certified_.size() + tile);
  char* certified = certified_.end() - tile;
  for (Index t = 0; t < tile; ++t) {
    const bool ordinary = is_finite(squares[t] + terms.data()[t]) && squares[t] > 1 / Gram::range &&
                          squares[t] < 2 * (std::min)(most_residual.data()[t], Gram::range);
    certified[t] = ordinary && terms.data()[t] < 1e5 * squares[t] ? 1 : 0;
  }
}

BAYESLIN_DECL List<double> ManyTargets::noise_factors() const {
  List<double> factors(certified_.size(), 1);
  if (noise_is_known()) return factors;
  const Noise of_none = blank_.assumptions.noise_after(0, blank_.free_rows());
  const auto least = static_cast<double>(of_none.variance);
  const auto share = static_cast<double>(1 / of_none.dof);
  for (Index t = 0; t < factors.size(); ++t) {
    if (is_certified(t)) factors[t] = std::sqrt(least + share * kept(t, 2 * size()));
  }
  return factors;
}

BAYESLIN_DECL Estimate ManyTargets::estimate(Where where, Index t) const {
  Moments sums = blank_.posterior.own_sums();
  const Index y = size();
  for (Index j = 0; j <= y + 1; ++j) {
    sums.gram.scaled.set(j, y, widen(kept(t, y + j)));
    sums.gram.scaled.set(y, j, widen(kept(t, y + j)));
  }
  sums.gram.scales[y].magnitude = kept(t, 2 * y);
  for (Index j = 0; j < y; ++j) sums.gram.add_multiple(y, widen(kept(t, j)), j);
  return blank_.assumptions.estimate(where, std::move(sums));
}

#endif

}  // namespace bayeslin::detail
