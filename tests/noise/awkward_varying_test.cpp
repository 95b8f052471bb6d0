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

TEST_CASE("A noise that is a share of y is followed down to the lowest standard, from either end") {
  const VectorXd x = vector_of({1, 2, 5, 10, 20, 50, 100, 200, 500, 1000}).replicate(20, 1);
  const VectorXd readings = x.array() * (1 + 0.05 * support::Seeded(1).normal(200, 1).array());
  for (const double sign : {1, -1}) {
    const VectorXd y = sign * readings.array() + 300;
    const auto fit = Model(bl::Polynomial(1)).with_noise(bl::VaryingNoise()).fit(x, y);
    for (const double at : {5.0, 50.0, 1000.0}) CHECK_ENTRYWISE(fit.predict_one(at).scale(), 0.05 * at, 0.3);
    // An asinh is flatter than a logarithm at its centre, which errs there on the wide side.
    CHECK((fit.predict_one(1.0).scale() > 0.05 && fit.predict_one(1.0).scale() < 0.075));
    CHECK(fit.predict_one(-5.0).scale() > fit.predict_one(1.0).scale() * 0.95);
    check_sound(fit, x, y);
  }
}

TEST_CASE("A noise that is a share of readings of both signs is least between them, at any origin") {
  const VectorXd x = vector_of({-1000, -100, -10, -1, 0, 1, 10, 100, 1000}).replicate(20, 1);
  const auto sd = [](double at) { return std::hypot(0.1 * at, 0.1); };
  const VectorXd readings = 2 * x + x.unaryExpr(sd).cwiseProduct(support::Seeded(1).normal(180, 1));
  const Model model = Model(bl::Polynomial(1)).with_noise(bl::VaryingNoise());
  const auto fit = model.fit(x, readings);
  for (const double at : {-1000.0, -30.0, 0.0, 30.0, 1000.0}) CHECK_ENTRYWISE(fit.predict_one(at).scale(), sd(at), 0.4);
  CHECK_ENTRYWISE(width_of(model.fit(x, VectorXd(7000 - 3 * readings.array())), 1), 3 * width_of(fit, 1), 1e-3);
  check_sound(fit, x, readings);
}

TEST_CASE("A quiet blank beside evenly spaced standards does not make the first of them look quiet") {
  const VectorXd x = VectorXd::LinSpaced(6, 0, 1000).replicate(20, 1);
  const auto sd = [](double at) { return std::hypot(0.1 * at, 0.04); };
  const VectorXd y = 2 * x + x.unaryExpr(sd).cwiseProduct(support::Seeded(1).normal(120, 1));
  const auto fit = Model(bl::Polynomial(1)).with_noise(bl::VaryingNoise()).fit(x, y);
  for (const double at : {0.0, 50.0, 200.0, 1000.0}) CHECK_ENTRYWISE(fit.predict_one(at).scale(), sd(at), 0.4);
  // A reading is turned back into an input with that noise, over the slope.
  CHECK_ENTRYWISE(bl::inverse_predict(fit, 400.0, 0.0, 1000.0).standard_uncertainty(), sd(200) / 2, 0.4);
}

TEST_CASE("The spacing of round standards is not taken for the step of the readings") {
  const VectorXd x = tabulated(21, [](double i) { return 20 * std::floor(i / 3); });
  const VectorXd y = vector_of({0, 0, 0, 20, 20, 20, 41, 40, 40, 60, 60, 60, 80, 80, 80, 101, 100, 99, 120, 120, 120});
  const Model line = Model(bl::Polynomial(1));
  for (const Model& model : {line.with_noise(bl::VaryingNoise()), line.with_noise(bl::StudentNoise())}) {
    CHECK_ENTRYWISE(width_of(model.fit(x, y), 1), width_of(line.fit(x, y), 1), 0.4);
    CHECK_ENTRYWISE(width_of(model.fit(x, VectorXd(-y)), 1), width_of(model.fit(x, y), 1), 1e-3);
  }
}

TEST_CASE("Readings that tie because they are cut to three figures, or clipped at 0, are not free of noise") {
  const Model model = Model(bl::Polynomial(1)).with_noise(bl::VaryingNoise());
  const VectorXd decades = vector_of({2, 20, 200, 2000}).replicate(3, 1);
  const VectorXd cut = vector_of({2, 20.1, 200, 2000, 2.01, 19.9, 200, 2000, 2, 19.9, 200, 2000});
  CHECK(model.fit(decades, cut).predict_one(2000.0).interval(0.95).upper > 2005);  // Half of the step there.

  const VectorXd x = vector_of({0, 1, 2, 5, 10, 20, 50, 100}).replicate(3, 1);
  const VectorXd clipped = vector_of({0, 0.9985, 2.054,  5.2379, 9.8278,  22.9244, 50.1545, 99.8559,
                                      0, 0.9799, 2.0515, 5.1779, 9.3988,  19.535,  55.4658, 99.8185,
                                      0, 1.0483, 2.037,  5.2196, 10.1939, 18.0888, 47.6126, 100.7906});
  CHECK(model.fit(x, clipped).predict_one(0.0).interval(0.95).upper > 0.01);  // The sd was 0.02.
}

TEST_CASE("A line that passes through a lone top standard is not sure of it") {
  // The sd is sqrt(1 + (0.05 x)^2), and the slope 1.
  const VectorXd x = vector_of({0, 0, 0, 1, 10, 100, 1000});
  const VectorXd y = vector_of({-0.24, -0.17, 0.47, 2.42, 10.73, 96.08, 950.29});
  CHECK(Model(bl::Polynomial(1)).with_noise(bl::VaryingNoise()).fit(x, y).coefficient_intervals(0.95).upper(1) > 1);
}

TEST_CASE("Many quiet blanks beside a few standards are no ties") {
  const VectorXd x = vector_of({0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 10, 100, 1000});
  const VectorXd y = vector_of({-11, -21, -1, -8, -9, -32, -4, 11, -12, -34, 9893, 91930, 984392, 10216992}) / 1e4;
  const auto fit = Model(bl::Polynomial(1)).with_noise(bl::VaryingNoise()).fit(x, y);
  CHECK_ENTRYWISE(fit.predict_one(0.0).scale(), 0.0014, 0.2);  // The blanks' own sd.
  check_sound(fit, x, y);
}

TEST_CASE("Two top standards that agree by chance do not make the noise fall toward them") {
  // The noise is 5%, and the slope 1.
  const VectorXd x = vector_of({0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 10, 100, 1000});
  const VectorXd y = vector_of({-11, 21, -1, -8, 29, -32, -4, 11, 12, -34, 10750, 116100, 1034100, 10340000}) / 1e4;
  for (const double sign : {1, -1}) {
    const auto fit = Model(bl::Polynomial(1)).with_noise(bl::VaryingNoise()).fit(x, VectorXd(sign * y));
    CHECK(width_of(fit, 1) > 2 * 0.034);
    CHECK(fit.predict_one(1000.0).scale() > 5);
  }
}

TEST_CASE("A noise that grows with the reading and then levels off is followed, from either end") {
  const VectorXd x = vector_of({1, 2, 5, 10, 20, 50, 100, 200, 500, 1000}).replicate(60, 1);
  const auto sd = [](double at) { return 0.05 * at / std::hypot(1, at / 40); };
  const VectorXd y = x + x.unaryExpr(sd).cwiseProduct(support::Seeded(1).normal(x.size(), 1));
  for (const double sign : {1, -1}) {
    const VectorXd signed_y = sign * y;
    const auto fit = Model(bl::Polynomial(1)).with_noise(bl::VaryingNoise()).fit(x, signed_y);
    for (const double at : {1.0, 10.0, 50.0, 1000.0}) CHECK_ENTRYWISE(fit.predict_one(at).scale(), sd(at), 0.2);
    check_sound(fit, x, signed_y);
  }
}

TEST_CASE("A noise that bends smoothly is followed, whether it is least or most in the middle") {
  const VectorXd x = VectorXd::LinSpaced(600, -1, 1);
  for (const double bend : {0.3, -0.3}) {
    CAPTURE(bend);
    const VectorXd sd = (bend * x.array().square()).exp();
    const VectorXd y = 20 * x.array() + sd.array() * (x.array() * 299.5 * 2.4).sin() * std::sqrt(2.0);
    const auto fit = Model(bl::Polynomial(1)).with_noise(bl::VaryingNoise()).fit(x, y);
    for (const double at : {-0.9, 0.0, 0.9})
      CHECK_ENTRYWISE(fit.predict_one(at).scale(), std::exp(bend * at * at), 0.07);
    check_sound(fit, x, y);
  }
}

TEST_CASE("A noise that is least in the middle gives -y the mirror image of the intervals of y") {
  const Model model = Model(bl::Polynomial(1)).with_noise(bl::VaryingNoise());
  for (std::uint64_t seed = 1; seed <= 25; ++seed) {
    CAPTURE(seed);
    support::Seeded seeded(seed);
    const VectorXd x = seeded.uniform(40, 1, -5, 5);
    const VectorXd y = 5 * x.array() + (0.1 + x.array().abs()) * seeded.normal(40, 1).array();
    const VectorXd upper = model.fit(x, y).predict(x).interval(0.95).upper;
    CHECK_NORMWISE(-model.fit(x, VectorXd(-y)).predict(x).interval(0.95).lower, upper, 1e-5);
  }
}

TEST_CASE("Beyond the rows, an interval allows for a noise that goes on growing exponentially") {
  const VectorXd x = VectorXd::LinSpaced(1000, 0, 10);
  const VectorXd y = 2 * x.array() + 0.1 * (0.3 * x.array()).exp() * support::Seeded(1).normal(1000, 1).array();
  const auto fit = Model(bl::Polynomial(1)).with_noise(bl::VaryingNoise()).fit(x, y);
  const auto loaded = nlohmann::json(fit).get<bl::RegressionFit<Any>>();
  for (const double at : {12.0, 15.0, 20.0}) {
    const auto [lower, upper] = fit.predict_one(at).interval(0.95);
    CHECK(upper - lower > 2 * 1.5 * 0.1 * std::exp(0.3 * at));
    CHECK_ENTRYWISE(loaded.predict_one(at).interval(0.95).upper, upper, 1e-9);
  }
}

TEST_CASE("A hump in the noise is not taken for a rise from one end") {
  const VectorXd x = VectorXd::LinSpaced(1000, -5, 5);
  const VectorXd sd = 0.2 + 2 * (-x.array().square() / 4).exp();
  const VectorXd y = 5 * x + sd.cwiseProduct(support::Seeded(1).normal(1000, 1));
  const auto fit = Model(bl::Polynomial(1)).with_noise(bl::VaryingNoise()).fit(x, y);
  for (const Index i : {50, 250, 500, 750, 950}) CHECK_ENTRYWISE(fit.predict_one(x(i)).scale(), sd(i), 0.3);
  for (const double beyond : {-8.0, 8.0}) CHECK(fit.predict_one(beyond).scale() > 0.13);
}

TEST_CASE("Two tight clusters of fitted values show no bend, so the noise between and beside them is of their size") {
  const Model model = Model(bl::Polynomial(1)).with_noise(bl::VaryingNoise());
  for (std::uint64_t seed = 1; seed <= 20; ++seed) {
    CAPTURE(seed);
    support::Seeded seeded(seed);
    const VectorXd x = tabulated(20, [](double i) { return i < 10 ? 10 : 50; }) + 0.3 * seeded.normal(20, 1);
    const VectorXd y = x.array() * (1 + 0.1 * seeded.normal(20, 1).array());
    const auto fit = model.fit(x, y);
    for (const double at : {30.0, 55.0}) {
      const double scale = fit.predict_one(at).scale();
      CHECK((0.03 * at < scale && scale < 0.3 * at));
    }
  }
}

TEST_CASE("A varying noise that cannot explain a gross blunder names it") {
  const VectorXd x = VectorXd::LinSpaced(30, 0, 10);
  VectorXd y = x + support::Seeded(1).normal(30, 1);
  y(29) = 1e12;
  const Model model = Model(bl::Polynomial(1)).with_noise(bl::VaryingNoise());
  CHECK_REFUSED(model.fit(x, y), domain_error, "y = 1000000000000 is over a million times");
  CHECK(std::abs(model.with_noise(bl::StudentNoise()).fit(x, y).coefficients()(1) - 1) < 0.2);
}

TEST_CASE("A noise that is a tenth of y is followed over five decades") {
  support::Seeded seeded(1);
  const Model model = Model(bl::Polynomial(1)).with_noise(bl::VaryingNoise());
  VectorXd x = tabulated(200, [&](double /*i*/) { return std::exp(2 * seeded.normal()); });
  x(0) = 6000;
  const VectorXd y = tabulated(200, [&](double i) { return 2 * x(Index(i)) * (1 + 0.1 * seeded.normal()); });
  const auto fit = model.fit(x, y);
  for (const double at : {1.0, 10.0, 100.0}) CHECK_ENTRYWISE(fit.predict_one(at).scale(), 0.2 * at, 0.5);
}

}  // namespace awkward
