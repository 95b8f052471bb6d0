// Flags: -O2 -fno-exceptions
// An online learner of fixed size needs neither heap nor exceptions, and its variances stay good over a long run.
// clang-format off
#include "support/heap.hpp"
// clang-format on

#include <bayeslin/basis/bspline.hpp>
#include <bayeslin/basis/polynomial.hpp>
#include <bayeslin/regression/online.hpp>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <random>

namespace {

namespace bl = bayeslin;

using support::allocations;

/// Learns 1 + x on 0 to 1, with noise of variance 1e-4. No variance of the curve may pass 6, the prior's greatest.
template <class Basis, class Ageing>
bool tracks_without_heap(const Basis& basis, Ageing ageing, int steps) {
  using Scalar = typename Basis::Scalar;
  bl::OnlineRegression online(basis, bl::Prior<Scalar>::isotropic(bl::Variance{1}), bl::StdDev{0.01}, ageing);
  std::minstd_rand rng(1);
  const auto uniform = [&rng] { return static_cast<Scalar>(rng()) / static_cast<Scalar>(std::minstd_rand::max()); };

  const int before = allocations;
  Eigen::internal::set_is_malloc_allowed(false);  // Eigen's documented switch; an allocation then fails an assertion.
  bool good = true;
  for (int step = 0; good && step < steps; ++step) {
    const Scalar x = uniform();
    const Scalar variance = online.predict_one(x).epistemic_variance();
    good = variance > 0 && variance <= 6 && online.try_add_one(x, 1 + x + (2 * uniform() - 1) / 58);
    if (!good) std::printf("step %d has the variance %g\n", step, static_cast<double>(variance));
  }
  good = good && !online.try_add_one(std::numeric_limits<Scalar>::quiet_NaN(), 1) && !online.try_add_one(1e300, 1);
  good = good && std::abs(online.predict_one(0.5).mean() - Scalar{1.5}) < Scalar{1} / 50;
  good = good && online.posterior().log_pdf(online.sample_coefficients(rng)) <
                     online.posterior().log_pdf(online.coefficients());
  Eigen::internal::set_is_malloc_allowed(true);
  return good && allocations == before;
}

}  // namespace

int main() {
  const bool passed =
      tracks_without_heap(bl::Polynomial<double, 6>(), bl::Forgetting{0.99}, 10'000'000) &&
      tracks_without_heap(bl::BSpline<float, 6>::uniform(0, 1, 6), bl::ProcessNoise{bl::StdDev{1e-4}}, 1000);
  return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
