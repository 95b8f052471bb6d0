// How the state of a series moves over a gap in time: x <- T x + noise of covariance Q.
//
// The state is noise whose correlation decays; a level and its slope; a pair for a cycle; an offset, which is like
// the first two; and then the coefficients of a `Season`, which only wander. A row observes the first two entries and
// the first of the cycle as they are, and the offset and the season through its *loadings*, with white noise.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "bayeslin/detail/core/floating.hpp"
#include "bayeslin/detail/kernels/vectors.hpp"
#include "bayeslin/detail/noise/season.hpp"

namespace bayeslin::detail {

/// The variances of the terms, with their times and their frequencies in radians.
struct SerialVariances {
  double white = 0;
  double exponential = 0;
  double walk = 0;  // In a unit of time, as are `slope_walk` and `drifts`.
  double slope_walk = 0;
  double cycle = 0;
  double time_scale = 1;  // That in which a correlation falls to 1 / e.
  double cycle_time_scale = 1;
  double cycle_frequency = 0;
  List<double> season{};  // This and the next are of each of its coefficients.
  List<double> drifts{};
  bool has_offset = false;
  double offset = 0;  // It has the `time_scale` too.
  double offset_walk = 0;

  /// The entries before those of the offset,
  [[nodiscard]] BAYESLIN_INLINE Index unloaded() const { return cycle > 0 ? 5 : 3; }
  /// and before those of the season, which T leaves alone.
  [[nodiscard]] BAYESLIN_INLINE Index moving() const { return unloaded() + (has_offset ? 2 : 0); }
  [[nodiscard]] BAYESLIN_INLINE Index loadings() const { return (has_offset ? 1 : 0) + season.size(); }
  [[nodiscard]] BAYESLIN_INLINE Index states() const { return moving() + season.size(); }
};

inline constexpr Index most_states = 7 + 2 * Season::most_harmonics + Season::most_profiles + Season::most_details;

/// A number for each entry of the state.
struct StateVector : std::array<double, most_states> {
  BAYESLIN_INLINE double& operator[](Index i) { return data()[i]; }
  BAYESLIN_INLINE const double& operator[](Index i) const { return data()[i]; }
};

/// h, for the noise h'x of a row with these `loadings`.
BAYESLIN_INLINE void observed(const SerialVariances& q, const double* loadings, StateVector& h) {
  h[0] = h[1] = h[3] = 1;
  h[2] = h[4] = 0;
  if (q.has_offset) std::fill_n(&h[q.unloaded()], 2, *loadings++);
  std::copy_n(loadings, q.season.size(), &h[q.moving()]);
}

/// Matrices on the state are stored row after row. `Size` is 3 if the state is known to have no more entries.
struct Transition {
  Index size;
  Index unloaded;
  Index moving;
  double decay;       // T's entry for the exponential term,
  double climb;       // that from the slope to the level,
  double back = 0;    // and the reverse, which only T' has;
  double cosine = 1;  // and those of the cycle.
  double sine = 0;
  std::array<double, 7> added{};  // The diagonal of Q, for the moving entries.
  double covariance;              // Of the level and its slope.
  const double* drifts;
  double length;  // Of the gap, times its pace.

  /// @param pace a factor on Q.
  Transition(const SerialVariances& q, double gap, double pace = 1)
      : Transition(q, gap, pace, std::exp(-gap / q.time_scale)) {}

  /// @param kept exp(-gap / time scale).
  BAYESLIN_INLINE Transition(const SerialVariances& q, double gap, double pace, double kept)
      : size(q.states()), unloaded(q.unloaded()), moving(q.moving()), drifts(q.drifts.data()) {
    set(q, gap, pace, kept);
  }

  BAYESLIN_INLINE void set(const SerialVariances& q, double gap, double pace, double kept) {
    decay = kept;
    climb = gap;
    length = gap * pace;
    const double turn = q.slope_walk * length;
    added[0] = q.exponential * pace * ((1 - decay) * (1 + decay));
    added[1] = length * q.walk + turn * gap * gap * (1.0 / 3);
    added[2] = turn;
    covariance = turn * gap / 2;
    if (moving > 3) set_others(q, gap, pace);
  }

  /// A diagonal entry of Q.
  [[nodiscard]] BAYESLIN_INLINE double variance(Index i) const {
    return i < moving ? added.data()[i] : drifts[i - moving] * length;
  }

  /// T'
  [[nodiscard]] Transition transposed() const {
    Transition result = *this;
    std::swap(result.climb, result.back);
    result.sine = -sine;
    return result;
  }

  /// The same step backward in time, in which slopes and turns change their sign.
  [[nodiscard]] Transition reversed() const {
    Transition result = *this;
    result.climb = -climb;
    result.sine = -sine;
    result.covariance = -covariance;
    return result;
  }

  /// v <- T v, for entries that are `step` apart.
  template <int Size = 0>
  BAYESLIN_INLINE void apply(double* v, Index step = 1) const {
    v[0] *= decay;
    const double level = v[step];
    v[step] += climb * v[2 * step];
    if (Size > 0) return;  // Only the filter knows the size, and it has no T'.
    v[2 * step] += back * level;
    if (moving > unloaded) v[unloaded * step] *= decay;
    if (unloaded == 3) return;
    const double first = v[3 * step];
    v[3 * step] = cosine * first + sine * v[4 * step];
    v[4 * step] = cosine * v[4 * step] - sine * first;
  }

  /// p <- T p T'
  template <int Size = 0>
  BAYESLIN_INLINE void transform(double* p) const {
    const Index n = Size > 0 ? Size : size;
    BAYESLIN_UNROLL_FEW
    for (Index j = 0; j < n; ++j) apply<Size>(p + j, n);
    BAYESLIN_UNROLL_FEW
    for (Index i = 0; i < n; ++i) {
      if (Size > 0 || i < moving) apply<Size>(p + i * n);
      const Index mirrored = Size > 0 || i < moving ? i : moving;
      BAYESLIN_UNROLL_FEW
      for (Index j = 0; j < mirrored; ++j) p[i * n + j] = p[j * n + i];
    }
  }

  /// p <- T p T' + Q
  template <int Size = 0>
  BAYESLIN_INLINE void advance(double* p) const {
    const Index n = Size > 0 ? Size : size;
    transform<Size>(p);
    BAYESLIN_UNROLL_FEW
    for (Index i = 0; i < n; ++i) p[i * n + i] += Size > 0 ? added.data()[i] : variance(i);
    p[2 * n + 1] = p[n + 2] += covariance;
  }

 private:
  BAYESLIN_NOINLINE void set_others(const SerialVariances& q, double gap, double pace) {
    added.data()[unloaded] = q.offset * pace * ((1 - decay) * (1 + decay));
    added.data()[unloaded + 1] = length * q.offset_walk;
    if (unloaded == 3) return;
    const double damping = std::exp(-gap / q.cycle_time_scale);
    cosine = damping * std::cos(q.cycle_frequency * gap);
    sine = damping * std::sin(q.cycle_frequency * gap);
    added[3] = added[4] = q.cycle * pace * ((1 - damping) * (1 + damping));
  }
};

/// Writes the covariance at the origin of time of a series with this `pace`, from that of one with a pace of 1. A
/// season keeps its size.
BAYESLIN_INLINE void start_at_pace(const double* start, Index size, Index moving, double pace, double* p) {
  std::copy_n(start, size * size, p);
  for (Index a = 0; a < moving; ++a) p[a * size + a] *= pace;
}

/// a . b over `size` entries.
inline double inner(const double* a, const double* b, Index size) {
  if (size >= 16) return plain_dot(a, b, size);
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
