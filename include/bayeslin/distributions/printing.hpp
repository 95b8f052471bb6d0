/// @file
/// Distributions as text. The layout is for people, and may change; numbers follow the stream's flags.
#pragma once

#include <iosfwd>
#include <type_traits>

#include "bayeslin/distributions/multivariate_normal.hpp"
#include "bayeslin/distributions/multivariate_student_t.hpp"
#include "bayeslin/distributions/normal.hpp"
#include "bayeslin/distributions/student_t.hpp"

namespace bayeslin {

/// Writes `Normal(mean 1, sd 2)`.
template <class Traits, class Scalar>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, const Normal<Scalar>& normal) {
  return out << "Normal(mean " << normal.mean() << ", sd " << normal.std_dev() << ')';
}

/// Writes `StudentT(dof 4, location 1, scale 2)`.
template <class Traits, class Scalar>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, const StudentT<Scalar>& t) {
  return out << "StudentT(dof " << t.degrees_of_freedom() << ", location " << t.location() << ", scale " << t.scale()
             << ')';
}

/// Writes `[1.5, 2.5]`, or a line like that for each of many.
template <class Traits, class Value>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, const Interval<Value>& interval) {
  if constexpr (std::is_arithmetic_v<Value>) {
    out << '[' << interval.lower << ", " << interval.upper << ']';
  } else {
    for (Index i = 0; i < interval.lower.size(); ++i)
      out << (i == 0 ? "" : "\n") << Interval<typename Value::Scalar>{interval.lower(i), interval.upper(i)};
  }
  return out;
}

namespace detail {

/// Writes the mean, and the covariance or its diagonal under the name that is given for it.
template <class Stream, class Scalar, int Dim>
Stream& write_gaussian(Stream& out, const MultivariateNormal<Scalar, Dim>& g, const char* matrix,
                       const char* diagonal) {
  constexpr Index most = 12;
  const auto list = [&](const auto& values) {
    for (Index i = 0; i < (std::min)(values.size(), most); ++i) out << (i == 0 ? "[" : ", ") << values(i);
    out << (values.size() > most ? ", ...]" : "]");
  };
  out << "mean ";
  list(g.mean());
  if (g.dimension() > most) {
    out << ", " << diagonal << ' ';
    list(g.variances());
    return out;
  }
  const Matrix<Scalar, Dim> covariance = g.covariance();
  out << ", " << matrix;
  for (Index i = 0; i < g.dimension(); ++i) {
    out << (i == 0 ? " [" : ", ");
    list(covariance.row(i));
  }
  return out << ']';
}

}  // namespace detail

/// Writes the mean and the covariance. Beyond 12 variables, it writes the first 12 means and variances.
template <class Traits, class Scalar, int Dim>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out,
                                             const MultivariateNormal<Scalar, Dim>& g) {
  return detail::write_gaussian(out << "MultivariateNormal(", g, "covariance", "variances") << ')';
}

/// The same with the degrees of freedom, and with the scale matrix in place of the covariance.
template <class Traits, class Scalar, int Dim>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out,
                                             const MultivariateStudentT<Scalar, Dim>& t) {
  out << "MultivariateStudentT(dof " << t.degrees_of_freedom() << ", ";
  return detail::write_gaussian(out, t.gaussian(), "scale matrix", "squared scales") << ')';
}

}  // namespace bayeslin
