// Ordinary data on which a learned noise could collapse, or stop at the wrong maximum.
#include <bayeslin/bayeslin.hpp>
#include <bayeslin/interop/json.hpp>
#include <set>
#include <sstream>

#include "support/oracle.hpp"
#include "support/reference.hpp"
#include "support/ripple.hpp"
#include "support/seeded.hpp"

namespace collapse_test {

namespace bl = bayeslin;
using Any = bl::AnyBasis<double>;
using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using support::ripple;
using support::tabulated;
using Model = bl::Regression<Any>;
using std::domain_error;
using support::vector_of;

Any on(const Any& basis, Index column) { return bl::select_columns(basis, {column}, 2); }

MatrixXd beside(const VectorXd& a, const VectorXd& b) { return (MatrixXd(a.size(), 2) << a, b).finished(); }

template <class Fit>
double width_of(const Fit& fit, Index coefficient) {
  const auto [lower, upper] = fit.coefficient_intervals(0.95);
  return upper(coefficient) - lower(coefficient);
}

/// The fit is sound, and is the same once it has been saved.
void check_sound(const bl::RegressionFit<Any>& fit, const MatrixXd& x, const VectorXd& y) {
  CHECK(fit.converged());
  const auto [lower, upper] = fit.predict(x).interval(0.95);
  CHECK((lower.allFinite() && upper.allFinite() && fit.standard_errors().allFinite()));
  CHECK_NORMWISE(fit.covariance().diagonal().cwiseSqrt(), fit.standard_errors(), 1e-12);
  const auto loaded = nlohmann::json::parse(nlohmann::json(fit).dump()).get<bl::RegressionFit<Any>>();
  CHECK_NORMWISE(loaded.predict(x).interval(0.95).upper, upper, 1e-9);
  CHECK_NORMWISE(loaded.coefficient_intervals(0.95).upper, fit.coefficient_intervals(0.95).upper, 1e-9);
  CHECK_NORMWISE(bl::diagnose(loaded, x, y).leverages(), bl::diagnose(fit, x, y).leverages(), 1e-9);
}

const Model series = Model(bl::Polynomial(0)).with_noise(bl::SerialNoise(0));
const Model robust_line = Model(bl::Polynomial(1)).with_noise(bl::StudentNoise());
const Model robust_level = Model(bl::Polynomial(0)).with_noise(bl::StudentNoise());

TEST_CASE("Rows of a series that come twice are counted once") {
  const VectorXd t = tabulated(33, [](double i) { return std::fmod(i, 30) + 1; });
  const VectorXd y =
      t.unaryExpr([](double at) { return std::round(100 * (std::sin(at / 4) + 0.5 * std::sin(at * at))) / 100; });
  const auto fit = series.fit(t, y);
  const auto once = series.fit(t.head(30), y.head(30));
  CHECK(std::abs(fit.noise_parameters().at("white sd") - 0.34) < 0.03);
  CHECK(fit.noise_parameters().at("repeated rows") == 3);
  CHECK_ENTRYWISE(fit.predict_one(31.0).scale(), once.predict_one(31.0).scale(), 1e-5);
  check_sound(fit, t, y);
}

TEST_CASE("A reading that is held, or copied a moment later, is counted once") {
  const VectorXd input = tabulated(20, [](double i) { return std::sin(2.4 * i); });
  const VectorXd y = input + tabulated(20, ripple);
  const Model model = Model(bl::with_intercept(bl::Linear(2))).with_noise(bl::SerialNoise(1));
  const auto once = model.fit(beside(input, VectorXd::LinSpaced(20, 0, 19)), y);
  for (const double later : {0.25, 1e-9}) {
    const auto held = [](const VectorXd& values) { return VectorXd(values.transpose().replicate(3, 1).reshaped()); };
    const MatrixXd x =
        beside(held(input), tabulated(60, [&](double i) { return std::floor(i / 3) + std::fmod(i, 3) * later; }));
    const auto fit = model.fit(x, held(y));
    CHECK(fit.noise_parameters().at("repeated rows") == 40);
    CHECK_ENTRYWISE(fit.standard_errors(), once.standard_errors(), 0.02);
    check_sound(fit, x, held(y));
  }
  const VectorXd time = VectorXd::LinSpaced(60, 0, 59);
  const VectorXd run = (time / 3).array().floor();
  const VectorXd on_or_off = (run.unaryExpr([](double k) { return ripple(3 * k); }).array() > 0).cast<double>();
  const VectorXd reading = on_or_off + run.unaryExpr([](double k) { return ripple(k); });
  CHECK(model.fit(beside(on_or_off, time), reading).noise_parameters().at("repeated rows") == 40);
  const VectorXd rain = tabulated(60, ripple).cwiseMax(0);
  CHECK(model.fit(beside(rain, time), VectorXd(rain.cwiseProduct((time.array().sin() + 2).matrix())))
            .noise_parameters()
            .count("repeated rows") == 0);
  // Dry days are no copies of each other, and nor are the readings of a slow series that is rounded.
  const MatrixXd x = beside(tabulated(60, [](double i) { return std::floor(i / 3); }), VectorXd::LinSpaced(60, 0, 59));
  for (const VectorXd& other : {VectorXd(tabulated(60, ripple).cwiseMax(0)),
                                tabulated(60, [](double i) { return std::round(4 * std::sin(i / 9)); })})
    CHECK(Model(on(bl::Polynomial(1), 0))
              .with_noise(bl::SerialNoise(1))
              .fit(x, other)
              .noise_parameters()
              .count("repeated rows") == 0);
}

TEST_CASE("A held reading to which the logger adds a little noise still counts about once") {
  const VectorXd input = tabulated(30, [](double i) { return std::sin(2.4 * i); });
  const VectorXd y = input + support::Seeded(3).normal(30, 1);
  const auto held = [](const VectorXd& values) { return VectorXd(values.transpose().replicate(8, 1).reshaped()); };
  const MatrixXd x = beside(held(input), VectorXd::LinSpaced(240, 0, 239));
  const VectorXd jittered = held(y) + 0.05 * tabulated(240, ripple);
  const auto fit = Model(on(bl::Polynomial(1), 0)).with_noise(bl::SerialNoise(1)).fit(x, jittered);
  const double once = bl::Regression(bl::Polynomial(1)).fit(input, y).standard_errors()(1);
  CHECK(fit.standard_errors()(1) > 0.95 * once);
  CHECK(fit.standard_errors()(1) < 1.5 * once);
  check_sound(fit, x, jittered);
}

TEST_CASE("A cluster of bad inputs a few standard deviations out does not hide a weak slope") {
  int held = 0;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    support::Seeded seeded(seed);
    VectorXd x = seeded.normal(100, 1);
    VectorXd y = seeded.normal(100, 1);
    y.tail(80) += 0.3 * x.tail(80);
    x.head(20).array() += 6;
    const auto [lower, upper] = robust_line.fit(x, y).coefficient_intervals(0.95);
    held += lower(1) < 0.3 && 0.3 < upper(1) ? 1 : 0;
  }
  CHECK(held >= 17);
}

TEST_CASE("Blunders that a line bends to are doubted, though no gap parts their inputs from the rest") {
  for (const auto& [place, miss] : {std::pair{4.5, 4.5}, {2.0, 6.0}, {0.0, 5.0}}) {
    CAPTURE(place);
    int held = 0;
    for (std::uint64_t seed = 0; seed < 12; ++seed) {
      support::Seeded seeded(seed);
      VectorXd x = seeded.normal(100, 1);
      VectorXd y = seeded.normal(100, 1);
      x.head(20).array() += place;
      y.head(20).array() += miss;
      const auto [lower, upper] = robust_line.fit(x, y).coefficient_intervals(0.95);
      const Index j = place > 0 ? 1 : 0;
      held += lower(j) < 0 && 0 < upper(j) ? 1 : 0;
    }
    CHECK(held >= 10);
  }
}

TEST_CASE("Pairs about means of their own say nothing of which of the two is the noisier") {
  const MatrixXd x = beside(tabulated(80, [](double i) { return std::fmod(i, 2); }),
                            tabulated(80, [](double i) { return std::floor(i / 2); }));
  const VectorXd y = 1e3 * x.col(1).unaryExpr([](double k) { return ripple(5 * k); }) + tabulated(80, ripple);
  const bl::VaryingNoise growing(on(bl::Polynomial(1), 0));
  const Model line(on(bl::Polynomial(1), 0));
  for (const Model& paired :
       {line.with_noise(bl::GroupedNoise(1)), Model(bl::concat(line.basis(), on(bl::Categorical<double>(40), 1)))}) {
    const auto fit = paired.with_noise(growing).fit(x, y);
    const auto [lower, upper] = fit.predict_one({2.0, 7.0}).interval(0.95);
    CHECK(upper - lower > 1.6 * 3.92 * paired.fit(x, y).predict_one({2.0, 7.0}).scale());
    check_sound(fit, x, y);
  }
}

TEST_CASE("Counts that tie by chance are not copies, and of true copies the heaviest is kept") {
  const VectorXd t = tabulated(100, [](double i) { return std::floor(i / 10); });
  const VectorXd counts = tabulated(100, [](double i) { return std::fmod(i, 10) == 3 ? 1 : 0; });
  CHECK_ENTRYWISE(series.fit(t, counts).coefficients()(0), 0.1, 1e-6);

  const VectorXd pairs = tabulated(16, [](double i) { return std::floor(i / 2); });
  const VectorXd y = pairs.unaryExpr(&ripple);
  const auto weighing = [&](Index row) {
    return series.fit(pairs, y, VectorXd(VectorXd::Ones(16) + 99 * VectorXd::Unit(16, row))).standard_errors();
  };
  CHECK_ENTRYWISE(weighing(0), weighing(1), 1e-4);
}

TEST_CASE("A series that is nearly exact has an answer") {
  const VectorXd t = VectorXd::LinSpaced(30, 0, 29);
  for (const double noise : {1e-8, 1e-11, 1e-13, 1e-14, 1e-15, 0.0}) {
    for (const Index degree : {0, 1}) {
      CAPTURE(noise, degree);
      const VectorXd y = t + noise * tabulated(30, ripple);
      const auto fit = Model(bl::Polynomial(degree)).with_noise(bl::SerialNoise(0)).fit(t, y);
      const auto [lower, upper] = fit.predict_one(30.0).interval(0.99);
      CHECK((fit.converged() && lower < 30 + 1e-13 && upper > 30 - 1e-13 &&
             upper - lower < (degree == 0 ? 8 : 10 * noise + 1e-13)));
    }
  }
}

TEST_CASE("The time scale is that within bursts, however far apart they are") {
  VectorXd y = std::sqrt(2.0) * tabulated(500, ripple);
  for (Index i = 0; i < 500; ++i) y(i) += i % 50 == 0 ? 0 : 0.9 * y(i - 1);
  for (const double apart : {8.64e4, 8.64e6, 1e10}) {
    const VectorXd t = tabulated(500, [&](double i) { return apart * std::floor(i / 50) + std::fmod(i, 50); });
    CHECK_ENTRYWISE(series.fit(t, y).noise_parameters().at("time scale"), 7.43, 0.02);  // By REML.
  }
  VectorXd stamps = tabulated(500, [](double i) { return 1.7e9 + i; });
  const auto expected = series.fit(stamps.tail(499), y.tail(499));
  stamps(0) = 0;
  CHECK_ENTRYWISE(series.fit(stamps, y).noise_parameters().at("time scale"),
                  expected.noise_parameters().at("time scale"), 0.1);
  CHECK_ENTRYWISE(series.fit(stamps, y).predict_one(1.7e9 + 503).scale(), expected.predict_one(1.7e9 + 503).scale(),
                  0.05);
}

TEST_CASE("A fifth of the rows may be bad, at any distance") {
  for (const Index bad : {3, 10}) {
    for (const double place : {50.0, 100.0, 1e4, 1e12}) {
      CAPTURE(bad, place);
      const VectorXd x = tabulated(40 + bad, [&](double i) { return i < 40 ? i : place + i - 40; });
      const VectorXd y = tabulated(40 + bad, [](double i) { return i < 40 ? i + ripple(i) : 0; });
      const auto fit = robust_line.fit(x, y);
      CHECK(std::abs(fit.coefficients()(1) - 1) < 0.02);
      check_sound(fit, x, y);
    }
  }
}

TEST_CASE("Blunders that a wrong line would explain do not pass for a sure answer") {
  for (const Index bad : {1, 5, 20}) {
    for (const double slope : {0.0, 0.2, 0.4, 1.0, 3.0}) {
      CAPTURE(bad, slope);
      VectorXd x = tabulated(100, [](double i) { return 1.4 * std::sin(2.4 * i); });
      const VectorXd y = slope * x + 1.4 * tabulated(100, ripple);
      const auto clean = robust_line.fit(x.tail(100 - bad), y.tail(100 - bad));
      x.head(bad).array() += 1e4;
      const auto fit = robust_line.fit(x, y);
      const auto [lower, upper] = fit.coefficient_intervals(0.95);
      CHECK((lower(1) < clean.coefficients()(1) && clean.coefficients()(1) < upper(1)));
      std::mt19937_64 engine(1);
      const Eigen::ArrayXd draws = fit.sample_coefficients(engine, 1000).col(1).array() - fit.coefficients()(1);
      CHECK_ENTRYWISE(std::sqrt(draws.square().mean()), fit.standard_errors()(1), 0.1);
      CHECK(width_of(fit, 1) > 0.9 * width_of(clean, 1));
      if (slope >= 1) {  // The other rows leave no doubt.
        CHECK(std::abs(fit.coefficients()(1) - clean.coefficients()(1)) < clean.standard_errors()(1));
        CHECK(width_of(fit, 1) < 2 * width_of(clean, 1));
      }
      check_sound(fit, x, y);
    }
  }
  const VectorXd x = VectorXd::LinSpaced(100, 0, 1);
  VectorXd y = x + 1.4 * tabulated(100, ripple);
  y.tail(20).array() += 10;
  CHECK(robust_line.fit(x, y).coefficient_intervals(0.95).lower(1) < 1);
}

TEST_CASE("A far row is trusted only if the others foretell it") {
  VectorXd x = tabulated(20, [](double i) { return 1.4 * std::sin(2.4 * i); });
  VectorXd y = 0.3 * x + 1.4 * tabulated(20, ripple);
  x(0) = y(0) = -999;
  const auto [lower, upper] = robust_line.fit(x, y).coefficient_intervals(0.95);
  CHECK((lower(1) < 0.3 && 0.3 < upper(1)));
  y = 50 * x + 1.4 * tabulated(20, ripple);
  CHECK(width_of(robust_line.fit(x, y), 1) < 0.01);
}

TEST_CASE("Zeros among amounts are refused, and those among counts are not") {
  const VectorXd x = VectorXd::LinSpaced(40, 0, 39);
  const VectorXd amounts =
      tabulated(40, [](double i) { return std::fmod(7 * i, 40) < 21 ? 0 : std::exp(1.4 * ripple(i)); });
  CHECK_REFUSED(robust_line.fit(x, amounts), domain_error, "21 of the 40 rows are ties, with y = 0");
  const VectorXd hinge = (x.array() / 20 - 1 + 0.28 * tabulated(40, ripple).array()).max(0);
  CHECK_REFUSED(Model(bl::Polynomial(1)).with_noise(bl::VaryingNoise()).fit(x, hinge), domain_error, "are ties");
  const VectorXd counts = tabulated(30, [](double i) { return i == 15 ? 2 : std::fmod(i, 5) == 2 ? 1 : 0; });
  for (const VectorXd& y : {counts, VectorXd(counts.array().log1p())}) {
    const auto fit = robust_line.fit(x.head(30), y);
    CHECK(fit.noise_parameters().at("scale") > y(2) / 5);
    CHECK(fit.predict_one(15.0).interval(0.95).upper > y(2) / 2);
  }
}

TEST_CASE("One far input does not make a varying noise collapse") {
  for (const double far : {1e3, 5e3, 1e6}) {
    for (const double sign : {1.0, -1.0}) {
      const VectorXd x = tabulated(21, [&](double i) { return i < 20 ? i : sign * far; });
      for (const bl::VaryingNoise& noise : {bl::VaryingNoise(bl::Polynomial(1)), bl::VaryingNoise()}) {
        CAPTURE(far, sign);
        const auto fit = Model(bl::Polynomial(1)).with_noise(noise).fit(x, VectorXd(x + 1.4 * tabulated(21, ripple)));
        CHECK(fit.noise_parameters().at("least sd") > 0.3);
        CHECK(std::abs(fit.coefficients()(1) - 1) < 3 * fit.standard_errors()(1));
      }
    }
  }
}

TEST_CASE("The dinosaurs do not set the slope of brain on body", "[reference]") {
  const MatrixXd animals = support::r_data("Animals").rightCols(2).array().log();
  CHECK(std::abs(robust_line.fit(animals.col(0), animals.col(1)).coefficients()(1) - 0.76) < 0.02);
}

TEST_CASE("Ties and fill values do not set the scale of Student noise") {
  const VectorXd x = VectorXd::LinSpaced(100, 0, 99);
  const VectorXd readings = tabulated(100, [](double i) { return std::round(20 + 0.55 * ripple(i)); });
  for (const VectorXd& y : {readings, VectorXd(readings / 10), VectorXd(readings + 10 * x)}) {
    const auto fit = robust_line.fit(x, y);
    const double step = y(1) < 3 ? 0.1 : 1;
    CHECK((fit.noise_parameters().at("scale") > 0.2 * step && fit.noise_parameters().at("scale") < 0.6 * step));
    check_sound(fit, x, y);
  }
  VectorXd counts = VectorXd::Zero(20);
  counts.tail(7) << 1, 1, 2, 3, 1, 5, 2;
  CHECK(robust_level.fit(x.head(20), counts).predict_one(0.0).interval(0.95).upper > 1);
  counts.tail(7) << 31.7, 250.123, 77.9, 41.05, 120.4, 98.77, 63.31;
  CHECK_REFUSED(robust_level.fit(x.head(20), counts), domain_error, "13 of the 20 rows are ties, with y = 0");

  for (const double fill : {1e30, 9.96921e36, -1e90}) {
    VectorXd y = x.head(30) + tabulated(30, ripple);
    y(7) = fill;
    CHECK_ENTRYWISE(robust_line.fit(x.head(30), y).noise_parameters().at("scale"), 0.60, 0.02);
    y(7) = -1e150;
    CHECK_REFUSED(robust_line.fit(x.head(30), y), domain_error, "row 7 misses the others' curve");
  }
}

TEST_CASE("A level with one row has the tails of Student noise") {
  support::Seeded seeded(1);
  const VectorXd g = tabulated(201, [](double i) { return i == 200 ? 1 : 0; });
  const VectorXd y = tabulated(201, [&](double /*i*/) { return seeded.student(3); });
  const auto fit = Model(bl::Categorical<double>(2)).with_noise(bl::StudentNoise(3)).fit(g, y);
  CHECK(fit.coefficient_degrees_of_freedom()(0) > 100);
  CHECK_ENTRYWISE(width_of(fit, 1), 2 * 3.182, 0.25);
}

bl::RegressionFit<Any> by_level(const VectorXd& g, const VectorXd& y) {
  const bl::Categorical<double> levels(static_cast<Index>(g.maxCoeff()) + 1);
  return Model(levels).with_noise(bl::VaryingNoise(levels)).fit(g, y);
}

TEST_CASE("The spread of a level with one row is in doubt, and not 0") {
  const VectorXd g = tabulated(13, [](double i) { return std::floor(i / 6); });
  const VectorXd y = vector_of({10.1, 9.8, 10.2, 9.9, 10, 10.3, 12, 14.2, 9.8, 13.1, 10.9, 12.3, 15});
  const auto fit = by_level(g, y);
  CHECK(fit.standard_errors()(2) > 1.2);
  CHECK_ENTRYWISE(fit.standard_errors()(0), 0.0764, 0.2);
  check_sound(fit, g, y);

  VectorXd tied = y;
  tied.head(6).setConstant(10);
  CHECK(by_level(g, tied).standard_errors()(0) > 0.01);
  CHECK_REFUSED(by_level(g, VectorXd(tied.array().log())), domain_error, "row 0 and those like it are ties");
}

TEST_CASE("A spread by more inputs than there are rows does not collapse") {
  support::Seeded seeded(2);
  const MatrixXd x = seeded.normal(230, 200);
  const VectorXd y = x.leftCols(5).rowwise().sum() + seeded.normal(230, 1);
  const Model model(bl::with_intercept(bl::Linear(200)), bl::Prior<double>::standardized());
  const auto fit = model.with_noise(bl::VaryingNoise()).fit(x.topRows(30), y.head(30));
  const auto [lower, upper] = fit.predict(x.bottomRows(200)).interval(0.95);
  CHECK((lower.array() < y.tail(200).array() && y.tail(200).array() < upper.array()).count() > 176);
}

TEST_CASE("A spread by all fifteen inputs of UScrime predicts about as well as even noise", "[reference]") {
  const MatrixXd states = support::r_data("UScrime");
  const MatrixXd x = states.leftCols(15);
  const VectorXd y = states.col(15);
  const Model even(bl::with_intercept(bl::Linear(15)));
  const auto cross_validated = [&](const Model& model) {
    double inside = 0;
    double score = 0;
    for (Index fold = 0; fold < 10; ++fold) {
      const VectorXd weights = tabulated(47, [&](double i) { return static_cast<Index>(i) % 10 == fold ? 0 : 1; });
      const auto [lower, upper] = model.fit(x, y, weights).predict(x).interval(0.95);
      for (Index i = fold; i < 47; i += 10) {
        const double miss = std::max({lower(i) - y(i), y(i) - upper(i), 0.0});
        inside += miss == 0 ? 1.0 / 47 : 0;
        score += upper(i) - lower(i) + 40 * miss;
      }
    }
    return std::pair(inside, score);
  };
  for (const bl::VaryingNoise& noise : {bl::VaryingNoise(bl::Linear(15)), bl::VaryingNoise()}) {
    const auto [inside, score] = cross_validated(even.with_noise(noise));
    CHECK(inside >= 0.88);
    CHECK(score < 1.25 * cross_validated(even).second);
  }
}

TEST_CASE("A spread that follows the fitted value finds a noise in proportion, from any origin of y") {
  support::Seeded seeded(3);
  const VectorXd x = (0.5 * seeded.normal(2000, 1)).array().exp();
  const VectorXd y = x.array() * (1 + 0.1 * seeded.normal(2000, 1).array());
  const Model model = Model(bl::Polynomial(1)).with_noise(bl::VaryingNoise());
  const auto fit = model.fit(x, y);
  const VectorXd at = vector_of({0.6, 1, 2, 3});
  CHECK_ENTRYWISE(fit.predict(at).scale(), 0.1 * at, 0.15);
  CHECK_ENTRYWISE(model.fit(x, VectorXd(1e6 - y.array())).predict(at).scale(), fit.predict(at).scale(), 2e-3);
  check_sound(fit, x, y);
  std::ostringstream advice;
  advice << bl::diagnose(Model(bl::Polynomial(1)).fit(x, y), x, y);
  CHECK(advice.str().find("with_noise(VaryingNoise())") != std::string::npos);
  check_sound(Model(bl::Polynomial(0)).with_noise(bl::VaryingNoise()).fit(x, y), x, y);
}

TEST_CASE("An effect between four groups has the t test on their means, and draws to match") {
  const MatrixXd x = beside(tabulated(20, [](double i) { return std::floor(i / 10); }),
                            tabulated(20, [](double i) { return std::floor(i / 5); }));
  const VectorXd y = tabulated(
      20, [](double i) { return 10 + 2 * std::floor(i / 5) + std::floor(i / 10) + 0.1 * (std::fmod(i, 5) - 2); });
  const auto fit = Model(on(bl::Polynomial(1), 0)).with_noise(bl::GroupedNoise(1)).fit(x, y);
  CHECK_ENTRYWISE(width_of(fit, 1), 12.17, 0.1);
  CHECK_ENTRYWISE(fit.coefficient_degrees_of_freedom()(1), 2, 0.1);
  CHECK_ENTRYWISE(bl::contrast(fit, vector_of({0, 1})).interval(0.95).upper, fit.coefficient_intervals(0.95).upper(1),
                  1e-12);
  const auto predictions = fit.predict(MatrixXd{{0, 0}, {0, 9}});
  CHECK(predictions[0].degrees_of_freedom() > 14);
  CHECK((predictions[1].degrees_of_freedom() < 2.5 && predictions.degrees_of_freedom() < 2.5));
  CHECK(bl::summary(fit).find(" df ") != std::string::npos);
  std::mt19937_64 engine(1);
  const VectorXd draws = fit.sample_coefficients(engine, 20000).col(1);
  CHECK_ENTRYWISE(((draws.array() - 5).abs() > width_of(fit, 1) / 2).cast<double>().mean(), 0.05, 0.15);
  check_sound(fit, x, y);
}

TEST_CASE("Three rows against twelve have Welch's interval") {
  const VectorXd g = tabulated(15, [](double i) { return i < 12 ? 0 : 1; });
  const VectorXd y = vector_of({9.8, 10.1, 10, 9.9, 10.2, 10, 9.8, 10.1, 10, 9.9, 10.2, 10, 11, 13, 15});
  CHECK_ENTRYWISE(width_of(by_level(g, y), 1), 9.92, 0.15);
}

TEST_CASE("Groups whose rows repeat each other are refused, and those that nearly do have the right spread") {
  const VectorXd g = tabulated(200, [](double i) { return std::floor(i / 10) + 1; });
  const Model model = Model(bl::Polynomial(0)).with_noise(bl::GroupedNoise(0));
  CHECK_REFUSED(model.fit(g, g), domain_error, "no noise within groups");
  const auto fit = model.fit(g, VectorXd(g + 1e-6 * tabulated(200, ripple)));
  CHECK_ENTRYWISE(fit.noise_parameters().at("between sd"), 5.92, 0.01);
  CHECK_ENTRYWISE(fit.standard_errors()(0), 1.32, 0.01);
}

TEST_CASE("diagnose depends on no origin of y and on no label") {
  const VectorXd u = tabulated(200, [](double i) { return i / 50 - 2; });
  const VectorXd g = tabulated(200, [](double i) { return std::floor(std::sqrt(std::fmod(37 * i, 200))); });
  const VectorXd y =
      u.array() + u.array().square() + (3 * g.array().square()).cos() + 0.3 * tabulated(200, ripple).array();
  const VectorXd renamed = (7 * g.array()).sin();
  const Any line = on(bl::Polynomial(1), 0);
  const auto examined = [&](int kind, const VectorXd& labels, double origin) {
    const std::set<double> distinct(labels.begin(), labels.end());
    const Any levels = on(bl::Categorical<double>(std::vector<double>(distinct.begin(), distinct.end())), 1);
    const Model model = kind == 0 ? Model(line).with_noise(bl::GroupedNoise(1)) : Model(bl::concat(line, levels));
    const VectorXd target = y.array() + origin;
    return bl::diagnose(model.fit(beside(u, labels), target), beside(u, labels), target);
  };
  for (const int kind : {0, 1}) {
    const auto expected = examined(kind, g, 0);
    const auto found = examined(kind, renamed, 100);
    CHECK(expected.missed_curve().p_value < 1e-70);
    CHECK_ENTRYWISE(found.missed_curve().statistic, expected.missed_curve().statistic, 1e-6);
    CHECK_ENTRYWISE(found.uneven_variance().p_value, expected.uneven_variance().p_value, 1e-4);
    CHECK(found.warnings() == expected.warnings());
  }
  const VectorXd bowl = u.cwiseAbs2();
  CHECK(bl::diagnose(Model(bl::Polynomial(1)).fit(u, bowl), u, bowl).warnings().at(0).find(" 100% ") !=
        std::string::npos);
}

}  // namespace collapse_test
