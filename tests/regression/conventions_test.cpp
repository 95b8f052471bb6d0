#include <bayeslin/bayeslin.hpp>

#include "regression/contract.hpp"
#include "support/oracle.hpp"

namespace conventions_test {

namespace bl = bayeslin;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using support::Observations;
using support::Seeded;
using support::vector_of;
using support::widened;

bl::Prior<double> unit_prior() { return bl::Prior<double>::isotropic(bl::Variance{1}); }

void check_every_model(const bl::AnyBasis<double>& basis) {
  for (const int n : {30, 700}) {
    CAPTURE(n, basis.size());
    const Observations data = Seeded(1).observations(n, basis.input_size());
    contract::check_model(bl::MleRegression(basis), data);
    contract::check_model(bl::MapRegression(basis, bl::Ridge{0.5}), data);
    contract::check_model(bl::BayesianRegression(basis, unit_prior().with_flat_intercept(), bl::StdDev{0.5}), data);
  }
}

TEST_CASE("MLE, MAP and Bayesian regression keep the contract of a model", "[regression]") {
  check_every_model(bl::with_intercept(bl::Linear<double>(3)));
  check_every_model(bl::Polynomial<double>(3));
}

TEST_CASE("Any layout or expression of the data gives the same fit and predictions", "[regression]") {
  const Observations data = Seeded(2).observations(531, 9);
  const bl::MleRegression model(bl::with_intercept(bl::Linear<double>(9)));
  const auto fit = model.fit(data.x, data.y, data.weights);
  const auto expected = fit.predict(data.x);
  const auto check = [&](const char* layout, const auto& x, const auto& y, const auto& weights) {
    INFO(layout);
    CHECK_NORMWISE(model.fit(x, y, weights).coefficients(), fit.coefficients(), 1e-14);
    CHECK_NORMWISE(fit.predict(x).mean(), expected.mean(), 1e-14);
    CHECK_NORMWISE(fit.predict(x).variance(), expected.variance(), 1e-14);
  };

  using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  RowMajor table = RowMajor::Constant(533, 12, std::nan(""));
  table.block(1, 1, 531, 11) << data.x, data.y, data.weights;
  check("blocks of a row-major table", table.block(1, 1, 531, 9), table.col(10).segment(1, 531),
        table.col(11).segment(1, 531));

  const RowMajor packed = data.x;
  check("maps and a row vector", Eigen::Map<const RowMajor>(packed.data(), 531, 9), data.y.transpose(),
        Eigen::Map<const VectorXd>(data.weights.data(), 531));

  const MatrixXd half = data.x / 2;
  check("expressions", half + half, -(-data.y), data.weights.cwiseAbs());
}

TEST_CASE("Results taken from temporaries own their storage", "[regression]") {
  const Observations data = Seeded(3).observations(20, 1);
  const VectorXd grid = vector_of({0, 0.5, 1});
  const auto model = [] { return bl::BayesianRegression(bl::Polynomial<double>(2), unit_prior(), bl::StdDev{1}); };
  const auto& mean = model().fit(data.x, data.y).predict(VectorXd(grid)).mean();
  const auto& variance = model().fit(data.x, data.y).predict(VectorXd(grid)).epistemic_variance();
  const auto& coefficients = model().fit(data.x, data.y).posterior().mean();

  const auto fit = model().fit(data.x, data.y);
  const auto prediction = fit.predict(grid);
  CHECK(mean == prediction.mean());
  CHECK(variance == prediction.epistemic_variance());
  CHECK(coefficients == fit.coefficients());
}

template <class Scalar>
void check_least_squares_in(long double tolerance) {
  for (const int n : {40, 5000}) {
    CAPTURE(n);
    const Observations data = Seeded(4).observations(n, 3);
    const bl::Matrix<Scalar> x = data.x.cast<Scalar>() / 3;
    const bl::Vector<Scalar> y = data.y.cast<Scalar>() / 3;
    const bl::Vector<Scalar> weights = data.weights.cast<Scalar>();
    const auto fit = bl::MleRegression(bl::with_intercept(bl::Linear<Scalar>(3))).fit(x, y, weights);
    STATIC_REQUIRE(std::is_same_v<decltype(fit.r_squared()), Scalar>);

    const support::oracle::Regression problem{support::oracle::with_ones(widened(x)), widened(y), widened(weights)};
    const support::LongVector expected = problem.least_squares().mean;
    CHECK_NORMWISE(fit.coefficients(), expected, tolerance);
    CHECK_NORMWISE(fit.residual_sum_of_squares(), problem.residual_sum_of_squares(expected), 8 * tolerance);
    CHECK_NORMWISE(fit.predict_mean(x), support::oracle::product(problem.design, expected), 4 * tolerance);
  }
}

TEST_CASE("Fits in float and long double are as accurate as their type", "[regression]") {
  check_least_squares_in<float>(2 * std::numeric_limits<float>::epsilon());
  check_least_squares_in<long double>(16 * std::numeric_limits<long double>::epsilon());
}

TEST_CASE("A float polynomial in years predicts to float accuracy", "[regression]") {
  const Observations data = Seeded(6).observations(200, 1);
  const Eigen::MatrixXf years = (2000 + 10 * data.x.array()).cast<float>();
  const Eigen::VectorXf y = data.y.cast<float>();
  const auto actual = bl::MleRegression(bl::Polynomial<float>(3)).fit(years, y).predict(years);

  const support::LongMatrix design = support::oracle::powers(widened(years).array() - 2000, 3);
  const support::oracle::Regression problem{design, widened(y), support::LongVector::Ones(200)};
  const support::oracle::Gaussian expected = problem.least_squares();
  const long double noise = problem.residual_sum_of_squares(expected.mean) / 196;
  CHECK_NORMWISE(actual.mean(), support::oracle::product(design, expected.mean), 1e-6);
  CHECK_NORMWISE(actual.standard_error().cwiseAbs2(),
                 noise * support::oracle::quadratic_forms(design, expected.covariance), 1e-6);
}

TEST_CASE("Rank is judged by the precision of the data", "[regression]") {
  const Observations data = Seeded(5).observations(50, 3);
  Eigen::MatrixXf x = data.x.cast<float>();
  x.col(2) = 0.3F * x.col(0) + 0.7F * x.col(1);
  const Eigen::VectorXf y = data.y.cast<float>();
  const bl::MleRegression model(bl::with_intercept(bl::Linear<float>(3)));
  CHECK_REFUSED(model.fit(x, y), std::domain_error, "linear combination");
}

}  // namespace conventions_test
