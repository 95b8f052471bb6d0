/// @file
/// Fits that obey what is known of the curve: equalities exactly, and inequalities at their best.
#pragma once

#include <string>
#include <utility>

#include "bayeslin/detail/checks/constraint.hpp"
#include "bayeslin/detail/checks/functional.hpp"
#include "bayeslin/regression/summary.hpp"

#if BAYESLIN_BODIES
#include "bayeslin/detail/checks/constrain.hpp"
#endif

namespace bayeslin {

/// A fit under exact constraints. Each is an observation with no noise, so it adds a degree of freedom. What the fit
/// had learned of its prior stays as it was.
template <class Basis>
class ConstrainedFit : public detail::UncertainFit<Basis> {
 public:
  /// It does not keep its constraints, and so cannot take more rows.
  template <class... Data, class Remedy = detail::update_the_unconstrained_fit_and_constrain_it_again>
  void updated(const Data&...) const BAYESLIN_MISTAKE("update the unconstrained fit, and constrain it again");

 private:
  friend detail::Access;
  ConstrainedFit(detail::Where caller, const Basis& basis, detail::Estimate&& estimate)
      : detail::UncertainFit<Basis>("ConstrainedFit", caller, basis, std::move(estimate)) {}
};

/// The best coefficients under inequalities. Their posterior is not Gaussian, so this has a curve but no error bars.
template <class Basis>
class BoundedFit : public detail::PointFit<Basis> {
 public:
  /// The number of constraints that hold as equalities, and so have moved the fit.
  [[nodiscard]] Index binding() const { return this->brief().assumptions.constraints; }

  /// It does not keep its constraints, and so cannot take more rows.
  template <class... Data, class Remedy = detail::update_the_unconstrained_fit_and_constrain_it_again>
  void updated(const Data&...) const BAYESLIN_MISTAKE("update the unconstrained fit, and constrain it again");

 private:
  friend detail::Access;
  using detail::PointFit<Basis>::leave_one_out;  // Leaving out a row could change which constraints bind.

  BoundedFit(detail::Where caller, const Basis& basis, detail::Estimate&& estimate)
      : detail::PointFit<Basis>("BoundedFit", caller, basis, std::move(estimate)) {}
};

namespace detail {

template <class Basis, class A, class B>
List<Constraint> constraints_of(Where where, const PointFit<Basis>& fit, const Eigen::MatrixBase<A>& a,
                                const Eigen::MatrixBase<B>& b) {
  check_shape(where, "a", a, a.rows(), fit.coefficients().size());
  const Functionals<Basis> of(where, fit);
  const Reals values = finite_entries_of<Real>(where, "b", b, a.rows());
  const auto& rows = sliceable(a);
  List<Constraint> result;
  for (Index i = 0; i < a.rows(); ++i) {
    result.push_back({of.of_coefficients("a row of a", rows.row(i)), values[i]});
    Index used = 0;
    for (Index j = 0; j < a.cols(); ++j) {
      if (rows.coeff(i, j) != 0) result[i].zeroed = used++ == 0 && values[i] == 0 ? j : -1;
    }
  }
  return result;
}

/// What `method` makes of a fit under these constraints. Errors in the inputs weigh each row by the slope of the curve,
/// which a constraint changes, so such a fit is made again with `method` at each step.
template <class Basis>
Estimate obeying(Where where, const PointFit<Basis>& fit, const List<Constraint>& constraints,
                 Estimate (*method)(Where, const Estimate&, const List<Constraint>&)) {
  const Estimate& given = Access::state(fit).estimate();
  if (!given.learned_noise || !given.learned_noise->has(detail::NoiseKind::input))
    return method(where, given, constraints);
  if (!given.learned_noise->kept)
    refuse_shape(where, {"InputNoise needs the rows again, which a loaded fit lacks; constrain it before saving"});
  KeptRows all = *given.learned_noise->kept;
  const auto step = [=, earlier = all.problem.noise->constrain,
                     origins = given.posterior.origins()](const Estimate& free) {
    List<Constraint> moved = constraints;
    for (Constraint& each : moved) free.posterior.layout().move_features(each.c, origins, free.posterior.origins());
    return method(where, earlier ? earlier(free) : free, moved);
  };
  all.problem.noise = all.problem.noise->under(step);
  return fit_kept(where, fit, all);
}

template <class Basis>
ConstrainedFit<Basis> under(Where where, const UncertainFit<Basis>& fit, const List<Constraint>& constraints) {
  for (const Constraint& constraint : constraints) check_finite(where, "the value", constraint.value);
  return Access::make<ConstrainedFit<Basis>>(where, fit.basis(), obeying(where, fit, constraints, conditioned));
}

/// The same for what a question asks, which may include shared noise.
template <class Basis>
ConstrainedFit<Basis> under(Where where, const UncertainFit<Basis>& fit, const Question& question, Real value) {
  check_finite(where, "the value", value);
  const Estimate& given = Access::state(fit).estimate();
  const auto whole =
      given.learned_noise ? given.learned_noise->through(where, given, question.c, question.sites, value) : nullptr;
  if (whole) return Access::make<ConstrainedFit<Basis>>(where, fit.basis(), std::move(*whole));
  return under(where, fit, List<Constraint>(1, {question.c, value}));
}

template <class Basis>
void describe(const ConstrainedFit<Basis>& fit, Report& report) {
  const Estimate& estimate = Access::state(fit).estimate();
  report.add_numbers("Mean", fit.coefficients());
  if (estimate.noise.dof > 0) describe_posterior(fit, "Std. Error", report);
  if (is_finite(estimate.noise.dof))
    report.add_note({"Student-t degrees of freedom: ", figure(estimate.noise.dof, 12)});
  report.add_note({"Constraints: ", estimate.assumptions.constraints});
}

template <class Basis>
void describe(const BoundedFit<Basis>& fit, Report& report) {
  report.add_numbers("Estimate", fit.coefficients());
  report.add_note({"Binding constraints: ", fit.binding()});
  report.add_note({"Residual sum of squares: ", figure(Access::state(fit).estimate().posterior.residual_sum())});
}

}  // namespace detail

/// The fit under a w = b, for its coefficients w. A constraint that follows from the others is passed over.
/// @throws std::domain_error if they contradict each other.
template <class Basis, class A, class B, detail::IfData<B> = 0>
[[nodiscard]] ConstrainedFit<Basis> constrained(const detail::UncertainFit<Basis>& fit, const Eigen::MatrixBase<A>& a,
                                                const B& b) {
  return detail::under("constrained", fit, detail::constraints_of("constrained", fit, a, detail::as_matrix(b)));
}

/// The fit whose curve is `y` at the input `x`, which is a number or a vector.
template <class Basis, class Point = detail::Braces>
[[nodiscard]] ConstrainedFit<Basis> through(const detail::UncertainFit<Basis>& fit, const Point& x, long double y) {
  const detail::Functionals<Basis> of("through", fit);
  return detail::under("through", fit, of.value(of.point(x)), y);
}

/// The fit whose curve has this slope at `x`, along column `input`.
template <class Basis, class Point = detail::Braces>
[[nodiscard]] ConstrainedFit<Basis> with_slope(const detail::UncertainFit<Basis>& fit, const Point& x,
                                               long double slope, Index input = 0) {
  const detail::Functionals<Basis> of("with_slope", fit);
  return detail::under("with_slope", fit, of.slope(of.point(x), input), slope);
}

/// The most probable coefficients w among those with a w >= b.
/// @throws std::domain_error if there are none.
template <class Basis, class A, class B, detail::IfData<B> = 0>
[[nodiscard]] BoundedFit<Basis> at_least(const detail::PointFit<Basis>& fit, const Eigen::MatrixBase<A>& a,
                                         const B& b) {
  const detail::Where where = "at_least";
  const auto& state = detail::Access::state(fit);
  if (std::string(state.name) == "BoundedFit")
    detail::refuse_shape(
        where, {"this fit is bounded already; give all the inequalities at once, to the fit that it came from"});
  return detail::Access::make<BoundedFit<Basis>>(
      where, fit.basis(),
      detail::obeying(where, fit, detail::constraints_of(where, fit, a, detail::as_matrix(b)), detail::bounded));
}

/// The same with no negative coefficient.
template <class Basis>
[[nodiscard]] BoundedFit<Basis> nonnegative(const detail::PointFit<Basis>& fit) {
  using M = Matrix<detail::DoubleFor<Basis>>;
  const Index size = fit.coefficients().size();
  detail::check_dense("nonnegative", size);
  return at_least(fit, M(M::Identity(size, size)), M(M::Zero(size, 1)));
}

/// Which way a monotone curve goes.
enum class Trend {
  rising,   ///< It never falls.
  falling,  ///< It never rises.
};

/// The same with the coefficients of a spline in order, which makes it monotone between its end knots. `spline` counts
/// the splines of a `concat`, from 0.
/// @throws std::invalid_argument if there is no such spline, or it is periodic.
template <class Basis>
[[nodiscard]] BoundedFit<Basis> monotone(const detail::PointFit<Basis>& fit, Trend trend = Trend::rising,
                                         Index spline = 0) {
  using M = Matrix<detail::DoubleFor<Basis>>;
  Index seen = 0;
  for (const detail::Part& part : detail::Access::state(fit).estimate().posterior.layout().parts) {
    if (part.prior != detail::NaturalPrior::smooth || seen++ != spline || part.periodic) continue;
    M steps = M::Zero(part.own_size() - 1, fit.coefficients().size());
    for (Index k = 0; k < steps.rows(); ++k) {  // The coefficient of a feature that was left out is 0.
      if (part.place(k + 1) >= 0) steps(k, part.place(k + 1)) = trend == Trend::rising ? 1 : -1;
      if (part.place(k) >= 0) steps(k, part.place(k)) = trend == Trend::rising ? -1 : 1;
    }
    return at_least(fit, steps, M(M::Zero(steps.rows(), 1)));
  }
  detail::refuse_shape(
      "monotone", {"the basis has no BSpline number ", spline, " that is not periodic; for other shapes use at_least"});
}

}  // namespace bayeslin
