// Named argument checks. `where` is the public function and `name` the argument, as the user knows them.
#pragma once

#include <cmath>
#include <limits>

#include "bayeslin/core/types.hpp"
#include "bayeslin/detail/core/error.hpp"
#include "bayeslin/detail/core/floating.hpp"

namespace bayeslin::detail {

template <class T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
void check_finite(Where where, const char* name, T value) {
  if (!is_finite(value)) refuse_value(where, {Because::not_finite, name, " is ", value, ", which is not finite"});
}

template <class Derived>
void check_finite(Where where, const char* name, const Eigen::MatrixBase<Derived>& values) {
  for (Index j = 0; j < values.cols(); ++j) {
    for (Index i = 0; i < values.rows(); ++i) {
      const auto value = values.coeff(i, j);
      if (is_finite(value)) continue;
      if (Derived::IsVectorAtCompileTime)
        refuse_value(where, {Because::not_finite, name, "(", Place{i + j}, ") is ", value, ", which is not finite"});
      refuse_value(where, {Because::not_finite, name, "(", Place{i}, ", ", j, ") is ", value, ", which is not finite"});
    }
  }
}

template <class T>
void check_not_nan(Where where, const char* name, T value) {
  if (is_nan(value)) refuse_value(where, {Because::not_finite, name, " is NaN"});
}

template <class T>
void check_positive(Where where, const char* name, T value) {
  if (!is_finite(value) || value <= 0) refuse_value(where, {name, " is ", value, " but must be positive and finite"});
}

template <class T>
void check_probability(Where where, T p) {
  if (!is_finite(p) || p < 0 || p > 1) refuse_value(where, {"p is ", p, " but must lie between 0 and 1"});
}

/// The level of an interval.
template <class T>
void check_level(Where where, T level) {
  if (!is_finite(level) || level <= 0 || level >= 1) {
    refuse_value(where, {"level is ", level, " but must lie strictly between 0 and 1; for 95% pass 0.95"});
  }
}

inline void check_at_least(Where where, const char* name, Index value, Index least) {
  if (value < least) refuse_shape(where, {name, " is ", value, " but must be at least ", least});
}

/// A number of features or dimensions; `fixed` is the size in the type, if it has one.
inline void check_dimension(Where where, const char* name, Index size, int fixed = Eigen::Dynamic,
                            Index limit = max_features) {
  check_at_least(where, name, size, 1);
  if (size > limit) refuse_shape(where, {Because::too_large, name, " is ", size, " but the limit is ", limit});
  if (fixed != Eigen::Dynamic && size != fixed)
    refuse_shape(where, {name, " is ", size, " but the type fixes it at ", fixed});
}

/// For what needs a matrix with a row and a column for each feature.
inline void check_dense(Where where, Index features) {
  if (features <= max_features) return;
  refuse_shape(where, {Because::too_large, "this needs a D x D matrix, and D is ", features, " but the limit is ",
                       max_features, "; more features can only be fitted, in one call and on at most ", max_features,
                       " rows and D / 2, under an isotropic, diagonal or standardized prior, and then predicted"});
}

/// A row or column of `size` entries.
template <class Derived>
void check_vector(Where where, const char* name, const Eigen::EigenBase<Derived>& v, Index size) {
  if (v.rows() != 1 && v.cols() != 1 && v.size() != 0) {
    refuse_shape(where, {name, " is a ", v.rows(), " x ", v.cols(), " matrix but must be a vector of size ", size});
  }
  if (v.size() != size) refuse_shape(where, {name, " has size ", v.size(), " but must have size ", size});
}

template <class Derived>
void check_shape(Where where, const char* name, const Eigen::EigenBase<Derived>& m, Index rows, Index cols) {
  if (m.rows() != rows || m.cols() != cols) {
    refuse_shape(where, {name, " is ", m.rows(), " x ", m.cols(), " but must be ", rows, " x ", cols});
  }
}

/// Entry `i` of a row or column that has passed `check_vector`.
template <class Derived>
typename Derived::Scalar entry(const Eigen::MatrixBase<Derived>& v, Index i) {
  return v.cols() == 1 ? v.coeff(i, 0) : v.coeff(0, i);
}

/// Rounds a result to `Scalar`, unless it would overflow or lose its digits to underflow.
template <class Scalar>
Scalar narrow(Where where, const char* name, Real value) {
  const Real size = std::abs(value);
  if (!is_finite(value) || size > (std::numeric_limits<Scalar>::max)() ||
      (size != 0 && size < (std::numeric_limits<Scalar>::min)())) {
    refuse_value(where, {Because::out_of_range, name, " is ", value,
                         ", outside the range of the scalar type; rescale the data"});
  }
  return static_cast<Scalar>(value);
}

BAYESLIN_INSTANCE(double narrow<double>(Where, const char*, Real));

}  // namespace bayeslin::detail
