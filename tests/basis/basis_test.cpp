#include <bayeslin/bayeslin.hpp>

#include "basis/contract.hpp"

namespace basis_test {

namespace bl = bayeslin;
namespace oracle = support::oracle;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using support::LongMatrix;
using support::vector_of;
using support::widened;

/// A basis as a user would write it: u v, 1, sin u. Its constant is not its first feature.
struct Interaction {
  using Scalar = double;
  static constexpr int SizeAtCompileTime = 3;
  [[nodiscard]] bl::Index size() const { return 3; }
  [[nodiscard]] bl::Index input_size() const { return 2; }
  [[nodiscard]] bl::Index constant_feature() const { return 1; }

  template <class In, class Out>
  void evaluate(const In& rows, Out&& out) const {
    for (bl::Index i = 0; i < rows.rows(); ++i) {
      out(i, 0) = rows(i, 0) * rows(i, 1);
      out(i, 1) = 1;
      out(i, 2) = std::sin(rows(i, 0));
    }
  }
};

LongMatrix interaction_design(const MatrixXd& x) {
  LongMatrix design = LongMatrix::Ones(x.rows(), 3);
  for (bl::Index i = 0; i < x.rows(); ++i) {
    design(i, 0) = x(i, 0) * x(i, 1);
    design(i, 2) = std::sin(x(i, 0));
  }
  return design;
}

MatrixXd inputs(bl::Index cols) { return support::Seeded(2).uniform(601, cols, -1.5, 1.5); }

TEST_CASE("Polynomial keeps the contract of a basis", "[basis]") {
  const MatrixXd x = inputs(1);
  for (const int degree : {0, 1, 4}) {
    CAPTURE(degree);
    contract::check_basis(bl::Polynomial<double>(degree), x, oracle::powers(widened(x), degree));
  }
  contract::check_basis(bl::Polynomial<double, 4>(3), x, oracle::powers(widened(x), 3));
}

TEST_CASE("Linear keeps the contract of a basis, with and without an intercept", "[basis]") {
  for (const int cols : {1, 3, 17}) {
    CAPTURE(cols);
    const MatrixXd x = inputs(cols);
    contract::check_basis(bl::Linear<double>(cols), x, widened(x));
    contract::check_basis(bl::with_intercept(bl::Linear<double>(cols)), x, oracle::with_ones(widened(x)));
  }
}

TEST_CASE("Bases keep the contract in float and long double", "[basis]") {
  const Eigen::MatrixXf x = inputs(1).cast<float>();
  const Eigen::MatrixXf columns = inputs(3).cast<float>();
  contract::check_basis(bl::Polynomial<float>(3), x, oracle::powers(widened(x), 3));
  contract::check_basis(bl::with_intercept(bl::Linear<float>(3)), columns, oracle::with_ones(widened(columns)));
  contract::check_basis(bl::Polynomial<long double>(3), widened(x), oracle::powers(widened(x), 3));
}

TEST_CASE("A basis written by a user keeps the contract", "[basis]") {
  const MatrixXd x = inputs(2);
  contract::check_basis(Interaction{}, x, interaction_design(x));
}

TEST_CASE("A flat intercept frees the feature that the basis calls constant", "[basis]") {
  const support::Observations data = support::Seeded(3).observations(12, 2);
  const auto prior = bl::Prior<double>::isotropic(bl::Precision{4}).with_flat_intercept();
  const auto fit = bl::BayesianRegression(Interaction{}, prior, bl::Variance{1}).fit(data.x, data.y);

  const oracle::Regression problem{interaction_design(data.x), widened(data.y), support::LongVector::Ones(12)};
  const LongMatrix precision = widened(vector_of({4, 0, 4})).asDiagonal();
  CHECK_NORMWISE(fit.coefficients(), problem.posterior(support::LongVector::Zero(3), precision).mean, 1e-14);
}

TEST_CASE("Calling a basis gives its design matrix", "[basis]") {
  const VectorXd x = vector_of({2, -3});
  const MatrixXd columns{{1, 2}, {3, 4}};
  CHECK(bl::Polynomial<double>(3)(x) == MatrixXd{{1, 2, 4, 8}, {1, -3, 9, -27}});
  CHECK(bl::Linear<double>(2)(columns) == columns);
  CHECK(bl::with_intercept(bl::Linear<double>(2))(columns) == MatrixXd{{1, 1, 2}, {1, 3, 4}});
  CHECK(bl::Polynomial<double>(3)(VectorXd()).rows() == 0);
  STATIC_REQUIRE(decltype(bl::with_intercept(bl::Linear<double, 3>(3)))::SizeAtCompileTime == 4);
}

TEST_CASE("A basis refuses sizes that make no sense", "[basis]") {
  using Cubic = bl::Polynomial<double, 4>;
  using Three = bl::Linear<double, 3>;
  CHECK_REFUSED(bl::Polynomial<double>(-1), std::invalid_argument, "degree is -1");
  CHECK_REFUSED(bl::Polynomial<double>(bl::max_features), std::invalid_argument, "limit");
  CHECK_REFUSED(bl::Linear<double>(0), std::invalid_argument, "is 0");
  CHECK_REFUSED(Cubic(4), std::invalid_argument, "fixes");
  CHECK_REFUSED(Three(2), std::invalid_argument, "fixes");
  CHECK_REFUSED(bl::Linear<double>(2)(inputs(3)), std::invalid_argument, "3 columns");
  CHECK_REFUSED(bl::Polynomial<double>(2)(inputs(2)), std::invalid_argument, "2 columns");
}

}  // namespace basis_test
