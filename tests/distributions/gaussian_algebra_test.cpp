#include "bayeslin/distributions/gaussian_algebra.hpp"

#include <cmath>
#include <random>

#include "bayeslin/distributions/gaussian_measures.hpp"
#include "distributions/gaussian_cases.hpp"
#include "support/closeness.hpp"

namespace gaussian_algebra_test {

using namespace gaussian_cases;  // NOLINT(google-build-using-namespace)

TEST_CASE("conditioning on the middle of three variables, with indices of either kind") {
  const MatrixXd s = rows_of(3, {4, 2, 1, 2, 3, 1, 1, 1, 2});
  const MatrixXd expected = rows_of(2, {8, 1, 1, 5}) / 3;
  const Gaussian g(vector_of({1, 2, 3}), s);
  CHECK_ENTRYWISE(g.conditional({1}, {5.0}).mean(), vector_of({3, 4}), 4 * eps);
  CHECK_ENTRYWISE(g.conditional({1}, {5.0}).covariance(), expected, 8 * eps);
  CHECK_ENTRYWISE(g.marginal({2, 0}).covariance(), rows_of(2, {2, 1, 1, 4}), 4 * eps);
  CHECK_ENTRYWISE(g.conditional({}, zeros(0)).covariance(), s, 4 * eps);

  const bl::MultivariateNormal<float, 3> fixed(g.mean(), s);
  const bl::MultivariateNormal<float, 2> given = fixed.conditional<1>(vector_of({5}));
  CHECK_ENTRYWISE(given.mean(), vector_of({3, 4}), 5e-7);
  CHECK_ENTRYWISE(given.covariance(), expected, 1e-6);
  const bl::MultivariateNormal<float, 2> ends = fixed.marginal<2, 0>();
  CHECK_ENTRYWISE(ends.mean(), vector_of({3, 1}), 1e-7);
}

TEST_CASE("a semidefinite Gaussian has a density on its support only") {
  const MatrixXd s = rows_of(2, {1, 2, 2, 4});
  const Gaussian g = Gaussian::semidefinite(zeros(2), s);
  CHECK(g.rank() == 1);
  CHECK_ENTRYWISE(g.log_pdf(vector_of({1, 2})), -2.2236574894217229, 4 * eps);
  CHECK(g.log_pdf(vector_of({2, -1})) == -inf);
  CHECK(g.log_pdf(vector_of({1, 2.00001})) == -inf);
  CHECK(g.log_pdf(vector_of({inf, inf})) == -inf);
  CHECK(g.cholesky() == rows_of(2, {1, 0, 2, 0}));
  CHECK(g.conditional({1}, {3.0}).mean()[0] == 1.5);
  CHECK(g.conditional({1}, {3.0}).rank() == 0);
  CHECK_REFUSED(Gaussian(zeros(2), s), std::domain_error, "MultivariateNormal::semidefinite");
  CHECK_REFUSED(Gaussian(zeros(2), rows_of(2, {1, 0, 0, 0})), std::domain_error, "MultivariateNormal::semidefinite");

  const Eigen::VectorXf v = vector_of({.1, .3, .7}).cast<float>();
  const Gaussian line = Gaussian::semidefinite(zeros(3), Eigen::MatrixXf(v.lazyProduct(v.transpose())));
  CHECK(line.rank() == 1);
  CHECK_ENTRYWISE(mahalanobis_squared(line, vector_of({.1, .3, .7})), 1, 1e-6);
  CHECK_ENTRYWISE(line.conditional({0, 2}, {.2, 1.4}).mean(), .6, 1e-6);
  CHECK_REFUSED(line.conditional({0, 2}, {.2, 1.5}), std::domain_error, "off its support");

  for (const MatrixXd& bad :
       {rows_of(2, {1, 2, 2, 3.9999}), rows_of(2, {0, 1e-9, 1e-9, 1}), rows_of(2, {1, 0, 0, -1e-30}),
        rows_of(3, {1, 1, 1, 1, 1, 0, 1, 0, 1}), rows_of(2, {1e-300, 1e300, 1e300, 1})}) {
    CHECK_REFUSED(Gaussian::semidefinite(zeros(bad.rows()), bad), std::domain_error, "indefinite");
  }
}

TEST_CASE("any rank is found in any units, and draws lie on the support with the right spread") {
  Seeded seeded(1);
  std::mt19937_64 rng(1);
  for (int trial = 0; trial < 200; ++trial) {
    const Index n = 1 + seeded.below(trial % 10 == 0 ? 40 : 7);
    const Index rank = seeded.below(n + 1);
    CAPTURE(trial, n, rank);
    MatrixXd root = seeded.normal(n, rank);
    VectorXd mean(n);
    for (Index j = 0; j < n; ++j) {
      const double unit = std::pow(10, 12 * seeded.uniform() - 6);
      root.row(j) *= unit;
      mean[j] = unit * seeded.normal() * (trial % 2 == 0 ? 1 : 1e10);
    }
    const MatrixXd s = sandwich(root, identity(rank));
    const Gaussian g = Gaussian::semidefinite(mean, s);
    REQUIRE(g.rank() == rank);
    CHECK_NORMWISE(g.covariance(), s, 1e-12);
    CHECK_NORMWISE(sandwich(g.cholesky(), identity(n)), s, 1e-12);
    const VectorXd z = random_vector(seeded, rank);
    CHECK_ENTRYWISE(mahalanobis_squared(g, VectorXd(mean + times(root, z))), z.squaredNorm(),
                    trial % 2 == 0 ? 1e-8 : 1e-2);
    CHECK(std::isfinite(g.log_pdf(g.sample(rng))));
    const auto dof = static_cast<double>(rank);
    CHECK(std::abs(mahalanobis_squared_rows(g, g.sample(rng, 300)).mean() - dof) <= 5 * std::sqrt(2 * dof / 300));
  }
}

TEST_CASE("a diagonal form equals the dense one, and has no size limit") {
  Seeded seeded(2);
  std::mt19937_64 rng(2);
  const Gaussian g = random_gaussian(seeded, 1, 5);
  const MatrixXd x = seeded.normal(300, 5);
  const Gaussian dense(g.mean(), g.covariance());
  CHECK_ENTRYWISE(g.log_pdf_rows(x), dense.log_pdf_rows(x), 8 * eps);
  CHECK_ENTRYWISE(g.cholesky(), dense.cholesky(), 2 * eps);
  const MatrixXd offsets = g.sample(rng, 10000).rowwise() - g.mean().transpose();
  CHECK_NORMWISE(times(offsets.transpose(), offsets) / 10000, g.covariance(), 0.06);

  constexpr Index n = 50000;
  const Gaussian wide = Gaussian::isotropic(zeros(n), bl::StdDev{2});
  CHECK_ENTRYWISE(wide.log_pdf(VectorXd(VectorXd::Ones(n))), -n * (log_two_pi + std::log(4) + .25) / 2, 8 * eps);
  CHECK_ENTRYWISE(mahalanobis_squared_rows(wide, wide.sample(rng, 1)), n, 0.03);
  CHECK(wide.conditional({3}, {1.0}).variances() == VectorXd::Constant(n - 1, 4));
  CHECK_ENTRYWISE(density_product(wide, wide).distribution.variances()[7], 2, 4 * eps);
  CHECK(kl_divergence(wide, wide) == 0);
  CHECK_ENTRYWISE(affine_map(wide, MatrixXd(MatrixXd::Ones(1, n)), zeros(1)).variances(), 4 * n, 8 * eps);
  CHECK_REFUSED(wide.covariance(), std::invalid_argument, "the limit is 4096");
  CHECK_REFUSED(Gaussian::diagonal(zeros(2), vector_of({1, 0})), std::domain_error, "variances(1) is 0");
}

TEST_CASE("joint = marginal x conditional, across 12 orders of magnitude in units") {
  Seeded seeded(3);
  std::mt19937_64 rng(3);
  for (int trial = 0; trial < 150; ++trial) {
    const int form = trial % 3;
    const Index n = 3 + seeded.below(7);
    const Index count = 1 + seeded.below(n - 1);
    CAPTURE(trial, n, count);
    VectorXd units(n);
    for (double& unit : units) unit = std::pow(10, 12 * seeded.uniform() - 6);
    const Gaussian g = random_gaussian(seeded, form, units);
    const VectorXd x = g.sample(rng);
    Indices given;
    Indices others;
    for (Index j = 0; j < n; ++j) others.push_back(j);
    for (Index k = 0; k < count; ++k) {
      const auto pick = others.begin() + seeded.below(n - k);
      given.push_back(*pick);
      others.erase(pick);
    }
    const VectorXd seen = x(given);
    const VectorXd rest = x(others);
    const Gaussian marginal = g.marginal(given);
    const Gaussian conditional = g.conditional(given, seen);
    CHECK(marginal.rank() + conditional.rank() == g.rank());
    CHECK_ENTRYWISE(mahalanobis_squared(marginal, seen) + mahalanobis_squared(conditional, rest),
                    mahalanobis_squared(g, x), 1e-10);
    // Volumes on a support do not factor, so for a singular form only the distances add up.
    if (form != 2) CHECK(std::abs(marginal.log_pdf(seen) + conditional.log_pdf(rest) - g.log_pdf(x)) < 1e-13);
  }
}

TEST_CASE("for every pair of forms, maps match their moments and an update is conditioning the joint") {
  Seeded seeded(4);
  std::mt19937_64 rng(4);
  for (int trial = 0; trial < 45; ++trial) {
    CAPTURE(trial);
    const Gaussian x = random_gaussian(seeded, trial % 3, 5);
    const Gaussian noise = random_gaussian(seeded, trial / 3 % 3, 3);
    const MatrixXd h = seeded.normal(3, 5);
    const VectorXd b = random_vector(seeded, 3);
    const MatrixXd s = x.covariance();
    const VectorXd mean = times(h, x.mean()) + noise.mean();
    const MatrixXd spread = sandwich(h, s) + noise.covariance();
    CHECK_NORMWISE(affine_map(x, h, b, noise).mean(), VectorXd(mean + b), 1e-14);
    CHECK_NORMWISE(affine_map(x, h, noise).covariance(), spread, 1e-14);
    const MatrixXd tall = seeded.normal(7, 5);
    CHECK(affine_map(x, tall, zeros(7)).rank() == x.rank());
    CHECK_NORMWISE(affine_map(x, tall, zeros(7)).covariance(), sandwich(tall, s), 1e-14);

    MatrixXd both(8, 8);
    both << spread, times(h, s), MatrixXd(times(h, s).transpose()), s;
    const Gaussian joint = Gaussian::semidefinite((VectorXd(8) << mean, x.mean()).finished(), both);
    const VectorXd y = times(h, x.sample(rng)) + noise.sample(rng);
    const auto update = measurement_update(x, h, noise, y);
    const Gaussian expected = joint.conditional({0, 1, 2}, y);
    CHECK(update.posterior.rank() == x.rank() + noise.rank() - 3);
    CHECK_NORMWISE(update.posterior.mean(), expected.mean(), 1e-11);
    CHECK_NORMWISE(update.posterior.covariance(), expected.covariance(), 1e-10);
    CHECK_NORMWISE(update.innovation, VectorXd(y - mean), 1e-13);
    CHECK_ENTRYWISE(update.log_likelihood, Gaussian(mean, spread).log_pdf(y), 1e-11);
    CHECK_ENTRYWISE(update.mahalanobis_squared, mahalanobis_squared(Gaussian(mean, spread), y), 1e-11);

    const Gaussian q = random_gaussian(seeded, trial / 3 % 2, 5);
    const auto product = density_product(x, q);
    const VectorXd at = product.distribution.sample(rng);
    CHECK_ENTRYWISE(product.distribution.log_pdf(at) + product.log_normalizer, x.log_pdf(at) + q.log_pdf(at), 1e-12);
  }
}

TEST_CASE("an update keeps what a covariance would round away, and an exact one can be repeated") {
  const Gaussian vague = Gaussian::isotropic(zeros(2), bl::StdDev{1e10});
  const Gaussian sharp = Gaussian::isotropic(zeros(1), bl::StdDev{1e-10});
  const Gaussian first = measurement_update(vague, rows_of(1, {1, 0}), sharp, vector_of({3})).posterior;
  CHECK_ENTRYWISE(first.variances(), vector_of({1e-20, 1e20}), 8 * eps);

  const Gaussian exact = Gaussian::semidefinite(zeros(1), rows_of(1, {0}));
  const MatrixXd h = rows_of(1, {.3, -.7});
  const Gaussian prior(vector_of({7000.1, 3000.3}), rows_of(2, {2, .3, .3, 1}));
  const Gaussian tied = measurement_update(prior, h, exact, zeros(1)).posterior;
  CHECK(tied.rank() == 1);
  const auto again = measurement_update(tied, h, exact, zeros(1));
  CHECK(again.predicted.rank() == 0);
  CHECK_NORMWISE(again.posterior.covariance(), tied.covariance(), 8 * eps);
  CHECK_REFUSED(measurement_update(tied, h, exact, vector_of({1e-6})), std::domain_error, "y is impossible");
}

TEST_CASE("a filter with singular process noise, started from a known state, follows Kalman's equations") {
  Seeded seeded(5);
  const MatrixXd f = rows_of(2, {1, 1, 0, 1});
  const MatrixXd h = rows_of(1, {1, 0});
  const MatrixXd q = rows_of(2, {.25, .5, .5, 1});
  const Gaussian process = Gaussian::semidefinite(zeros(2), q);
  const Gaussian sensor = Gaussian::isotropic(zeros(1), bl::Variance{4});
  VectorXd m = vector_of({0, 1});
  MatrixXd p = MatrixXd::Zero(2, 2);
  Gaussian state = Gaussian::semidefinite(m, p);
  for (int step = 1; step <= 50; ++step) {
    const double y = step + 2 * seeded.normal();
    state = measurement_update(affine_map(state, f, process), h, sensor, vector_of({y})).posterior;
    m = times(f, m);
    p = sandwich(f, p) + q;
    const VectorXd gain = p.col(0) / (p(0, 0) + 4);
    m += gain * (y - m[0]);
    p -= times(gain, p.row(0));
    CHECK(state.rank() == std::min(step, 2));
    CHECK_NORMWISE(state.mean(), m, 1e-14);
    CHECK_NORMWISE(state.covariance(), p, 1e-14);
  }
}

TEST_CASE("bad indices and mismatched sizes are refused by name") {
  using Error = std::invalid_argument;
  Seeded seeded(6);
  for (const int form : {0, 1, 2}) {
    const Gaussian g = random_gaussian(seeded, form, 3);
    const Gaussian two = random_gaussian(seeded, form, 2);
    CHECK_REFUSED(g.marginal({0, 2, 0}), Error, "marginal: index 0 is repeated");
    CHECK_REFUSED(g.marginal({-1}), Error, "index -1 is negative");
    CHECK_REFUSED(g.marginal({}), Error, "the number of indices is 0");
    CHECK_REFUSED(g.conditional({3}, zeros(1)), Error, "conditional: index 3 is out of range");
    CHECK_REFUSED(g.conditional({0, 1}, zeros(1)), Error, "values has size 1 but must have size 2");
    CHECK_REFUSED(g.conditional({0, 1, 2}, zeros(3)), Error, "at least one must be left");
    CHECK_REFUSED(g.conditional({0}, {inf}), std::domain_error, "values(0) is inf");
    CHECK_REFUSED(affine_map(g, identity(2), zeros(2)), Error, "a is 2 x 2 but must be 2 x 3");
    CHECK_REFUSED(affine_map(g, identity(3), zeros(2)), Error, "b has size 2");
    CHECK_REFUSED(affine_map(g, identity(3), two), Error, "noise has dimension 2 but a has 3 rows");
    CHECK_REFUSED(affine_map(g, rows_of(1, {0, inf, 0}), zeros(1)), std::domain_error, "a(0, 1) is inf");
    CHECK_REFUSED(measurement_update(g, identity(3), two, zeros(2)), Error, "h is 3 x 3 but must be 2 x 3");
    CHECK_REFUSED(measurement_update(g, identity(3), g, zeros(2)), Error, "y has size 2");
    CHECK_REFUSED(density_product(g, two), Error, "the mean of q has size 2");
    CHECK_REFUSED(kl_divergence(g, two), Error, "the mean of q has size 2");
    CHECK_REFUSED(confidence_ellipse(g, 1, 1, .9), Error, "confidence_ellipse: index 1 is repeated");
  }
}

}  // namespace gaussian_algebra_test
