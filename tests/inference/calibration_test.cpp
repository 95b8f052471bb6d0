// Calibration by ISO/TS 28037. The values for its two straight lines were worked out with scipy.
#include <Eigen/Cholesky>
#include <bayeslin/bayeslin.hpp>
#include <bayeslin/interop/json.hpp>

#include "interop/saved_fits.hpp"
#include "support/catch.hpp"
#include "support/closeness.hpp"
#include "support/seeded.hpp"

namespace calibration_test {

namespace bl = bayeslin;
using Any = bl::AnyBasis<double>;
using bl::Reading;
using bl::StdDev;
using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using nlohmann::json;
using std::invalid_argument;
using support::Seeded;
using support::vector_of;

bl::Regression<Any> polynomial(Index degree) { return bl::Regression(Any(bl::Polynomial(degree))); }
bl::KnownNoise known(Index rows, double u) { return bl::KnownNoise::independent(VectorXd::Constant(rows, u)); }
VectorXd ends(bl::Interval<double> interval) { return vector_of({interval.lower, interval.upper}); }

TEST_CASE("A line through points of known uncertainty is tested, and read backwards") {
  const VectorXd x = VectorXd::LinSpaced(6, 1, 6);
  const VectorXd y = vector_of({3.3, 5.6, 7.1, 9.3, 10.7, 12.1});
  const auto fit = polynomial(1).with_noise(known(6, 0.5)).fit(x, y);
  CHECK_ENTRYWISE(fit.standard_errors(), vector_of({0.4654747, 0.1195229}), 1e-6);
  const Reading reading = Reading(10.5).with_noise(StdDev{0.5});
  const auto check = [&](const auto& curve) {
    const auto found = bl::inverse_predict(curve, reading, 0, 7);
    CHECK_ENTRYWISE(vector_of({found.value(), found.standard_uncertainty()}), vector_of({4.9132791, 0.3220356}), 2e-7);
    CHECK_ENTRYWISE(ends(found.interval(0.95)), vector_of({4.3014767, 5.5762298}), 1e-7);
  };
  const auto test = [&](const auto& given) {
    check(given);
    const auto [statistic, dof, p_value] = given.chi_squared();
    CHECK_ENTRYWISE(vector_of({statistic, dof, p_value}), vector_of({1.6647619, 4, 0.797108}), 1e-6);
  };
  test(fit);
  test(json(fit).get<bl::RegressionFit<Any>>());
  test(polynomial(1).with_noise(bl::KnownNoise(MatrixXd::Identity(6, 6) / 4)).fit(x, y));
  const auto white = bl::BayesianRegression(fit.basis(), bl::Prior<double>::flat(), StdDev{0.5}).fit(x, y);
  test(white);
  test(json(white).get<bl::BayesianFit<Any>>());
  check(bl::Predictor(fit.basis(), fit.predictor().to_array()));
  check(bl::Predictor(fit.basis(), saved_fits::fixture("calibration", "v3_")["array"].get<std::vector<double>>()));
  CHECK(fit.predictor().predict_one(2.0).aleatoric_variance() == 0);
  CHECK_REFUSED(bl::inverse_predict(fit, 10.5, 0, 7), invalid_argument, "with_noise");
  CHECK_REFUSED(bl::inverse_predict(fit.predictor(), Reading(10.5).with_weight(1), 0, 7), invalid_argument,
                "with_noise");

  const double through_0 = (y - x * x.dot(y) / x.squaredNorm()).squaredNorm() * 4;
  const auto [statistic, dof, p_value] = bl::through(fit, 0.0, 0).chi_squared();
  CHECK_ENTRYWISE(vector_of({statistic, dof}), vector_of({through_0, 5}), 1e-10);
  const double root = std::sqrt(through_0 / 2);  // The tail of 5 degrees of freedom has a closed form.
  CHECK_ENTRYWISE(p_value,
                  std::erfc(root) + std::exp(-root * root) * root * (2 + 4 * root * root / 3) / std::sqrt(EIGEN_PI),
                  1e-10);

  const bl::EvidenceRegression tuned(fit.basis());
  CHECK_REFUSED(polynomial(1).fit(x, y).chi_squared(), invalid_argument, "not given");
  CHECK_REFUSED(json(tuned.fit(x, y)).get<bl::EvidenceFit<Any>>().updated(x, y).chi_squared(), invalid_argument,
                "not given");
  CHECK_REFUSED(bl::through(tuned.fit(x, y), 0.0, 0).chi_squared(), invalid_argument, "not given");
  CHECK_ENTRYWISE(tuned.with_fixed_noise(StdDev{0.5}).fit(x, y).chi_squared().statistic, 1.6647619, 0.01);

  const json saved = fit;
  CHECK_ENTRYWISE(saved_fits::column(saved["standard_errors"]), fit.standard_errors(), 1e-14);
  CHECK_ENTRYWISE(saved_fits::column(saved["covariance"][1]), VectorXd(fit.covariance().col(1)), 1e-14);
}

TEST_CASE("A line with errors in both coordinates is the standard's, in any units") {
  const VectorXd x = vector_of({1.2, 1.9, 2.9, 4, 4.7, 5.9});
  const VectorXd y = vector_of({3.4, 4.4, 7.2, 8.5, 10.8, 13.5});
  const VectorXd u = vector_of({0.2, 0.2, 0.2, 0.4, 0.4, 0.4});
  const auto fit = polynomial(1)
                       .with_noise(bl::InputNoise(0, VectorXd::Constant(6, 0.2)))
                       .with_noise(bl::KnownNoise::independent(u))
                       .fit(x, y);
  for (const auto& same : {fit, json(fit).get<bl::RegressionFit<Any>>(),
                           saved_fits::fixture("calibration", "v3_")["fit"].get<bl::RegressionFit<Any>>()}) {
    CHECK_ENTRYWISE(same.coefficients(), vector_of({0.5788221, 2.1596566}), 2e-7);
    CHECK_ENTRYWISE(same.standard_errors(), vector_of({0.4764206, 0.1355479}), 1e-6);
    CHECK_ENTRYWISE(same.covariance()(0, 1), -0.0577169, 2e-6);
    CHECK_ENTRYWISE(same.chi_squared().statistic, 2.7426768, 1e-7);
    const VectorXd on_curve = same.predict_mean(same.adjusted_inputs());
    CHECK_ENTRYWISE((x - same.adjusted_inputs()).squaredNorm() / 0.04 + (y - on_curve).cwiseQuotient(u).squaredNorm(),
                    2.7426768, 1e-7);
    CHECK_ENTRYWISE(bl::diagnose(same, x, y).leverages().sum(), 2, 1e-9);
  }
  const auto moved = polynomial(1)
                         .with_noise(bl::KnownNoise::independent(1e-6 * u))
                         .with_noise(bl::InputNoise(0, StdDev{20}))
                         .fit(VectorXd(1.7e9 + 100 * x.array()), VectorXd(5 + 1e-6 * y.array()));
  CHECK_ENTRYWISE(moved.coefficients()(1), 2.1596566e-8, 1e-6);
  CHECK_ENTRYWISE(moved.chi_squared().statistic, 2.7426768, 1e-6);
  const auto direct = bl::Regression(Any(bl::Linear(1)))
                          .with_noise(bl::KnownNoise::independent(u))
                          .with_noise(bl::InputNoise(0, StdDev{0.2}))
                          .fit(x, VectorXd(y.array() + 1));
  const auto pinned = bl::through(fit, 0.0, -1);
  CHECK_ENTRYWISE(pinned.chi_squared().statistic, direct.chi_squared().statistic, 1e-9);
  CHECK_ENTRYWISE(pinned.standard_errors()(1), direct.standard_errors()(0), 1e-8);
  CHECK_ENTRYWISE(pinned.adjusted_inputs(), direct.adjusted_inputs(), 1e-8);
  CHECK_ENTRYWISE(bl::with_slope(pinned, 0.0, 2.5).chi_squared().statistic,
                  ((y.array() + 1 - 2.5 * x.array()).square() / (u.array().square() + 0.25)).sum(), 1e-9);
  CHECK_REFUSED(bl::through(json(fit).get<bl::RegressionFit<Any>>(), 0.0, 0), invalid_argument, "before saving");
  const VectorXd dx = x.array() - x.mean();  // Equal uncertainties give the orthogonal line.
  const VectorXd dy = y.array() - y.mean();
  CHECK_ENTRYWISE(
      polynomial(1).with_noise(known(6, 0.3)).with_noise(bl::InputNoise(0, StdDev{0.3})).fit(x, y).coefficients()(1),
      std::tan(std::atan2(2 * dx.dot(dy), dx.squaredNorm() - dy.squaredNorm()) / 2), 1e-9);
  CHECK_REFUSED(polynomial(1).with_noise(bl::InputNoise(0, u)).with_noise(bl::StudentNoise()), invalid_argument,
                "goes only with");
  CHECK_REFUSED(polynomial(1).with_noise(bl::InputNoise(1, u)).fit(x, y), invalid_argument, "no such input");
  CHECK_REFUSED(polynomial(1).with_noise(bl::InputNoise(0, u.head(5))).fit(x, y), invalid_argument, "5 uncertainties");
  CHECK_REFUSED(polynomial(1).fit(x, y).adjusted_inputs(), invalid_argument, "no InputNoise");
}

TEST_CASE("Errors in the inputs give the minimum over the coefficients and the inputs together") {
  const Index n = 14;
  const Any basis = bl::MultivariatePolynomial<double>(2, 2);
  for (const unsigned seed : {1U, 2U, 3U, 4U, 5U}) {
    Seeded seeded(seed);
    const MatrixXd truth = seeded.uniform(n, 2, -2, 2);
    const bool slight = seed % 2 == 0;
    const MatrixXd u = (slight ? 0.2 : 1) * seeded.uniform(n, 3, 0.02, 0.15);
    const VectorXd weights = seeded.uniform(n, 1, 0.5, 2);
    const MatrixXd x = truth + u.leftCols(2).cwiseProduct(seeded.normal(n, 2));
    const VectorXd y = basis(truth) * seeded.normal(6, 1) + u.col(2).cwiseProduct(seeded.normal(n, 1));
    const auto fit = bl::Regression(basis, bl::Prior<double>::flat())
                         .with_noise(bl::InputNoise(1, u.col(1)))
                         .with_noise(bl::InputNoise(0, u.col(0)))
                         .with_noise(bl::KnownNoise::independent(u.col(2)))
                         .fit(x, y, weights);
    const auto residuals = [&](const VectorXd& all) {
      const MatrixXd at = all.tail(2 * n).reshaped(n, 2);
      MatrixXd each(n, 3);
      each << x - at, (y - basis(at) * all.head(6)).cwiseProduct(weights.cwiseSqrt());
      return VectorXd(each.cwiseQuotient(u).reshaped());
    };
    // Damped steps of Gauss and Newton on all the unknowns, from the fit that takes the inputs as exact.
    VectorXd all(6 + 2 * n);
    all << bl::MleRegression(basis).fit(x, y).coefficients(), x.reshaped();
    MatrixXd slopes(3 * n, all.size());
    for (int step = 0; step < 40; ++step) {
      for (Index j = 0; j < all.size(); ++j) {
        const VectorXd nudge = 1e-3 * VectorXd::Unit(all.size(), j);
        slopes.col(j) = (residuals(all + nudge) - residuals(all - nudge)) / 2e-3;
      }
      all -= 0.6 * (slopes.transpose() * slopes).llt().solve(slopes.transpose() * residuals(all));
    }
    const MatrixXd covariance = (slopes.transpose() * slopes).llt().solve(MatrixXd::Identity(all.size(), 6)).topRows(6);
    CHECK_NORMWISE(fit.coefficients(), VectorXd(all.head(6)), 1e-5);
    CHECK_NORMWISE(fit.adjusted_inputs(), MatrixXd(all.tail(2 * n).reshaped(n, 2)), 1e-5);
    if (slight) CHECK_NORMWISE(fit.covariance(), covariance, 1e-4);  // Else second-order terms add to it.
    CHECK((fit.covariance().diagonal().array() > 0.999 * covariance.diagonal().array()).all());
    CHECK_ENTRYWISE(fit.chi_squared().statistic, residuals(all).squaredNorm(), 1e-7);
  }
}

TEST_CASE("Where inputs are adjusted, coefficients and questions have the errors that predictions have") {
  for (const double u : {0.02, 0.5, 1.0}) {
    CAPTURE(u);
    Seeded seeded(3);
    const VectorXd truth = seeded.uniform(15, 1, -3, 3);
    const VectorXd x = truth + u * seeded.normal(15, 1);
    const VectorXd y = 2 * truth + 0.1 * seeded.normal(15, 1);
    const auto fit = polynomial(2).with_noise(bl::InputNoise(0, StdDev{u})).with_noise(known(15, 0.1)).fit(x, y);
    const auto at_0 = fit.predict_one(0.0);
    CHECK_ENTRYWISE(fit.standard_errors()(0), at_0.standard_error(), 1e-9);
    const auto sum = bl::total(fit, vector_of({0}));
    CHECK_ENTRYWISE(sum.mean(), at_0.mean(), 1e-9);
    CHECK_ENTRYWISE(sum.standard_error(), at_0.standard_error(), 1e-9);
    const auto alone = fit.predictor().predict_one(0.0);
    CHECK_ENTRYWISE(alone.scale(), alone.standard_error(), 1e-9);
  }
}

TEST_CASE("Errors in an input do not flatten a slope, whether the noise of y is learned or the curve is a spline") {
  Seeded seeded(6);
  const VectorXd truth = seeded.normal(2000, 1);
  const VectorXd x = truth + 0.4 * seeded.normal(2000, 1);
  const VectorXd y = 2 * truth + 0.7 * seeded.normal(2000, 1);
  const bl::InputNoise errors(0, StdDev{0.4});
  const auto fit = polynomial(1).with_noise(errors).fit(x, y);
  CHECK(std::abs(fit.coefficients()(1) - 2) < 3 * fit.standard_errors()(1));  // Least squares gives 1.72.
  CHECK_ENTRYWISE(fit.noise_parameters().at("excess sd"), 0.7, 0.1);
  CHECK_ENTRYWISE(fit.predictor().predict_one(3.0).interval(0.95).upper, fit.predict_one(3.0).interval(0.95).upper,
                  1e-3);

  const VectorXd t = VectorXd::LinSpaced(60, 0, 3);
  const VectorXd read = t + 0.03 * seeded.normal(60, 1);
  const auto spline = bl::Regression(Any(bl::BSpline<>::uniform(read.minCoeff(), read.maxCoeff(), 10)))
                          .with_noise(bl::InputNoise(0, StdDev{0.03}))
                          .with_noise(known(60, 0.05))
                          .fit(read, VectorXd(t.array().exp() + 0.05 * seeded.normal(60, 1).array()));
  CHECK(spline.chi_squared().p_value > 0.01);
  CHECK(std::abs(spline.predict_one(2.0).mean() - std::exp(2.0)) < 3 * spline.predict_one(2.0).standard_error());
}

TEST_CASE("An excess that dwarfs the known noise gets the intervals of least squares") {
  const VectorXd x = vector_of({1.2, 1.9, 2.9, 4});
  const VectorXd y = vector_of({3.4, 4.4, 7.2, 8.5});
  const auto plain = polynomial(1).fit(x, y);
  const auto half = [](const auto& curve, const Reading& reading) {
    const auto [lower, upper] = bl::inverse_predict(curve, reading, -50, 50).interval(0.9);
    return (upper - lower) / 2;
  };
  const auto excess = polynomial(1).with_noise(known(4, 0.01).with_excess()).fit(x, y);
  const Reading exact = Reading(6).with_noise(StdDev{0.01});
  CHECK_ENTRYWISE(excess.coefficient_intervals(0.95).upper(1) - excess.coefficients()(1),
                  4.303 * plain.standard_errors()(1), 0.1);
  CHECK_ENTRYWISE(half(excess, exact), half(plain, Reading(6)), 0.1);
  CHECK_ENTRYWISE(half(excess.predictor(), exact), half(excess, exact), 0.02);
  for (const double weight : {1e-4, 1.0, 1e6}) {
    const auto fit = polynomial(1).with_noise(bl::InputNoise(0, StdDev{1e-3})).fit(x, y, VectorXd::Constant(4, weight));
    CHECK_ENTRYWISE(half(fit, Reading(6).with_weight(weight)), half(plain, Reading(6)), 0.1);
  }
}

TEST_CASE("Large errors in an input widen the error of a slope as Fuller's formulas say") {
  Seeded seeded(11);
  const Index n = 400;
  const VectorXd truth = seeded.normal(n, 1);
  const VectorXd x = truth + 0.8 * seeded.normal(n, 1);
  const VectorXd y = 2 * truth + seeded.normal(n, 1);
  const double spread = (x.array() - x.mean()).square().mean();
  const double covariance = ((x.array() - x.mean()) * y.array()).mean();
  const auto model = polynomial(1).with_noise(bl::InputNoise(0, StdDev{0.8}));
  for (const bool given : {true, false}) {
    const auto fit = (given ? model.with_noise(known(n, 1)) : model).fit(x, y);
    const double slope = fit.coefficients()(1);
    const double v =
        given ? 1 + 0.64 * slope * slope : (y.array() - y.mean() - slope * (x.array() - x.mean())).square().mean();
    const double m = given ? covariance / slope : spread - 0.64;
    const double variance = (m * v + 0.64 * v + (given ? -1 : 1) * 0.64 * 0.64 * slope * slope) / (n * m * m);
    CHECK_ENTRYWISE(fit.standard_errors()(1), std::sqrt(variance), 0.02);
    CHECK_ENTRYWISE(json(fit).get<bl::RegressionFit<Any>>().predict_one(3.0).scale(), fit.predict_one(3.0).scale(),
                    1e-10);
  }
}

TEST_CASE("A reading has its own weight, which may follow the input") {
  const VectorXd x = vector_of({1, 1, 2, 2, 5, 5, 10, 10, 50, 50, 100, 100});
  const VectorXd y = vector_of({2.05, 1.93, 4.16, 3.9, 9.6, 10.3, 20.9, 19.4, 96, 103.5, 208, 193});
  const auto fit = polynomial(1).fit(x, y, VectorXd(x.array().square().inverse()));
  const auto fixed = bl::inverse_predict(fit, Reading(160).with_weight(1.0 / 6400), 0, 200);
  CHECK_ENTRYWISE(fixed.value(), 79.837532, 1e-8);
  CHECK_ENTRYWISE(ends(fixed.interval(0.95)), vector_of({72.533195, 87.313200}), 1e-7);
  CHECK_ENTRYWISE(fixed.degrees_of_freedom(), 10, 1e-12);
  const Reading following = Reading(160).with_weight([](double at) { return 1 / (at * at); });
  CHECK_ENTRYWISE(ends(bl::inverse_predict(fit, following, 0, 200).interval(0.95)), vector_of({73.089663, 87.961676}),
                  1e-7);
  CHECK_REFUSED(bl::inverse_predict(fit, 160.0, 0, 200), invalid_argument, "with_weight");
}

TEST_CASE("A curve is read backwards beside other inputs, in groups, under a growing spread, and when it is monotone") {
  Seeded seeded(7);
  const MatrixXd x = MatrixXd::NullaryExpr(
      120, 2, [](Index i, Index k) { return k == 0 ? static_cast<double>(i) / 24 : static_cast<double>(i % 6); });
  const VectorXd e = seeded.normal(120, 1);
  const auto grouped =
      polynomial(1).with_noise(bl::GroupedNoise(1)).fit(x, VectorXd(3 * x.col(0) + 0.2 * x.col(1) + 0.1 * e));
  for (const double label : {2.0, 77.0}) {
    const auto found = bl::inverse_predict(grouped, Reading(7), 0, 5, {0.0, label}, 0);
    CHECK_ENTRYWISE(grouped.predict_one({found.interval(0.9).upper, label}).interval(0.9).lower, 7, 1e-10);
    CHECK_ENTRYWISE(found.standard_uncertainty(),
                    grouped.predict_one({found.value(), label}).scale() / grouped.coefficients()(1), 1e-8);
  }
  CHECK_REFUSED(bl::inverse_predict(grouped, 7.0, 0, 5), invalid_argument, "give a point");

  const VectorXd y = 3 * x.col(0).array() + 0.02 * x.col(0).array().exp() * e.array();
  const auto growing = polynomial(1).with_noise(bl::VaryingNoise(bl::Linear(1))).fit(x.col(0), y);
  CHECK_ENTRYWISE(ends(bl::inverse_predict(growing, 3.0, 0, 20).interval(0.95)),
                  ends(bl::inverse_predict(growing, 3.0, 0.5, 1.5).interval(0.95)), 1e-10);

  const auto free = bl::Regression(Any(bl::BSpline<>::uniform(0, 5, 24)))
                        .fit(x.col(0), VectorXd((3 * x.col(0).array() - 7).tanh() + 0.05 * e.array()));
  const auto rising = bl::monotone(free);
  REQUIRE(rising.binding() > 0);
  const auto found = bl::inverse_predict(rising, 0.3, 0, 5);
  CHECK_ENTRYWISE(rising.predict_mean(vector_of({found.value()}))(0), 0.3, 1e-10);
  CHECK_ENTRYWISE(found.standard_uncertainty(), bl::inverse_predict(free, 0.3, 2, 3).standard_uncertainty(), 0.1);
}

}  // namespace calibration_test
