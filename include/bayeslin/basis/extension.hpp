/// @file
/// What a spline does outside its knots.
#pragma once

namespace bayeslin {

/// What a spline does outside its knots.
enum class Extension {
  refuse,      ///< Throws `std::domain_error`.
  constant,    ///< Keeps its value at the nearer end.
  linear,      ///< Follows its tangent at the nearer end.
  polynomial,  ///< Continues its first or last piece.
  periodic,    ///< Repeats, and is as smooth where its ends meet as at any other knot.
};

}  // namespace bayeslin
