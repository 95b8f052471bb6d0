#include <bayeslin/bayeslin.hpp>

#include "support/oracle.hpp"
#include "support/seeded.hpp"

namespace prediction_test {

namespace bl = bayeslin;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using support::Observations;
using support::Seeded;
using support::vector_of;

auto affine(bl::Index cols) { return bl::with_intercept(bl::Linear<double>(cols)); }

auto bayesian(bl::Index cols) {
  return bl::BayesianRegression(affine(cols), bl::Prior<double>::isotropic(bl::StdDev{2}), bl::StdDev{0.5});
}

/// Checks the accessors against the mean and the two variances, for a standard distribution with this 97.5% point and
/// this log-density at 2.
template <class Prediction>
void check_accessors(const Prediction& p, double quantile, double log_pdf_at_two) {
  const VectorXd variance = p.epistemic_variance() + p.aleatoric_variance();
  const double dof = p.degrees_of_freedom();
  const double ratio = std::isfinite(dof) ? dof / (dof - 2) : 1;
  const VectorXd scale = (variance / ratio).cwiseSqrt();
  const VectorXd curve_scale = p.standard_error();
  CHECK_ENTRYWISE(p.variance(), variance, 1e-15);
  CHECK_ENTRYWISE(p.std_dev(), variance.cwiseSqrt(), 1e-15);
  CHECK_ENTRYWISE(p.scale(), scale, 1e-15);
  CHECK_ENTRYWISE(p.epistemic_variance(), ratio * curve_scale.cwiseAbs2(), 1e-15);
  CHECK_NORMWISE(p.interval(0.95).lower, p.mean() - quantile * scale, 1e-14);
  CHECK_NORMWISE(p.interval(0.95).upper, p.mean() + quantile * scale, 1e-14);
  CHECK_NORMWISE(p.mean_interval(0.95).lower, p.mean() - quantile * curve_scale, 1e-14);
  CHECK_NORMWISE(p.mean_interval(0.95).upper, p.mean() + quantile * curve_scale, 1e-14);
  CHECK_NORMWISE(p.log_pdf(VectorXd(p.mean() + 2 * scale)), (log_pdf_at_two - scale.array().log()).matrix(), 1e-14);
}

TEST_CASE("The variance of a prediction is that of its draws, and is infinite where they have none", "[regression]") {
  const VectorXd x = support::vector_of({1, 2, 3, 4, 5});
  const VectorXd y = support::vector_of({2, 5, 1, 6, 3});
  const bl::Regression model(bl::Polynomial(1));
  const auto at_six = model.fit(x, y).predict_one(6.0);
  CHECK_ENTRYWISE(at_six.variance(), 34.23, 1e-14);
  CHECK_ENTRYWISE(at_six.scale(), std::sqrt(11.41), 1e-14);
  CHECK_ENTRYWISE(at_six.standard_error(), std::sqrt(1.1 * 16.3 / 3), 1e-14);
  CHECK_ENTRYWISE(at_six.aleatoric_variance(), 16.3, 1e-14);
  const auto vague = model.fit(x.head(4), y.head(4)).predict_one(6.0);
  for (const double spread :
       {vague.variance(), vague.std_dev(), vague.epistemic_variance(), vague.aleatoric_variance()})
    CHECK(std::isinf(spread));
  CHECK(std::isfinite(vague.interval(0.95).upper));
}

TEST_CASE("Bayesian and plug-in predictions are Gaussian; those of least squares are Student-t", "[regression]") {
  const Observations data = Seeded(1).observations(6, 2);
  const MatrixXd grid = Seeded(2).normal(7, 2);
  const double normal_quantile = 1.959963984540054;
  const double normal_log_pdf = -2.9189385332046727;

  const auto gaussian = bayesian(2).fit(data.x, data.y).predict(grid);
  CHECK(std::isinf(gaussian.degrees_of_freedom()));
  CHECK_ENTRYWISE(gaussian.aleatoric_variance(), VectorXd::Constant(7, 0.25), 1e-15);
  check_accessors(gaussian, normal_quantile, normal_log_pdf);

  const auto mle = bl::MleRegression(affine(2)).fit(data.x, data.y);
  CHECK(mle.predict(grid).degrees_of_freedom() == 3);
  check_accessors(mle.predict(grid), 3.1824463052837096, std::log(6 * std::sqrt(3.0) / (49 * std::acos(-1.0))));

  const auto plug_in = mle.predict_plug_in(grid);
  CHECK(std::isinf(plug_in.degrees_of_freedom()));
  CHECK(plug_in.epistemic_variance().isZero(0));
  CHECK_ENTRYWISE(plug_in.variance(), VectorXd::Constant(7, mle.ml_noise_variance()), 1e-15);
  check_accessors(plug_in, normal_quantile, normal_log_pdf);
}

template <class Fit>
void check_one_equals_batch(const Fit& fit, const MatrixXd& grid) {
  const auto batch = fit.predict(grid);
  const VectorXd log_pdf = batch.log_pdf(VectorXd(VectorXd::Ones(grid.rows())));
  for (bl::Index i = 0; i < grid.rows(); ++i) {
    const auto one = fit.predict_one(grid.row(i));
    CHECK_NORMWISE(one.mean(), batch.mean()(i), 1e-13);
    CHECK_NORMWISE(one.epistemic_variance(), batch.epistemic_variance()(i), 1e-14);
    CHECK_NORMWISE(one.aleatoric_variance(), batch.aleatoric_variance()(i), 1e-14);
    CHECK_NORMWISE(one.std_dev(), batch.std_dev()(i), 1e-14);
    CHECK_NORMWISE(one.interval(0.9).upper, batch.interval(0.9).upper(i), 1e-13);
    CHECK_NORMWISE(one.mean_interval(0.9).lower, batch.mean_interval(0.9).lower(i), 1e-13);
    CHECK_NORMWISE(one.log_pdf(1.0), log_pdf(i), 1e-13);
    CHECK(one.degrees_of_freedom() == batch.degrees_of_freedom());
  }
}

TEST_CASE("One prediction equals a row of a batch", "[regression]") {
  const Observations data = Seeded(3).observations(30, 5);
  check_one_equals_batch(bayesian(5).fit(data.x, data.y), data.x.topRows(4));
  check_one_equals_batch(bl::MleRegression(affine(5)).fit(data.x, data.y), data.x.topRows(4));
}

TEST_CASE("A prediction can be overwritten in place", "[regression]") {
  const Observations data = Seeded(4).observations(300, 2);
  const auto fit = bayesian(2).fit(data.x, data.y);
  auto prediction = bl::MleRegression(affine(2)).fit(data.x, data.y).predict(data.x);
  const double* storage = prediction.mean().data();
  fit.predict(data.x, prediction);
  CHECK(prediction.mean().data() == storage);
  CHECK(prediction.mean() == fit.predict(data.x).mean());
  CHECK(prediction.interval(0.9).upper == fit.predict(data.x).interval(0.9).upper);

  const MatrixXd fewer = data.x.topRows(3);
  fit.predict(fewer, prediction);
  CHECK_NORMWISE(prediction.variance(), fit.predict(fewer).variance(), 1e-15);
}

TEST_CASE("A refused prediction leaves no mixture of old and new in its storage", "[regression]") {
  const Observations data = Seeded(5).observations(600, 2);
  const auto fit = bayesian(2).fit(data.x, data.y);
  auto prediction = fit.predict(data.x);
  MatrixXd bad = 2 * data.x;
  bad(599, 1) = std::nan("");
  CHECK_REFUSED(fit.predict(bad, prediction), std::domain_error, "x(599, 1)");
  CHECK(prediction.size() == 0);
}

TEST_CASE("Predictions refuse bad arguments", "[regression]") {
  const Observations data = Seeded(6).observations(10, 3);
  const auto fit = bayesian(3).fit(data.x, data.y);
  const auto prediction = fit.predict(data.x);
  CHECK_REFUSED(fit.predict(vector_of({1, 2, 3})), std::invalid_argument, "predict_one");
  CHECK_REFUSED(fit.predict_one(vector_of({1, 2})), std::invalid_argument, "size 2");
  CHECK_REFUSED(fit.predict_one(1.0), std::invalid_argument, "3");
  CHECK_REFUSED(fit.predict_one(vector_of({1, std::nan(""), 3})), std::domain_error, "1) is nan");
  CHECK_REFUSED(prediction.interval(95), std::domain_error, "level is 95");
  CHECK_REFUSED(prediction.mean_interval(0), std::domain_error, "level is 0");
  CHECK_REFUSED(prediction.log_pdf(vector_of({1, 2})), std::invalid_argument, "size 2");
}

TEST_CASE("95% intervals cover 95% of data drawn from the model", "[regression]") {
  constexpr int trials = 4000;
  const auto covers = [](const auto& interval, double value) {
    return interval.lower <= value && value <= interval.upper ? 1.0 : 0.0;
  };
  Seeded seeded(7);
  VectorXd hits = VectorXd::Zero(4);
  for (int trial = 0; trial < trials; ++trial) {
    // Six rows leave three degrees of freedom, at which a Gaussian interval would cover only 86%.
    const MatrixXd x = seeded.normal(7, 2);
    const VectorXd w = 2 * seeded.normal(3, 1);
    const VectorXd curve = (w(1) * x.col(0) + w(2) * x.col(1)).array() + w(0);
    VectorXd weights = seeded.uniform(7, 1, 0.2, 3);
    weights(6) = 1;
    const VectorXd y = curve + 0.5 * seeded.normal(7, 1).cwiseQuotient(weights.cwiseSqrt());
    weights(6) = 0;
    const auto bayes = bayesian(2).fit(x, y, weights).predict_one(x.row(6));
    const auto mle = bl::MleRegression(affine(2)).fit(x, y, weights).predict_one(x.row(6));
    hits += vector_of({covers(bayes.interval(0.95), y(6)), covers(bayes.mean_interval(0.95), curve(6)),
                       covers(mle.interval(0.95), y(6)), covers(mle.mean_interval(0.95), curve(6))});
  }
  CHECK_ENTRYWISE(hits, VectorXd::Constant(4, 0.95 * trials), 4 * std::sqrt(0.05 / (0.95 * trials)));
}

#if BAYESLIN_DISPATCH
/// GCC would refuse to compile this if a public function had to be inlined.
template <class Fit>
__attribute__((target("arch=nocona"))) double mean_with_own_target(const Fit& fit, const VectorXd& x) {
  return fit.predict_one(x).mean();
}

TEST_CASE("predict_one can be called from a function with a target of its own", "[regression]") {
  const auto data = Seeded(8).observations(10, 2);
  const auto fit = bayesian(2).fit(data.x, data.y);
  const VectorXd x = vector_of({1, 2});
  CHECK(mean_with_own_target(fit, x) == fit.predict_one(x).mean());
  CHECK(mean_with_own_target(fit.predictor(), x) == fit.predict_one(x).mean());
}
#endif

}  // namespace prediction_test
