// The Kalman filter and smoother of serial noise. The gains depend on the times alone, so one set serves every column.
//
// The state is (e, l, s): noise whose correlation decays exponentially, a level, and its slope. The level and the slope
// each take random steps. A row observes e + l, with white noise. The notation is that of Durbin and Koopman (2012).
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>

#include "bayeslin/detail/kernels/elementary.hpp"
#include "bayeslin/detail/noise/table.hpp"

namespace bayeslin::detail {

/// The variances of the terms, and the time in which a correlation falls to 1 / e.
struct SerialVariances {
  double white = 0;
  double exponential = 0;
  double walk = 0;  // In a unit of time. So is the next.
  double slope_walk = 0;
  double time_scale = 1;
};

/// A symmetric matrix on the state.
struct StateMatrix {
  double ee = 0, el = 0, es = 0, ll = 0, ls = 0, ss = 0;

  [[nodiscard]] std::array<double, 3> times(const std::array<double, 3>& v) const {
    return {ee * v[0] + el * v[1] + es * v[2], el * v[0] + ll * v[1] + ls * v[2], es * v[0] + ls * v[1] + ss * v[2]};
  }

  /// The covariance after a `gap` over which e falls by the factor `decay`.
  BAYESLIN_INLINE void advance(const SerialVariances& q, double gap, double decay) {
    const double turn = q.slope_walk * gap;
    ee = decay * decay * ee + q.exponential * ((1 - decay) * (1 + decay));
    el = decay * (el + gap * es);
    es = decay * es;
    ll = ll + gap * (2 * ls + gap * (ss + turn * (1.0 / 3)) + q.walk);
    ls = ls + gap * (ss + turn / 2);
    ss = ss + turn;
  }
};

/// How the filter takes one row.
struct Gain {
  double gap;
  double decay;
  double e, l, s;    // The share of the innovation that goes to each part of the state.
  double precision;  // That of the innovation.
};

/// The state of every column, and its covariance, after some rows.
struct Filtered {
  List<double> means;  // e for each column, then l, then s.
  StateMatrix covariance;
};

/// Takes up to `block_rows` rows into a `Filtered`, and writes their gains and their standardised innovations.
struct FilterRows {
  struct Input {
    SerialVariances q;
    const double* gaps;  // Before each row. They can be read up to a whole pack.
    const double* weights;
    const double* values;
    Index count;
    Index columns;
    Index width;  // The same with their padding.
  };

  /// @return false if an innovation has no variance.
  template <class Path>
  BAYESLIN_INLINE static bool run(const Input* input, Filtered* state, Gain* gains, double* out) {
    using P = PackOf<Path>;
    const Input in = *input;
    std::array<double, block_rows> space;
    double* decays = space.data();
    for (Index i = 0; i < in.count; i += P::lanes)
      exp(P::load(in.gaps + i) * P::all(-1 / in.q.time_scale)).store(decays + i);
    StateMatrix p = state->covariance;
    double* means = state->means.data();
    for (Index i = 0; i < in.count; ++i) {
      p.advance(in.q, in.gaps[i], decays[i]);
      const double e = p.ee + p.el;
      const double l = p.el + p.ll;
      const double s = p.es + p.ls;
      const double variance = e + (l + in.q.white / in.weights[i]);
      if (variance <= 1e-13 * (p.ee + p.ll) || variance < 1e-100) return false;
      const double f = 1 / variance;
      const Gain g{in.gaps[i], decays[i], e * f, l * f, s * f, f};
      gains[i] = g;
      p = {p.ee - e * e * f, p.el - e * l * f, p.es - e * s * f, p.ll - l * l * f, p.ls - l * s * f, p.ss - s * s * f};
      // The columns keep the processor busy while the next gain waits on this one.
      const P root = sqrt(P::all(f));
      for (Index j = 0; j < in.columns; j += P::lanes) {
        const P slope = P::load(means + 2 * in.width + j);
        const P level = mul_add(P::all(g.gap), slope, P::load(means + in.width + j));
        const P lingering = P::load(means + j) * P::all(g.decay);
        const P innovation = P::load(in.values + i * in.width + j) - level - lingering;
        (innovation * root).store(out + i * in.width + j);
        mul_add(P::all(g.e), innovation, lingering).store(means + j);
        mul_add(P::all(g.l), innovation, level).store(means + in.width + j);
        mul_add(P::all(g.s), innovation, slope).store(means + 2 * in.width + j);
      }
    }
    state->covariance = p;
    // A constant's innovations die away, and subnormal numbers are slow.
    for (double& mean : state->means) mean = std::abs(mean) < 0x1p-1000 ? 0 : mean;
    return true;
  }
};

/// Rows in order of time. Time is counted in units of `span`.
class Timeline {
 public:
  /// `table` is sorted, and has two times or more.
  Timeline(Table sorted, double unit) : table(std::move(sorted)), span(unit), gaps_(table.size() + wide_granule) {
    double steps = 0;
    for (Index i = 1; i < table.size(); ++i) {
      gaps_[i] = between(table.keys[i - 1], table.keys[i]);
      steps += gaps_[i] > 0 ? 1 : 0;
    }
    step = 1 / steps;
  }

  /// The range of sorted `times`; or that of the middle ones, if a few strays would stretch it tenfold.
  static double span_of(const List<double>& times) {
    const Index strays = std::max<Index>(1, times.size() / 50);
    const double middle = times.size() >= 8 ? times[times.size() - 1 - strays] - times[strays] : 0;
    const double whole = times.back() - times[0];
    return middle > 0 && 10 * middle < whole ? middle : whole;
  }

  /// The lower quartile of the gaps between distinct times, which is the step within bursts if the rows come in those.
  [[nodiscard]] double short_gap() const {
    List<double> gaps;
    std::copy_if(gaps_.begin(), gaps_.end(), std::back_inserter(gaps), [](double gap) { return gap > 0; });
    std::nth_element(gaps.begin(), gaps.begin() + gaps.size() / 4, gaps.end());
    return gaps[gaps.size() / 4];
  }

  [[nodiscard]] double between(double from, double to) const { return (to - from) / span; }

  /// At the first time. The walks have taken one step by then, so that no row is free of noise.
  [[nodiscard]] Filtered start(const SerialVariances& q) const {
    const double turn = q.slope_walk * step;
    return {List<double>(3 * table.width), {q.exponential, 0, 0, step * (q.walk + turn * step / 3), 0, turn}};
  }

  /// Filters `count` rows from `first` on. False if V is singular.
  bool filter(const SerialVariances& q, Index first, Index count, Filtered& state, Gain* gains, double* out) const {
    const FilterRows::Input input{
        q, &gaps_[first], &table.weights[first], table.row(first), count, table.columns, table.width};
    return count == 0 || dispatch<FilterRows>(&input, &state, gains, out);
  }

  /// Filters all the rows, so many at a time, and calls `use(first, count, gains, innovations, state after them)`.
  template <class Use>
  bool run(const SerialVariances& q, Index at_a_time, const Use& use) const {
    Filtered state = start(q);
    List<Gain> gains(at_a_time);
    List<double> out(at_a_time * table.width);
    for (Index first = 0; first < table.size(); first += at_a_time) {
      const Index count = (std::min)(at_a_time, table.size() - first);
      if (!filter(q, first, count, state, gains.data(), out.data())) return false;
      use(first, count, gains.data(), out.data(), state);
    }
    return true;
  }

  Table table;
  double span;
  double step = 0;  // The mean gap between distinct times.

 private:
  List<double> gaps_;
};

/// The noise at any time, given all the rows. It keeps the filter and the smoother at every 32nd row, and runs them
/// from there.
class Smoother {
 public:
  /// Unless `everywhere`, it serves only from the last time on.
  Smoother(const Timeline& series, const SerialVariances& q, bool everywhere)
      : series_(series), q_(q), width_(series.table.width) {
    filtered_.push_back(series.start(q));
    series.run(q, everywhere ? stretch : block_rows,
               [&](Index first, Index count, const Gain*, const double*, const Filtered& state) {
                 if (everywhere || first + count == series.table.size()) filtered_.push_back(state);
               });
    if (!everywhere) return;
    later_ = List<Later>(filtered_.size(), {List<double>(3 * width_), {}});
    for (Index k = filtered_.size() - 2; k >= 0; --k) later_[k] = from_row(k * stretch, filtered_[k]);
  }

  /// Takes the expected noise at `time` from each column of `row`, and returns its variance.
  double explain(double time, double* row) const {
    const List<double>& times = series_.table.keys;
    if (time >= times.back()) {
      const StateMatrix p = carry(filtered_.back(), series_.between(times.back(), time), row);
      return (std::max)(p.ee + 2 * p.el + p.ll, 0.0);
    }
    const Index next = std::upper_bound(times.begin(), times.end(), time) - times.begin();
    Filtered before = filtered_[next / stretch];
    std::array<Gain, stretch> gains{};
    List<double> out(stretch * width_);
    series_.filter(q_, next / stretch * stretch, next % stretch, before, gains.data(), out.data());
    const double gap = series_.between(time, times[next]);
    const double decay = std::exp(-gap / q_.time_scale);
    StateMatrix p = before.covariance;
    std::array<double, 3> c{decay * p.ee, p.ll, -gap * p.ss};  // The covariance with the state at the next row.
    if (next == 0) {  // The walks go back from the first time as they go on from it.
      p.advance(q_, gap, decay);
    } else {
      p = carry(before, series_.between(times[next - 1], time), row);
      c = {decay * (p.ee + p.el), p.el + p.ll + gap * (p.es + p.ls), p.es + p.ls};
    }
    const Later later = from_row(next, std::move(before), false);
    for (Index j = 0; j < width_; ++j)
      row[j] -= c[0] * later.r[j] + c[1] * later.r[width_ + j] + c[2] * later.r[2 * width_ + j];
    return (std::max)(p.ee + 2 * p.el + p.ll - inner_of(c, later.n.times(c)), 0.0);
  }

 private:
  static constexpr Index stretch = 32;

  /// What some rows and all after them say of an earlier state: the score r of each column, and its variance N.
  struct Later {
    List<double> r;
    StateMatrix n;
  };

  static double inner_of(const std::array<double, 3>& a, const std::array<double, 3>& b) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
  }

  /// Carries `state` over a gap, takes what it then expects from `row`, and returns its covariance.
  StateMatrix carry(const Filtered& state, double gap, double* row) const {
    const double decay = std::exp(-gap / q_.time_scale);
    const double* means = state.means.data();
    for (Index j = 0; j < width_; ++j) row[j] -= decay * means[j] + means[width_ + j] + gap * means[2 * width_ + j];
    StateMatrix p = state.covariance;
    p.advance(q_, gap, decay);
    return p;
  }

  /// What the rows from `first` on say of the state at that row, or at the row before it. `state` is the filter's
  /// there.
  [[nodiscard]] Later from_row(Index first, Filtered state, bool at_row_before = true) const {
    const Index count = (std::min)((first / stretch + 1) * stretch, series_.table.size()) - first;
    std::array<Gain, stretch> gains{};
    List<double> innovations(stretch * width_);
    series_.filter(q_, first, count, state, gains.data(), innovations.data());
    Later later = later_[first / stretch + 1];
    StateMatrix& n = later.n;
    double* e = later.r.data();
    double* l = e + width_;
    double* s = l + width_;
    for (Index i = count - 1; i >= 0; --i) {
      const Gain& g = gains.data()[i];
      const double root = std::sqrt(g.precision);
      for (Index j = 0; j < width_; ++j) {  // r = H v / F + (I - K H')' r
        const double surprise = innovations[i * width_ + j] * root - (g.e * e[j] + g.l * l[j] + g.s * s[j]);
        e[j] += surprise;
        l[j] += surprise;
      }
      const std::array<double, 3> k = n.times({g.e, g.l, g.s});
      const double own = g.precision + inner_of(k, {g.e, g.l, g.s});
      n = {n.ee - 2 * k[0] + own, n.el - k[0] - k[1] + own, n.es - k[2], n.ll - 2 * k[1] + own, n.ls - k[2], n.ss};
      if (i == 0 && !at_row_before) break;
      for (Index j = 0; j < width_; ++j) {  // Back over the gap: r = T'r, and N = T'N T.
        e[j] *= g.decay;
        s[j] += g.gap * l[j];
      }
      n = {square(g.decay) * n.ee,
           g.decay * n.el,
           g.decay * (n.es + g.gap * n.el),
           n.ll,
           n.ls + g.gap * n.ll,
           n.ss + g.gap * (2 * n.ls + g.gap * n.ll)};
    }
    return later;
  }

  const Timeline& series_;
  SerialVariances q_;
  Index width_;
  List<Filtered> filtered_;  // Before each stretch, and after the last.
  List<Later> later_;        // At the same places.
};

}  // namespace bayeslin::detail
