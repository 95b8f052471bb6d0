// The Student-t that stands for a mixture, against the mixture's own mass.
#include <bayeslin/detail/noise/scale_mixture.hpp>

#include "support/catch.hpp"
#include "support/closeness.hpp"

namespace scale_mixture_test {

namespace detail = bayeslin::detail;

/// The mass of a Student-t of this squared scale that the 95% interval of a `match` leaves out.
double missed(detail::Scatter<detail::Real> match, double squared_scale, double dof) {
  const double end = detail::t_quantile(0.025, static_cast<double>(match.dof));
  return 2 * detail::t_cdf(end * std::sqrt(static_cast<double>(match.squared_scale) / squared_scale), dof);
}

TEST_CASE("A match holds 95% of a mixture in which most members have almost no variance") {
  const double dof = GENERATE(3.0, 20.0, detail::infinity<double>());
  const double unit = GENERATE(1e-30, 7.0);
  detail::ScaleMixture mixture;
  mixture.add(2, 1e-8 * unit);
  mixture.add(1, unit);
  const auto match = mixture.matched(detail::TailTable(dof));
  CHECK_ENTRYWISE((2 * missed(match, 1e-8 * unit, dof) + missed(match, unit, dof)) / 3, 0.05, 0.05);
}

TEST_CASE("A match holds 95% of the members that are held, though they have a 20th of the weight") {
  detail::ScaleMixture mixture;
  mixture.add(19, 1);
  mixture.add(1, 5, 0, true);
  CHECK_ENTRYWISE(missed(mixture.matched(detail::TailTable(10)), 5, 10), 0.05, 0.05);
}

}  // namespace scale_mixture_test
