// A symmetric matrix of sums of products, in double-double, that neither overflows nor hides what it has lost.
#pragma once

#include <algorithm>
#include <cmath>

#include "bayeslin/detail/core/floating.hpp"
#include "bayeslin/detail/core/list.hpp"
#include "bayeslin/detail/kernels/cholesky.hpp"
#include "bayeslin/detail/kernels/wide_matrix.hpp"

namespace bayeslin::detail {

/// G = Z'Z for some matrix Z. Entry (i, j) is `scaled(i, j)` 2^(e_i + e_j).
class Gram {
 public:
  /// What is known of one column of Z.
  struct Scale {
    int exponent = 0;
    /// h^2: the squared norm of all that went into the column, whatever has cancelled since.
    /// The rounding error of entry (i, j) is about 1e-32 h_i h_j.
    Real magnitude = 0;
  };

  /// A scaled h^2 stays between 1 / `range` and `range`, so products of entries and their low words are normal numbers.
  static constexpr double range = 0x1p300;

  /// Plain sums are kept only if kappa of [features, targets, 1] is at most this: about 11 digits are then safe.
  static constexpr double plain_limit = 1e4;

  Gram() = default;
  BAYESLIN_NOINLINE_COPIES(Gram);
  BAYESLIN_NOINLINE explicit Gram(Index size) : scaled(size, size), scales(size) {}

  [[nodiscard]] Index size() const { return scales.size(); }
  [[nodiscard]] int exponent(Index j) const { return scales[j].exponent; }
  [[nodiscard]] Real operator()(Index i, Index j) const {
    return times_two_to(rounded(scaled(i, j)), exponent(i) + exponent(j));
  }
  [[nodiscard]] double scaled_magnitude(Index j) const {
    return static_cast<double>(times_two_to(scales[j].magnitude, -2 * exponent(j)));
  }

  /// Adds `factor` times `value` to a diagonal entry. The product is not rounded.
  void add_diagonal(Index j, Real value, Real factor = 1) {
    grow(j, factor * value);
    const int half = half_exponent(factor);
    const DoubleDouble term = widen(times_two_to(value, 2 * (half - exponent(j))));
    scaled.set(j, j, mul_add(widen(times_two_to(factor, -2 * half)), term, scaled(j, j)));
  }

  /// Sets a block on the diagonal, for columns that are still zero.
  void set_block(Index first, const Gram& block) {
    for (Index j = 0; j < block.size(); ++j) {
      scales[first + j] = block.scales[j];
      for (Index i = 0; i < block.size(); ++i) scaled.set(first + i, first + j, block.scaled(i, j));
    }
  }

  /// Records that column j is about to gain a part of this squared norm, and rescales it if that needs the room.
  void grow(Index j, Real magnitude) {
    make_room(j, magnitude);
    scales[j].magnitude += magnitude;
  }

  BAYESLIN_NOINLINE void make_room(Index j, Real magnitude) {
    const Real total = scales[j].magnitude + magnitude;
    const Real size = times_two_to(total, -2 * exponent(j));
    if (total != 0 && (size > range || size < 1 / range)) rescale(j, std::ilogb(total) / 2);
  }

  /// The Gram matrix after Z_target += factor Z_source. Every change of coordinates is a series of these.
  BAYESLIN_DECL void add_multiple(Index target, const DoubleDouble& factor, Index source);

  /// G += factor other
  void add(const Gram& other, Real factor = 1, Entries entries = Entries::all) {
    if (factor == 0) return;
    const int half = half_exponent(factor);
    const DoubleDouble mantissa = widen(times_two_to(factor, -2 * half));
    Workspace<double> space(round_up(size(), wide_granule));
    double* powers = space.data();
    std::fill_n(powers, round_up(size(), wide_granule), 0.0);
    for (Index j = 0; j < size(); ++j) {
      if (other.scales[j].magnitude == 0) continue;
      grow(j, std::abs(factor) * other.scales[j].magnitude);
      powers[j] = times_two_to(1.0, other.exponent(j) + half - exponent(j));
    }
    dispatch<AddCongruent>(&scaled, mantissa.hi.v, mantissa.lo.v, static_cast<const double*>(powers), &other.scaled,
                           entries);
  }

  /// Whether every product of column j is within the rounding error of the sums.
  [[nodiscard]] bool is_rounding(Index j) const {
    for (Index i = 0; i < size(); ++i) {
      if (std::abs(scaled(i, j).hi.v) > 1e-28 * std::sqrt(scaled_magnitude(i) * scaled_magnitude(j))) return false;
    }
    return true;
  }

  /// Makes column j of Z zero. Its magnitude stays, as a record of what may have been lost in it.
  void clear_column(Index j) {
    for (Index i = 0; i < size(); ++i) {
      scaled.set(i, j, {});
      scaled.set(j, i, {});
    }
  }

  /// Makes the upper triangle that of no rows.
  void clear_upper() {
    for (Index j = 0; j < size(); ++j) {
      const WidePointer<double> column = scaled.col(j);
      std::fill_n(column.hi, round_up(j + 1, wide_granule), 0.0);
      std::fill_n(column.lo(), round_up(j + 1, wide_granule), 0.0);
      scales[j] = {};
    }
  }

  /// Adds `factor` times entry (i, j) of `part` to entry (`places[i]`, `places[j]`), unless a place is -1.
  void add_at(const List<Index>& places, const Gram& part, Real factor = 1) {
    const int half = half_exponent(factor);
    const DoubleDouble mantissa = widen(times_two_to(factor, -2 * half));
    const auto counts = [&](Index j) { return places[j] >= 0 && part.scales[j].magnitude != 0; };
    for (Index j = 0; j < part.size(); ++j) {
      if (counts(j)) grow(places[j], factor * part.scales[j].magnitude);
    }
    for (Index j = 0; j < part.size(); ++j) {
      for (Index i = 0; i <= j; ++i) {
        if (!counts(i) || !counts(j) || part.scaled(i, j).hi.v == 0) continue;
        const int step = part.exponent(i) + part.exponent(j) - exponent(places[i]) - exponent(places[j]);
        const DoubleDouble term = ldexp(part.scaled(i, j), step + 2 * half);
        const DoubleDouble sum = scaled(places[i], places[j]) + (factor == 1 ? term : mantissa * term);
        scaled.set(places[i], places[j], sum);
        scaled.set(places[j], places[i], sum);
      }
    }
  }

  /// The Gram matrix of these columns of Z, which may repeat.
  [[nodiscard]] BAYESLIN_NOINLINE Gram select(const List<Index>& columns) const {
    Gram result(columns.size());
    for (Index j = 0; j < result.size(); ++j) {
      result.scales[j] = scales[columns[j]];
      const WidePointer<const double> from = scaled.col(columns[j]);
      const WidePointer<double> to = result.scaled.col(j);
      for (Index i = 0, rows = columns.size(); i < rows; ++i) (to + i).store((from + columns[i]).load());
    }
    return result;
  }

  /// Factors the first `tall.size` columns, with the others as right-hand sides.
  /// @return the first column that takes kappa = sum h_j^2 (G^-1)_jj past `limit`, or `tall.size` if none does.
  template <bool Precise = true>
  Index factor(TallMatrix& tall, double limit) const {
    Workspace<double> space(round_up(tall.size, wide_granule));
    double* magnitudes = space.data();
    std::fill(magnitudes + tall.size, magnitudes + round_up(tall.size, wide_granule), 0.0);
    for (Index j = 0; j < tall.size; ++j) {
      const WidePointer<const double> from = scaled.col(j);
      const WidePointer<double> to = tall.m.col(j);
      const Index first = j - j % wide_granule;
      std::copy(from.hi + first, from.hi + size(), to.hi + first);
      if (Precise) std::copy(from.lo() + first, from.lo() + size(), to.lo() + first);
      magnitudes[j] = scaled_magnitude(j);
    }
    if constexpr (Precise) {
      return factor_exactly(tall, magnitudes, limit);
    } else {
      return dispatch<Cholesky<false>>(&tall, static_cast<const double*>(magnitudes), limit);
    }
  }

  WideMatrix scaled;
  List<Scale> scales;

 private:
  /// A factor is split into 4 to this power, which goes into the exponents, and a rest that a double can hold.
  static int half_exponent(Real factor) { return factor == 1 ? 0 : std::ilogb(factor) / 2; }

  BAYESLIN_COLD void rescale(Index j, int new_exponent) {
    const int step = exponent(j) - new_exponent;
    for (Index i = 0; i < size(); ++i) scaled.set(i, j, ldexp(scaled(i, j), step));
    for (Index i = 0; i < size(); ++i) scaled.set(j, i, ldexp(scaled(j, i), step));
    scales[j].exponent = new_exponent;
  }
};

/// Whether kappa of the columns that are not 0 is at most `limit`. A constant one is its shift times the ones, exactly.
BAYESLIN_DECL bool well_conditioned(const Gram& gram, double limit);

#if BAYESLIN_BODIES

BAYESLIN_DECL void Gram::add_multiple(Index target, const DoubleDouble& factor, Index source) {
  if (factor.hi.v == 0 || scales[source].magnitude == 0) return;
  grow(target, square(rounded(factor)) * scales[source].magnitude);
  const DoubleDouble f = ldexp(factor, exponent(source) - exponent(target));
  add_scaled(scaled.col(target), f, scaled.col(source), size());
  scaled.set(target, target, mul_add(f, scaled(source, target), scaled(target, target)));
  for (Index i = 0; i < size(); ++i) scaled.set(target, i, scaled(i, target));
}

BAYESLIN_DECL bool well_conditioned(const Gram& gram, double limit) {
  List<Index> varying;
  for (Index k = 0; k < gram.size(); ++k) {
    if (gram.scales[k].magnitude != 0) varying.push_back(k);
  }
  TallMatrix tall(varying.size(), varying.size(), Words::high);
  if (tall.size == gram.size()) return gram.factor<false>(tall, limit) == tall.size;
  return gram.select(varying).factor<false>(tall, limit) == tall.size;
}

#endif

}  // namespace bayeslin::detail
