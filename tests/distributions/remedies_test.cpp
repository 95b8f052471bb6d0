// Each refusal names a remedy, and the remedy gives the answer.
#include <cmath>
#include <random>
#include <utility>

#include "bayeslin/distributions/estimate.hpp"
#include "bayeslin/distributions/gaussian_algebra.hpp"
#include "bayeslin/distributions/gaussian_measures.hpp"
#include "distributions/gaussian_cases.hpp"
#include "support/closeness.hpp"

namespace gaussian_remedies_test {

using namespace gaussian_cases;  // NOLINT(google-build-using-namespace)
using std::domain_error;

constexpr auto unbiased = bl::Estimator::unbiased;

TEST_CASE("an estimate may be singular if the caller allows it", "[estimate]") {
  const MatrixXd x = rows_of(4, {1, 5, 2, 2, 5, 1, 4, 5, 7, 3, 5, 3});
  const bl::Shrinkage automatic = bl::Shrinkage::automatic();
  CHECK_REFUSED(bl::estimate_multivariate_normal(x, unbiased, automatic), domain_error, "allowing_singular()");
  const Gaussian g = bl::estimate_multivariate_normal(x, unbiased, automatic.allowing_singular());
  const double shared = 8.5 * (1 - (1 + 5 * 20.75 / (8.5 * 8.5)) / 4);
  CHECK(g.rank() == 2);
  CHECK(g.variances()[1] == 0);
  CHECK_ENTRYWISE(g.covariance(), rows_of(3, {5, 0, shared, 0, 0, 0, shared, 0, 20.75}) / 3, 8 * eps);
  CHECK(g.log_pdf_rows(x).allFinite());
  CHECK(g.log_pdf(vector_of({1, 5.001, 2})) == -inf);

  const bl::Shrinkage none = bl::Shrinkage(0).allowing_singular();
  Seeded seeded(1);
  for (const Index count : {2, 5, 40}) {
    MatrixXd data = seeded.normal(count, 20);
    data.col(0).setConstant(0.1);
    data.col(3) = data.col(1) - 0.3 * data.col(2);
    const MatrixXd centred = data.rowwise() - data.colwise().mean();
    const Gaussian flat = bl::estimate_multivariate_normal(data, unbiased, none);
    CHECK(flat.rank() == std::min<Index>(count - 1, 18));
    CHECK(flat.variances()[0] == 0);
    CHECK_NORMWISE(flat.covariance(), times(centred.transpose(), centred) / static_cast<double>(count - 1), 1e-14);
    CHECK(flat.log_pdf_rows(data).allFinite());
  }
  CHECK(bl::estimate_multivariate_normal(MatrixXd(MatrixXd::Ones(3, 2)), unbiased, none).rank() == 0);
}

TEST_CASE("the nearest covariance drops negative eigenvalues, in any units") {
  const auto simple = bl::nearest_covariance(rows_of(2, {1, 3, 1, 1}));
  CHECK_ENTRYWISE(simple.covariance, MatrixXd::Constant(2, 2, 1.5), 4 * eps);
  CHECK_ENTRYWISE(simple.distance, std::sqrt(3), 4 * eps);

  // A reflection is orthogonal, so these eigenvalues are known.
  Seeded seeded(2);
  const VectorXd v = random_vector(seeded, 6).normalized();
  const MatrixXd turn = identity(6) - 2 * times(v, v.transpose());
  const VectorXd values = vector_of({5, -3, 2, 0, -4, 1});
  const auto turned = bl::nearest_covariance(sandwich(turn, values.asDiagonal()));
  CHECK_NORMWISE(turned.covariance, sandwich(turn, values.cwiseMax(0).asDiagonal()), 16 * eps);
  CHECK_ENTRYWISE(turned.distance, 5, 16 * eps);

  const MatrixXd graded = rows_of(3, {1e-20, .5, 0, .5, 1e20, 0, 0, 0, -1e-30});
  CHECK_ENTRYWISE(bl::nearest_covariance(graded).covariance.topLeftCorner(2, 2), graded.topLeftCorner(2, 2), 8 * eps);
  CHECK(bl::nearest_covariance(rows_of(2, {2, .3, .3, 1})).distance == 0);
  CHECK_REFUSED(bl::nearest_covariance(rows_of(1, {1, 2})), std::invalid_argument, "m is 1 x 2");
  CHECK_REFUSED(bl::nearest_covariance(rows_of(1, {inf})), domain_error, "m(0, 0) is inf");
}

TEST_CASE("a covariance that rounding has spoilt is accepted after its repair") {
  // A Gaussian process at 60 points, less what an exact value at the first explains.
  MatrixXd process(60, 60);
  for (Index j = 0; j < 60; ++j) {
    for (Index i = 0; i < 60; ++i) process(i, j) = std::exp(-std::pow(static_cast<double>(i - j) / 3000, 2));
  }
  process -= times(process.col(0), process.row(0));
  for (const MatrixXd& m : {process, rows_of(2, {0, 0, 1e-17, 1.29}), rows_of(2, {-1e-17, 0, 0, 1.29})}) {
    CHECK_REFUSED(Gaussian::semidefinite(zeros(m.rows()), m), domain_error, "nearest_covariance");
    const auto [covariance, distance] = bl::nearest_covariance(m);
    CHECK(distance > 0);
    CHECK(distance < 60 * eps);
    CHECK_NORMWISE(Gaussian::semidefinite(zeros(m.rows()), covariance).covariance(), m, 1e-11);
  }
  CHECK_REFUSED(Gaussian(zeros(2), rows_of(2, {1, 2, 2, 1})), domain_error, "nearest_covariance");

  Seeded seeded(3);
  for (int trial = 0; trial < 200; ++trial) {
    const Index n = 1 + seeded.below(12);
    const MatrixXd units = (trial % 2 * 10 * random_vector(seeded, n)).array().exp().matrix().asDiagonal();
    const MatrixXd m = sandwich(units, seeded.normal(n, n));
    CHECK_NOTHROW(Gaussian::semidefinite(zeros(n), bl::nearest_covariance(m).covariance));
  }
}

TEST_CASE("an update skips the entries that the caller says are missing") {
  const double missing = std::nan("");
  const bl::MultivariateNormal<double, 2> prior(zeros(2), rows_of(2, {2, .5, .5, 1}));
  const auto sensor = bl::MultivariateNormal<double, 2>::isotropic(zeros(2), bl::Variance{.25});
  const VectorXd y = vector_of({1, missing});
  CHECK_REFUSED(measurement_update(prior, identity(2), sensor, y), domain_error, "Missing::skip");
  CHECK_REFUSED(measurement_update(prior, identity(2), sensor, y, bl::Missing::refuse), domain_error, "y(1) is nan");
  CHECK_REFUSED(measurement_update(prior, identity(2), sensor, vector_of({inf, missing}), bl::Missing::skip),
                domain_error, "y(0) is inf");
  const auto step = measurement_update(prior, identity(2), sensor, y, bl::Missing::skip);
  CHECK_ENTRYWISE(step.posterior.mean(), vector_of({8, 2}) / 9, 4 * eps);
  CHECK_ENTRYWISE(step.predicted.covariance(), rows_of(2, {2.25, .5, .5, 1.25}), 4 * eps);
  CHECK(step.innovation[0] == 1);
  CHECK(std::isnan(step.innovation[1]));

  const auto idle = measurement_update(prior, identity(2), sensor, vector_of({missing, missing}), bl::Missing::skip);
  CHECK_ENTRYWISE(idle.posterior.covariance(), prior.covariance(), 4 * eps);
  CHECK_ENTRYWISE(idle.log_likelihood, 0, 4 * eps);

  Seeded seeded(4);
  const Indices present{0, 2, 3};
  for (int forms = 0; forms < 9; ++forms) {
    const Gaussian x = random_gaussian(seeded, forms % 3, 5);
    const Gaussian noise = random_gaussian(seeded, forms / 3, 4);
    const MatrixXd h = seeded.normal(4, 5);
    VectorXd values = random_vector(seeded, 4);
    values[1] = missing;
    const auto skipped = measurement_update(x, h, noise, values, bl::Missing::skip);
    const auto smaller = measurement_update(x, MatrixXd(h(present, Eigen::seq(0, 4))), noise.marginal(present),
                                            VectorXd(values(present)));
    CHECK(skipped.posterior.rank() == smaller.posterior.rank());
    CHECK_NORMWISE(skipped.posterior.mean(), smaller.posterior.mean(), 1e-13);
    CHECK_NORMWISE(skipped.posterior.covariance(), smaller.posterior.covariance(), 1e-13);
    CHECK_ENTRYWISE(skipped.log_likelihood, smaller.log_likelihood, 1e-13);
    CHECK_ENTRYWISE(skipped.mahalanobis_squared, smaller.mahalanobis_squared, 1e-13);
  }
}

TEST_CASE("independent rows keep the rank of a definite Gaussian, however correlated") {
  const MatrixXd factor = rows_of(2, {1, 0, 1, 1e-20});
  const Gaussian tied = Gaussian::from_cholesky(zeros(2), factor);
  CHECK_ENTRYWISE(affine_map(tied, identity(2), zeros(2)).cholesky(), factor, 4 * eps);
  CHECK(affine_map(tied, rows_of(3, {1, 0, 0, 1, 2, 0}), zeros(3)).rank() == 2);
  CHECK(affine_map(tied, rows_of(3, {.1, .3, .2, .6, 0, 0}), zeros(3)).rank() == 1);
  CHECK_REFUSED(affine_map(tied, rows_of(1, {1, -1}), zeros(1)), domain_error, "lost to rounding");

  const Gaussian uneven = Gaussian::diagonal(zeros(2), vector_of({1e20, 1e-20}));
  CHECK_ENTRYWISE(log_determinant(affine_map(uneven, rows_of(2, {1, 1, 1, -1}), zeros(2))), std::log(4), 1e-13);
}

// NOLINTBEGIN(bugprone-use-after-move, clang-analyzer-cplusplus.Move)
TEST_CASE("a Gaussian that was moved from refuses every call until it is assigned to") {
  using Error = std::invalid_argument;
  std::mt19937_64 rng(1);
  Gaussian g(zeros(2), identity(2));
  const Gaussian taken = std::move(g);
  CHECK_REFUSED(g.dimension(), Error, "moved from");
  CHECK_REFUSED(g.covariance(), Error, "moved from");
  CHECK_REFUSED(g.log_pdf(zeros(2)), Error, "moved from");
  CHECK_REFUSED(g.sample(rng), Error, "moved from");
  CHECK_REFUSED(entropy(g), Error, "moved from");
  CHECK_REFUSED(affine_map(taken, identity(2), g), Error, "moved from");
  g = taken;
  CHECK(g.covariance() == identity(2));
}
// NOLINTEND(bugprone-use-after-move, clang-analyzer-cplusplus.Move)

}  // namespace gaussian_remedies_test
