// The curve of a series at the times of its rows, which is as sure as its white noise is small.
#include <bayeslin/interop/json.hpp>
#include <numeric>

#include "noise/awkward.hpp"

namespace awkward {

/// How many intervals of the curve at `x` hold 0, in 100 fits of white noise there.
Index zeros_held(const Model& model, const MatrixXd& x) {
  support::Seeded seeded(1);
  Index held = 0;
  for (int run = 0; run < 100; ++run) {
    const auto [lower, upper] = model.fit(x, seeded.normal(x.rows(), 1)).predict(x).mean_interval(0.95);
    held += (lower.array() < 0 && upper.array() > 0).count();
  }
  return held;
}

TEST_CASE("Where few rows cannot tell white noise from a walk, the curve is not sure to pass through each") {
  const Model line = Model(bl::Polynomial(1)).with_noise(bl::SerialNoise(0));
  const VectorXd t = VectorXd::LinSpaced(12, 1, 12);
  CHECK(zeros_held(line, t) > 12 * 92);
}

TEST_CASE("The level of a series holds a brief lingering noise that is hard to tell from its white noise") {
  const Model line = Model(bl::Polynomial(1)).with_noise(bl::SerialNoise(0));
  const VectorXd t = VectorXd::LinSpaced(100, 1, 100);
  support::Seeded seeded(1);
  Index held = 0;
  for (int run = 0; run < 40; ++run) {
    VectorXd level = 0.5 * seeded.normal(100, 1);
    for (Index i = 1; i < 100; ++i) level(i) = 0.7 * level(i - 1) + std::sqrt(0.51) * level(i);
    const VectorXd y = level + seeded.normal(100, 1);
    const auto [lower, upper] = line.fit(t, y).predict(t).mean_interval(0.95);
    held += (lower.array() < level.array() && upper.array() > level.array()).count();
  }
  CHECK(held > 40 * 90);
}

TEST_CASE("Six pairs in time, with a mean each, are not sure that they have no white noise") {
  const MatrixXd x = beside(tabulated(12, [](double i) { return std::floor(i / 2); }), VectorXd::LinSpaced(12, 1, 12));
  const Model model =
      Model(on(bl::Categorical<double>({"a", "b", "c", "d", "e", "f"}), 0)).with_noise(bl::SerialNoise(1));
  CHECK(zeros_held(model, x) > 12 * 89);
}

TEST_CASE("Student noise takes no burst for blunders because the series wandered between the bursts") {
  const Model line = Model(bl::Polynomial(1)).with_noise(bl::SerialNoise(0));
  const VectorXd starts{{9, 18, 41, 53, 82, 98}};
  const VectorXd t = VectorXd::NullaryExpr(48, [&](Index i) { return starts(i / 8) + 1e-3 * static_cast<double>(i); });
  for (const VectorXd& levels : {VectorXd{{4.6, 3.8, 4.9, 3.4, 3.3, 13.3}}, VectorXd{{1, 3.5, 3.1, 12.5, 7, 10.5}}}) {
    const VectorXd y =
        VectorXd::NullaryExpr(48, [&](Index i) { return levels(i / 8); }) + 0.2 * support::Seeded(1).normal(48, 1);
    CHECK(width_of(line.with_noise(bl::StudentNoise()).fit(t, y), 1) > 0.9 * width_of(line.fit(t, y), 1));
  }
}

TEST_CASE("A curve that is smoother than any term does not have its readings taken for it") {
  using Shape = double (*)(double);
  const auto [sd, shape] = GENERATE(table<double, Shape>({
      {0.05, [](double t) { return std::log(20 + 1000 * std::exp(-std::pow(t - 30, 2) / 4.5)); }},
      {0.3, [](double t) { return std::exp(t / 10); }},
      {0.003, [](double t) { return 1 / (1 + std::exp(15 - t / 2)); }},
      {0.02, [](double t) { return std::sin(t * t / 120); }},
  }));
  CAPTURE(sd);
  const VectorXd t = VectorXd::LinSpaced(60, 1, 60);
  const VectorXd truth = t.unaryExpr(shape);
  const Model level = Model(bl::Polynomial(0)).with_noise(bl::SerialNoise(0));
  support::Seeded seeded(1);
  Index held = 0;
  for (int run = 0; run < 10; ++run) {
    const VectorXd y = truth + sd * seeded.normal(60, 1);
    const auto fit = level.fit(t, y);
    const auto [lower, upper] = fit.predict(t).mean_interval(0.95);
    held += (lower.array() < truth.array() && upper.array() > truth.array()).count();
    CHECK((upper - lower).mean() < 2 * 2 * 2.5 * sd);
    if (run == 0) check_sound(fit, t, y);
  }
  CHECK(held > 6 * 92);
}

TEST_CASE("Student noise follows a smooth peak, but neither a blunder beside it nor a burst of its height") {
  const VectorXd t = VectorXd::LinSpaced(80, 1, 80);
  const VectorXd peak = (-(t.array() - 30).square() / 18).exp();
  const Model robust = Model(bl::Polynomial(1)).with_noise(bl::SerialNoise(0)).with_noise(bl::StudentNoise());
  for (std::uint64_t seed = 1; seed <= 5; ++seed) {
    CAPTURE(seed);
    const VectorXd noise = 0.01 * support::Seeded(seed).normal(80, 1);
    VectorXd y = peak + noise;
    y(60) += 5;
    CHECK((robust.fit(t, y).predict_mean(t) - peak).cwiseAbs().maxCoeff() < 0.1);
    y(31) -= 1;
    CHECK((robust.fit(t, y).predict_mean(t) - peak).cwiseAbs().maxCoeff() < 0.1);
    VectorXd weights = VectorXd::Ones(80);
    weights.segment(23, 5).setZero();  // Most of the rise is not seen.
    CHECK(robust.fit(t, VectorXd(peak + noise), weights).predict_mean(t)(29) > 0.9);
    y = noise;
    y.segment(26, 8).array() += 1;
    CHECK(robust.fit(t, y).predict_mean(t).cwiseAbs().maxCoeff() < 0.1);
  }
}

TEST_CASE("Student noise passes over a blunder that is smaller than the steps of the peak that it lies on") {
  const Index row = GENERATE(25, 27, 29, 32);
  const double blunder = GENERATE(-0.12, 0.2);
  CAPTURE(row, blunder);
  const VectorXd t = VectorXd::LinSpaced(80, 1, 80);
  const VectorXd peak = (-(t.array() - 30).square() / 18).exp();
  VectorXd y = peak + 0.01 * support::Seeded(1).normal(80, 1);
  y(row) += blunder;
  const auto fit = Model(bl::Polynomial(1)).with_noise(bl::SerialNoise(0)).with_noise(bl::StudentNoise()).fit(t, y);
  CHECK((fit.predict_mean(t) - peak).cwiseAbs().maxCoeff() < 0.05);
}

TEST_CASE("Student noise follows a cusp, a sudden rise that decays, and the same backwards") {
  const VectorXd t = VectorXd::LinSpaced(100, 0, 99);
  const auto after = [](double time) { return std::max(time - 48, 0.0); };
  const VectorXd cusp = (-(t.array() - 50).abs() / 4).exp();
  const VectorXd dose = tabulated(100, [&](double i) { return std::exp(-after(i) / 8) - std::exp(-after(i) / 0.7); });
  const VectorXd jump = (t.array() >= 50).select(cusp, 0);
  const Model level = Model(bl::Polynomial(0)).with_noise(bl::SerialNoise(0));
  const Model robust = level.with_noise(bl::StudentNoise());
  std::uint64_t seed = 0;
  for (const VectorXd& shape : {cusp, dose, jump, VectorXd(dose.reverse()), VectorXd(-jump)}) {
    CAPTURE(++seed);
    const VectorXd y = shape + 0.005 * support::Seeded(seed).normal(100, 1);
    const auto [lower, upper] = robust.fit(t, y).predict(t).mean_interval(0.95);
    CHECK((lower + upper - 2 * shape).cwiseQuotient(upper - lower).cwiseAbs().maxCoeff() < 2);
    const auto plain = level.fit(t, y).predict(t).mean_interval(0.95);
    CHECK((upper - lower).maxCoeff() < 1.5 * (plain.upper - plain.lower).maxCoeff());
  }
}

TEST_CASE("Student noise follows a peak whose feet were not read") {
  const VectorXd t = VectorXd::LinSpaced(160, 0.5, 80);
  const VectorXd peak = (-(t.array() - 30).square() / 18).exp();
  const VectorXd weights = (peak.array() > 0.45 || peak.array() < 0.02).cast<double>();
  const Model robust = Model(bl::Polynomial(1)).with_noise(bl::SerialNoise(0)).with_noise(bl::StudentNoise());
  for (std::uint64_t seed = 1; seed <= 4; ++seed) {
    CAPTURE(seed);
    const VectorXd y = peak + 0.01 * support::Seeded(seed).normal(160, 1);
    CHECK(robust.fit(t, y, weights).predict_mean(t)(59) > 0.95);
  }
}

TEST_CASE("A burst that is smaller than the swings of a wave is passed over, unless an input explains it") {
  const Index length = GENERATE(3, 8, 20);
  const VectorXd t = VectorXd::LinSpaced(120, 0, 119);
  const VectorXd wave = 15 * (t.array() / 6).sin();
  const auto robust = [](const Any& basis) {
    return Model(basis).with_noise(bl::SerialNoise(0)).with_noise(bl::StudentNoise());
  };
  for (const Index first : {20, 50, 62}) {
    CAPTURE(length, first);
    VectorXd pulse = VectorXd::Zero(120);
    pulse.segment(first, length).setOnes();
    const VectorXd y = wave + 25 * pulse + support::Seeded(static_cast<std::uint64_t>(first)).normal(120, 1);
    CHECK((robust(bl::Polynomial(0)).fit(t, y).predict_mean(t) - wave).cwiseAbs().maxCoeff() < 0.2 * 25);
    CHECK_ENTRYWISE(robust(on(bl::Polynomial(1), 1)).fit(beside(t, pulse), y).coefficients()(1), 25, 0.1);
  }
}

TEST_CASE("A burst that is passed over does not draw the white noise of a walk to 0") {
  const Model robust = Model(bl::Polynomial(0)).with_noise(bl::SerialNoise(0)).with_noise(bl::StudentNoise());
  const VectorXd t = VectorXd::LinSpaced(60, 0, 59);
  for (std::uint64_t seed = 1; seed <= 60; ++seed) {
    CAPTURE(seed);
    support::Seeded seeded(seed);
    VectorXd y = seeded.normal(60, 1);
    std::partial_sum(y.begin(), y.end(), y.begin());
    y += 0.6 * seeded.normal(60, 1);
    y.segment(20, 10).array() += 20;
    CHECK(curve_width(robust.fit(t, y).predict_one(45.0)) > 0.6);
  }
}

TEST_CASE("Student noise follows the level that a series began on, as it does the one that it ends on") {
  const Index step = GENERATE(6, 12, 18, 20, 30, 40, 48);
  CAPTURE(step);
  const VectorXd t = VectorXd::LinSpaced(60, 0, 59);
  VectorXd level = VectorXd::Zero(60);
  level.head(step).setConstant(-20);
  const VectorXd y = level + support::Seeded(1).normal(60, 1);
  const auto fit = Model(bl::Polynomial(0)).with_noise(bl::SerialNoise(0)).with_noise(bl::StudentNoise()).fit(t, y);
  CHECK((fit.predict_mean(t) - level).cwiseAbs().maxCoeff() < 2);
  check_sound(fit, t, y);
}

TEST_CASE("Student noise keeps the corners of one step or of several, and the trend beside an early one") {
  const Model robust = Model(bl::Polynomial(1)).with_noise(bl::SerialNoise(0)).with_noise(bl::StudentNoise());
  const VectorXd t = VectorXd::LinSpaced(120, 0, 119);
  for (std::uint64_t seed = 1; seed <= 8; ++seed) {
    CAPTURE(seed);
    const VectorXd noise = support::Seeded(seed).normal(120, 1);
    for (const Index first : {15, 55}) {
      VectorXd level = 0.05 * t;
      level.tail(120 - first).array() += 40;
      const auto fit = robust.fit(t, VectorXd(level + noise));
      CHECK((fit.predict_mean(t) - level).cwiseAbs().maxCoeff() < 2);
      CHECK(width_of(fit, 1) < 0.1);
    }
    const VectorXd stairs = 30 * (t.array() / 30).floor();
    CHECK((robust.fit(t, VectorXd(stairs + noise)).predict_mean(t) - stairs).cwiseAbs().maxCoeff() < 5);
  }
}

TEST_CASE("A burst just after the first row is not the level that the series began on") {
  const Model robust = Model(bl::Polynomial(1)).with_noise(bl::SerialNoise(0)).with_noise(bl::StudentNoise());
  const VectorXd t = VectorXd::LinSpaced(60, 0, 59);
  for (std::uint64_t seed = 1; seed <= 8; ++seed) {
    CAPTURE(seed);
    VectorXd y = support::Seeded(seed).normal(60, 1);
    y.segment(1, 8).array() += 30;
    CHECK(robust.fit(t, y).predict_mean(t).cwiseAbs().maxCoeff() < 3);
  }
}

TEST_CASE("One series that grows among many straight ones is not forecast as they are") {
  const VectorXd t = VectorXd::LinSpaced(32, 0, 31);
  const MatrixXd x = beside(t.replicate(12, 1), tabulated(384, [](double i) { return std::floor(i / 32); }));
  VectorXd curve = 20 + 0.3 * x.col(0).array();
  curve.head(32) = 5 * (3 * t.array() / 32).exp();
  const Model model = Model(on(bl::Polynomial(1), 0)).with_noise(bl::SerialNoise(0).within(1));
  int held = 0;
  for (std::uint64_t seed = 1; seed <= 6; ++seed) {
    const auto fit = model.fit(x, VectorXd(curve + support::Seeded(seed).normal(384, 1)));
    held += fit.predict_one({36.0, 0.0}).interval(0.95).upper > 5 * std::exp(3 * 36.0 / 32) ? 1 : 0;
  }
  CHECK(held >= 4);
}

TEST_CASE("The forecast of a series that grows smoothly about a straight trend allows for that to go on") {
  const double side = GENERATE(1, -1);
  const Model model = Model(bl::Polynomial(1)).with_noise(bl::SerialNoise(0));
  const VectorXd t = VectorXd::LinSpaced(65, 1, 65);
  int held = 0;
  for (std::uint64_t seed = 1; seed <= 8; ++seed) {
    CAPTURE(side, seed);
    const VectorXd y = side * ((0.05 * (t.array() - 60)).exp().matrix() + 0.002 * support::Seeded(seed).normal(65, 1));
    const auto fit = model.fit(t.head(60), VectorXd(y.head(60)));
    const auto [lower, upper] = fit.predict(t).interval(0.95);
    held += lower(64) < y(64) && y(64) < upper(64) ? 1 : 0;
    CHECK(upper(64) - lower(64) < 0.3);  // It grows by 0.28 meanwhile.
    CHECK(upper(50) - lower(50) < 0.02);
    const auto loaded = nlohmann::json::parse(nlohmann::json(fit).dump()).get<bl::RegressionFit<Any>>();
    CHECK_ENTRYWISE(loaded.predict(t).interval(0.95).upper, upper, 1e-9);
  }
  CHECK(held >= 7);
}

TEST_CASE("Noisy growth is not taken for part of a wave, however often each time is read") {
  const Index readings = GENERATE(1, 2, 4);
  const Model model = Model(bl::Polynomial(1)).with_noise(bl::SerialNoise(0));
  const VectorXd t = VectorXd::LinSpaced(60, 0, 59).replicate(readings, 1);
  const VectorXd curve = 20 * (0.04 * t.array()).exp();
  const double later = 20 * std::exp(0.04 * 64);
  int held = 0;
  for (std::uint64_t seed = 1; seed <= 6; ++seed) {
    CAPTURE(readings, seed);
    const VectorXd y = curve + support::Seeded(seed).normal(t.size(), 1);
    const auto [lower, upper] = model.fit(t, y).predict_one(64.0).interval(0.95);
    held += lower < later && later < upper ? 1 : 0;
    CHECK(upper - lower < 1.5 * 47);  // It grows by 47 meanwhile.
    if (seed == 1)
      CHECK_ENTRYWISE(model.fit(VectorXd(t.reverse()), VectorXd(y.reverse())).predict_one(64.0).interval(0.95).upper,
                      upper, 1e-3);
  }
  CHECK(held == 6);
}

TEST_CASE("A long walk is not given a white noise for a misfit that is certain but slight") {
  support::Seeded seeded(1);
  const VectorXd t = VectorXd::LinSpaced(5000, 1, 5000);
  const VectorXd shocks = seeded.normal(5001, 1);
  VectorXd y = shocks.head(5000) + 0.06 * shocks.tail(5000);
  std::partial_sum(y.begin(), y.end(), y.begin());
  const bl::SerialNoise walk(0, {bl::SerialTerm::white, bl::SerialTerm::random_walk});
  CHECK(Model(bl::Polynomial(0)).with_noise(walk).fit(t, y).noise_parameters().at("white sd") < 0.1);
}

}  // namespace awkward
