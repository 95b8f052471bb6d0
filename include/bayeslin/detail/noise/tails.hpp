// The scale s and the degrees of freedom nu that suit some residuals r best.
//
// With q = r^2 / (nu s^2), a row has the density c(nu) / s (1 + q)^(-(nu + 1) / 2). The sums over the rows depend on
// a = log(nu s^2) alone, so the search is over a, with the best nu at each. The p fitted coefficients add p log s,
// which keeps them from making s too small.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>

#include "bayeslin/detail/kernels/block.hpp"
#include "bayeslin/detail/kernels/dispatch.hpp"
#include "bayeslin/detail/kernels/elementary.hpp"
#include "bayeslin/detail/search/climb.hpp"
#include "bayeslin/detail/special/log_gamma.hpp"

namespace bayeslin::detail {

struct TailSums {
  Real logs = 0;    // Of 1 + q.
  Real shares = 0;  // Of q / (1 + q).

  /// `r` is padded with zeros.
  template <class Path>
  BAYESLIN_INLINE static TailSums run(const double* r, Index count, double scale) {
    using P = PackOf<Path>;
    TailSums sums;
    for (Index first = 0; first < count; first += block_rows) {
      P logs{};
      P shares{};
      for (Index i = first; i < (std::min)(first + block_rows, count); i += P::lanes) {
        const P q = capped_square(P::load(r + i) * P::all(scale));
        logs = logs + log_of_normal(q + P::all(1));
        shares = shares + q / (q + P::all(1));
      }
      sums.logs += sum_of_lanes(logs);
      sums.shares += sum_of_lanes(shares);
    }
    return sums;
  }

  /// A row that lies further out than 1e100 weighs nothing anyway.
  template <class P>
  BAYESLIN_INLINE static P capped_square(const P& z) {
    const P capped = if_negative(abs(z) - P::all(1e100), z, P::all(1e100));
    return capped * capped;
  }
};

/// Near 1 up to `reach`, and then falling fast enough that no distance gives a row any pull.
inline double fading(double distance, double reach) {
  return distance <= 1e-8 * reach || distance == 0
             ? 1
             : 1 / square(1 + square(distance < 1e50 * reach ? distance / reach : 1e50));
}

struct Tails {
  static constexpr double blunder = 6;  // In scales.
  static constexpr Real far_out = 20;   // In scales.

  Real dof = 4;
  Real scale = 1;
  Real reach = 0;  // If it is not 0, rows that lie further out than so many scales are `fading`.

  /// The weight (nu + 1) / (nu + r^2 / s^2), which is the expected precision of a row, of each of `residuals`.
  [[nodiscard]] List<double> weights(const List<double>& residuals) const {
    List<double> result(residuals.size());
    dispatch<Weights>(residuals.data(), residuals.size(), static_cast<double>(1 / scale), static_cast<double>(dof),
                      result.data());
    for (Index i = 0; reach > 0 && i < result.size(); ++i)
      result[i] = (std::max)(result[i] * fading(residuals[i], static_cast<double>(reach * scale)), 1e-250);
    return result;
  }

  /// How much less a row says of the coefficients than a Gaussian one of variance s^2.
  [[nodiscard]] Real information() const { return (dof + 1) / (dof + 3); }

  /// The variance of the coefficients as the residuals show it (Huber, 1981), over that by the expected information.
  /// With psi the pull of a row, it is sum psi^2 times the sum of the weights, over (sum psi')^2. A few made-up rows
  /// that follow the model keep it steady.
  [[nodiscard]] Real inflation(const List<double>& residuals, Real count, Real parameters) const {
    constexpr Real steadying = 8;
    const Real absent = (static_cast<Real>(residuals.size()) - count) * (dof + 1) / dof;
    Real pulls = 0;
    Real weights = steadying - absent;
    Real slopes = steadying * information() - absent;
    for (const double residual : residuals) {
      const Real squared = square(std::min<Real>(residual / scale, 1e100L));
      const Real weight = (dof + 1) / (dof + squared);
      pulls += weight * squared * weight;
      weights += weight;
      slopes += weight * (dof - squared) / (dof + squared);
    }
    pulls = pulls * count / (count - parameters) + steadying * information();
    return pulls * weights / square((std::max)(slopes, weights / 4)) * information();
  }

 private:
  struct Weights {
    template <class Path>
    BAYESLIN_INLINE static void run(const double* r, Index count, double scale, double dof, double* out) {
      using P = PackOf<Path>;
      for (Index i = 0; i < count; i += P::lanes)
        (P::all(dof + 1) / (P::all(dof) + TailSums::capped_square(P::load(r + i) * P::all(scale)))).store(out + i);
    }
  };
};

class TailSearch {
 public:
  static constexpr Real least_dof = 1;
  static constexpr Real most_dof = 1000;

  /// @param residuals padded with zeros, which rows of weight 0 have too.
  /// @param given_dof 0 to learn them.
  /// @param with_prior whether nu has the prior Gamma(2, 0.1) of Juarez and Steel (2010).
  TailSearch(const List<double>& residuals, Real count, Real parameters, Real given_dof, bool with_prior)
      : residuals_(residuals),
        count_(count),
        parameters_(parameters),
        given_dof_(given_dof),
        with_prior_(with_prior && given_dof == 0) {}

  /// Climbs from `tails`, to a scale that is at least about `least_scale`.
  void improve(Tails& tails, Real least_scale) {
    const auto profile = [this](const Reals& a, bool /*with_slopes*/) {
      move_to(a[0]);
      const Real slope = ((dof_ + 1) * sums_.shares - count_ + parameters_) / 2;
      // The expected curvature. Where nu is learned, it takes up much of a change in a.
      const Real curvature = count_ * (given_dof_ > 0 ? dof_ / (dof_ + 3) / 2 : 1.5L / square(dof_ + 2));
      return std::optional(Height{height(log_dof_), Reals(1, slope), Reals(1, curvature)});
    };
    const Real lowest = 2 * std::log(least_scale);
    const Real start = (std::max)(lowest, std::log(tails.dof * square(tails.scale)));
    Summit top{Reals(1, start), profile(Reals(1, start), false)->value, false};
    Landscape(profile, List<Parameter>(1, {start, lowest, start + 1000})).climb(top);
    move_to(top.t[0]);
    tails.dof = dof_;
    tails.scale = std::sqrt(std::exp(a_) / dof_);
  }

  /// What to put in place of the sum of the log weights, so that the evidence of a Gaussian fit under `Tails::weights`
  /// becomes Laplace's approximation to that under Student noise.
  [[nodiscard]] Real excess(bool averaged) {
    Real sum = 2 * count_ * (log_gamma_ratio(dof_ / 2, 0.5L) - std::log(dof_ / 2) / 2) +
               (dof_ + 1) * (sums_.shares - sums_.logs) - parameters_ * std::log(Tails{dof_}.information());
    if (!averaged) return sum;
    sum -= std::log(dof_ / (dof_ + 3));  // The scale is less well known than a Gaussian's.
    if (!with_prior_) return sum;
    // The curvature in (a, log nu) has the determinant `bend` times `across`. That of the scale is counted already.
    constexpr Real step = 0.1L;
    const Real centre = a_;
    const Real top = height(log_dof_);
    const Real bend = (2 * top - height(log_dof_ + step) - height(log_dof_ - step)) / square(step);
    const Real prior = log_prior(log_dof_);
    Real across = 2 * top;
    for (const Real way : {-step, step}) {
      move_to(centre + way);
      across -= height(log_dof_);
    }
    move_to(centre);
    const Real of_scale = count_ * dof_ / (dof_ + 3) / 2;
    return sum + 2 * prior + log_two_pi<Real> - std::log(std::max<Real>(1, bend * across / square(step) / of_scale));
  }

  /// The log posterior at the latest a, for comparing two fits.
  [[nodiscard]] Real height() const { return height(log_dof_); }

 private:
  /// That of log nu.
  [[nodiscard]] Real log_prior(Real log_dof) const {
    return with_prior_ ? 2 * (log_dof - std::log(10.0L)) - std::exp(log_dof) / 10 : 0;
  }

  [[nodiscard]] Real height(Real log_dof) const {
    const Real nu = std::exp(log_dof);
    return count_ * (log_gamma_ratio(nu / 2, 0.5L) - a_ / 2) + parameters_ * (a_ - log_dof) / 2 -
           (nu + 1) / 2 * sums_.logs + log_prior(log_dof);
  }

  /// That of `height`, in log nu.
  [[nodiscard]] Real slope(double nu) const {
    return nu / 2 * (count_ * digamma_half_step(nu / 2) - sums_.logs) - parameters_ / 2 +
           (with_prior_ ? 2 - nu / 10 : 0);
  }

  /// Sums the rows at `a`, and finds the best nu there by bisecting on the slope.
  void move_to(Real a) {
    if (dof_ > 0 && a == a_) return;
    a_ = a;
    sums_ = dispatch<TailSums>(residuals_.data(), residuals_.size(), static_cast<double>(std::exp(-a / 2)));
    Real low = std::log(given_dof_ > 0 ? given_dof_ : least_dof);
    Real high = given_dof_ > 0 ? low : std::log(most_dof);
    while (high - low > 1e-10L) {
      const Real middle = (low + high) / 2;
      (slope(std::exp(static_cast<double>(middle))) > 0 ? low : high) = middle;
    }
    log_dof_ = low;
    dof_ = given_dof_ > 0 ? given_dof_ : std::exp(low);
  }

  const List<double>& residuals_;
  Real count_;
  Real parameters_;
  Real given_dof_;
  bool with_prior_;
  Real a_ = 0;
  Real dof_ = 0;
  Real log_dof_ = 0;
  TailSums sums_;
};

}  // namespace bayeslin::detail
