// A fit on a basis of fixed size predicts one point with no allocation, by Eigen or by anything else.
#undef NDEBUG
#define EIGEN_RUNTIME_NO_MALLOC

#include <bayeslin/bayeslin.hpp>
#include <cmath>
#include <cstdlib>

#include "support/seeded.hpp"

namespace {

namespace bl = bayeslin;

int allocations = 0;

template <class Fit, class Input>
bool predicts_without_heap(const Fit& fit, const Input& x) {
  const int before = allocations;
  Eigen::internal::set_is_malloc_allowed(false);  // Eigen's documented switch; an allocation then fails an assertion.
  const auto p = fit.predict_one(x);
  const double sum = p.mean() + p.std_dev() + p.interval(0.95).upper + p.mean_interval(0.95).lower + p.log_pdf(1.0);
  Eigen::internal::set_is_malloc_allowed(true);
  return std::isfinite(sum) && allocations == before;
}

template <class Basis, class Input>
bool runs_without_heap(const Basis& basis, const Input& x) {
  const support::Observations data = support::Seeded(1).observations(200, basis.input_size());
  const bl::BayesianRegression bayesian(basis, bl::Prior<double>::isotropic(bl::StdDev{1}), bl::StdDev{1});
  return predicts_without_heap(bayesian.fit(data.x, data.y), x) &&
         predicts_without_heap(bl::MleRegression(basis).fit(data.x, data.y), x);
}

}  // namespace

// Inlined, these would look to GCC like free() on memory from new.
BAYESLIN_NOINLINE void* operator new(std::size_t bytes) {
  ++allocations;
  return std::malloc(bytes);
}
BAYESLIN_NOINLINE void operator delete(void* memory) noexcept { std::free(memory); }
BAYESLIN_NOINLINE void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }

int main() {
  const Eigen::MatrixXd points = Eigen::MatrixXd::Ones(2, 99);
  const bool passed = runs_without_heap(bl::Polynomial<double, 4>(3), 0.5) &&
                      runs_without_heap(bl::with_intercept(bl::Linear<double, 99>()), points.row(1));
  return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
