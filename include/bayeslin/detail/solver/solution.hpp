// The factor of the normal equations A w = b, and their solution for each target.
#pragma once

#include <cmath>
#include <limits>
#include <utility>

#include "bayeslin/detail/kernels/inverse.hpp"
#include "bayeslin/detail/kernels/vectors.hpp"
#include "bayeslin/detail/pass/rounding.hpp"
#include "bayeslin/detail/prior/penalties.hpp"

namespace bayeslin::detail {

/// A sum of squares that is no more than the rounding error of terms of this `magnitude` is 0.
inline Real above_rounding(Real sum, Real magnitude) { return sum <= 1e-30L * magnitude ? 0 : sum; }

/// |Z_y - Z at|^2, where `gram` is Z'Z and `at` has `count` entries.
inline Real residual_sum(Gram gram, Index y, WidePointer<const double> at, Index count) {
  for (Index j = 0; j < count; ++j) gram.add_multiple(y, -(at + j).load(), j);
  return above_rounding(gram(y, y), gram.scales[y].magnitude);
}

/// Rotates the columns of a square `u` until it is upper triangular, which keeps u u'.
inline void make_triangular(WideMatrix& u) {
  for (Index i = u.rows() - 1; i > 0; --i) {
    for (Index k = 0; k < i; ++k) {
      if (u(i, k).hi.v == 0) continue;
      // Their ratio must have every digit, since the entry that they make 0 is set to that.
      const DoubleDouble scale = widen(1 / std::hypot(rounded(u(i, k)), rounded(u(i, i))));
      const DoubleDouble cosine = u(i, i) * scale;
      const DoubleDouble sine = u(i, k) * scale;
      for (Index j = 0; j <= i; ++j) {
        const DoubleDouble left = u(j, k);
        u.set(j, k, j == i ? DoubleDouble{} : cosine * left - sine * u(j, i));
        u.set(j, i, cosine * u(j, i) + sine * left);
      }
    }
  }
}

/// All of it is in the working coordinates of `data`, which are unshifted.
struct Solution {
  Moments data;
  TallMatrix tall;   // Holds L, where A = L L', and U = L^-T, so that A^-1 = U U'.
  WideMatrix means;  // The coefficients, one column a target.
  Reals misfits;     // The minimum of RSS + penalty, for each target.
  Reals norms;       // The diagonal of A, and then the same sums of squares for the targets.
  bool spans_constant;
  bool exact = true;           // It was factored in double-double.
  bool found = false;          // False if the data and the prior leave a coefficient undetermined.
  List<Index> zeros;           // The coefficients that the prior holds at 0,
  List<double> zeros_origins;  // and the origins about which it does.

  /// With room for the solution, but none yet.
  explicit Solution(Moments&& moments)
      : data(std::move(moments)),
        tall(data.gram.size(), data.features()),
        means(size(), data.targets()),
        misfits(data.targets()),
        norms(data.ones()),
        spans_constant(!data.layout->constant.empty()) {}
  BAYESLIN_NOINLINE_COPIES(Solution);

  explicit operator bool() const { return found; }
  [[nodiscard]] Index size() const { return tall.size; }

  /// log det A
  [[nodiscard]] Real log_det() const {
    return std::log(determinant_mantissa_) + static_cast<Real>(determinant_exponent_) * log_two<Real>;
  }

  /// Columns of working coefficients, as those of the features about `origins`.
  [[nodiscard]] BAYESLIN_DECL WideMatrix about(const List<double>& origins, WideMatrix coefficients) const;

  /// The upper triangular R, with R R' = A^-1 for the features about `origins`.
  [[nodiscard]] BAYESLIN_DECL WideMatrix root(const List<double>& origins) const;

  /// Makes it the same solution in the coordinates of `sums`, which are `data` about other origins.
  BAYESLIN_DECL void move_to(Moments sums);

  /// out = A^-1 v in plain double, before `unscale`.
  void apply_inverse(const double* v, double* out) const { dispatch<ApplyInverse>(&tall, v, out); }

  /// Replaces entry (j, k) of U.
  void set_root(Index j, Index k, const DoubleDouble& value) { tall.m.set(tall.inverse_row + j, k, value); }

  /// Factors the first columns of `a`, which are A.
  /// @return the first column that the ones before it determine, to rounding; the size if there is none.
  BAYESLIN_DECL Index factor(const Gram& a, Real rounding_limit = 1);

  /// Solves for the other columns of `a`. With c = L^-1 b, the coefficients are U c and the minimum is y'y - c'c.
  /// @return false if a factor in plain double proves too coarse for those differences.
  BAYESLIN_DECL bool substitute(Where where, const Gram& a, bool refuse_underflow);

  /// Conditions on c'w = `value`, by Carlson's update, which keeps U triangular. `c` is a column of working features,
  /// scaled so that c'A^-1 c is not far from 1. L is left as it was.
  BAYESLIN_DECL void condition(const WideMatrix& c, Real value);

 private:
  BAYESLIN_DECL DoubleDouble minimum(const Gram& a, Index y, WidePointer<double> at) const;

  /// The same from a plain factor, by one step of refinement with the residual of A w = b in double-double.
  BAYESLIN_DECL DoubleDouble refined_minimum(const Gram& a, Index y, WidePointer<double> at) const;

  bool substitute_target(Where where, const Gram& a, Index t, bool refuse_underflow) {
    const Index y = size() + t;
    const bool refine = data.refined && !exact;
    const DoubleDouble least = refine ? refined_minimum(a, y, means.col(t)) : minimum(a, y, means.col(t));
    // The sizes of the terms that cancel in the minimum: with and without the rows that were since removed.
    double terms = a.scaled_magnitude(y);
    double kept_terms = a.scaled(y, y).hi.v;
    for (Index j = 0; j < size(); ++j) {
      terms += square(means(j, t).hi.v) * a.scaled_magnitude(j);
      kept_terms += square(means(j, t).hi.v) * a.scaled(j, j).hi.v;
    }
    // A polynomial needs the low word of a coefficient too, to move its origin.
    const Real smallest = data.origins.empty() ? (std::numeric_limits<double>::min)() : 0x1p-960;
    for (Index j = 0; j < size(); ++j) {
      const double scaled = means(j, t).hi.v;
      const Real value = times_two_to(Real{scaled}, a.exponent(y) - a.exponent(j));
      if (refuse_underflow && std::abs(value) < smallest && square(scaled) * a.scaled(j, j).hi.v > 1e-58 * terms)
        refuse_value(where, {Because::out_of_range, "a coefficient is ", value,
                             ", too small to keep its digits; rescale the data"});
      means.set(j, t, ldexp(means(j, t), a.exponent(y) - a.exponent(j)));
    }
    if (data.subtracted && least.hi.v < 1e-26 * terms && terms > 1e4 * kept_terms)
      refuse_value(where, {"removing rows has cost the residuals their digits; sum the remaining rows afresh"});
    misfits[t] = times_two_to(above_rounding(rounded(least), terms), 2 * a.exponent(y));
    norms[y] = a(y, y);
    return refine || terms <= Gram::plain_limit * least.hi.v;
  }

  /// Takes the powers of two out of U, and the determinant from L.
  void unscale(const Gram& a) {
    for (Index i = 0; i < size(); ++i) {
      norms[i] = a(i, i);
      multiply_determinant(square(rounded(tall.m(i, i))));
      determinant_exponent_ += 2 * a.exponent(i);
      for (Index k = i; a.exponent(i) != 0 && k < size(); ++k)
        set_root(i, k, ldexp((tall.inverse_col(k) + i).load(), -a.exponent(i)));
    }
  }

  void multiply_determinant(Real factor) {
    determinant_mantissa_ *= factor;
    if (determinant_mantissa_ <= Gram::range && determinant_mantissa_ >= 1 / Gram::range) return;
    int exponent = 0;
    determinant_mantissa_ = std::frexp(determinant_mantissa_, &exponent);
    determinant_exponent_ += exponent;
  }

  Real determinant_mantissa_ = 1;
  long determinant_exponent_ = 0;
};

#if BAYESLIN_BODIES

BAYESLIN_DECL WideMatrix Solution::root(const List<double>& origins) const {
  WideMatrix u(size(), size());
  for (Index k = 0; k < size(); ++k) add_scaled(u.col(k), widen(1.0), tall.inverse_col(k), k + 1);
  u = about(origins, std::move(u));
  const Layout& layout = *data.layout;
  const auto is_ordered = [&](const Chain& chain) { return chain.is_ordered(layout.constant); };
  const bool ordered = (std::max)(origins.size(), data.origins.size()) == layout.origins &&
                       std::all_of(layout.chains.begin(), layout.chains.end(), is_ordered);
  if (origins != data.origins && !ordered) make_triangular(u);
  return u;
}

BAYESLIN_DECL void Solution::move_to(Moments sums) {
  const WideMatrix u = root(sums.origins);
  means = about(sums.origins, std::move(means));
  data = std::move(sums);
  for (Index k = 0; k < size(); ++k) {
    WideMatrix rest(size(), 1);  // Row k of L solves U l = e_k.
    rest.set(k, 0, widen(1.0));
    norms[k] = 0;
    for (Index j = k; j >= 0; --j) {
      set_root(j, k, u(j, k));
      const DoubleDouble entry = rest(j) / u(j, j);
      add_scaled(rest.col(0), -entry, u.col(j), j);
      tall.m.set(k, j, entry);
      norms[k] += square(rounded(entry));
    }
  }
}

BAYESLIN_DECL void Solution::condition(const WideMatrix& c, Real value) {
  WideMatrix gain(size(), 1);  // A^-1 c and
  DoubleDouble variance{};     // c'A^-1 c, from the columns of U so far.
  for (Index k = 0; k < size(); ++k) {
    const WidePointer<double> u = tall.m.col(k) + tall.inverse_row;
    const DoubleDouble part = dot(u, c.col(0), k + 1);
    const DoubleDouble before = std::exchange(variance, mul_add(part, part, variance));
    if (variance.hi.v == 0) continue;
    WideMatrix rest(k + 1, 1);
    add_scaled(rest.col(0), widen(1.0), u, k + 1);
    if (before.hi.v != 0) add_scaled(rest.col(0), -part / before, gain.col(0), k + 1);
    add_scaled(gain.col(0), part, u, k + 1);
    const DoubleDouble shrinkage = widen(std::sqrt(rounded(before) / rounded(variance)));
    for (Index j = 0; j <= k; ++j) (u + j).store(shrinkage * rest(j));
  }
  for (Index t = 0; t < data.targets(); ++t) {
    const DoubleDouble miss = widen(value) - dot(means.col(t), c.col(0), size());
    add_scaled(means.col(t), miss / variance, gain.col(0), size());
    misfits[t] += square(rounded(miss)) / rounded(variance);
  }
  multiply_determinant(rounded(variance));
}

BAYESLIN_DECL WideMatrix Solution::about(const List<double>& origins, WideMatrix coefficients) const {
  if (!zeros.empty()) data.layout->convert(coefficients, data.origins, zeros_origins);
  for (const Index j : zeros) {  // Rounding would leave 1e-32 of them.
    for (Index k = 0; k < coefficients.cols(); ++k) coefficients.set(j, k, {});
  }
  data.layout->convert(coefficients, zeros.empty() ? data.origins : zeros_origins, origins);
  return coefficients;
}

BAYESLIN_DECL Index Solution::factor(const Gram& a, Real rounding_limit) {
  const Index dependent =
      exact ? a.factor(tall, data.rank_limit()) : a.factor<false>(tall, Gram::plain_limit * (data.refined ? 10 : 1));
  return dependent < size() ? dependent : first_lost_in_rounding(data, a, tall, rounding_limit);
}

BAYESLIN_DECL bool Solution::substitute(Where where, const Gram& a, bool refuse_underflow) {
  bool clear = true;
  for (Index t = 0; t < data.targets(); ++t) clear = substitute_target(where, a, t, refuse_underflow) && clear;
  if (data.layout->constant.empty()) {  // What is left of the column of ones tells whether the features span it.
    const double left = minimum(a, data.ones(), {}).hi.v;
    spans_constant = left * data.rank_limit() <= a.scaled_magnitude(data.ones());
    // Refined sums have 13 digits, and all that is asked of them here is whether `left` is 0.
    clear = clear && a.scaled_magnitude(data.ones()) <= (data.refined ? 1e9 : Gram::plain_limit) * left;
  }
  found = clear || exact;
  if (found) unscale(a);
  return found;
}

BAYESLIN_DECL DoubleDouble Solution::minimum(const Gram& a, Index y, WidePointer<double> at) const {
  return substitute_back(tall, y, a.scaled.col(y) + y, at);
}

BAYESLIN_DECL DoubleDouble Solution::refined_minimum(const Gram& a, Index y, WidePointer<double> at) const {
  WideMatrix w(size(), 1);
  apply_inverse(a.scaled.col(y).hi, w.col(0).hi);
  List<double> residual(size());
  List<double> step(size());
  for (Index j = 0; j < size(); ++j)
    residual[j] = (a.scaled(j, y) - mixed_dot(w.col(0).hi, a.scaled.col(j), size())).hi.v;
  apply_inverse(residual.data(), step.data());
  for (Index j = 0; j < size(); ++j) (at + j).store(w(j) + widen(step[j]));
  // The value at w, less what the step gains. In y'y - at'b, the error of the step would count at first order.
  const double rest = plain_dot(w.col(0).hi, residual.data(), size()) + inner(step, residual);
  return a.scaled(y, y) - mixed_dot(w.col(0).hi, a.scaled.col(y), size()) - widen(rest);
}

#endif

}  // namespace bayeslin::detail
