#include <bayeslin/distributions/estimate.hpp>

#include "support/oracle.hpp"
#include "support/seeded.hpp"
#include "support/table.hpp"

namespace estimate_test {

namespace bl = bayeslin;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using support::LongMatrix;
using support::Seeded;
using support::vector_of;
using support::widened;

/// The sample mean and scatter / (N - `lost`), in two passes.
support::oracle::Gaussian sample_moments(const LongMatrix& x, int lost) {
  const auto n = static_cast<long double>(x.rows());
  const support::LongVector mean = support::oracle::product(x.transpose(), LongMatrix::Ones(x.rows(), 1)) / n;
  const LongMatrix centred = x.rowwise() - mean.transpose();
  return {mean, support::oracle::product(centred.transpose(), centred) / (n - lost)};
}

TEST_CASE("Maximum likelihood divides the scatter by N, the unbiased estimate by N - 1", "[estimate]") {
  const VectorXd values = vector_of({2, 4, 4, 4, 5, 5, 7, 9});
  CHECK(bl::estimate_normal(values).mean() == 5);
  CHECK_NORMWISE(bl::estimate_normal(values).variance(), 4, 1e-15);
  CHECK_NORMWISE(bl::estimate_normal(values.transpose(), bl::Estimator::maximum_likelihood).variance(), 4, 1e-15);
  CHECK_NORMWISE(bl::estimate_normal(values, bl::Estimator::unbiased).variance(), 32.0 / 7, 1e-15);
  CHECK_NORMWISE(bl::estimate_normal(Eigen::VectorXf(values.cast<float>())).variance(), 4, 2e-7);
}

TEST_CASE("NIST univariate sets are within half a digit of what doubles allow", "[estimate][reference]") {
  const auto certified = support::read_table(support::reference_file("nist-univariate/certified.csv"));
  for (const std::string name :
       {"PiDigits", "Lottery", "Lew", "Mavro", "Michelso", "NumAcc1", "NumAcc2", "NumAcc3", "NumAcc4"}) {
    MatrixXd values = support::read_matrix(support::reference_file("nist-univariate/" + name + ".csv"));
    const support::LongVector mean = support::look_up(certified, {name, "mean"});
    const support::LongVector sd = support::look_up(certified, {name, "sd"});
    // The best possible is the exact answer for the data as doubles; NIST certifies 15 digits.
    const support::oracle::Gaussian best = sample_moments(widened(values), 1);
    const auto allowed = [](const LongMatrix& exact, const LongMatrix& truth) {
      return std::sqrt(10.0L) * std::max(1e-15L, support::entrywise_error(exact, truth));
    };
    Seeded seeded(1);
    for (int order = 0; order < 5; ++order, values = seeded.shuffled(values)) {
      CAPTURE(name, order);
      const auto normal = bl::estimate_normal(VectorXd(values), bl::Estimator::unbiased);
      CHECK_ENTRYWISE(normal.mean(), mean, allowed(best.mean, mean));
      CHECK_ENTRYWISE(normal.std_dev(), sd, allowed(best.covariance.cwiseSqrt(), sd));
    }
  }
}

TEST_CASE("An offset or an extreme unit costs the estimate no digits", "[estimate]") {
  const VectorXd pattern = vector_of({2, 4, 4, 4, 5, 5, 7, 9}).replicate(5000, 1);
  const auto shifted = bl::estimate_normal(VectorXd(pattern.array() + 1e15));
  CHECK(shifted.mean() == 1e15 + 5);
  CHECK_NORMWISE(shifted.std_dev(), 2, 1e-15);
  for (const double unit : {0x1p-530, 0x1p500}) {
    const auto scaled = bl::estimate_normal(VectorXd(pattern * unit));
    CHECK_NORMWISE(scaled.mean(), 5 * unit, 1e-15);
    CHECK_NORMWISE(scaled.std_dev(), 2 * unit, 1e-15);
  }
}

TEST_CASE("The multivariate estimate equals the two-pass formulas", "[estimate]") {
  Seeded seeded(2);
  for (const int cols : {1, 2, 7, 16, 19}) {
    for (const int n : {cols + 1, 300, 5001}) {
      CAPTURE(n, cols);
      MatrixXd x = seeded.normal(n, cols);
      x.col(0).array() += 1e6;
      const double tolerance = n > 300 ? 1e-11 : 1e-14;
      const auto ml = bl::estimate_multivariate_normal(x);
      const auto unbiased = bl::estimate_multivariate_normal(x, bl::Estimator::unbiased);
      CHECK_ENTRYWISE(ml.mean(), sample_moments(widened(x), 0).mean, tolerance);
      CHECK_NORMWISE(ml.covariance(), sample_moments(widened(x), 0).covariance, tolerance);
      CHECK_NORMWISE(unbiased.covariance(), sample_moments(widened(x), 1).covariance, tolerance);
    }
  }
}

TEST_CASE("Data that determine no Gaussian are refused", "[estimate]") {
  CHECK_REFUSED(bl::estimate_normal(VectorXd()), std::domain_error, "0");
  CHECK_REFUSED(bl::estimate_normal(vector_of({3}), bl::Estimator::unbiased), std::domain_error, "1");
  CHECK_REFUSED(bl::estimate_normal(vector_of({0.1, 0.1, 0.1})), std::domain_error, "constant");
  CHECK_REFUSED(bl::estimate_normal(vector_of({1, 2, std::nan("")})), std::domain_error, "values(2) is nan");

  MatrixXd x = Seeded(3).normal(20, 3);
  CHECK_REFUSED(bl::estimate_multivariate_normal(MatrixXd(x.topRows(3))), std::domain_error, "3");
  x.col(2) = 0.1 * x.col(0) - x.col(1);
  CHECK_REFUSED(bl::estimate_multivariate_normal(x), std::domain_error, "column 2");
  x(7, 1) = std::nan("");
  CHECK_REFUSED(bl::estimate_multivariate_normal(x), std::domain_error, "(7, 1) is nan");
}

}  // namespace estimate_test
