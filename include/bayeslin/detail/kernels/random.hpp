// Standard normal draws that depend only on the output of the caller's engine: not on the CPU path, the scalar type
// or the standard library, beyond rounding. They are made in double, and reach 8.57 standard deviations.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "bayeslin/core/types.hpp"
#include "bayeslin/detail/kernels/dispatch.hpp"
#include "bayeslin/detail/kernels/elementary.hpp"
#include "bayeslin/detail/kernels/lookahead.hpp"

namespace bayeslin::detail {

/// The fewest calls that give 64 uniform bits, of an engine whose values run from 0 to `span`.
constexpr int calls_for_64_bits(std::uint64_t span) {
  int bits = 1;
  while (bits < 64 && span >= (~std::uint64_t{0} >> (63 - bits))) ++bits;
  return (63 + bits) / bits;
}

/// 64 uniform bits from any uniform random bit generator.
template <class Engine>
std::uint64_t random_bits(Engine& engine) {
  constexpr auto least = static_cast<std::uint64_t>((Engine::min)());
  constexpr auto span = static_cast<std::uint64_t>((Engine::max)()) - least;
  constexpr int calls = calls_for_64_bits(span);
  if constexpr (calls == 1) {
    return static_cast<std::uint64_t>(engine());
  } else {
    constexpr int width = (63 + calls) / calls;
    constexpr std::uint64_t mask = (std::uint64_t{1} << width) - 1;
    constexpr std::uint64_t end = (span + 1) & ~mask;  // Values from here up would favour some bit patterns.
    std::uint64_t bits = 0;
    for (int taken = 0; taken < calls;) {
      const std::uint64_t value = static_cast<std::uint64_t>(engine()) - least;
      if (value >= end) continue;
      bits = (bits << width) | (value & mask);
      ++taken;
    }
    return bits;
  }
}

/// The midpoint of one of 2^52 equal parts of (0, 1), chosen by the top bits: never 0 or 1.
template <int N>
BAYESLIN_INLINE Pack<double, N> open_uniform(const Pack<std::uint64_t, N>& bits) {
  const auto one_to_two = ((bits >> 12) | Pack<std::uint64_t, N>::all(Format<double>::one)).template bits_as<double>();
  return opaque(one_to_two - Pack<double, N>::all(1 - epsilon<double> / 2));
}

template <class Engine>
Pack<double, 1> draw_uniform(Engine& engine) {
  return open_uniform(Pack<std::uint64_t, 1>{random_bits(engine)});
}

/// Replaces `count` pairs of uniforms, u[i] and v[i], by independent standard normals: sqrt(-2 log u) times the cosine
/// and sine of 2 pi v (Box and Muller). Both arrays are padded to a whole pack.
///
/// In one loop the chain of dependent steps would be longer than a CPU looks ahead, so each step has its own.
struct BoxMullerInPlace {
  template <class Path>
  BAYESLIN_INLINE static void run(double* u, double* v, Index count) {
    using P = PackOf<Path>;
    for (Index i = 0; i < count; i += P::lanes) (P::all(-2) * log_of_normal(P::load(u + i))).store(u + i);
    for (Index i = 0; i < count; i += P::lanes) {
      const P radius = sqrt(P::load(u + i));
      const SinCos<P> direction = sin_cos_few_turns(P::load(v + i));
      (radius * direction.cos).store(u + i);
      (radius * direction.sin).store(v + i);
    }
  }
};

/// The 128 bits that select a family of streams.
struct StreamKey {
  std::uint64_t first;
  std::uint64_t second;
};

template <class Engine>
StreamKey draw_key(Engine& engine) {
  const std::uint64_t first = random_bits(engine);
  return {first, random_bits(engine)};
}

/// One step of xoshiro256++ (Blackman and Vigna) in each lane.
template <class B>
BAYESLIN_INLINE B xoshiro_next(B& s0, B& s1, B& s2, B& s3) {
  const B sum = s0 + s3;
  const B result = ((sum << 23) | (sum >> 41)) + s0;
  const B shifted = s1 << 17;
  s2 = s2 ^ s0;
  s3 = s3 ^ s1;
  s1 = s1 ^ s2;
  s0 = s0 ^ s3;
  s2 = s2 ^ shifted;
  s3 = (s3 << 45) | (s3 >> 19);
  return result;
}

/// Rounds of 16 draws from 8 generators: their cosine draws, then their sine draws.
/// Narrower packs take the generators in turn, so every path writes the same sequence.
struct NormalRounds {
  static constexpr Index generators = 8;
  static constexpr Index draws = 2 * generators;
  static constexpr Index most_rounds = 32;

  /// Word w of generator g is `state[w * generators + g]`.
  template <class Path, class T>
  BAYESLIN_INLINE static void run(std::uint64_t* state, T* out, Index rounds) {
    using P = PackOf<Path>;
    using B = Pack<std::uint64_t, P::lanes>;
    alignas(cache_line) std::array<double, most_rounds * draws> numbers;
    double* u = numbers.data();
    double* v = u + most_rounds * generators;
    for (Index g = 0; g < generators; g += P::lanes) {
      std::array<B, 4> words;
      B* s = words.data();
      BAYESLIN_UNROLL
      for (Index w = 0; w < 4; ++w) s[w] = B::load(state + w * generators + g);
      for (Index round = 0; round < rounds; ++round) {
        open_uniform(xoshiro_next(s[0], s[1], s[2], s[3])).store(u + round * generators + g);
        open_uniform(xoshiro_next(s[0], s[1], s[2], s[3])).store(v + round * generators + g);
      }
      BAYESLIN_UNROLL
      for (Index w = 0; w < 4; ++w) s[w].store(state + w * generators + g);
    }
    BoxMullerInPlace::run<Path>(u, v, rounds * generators);
    for (Index i = 0; i < rounds * generators; i += P::lanes) {
      T* to = out + 2 * i - i % generators;
      P::load(u + i).store(to);
      P::load(v + i).store(to + generators);
    }
  }
};

/// An endless sequence of standard normals, fixed by a key and a stream number. Different streams are independent.
class NormalStream {
 public:
  explicit NormalStream(const StreamKey& key, Index stream = 0) {
    // For one key, each word is a bijection of its own counter: no two generators start alike, and none at zero.
    std::uint64_t counter = static_cast<std::uint64_t>(stream) * state_.size();
    for (std::uint64_t& word : state_) word = mix(mix(key.first + ++counter * 0x9e3779b97f4a7c15) ^ key.second);
  }

  /// Writes the next `n` draws. The sequence does not depend on how it is divided among calls.
  template <class T>
  void fill(T* out, Index n) {
    while (n > 0) {
      Index count = 0;
      if (spare_count_ == 0 && n >= round && !std::is_same_v<T, long double>) {
        count = (std::min)(n / round, NormalRounds::most_rounds) * round;
        if constexpr (!std::is_same_v<T, long double>) dispatch<NormalRounds>(state_.data(), out, count / round);
      } else {
        if (spare_count_ == 0) {
          dispatch<NormalRounds>(state_.data(), spare_.data(), Index{1});
          spare_count_ = round;
        }
        count = (std::min)(n, spare_count_);
        const double* spare = spare_.data() + (round - spare_count_);
        for (Index i = 0; i < count; ++i) out[i] = static_cast<T>(spare[i]);
        spare_count_ -= count;
      }
      out += count;
      n -= count;
    }
  }

 private:
  static constexpr Index round = NormalRounds::draws;

  /// The finaliser of SplitMix64 (Steele, Lea and Flood).
  static constexpr std::uint64_t mix(std::uint64_t z) {
    z = (z ^ (z >> 30U)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27U)) * 0x94d049bb133111eb;
    return z ^ (z >> 31U);
  }

  std::array<std::uint64_t, 4 * NormalRounds::generators> state_{};
  std::array<double, round> spare_{};  // The last `spare_count_` of these are still to be handed out.
  Index spare_count_ = 0;
};

/// Writes `n` standard normals, with no use of the heap. Nothing is kept for the next call.
template <class Engine, class T>
void standard_normals(Engine& engine, T* out, Index n) {
  constexpr Index most_pairs = 8;  // Beyond this, it pays to start a stream.
  if (n > 2 * most_pairs) return NormalStream(draw_key(engine)).fill(out, n);
  std::array<double, 2 * most_pairs> numbers;
  numbers.fill(0.5);
  double* u = numbers.data();
  double* v = u + most_pairs;
  const Index pairs = (n + 1) / 2;
  for (Index i = 0; i < pairs; ++i) {
    u[i] = draw_uniform(engine).v;
    v[i] = draw_uniform(engine).v;
  }
  if (pairs == 1) {
    BoxMullerInPlace::run<ScalarPath>(u, v, 1);
  } else {
    dispatch<BoxMullerInPlace>(u, v, pairs);
  }
  for (Index i = 0; i < n; ++i) out[i] = static_cast<T>(i % 2 == 0 ? u[i / 2] : v[i / 2]);
}

}  // namespace bayeslin::detail
