#include <bayeslin/bayeslin.hpp>
#include <limits>

#include "basis/contract.hpp"
#include "basis/designs.hpp"

namespace polynomials_test {

namespace bl = bayeslin;
using bl::Index;
using contract::Accuracy;
using designs::Names;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using support::LongMatrix;
using support::widened;

/// Appends `product` times each choice of `degree` more inputs from `first` on, in dictionary order.
void add_products(const LongMatrix& x, const LongMatrix& product, Index first, Index degree, bl::Terms terms,
                  LongMatrix& design) {
  if (degree == 0) design = designs::beside(design, product);
  for (Index k = first; degree > 0 && k < x.cols(); ++k) {
    add_products(x, product.cwiseProduct(x.col(k)), terms == bl::Terms::all ? k : k + 1, degree - 1, terms, design);
  }
}

LongMatrix products(const MatrixXd& x, Index degree, bl::Terms terms) {
  LongMatrix design(x.rows(), 0);
  for (Index d = 0; d <= degree; ++d) add_products(widened(x), LongMatrix::Ones(x.rows(), 1), 0, d, terms, design);
  return design;
}

TEST_CASE("MultivariatePolynomial keeps the contract of a basis", "[basis]") {
  for (const bl::Terms terms : {bl::Terms::all, bl::Terms::interactions}) {
    for (const auto& [inputs, degree] : {std::pair{2, 0}, {1, 3}, {5, 1}, {2, 4}, {4, 3}}) {
      const MatrixXd x = support::Seeded(1).uniform(300, inputs, -1, 1.5);
      contract::check_basis(bl::MultivariatePolynomial(inputs, degree, terms), x, products(x, degree, terms));
    }
  }
}

TEST_CASE("MultivariatePolynomial loses nothing to far offsets", "[basis]") {
  const bl::Terms terms = GENERATE(bl::Terms::all, bl::Terms::interactions);
  support::Seeded seeded(2);
  const MatrixXd near = seeded.integers(600, 3, 20);
  MatrixXd far = near;
  far.col(0).array() += 1.7e9;
  far.col(1).array() -= 2024;
  far.col(2).array() += 1e12;

  // A shift leaves the span as it is, and so the fitted values and the coefficients of the highest degree.
  const LongMatrix design = products(near, 3, terms);
  const VectorXd y = 100 * seeded.normal(600, 1) + near.rowwise().prod();
  const support::oracle::Regression problem{design, widened(y), support::LongVector::Ones(600)};
  const LongMatrix expected = problem.least_squares().mean;
  const bl::MleRegression model(bl::MultivariatePolynomial(3, 3, terms));
  auto sums = model.statistics(MatrixXd(far.topRows(99)), VectorXd(y.head(99)));
  sums.merge(model.statistics(MatrixXd(far.bottomRows(501)), VectorXd(y.tail(501))));
  for (const auto& fit : {model.fit(far, y), model.fit(sums)}) {
    CHECK_NORMWISE(fit.predict_mean(far), support::oracle::product(design, expected), 1e-14);
    CHECK_NORMWISE(fit.coefficients()(design.cols() - 1), expected(design.cols() - 1), 1e-14);
  }
}

TEST_CASE("MultivariatePolynomial names its features", "[basis]") {
  CHECK(bl::MultivariatePolynomial(2, 3).feature_names({"a", "b"}) ==
        Names{"1", "a", "b", "a^2", "a*b", "b^2", "a^3", "a^2*b", "a*b^2", "b^3"});
  CHECK(bl::MultivariatePolynomial(3, 9, bl::Terms::interactions).feature_names() ==
        Names{"1", "x0", "x1", "x2", "x0*x1", "x0*x2", "x1*x2", "x0*x1*x2"});
}

TEST_CASE("MultivariatePolynomial stops at the size limit, however far past it is", "[basis]") {
  constexpr Index huge = std::numeric_limits<Index>::max();
  using Six = bl::MultivariatePolynomial<double, 6>;
  CHECK(bl::MultivariatePolynomial(12, huge, bl::Terms::interactions).size() == 4096);
  CHECK(bl::MultivariatePolynomial(89, 2).size() == 4095);
  CHECK(Six(2, 2)(MatrixXd{{2, 3}}) == MatrixXd{{1, 2, 3, 4, 6, 9}});
  CHECK_REFUSED(bl::MultivariatePolynomial(90, 2), std::invalid_argument, "the highest that fits is 1");
  CHECK_REFUSED(bl::MultivariatePolynomial(1, huge), std::invalid_argument, "limit");
  CHECK_REFUSED(bl::MultivariatePolynomial(4000, huge, bl::Terms::interactions), std::invalid_argument, "limit");
  CHECK_REFUSED(bl::MultivariatePolynomial(huge, huge), std::invalid_argument, "limit");
  CHECK_REFUSED(bl::MultivariatePolynomial(0, 2), std::invalid_argument, "inputs is 0");
  CHECK_REFUSED(bl::MultivariatePolynomial(2, -1), std::invalid_argument, "degree is -1");
  CHECK_REFUSED(Six(2, 3), std::invalid_argument, "fixes");
}

TEST_CASE("Chebyshev and Legendre keep the contract, even on a narrow domain far from 0", "[basis]") {
  const double lower = GENERATE(-3.0, 1.7e9 + 0.1);
  const double upper = std::nextafter(lower + 5, 2e9);  // The middle of the far domain is not a double.
  const MatrixXd x = support::Seeded(3).uniform(300, 1, lower, upper);
  for (const int degree : {0, 1, 3}) {  // Degree n magnifies the rounding of the mapped input by up to n^2.
    CAPTURE(lower, degree);
    contract::check_basis(bl::Chebyshev(lower, upper, degree), x, designs::chebyshev(widened(x), lower, upper, degree),
                          Accuracy::normwise);
    contract::check_basis(bl::Legendre(lower, upper, degree), x, designs::legendre(widened(x), lower, upper, degree),
                          Accuracy::normwise);
  }
}

TEST_CASE("Chebyshev and Legendre hold at high degrees, outside the domain and in other types", "[basis]") {
  // Near the ends, the slope of T_n is n^2.
  const MatrixXd x = support::Seeded(4).uniform(50, 1, -1, 1);
  CHECK_NORMWISE(bl::Chebyshev(-1, 1, 100)(x), designs::chebyshev(widened(x), -1, 1, 100), 1e-13);
  CHECK_NORMWISE(bl::Legendre(-1, 1, 10)(x), designs::legendre(widened(x), -1, 1, 10), 2e-15);
  CHECK(bl::Legendre(2, 7, 100)(MatrixXd{{7}}) == MatrixXd::Ones(1, 101));
  CHECK(bl::Chebyshev(0, 2, 3)(MatrixXd{{3}}) == MatrixXd{{1, 2, 7, 26}});
  CHECK_NORMWISE(bl::Legendre(0, 2, 3)(MatrixXd{{3}}), (MatrixXd{{1, 2, 5.5, 17}}), 1e-15);
  CHECK_NORMWISE((bl::Chebyshev<float, 4>(-1, 1)(x)), designs::chebyshev(widened(x), -1, 1, 3), 1e-6);
  CHECK_NORMWISE(bl::Legendre(-1, 1.0L, 4)(x), designs::legendre(widened(x), -1, 1, 4), 2e-18);
  CHECK(bl::Chebyshev(0, 1, 2).feature_names({"t"}) == Names{"1", "T1(t)", "T2(t)"});
  CHECK(bl::Legendre(0, 1, 1).feature_names() == Names{"1", "P1(x)"});
  STATIC_REQUIRE(std::is_same_v<decltype(bl::Chebyshev(0, 1, 2)), bl::Chebyshev<double>>);
  STATIC_REQUIRE(std::is_same_v<decltype(bl::Legendre(0, 1.0F, 2)), bl::Legendre<float>>);
}

TEST_CASE("Chebyshev and Legendre refuse a bad domain or degree", "[basis]") {
  CHECK_REFUSED(bl::Chebyshev(1, 1, 3), std::domain_error, "Chebyshev: the domain from 1 to 1 is empty");
  CHECK_REFUSED(bl::Legendre(2, 1, 3), std::domain_error, "Legendre: the domain from 2 to 1 is empty");
  CHECK_REFUSED(bl::Legendre(std::nan(""), 1, 3), std::domain_error, "lower is");
  CHECK_REFUSED(bl::Legendre(0, HUGE_VAL, 3), std::domain_error, "upper is inf");
  CHECK_REFUSED(bl::Chebyshev(-1e308, 1e308, 3), std::domain_error, "length of the domain");
  CHECK_REFUSED(bl::Chebyshev(0, 1, -1), std::invalid_argument, "degree is -1");
  CHECK_REFUSED(bl::Chebyshev(0, 1, std::numeric_limits<Index>::max()), std::invalid_argument, "limit");
  CHECK_REFUSED(bl::Chebyshev(0, 1, 40)(MatrixXd{{1e100}}), std::domain_error, "not finite");
}

}  // namespace polynomials_test
