#include <bayeslin/bayeslin.hpp>
#include <bayeslin/interop/json.hpp>
#include <set>

#include "support/oracle.hpp"
#include "support/reference.hpp"
#include "support/seeded.hpp"

namespace questions_test {

namespace bl = bayeslin;
using Any = bl::AnyBasis<double>;
using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using std::domain_error;
using std::invalid_argument;
using support::LongMatrix;
using support::LongVector;
using support::Seeded;
using support::vector_of;

bl::MleFit<Any> least_squares(const Any& basis, const MatrixXd& x, const VectorXd& y) {
  return bl::MleRegression(basis).fit(x, y);
}

bl::MleFit<Any> the_line(double less = 0) {
  return least_squares(bl::Polynomial(1), VectorXd::LinSpaced(8, 1, 8),
                       vector_of({2.3, 3.8, 6.4, 7.7, 10.3, 11.8, 14.4, 15.7}).array() - less);
}

void check_answer(const bl::PointPrediction<double>& answer, double estimate, double error) {
  CHECK_ENTRYWISE(answer.mean(), estimate, 1e-11);
  CHECK_ENTRYWISE(answer.standard_error(), error, 1e-11);
}

TEST_CASE("a load cell is read backwards, differentiated and integrated", "[reference]") {
  const MatrixXd pontius = support::read_coded(support::reference_file("nist/Pontius.csv"));
  const auto fit = least_squares(bl::Polynomial(2), pontius.col(1), pontius.col(0));
  const auto load = bl::inverse_predict(fit, 1.5, 0, 3e6);
  CHECK_ENTRYWISE(load.value(), 2066533.67171, 1e-11);
  CHECK_ENTRYWISE(load.interval(0.95).lower, 2065941.88603, 1e-11);
  CHECK_ENTRYWISE(load.interval(0.95).upper, 2067125.45272, 1e-11);
  check_answer(bl::derivative(fit, 1.5e6), 7.22576704261e-7, 3.82107719477e-11);
  check_answer(bl::integral(fit, 0, 3e6), 3267839.55075, 97.6955293337);
}

TEST_CASE("a slope on timestamps keeps its digits") {
  const MatrixXd t = 1.7e9 + VectorXd::LinSpaced(10, 0, 540).array();
  const auto fit =
      least_squares(bl::Polynomial(3), t, vector_of({.1, .9, 4.2, 8.8, 16.1, 25.3, 35.7, 49.2, 63.9, 81.1}));
  check_answer(bl::derivative(fit, 1.7e9 + 270), 0.149956698394, 0.00113375481193);
  const VectorXd at = fit.predict_mean(MatrixXd(vector_of({1.7e9, 1.7e9 + 200, 1.7e9 + 400})));
  CHECK_ENTRYWISE(bl::integral(fit, 1.7e9 + 400, 1.7e9).mean(), -(at(0) + 4 * at(1) + at(2)) * 400 / 6,
                  1e-14);  // Simpson's rule.
  CHECK_ENTRYWISE(bl::through(fit, 1.7e9 + 30, 2).predict_one(1.7e9 + 30).mean(), 2, 1e-14);
}

TEST_CASE("the slopes and integrals of every basis are those of its features in long double") {
  using L = long double;
  using Long = bl::AnyBasis<L>;
  Seeded seeded(1);
  std::mt19937_64 engine(1);
  const auto first = [](const Long& basis) { return Long(bl::select_columns(basis, {0}, 2)); };
  const auto second = [](const Long& basis) { return Long(bl::select_columns(basis, {1}, 2)); };
  const auto spline = [](bl::Extension extension) {
    return Long(bl::BSpline<L>(std::vector<L>{0, 0.25, 0.375, 0.75, 1}, 3, extension));
  };
  const LongMatrix x = support::widened(seeded.uniform(60, 2, 0, 1));
  const std::vector<Long> bases{
      first(bl::Polynomial<L>(5)),
      first(bl::Chebyshev<L>(-1, 2, 6)),
      first(bl::Legendre<L>(0, 1, 6)),
      first(bl::Fourier<L>::season(0.7L, 6, 0.1L)),
      first(bl::Sigmoid<L>::grid(0, 1, 5)),
      first(spline(bl::Extension::constant)),
      first(spline(bl::Extension::linear)),
      first(spline(bl::Extension::periodic)),
      first(spline(bl::Extension::polynomial)),
      bl::GaussianRadial<L>(x.topRows(5), 0.3L),
      bl::RandomFourier<L>(2, 6, 0.4L, engine),
      bl::standardize(Long(bl::MultivariatePolynomial<L>(2, 3)), x),
      bl::with_intercept(Long(bl::Linear<L>(2))),
      bl::product(first(spline(bl::Extension::linear)),
                  Long(bl::concat(second(bl::Polynomial<L>(1)), first(bl::Fourier<L>(1, 1))))),
      bl::select_features(first(bl::Polynomial<L>(4)), {1, 4})};
  const LongVector y = support::widened(seeded.normal(60, 1));
  for (const Long& basis : bases) {
    INFO(basis.feature_names().back());
    const auto fit = bl::BayesianRegression(basis, bl::Prior<L>::isotropic(bl::Variance{1}), bl::Variance{1}).fit(x, y);
    const auto features = [&](L t) -> LongVector { return basis(LongMatrix{{t, 0.3L}}).transpose(); };
    for (const L t : {-0.3L, 0.6L, 1.2L}) {
      constexpr L h = 0x1p-16L;
      const LongVector slope =
          (8 * (features(t + h) - features(t - h)) - features(t + 2 * h) + features(t - 2 * h)) / (12 * h);
      const auto found = bl::derivative(fit, LongMatrix{{t, 0.3L}});
      CHECK(std::abs(found.mean()(0) - slope.dot(fit.coefficients())) < 1e-12L);
      CHECK(std::abs(found.std_dev()(0) - bl::contrast(fit, slope).std_dev()) < 1e-11L);
    }
    constexpr Index steps = 3072;  // Boole's rule, with every knot at the end of a panel.
    LongMatrix grid = LongMatrix::Constant(steps + 1, 2, 0.3L);
    LongVector weights(steps + 1);
    for (Index k = 0; k <= steps; ++k) {
      grid(k, 0) = -0.25L + 1.5L * k / steps;
      weights(k) = (k % steps == 0 ? 7 : k % 4 == 0 ? 14 : k % 2 == 0 ? 12 : 32) * 1.5L / steps * 2 / 45;
    }
    const auto expected = bl::contrast(fit, support::oracle::product(basis(grid).transpose(), weights));
    const auto area = bl::integral(fit, -0.25L, 1.25L, LongMatrix{{0, 0.3L}}, 0);
    CHECK(std::abs(area.mean() - expected.mean()) < 1e-14L);
    CHECK(std::abs(area.std_dev() - expected.std_dev()) < 1e-14L);
  }
}

TEST_CASE("what has no slope or no inverse says so") {
  Seeded seeded(2);
  const MatrixXd x = seeded.uniform(30, 1, -1, 1);
  const VectorXd y = x.array().square() + 0.01 * seeded.normal(30, 1).array();
  const auto own = least_squares(bl::FunctionBasis([](double v) { return std::cos(v); }, 1), x, y);
  CHECK_REFUSED(bl::derivative(own, 0.5), invalid_argument, "basis of your own");
  CHECK_ENTRYWISE(bl::difference(own, 0.5, 0).mean(), own.coefficients()(0) * (std::cos(0.5) - 1), 1e-14);
  const auto spline = least_squares(bl::BSpline<>::uniform(-1, 1, 5), x, y);
  CHECK_REFUSED(bl::integral(spline, 0, 2), domain_error, "outside the spline's knots");
  CHECK_REFUSED(bl::derivative(spline, x, 1), invalid_argument, "the inputs are 0 to 0");

  const auto bowl = least_squares(bl::Polynomial(2), x, y);
  CHECK_REFUSED(bl::inverse_predict(bowl, 0.5, -1, 1).value(), domain_error, "several crossings");
  CHECK_REFUSED(bl::inverse_predict(bowl, 5.0, -1, 1).interval(0.9), domain_error, "no crossing");
  const VectorXd w = bowl.coefficients();
  CHECK(bl::inverse_predict(bowl, w(0) - w(1) * w(1) / w(2) / 4 + 1e-10, -1, 1).crossings().size() == 2);
  const auto level = least_squares(bl::Polynomial(1), x, seeded.normal(30, 1));
  const auto vague = bl::inverse_predict(level, level.predict_one(0.1).mean(), -1, 1).interval(0.95);
  CHECK((std::isinf(vague.lower) && std::isinf(vague.upper) && vague.lower < vague.upper));
  const double upper = bl::inverse_predict(the_line(), vector_of({9, 10, 11}), 0, 9).interval(0.9).upper;
  CHECK_ENTRYWISE(the_line().predict_one(upper).weighted(3).interval(0.9).lower, 10, 1e-14);
}

TEST_CASE("supplement by dose is R's anova, with its contrasts", "[reference]") {
  const MatrixXd teeth = support::r_data("ToothGrowth");
  const MatrixXd x = teeth.rightCols(2);
  const bl::Categorical<double> named{"VC", "OJ"};
  const Any supplement = bl::select_columns(named.with_reference(named.level("OJ")), {0}, 2);
  const Any dose = bl::select_columns(bl::Categorical<double>{0.5, 1, 2}, {1}, 2);
  const auto full = least_squares(bl::product(supplement, dose), x, teeth.col(0));
  const bl::FTest test = bl::f_test(least_squares(bl::concat(supplement, dose), x, teeth.col(0)), full);
  CHECK_ENTRYWISE(test.statistic, support::r_values("anova_nested", "F"), 1e-11);
  CHECK_ENTRYWISE(test.p_value, support::r_values("anova_nested", "p"), 1e-10);
  CHECK(full.basis().feature_names({"supp", "dose"})[5] == "supp[VC]:dose[2]");
  const auto check = [](const bl::PointPrediction<double>& answer, const char* name) {
    const VectorXd r = support::r_values(name, "c");
    check_answer(answer, r(0), r(1));
    CHECK_ENTRYWISE(answer.interval(0.95).upper, r(5), 1e-11);
  };
  check(bl::difference(full, vector_of({0, 2}), vector_of({1, 2})), "VC_minus_OJ_at_dose_2");
  check(bl::contrast(full, vector_of({0, 1, 0, 1 / 3.0, 0, 1 / 3.0})), "VC_minus_OJ_averaged");
  check(bl::contrast(full, vector_of({0, 0, -1, -0.5, 1, 0.5})), "dose_2_minus_1_averaged");
  CHECK_REFUSED(full.predict_one(vector_of({2, 1})), domain_error, "the level 2 is none of 1 (OJ), 0 (VC)");
  CHECK_REFUSED(bl::derivative(full, x), invalid_argument, "Categorical");
  CHECK_REFUSED(bl::f_test(full, full), domain_error, "not nested");
  CHECK(nlohmann::json(full).get<bl::MleFit<Any>>().predict(x).variance() == full.predict(x).variance());
}

TEST_CASE("a line through a point, and one with no negative coefficient") {
  const auto held = bl::through(the_line(), 1, 2);
  CHECK_ENTRYWISE(held.coefficients()(1), 2.00142857143, 1e-11);
  CHECK_ENTRYWISE(held.standard_errors()(1), 0.0278427487668, 1e-11);
  CHECK(held.degrees_of_freedom() == 7);
  CHECK(bl::through(held, 1, 2).degrees_of_freedom() == 7);
  CHECK(bl::with_slope(held, 0, 2).standard_errors().isZero(1e-30));
  CHECK(bl::f_test(held, the_line()).numerator_dof == 1);
  CHECK_REFUSED(bl::through(held, 1, 3), domain_error, "contradicts");
  CHECK(bl::summary(nlohmann::json(held).get<bl::ConstrainedFit<Any>>()) == bl::summary(held));

  const auto positive = bl::nonnegative(the_line(1));
  CHECK(positive.coefficients()(0) == 0);
  CHECK_ENTRYWISE(positive.coefficients()(1), 1.82647058824, 1e-11);
  CHECK(nlohmann::json(positive).get<bl::BoundedFit<Any>>().coefficients() == positive.coefficients());
  CHECK_REFUSED(bl::at_least(the_line(), MatrixXd{{1, 1}, {-1, -1}}, vector_of({1, 0})), domain_error,
                "no coefficients satisfy");
}

TEST_CASE("constrained fits are the best of every set of binding constraints") {
  using support::oracle::product;
  Seeded seeded(3);
  for (int run = 0; run < 30; ++run) {
    const support::Observations data = seeded.observations(12, 4);
    const MatrixXd a = seeded.integers(6, 4, 9);
    const VectorXd b = a * seeded.normal(4, 1) - seeded.uniform(6, 1, 0, 1);
    const support::oracle::Regression problem{support::widened(data.x), support::widened(data.y), LongVector::Ones(12)};
    const support::oracle::Gaussian free = problem.least_squares();
    const auto fit = least_squares(bl::Linear(4), data.x, data.y);
    LongVector best = free.mean;
    long double least = 1e300L;
    for (unsigned set = 0; set < 64; ++set) {
      std::vector<Index> rows;
      for (Index i = 0; i < 6; ++i) {
        if (((set >> i) & 1U) != 0) rows.push_back(i);
      }
      if (rows.size() > 4) continue;
      const MatrixXd own = a(rows, Eigen::seqN(0, 4));
      const VectorXd values = b(rows);
      const LongMatrix cross = product(free.covariance, support::widened(own).transpose());
      const LongMatrix gain = product(cross, support::oracle::Inverse(product(support::widened(own), cross)).matrix);
      const LongVector w =
          free.mean + product(gain, support::widened(values) - product(support::widened(own), free.mean));
      const long double rss = problem.residual_sum_of_squares(w);
      if (set == 5)
        CHECK_NORMWISE(bl::constrained(fit, own, values).covariance(),
                       LongMatrix((free.covariance - product(gain, cross.transpose())) * rss / 10), 1e-13);
      if (rss < least && (product(support::widened(a), w) - support::widened(b)).minCoeff() > -1e-12L)
        std::tie(best, least) = std::pair(w, rss);
    }
    CHECK_NORMWISE(bl::at_least(fit, a, b).coefficients(), best, 1e-13);
  }
}

TEST_CASE("a monotone spline never turns back") {
  Seeded seeded(4);
  const MatrixXd x = seeded.uniform(80, 1, 0, 1);
  const VectorXd y = (20 * x.array() - 10).tanh() + 0.2 * seeded.normal(80, 1).array();
  const MatrixXd grid = VectorXd::LinSpaced(200, 0, 1);
  const Any spline = bl::BSpline<>::uniform(0, 1, 15);
  for (const Any& basis : {spline, Any(bl::concat(Any(bl::Polynomial(0)), spline))}) {
    const auto fit = bl::Regression(basis).fit(x, y);
    const auto steps = [&](const VectorXd& curve) -> VectorXd { return curve.tail(199) - curve.head(199); };
    CHECK(steps(fit.predict_mean(grid)).minCoeff() < -1e-3);
    CHECK(steps(bl::monotone(fit).predict_mean(grid)).minCoeff() > -1e-14);
    CHECK(steps(bl::monotone(fit, bl::Trend::falling).predict_mean(grid)).maxCoeff() < 1e-14);
    CHECK((bl::monotone(fit).predict_mean(x) - y).norm() < 0.25 * std::sqrt(80));
  }
  CHECK_REFUSED(bl::monotone(the_line()), invalid_argument, "no BSpline");
}

TEST_CASE("a product gives a curve for each level, and a smooth surface") {
  Seeded seeded(5);
  MatrixXd x(300, 2);
  x << 1.7e9 + 1e3 * seeded.uniform(300, 1, 0, 1).array(), seeded.integers(300, 1, 1).array() + 1;
  const VectorXd y = seeded.normal(300, 1);
  const Any cubic = bl::select_columns(bl::Polynomial(3), {0}, 2);
  const VectorXd weights = (x.col(1).array() == x(0, 1)).cast<double>();
  for (const auto& levels : {bl::Categorical<double>(3), bl::Categorical<double>(3).all_levels()}) {
    const Any level = bl::select_columns(levels, {1}, 2);
    for (const Any& basis : {Any(bl::product(level, cubic)), Any(bl::product(cubic, level))}) {
      CHECK_ENTRYWISE(least_squares(basis, x, y).predict_one(x.row(0)).mean(),
                      bl::MleRegression(cubic).fit(x, y, weights).predict_one(x.row(0)).mean(), 1e-12);
    }
  }

  const MatrixXd plane = seeded.uniform(300, 2, 0, 1);
  const auto spline = [](Index k) { return Any(bl::select_columns(bl::BSpline<>::uniform(0, 1, 7), {k}, 2)); };
  const bl::Regression surface(Any(bl::product(spline(0), spline(1))));
  const VectorXd twist = plane.col(0).cwiseProduct(plane.col(1));
  const VectorXd hill = (3 * plane.col(0)).array().sin() * (4 * plane.col(1)).array().cos();
  CHECK(surface.fit(plane, twist + 0.1 * y).degrees_of_freedom() == 296);  // 1, a, b and a b are free.
  CHECK(surface.fit(plane, twist + 0.1 * y).effective_parameters() < 8);
  CHECK((surface.fit(plane, hill + 0.1 * y).predict_mean(plane) - hill).norm() < 0.04 * std::sqrt(300));
}

TEST_CASE("dependent features are found, and can be left out") {
  Seeded seeded(6);
  MatrixXd x = seeded.normal(200, 4);
  x.col(1) = x.col(0).array() + 273.15;
  x.col(3) = seeded.integers(200, 1, 70).array() + 70;
  const Any basis = bl::concat(Any(bl::select_columns(bl::with_intercept(bl::Linear(3)), {0, 1, 2}, 4)),
                               Any(bl::select_columns(bl::Categorical<double>(141), {3}, 4)));
  const VectorXd y = seeded.normal(200, 1);
  const bl::Regression model(basis);
  const std::vector<Index> dependent = model.dependent_features(model.statistics(x, y));
  std::vector<Index> kept;
  for (Index j = 0; j < basis.size(); ++j) {
    if (std::count(dependent.begin(), dependent.end(), j) == 0) kept.push_back(j);
  }
  CHECK(dependent[0] == 2);
  const MatrixXd design = basis(x)(Eigen::seqN(0, 200), kept);
  const auto fit = least_squares(bl::select_features(basis, kept), x, y);
  CHECK_NORMWISE(fit.coefficients(), least_squares(bl::Linear(design.cols()), design, y).coefficients(), 1e-13);
  const std::set<double> levels(x.col(3).begin(), x.col(3).end());
  CHECK(kept.size() == levels.size() + 2);
}

}  // namespace questions_test
