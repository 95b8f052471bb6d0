// Data on which the evidence has no maximum, or hardly one: each gives the right answer or names the cause.
#include "regression/evidence_landscape.hpp"

namespace evidence_test::limits {

using support::Seeded;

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

TEST_CASE("Features that never vary leave the mean and the variance of y", "[regression][evidence]") {
  const VectorXd y = Seeded(4).normal(20, 1);
  for (const auto& model : {affine(2), affine(2).with_scale_per_feature()}) {
    for (const double level : {0.0, 0.3}) {
      const auto fit = model.fit(MatrixXd(MatrixXd::Constant(20, 2, level)), y);
      CHECK(fit.converged());
      CHECK(fit.prior_variances().reverse()(0) == 0);
      CHECK_NORMWISE(fit.coefficients(), support::vector_of({y.mean(), 0, 0}), 1e-14);
      CHECK_ENTRYWISE(fit.noise_variance(), (y.array() - y.mean()).square().sum() / 19, 1e-14);
    }
  }
}

TEST_CASE("At infinite precision a difference prior leaves the fit of its flat part", "[regression][evidence]") {
  Seeded seeded(6);
  const MatrixXd x = seeded.normal(200, 30);
  const MatrixXd line = x * bl::Polynomial<double>(1)(MatrixXd(VectorXd::LinSpaced(30, 0, 29)));
  const VectorXd y = line.rowwise().sum() + 0.1 * seeded.normal(200, 1);
  const VectorXd residuals = y - bl::MleRegression(bl::Linear<double>(30)).fit(x, y).predict_mean(x);
  const VectorXd straight = line.rowwise().sum() + residuals;  // Nothing in it speaks for a bend.
  const auto fit = bl::EvidenceRegression(bl::Linear<double>(30), Prior::differences(2)).fit(x, straight);
  CHECK(fit.converged());
  CHECK(fit.prior_variance() == 0);
  CHECK_NORMWISE(fit.coefficients(), VectorXd(VectorXd::LinSpaced(30, 1, 30)), 1e-13);
  CHECK_ENTRYWISE(fit.noise_variance(), residuals.squaredNorm() / 198, 1e-9);
  CHECK_ENTRYWISE(fit.effective_parameters(), 2, 1e-9);
}

TEST_CASE("Raw powers of a timestamp, which help only together, are kept", "[regression][evidence]") {
  Seeded seeded(1);
  MatrixXd x = seeded.uniform(300, 1, 0, 40);
  const VectorXd y = 0.01 * x.cwiseAbs2() + 0.5 * seeded.normal(300, 1);
  x.array() += 1.7e9;
  const double expected = bl::MleRegression(trend_and_season()).fit(x, y).unbiased_noise_variance();
  for (const auto& model : three_searches()) CHECK_ENTRYWISE(model.fit(x, y).noise_variance(), expected, 0.05);

  // At degree 9, the best isotropic prior is one that the solver refuses.
  CHECK_FALSE(bl::EvidenceRegression(bl::Polynomial<double>(9), support::unit_slopes()).fit(x, y).converged());
}

TEST_CASE("With a scale for each of more features than rows, the noise must be given", "[regression][evidence]") {
  Seeded seeded(0);
  const MatrixXd x = seeded.normal(10, 15);
  const VectorXd y = 2 * x.col(0) + x.col(3) + 0.3 * seeded.normal(10, 1);
  const auto model = affine(15).with_scale_per_feature();
  CHECK_REFUSED(model.fit(x, y), std::domain_error, "passes through all 10 rows");
  CHECK(model.with_fixed_noise(bl::StdDev{0.3}).fit(x, y).converged());
}

TEST_CASE("A search that the solver cannot follow says so", "[regression][evidence]") {
  MatrixXd x = Seeded(5).integers(20, 2, 9);
  x.col(1) = x.col(0);
  const VectorXd y = x.col(0);
  CHECK_FALSE(affine(2).with_fixed_noise(bl::StdDev{1e-15}).fit(x, y).converged());
  CHECK_REFUSED(affine(2).fit(x, y), std::domain_error, "fit y perfectly");
  CHECK_REFUSED(affine(2).with_scale_per_feature().fit(x, y), std::domain_error, "fit y perfectly");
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

TEST_CASE("A pruned constant column adds nothing to the error of the intercept", "[evidence]") {
  const Eigen::MatrixXd x = Eigen::MatrixXd::Constant(3, 1, GENERATE(1.0, 2000.0));
  const Eigen::VectorXd y{{2.0, 3.0, 5.0}};
  const bl::EvidenceRegression model(bl::with_intercept(bl::Linear<double>(1)));
  for (const auto& fit : {model.fit(x, y), model.with_scale_per_feature().fit(x, y)}) {
    CHECK_NORMWISE(fit.coefficients()(0), 10.0 / 3, 1e-14);
    CHECK_NORMWISE(fit.standard_errors()(0), std::sqrt(7.0) / 3, 1e-14);  // s / sqrt(N), with s2 = 7 / 3
  }
}

}  // namespace evidence_test::limits
