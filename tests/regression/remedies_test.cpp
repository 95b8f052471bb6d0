// Advice works: each case provokes a refusal, does what its message says, and gets an answer.
#include <bayeslin/bayeslin.hpp>
#include <cmath>
#include <stdexcept>
#include <vector>

#include "support/closeness.hpp"
#include "support/seeded.hpp"

namespace remedies_test {

namespace bl = bayeslin;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using std::domain_error;
using std::invalid_argument;
using support::vector_of;
using Gaussian = bl::MultivariateNormal<double>;
using Linear = bl::Linear<double>;
using Polynomial = bl::Polynomial<double>;
using Prior = bl::Prior<double>;
using Spline = bl::BSpline<double>;

// Eight points near a line. Least squares gives the slope 69 / 35, and passes through their mean.
const VectorXd x = vector_of({1, 2, 3, 4, 5, 6, 7, 8});
const VectorXd y = vector_of({2.3, 3.8, 6.4, 7.7, 10.3, 11.8, 14.4, 15.7});
const VectorXd least_squares = vector_of({5.0 / 28, 69.0 / 35});
const VectorXd on_line = least_squares(0) + least_squares(1) * x.array();
const VectorXd ones = VectorXd::Ones(8);

const Polynomial line(1);
const bl::MleRegression mle(line);
const bl::StdDev noise{0.3};
const Prior wide = Prior::isotropic(bl::StdDev{1e5});  // It moves that fit by less than 1e-10.

VectorXd head(const VectorXd& values, Eigen::Index count) { return values.head(count); }

MatrixXd columns(const std::vector<VectorXd>& list) {
  MatrixXd result(list[0].size(), static_cast<Eigen::Index>(list.size()));
  for (Eigen::Index j = 0; j < result.cols(); ++j) result.col(j) = list[static_cast<std::size_t>(j)];
  return result;
}

/// Whether the basis gives splines at each of `inputs`: they sum to 1.
bool covers(const Spline& basis, const VectorXd& inputs) { return basis(inputs).rowwise().sum().isOnes(1e-12); }

TEST_CASE("Advice on the shape of an argument works", "[remedies]") {
  const MatrixXd design = columns({ones, x});
  const MatrixXd on_its_side = design.transpose();
  const bl::MleRegression model(Linear(2));
  CHECK_REFUSED(model.fit(on_its_side, y), invalid_argument, "give one observation a row");
  const auto fit = model.fit(design, y);
  CHECK_NORMWISE(fit.coefficients(), least_squares, 1e-14);

  const VectorXd point = vector_of({1, 4.5});
  CHECK_REFUSED(fit.predict(point), invalid_argument, "use predict_one");
  CHECK_NORMWISE(fit.predict_one(point).mean(), y.mean(), 1e-14);
  const bl::OnlineRegression online(bl::BayesianRegression(Linear(2), wide, noise).fit(design, y));
  CHECK_REFUSED(online.predict(point), invalid_argument, "use predict_one");
  CHECK_NORMWISE(online.predict_one(point).mean(), y.mean(), 1e-10);

  bl::SlidingWindow window(model, 20);
  window.add(design, y);
  CHECK_REFUSED(window.add(point, head(y, 2)), invalid_argument, "use add_one");
  window.add_one(point, y.mean());
  CHECK_NORMWISE(window.fit().coefficients(), least_squares, 1e-14);

  CHECK_REFUSED(fit.coefficient_intervals(95), domain_error, "pass 0.95");
  const double student_quantile = 2.446911851144969;  // For 6 degrees of freedom.
  CHECK_NORMWISE(fit.coefficient_intervals(0.95).upper, least_squares + student_quantile * fit.standard_errors(),
                 1e-13);
}

TEST_CASE("Advice on building a basis works", "[remedies]") {
  CHECK_REFUSED(Spline::uniform(1e16, 1e16 + 4, 20), domain_error, "shift x");
  CHECK(covers(Spline::uniform(0, 4, 20), vector_of({0, 2, 4})));
  CHECK_REFUSED(Spline::quantile(vector_of({1e16, 1e16 + 8, 1e16 + 16}), 40), domain_error, "shift x");
  CHECK(covers(Spline::quantile(vector_of({0, 8, 16}), 40), x));
  CHECK_REFUSED(Spline({-1e308, 0, 1e308}), domain_error, "rescale x");
  CHECK_REFUSED(Spline({-1e-310, 0, 1e-310}), domain_error, "rescale x");
  CHECK_REFUSED(Spline({-1, -1, 0, 1}), domain_error, "give each end once");
  const Spline narrow({-1, 0, 1});
  CHECK(covers(narrow, vector_of({-1, 0.5, 1})));

  CHECK_REFUSED(narrow(x), domain_error, "widen them, or choose an Extension");
  CHECK(covers(Spline({-1, 0, 8}), x));
  CHECK(covers(Spline({-1, 0, 1}, 3, bl::Extension::linear), x));

  const MatrixXd design = columns({ones, x});
  CHECK_REFUSED(bl::concat(Linear(2), line), invalid_argument, "with select_columns");
  CHECK(bl::concat(Linear(2), bl::select_columns(line, {1}, 2))(design) == columns({ones, x, ones, x}));

  CHECK_REFUSED(bl::standardize(Linear(2), design), domain_error, "leave it out, and use with_intercept");
  const bl::MleRegression standardized(bl::with_intercept(bl::standardize(Linear(1), x)));
  CHECK_NORMWISE(standardized.fit(x, y).predict_mean(x), on_line, 1e-14);
}

TEST_CASE("Advice on a coefficient that nothing determines works", "[remedies]") {
  for (const VectorXd& idle : {VectorXd(0 * x), VectorXd(2 * x), VectorXd(x + ones)}) {
    const MatrixXd design = columns({ones, x, idle});
    CHECK_REFUSED(bl::MleRegression(Linear(3)).fit(design, y), domain_error,
                  "drop it, or give a prior (MapRegression)");
    CHECK_NORMWISE(bl::MapRegression(Linear(3), wide, noise).fit(design, y).predict_mean(design), on_line, 1e-10);
  }
  CHECK_NORMWISE(bl::MleRegression(Linear(2)).fit(columns({ones, x}), y).coefficients(), least_squares, 1e-14);

  const MatrixXd twins = columns({ones, ones});
  const bl::MapRegression too_wide(Linear(2), Prior::isotropic(bl::StdDev{1e30}), noise);
  CHECK_REFUSED(too_wide.fit(twins, y), domain_error, "add data, or give it a narrower prior");
  CHECK_NORMWISE(too_wide.fit(columns({ones, x}), y).coefficients(), least_squares, 1e-14);
  CHECK_NORMWISE(bl::MapRegression(Linear(2), wide, noise).fit(twins, y).predict_mean(twins), y.mean() * ones, 1e-10);

  const bl::MapRegression with_prior(line, wide, noise);
  CHECK_REFUSED(mle.fit(head(x, 1), head(y, 1)), domain_error, "add data, or give a prior (MapRegression)");
  CHECK_NORMWISE(mle.fit(head(x, 2), head(y, 2)).coefficients(), vector_of({0.8, 1.5}), 1e-14);
  CHECK_NORMWISE(with_prior.fit(head(x, 1), head(y, 1)).predict_mean(head(x, 1)), y(0), 1e-10);

  const VectorXd none;
  CHECK_REFUSED(bl::MapRegression(line, wide.with_flat({0}), noise).fit(none, none), domain_error, "a proper prior");
  CHECK(with_prior.fit(none, none).coefficients().isZero(0));
}

TEST_CASE("Advice on a season, and on a feature that is nearly constant, works", "[remedies]") {
  const bl::MleRegression waves(bl::with_intercept(bl::Fourier<double>(4, 2)));
  CHECK_REFUSED(waves.fit(x, y), domain_error, "use Fourier::season");
  const bl::MleRegression season(bl::with_intercept(bl::Fourier<double>::season(4, 4)));
  CHECK_NORMWISE(season.fit(x, y).predict_mean(head(x, 4)), (y.head(4) + y.tail(4)) / 2, 1e-14);

  const VectorXd far = x.array() + 1e14;
  CHECK_REFUSED(bl::MleRegression(bl::with_intercept(Linear(1))).fit(far, y), domain_error,
                "centre it, with standardize");
  const bl::MleRegression centred(bl::with_intercept(bl::standardize(Linear(1), far)));
  CHECK_NORMWISE(centred.fit(far, y).predict_mean(far), on_line, 1e-14);
}

TEST_CASE("Advice on unknown noise works", "[remedies]") {
  const VectorXd x2 = head(x, 2);
  const VectorXd y2 = head(y, 2);
  CHECK_REFUSED(mle.fit(x2, y2).predict(x2), domain_error, "add data, or give the noise (BayesianRegression)");
  CHECK_NORMWISE(mle.fit(head(x, 3), head(y, 3)).predict_one(2.0).mean(), 12.5 / 3, 1e-14);
  CHECK_NORMWISE(bl::BayesianRegression(line, Prior::flat(), noise).fit(x2, y2).predict_one(2.0).variance(), 0.18,
                 1e-14);

  const bl::EvidenceRegression evidence(line);
  for (const VectorXd& exact : {x, ones}) {
    CHECK_REFUSED(evidence.fit(x, exact), domain_error, "with_fixed_noise, or add data");
    CHECK_NORMWISE(evidence.with_fixed_noise(bl::StdDev{1e-6}).fit(x, exact).predict_mean(x), exact, 1e-10);
    const VectorXd more_x = (VectorXd(16) << x, x).finished();
    const VectorXd more_y = (VectorXd(16) << exact, y).finished();
    CHECK(evidence.fit(more_x, more_y).converged());

    CHECK_REFUSED(bl::ConjugateRegression(line).fit(x, exact).log_evidence(), domain_error, "a proper NoisePrior");
    CHECK(std::isfinite(bl::ConjugateRegression(line, Prior::flat(), {2, 1}).fit(x, exact).log_evidence()));
  }

  const support::Observations few = support::Seeded(1).observations(10, 30);
  const auto relevance = bl::EvidenceRegression(Linear(30)).with_scale_per_feature();
  CHECK_REFUSED(relevance.fit(few.x, few.y), domain_error, "with_fixed_noise");
  CHECK(relevance.with_fixed_noise(bl::StdDev{0.5}).fit(few.x, few.y).converged());
}

TEST_CASE("Advice on priors works", "[remedies]") {
  const Prior flat_intercept = wide.with_flat_intercept();
  CHECK_REFUSED(bl::MapRegression(Linear(1), flat_intercept, noise), invalid_argument, "use with_intercept(basis)");
  CHECK_NORMWISE(bl::MapRegression(bl::with_intercept(Linear(1)), flat_intercept, noise).fit(x, y).coefficients(),
                 least_squares, 1e-10);

  const Spline spline = Spline::uniform(1, 8, 5);
  const auto both = bl::concat(spline, Linear(1));
  const Prior stiff = Prior::differences(2, bl::StdDev{1e-7});
  CHECK_REFUSED(bl::MapRegression(both, stiff, noise), invalid_argument, "Prior::blocks");
  const bl::MapRegression in_blocks(both, Prior::blocks({stiff, Prior::isotropic(noise)}), noise);
  CHECK_NORMWISE(in_blocks.fit(x, y).predict_mean(x), on_line, 1e-10);

  CHECK_REFUSED(bl::EvidenceRegression(spline, stiff).with_scale_per_feature(), invalid_argument, "Prior::isotropic");
  const auto each = bl::EvidenceRegression(spline, Prior::isotropic(noise)).with_scale_per_feature().fit(x, y);
  CHECK_REFUSED(each.prior_variance(), invalid_argument, "use prior_variances");
  CHECK(each.prior_variances().size() == 5);

  CHECK_REFUSED(bl::EvidenceRegression(line, wide).with_fixed_prior().with_fixed_noise(noise), invalid_argument,
                "use BayesianRegression");
  CHECK_NORMWISE(bl::BayesianRegression(line, wide, noise).fit(x, y).coefficients(), least_squares, 1e-10);

  const bl::EvidenceRegression learned(line, Prior::standardized());
  CHECK_REFUSED(bl::MapRegression(line, Prior::standardized(), noise), invalid_argument, "use EvidenceRegression");
  CHECK_REFUSED(learned.with_fixed_prior(), invalid_argument, "such as Prior::isotropic(spread).with_flat_intercept()");
  const bl::EvidenceRegression by_hand(bl::with_intercept(bl::standardize(Linear(1), x)), flat_intercept);
  CHECK_NORMWISE(by_hand.with_scale_per_feature().fit(x, y).predict_mean(x), learned.fit(x, y).predict_mean(x), 1e-9);
  CHECK_NORMWISE(by_hand.with_fixed_prior().fit(x, y).predict_mean(x), on_line, 1e-10);

  const Gaussian no_intercept =
      Gaussian::semidefinite(VectorXd::Zero(2), columns({vector_of({0, 0}), vector_of({0, 1e10})}));
  CHECK_REFUSED(Prior(no_intercept), domain_error, "drop it from the basis");
  const bl::MapRegression through_zero(Linear(1), Prior(no_intercept.marginal({1})), noise);
  CHECK_NORMWISE(through_zero.fit(x, y).coefficients(), x.dot(y) / x.dot(x), 1e-10);
}

TEST_CASE("Advice on comparing fits works", "[remedies]") {
  const auto fit = [](int degree, const Prior& prior, const VectorXd& targets) {
    return bl::BayesianRegression(Polynomial(degree), prior, noise).fit(x, targets);
  };
  CHECK_REFUSED(bl::model_probabilities({fit(1, wide, y), fit(2, wide, x)}), domain_error, "fit both to the same data");
  const auto straight = fit(1, Prior::flat(), y);
  const auto curved = fit(2, Prior::flat(), y);
  CHECK_REFUSED(bl::model_probabilities({straight, fit(static_cast<int>(y.size()) - 2, Prior::flat(), y)}),
                domain_error, "leave it out, or add data");
  CHECK(bl::model_probabilities({straight, curved})(0) > 0.5);
  CHECK(bl::model_probabilities({fit(1, wide, y), fit(2, wide, y)})(0) > 0.99);
  CHECK(straight.leave_one_out(x, y).log_score() > curved.leave_one_out(x, y).log_score());

  CHECK_REFUSED(bl::model_probabilities({straight, bl::ConjugateRegression(line).fit(x, y)}), domain_error,
                "give proper priors");
  const auto conjugate =
      bl::ConjugateRegression(line, Prior::flat(), {1e8, 0.09e8}).fit(x, y);  // Its noise is all but 0.3.
  CHECK_NORMWISE(bl::model_probabilities({straight, conjugate})(0), 0.5, 1e-5);
}

TEST_CASE("Advice on leaving one out works", "[remedies]") {
  const auto fit = mle.fit(x, y);
  CHECK_REFUSED(fit.leave_one_out(head(x, 3), head(y, 3)), domain_error, "give the rows and weights that were fitted");
  CHECK_REFUSED(fit.leave_one_out(x, on_line), domain_error, "or use predict for new ones");
  CHECK_NORMWISE(fit.predict(x).mean(), on_line, 1e-14);

  const auto three = mle.fit(head(x, 3), head(y, 3)).leave_one_out(head(x, 3), head(y, 3));
  CHECK_REFUSED(three.log_score(), domain_error, "add data");
  CHECK(std::isfinite(fit.leave_one_out(x, y).log_score()));
  CHECK_REFUSED(bl::MapRegression(line, bl::Ridge{1}).fit(x, y).leave_one_out(x, y).log_score(), domain_error,
                "give a prior and the noise");
  const bl::MapRegression with_prior(line, Prior::isotropic(noise), noise);
  CHECK(std::isfinite(with_prior.fit(x, y).leave_one_out(x, y).log_score()));

  VectorXd marks = VectorXd::Unit(8, 0);  // The first row alone determines its coefficient.
  CHECK_REFUSED(mle.fit(marks, y).leave_one_out(marks, y), domain_error,
                "drop that feature, add data, or give a narrower prior");
  const double from_the_rest = y(0) - y.tail(7).mean();
  CHECK_NORMWISE(bl::MleRegression(Polynomial(0)).fit(marks, y).leave_one_out(marks, y).residuals()(0), from_the_rest,
                 1e-14);
  const bl::MapRegression narrower(line, Prior::isotropic(noise).with_flat_intercept(), noise);
  CHECK_NORMWISE(narrower.fit(marks, y).leave_one_out(marks, y).residuals()(0), from_the_rest, 1e-14);
  marks(1) = 1;
  CHECK_NORMWISE(mle.fit(marks, y).leave_one_out(marks, y).residuals()(0), y(0) - y(1), 1e-14);
}

TEST_CASE("Advice on statistics works", "[remedies]") {
  const MatrixXd design = columns({ones, x});
  const bl::MleRegression model(Linear(2));
  bl::Statistics<double> points(2);
  bl::Statistics<double> rows(2);
  points.add_points(columns({x, y}));
  rows.add(design, y);
  CHECK_REFUSED(model.fit(points), invalid_argument, "use add(features, y)");
  CHECK_NORMWISE(model.fit(rows).coefficients(), least_squares, 1e-14);
  CHECK_REFUSED(bl::estimate_multivariate_normal(rows), invalid_argument, "use add_points(x)");
  CHECK_REFUSED(bl::estimate_normal(points), invalid_argument, "use estimate_multivariate_normal");
  CHECK_NORMWISE(bl::estimate_multivariate_normal(points).mean(), vector_of({x.mean(), y.mean()}), 1e-14);

  bl::Statistics<double> heavy(2);
  heavy.add_points(columns({x, y}), VectorXd(1e15 / 3 * ones));
  bl::Statistics<double> rest = points;
  rest.merge(heavy);
  rest.remove(heavy);
  CHECK_REFUSED(bl::estimate_multivariate_normal(rest, bl::Estimator::unbiased), domain_error, "sum it afresh");
  CHECK_NORMWISE(bl::estimate_multivariate_normal(points, bl::Estimator::unbiased).variances()(0), 6, 1e-14);

  const auto fit_after_removing = [&](double outlier, const VectorXd& targets) {
    bl::Statistics<double> stray(2);
    stray.add(columns({vector_of({1}), vector_of({0.7})}), vector_of({outlier}));
    bl::Statistics<double> sums(2);
    sums.add(design, targets);
    sums.merge(stray);
    sums.remove(stray);
    return model.fit(sums);
  };
  const VectorXd nearly_exact = on_line + 1e-6 * (y - on_line);
  CHECK_REFUSED(fit_after_removing(1e15 / 3, y), domain_error, "sum it afresh");
  CHECK_REFUSED(fit_after_removing(1e9 / 3, nearly_exact), domain_error, "sum the remaining rows afresh");
  CHECK_NORMWISE(model.fit(design, nearly_exact).standard_errors(), 1e-6 * model.fit(rows).standard_errors(), 1e-7);
}

TEST_CASE("Data that are out of range can be rescaled", "[remedies]") {
  const auto fit = [](double x_unit, double y_unit) { return mle.fit(VectorXd(x_unit * x), VectorXd(y_unit * y)); };
  CHECK_REFUSED(fit(1e-305, 1), domain_error, "rescale the data");
  CHECK_REFUSED(fit(1e-200, 1e200), domain_error, "rescale the data");
  CHECK_REFUSED(fit(1e200, 1e-200), domain_error, "rescale the data");
  CHECK_REFUSED(fit(1, 1e200).predict(x), domain_error, "rescale the data");
  CHECK_REFUSED(fit(1, 1).predict(VectorXd(1e300 * x)), domain_error, "rescale the data");
  CHECK_NORMWISE(fit(1e-100, 1e-100).predict(VectorXd(1e-100 * x)).mean(), 1e-100 * on_line, 1e-14);

  bl::OnlineRegression online(Polynomial(2), wide, noise);
  bl::SlidingWindow window(bl::MleRegression(Polynomial(2)), 8);
  CHECK_REFUSED(online.add_one(1.0, 1e200), domain_error, "rescale the data");
  CHECK_REFUSED(online.predict_one(1e200), domain_error, "rescale the data");
  CHECK_REFUSED(window.add_one(1e200, 1), domain_error, "rescale the data");
  for (Eigen::Index i = 0; i < 8; ++i) online.add_one(x(i), y(i));
  window.add(x, y);
  CHECK_NORMWISE(online.predict(x).mean(), window.fit().predict_mean(x), 1e-10);
}

TEST_CASE("Advice on online learning works", "[remedies]") {
  using Online = bl::OnlineRegression<Linear>;
  const MatrixXd design = columns({ones, x});
  const auto learn = [](Online online, const MatrixXd& rows) {
    for (Eigen::Index i = 0; i < rows.rows(); ++i) online.add_one(VectorXd(rows.row(i)), y(i));
    return online.predict(rows).mean();
  };
  CHECK_REFUSED(Online(Linear(2), Prior::flat(), noise), domain_error, "wide proper prior, or start from a batch fit");
  CHECK_NORMWISE(learn(Online(Linear(2), wide, noise), design), on_line, 1e-10);
  const auto batch = bl::BayesianRegression(Linear(2), Prior::flat(), noise).fit(design, y);
  CHECK_NORMWISE(learn(Online(batch), design), on_line, 1e-14);
  CHECK_REFUSED(Online(batch, bl::Forgetting{0.9999}), domain_error, "give a wide proper prior");
  CHECK_NORMWISE(learn(Online(Linear(2), wide, noise, bl::Forgetting{0.9999}), design), on_line, 1e-4);

  const Prior vague = Prior::isotropic(bl::StdDev{1e15});
  const VectorXd far = x.array() + 1e14;
  const VectorXd standardized = bl::standardize(Linear(1), far)(far);
  CHECK_REFUSED(learn(Online(Linear(2), vague, noise), columns({ones, far})), domain_error, "standardize the inputs");
  CHECK_NORMWISE(learn(Online(Linear(2), vague, noise), columns({ones, standardized})), on_line, 1e-12);
  CHECK_REFUSED(learn(Online(Linear(3), vague, noise), columns({ones, x, 0.3 * x})), domain_error, "drop a feature");
  CHECK_NORMWISE(learn(Online(Linear(2), vague, noise), design), on_line, 1e-12);
}

TEST_CASE("Advice on predicting in float works", "[remedies]") {
  const auto numbers = [](const VectorXd& inputs) { return mle.fit(inputs, y).predictor().to_array(); };
  const VectorXd far = x.array() + 1.7e9;
  CHECK_REFUSED(bl::Predictor(bl::Polynomial<float>(1), numbers(far)), domain_error,
                "use double, or centre the inputs and refit");
  CHECK_NORMWISE(bl::Predictor(line, numbers(far)).predict_one(far(0)).mean(), on_line(0), 1e-14);
  CHECK_NORMWISE(bl::Predictor(bl::Polynomial<float>(1), numbers(x)).predict_one(1.0F).mean(), on_line(0), 1e-6);
}

TEST_CASE("Advice on a singular Gaussian works", "[remedies]") {
  const VectorXd zero = VectorXd::Zero(2);
  const MatrixXd twins = MatrixXd::Ones(2, 2);
  CHECK_REFUSED(Gaussian(zero, twins), domain_error, "drop that variable, or use MultivariateNormal::semidefinite");
  const Gaussian dropped(head(zero, 1), MatrixXd(twins.topLeftCorner(1, 1)));
  const Gaussian singular = Gaussian::semidefinite(zero, twins);
  CHECK_NORMWISE(singular.covariance(), twins, 1e-15);
  CHECK_REFUSED(bl::precision_matrix(singular), domain_error, "take a marginal of full rank");
  CHECK_NORMWISE(bl::precision_matrix(singular.marginal({0})), bl::precision_matrix(dropped), 1e-15);

  CHECK_REFUSED(Gaussian::from_precision(zero, twins), domain_error, "add to the diagonal");
  const MatrixXd raised = twins + MatrixXd::Identity(2, 2);
  CHECK_NORMWISE(Gaussian::from_precision(zero, raised).variances(), vector_of({2.0 / 3, 2.0 / 3}), 1e-15);

  const VectorXd variances = vector_of({4, 0});
  CHECK_REFUSED(Gaussian::diagonal(zero, variances), domain_error, "use MultivariateNormal::semidefinite");
  CHECK(Gaussian::semidefinite(zero, MatrixXd(variances.asDiagonal())).variances() == variances);

  const MatrixXd two_points = columns({head(x, 2), head(y, 2)});
  CHECK_REFUSED(bl::estimate_multivariate_normal(two_points), domain_error, "with a Shrinkage, 2 do");
  for (const bl::Shrinkage& shrinkage : {bl::Shrinkage{0.5}, bl::Shrinkage::automatic()}) {
    const auto shrunk = bl::estimate_multivariate_normal(two_points, bl::Estimator::unbiased, shrinkage);
    CHECK_NORMWISE(shrunk.variances(), vector_of({0.5, 1.125}), 1e-14);
  }
}

TEST_CASE("Other advice on distributions works", "[remedies]") {
  const VectorXd zero = VectorXd::Zero(2);
  const MatrixXd upper = columns({vector_of({1, 0}), vector_of({2, 1})});
  CHECK_REFUSED(Gaussian::from_cholesky(zero, upper), domain_error, "transpose an upper factor");
  const Gaussian gaussian = Gaussian::from_cholesky(zero, MatrixXd(upper.transpose()));
  CHECK_NORMWISE(gaussian.covariance(), upper.transpose() * upper, 1e-15);

  CHECK_REFUSED(gaussian.log_pdf_rows(zero), invalid_argument,
                "each row is one point, and for a single point use log_pdf");
  CHECK_NORMWISE(gaussian.log_pdf_rows(MatrixXd(zero.transpose())), gaussian.log_pdf(zero), 1e-15);

  const auto in_units = [&](double unit) {
    return bl::affine_map(Gaussian::isotropic(zero, bl::StdDev{unit}), MatrixXd(unit * upper), zero);
  };
  CHECK_REFUSED(in_units(1e200), domain_error, "rescale the data");
  CHECK_NORMWISE(in_units(1).variances(), vector_of({5, 1}), 1e-15);

  const bl::StudentT<double> cauchy(1, 3, bl::StdDev{2});
  CHECK_REFUSED(cauchy.mean(), domain_error, "use location(), scale() or quantile()");
  CHECK_NORMWISE(cauchy.quantile(0.75), cauchy.location() + cauchy.scale(), 1e-14);
}

}  // namespace remedies_test
