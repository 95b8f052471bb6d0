// Series with repeats, bursts and next to no noise.
#include <algorithm>
#include <numeric>

#include "noise/awkward.hpp"

namespace awkward {

const Model series = Model(bl::Polynomial(0)).with_noise(bl::SerialNoise(0));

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

TEST_CASE("A short series that bends is not forecast along its line") {
  // The population of the United States in millions, by the censuses of 1790 to 1880. That of 1920 was 105.7.
  const VectorXd people{{3.93, 5.31, 7.24, 9.64, 12.9, 17.1, 23.2, 31.4, 39.8, 50.2}};
  const auto fit =
      Model(bl::Polynomial(1)).with_noise(bl::SerialNoise(0)).fit(VectorXd::LinSpaced(10, 1790, 1880), people);
  CHECK(fit.predict_one(1920.0).interval(0.95).upper > 105.7);
}

TEST_CASE("The slope of a line through a walk is as uncertain as the steps say, and that of other noise is not") {
  const Model line = Model(bl::Polynomial(1)).with_noise(bl::SerialNoise(0));
  support::Seeded seeded(8);
  constexpr int runs = 20;
  const VectorXd t = VectorXd::LinSpaced(100, 1, 100);
  VectorXd ratios(runs);  // To the t interval of the mean step, which is exact.
  for (double& ratio : ratios) {
    const VectorXd steps = seeded.normal(100, 1);
    VectorXd y(100);
    std::partial_sum(steps.begin(), steps.end(), y.begin());
    const auto mean_step = bl::MleRegression(bl::Polynomial(0)).fit(t.tail(99), steps.tail(99));
    ratio = width_of(line.fit(t, y), 1) / width_of(mean_step, 0);
  }
  std::sort(ratios.begin(), ratios.end());
  CHECK(std::abs(ratios[runs / 2] - 1) < 0.07);  // With the sets weighed by their evidence alone, it is 0.75.

  const VectorXd days = VectorXd::LinSpaced(400, 1, 400);
  VectorXd y = seeded.normal(400, 1);
  for (Index i = 1; i < y.size(); ++i) y[i] += 0.5 * y[i - 1];
  const bl::SerialNoise three(0, {bl::SerialTerm::white, bl::SerialTerm::exponential, bl::SerialTerm::random_walk});
  CHECK_ENTRYWISE(width_of(line.fit(days, y), 1), width_of(Model(line.basis()).with_noise(three).fit(days, y), 1),
                  0.01);
}

TEST_CASE("After 16 rows of a slope that wanders, a forecast is as uncertain as the changes of the slope say") {
  const Model line = Model(bl::Polynomial(1)).with_noise(bl::SerialNoise(0));
  support::Seeded seeded(9);
  const VectorXd t = VectorXd::LinSpaced(16, 1, 16);
  VectorXd ratios(
      40);  // To the exact t interval. Four steps on, the changes add up to 1 + 4 + 9 + 16 of their variance.
  for (double& ratio : ratios) {
    const VectorXd changes = seeded.normal(16, 1);
    VectorXd y = changes;
    for (int sums = 0; sums < 2; ++sums) std::partial_sum(y.begin(), y.end(), y.begin());
    const auto [lower, upper] = line.fit(t, y).predict_one(20.0).interval(0.95);
    ratio = (upper - lower) / (2 * 2.145 * std::sqrt(30 * changes.tail(14).squaredNorm() / 14));
  }
  // The fit must also allow for white noise, of which that interval knows that there is none.
  std::sort(ratios.begin(), ratios.end());
  CHECK((ratios[4] > 0.95 && ratios[29] < 1.25));
  CHECK(ratios[39] < 3.5);  // Changes that happen to have one sign may be a growth that goes on.
}

}  // namespace awkward
