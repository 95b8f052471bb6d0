// A prior on particular features, as pseudo-observations: density proportional to exp(-|R (w - mean)|^2 / 2).
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "bayeslin/detail/core/checks.hpp"
#include "bayeslin/detail/core/reals.hpp"
#include "bayeslin/detail/pass/gram.hpp"

#if BAYESLIN_BODIES
#include "bayeslin/detail/pass/accumulator.hpp"
#endif

namespace bayeslin::detail {

/// Takes from `v` its components along `orthonormal` rows, twice so that nothing of them is left.
inline void orthogonalize(Reals& v, const List<Reals>& orthonormal) {
  for (int pass = 0; pass < 2; ++pass) {
    for (const Reals& unit : orthonormal) project_out(v, unit);
  }
}

/// Rotates two rows so that some linear measure of them, now `of_a` and `of_b`, is all in `a`. Returns it.
inline Real rotate(Reals& a, Real of_a, Reals& b, Real of_b) {
  const Real both = std::hypot(of_a, of_b);
  const Real cosine = of_a / both;
  const Real sine = of_b / both;
  for (Index j = 0; j < a.size(); ++j) {
    const Real turned = cosine * a[j] + sine * b[j];
    b[j] = cosine * b[j] - sine * a[j];
    a[j] = turned;
  }
  return both;
}

/// The prior on a run of features. R has full row rank; along its null space the density is 1.
struct Penalty {
  Index first = 0;
  Index size = 0;
  Reals precisions;  // The diagonal of R'R, where that is all there is. A 0 is flat.
  List<Reals> rows;  // Else R,
  List<Reals> flat;  // an orthonormal basis of its null space,
  Real log_det = 0;  // and log det R R'.
  Reals mean;        // Empty for 0.
  List<Index> held;  // The rows of R, or entries of its diagonal, that hold exactly: their precision is infinite.

  Real unit = 1;  // The precision that the user gave, if R'R is a multiple of a fixed shape.

  /// How it is made again from the spreads of the features, if it depends on them. It is then on the coefficients of
  /// polynomials about the centre of the data.
  enum class Measure { none, standardized, natural } measure = Measure::none;

  /// Whether others, one for each direction of a product, are on the same features. `flat` is then the null space of
  /// their sum, whose determinant is not the product of theirs.
  bool shared = false;

  static Penalty diagonal(Reals precisions) {
    Penalty result;
    result.size = precisions.size();
    result.precisions = std::move(precisions);
    return result;
  }

  [[nodiscard]] Index rank() const {
    return rows.size() + precisions.size() - std::count(precisions.begin(), precisions.end(), Real{0});
  }

  /// The logarithm of the product of the nonzero eigenvalues of R'R.
  [[nodiscard]] Real log_pseudo_determinant() const {
    Real sum = log_det;
    for (const Real precision : precisions) sum += precision != 0 ? std::log(precision) : 0;
    return sum;
  }

  /// Makes the prior flat along the sum of these coefficients' axes, and leaves the marginal of the rest as it was.
  void flatten(const List<Index>& coefficients) {
    if (!precisions.empty() && coefficients.size() == 1) {
      precisions[coefficients[0]] = 0;
      return;
    }
    Reals direction(size);
    for (const Index j : coefficients) direction[j] = 1;
    loosen(direction, 0);
  }

  /// Adds to the coefficients `direction` times an independent variable of this `precision`, which may be 0.
  BAYESLIN_DECL void loosen(const Reals& direction, Real precision);

  /// Its own coefficients among those of all the features, less their part along `flat`. R sees the same in them, but
  /// without the rounding of its own entries times a large flat part.
  [[nodiscard]] WideMatrix without_flat_part(WidePointer<const double> all) const {
    WideMatrix rest(size, 1);
    for (Index j = 0; j < size; ++j) rest.set(j, 0, (all + first + j).load());
    WideMatrix direction(size, 1);
    for (const Reals& along : flat) {
      for (Index j = 0; j < size; ++j) direction.set(j, 0, widen(along[j]));
      add_scaled(rest.col(0), -dot(rest.col(0), direction.col(0), size), direction.col(0), size);
    }
    return rest;
  }

  /// @param direction orthogonal to those so far.
  void add_flat(Reals direction) {
    const Real length = std::sqrt(inner(direction, direction));
    for (Real& entry : direction) entry /= length;
    flat.push_back(std::move(direction));
  }

  /// Multiplies the precision by `factor`.
  void scale(Real factor) {
    for (Real& precision : precisions) precision *= factor;
    for (Reals& row : rows) {
      for (Real& entry : row) entry *= std::sqrt(factor);
    }
    if (!rows.empty()) log_det += static_cast<Real>(rows.size()) * std::log(factor);
    unit *= factor;
  }

  /// Turns a diagonal into rows.
  BAYESLIN_DECL void write_out();

  /// Gives every row an infinite precision.
  void hold_all() {
    held = index_range(0, rows.size());
    for (Index j = 0; j < precisions.size(); ++j) {
      if (precisions[j] != 0) held.push_back(j);
    }
  }

  /// The sums of products of the columns of R, and then of R `mean`. Only for `rows`.
  [[nodiscard]] BAYESLIN_DECL Gram gram(Where where) const;
};

#if BAYESLIN_BODIES

BAYESLIN_DECL Gram Penalty::gram(Where where) const {
  Gram result(size + 1);
  Block<double> block;
  for (Index start = 0; start < rows.size(); start += block_rows) {
    block.reset((std::min)(block_rows, rows.size() - start));
    for (Index j = 0; j < size; ++j) {
      double* hi = block.scratch(2);
      for (Index i = 0; i < block.rows(); ++i)
        WidePointer<double>{hi + i, panel_stride}.store(widen(rows[start + i][j]));
      block.pad(hi, 2);
      block.columns.push_back({hi, hi + panel_stride});
    }
    Accumulator sums(block, Accumulator::Mode::unshifted);
    if (sums.add(block, {}) >= 0)
      refuse_value(where, {Because::out_of_range, "the prior is outside the range of double; rescale the features"});
    result.add_at(index_range(0, size), std::move(sums).gram().select(index_range(0, size)));
  }
  for (Index j = 0; j < mean.size(); ++j) result.add_multiple(size, widen(mean[j]), j);
  return result;
}

BAYESLIN_DECL void Penalty::loosen(const Reals& direction, Real precision) {
  write_out();
  Reals fresh = direction;
  orthogonalize(fresh, flat);
  const Real length = inner(fresh, fresh);
  if (length <= 1e-20L) return;
  // Rotate the rows until only that of the variable meets the direction, and drop that one.
  const Index axis =
      std::count(direction.begin(), direction.end(), Real{0}) + 1 == size && precision == 0
          ? std::find_if(direction.begin(), direction.end(), [](Real entry) { return entry != 0; }) - direction.begin()
          : -1;
  Reals last(size);
  Real met = std::sqrt(precision);
  List<Reals> rest;
  for (Reals& row : rows) {
    const Real meets = inner(row, direction);
    const bool first_met = meets != 0 && met == 0;
    if (meets != 0) met = rotate(last, met, row, meets);
    if (axis >= 0) row[axis] = 0;
    if (!first_met) rest.push_back(std::move(row));
  }
  rows = std::move(rest);
  log_det += std::log((precision > 0 ? precision : length) / square(met));
  if (precision == 0) add_flat(std::move(fresh));
}

BAYESLIN_DECL void Penalty::write_out() {
  check_dense("Prior", size);
  log_det = log_pseudo_determinant();
  for (Index j = 0; j < precisions.size(); ++j) {
    List<Reals>& kind = precisions[j] != 0 ? rows : flat;
    kind.emplace_back(size);
    kind.back()[j] = precisions[j] != 0 ? std::sqrt(precisions[j]) : 1;
  }
  precisions.clear();
}

#endif

}  // namespace bayeslin::detail
