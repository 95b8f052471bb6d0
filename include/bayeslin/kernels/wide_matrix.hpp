// A matrix of double-double numbers, and the vector operations on its columns.
#pragma once

#include <algorithm>
#include <utility>

#include "bayeslin/kernels/block.hpp"
#include "bayeslin/kernels/dispatch.hpp"
#include "bayeslin/kernels/wide.hpp"

namespace bayeslin::detail {

/// Columns are padded with zeros to a multiple of this, the lanes of the widest pack of doubles.
inline constexpr Index wide_granule = 8;

/// Points at a double-double whose low word is `gap` places after its high word.
template <class Double>
struct WidePointer {
  Double* hi;
  Index gap;

  BAYESLIN_INLINE WidePointer operator+(Index n) const { return {hi + n, gap}; }
  BAYESLIN_INLINE operator WidePointer<const double>() const {  // NOLINT(google-explicit-constructor)
    return {hi, gap};
  }  // NOLINT(google-explicit-constructor)

  template <class P = Pack<double, 1>>
  [[nodiscard]] BAYESLIN_INLINE Wide<P> load() const {
    return {P::load(hi), P::load(hi + gap)};
  }
  template <class P>
  BAYESLIN_INLINE void store(const Wide<P>& value) const {
    value.hi.store(hi);
    value.lo.store(hi + gap);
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

  /// Copies the upper triangle to the lower, a cache line of each column at a time.
  BAYESLIN_NOINLINE void mirror() {
    const WidePointer<double> data = col(0);
    for (Index first = 0, size = rows_, stride = stride_; first < size; first += wide_granule) {
      for (Index j = first + 1; j < size; ++j) {
        for (Index i = first; i < std::min(first + wide_granule, j); ++i)
          (data + i * stride + j).store((data + j * stride + i).load());
      }
    }
  }

 private:
  /// An odd number of cache lines, so that a row is spread over all the cache's sets.
  static Index stride_for(Index rows) { return round_up(rows, wide_granule) | wide_granule; }
  [[nodiscard]] Index gap() const { return stride_ * cols_; }

  Index rows_ = 0;
  Index cols_ = 0;
  Index stride_ = 0;
  Buffer<double> words_;
};

struct AddScaled {
  template <class Path>
  BAYESLIN_INLINE static void run(WidePointer<double> y, double factor_hi, double factor_lo,
                                  WidePointer<const double> x, const double* powers, Index n) {
    using P = PackOf<Path>;
    Wide<P> factor{P::all(factor_hi), P::all(factor_lo)};
    for (Index i = 0; i < n; i += P::lanes) {
      Wide<P> term = (x + i).load<P>();
      if (powers != nullptr) term = {opaque(term.hi * P::load(powers + i)), opaque(term.lo * P::load(powers + i))};
      (y + i).store(mul_add(factor, term, (y + i).load<P>()));
    }
  }
};

/// y += factor x on `n` entries and their padding. If given, `powers` of two multiply the entries of x first.
inline void add_scaled(WidePointer<double> y, const DoubleDouble& factor, WidePointer<const double> x, Index n,
                       const double* powers = nullptr) {
  dispatch<AddScaled>(y, factor.hi.v, factor.lo.v, x, powers, n);
}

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
inline DoubleDouble dot(WidePointer<const double> x, WidePointer<const double> y, Index n) {
  return dispatch<Dot>(x, y, n);
}

}  // namespace bayeslin::detail
