#include <bayeslin/basis/linear.hpp>
#include <bayeslin/distributions/estimate.hpp>
#include <bayeslin/regression/mle.hpp>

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

/// The same with weights `w`, and row i counted `times(i)` times. The first row is taken off, for the sake of offsets.
support::oracle::Gaussian weighted_moments(const MatrixXd& x, const VectorXd& w, const VectorXd& times,
                                           bl::Estimator estimator) {
  const LongMatrix shares = widened(w).cwiseProduct(widened(times));
  const long double sum = shares.sum();
  LongMatrix centred = widened(x);
  const support::LongVector first = centred.row(0).transpose();
  centred.rowwise() -= first.transpose();
  const support::LongVector mean = support::oracle::product(centred.transpose(), shares) / sum;
  centred.rowwise() -= mean.transpose();
  const long double lost = estimator == bl::Estimator::unbiased ? shares.cwiseProduct(widened(w)).sum() / sum : 0;
  const LongMatrix weighted = centred.cwiseProduct(shares.replicate(1, x.cols()));
  return {first + mean, support::oracle::product(weighted.transpose(), centred) / (sum - lost)};
}

void check_estimate(const bl::MultivariateNormal<>& actual, const support::oracle::Gaussian& expected) {
  CHECK_ENTRYWISE(actual.mean(), expected.mean, 1e-15);
  CHECK_NORMWISE(actual.covariance(), expected.covariance, 2e-15);
}

bl::Statistics<> points(const MatrixXd& x, const VectorXd& w) {
  bl::Statistics<> statistics(x.cols());
  statistics.add_points(x, w);
  return statistics;
}

constexpr auto by_likelihood = bl::Estimator::maximum_likelihood;
constexpr auto without_bias = bl::Estimator::unbiased;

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

TEST_CASE("Old Faithful, whole or a row at a time, gives the two-pass estimate", "[estimate][reference]") {
  const MatrixXd x = support::read_matrix(support::reference_file("prml/faithful.csv"));
  REQUIRE(x.rows() == 272);
  bl::Statistics<> stream(2);
  for (bl::Index i = 0; i < x.rows(); ++i) stream.add_points(MatrixXd(x.row(i)));
  check_estimate(bl::estimate_multivariate_normal(x), sample_moments(widened(x), 0));
  check_estimate(bl::estimate_multivariate_normal(stream, without_bias), sample_moments(widened(x), 1));
  const auto fixed = bl::estimate_multivariate_normal<2>(stream, without_bias);
  CHECK_ENTRYWISE(fixed.covariance().col(1), vector_of({13.97781, 184.82331}), 1e-6);  // As R prints cov(faithful).
}

TEST_CASE("Textbook EM runs on Old Faithful, though its responsibilities underflow", "[estimate][reference]") {
  const MatrixXd x = support::read_matrix(support::reference_file("prml/faithful.csv"));
  support::Seeded seeded(7);
  int tiny_weights = 0;
  for (int start = 0; start < 12; ++start) {
    MatrixXd joint(x.rows(), 3 + start % 4);  // The density of each row under each component, times its share.
    for (bl::Index k = 0; k < joint.cols(); ++k) {
      const bl::MultivariateNormal<> first(VectorXd(x.row(seeded.below(x.rows()))),
                                           MatrixXd(vector_of({0.002, 30}).asDiagonal()));
      joint.col(k) = (first.log_pdf_rows(x).array().max(-700)).exp();
    }
    double before = -1e300;
    for (int step = 0; step < 40; ++step) {
      const VectorXd total = joint.rowwise().sum();
      for (bl::Index k = 0; k < joint.cols(); ++k) {
        const VectorXd weights = joint.col(k).cwiseQuotient(total);
        tiny_weights += static_cast<int>((weights.array() > 0 && weights.array() < 1e-290).count());
        joint.col(k) = weights.mean() * bl::estimate_multivariate_normal(x, weights).log_pdf_rows(x).array().exp();
      }
      const double log_likelihood = joint.rowwise().sum().array().log().sum();
      CHECK(log_likelihood >= before - 1e-9);  // As EM guarantees.
      before = log_likelihood;
    }
  }
  CHECK(tiny_weights > 0);
}

TEST_CASE("Weights are shares: only their ratios matter, and 0 leaves a row out", "[estimate]") {
  // The weighted mean is 3, the scatter 12, sum w = 4 and sum w^2 = 6.
  const VectorXd values = vector_of({0, 4, std::nan(""), 4});
  for (const double unit : {1.0, 1e-280, 1e280}) {
    const VectorXd w = unit * vector_of({1, 2, 0, 1});
    CHECK_NORMWISE(bl::estimate_normal(values, w).mean(), 3, 1e-15);
    CHECK_NORMWISE(bl::estimate_normal(values, w).variance(), 3, 1e-15);
    CHECK_NORMWISE(bl::estimate_normal(values, w, without_bias).variance(), 4.8, 1e-15);
    CHECK_NORMWISE(bl::estimate_normal(points(values, w), without_bias).variance(), 4.8, 1e-15);
  }
  // Two values give half their squared difference, however unequal the weights.
  CHECK_NORMWISE(bl::estimate_normal(vector_of({1, 4}), vector_of({0.7, 1e-15}), without_bias).variance(), 4.5, 1e-14);
}

TEST_CASE("Weighted chunks merged in any order give the two-pass estimate, at any offset", "[estimate]") {
  Seeded seeded(4);
  for (const double offset : {3.0, 1e6, 1e14}) {
    CAPTURE(offset);
    const MatrixXd x = seeded.normal(700, 5).array() + offset;
    const VectorXd w = seeded.uniform(700, 1, 0.01, 5);
    const std::vector<bl::Index> edges{0, 1, 1, 3, 300, 650, 700};
    bl::Statistics<> merged(5);
    const VectorXd order = seeded.shuffled(vector_of({0, 1, 2, 3, 4, 5}));
    for (const double chunk : order) {
      const bl::Index first = edges[static_cast<std::size_t>(chunk)];
      const bl::Index rows = edges[static_cast<std::size_t>(chunk) + 1] - first;
      merged.merge(points(x.middleRows(first, rows), w.segment(first, rows)));
    }
    bl::Statistics<> window = merged;
    window.remove(points(x.topRows(200), w.head(200)));
    for (const bl::Estimator estimator : {by_likelihood, without_bias}) {
      const auto expected = weighted_moments(x, w, VectorXd::Ones(700), estimator);
      check_estimate(bl::estimate_multivariate_normal(x, w, estimator), expected);
      check_estimate(bl::estimate_multivariate_normal(merged, estimator), expected);
      check_estimate(bl::estimate_multivariate_normal(window, estimator),
                     weighted_moments(x.bottomRows(500), w.tail(500), VectorXd::Ones(500), estimator));
    }
  }
}

TEST_CASE("Scaled statistics count each row so many times, even if the count falls below the dimension", "[estimate]") {
  Seeded seeded(5);
  const MatrixXd x = seeded.normal(40, 6).array() + 5;
  const VectorXd w = seeded.uniform(40, 1, 0.5, 2);
  for (const double factor : {3.0, 0.05}) {
    bl::Statistics<> statistics = points(x.topRows(38), w.head(38));
    statistics.scale(factor);
    statistics.merge(points(x.bottomRows(2), w.tail(2)));
    VectorXd times = VectorXd::Ones(40);
    times.head(38).setConstant(factor);
    for (const bl::Estimator estimator : {by_likelihood, without_bias}) {
      check_estimate(bl::estimate_multivariate_normal(statistics, estimator), weighted_moments(x, w, times, estimator));
    }
    statistics.scale(1e-3);
    check_estimate(bl::estimate_multivariate_normal(statistics), weighted_moments(x, w, times, by_likelihood));
    CHECK_REFUSED(bl::estimate_multivariate_normal(statistics, without_bias), std::domain_error, "more than 1");
  }
}

TEST_CASE("Shrinkage scales the correlations, with fewer rows than columns and in any units", "[estimate]") {
  Seeded seeded(6);
  MatrixXd x = seeded.normal(8, 20).array() + 1e9;
  x.colwise() += 2 * VectorXd(seeded.normal(8, 1));
  const VectorXd w = seeded.uniform(8, 1, 0.5, 2);
  CHECK_REFUSED(bl::estimate_multivariate_normal(x, w), std::domain_error, "Shrinkage");

  const auto sample = weighted_moments(x, w, VectorXd::Ones(8), without_bias);
  const LongMatrix variances = sample.covariance.diagonal();
  const LongMatrix products = support::oracle::product(variances, variances.transpose());
  const long double mean_square = (sample.covariance.cwiseAbs2().cwiseQuotient(products).sum() - 20) / (20 * 19);
  const auto chosen = static_cast<double>((1 + 1 / mean_square) * w.squaredNorm() / (w.sum() * w.sum()));
  REQUIRE(chosen < 0.9);

  VectorXd units(20);
  for (double& unit : units) unit = std::ldexp(1.0, static_cast<int>(seeded.below(400)) - 200);
  for (const double intensity : {1e-6, 0.3, 1.0, chosen}) {
    CAPTURE(intensity);
    const bl::Shrinkage shrinkage = intensity == chosen ? bl::Shrinkage::automatic() : bl::Shrinkage{intensity};
    support::oracle::Gaussian expected{sample.mean, (1.0L - intensity) * sample.covariance};
    expected.covariance.diagonal() = variances;
    check_estimate(bl::estimate_multivariate_normal(x, w, without_bias, shrinkage), expected);
    const auto scaled = bl::estimate_multivariate_normal(points(x * units.asDiagonal(), w), without_bias, shrinkage);
    CHECK_NORMWISE(scaled.covariance().cwiseQuotient(units * units.transpose()), expected.covariance, 2e-15);
  }

  x.col(4).setConstant(0.1);
  CHECK_REFUSED(bl::estimate_multivariate_normal(x, w, without_bias, bl::Shrinkage::automatic()), std::domain_error,
                "column 4 is constant");
  for (const double bad : {-0.1, 1.1, std::nan("")}) CHECK_REFUSED(bl::Shrinkage{bad}, std::domain_error, "intensity");
}

TEST_CASE("Automatic shrinkage is nearly as close to the truth as the best fixed intensity", "[estimate]") {
  Seeded seeded(7);
  for (const double correlation : {0.0, 0.2, 0.6}) {
    MatrixXd truth = MatrixXd::Constant(24, 24, correlation);
    truth.diagonal().setOnes();
    VectorXd errors = VectorXd::Zero(7);  // Of the intensities 1/6 to 1, and then of the automatic one.
    for (int trial = 0; trial < 12; ++trial) {
      MatrixXd x = std::sqrt(1 - correlation) * seeded.normal(16, 24);
      x.colwise() += std::sqrt(correlation) * VectorXd(seeded.normal(16, 1));
      for (int k = 0; k < 7; ++k) {
        const bl::Shrinkage shrinkage = k < 6 ? bl::Shrinkage{(k + 1) / 6.0} : bl::Shrinkage::automatic();
        errors[k] += (bl::estimate_multivariate_normal(x, without_bias, shrinkage).covariance() - truth).squaredNorm();
      }
    }
    CAPTURE(correlation);
    CHECK(errors[6] < 1.3 * errors.head(6).minCoeff());
  }
}

TEST_CASE("Points and rows with targets are never taken for each other", "[estimate]") {
  const support::Observations data = Seeded(8).observations(10, 2);
  bl::Statistics<> with_targets(2);
  with_targets.add(data.x, data.y);
  bl::Statistics<> without = points(data.x, data.weights);
  const bl::MleRegression model(bl::Linear<double>(2));
  CHECK_REFUSED(model.fit(without), std::invalid_argument, "no targets");
  CHECK_REFUSED(bl::estimate_multivariate_normal(with_targets), std::invalid_argument, "add_points");
  CHECK_REFUSED(with_targets.add_points(data.x), std::invalid_argument, "cannot share");
  CHECK_REFUSED(with_targets.merge(without), std::invalid_argument, "cannot share");
  CHECK_REFUSED(without.add(data.x, data.y), std::invalid_argument, "cannot share");
  CHECK_REFUSED(without.remove(with_targets), std::invalid_argument, "cannot share");
  CHECK_REFUSED(without.merge(bl::Statistics<>(3)), std::invalid_argument, "3 features");
  CHECK_REFUSED(without.add_points(MatrixXd(2, 1)), std::invalid_argument, "x has 1 column");
  CHECK_REFUSED(bl::estimate_normal(without), std::invalid_argument, "size 2");

  without.merge(bl::Statistics<>(2));
  without.remove(bl::Statistics<>(2));
  CHECK(bl::estimate_multivariate_normal(without).mean() ==
        bl::estimate_multivariate_normal(data.x, data.weights).mean());
  without.scale(0);
  CHECK_REFUSED(bl::estimate_multivariate_normal(without), std::domain_error, "there are 0");
  without.merge(with_targets);
  CHECK(model.fit(without).coefficients() == model.fit(with_targets).coefficients());
}

TEST_CASE("What is left of statistics is refused if it is only rounding", "[estimate]") {
  const VectorXd values = vector_of({0.3, 7.1, -2.9});
  const VectorXd w = vector_of({0.7, 1.3, 0.9});
  bl::Statistics<> constant = points(values, w);
  constant.merge(points(VectorXd::Constant(3, 0.1), w));
  constant.remove(points(values, w));
  CHECK_REFUSED(bl::estimate_normal(constant), std::domain_error, "constant");

  bl::Statistics<> light = points(values, w);
  light.merge(points(values, 1e15 * w));
  light.remove(points(values, 1e15 * w));
  CHECK_NORMWISE(bl::estimate_normal(light).variance(), bl::estimate_normal(values, w).variance(), 1e-13);
  CHECK_REFUSED(bl::estimate_normal(light, without_bias), std::domain_error, "dwarf");
}

TEST_CASE("Data that determine no Gaussian are refused", "[estimate]") {
  CHECK_REFUSED(bl::estimate_normal(VectorXd()), std::domain_error, "0");
  CHECK_REFUSED(bl::estimate_normal(vector_of({3}), bl::Estimator::unbiased), std::domain_error, "1");
  CHECK_REFUSED(bl::estimate_normal(vector_of({0.1, 0.1, 0.1})), std::domain_error, "constant");
  CHECK_REFUSED(bl::estimate_normal(vector_of({1, 2, std::nan("")})), std::domain_error, "values(2) is nan");
  CHECK_REFUSED(bl::estimate_normal(vector_of({1, 2}), vector_of({1, -1})), std::domain_error, "weights(1)");
  CHECK_REFUSED(bl::estimate_normal(vector_of({1, 2}), vector_of({0, 0})), std::domain_error, "there are 0");
  CHECK_REFUSED(bl::estimate_normal(vector_of({1, 2}), vector_of({1})), std::invalid_argument, "weights has 1 row");

  MatrixXd x = Seeded(3).normal(20, 3);
  CHECK_REFUSED(bl::estimate_multivariate_normal(MatrixXd(x.topRows(3))), std::domain_error, "3");
  x.col(2) = 0.1 * x.col(0) - x.col(1);
  CHECK_REFUSED(bl::estimate_multivariate_normal(x), std::domain_error, "column 2");
  x(7, 1) = std::nan("");
  CHECK_REFUSED(bl::estimate_multivariate_normal(x), std::domain_error, "(7, 1) is nan");
}

}  // namespace estimate_test
