// Evidence fits of real data, against values worked out at 50 digits. A tolerance above 1e-12 is that of the digits
// quoted.
#include <bayeslin/bayeslin.hpp>
#include <cmath>

#include "support/closeness.hpp"
#include "support/priors.hpp"
#include "support/seeded.hpp"
#include "support/table.hpp"

namespace evidence_cases_test {

namespace bl = bayeslin;
using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using support::read_matrix;
using support::reference_file;
using support::vector_of;

/// The weeks that have a value, before 1996 or from then on.
support::Observations co2(bool held_out) {
  const auto table = support::read_table(support::data_file("co2.csv"));
  support::Observations all{MatrixXd(table.size(), 1), VectorXd(table.size()), VectorXd(table.size())};
  Index count = 0;
  for (const support::Row& row : table) {
    if (row.size() < 3 || (std::stod(row[1]) >= 1996) != held_out) continue;
    all.x(count) = std::stod(row[1]);
    all.y(count++) = std::stod(row[2]);
  }
  all.weights.setOnes();
  return all.rows(0, count);
}

auto trend_and_season() { return bl::concat(bl::Polynomial<double>(2), bl::Fourier<double>(1.0, 2)); }

TEST_CASE("Least squares fits trend and season to CO2 in raw years", "[regression][evidence]") {
  const support::Observations past = co2(false);
  const support::Observations future = co2(true);
  REQUIRE(past.y.size() == 1912);
  REQUIRE(future.y.size() == 313);
  const auto fit = bl::MleRegression(trend_and_season()).fit(past.x, past.y);
  CHECK_ENTRYWISE(VectorXd(fit.coefficients().head(3)), vector_of({51678.7801974, -53.2180407771, .0137818652714}),
                  4e-12);
  CHECK_ENTRYWISE(std::sqrt(fit.unbiased_noise_variance()), .767581653257, 1e-12);
  const auto forecast = fit.predict(future.x);
  CHECK_ENTRYWISE((forecast.mean() - future.y).norm() / std::sqrt(313), 1.578454, 4e-7);
  const auto interval = forecast.interval(0.95);
  CHECK((interval.lower.array() <= future.y.array() && future.y.array() <= interval.upper.array()).count() == 176);
}

TEST_CASE("The evidence tunes trend and season on CO2", "[regression][evidence]") {
  const support::Observations past = co2(false);
  const auto fit = bl::EvidenceRegression(trend_and_season(), support::unit_slopes()).fit(past.x, past.y);
  CHECK(fit.converged());
  CHECK_ENTRYWISE(1 / fit.prior_variance(), .0021158168610122727, 1e-12);
  CHECK_ENTRYWISE(std::sqrt(fit.noise_variance()), .76758257522889395, 1e-13);
  CHECK_ENTRYWISE(fit.log_evidence(), -2258.269837, 3e-10);
}

TEST_CASE("The highest of three maxima is found, whatever scale the prior came with", "[regression][evidence]") {
  const support::Observations past = co2(false);
  for (const double variance : {1e-20, 1.0, 1e3, 1e20}) {
    CAPTURE(variance);
    const auto prior = bl::Prior<double>::isotropic(bl::Variance{variance});
    const auto fit = bl::EvidenceRegression(trend_and_season(), prior).fit(past.x, past.y);
    CHECK(fit.converged());
    CHECK_ENTRYWISE(1 / fit.prior_variance(), 2.62647e-9, 2e-6);
    CHECK_ENTRYWISE(fit.log_evidence(), -2310.366674, 3e-10);
  }
}

TEST_CASE("The evidence tunes one scale, or one a feature, on the diabetes data", "[regression][reference]") {
  const MatrixXd table = read_matrix(reference_file("diabetes.csv"));
  const MatrixXd x = table.rightCols(10);
  const VectorXd y = table.col(0);
  const bl::EvidenceRegression model(bl::with_intercept(bl::Linear<double>(10)), support::unit_slopes());

  const auto fit = model.fit(x, y);
  CHECK_ENTRYWISE(1 / fit.prior_variance(), .0827925199034, 1e-12);
  CHECK_ENTRYWISE(1 / fit.noise_variance(), 3.23262952972e-4, 2e-12);
  CHECK_ENTRYWISE(fit.coefficients()(0), -116.858347, 5e-9);
  CHECK_ENTRYWISE(fit.coefficients()(3), 6.072257, 1e-7);
  CHECK_ENTRYWISE(fit.standard_errors()(3), .707647, 8e-7);
  CHECK_ENTRYWISE(fit.log_evidence(), -2420.353005165, 3e-13);

  const auto sparse = model.with_scale_per_feature().fit(x, y);
  CHECK(sparse.converged());
  for (Index j = 0; j <= 10; ++j) {
    CAPTURE(j);
    const bool pruned = j == 1 || j == 6 || j == 8;  // age, s2 and s4
    CHECK((sparse.prior_variances()(j) == 0) == pruned);
    CHECK((sparse.coefficients()(j) == 0) == pruned);
  }
  CHECK_ENTRYWISE(std::sqrt(sparse.noise_variance()), 54.141309, 1e-8);
  CHECK_ENTRYWISE(sparse.log_evidence(), -2398.8237, 3e-8);
}

TEST_CASE("On PRML's points the evidence of degree 9 is highest at infinite precision", "[regression][reference]") {
  const MatrixXd points = read_matrix(reference_file("prml/curvefitting.csv"));
  const MatrixXd x = points.col(0);
  const VectorXd y = points.col(1);
  const auto fit =
      bl::EvidenceRegression(bl::Polynomial<double>(9), bl::Prior<double>::isotropic(bl::Variance{1})).fit(x, y);
  const double variance = y.squaredNorm() / 10;  // All of y is noise.
  CHECK(fit.converged());
  CHECK(fit.prior_variance() == 0);
  CHECK(fit.coefficients().norm() == 0);
  CHECK_NORMWISE(fit.effective_parameters(), 0, 1e-15);
  CHECK_ENTRYWISE(fit.noise_variance(), variance, 1e-14);
  CHECK_ENTRYWISE(fit.log_evidence(), -5 * (std::log(2 * std::acos(-1.0) * variance) + 1), 1e-14);
  CHECK_ENTRYWISE(fit.predict(x).variance(), VectorXd(VectorXd::Constant(10, variance)), 1e-14);
}

TEST_CASE("Five points on a line give the same answer in any unit", "[regression][evidence]") {
  for (const double c : {1e-100, 1e-6, 1.0, 1e6, 1e100}) {
    CAPTURE(c);
    const auto fit =
        bl::EvidenceRegression(bl::Linear<double>(1), support::unit_prior())
            .fit(MatrixXd(vector_of({-2, -1, 0, 1, 2})), VectorXd(c * vector_of({-4.1, -1.9, .2, 1.8, 4})));
    CHECK_ENTRYWISE(fit.coefficients()(0), 1.9887562814070351 * c, 1e-14);
    CHECK_ENTRYWISE(fit.noise_variance(), .02475 * c * c, 1e-13);
    CHECK_ENTRYWISE(fit.prior_variance(), 3.957625 * c * c, 1e-13);
  }
}

}  // namespace evidence_cases_test
