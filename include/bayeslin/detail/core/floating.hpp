// Floating-point tests and constants that hold under -ffast-math, where std::isnan may be compiled to `false`.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#include "bayeslin/detail/core/compiler.hpp"

namespace bayeslin::detail {

template <class T>
inline constexpr T pi = static_cast<T>(3.141592653589793238462643383279502884L);
template <class T>
inline constexpr T log_two = static_cast<T>(0.693147180559945309417232121458176568L);
template <class T>
inline constexpr T log_two_pi = static_cast<T>(1.837877066409345483560659472811235280L);
template <class T>
inline constexpr T epsilon = std::numeric_limits<T>::epsilon();

inline constexpr std::uint64_t infinity_bits = 0x7ff0000000000000;

/// The same bits, about which the optimiser now knows nothing.
BAYESLIN_INLINE std::uint64_t hidden(std::uint64_t bits) {
#if BAYESLIN_GNU
  asm("" : "+r"(bits));
  return bits;
#else
  const volatile std::uint64_t stored = bits;
  return stored;
#endif
}

BAYESLIN_INLINE std::uint64_t magnitude_bits(double x) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &x, sizeof x);
  return hidden(bits) & ~(std::uint64_t{1} << 63U);
}

template <class T>
BAYESLIN_INLINE bool is_nan(T x) {
  return magnitude_bits(static_cast<double>(x)) > infinity_bits;
}

template <class T>
BAYESLIN_INLINE bool is_finite(T x) {
  if (magnitude_bits(static_cast<double>(x)) < infinity_bits) return true;
  // A long double may be finite and still overflow a double; max * min is about 4.
  return std::is_same_v<T, long double> &&
         magnitude_bits(static_cast<double>(x * (std::numeric_limits<T>::min)())) < infinity_bits;
}

template <class T>
BAYESLIN_INLINE T infinity() {
  const std::uint64_t bits = hidden(infinity_bits);
  double x = 0;
  std::memcpy(&x, &bits, sizeof x);
  return static_cast<T>(x);
}

template <class T>
constexpr T square(T x) {
  return x * x;
}

/// x 2^exponent. Most exponents are 0, and std::ldexp is a slow call.
template <class T>
BAYESLIN_INLINE T times_two_to(T x, int exponent) {
  return exponent == 0 ? x : std::ldexp(x, exponent);
}

}  // namespace bayeslin::detail
