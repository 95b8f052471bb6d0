// The noise of a series at any time, given all its rows.
//
// What some rows and all after them say of a state is laid out as a state is: the score r of each column, and then its
// variance N. The filter and the smoother are kept at every 32nd row, and a `Cursor` runs them from there.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "bayeslin/detail/core/lazy.hpp"
#include "bayeslin/detail/noise/kalman.hpp"

namespace bayeslin::detail {

class Smoother {
 public:
  explicit Smoother(Filter filter) : filter_(std::move(filter)), size_(filter_.state_size()) {
    List<double> state(size_);
    Scratch scratch(filter_);
    for (Index first = 0; first <= rows(); first += stretch) {
      filtered_.append(state.begin(), state.end());
      filter_.run(first, (std::min)(stretch, rows() - first), state.data(), scratch.gains.data(), scratch.out.data());
    }
  }

  /// Is given a row's place, that row of V^-1 times the table, the diagonal entry of V^-1, and r and N at the row.
  using Visit = FunctionRef<void(Index, const double*, double, const double*)>;

  /// From the last row to the first. Returns r and N just before each stretch.
  [[nodiscard]] List<double> run_backward(Visit visit) const {
    List<double> kept(filtered_.size() + size_);
    Scratch scratch(filter_);
    for (Index k = rows() / stretch; k >= 0; --k) {
      List<double> state(&filtered_[k * size_], &filtered_[k * size_] + size_);
      filter_.run(k * stretch, count_in(k), state.data(), scratch.gains.data(), scratch.out.data());
      std::copy_n(&kept[(k + 1) * size_], size_, &kept[k * size_]);
      smooth(k, scratch, &kept[k * size_], visit);
    }
    return kept;
  }

  class Cursor;

 private:
  static constexpr Index stretch = 32;

  /// The gains and the innovations of a stretch.
  struct Scratch {
    explicit Scratch(const Filter& filter)
        : gains(stretch * (filter.q.states() + 1)), out(stretch * filter.table.width) {}
    List<double> gains;
    List<double> out;
  };

  [[nodiscard]] Index rows() const { return filter_.table.size(); }
  [[nodiscard]] Index count_in(Index k) const { return (std::min)(stretch, rows() - k * stretch); }

  /// Takes r and N from the end of stretch k to its start.
  void smooth(Index k, const Scratch& scratch, double* r, Visit visit) const {
    const Index n = filter_.q.states();
    const Index width = filter_.table.width;
    double* variance = r + n * width;
    List<double> surprise(width);
    for (Index i = count_in(k) - 1; i >= 0; --i) {
      const Index row = k * stretch + i;
      StateVector h;
      observed(filter_.q, filter_.series.loadings_of(row), h);
      StateVector gain;
      std::copy_n(&scratch.gains[i * (n + 1)], n, gain.data());
      const double precision = scratch.gains[i * (n + 1) + n];
      const double root = std::sqrt(precision);
      for (Index j = 0; j < filter_.table.columns; ++j) {  // r = H v / F + (I - K H')' r
        surprise[j] = scratch.out[i * width + j] * root;
        for (Index a = 0; a < n; ++a) surprise[j] -= gain[a] * r[a * width + j];
        for (Index a = 0; a < n; ++a) r[a * width + j] += h[a] * surprise[j];
      }
      const StateVector pull = times(variance, gain, n);
      const double own = precision + inner(pull.data(), gain.data(), n);
      for (Index a = 0; a < n; ++a) {
        for (Index b = 0; b < n; ++b) variance[a * n + b] += h[a] * (own * h[b] - pull[b]) - pull[a] * h[b];
      }
      visit(row, surprise.data(), own, r);
      const Transition back = Transition(filter_.q, filter_.series.gaps[row]).transposed();
      for (Index j = 0; j < filter_.table.columns; ++j) back.apply(r + j, width);
      back.transform(variance);
      if (filter_.series.fresh[row] != 0) std::fill_n(r, size_, 0.0);
    }
  }

  Filter filter_;
  Index size_;             // Of a state.
  List<double> filtered_;  // Before each stretch.
  Lazy<List<double>> later_;
};

/// Answers at one time after another. It is quickest if they are in order.
///
/// Before the origin the state goes backward as it goes forward after it.
class Smoother::Cursor {
 public:
  explicit Cursor(const Smoother& of)
      : of_(of),
        q_(of.filter_.q),
        line_(of.filter_.series),
        n_(q_.states()),
        width_(of.filter_.table.width),
        scratch_(of.filter_),
        before_((stretch + 1) * of.size_),
        later_((stretch + 1) * of.size_),
        p_(n_ * n_) {}

  /// For the noise h'x at this time: takes its mean in each column from `row`, and sets the c and d of a `SeriesChain`.
  void explain(Index series, double time, const StateVector& h, double* row, StateVector& c, StateVector& d) {
    const auto [first, end] = line_.rows_of(series);
    const Index next = row_after(series, time);
    const double from = (std::max)(time, line_.origin);
    StateVector g = h;
    if (time < from) step_back(time, from).transposed().apply(g.data());
    const double pace = line_.paces.at(series, from);
    const Transition since(q_, line_.between(next > first ? time_of(next - 1) : line_.origin, from), pace);
    const double* state = next > first ? state_before(next) : nullptr;
    if (state != nullptr) {
      std::copy_n(state + n_ * width_, n_ * n_, p_.begin());
    } else {
      start_at(pace);
    }
    since.advance(p_.data());
    p_[n_ + 1] += line_.jumps.variance(series, next > first ? time_of(next - 1) : -infinity<double>(), from);
    c = times(p_.data(), g, n_);
    d = g;
    since.transposed().apply(g.data());
    if (state != nullptr) subtract(g, state, row);
    if (next < end) {
      const Transition onward(q_, line_.between(from, time_of(next)));
      const double* r = later_at(next);
      StateVector v = c;
      onward.apply(v.data());
      subtract(v, r, row);
      v = times(r + n_ * width_, v, n_);
      onward.transposed().apply(v.data());
      for (Index a = 0; a < n_; ++a) d[a] -= v[a];
    }
    if (time == from) return;
    const Transition back = step_back(time, from, line_.paces.at(series, time));
    d = times(p_.data(), d, n_);
    back.apply(d.data());
    for (Index a = 0; a < n_; ++a)
      d[a] += back.variance(a) * h[a] + (a == 1 || a == 2 ? back.covariance * h[3 - a] : 0);
    c = h;
  }

  /// Writes the F of a `SeriesChain`, between two times of one series.
  void carry(Index series, double from, double to, double* f) {
    for (Index e = 0; e < n_ * n_; ++e) f[e] = e % (n_ + 1) == 0 ? 1 : 0;
    const auto apply = [&](const Transition& step) {
      for (Index j = 0; j < n_; ++j) step.apply(f + j, n_);
    };
    Index i = row_after(series, from);
    if (from < line_.origin) {
      apply(step_back(from, (std::min)(to, line_.origin)).transposed());
      if (to < line_.origin) return;
      const double jumped = line_.jumps.variance(series, from, line_.origin);
      start_at(line_.paces.at(series, line_.origin));
      for (Index e = 0; e < n_ * n_; ++e) f[e] *= p_[e / n_ * (n_ + 1)] + (e / n_ == 1 ? jumped : 0);
      from = line_.origin;
    }
    for (const Index end = row_after(series, to); i < end; from = time_of(i++)) {
      apply(Transition(q_, line_.between(from, time_of(i))));
      state_before(i);
      const double* gain = &scratch_.gains[i % stretch * (n_ + 1)];
      StateVector h;
      observed(q_, line_.loadings_of(i), h);
      for (Index j = 0; j < n_; ++j) {
        double seen = 0;
        for (Index a = 0; a < n_; ++a) seen += h[a] * f[a * n_ + j];
        for (Index a = 0; a < n_; ++a) f[a * n_ + j] -= gain[a] * seen;
      }
    }
    apply(Transition(q_, line_.between(from, to)));
  }

 private:
  [[nodiscard]] double time_of(Index i) const { return of_.filter_.table.times[i]; }

  [[nodiscard]] Index row_after(Index series, double time) const {
    const auto [first, end] = line_.rows_of(series);
    const double* all = of_.filter_.table.times.data();
    return std::upper_bound(all + first, all + end, time) - all;
  }

  [[nodiscard]] Transition step_back(double early, double late, double pace = 1) const {
    return Transition(q_, line_.between(early, late), pace).reversed();
  }

  void start_at(double pace) { start_at_pace(of_.filter_.start.data(), n_, q_.moving(), pace, p_.data()); }

  void subtract(const StateVector& factors, const double* state, double* row) const {
    for (Index a = 0; a < n_; ++a) {
      for (Index j = 0; j < of_.filter_.table.columns; ++j) row[j] -= factors[a] * state[a * width_ + j];
    }
  }

  const double* state_before(Index row) {
    const Index size = of_.size_;
    if (const Index k = row / stretch; k != stretch_) {
      stretch_ = k;
      has_later_ = false;
      std::copy_n(&of_.filtered_[k * size], size, before_.begin());
      for (Index i = 0; i < of_.count_in(k); ++i) {
        double* state = std::copy_n(&before_[i * size], size, &before_[(i + 1) * size]) - size;
        of_.filter_.run(k * stretch + i, 1, state, &scratch_.gains[i * (n_ + 1)], &scratch_.out[i * width_]);
      }
    }
    return &before_[row % stretch * size];
  }

  const double* later_at(Index row) {
    const Index size = of_.size_;
    state_before(row);
    if (!std::exchange(has_later_, true)) {
      const auto ignore = [](Index /*i*/, const double* /*row*/, double /*own*/, const double* /*r*/) {};
      const List<double>& kept = of_.later_.get([&] { return of_.run_backward(ignore); });
      double* moving = std::copy_n(&kept[(stretch_ + 1) * size], size, &later_[stretch * size]) - size;
      of_.smooth(stretch_, scratch_, moving, [&](Index i, const double* /*row*/, double /*own*/, const double* r) {
        std::copy_n(r, size, &later_[i % stretch * size]);
      });
    }
    return &later_[row % stretch * size];
  }

  const Smoother& of_;
  const SerialVariances& q_;
  const Timeline& line_;
  Index n_;
  Index width_;
  Index stretch_ = -1;  // The one that the next four are of.
  Scratch scratch_;
  List<double> before_;
  List<double> later_;
  bool has_later_ = false;
  List<double> p_;
};

}  // namespace bayeslin::detail
