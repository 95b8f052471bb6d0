#include <bayeslin/basis/bspline.hpp>
#include <bayeslin/basis/linear.hpp>
#include <bayeslin/basis/multivariate_polynomial.hpp>
#include <bayeslin/basis/polynomial.hpp>
#include <bayeslin/regression/evidence.hpp>
#include <bayeslin/regression/online.hpp>
#include <limits>
#include <random>

#include "support/catch.hpp"
#include "support/closeness.hpp"
#include "support/oracle.hpp"
#include "support/priors.hpp"
#include "support/seeded.hpp"

namespace online_test {

namespace bl = bayeslin;
using bl::Index;
using bl::RowStatus;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using support::LongMatrix;
using support::LongVector;
using support::Observations;
using support::Seeded;
using support::vector_of;
using support::widened;
using Prior = bl::Prior<double>;
using Linear = bl::Linear<double>;

const Prior unit = Prior::isotropic(bl::Variance{1});

template <class Online>
void feed(Online& online, const MatrixXd& x, const VectorXd& y, Index first = 0) {
  for (Index i = first; i < x.rows(); ++i) online.add_one(x.row(i), y(i));
}

template <class Online, class Fit>
void check_predictions(const Online& online, const Fit& fit, const MatrixXd& x, double tolerance) {
  CHECK_NORMWISE(online.predict(x).mean(), fit.predict(x).mean(), tolerance);
  CHECK_NORMWISE(online.predict(x).epistemic_variance(), fit.predict(x).epistemic_variance(), tolerance);
}

TEST_CASE("Online learning equals the batch fit, from a prior or from a fit") {
  for (const Index size : {1, 3, 8, 19}) {
    const Observations data = Seeded(1).observations(200, size);
    const VectorXd weights = Seeded(2).normal(200, 1).cwiseAbs();
    const MatrixXd precision = MatrixXd::Identity(size, size) + MatrixXd::Ones(size, size);
    const Prior prior = Prior::from_precision(precision, VectorXd::LinSpaced(size, 1, 2));
    const bl::BayesianRegression model(Linear(size), prior, bl::StdDev{0.5});
    bl::OnlineRegression online(Linear(size), prior, bl::StdDev{0.5});
    for (Index i = 0; i < 200; ++i) {
      const auto expected = online.predict_one(data.x.row(i));
      const auto report = online.try_add_one(data.x.row(i), data.y(i), weights(i));
      CHECK_NORMWISE(report.innovation, data.y(i) - expected.mean(), 1e-14);
      CHECK_NORMWISE(report.variance, expected.epistemic_variance() + 0.25 / weights(i), 1e-14);
    }
    const auto fit = model.fit(data.x, data.y, weights);
    CHECK_NORMWISE(online.coefficients(), fit.coefficients(), 1e-13);
    CHECK_NORMWISE(online.posterior().covariance(), fit.covariance(), 1e-13);

    bl::OnlineRegression continued(model.fit(MatrixXd(data.x.topRows(50)), VectorXd(data.y.head(50))));
    feed(continued, data.x, data.y, 50);
    check_predictions(continued, model.fit(data.x, data.y), data.x, 1e-13);
  }
}

TEST_CASE("Online learning continues an evidence fit, with its prior") {
  const Observations data = Seeded(3).observations(60, 3);
  const auto fit = bl::EvidenceRegression(Linear(3), support::unit_prior()).fit(data.x, data.y);
  bl::OnlineRegression online(fit, bl::Forgetting{0.4});  // So fast that every step restores the whole prior.
  check_predictions(online, fit, data.x, 1e-14);
  for (int i = 0; i < 200; ++i) online.add_one(VectorXd::Zero(3), 0);
  CHECK_NORMWISE(online.posterior().covariance(), MatrixXd(MatrixXd::Identity(3, 3) * fit.prior_variance()), 1e-13);
}

TEST_CASE("Online polynomials keep their digits far from 0") {
  const MatrixXd noise = Seeded(4).normal(3000, 1);
  const VectorXd t = VectorXd::LinSpaced(3000, 0, 30);
  const VectorXd y = t.array().sin().matrix() + noise;
  for (const double offset : {0.0, 2000.0, 1.7e9}) {
    for (const long double spread : {1.0L, 1e30L}) {
      CAPTURE(offset, spread);
      // A narrow prior, carried to the origin, costs epsilon times the offset over the span of the inputs.
      const double tolerance = 1e-10 + (spread == 1 ? 1e-15 * offset / 30 : 0);
      const MatrixXd x = t.array() + offset;
      const Prior prior = Prior::isotropic(bl::StdDev{spread});
      bl::OnlineRegression online(bl::Polynomial(3), prior, bl::StdDev{1});
      feed(online, x, y);
      check_predictions(online, bl::BayesianRegression(bl::Polynomial(3), prior, bl::StdDev{1}).fit(x, y), x,
                        tolerance);
    }
  }

  // With forgetting, the inputs leave the first origin far behind.
  const MatrixXd x = t.array() + 1.7e9;
  const Prior wide = Prior::isotropic(bl::StdDev{1e60L});
  const bl::BayesianRegression model(bl::Polynomial(5), wide, bl::StdDev{1});
  bl::OnlineRegression online(bl::Polynomial(5), wide, bl::StdDev{1}, bl::Forgetting{0.9});
  feed(online, x, y);
  const VectorXd ages = VectorXd::NullaryExpr(900, [](Index i) { return std::pow(0.9, 899 - i); });
  check_predictions(online, model.fit(MatrixXd(x.bottomRows(900)), VectorXd(y.tail(900)), ages), x.bottomRows(20),
                    1e-9);

  const Observations data = Seeded(5).observations(300, 2);
  const MatrixXd far = data.x.array() + 1e4;
  const bl::MultivariatePolynomial<double> surface(2, 3);
  const bl::BayesianRegression flat(surface, Prior::flat(), bl::StdDev{1});
  bl::OnlineRegression continued(flat.fit(MatrixXd(far.topRows(30)), VectorXd(data.y.head(30))));
  feed(continued, far, data.y, 30);
  check_predictions(continued, flat.fit(far, data.y), far, 1e-12);
  CHECK_NORMWISE(continued.coefficients(), flat.fit(far, data.y).coefficients(), 1e-11);
  bl::OnlineRegression fresh(surface, wide, bl::StdDev{1});
  feed(fresh, far, data.y);
  check_predictions(fresh, flat.fit(far, data.y), far, 1e-10);
}

TEST_CASE("An online polynomial is right to a small part of its error bar, or refuses the row") {
  const MatrixXd noise = Seeded(8).normal(200, 1);
  const VectorXd t = VectorXd::LinSpaced(200, 0, 30);
  const VectorXd y = (t.array() / 3).square().matrix() + noise;
  struct Case {
    double offset;
    long double spread;
    Index highest_degree;  // Above it, the prior on powers about 0 is too ill conditioned at this offset.
  };
  int refusals = 0;
  for (const Case& given : {Case{2000, 1, 5}, Case{2000, 1e6L, 7}, Case{1e6, 1, 4}, Case{1e6, 1e6L, 5},
                            Case{1.7e9, 1, 3}, Case{1.7e9, 1e6L, 3}}) {
    for (const Index degree : {1, 2, 3, 4, 5, 7}) {
      CAPTURE(given.offset, given.spread, degree);
      const MatrixXd x = t.array() + given.offset;
      const Prior prior = Prior::isotropic(bl::StdDev{given.spread});
      const bl::Polynomial basis(degree);
      bl::OnlineRegression online(basis, prior, bl::StdDev{1});
      Index count = 0;
      while (count < 200 && online.try_add_one(x(count), y(count))) ++count;
      CHECK((count == 200) == (degree <= given.highest_degree));
      if (count < 200) {
        ++refusals;
        CHECK(online.try_add_one(x(count), y(count)).status == RowStatus::ill_conditioned);
        continue;
      }
      const auto expected = bl::BayesianRegression(basis, prior, bl::StdDev{1}).fit(x, y).predict(x);
      const VectorXd errors = online.predict(x).mean() - expected.mean();
      CHECK((errors.array().square() / expected.epistemic_variance().array()).sqrt().maxCoeff() < 0.01);
      CHECK_ENTRYWISE(online.predict(x).epistemic_variance(), expected.epistemic_variance(), 0.01);
    }
  }
  CHECK(refusals == 10);  // Of 36.
}

TEST_CASE("Forgetting cannot wind up a coefficient that no row excites") {
  bl::OnlineRegression online(bl::Linear<double, 2>(), unit, bl::Variance{1}, bl::Forgetting{0.9});
  const Eigen::Vector2d excited(1, 0);
  const Eigen::Vector2d idle(0, 1);
  double largest = 0;
  for (int i = 0; i < 1'000'000; ++i) {
    online.add_one(excited, 2);
    if (i < 100 || i % 1001 == 0) largest = std::max(largest, online.predict_one(idle).epistemic_variance());
  }
  CHECK_NORMWISE(largest, 1.0, 1e-14);
  CHECK(online.coefficients()(1) == 0);
  CHECK_NORMWISE(online.coefficients()(0), 20.0 / 11, 0.011);  // The prior weighs from 1 to 1 / 0.9.
}

TEST_CASE("Process noise gives the Kalman filter") {
  const Observations data = Seeded(6).observations(300, 1);
  const MatrixXd x = data.x.array() + 2;
  const LongMatrix design = support::oracle::powers(widened(x), 2);
  bl::OnlineRegression online(bl::Polynomial(2), unit, bl::Variance{0.5}, bl::ProcessNoise{bl::Variance{0.01}});
  LongVector mean = LongVector::Zero(3);
  LongMatrix covariance = LongMatrix::Identity(3, 3);
  for (Index i = 0; i < x.rows(); ++i) {
    covariance.diagonal().array() += 0.01;
    const LongVector h = design.row(i).transpose();
    const LongVector cross = support::oracle::product(covariance, h);
    const long double variance = h.dot(cross) + 0.5L;
    mean += cross * ((data.y(i) - h.dot(mean)) / variance);
    covariance -= support::oracle::product(cross, cross.transpose()) / variance;
    CHECK_NORMWISE(online.try_add_one(x(i), data.y(i)).variance, variance, 1e-12);
  }
  CHECK_NORMWISE(online.coefficients(), mean, 1e-12);
  CHECK_NORMWISE(online.posterior().covariance(), covariance, 1e-12);
}

TEST_CASE("A learner rebuilt from its state continues with the same bits") {
  using Online = bl::OnlineRegression<bl::Polynomial<double>>;
  const Observations data = Seeded(9).observations(600, 1);
  Online online(bl::Polynomial(3), unit, bl::Variance{1}, bl::Forgetting{0.99});
  feed(online, data.x, data.y, 567);
  auto state = bl::detail::Access::state(online);
  auto resumed = bl::detail::Access::make<Online>(std::move(state));
  feed(online, data.x, data.y);
  feed(resumed, data.x, data.y);
  CHECK(resumed.coefficients() == online.coefficients());
}

TEST_CASE("Online draws follow the posterior") {
  bl::OnlineRegression online(bl::Polynomial(2), unit, bl::Variance{1});
  for (const double x : {1.0, 2.0, 4.0, 5.0}) online.add_one(x, x);
  const auto posterior = online.posterior();
  std::mt19937 rng(1);
  double sum = 0;
  for (int i = 0; i < 4000; ++i)
    sum += 2 * (posterior.log_pdf(posterior.mean()) - posterior.log_pdf(online.sample_coefficients(rng)));
  CHECK(std::abs(sum / 4000 - 3) < 4 * std::sqrt(6.0 / 4000));
}

TEST_CASE("A bad row is reported and changes nothing") {
  const double nan = std::numeric_limits<double>::quiet_NaN();
  using Online = bl::OnlineRegression<bl::Polynomial<double>>;
  for (Online online : {Online(bl::Polynomial(2), unit, bl::Variance{1}, bl::Forgetting{0.9}),
                        Online(bl::Polynomial(2), unit, bl::Variance{1}, bl::ProcessNoise{bl::Variance{1}})}) {
    Online twin = online;
    for (const double x : {1.0, 2.0, 7.0}) {
      CHECK(online.try_add_one(nan, 1).status == RowStatus::not_finite);
      CHECK(online.try_add_one(x, nan).status == RowStatus::not_finite);
      CHECK(online.try_add_one(1e120, 1).status == RowStatus::overflow);
      CHECK(online.try_add_one(x, 1e200).status == RowStatus::overflow);
      CHECK(online.try_add_one(x, 1, -1).status == RowStatus::bad_weight);
      CHECK(online.try_add_one(vector_of({1, 2}), 1).status == RowStatus::wrong_size);
      CHECK(online.try_add_one(nan, nan, 0).status == RowStatus::learned);
      online.add_one(x, 3);
      twin.add_one(x, 3);
    }
    CHECK(online.coefficients() == twin.coefficients());
    CHECK(online.predict_one(3.0).variance() == twin.predict_one(3.0).variance());
    CHECK_THROWS_AS(online.add_one(vector_of({1, 2}), 1), std::invalid_argument);
    CHECK_THROWS_AS(online.add_one(1.0, nan), std::domain_error);
  }

  bl::OnlineRegression spline(bl::BSpline<double>::uniform(0, 1, 6), unit, bl::Variance{1});
  CHECK(spline.try_add_one(1e300, 1).status == RowStatus::outside_domain);
  CHECK_THROWS_AS(spline.add_one(-1.0, 1), std::domain_error);
  CHECK(spline.coefficients().isZero(0));

  bl::OnlineRegression twins(Linear(2), Prior::isotropic(bl::StdDev{1e15}), bl::Variance{1});
  CHECK(twins.try_add_one(vector_of({1, nan}), 1).status == RowStatus::not_finite);
  twins.add_one(vector_of({0.1, 0.3}), 1);
  CHECK(twins.try_add_one(vector_of({0.3, 0.9}), 1).status == RowStatus::ill_conditioned);
}

TEST_CASE("Online learning refuses a prior or a factor that it cannot use") {
  const Observations data = Seeded(7).observations(20, 2);
  const auto flat = bl::BayesianRegression(Linear(2), Prior::flat(), bl::Variance{1}).fit(data.x, data.y);
  using Online = bl::OnlineRegression<Linear>;
  CHECK_THROWS_AS(Online(Linear(2), unit.with_flat({0}), bl::Variance{1}), std::domain_error);
  CHECK_THROWS_AS(Online(flat, bl::Forgetting{0.9}), std::domain_error);
  for (const long double factor : {0.0L, 1.1L})
    CHECK_THROWS_AS(Online(Linear(2), unit, bl::Variance{1}, bl::Forgetting{factor}), std::domain_error);
}

}  // namespace online_test
