// The probability of a rectangle under two correlated standard normals, as integrals of positive functions: nothing
// cancels, so a far tail or a narrow rectangle keeps its relative accuracy.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "bayeslin/detail/box/truncated_normal.hpp"

namespace bayeslin::detail {

/// A number and an estimate of its absolute error.
struct Approximation {
  Real value;
  Real error;
};

/// The integral of f from `start` over `length`, by the 16-point Gauss-Legendre rule.
template <class Function>
Real gauss_legendre(const Function& f, Real start, Real length) {
  struct Node {
    Real x, weight;
  };
  static constexpr std::array<Node, 8> nodes{{
      {0.9894009349916499325962L, 0.02715245941175409485178L},
      {0.944575023073232576078L, 0.06225352393864789286284L},
      {0.8656312023878317438805L, 0.09515851168249278480993L},
      {0.7554044083550030338951L, 0.1246289712555338720525L},
      {0.6178762444026437484467L, 0.1495959888165767320815L},
      {0.4580167776572273863424L, 0.1691565193950025381893L},
      {0.2816035507792589132305L, 0.1826034150449235888668L},
      {0.09501250983763744018532L, 0.1894506104550684962854L},
  }};
  const Real half = length / 2;
  Real sum = 0;
  for (const Node& node : nodes) sum += node.weight * (f(start + half * (1 - node.x)) + f(start + half * (1 + node.x)));
  return half * sum;
}

/// The integral of a smooth, positive f with one peak over (0, length). The worst stretch is halved until all agree.
template <class Function>
Approximation integrate_peak(const Function& f, Real length) {
  struct Stretch {
    Real start, length, left, right, error;
  };
  const auto make_stretch = [&](Real start, Real size, Real whole) {
    const Real left = gauss_legendre(f, start, size / 2);
    const Real right = gauss_legendre(f, start + size / 2, size / 2);
    return Stretch{start, size, left, right, std::abs(left + right - whole)};
  };
  std::array<Stretch, 48> stretches{make_stretch(0, length, gauss_legendre(f, 0, length))};
  for (std::size_t count = 1;; ++count) {
    Approximation total{0, 0};
    std::size_t worst = 0;
    for (std::size_t i = 0; i < count; ++i) {
      total.value += stretches[i].left + stretches[i].right;
      total.error += stretches[i].error;
      if (stretches[i].error > stretches[worst].error) worst = i;
    }
    if (total.error <= 2 * epsilon<double> * total.value || count == stretches.size()) return total;
    const Stretch old = stretches[worst];
    stretches[worst] = make_stretch(old.start, old.length / 2, old.left);
    stretches[count] = make_stretch(old.start + old.length / 2, old.length / 2, old.right);
  }
}

/// P(T in `base`, Z in section(T, T - base.lower)) for independent standard normals.
template <class Section>
Approximation trapezoid_mass(const Span<Real>& base, const Section& section) {
  const Span<Real> seen = base.within(whole_line);
  if (seen.is_empty()) return {0, 0};
  const Real skipped = seen.lower - base.lower;
  const auto density = [&](Real u) {
    const Real t = seen.lower + u;
    return std::exp(normal_log_pdf(t)) * normal_mass<Real>(section(t, skipped + u));
  };
  return integrate_peak(density, seen.width);
}

/// P(X in x, Y in y), where Y = r X + s E with r >= 0, s > 0 and r^2 + s^2 = 1. In the plane of X and E this is a
/// parallelogram. It is swept along whichever axis gives its sides a slope of at most 1, so the integrand has no steps.
inline Approximation rectangle_mass(const Span<Real>& x, const Span<Real>& y, Real r, Real s) {
  if (r <= s) return trapezoid_mass(x, [&](Real t, Real) { return y.minus(r * t).over(s); });

  // Along E it is a triangle, a band and a triangle; the second triangle is mirrored, to start from its tip too.
  const Span<Real> left = y.minus(r * x.lower).over(s);  // the values of E on the side X = x.lower
  const Span<Real> right = y.minus(r * x.upper).over(s);
  const Span<Real> band{(std::min)(left.lower, right.upper), (std::max)(left.lower, right.upper),
                        std::abs(y.width - r * x.width) / s};
  const Real ramp = (std::min)(y.width, r * x.width) / s;
  const auto from_tip = [slope = s / r](Real tip) {
    return [=](Real, Real u) { return Span<Real>{tip - slope * u, tip, slope * u}; };
  };
  const Approximation first = trapezoid_mass({right.lower, band.lower, ramp}, from_tip(x.upper));
  const Approximation last = trapezoid_mass({-left.upper, -band.upper, ramp}, from_tip(-x.lower));
  const Approximation middle =
      trapezoid_mass(band, [&](Real e, Real) { return r * x.width <= y.width ? x : y.minus(s * e).over(r); });
  return {first.value + middle.value + last.value, first.error + middle.error + last.error};
}

/// The derivative of `rectangle_mass` in r: the density at the corners, with alternating signs (Plackett, 1954).
inline Real rectangle_slope(const Span<Real>& x, const Span<Real>& y, Real r, Real s) {
  const auto pdf = [&](Real a, Real b) { return std::exp(normal_log_pdf(a) + normal_log_pdf((b - r * a) / s)) / s; };
  return (pdf(x.upper, y.upper) - pdf(x.upper, y.lower)) - (pdf(x.lower, y.upper) - pdf(x.lower, y.lower));
}

}  // namespace bayeslin::detail
