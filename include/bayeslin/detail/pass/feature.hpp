// What a basis says of each feature, so that rounding in the inputs can be told from signal.
#pragma once

#include <cmath>

#include "bayeslin/core/types.hpp"
#include "bayeslin/detail/core/function_ref.hpp"

namespace bayeslin::detail {

/// One input of a basis: z = scale x - offset, where x is this column of the caller's matrix.
struct Variable {
  Index column;
  Real scale = 1;
  Real offset = 0;

  /// |x| at this z, in the units of z. Rounding in x is proportional to it.
  [[nodiscard]] Real size_at(Real z) const { return std::abs(z + offset); }
};

/// Gives input k of a basis.
using Variables = FunctionRef<Variable(Index)>;

/// How far a feature moves when the inputs are off by a relative error e.
struct Feature {
  enum class Kind {
    given,    // By e |feature + offset|: it is an input, or was computed by the user.
    exact,    // Not at all, or as its `Chain` says: it is the constant, or a power.
    bounded,  // By at most e gain.
    sine,     // By e gain times the periods in x times its cosine, which is the next feature.
    cosine,   // The same with its sine.
  };

  Kind kind = Kind::given;
  Real offset = 0;
  Real gain = 0;
  Real bound = 0;  // Its natural size, whatever the data are; 0 if it has none.

  static Feature exact() { return {Kind::exact}; }
  static Feature bounded(Real gain, Real bound = 1) { return {Kind::bounded, 0, gain, bound}; }

  [[nodiscard]] bool is_wave() const { return kind == Kind::sine || kind == Kind::cosine; }
};

}  // namespace bayeslin::detail
