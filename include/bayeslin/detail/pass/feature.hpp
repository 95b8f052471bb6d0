// What a basis says of each feature: which function it is, and how rounding in the inputs moves it.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <initializer_list>

#include "bayeslin/core/types.hpp"
#include "bayeslin/detail/core/floating.hpp"
#include "bayeslin/detail/core/function_ref.hpp"

namespace bayeslin::detail {

/// Tells functions apart by a hash of the numbers that define them. Files store it, so it must never change.
class Fingerprint {
 public:
  /// Of a function that is not known, and so may be any.
  Fingerprint() = default;
  explicit Fingerprint(std::uint64_t bits) : bits_(bits) {}

  static Fingerprint of(const char* name) {
    Fingerprint print(1);
    for (; *name != '\0'; ++name) print = print.with(Fingerprint(static_cast<unsigned char>(*name)));
    return print;
  }

  /// The mixing step of SplitMix64 (Steele, Lea and Flood, 2014).
  [[nodiscard]] Fingerprint with(Fingerprint other) const {
    std::uint64_t z = bits_ * 0x9e3779b97f4a7c15U + other.bits_;
    z = (z ^ (z >> 30U)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27U)) * 0x94d049bb133111ebU;
    return Fingerprint(z ^ (z >> 31U));
  }

  /// Each number counts as a double.
  template <class... Numbers>
  [[nodiscard]] Fingerprint with(Numbers... numbers) const {
    Fingerprint print = *this;
    for (const double number : {static_cast<double>(numbers)...})
      print = print.with(Fingerprint(2 * magnitude_bits(number) + (number < 0 ? 1 : 0)));
    return print;
  }

  /// Of the product of two functions, in any order and by any basis. The constant's is 1.
  friend Fingerprint operator*(Fingerprint a, Fingerprint b) {
    return Fingerprint(a.known() && b.known() ? a.bits_ + b.bits_ - 1 : 0);
  }

  /// Of the function that `b` multiplies in `a`, if there is one.
  friend Fingerprint operator/(Fingerprint a, Fingerprint b) {
    return Fingerprint(a.known() && b.known() ? a.bits_ - b.bits_ + 1 : 0);
  }

  [[nodiscard]] std::uint64_t bits() const { return bits_; }
  [[nodiscard]] bool known() const { return bits_ != 0; }
  [[nodiscard]] bool contradicts(Fingerprint other) const { return known() && other.known() && bits_ != other.bits_; }

 private:
  std::uint64_t bits_ = 0;
};

/// One input of a basis: z = scale x - offset, where x is this column of the caller's matrix.
struct Variable {
  Index column;
  Real scale = 1;
  Real offset = 0;
  Fingerprint print = Fingerprint::of("x").with(column);

  /// |x| at this z, in the units of z. Rounding in x is proportional to it.
  [[nodiscard]] Real size_at(Real z) const { return std::abs(z + offset); }
};

/// Gives input k of a basis.
using Variables = FunctionRef<Variable(Index)>;

struct Feature {
  /// How far it moves when the inputs are off by a relative error e.
  enum class Kind {
    given,    // By e |feature + offset|: it is an input, or was computed by the user.
    exact,    // Not at all, or as its `Chain` says: it is the constant, or a power.
    bounded,  // By at most e gain.
    spline,   // The same, and by about e gain times itself in the rows where it matters.
    sine,     // By e gain times the periods in x times its cosine, which is the next feature.
    cosine,   // The same with its sine.
    wave,     // By at most e gain times those periods: a sine or a cosine that has lost its partner.
  };

  Kind kind = Kind::given;
  Real offset = 0;
  Real gain = 0;
  Real bound = 0;  // Its natural size, whatever the data are; 0 if it has none.
  Fingerprint print{};
  Fingerprint input{};  // Of the input that it is, if it is one as it stands.

  /// The constant, until it is given another fingerprint.
  static Feature exact() { return {Kind::exact, 0, 0, 0, Fingerprint(1)}; }
  static Feature bounded(Real gain, Real bound = 1) { return {Kind::bounded, 0, gain, bound}; }
  /// `input`, unless it has been given an origin.
  [[nodiscard]] Fingerprint plain_input() const { return kind == Kind::given ? input : Fingerprint(); }
  /// `print`, or `input` for a column of the caller's, which has none as it may be any basis's feature.
  [[nodiscard]] Fingerprint function() const { return print.known() ? print : input; }
  [[nodiscard]] bool is_wave() const { return kind == Kind::sine || kind == Kind::cosine || kind == Kind::wave; }
};

}  // namespace bayeslin::detail
