// A Gaussian in information form, and the O(D^2) changes to it. No variance is ever the result of a subtraction.
#pragma once

#include <array>
#include <cmath>
#include <limits>

#include "bayeslin/core/floating.hpp"
#include "bayeslin/core/types.hpp"
#include "bayeslin/kernels/dispatch.hpp"

namespace bayeslin::detail {

/// Columns are padded with zeros to a multiple of this, the lanes of the widest pack of doubles.
inline constexpr int information_granule = 8;

constexpr int padded_size(int size) {
  return size == Eigen::Dynamic ? size : static_cast<int>(round_up(size, information_granule));
}

/// With L unit lower triangular, the entries of L' w are independent, with these means and variances.
/// So the precision of w is U D U' with its order reversed: L diag(1 / variances) L'.
template <class T, int Size>
struct Information {
  static constexpr int padded = padded_size(Size);
  using Column = Vector<T, padded>;

  ColumnMajor<T, padded, Size> lower;  // L - I
  Column means;
  Column variances;

  explicit Information(Index size) {
    lower.setZero(round_up(size, information_granule), size);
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

  /// What is forgotten decays for ever, and would end as subnormal numbers, which are slow.
  void flush() {
    const auto flush_all = [](T* values, Index count) {
      for (Index i = 0; i < count; ++i) {
        if (std::abs(values[i]) < std::numeric_limits<T>::min() / epsilon<T>) values[i] = 0;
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

  Column features;
  T y = 0;
  T noise = 0;      // Its variance.
  T inflation = 1;  // The covariance of w is first multiplied by this.
  Index first = 0;  // The features before this are 0, and are passed over: `inflation` must then be 1.

  T error = 0;      // y less its expected value.
  T epistemic = 0;  // The variance of features . w
  bool in_range = false;
  bool has_digits = false;

  ColumnMajor<T, padded_size(Size), 3> scratch;

  explicit Observation(Index size) {
    features.setZero(round_up(size, information_granule));
    scratch.resize(features.size(), 3);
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
    const Index first = row->first - row->first % lanes;
    const T* features = row->features.data();
    auto* lower = gaussian->lower.data();
    auto* means = gaussian->means.data();
    auto* variances = gaussian->variances.data();
    T* v = row->scratch.data();  // L^-1 features
    T* keep = v + stride;
    T* gain = keep + stride;
    const T inflation = row->inflation;
    const T noise = row->noise;

    P norm{};
    P uncancelled{};
    P mean{};
    P epistemic{};
    for (Index b = first; b < size; b += lanes) {
      P x = P::load(features + b);
      const P p = P::load(variances + b) * P::all(inflation);
      norm = mul_add(x, x, norm);
      uncancelled = mul_add(x * p, x, uncancelled);
      for (Index j = first; j < b; ++j) x = mul_add(P::all(-v[j]), P::load(lower + j * stride + b), x);
      BAYESLIN_UNROLL
      for (int k = 0; k < lanes - 1; ++k) {
        if (b + k < size) x = mul_add(P::all(x[k]), -P::load(lower + (b + k) * stride + b), x);
      }
      x.store(v + b);
      const P share = x * p * x;
      share.store(keep + b);
      epistemic = epistemic + share;
      mean = mul_add(x, P::load(means + b), mean);
    }
    row->error = row->y - sum_of_lanes(mean);
    row->epistemic = sum_of_lanes(epistemic);
    if constexpr (How != RowUse::predict) {
      // Within these bounds no sum of rows overflows, and no variance underflows.
      constexpr T most = std::numeric_limits<T>::max() * epsilon<T> * epsilon<T>;
      const T total = noise + row->epistemic;
      const T magnitude = (sum_of_lanes(norm) + square(row->y) + square(row->error) + total) / noise + total;
      row->in_range = is_finite(magnitude) && magnitude < most;
      // Rounding moves the prediction by about epsilon sqrt(uncancelled): allow 1e-5 standard deviations.
      row->has_digits = How == RowUse::restore || sum_of_lanes(uncancelled) * square(epsilon<T> * T{100000}) <= total;
      if (!row->in_range || !row->has_digits) return;

      T before = noise;
      T error = row->y;
      for (Index j = first; j < size; ++j) {
        const T after = before + keep[j];
        const T p = variances[j] * inflation;
        const T z = means[j];
        const T kept = before / after;
        const T gained = v[j] * p / after;
        keep[j] = kept;
        gain[j] = gained;
        variances[j] = p * kept;
        means[j] = kept * z + gained * error;
        error -= v[j] * z;
        before = after;
      }

      static constexpr std::array<T, 2 * information_granule> ramp{0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1};
      for (Index b = first; b < size; b += lanes) {
        P x = P::load(features + b);
        for (Index j = first; j < b; ++j) rotate(lower + j * stride + b, x, x, v[j], keep[j], gain[j]);
        BAYESLIN_UNROLL
        for (int k = 0; k < lanes - 1; ++k) {
          const Index j = b + k;
          const P below_diagonal = x * P::load(ramp.data() + (information_granule - 1 - k));
          if (j < size) rotate(lower + j * stride + b, x, below_diagonal, v[j], keep[j], gain[j]);
        }
      }
    }
  }

  template <class P, class T>
  BAYESLIN_INLINE static void rotate(T* column, P& x, const P& incoming, T v, T keep, T gain) {
    const P old = P::load(column);
    mul_add(P::all(gain), incoming, P::all(keep) * old).store(column);
    x = mul_add(P::all(v), -old, x);
  }
};

}  // namespace bayeslin::detail
