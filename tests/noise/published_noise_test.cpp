#include "noise/contract.hpp"
#include "support/reference.hpp"

namespace published_noise_test {

using namespace contract;
using support::r_data;
using support::r_values;
using support::vector_of;

bl::EvidenceRegression<Any> reml_line() { return {bl::Polynomial(1), bl::Prior<double>::flat()}; }

TEST_CASE("AR(1) noise on Lake Huron is nlme's gls", "[reference]") {
  const MatrixXd lake = r_data("LakeHuron");
  const Fit fit =
      reml_line().with_noise(bl::SerialNoise(0, {bl::SerialTerm::exponential})).fit(lake.col(0), lake.col(1));
  const auto r = [](const char* name) { return r_values("gls_REML_polished", name); };
  CHECK_ENTRYWISE(std::exp(-1 / fit.noise_parameters().at("time scale")), r("phi"), 1e-6);
  CHECK_ENTRYWISE(std::sqrt(fit.noise_variance()), r("sigma_marginal"), 2e-6);
  CHECK_ENTRYWISE(fit.coefficients(), r("coef"), 2e-6);
  CHECK_ENTRYWISE(fit.standard_errors(), r("se"), 5e-6);
  CHECK_ENTRYWISE(fit.log_evidence(), r("logLik"), 1e-11);
}

TEST_CASE("grouped noise on Orthodont is nlme's lme", "[reference]") {
  const MatrixXd children = r_data("Orthodont");  // Subjects are numbered in order: M01 to M16, and then F01 to F11.
  const Fit fit = reml_line().with_noise(bl::GroupedNoise(1)).fit(children.middleCols(1, 2), children.col(0));
  const auto r = [](const char* name) { return r_values("lme_REML", name); };
  CHECK_ENTRYWISE(fit.coefficients(), r("fixef"), 1e-11);
  CHECK_ENTRYWISE(fit.standard_errors(), r("se"), 1e-6);
  CHECK_ENTRYWISE(fit.noise_variance(), r("var_residual"), 1e-6);
  CHECK_ENTRYWISE(std::pow(fit.noise_parameters().at("between sd"), 2), r("var_subject"), 1e-6);
  CHECK_ENTRYWISE(fit.log_evidence(), r("logLik"), 1e-11);
  const VectorXd means = fit.predict_mean(MatrixXd{{10, 0}, {10, 9}, {10, 25}, {10, -1}});
  CHECK_ENTRYWISE(VectorXd(means.head(3).array() - means(3)), r("blup"), 1e-6);
}

TEST_CASE("Student noise on stackloss is near the maximum likelihood", "[reference]") {
  const MatrixXd plant = r_data("stackloss");
  const MatrixXd x = plant.leftCols(3);
  const auto fit =
      bl::Regression(Any(bl::with_intercept(bl::Linear(3)))).with_noise(bl::StudentNoise(4)).fit(x, plant.col(3));
  const VectorXd off = fit.coefficients() - r_values("student_t4_ML", "coef");
  CHECK((off.array().abs() < 0.5 * r_values("student_t4_ML", "se_expected_information").array()).all());
  const VectorXd weights = bl::diagnose(fit, x, plant.col(3)).weights();
  CHECK(weights(20) == weights.minCoeff());
}

TEST_CASE("varying noise on mcycle is near mgcv's gaulss", "[reference]") {
  const MatrixXd crash = r_data("mcycle");
  const auto spline = [](Index size) { return Any(bl::BSpline<>::uniform(2.4, 57.6, size)); };
  const auto fit = bl::Regression(spline(20)).with_noise(bl::VaryingNoise(spline(10))).fit(crash.col(0), crash.col(1));
  const auto at = fit.predict(MatrixXd(vector_of({5, 10, 15, 20, 30, 40, 50})));
  // mgcv's is the most probable spread, with no allowance for the doubt about it.
  const VectorXd sd = (at.scale().cwiseAbs2() - at.standard_error().cwiseAbs2()).cwiseSqrt();
  CHECK(fit.converged());
  CHECK(sd(0) < 3);
  CHECK_ENTRYWISE(sd.tail(5), r_values("gam_gaulss_REML", "noise_sd").tail(5), 0.25);
}

TEST_CASE("a line under a known covariance is generalised least squares") {
  const MatrixXd covariance =
      MatrixXd::NullaryExpr(8, 8, [](Index i, Index j) { return 0.04 * std::pow(0.5, std::abs(i - j)); });
  const MatrixXd x = VectorXd::LinSpaced(8, 1, 8);
  const VectorXd y = vector_of({2.3, 3.8, 6.4, 7.7, 10.3, 11.8, 14.4, 15.7});
  const auto fit = bl::Regression(Any(bl::Polynomial(1))).with_noise(bl::KnownNoise(covariance)).fit(x, y);
  CHECK_ENTRYWISE(fit.coefficients(), vector_of({0.291552795031, 1.944099378882}), 1e-11);
  CHECK_ENTRYWISE(fit.standard_errors(), vector_of({0.205393124042, 0.0386093671253}), 1e-11);
  CHECK_ENTRYWISE(fit.predict_one(0.0).interval(0.95).upper, 0.291552795031 + 1.95996398454 * 0.205393124042, 1e-11);
  // Two rows leave nothing to learn the noise from, and need not.
  CHECK_ENTRYWISE(reml_line()
                      .with_noise(bl::KnownNoise(covariance.topLeftCorner(2, 2)))
                      .fit(x.topRows(2), y.head(2))
                      .standard_errors()(1),
                  0.2, 1e-14);
}

/// Checks each of `names`, R's and ours, to four digits; and the coefficients, in the order that R has them.
void check_mixed(const char* of_case, const Fit& fit, const std::map<std::string, std::string>& names,
                 const std::vector<std::string>& coefficients) {
  CAPTURE(of_case);
  const auto r = [&](const std::string& name) { return r_values(of_case, name, "mixed_values")(0); };
  const Named p = fit.noise_parameters();
  for (const auto& [theirs, ours] : names) {
    CAPTURE(ours);
    const double found = theirs == "phi" ? std::exp(-1 / p.at(ours)) : p.at(ours);
    CHECK(std::abs(found - r(theirs)) < 1e-4 * (ours == "correlation" ? 1 : r(theirs)));
  }
  Index j = 0;
  for (const std::string& name : coefficients) {
    CHECK_ENTRYWISE(fit.coefficients()(j), r("coef." + name), 1e-4);
    CHECK_ENTRYWISE(fit.standard_errors()(j++), r("se." + name), 1e-4);
  }
  CHECK_ENTRYWISE(fit.log_evidence(), r("logLik"), 1e-6);
}

bl::EvidenceRegression<Any> reml(const Any& basis) { return {basis, bl::Prior<double>::flat()}; }

TEST_CASE("slopes, crossed groups and nested groups are lme4's", "[reference]") {
  const MatrixXd sleep = r_data("sleepstudy");
  const Fit fit = reml_line().with_noise(bl::GroupedNoise(1).with_slopes({0})).fit(sleep.rightCols(2), sleep.col(0));
  check_mixed("sleepstudy", fit,
              {{"Subject sd (Intercept)", "between sd"},
               {"Subject sd Days", "slope sd"},
               {"Subject correlation", "correlation"},
               {"residual_sd", "within sd"}},
              {"(Intercept)", "Days"});
  CHECK_ENTRYWISE(fit.group_effects().effects(0, 1), r_values("sleepstudy", "subject_308.Days", "mixed_values")(0),
                  1e-4);
  const auto first = reml(bl::Polynomial(0)).with_noise(bl::GroupedNoise(0));
  const MatrixXd plates = r_data("Penicillin");
  check_mixed("Penicillin", first.with_noise(bl::GroupedNoise(1)).fit(plates.rightCols(2), plates.col(0)),
              {{"plate sd (Intercept)", "x0: between sd"},
               {"sample sd (Intercept)", "x1: between sd"},
               {"residual_sd", "within sd"}},
              {"(Intercept)"});
  const MatrixXd pastes = r_data("Pastes");
  check_mixed("Pastes", first.with_noise(bl::GroupedNoise(1).within(0)).fit(pastes.rightCols(2), pastes.col(0)),
              {{"batch sd (Intercept)", "x0: between sd"}, {"cask:batch sd (Intercept)", "x1 within x0: between sd"}},
              {"(Intercept)"});
}

TEST_CASE("a series for each subject is nlme's", "[reference]") {
  const MatrixXd mares = r_data("Ovary");
  const MatrixXd x = (MatrixXd(mares.rows(), 3) << mares.col(1), mares.col(0), mares.col(3)).finished();
  const auto each = [](Index time) { return bl::SerialNoise(time, {bl::SerialTerm::exponential}).within(1); };
  check_mixed("Ovary",
              reml(bl::with_intercept(bl::Fourier(1.0, 1)))
                  .with_noise(bl::GroupedNoise(1))
                  .with_noise(each(2))
                  .fit(x, mares.col(2)),
              {{"mare_sd", "between sd"}, {"phi", "time scale"}, {"residual_sd", "exponential sd"}},
              {"(Intercept)", "sin(2 * pi * Time)", "cos(2 * pi * Time)"});
  const MatrixXd rats = r_data("BodyWeight");
  const Any by_diet =
      bl::product(bl::select_columns(Any(bl::Polynomial(1)), {0}, 3),
                  bl::select_columns(Any(bl::Categorical<double>(std::vector<double>{1, 2, 3})), {2}, 3));
  check_mixed(
      "BodyWeight",
      reml(by_diet)
          .with_noise(each(0))
          .with_noise(bl::GroupedNoise(1).with_slopes({0}))
          .fit(rats.rightCols(3), rats.col(0)),
      {{"intercept_sd", "between sd"}, {"slope_sd", "slope sd"}, {"correlation", "correlation"}, {"phi", "time scale"}},
      {"(Intercept)", "Time", "Diet2", "Time:Diet2", "Diet3", "Time:Diet3"});
}

}  // namespace published_noise_test
