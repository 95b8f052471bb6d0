// A noise that any reader can compute, for cases with known answers.
#pragma once

#include <Eigen/Core>
#include <cmath>

namespace support {

/// sin(i^2 + 1), of variance about 1/2.
inline double ripple(double i) { return std::sin(i * i + 1); }

/// `value(i)` for i from 0.
template <class Value>
Eigen::VectorXd tabulated(Eigen::Index count, const Value& value) {
  Eigen::VectorXd values(count);
  for (Eigen::Index i = 0; i < count; ++i) values(i) = value(static_cast<double>(i));
  return values;
}

}  // namespace support
