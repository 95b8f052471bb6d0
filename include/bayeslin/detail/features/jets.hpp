// The features at a point that moves along a line, with their slopes, in long double. Each formula also says how far
// the point can move while its features stay smooth, which is what an integral needs.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <type_traits>
#include <utility>

#include "bayeslin/basis/bspline.hpp"
#include "bayeslin/basis/categorical.hpp"
#include "bayeslin/basis/fourier.hpp"
#include "bayeslin/basis/gaussian_radial.hpp"
#include "bayeslin/basis/multivariate_polynomial.hpp"
#include "bayeslin/basis/polynomial.hpp"
#include "bayeslin/basis/random_fourier.hpp"
#include "bayeslin/basis/sigmoid.hpp"
#include "bayeslin/detail/features/orthogonal.hpp"

namespace bayeslin::detail {

/// A value and its derivative.
struct Jet {
  Real value = 0;
  Real slope = 0;

  friend Jet operator+(Jet a, Jet b) { return {a.value + b.value, a.slope + b.slope}; }
  friend Jet operator*(Jet a, Jet b) { return {a.value * b.value, a.slope * b.value + a.value * b.slope}; }
  friend Jet operator*(Real a, Jet b) { return {a * b.value, a * b.slope}; }
};

/// An input, as where it started and how far it has come, so that a far start costs no digits.
struct Moving {
  Real start;
  Real moved = 0;
  Real slope = 0;

  [[nodiscard]] Jet less(Real origin) const { return {difference(start, origin) + moved, slope}; }
};

/// Over the next `reach` of the line, every feature is a polynomial of `degree` times something that turns by a radian
/// or two.
struct Smoothness {
  Real reach = (std::numeric_limits<Real>::max)();
  Index degree = 0;

  void within(Real distance, Real slope) {
    if (slope != 0) reach = (std::min)(reach, distance / std::abs(slope));
  }
};

inline void put_wave(Jet turns, Real amplitude, Jet* sine, Jet* cosine, Smoothness& smooth) {
  const SinCos<Pack<Real, 1>> wave = sin_cos_turns(Pack<Real, 1>{turns.value});
  const Real rate = 2 * pi<Real> * turns.slope;
  if (sine != nullptr) *sine = amplitude * Jet{wave.sin.v, rate * wave.cos.v};
  *cosine = amplitude * Jet{wave.cos.v, -rate * wave.sin.v};
  smooth.within(2, rate);
}

// One of these for each formula. The inputs of a polynomial are already less their origins.

inline void jets(const Powers& f, const Moving* x, Jet* out, Smoothness& smooth) {
  for (Index j = 0; j < f.outputs; ++j) out[j] = (j > 0 ? out[j - 1] : Jet{1}) * x->less(0);
  smooth.degree += f.outputs;
}

inline void jets(const Monomials& f, const Moving* x, Jet* out, Smoothness& smooth) {
  for (Index j = 0; j < f.outputs; ++j)
    out[j] = j < f.inputs ? x[j].less(0) : out[f.parents[j + 1] - 1] * out[f.factors[j + 1]];
  for (Index j = f.outputs; j > 0; j = f.parents[j]) ++smooth.degree;
}

template <class Family, class T>
void jets(const Recurrence<Family, T>& f, const Moving* x, Jet* out, Smoothness& smooth) {
  out[0] = 1 / Real{f.radius} * (x->less(f.middle) + Jet{-f.middle_lo});
  for (Index k = 1; k < f.outputs; ++k) {
    const Real carry = Family::carry(static_cast<Real>(k));
    out[k] = (1 + carry) * (out[0] * out[k - 1]) + -carry * (k > 1 ? out[k - 2] : Jet{1});
  }
  smooth.degree += f.outputs;
}

template <class T>
void jets(const Harmonics<T>& f, const Moving* x, Jet* out, Smoothness& smooth) {
  const Moving phase{std::fmod(x->start, Real{f.period}), x->moved, x->slope};
  for (Index k = 1; 2 * k <= f.outputs + 1; ++k) {
    const bool paired = 2 * k <= f.outputs;
    put_wave(static_cast<Real>(k) / f.period * phase.less(paired ? 0 : f.crest), 1, paired ? &out[2 * k - 2] : nullptr,
             &out[2 * k - (paired ? 1 : 2)], smooth);
  }
}

template <class T>
void jets(const PlaneWaves<T>& f, const Moving* x, Jet* out, Smoothness& smooth) {
  for (Index j = 0; 2 * j < f.outputs; ++j) {
    Jet sum;
    for (Index k = 0; k < f.inputs; ++k) sum = sum + f.draws[k + j * f.inputs] * x[k].less(0);
    put_wave(f.rate * sum, f.amplitude, &out[2 * j], &out[2 * j + 1], smooth);
  }
}

/// A bump or a step is level, to every digit, from this many widths away.
inline constexpr Real level_beyond = 48;

template <class Scalar>
void jets(const Bumps<Scalar>& f, const Moving* x, Jet* out, Smoothness& smooth) {
  for (Index j = 0; j < f.outputs; ++j) {
    Jet sum;
    Real speed = 0;
    for (Index k = 0; k < f.inputs; ++k) {
      const Jet u = f.inverse_width * x[k].less(f.centres[j + k * f.outputs]);
      sum = sum + u * u;
      speed += square(u.slope);
    }
    out[j] = std::exp(-sum.value / 2) * Jet{1, -sum.slope / 2};
    smooth.within(std::max<Real>(0.5L, std::sqrt(sum.value) - level_beyond), std::sqrt(speed));
  }
}

template <class Scalar>
void jets(const LogisticSteps<Scalar>& f, const Moving* x, Jet* out, Smoothness& smooth) {
  for (Index j = 0; j < f.outputs; ++j) {
    const Jet u = f.inverse_width * x->less(f.centres[j]);
    const Real tail = std::exp(-std::abs(u.value));
    out[j] = {(u.value < 0 ? tail : 1) / (1 + tail), u.slope * tail / square(1 + tail)};
    smooth.within(std::max<Real>(1, std::abs(u.value) - level_beyond), u.slope);
  }
}

/// At a knot it is the piece to the right that counts. The line must not move to the left.
template <class T>
void jets(const DeBoor<T>& f, const Moving* given, Jet* out, Smoothness& smooth) {
  const T* t = f.t;
  const Real span = Real{t[f.pieces]} - t[0];
  Jet x = given->less(t[0]);
  if (f.extension == Extension::periodic) x.value -= span * std::floor(x.value / span);
  const auto knot = [&](Index k) { return Real{t[k]} - t[0]; };
  const Real ahead = x.value + 1e-17L * span;  // A step that ends at a knot may fall short by its rounding.
  const Index next = std::upper_bound(t, t + f.pieces + 1, ahead, [&](Real a, T b) { return a < Real{b} - t[0]; }) - t;
  if (next <= f.pieces) smooth.within(knot(next) - x.value, x.slope);
  if (next > f.pieces && f.extension == Extension::periodic) smooth.within(knot(1) + span - x.value, x.slope);
  smooth.degree += f.degree;

  const bool levelled = f.extension == Extension::constant || f.extension == Extension::linear;
  const Real overshoot = levelled ? x.value - std::clamp<Real>(x.value, 0, span) : 0;
  x.value -= overshoot;
  const Index piece = std::clamp<Index>(next - 1, 0, f.pieces - 1);
  std::array<Jet, max_spline_degree + 1> space{Jet{1}};
  Jet* b = space.data();
  for (Index p = 1; p <= f.degree; ++p) {
    Jet carried;
    for (Index r = 0; r < p; ++r) {
      const Real left = knot(piece + 1 + r - p);
      const Real right = knot(piece + 1 + r);
      const Jet share = 1 / (right - left) * b[r];
      b[r] = Jet{right - x.value, -1} * share + carried;
      carried = Jet{x.value - left, 1} * share;
    }
    b[p] = carried;
  }
  const Real tilt = overshoot != 0 && f.extension == Extension::constant ? 0 : 1;
  for (Index r = 0; r <= f.degree; ++r)
    out[(piece + r) % f.outputs] = {b[r].value + tilt * overshoot * b[r].slope, tilt * x.slope * b[r].slope};
}

/// As formula.hpp describes a sink.
template <class Scalar>
class JetSink {
 public:
  using Value = Moving;
  using Number = Real;
  static constexpr bool quiet = false;

  JetSink(Where where, const double* origins) : where_(where), origins_(origins) {}

  [[nodiscard]] Where where() const { return where_; }
  [[nodiscard]] Index position() const { return features.size(); }
  void one() { features.push_back({1}); }
  [[nodiscard]] Moving feature(Index j) const { return {features[j].value, 0, features[j].slope}; }
  void drop(Index j) { features.erase(features.begin() + j); }
  Moving check(Moving x) const {  // NOLINT(modernize-use-nodiscard): it is called for the check
    check_finite(where_, "an input", x.start);
    return x;
  }
  Moving affine(Moving x, Real shift, Real scale) {
    return {difference(x.start, shift) * scale, x.moved * scale, x.slope * scale};
  }

  void pass(Moving x) {
    features.push_back(check(x).less(0));
    smoothness.degree += x.slope != 0 ? 1 : 0;
  }

  template <class Formula, class Inputs>
  void map(const Formula& formula, const Inputs& inputs) {
    List<Moving> x;
    for (Index k = 0; k < formula.inputs; ++k) {
      x.push_back(check(inputs(k)));
      if (Formula::monomial) x[k].start -= *origins_++;
    }
    features.resize(static_cast<std::size_t>(position() + formula.outputs));
    Jet* out = &features[position() - formula.outputs];
    if constexpr (std::is_same_v<Formula, Indicators<Scalar>>) {
      if (x[0].slope != 0) refuse_shape(where_, {"a Categorical input has no slope and no integral; use difference"});
      out[formula.place_of(static_cast<Scalar>(x[0].start))] = {1};
    } else {
      jets(formula, x.data(), out, smoothness);
    }
  }

  template <class Formula, class Inputs>
  void map_band(const Formula& formula, const Inputs& inputs) {
    map(formula, inputs);
  }

  template <class Send>
  void combine(const Combination& recipe, const Send& send) {
    List<Jet> others = std::exchange(features, {});
    const double* const origins = origins_;
    List<double> inner(recipe.origins);
    recipe.scatter(origins, inner.data());
    origins_ = inner.data();
    send();
    origins_ = origins + recipe.kept_origins.size();
    for (const auto& [i, j] : recipe.pairs)
      others.push_back(features[i] * (j != Combination::alone ? features[j] : Jet{1}));
    features = std::move(others);
  }

  template <class Function, class Inputs>
  void call(const Function& function, Index input_size, Index size, const Inputs& inputs) {
    List<Scalar> space(input_size + size);
    for (Index k = 0; k < input_size; ++k) {
      if (inputs(k).slope != 0) {
        refuse_shape(
            where_,
            {"the input goes through a function or a basis of your own, whose slope and integral are not known; ",
             "work out those of its features, and give them to contrast"});
      }
      space[k] = static_cast<Scalar>(check(inputs(k)).start);
    }
    function(space.data(), 1, space.data() + input_size);
    for (Index j = 0; j < size; ++j) features.push_back({space[input_size + j]});
  }

  template <class Visit>
  void for_each(Moving x, const Visit& visit) const {
    if (x.moved == 0) visit(x.start);  // The ends of an integral are visited first.
  }

  List<Jet> features;
  Smoothness smoothness;

 private:
  Where where_;
  const double* origins_;
};

}  // namespace bayeslin::detail
