// How the state of a series moves over a gap in time: x <- T x + noise of covariance Q.
//
// The state is noise whose correlation decays, and then pairs: a level and its slope, a cycle, and each harmonic of a
// season. A row observes the sum of the first entry and the first of each pair, with white noise.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "bayeslin/detail/core/floating.hpp"
#include "bayeslin/detail/core/list.hpp"

namespace bayeslin::detail {

/// The variances of the terms, with their times and their frequencies in radians.
struct SerialVariances {
  static constexpr Index most_harmonics = 6;

  double white = 0;
  double exponential = 0;
  double walk = 0;  // In a unit of time, as are `slope_walk` and `drift`.
  double slope_walk = 0;
  double cycle = 0;
  double season = 0;  // This and the next are of each harmonic.
  double drift = 0;
  double time_scale = 1;  // That in which a correlation falls to 1 / e.
  double cycle_time_scale = 1;
  double cycle_frequency = 0;
  double season_frequency = 0;
  Index harmonics = 0;

  [[nodiscard]] BAYESLIN_INLINE Index states() const { return (cycle > 0 ? 5 : 3) + 2 * harmonics; }
};

inline constexpr Index most_states = 5 + 2 * SerialVariances::most_harmonics;

/// A number for each entry of the state.
struct StateVector : std::array<double, most_states> {
  BAYESLIN_INLINE double& operator[](Index i) { return data()[i]; }
  BAYESLIN_INLINE const double& operator[](Index i) const { return data()[i]; }
};

BAYESLIN_INLINE constexpr bool is_observed(Index entry) { return entry == 0 || entry % 2 == 1; }

/// Matrices on the state are stored row after row. `Size` is that of the state, if it is known when compiling.
struct Transition {
  Index size;
  StateVector own;    // The diagonal of T,
  StateVector cross;  // and its entry for the other member of the pair.
  StateVector variance;
  double covariance;  // Of the level and its slope.

  Transition(const SerialVariances& q, double gap) : Transition(q, gap, std::exp(-gap / q.time_scale)) {}

  BAYESLIN_INLINE Transition(const SerialVariances& q, double gap, double decay) : size(q.states()) {
    set(q, gap, decay);
  }

  BAYESLIN_INLINE void set(const SerialVariances& q, double gap, double decay) {
    const double turn = q.slope_walk * gap;
    own[0] = decay;
    variance[0] = q.exponential * ((1 - decay) * (1 + decay));
    own[1] = own[2] = 1;
    cross[0] = cross[2] = 0;
    cross[1] = gap;
    variance[1] = gap * (q.walk + turn * gap * (1.0 / 3));
    variance[2] = turn;
    covariance = turn * gap / 2;
    if (size > 3) set_rotations(q, gap);
  }

  /// T'
  [[nodiscard]] Transition transposed() const {
    Transition result = *this;
    for (Index i = 1; i < size; i += 2) std::swap(result.cross[i], result.cross[i + 1]);
    return result;
  }

  /// The same step backward in time, in which slopes and turns change their sign.
  [[nodiscard]] Transition reversed() const {
    Transition result = *this;
    for (Index i = 1; i < size; ++i) result.cross[i] = -cross[i];
    result.covariance = -covariance;
    return result;
  }

  /// v <- T v, for entries that are `step` apart.
  template <int Size = 0>
  BAYESLIN_INLINE void apply(double* v, Index step = 1) const {
    v[0] *= own[0];
    const double level = v[step];
    v[step] += cross[1] * v[2 * step];
    if (Size == 0) v[2 * step] += cross[2] * level;  // Only a transposed one has this, and the filter has none.
    for (Index i = 3; i < (Size > 0 ? Size : size); i += 2) {
      const double first = v[i * step];
      v[i * step] = own[i] * first + cross[i] * v[(i + 1) * step];
      v[(i + 1) * step] = own[i] * v[(i + 1) * step] + cross[i + 1] * first;
    }
  }

  /// p <- T p T'
  template <int Size = 0>
  BAYESLIN_INLINE void transform(double* p) const {
    const Index n = Size > 0 ? Size : size;
    BAYESLIN_UNROLL_FEW
    for (Index j = 0; j < n; ++j) apply<Size>(p + j, n);
    BAYESLIN_UNROLL_FEW
    for (Index i = 0; i < n; ++i) {
      apply<Size>(p + i * n);
      BAYESLIN_UNROLL_FEW
      for (Index j = 0; j < i; ++j) p[i * n + j] = p[j * n + i];
    }
  }

  /// p <- T p T' + Q
  template <int Size = 0>
  BAYESLIN_INLINE void advance(double* p) const {
    const Index n = Size > 0 ? Size : size;
    transform<Size>(p);
    BAYESLIN_UNROLL_FEW
    for (Index i = 0; i < n; ++i) p[i * n + i] += variance[i];
    p[2 * n + 1] = p[n + 2] += covariance;
  }

 private:
  BAYESLIN_NOINLINE void set_rotations(const SerialVariances& q, double gap) {
    Index next = 3;
    const auto rotate = [&](double angle, double damping, double added) {
      own[next] = own[next + 1] = damping * std::cos(angle);
      cross[next] = damping * std::sin(angle);
      cross[next + 1] = -cross[next];
      variance[next] = variance[next + 1] = added;
      next += 2;
    };
    if (q.cycle > 0) {
      const double damping = std::exp(-gap / q.cycle_time_scale);
      rotate(q.cycle_frequency * gap, damping, q.cycle * ((1 - damping) * (1 + damping)));
    }
    for (Index k = 1; k <= q.harmonics; ++k)
      rotate(static_cast<double>(k) * q.season_frequency * gap, 1, q.drift * gap);
  }
};

/// a . b over `size` entries.
inline double inner(const double* a, const double* b, Index size) {
  double sum = 0;
  for (Index i = 0; i < size; ++i) sum += a[i] * b[i];
  return sum;
}

/// A matrix on the state, times v.
inline StateVector times(const double* matrix, const StateVector& v, Index size) {
  StateVector product;
  for (Index i = 0; i < size; ++i) product[i] = inner(matrix + i * size, v.data(), size);
  return product;
}

}  // namespace bayeslin::detail
