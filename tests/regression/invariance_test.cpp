// Default fits do not depend on units, origins or the order of parts, and see every mode of a scale.
#include <bayeslin/bayeslin.hpp>
#include <bayeslin/interop/json.hpp>

#include "support/oracle.hpp"
#include "support/ripple.hpp"
#include "support/seeded.hpp"

namespace invariance_test {

namespace bl = bayeslin;
using Any = bl::AnyBasis<double>;
using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using support::ripple;
using support::tabulated;
using Prior = bl::Prior<double>;
using support::vector_of;

Any on(const Any& basis, Index column) { return bl::select_columns(basis, {column}, 2); }

/// A curve in u whose shape changes with k. Column 0 is k in these units and from this origin, and column 1 is u.
struct Surface {
  explicit Surface(double unit = 1, double origin = 0) : x(200, 2), y(200) {
    for (Index i = 0; i < 200; ++i) {
      const double u = static_cast<double>(i) / 199;
      const auto k = static_cast<double>(8 * i % 21 - 10);
      x.row(i) << k * unit + origin, u;
      y(i) = std::sin(7 * u) + k * std::cos(9 * u) / 10 + 0.2 * ripple(static_cast<double>(i));
    }
  }
  MatrixXd x;
  VectorXd y;
};

template <class Model>
void check_same_fit(const Model& a, const Surface& first, const Model& b, const Surface& second) {
  const auto expected = a.fit(first.x, first.y).predict(first.x);
  const auto found = b.fit(second.x, second.y).predict(second.x);
  CHECK_NORMWISE(found.mean(), expected.mean(), 1e-6);
  CHECK_ENTRYWISE(found.standard_error(), expected.standard_error(), 1e-5);
}

const Any spline = on(bl::BSpline<>::uniform(0, 1, 12), 1);

TEST_CASE("A product is smoothed alike in any units, from any origin, and in either order") {
  for (const Any& curve : {spline, on(bl::GaussianRadial<>::grid(0, 1, 8), 1)}) {
    for (const Any& line :
         {on(bl::Polynomial(1), 0), on(bl::with_intercept(bl::Linear(1)), 0), on(bl::Polynomial(2), 0)}) {
      const Any basis = bl::product(line, curve);
      const Any reversed = bl::product(curve, line);
      CHECK(std::abs(std::sqrt(bl::Regression(basis).fit(Surface().x, Surface().y).noise_variance()) - 0.15) < 0.01);
      for (const Surface& other : {Surface(1, 2010), Surface(1e-4), Surface(1, 1.7e9)}) {
        check_same_fit(bl::Regression(basis), Surface(), bl::Regression(reversed), other);
        check_same_fit(bl::EvidenceRegression(basis), Surface(), bl::EvidenceRegression(reversed), other);
      }
    }
  }
}

TEST_CASE("Parts may come in any order, with timestamps in any of them") {
  const Any quadratic = on(bl::Polynomial(2), 0);
  const Any crossed = bl::product(on(bl::Polynomial(1), 0), spline);
  const Any waves = bl::with_intercept(on(bl::Fourier(0.1, 1), 1));
  for (const auto& [a, b] : {std::pair(spline, quadratic), std::pair(crossed, waves)}) {
    const Any forward = bl::concat(a, b);
    const Any backward = bl::concat(b, a);
    for (const Any& basis : {forward, backward}) {
      check_same_fit(bl::Regression(forward), Surface(), bl::Regression(basis), Surface(1, 1.7e9));
      check_same_fit(bl::EvidenceRegression(forward), Surface(), bl::EvidenceRegression(basis), Surface(1, 1.7e9));
    }
  }
}

TEST_CASE("An input has no origin if another part has what it multiplies") {
  const Any k = on(bl::Linear(1), 0);
  const Any slopes = bl::select_features(bl::product(spline, on(bl::Polynomial(1), 0)),
                                         {12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23});
  const Any one = on(bl::Polynomial(0), 0);
  const Any reference = bl::concat(spline, bl::product(spline, k));
  for (const Any& basis : {reference, Any(bl::concat(bl::product(k, spline), one, spline)),
                           Any(bl::concat(spline, slopes)), Any(bl::concat(bl::concat(one, slopes), spline))}) {
    for (const Surface& other : {Surface(1, 30), Surface(1e3, 1.7e12)}) {
      check_same_fit(bl::Regression(reference), Surface(), bl::Regression(basis), other);
      check_same_fit(bl::Regression(basis, Prior::standardized()), Surface(),
                     bl::Regression(basis, Prior::standardized()), other);
    }
    const Surface years(1, 2010);
    const auto fit = bl::Regression(basis).fit(years.x, years.y);
    const VectorXd mean = fit.predict(years.x).mean();
    CHECK_NORMWISE(VectorXd(basis(years.x) * fit.coefficients()), mean, 1e-9);
    CHECK_NORMWISE(nlohmann::json(fit).get<bl::RegressionFit<Any>>().predict(years.x).mean(), mean, 1e-12);
  }

  // Alone, the product is 0 where k is, and must stay so.
  const auto alone = bl::Regression(bl::product(spline, k)).fit(Surface(1, 30).x, Surface().y);
  CHECK(alone.predict_one(Eigen::Vector2d(0, 0.5)).mean() == 0);
}

TEST_CASE("A slope for each level has no origin beside the levels, whichever is the reference") {
  Surface near;
  Surface years(1, 2010);
  for (Index i = 0; i < 200; ++i) near.x(i, 1) = years.x(i, 1) = std::floor(static_cast<double>(i) / 70);
  const bl::Categorical<> levels(3);
  const Any slopes = bl::product(on(levels.all_levels(), 1), on(bl::Linear(1), 0));
  const bl::Regression first(bl::concat(on(levels, 1), slopes), Prior::standardized());
  const bl::Regression second(bl::concat(slopes, on(levels.with_reference(2), 1)), Prior::standardized());
  check_same_fit(first, near, second, years);
}

TEST_CASE("A polynomial may take its constant from with_intercept") {
  const Any cubic = on(bl::Polynomial(3), 0);
  const Any rejoined = bl::with_intercept(bl::select_features(cubic, {1, 2, 3}));
  check_same_fit(bl::Regression(cubic), Surface(), bl::Regression(rejoined), Surface(1, 1.7e9));
  check_same_fit(bl::Regression(cubic, Prior::standardized()), Surface(),
                 bl::Regression(rejoined, Prior::standardized()), Surface(1, 1.7e9));
}

TEST_CASE("A power that keeps the origin 0 may stand beside powers that do not") {
  const Surface data(0.1, 5);
  const Any line = on(bl::Polynomial(1), 0);
  const Any rest = bl::select_features(on(bl::Polynomial(3), 0), {2, 3});
  const bl::Regression<Any> cubic(on(bl::Polynomial(3), 0));
  for (const Any& basis : {Any(bl::concat(line, rest)), Any(bl::concat(rest, line)),
                           Any(bl::product(on(bl::Polynomial(0), 1), bl::concat(rest, line)))})
    check_same_fit(cubic, data, bl::Regression(basis), data);
}

TEST_CASE("Products of plain inputs are standardized about their means, if their factors are there too") {
  const Any k = on(bl::Linear(1), 0);
  const Any u = on(bl::Linear(1), 1);
  Surface moved(0.5, 2010);
  moved.x.col(1).array() += 30;
  for (const Any& basis : {Any(bl::with_intercept(bl::concat(k, u, bl::product(k, u)))),
                           Any(bl::concat(bl::product(u, bl::product(k, k)), bl::product(k, k), bl::product(k, u),
                                          bl::with_intercept(bl::Linear(2))))}) {
    check_same_fit(bl::EvidenceRegression(basis), Surface(), bl::EvidenceRegression(basis), moved);
    const auto pruning = bl::EvidenceRegression(basis).with_scale_per_feature();
    check_same_fit(pruning, Surface(), pruning, moved);
    const bl::Regression model(basis, Prior::standardized());
    check_same_fit(model, Surface(), model, moved);
    const auto fit = model.fit(moved.x, moved.y);
    const auto half = nlohmann::json(model.fit(moved.x.topRows(90), moved.y.head(90))).get<bl::RegressionFit<Any>>();
    CHECK_NORMWISE(half.updated(moved.x.bottomRows(110), moved.y.tail(110)).predict_mean(moved.x),
                   fit.predict_mean(moved.x), 1e-6);
  }
}

TEST_CASE("Curves for a, b and a b, as parts of their own, do not depend on the origins of a and b") {
  support::Seeded seeded(7);
  const MatrixXd x = (seeded.uniform(150, 3, 0, 1) * 1024).array().round() / 1024;
  const auto u = x.col(2).array();
  const VectorXd y =
      ((5 * u).sin() * (1 + 2 * x.col(0).array() * x.col(1).array())).matrix() + seeded.normal(150, 1) / 10;
  const auto of = [](const Any& basis, Index column) -> Any { return bl::select_columns(basis, {column}, 3); };
  const Any s = of(bl::BSpline<>::uniform(0, 1, 6), 2);
  const Any a = of(bl::Linear(1), 0);
  const Any b = of(bl::Linear(1), 1);
  const Any square = of(bl::select_features(bl::Polynomial(2), {2}), 0);
  const auto check = [&](const auto& model, double origin_of_a, double origin_of_b) {
    const MatrixXd moved = x.rowwise() + Eigen::RowVector3d(origin_of_a, origin_of_b, 0);
    const auto expected = model.fit(x, y);
    const auto found = nlohmann::json(model.fit(moved, y)).template get<std::decay_t<decltype(expected)>>();
    CHECK_NORMWISE(found.predict_mean(moved), expected.predict_mean(x), 1e-5);
    CHECK_ENTRYWISE(found.predict(moved).standard_error(), expected.predict(x).standard_error(), 1e-4);
    CHECK(std::abs(found.log_evidence() - expected.log_evidence()) < 1e-4);
  };
  const std::vector<Any> parts{bl::product(bl::product(s, a), b), s, bl::product(s, a), bl::product(b, s)};
  const Any three_way = bl::concat(parts);
  const Any with_square = bl::concat(std::vector<Any>{three_way, bl::product(s, square)});
  check(bl::Regression(three_way), 1.7e9, 0);
  for (const Any& basis : {three_way, with_square}) {
    check(bl::Regression(basis), 2010, -300);
    check(bl::EvidenceRegression(basis), 2010, -300);
  }
  check(bl::Regression(three_way).with_noise(bl::StudentNoise()), 2010, -300);
  const MatrixXd too_far = x.rowwise() + Eigen::RowVector3d(1e6, 1e6, 0);
  CHECK_REFUSED(bl::EvidenceRegression(three_way).fit(too_far, y), std::domain_error, "has lost its digits");
}

TEST_CASE("The lower term of a product may be in the span of a spline, or standardized") {
  const auto bases = [](const Surface& data) {
    const Any k = on(bl::Linear(1), 0);
    const Any u = on(bl::Linear(1), 1);
    const double from = data.x(0, 1);
    const Any curve = on(bl::BSpline<>::uniform(from, from + 1, 7), 1);
    const Any z = on(bl::standardize(Any(bl::Linear(1)), data.x.col(1)), 1);
    const auto joined = [](const std::vector<Any>& parts) { return bl::with_intercept(bl::concat(parts)); };
    return std::vector<Any>{joined({curve, k, bl::product(k, u)}),
                            joined({curve, bl::product(k, on(bl::Polynomial(1), 1))}),
                            joined({on(bl::Chebyshev(from, from + 1, 3), 1), k, bl::product(k, u)}),
                            joined({z, k, bl::product(k, u), bl::product(u, u)}), joined({u, k, bl::product(k, z)})};
  };
  Surface moved(0.5, 2010);
  moved.x.col(1).array() += 30;
  const std::vector<Any> first = bases(Surface());
  const std::vector<Any> second = bases(moved);
  for (std::size_t k = 0; k < first.size(); ++k) {
    CAPTURE(k);
    check_same_fit(bl::EvidenceRegression(first[k]), Surface(), bl::EvidenceRegression(second[k]), moved);
  }
}

TEST_CASE("Each direction of a surface has a scale of its own") {
  support::Seeded seeded(1);
  const MatrixXd x = seeded.uniform(400, 2, 0, 1);
  const VectorXd truth = (14 * x.col(0).array()).sin() + x.col(1).array();
  const VectorXd y = truth + 0.3 * seeded.normal(400, 1);
  const bl::Regression model(
      Any(bl::product(on(bl::BSpline<>::uniform(0, 1, 10), 0), on(bl::BSpline<>::uniform(0, 1, 6), 1))));
  const auto fit = model.fit(x, y);
  CHECK(fit.effective_parameters() < 26);  // A line for each of the 10, and hardly more. With one scale it is over 40.
  const auto in_two = model.fit(x.topRows(100), y.head(100)).updated(x.bottomRows(300), y.tail(300));
  CHECK_NORMWISE(in_two.predict_mean(x), fit.predict_mean(x), 1e-6);
}

TEST_CASE("The average over a scale finds a ripple beyond a valley") {
  const VectorXd x = VectorXd::LinSpaced(200, 0, 1);
  const VectorXd y =
      tabulated(200, [](double i) { return std::sin(28 * 3.141592653589793 * i / 199) + 0.7 * ripple(i); });
  CHECK_ENTRYWISE(bl::Regression(Any(bl::BSpline<>::uniform(0, 1, 40))).fit(x, y).effective_parameters(), 32.6, 3e-3);
}

TEST_CASE("On any knots, a straight line costs a spline nothing") {
  const VectorXd x = tabulated(100, [](double i) { return std::exp(i / 12); });
  const VectorXd y = x / 500 + 0.3 * tabulated(100, ripple);
  const VectorXd line = 7 - 0.3 * x.array();
  CHECK(bl::Regression(Any(bl::BSpline<>::quantile(x, 12))).fit(x, y).effective_parameters() <
        3.3);  // As on even knots.
  for (const Any& basis : {Any(bl::BSpline<>::quantile(x, 12)), Any(bl::BSpline<>::quantile(x, 9, 1)),
                           Any(bl::BSpline<>(vector_of({1, 3, 50, 50, 50, 700, 4000}), 2))}) {
    const bl::Regression model(basis);
    CHECK_NORMWISE(model.fit(x, VectorXd(y + line)).predict_mean(x) - line, model.fit(x, y).predict_mean(x), 1e-9);
  }
}

TEST_CASE("A part that is shrunk keeps all its features") {
  const VectorXd g = vector_of({0, 0, 1, 1, 2, 2});
  const VectorXd y = vector_of({9.9, 10.1, -0.1, 0.1, -10.1, -9.9});
  const auto basis = bl::concat(bl::Polynomial(0), bl::Categorical<double>(3).all_levels());
  const Prior shrunk = Prior::isotropic(bl::StdDev{1});
  for (const Prior& prior :
       {Prior::blocks({Prior::flat(), shrunk}), shrunk.with_flat_intercept(), Prior::standardized()}) {
    const auto fit = bl::EvidenceRegression(basis, prior).fit(g, y);
    REQUIRE(fit.basis().size() == 4);
    CHECK(std::abs(fit.coefficients()(0)) < 1e-12);
    CHECK_ENTRYWISE(fit.standard_errors()(0), 10 / std::sqrt(3.0), 1e-8);
    const auto loaded = nlohmann::json(fit).get<bl::EvidenceFit<Any>>();
    CHECK_NORMWISE(loaded.predict_mean(g), fit.predict_mean(g), 1e-14);
  }
  CHECK(bl::Regression(basis).fit(g, y).coefficients().size() == 3);

  // A fixed size cannot grow, but gives the same curve.
  const VectorXd x = VectorXd::LinSpaced(6, 0, 1);
  const Prior blocks = Prior::blocks({Prior::flat(), shrunk});
  const auto fixed = bl::concat(bl::Polynomial<double, 1>(), bl::BSpline<double, 5>::uniform(0, 1));
  const auto a = bl::BayesianRegression(fixed, blocks, bl::StdDev{1}).fit(x, y);
  const auto b = bl::BayesianRegression(Any(fixed), blocks, bl::StdDev{1}).fit(x, y);
  CHECK((a.coefficients().size() == 5 && b.coefficients().size() == 6));
  CHECK_NORMWISE(a.predict_mean(x), b.predict_mean(x), 1e-14);
  CHECK_ENTRYWISE(a.log_evidence(), b.log_evidence(), 1e-14);
}

TEST_CASE("An offset in y changes nothing but the level of a spline") {
  const VectorXd x = VectorXd::LinSpaced(300, 0, 1);
  const VectorXd y = x + 0.1 * tabulated(300, ripple);
  const Any basis = bl::BSpline<>::uniform(0, 1, 40);
  const auto check = [&](const auto& model) {
    for (const double offset : {1e4, 1e7, 1e12}) {
      const VectorXd moved = y.array() + offset;
      const auto expected = model.fit(x, VectorXd(moved.array() - offset));
      const auto fit = model.fit(x, moved);
      CHECK_ENTRYWISE(fit.noise_variance(), 0.00529, 5e-3);
      CHECK_ENTRYWISE(fit.noise_variance(), expected.noise_variance(), 1e-8 + 1e-15 * offset);
      CHECK_ENTRYWISE(fit.effective_parameters(), expected.effective_parameters(), 1e-8 + 1e-15 * offset);
    }
  };
  check(bl::EvidenceRegression(basis, Prior::differences(2)));
  check(bl::Regression(basis));
}

const VectorXd years = VectorXd::LinSpaced(7, 2020, 2026);
const VectorXd growth = vector_of({1.1, 1.8, 5.3, 9.9, 17.2, 25.7, 37.3});

TEST_CASE("The default prior of the highest evidence is free of units and origins") {
  const bl::EvidenceRegression model(Any(bl::Polynomial(2)));
  for (const auto& each : {model, model.with_scale_per_feature()}) {
    const double expected = each.fit(VectorXd(years.array() - 2020), growth).predict_one(7.0).mean();
    CHECK(std::abs(expected - 50.2) < 0.2);
    CHECK_ENTRYWISE(each.fit(years, growth).predict_one(2027.0).mean(), expected, 1e-9);
    CHECK_ENTRYWISE(each.fit(VectorXd(years * 1e6), growth).predict_one(2027e6).mean(), expected, 1e-9);
  }
}

TEST_CASE("The degree of a polynomial is chosen by fractional Bayes factors, in any units") {
  VectorXd expected(3);  // With 5 of the 7 rows for training, each factor is (5 - D) / RSS.
  for (Index degree = 1; degree <= 3; ++degree)
    expected(degree - 1) = static_cast<double>(4 - degree) /
                           bl::MleRegression(Any(bl::Polynomial(degree))).fit(years, growth).residual_sum_of_squares();
  for (const double unit : {1.0, 1e-3}) {
    std::vector<bl::RegressionFit<Any>> fits;
    for (Index degree = 1; degree <= 3; ++degree)
      fits.push_back(bl::Regression(Any(bl::Polynomial(degree))).fit(VectorXd(unit * years), VectorXd(growth / unit)));
    CHECK_ENTRYWISE(bl::model_probabilities(fits), expected / expected.sum(), 1e-9);
    CHECK(bl::summary(fits[0]).find("evidence") == std::string::npos);
  }
  CHECK(expected(1) == expected.maxCoeff());

  // A spline competes on the same terms.
  const VectorXd x = VectorXd::LinSpaced(60, 0, 1);
  const auto chances = [&](const VectorXd& curve) {
    const VectorXd y = curve + 0.05 * tabulated(60, ripple);
    return bl::model_probabilities({bl::Regression(Any(bl::Polynomial(2))).fit(x, y),
                                    bl::Regression(Any(bl::BSpline<>::uniform(0, 1, 15))).fit(x, y)});
  };
  CHECK(chances(5 * x.array().square())(0) > 0.9);
  CHECK(chances((6 * x.array()).sin())(1) > 0.99);
}

TEST_CASE("A feature that no row shows has no say in the scale of the prior") {
  MatrixXd x = MatrixXd::Zero(12, 2);
  x.col(0) = VectorXd::LinSpaced(12, 0, 1);
  const VectorXd y = x.col(0) + tabulated(12, ripple) / 2;
  const bl::Regression model(Any(bl::with_intercept(bl::Linear(2))),
                             Prior::isotropic(bl::StdDev{1}).with_flat_intercept());
  const MatrixXd tiny = 1e-6 * x;
  CHECK_NORMWISE(model.fit(tiny, y).predict_mean(tiny), model.fit(x, y).predict_mean(x), 1e-6);
}

}  // namespace invariance_test
