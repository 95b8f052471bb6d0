// A matrix of double-double numbers, and the vector operations on its columns.
#pragma once

#include <algorithm>
#include <type_traits>
#include <utility>

#include "bayeslin/detail/kernels/block.hpp"
#include "bayeslin/detail/kernels/dispatch.hpp"
#include "bayeslin/detail/kernels/wide.hpp"

namespace bayeslin::detail {

/// Points at a double-double whose low word is `gap` places after its high word.
template <class Double>
struct WidePointer {
  Double* hi;
  Index gap;

  BAYESLIN_INLINE WidePointer operator+(Index n) const { return {hi + n, gap}; }
  template <class Const, std::enable_if_t<std::is_same_v<Const, const double> && !std::is_const_v<Double>, int> = 0>
  BAYESLIN_INLINE operator WidePointer<Const>() const {  // NOLINT(google-explicit-constructor)
    return {hi, gap};
  }
  [[nodiscard]] BAYESLIN_INLINE Double* lo() const { return hi + gap; }

  template <class P = Pack<double, 1>>
  [[nodiscard]] BAYESLIN_INLINE Wide<P> load() const {
    return {P::load(hi), P::load(lo())};
  }
  template <class P>
  BAYESLIN_INLINE void store(const Wide<P>& value) const {
    value.hi.store(hi);
    value.lo.store(lo());
  }
};

/// Which words of a matrix will be used. The others are left as they are, and cost no page faults.
enum class Words { high, both };

/// Column-major, all the high words and then all the low words. It starts as zeros.
class WideMatrix {
 public:
  WideMatrix() = default;
  BAYESLIN_NOINLINE WideMatrix(Index rows, Index cols, Words words = Words::both)
      : rows_(rows), cols_(cols), stride_(stride_for(rows)), words_(2 * gap()) {
    std::fill_n(words_.data(), words == Words::both ? 2 * gap() : gap(), 0.0);
  }
  /// In the caller's `space`, of `space_for(rows, cols)` numbers.
  BAYESLIN_INLINE WideMatrix(Index rows, Index cols, double* space)
      : rows_(rows), cols_(cols), stride_(stride_for(rows)), words_(space) {
    set_zero();
  }
  static constexpr std::size_t space_for(Index rows, Index cols) {
    return static_cast<std::size_t>(2 * stride_for(rows) * cols);
  }

  BAYESLIN_NOINLINE WideMatrix(const WideMatrix& other)
      : rows_(other.rows_), cols_(other.cols_), stride_(other.stride_), words_(2 * gap()) {
    std::copy_n(other.words_.data(), other.words_.data() == nullptr ? 0 : 2 * gap(), words_.data());
  }
  WideMatrix(WideMatrix&&) noexcept = default;
  WideMatrix& operator=(const WideMatrix& other) { return *this = WideMatrix(other); }
  WideMatrix& operator=(WideMatrix&&) noexcept = default;
  ~WideMatrix() = default;

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index cols() const { return cols_; }
  [[nodiscard]] Index stride() const { return stride_; }

  [[nodiscard]] WidePointer<double> col(Index j) { return {words_.data() + j * stride_, gap()}; }
  [[nodiscard]] WidePointer<const double> col(Index j) const { return {words_.data() + j * stride_, gap()}; }
  [[nodiscard]] DoubleDouble operator()(Index i, Index j = 0) const { return (col(j) + i).load(); }
  void set(Index i, Index j, const DoubleDouble& value) { (col(j) + i).store(value); }
  void set_zero() { std::fill_n(words_.data(), 2 * gap(), 0.0); }

 private:
  /// An odd number of cache lines, so that a row is spread over all the cache's sets.
  static constexpr Index stride_for(Index rows) { return round_up(rows, wide_granule) | wide_granule; }
  [[nodiscard]] Index gap() const { return stride_ * cols_; }

  Index rows_ = 0;
  Index cols_ = 0;
  Index stride_ = 0;
  Buffer<double> words_;
};

struct Mirror {
  template <class Path>
  BAYESLIN_INLINE static void run(double* words, Index size, Index stride) {
    using P = PackOf<Path>;
    for (Index j = 0; j < size; j += P::lanes) {
      const Index width = std::min<Index>(P::lanes, size - j);
      for (Index i = 0; i < j; i += P::lanes) {
        P tile[P::lanes];  // NOLINT(modernize-avoid-c-arrays): indexed by int
        BAYESLIN_UNROLL
        for (int k = 0; k < P::lanes; ++k) tile[k] = k < width ? P::load(words + (j + k) * stride + i) : P{};
        transpose(tile);
        BAYESLIN_UNROLL
        for (int k = 0; k < P::lanes; ++k) store_and_fetch<1>(tile[k], words + (i + k) * stride + j);
      }
      double* corner = words + j * stride + j;
      for (Index k = 1; k < width; ++k) {
        for (Index i = 0; i < k; ++i) corner[i * stride + k] = corner[k * stride + i];
      }
    }
  }
};

/// Copies the upper triangle of a square matrix to the lower.
BAYESLIN_DECL void mirror(WideMatrix& m);

/// Adds in plain double. The entry is not a proper double-double again until `CarryLowWords`.
template <class P>
BAYESLIN_INLINE void add_to_low_word(WidePointer<double> entry, const P& term) {
  (P::load(entry.lo()) + term).store(entry.lo());
}

/// Moves into the high words of an upper triangle all that they can hold.
struct CarryLowWords {
  template <class Path>
  BAYESLIN_INLINE static void run(WideMatrix* m) {
    using P = PackOf<Path>;
    for (Index j = 0; j < m->cols(); ++j) {
      const WidePointer<double> column = m->col(j);
      for (Index i = 0; i <= j; i += P::lanes)
        (column + i).store(two_sum(P::load(column.hi + i), P::load(column.lo() + i)));
    }
  }
};

struct AddScaled {
  template <class Path>
  BAYESLIN_INLINE static void run(WidePointer<double> y, double factor_hi, double factor_lo,
                                  WidePointer<const double> x, Index n) {
    using P = PackOf<Path>;
    Wide<P> factor{P::all(factor_hi), P::all(factor_lo)};
    for (Index i = 0; i < n; i += P::lanes) (y + i).store(mul_add(factor, (x + i).load<P>(), (y + i).load<P>()));
  }
};

/// y += factor x on `n` entries and their padding.
BAYESLIN_DECL void add_scaled(WidePointer<double> y, const DoubleDouble& factor, WidePointer<const double> x, Index n);

struct AddScaledRow {
  template <class Path>
  BAYESLIN_INLINE static void run(WideMatrix* m, Index to, double factor_hi, double factor_lo, Index from) {
    using P = PackOf<Path>;  // Packs have a fused multiply-add where scalars may not.
    const Wide<P> factor{P::all(factor_hi), P::all(factor_lo)};
    for (Index k = 0; k < m->cols(); ++k) {
      const WidePointer<double> column = m->col(k);
      if (column.hi[from] == 0) continue;
      Wide<P> sum = mul_add(factor, broadcast<P>((column + from).load()), broadcast<P>((column + to).load()));
      (column + to).store(widen(sum.hi[0], sum.lo[0]));
    }
  }
};

/// Row `to` += factor times row `from`.
BAYESLIN_DECL void add_scaled_row(WideMatrix& m, Index to, const DoubleDouble& factor, Index from);

/// The entries of a square matrix that matter. Work on them may reach the rest of their packs.
enum class Entries { all, upper };

/// Y += factor S X S, where the diagonal S holds powers of two, or zeros, and is padded.
struct AddCongruent {
  template <class Path>
  BAYESLIN_INLINE static void run(WideMatrix* y, double factor_hi, double factor_lo, const double* powers,
                                  const WideMatrix* x, Entries entries) {
    using P = PackOf<Path>;
    for (Index j = 0, size = y->cols(); j < size; ++j) {
      if (powers[j] == 0) continue;
      Wide<P> factor = scaled(Wide<P>{P::all(factor_hi), P::all(factor_lo)}, P::all(powers[j]));
      const WidePointer<const double> from = x->col(j);
      const WidePointer<double> to = y->col(j);
      const Index end = entries == Entries::all ? size : j + 1;
      for (Index i = 0; i < end; i += P::lanes) {
        (to + i).store(mul_add(factor, scaled((from + i).load<P>(), P::load(powers + i)), (to + i).load<P>()));
      }
    }
  }
};

struct Dot {
  template <class Path>
  BAYESLIN_INLINE static DoubleDouble run(WidePointer<const double> x, WidePointer<const double> y, Index n) {
    using P = PackOf<Path>;
    Wide<P> sum{};
    for (Index i = 0; i < n; i += P::lanes) sum = mul_add((x + i).load<P>(), (y + i).load<P>(), sum);
    return fold<1>(sum);
  }

  template <int Run, class P>
  BAYESLIN_INLINE static DoubleDouble fold(const Wide<P>& x) {
    if constexpr (Run == P::lanes) {
      return widen(x.hi[0], x.lo[0]);
    } else {
      return fold<2 * Run>(x + Wide<P>{interleave<Run, true>(x.hi, x.hi), interleave<Run, true>(x.lo, x.lo)});
    }
  }
};

/// x . y over `n` entries and their padding, which must be zero in one of them.
BAYESLIN_DECL DoubleDouble dot(WidePointer<const double> x, WidePointer<const double> y, Index n);

struct MixedDot {
  template <class Path>
  BAYESLIN_INLINE static DoubleDouble run(const double* x, WidePointer<const double> y, Index n) {
    using P = PackOf<Path>;
    Wide<P> sum{};
    for (Index i = 0; i < n; i += P::lanes) {
      accumulate(sum, P::load(x + i), P::load(y.hi + i));
      sum.lo = sum.lo + opaque(P::load(x + i) * P::load(y.lo() + i));
    }
    return Dot::fold<1>(two_sum(sum.hi, sum.lo));
  }
};

/// The same for a plain x.
BAYESLIN_DECL DoubleDouble mixed_dot(const double* x, WidePointer<const double> y, Index n);

#if BAYESLIN_BODIES

BAYESLIN_DECL void add_scaled_row(WideMatrix& m, Index to, const DoubleDouble& factor, Index from) {
  dispatch<AddScaledRow>(&m, to, factor.hi.v, factor.lo.v, from);
}

BAYESLIN_DECL void mirror(WideMatrix& m) {
  for (double* words : {m.col(0).hi, m.col(0).lo()}) dispatch<Mirror>(words, m.rows(), m.stride());
}

BAYESLIN_DECL void add_scaled(WidePointer<double> y, const DoubleDouble& factor, WidePointer<const double> x, Index n) {
  dispatch<AddScaled>(y, factor.hi.v, factor.lo.v, x, n);
}

BAYESLIN_DECL DoubleDouble dot(WidePointer<const double> x, WidePointer<const double> y, Index n) {
  return dispatch<Dot>(x, y, n);
}

BAYESLIN_DECL DoubleDouble mixed_dot(const double* x, WidePointer<const double> y, Index n) {
  return dispatch<MixedDot>(x, y, n);
}

#endif

}  // namespace bayeslin::detail
