#include <bayeslin/bayeslin.hpp>
#include <cmath>
#include <random>

#include "support/oracle.hpp"
#include "support/seeded.hpp"

namespace draws_test {

namespace bl = bayeslin;
namespace oracle = support::oracle;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using support::LongMatrix;
using support::Observations;
using support::Seeded;
using support::widened;
using Prior = bl::Prior<double>;

bl::BayesianRegression<bl::Polynomial<double>> quadratic() {
  return {bl::Polynomial<double>(2), Prior::isotropic(bl::Variance{2}), bl::Variance{0.25}};
}

TEST_CASE("The joint predictive and the draws have the covariance of the textbook", "[regression]") {
  Seeded seeded(1);
  Observations data = seeded.observations(6, 1);
  data.x.array() += 9;  // Far enough for the predictor to centre its features.
  const MatrixXd grid = seeded.uniform(5, 1, 7, 11);
  const auto fit = quadratic().fit(data.x, data.y, data.weights);
  const oracle::Regression problem{oracle::powers(widened(data.x), 2), widened(data.y), widened(data.weights), 0.25L};
  const oracle::Gaussian w = problem.posterior(support::LongVector::Zero(3), LongMatrix::Identity(3, 3) / 2);
  const LongMatrix design = oracle::powers(widened(grid), 2);
  const LongMatrix mean = oracle::product(design, w.mean);
  const LongMatrix of_curve = oracle::product(oracle::product(design, w.covariance), design.transpose());
  const LongMatrix of_targets = of_curve + LongMatrix::Identity(5, 5) / 4;
  CHECK_NORMWISE(fit.predict_joint(grid).mean(), mean, 1e-13);
  CHECK_NORMWISE(fit.predict_joint(grid).covariance(), of_targets, 1e-13);

  constexpr bl::Index count = 20000;
  const auto second_moments = [&](const MatrixXd& draws) {
    const LongMatrix offsets = widened(draws).rowwise() - mean.col(0).transpose();
    return LongMatrix(oracle::product(offsets.transpose(), offsets) / count);
  };
  std::mt19937_64 rng(1);
  const double four_errors = 4 * std::sqrt(2.0 / count);
  CHECK_NORMWISE(second_moments(fit.sample_functions(grid, rng, count)), of_curve, four_errors);
  CHECK_NORMWISE(second_moments(fit.sample_targets(grid, rng, count)), of_targets, four_errors);

  CHECK(fit.sample_targets(grid, rng, 0).rows() == 0);
  CHECK(fit.sample_targets(MatrixXd(0, 1), rng, 2).cols() == 0);
  CHECK_REFUSED(fit.sample_functions(grid, rng, -1), std::invalid_argument, "count is -1");
  CHECK_REFUSED(fit.predict_joint(MatrixXd(4097, 1)), std::invalid_argument, "the limit is 4096");
  data.x(1, 0) = std::nan("");
  CHECK_REFUSED(fit.sample_functions(data.x, rng, 1), std::domain_error, "x(1, 0) is nan");
  CHECK_REFUSED(fit.predict_joint(data.x), std::domain_error, "x(1, 0) is nan");
}

TEST_CASE("Drawn functions are those of drawn coefficients, and lose nothing far from 0", "[regression]") {
  Seeded seeded(2);
  const MatrixXd x = seeded.integers(30, 1, 20);
  const VectorXd y = seeded.normal(30, 1);
  const MatrixXd grid = seeded.integers(600, 1, 20);
  const bl::MleRegression model(bl::Polynomial<double>(4));
  std::mt19937_64 rng(2);
  const MatrixXd w = model.fit(x, y).sample_coefficients(rng, 3);
  const LongMatrix expected = oracle::product(widened(w), oracle::powers(widened(grid), 4).transpose());
  for (const double shift : {0.0, 1e9}) {
    rng.seed(2);
    const auto fit = model.fit(MatrixXd(x.array() + shift), y);
    CHECK_NORMWISE(fit.sample_functions(MatrixXd(grid.array() + shift), rng, 3), expected, 1e-12);
  }
}

TEST_CASE("Where the noise is unknown, draws fill the Student-t intervals", "[regression]") {
  constexpr bl::Index count = 10000;
  const MatrixXd at = MatrixXd::Constant(1, 1, 0.8);
  std::mt19937_64 rng(3);
  for (const bl::Index dof : {1, 2, 7}) {
    const Observations data = Seeded(3).observations(3 + dof, 1);
    const auto fit = bl::MleRegression(bl::Polynomial<double>(2)).fit(data.x, data.y);
    const auto check = [&](const MatrixXd& draws, const bl::Interval<VectorXd>& interval, double level) {
      double inside = 0;
      for (bl::Index i = 0; i < count; ++i) inside += draws(i) > interval.lower(0) && draws(i) < interval.upper(0);
      CAPTURE(dof, level);
      CHECK(std::abs(inside / count - level) < 4 * std::sqrt(level * (1 - level) / count));
    };
    for (const double level : {0.5, 0.97}) {
      check(fit.sample_functions(at, rng, count), fit.predict(at).mean_interval(level), level);
      check(fit.sample_targets(at, rng, count), fit.predict(at).interval(level), level);
    }
  }
  const Observations three = Seeded(4).observations(3, 1);
  CHECK_REFUSED(bl::MleRegression(bl::Polynomial<double>(2)).fit(three.x, three.y).sample_functions(at, rng, 1),
                std::domain_error, "no degrees of freedom");
}

}  // namespace draws_test
