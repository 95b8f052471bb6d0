// Relative errors between numbers, vectors or matrices of any scalar type. A NaN or a wrong shape is an infinite error.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <limits>

#include "support/catch.hpp"

namespace support {

using Eigen::Index;
using LongMatrix = Eigen::Matrix<long double, Eigen::Dynamic, Eigen::Dynamic>;
using LongVector = Eigen::Matrix<long double, Eigen::Dynamic, 1>;

inline constexpr long double infinite_error = std::numeric_limits<long double>::infinity();

inline LongMatrix widened(long double value) { return LongMatrix::Constant(1, 1, value); }

template <class Derived>
LongMatrix widened(const Eigen::MatrixBase<Derived>& values) {
  const auto& plain = values.eval();
  LongMatrix wide(plain.rows(), plain.cols());
  for (Index j = 0; j < wide.cols(); ++j) {
    for (Index i = 0; i < wide.rows(); ++i) wide(i, j) = plain(i, j);
  }
  return wide;
}

/// The largest error, relative to the largest expected entry.
inline long double normwise_error(const LongMatrix& actual, const LongMatrix& expected) {
  if (actual.rows() != expected.rows() || actual.cols() != expected.cols()) return infinite_error;
  long double error = 0;
  long double size = 0;
  for (Index i = 0; i < actual.size(); ++i) {
    if (!std::isfinite(actual(i)) || !std::isfinite(expected(i))) return infinite_error;
    error = std::max(error, std::abs(actual(i) - expected(i)));
    size = std::max(size, std::abs(expected(i)));
  }
  return size == 0 ? error : error / size;
}

/// The largest error of an entry relative to that entry; absolute where 0 is expected, as NIST counts digits.
inline long double entrywise_error(const LongMatrix& actual, const LongMatrix& expected) {
  if (normwise_error(actual, expected) == infinite_error) return infinite_error;
  long double error = 0;
  for (Index i = 0; i < actual.size(); ++i) {
    error = std::max(error, std::abs(actual(i) - expected(i)) / (expected(i) == 0 ? 1 : std::abs(expected(i))));
  }
  return error;
}

/// Fails the running test if `error` is above `tolerance`. One function for all checks keeps compilation short.
inline void check_error(long double error, long double tolerance, const char* what, const char* file, int line) {
  INFO(file << ':' << line << ": " << what);
  const auto error_in_tolerances = static_cast<double>(error / tolerance);
  CHECK(error_in_tolerances <= 1);
}

}  // namespace support

#define BAYESLIN_CHECK_ERROR(measure, actual, expected, tolerance)                                                  \
  ::support::check_error(::support::measure(::support::widened(actual), ::support::widened(expected)), (tolerance), \
                         #actual " should be " #expected " within " #tolerance, __FILE__, __LINE__)

/// Checks `actual` against `expected`, relative to the largest expected entry.
#define CHECK_NORMWISE(actual, expected, tolerance) BAYESLIN_CHECK_ERROR(normwise_error, actual, expected, tolerance)

/// Checks each entry of `actual` relative to that entry of `expected`.
#define CHECK_ENTRYWISE(actual, expected, tolerance) BAYESLIN_CHECK_ERROR(entrywise_error, actual, expected, tolerance)
