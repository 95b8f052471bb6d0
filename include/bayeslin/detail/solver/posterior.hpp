// What a fit knows of the coefficients of one target.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>

#include "bayeslin/detail/solver/solve.hpp"

namespace bayeslin::detail {

/// The sum of squares of column `y` of unshifted sums, about its mean or about 0.
inline Real total_sum(const Moments& sums, Index y, bool about_mean) {
  const Real squares = sums.gram(y, y);
  if (!about_mean) return squares;
  const Real scatter = above_rounding(sums.scatter(y, y), sums.gram.scales[y].magnitude);
  const Real resolution = (std::min)(sums.resolution, resolution_of<double, double>);  // x may be coarser than y.
  return only_rounding(scatter, squares, resolution) ? 0 : scatter;
}

/// N(m, s2 A^-1), for a noise variance s2 that it leaves to its owner. The targets of one pass share their `Solution`.
class Posterior {
 public:
  explicit Posterior(std::shared_ptr<const Solution> solution, Index target = 0)
      : solution_(std::move(solution)), target_(target) {}
  explicit Posterior(Solution&& solution) : Posterior(std::make_shared<const Solution>(std::move(solution))) {}

  [[nodiscard]] Index size() const { return solution_->size(); }
  [[nodiscard]] Real count() const { return sums().count; }
  [[nodiscard]] bool spans_constant() const { return solution_->spans_constant; }
  /// log det A
  [[nodiscard]] Real log_det() const { return solution_->log_det(); }
  /// The minimum of RSS + penalty.
  [[nodiscard]] Real misfit() const { return solution_->misfits[target_]; }
  /// RSS at the mean.
  [[nodiscard]] Real residual_sum() const { return detail::residual_sum(sums().gram, y(), working_mean(), size()); }

  /// The sum of squares of the target: about its mean if the features span a constant, else about 0.
  [[nodiscard]] Real total_sum() const { return detail::total_sum(sums(), y(), spans_constant()); }

  // For the basis's own coefficients.

  [[nodiscard]] WideMatrix mean() const { return mean(sums().no_origins()); }
  /// R, with R R' = A^-1.
  [[nodiscard]] WideMatrix root() const { return solution_->root(sums().no_origins()); }
  /// m + R z
  [[nodiscard]] WideMatrix point(const Reals& z) const {
    WideMatrix w(size(), 1);
    add_scaled(w.col(0), widen(1.0), working_mean(), size());
    for (Index k = 0; k < z.size(); ++k) add_scaled(w.col(0), widen(z[k]), working_root(k), k + 1);
    return solution_->about(sums().no_origins(), std::move(w));
  }
  [[nodiscard]] Real residual_sum_at(WideMatrix w) const {
    sums().layout->convert(w, sums().no_origins(), origins());
    return detail::residual_sum(sums().gram, y(), w.col(0), size());
  }
  /// Whether the prior holds coefficient j at 0: about its own origins, if it is that of a power.
  [[nodiscard]] bool is_held(Index j) const {
    return std::count(solution_->zeros.begin(), solution_->zeros.end(), j) != 0;
  }

  // For the features about other origins.

  [[nodiscard]] WideMatrix mean(const List<double>& about) const {
    WideMatrix w(size(), 1);
    add_scaled(w.col(0), widen(1.0), working_mean(), size());
    return solution_->about(about, std::move(w));
  }

  [[nodiscard]] WideMatrix root(const List<double>& about) const { return solution_->root(about); }

  /// |Phi v|^2 over the rows, for coefficients `v`.
  [[nodiscard]] Real squared_norm(WideMatrix v, const List<double>& about) const {
    sums().layout->convert(v, about, origins());
    Gram gram = sums().gram;
    gram.clear_column(y());
    gram.scales[y()].magnitude = 0;
    return detail::residual_sum(std::move(gram), y(), v.col(0), size());
  }

  // For the features about `origins()`, which is how rows are read and predictions made.

  [[nodiscard]] const List<double>& origins() const { return sums().origins; }
  [[nodiscard]] WidePointer<const double> working_mean() const { return solution_->means.col(target_); }
  /// Column k of the upper triangular U, with U U' = A^-1.
  [[nodiscard]] WidePointer<const double> working_root(Index k) const { return solution_->tall.inverse_col(k); }
  /// Entry (i, j) of the lower triangular L, with L L' = A. Not for a prior with held rows.
  [[nodiscard]] Real working_factor(Index i, Index j) const {
    const WideMatrix& scaled = solution_->tall.m;  // Row i is off by a power of two, which U is not.
    return rounded(scaled(i, j)) / (rounded(scaled(i, i)) * rounded((working_root(i) + i).load()));
  }
  /// Entry j of the diagonal of A; for `y()`, the same sum of squares of the target.
  [[nodiscard]] Real norm(Index j) const { return solution_->norms[j]; }
  /// sum A_jj (A^-1)_jj, which measures the conditioning whatever the units.
  [[nodiscard]] Real kappa() const {
    Real sum = 0;
    for (Index k = 0; k < size(); ++k) {
      for (Index j = 0; j <= k; ++j) sum += norm(j) * square(rounded((working_root(k) + j).load()));
    }
    return sum;
  }

  /// Those of the data, with no prior. This target is column `y()`.
  [[nodiscard]] const Moments& sums() const { return solution_->data; }
  [[nodiscard]] Index y() const { return size() + target_; }
  [[nodiscard]] Index ones() const { return sums().ones(); }
  [[nodiscard]] Real product(Index i, Index j) const { return sums().gram(i, j); }
  [[nodiscard]] const Layout& layout() const { return *sums().layout; }

  /// The same without the other targets.
  [[nodiscard]] Moments own_sums() const { return sums().with_targets(List<Index>(1, target_)); }

  /// A copy of the solution for this target alone, to be conditioned.
  [[nodiscard]] Solution own_solution() const {
    Solution own = *solution_;
    own.data = own_sums();
    own.means = mean(origins());
    own.misfits = Reals(1, misfit());
    own.norms[size()] = norm(y());
    return own;
  }

 private:
  std::shared_ptr<const Solution> solution_;
  Index target_;
};

}  // namespace bayeslin::detail
