/// @file
/// Slopes, integrals, totals and contrasts of a fitted curve, with their uncertainty.
///
/// Each answer but a total is a prediction with no noise: `mean()` is the estimate, `standard_error()` its standard
/// error, and `interval` its interval. They are of the curve of the basis alone, whatever the noise.
#pragma once

#include <type_traits>

#include "bayeslin/detail/checks/functional.hpp"

namespace bayeslin {

/// The slope of the curve at each row of `x`, along column `input`. At a knot it is that to the right.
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
  return of.answer(of.of_coefficients("c", detail::as_matrix(c)));
}

/// The curve at `a` less the curve at `b`. Each is a number, or a vector with an entry for each input.
template <class Basis, class A = detail::Braces, class B = detail::Braces>
[[nodiscard]] PointPrediction<typename Basis::Scalar> difference(const detail::UncertainFit<Basis>& fit, const A& a,
                                                                 const B& b) {
  const detail::Functionals<Basis> of("difference", fit);
  detail::WideMatrix c = of.value(of.point(a));
  add_scaled(c.col(0), detail::widen(-1.0), of.value(of.point(b)).col(0), c.rows());
  return of.answer(c);
}

/// The sum of new observations of weight 1 at the rows of `x`, such as next year's sales from its twelve months. Their
/// noises are independent, but they share the error of the curve. `mean_interval` is for the sum of the curve alone.
/// @throws std::invalid_argument if the fit has a noise model.
template <class Basis, class X, detail::IfData<X> = 0>
[[nodiscard]] PointPrediction<typename Basis::Scalar> total(const detail::UncertainFit<Basis>& fit, const X& x) {
  const detail::Estimate& estimate = detail::Access::state(fit).estimate();
  estimate.require_white_noise("total", "use predict for each row");
  return detail::read_again("total", fit, detail::as_matrix(x), detail::Absent{}, detail::Absent{},
                            [&](const detail::Rows& rows) {
                              return detail::Functionals<Basis>("total", fit)
                                  .answer(detail::sum_of_features(rows, estimate.posterior.origins()), rows.count);
                            });
}

}  // namespace bayeslin
