/// @file
/// Whether a larger least-squares fit is better than a smaller one by more than chance.
#pragma once

#include <algorithm>
#include <cmath>

#include "bayeslin/detail/fit/fit.hpp"
#include "bayeslin/detail/special/standard_f.hpp"

namespace bayeslin {

/// What `f_test` finds.
struct FTest {
  double statistic;        ///< F
  double p_value;          ///< The chance of so large an F, were the smaller model true.
  double numerator_dof;    ///< The coefficients that the larger fit has more.
  double denominator_dof;  ///< The degrees of freedom of the larger fit.
};

/// The F test of two least-squares fits of the same data, as R's `anova` makes it. Every curve of `smaller` must be one
/// of `larger` too, which their sums cannot fully show: that is for you to know.
/// @throws std::invalid_argument if a fit has a prior or a noise model, std::domain_error if the data differ or the
/// fits are plainly not nested.
template <class Smaller, class Larger>
[[nodiscard]] FTest f_test(const detail::UncertainFit<Smaller>& smaller, const detail::UncertainFit<Larger>& larger) {
  using detail::Real;
  const char* where = "f_test";
  const detail::Estimate& a = detail::Access::state(smaller).estimate();
  const detail::Estimate& b = detail::Access::state(larger).estimate();
  for (const detail::Estimate* fit : {&a, &b}) {
    if (fit->flat() < fit->posterior.size() || fit->learned_noise || fit->noise.dof != fit->free_rows())
      detail::refuse_shape(
          where,
          {"both fits must be least squares, with a flat prior and white noise; for others use model_probabilities"});
  }
  const auto differ = [&](Index a_column, Index b_column) {
    const Real own = a.posterior.product(a_column, a_column);
    return std::abs(own - b.posterior.product(b_column, b_column)) > 1e-10L * own;
  };
  if (a.posterior.count() != b.posterior.count() || differ(a.posterior.y(), b.posterior.y()) ||
      differ(a.posterior.ones(), b.posterior.ones()))
    detail::refuse_value(where, {"the fits are of different targets or weights; fit both to the same data"});
  const Real gain = a.posterior.misfit() - b.posterior.misfit();
  const Real extra = a.noise.dof - b.noise.dof;
  if (extra <= 0 || gain < -1e-10L * a.posterior.misfit())
    detail::refuse_value(
        where,
        {"the first fit is not nested in the second, which must have more coefficients and fit at least as well"});
  if (b.noise.variance == 0)
    detail::refuse_value(where, {"the larger fit is exact, so there is no noise to test against; add data"});
  const Real f = std::max<Real>(gain, 0) / extra / b.noise.variance;
  return {static_cast<double>(f), static_cast<double>(detail::f_tail(f, extra, b.noise.dof)),
          static_cast<double>(extra), static_cast<double>(b.noise.dof)};
}

}  // namespace bayeslin
