// The search for the highest evidence, against brute-force scans, its symmetries, and its limits.
#include <bayeslin/bayeslin.hpp>
#include <cmath>
#include <limits>

#include "regression/contract.hpp"
#include "regression/prior_oracle.hpp"

namespace evidence_test {

namespace bl = bayeslin;
namespace oracle = support::oracle;
using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using support::LongVector;
using support::Observations;
using support::Seeded;
using support::widened;
using Prior = bl::Prior<double>;

auto affine(Index inputs) { return bl::EvidenceRegression(bl::with_intercept(bl::Linear<double>(inputs))); }
auto trend_and_season() { return bl::concat(bl::Polynomial<double>(2), bl::Fourier<double>(1.0, 2)); }

/// The log evidence by brute force, as a function of the spreads: the variance of each scale, then that of the noise.
struct Landscape {
  oracle::Regression data;
  std::vector<Index> scale_of;  // For each feature; -1 if it is flat.

  [[nodiscard]] oracle::Prior prior(const LongVector& spreads) const {
    LongVector precisions(scale_of.size());
    Index j = 0;
    for (const Index k : scale_of) precisions(j++) = k < 0 ? 0 : 1 / std::max(spreads(k), 1e-40L);
    return oracle::Prior::diagonal(precisions);
  }

  [[nodiscard]] oracle::Regression noisy(const LongVector& spreads) const {
    return {data.design, data.y, data.weights, spreads(spreads.size() - 1)};
  }

  long double operator()(const LongVector& spreads) const { return prior(spreads).log_evidence(noisy(spreads)); }

  /// Checks the fit at its own spreads, and that moving one from `first` to `last`, near or far, gains nothing.
  template <class Fit>
  void check_summit(const Fit& fit, Index first, Index last) const {
    LongVector spreads(fit.prior_variances().size() + 1);
    spreads << widened(fit.prior_variances()), fit.noise_variance();
    const long double top = (*this)(spreads);
    const oracle::Gaussian posterior = noisy(spreads).posterior(prior(spreads).mean, prior(spreads).precision);
    const LongVector leverages = oracle::quadratic_forms(data.design, posterior.covariance) / fit.noise_variance();
    CHECK(fit.converged());
    CHECK_ENTRYWISE(fit.log_evidence(), top, 1e-12);
    CHECK_NORMWISE(fit.coefficients(), posterior.mean, 1e-11);
    CHECK_ENTRYWISE(fit.effective_parameters(), leverages.dot(data.weights), 1e-9);
    long double gain = 0;
    for (Index k = first; k <= last; ++k) {
      for (const long double step : {-9.L, -3.L, -1.L, -1e-5L, 1e-5L, 1.L, 3.L, 9.L}) {
        LongVector moved = spreads;
        moved(k) = std::exp(step) * (spreads(k) == 0 ? 1e-3L : spreads(k));
        gain = std::max(gain, (*this)(moved)-top);
      }
    }
    CHECK(gain < 1e-14L);
  }
};

Landscape landscape(const MatrixXd& design, const Observations& data, std::vector<Index> scale_of) {
  return {{widened(design), widened(data.y), widened(data.weights)}, std::move(scale_of)};
}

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

/// One scale, one a block and one a feature.
auto three_searches() {
  const Prior unit = Prior::isotropic(bl::Variance{1});
  const bl::EvidenceRegression model(trend_and_season());
  return std::vector{model, decltype(model)(model.basis(), Prior::blocks({unit, unit}).with_flat_intercept()),
                     model.with_scale_per_feature()};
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

TEST_CASE("A perfect fit is refused, unless the noise is given", "[regression][evidence]") {
  const MatrixXd x = Seeded(1).integers(20, 1, 40) / 16;
  const VectorXd line = 3 * x.array() + 2;
  for (const auto& model : three_searches()) {
    CHECK_REFUSED(model.fit(x, line), std::domain_error, "fit y perfectly");
    const auto known = model.with_fixed_noise(bl::StdDev{1e-6});
    CHECK_NORMWISE(known.fit(x, line).predict_mean(x), line, 1e-10);
    for (const double level : {0.0, 0.1}) {
      const VectorXd constant = VectorXd::Constant(20, level);
      CHECK_REFUSED(model.fit(x, constant), std::domain_error, "y is constant");
      CHECK_NORMWISE(known.fit(x, constant).predict_mean(x), constant, 1e-15);
      CHECK_ENTRYWISE(known.fit(x, constant).effective_parameters(), 1, 1e-15);
    }
  }
  CHECK_REFUSED(three_searches()[0].with_fixed_prior().fit(x, line), std::domain_error, "fit y perfectly");
}

TEST_CASE("Noise far below the signal is still learned", "[regression][evidence]") {
  Seeded seeded(2);
  const MatrixXd x = seeded.normal(40, 1);
  const VectorXd curve = trend_and_season()(x).rowwise().sum();
  for (const double noise : {1e-6, 1e-12}) {
    const VectorXd y = curve + noise * seeded.normal(40, 1);
    const double expected = bl::MleRegression(trend_and_season()).fit(x, y).unbiased_noise_variance();
    for (const auto& model : three_searches()) CHECK_ENTRYWISE(model.fit(x, y).noise_variance(), expected, 1e-3);
  }
}

TEST_CASE("With more features than rows, the maximum is found or the want of noise is named",
          "[regression][evidence]") {
  int fitted = 0;
  int refused = 0;
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    CAPTURE(seed);
    const Observations data = Seeded(seed).observations(6, 8, 2);
    std::vector<Index> scale_of(9);
    scale_of[0] = -1;
    const Landscape evidence = landscape(affine(8).basis()(data.x), data, scale_of);
    const auto fit = [&] { return affine(8).fit(data.x, data.y, data.weights); };
    const auto with_noise = [&](double variance) {
      return affine(8).with_fixed_noise(bl::Variance{variance}).fit(data.x, data.y, data.weights);
    };
    evidence.check_summit(with_noise(1), 0, 0);
    if (support::refusal_of<std::domain_error>(fit, "highest with no noise").as_expected) {
      ++refused;
      const double limit = with_noise(1e-8).log_evidence();
      for (const double variance : {1e-4, 0.1, 1.0, 3.0, 10.0, 30.0})
        CHECK(with_noise(variance).log_evidence() < limit);
    } else {
      ++fitted;
      evidence.check_summit(fit(), 0, 1);
    }
  }
  CHECK(fitted > 0);
  CHECK(refused > 0);
}

TEST_CASE("A repeated, constant or empty column does no harm", "[regression][evidence]") {
  Observations data = Seeded(3).observations(20, 5);
  data.x.col(1) = data.x.col(0);
  data.x.col(2).setConstant(4);
  data.x.col(3).setZero();
  const MatrixXd design = affine(5).basis()(data.x);
  landscape(design, data, {-1, 0, 0, 0, 0, 0}).check_summit(affine(5).fit(data.x, data.y, data.weights), 0, 1);
  landscape(design, data, {-1, 1, 2, 3, 4, 5})
      .check_summit(affine(5).with_scale_per_feature().fit(data.x, data.y, data.weights), 1, 6);
}

TEST_CASE("A search with nothing to learn, or too little to learn from, is refused", "[regression][evidence]") {
  const auto model = affine(3);
  const Observations data = Seeded(1).observations(5, 3);
  for (const Index rows : {0, 1, 2}) {
    CHECK_REFUSED(model.fit(data.rows(0, rows).x, data.rows(0, rows).y), std::domain_error, "at least 3 observations");
  }
  CHECK_REFUSED(model.with_fixed_prior().with_fixed_noise(bl::Variance{1}), std::invalid_argument, "nothing to learn");
  CHECK_REFUSED(model.with_fixed_prior().with_scale_per_feature(), std::invalid_argument, "no scales to learn");
  CHECK_REFUSED(bl::EvidenceRegression(model.basis(), Prior::differences(1)).with_scale_per_feature(),
                std::invalid_argument, "isotropic or diagonal");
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
