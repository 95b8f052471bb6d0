// A fit of a few thousand rows or fewer in plain double. If its `Certificate` fails, one more reading of the rows wins
// back the digits.
//
// The plain sums G and factor give a first solution w. The rows then give its residuals r, and the exact sums Phi'r and
// r'r. From those, the sums of the target are rewritten as Phi'y = Phi'r + G w and y'y = r'r + 2 w'Phi'r + w'G w. The
// error in G now multiplies only the distance from w, so whoever solves these sums, now or after saving, gets every
// digit of the coefficients and the misfit. The error bars keep the digits of G, which a test of the conditioning puts
// at 13.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>

#include "bayeslin/detail/pass/pass.hpp"
#include "bayeslin/detail/solver/certificate.hpp"
#include "bayeslin/detail/solver/solve.hpp"

namespace bayeslin::detail {

/// Adds to `sums` the products of a block's weighted residuals with its features, with themselves, and with 1.
///
/// As in products.hpp, each sum starts at a bias that outweighs its terms, so that an exact product takes 4 operations.
struct AddResidualProducts {
  struct Input {
    const Block<double>* block;
    Column<double> root;
    Index y;              // The column of the target.
    const double* w;      // The coefficients, negated.
    const double* norms;  // Bounds on the weighted norms of the features, then of the residuals' terms, and of 1.
  };

  /// @param sums has a row for each lane, and a column for each feature and those two.
  template <class Path>
  BAYESLIN_INLINE static void run(Input in, WideMatrix* sums) {
    using P = PackOf<Path>;
    constexpr int chains = 4;  // Independent sums, to hide the latency of one.
    const Block<double>& block = *in.block;
    const Index size = sums->cols() - 2;
    const Index rows = round_up(block.rows(), chains * P::lanes);
    alignas(cache_line) std::array<double, 3 * block_rows> space;
    double* biases = space.data();
    const WidePointer<double> misses{biases + block_rows, block_rows};
    for (Index i = 0; i < rows; i += P::lanes) {
      const P bias = opaque(P::all(3 * in.norms[size]) / (in.root.hi != nullptr ? P::load(in.root.hi + i) : P::all(1)));
      bias.store(biases + i);
      (misses + i).store(two_sum(bias, P::load(block[in.y].hi + i)));
    }
    for (Index j = 0; j < size; j += 2) {
      const Column<double> a = block[j];
      const Column<double> b = block[(std::min)(j + 1, size - 1)];
      const P of_a = P::all(in.w[j]);
      const P of_b = P::all(j + 1 < size ? in.w[j + 1] : 0);
      const std::array<Address, 2> next{block[(std::min)(j + 2, size)].hi, block[(std::min)(j + 3, size)].hi};
      for (Index i = 0; i < rows; i += P::lanes) {
        for (const Address run : next) prefetch<Cache::second>(run + i * Index{sizeof(double)});
        Wide<P> miss = (misses + i).load<P>();
        add(miss, a, i, of_a);
        add(miss, b, i, of_b);
        (misses + i).store(miss);
      }
    }
    double* residuals = misses.hi;
    double* weighted = misses.lo();
    for (Index i = 0; i < rows; i += P::lanes)
      (opaque(P::load(residuals + i) - P::load(biases + i)) + P::load(weighted + i)).store(residuals + i);
    std::fill(residuals + block.rows(), residuals + rows, 0.0);
    P squares{};
    for (Index i = 0; i < rows; i += P::lanes) {
      P r = P::load(residuals + i);
      if (in.root.hi != nullptr) {
        const Wide<P> factor{P::load(in.root.hi + i), P::load(in.root.lo + i)};
        r = (factor * factor * Wide<P>{r, P{}}).hi;
      }
      r.store(weighted + i);
      squares = mul_add(r, P::load(residuals + i), squares);
    }
    const double norm = std::sqrt(sum_of_lanes(squares));
    for (Index j = 0; j < size + 2; ++j) {
      const Column<double> x = j < size ? block[j] : Column<double>{j == size ? residuals : Block<double>::ones()};
      const P bias = opaque(P::all(3 * norm * (j == size ? norm : in.norms[j])));
      Wide<P> totals[chains];  // NOLINT(modernize-avoid-c-arrays): indexed by int
      BAYESLIN_UNROLL
      for (Wide<P>& total : totals) total = {bias, P{}};
      for (Index first = 0; first < rows; first += chains * P::lanes) {
        BAYESLIN_UNROLL
        for (int k = 0; k < chains; ++k)
          add(totals[k], x, first + k * P::lanes, P::load(weighted + first + k * P::lanes));
      }
      Wide<P> all{};
      BAYESLIN_UNROLL
      for (const Wide<P>& total : totals) all = {opaque(all.hi + opaque(total.hi - bias)), all.lo + total.lo};
      sums->col(j).store(sums->col(j).load<P>() + all);
    }
  }

  template <class P>
  BAYESLIN_INLINE static void add(Wide<P>& sum, Column<double> x, Index i, const P& factor) {
    const P value = P::load(x.hi + i);
    const P before = sum.hi;
    sum.hi = opaque(mul_add(value, factor, before));
    sum.lo = sum.lo + cancelling_mul_add(value, factor, opaque(before - sum.hi));
    if (x.lo != nullptr) sum.lo = mul_add(P::load(x.lo + i), factor, sum.lo);
  }
};

/// Whether the `Certificate` covers every target of a plain factor, whose plain coefficients are the columns of `w`.
inline bool is_certified(const Solution& s, const Gram& a, const WideMatrix& w, const List<double>& norms,
                         const List<double>& variances, double growth) {
  for (Index t = 0; t < w.cols(); ++t) {
    const Index y = s.size() + t;
    const double* own = w.col(t).hi;
    const double misfit = a.scaled(y, y).hi.v - plain_dot(own, a.scaled.col(y).hi, s.size());
    Certificate certificate{growth, a.scaled_magnitude(y), misfit, static_cast<double>(s.data.count)};
    for (Index j = 0; j < s.size(); ++j) certificate.terms += square(own[j]) * norms[j];
    for (Index j = 0; j < s.size(); ++j) {
      if (!certificate.covers(own[j], variances[j])) return false;
    }
    if (!certificate.covers_error_bars()) return false;
  }
  return true;
}

/// The `Certificate::growth` by the power method, from the diagonals of A and of A^-1.
inline double growth_of(const Solution& s, List<double> norms, List<double> v) {
  const Index size = s.size();
  for (Index j = 0; j < size; ++j) {
    // A start that no pattern in the data cancels.
    v[j] = std::sqrt(v[j] * norms[j]) * static_cast<double>((j * j * 7919 + j * 389 + 983) % 1009 - 504);
    norms[j] = std::sqrt(norms[j]);
  }
  List<double> image(size);
  for (int step = 0; step < 3; ++step) {
    const double shrink = 1 / std::sqrt(inner(v, v));
    for (Index j = 0; j < size; ++j) v[j] *= norms[j] * shrink;
    s.apply_inverse(v.data(), image.data());
    for (Index j = 0; j < size; ++j) v[j] = image[j] * norms[j];
  }
  return std::sqrt(inner(v, v));
}

/// Rewrites the sums of each target, in `s.data` and in `a`, about its plain coefficients in `w`.
inline void refine_sums(const Rows& rows, Solution& s, Gram& a, const WideMatrix& w) {
  const Index size = s.size();
  Gram& g = s.data.gram;
  const Index ones = s.data.ones();
  List<WideMatrix> lanes(w.cols(), WideMatrix(wide_granule, size + 2));
  List<List<double>> negated(w.cols(), List<double>(size));
  List<List<double>> norms(w.cols(), List<double>(size + 2));
  const auto norm = [&](Index j) { return std::sqrt(2 * g.scaled_magnitude(j)); };
  for (Index t = 0; t < w.cols(); ++t) {
    norms[t][size] = norm(size + t);
    norms[t][size + 1] = norm(ones);
    for (Index j = 0; j < size; ++j) {
      negated[t][j] = -w(j, t).hi.v;
      norms[t][j] = norm(j);
      norms[t][size] += std::abs(negated[t][j]) * norms[t][j];
    }
  }
  rows.for_each_block(s.data.origins, [&](RowReader& reader) {
    for (Index t = 0; t < w.cols(); ++t)
      dispatch<AddResidualProducts>(AddResidualProducts::Input{&reader.block(), reader.root_weights, size + t,
                                                               negated[t].data(), norms[t].data()},
                                    &lanes[t]);
  });
  WideMatrix units(wide_granule, 1);
  std::fill_n(units.col(0).hi, wide_granule, 1.0);
  for (Index t = 0; t < w.cols(); ++t) {
    const Index y = size + t;
    const auto of_residuals = [&](Index j) { return dot(lanes[t].col(j), units.col(0), wide_granule); };
    const auto replace = [&](Index j, const DoubleDouble& value) {
      if (&a != &g) a.scaled.set(j, y, a.scaled(j, y) - g.scaled(j, y) + value);
      g.scaled.set(j, y, value);
      for (Gram* sums : {&a, &g}) sums->scaled.set(y, j, sums->scaled(j, y));
    };
    WideMatrix both(size, 1);
    for (Index j = 0; j < size; ++j) {
      const DoubleDouble product = of_residuals(j);
      replace(j, product + mixed_dot(w.col(t).hi, g.scaled.col(j), size));
      both.set(j, 0, product + g.scaled(j, y));
    }
    replace(y, of_residuals(size) + dot(w.col(t), both.col(0), size));
    replace(ones, of_residuals(size + 1) + dot(w.col(t), g.scaled.col(ones), size));
  }
}

/// Nothing unless the rows are of a size that gains by it, and prove well conditioned under the prior.
BAYESLIN_DECL std::optional<Solution> solve_refined(const Rows& rows, Threads threads, const WeightedPrior& prior);

#if BAYESLIN_BODIES

BAYESLIN_DECL std::optional<Solution> solve_refined(const Rows& rows, Threads threads, const WeightedPrior& prior) {
  constexpr Index least_features = 18;  // Fewer are fitted on the stack, or cost little exactly.
  const Index size = rows.layout->size;
  if (size < least_features || size > max_features || 2 * rows.count < size ||
      rows.count >= (std::max)(large_batch, 2 * size + 4) || rows.digits > std::numeric_limits<double>::digits ||
      (rows.layout->banded_sums != nullptr && size >= many_features)) {
    return std::nullopt;
  }
  Moments sums = Moments::blank(rows.layout, rows.targets, rows.digits < std::numeric_limits<double>::digits);
  if (!Pass(rows, {true, false, false, true}, sums).run(threads) || sums.count == 0 || remove_rounding(sums))
    return std::nullopt;
  sums.unshift();
  sums.refined = true;
  Solution s(std::move(sums));
  s.exact = false;
  Gram penalised = prior.rank() > 0 ? prior.penalties->added_to(s.data, prior.weights) : Gram();
  Gram& a = prior.rank() > 0 ? penalised : s.data.gram;
  for (Index j = 0; j < a.size(); ++j) {
    if (a.exponent(j) != 0 || s.data.gram.exponent(j) != 0) return std::nullopt;
  }
  if (s.factor(a) < size) return std::nullopt;
  const List<double> variances = plain_variances(s.tall);
  List<double> norms(size);
  for (Index j = 0; j < size; ++j) norms[j] = a.scaled_magnitude(j);
  WideMatrix w(size, s.data.targets());
  for (Index t = 0; t < w.cols(); ++t) s.apply_inverse(a.scaled.col(size + t).hi, w.col(t).hi);
  // The trace of the scaled A^-1 bounds its largest eigenvalue, and is often close enough.
  if (!is_certified(s, a, w, norms, variances, 2 - static_cast<double>(size) + inner(norms, variances))) {
    const double growth = growth_of(s, norms, variances);
    if (growth > Certificate::most_growth) return std::nullopt;
    if (!is_certified(s, a, w, norms, variances, growth)) refine_sums(rows, s, a, w);
  }
  return s.substitute(rows.where, a, true) ? std::optional(std::move(s)) : std::nullopt;
}

#endif

}  // namespace bayeslin::detail
