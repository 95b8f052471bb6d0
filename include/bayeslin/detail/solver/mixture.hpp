// The mean and covariance of a weighted mixture of solutions, as one solution.
#pragma once

#include <cmath>
#include <utility>

#include "bayeslin/detail/solver/solution.hpp"

namespace bayeslin::detail {

/// Each member is N(m, s2 A^-1). They must all be of the same features and one target.
class Mixture {
 public:
  /// @param centre a typical member, whose coordinates and units keep the sums in range.
  Mixture(Solution centre, Real noise_variance)
      : centre_(std::move(centre)),
        unit_(noise_variance),
        shift_(size(), 1),
        products_(size(), size()),
        exponents_(size()) {
    for (Index j = 0; j < size(); ++j) exponents_[j] = std::ilogb(centre_.norms[j]) / 2;
  }

  void add(Real weight, const Solution& member, Real noise_variance) {
    WideMatrix root = member.root(centre_.data.origins);
    for (Index k = 0; k < size(); ++k) {
      for (Index j = 0; j <= k; ++j) root.set(j, k, ldexp(root(j, k), exponents_[j]));
    }
    const DoubleDouble factor = widen(weight * noise_variance / unit_);
    dispatch<AddSquare>(&products_, &std::as_const(root), &factor);
    WideMatrix offset = member.about(centre_.data.origins, member.means);
    add_scaled(offset.col(0), widen(-1.0), centre_.means.col(0), size());
    add_scaled(shift_.col(0), widen(weight), offset.col(0), size());
    add_offset(weight, offset);
    total_ += weight;
    noise_ += weight * noise_variance;
  }

  [[nodiscard]] Real total() const { return total_; }
  [[nodiscard]] Real noise_variance() const { return noise_ / total_; }

  /// Its U U', times `noise_variance()`, is the covariance of the mixture. Its L and its determinant mean nothing.
  [[nodiscard]] Solution solution() && {
    add_offset(-1 / total_, shift_);
    add_scaled(centre_.means.col(0), widen(1 / total_), shift_.col(0), size());
    const DoubleDouble factor = widen(std::sqrt(unit_ / noise_));
    // Cholesky's method from the last column back gives an upper triangle.
    for (Index k = size() - 1; k >= 0; --k) {
      WideMatrix column(size(), 1);
      if (products_(k, k).hi.v > 0) {
        const DoubleDouble scale = inverse_sqrt(products_(k, k));
        for (Index j = 0; j <= k; ++j) column.set(j, 0, products_(j, k) * scale);
      }
      add_square(-1, column, k);
      for (Index j = 0; j <= k; ++j) centre_.set_root(j, k, ldexp(column(j) * factor, -exponents_[j]));
    }
    return std::move(centre_);
  }

 private:
  /// Adds `factor` U U' to the upper triangle of `sums`, for an upper triangular U.
  struct AddSquare {
    template <class Path>
    BAYESLIN_INLINE static void run(WideMatrix* sums, const WideMatrix* u, const DoubleDouble* factor) {
      using P = PackOf<Path>;
      for (Index j = 0; j < u->cols(); ++j) {
        for (Index i = 0; i <= j; i += P::lanes) {
          Wide<P> sum{};
          for (Index k = j; k < u->cols(); ++k) accumulate(sum, (u->col(k) + i).load<P>(), broadcast<P>((*u)(j, k)));
          const WidePointer<double> entry = sums->col(j) + i;
          entry.store(entry.load<P>() + two_sum(sum.hi, sum.lo) * broadcast<P>(*factor));
        }
      }
    }
  };

  [[nodiscard]] Index size() const { return centre_.size(); }

  [[nodiscard]] WideMatrix scaled(WidePointer<const double> column, Index count, int exponent) const {
    WideMatrix result(size(), 1);
    for (Index j = 0; j < count; ++j) result.set(j, 0, ldexp((column + j).load(), exponents_[j] + exponent));
    return result;
  }

  /// Adds `weight` v v' to the first `count` columns of the upper triangle.
  void add_square(Real weight, const WideMatrix& v, Index count) {
    const DoubleDouble factor = widen(weight);
    for (Index j = 0; j < count; ++j) add_scaled(products_.col(j), factor * v(j), v.col(0), j + 1);
  }

  /// The same for a vector in the units of the coefficients.
  void add_offset(Real weight, const WideMatrix& offset) {
    const int half = std::ilogb(unit_) / 2;
    add_square(weight * times_two_to(1 / unit_, 2 * half), scaled(offset.col(0), size(), -half), size());
  }

  Solution centre_;
  Real unit_;
  WideMatrix shift_;     // The weighted sum of the means, about the centre's.
  WideMatrix products_;  // That of the second moments over `unit_`, with row and column j times 2^exponents_[j].
  List<int> exponents_;
  Real total_ = 0;
  Real noise_ = 0;
};

}  // namespace bayeslin::detail
