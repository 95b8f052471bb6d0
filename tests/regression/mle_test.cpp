#include <bayeslin/bayeslin.hpp>

#include "support/oracle.hpp"
#include "support/seeded.hpp"

namespace mle_test {

namespace bl = bayeslin;
namespace oracle = support::oracle;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using support::LongMatrix;
using support::LongVector;
using support::Observations;
using support::Seeded;
using support::vector_of;
using support::widened;

auto affine(bl::Index cols) { return bl::MleRegression(bl::with_intercept(bl::Linear<double>(cols))); }
auto linear(bl::Index cols) { return bl::MleRegression(bl::Linear<double>(cols)); }

TEST_CASE("Weighted least squares equals the textbook formulas at any size", "[regression]") {
  Seeded seeded(1);
  for (const int cols : {1, 2, 3, 4, 5, 6, 7, 8, 9, 14, 15, 16, 17, 23, 33, 66}) {
    const bl::Index n = 2 * cols + 3 + seeded.below(300);
    CAPTURE(n, cols);
    const Observations data = seeded.observations(n, cols);
    const auto fit = affine(cols).fit(affine(cols).statistics(data.x, data.y, data.weights));

    const oracle::Regression problem{oracle::with_ones(widened(data.x)), widened(data.y), widened(data.weights)};
    const oracle::Gaussian expected = problem.least_squares();
    const long double rss = problem.residual_sum_of_squares(expected.mean);
    const long double noise = rss / static_cast<long double>(n - cols - 1);
    const LongMatrix covariance = noise * expected.covariance;
    CHECK_NORMWISE(fit.coefficients(), expected.mean, 1e-14);
    CHECK_NORMWISE(fit.covariance(), covariance, 1e-14);
    CHECK_ENTRYWISE(fit.standard_errors(), covariance.diagonal().cwiseSqrt(), 1e-14);
    CHECK_NORMWISE(fit.residual_sum_of_squares(), rss, 1e-14);
    CHECK_NORMWISE(fit.ml_noise_variance(), rss / static_cast<long double>(n), 1e-14);
    CHECK_NORMWISE(fit.unbiased_noise_variance(), noise, 1e-14);
    CHECK(fit.degrees_of_freedom() == static_cast<double>(n - cols - 1));

    const MatrixXd grid = seeded.normal(1 + seeded.below(300), cols);
    const LongMatrix features = oracle::with_ones(widened(grid));
    const auto prediction = fit.predict(grid);
    CHECK_NORMWISE(prediction.mean(), oracle::product(features, expected.mean), 1e-14);
    CHECK_NORMWISE(fit.predict_mean(grid), prediction.mean(), 1e-14);
    CHECK_ENTRYWISE(VectorXd(prediction.standard_error().cwiseAbs2()), oracle::quadratic_forms(features, covariance),
                    1e-13);
    CHECK_ENTRYWISE(prediction.scale().cwiseAbs2(),
                    (oracle::quadratic_forms(features, covariance).array() + noise).matrix(), 1e-13);
  }
}

TEST_CASE("R-squared is centred exactly when the features span a constant", "[regression]") {
  const Observations data = Seeded(2).observations(40, 2);
  const double mean = data.y.dot(data.weights) / data.weights.sum();
  const double about_zero = data.y.cwiseAbs2().dot(data.weights);
  const double about_mean = about_zero - mean * mean * data.weights.sum();
  const auto check = [&](const auto& model, const MatrixXd& x, double total) {
    const auto fit = model.fit(x, data.y, data.weights);
    CHECK_NORMWISE(fit.r_squared(), 1 - fit.residual_sum_of_squares() / total, 1e-13);
  };
  check(affine(2), data.x, about_mean);
  check(linear(2), data.x, about_zero);

  MatrixXd x(40, 3);
  x << data.x, VectorXd::Constant(40, 0.1);
  check(linear(3), x, about_mean);
  for (int i = 0; i < 40; ++i) x.row(i).tail(2) << (i % 3 == 0), (i % 3 != 0);
  check(linear(3), x, about_mean);
}

TEST_CASE("As many rows as features fit, and only what needs N - D is refused", "[regression]") {
  const MatrixXd x = vector_of({1, 2, 4});
  const auto fit = bl::MleRegression(bl::Polynomial<double>(2)).fit(x, vector_of({2, 9, 41}));
  CHECK_ENTRYWISE(fit.coefficients(), vector_of({1, -2, 3}), 1e-15);
  CHECK_NORMWISE(fit.predict_mean(x), vector_of({2, 9, 41}), 1e-15);
  CHECK(fit.residual_sum_of_squares() == 0);
  CHECK(fit.ml_noise_variance() == 0);
  CHECK(fit.r_squared() == 1);
  CHECK_REFUSED(fit.unbiased_noise_variance(), std::domain_error, "freedom");
  CHECK_REFUSED(fit.standard_errors(), std::domain_error, "freedom");
  CHECK_REFUSED(fit.covariance(), std::domain_error, "freedom");
  CHECK_REFUSED(fit.predict(x), std::domain_error, "freedom");
}

TEST_CASE("Least squares refuses fewer rows than features and suggests a prior", "[regression]") {
  for (const int n : {0, 1, 3}) {
    const Observations data = Seeded(3).observations(n, 3);
    CHECK_REFUSED(affine(3).fit(data.x, data.y), std::domain_error, "prior");
  }
  const Observations data = Seeded(3).observations(10, 3);
  CHECK_REFUSED(affine(3).fit(data.x, data.y, VectorXd(VectorXd::Zero(10))), std::domain_error, "prior");
}

TEST_CASE("Rows of weight 0 do not count as observations", "[regression]") {
  Observations data = Seeded(4).observations(20, 2);
  const Observations kept = data.rows(0, 12);
  data.weights.tail(8).setZero();
  const auto fit = affine(2).fit(data.x, data.y, data.weights);
  CHECK(fit.degrees_of_freedom() == 9);
  CHECK_ENTRYWISE(fit.standard_errors(), affine(2).fit(kept.x, kept.y, kept.weights).standard_errors(), 1e-14);
}

TEST_CASE("A dependent feature is refused by name, in any units and at any size", "[regression]") {
  for (const int n : {12, 20000}) {
    for (const double unit : {1e-100, 1.0, 1e100}) {
      CAPTURE(n, unit);
      const Observations data = Seeded(5).observations(n, 3);
      MatrixXd x = unit * data.x;
      x.col(2) = x.col(0);
      CHECK_REFUSED(linear(3).fit(x, data.y), std::domain_error, "feature 2");
      CHECK_REFUSED(linear(3).fit(x, data.y), std::domain_error, "prior");
      x.col(2) = 0.1 * x.col(0) + 0.7 * x.col(1);
      CHECK_REFUSED(linear(3).fit(x, data.y), std::domain_error, "feature 2");
      x = unit * data.x;
      x.col(1).setZero();
      CHECK_REFUSED(linear(3).fit(x, data.y), std::domain_error, "feature 1");
      x.col(1).setConstant(0.3 * unit);
      CHECK_REFUSED(affine(3).fit(x, data.y), std::domain_error, "feature 2");
      x.setZero();
      for (int i = 0; i < n; ++i) x(i, i % 3) = unit;
      CHECK_REFUSED(affine(3).fit(x, data.y), std::domain_error, "feature 3");
    }
  }
}

TEST_CASE("A polynomial needs more distinct inputs than its degree", "[regression]") {
  const MatrixXd x = vector_of({0.1, 0.7, 1.3, 0.1, 0.7, 1.3});
  const VectorXd y = vector_of({1, 2, 3, 4, 5, 7});
  CHECK_REFUSED(bl::MleRegression(bl::Polynomial<double>(3)).fit(x, y), std::domain_error, "feature 3");
}

}  // namespace mle_test
