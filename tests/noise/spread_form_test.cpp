// The forms of a spread that follows the fitted value: shares of the reading, floors, folds and bends.
#include "noise/awkward.hpp"

namespace awkward {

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
