// A Gaussian in information form, and the O(D^2) changes to it. No variance is ever the result of a subtraction.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <limits>

#include "bayeslin/core/types.hpp"
#include "bayeslin/detail/core/floating.hpp"
#include "bayeslin/detail/kernels/dispatch.hpp"
#include "bayeslin/detail/kernels/lookahead.hpp"

namespace bayeslin::detail {

constexpr int padded_size(int size) {
  return size == Eigen::Dynamic ? size : static_cast<int>(round_up(size, wide_granule));
}

/// With L unit lower triangular, the entries of L' w are independent, with these means and variances.
/// So the precision of w is U D U' with its order reversed: L diag(1 / variances) L'.
template <class T, int Size>
struct Information {
  static constexpr int padded = padded_size(Size);
  using Column = Vector<T, padded>;

  alignas(cache_line) ColumnMajor<T, padded, Size> lower;  // L - I
  Column means;
  Column variances;

  explicit Information(Index size) {
    lower.setZero(round_up(size, wide_granule), size);
    means.setZero(lower.rows());
    variances.setZero(lower.rows());
  }

  [[nodiscard]] Index size() const { return lower.cols(); }

  /// Turns a value of L' w into w.
  void back_substitute(Vector<Real, Size>& w) const {
    for (Index j = size() - 1; j >= 0; --j) {
      for (Index i = j + 1; i < size(); ++i) w(j) -= lower(i, j) * w(i);
    }
  }

  /// Adds `variance` g g' to the covariance of w, by the rank-one update of Agee and Turner.
  void spread(const Column& g, T variance) {
    Column sum = Column::Zero(lower.rows());
    T mean_sum = 0;
    for (Index j = size() - 1; j >= 0; --j) {
      T h = g(j);
      for (Index i = j + 1; i < size(); ++i) h += lower(i, j) * g(i);
      const T total = variances(j) + variance * h * h;
      const T keep = variances(j) / total;
      const T gain = variance * h / total;
      const auto turn = [&](T& value, T& carried) {
        const T old = value;
        value -= h * carried;
        carried = keep * carried + gain * old;
      };
      for (Index i = j + 1; i < size(); ++i) turn(lower(i, j), sum(i));
      turn(means(j), mean_sum);
      sum(j) = gain;
      variances(j) = total;
      variance *= keep;
    }
  }

  /// About how many standard deviations rounding may have moved the mean: an entry of L is known to epsilon, and
  /// multiplies a coefficient. It is large for a narrow prior on powers that is carried to a far origin.
  [[nodiscard]] T rounding_error() const {
    Column w = means;
    T sum = 0;
    for (Index j = size() - 1; j >= 0; --j) {
      T terms = 0;
      for (Index i = j + 1; i < size(); ++i) {
        w(j) -= lower(i, j) * w(i);
        terms += square(lower(i, j) * w(i));
      }
      sum += terms / variances(j);
    }
    return epsilon<T> * std::sqrt(sum);
  }

  /// What is forgotten decays for ever, and would end as subnormal numbers, which are slow.
  void flush() {
    const auto flush_all = [](T* values, Index count) {
      for (Index i = 0; i < count; ++i) {
        if (std::abs(values[i]) < (std::numeric_limits<T>::min)() / epsilon<T>) values[i] = 0;
      }
    };
    flush_all(lower.data(), lower.size());
    flush_all(means.data(), means.size());
  }
};

/// An observation y = features . w + noise, and what the Gaussian expected of it.
template <class T, int Size>
struct Observation {
  using Column = typename Information<T, Size>::Column;

  alignas(cache_line) Column features;
  ColumnMajor<T, padded_size(Size), 5> scratch;
  T y = 0;
  T noise = 0;      // Its variance.
  T inflation = 1;  // The covariance of w is first multiplied by this.
  Index first = 0;  // For a row of the prior: the features before this are 0.

  T error = 0;      // y less its expected value.
  T epistemic = 0;  // The variance of features . w
  bool in_range = false;
  bool has_digits = false;

  explicit Observation(Index size) {
    features.resize(round_up(size, wide_granule));
    for (Index j = size; j < features.size(); ++j) features(j) = 0;
    scratch.resize(features.size(), 5);
  }
};

/// What to do with an observation: only predict it, learn it if it is in range and has its digits, or learn it if it
/// is in range, as for a row of the prior, which must not be lost.
enum class RowUse { predict, learn, restore };

/// The update is Gentleman's Givens rotation without square roots, which is as stable as QR.
template <RowUse How>
struct Observe {
  template <class Path, class Gaussian, class T, int Size>
  BAYESLIN_INLINE static void run(Gaussian* gaussian, Observation<T, Size>* row) {
    using P = PackOf<Path, T>;
    constexpr int lanes = P::lanes;
    const Index stride = gaussian->lower.rows();
    const Index size = gaussian->size();
    const Index first = How == RowUse::restore ? row->first / lanes * lanes : 0;
    const T* features = row->features.data();
    auto* lower = gaussian->lower.data();
    T* v = row->scratch.data();  // -L^-1 features
    T* keep = v + stride;
    T* gain = keep + stride;
    T* means = gain + stride;
    T* variances = means + stride;

    P norm{};
    P uncancelled{};
    P epistemic{};
    P mean{};
    for (Index b = first; b < size; b += lanes) {
      P x = P::load(features + b);
      const P p = P::load(gaussian->variances.data() + b) * P::all(row->inflation);
      const P z = P::load(gaussian->means.data() + b);
      norm = mul_add(x, x, norm);
      uncancelled = mul_add(x * p, x, uncancelled);
      for (Index start = first; start < b; start += lanes) {
        P sum{};
        BAYESLIN_UNROLL
        for (int k = 0; k < lanes; ++k)
          sum = mul_add(P::all(v[start + k]), P::load(lower + (start + k) * stride + b), sum);
        x = x + sum;
      }
      BAYESLIN_UNROLL
      for (int k = 0; k < lanes - 1; ++k) {
        if (b + k < size) x = mul_add(all_of_lane(x, k), -P::load(lower + (b + k) * stride + b), x);
      }
      (-x).store(v + b);
      const P cross = x * p;
      const P before = running_sum(cross * x, epistemic) + P::all(row->noise);
      const P error = P::all(row->y) - running_sum(x * z, mean);
      if constexpr (How != RowUse::predict) {
        const P after = mul_add(cross, x, before);
        const P kept = before / after;
        const P gained = cross / after;
        kept.store(keep + b);
        gained.store(gain + b);
        mul_add(gained, error, kept * z).store(means + b);
        (kept * p).store(variances + b);
      }
    }
    row->error = row->y - mean[0];
    row->epistemic = epistemic[0];
    if constexpr (How != RowUse::predict) {
      // Within this bound no sum of rows overflows, and no variance underflows.
      constexpr T most = (std::numeric_limits<T>::max)() * epsilon<T> * epsilon<T>;
      const T total = row->noise + row->epistemic;
      const T magnitude = (sum_of_lanes(norm) + square(row->y) + square(row->error) + total) / row->noise + total;
      row->in_range = is_finite(magnitude) && magnitude < most;
      // Rounding moves the prediction by about epsilon sqrt(uncancelled): allow 1e-5 standard deviations.
      row->has_digits = How == RowUse::restore || sum_of_lanes(uncancelled) * square(epsilon<T> * T{100000}) <= total;
      if (!row->in_range || !row->has_digits) return;

      static constexpr std::array<T, 2 * wide_granule> ramp{0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1};
      for (Index b = first; b < size; b += lanes) {
        P::load(means + b).store(gaussian->means.data() + b);
        P::load(variances + b).store(gaussian->variances.data() + b);
        P x = P::load(features + b);
        for (Index start = first; start < b; start += lanes) {
          BAYESLIN_UNROLL
          for (int k = 0; k < lanes; ++k) {
            const Index j = start + k;
            rotate(lower + j * stride + b, x, x, v[j], keep[j], gain[j]);
          }
        }
        BAYESLIN_UNROLL
        for (int k = 0; k < lanes - 1; ++k) {
          const Index j = b + k;
          const P below_diagonal = x * P::load(ramp.data() + (wide_granule - 1 - k));
          if (j < size) rotate(lower + j * stride + b, x, below_diagonal, v[j], keep[j], gain[j]);
        }
      }
    }
  }

  template <class P, class T>
  BAYESLIN_INLINE static void rotate(T* column, P& x, const P& incoming, T v, T keep, T gain) {
    const P old = P::load(column);
    mul_add(P::all(gain), incoming, P::all(keep) * old).store(column);
    x = mul_add(P::all(v), old, x);
  }

  template <class T, int N>
  BAYESLIN_INLINE static Pack<T, N> all_of_lane(const Pack<T, N>& x, int lane) {
#if BAYESLIN_VECTORS && !defined(__clang__)  // GCC would go by way of a scalar.
    if constexpr (N > 1) return {__builtin_shuffle(x.v, typename Register<std::int64_t, N>::Type{} + lane)};
#endif
    return Pack<T, N>::all(x[lane]);
  }

  /// In each lane, `total` plus the sum of the lanes of `x` before it. Adds all of them to every lane of `total`.
  template <int Run = 1, class P>
  BAYESLIN_INLINE static P running_sum(const P& x, P& total) {
    if constexpr (Run == P::lanes) {
      const P before = total;
      total = total + x;
      return before;
    } else {
      const P even = interleave<Run, false>(x, x);
      return interleave<Run, false>(P{}, x) + running_sum<2 * Run>(even + interleave<Run, true>(x, x), total);
    }
  }
};

}  // namespace bayeslin::detail
