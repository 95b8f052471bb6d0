#include "bayeslin/regression/conjugate.hpp"

#include <cmath>

#include "regression/contract.hpp"
#include "support/oracle.hpp"

namespace conjugate_test {

namespace bl = bayeslin;
namespace oracle = support::oracle;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using support::LongMatrix;
using support::LongVector;
using support::Observations;
using support::Seeded;
using support::widened;
using Prior = bl::Prior<double>;

auto affine(bl::Index cols) { return bl::with_intercept(bl::Linear<double>(cols)); }

/// The multivariate Student-t of y, from the N x N matrix C = Phi V0 Phi' + W^-1.
long double log_marginal(const Observations& data, const oracle::Gaussian& prior, long double a, long double b) {
  const LongMatrix design = oracle::with_ones(widened(data.x));
  LongMatrix c = oracle::product(oracle::product(design, prior.covariance), design.transpose());
  for (bl::Index i = 0; i < c.rows(); ++i) c(i, i) += 1.0L / data.weights(i);
  const oracle::Inverse inverse(c);
  const LongVector r = widened(data.y) - oracle::product(design, prior.mean);
  const long double half = static_cast<long double>(c.rows()) / 2;
  return std::lgamma(a + half) - std::lgamma(a) + a * std::log(b) - half * oracle::log_two_pi -
         inverse.log_determinant / 2 -
         (a + half) * std::log(b + oracle::quadratic_forms(r.transpose(), inverse.matrix)(0) / 2);
}

TEST_CASE("The conjugate evidence and predictions are those of the N x N Student-t", "[regression]") {
  Seeded seeded(1);
  const VectorXd mean = seeded.normal(4, 1);
  const MatrixXd covariance = seeded.covariance(4);
  const oracle::Gaussian prior{widened(mean), widened(covariance)};
  for (const long double a : {0.25L, 3.0L, 40.0L}) {
    const bl::ConjugateRegression model(affine(3), Prior(bl::MultivariateNormal<double>(mean, covariance)), {a, 1.5});
    for (const int n : {1, 3, 20}) {
      CAPTURE(a, n);
      Observations all = seeded.observations(n + 1, 3);
      all.weights(n) = 1;
      const Observations seen = all.rows(0, n);
      const Observations next = all.rows(n, 1);
      const auto fit = model.fit(seen.x, seen.y, seen.weights);
      CHECK_NORMWISE(fit.log_evidence(), log_marginal(seen, prior, a, 1.5), 1e-14);
      CHECK_NORMWISE(fit.predict(next.x).log_pdf(next.y),
                     log_marginal(all, prior, a, 1.5) - log_marginal(seen, prior, a, 1.5), 1e-13);
      CHECK_NORMWISE(fit.degrees_of_freedom(), 2 * a + n, 1e-15);

      const auto batch = model.fit(all.x, all.y, all.weights);
      const auto sequential = model.fit().updated(seen.x, seen.y, seen.weights).updated(next.x, next.y);
      CHECK_NORMWISE(sequential.coefficients(), batch.coefficients(), 1e-14);
      CHECK_NORMWISE(sequential.log_evidence(), batch.log_evidence(), 1e-14);
      CHECK_NORMWISE(sequential.noise_posterior().scale, batch.noise_posterior().scale, 1e-14);
    }
  }
}

TEST_CASE("The conjugate model lies between least squares and a known noise", "[regression]") {
  const Observations data = Seeded(2).observations(12, 3);
  const auto mle = bl::MleRegression(affine(3)).fit(data.x, data.y);
  const auto vague = bl::ConjugateRegression(affine(3)).fit(data.x, data.y);
  CHECK(vague.degrees_of_freedom() == 8);
  CHECK_ENTRYWISE(vague.noise_variance(), mle.unbiased_noise_variance(), 1e-15);
  CHECK_NORMWISE(vague.predict(data.x).interval(0.9).upper, mle.predict(data.x).interval(0.9).upper, 1e-15);
  const VectorXd half = 2.306004135204166 * mle.standard_errors();  // The 97.5% point of t with 8 degrees of freedom.
  CHECK_NORMWISE(vague.coefficient_intervals(0.95).lower, mle.coefficients() - half, 1e-14);
  CHECK_NORMWISE(mle.coefficient_intervals(0.95).upper, mle.coefficients() + half, 1e-14);
  CHECK_REFUSED(mle.coefficient_intervals(95), std::domain_error, "level is 95");

  // The chain rule holds for the improper evidence too.
  const Observations seen = data.rows(0, 11);
  const Observations next = data.rows(11, 1);
  const auto before = bl::ConjugateRegression(affine(3)).fit(seen.x, seen.y);
  CHECK_NORMWISE(before.predict(next.x).log_pdf(next.y), vague.log_evidence() - before.log_evidence(), 1e-13);

  const auto prior = [](double variance) { return Prior::isotropic(bl::Variance{variance}).with_flat_intercept(); };
  const auto sure = bl::ConjugateRegression(affine(3), prior(8), {1e16, 0.25e16}).fit(data.x, data.y);
  const auto known = bl::BayesianRegression(affine(3), prior(2), bl::Variance{0.25}).fit(data.x, data.y);
  CHECK_NORMWISE(sure.log_evidence(), known.log_evidence(), 1e-13);
  CHECK_NORMWISE(sure.coefficient_intervals(0.5).lower, known.coefficient_intervals(0.5).lower, 1e-13);
}

TEST_CASE("The conjugate model keeps the contract, and names what it cannot do", "[regression]") {
  const Observations data = Seeded(3).observations(30, 3);
  const Prior prior = Prior::isotropic(bl::Variance{4}).with_flat_intercept();
  const bl::ConjugateRegression proper(affine(3), prior, bl::NoisePrior{2, 1});
  const bl::ConjugateRegression vague(affine(3));
  contract::check_model(proper, data);
  contract::check_model(vague, data);

  CHECK_REFUSED(bl::ConjugateRegression(affine(3), prior, {0, 1}), std::domain_error, "shape is 0");
  CHECK_REFUSED(bl::ConjugateRegression(affine(3), prior, {1, -1}), std::domain_error, "scale is -1");
  CHECK_REFUSED(bl::ConjugateRegression(affine(3), prior, {std::nan(""), 0}), std::domain_error, "shape is nan");

  const VectorXd constant = VectorXd::Constant(30, 7);
  CHECK_ENTRYWISE(proper.fit(data.x, constant).noise_variance(), 1 / (2 + 14.5L), 1e-15);
  CHECK(vague.fit(data.x, constant).noise_variance() == 0);
  CHECK_REFUSED(vague.fit(data.x, constant).log_evidence(), std::domain_error, "the fit is exact");

  const Observations three = data.rows(0, 3);
  const Observations four = data.rows(0, 4);
  CHECK(proper.fit(three.x, three.y).degrees_of_freedom() == 6);
  CHECK_REFUSED(vague.fit(three.x, three.y), std::domain_error, "4 coefficients need at least as many");
  CHECK_REFUSED(vague.fit(four.x, four.y).log_evidence(), std::domain_error, "no degrees of freedom");
}

}  // namespace conjugate_test
