// What a fit would have said of each row had it not seen it. With the leverage h = w phi' A^-1 phi and the residual e,
// the residual without the row is e / (1 - h), of variance s2 / (w (1 - h)), and the misfit falls by w e^2 / (1 - h).
// Both e and 1 - h are differences that cancel, so they are formed in double-double.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>

#include "bayeslin/detail/fit/predictive_form.hpp"
#include "bayeslin/detail/pass/pass.hpp"
#include "bayeslin/detail/special/standard_t.hpp"

namespace bayeslin::detail {

/// Writes w^(1/2) e and 1 - h for each row of a block.
struct ResidualsAndSlack {
  template <class Path>
  BAYESLIN_INLINE static void run(const Posterior* posterior, const Block<double>* block, Column<double> root_weights,
                                  WideMatrix* out) {
    using P = PackOf<Path>;
    const Index size = posterior->size();
    for (Index i = 0; i < block->rows(); i += P::lanes) {
      const Wide<P> one{P::all(1), P::all(0)};
      const Wide<P> root = root_weights.hi != nullptr ? load<P>(root_weights, i) : one;
      const Wide<P> curve = combination<P>(*block, i, posterior->working_mean(), size);
      (out->col(0) + i).store(root * (load<P>((*block)[size], i) - curve));
      Wide<P> slack = one;
      for (Index k = 0; k < size; ++k) {
        const Wide<P> z = root * combination<P>(*block, i, posterior->working_root(k), k + 1);
        slack = mul_add(-z, z, slack);
      }
      (out->col(1) + i).store(slack);
    }
  }

  template <class P>
  BAYESLIN_INLINE static Wide<P> load(Column<double> column, Index i) {
    return {P::load(column.hi + i), column.lo != nullptr ? P::load(column.lo + i) : P::all(0)};
  }

  template <class P>
  BAYESLIN_INLINE static Wide<P> combination(const Block<double>& block, Index i, WidePointer<const double> factors,
                                             Index count) {
    Wide<P> sum{};
    for (Index j = 0; j < count; ++j) accumulate(sum, broadcast<P>((factors + j).load()), load<P>(block[j], i));
    return two_sum(sum.hi, sum.lo);
  }
};

/// A row of positive weight.
struct HeldOutRow {
  Index index;
  Real root_weight;
  Real scaled_residual;  // w^(1/2) e
  Real slack;            // 1 - h
};

/// The rows of a fit, checked to be those that it was fitted to and each to be dispensable.
class HeldOut {
 public:
  BAYESLIN_NOINLINE HeldOut(const Rows& given, const Posterior& posterior, Noise noise)
      : noise_(noise), sum_error_(given.count >= large_batch ? 1e-11L : 0) {
    WideMatrix out(block_rows, 2);
    rows_.reserve(static_cast<std::size_t>(given.count));
    given.for_each_block(posterior.origins(), [&](RowReader& reader) {
      const Column<double> roots = reader.root_weights;
      dispatch<ResidualsAndSlack>(&posterior, &reader.block(), roots, &out);
      for (Index i = 0; i < reader.block().rows(); ++i) {
        const Real root = roots.hi != nullptr ? Real{roots.hi[i]} + roots.lo[i] : 1;
        rows_.push_back({reader.row(i), root, rounded(out(i, 0)), rounded(out(i, 1))});
        if (!is_finite(rows_.back().scaled_residual) || !is_finite(rows_.back().slack)) reader.refuse(0);
      }
    });
    check_same_rows(given.where, posterior);
    check_leverages(given.where, posterior.kappa());
    misfit_error_ = 1e-28L * posterior.norm(posterior.y());
  }

  [[nodiscard]] const List<HeldOutRow>& rows() const { return rows_; }

  /// Empty if every row has a density.
  [[nodiscard]] std::string why_no_density() const {
    if (noise_.dof <= 1) return "one row fewer leaves no degrees of freedom for the noise; add data";
    if (!is_finite(noise_.dof))
      return noise_.variance > 0 ? "" : "a Ridge gives no noise level; give a prior and the noise";
    const Real least = std::max(sum_error_, 1e4L * epsilon<Real>) * noise_.variance * noise_.dof + misfit_error_;
    for (const HeldOutRow& row : rows_) {
      if (misfit_without(row) <= least)
        return join({"without row ", row.index, " the fit is exact to rounding, so there is no density"});
    }
    return "";
  }

  /// Calls `use(index, log p(y_index | the other rows))`.
  template <class Use>
  void for_each_log_density(const Use& use) const {
    const bool known = !is_finite(noise_.dof);
    const StandardT<Real> standard(known ? noise_.dof : noise_.dof - 1);
    for (const HeldOutRow& row : rows_) {
      const Real s2 = known ? noise_.variance : misfit_without(row) / (noise_.dof - 1);
      const Real scale = std::sqrt(s2 / row.slack);
      use(row.index, standard.log_pdf(row.scaled_residual / row.slack / scale) - std::log(scale / row.root_weight));
    }
  }

 private:
  [[nodiscard]] Real misfit_without(const HeldOutRow& row) const {
    return noise_.variance * noise_.dof - square(row.scaled_residual) / row.slack;
  }

  /// A fit keeps only sums, so other rows are told by their number and their residual sum of squares.
  void check_same_rows(Where where, const Posterior& posterior) const {
    const char* remedy = "; give the rows and weights that were fitted, or use predict for new ones";
    if (static_cast<Real>(rows_.size()) != posterior.count())
      refuse_value(where, {"there are ", rows_.size(), " observations but the fit has ", posterior.count(), remedy});
    if (rows_.empty()) refuse_value(where, {"there are no observations to leave out"});
    Real sum = 0;
    for (const HeldOutRow& row : rows_) sum += square(row.scaled_residual);
    Real terms = posterior.norm(posterior.y());
    for (Index j = 0; j < posterior.size(); ++j)
      terms += square(rounded((posterior.working_mean() + j).load())) * posterior.sums().gram(j, j);
    const Real expected = posterior.residual_sum();
    const Real allowed = 1e-6L * std::sqrt(expected) + std::sqrt(sum_error_ * posterior.total_sum()) / 10 +
                         (posterior.sums().single_precision ? 1e-6L : 1e-13L) * std::sqrt(terms);
    if (std::abs(std::sqrt(sum) - std::sqrt(expected)) > allowed)
      refuse_value(where, {"the residual sum of squares is ", sum, " but the fit's is ", expected, remedy});
  }

  /// The error of h is about 1e-32 kappa.
  void check_leverages(Where where, Real kappa) const {
    for (const HeldOutRow& row : rows_) {
      if (row.slack > sum_error_ + 1e-26L + 1e-29L * kappa) continue;
      refuse_value(where, {"row ", row.index,
                           " has leverage 1, to rounding: it alone determines a coefficient, so the other rows ",
                           "cannot predict it; drop that feature, add data, or give a narrower prior"});
    }
  }

  List<HeldOutRow> rows_;
  Noise noise_;
  Real sum_error_;  // A bound on the relative error of the sums, if they may have been in plain double.
  Real misfit_error_ = 0;
};

}  // namespace bayeslin::detail
