// Pack<T, N>: N numbers in one register, on the compiler's vector extensions. N = 1 is a plain scalar.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#include "bayeslin/detail/core/compiler.hpp"
#include "bayeslin/detail/core/floating.hpp"
#include "bayeslin/detail/kernels/instructions.hpp"
#include "bayeslin/detail/kernels/intrinsics.hpp"

namespace bayeslin::detail {

template <class T, int N>
struct Register;

template <class T>
struct Register<T, 1> {
  using Type = T;
};

#if BAYESLIN_VECTORS
template <class T, int N>
struct Register {
  typedef T Type __attribute__((vector_size(N * sizeof(T))));  // NOLINT(modernize-use-using): GCC needs the typedef
};
#elif BAYESLIN_INTRINSICS
template <class T, int N>
struct Register {
  using Type = Lanewise<T, N>;
};
#endif

/// Every function on packs must be BAYESLIN_INLINE: no pack may cross a real call, whose ABI depends on the target.
template <class T, int N>
struct Pack {
  using Scalar = T;
  using Native = typename Register<T, N>::Type;
  static constexpr int lanes = N;

  Native v;

  // Copies are written out: GCC would move a struct that is wider than the default target's registers in pieces.
  Pack() = default;
  BAYESLIN_INLINE Pack(const Native& value) : v(value) {}  // NOLINT(google-explicit-constructor)
  BAYESLIN_INLINE Pack(const Pack& other) : v(other.v) {}  // NOLINT(modernize-use-equals-default)
  BAYESLIN_INLINE Pack& operator=(const Pack& other) {     // NOLINT(modernize-use-equals-default)
    v = other.v;
    return *this;
  }

  BAYESLIN_INLINE static Pack all(T x) {
    Pack result;
    Instructions<sizeof(Native)>::broadcast(result.v, x);
    return result;
  }

  /// Reads N numbers, converting them if they are of another type. Needs no alignment.
  template <class U>
  BAYESLIN_INLINE static Pack load(const U* from) {
    Pack<U, N> stored;
    std::memcpy(static_cast<void*>(&stored.v), from, sizeof stored.v);
    return stored.template as<T>();
  }

  /// The same for numbers that lie `step` apart.
  template <class U>
  BAYESLIN_INLINE static Pack gather(const U* from, std::ptrdiff_t step) {
    return gather(from, step, std::make_integer_sequence<int, N>{});
  }
  template <class U, int... Lane>
  BAYESLIN_INLINE static Pack gather(const U* from, std::ptrdiff_t step, std::integer_sequence<int, Lane...> /*all*/) {
    return {Native{static_cast<T>(from[Lane * step])...}};
  }

  template <class U>
  BAYESLIN_INLINE void store(U* to) const {
    const Pack<U, N> stored = as<U>();
    std::memcpy(to, &stored.v, sizeof stored.v);
  }

  /// Converts each lane's value.
  template <class U>
  [[nodiscard]] BAYESLIN_INLINE Pack<U, N> as() const {
    if constexpr (N == 1) {
      return {static_cast<U>(v)};
    } else if constexpr (std::is_same_v<T, U>) {
      return *this;
    } else {
#if BAYESLIN_VECTORS
      return {__builtin_convertvector(v, typename Pack<U, N>::Native)};
#else
      T values[N];  // NOLINT(modernize-avoid-c-arrays): indexed by int
      std::memcpy(values, &v, sizeof v);
      return Pack<U, N>::gather(values, 1);
#endif
    }
  }

  /// Reinterprets each lane's bits.
  template <class U>
  [[nodiscard]] BAYESLIN_INLINE Pack<U, N> bits_as() const {
    static_assert(sizeof(U) == sizeof(T));
    Pack<U, N> result;
    std::memcpy(static_cast<void*>(&result.v), &v, sizeof v);
    return result;
  }

  BAYESLIN_INLINE T operator[]([[maybe_unused]] int lane) const {
    if constexpr (N == 1) {
      return v;
    } else {
      return v[lane];
    }
  }

  BAYESLIN_INLINE friend Pack operator-(const Pack& a) { return {-a.v}; }
  BAYESLIN_INLINE friend Pack operator+(const Pack& a, const Pack& b) { return {a.v + b.v}; }
  BAYESLIN_INLINE friend Pack operator-(const Pack& a, const Pack& b) { return {a.v - b.v}; }
  BAYESLIN_INLINE friend Pack operator*(const Pack& a, const Pack& b) { return {a.v * b.v}; }
  BAYESLIN_INLINE friend Pack operator/(const Pack& a, const Pack& b) { return {a.v / b.v}; }

  // For packs of integers.
  BAYESLIN_INLINE friend Pack operator&(const Pack& a, const Pack& b) { return {a.v & b.v}; }
  BAYESLIN_INLINE friend Pack operator|(const Pack& a, const Pack& b) { return {a.v | b.v}; }
  BAYESLIN_INLINE friend Pack operator^(const Pack& a, const Pack& b) { return {a.v ^ b.v}; }
  BAYESLIN_INLINE friend Pack operator<<(const Pack& a, int n) { return {a.v << n}; }
  BAYESLIN_INLINE friend Pack operator>>(const Pack& a, int n) { return {a.v >> n}; }
};

/// `x` as computed so far. The optimiser cannot fuse, reorder or cancel across this, even under -ffast-math.
template <class T, int N>
BAYESLIN_INLINE Pack<T, N> opaque(const Pack<T, N>& x) {
  Pack<T, N> result = x;
  Instructions<sizeof(x.v)>::barrier(result.v);
  return result;
}

/// a - b as one rounded step, which -ffast-math cannot merge with its neighbours.
template <class T>
BAYESLIN_INLINE T difference(T a, T b) {
  return opaque(Pack<T, 1>{a - b}).v;
}

/// Whether `mul_add` on this pack rounds only once.
template <class P>
inline constexpr bool is_fused = Instructions<sizeof(P)>::template fused<typename P::Scalar>;

/// a b + c
template <class T, int N>
BAYESLIN_INLINE Pack<T, N> mul_add(const Pack<T, N>& a, const Pack<T, N>& b, const Pack<T, N>& c) {
  Pack<T, N> result = c;
  Instructions<sizeof(c.v)>::template add_product<T>(result.v, a.v, b.v);
  return result;
}

/// a b - c
template <class T, int N>
BAYESLIN_INLINE Pack<T, N> mul_sub(const Pack<T, N>& a, const Pack<T, N>& b, const Pack<T, N>& c) {
  Pack<T, N> result = c;
  Instructions<sizeof(c.v)>::template subtract_from_product<T>(result.v, a.v, b.v);
  return result;
}

template <class T, int N>
BAYESLIN_INLINE Pack<T, N> sqrt(const Pack<T, N>& x) {
  Pack<T, N> result = x;
  Instructions<sizeof(x.v)>::template square_root<T>(result.v);
  return result;
}

template <class T, int N>
BAYESLIN_INLINE Pack<T, N> abs(const Pack<T, N>& x) {
  if constexpr (N == 1) {
    return {std::abs(x.v)};
  } else {
    using Bits = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;
    return (x.template bits_as<Bits>() & Pack<Bits, N>::all(~Bits{0} >> 1U)).template bits_as<T>();
  }
}

/// Lane by lane, `a` where the sign bit of `test` is set and `b` elsewhere.
template <class T, int N>
BAYESLIN_INLINE Pack<T, N> if_negative(const Pack<T, N>& test, const Pack<T, N>& a, const Pack<T, N>& b) {
  if constexpr (N == 1) {
    return std::signbit(test.v) ? a : b;
  } else {
    using Bits = std::conditional_t<sizeof(T) == 8, std::int64_t, std::int32_t>;
    const auto mask = test.template bits_as<Bits>() >> (8 * sizeof(T) - 1);
    const auto other = b.template bits_as<Bits>();
    return (other ^ (mask & (other ^ a.template bits_as<Bits>()))).template bits_as<T>();
  }
}

/// One stage of a transpose. Sees a and b as runs of `Run` lanes, and interleaves their even (or odd) runs.
template <int Run, bool Odd, class T, int N, int... Lane>
BAYESLIN_INLINE Pack<T, N> interleave(const Pack<T, N>& a, const Pack<T, N>& b,
                                      std::integer_sequence<int, Lane...> /*lanes*/) {
#if !BAYESLIN_VECTORS
  return {typename Pack<T, N>::Native{((Lane & Run) != 0 ? b[Lane - (Odd ? 0 : Run)] : a[Lane + (Odd ? Run : 0)])...}};
#elif defined(__clang__)
  return {__builtin_shufflevector(a.v, b.v, (Lane + ((Lane & Run) != 0 ? N - Run : 0) + (Odd ? Run : 0))...)};
#else
  using Picks = typename Register<std::conditional_t<sizeof(T) == 8, std::int64_t, std::int32_t>, N>::Type;
  return {__builtin_shuffle(a.v, b.v, Picks{(Lane + ((Lane & Run) != 0 ? N - Run : 0) + (Odd ? Run : 0))...})};
#endif
}

template <int Run, bool Odd, class T, int N>
BAYESLIN_INLINE Pack<T, N> interleave(const Pack<T, N>& a, const Pack<T, N>& b) {
  return interleave<Run, Odd>(a, b, std::make_integer_sequence<int, N>{});
}

/// Lane i of the result is the sum of the lanes of `packs[i]`, for i < N.
template <class T, int N, int Count = N>
BAYESLIN_INLINE Pack<T, N> lane_sums(const Pack<T, N>* packs) {
  if constexpr (Count == 1) {
    return packs[0];
  } else {
    const auto a = lane_sums<T, N, Count / 2>(packs);
    const auto b = lane_sums<T, N, Count / 2>(packs + Count / 2);
    return interleave<Count / 2, false>(a, b) + interleave<Count / 2, true>(a, b);
  }
}

template <int Run = 1, class T, int N>
BAYESLIN_INLINE T sum_of_lanes(const Pack<T, N>& x) {
  if constexpr (Run == N) {
    return x[0];
  } else {
    return sum_of_lanes<2 * Run>(interleave<Run, false>(x, x) + interleave<Run, true>(x, x));
  }
}

/// Tells whether many packs are all finite, with one look at the end: 0 x is NaN for any x that is not.
template <class P>
struct FiniteTest {
  P zeros{};

  BAYESLIN_INLINE void add(const P& x) { zeros = mul_add(x, opaque(P{}), zeros); }
  [[nodiscard]] BAYESLIN_INLINE bool passed() const { return is_finite(sum_of_lanes(zeros)); }
};

/// Transposes the N x N tile whose rows are `packs[0]` to `packs[N - 1]`.
template <int Run = 1, class T, int N>
BAYESLIN_INLINE void transpose([[maybe_unused]] Pack<T, N>* packs) {
  if constexpr (Run < N) {
    BAYESLIN_UNROLL
    for (int i = 0; i < N; ++i) {
      if ((i & Run) != 0) continue;
      const auto even = interleave<Run, false>(packs[i], packs[i + Run]);
      packs[i + Run] = interleave<Run, true>(packs[i], packs[i + Run]);
      packs[i] = even;
    }
    transpose<2 * Run>(packs);
  }
}

/// Reads a square tile whose rows are `step` apart, into a pack for each column.
template <class P, class From>
BAYESLIN_INLINE void load_transposed(const From* from, std::ptrdiff_t step, P* columns) {
  BAYESLIN_UNROLL
  for (int k = 0; k < P::lanes; ++k) columns[k] = P::load(from + k * step);
  transpose(columns);
}

}  // namespace bayeslin::detail
