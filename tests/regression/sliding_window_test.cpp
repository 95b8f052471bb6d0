// A window is compared with a batch fit to the rows that should be in it.
#include <bayeslin/bayeslin.hpp>

#include "support/closeness.hpp"
#include "support/seeded.hpp"

namespace sliding_window_test {

namespace bl = bayeslin;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using support::Observations;
using support::Seeded;

template <class Model>
void check_holds(bl::SlidingWindow<Model>& window, const Model& model, const Observations& rows) {
  const auto expected = model.fit(rows.x, rows.y, rows.weights);
  CHECK(window.rows() == rows.y.size());
  CHECK(window.statistics().count() == expected.count());
  CHECK_ENTRYWISE(window.fit().coefficients(), expected.coefficients(), 1e-13);
  CHECK_ENTRYWISE(window.fit().standard_errors(), expected.standard_errors(), 1e-13);
}

TEST_CASE("A window holds the last rows, whatever its length and however they come", "[regression]") {
  Seeded seeded(1);
  const bl::MleRegression model(bl::with_intercept(bl::Linear<double>(2)));
  const Observations data = seeded.observations(1500, 2);
  for (const bl::Index length : {5, 64, 65, 128, 190, 333}) {
    bl::SlidingWindow window(model, length);
    CHECK(window.length() == length);
    CHECK(window.statistics().count() == 0);
    for (bl::Index end = 0; end < 1000;) {
      const bl::Index count = end == 0 ? 5 : seeded.below(seeded.below(8) == 0 ? 400 : 30);
      const Observations part = data.rows(end, count);
      if (count % 2 == 0) {
        window.add(part.x, part.y, part.weights);
      } else {
        for (bl::Index i = 0; i < count; ++i) window.add_one(part.x.row(i), part.y(i), part.weights(i));
      }
      end += count;
      CAPTURE(length, end);
      check_holds(window, model, data.rows(std::max<bl::Index>(0, end - length), std::min(end, length)));
    }
  }
}

TEST_CASE("A window is right as soon as an outlier has left it", "[regression]") {
  const bl::MleRegression model(bl::Polynomial<double>(2));
  for (const double outlier : {1e8, 1e12, 1e16, 1e100}) {
    for (const int row : {0, 99, 164}) {
      for (const bool in_target : {false, true}) {
        CAPTURE(outlier, row, in_target);
        Observations data = Seeded(2).observations(row + 101, 1);
        data.weights.setOnes();
        (in_target ? data.y(row) : data.x(row, 0)) = outlier;
        bl::SlidingWindow window(model, 100);
        for (int i = 0; i <= row + 100; ++i) {
          window.add_one(data.x(i, 0), data.y(i));
          if (i % 7 == 0 || i == row + 99) CHECK(window.statistics().count() == std::min(i + 1, 100));
        }
        check_holds(window, model, data.rows(row + 1, 100));
      }
    }
  }
}

TEST_CASE("A window follows a polynomial in Unix time", "[regression]") {
  const bl::MleRegression model(bl::Polynomial<double>(3));
  Observations data = Seeded(3).observations(1000, 1);
  data.x = VectorXd::LinSpaced(1000, 1.7e9, 1.7e9 + 999);
  data.weights.setOnes();
  bl::SlidingWindow window(model, 300);
  for (int end = 100; end <= 1000; end += 100) {
    const Observations part = data.rows(end - 100, 100);
    window.add(part.x, part.y);
    check_holds(window, model, data.rows(std::max(0, end - 300), std::min(end, 300)));
  }
}

TEST_CASE("A window refuses a bad row and stays as it was", "[regression]") {
  const bl::MleRegression model(bl::Polynomial<double>(2));
  Observations data = Seeded(4).observations(20, 1);
  bl::SlidingWindow window(model, 20);
  window.add(data.x, data.y, data.weights);
  const double nan = std::nan("");
  Observations bad = Seeded(5).observations(50, 1);
  bad.x(49, 0) = nan;
  CHECK_REFUSED(window.add(bad.x, bad.y), std::domain_error, "x(49, 0) is nan");
  CHECK_REFUSED(window.add(data.x, bad.y), std::invalid_argument, "y has 50 rows");
  CHECK_REFUSED(window.add(data.x, data.y, bad.weights), std::invalid_argument, "weights has 50 rows");
  CHECK_REFUSED(window.add(MatrixXd(MatrixXd::Ones(20, 2)), data.y), std::invalid_argument, "x has 2 columns");
  CHECK_REFUSED(window.add_one(data.x.row(0).head(0), 1), std::invalid_argument, "x has size 0");
  CHECK_REFUSED(window.add_one(1.0, nan), std::domain_error, "y(0) is nan");
  CHECK_REFUSED(window.add_one(1.0, 1, -1), std::domain_error, "weights(0) is -1");
  CHECK_REFUSED(window.add_one(1.0, 1, 1e300), std::domain_error, "weights(0) is 1e+300");
  CHECK_REFUSED(window.add_one(1e200, 1), std::domain_error, "a feature of row 0");
  CHECK_REFUSED(bl::SlidingWindow(model, 0), std::invalid_argument, "length is 0");
  CHECK_REFUSED(bl::SlidingWindow(model, 2'000'000'000), std::invalid_argument, "length is 2000000000");
  check_holds(window, model, data);

  // A missing sample, given weight 0, takes the place of the oldest row.
  window.add_one(nan, nan, 0);
  data.weights(0) = 0;
  check_holds(window, model, data);
}

}  // namespace sliding_window_test
