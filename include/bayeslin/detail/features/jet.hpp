// A number that carries its own slope. It stands in for a pack of one row, so the formula that gives a basis's values
// gives their slopes too.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>

#include "bayeslin/core/types.hpp"
#include "bayeslin/detail/kernels/elementary.hpp"

namespace bayeslin::detail {

/// A function of a point that moves along a line, in long double.
struct Jet {
  using Scalar = Real;
  static constexpr int lanes = 1;

  // The value is the sum of these two. They stay apart through sums, so that a far start of the line costs no digits.
  Real start = 0;
  Real moved = 0;
  Real slope = 0;
  Index degree = 0;  // It is a polynomial of this degree, times whatever else went into it.

  Jet() = default;
  explicit Jet(Real constant) : start(constant) {}
  Jet(Real from, Real by, Real rate, Index order) : start(from), moved(by), slope(rate), degree(order) {}

  [[nodiscard]] Real value() const { return start + moved; }

  // What formulas ask of a pack.
  static Jet all(Real constant) { return Jet(constant); }
  template <class T>
  static Jet load(const T* from) {
    return Jet(static_cast<Real>(*from));
  }
  static Jet load(const Jet* from) { return *from; }
  template <class T>
  void store(T* to) const {
    *to = static_cast<T>(*this);
  }
  template <class T, std::enable_if_t<std::is_floating_point_v<T>, int> = 0>
  explicit operator T() const {
    return static_cast<T>(value());
  }
  const Jet& operator[](int /*lane*/) const { return *this; }

  friend Jet operator-(const Jet& a) { return {-a.start, -a.moved, -a.slope, a.degree}; }
  friend Jet operator-(const Jet& a, const Jet& b) {
    return {difference(a.start, b.start), a.moved - b.moved, a.slope - b.slope, (std::max)(a.degree, b.degree)};
  }
  friend Jet operator+(const Jet& a, const Jet& b) { return a - -b; }
  friend Jet operator*(const Jet& a, const Jet& b) {
    return {a.value() * b.value(), 0, a.slope * b.value() + a.value() * b.slope, a.degree + b.degree};
  }
  friend Jet operator/(const Jet& a, const Jet& b) {
    const Real ratio = a.value() / b.value();
    return {ratio, 0, (a.slope - ratio * b.slope) / b.value(), a.degree};
  }
};

inline Jet opaque(const Jet& a) { return a; }
inline Jet loose_product(const Jet& a, const Jet& b) { return a * b; }
inline Wide<Jet> two_product(const Jet& a, const Jet& b) { return {a * b, {}}; }
inline Jet mul_add(const Jet& a, const Jet& b, const Jet& c) { return a * b + c; }
inline Jet mul_sub(const Jet& a, const Jet& b, const Jet& c) { return a * b - c; }
inline Jet if_negative(const Jet& test, const Jet& a, const Jet& b) { return test.value() < 0 ? a : b; }
inline Jet abs(const Jet& a) { return if_negative(a, -a, a); }

inline Jet exp(const Jet& a) {
  const Real value = std::exp(a.value());
  return {value, 0, value * a.slope, 0};
}

inline Jet less_whole_periods(const Jet& x, const Jet& period) {
  return {std::remainder(std::remainder(x.start, period.value()) + x.moved, period.value()), 0, x.slope, x.degree};
}

inline SinCos<Jet> sin_cos_turns(const Jet& turns) {
  const SinCos<Pack<Real, 1>> wave = sin_cos_turns(Pack<Real, 1>{turns.value()});
  const Real rate = 2 * pi<Real> * turns.slope;
  return {{wave.sin.v, 0, rate * wave.cos.v, 0}, {wave.cos.v, 0, -rate * wave.sin.v, 0}};
}

/// How far the point can go before something that changes at this `slope` has changed by `distance`.
inline Real reach_of(Real distance, Real slope) {
  return slope != 0 ? distance / std::abs(slope) : (std::numeric_limits<Real>::max)();
}

}  // namespace bayeslin::detail
