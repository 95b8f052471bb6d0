// A box under a Gaussian, rewritten as bounds on independent standard normals Z_0, Z_1, ..., each given those before
// it (Genz, 1992), and the shifts of their means that make the best importance sampler (Botev, 2017).
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "bayeslin/detail/box/truncated_normal.hpp"
#include "bayeslin/detail/core/reals.hpp"

namespace bayeslin::detail {

/// Stage k lists events Z_k + normal . (Z_0, ..., Z_k-1) in span: one, and more if the covariance is singular.
using Stages = List<List<Slab<double>>>;

/// Orthogonalises unit normals, taking next the slab that is least likely when the earlier variables are at their
/// means (Gibson, Glasbey and Elston, 1994). A slab with no more than `negligible` left of its normal joins that stage.
inline Stages separate(const List<Slab<Real>>& slabs, Real negligible) {
  struct Pending {
    Slab<Real> rest;
    List<Real> parts;
    Real length;  // of rest.normal
  };
  List<Pending> pending;
  pending.reserve(slabs.size());
  for (const Slab<Real>& slab : slabs) pending.push_back({slab, {}, 1});
  List<Real> means;
  const auto law = [&](const Pending& p) {
    return TruncatedNormal<Real>(p.rest.span.minus(inner(p.parts, means)).over(p.length));
  };

  Stages stages;
  while (!pending.empty()) {
    std::iter_swap(pending.begin(), std::min_element(pending.begin(), pending.end(), [&](auto& a, auto& b) {
                     return law(a).log_mass() < law(b).log_mass();
                   }));
    means.push_back(std::clamp(law(pending[0]).mean(), -normal_horizon, normal_horizon));
    List<Real> axis = pending[0].rest.normal;
    for (Real& entry : axis) entry /= pending[0].length;

    stages.emplace_back();
    List<Pending> later;
    for (Pending& p : pending) {
      const Real part = project_out(p.rest.normal, axis);
      p.length = std::sqrt(inner(p.rest.normal, p.rest.normal));
      if (p.length > negligible && !stages.back().empty()) {
        p.parts.push_back(part);
        later.push_back(std::move(p));
        continue;
      }
      const Span<Real> span = p.rest.span.over(part);
      Slab<double> slab{
          {}, {static_cast<double>(span.lower), static_cast<double>(span.upper), static_cast<double>(span.width)}};
      for (const Real earlier : p.parts) slab.normal.push_back(static_cast<double>(earlier / part));
      stages.back().push_back(std::move(slab));
    }
    pending = std::move(later);
  }
  return stages;
}

/// Z_k is drawn with mean `shifts[k]`. Any shifts give an unbiased estimate; good ones give nearly equal weights.
struct Tilt {
  List<double> shifts;
  double log_bound;  // No weight is larger.
};

/// Finds the shifts that minimise the largest weight, for the first slab of each stage. With their normals as the rows
/// of N, the shifts are N' m, where m_k is the mean of a standard normal in span_k - (C m)_k and C = N N' + N + N'.
class TiltSearch {
 public:
  explicit TiltSearch(const Stages& stages) : stages_(stages), n_(stages.size()), c_(n_, Reals(n_)) {
    for (Index i = 0; i < n_; ++i) {
      for (Index j = 0; j <= i; ++j) {
        Real sum = j < i ? normal(i)[j] : 0;
        for (Index k = 0; k < j; ++k) sum += Real{normal(i)[k]} * normal(j)[k];
        c_[i][j] = c_[j][i] = sum;
      }
    }
  }

  /// By Newton's method, halving any step that does not lower the residual. If that fails, nothing is shifted.
  [[nodiscard]] Tilt run() const {
    Point now = at(Reals(n_));
    for (int i = 0; i < 60 && now.misfit > solved; ++i) {
      const Reals step = newton_step(now);
      Point next = now;
      for (int halvings = 0; halvings < 40; ++halvings) {
        for (Index k = 0; k < n_; ++k) next.m[k] = now.m[k] + std::ldexp(step[k], -halvings);
        next = at(next.m);
        if (is_finite(next.misfit) && next.misfit < now.misfit) break;
      }
      if (!is_finite(next.misfit) || next.misfit >= now.misfit) break;
      now = std::move(next);
    }
    Tilt tilt{List<double>(n_), TruncatedNormal<double>(stages_[0][0].span).log_mass()};
    if (!is_finite(now.misfit) || now.misfit > solved) return tilt;
    Real log_bound = now.log_mass;
    for (Index j = 0; j < n_; ++j) {
      Real shift = 0;
      for (Index k = j + 1; k < n_; ++k) shift += normal(k)[j] * now.m[k];
      tilt.shifts[j] = static_cast<double>(shift);
      log_bound -= shift * (shift / 2 + now.m[j]);
    }
    tilt.log_bound = static_cast<double>(log_bound);
    return tilt;
  }

 private:
  using Reals = List<Real>;
  static constexpr Real solved = 1e-8L;

  struct Point {
    Reals m;
    Reals residuals;
    Reals variances;
    Real misfit;  // the squared residuals, each scaled by its effect on the shifts
    Real log_mass;
  };

  [[nodiscard]] const List<double>& normal(Index k) const { return stages_[k][0].normal; }

  [[nodiscard]] Point at(const Reals& m) const {
    Point point{m, Reals(n_), Reals(n_), 0, 0};
    for (Index k = 0; k < n_; ++k) {
      const Span<double>& span = stages_[k][0].span;
      const TruncatedNormal<Real> law(Span<Real>{span.lower, span.upper, span.width}.minus(inner(c_[k], m)));
      point.residuals[k] = law.mean() - m[k];
      point.variances[k] = law.variance();
      point.misfit += square(point.residuals[k]) * (1 + c_[k][k]);
      point.log_mass += law.log_mass();
    }
    return point;
  }

  /// Solves (I + diag(1 - variances) C) step = residuals: a definite matrix with scaled rows, so no pivoting is needed.
  [[nodiscard]] Reals newton_step(const Point& point) const {
    List<Reals> a = c_;
    Reals step = point.residuals;
    for (Index i = 0; i < n_; ++i) {
      for (Real& entry : a[i]) entry *= 1 - point.variances[i];
      a[i][i] += 1;
      for (Index k = 0; k < i; ++k) {
        const Real factor = a[i][k] / a[k][k];
        for (Index j = k + 1; j < n_; ++j) a[i][j] -= factor * a[k][j];
        step[i] -= factor * step[k];
      }
    }
    for (Index i = n_; i-- > 0;) {
      for (Index j = i + 1; j < n_; ++j) step[i] -= a[i][j] * step[j];
      step[i] /= a[i][i];
    }
    return step;
  }

  const Stages& stages_;
  Index n_;
  List<Reals> c_;
};

}  // namespace bayeslin::detail
