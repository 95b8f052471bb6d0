// A fit that is certified in plain double keeps 13 digits, or nearly those of Householder's QR.
#include <Eigen/QR>
#include <bayeslin/bayeslin.hpp>
#include <bayeslin/interop/json.hpp>

#include "support/oracle.hpp"
#include "support/routes.hpp"
#include "support/seeded.hpp"

namespace plain_first_test {

namespace bl = bayeslin;
using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using Prior = bl::Prior<double>;
using support::Seeded;

/// Rows on both sides of what the certificate allows: correlated, off centre, and with a noise from 1 to 0.01 of the
/// signal.
support::Observations borderline(Seeded& seeded, Index inputs) {
  const Index rows = inputs + 2 + static_cast<Index>(std::pow(10, 3.4 * seeded.uniform()));
  MatrixXd x = seeded.normal(rows, inputs);
  x += std::pow(10, 2 * seeded.uniform() - 1) * seeded.normal(rows, 1).replicate(1, inputs);
  x.array() += seeded.below(2) == 0 ? 0 : std::pow(10, 7 * seeded.uniform() - 1);
  VectorXd w = seeded.normal(inputs, 1);
  w(0) *= static_cast<double>(seeded.below(2));
  const VectorXd y =
      x * w + w.norm() * std::pow(10, -2 * seeded.uniform()) * seeded.normal(rows, 1) + 0.01 * seeded.normal(rows, 1);
  return {x, y, VectorXd::Ones(rows)};
}

template <class Fit>
double error_of(const VectorXd& coefficients, const Fit& exact) {
  const VectorXd sizes = exact.coefficients().cwiseAbs().cwiseMax(exact.standard_errors());
  return (coefficients - exact.coefficients()).cwiseQuotient(sizes).cwiseAbs().maxCoeff();
}

/// Returns whether the fit was plain.
template <class Model>
bool check_digits(const Model& model, const support::Observations& data, bool least_squares) {
  const auto fit = model.fit(data.x, data.y);
  const auto exact = model.fit(model.statistics(data.x, data.y));
  double allowed = 1e-13;
  if (least_squares)
    allowed = std::max(allowed, 10 * error_of(MatrixXd(model.basis()(data.x)).householderQr().solve(data.y), exact));
  CHECK(error_of(fit.coefficients(), exact) <= (least_squares ? allowed : 3e-13));
  CHECK_ENTRYWISE(fit.standard_errors(), exact.standard_errors(), 2e-13);
  const auto [found, expected] = std::pair(fit.predict_one(data.x.row(0)), exact.predict_one(data.x.row(0)));
  CHECK(std::abs(found.mean() - expected.mean()) <= 1e-12 * expected.scale() + 1e-15 * data.y.cwiseAbs().maxCoeff());
  CHECK_ENTRYWISE(found.standard_error(), expected.standard_error(), 1e-12);
  const auto twice = nlohmann::json(fit).get<std::decay_t<decltype(fit)>>().updated(data.x, data.y);
  CHECK(error_of(twice.coefficients(), exact.updated(data.x, data.y)) <= 3 * std::max(allowed, 3e-13));
  return support::has_plain_sums(fit);
}

TEST_CASE("Plain fits keep 13 digits or nearly QR's, and so do their predictions and later rows") {
  Seeded seeded(1);
  constexpr int runs = 150;
  int plain = 0;
  for (int run = 0; run < runs; ++run) {
    CAPTURE(run);
    const Index inputs = 1 + seeded.below(run % 5 == 0 ? 40 : 16);
    const support::Observations data = borderline(seeded, inputs);
    const auto affine = bl::with_intercept(bl::Linear(inputs));
    plain += check_digits(bl::Regression(affine), data, true) ? 1 : 0;
    plain += check_digits(bl::Regression(bl::Linear(inputs)), data, true) ? 1 : 0;
    const Prior prior = Prior::from_precision(std::pow(10, -6 * seeded.uniform()) * seeded.covariance(inputs + 1),
                                              seeded.normal(inputs + 1, 1));
    plain += check_digits(bl::ConjugateRegression(affine, prior, bl::NoisePrior{0, 0}), data, false) ? 1 : 0;
  }
  CHECK((plain > runs / 2 && plain < 5 * runs / 2));
}

TEST_CASE("Many targets share a factor, and give what each gives alone") {
  Seeded seeded(3);
  const MatrixXd x = 2000 + 3 * seeded.normal(20, 1).array();
  MatrixXd y = seeded.normal(20, 101).colwise() + (x.col(0).array() - 2000).matrix();
  y.col(40) = x;  // These are not certified.
  y.col(41).array() += 1e9;
  y.col(100) *= 1e-100;
  VectorXd weights = seeded.uniform(20, 1, 0.1, 3);
  weights(4) = 0;
  y(4, 7) = NAN;
  const auto check = [&](const auto& model) {
    const auto fits = model.fit_each(x, y, weights);
    const MatrixXd coefficients = fits.coefficients();
    const MatrixXd errors = fits.standard_errors();
    const std::vector<typename decltype(fits)::value_type> whole = fits;
    REQUIRE((fits.size() == 101 && whole.size() == 101));
    for (const Index t : {0, 7, 31, 32, 40, 41, 42, 99, 100}) {
      CAPTURE(t);
      const auto exact = model.fit(model.statistics(x, y.col(t), weights));
      const auto& fit = fits[static_cast<std::size_t>(t)];
      const VectorXd allowed =
          1e-13 * exact.coefficients().cwiseAbs().cwiseMax(exact.standard_errors()).array() + 1e-22;
      CHECK(((coefficients.row(t).transpose() - exact.coefficients()).cwiseAbs().array() <= allowed.array()).all());
      CHECK(((fit.coefficients() - exact.coefficients()).cwiseAbs().array() <= allowed.array()).all());
      CHECK((errors.row(t).transpose() - exact.standard_errors()).norm() <= 1e-13 * exact.standard_errors().norm());
      CHECK_ENTRYWISE(fit.r_squared(), exact.r_squared(), 1e-12);
    }
    CHECK(bl::detail::Access::state(fits)->whole.size() < 4);
    CHECK_REFUSED(model.fit_each(x, y), std::domain_error, "y(4, 7) is nan");
  };
  check(bl::Regression(bl::Polynomial(2)));
  check(bl::BayesianRegression(
      bl::Polynomial(1), Prior::from_precision(1e-7 * MatrixXd::Identity(2, 2), seeded.normal(2, 1)), bl::StdDev{2}));
}

TEST_CASE("Correlated inputs with almost no noise keep the bound on the residual sum") {
  Seeded seeded(4);
  for (const Index inputs : {24, 31, 40, 64}) {
    for (const double correlation : {0.9, 0.95, 0.97}) {
      MatrixXd x = seeded.normal(300, inputs);
      for (Index j = 1; j < inputs; ++j)
        x.col(j) = correlation * x.col(j - 1) + std::sqrt(1 - correlation * correlation) * x.col(j);
      const VectorXd w = seeded.normal(inputs, 1);
      const VectorXd y = x * w + 1e-10 * seeded.normal(300, 1);
      const bl::Regression model{bl::Linear(inputs)};
      const double terms = y.squaredNorm() + (x * w.asDiagonal()).squaredNorm();
      const double exact = model.fit(model.statistics(x, y)).residual_sum_of_squares();
      CHECK(std::abs(model.fit(x, y).residual_sum_of_squares() - exact) <= 1e-29 * terms);
    }
  }
}

TEST_CASE("Many targets keep their digits on a long design of indicators") {
  Seeded seeded(5);
  const MatrixXd x = (seeded.normal(3000, 4).array() > 0).cast<double>();
  const MatrixXd y = (x * seeded.normal(4, 96) + 0.1 * seeded.normal(3000, 96)).array() + 10;
  const bl::Regression model(bl::with_intercept(bl::Linear(4)));
  const MatrixXd coefficients = model.fit_each(x, y).coefficients();
  double shared = 0;
  double by_qr = 0;
  const MatrixXd solved = MatrixXd(model.basis()(x)).householderQr().solve(y);
  for (Index t = 0; t < y.cols(); ++t) {
    const VectorXd exact = model.fit(model.statistics(x, y.col(t))).coefficients();
    shared += (coefficients.row(t).transpose() - exact).squaredNorm();
    by_qr += (solved.col(t) - exact).squaredNorm();
  }
  CHECK(shared <= by_qr / 10);
}

TEST_CASE("A plain fit still knows a row of leverage 1, and features that span a constant") {
  Seeded seeded(2);
  for (const Index inputs : {3, 40}) {
    MatrixXd x = seeded.normal(200, inputs);
    const VectorXd y = seeded.normal(200, 1).array() + 2;
    x.col(0) = VectorXd::Unit(200, 7);
    const auto fit = bl::Regression(bl::with_intercept(bl::Linear(inputs))).fit(x, y);
    CHECK(support::has_plain_sums(fit));
    CHECK_REFUSED(fit.leave_one_out(x, y), std::domain_error, "leverage");
    x.col(0) = (x.col(1).array() > 0).cast<double>();
    x.col(1) = 1 - x.col(0).array();
    CHECK(bl::Regression(bl::Linear(inputs)).fit(x, y).r_squared() < 0.4);
  }
}

}  // namespace plain_first_test
