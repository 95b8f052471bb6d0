// The rows of a fit, read again. With A^-1 = U U', a row of weight w has the coordinates z = w^(1/2) U'phi, and the
// leverage h = z'z. Its residual e and 1 - h are differences that cancel, so they are formed in double-double.
#pragma once

#include <cmath>

#include "bayeslin/detail/fit/estimate.hpp"
#include "bayeslin/detail/pass/sum_rows.hpp"

namespace bayeslin::detail {

/// The columns that `ResidualKernel` writes.
enum ResidualColumn : Index {
  residual_column,  // w^(1/2) e
  slack_column,     // 1 - h
  fitted_column,
  z_columns,  // The first of those of z.
};

struct ResidualKernel {
  template <class Path>
  BAYESLIN_INLINE static void run(const Posterior* fit, const Block<double>* block, Column<double> root_weights,
                                  WideMatrix* out) {
    using P = PackOf<Path>;
    const Index size = fit->size();
    // A category or a spline leaves most features 0 in any few rows. Those that are not are listed for each pack.
    const Index packs = (block->rows() + P::lanes - 1) / P::lanes;
    List<Index> present;
    List<Index> ends(packs + 1);
    for (Index pack = 0; pack < packs; ++pack) {
      const Index i = pack * P::lanes;
      for (Index j = 0; j < size; ++j) {
        bool any = false;
        for (int lane = 0; lane < P::lanes; ++lane) any = any || (*block)[j].hi[i + lane] != 0;
        if (any) present.emplace_back(j);
      }
      ends[pack + 1] = present.size();
      const Wide<P> curve = sparse_combination<P>(*block, i, fit->working_mean(), present.data() + ends[pack],
                                                  present.data() + present.size(), size);
      (out->col(fitted_column) + i).store(curve);
      (out->col(residual_column) + i).store(root_weight<P>(root_weights, i) * (load<P>((*block)[size], i) - curve));
      (out->col(slack_column) + i).store(Wide<P>{P::all(1), P::all(0)});
    }
    for (Index k = 0; k < (out->cols() > z_columns ? size : 0); ++k) {
      for (Index pack = 0, i = 0; pack < packs; ++pack, i += P::lanes) {
        Wide<P> z = sparse_combination<P>(*block, i, fit->working_root(k), present.data() + ends[pack],
                                          present.data() + ends[pack + 1], k + 1);
        if (root_weights.hi != nullptr) z = load<P>(root_weights, i) * z;
        (out->col(z_columns + k) + i).store(z);
        (out->col(slack_column) + i)
            .store(mul_add(-z, z, load<P>({out->col(slack_column).hi, out->col(slack_column).lo()}, i)));
      }
    }
  }

  template <class P>
  BAYESLIN_INLINE static Wide<P> root_weight(Column<double> roots, Index i) {
    return roots.hi != nullptr ? load<P>(roots, i) : Wide<P>{P::all(1), P::all(0)};
  }

  /// Over those of the listed features that are among the first `count`.
  template <class P>
  BAYESLIN_INLINE static Wide<P> sparse_combination(const Block<double>& block, Index i,
                                                    WidePointer<const double> factors, const Index* j, const Index* end,
                                                    Index count) {
    Wide<P> sum{};
    for (; j != end && *j < count; ++j) accumulate(sum, broadcast<P>((factors + *j).load()), load<P>(block[*j], i));
    return two_sum(sum.hi, sum.lo);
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

inline constexpr const char* same_rows_remedy =
    "; give the rows and weights that were fitted, or use predict for new ones";

[[noreturn]] inline void refuse_other_rows(Where where, Index given, Real fitted) {
  refuse_value(where, {"there are ", given, " observations but the fit has ", fitted, same_rows_remedy});
}

[[noreturn]] inline void refuse_indispensable(Where where, Index row) {
  refuse_value(where,
               {"row ", row, " has leverage 1, to rounding: it alone determines a coefficient, so the other rows ",
                "cannot predict it; drop that feature, add data, or give a narrower prior"});
}

/// A row of positive weight.
struct Residual {
  Index index;
  Real root_weight;
  Real scaled;  // w^(1/2) e
  Real slack;   // 1 - h
};

/// The rows that a fit was made from, checked to be those.
class Residuals {
 public:
  /// Is given a block of rows, its `ResidualColumn`s, and the place of its first row in `rows()`.
  using Use = FunctionRef<void(RowReader&, const WideMatrix&, Index)>;

  BAYESLIN_DECL Residuals(const Rows& given, const Posterior& posterior);

  [[nodiscard]] const List<Residual>& rows() const { return rows_; }
  /// Whether the row has leverage 1, to rounding.
  [[nodiscard]] bool is_indispensable(const Residual& row) const { return row.slack <= least_slack_; }
  /// A bound on the relative error of the fit's sums, if they may have been in plain double.
  [[nodiscard]] Real sum_error() const { return sum_error_; }

  /// Reads the rows again, in the order of `rows()`. Without z there is no slack either.
  BAYESLIN_DECL void read(Use use, bool with_z = true) const;

 private:
  /// A fit keeps only sums, so other rows are told by their number and their residual sum of squares.
  void check_same_rows(const Posterior& posterior) const {
    const Where where = given_.where;
    if (static_cast<Real>(rows_.size()) != posterior.count()) refuse_other_rows(where, rows_.size(), posterior.count());
    if (rows_.empty()) refuse_value(where, {"there are no observations to leave out or to examine"});
    Real sum = given_.hidden_squares;
    for (const Residual& row : rows_) sum += square(row.scaled);
    Real terms = posterior.norm(posterior.y());
    for (Index j = 0; j < posterior.size(); ++j)
      terms += square(rounded((posterior.working_mean() + j).load())) * posterior.sums().gram(j, j);
    const Real expected = posterior.residual_sum();
    const Real allowed = 1e-6L * std::sqrt(expected) + std::sqrt(sum_error_ * posterior.total_sum()) / 10 +
                         (posterior.sums().single_precision ? 1e-6L : 1e-13L) * std::sqrt(terms);
    if (std::abs(std::sqrt(sum) - std::sqrt(expected)) > allowed)
      refuse_value(where, {"the residual sum of squares is ", sum, " but the fit's is ", expected, same_rows_remedy});
  }

  const Rows& given_;
  const Posterior& posterior_;
  List<Residual> rows_;
  Real sum_error_;
  Real least_slack_ = 0;
};

#if BAYESLIN_BODIES

BAYESLIN_DECL Residuals::Residuals(const Rows& given, const Posterior& posterior)
    : given_(given),
      posterior_(posterior),
      sum_error_(given.count >= large_batch || posterior.sums().plain_sums ? 1e-11L : 0) {
  rows_.reserve(given.count);
  read([&](RowReader& reader, const WideMatrix& out, Index /*first*/) {
    const Column<double> roots = reader.root_weights;
    for (Index i = 0; i < reader.block().rows(); ++i) {
      const Real root = roots.hi != nullptr ? Real{roots.hi[i]} + roots.lo[i] : 1;
      rows_.push_back({reader.row(i), root, rounded(out(i, residual_column)), rounded(out(i, slack_column))});
      if (!is_finite(rows_.back().scaled) || !is_finite(rows_.back().slack)) reader.refuse(0);
    }
  });
  check_same_rows(posterior);
  least_slack_ = sum_error_ + 1e-26L + 1e-29L * posterior.kappa();  // The error of h is about 1e-32 kappa.
}

BAYESLIN_DECL void Residuals::read(Use use, bool with_z) const {
  WideMatrix out(block_rows, z_columns + (with_z ? posterior_.size() : 0));
  Index first = 0;
  given_.for_each_block(posterior_.origins(), [&](RowReader& reader) {
    dispatch<ResidualKernel>(&posterior_, &reader.block(), reader.root_weights, &out);
    use(reader, out, first);
    first += reader.block().rows();
  });
}

#endif

}  // namespace bayeslin::detail
