#include <array>
#include <sstream>
#include <unsupported/Eigen/AutoDiff>
#include <vector>

#include "bayeslin/bayeslin.hpp"
#include "support/catch.hpp"
#include "support/closeness.hpp"
#include "support/seeded.hpp"

namespace containers_test {

namespace bl = bayeslin;
using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using Any = bl::AnyBasis<double>;
using Gaussian = bl::MultivariateNormal<double>;
using Prior = bl::Prior<double>;
using std::domain_error;
using std::invalid_argument;
using support::Seeded;

std::vector<double> listed(const VectorXd& v) { return {v.begin(), v.end()}; }

TEST_CASE("a container or an array is read where it lies, as the vector that it holds") {
  const support::Observations data = Seeded(1).observations(12, 1);
  const std::vector<double> x = listed(data.x);
  const std::vector<double> y = listed(data.y);
  const Eigen::ArrayXd weights = data.weights;
  CHECK(bl::detail::as_matrix(x).data() == x.data());
  CHECK(bl::detail::as_matrix(weights).data() == weights.data());

  const bl::Regression<Any> model(bl::Polynomial(2));
  const auto expected = model.fit(data.x, data.y, data.weights);
  const auto fit = model.fit(x, y, weights);
  CHECK(fit.coefficients() == expected.coefficients());
  CHECK_NORMWISE(model.fit(x, data.y.array().exp().log()).coefficients(), model.fit(data.x, data.y).coefficients(),
                 1e-13);
  CHECK(fit.predict(x).weighted(weights).log_pdf(y) == expected.predict(data.x).weighted(data.weights).log_pdf(data.y));
  CHECK(bl::diagnose(fit, x, y, weights).residuals() ==
        bl::diagnose(expected, data.x, data.y, data.weights).residuals());
  CHECK(bl::derivative(fit, x).mean() == bl::derivative(expected, data.x).mean());
  CHECK(bl::contrast(fit, std::array{0.0, 1.0, 0.0}).mean() == fit.coefficients()(1));
  CHECK(bl::estimate_normal(y).std_dev() == bl::estimate_normal(data.y).std_dev());
  CHECK(bl::BSpline<>::quantile(x, 5).knots() == bl::BSpline<>::quantile(data.x, 5).knots());
  CHECK_REFUSED(model.fit(x, std::vector<double>()), invalid_argument, "y has 0 rows");
}

TEST_CASE("one point may be in braces, or in any container") {
  const support::Observations data = Seeded(2).observations(12, 2);
  const auto fit =
      bl::BayesianRegression<Any>(bl::Linear(2), Prior::diagonal(std::vector<bl::StdDev>{{1}, {2}}), bl::StdDev{1})
          .fit(data.x, data.y);
  const double mean = fit.coefficients().dot(Eigen::Vector2d(1, 2));
  const double plain[] = {1, 2};
  CHECK_ENTRYWISE(fit.predict_one({1.0, 2.0}).mean(), mean, 1e-14);
  CHECK_ENTRYWISE(fit.predictor().predict_one(plain).mean(), mean, 1e-14);
  CHECK_ENTRYWISE(bl::difference(fit, {1.0, 2.0}, {0.0, 0.0}).mean(), mean, 1e-14);
  CHECK_REFUSED(fit.predict_one({1.0, 2.0, 3.0}), invalid_argument, "x has size 3");
  bl::OnlineRegression online(fit, {1.0});
  online.add_one({1.0, 2.0}, mean);
  CHECK_ENTRYWISE(online.predict_one(std::vector{1.0, 2.0}).mean(), mean, 1e-14);

  const bl::MultivariateNormal g(std::array{1.0, 2.0}, Eigen::Matrix2d::Identity().eval());
  static_assert(std::is_same_v<decltype(g), const bl::MultivariateNormal<double, 2>>);
  CHECK_ENTRYWISE(g.log_pdf({1.0, 4.0}), -2 - std::log(2 * EIGEN_PI), 1e-15);
  static_assert(!std::is_convertible_v<double, bl::Spread> && !std::is_convertible_v<Prior, bl::Prior<float>>);
}

TEST_CASE("every fit can be assigned its own update") {
  const support::Observations data = Seeded(3).observations(60, 1);
  const MatrixXd first = data.x.topRows(40), second = data.x.bottomRows(20);
  const VectorXd early = data.y.head(40), late = data.y.tail(20);
  const auto check = [&](const auto& model, double tolerance) {
    auto fit = model.fit(first, early);
    fit = fit.updated(second, late);
    CHECK_NORMWISE(fit.predict_mean(data.x), model.fit(data.x, data.y).predict_mean(data.x), tolerance);
  };
  const Any spline = bl::BSpline<>::uniform(data.x.minCoeff(), data.x.maxCoeff(), 6);
  check(bl::MleRegression(spline), 1e-13);
  check(bl::MapRegression(spline, bl::Ridge{1}), 1e-13);
  check(bl::Regression(spline), 1e-4);  // The average over the scale is a quadrature.

  auto tuned = bl::EvidenceRegression(spline, Prior::isotropic(bl::StdDev{1})).fit(first, early);
  const bl::BayesianRegression frozen(spline, Prior::isotropic(bl::Variance{tuned.prior_variance()}),
                                      bl::Variance{tuned.noise_variance()});
  const auto all = frozen.fit(data.x, data.y);
  tuned = tuned.updated(second, late);
  CHECK_NORMWISE(tuned.coefficients(), all.coefficients(), 1e-13);
  CHECK_ENTRYWISE(tuned.effective_parameters(), all.predict(data.x).epistemic_variance().sum() / all.noise_variance(),
                  1e-12);
  CHECK_REFUSED(tuned = all, invalid_argument, "learned no prior");
}

TEST_CASE("the noise between targets is that of their residuals") {
  Seeded seeded(4);
  const support::Observations data = seeded.observations(30, 2);
  const MatrixXd y = seeded.normal(30, 3) * seeded.covariance(3);
  const auto fits = bl::MleRegression<Any>(bl::Linear(2)).fit_each(data.x, y, data.weights);
  MatrixXd residuals = y;
  for (Index t = 0; t < 3; ++t) residuals.col(t) -= data.x * fits.data()[t].coefficients();
  const MatrixXd expected = residuals.transpose() * data.weights.asDiagonal() * residuals / 28;
  CHECK_NORMWISE(bl::noise_covariance(fits, data.x, y, data.weights), expected, 1e-13);
  CHECK_REFUSED(bl::noise_covariance(fits, data.x, MatrixXd(2 * y), data.weights), domain_error, "");
}

TEST_CASE("a smoothed state is the conditional of the whole trajectory") {
  Seeded seeded(5);
  for (const Index shocks : {3, 1}) {
    const MatrixXd a = seeded.normal(3, 3), h = seeded.normal(2, 3), root = seeded.normal(3, shocks);
    const Gaussian start(VectorXd(seeded.normal(3, 1)), seeded.covariance(3));
    const Gaussian drift = Gaussian::semidefinite(VectorXd(seeded.normal(3, 1)), MatrixXd(root * root.transpose()));
    const Gaussian sensor(VectorXd(VectorXd::Zero(2)), seeded.covariance(2));
    const VectorXd y = seeded.normal(2, 1);
    const Gaussian last = bl::measurement_update(bl::affine_map(start, a, drift), h, sensor, y).posterior;
    const Gaussian smoothed = bl::smoothing_update(start, a, drift, last);
    // y = H A x + (H drift + sensor)
    const Gaussian direct =
        bl::measurement_update(start, MatrixXd(h * a), bl::affine_map(drift, h, sensor), y).posterior;
    CHECK_NORMWISE(smoothed.mean(), direct.mean(), 1e-11);
    CHECK_NORMWISE(smoothed.covariance(), direct.covariance(), 1e-11);
    CHECK_NORMWISE(bl::affine_map(start, h).covariance(), MatrixXd(h * start.covariance() * h.transpose()), 1e-14);
  }
  // The next state is singular: both of its variables are x0.
  const Gaussian start(VectorXd(VectorXd::Zero(2)), MatrixXd{{1.0, 0.5}, {0.5, 1.0}});
  const MatrixXd copy{{1.0, 0.0}, {1.0, 0.0}};
  const Gaussian none = Gaussian::semidefinite(VectorXd(VectorXd::Zero(2)), MatrixXd(MatrixXd::Zero(2, 2)));
  const Gaussian next = Gaussian::semidefinite(VectorXd{{2.0, 2.0}}, MatrixXd{{0.25, 0.25}, {0.25, 0.25}});
  const Gaussian smoothed = bl::smoothing_update(start, copy, none, next);
  CHECK_NORMWISE(smoothed.mean(), VectorXd({{2.0, 1.0}}), 1e-14);
  CHECK_NORMWISE(smoothed.covariance(), MatrixXd({{0.25, 0.125}, {0.125, 0.8125}}), 1e-14);
}

TEST_CASE("the free log-density has the derivatives of the formula") {
  using Dual = Eigen::AutoDiffScalar<VectorXd>;
  Seeded seeded(6);
  const Gaussian g(VectorXd(seeded.normal(3, 1)), seeded.covariance(3));
  const VectorXd x = seeded.normal(3, 1);
  const MatrixXd l = g.cholesky();
  CHECK_ENTRYWISE(bl::log_pdf(listed(x), g.mean(), l.triangularView<Eigen::Lower>()), g.log_pdf(x), 1e-14);

  std::vector<Dual> point;
  for (int i = 0; i < 3; ++i) point.emplace_back(x(i), 3, i);
  const Dual by_point = bl::log_pdf(point, g.mean(), l);
  CHECK_ENTRYWISE(by_point.value(), g.log_pdf(x), 1e-14);
  CHECK_NORMWISE(by_point.derivatives(), bl::log_pdf_gradient(g, x), 1e-13);

  // With the factor s L, the slope at s = 1 is the squared distance less the dimension.
  const bl::Matrix<Dual> scaled = l.unaryExpr([](double entry) { return Dual(entry, VectorXd::Constant(1, entry)); });
  CHECK_ENTRYWISE(bl::log_pdf(x, g.mean(), scaled).derivatives()(0), bl::mahalanobis_squared(g, x) - 3, 1e-13);
  CHECK_REFUSED(bl::log_pdf(x, g.mean(), MatrixXd(-l)), domain_error, "must be positive");
}

TEST_CASE("distributions print") {
  std::ostringstream out;
  out << bl::Normal<double>(1, bl::StdDev{2}) << bl::StudentT<double>(4, 1, bl::StdDev{2})
      << Gaussian(VectorXd{{1.0, 2.0}}, MatrixXd{{4.0, 1.0}, {1.0, 9.0}});
  CHECK(out.str() ==
        "Normal(mean 1, sd 2)StudentT(dof 4, location 1, scale 2)MultivariateNormal(mean [1, 2], covariance [[4, 1], "
        "[1, 9]])");
}

}  // namespace containers_test
