// A fit on a basis of fixed size predicts one point with no allocation, by Eigen or by anything else; a
// predictor is made from a plain array with none; and so is a fit of a few features.
// clang-format off
#include "support/heap.hpp"
// clang-format on

#include <bayeslin/bayeslin.hpp>
#include <cmath>
#include <cstdlib>
#include <random>
#include <vector>

#include "support/seeded.hpp"

namespace {

namespace bl = bayeslin;

using support::allocations;

template <class Fit, class Input>
bool predicts_without_heap(const Fit& fit, const Input& x) {
  const int before = allocations;
  Eigen::internal::set_is_malloc_allowed(false);  // Eigen's documented switch; an allocation then fails an assertion.
  const auto p = fit.predict_one(x);
  const double sum = p.mean() + p.std_dev() + p.interval(0.95).upper + p.mean_interval(0.95).lower + p.log_pdf(1.0);
  Eigen::internal::set_is_malloc_allowed(true);
  return std::isfinite(sum) && allocations == before;
}

template <class Fit, class Input>
bool deploys_without_heap(const Fit& fit, const Input& x) {
  const auto basis = fit.basis();
  const std::vector<double> numbers = fit.predictor().to_array();
  const bl::Predictor predictor(basis, numbers);
  return predicts_without_heap(predictor, x) && predictor.predict_one(x).mean() == fit.predict_one(x).mean();
}

/// All that firmware does, from the basis on. The array is of y = 1 + 2 (x - 20), with noise of variance 0.25.
template <class Scalar>
bool starts_without_heap() {
  static constexpr double numbers[] = {1, 2, 1, 1e-6, 0.25, 0, 0, 20, 0, 0, 0, 1, 2, 0, 0, 0.5, 0, 0.25};
  const int before = allocations;
  Eigen::internal::set_is_malloc_allowed(false);
  const auto p = bl::Predictor(bl::Polynomial<Scalar, 2>(), numbers).predict_one(24);
  Eigen::internal::set_is_malloc_allowed(true);
  return p.mean() == 9 && p.variance() == Scalar{0.5625} && allocations == before;
}

template <class Basis, class Input>
bool runs_without_heap(const Basis& basis, const Input& x) {
  const support::Observations data = support::Seeded(1).observations(200, basis.input_size());
  const bl::BayesianRegression bayesian(basis, bl::Prior<double>::isotropic(bl::StdDev{1}), bl::StdDev{1});
  const auto fit = bayesian.fit(data.x, data.y);
  return predicts_without_heap(fit, x) && deploys_without_heap(fit, x) &&
         predicts_without_heap(bl::MleRegression(basis).fit(data.x, data.y), x);
}

bool fits_without_heap() {
  const support::Observations data = support::Seeded(1).observations(200, 1);
  const bl::BayesianRegression model(bl::Polynomial<double, 4>(), bl::Prior<double>::isotropic(bl::StdDev{1}),
                                     bl::StdDev{1});
  const int before = allocations;
  Eigen::internal::set_is_malloc_allowed(false);
  const auto fit = model.fit(data.x, data.y, data.weights);
  const double sum = fit.coefficients().sum() + fit.standard_errors().sum() + fit.predict_one(0.5).std_dev();
  Eigen::internal::set_is_malloc_allowed(true);
  return std::isfinite(sum) && allocations == before;
}

/// One of each kind of basis and combinator, on five inputs.
auto assortment() {
  std::mt19937 engine(1);
  const auto on = [](auto basis, bl::Index k) { return bl::select_columns(basis, {k}, 5); };
  const auto parts =
      bl::concat(bl::MultivariatePolynomial<double, 16>(5, 2, bl::Terms::interactions),
                 bl::RandomFourier<double, 2>(5, 2, 1, engine), on(bl::Fourier<double, 2>(1), 0),
                 on(bl::GaussianRadial<double, 2>::grid(-1, 1), 1), on(bl::Sigmoid<double, 2>::grid(-1, 1), 2),
                 on(bl::FunctionBasis<double, 1>([](double x) { return std::abs(x); }, 1), 3),
                 on(bl::Chebyshev<double, 1>(-1, 1), 4));
  return bl::standardize(parts, support::Seeded(2).normal(20, 5));
}

}  // namespace

int main() {
  const Eigen::MatrixXd points = Eigen::MatrixXd::Ones(2, 99);
  const bool passed = fits_without_heap() && starts_without_heap<double>() && starts_without_heap<float>() &&
                      runs_without_heap(assortment(), points.row(0).head(5)) &&
                      runs_without_heap(bl::Polynomial<double, 4>(3), 0.5) &&
                      runs_without_heap(bl::BSpline<double, 8>::uniform(-1, 1, 8, 3, bl::Extension::periodic), 0.5) &&
                      runs_without_heap(bl::with_intercept(bl::Linear<double, 99>()), points.row(1));
  return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
