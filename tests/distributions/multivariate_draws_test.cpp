#include <cmath>
#include <random>

#include "bayeslin/distributions/multivariate_normal.hpp"
#include "support/closeness.hpp"
#include "support/seeded.hpp"

namespace multivariate_draws_test {

namespace bl = bayeslin;
using bl::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

/// Checks that the rows of `z` are independent standard normal vectors of 8 entries, each figure to 5 standard errors.
void check_standard(const MatrixXd& z) {
  const auto n = static_cast<double>(z.rows());
  const double limit = 5 / std::sqrt(n);
  const MatrixXd moments = z.transpose().lazyProduct(z) / n;
  CHECK(z.colwise().mean().cwiseAbs().maxCoeff() < limit);
  CHECK((moments - MatrixXd::Identity(8, 8)).cwiseAbs().maxCoeff() < limit * std::sqrt(2));
  CHECK(std::abs(z.array().cube().mean()) < limit * std::sqrt(15.0 / 8));
  CHECK(std::abs(z.array().square().square().mean() - 3) < limit * std::sqrt(96.0 / 8));
  for (const Index lag : {1, 64, 256}) {  // The next row, panel and block.
    const MatrixXd lagged = z.topRows(z.rows() - lag).transpose().lazyProduct(z.bottomRows(z.rows() - lag)) / n;
    CHECK(lagged.cwiseAbs().maxCoeff() < limit);
  }
  for (const double edge : {2.0, 3.0, 4.0}) {
    const double expected = 8 * n * std::erfc(edge / std::sqrt(2)) / 2;
    CHECK(std::abs(static_cast<double>((z.array() > edge).count()) - expected) < 5 * std::sqrt(expected));
    CHECK(std::abs(static_cast<double>((z.array() < -edge).count()) - expected) < 5 * std::sqrt(expected));
  }

  // |z|^2 is chi-square with 8 degrees of freedom, so its survival function is uniform.
  constexpr Index bins = 50;
  VectorXd counts = VectorXd::Zero(bins);
  for (Index i = 0; i < z.rows(); ++i) {
    const double h = z.row(i).squaredNorm() / 2;
    counts[static_cast<Index>(bins * std::exp(-h) * (1 + h + h * h / 2 + h * h * h / 6))] += 1;
  }
  const double pearson = (counts.array() - n / bins).square().sum() / (n / bins);
  CHECK(std::abs(pearson - (bins - 1)) < 5 * std::sqrt(2.0 * (bins - 1)));
}

TEMPLATE_TEST_CASE("Gaussian draws pass moment, tail and chi-square tests", "", float, double, long double) {
  support::Seeded seeded(1);
  const VectorXd mean = 10 * seeded.normal(8, 1);
  MatrixXd lower = seeded.normal(8, 8).triangularView<Eigen::Lower>();
  lower.diagonal() = seeded.uniform(8, 1, 1, 3);
  const auto g = bl::MultivariateNormal<TestType>::from_cholesky(mean, lower);
  const auto whitened = [&](const bl::Matrix<TestType>& draws) {
    MatrixXd z = draws.template cast<double>().rowwise() - mean.transpose();
    for (Index j = 0; j < 8; ++j)
      z.col(j) = (z.col(j) - z.leftCols(j) * lower.row(j).head(j).transpose()) / lower(j, j);
    return z;
  };
  std::mt19937 rng(2);
  bl::Matrix<TestType> draws = g.sample(rng, 100'001);
  check_standard(whitened(draws));
  for (Index i = 0; i < draws.rows(); ++i) draws.row(i) = g.sample(rng);
  check_standard(whitened(draws));
}

TEST_CASE("Gaussian draws depend on the engine alone") {
  const MatrixXd s = support::Seeded(3).covariance(3);
  const bl::MultivariateNormal<> g(VectorXd::Zero(3), s);
  const bl::MultivariateNormal<double, 3> fixed(VectorXd::Zero(3), s);
  std::mt19937_64 rng(4);
  std::mt19937_64 same(4);
  std::mt19937_64 other(5);
  for (int round = 0; round < 3; ++round) {
    const VectorXd one = g.sample(rng);
    const MatrixXd many = g.sample(rng, 5);
    const bl::MultivariateNormal<> between(VectorXd::Ones(3), s);
    CHECK(between.sample(other) != one);
    CHECK(fixed.sample(same) == one);
    CHECK(between.sample(other, 5) != many);
    CHECK(fixed.sample(same, 5) == many);
  }
  CHECK(g.sample(rng, 5) != g.sample(rng, 5));
}

TEST_CASE("sample_into gives the draws of sample, in every layout") {
  support::Seeded seeded(6);
  for (const Index size : {1, 7, 20}) {
    const bl::MultivariateNormal<> g(seeded.normal(size, 1), seeded.covariance(size));
    const std::mt19937_64 start(7);
    std::mt19937_64 rng = start;
    const MatrixXd longest = g.sample(rng, 600);
    for (const Index rows : {0, 1, 64, 300}) {
      CAPTURE(size, rows);
      Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> by_rows(rows, size);
      g.sample_into(rng = start, by_rows);
      CHECK((by_rows == longest.topRows(rows)));

      MatrixXd frame = MatrixXd::Zero(rows + 2, size + 2);
      g.sample_into(rng = start, frame.block(1, 1, rows, size));
      CHECK((frame.block(1, 1, rows, size) == longest.topRows(rows)));
      CHECK((frame.array() != 0).count() == rows * size);
    }

    MatrixXd too_wide(2, size + 1);
    CHECK_REFUSED(g.sample_into(rng = start, too_wide), std::invalid_argument, "each row is one point");
    CHECK_REFUSED(g.sample(rng, -1), std::invalid_argument, "count is -1");
    CHECK((rng == start));
  }
}

}  // namespace multivariate_draws_test
