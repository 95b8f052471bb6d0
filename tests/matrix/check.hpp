// Checks that need neither a framework nor exceptions. They judge bits, which -ffast-math cannot assume anything about.
#pragma once

#include <bayeslin/bayeslin.hpp>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <string>

namespace matrix {

namespace bl = bayeslin;
using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

inline int checks = 0;
inline int failures = 0;

/// The same bits as another type, out of the optimiser's sight.
template <class To, class From>
To hidden_cast(From from) {
  const volatile From stored = from;
  const From loaded = stored;
  To to{};
  std::memcpy(&to, &loaded, sizeof to);
  return to;
}

inline double not_a_number() { return hidden_cast<double>(std::uint64_t{0x7ff8} << 48U); }
inline double infinity() { return hidden_cast<double>(std::uint64_t{0x7ff0} << 48U); }

/// Without their signs, doubles are ordered as their bits are, and NaN is above all.
inline bool is_close(double actual, double expected, double tolerance) {
  const auto size = [](double x) { return hidden_cast<std::uint64_t>(x) << 1U; };
  const double error = hidden_cast<double>(actual) - hidden_cast<double>(expected);
  return size(error) <= size(expected == 0 ? tolerance : tolerance * expected);
}

inline bool check(const std::string& what, bool holds) {
  ++checks;
  if (!holds) {
    ++failures;
    std::printf("FAILED: %s\n", what.c_str());
  }
  return holds;
}

/// The tolerance is relative, or absolute where 0 is expected, as NIST counts digits.
inline void check(const std::string& what, double actual, double expected, double tolerance) {
  if (!check(what, is_close(actual, expected, tolerance))) std::printf("  %.17g is not %.17g\n", actual, expected);
}

inline void check(const std::string& what, const VectorXd& actual, const VectorXd& expected, double tolerance) {
  if (!check(what + ", size", actual.size() == expected.size())) return;
  for (Index i = 0; i < actual.size(); ++i)
    check(what + ", entry " + std::to_string(i), actual(i), expected(i), tolerance);
}

}  // namespace matrix
