#include <bayeslin/bayeslin.hpp>
#include <cmath>

#include "support/closeness.hpp"
#include "support/priors.hpp"
#include "support/seeded.hpp"
#include "support/table.hpp"

namespace leave_one_out_test {

namespace bl = bayeslin;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using support::Observations;
using support::Seeded;
using Prior = bl::Prior<double>;

auto affine(bl::Index cols) { return bl::with_intercept(bl::Linear<double>(cols)); }

template <class Model>
void check_equals_refitting(const Model& model, const Observations& data, double tolerance = 1e-12) {
  const bl::Index n = data.y.size();
  const auto result = model.fit(data.x, data.y, data.weights).leave_one_out(data.x, data.y, data.weights);
  VectorXd residuals = VectorXd::Zero(n);
  VectorXd densities = residuals;
  for (bl::Index i = 0; i < n; ++i) {
    if (data.weights(i) == 0) continue;
    VectorXd others = data.weights;
    others(i) = 0;
    const auto p = model.fit(data.x, data.y, others).predict(data.rows(i, 1).x);
    const bl::StdDev spread{p.weighted(data.rows(i, 1).weights).scale()(0)};
    residuals(i) = data.y(i) - p.mean()(0);
    densities(i) = bl::StudentT<double>(p.degrees_of_freedom(), 0, spread).log_pdf(residuals(i));
  }
  CHECK_NORMWISE(result.residuals(), residuals, tolerance);
  CHECK_NORMWISE(result.log_densities(), densities, tolerance);
  CHECK_NORMWISE(result.log_score(), densities.sum(), tolerance);
  CHECK_NORMWISE(result.rmse(), std::sqrt(residuals.cwiseAbs2().dot(data.weights) / data.weights.sum()), tolerance);
}

TEST_CASE("Leave-one-out equals refitting N times", "[regression]") {
  Observations data = Seeded(1).observations(15, 3);
  data.weights(2) = 0;
  data.y(2) = std::nan("");
  const Prior prior = Prior::isotropic(bl::Variance{2}).with_flat_intercept();
  check_equals_refitting(bl::MleRegression(affine(3)), data);
  check_equals_refitting(bl::BayesianRegression(affine(3), prior, bl::StdDev{0.5}), data);
  check_equals_refitting(bl::ConjugateRegression(affine(3), prior, {2, 1}), data);

  SECTION("with N < D and a prior so wide that 1 - h is 1e-14") {
    const bl::BayesianRegression wide(affine(8), Prior::isotropic(bl::Variance{1e13}), bl::StdDev{1});
    check_equals_refitting(wide, Seeded(2).observations(4, 8));
  }
  SECTION("for powers far from 0, over several blocks") {
    Observations far = Seeded(3).observations(270, 1);
    far.x.array() += 1e6;
    check_equals_refitting(bl::MleRegression(bl::Polynomial<double>(4)), far);
  }
}

TEST_CASE("Leave-one-out names what it cannot do", "[regression]") {
  const bl::MleRegression model(affine(3));
  for (const bl::Index n : {12, 5000}) {
    Observations data = Seeded(4).observations(n, 3);
    const auto fit = model.fit(data.x, data.y);
    CHECK_NORMWISE(fit.leave_one_out(data.x, data.y).leverages().sum(), 4, 1e-13);
    const Observations fewer = data.rows(1, n - 1);
    CHECK_REFUSED(fit.leave_one_out(fewer.x, fewer.y), std::domain_error, "but the fit has " + std::to_string(n));
    CHECK_REFUSED(fit.leave_one_out(data.x, fewer.y), std::invalid_argument, "y has");
    CHECK_REFUSED(fit.leave_one_out(data.x, data.y, data.weights), std::domain_error, "rows and weights that were");
    data.x(5, 1) = std::nan("");
    CHECK_REFUSED(fit.leave_one_out(data.x, data.y), std::domain_error, "x(5, 1) is nan");
    data.x.col(1).setZero();
    data.x(7, 1) = 0.3;
    CHECK_REFUSED(model.fit(data.x, data.y).leave_one_out(data.x, data.y), std::domain_error, "row 7 has leverage 1");
  }

  Observations data = Seeded(5).observations(9, 3);
  const Observations five = data.rows(0, 5);
  const auto barely = model.fit(five.x, five.y).leave_one_out(five.x, five.y);
  CHECK(barely.rmse() > 0);
  CHECK_REFUSED(barely.log_score(), std::domain_error, "no degrees of freedom");

  const auto ridge = bl::MapRegression(affine(3), bl::Ridge{2}).fit(data.x, data.y).leave_one_out(data.x, data.y);
  const bl::BayesianRegression same(affine(3), Prior::isotropic(bl::Precision{2}), bl::Variance{1});
  CHECK(ridge.residuals() == same.fit(data.x, data.y).leave_one_out(data.x, data.y).residuals());
  CHECK_REFUSED(ridge.log_densities(), std::domain_error, "no noise level");

  data.y.setConstant(3);
  const auto exact = model.fit(data.x, data.y).leave_one_out(data.x, data.y);
  CHECK(exact.rmse() < 1e-28);
  CHECK_REFUSED(exact.log_score(), std::domain_error, "exact");
  data.y(4) = 5;
  CHECK_REFUSED(model.fit(data.x, data.y).leave_one_out(data.x, data.y).log_score(), std::domain_error,
                "without row 4 the fit is exact");
}

TEST_CASE("The leave-one-out error of the evidence fit to the diabetes data", "[regression][reference]") {
  const MatrixXd table = support::read_matrix(support::reference_file("diabetes.csv"));
  const MatrixXd x = table.rightCols(10);
  const VectorXd y = table.col(0);
  CHECK_ENTRYWISE(bl::EvidenceRegression(affine(10), support::unit_slopes()).fit(x, y).leave_one_out(x, y).rmse(),
                  56.1812797273, 1e-11);
}

}  // namespace leave_one_out_test
