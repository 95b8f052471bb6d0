#include <bayeslin/bayeslin.hpp>

#include "basis/contract.hpp"
#include "basis/designs.hpp"

namespace combinators_test {

namespace bl = bayeslin;
namespace oracle = support::oracle;
using bl::Index;
using contract::Accuracy;
using designs::beside;
using designs::Names;
using designs::tabulated;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using support::LongMatrix;
using support::widened;

/// A user's basis, sin x and 1, whose constant comes last.
struct SineAndOne {
  using Scalar = double;
  static constexpr int SizeAtCompileTime = 2;
  [[nodiscard]] Index size() const { return 2; }
  [[nodiscard]] Index input_size() const { return 1; }
  [[nodiscard]] Index constant_feature() const { return 1; }
  [[nodiscard]] Names feature_names() const { return {"sine", "one"}; }

  template <class In, class Out>
  void evaluate(const In& rows, Out&& out) const {
    for (Index i = 0; i < rows.rows(); ++i) {
      out(i, 0) = std::sin(rows(i, 0));
      out(i, 1) = 1;
    }
  }
};

TEST_CASE("FunctionBasis keeps the contract of a basis, in each form of callable", "[basis]") {
  const MatrixXd x = support::Seeded(1).uniform(300, 2, 0.5, 3);
  const MatrixXd t = x.col(0);
  const LongMatrix logs = tabulated(300, 1, [&](Index i, Index /*j*/) { return std::log(t(i)); });
  const LongMatrix ratios = tabulated(300, 2, [&](Index i, Index j) { return x(i, j) / x(i, 1 - j); });
  const auto log = [](double u) { return std::log(u); };
  const auto pair = [](double u) { return Eigen::Array2d(u, std::log(u)); };
  const auto both = [](const auto& v) { return Eigen::Vector2d(v(0) / v(1), v(1) / v(0)); };
  contract::check_basis(bl::FunctionBasis(log, 1), t, logs);
  contract::check_basis(bl::FunctionBasis(pair, 2), t, beside(widened(t), logs));
  contract::check_basis(bl::FunctionBasis(both, 2, 2), x, ratios);

  CHECK(bl::FunctionBasis(both, 2, 2).feature_names() == Names{"f0(x0,x1)", "f1(x0,x1)"});
  CHECK(bl::FunctionBasis(pair, 2).with_names({"t", "log t"}).feature_names() == Names{"t", "log t"});
  CHECK_REFUSED(bl::FunctionBasis(pair, 2).with_names({"t"}), std::invalid_argument, "names is 1");
  CHECK_REFUSED(bl::FunctionBasis(log, 0), std::invalid_argument, "size is 0");
  CHECK_REFUSED(bl::FunctionBasis(log, 2)(t), std::invalid_argument, "one number");
  CHECK_REFUSED(bl::FunctionBasis(pair, 3)(t), std::invalid_argument, "result has size 2");
  CHECK_REFUSED(bl::FunctionBasis(log, 1)(MatrixXd{{1}, {-1}}), std::domain_error, "feature 0 of row 1");
}

TEST_CASE("Nested combinators keep the contract, and one constant among all their parts", "[basis]") {
  const MatrixXd x = support::Seeded(2).uniform(300, 6, -1, 1.5);
  const auto on = [](auto basis, Index k) { return bl::select_columns(basis, {k}, 6); };
  const auto inner = bl::concat(on(bl::Chebyshev<double, 3>(-1, 1.5), 2), on(bl::Polynomial<double, 3>(), 0));
  const auto basis = bl::concat(on(bl::Fourier<double, 2>(0.7), 0), on(SineAndOne{}, 4), inner,
                                bl::with_intercept(on(bl::Linear<double, 1>(), 1)), on(bl::Polynomial<double, 1>(), 1),
                                on(bl::Legendre<double, 2>(-1, 1.5), 3));
  STATIC_REQUIRE(decltype(basis)::SizeAtCompileTime == 10);
  CHECK(basis.feature_names({"a", "b", "c", "d", "e", "f"}) ==
        Names{"sin(2pi a/0.7)", "cos(2pi a/0.7)", "sine", "one", "T1(c)", "T2(c)", "a", "a^2", "b", "P1(d)"});

  const auto column = [&](Index k) { return widened(x.col(k)); };
  LongMatrix design = beside(designs::fourier(column(0), 0.7, 1),
                             tabulated(300, 2, [&](Index i, Index j) { return j == 0 ? std::sin(x(i, 4)) : 1; }));
  design = beside(design, designs::chebyshev(column(2), -1, 1.5, 2), 1);
  design = beside(beside(design, oracle::powers(column(0), 2), 1), column(1));
  design = beside(design, designs::legendre(column(3), -1, 1.5, 1), 1);
  contract::check_basis(basis, x, design, Accuracy::normwise);

  MatrixXd gaps = x;
  gaps.col(5).setConstant(std::nan(""));
  CHECK(basis(gaps) == basis(x));
}

TEST_CASE("Trend and season at Unix timestamps fit as they do near 0", "[basis]") {
  support::Seeded seeded(3);
  const MatrixXd near = seeded.integers(600, 1, 500000);
  MatrixXd x = seeded.normal(600, 2);
  x.col(1) = near.array() + 20000.0 * 86400;
  const VectorXd y = seeded.normal(600, 1) + 1e-5 * near;
  const LongMatrix design = beside(designs::fourier(widened(near), 86400, 2), oracle::powers(widened(near) / 5e5L, 5));
  const oracle::Regression problem{design, widened(y), support::LongVector::Ones(600)};
  const LongMatrix expected = oracle::product(design, problem.least_squares().mean);

  const auto parts = bl::concat(bl::with_intercept(bl::Fourier(86400, 2)), bl::Polynomial(5));
  CHECK_NORMWISE(bl::MleRegression(bl::select_columns(parts, {1}, 2)).fit(x, y).predict_mean(x), expected, 1e-14);
}

TEST_CASE("standardize keeps the contract, whatever the offset and units of each column", "[basis]") {
  MatrixXd x = support::Seeded(4).uniform(300, 2, -1, 1);
  x.col(0).array() += 1.7e9;
  x.col(1) *= 1e-200;
  const auto basis = bl::standardize(bl::MultivariatePolynomial(2, 2), x);
  LongMatrix z = widened(x);
  for (Index k = 0; k < 2; ++k) {
    const long double mean = z(0, k) + (z.col(k).array() - z(0, k)).mean();
    const long double std_dev = std::sqrt((z.col(k).array() - mean).square().mean());
    CHECK_NORMWISE(basis.means()(k), mean, 2e-16);
    CHECK_NORMWISE(basis.std_devs()(k), std_dev, 2e-16);
    z.col(k) = (z.col(k).array() - basis.means()(k)) / std_dev;
  }
  const LongMatrix squares = tabulated(300, 3, [&](Index i, Index j) { return z(i, j / 2) * z(i, (j + 1) / 2); });
  contract::check_basis(basis, x, beside(oracle::with_ones(z), squares));
  CHECK(basis.feature_names({"a", "b"}) == Names{"1", "z(a)", "z(b)", "z(a)^2", "z(a)*z(b)", "z(b)^2"});
}

TEST_CASE("A spline and a polynomial in standardised float columns share one constant", "[basis]") {
  const Eigen::MatrixXf x = support::Seeded(5).uniform(300, 3, 2000, 2020).cast<float>();
  const auto hats = bl::BSpline<float>::uniform(-2, 2, 2, 1);
  const bl::MultivariatePolynomial<float> products(2, 2, bl::Terms::interactions);
  const auto basis =
      bl::standardize(bl::concat(bl::select_columns(hats, {2}, 3), bl::select_columns(products, {0, 1}, 3)), x);
  const LongMatrix z = tabulated(300, 3, [&](Index i, Index k) {
    return (static_cast<long double>(x(i, k)) - basis.means()(k)) / basis.std_devs()(k);
  });
  const LongMatrix lines = tabulated(300, 2, [&](Index i, Index j) { return (2 + (j == 0 ? -z(i, 2) : z(i, 2))) / 4; });
  const LongMatrix rest = tabulated(300, 3, [&](Index i, Index j) { return j < 2 ? z(i, j) : z(i, 0) * z(i, 1); });
  contract::check_basis(basis, x, beside(lines, rest), Accuracy::normwise);
}

TEST_CASE("Combinators refuse parts, indices and columns that make no sense", "[basis]") {
  const bl::Linear two(2);
  CHECK(bl::select_columns(two, {2, 0}, 3)(MatrixXd{{1, 2, 3}}) == MatrixXd{{3, 1}});
  CHECK_REFUSED(bl::select_columns(two, {0}, 3), std::invalid_argument, "takes 2 inputs");
  CHECK_REFUSED(bl::select_columns(two, {0, 3}, 3), std::invalid_argument, "index is 3");
  CHECK_REFUSED(bl::select_columns(two, {0, -1}, 3), std::invalid_argument, "index is -1");
  CHECK_REFUSED(bl::select_columns(two, {1, 1}, 3), std::invalid_argument, "column 1 is chosen twice");
  CHECK_REFUSED(bl::select_columns(two, {0, 1}, 0), std::invalid_argument, "input_count is 0");
  CHECK_REFUSED(bl::concat(two, bl::Linear(1)), std::invalid_argument, "select_columns");
  CHECK_REFUSED(bl::concat(bl::Linear(3000), bl::Linear(3000)), std::invalid_argument, "limit");

  CHECK_REFUSED(bl::standardize(two, MatrixXd{{1, 0.1}, {2, 0.1}, {3, 0.1}}), std::domain_error,
                "column 1 of x is constant");
  CHECK_REFUSED(bl::standardize(two, MatrixXd{{1, 2}, {HUGE_VAL, 3}}), std::domain_error, "x(1, 0) is inf");
  CHECK_REFUSED(bl::standardize(two, MatrixXd{{1, 2}}), std::invalid_argument, "rows of x is 1");
  CHECK_REFUSED(bl::standardize(two, MatrixXd{{1}, {2}}), std::invalid_argument, "1 column");
  CHECK_REFUSED(bl::standardize(SineAndOne{}, MatrixXd{{0}, {1e-9}})(MatrixXd{{1e308}}), std::domain_error,
                "overflows");
}

}  // namespace combinators_test
