/// @file
/// What an online learner says of a row.
#pragma once

namespace bayeslin {

/// Whether a row was learned, or why not.
enum class RowStatus {
  learned,          ///< It was; or its weight is 0.
  wrong_size,       ///< x has not an entry for each input.
  not_finite,       ///< x or y is NaN or infinite.
  bad_weight,       ///< The weight is negative or not finite.
  outside_domain,   ///< x is outside a spline's knots.
  overflow,         ///< A feature, or the row's square over the noise variance, is out of range.
  ill_conditioned,  ///< The features are so nearly dependent, under this prior, that rounding would show.
};

/// What `try_add_one` made of a row. The numbers are 0 unless it was learned with a positive weight.
template <class Scalar = double>
struct RowReport {
  RowStatus status = RowStatus::learned;  ///< Whether the row was learned.
  Scalar innovation = 0;                  ///< y less its prediction from the rows before.
  Scalar variance = 0;  ///< That of the innovation: noise over weight, plus the curve's after forgetting or drift.

  /// Whether the row was learned.
  explicit operator bool() const { return status == RowStatus::learned; }
};

}  // namespace bayeslin
