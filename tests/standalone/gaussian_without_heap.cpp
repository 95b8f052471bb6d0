// A Gaussian of fixed size is built, evaluated and sampled with no allocation, by Eigen or by anything else.
#undef NDEBUG
#define EIGEN_RUNTIME_NO_MALLOC

#include <bayeslin/distributions/multivariate_normal.hpp>
#include <cmath>
#include <cstdlib>
#include <random>

namespace {

int allocations = 0;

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

}  // namespace

void* operator new(std::size_t bytes) {
  ++allocations;
  return std::malloc(bytes);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }

int main() { return runs_without_heap<double, 3>() && runs_without_heap<float, 13>() ? EXIT_SUCCESS : EXIT_FAILURE; }
