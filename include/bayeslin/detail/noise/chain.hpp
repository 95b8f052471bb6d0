// How the noise of a series varies together at several times, once the rows are known.
//
// For places s <= t in order of time, the covariance is d_t' F_t ... F_(s+1) c_s, where c and d are vectors on the
// state and F carries one from each place to the next. So the variance of a sum, and a draw, take time in proportion to
// the places (Foreman-Mackey and others, 2017).
#pragma once

#include <algorithm>
#include <cmath>

#include "bayeslin/detail/noise/transition.hpp"

namespace bayeslin::detail {

class SeriesChain {
 public:
  /// @param carry F, which is 0 if the place before is in another series.
  void add(Index place, Index states, const StateVector& c, const StateVector& d, const double* carry) {
    n_ = states;
    places_.push_back(place);
    numbers_.append(c.begin(), c.begin() + n_);
    numbers_.append(d.begin(), d.begin() + n_);
    numbers_.append(carry, carry + n_ * n_);
  }

  [[nodiscard]] Index size() const { return places_.size(); }

  [[nodiscard]] double variance_of_sum() const {
    StateVector earlier{};
    double sum = 0;
    for (Index k = 0; k < size(); ++k) {
      earlier = times(carry(k), earlier, n_);
      sum += inner(d(k), c(k), n_) + 2 * inner(d(k), earlier.data(), n_);
      for (Index a = 0; a < n_; ++a) earlier[a] += c(k)[a];
    }
    return (std::max)(sum, 0.0);
  }

  /// Cholesky's method, which `draw` needs. Each c becomes the effect on the state of its place's own source.
  void factor() {
    List<double> explained(n_ * n_);
    List<double> half(n_ * n_);
    for (Index k = 0; k < size(); ++k) {
      for (Index e = 0; e < n_ * n_; ++e) half[e] = inner(carry(k) + e / n_ * n_, &explained[e % n_ * n_], n_);
      for (Index e = 0; e < n_ * n_; ++e) explained[e] = inner(&half[e / n_ * n_], carry(k) + e % n_ * n_, n_);
      double* own = &numbers_[k * n_ * (n_ + 2)];
      const double whole = inner(d(k), own, n_);
      for (Index a = 0; a < n_; ++a) own[a] -= inner(&explained[a * n_], d(k), n_);
      const double left = inner(d(k), own, n_);
      const double scale = left > 1e-13 * whole && left > 0 ? 1 / std::sqrt(left) : 0;
      for (Index a = 0; a < n_; ++a) own[a] *= scale;
      for (Index e = 0; e < n_ * n_; ++e) explained[e] += own[e / n_] * own[e % n_];
    }
  }

  /// Adds to each place of `out` its draw from these standard normals, one a place.
  void draw(const double* z, double* out) const {
    StateVector state{};
    for (Index k = 0; k < size(); ++k) {
      state = times(carry(k), state, n_);
      for (Index a = 0; a < n_; ++a) state[a] += c(k)[a] * z[k];
      out[places_[k]] += inner(d(k), state.data(), n_);
    }
  }

 private:
  [[nodiscard]] const double* c(Index k) const { return &numbers_[k * n_ * (n_ + 2)]; }
  [[nodiscard]] const double* d(Index k) const { return c(k) + n_; }
  [[nodiscard]] const double* carry(Index k) const { return c(k) + 2 * n_; }

  Index n_ = 0;
  List<Index> places_;
  List<double> numbers_;
};

}  // namespace bayeslin::detail
