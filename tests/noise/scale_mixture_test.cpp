// The Student-t that stands for a mixture or a sum, against their own mass.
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

TEST_CASE("A Gaussian noise adds its width to the interval of a curve with heavy tails") {
  const double dof = GENERATE(1.0, 2.0, 4.0, 9.0);
  const double noise = GENERATE(0.01, 0.3, 1.0, 10.0);
  CAPTURE(dof, noise);
  const auto squared_end = [](detail::Real of) {
    return std::pow(detail::t_quantile(0.025, static_cast<double>(of)), 2);
  };
  const detail::Real none = detail::infinity<detail::Real>();
  const double of_sum = (1 + noise) * squared_end(detail::dof_from(detail::tail_of_sum({1, dof}, {noise, none})));
  CHECK(of_sum > 0.95 * (squared_end(dof) + noise * squared_end(none)));
}

}  // namespace scale_mixture_test
