// The sums are observed through the fits that they give.
#include <bayeslin/bayeslin.hpp>

#include "support/oracle.hpp"
#include "support/seeded.hpp"

namespace statistics_test {

namespace bl = bayeslin;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using support::Observations;
using support::Seeded;
using support::widened;
using Statistics = bl::Statistics<double>;

Statistics sums_of(const Observations& data) {
  Statistics sums(data.x.cols());
  sums.add(data.x, data.y, data.weights);
  return sums;
}

auto solved(const Statistics& sums) { return bl::MleRegression(bl::Linear<double>(sums.size())).fit(sums); }

void check_describes(const Statistics& sums, const Observations& data, double tolerance = 1e-14) {
  const support::oracle::Regression problem{widened(data.x), widened(data.y), widened(data.weights)};
  const support::LongVector expected = problem.least_squares().mean;
  CHECK(sums.size() == data.x.cols());
  CHECK(sums.count() == static_cast<double>(data.y.size()));
  CHECK_NORMWISE(sums.weight_sum(), problem.weights.sum(), tolerance);
  CHECK_NORMWISE(sums.log_weight_sum(), problem.weights.array().log().sum(), 10 * tolerance);
  CHECK_NORMWISE(solved(sums).coefficients(), expected, tolerance);
  CHECK_NORMWISE(solved(sums).residual_sum_of_squares(), problem.residual_sum_of_squares(expected), tolerance);
}

TEST_CASE("New statistics are empty", "[statistics]") {
  const Statistics sums(3);
  CHECK(sums.size() == 3);
  CHECK(sums.count() == 0);
  CHECK(sums.weight_sum() == 0);
  CHECK(sums.log_weight_sum() == 0);
}

TEST_CASE("Rows may be added or merged in batches of any size", "[statistics]") {
  Seeded seeded(1);
  for (int trial = 0; trial < 12; ++trial) {
    const bl::Index cols = 1 + seeded.below(20);
    const bl::Index n = 50 + seeded.below(900);
    CAPTURE(n, cols);
    const Observations data = seeded.observations(n, cols);
    Statistics added(cols);
    Statistics merged(cols);
    for (bl::Index first = 0, count = 0; first < n; first += count) {
      count = std::min(n - first, seeded.below(trial % 2 == 0 ? 4 : 400));
      const Observations part = data.rows(first, count);
      added.add(part.x, part.y, part.weights);
      merged.merge(sums_of(part));
    }
    check_describes(added, data);
    check_describes(merged, data);
  }
}

TEST_CASE("Rows without weights have weight 1", "[statistics]") {
  Observations data = Seeded(2).observations(300, 3);
  data.weights.setOnes();
  Statistics sums(3);
  sums.add(data.x, data.y);
  check_describes(sums, data);
}

TEST_CASE("Batches of very different magnitude merge in either order", "[statistics]") {
  Observations data = Seeded(3).observations(40, 2);
  data.x.topRows(20) *= 1e-160;
  data.y.head(20) *= 1e-160;
  data.x.bottomRows(20) *= 1e100;
  data.y.tail(20) *= 1e100;
  for (const int first : {0, 20}) {
    CAPTURE(first);
    const Observations other = data.rows(20 - first, 20);
    Statistics merged = sums_of(data.rows(first, 20));
    Statistics added = merged;
    merged.merge(sums_of(other));
    added.add(other.x, other.y, other.weights);
    check_describes(merged, data);
    check_describes(added, data);
  }
}

TEST_CASE("A sliding window describes the rows now in it", "[statistics]") {
  const Observations data = Seeded(4).observations(500, 3);
  Statistics window = sums_of(data.rows(0, 50));
  for (int i = 50; i < 500; ++i) {
    window.merge(sums_of(data.rows(i, 1)));
    window.remove(sums_of(data.rows(i - 50, 1)));
  }
  check_describes(window, data.rows(450, 50));
}

TEST_CASE("Removing all but a few rows of a large batch loses nothing", "[statistics]") {
  const Observations data = Seeded(5).observations(30000, 3);
  Statistics sums = sums_of(data);
  sums.remove(sums_of(data.rows(0, 29990)));
  check_describes(sums, data.rows(29990, 10), 1e-13);
}

TEST_CASE("After an outlier is removed the fit is right or refused", "[statistics]") {
  for (const double outlier : {1e4, 1e8, 1e12, 1e16, 1e30}) {
    for (const int row : {0, 100}) {
      for (const bool in_target : {false, true}) {
        CAPTURE(outlier, row, in_target);
        Observations data = Seeded(6).observations(101, 2);
        (in_target ? data.y(row) : data.x(row, 1)) = outlier;
        Statistics sums = sums_of(data);
        try {
          sums.remove(sums_of(data.rows(row, 1)));
          check_describes(sums, data.rows(row == 0 ? 1 : 0, 100), 1e-6);
        } catch (const std::domain_error& error) {
          INFO(error.what());
          CHECK(outlier > 1e8);
        }
      }
    }
  }
}

TEST_CASE("Scaling by 2 counts every row twice, as merging with itself does", "[statistics]") {
  const Observations data = Seeded(7).observations(25, 3);
  const Observations twice{data.x.replicate(2, 1), data.y.replicate(2, 1), data.weights.replicate(2, 1)};
  Statistics scaled = sums_of(data);
  Statistics merged = scaled;
  scaled.scale(2);
  merged.merge(merged);
  check_describes(scaled, twice);
  check_describes(merged, twice);
}

TEST_CASE("Scaling down fades old rows against new ones", "[statistics]") {
  Observations data = Seeded(8).observations(30, 3);
  Statistics sums = sums_of(data.rows(0, 15));
  sums.scale(0.3);
  sums.merge(sums_of(data.rows(15, 15)));
  data.weights.head(15) *= 0.3;
  CHECK_NORMWISE(sums.count(), 19.5, 1e-15);
  CHECK_NORMWISE(solved(sums).coefficients(), solved(sums_of(data)).coefficients(), 1e-14);
}

TEST_CASE("A refused call leaves the statistics as they were", "[statistics]") {
  const Observations data = Seeded(9).observations(700, 3);
  const Observations kept = data.rows(0, 20);
  Statistics sums = sums_of(kept);
  Observations bad = data;
  bad.x(699, 2) = bad.y(699) = std::nan("");
  bad.weights(699) = -1;
  CHECK_REFUSED(sums.add(bad.x, data.y), std::domain_error, "features(699, 2) is nan");
  CHECK_REFUSED(sums.add(data.x, bad.y), std::domain_error, "y(699) is nan");
  CHECK_REFUSED(sums.add(data.x, data.y, bad.weights), std::domain_error, "weights(699) is -1");
  CHECK_REFUSED(sums.add(data.x, kept.y), std::invalid_argument, "y has 20");
  CHECK_REFUSED(sums.add(MatrixXd(data.x.leftCols(2)), data.y), std::invalid_argument, "2");
  CHECK_REFUSED(sums.merge(Statistics(4)), std::invalid_argument, "4");
  CHECK_REFUSED(sums.remove(Statistics(4)), std::invalid_argument, "4");
  CHECK_REFUSED(sums.remove(sums_of(data)), std::domain_error, "700");
  CHECK_REFUSED(sums.scale(-1), std::domain_error, "factor is -1");
  CHECK_REFUSED(sums.scale(std::nan("")), std::domain_error, "factor is nan");
  check_describes(sums, kept);
}

TEST_CASE("Statistics must have the size of the basis", "[statistics]") {
  const Statistics sums = sums_of(Seeded(10).observations(20, 3));
  CHECK_REFUSED(Statistics(0), std::invalid_argument, "is 0");
  CHECK_REFUSED(bl::MleRegression(bl::Linear<double>(2)).fit(sums), std::invalid_argument, "3");
}

TEST_CASE("Sums of a design matrix serve the basis that made it", "[statistics]") {
  const Observations data = Seeded(11).observations(40, 1);
  const Observations early = data.rows(0, 20);
  const Observations late = data.rows(20, 20);
  const auto check = [&](const auto& basis) {
    CAPTURE(basis.size());
    const bl::MleRegression model(basis);
    const auto expected = model.fit(data.x, data.y);
    Statistics by_hand(basis.size());
    by_hand.add(MatrixXd(basis(early.x)), early.y);
    by_hand.merge(model.statistics(late.x, late.y));
    Statistics by_model = model.statistics(early.x, early.y);
    by_model.add(MatrixXd(basis(late.x)), late.y);
    for (const Statistics& sums : {by_hand, by_model}) {
      CHECK_NORMWISE(model.fit(sums).coefficients(), expected.coefficients(), 1e-13);
      CHECK_NORMWISE(model.fit(sums).predict(data.x).variance(), expected.predict(data.x).variance(), 1e-13);
    }
  };
  check(bl::Polynomial<double>(3));
  check(bl::with_intercept(bl::Linear<double>(1)));
}

}  // namespace statistics_test
