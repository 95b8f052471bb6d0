/// @file
/// Slopes, integrals, totals and contrasts of a fitted curve, with their uncertainty.
///
/// Each answer but a total is a prediction with no noise: `mean()` is the estimate, `standard_error()` its standard
/// error, and `interval` its interval. They are of the curve that `predict` gives, with the groups and the series of a
/// noise. An input that has just the columns of the basis leaves out any term that reads another.
#pragma once

#include <type_traits>

#include "bayeslin/detail/checks/functional.hpp"

namespace bayeslin {

/// The slope of the curve at each row of `x`, along column `input`. At a knot it is that to the right. It includes a
/// group's own slope, and that of an integrated walk. The other terms of a series are too rough to have one, and are
/// left out: for a change over a time, use `difference`.
/// @throws std::invalid_argument if that input is categorical, or goes through a function or a basis of your own.
template <class Basis, class X, detail::IfData<X> = 0>
[[nodiscard]] Prediction<typename Basis::Scalar> derivative(const detail::UncertainFit<Basis>& fit, const X& x,
                                                            Index input = 0) {
  const auto& given_x = detail::as_matrix(x);
  const detail::Functionals<Basis> of("derivative", fit);
  const auto& rows = detail::sliceable(given_x);
  detail::check_finite("derivative", "x", rows.leftCols((std::min)(rows.cols(), fit.basis().input_size())));
  detail::PredictionState<typename Basis::Scalar> out;
  out.mean.resize(given_x.rows());
  out.dof = fit.degrees_of_freedom();
  for (Index i = 0; i < given_x.rows(); ++i) {
    out.mean(i) = out.points.emplace_back(of.answer(of.slope(of.point(rows.row(i)), input))).mean();
  }
  return detail::Access::make<Prediction<typename Basis::Scalar>>(std::move(out));
}

/// The same at one value of the only input.
template <class Basis>
[[nodiscard]] PointPrediction<typename Basis::Scalar> derivative(const detail::UncertainFit<Basis>& fit,
                                                                 long double x) {
  const detail::Functionals<Basis> of("derivative", fit);
  return of.answer(of.slope(of.point(x), 0));
}

/// The integral of the curve along column `input`, with the other inputs as they are in the point `at`.
/// @throws std::invalid_argument as `derivative` does.
template <class Basis, class Point = detail::Braces>
[[nodiscard]] PointPrediction<typename Basis::Scalar> integral(const detail::UncertainFit<Basis>& fit, long double from,
                                                               long double to, const Point& at, Index input) {
  const detail::Functionals<Basis> of("integral", fit);
  return of.answer(of.integral(of.point(at), input, from, to));
}

/// The same over the only input.
template <class Basis>
[[nodiscard]] PointPrediction<typename Basis::Scalar> integral(const detail::UncertainFit<Basis>& fit, long double from,
                                                               long double to) {
  return integral(fit, from, to, from, 0);
}

/// c . coefficients
template <class Basis, class Values, detail::IfData<Values> = 0>
[[nodiscard]] PointPrediction<typename Basis::Scalar> contrast(const detail::UncertainFit<Basis>& fit,
                                                               const Values& c) {
  const detail::Functionals<Basis> of("contrast", fit);
  return of.answer({of.of_coefficients("c", detail::as_matrix(c))});
}

/// The curve at `a` less the curve at `b`. Each is a number, or a vector with an entry for each input.
template <class Basis, class A = detail::Braces, class B = detail::Braces>
[[nodiscard]] PointPrediction<typename Basis::Scalar> difference(const detail::UncertainFit<Basis>& fit, const A& a,
                                                                 const B& b) {
  const detail::Functionals<Basis> of("difference", fit);
  return of.answer(of.difference(of.point(a), of.point(b)));
}

/// The sum of new observations of weight 1 at the rows of `x`, such as next year's sales from its twelve months. They
/// share the error of the curve, and any noise that lingers. `mean_interval` is for the sum of the curve alone.
template <class Basis, class X = detail::Braces, detail::IfData<X> = 0>
[[nodiscard]] PointPrediction<typename Basis::Scalar> total(const detail::UncertainFit<Basis>& fit, const X& x) {
  const detail::Estimate& estimate = detail::Access::state(fit).estimate();
  const auto sum = [&](const detail::Rows& rows) {
    const detail::WideMatrix c = detail::sum_of_features(rows, estimate.posterior.origins());
    if (!estimate.learned_noise) return detail::Functionals<Basis>("total", fit).answer({c}, rows.count);
    return detail::rounded_forecast<typename Basis::Scalar>("total", estimate.learned_noise->total(rows, c));
  };
  return detail::read_again("total", fit, detail::as_matrix(x), detail::Absent{}, detail::Absent{}, sum);
}

}  // namespace bayeslin
