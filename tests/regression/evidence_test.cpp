// The search for the highest evidence, against brute-force scans and its symmetries.
#include <bayeslin/bayeslin.hpp>
#include <cmath>
#include <limits>

#include "regression/contract.hpp"
#include "regression/evidence_landscape.hpp"

namespace evidence_test {

using support::Seeded;

/// Columns in very different units give the evidence several maxima.
Observations in_mixed_units(std::uint64_t seed) {
  Seeded seeded(seed);
  Observations data = seeded.observations(12, 3, std::exp(seeded.normal()));
  for (Index j = 0; j < 3; ++j) data.x.col(j) *= std::exp(8 * seeded.uniform() - 4);
  return data;
}

TEST_CASE("No point of a scan over the prior's scale has more evidence", "[regression][evidence]") {
  int with_several_maxima = 0;
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    CAPTURE(seed);
    const Observations data = in_mixed_units(seed);
    const auto fit = affine(3).fit(data.x, data.y, data.weights);
    const Landscape evidence = landscape(fit.basis()(data.x), data, {-1, 0, 0, 0});
    evidence.check_summit(fit, 0, 1);

    // At a given ratio of prior to noise variance, the best noise variance is the misfit over N - 1.
    LongVector scan(81);
    for (Index k = 0; k < scan.size(); ++k) {
      LongVector spreads = LongVector::Ones(2);
      spreads(0) = std::exp(static_cast<long double>(k - 40) / 2);
      const LongVector w = evidence.data.posterior(LongVector::Zero(4), evidence.prior(spreads).precision).mean;
      scan(k) =
          evidence(spreads * (evidence.data.residual_sum_of_squares(w) + w.tail(3).squaredNorm() / spreads(0)) / 11);
    }
    CHECK(scan.maxCoeff() <= fit.log_evidence() + 1e-12);
    int maxima = scan(0) > scan(1) ? 1 : 0;
    for (Index k = 1; k + 1 < scan.size(); ++k) maxima += scan(k) > std::max(scan(k - 1), scan(k + 1)) ? 1 : 0;
    with_several_maxima += maxima > 1 ? 1 : 0;
  }
  CHECK(with_several_maxima >= 5);
}

TEST_CASE("The noise or the prior can be fixed", "[regression][evidence]") {
  const Prior prior = Prior::isotropic(bl::Variance{3}).with_flat_intercept();
  const bl::EvidenceRegression model(affine(3).basis(), prior);
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    CAPTURE(seed);
    const Observations data = in_mixed_units(seed);
    const Landscape evidence = landscape(model.basis()(data.x), data, {-1, 0, 0, 0});
    const auto known_noise = model.with_fixed_noise(bl::StdDev{0.5}).fit(data.x, data.y, data.weights);
    CHECK(known_noise.noise_variance() == 0.25);
    evidence.check_summit(known_noise, 0, 0);
    const auto known_prior = model.with_fixed_prior().fit(data.x, data.y, data.weights);
    CHECK_ENTRYWISE(known_prior.prior_variance(), 3, 1e-15);
    evidence.check_summit(known_prior, 1, 1);
  }
}

TEST_CASE("Each block of a prior learns its own scale", "[regression][evidence]") {
  const Prior unit = Prior::isotropic(bl::Variance{1});
  const bl::EvidenceRegression model(trend_and_season(), Prior::blocks({unit, unit}).with_flat_intercept());
  int without_season = 0;
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    CAPTURE(seed);
    Observations data = Seeded(seed).observations(25, 1);
    const MatrixXd design = model.basis()(data.x);
    if (seed % 2 == 0) data.y += 20 * design.col(3);
    const Landscape evidence = landscape(design, data, {-1, 0, 0, 1, 1, 1, 1});
    const auto fit = model.fit(data.x, data.y, data.weights);
    evidence.check_summit(fit, 0, 2);
    evidence.check_summit(model.with_fixed_noise(bl::Variance{0.3}).fit(data.x, data.y, data.weights), 0, 1);
    evidence.check_summit(model.with_fixed_prior().fit(data.x, data.y, data.weights), 2, 2);
    without_season += fit.prior_variances()(1) == 0 ? 1 : 0;
    CHECK_REFUSED(fit.prior_variance(), std::invalid_argument, "2 scales");
  }
  CHECK(without_season > 0);
}

TEST_CASE("A scale for each feature prunes those that do not help", "[regression][evidence]") {
  const auto model = affine(5).with_scale_per_feature();
  Index pruned = 0;
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    CAPTURE(seed);
    Seeded seeded(seed);
    Observations data = seeded.observations(25, 5);
    data.y = 2 * data.x.col(0) - data.x.col(3) + 0.3 * seeded.normal(25, 1);
    const Landscape evidence = landscape(model.basis()(data.x), data, {-1, 1, 2, 3, 4, 5});
    const auto fit = model.fit(data.x, data.y, data.weights);
    evidence.check_summit(fit, 1, 6);
    evidence.check_summit(model.with_fixed_noise(bl::Variance{0.3}).fit(data.x, data.y, data.weights), 1, 5);
    CHECK(fit.prior_variances()(0) == std::numeric_limits<double>::infinity());
    CHECK(fit.prior_variances()(1) * fit.prior_variances()(4) > 1);
    pruned += (fit.coefficients().array() == 0).count();
  }
  CHECK(pruned >= 12);  // Of 24 that are noise; each stays if its t statistic is above 1.
}

TEST_CASE("A penalty matrix about a mean is scaled as a whole", "[regression][evidence]") {
  Seeded seeded(1);
  const Observations data = seeded.observations(20, 4);
  const MatrixXd q = seeded.covariance(4);
  const VectorXd mean = seeded.normal(4, 1);
  const auto fit = bl::EvidenceRegression(bl::Linear<double>(4), Prior::from_precision(q, mean)).fit(data.x, data.y);
  const auto evidence = [&](long double prior_factor, long double noise_factor) {
    oracle::Prior prior{widened(q) / (prior_factor * fit.prior_variance())};
    prior.mean = widened(mean);
    return prior.log_evidence(
        {widened(data.x), widened(data.y), LongVector::Ones(20), noise_factor * fit.noise_variance()});
  };
  CHECK_ENTRYWISE(fit.log_evidence(), evidence(1, 1), 1e-14);
  for (const long double factor : {1 - 1e-6L, 1 + 1e-6L}) {
    CHECK(std::max(evidence(factor, 1), evidence(1, factor)) < evidence(1, 1));
  }
}

TEST_CASE("The evidence picks the true degree of a polynomial", "[regression][evidence]") {
  for (Index truth = 1; truth <= 5; ++truth) {
    Seeded seeded(static_cast<std::uint64_t>(truth));
    const MatrixXd x = seeded.uniform(200, 1, -2, 2);
    const VectorXd y = bl::Polynomial<double>(truth)(x).rowwise().sum() + 0.1 * seeded.normal(200, 1);
    VectorXd evidence(10);
    for (Index degree = 0; degree < evidence.size(); ++degree) {
      evidence(degree) = bl::EvidenceRegression(bl::Polynomial<double>(degree)).fit(x, y).log_evidence();
    }
    CHECK(evidence(truth) == evidence.maxCoeff());
  }
}

Observations seasonal(Index rows) {
  Observations data = Seeded(7).observations(rows, 1);
  data.y += trend_and_season()(data.x).rowwise().sum();
  return data;
}

TEST_CASE("Rescaling or shifting y does that to the answer, and nothing else", "[regression][evidence]") {
  const Observations data = seasonal(40);
  for (const auto& model : three_searches()) {
    const auto fit = model.fit(data.x, data.y);
    for (const double c : {1e-120, -1e-6, 3e7, 1e120}) {
      CAPTURE(c, fit.prior_variances().size());
      const auto scaled = model.fit(data.x, VectorXd(c * data.y));
      CHECK_NORMWISE(VectorXd(scaled.coefficients() / c), fit.coefficients(), 1e-10);
      CHECK_ENTRYWISE(scaled.noise_variance() / c / c, fit.noise_variance(), 1e-10);
      CHECK_ENTRYWISE(scaled.prior_variances().reverse()(0) / c / c, fit.prior_variances().reverse()(0), 1e-9);
      CHECK_ENTRYWISE(scaled.effective_parameters(), fit.effective_parameters(), 1e-10);
      CHECK_ENTRYWISE(scaled.log_evidence() + 39 * std::log(std::abs(c)), fit.log_evidence(), 1e-12);
    }
    const auto shifted = model.fit(data.x, VectorXd(data.y.array() + 1e6));
    CHECK_NORMWISE(VectorXd(shifted.coefficients().tail(6)), VectorXd(fit.coefficients().tail(6)), 1e-9);
    CHECK_ENTRYWISE(shifted.log_evidence(), fit.log_evidence(), 1e-9);
  }
}

TEST_CASE("Every search keeps the contract of a model", "[regression][evidence]") {
  for (const auto& model : three_searches()) contract::check_model(model, seasonal(40), 1e-10);
}

TEST_CASE("The search reads each row once, and an update keeps what it learned", "[regression][evidence]") {
  const Observations data = Seeded(1).observations(100, 3);
  Index reads = 0;
  const auto counted = VectorXd::NullaryExpr(100, [&](Index i) { return ++reads, data.y(i); });
  const auto fit = affine(3).fit(data.x, counted);
  CHECK(reads == 100);

  const bl::BayesianRegression same(fit.basis(),
                                    Prior::isotropic(bl::Variance{fit.prior_variance()}).with_flat_intercept(),
                                    bl::Variance{fit.noise_variance()});
  CHECK_NORMWISE(fit.updated(data.x, data.y).coefficients(),
                 same.fit(data.x, data.y).updated(data.x, data.y).coefficients(), 1e-14);
}

TEMPLATE_TEST_CASE("The search works in other precisions, at a fixed size", "[regression][evidence]", float,
                   long double) {
  const MatrixXd x = Seeded(1).integers(20, 1, 9);
  const VectorXd y = x + Seeded(2).integers(20, 1, 3);
  const auto expected = bl::EvidenceRegression(bl::Polynomial<double>(2)).fit(x, y);
  const auto fit = bl::EvidenceRegression(bl::Polynomial<TestType, 3>()).fit(x.cast<TestType>(), y.cast<TestType>());
  const long double tolerance = std::max<long double>(std::numeric_limits<TestType>::epsilon(), 1e-14);
  CHECK_NORMWISE(fit.coefficients(), expected.coefficients(), tolerance);
  CHECK_ENTRYWISE(fit.prior_variance(), expected.prior_variance(), tolerance);
}

}  // namespace evidence_test
