// The Kalman filter of serial noise. The gains depend on the times alone, so one set serves every column. The notation
// is that of Durbin and Koopman (2012).
//
// A *state* is a list of numbers: for each entry of the state its mean in every column, and then their covariance. The
// *gain* of a row is the share of its innovation that goes to each entry, and then the precision of that innovation.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "bayeslin/detail/kernels/elementary.hpp"
#include "bayeslin/detail/noise/jumps.hpp"
#include "bayeslin/detail/noise/paces.hpp"
#include "bayeslin/detail/noise/row_table.hpp"
#include "bayeslin/detail/noise/transition.hpp"

namespace bayeslin::detail {

/// Takes up to `block_rows` rows into a state, and writes their gains and their standardised innovations.
struct FilterRows {
  struct Input {
    const SerialVariances* q;
    const double* start;  // The covariance at the origin of time.
    const double* gaps;   // Before each row. They can be read up to a whole pack.
    const char* fresh;    // Whether the row is the first of its series.
    const double* weights;
    const double* known;     // Variances beside the white term's, or null.
    const double* jumps;     // Variances that the level gains just before each row, or null.
    const double* paces;     // Of the gaps, or null for 1.
    const double* loadings;  // Row after row.
    const double* values;
    Index count;
    Index columns;
    Index width;  // The same with their padding.
  };

  /// @return false if an innovation has no variance.
  template <class Path>
  BAYESLIN_INLINE static bool run(const Input* input, double* state, double* gains, double* out) {
    using P = PackOf<Path>;
    std::array<double, block_rows> decays;
    for (Index i = 0; i < input->count; i += P::lanes)
      exp(P::load(input->gaps + i) * P::all(-1 / input->q->time_scale)).store(decays.data() + i);
    if (input->q->states() != 3) return rows<Path, 0>(*input, input->paces, decays.data(), state, gains, out);
    // The usual series has a loop of its own, which is 5% quicker for having no paces.
    return input->paces == nullptr ? rows<Path, 3>(*input, nullptr, decays.data(), state, gains, out)
                                   : rows<Path, 3>(*input, input->paces, decays.data(), state, gains, out);
  }

  template <class Path, int Size>
  BAYESLIN_INLINE static bool rows(const Input in, const double* paces, const double* decays, double* means,
                                   double* gains, double* out) {
    using P = PackOf<Path>;
    const SerialVariances& q = *in.q;
    const Index n = Size > 0 ? Size : q.states();
    const double white = q.white;
    std::array<double, 9> in_registers;
    double* p = Size > 0 ? in_registers.data() : means + n * in.width;
    if (Size > 0) std::copy_n(means + n * in.width, n * n, p);
    const auto pace = [&](Index i) { return paces != nullptr ? paces[i] : 1; };
    Transition step(q, in.gaps[0], pace(0), decays[0]);
    StateVector h;
    for (Index i = 0; i < in.count; ++i, gains += n + 1) {
      if (in.fresh[i] != 0) {
        std::fill_n(means, n * in.width, 0.0);
        start_at_pace(in.start, n, Size > 0 ? Size : step.moving, pace(i), p);
      }
      if (i > 0 && (paces != nullptr || in.gaps[i] != in.gaps[i - 1])) step.set(q, in.gaps[i], pace(i), decays[i]);
      step.advance<Size>(p);
      if (in.jumps != nullptr) p[n + 1] += in.jumps[i];
      const double own = (white + (in.known != nullptr ? in.known[i] : 0)) / in.weights[i];
      if (Size == 0) observed(q, in.loadings + i * q.loadings(), h);
      if (!(Size > 0 ? observe_three(own, p, gains) : observe<Path>(n, h, own, p, gains))) return false;
      // The columns keep the processor busy while the next gain waits on this one.
      const P root = sqrt(P::all(gains[n]));
      for (Index j = 0; j < in.columns; j += P::lanes) {
        const P innovation =
            update<P, Size>(step, h, gains, P::load(in.values + i * in.width + j), means + j, in.width);
        (innovation * root).store(out + i * in.width + j);
      }
    }
    if (Size > 0) std::copy_n(p, n * n, means + n * in.width);
    // A constant's innovations die away, and subnormal numbers are slow.
    for (Index k = 0; k < n * in.width; ++k) means[k] = std::abs(means[k]) < 0x1p-1000 ? 0 : means[k];
    return true;
  }

  /// Whether the `variance` of an innovation is more than the rounding of the `terms` that add up to it.
  BAYESLIN_INLINE static bool is_positive(double variance, double terms) {
    return variance > 1e-13 * terms && variance >= 1e-100;
  }

  /// Conditions the covariance on a row h'x whose `own` noise has this variance.
  template <class Path>
  BAYESLIN_INLINE static bool observe(Index n, const StateVector& h, double own, double* p, double* gain) {
    StateVector shared;  // The covariance of each entry with the row.
    std::copy_n(p, n, shared.data());
    double terms = p[0];
    for (Index a = 1; a < n; ++a) {
      if (h[a] != 0) PlainAdd::run<Path>(shared.data(), h[a], p + a * n, n);
      terms += h[a] * h[a] * p[a * n + a];
    }
    const double variance = PlainDot::run<Path>(shared.data(), h.data(), n) + own;
    if (!is_positive(variance, terms)) return false;
    gain[n] = 1 / variance;
    const double root = std::sqrt(gain[n]);
    for (Index a = 0; a < n; ++a) {
      gain[a] = shared[a] * gain[n];
      shared[a] *= root;
    }
    for (Index a = 0; a < n; ++a) PlainAdd::run<Path>(p + a * n, -shared[a], shared.data(), n);
    return true;
  }

  /// The same for the usual state, of which a row is the sum of the first two entries.
  BAYESLIN_INLINE static bool observe_three(double own, double* p, double* gain) {
    const std::array space{p[0] + p[3], p[1] + p[4], p[2] + p[5]};
    const double* shared = space.data();
    const double variance = shared[0] + (shared[1] + own);
    if (!is_positive(variance, p[0] + p[4])) return false;
    const double precision = gain[3] = 1 / variance;
    BAYESLIN_UNROLL_FEW
    for (Index a = 0; a < 3; ++a) {
      gain[a] = shared[a] * precision;
      BAYESLIN_UNROLL_FEW
      for (Index b = 0; b < 3; ++b) p[a * 3 + b] -= shared[a] * shared[b] * precision;
    }
    return true;
  }

  /// Moves the means of a pack of columns, which are `width` apart, on to these `values`. Returns the innovations.
  template <class P, int Size>
  BAYESLIN_INLINE static P update(const Transition& step, const StateVector& h, const double* gain, const P& values,
                                  double* means, Index width) {
    const Index n = Size > 0 ? Size : step.size;
    const Index unloaded = Size > 0 ? Size : step.unloaded;
    std::array<P, 5> space;
    P* next = space.data();
    next[0] = P::load(means) * P::all(step.decay);
    next[2] = P::load(means + 2 * width);
    next[1] = mul_add(P::all(step.climb), next[2], P::load(means + width));
    P innovation = values - next[1] - next[0];
    if (unloaded > 3) {
      const P first = P::load(means + 3 * width);
      const P second = P::load(means + 4 * width);
      next[3] = mul_add(P::all(step.cosine), first, P::all(step.sine) * second);
      next[4] = mul_add(P::all(step.cosine), second, P::all(-step.sine) * first);
      innovation = innovation - next[3];
    }
    if (Size == 0 && step.moving > unloaded)
      (P::load(means + unloaded * width) * P::all(step.decay)).store(means + unloaded * width);
    for (Index a = unloaded; a < n; ++a) innovation = mul_add(P::all(-h[a]), P::load(means + a * width), innovation);
    BAYESLIN_UNROLL_FEW
    for (Index a = 0; a < unloaded; ++a) mul_add(P::all(gain[a]), innovation, next[a]).store(means + a * width);
    for (Index a = unloaded; a < n; ++a)
      mul_add(P::all(gain[a]), innovation, P::load(means + a * width)).store(means + a * width);
    return innovation;
  }
};

/// The times of rows that are sorted by their series, and by time within each. Time is counted in units of `span`.
class Timeline {
 public:
  /// Mark 0 of a row is the number of its series.
  /// @param first_step 0 to take the mean gap between distinct times.
  Timeline(const RowTable& sorted, double unit, double first_step, Jumps given, Paces speeds)
      : span(unit),
        origin(*std::min_element(sorted.times.begin(), sorted.times.end())),
        gaps(sorted.size() + wide_granule),
        fresh(sorted.size()),
        jumps(std::move(given)),
        jumped(jumps.all.empty() ? 0 : sorted.size()),
        paces(std::move(speeds)) {
    double steps = 0;
    for (Index i = 0; i < sorted.size(); ++i) {
      const auto series = static_cast<Index>(sorted.marks_of(i)[0]);
      fresh[i] = i == 0 || sorted.marks_of(i - 1)[0] != sorted.marks_of(i)[0] ? 1 : 0;
      gaps[i] = between(fresh[i] != 0 ? origin : sorted.times[i - 1], sorted.times[i]);
      if (!jumped.empty())
        jumped[i] = jumps.variance(series, fresh[i] != 0 ? -infinity<double>() : sorted.times[i - 1], sorted.times[i]);
      if (!paces.is_even()) paced.push_back(paces.at(series, sorted.times[i]));
      steps += fresh[i] == 0 && gaps[i] > 0 ? 1 : 0;
      if (series >= extents_.size()) extents_.resize(series + 1);
      extents_[series] = {fresh[i] != 0 ? i : extents_[series].first, i + 1};
    }
    step = first_step > 0 ? first_step : static_cast<double>(extents_.size()) / (std::max)(steps, 1.0);
  }

  /// The range of some `times`; or that of the middle ones, if a few strays would stretch it tenfold.
  static double span_of(List<double> times) {
    if (!std::is_sorted(times.begin(), times.end())) std::sort(times.begin(), times.end());
    const Index strays = std::max<Index>(1, times.size() / 50);
    const double middle = times.size() >= 8 ? times[times.size() - 1 - strays] - times[strays] : 0;
    const double whole = times.back() - times[0];
    return middle > 0 && 10 * middle < whole ? middle : whole;
  }

  /// The lower quartile of the gaps between distinct times, which is the step within bursts if the rows come in those.
  /// It is 0 if no series has two times.
  [[nodiscard]] double short_gap() const {
    List<double> within;
    for (Index i = 0; i < fresh.size(); ++i) {
      if (fresh[i] == 0 && gaps[i] > 0) within.emplace_back(gaps[i]);
    }
    if (within.empty()) return 0;
    std::nth_element(within.begin(), within.begin() + within.size() / 4, within.end());
    return within[within.size() / 4];
  }

  [[nodiscard]] double between(double from, double to) const { return (to - from) / span; }

  /// The first row of a series, and the one after its last. One that was not fitted has none.
  [[nodiscard]] std::pair<Index, Index> rows_of(Index series) const {
    return series < extents_.size() ? extents_[series] : std::pair<Index, Index>();
  }

  /// Has `write(row, where)` give each row its `count` loadings.
  void lay_out(Index count, FunctionRef<void(Index, double*)> write) {
    per_row_ = count;
    loadings_.resize(fresh.size() * count);
    for (Index i = 0; count > 0 && i < fresh.size(); ++i) write(i, &loadings_[i * count]);
  }
  [[nodiscard]] const double* loadings_of(Index row) const { return loadings_.data() + row * per_row_; }

  /// The covariance at the `origin`. The walks have taken one mean step by then, so that no row is free of noise.
  [[nodiscard]] List<double> start(const SerialVariances& q) const {
    const Index n = q.states();
    const Transition first(q, step);
    List<double> p(n * n);
    for (Index a = 1; a < n; ++a) p[a * n + a] = first.variance(a) + (a < q.moving() ? 0 : q.season[a - q.moving()]);
    p[0] = q.exponential;
    for (Index a = 3; a < q.unloaded(); ++a) p[a * n + a] = q.cycle;
    if (q.has_offset) p[q.unloaded() * (n + 1)] = q.offset;
    return p;
  }

  double span;
  double step = 0;     // That which the walks have taken by the origin.
  double origin;       // The first time of all.
  List<double> gaps;   // Since the row before, or since the origin.
  List<char> fresh;    // Whether a row is the first of its series.
  List<double> known;  // What each row adds to the white variance; empty for nothing.
  Jumps jumps;
  List<double> jumped;  // Their variance since the row before; likewise.
  Paces paces;
  List<double> paced;  // That of the gap before each row; empty for 1.

 private:
  List<std::pair<Index, Index>> extents_;
  List<double> loadings_;
  Index per_row_ = 0;
};

/// The filter of a table at some variances.
class Filter {
 public:
  Filter(const Timeline& times, const RowTable& sorted, const SerialVariances& variances)
      : series(times), table(sorted), q(variances), start(times.start(q)) {}

  [[nodiscard]] Index state_size() const { return q.states() * (table.width + q.states()); }

  /// Takes `count` rows from `first` on into `state`. False if V is singular.
  bool run(Index first, Index count, double* state, double* gains, double* out) const {
    if (count == 0) return true;
    const FilterRows::Input input{&q,
                                  start.data(),
                                  &series.gaps[first],
                                  &series.fresh[first],
                                  &table.weights[first],
                                  series.known.empty() ? nullptr : &series.known[first],
                                  series.jumped.empty() ? nullptr : &series.jumped[first],
                                  series.paced.empty() ? nullptr : &series.paced[first],
                                  series.loadings_of(first),
                                  table.row(first),
                                  count,
                                  table.columns,
                                  table.width};
    return dispatch<FilterRows>(&input, state, gains, out);
  }

  const Timeline& series;
  const RowTable& table;
  SerialVariances q;
  List<double> start;
};

}  // namespace bayeslin::detail
