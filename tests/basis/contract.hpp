// What every basis must do. Run a new one through `check_basis` with its design matrix written out by hand.
#pragma once

#include <bayeslin/bayeslin.hpp>
#include <limits>

#include "support/oracle.hpp"
#include "support/seeded.hpp"

namespace contract {

/// A feature that is found by cancellation near its roots, as a cosine is, is accurate only beside the largest entry.
enum class Accuracy { entrywise, normwise };

/// `design` holds the features of the rows of `x`. It must have full rank, be well conditioned, and have more rows
/// than a row block, so that the seams between blocks are tested.
template <class Basis>
void check_basis(const Basis& basis, const bayeslin::Matrix<typename Basis::Scalar>& x,
                 const support::LongMatrix& design, Accuracy accuracy = Accuracy::entrywise) {
  namespace bl = bayeslin;
  namespace oracle = support::oracle;
  using Scalar = typename Basis::Scalar;
  using support::widened;
  constexpr long double eps = std::numeric_limits<Scalar>::epsilon();
  const bl::Index n = x.rows();
  const bl::Index d = design.cols();

  REQUIRE(basis.size() == d);
  REQUIRE(basis.input_size() == x.cols());
  CHECK((Basis::SizeAtCompileTime == Eigen::Dynamic || Basis::SizeAtCompileTime == d));

  // A copy gives the same features, and writes all of the block that it is given and nothing else.
  Basis copy = basis;
  copy = basis;
  bl::Matrix<Scalar> frame = bl::Matrix<Scalar>::Constant(n + 2, d + 2, 77);
  copy.evaluate(x, frame.block(1, 1, n, d));
  support::LongMatrix framed = widened(frame);
  const support::LongMatrix features = framed.block(1, 1, n, d);
  framed.block(1, 1, n, d).setConstant(77);
  CHECK(framed == support::LongMatrix::Constant(n + 2, d + 2, 77));
  if (accuracy == Accuracy::entrywise) CHECK_ENTRYWISE(features, design, 16 * eps);
  CHECK_NORMWISE(features, design, 16 * eps);
  CHECK(bl::detail::names_of(basis, bl::detail::numbered("x", x.cols())).size() == static_cast<std::size_t>(d));

  // Whatever coordinates it works in, coefficients, priors and predictions refer to the features that it shows.
  support::Seeded seeded(1);
  const support::LongVector signal = oracle::product(design, widened(seeded.normal(d, 1)));
  const bl::Vector<Scalar> y = (signal + widened(seeded.normal(n, 1))).template cast<Scalar>();
  const oracle::Regression problem{design, widened(y), support::LongVector::Ones(n), 0.5L};
  const oracle::Gaussian expected =
      problem.posterior(support::LongVector::Zero(d), 4 * support::LongMatrix::Identity(d, d));
  const bl::BayesianRegression model(basis, bl::Prior<Scalar>::isotropic(bl::Precision{4}), bl::Variance{0.5});
  const auto fit = model.fit(x, y);
  CHECK_NORMWISE(fit.coefficients(), expected.mean, 1000 * eps);
  CHECK_NORMWISE(fit.posterior().covariance(), expected.covariance, 1000 * eps);

  const auto prediction = fit.predict(x);
  const support::LongVector mean = oracle::product(design, expected.mean);
  const support::LongVector variance = oracle::quadratic_forms(design, expected.covariance);
  CHECK_NORMWISE(prediction.mean(), mean, 1000 * eps);
  CHECK_NORMWISE(prediction.epistemic_variance(), variance, 1000 * eps);
  const bl::Vector<Scalar> last = x.row(n - 1);
  CHECK_NORMWISE(fit.predict_one(last).mean(), mean(n - 1), 1000 * eps);
  CHECK_NORMWISE(fit.predict_one(last).epistemic_variance(), variance(n - 1), 1000 * eps);

  // Sums that were begun at different rows merge.
  const auto sums_of = [&](bl::Index first, bl::Index count) {
    return model.statistics(bl::Matrix<Scalar>(x.middleRows(first, count)),
                            bl::Vector<Scalar>(y.segment(first, count)));
  };
  auto sums = sums_of(n / 3, n - n / 3);
  sums.merge(sums_of(0, n / 3));
  CHECK_NORMWISE(model.fit(sums).coefficients(), expected.mean, 1000 * eps);

  for (const Scalar bad : {std::numeric_limits<Scalar>::quiet_NaN(), std::numeric_limits<Scalar>::infinity()}) {
    bl::Matrix<Scalar> spoilt = x;
    spoilt.row(n - 1).setConstant(bad);
    CHECK_REFUSED(model.fit(spoilt, y), std::domain_error, "not finite");
    CHECK_REFUSED(fit.predict(spoilt), std::domain_error, "not finite");
    CHECK_REFUSED(fit.predict_one(bl::Vector<Scalar>(spoilt.row(n - 1))), std::domain_error, "not finite");
  }

  const bl::Matrix<Scalar> too_wide = bl::Matrix<Scalar>::Ones(n, x.cols() + 1);
  CHECK_REFUSED(model.fit(too_wide, y), std::invalid_argument, "column");
  CHECK_REFUSED(fit.predict(too_wide), std::invalid_argument, "column");
}

}  // namespace contract
