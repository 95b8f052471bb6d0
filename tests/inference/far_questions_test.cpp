// Questions put to a fit far from the origin, or over a vast range.
#include <bayeslin/bayeslin.hpp>

#include "support/oracle.hpp"
#include "support/ripple.hpp"
#include "support/seeded.hpp"

namespace far_questions_test {

namespace bl = bayeslin;
using Any = bl::AnyBasis<double>;
using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using support::LongMatrix;
using support::LongVector;
using support::ripple;
using support::tabulated;

/// The least RSS with no negative coefficient, from every set of powers. With x = origin (1 + e u), a set spans the
/// same as x^lowest times the divided differences over its exponents, which are polynomials in u that stay apart as e
/// -> 0.
long double least_nonnegative_rss(const VectorXd& x, const VectorXd& y, Index degree) {
  long double best = support::widened(y).squaredNorm();
  const long double origin = x(0);
  for (unsigned set = 1; set < 2U << degree; ++set) {
    std::vector<int> powers;
    for (int k = 0; k <= degree; ++k) {
      if ((set >> k & 1U) != 0) powers.push_back(k);
    }
    const auto size = static_cast<Index>(powers.size());
    LongMatrix own = LongMatrix::Identity(size, size);      // Each function in powers of x / origin,
    LongMatrix local = LongMatrix::Zero(degree + 1, size);  // and in powers of x / origin - 1.
    for (Index j = 0; j < size; ++j) {
      local(0, j) = 1;
      for (Index k = 1; k <= degree; ++k) local(k, j) = local(k - 1, j) * (powers.data()[j] - k + 1) / k;
    }
    for (Index k = 0; k < size; ++k) {
      for (Index j = k + 1; j < size; ++j) {  // In whole numbers, and so exactly.
        own.col(j) = own.col(j) * local(k, k) - own.col(k) * local(k, j);
        local.col(j) = LongVector(local.col(j) * local(k, k) - local.col(k) * local(k, j));
      }
    }
    const LongVector u = (support::widened(x).array() - origin) / origin;
    const support::oracle::Regression problem{support::oracle::product(support::oracle::powers(u, degree), local),
                                              support::widened(y), LongVector::Ones(y.size())};
    const LongVector w = problem.least_squares().mean;
    if (support::oracle::product(own, w).minCoeff() >= 0) best = std::min(best, problem.residual_sum_of_squares(w));
  }
  return best;
}

TEST_CASE("No coefficient is negative under nonnegative, at any origin") {
  for (const double origin : {3.0, 2000.0, 1e6, 1.7e9}) {
    for (const Index degree : {1, 2, 3, 4}) {
      for (const double rise : {2.0, -2.0, 1e-7}) {
        INFO(origin << ", degree " << degree << ", rise " << rise);
        const VectorXd x = tabulated(50, [&](double i) { return origin + i; });
        const VectorXd y = tabulated(50, [&](double i) { return 1 + rise * (i / 49 + 0.15 * ripple(i)); });
        const auto fit = bl::nonnegative(bl::Regression(Any(bl::Polynomial(degree))).fit(x, y));
        CHECK(fit.coefficients().minCoeff() >= 0);
        CHECK_ENTRYWISE((y - fit.predict_mean(x)).squaredNorm(), least_nonnegative_rss(x, y, degree), 1e-7);
        CHECK_NORMWISE(fit.basis()(x).lazyProduct(fit.coefficients()), fit.predict_mean(x), 1e-12);
      }
    }
  }
}

TEST_CASE("Equalities on the coefficients of timestamps hold, together or one after another") {
  const VectorXd x = tabulated(50, [](double i) { return 1.7e9 + i; });
  const VectorXd y = tabulated(50, [](double i) { return 1 + 2 * i / 49 + 0.3 * ripple(i); });
  const auto fit = bl::Regression(Any(bl::Polynomial(3))).fit(x, y);
  const auto cubes = bl::Regression(Any(bl::select_features(bl::Polynomial(3), {3}))).fit(x, y);
  const MatrixXd lower = MatrixXd::Identity(3, 4);
  auto in_turn = bl::constrained(fit, MatrixXd(lower.row(0)), VectorXd::Zero(1));
  for (const Index k : {1, 2}) in_turn = bl::constrained(in_turn, MatrixXd(lower.row(k)), VectorXd::Zero(1));
  for (const auto& found : {bl::constrained(fit, lower, VectorXd::Zero(3)), in_turn}) {
    CHECK_ENTRYWISE(found.coefficients()(3), cubes.coefficients()(0), 1e-12);
    CHECK_ENTRYWISE(found.standard_errors()(3), cubes.standard_errors()(0), 1e-12);
  }
}

TEST_CASE("A curve is read backwards in a vast range as in a narrow one") {
  const VectorXd x = VectorXd::LinSpaced(30, 1000, 1008);
  const VectorXd y =
      tabulated(30, [](double i) { return std::pow(i / 5 - 3, 3) - 2 * (i / 5 - 3) + 0.01 * ripple(i); });
  const auto fit = [&](const Any& basis) { return bl::Regression(basis).fit(x, y); };
  for (const double end : {1e4, 1e20, 1e100}) {
    const auto narrow = bl::inverse_predict(fit(bl::Polynomial(1)), 2.0, 900, 1100);
    const auto vast = bl::inverse_predict(fit(bl::Polynomial(1)), 2.0, -end, end);
    CHECK_ENTRYWISE(vast.value(), narrow.value(), 1e-14);
    CHECK_ENTRYWISE(vast.interval(0.95).lower, narrow.interval(0.95).lower, 1e-14);
    CHECK_ENTRYWISE(vast.interval(0.95).upper, narrow.interval(0.95).upper, 1e-14);
    for (const Any& basis :
         {Any(bl::Polynomial(3)), Any(bl::BSpline<>::uniform(1000, 1008, 9, 3, bl::Extension::constant)),
          Any(bl::with_intercept(bl::GaussianRadial<>::grid(1000, 1008, 9)))}) {
      const std::vector<double> expected = bl::inverse_predict(fit(basis), 0.3, 980, 1030).crossings();
      const std::vector<double> found = bl::inverse_predict(fit(basis), 0.3, -end, end).crossings();
      REQUIRE(expected.size() >= 3);
      REQUIRE(found.size() == expected.size());
      for (std::size_t k = 0; k < found.size(); ++k) CHECK_ENTRYWISE(found[k], expected[k], 1e-13);
    }
  }
}

}  // namespace far_questions_test
