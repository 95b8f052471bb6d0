// The sums of a few inputs in plain double, on the stack, and their solution.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "bayeslin/detail/fit/small_sums.hpp"
#include "bayeslin/detail/solver/certificate.hpp"

namespace bayeslin::detail {

/// The most features of a fit on the stack.
inline constexpr Index most_on_stack = 31;

/// A kappa so far under the limit of the general solver that it is sure to accept the same sums.
inline constexpr double safe_kappa = 1e14;

/// Adds the products of some columns, less their shifts, and of a last column of ones.
struct AddPlainPanel {
  static constexpr Index rows = 128;
  static constexpr Index stride = rows + wide_granule;

  /// @param sources may be the panel's own columns.
  /// @param choosing whether to set each shift that is not 0 to the mean of its column.
  template <class Path>
  BAYESLIN_INLINE static void run(Panel panel, const double* const* sources, double* shifts, bool choosing,
                                  WideMatrix* sums) {
    using P = PackOf<Path>;
    const Index whole = panel.rows - panel.rows % P::lanes;
    for (Index j = 0; j < panel.cols; ++j) {
      const double* from = j + 1 < panel.cols ? sources[j] : Block<double>::ones();
      double* to = panel.hi + j * stride;
      if (choosing && shifts[j] != 0) {
        P total{};
        for (Index i = 0; i < whole; i += P::lanes) total = total + P::load(from + i);
        shifts[j] = whole > 0 ? sum_of_lanes(total) / static_cast<double>(whole) : from[0];
      }
      const P shift = P::all(shifts[j]);
      for (Index i = 0; i < whole; i += P::lanes) (P::load(from + i) - shift).store(to + i);
      for (Index i = whole; i < round_up(panel.rows, P::lanes); ++i) to[i] = i < panel.rows ? from[i] - shifts[j] : 0;
    }
    // The last tiles reach into these.
    for (Index j = panel.cols; choosing && j < (std::max)(round_up(panel.cols, P::lanes), panel.cols + 2); ++j) {
      for (Index i = 0; i < panel.rows; i += P::lanes) P{}.store(panel.hi + j * stride + i);
    }
    AddProducts<Products::plain, stride>::template run<Path>(panel, nullptr, sums, 0, {});
  }
};

BAYESLIN_DECL void add_plain_panel(Panel panel, const double* const* sources, double* shifts, bool choosing,
                                   WideMatrix& sums);

/// The sums of [features, y, 1] of a basis that `passes_inputs`. With an intercept, each other column is less a shift.
template <int Capacity>
class PlainSums {
 public:
  /// `x` and `y` are `sliceable`, and there are `size` features.
  template <class X, class Y>
  PlainSums(Index size, const X& x, const Y& y) : sums(size + 2, size + 2, space_.data()) {
    constexpr Index stride = AddPlainPanel::stride;
    counts.count = static_cast<Real>(x.rows());
    counts.resolution = resolution_of<typename X::Scalar, double>;
    const Index lead = size - x.cols();
    for (Index j = 0; j < size + 2; ++j) shifts.data()[j] = lead > 0 && j > 0 && j <= size ? 1 : 0;
    alignas(cache_line) std::array<double, (round_up(Capacity + 2, wide_granule) + 2) * stride> words;
    std::array<const double*, Capacity + 1> sources;
    sources[0] = Block<double>::ones();
    for (Index first = 0; first < x.rows(); first += AddPlainPanel::rows) {
      const Panel panel{words.data(), nullptr, nullptr, (std::min)(AddPlainPanel::rows, x.rows() - first), size + 2};
      for (Index k = 0; k < x.cols(); ++k)
        sources.data()[lead + k] = column_at(x, first, k, panel.rows, panel.hi + (lead + k) * stride);
      sources.data()[size] = column_at(y, first, 0, panel.rows, panel.hi + size * stride);
      add_plain_panel(panel, sources.data(), shifts.data(), first == 0, sums);
    }
  }

  SmallCounts counts;
  std::array<double, Capacity + 2> shifts;

 private:
  alignas(cache_line) std::array<double, WideMatrix::space_for(Capacity + 2, Capacity + 2)> space_;

 public:
  WideMatrix sums;  // The upper triangle, in the low words.
};

/// A w = b for shifted sums, solved in plain double.
class PlainSolution {
 public:
  /// @param sums and `shifts` as `PlainSums` has them.
  /// @param prior the pseudo-observations, as unshifted sums; null for none.
  /// @return false unless the `Certificate` covers all of it, and the inputs are far clear of their own rounding.
  BAYESLIN_DECL bool solve(const WideMatrix& sums, const double* shifts, const SmallCounts& counts, bool has_intercept,
                           const WideMatrix* prior);

  /// Entry (j, k) of the upper triangular U, with U U' = A^-1.
  [[nodiscard]] double root(Index j, Index k) const { return root_.data()[k * room + j]; }

  std::array<double, most_on_stack> mean;       // For the shifted columns.
  std::array<double, most_on_stack> variances;  // The diagonal of A^-1 for the features themselves.
  std::array<double, most_on_stack + 2> norms;  // That of the shifted A, and the same for y and 1.
  double misfit;

 private:
  static constexpr Index room = most_on_stack + 2;

  /// Column j of A, and then of y and 1, down to the diagonal. It becomes row j of L, where A = L L'.
  double* column(Index j) { return factor_.data() + j * room; }

  BAYESLIN_DECL void add_prior(const WideMatrix& prior, const double* shifts);
  BAYESLIN_DECL bool factor();

  Index size_;
  std::array<double, room * room> factor_;
  std::array<double, room * most_on_stack> root_;
};

#if BAYESLIN_BODIES

BAYESLIN_DECL void add_plain_panel(Panel panel, const double* const* sources, double* shifts, bool choosing,
                                   WideMatrix& sums) {
  dispatch<AddPlainPanel>(panel, sources, shifts, choosing, &sums);
}

/// A shift takes a multiple of the intercept from a column, and so from its pseudo-observations too.
BAYESLIN_DECL void PlainSolution::add_prior(const WideMatrix& prior, const double* shifts) {
  const double* first = prior.col(0).hi;
  for (Index j = 0; j <= size_; ++j) {
    const double* own = prior.col(j).hi;
    const double pull = first[j] - shifts[j] * first[0];
    for (Index i = 0; i <= j; ++i) column(j)[i] += own[i] - shifts[i] * pull - shifts[j] * first[i];
    norms.data()[j] += own[j] + square(shifts[j]) * first[0];
  }
}

/// Leaves in the diagonal entries of y and 1 what the features do not explain of them.
BAYESLIN_DECL bool PlainSolution::factor() {
  for (Index k = 0; k < size_; ++k) {
    const double pivot = column(k)[k];
    if (pivot * Certificate::most_growth <= norms.data()[k]) return false;
    const double scale = 1 / std::sqrt(pivot);
    std::array<double, room> below;
    for (Index j = k + 1; j < size_ + 2; ++j) below.data()[j] = column(j)[k] *= scale;
    for (Index j = k + 1; j < size_ + 2; ++j) {
      for (Index i = k + 1; i <= j; ++i) column(j)[i] -= below.data()[i] * below.data()[j];
    }
    double* u = root_.data() + k * room;
    for (Index m = 0; m < k; ++m) {
      const double factor = -scale * column(k)[m];
      for (Index j = 0; j < m; ++j) u[j] += factor * root(j, m);
      u[m] = factor * root(m, m);
    }
    u[k] = scale;
  }
  return true;
}

BAYESLIN_DECL bool PlainSolution::solve(const WideMatrix& sums, const double* shifts, const SmallCounts& counts,
                                        bool has_intercept, const WideMatrix* prior) {
  size_ = sums.cols() - 2;
  const Index y = size_;
  const Index ones = size_ + 1;
  const auto count = static_cast<double>(counts.count);
  for (Index j = 0; j <= ones; ++j) {
    for (Index i = 0; i <= j; ++i) column(j)[i] = sums.col(j).lo()[i];
    norms.data()[j] = column(j)[j];
  }
  if (prior != nullptr) add_prior(*prior, shifts);
  for (Index j = 0; j <= ones; ++j) {
    const double size = norms.data()[j] + square(shifts[j]) * count;
    if (!is_finite(size) || size > Gram::range || sums.col(j).lo()[j] < 1 / Gram::range) return false;
  }
  if (!factor()) return false;

  // Whether the features span a constant is told by what they leave of it, which must not be lost in rounding.
  if (!has_intercept && column(ones)[ones] * Gram::plain_limit < count) return false;
  std::array<double, most_on_stack> shifted;  // The diagonal of the shifted A^-1.
  double at_origin = 0;
  for (Index k = 0; k < size_; ++k) {
    mean.data()[k] = shifted.data()[k] = 0;
    double first = root(0, k);
    for (Index j = 0; j <= k; ++j) {
      mean.data()[j] += root(j, k) * column(y)[k];
      shifted.data()[j] += square(root(j, k));
      first -= shifts[j] * root(j, k);
    }
    at_origin += square(first);
  }
  misfit = column(y)[y];
  // The eigenvalues of the scaled A^-1 sum to its trace, and all but the largest come to at least D - 2.
  Certificate certificate{2 - static_cast<double>(size_), norms.data()[y], misfit, count};
  double intercept = mean[0] + shifts[y];
  for (Index j = 0; j < size_; ++j) {
    certificate.growth += shifted.data()[j] * norms.data()[j];
    certificate.terms += square(mean.data()[j]) * norms.data()[j];
    intercept -= shifts[j] * mean.data()[j];
    variances.data()[j] = j == 0 ? at_origin : shifted.data()[j];
  }
  const double blur = 2e4 * square(static_cast<double>(counts.resolution));
  for (Index j = 0; j <= size_; ++j) {
    if (j < size_ && !certificate.covers(j == 0 ? intercept : mean.data()[j], variances.data()[j])) return false;
    if (j == 0 && has_intercept) continue;
    const double squares = sums.col(j).lo()[j];
    const double scatter = squares - square(sums.col(ones).lo()[j]) / count;
    const double rounding = blur * (squares + square(shifts[j]) * count);
    if (scatter * Gram::plain_limit < squares || rounding > scatter) return false;
    // A shift hides how near a feature is to the constant. The general solver, which later questions go to, sees it.
    const double hidden = square(shifts[j]) * count / safe_kappa;
    if (j < size_ && (std::max)(rounding, hidden) * shifted.data()[j] > 1) return false;
  }
  return certificate.covers_error_bars();
}

#endif

}  // namespace bayeslin::detail
