// A varying noise where few rows show each spread.
#include <sstream>
#include "noise/awkward.hpp"

namespace awkward {

bl::RegressionFit<Any> by_level(const VectorXd& g, const VectorXd& y) {
  const bl::Categorical<double> levels(static_cast<Index>(g.maxCoeff()) + 1);
  return Model(levels).with_noise(bl::VaryingNoise(levels)).fit(g, y);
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

TEST_CASE("Two quiet rows, whose spread is hardly known, do not give their heavy tails to the total of 32") {
  const VectorXd g = tabulated(32, [](double i) { return i < 30 ? 0.0 : 1.0; });
  const VectorXd y = support::Seeded(1).normal(32, 1).cwiseProduct(VectorXd(1 - 0.9 * g.array()));
  const auto [lower, upper] = bl::total(by_level(g, y), g).interval(0.95);
  // The t interval of the sum of 30 new rows has twice the variance of those.
  const double variance = (y.head(30).array() - y.head(30).mean()).square().sum() / 29;
  CHECK_ENTRYWISE(upper - lower, 2 * 2.045 * std::sqrt(60 * variance), 0.1);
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

TEST_CASE("The highest evidence finds four quiet rows that the mean of the rest has missed") {
  const VectorXd level = tabulated(24, [](double i) { return i < 4 ? 1 : 0; });
  const VectorXd y = tabulated(24, [](double i) { return i < 4 ? 1e-4 * ripple(i) : 2 + 1.4 * ripple(i); });
  const bl::EvidenceRegression mean(Any(bl::Polynomial(0)), bl::Prior<double>::flat());
  const auto fit = mean.with_noise(bl::VaryingNoise(bl::Categorical<double>(2))).fit(level, y);
  // The quiet rows gain 3 log(1e4) = 28 there, and the others lose about 20 log(2.2) = 16 against the summit near 2.
  CHECK(std::abs(fit.coefficients()(0) - y.head(4).mean()) < 1e-6);
}

TEST_CASE("The highest evidence does not take two rows that a line passes through for quiet ones") {
  const VectorXd x = vector_of({0.803538, -1.57396, 0.0466821, -0.82565, -1.46111});
  const VectorXd y = vector_of({2.71667, 0.368483, 1.00449, -0.921628, -2.4696});
  const Any line = bl::Polynomial(1);
  CHECK_REFUSED(bl::EvidenceRegression(line).with_noise(bl::VaryingNoise(line)).fit(x, y), domain_error, "too few");
}

TEST_CASE("Three rows against twelve have Welch's interval") {
  const VectorXd g = tabulated(15, [](double i) { return i < 12 ? 0 : 1; });
  const VectorXd y = vector_of({9.8, 10.1, 10, 9.9, 10.2, 10, 9.8, 10.1, 10, 9.9, 10.2, 10, 11, 13, 15});
  CHECK_ENTRYWISE(width_of(by_level(g, y), 1), 9.92, 0.15);
}

TEST_CASE("Three rows that happen to scatter as the others do still have Welch's degrees of freedom") {
  const VectorXd g = tabulated(33, [](double i) { return i < 30 ? 0 : 1; });
  // Both samples have a variance of 1. Welch's half-width is then t(2.42) sqrt(1/30 + 1/3).
  const VectorXd y = tabulated(33, [](double i) { return i < 30 ? (i - 14.5) / std::sqrt(77.5) : i - 31; });
  CHECK_ENTRYWISE(width_of(by_level(g, y), 1), 2 * 2.218, 0.02);
}

TEST_CASE("Two rows against two that differ far less are no ties") {
  const auto fit = by_level(vector_of({0, 0, 1, 1}), vector_of({10.1372, 12.3527, 20.5113, 20.5135}));
  CHECK_ENTRYWISE(width_of(fit, 1), 2 * 14.08, 0.15);  // Welch's.
}

TEST_CASE("The doubt about the spreads of small levels does not depend on which is the reference") {
  const VectorXd g = vector_of({0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 2, 2, 3});
  const VectorXd y = vector_of({3.1, 4.2, 2.7, 3.9, 3.3, 4.8, 2.2, 3.6, 5.1, 7.9, 6.2, 4.4, 8.3, 6, 7.1, 9});
  const auto upper_ends = [&](double turns) {
    const VectorXd turned = g.unaryExpr([turns](double level) { return std::fmod(level + turns, 4); });
    return VectorXd(by_level(turned, y).predict(turned).mean_interval(0.95).upper);
  };
  // The doubt comes from differences over 1e-3 standard errors, whose sign is arbitrary.
  for (const double turns : {1, 2, 3}) CHECK_ENTRYWISE(upper_ends(turns), upper_ends(0), 3e-3);
}

TEST_CASE("Five levels that are alike do not lend their spread to a sixth") {
  const VectorXd g = tabulated(103, [](double i) { return std::floor(i / 20); });
  VectorXd y = support::Seeded(1).normal(103, 1);
  y.tail(3) << -2, 0.1, 1.9;
  // Welch's interval is 9.4 wide, and that of even noise 2.4.
  CHECK(width_of(by_level(g, y), 5) > 6);
}

TEST_CASE("One noisy level among many gets the t interval of its own rows, and the others are none the narrower") {
  const VectorXd g = tabulated(36, [](double i) { return std::floor(i / 3); });
  VectorXd y = tabulated(36, [](double i) { return std::fmod(i, 3) - 1; });
  for (const double sd : {4.0, 15.0}) {
    y.tail(3) << -sd, 0, sd;
    const auto fit = by_level(g, y);
    const double t_interval = 4.303 / std::sqrt(3.0);  // Of an sd of 1.
    CHECK_ENTRYWISE(fit.predict_one(11.0).mean_interval(0.95).upper, sd * t_interval, 0.1);
    CHECK(fit.predict_one(0.0).mean_interval(0.95).upper > 0.95 * t_interval);
    check_sound(fit, g, y);
  }
}

TEST_CASE("The curve of a small and noisy group has the t interval of its own rows, by each way of asking") {
  const VectorXd g = tabulated(64, [](double i) { return std::floor(i / 20); });
  const MatrixXd x = beside(g, g);
  VectorXd y = support::Seeded(1).normal(64, 1);
  y.tail(4) << -7, -2, 3, 6;
  const double t_test = 2 * 3.182 * y.tail(4).norm() / std::sqrt(12.0);
  y += 500 * g.cwiseAbs2();
  const auto fit = Model(on(bl::Polynomial(0), 0))
                       .with_noise(bl::GroupedNoise(1))
                       .with_noise(bl::VaryingNoise(bl::Categorical<double>(4)))
                       .fit(x, y);
  const MatrixXd last = x.bottomRows(1);
  CHECK_ENTRYWISE(curve_width(fit.predict(last)[0]), t_test, 0.15);
  CHECK_ENTRYWISE(curve_width(bl::total(fit, last)), curve_width(fit.predict(last)[0]), 1e-9);
  CHECK_ENTRYWISE(curve_width(bl::difference(fit, vector_of({3, 3}), vector_of({0, 0}))), t_test, 0.15);
  CHECK(curve_width(bl::through(fit, vector_of({3, 3}), 4500.0).predict(last)[0]) < 1e-3 * t_test);
  check_sound(fit, x, y);
}

TEST_CASE("The interval of a new reading does not depend on the unit of the weights") {
  support::Seeded seeded(1);
  const MatrixXd x = beside(seeded.normal(18, 1), tabulated(18, [](double i) { return std::floor(i / 3); }));
  const VectorXd weights = seeded.normal(18, 1).array().exp();
  const VectorXd y = 3 * x.rowwise().sum() + seeded.normal(18, 1).cwiseQuotient(weights.cwiseSqrt());
  const Model line(on(bl::Polynomial(1), 0));
  const Model grouped = line.with_noise(bl::GroupedNoise(1));
  for (const Model& model : {line.with_noise(bl::VaryingNoise()), grouped.with_noise(bl::VaryingNoise()),
                             grouped.with_noise(bl::StudentNoise())}) {
    const auto upper = [&](const VectorXd& w) {
      return model.fit(x, y, w).predict(x).weighted(w).interval(0.95).upper;
    };
    for (const double unit : {1e-4, 1e4}) CHECK_NORMWISE(upper(unit * weights), upper(weights), 1e-6);
  }
}

TEST_CASE("A slope across levels of two rows, each with a spread of its own, is not too sure") {
  const Model model = Model(bl::Polynomial(1)).with_noise(bl::VaryingNoise(bl::Categorical<double>(10)));
  const VectorXd x = VectorXd::LinSpaced(10, 0, 9).replicate(2, 1);
  support::Seeded seeded(1);
  double errors = 0;
  double variances = 0;
  for (int run = 0; run < 100; ++run) {
    const auto fit = model.fit(x, VectorXd(seeded.normal(20, 1)));
    errors += std::pow(fit.coefficients()(1), 2);
    variances += std::pow(fit.standard_errors()(1), 2);
  }
  CHECK_ENTRYWISE(variances, errors, 0.25);
}

TEST_CASE("A spread that groups of one row say little of leaves the interval of a slope near that without it") {
  const Model grouped = Model(on(bl::Polynomial(1), 0)).with_noise(bl::GroupedNoise(1));
  const VectorXd g = tabulated(48, [](double i) { return i < 4 ? std::floor(i / 2) : i; });
  for (std::uint64_t seed = 30; seed < 40; ++seed) {
    support::Seeded seeded(seed);
    const MatrixXd x = beside(seeded.normal(48, 1), g);
    const VectorXd effects = seeded.normal(48, 1);
    const VectorXd y = x.col(0) + g.unaryExpr([&](double k) { return effects(Index(k)); }) + seeded.normal(48, 1);
    CAPTURE(seed);
    CHECK(width_of(grouped.with_noise(bl::VaryingNoise()).fit(x, y), 1) < 3 * width_of(grouped.fit(x, y), 1));
  }
}

TEST_CASE("With Student noise too, a varying noise allows for what coarse readings hide") {
  const Model varying = Model(bl::Polynomial(1)).with_noise(bl::VaryingNoise());
  support::Seeded seeded(1);
  double ratios = 0;
  for (int run = 0; run < 10; ++run) {
    const VectorXd x = seeded.normal(100, 1);
    const VectorXd y = (0.3 * x + 0.25 * seeded.normal(100, 1)).array().unaryExpr([run](double value) {
      return std::round(value + 0.1 * run);
    });
    ratios += width_of(varying.with_noise(bl::StudentNoise()).fit(x, y), 1) / width_of(varying.fit(x, y), 1);
  }
  CHECK(ratios / 10 > 0.95);
}

}  // namespace awkward
