// A Gaussian of fixed size is built, evaluated, sampled, conditioned and filtered with no allocation of any kind.
// clang-format off
#include "support/heap.hpp"
// clang-format on

#include <bayeslin/distributions/gaussian_algebra.hpp>
#include <cmath>
#include <cstdlib>
#include <random>

namespace {

using support::allocations;

template <class Scalar, int Dim>
bool runs_without_heap() {
  using Gaussian = bayeslin::MultivariateNormal<Scalar, Dim>;
  using Square = bayeslin::Matrix<Scalar, Dim>;
  const bayeslin::Vector<Scalar, Dim> mean = bayeslin::Vector<Scalar, Dim>::Ones();
  const Square s = Square::Identity() + Square::Ones();
  const bayeslin::Matrix<Scalar> points = bayeslin::Matrix<Scalar>::Zero(2, Dim);
  std::mt19937 rng(1);

  const int before = allocations;
  Eigen::internal::set_is_malloc_allowed(false);  // Eigen's documented switch; an allocation then fails an assertion.
  const Gaussian first(mean, s);
  Scalar sum = 0;
  for (const Gaussian& g :
       {first, Gaussian::from_cholesky(mean, first.cholesky()), Gaussian::from_precision(mean, s),
        Gaussian::from_precision_cholesky(mean, first.cholesky()),
        bayeslin::detail::gaussian_from_root<Scalar, Dim>("test", mean, s.template replicate<1, 2>())}) {
    sum += g.log_pdf(g.sample(rng)) + g.pdf(points.row(1)) + g.log_pdf(g.covariance() * g.mean());
  }
  Eigen::internal::set_is_malloc_allowed(true);
  return std::isfinite(sum) && allocations == before;
}

bool filters_without_heap() {
  using Gaussian = bayeslin::MultivariateNormal<double, 3>;
  const Eigen::Vector3d mean(1, 2, 3);
  const Eigen::Matrix3d s = Eigen::Matrix3d::Identity() + Eigen::Matrix3d::Ones();
  const Eigen::RowVector3d h(1, 0, 2);
  const bayeslin::Vector<double, 1> y(0.5);
  std::mt19937 rng(1);

  const int before = allocations;
  Eigen::internal::set_is_malloc_allowed(false);
  const auto sensor = bayeslin::MultivariateNormal<double, 1>::isotropic(y, bayeslin::StdDev{2});
  const Gaussian line = Gaussian::semidefinite(mean, Eigen::Matrix3d::Ones());
  double sum = 0;
  for (const Gaussian& g : {Gaussian(mean, s), Gaussian::diagonal(mean, mean), line}) {
    const auto update = measurement_update(affine_map(g, s, line), h, sensor, y);
    sum += smoothing_update(g, s, line, update.posterior).mean().sum();
    sum += g.log_pdf(g.sample(rng)) + g.conditional<1>(y).mean().sum() + g.marginal<2>().log_pdf(y) +
           update.log_likelihood + update.posterior.log_pdf(update.posterior.sample(rng));
  }
  Eigen::internal::set_is_malloc_allowed(true);
  return std::isfinite(sum) && allocations == before;
}

}  // namespace

int main() {
  return runs_without_heap<double, 3>() && runs_without_heap<float, 13>() && filters_without_heap() ? EXIT_SUCCESS
                                                                                                    : EXIT_FAILURE;
}
