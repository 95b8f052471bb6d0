#include "bayeslin/distributions/multivariate_normal.hpp"

#include <Eigen/Cholesky>
#include <cmath>
#include <limits>
#include <type_traits>
#include <utility>

#include "support/closeness.hpp"
#include "support/seeded.hpp"

namespace multivariate_normal_test {

namespace bl = bayeslin;
using bl::Index;
using bl::detail::epsilon;
using bl::detail::gaussian_from_root;
using Eigen::Matrix2d;
using Eigen::MatrixXd;
using Eigen::Vector2d;
using Eigen::VectorXd;
using support::LongMatrix;
using support::LongVector;
using support::vector_of;
using support::widened;
using Gaussian = bl::MultivariateNormal<>;

constexpr double eps = epsilon<double>;
constexpr double inf = std::numeric_limits<double>::infinity();
constexpr double nan = std::numeric_limits<double>::quiet_NaN();

MatrixXd square_of(double a, double b, double c, double d) { return (Matrix2d() << a, b, c, d).finished(); }
VectorXd zeros(Index size) { return VectorXd::Zero(size); }
Gaussian centred(const MatrixXd& covariance) { return {zeros(covariance.rows()), covariance}; }

/// The textbook formula on Eigen's factorisation, in long double.
LongVector expected_log_pdfs(const LongMatrix& mean, const LongMatrix& covariance, const LongMatrix& x) {
  const LongMatrix lower = Eigen::LLT<LongMatrix>(covariance).matrixL();
  const LongMatrix z = lower.triangularView<Eigen::Lower>().solve(x.transpose() - mean.replicate(1, x.rows()));
  const long double normalizer = (lower.diagonal().array() * std::sqrt(8 * std::atan(1.0L))).log().sum();
  return -normalizer - z.colwise().squaredNorm().array() / 2;
}

static_assert(std::is_same_v<decltype(bl::MultivariateNormal(zeros(2), MatrixXd())), Gaussian>);
static_assert(std::is_same_v<decltype(bl::MultivariateNormal(Eigen::RowVector3f(), Eigen::Matrix3f::Identity())),
                             bl::MultivariateNormal<float, 3>>);
static_assert(std::is_same_v<decltype(bl::MultivariateNormal(Eigen::Vector2i(), Eigen::Matrix2i())),
                             bl::MultivariateNormal<double, 2>>);
static_assert(std::is_same_v<decltype(std::declval<Gaussian>().mean()), VectorXd>, "a temporary returns by value");

TEST_CASE("Gaussian log-densities match values computed to 50 digits") {
  const auto check = [](const MatrixXd& covariance, const Vector2d& x, double expected) {
    const bl::MultivariateNormal fixed(Vector2d::Zero(), covariance);
    CHECK_ENTRYWISE(fixed.log_pdf(x), expected, 4 * eps);
    CHECK_ENTRYWISE(fixed.pdf(x), std::exp(expected), 20 * eps);
    CHECK_ENTRYWISE(centred(covariance).log_pdf(x), expected, 4 * eps);
    CHECK_ENTRYWISE(fixed.log_pdf_rows(x.transpose()), expected, 4 * eps);
    CHECK_ENTRYWISE(fixed.pdf_rows(x.transpose()), std::exp(expected), 20 * eps);
  };
  check(square_of(1, .8, .8, 1), {1, -.5}, -4.1742736648655775);
  check(square_of(1e8, .5, .5, 1e-8), {1e4, 1e-4}, -2.3607026968501217);
  check(square_of(2, .3, std::nextafter(.3, 1), 1), {1, -1}, -3.1038370644019655);
}

TEST_CASE("what is not a covariance is refused, in any units") {
  using Error = std::domain_error;
  MatrixXd indefinite(3, 3);
  indefinite << 1, .9, .9, .9, 1, -.9, .9, -.9, 1;
  for (const double unit : {1e-150, 1.0, 1e150}) {
    const auto in_units = [unit](MatrixXd s) {
      s.row(0) *= unit;
      s.col(0) *= unit;
      return s;
    };
    CHECK_REFUSED(centred(in_units(square_of(2, .9, .1, 1))), Error, "not symmetric");
    CHECK_REFUSED(centred(in_units(indefinite)), Error, "indefinite");
    CHECK_REFUSED(Gaussian::from_precision(zeros(3), in_units(indefinite)), Error, "precision is indefinite");
    CHECK_REFUSED(centred(in_units(square_of(1, 2, 2, 4))), Error, "singular");
    CHECK_NOTHROW(centred(in_units(square_of(1, 1 - 1e-14, 1 - 1e-14, 1))));
  }
  CHECK_REFUSED(centred(square_of(1, nan, nan, 1)), Error, "covariance(1, 0) is nan, which is not finite");
  CHECK_REFUSED(centred(square_of(1e-300, 1e300, 1e300, 1)), Error, "indefinite");
  CHECK_REFUSED(centred(square_of(1, 0, 0, -1)), Error, "covariance(1, 1) is -1");
  CHECK_REFUSED(centred(square_of(0, 0, 0, 1)), Error, "singular");
  CHECK_REFUSED(Gaussian(vector_of({0, inf}), square_of(1, 0, 0, 1)), Error, "mean(1) is inf");
  CHECK_REFUSED(Gaussian::from_cholesky(zeros(2), square_of(1, .5, 0, 1)), Error, "lower triangular");
  CHECK_REFUSED(Gaussian::from_precision_cholesky(zeros(2), square_of(1, 0, 1, 0)), Error, "factor(1, 1) is 0");
  CHECK_REFUSED(bl::MultivariateNormal<float>(zeros(2), square_of(1e90, 0, 0, 1)), Error, "outside the range");
  CHECK_REFUSED(Gaussian::from_cholesky(zeros(2), square_of(1e-200, 0, 0, 1)).covariance(), Error, "outside the range");
}

TEST_CASE("a singular covariance is refused even where its pivots round to positive numbers") {
  support::Seeded seeded(1);
  for (int trial = 0; trial < 300; ++trial) {
    const Index size = 2 + seeded.below(trial % 10 == 0 ? 60 : 6);
    const MatrixXd root = seeded.normal(size, size - 1);
    const MatrixXd s = root.lazyProduct(root.transpose());
    CHECK_REFUSED(centred(s), std::domain_error, "singular");
    CHECK_REFUSED(Gaussian::from_precision(zeros(size), s), std::domain_error, "singular");
    CHECK_REFUSED(Gaussian(zeros(size), Eigen::MatrixXf(s.cast<float>())), std::domain_error, "singular");
  }
}

TEST_CASE("a Gaussian refuses wrong shapes by name") {
  using Error = std::invalid_argument;
  const MatrixXd identity = square_of(1, 0, 0, 1);
  const Gaussian g = centred(identity);
  VectorXd out(3);
  CHECK_REFUSED(Gaussian(zeros(3), identity), Error, "covariance is 2 x 2 but must be 3 x 3");
  CHECK_REFUSED(Gaussian(zeros(0), MatrixXd()), Error, "at least 1");
  CHECK_REFUSED(Gaussian(zeros(bl::max_features + 1), identity), Error, "the limit");
  CHECK_REFUSED(Gaussian(identity, MatrixXd(MatrixXd::Identity(4, 4))), Error, "mean is a 2 x 2 matrix");
  CHECK_REFUSED((bl::MultivariateNormal<double, 2>(zeros(3), identity)), Error, "fixes it at 2");
  CHECK_REFUSED(g.log_pdf(zeros(3)), Error, "x has size 3");
  CHECK_REFUSED(g.pdf(identity), Error, "x is a 2 x 2 matrix");
  CHECK_REFUSED(g.log_pdf_rows(zeros(2)), Error, "for a single point use log_pdf");
  CHECK_REFUSED(g.log_pdf_rows(identity, out), Error, "out has size 3");
  CHECK(g.log_pdf_rows(MatrixXd(0, 2)).size() == 0);
}

TEMPLATE_TEST_CASE("an infinite point has density 0, and a NaN is refused", "", float, double, long double) {
  using Limits = std::numeric_limits<TestType>;
  for (const double correlation : {0.0, 0.5}) {
    const bl::MultivariateNormal<TestType> g(zeros(2), square_of(1, correlation, correlation, 1));
    bl::Matrix<TestType> x = bl::Matrix<TestType>::Zero(300, 2);
    x(0, 0) = x(1, 0) = x(1, 1) = Limits::infinity();
    x(299, 1) = -Limits::max();
    for (const Index i : {0, 1, 299}) {
      CHECK(g.log_pdf(x.row(i)) == -Limits::infinity());
      CHECK(g.log_pdf_rows(x)[i] == -Limits::infinity());
      CHECK(g.pdf(x.row(i)) == 0);
      CHECK(g.pdf_rows(x)[i] == 0);
    }
    CHECK(g.log_pdf_rows(x)[2] == g.log_pdf(x.row(2)));
    x(280, 0) = Limits::infinity();
    x(280, 1) = Limits::quiet_NaN();
    CHECK_REFUSED(g.log_pdf(x.row(280)), std::domain_error, "x(1) is NaN");
    CHECK_REFUSED(g.log_pdf_rows(x), std::domain_error, "x(280, 1) is NaN");
  }
}

TEMPLATE_TEST_CASE("all ways to build one Gaussian agree", "", float, double, long double) {
  using G = bl::MultivariateNormal<TestType>;
  using Matrix = bl::Matrix<TestType>;
  support::Seeded seeded(2);
  for (const Index size : {1, 2, 7, 16, 17, 40}) {
    CAPTURE(size);
    const auto rounded = [](const LongMatrix& m) { return Matrix(m.cast<TestType>()); };
    const LongMatrix mean = widened(rounded(widened(seeded.normal(size, 1))));
    const LongMatrix x = widened(rounded(widened(seeded.normal(5, size))));
    const LongMatrix root = widened(seeded.normal(size, 4 * size + 4));
    const LongMatrix s = root.lazyProduct(root.transpose());
    const Eigen::LLT<LongMatrix> llt(s);
    const LongMatrix lower = llt.matrixL();
    const LongMatrix precision = llt.solve(LongMatrix::Identity(size, size));
    const LongMatrix precision_lower = Eigen::LLT<LongMatrix>(precision).matrixL();
    const Matrix m = rounded(mean);
    for (const G& g : {G(m, rounded(s)), G::from_cholesky(m, rounded(lower)), G::from_precision(m, rounded(precision)),
                       G::from_precision_cholesky(m, rounded(precision_lower)),
                       gaussian_from_root<TestType, Eigen::Dynamic>("test", m, rounded(root))}) {
      const long double tolerance = 32 * epsilon<TestType>;
      CHECK(g.dimension() == size);
      CHECK((widened(g.mean()) == mean));
      CHECK_NORMWISE(g.covariance(), s, tolerance);
      CHECK((g.covariance() == g.covariance().transpose()));
      CHECK_NORMWISE(g.cholesky(), lower, tolerance);
      CHECK_NORMWISE(g.log_pdf_rows(rounded(x)), expected_log_pdfs(mean, s, x), tolerance);
    }
  }
}

TEST_CASE("a Gaussian takes triangular views, diagonals and expressions") {
  const MatrixXd s = square_of(4, 2, 2, 10);
  const Eigen::LLT<MatrixXd> llt(s);
  CHECK(Gaussian::from_cholesky(zeros(2), llt.matrixL()).cholesky() == square_of(2, 0, 1, 3));
  CHECK(Gaussian(zeros(2), square_of(4, 99, 2, 10).selfadjointView<Eigen::Lower>()).covariance() == s);
  CHECK(Gaussian(zeros(2), vector_of({4, 9}).asDiagonal()).cholesky() == square_of(2, 0, 0, 3));
  const Gaussian g(s * vector_of({1, 0}), 4 * s);
  CHECK(g.log_pdf(s * vector_of({1, 1})) == g.log_pdf(MatrixXd(Eigen::RowVector2d(6, 12))));
}

TEST_CASE("a root may have any scale and any condition number") {
  support::Seeded seeded(3);
  const MatrixXd root = seeded.normal(4, 9);
  const VectorXd units = vector_of({1e-150, 1e150, 1e-250, 1e250});
  const MatrixXd scaled = units.asDiagonal() * root;
  const MatrixXd lower = gaussian_from_root<double, 4>("test", zeros(4), scaled).cholesky();
  CHECK_NORMWISE(units.cwiseInverse().asDiagonal() * lower, centred(root.lazyProduct(root.transpose())).cholesky(),
                 16 * eps);

  // R R' rounds to a matrix of ones. The determinant of R is -1e-200.
  const auto from_root = [](const MatrixXd& r) { return gaussian_from_root<double, -1>("test", zeros(2), r); };
  CHECK_ENTRYWISE(from_root(square_of(1e-200, 1, 2e-200, 1)).cholesky(), square_of(1, 0, 1, 1e-200), 4 * eps);
  CHECK_REFUSED(from_root(square_of(0, 1, 0, 2)), std::domain_error, "singular");
  CHECK_REFUSED(from_root(square_of(0, 1, nan, 2)), std::domain_error, "not finite");
  CHECK_REFUSED(from_root(MatrixXd::Ones(2, 1)), std::invalid_argument, "2 x 1");

  // The inverse of this factor overflows. The point is L (1, 0).
  const Gaussian extreme = from_root(square_of(1e-200, 0, 1, 1e-200));
  const double expected = 400 * std::log(10.0) - bl::detail::log_two_pi<double> - 0.5;
  CHECK_ENTRYWISE(extreme.log_pdf(vector_of({1e-200, 1})), expected, 4 * eps);
  CHECK_ENTRYWISE(extreme.log_pdf_rows(vector_of({1e-200, 1}).transpose()), expected, 4 * eps);
}

TEMPLATE_TEST_CASE("rows and single points agree in every layout, far from the origin", "", float, double,
                   long double) {
  using Matrix = bl::detail::ColumnMajor<TestType>;
  using RowMajor = Eigen::Matrix<TestType, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  support::Seeded seeded(4);
  for (const Index size : {1, 3, 8, 19, 70}) {
    for (const Index rows : {1, 64, 257, 800}) {
      CAPTURE(size, rows);
      const Matrix mean = (seeded.normal(size, 1).array() + 1e5).cast<TestType>();
      const Matrix s = (4 * seeded.covariance(size)).cast<TestType>();
      const Matrix x = (seeded.normal(rows, size).array() + 1e5).cast<TestType>();
      const bl::MultivariateNormal<TestType> g(mean, s);
      const bl::Vector<TestType> values = g.log_pdf_rows(x);
      CHECK_ENTRYWISE(values, expected_log_pdfs(widened(mean), widened(s), widened(x)), 16 * epsilon<TestType>);
      for (Index i = 0; i < rows; i += 51) CHECK_ENTRYWISE(g.log_pdf(x.row(i)), values[i], 16 * epsilon<TestType>);

      Matrix frame = Matrix::Constant(rows + 3, size + 2, std::numeric_limits<TestType>::quiet_NaN());
      frame.block(1, 1, rows, size) = x;
      const RowMajor by_rows = x;
      CHECK((g.log_pdf_rows(by_rows) == values));
      CHECK((g.log_pdf_rows(Eigen::Map<const RowMajor>(by_rows.data(), rows, size)) == values));
      CHECK((g.log_pdf_rows(frame.block(1, 1, rows, size)) == values));
      CHECK((g.log_pdf_rows(2 * x - x) == values));
      CHECK((g.log_pdf_rows(widened(x)) == values));

      RowMajor table = RowMajor::Zero(rows, 2);
      g.log_pdf_rows(x, table.col(1));
      CHECK((table.col(1) == values));
      CHECK(table.col(0).isZero(0));
    }
  }
}

template <int Dim>
void check_fixed_size(support::Seeded& seeded) {
  const MatrixXd mean = seeded.normal(Dim, 1);
  const MatrixXd s = 4 * seeded.covariance(Dim);
  const MatrixXd x = seeded.normal(1, Dim);
  const bl::MultivariateNormal<double, Dim> g(mean, s);
  CHECK_ENTRYWISE(g.log_pdf(x), expected_log_pdfs(widened(mean), widened(s), widened(x)), 16 * eps);
  CHECK_ENTRYWISE(g.log_pdf_rows(x), g.log_pdf(x), 16 * eps);
}

TEST_CASE("fixed sizes give the same densities") {
  support::Seeded seeded(5);
  check_fixed_size<1>(seeded);
  check_fixed_size<6>(seeded);
  check_fixed_size<13>(seeded);
}

TEST_CASE("a product among the rows is evaluated once, not once a block") {
  const MatrixXd x = support::Seeded(6).normal(1000, 2);
  const MatrixXd s = square_of(4, 2, 2, 10);
  const Gaussian g = centred(s);
  Index reads = 0;
  const auto counted = x.unaryExpr([&reads](double value) { return ++reads, value; });
  const Eigen::RowVector2d shift(1, 2);
  const auto rows = (counted * s).rowwise() + shift;
  const MatrixXd evaluated = rows;
  const Index reads_for_one_evaluation = std::exchange(reads, 0);
  CHECK(g.log_pdf_rows(rows) == g.log_pdf_rows(evaluated));
  CHECK(reads == reads_for_one_evaluation);
}

}  // namespace multivariate_normal_test
