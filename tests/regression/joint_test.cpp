// Joint distributions, totals and R squared, on every fit that has them, against the formulas of the book.
#include <Eigen/Dense>
#include <bayeslin/bayeslin.hpp>

#include "support/oracle.hpp"
#include "support/ripple.hpp"
#include "support/seeded.hpp"

namespace joint_test {

namespace bl = bayeslin;
using Any = bl::AnyBasis<double>;
using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using Prior = bl::Prior<double>;
using support::vector_of;

const VectorXd x = VectorXd::LinSpaced(14, -1, 1);
const VectorXd y = (2 * x).array().sin().matrix() + 0.2 * support::tabulated(14, support::ripple);
const VectorXd at = vector_of({-0.4, 0.1, 0.9, 1.3, 1.4});
const Any cubic = bl::Polynomial(3);

template <class Fit>
void check_joint(const Fit& fit) {
  const MatrixXd design = fit.basis()(at);
  const MatrixXd curve = design * fit.covariance() * design.transpose();
  const MatrixXd both = curve + fit.noise_variance() * MatrixXd::Identity(5, 5);
  CHECK_NORMWISE(fit.posterior().scale_matrix(), fit.covariance(), 1e-12);
  CHECK_NORMWISE(fit.predict_joint_function(at).scale_matrix(), curve, 1e-11);
  const bl::MultivariateStudentT<double> joint = fit.predict_joint(at);
  CHECK_NORMWISE(joint.scale_matrix(), both, 1e-11);
  CHECK_NORMWISE(joint.covariance().diagonal(), fit.predict(at).variance(), 1e-11);
  CHECK_ENTRYWISE(joint.variable(3).quantile(0.975), fit.predict(at(3)).interval(0.95).upper, 1e-11);
  const auto sum = bl::total(fit, at);
  CHECK_ENTRYWISE(sum.mean(), joint.mean().sum(), 1e-12);
  CHECK_ENTRYWISE(sum.variance(), joint.covariance().sum(), 1e-11);
  CHECK_ENTRYWISE(sum.standard_error(), std::sqrt(curve.sum()), 1e-11);
  const double rss = (y - fit.predict_mean(x)).squaredNorm();
  CHECK_ENTRYWISE(fit.residual_sum_of_squares(), rss, 1e-11);
  CHECK_ENTRYWISE(fit.r_squared(), 1 - rss / (y.array() - y.mean()).square().sum(), 1e-11);
}

TEST_CASE("Every fit that estimates its noise has joint distributions, totals and an R squared") {
  check_joint(bl::Regression(cubic).fit(x, y));
  check_joint(bl::Regression(Any(bl::BSpline<>::uniform(-1, 1.5, 8))).fit(x, y));
  check_joint(bl::MleRegression(cubic).fit(x, y));
  check_joint(bl::ConjugateRegression(cubic, Prior::isotropic(bl::StdDev{3}), bl::NoisePrior{2, 0.1}).fit(x, y));
  check_joint(bl::through(bl::Regression(cubic).fit(x, y), 0.0, 0.0));
}

TEST_CASE("The joint density of new rows is the ratio of the evidence with them to that without") {
  const bl::ConjugateRegression model(cubic, Prior::isotropic(bl::StdDev{3}), bl::NoisePrior{2, 0.1});
  const auto first = model.fit(x.head(9), y.head(9));
  CHECK_ENTRYWISE(first.predict_joint(x.tail(5)).log_pdf(y.tail(5)),
                  model.fit(x, y).log_evidence() - first.log_evidence(), 1e-11);
}

TEST_CASE("Draws of a multivariate Student-t share one scale") {
  const bl::MultivariateNormal gaussian(vector_of({1, -2}), (MatrixXd(2, 2) << 4, 1, 1, 1).finished());
  const bl::MultivariateStudentT t(6, gaussian);
  std::mt19937_64 engine(1);
  MatrixXd draws = t.sample(engine, 20'000);
  for (Index i = 0; i < 10'000; ++i) draws.row(i) = t.sample(engine);
  // d^2 / 2 is F(2, 6), which passes f with the chance (1 + f / 3)^-3.
  const Eigen::ArrayXd f = gaussian.log_pdf(gaussian.mean()) - gaussian.log_pdf_rows(draws).array();
  CHECK_ENTRYWISE((f > 3).cast<double>().mean(), 0.125, 0.06);
  CHECK(bl::MultivariateStudentT(INFINITY, gaussian).log_pdf({0.0, 0.0}) == gaussian.log_pdf({0.0, 0.0}));
  CHECK(std::isinf(bl::MultivariateStudentT(2, gaussian).variances()(0)));
  CHECK_REFUSED(bl::MultivariateStudentT(2, gaussian).covariance(), std::domain_error, "scale_matrix");
  CHECK_REFUSED(bl::MultivariateStudentT(0, gaussian), std::domain_error, "must be positive");
}

TEST_CASE("Totals keep their digits at timestamps, and an exact fit has no doubt") {
  const bl::Regression model(cubic);
  const auto stamps = [](const VectorXd& t) { return VectorXd((t.array() * 130).round() + 1.7e9); };
  const auto sum = bl::total(model.fit(stamps(x), y), stamps(at));
  const auto expected = bl::total(model.fit(x, y), at);
  CHECK_ENTRYWISE(sum.mean(), expected.mean(), 1e-10);
  CHECK_ENTRYWISE(sum.scale(), expected.scale(), 1e-10);
  const auto exact = model.fit(stamps(x), stamps(x));
  CHECK(exact.predict_joint(stamps(at)).variances().isZero(0));
  CHECK(exact.posterior().variances().isZero(0));
}

TEST_CASE("Any fit counts its effective parameters") {
  const MatrixXd gram = cubic(x).transpose() * cubic(x);
  const double trace = (gram + 0.5 * MatrixXd::Identity(4, 4)).llt().solve(gram).trace();
  CHECK_ENTRYWISE(bl::MapRegression(cubic, bl::Ridge{0.5}).fit(x, y).effective_parameters(), trace, 1e-12);
  CHECK(bl::MleRegression(cubic).fit(x, y).effective_parameters() == 4);
  CHECK(bl::through(bl::Regression(cubic).fit(x, y), 0.0, 0.0).effective_parameters() == 3);
}

TEST_CASE("Under a learned noise the posterior has the fit's covariance, and R squared is that of the basis") {
  const auto fit = bl::Regression(cubic).with_noise(bl::StudentNoise()).fit(x, y);
  CHECK_NORMWISE(fit.posterior().scale_matrix(), fit.covariance(), 1e-12);
  CHECK(fit.posterior().degrees_of_freedom() == fit.coefficient_degrees_of_freedom().minCoeff());
  CHECK_ENTRYWISE(fit.residual_sum_of_squares(), (y - cubic(x) * fit.coefficients()).squaredNorm(), 1e-11);
  CHECK_ENTRYWISE(bl::total(fit, at).mean(), fit.predict_mean(at).sum(), 1e-12);
}

}  // namespace joint_test
