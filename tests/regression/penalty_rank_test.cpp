// The rank of a given prior is right or refused, and no variance of a posterior becomes 0 by rounding.
#include <cmath>

#include "bayeslin/basis/linear.hpp"
#include "bayeslin/basis/polynomial.hpp"
#include "bayeslin/distributions/gaussian_algebra.hpp"
#include "bayeslin/regression/bayesian.hpp"
#include "distributions/gaussian_cases.hpp"
#include "support/closeness.hpp"

namespace penalty_rank_test {

using namespace gaussian_cases;  // NOLINT(google-build-using-namespace)
using std::domain_error;
using Prior = bl::Prior<>;

/// D'D for the differences D of this order.
MatrixXd difference_penalty(Index size, Index order) {
  MatrixXd d = identity(size);
  for (Index k = 0; k < order; ++k) d = MatrixXd(d.bottomRows(d.rows() - 1) - d.topRows(d.rows() - 1));
  return d.transpose() * d;
}

/// Of a step from 1 to -1, observed once in each coefficient.
auto fit_of_step(Index size, const Prior& prior) {
  VectorXd y = VectorXd::Ones(size);
  y.tail(size / 2) *= -1;
  return bl::BayesianRegression(bl::Linear<double>(size), prior, bl::StdDev{1}).fit(identity(size), y);
}

template <class Scalar, class Q>
Index rank_of(const Q& q) {
  return bl::detail::precision_penalty<Scalar>("Prior::from_precision", q).rank();
}

TEST_CASE("An exact penalty keeps directions that are weaker than rounding", "[regression][prior]") {
  const auto fit = fit_of_step(400, Prior::from_precision(MatrixXd(0x1p20 * difference_penalty(400, 4))));
  CHECK_ENTRYWISE(fit.log_evidence(), -432.58, 2e-5);
  CHECK_ENTRYWISE(fit.log_evidence(), fit_of_step(400, Prior::differences(4, bl::Precision{0x1p20})).log_evidence(),
                  1e-9);

  const Eigen::MatrixXf q = (0x1p20 * difference_penalty(100, 2)).cast<float>();
  CHECK(rank_of<float>(q) == 98);
  CHECK_ENTRYWISE(fit_of_step(100, Prior::from_precision(q)).coefficients()[0], 1.4685, 5e-5);
}

TEST_CASE("A rounded penalty has its true rank, or is refused with remedies that work", "[regression][prior]") {
  const MatrixXd q = difference_penalty(100, 2) / 3;
  CHECK(rank_of<double>(q) == 98);
  CHECK(rank_of<float>(q) == 98);  // The matrix is of doubles, whatever the prior's type.
  CHECK(rank_of<double>(Eigen::MatrixXf((difference_penalty(12, 2) / 3).cast<float>())) == 10);

  // One block ends in exact zeros, which must not make the rounding of the other count.
  for (const double weight : {0.1, 1 / 3.0, 7.7, 1e-5}) {
    MatrixXd blocks = MatrixXd::Zero(105, 105);
    blocks.topLeftCorner(100, 100) = weight * difference_penalty(100, 3);
    blocks.bottomRightCorner(5, 5) = difference_penalty(5, 1);
    CHECK(rank_of<double>(blocks) == 101);
  }

  MatrixXd fading = difference_penalty(100, 6) / 3;
  CHECK_REFUSED(Prior::from_precision(fading), domain_error, "use Prior::differences");
  CHECK_REFUSED(Prior::from_precision(fading), domain_error, "add to each diagonal entry 3.552714e-13 times itself");
  fading.diagonal() *= 1 + 3.552714e-13;
  CHECK(rank_of<double>(fading) == 100);
}

TEST_CASE("A posterior whose variances cancel is refused, for the calls that can answer", "[regression][prior]") {
  const bl::Polynomial<double> cubic(3);
  const auto model = [&](const Prior& prior) { return bl::BayesianRegression(cubic, prior, bl::StdDev{0.01}); };
  const VectorXd y = 0.01 * Seeded(1).normal(200, 1) + VectorXd::LinSpaced(200, 0, 1);
  const Gaussian sensor = Gaussian::isotropic(zeros(1), bl::StdDev{0.01});
  for (const double origin : {0.0, 1e4, 1e6, 1e8, 1.7e9}) {
    CAPTURE(origin);
    const VectorXd t = VectorXd::LinSpaced(200, origin, origin + 3600);
    const auto fit = model(Prior::flat()).fit(t, y);
    const double middle = origin + 1800;
    const MatrixXd features = rows_of(1, {1, middle, middle * middle, middle * middle * middle});
    // In the middle of N even points, the variance of a cubic is close to 9 / 4 of the noise's over N.
    const double variance = 2.25e-4 / 200;
    CHECK_ENTRYWISE(fit.predict_joint_function(vector_of({middle})).variances(), variance, 1e-3);
    CHECK_ENTRYWISE(fit.updated(t, y).predict_joint_function(vector_of({middle})).variances(), variance / 2, 1e-3);
    if (origin >= 1e8) {
      CHECK_REFUSED(affine_map(fit.posterior(), features, zeros(1)), domain_error, "predict_joint_function");
      CHECK_REFUSED(measurement_update(fit.posterior(), features, sensor, zeros(1)), domain_error, "lost to rounding");
      CHECK_REFUSED(Prior(fit.posterior()), domain_error, "updated");
      continue;
    }
    CHECK_ENTRYWISE(affine_map(fit.posterior(), features, zeros(1)).variances(), variance, 1e-3);
    const auto again = model(fit.posterior()).fit(t, y);
    CHECK_ENTRYWISE(again.predict_joint_function(vector_of({middle})).variances(), variance / 2, 1e-3);
  }
}

}  // namespace penalty_rank_test
