#include <bayeslin/bayeslin.hpp>
#include <bayeslin/interop/json.hpp>
#include <random>

#include "regression/contract.hpp"
#include "support/oracle.hpp"
#include "support/reference.hpp"

namespace regression_test {

namespace bl = bayeslin;
namespace oracle = support::oracle;
using Any = bl::AnyBasis<double>;
using Model = bl::Regression<Any>;
using Prior = bl::Prior<double>;
using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using support::LongMatrix;
using support::LongVector;
using support::Observations;
using support::Seeded;
using support::vector_of;
using support::widened;

Any affine(Index inputs) { return bl::with_intercept(bl::Linear(inputs)); }
Any two_splines() {
  const auto spline = bl::BSpline<>::uniform(-5, 5, 8);
  return bl::concat(std::vector<Any>{bl::select_columns(spline, {0}, 2), bl::select_columns(spline, {1}, 2)});
}

TEST_CASE("With plain terms Regression is least squares", "[regression]") {
  const MatrixXd years = VectorXd::LinSpaced(7, 2020, 2026);
  const auto at_2027 =
      Model(bl::Polynomial(2)).fit(years, vector_of({1.1, 1.8, 5.3, 9.9, 17.2, 25.7, 37.3})).predict_one(2027.0);
  CHECK_ENTRYWISE(at_2027.mean(), 50.2142857143, 1e-11);
  CHECK_ENTRYWISE(at_2027.interval(0.95).upper - at_2027.mean(), 1.50825647229, 1e-11);
  CHECK_ENTRYWISE(at_2027.variance(), std::pow(at_2027.scale(), 2) * 4 / 2, 1e-15);

  const auto weak = Model(bl::Polynomial(1)).fit(MatrixXd(vector_of({1, 2, 3, 4, 5})), vector_of({2, 5, 1, 6, 3}));
  CHECK_ENTRYWISE(weak.coefficients()(1), 0.3, 1e-15);
  CHECK_ENTRYWISE(weak.coefficient_intervals(0.95).lower(1), -2.04581770478, 1e-11);
  CHECK_ENTRYWISE(weak.effective_parameters(), 2, 1e-15);
}

/// The average by brute force, on a grid of log tau for each group of slopes. The intercept is flat.
struct GridAverage {
  GridAverage(const Observations& data, const std::vector<int>& group_of_input, long double step) {
    const LongMatrix design = oracle::with_ones(widened(data.x));
    const Index d = design.cols();
    const auto n = static_cast<long double>(data.y.size() - 1);
    const oracle::Regression problem{design, widened(data.y), LongVector::Ones(data.y.size())};
    const bool two = group_of_input.back() == 1;
    LongMatrix second = LongMatrix::Zero(d, d);
    mean = LongVector::Zero(d);
    for (long double a = -12; a <= 8; a += step) {
      for (long double b = two ? -12 : 8; b <= 8; b += step) {
        LongMatrix precision = LongMatrix::Zero(d, d);
        long double log_weight =
            -std::log(EIGEN_PI * std::cosh(a) / step) - (two ? std::log(EIGEN_PI * std::cosh(b) / step) : 0);
        for (Index j = 1; j < d; ++j) {
          const long double variance = design.col(j).squaredNorm() / (n + 1) - std::pow(design.col(j).mean(), 2);
          precision(j, j) = variance * std::exp(-2 * (group_of_input[static_cast<std::size_t>(j - 1)] == 0 ? a : b));
          log_weight += std::log(precision(j, j)) / 2;
        }
        const oracle::Gaussian at = problem.posterior(LongVector::Zero(d), precision);
        const long double misfit =
            problem.residual_sum_of_squares(at.mean) + oracle::quadratic_forms(at.mean.transpose(), precision)(0);
        log_weight += oracle::Inverse(at.covariance).log_determinant / 2 - n / 2 * std::log(EIGEN_PI * misfit) +
                      std::lgamma(n / 2);
        const long double weight = std::exp(log_weight);
        evidence += weight;
        noise += weight * misfit / n;
        mean += weight * at.mean;
        second += weight * (misfit / n * at.covariance + oracle::product(at.mean, at.mean.transpose()));
      }
    }
    mean /= evidence;
    noise /= evidence;
    covariance = second / evidence - oracle::product(mean, mean.transpose());
  }

  LongVector mean;
  LongMatrix covariance;
  long double noise = 0;
  long double evidence = 0;
};

TEST_CASE("The average over scales is that of a fine grid", "[regression]") {
  for (const double noise : {0.3, 3.0, 30.0}) {
    CAPTURE(noise);
    const Observations data = Seeded(5).observations(14, 3, noise);
    const auto check = [&](const bl::RegressionFit<Any>& fit, const GridAverage& grid, double tolerance) {
      const LongVector errors = grid.covariance.diagonal().cwiseSqrt();
      CHECK((widened(fit.coefficients()) - grid.mean).cwiseQuotient(errors).cwiseAbs().maxCoeff() < tolerance);
      CHECK_ENTRYWISE(fit.standard_errors(), errors, tolerance);
      CHECK_NORMWISE(fit.covariance(), grid.covariance, 2 * tolerance);
      CHECK_ENTRYWISE(fit.noise_variance(), grid.noise, tolerance);
      CHECK(std::abs(fit.log_evidence() - std::log(grid.evidence)) < tolerance);
      CHECK(fit.degrees_of_freedom() == 13);
      CHECK(fit.converged());
    };
    check(Model(affine(3), Prior::standardized()).fit(data.x, data.y), GridAverage(data, {0, 0, 0}, 0.125L), 2e-3);
    const Any parts = bl::with_intercept(bl::concat(
        std::vector<Any>{bl::select_columns(bl::Linear(2), {0, 1}, 3), bl::select_columns(bl::Linear(1), {2}, 3)}));
    check(Model(parts, Prior::blocks({Prior::standardized(), Prior::standardized()})).fit(data.x, data.y),
          GridAverage(data, {0, 0, 1}, 0.5L), 0.05);
  }
}

TEST_CASE("Regression keeps the contract of a model", "[regression]") {
  const Observations data = Seeded(1).observations(40, 2);
  contract::check_model(Model(affine(2)), data);
  contract::check_model(Model(affine(2), Prior::standardized()), data, 1e-10);
  contract::check_model(Model(two_splines()), data, 1e-9);
}

TEST_CASE("No unit or origin changes a Regression", "[regression]") {
  const Observations data = Seeded(2).observations(25, 2);
  const auto models = [](const MatrixXd& x) {
    const auto spline = [&](Index k) {
      return bl::select_columns(bl::BSpline<>::uniform(x.col(k).minCoeff(), x.col(k).maxCoeff(), 7), {k}, 2);
    };
    const auto bumps =
        bl::select_columns(bl::GaussianRadial<>::grid(x.col(1).minCoeff(), x.col(1).maxCoeff(), 6), {1}, 2);
    return std::vector<Model>{
        Model(affine(2), Prior::standardized()), Model(bl::MultivariatePolynomial(2, 3), Prior::standardized()),
        Model(bl::concat(std::vector<Any>{spline(0), spline(1)})), Model(bl::with_intercept(Any(bumps)))};
  };
  MatrixXd moved = data.x;
  moved.col(0) = 1e-40 * (moved.col(0).array() + 2000);
  moved.col(1) = 1e30 * (moved.col(1).array() - 300);
  const VectorXd y = 1e-60 * (data.y.array() + 1000);
  for (std::size_t k = 0; k < 4; ++k) {
    CAPTURE(k);
    const auto expected = models(data.x)[k].fit(data.x, data.y, data.weights).predict(data.x);
    const auto other = models(moved)[k].fit(moved, y, VectorXd(1e20 * data.weights)).predict(moved);
    CHECK_NORMWISE(VectorXd(1e60 * other.mean().array() - 1000), expected.mean(), 1e-8);
    CHECK_ENTRYWISE(VectorXd(1e120 * other.epistemic_variance()), expected.epistemic_variance(), 1e-8);
  }
}

TEST_CASE("Regression answers for exact fits, collinear inputs and few rows", "[regression]") {
  const Observations data = Seeded(3).observations(12, 2);
  for (const Model& model : {Model(affine(2)), Model(affine(2), Prior::standardized()), Model(two_splines())}) {
    for (const double slope : {0.0, 2.0}) {
      const VectorXd y = 3 + slope * data.x.col(0).array();
      const auto prediction = model.fit(data.x, y).predict(data.x);
      CHECK_NORMWISE(prediction.mean(), y, 1e-13);
      CHECK(prediction.std_dev().maxCoeff() < 1e-12);
    }
  }

  MatrixXd twins = data.x;
  twins.col(1) = twins.col(0).array() + 273.15;
  CHECK_REFUSED(Model(affine(2)).fit(twins, data.y), std::domain_error, "Prior::standardized()");
  const VectorXd shared = Model(affine(2), Prior::standardized()).fit(twins, data.y).coefficients();
  CHECK_ENTRYWISE(shared(1), shared(2), 1e-9);

  const Observations wide = Seeded(4).observations(20, 30);
  CHECK_REFUSED(Model(affine(30)).fit(wide.x, wide.y), std::domain_error, "Prior::standardized()");
  const auto fit = Model(affine(30), Prior::standardized()).fit(wide.x, wide.y);
  CHECK(fit.coefficients().cwiseAbs().minCoeff() > 0);
  CHECK(fit.effective_parameters() < 20);
  CHECK(fit.noise_variance() > 0.1);
}

TEST_CASE("A RegressionFit is summarised, drawn from and saved", "[regression]") {
  const Observations data = Seeded(6).observations(60, 2);
  const auto fit = Model(two_splines()).fit(data.x, data.y);
  const std::string text = bl::summary(fit, {"a", "b"});
  CHECK(text.find("B0(a) to B7(a): ") != std::string::npos);
  CHECK(text.find("B3(a)") == std::string::npos);

  std::mt19937_64 rng(1);
  const MatrixXd first = data.x.topRows(1);
  const MatrixXd draws = fit.sample_targets(first, rng, 20000);
  CHECK_ENTRYWISE((draws.array() - fit.predict(first).mean()(0)).square().mean(), fit.predict(first).variance(), 0.04);

  const auto loaded = nlohmann::json::parse(nlohmann::json(fit).dump()).get<bl::RegressionFit<Any>>();
  CHECK(loaded.predict(data.x).variance() == fit.predict(data.x).variance());
  CHECK(loaded.leave_one_out(data.x, data.y).log_score() == fit.leave_one_out(data.x, data.y).log_score());
  CHECK(bl::summary(loaded, {"a", "b"}) == text);
}

TEST_CASE("A smooth of the motorcycle data has mgcv's error bars", "[regression][reference]") {
  const MatrixXd data = support::r_data("mcycle");
  const MatrixXd times = data.col(0);
  const VectorXd accel = data.col(1);
  const MatrixXd at = vector_of({5, 10, 15, 20, 30, 40, 50});
  const Any spline = bl::BSpline<>::uniform(2.4, 57.6, 20);
  const auto highest = bl::EvidenceRegression(spline, Prior::differences(2)).fit(times, accel).predict(at);
  CHECK_ENTRYWISE(highest.standard_error(), support::r_values("gam_pspline_REML", "se_fit"), 1e-7);
  CHECK_ENTRYWISE(Model(spline).fit(times, accel).predict(at).standard_error(),
                  support::r_values("gam_pspline_REML", "se_fit_unconditional"), 0.1);
}

}  // namespace regression_test
