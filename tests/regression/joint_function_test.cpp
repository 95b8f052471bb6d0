#include "bayeslin/regression/bayesian.hpp"

#include <cmath>
#include <random>

#include "bayeslin/basis/polynomial.hpp"
#include "support/closeness.hpp"
#include "support/seeded.hpp"

namespace joint_function_test {

namespace bl = bayeslin;
using Eigen::MatrixXd;

TEST_CASE("The joint of the curve is that of the targets less the noise, and its draws are curves", "[regression]") {
  const support::Observations data = support::Seeded(1).observations(20, 1);
  const bl::BayesianRegression model(bl::Polynomial<double>(2), bl::Prior<double>::isotropic(bl::Variance{2}),
                                     bl::Variance{0.25});
  const auto fit = model.fit(data.x, data.y);
  std::mt19937_64 rng(1);
  for (const bl::Index count : {2, 9}) {
    const MatrixXd grid = Eigen::VectorXd::LinSpaced(count, -2, 2);
    const auto curve = fit.predict_joint_function(grid);
    const auto targets = fit.predict_joint(grid);
    CHECK(curve.rank() == (count == 2 ? 2 : 3));
    CHECK(curve.mean() == targets.mean());
    CHECK_NORMWISE(curve.covariance() + MatrixXd::Identity(count, count) / 4, targets.covariance(), 1e-14);

    // The third differences of a quadratic vanish.
    const Eigen::VectorXd f = curve.sample(rng);
    for (bl::Index i = 3; i < count; ++i) CHECK(std::abs(f[i] - 3 * f[i - 1] + 3 * f[i - 2] - f[i - 3]) < 1e-13);
    CHECK(std::isfinite(curve.log_pdf(f)));
  }
}

}  // namespace joint_function_test
