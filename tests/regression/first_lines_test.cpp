// The lines that a newcomer types first.
#include <bayeslin/bayeslin.hpp>
#include <sstream>

#include "support/oracle.hpp"

namespace first_lines_test {

namespace bl = bayeslin;

TEST_CASE("Numbers in braces are rows, and a bare number is one row") {
  const bl::Regression model(bl::Polynomial(1));
  const auto fit = model.fit({1.0, 2.0, 3.0}, {2.1, 3.9, 6.2});
  CHECK_ENTRYWISE(fit.coefficients()(1), 2.05, 1e-14);
  CHECK(fit.predict(4.0).scale() == fit.predict_one(4.0).scale());
  CHECK(fit.predictor().predict(4).mean() == fit.predict_one(4.0).mean());
  const auto whole = model.fit({1.0, 2.0, 3.0, 4.0}, {2.1, 3.9, 6.2, 7.7});
  CHECK_NORMWISE(fit.updated(4.0, 7.7).covariance(), whole.covariance(), 1e-12);
  CHECK(fit.updated(4, 7.7, 0.0).count() == 3);
  CHECK_NORMWISE(fit.updated({4.0}, {7.7}).covariance(), whole.covariance(), 1e-12);
  CHECK(model.fit({1.0, 2.0, 3.0}, {2.1, 3.9, 6.2}, {1.0, 0.0, 1.0}).count() == 2);
  CHECK_ENTRYWISE(fit.predict_mean(4), 49.0 / 6, 1e-14);
  CHECK_NORMWISE(fit.predict({0.0, 4.0}).mean(), fit.predict_joint({0.0, 4.0}).mean(), 1e-14);
  CHECK_ENTRYWISE(bl::total(fit, {0.0, 4.0}).mean(), fit.predict_mean({0.0, 4.0}).sum(), 1e-14);

  const bl::MleRegression plane(bl::Linear<double>{2});
  const auto square = plane.fit(Eigen::Matrix2d::Identity(), {1.0, 1.0});
  CHECK_NORMWISE(square.updated({1.0, 1.0}, 5.0).coefficients(), Eigen::Vector2d(2, 2), 1e-14);
}

TEST_CASE("Predictions and intervals can be printed") {
  const auto fit =
      bl::BayesianRegression(bl::Polynomial(0), bl::Prior<double>::flat(), bl::StdDev{1}).fit({0.0}, {5.0});
  const auto both = fit.predict(Eigen::Vector2d(0, 1));
  std::ostringstream out;
  out.precision(3);
  out << both << ';' << both.mean_interval(0.95);
  CHECK(out.str() == "5 (95% in [2.23, 7.77])\n5 (95% in [2.23, 7.77]);[3.04, 6.96]\n[3.04, 6.96]");
  out.str("");
  out << bl::Regression(bl::Polynomial(0)).fit({1.0, 2.0, 3.0}, {1.0, 2.0, 3.0}).posterior();
  CHECK(out.str() == "MultivariateStudentT(dof 2, mean [2], scale matrix [[0.333]])");
}

}  // namespace first_lines_test
