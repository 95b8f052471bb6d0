// A spread that follows the fitted value, where that value rests on a few noisy rows of a group or a series.
#include "noise/awkward.hpp"

namespace awkward {

namespace {

/// A constant with these groups or times in x, and a spread by the fitted value.
template <class Noise>
auto fit_level(const Noise& noise, const VectorXd& x, const VectorXd& y) {
  return Model(bl::Polynomial(0)).with_noise(noise).with_noise(bl::VaryingNoise()).fit(x, y);
}

/// Of each row's curve, in half widths of its 95% interval.
VectorXd misses_of(const bl::RegressionFit<Any>& fit, const MatrixXd& x, const VectorXd& truth) {
  const auto [lower, upper] = fit.predict(x).mean_interval(0.95);
  return (lower + upper - 2 * truth).cwiseQuotient(upper - lower);
}

double share_held(const VectorXd& misses) { return (misses.array().abs() < 1).cast<double>().mean(); }

}  // namespace

TEST_CASE("One group that is far steeper than the rest is not taken for a noisy one") {
  const double steeper = GENERATE(6, -6);
  const Model even = Model(on(bl::Polynomial(1), 0)).with_noise(bl::GroupedNoise(1).with_slopes({0}));
  const VectorXd labels = tabulated(120, [](double i) { return std::floor(i / 6); });
  for (std::uint64_t seed = 1; seed <= 8; ++seed) {
    CAPTURE(steeper, seed);
    support::Seeded seeded(seed);
    const MatrixXd x = beside(VectorXd(5 + 3 * seeded.normal(120, 1).array()), labels);
    MatrixXd effects = seeded.normal(20, 2) * Eigen::Vector2d(3, 0.3).asDiagonal();
    effects(0, 1) += steeper;
    const VectorXd curve = tabulated(120, [&](double row) {
      const auto i = static_cast<Index>(row);
      return 50 + effects(i / 6, 0) + (2 + effects(i / 6, 1)) * x(i, 0);
    });
    const VectorXd y = curve + seeded.normal(120, 1);
    const auto worst = [&](const Model& model) {
      return (model.fit(x, y).predict_mean(x) - curve).cwiseAbs().maxCoeff();
    };
    CHECK(worst(even.with_noise(bl::VaryingNoise())) < worst(even) + 0.5);
  }
}

TEST_CASE("Of two readings that disagree, the one on the noisy side does not draw their curve to itself") {
  const double side = GENERATE(1, -1);
  const VectorXd groups = tabulated(1000, [](double i) { return std::floor(i / 2); });
  support::Seeded seeded(1);
  VectorXd levels = 3 * seeded.normal(500, 1);
  levels(0) = 9;
  const VectorXd truth = levels.transpose().replicate(2, 1).reshaped();
  VectorXd y = truth.array() + 0.5 * (truth.array() / 4).exp() * seeded.normal(1000, 1).array();
  y.head(2) << 23, 7;
  const auto fit = fit_level(bl::GroupedNoise(0), groups, VectorXd(side * y));
  const VectorXd misses = misses_of(fit, groups, side * truth);
  CHECK(std::abs(misses(0)) < 1.5);
  CHECK(share_held(misses) > 0.92);
  const auto total = bl::total(fit, groups);
  CHECK(std::abs(total.mean() - side * truth.sum()) < curve_width(total) / 2);
}

TEST_CASE("Groups of one row, whose values the others cannot tell, keep an even noise") {
  const VectorXd groups = tabulated(250, [](double i) { return i < 100 ? std::floor(i / 2) : i - 50; });
  for (std::uint64_t seed = 1; seed <= 8; ++seed) {
    CAPTURE(seed);
    support::Seeded seeded(seed);
    const VectorXd levels = 3 * seeded.normal(200, 1);
    const VectorXd truth = groups.unaryExpr([&](double g) { return levels(static_cast<Index>(g)); });
    const VectorXd y = truth + 3 * seeded.normal(250, 1);
    CHECK(share_held(misses_of(fit_level(bl::GroupedNoise(0), groups, y), groups, truth)) > 0.85);
  }
}

TEST_CASE("One pair that agrees by chance does not make the noise at its end of the values vanish") {
  const VectorXd groups = tabulated(30, [](double i) { return std::floor(i / 2); });
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    CAPTURE(seed);
    support::Seeded seeded(seed);
    const MatrixXd levels = 3 * seeded.normal(1, 15);
    VectorXd y = levels.replicate(2, 1).reshaped() + seeded.normal(30, 1);
    y.head(2) << 11, 11.001;
    const auto [lower, upper] = fit_level(bl::GroupedNoise(0), groups, y).predict(groups)[0].interval(0.95);
    CHECK(upper - lower > 1);
  }
}

TEST_CASE("One blunder among groups does not make other rows seem exact, or its own group seem sure") {
  const double blunder = GENERATE(100, -1000);
  const Model model = Model(on(bl::Polynomial(1), 0)).with_noise(bl::GroupedNoise(1)).with_noise(bl::VaryingNoise());
  for (std::uint64_t seed = 1; seed <= 20; ++seed) {
    CAPTURE(blunder, seed);
    support::Seeded seeded(seed);
    const MatrixXd x = beside(seeded.uniform(50, 1, 0, 4), tabulated(50, [](double i) { return std::floor(i / 5); }));
    const MatrixXd levels = 3 * seeded.normal(1, 10);
    const VectorXd truth = x.col(0) + levels.replicate(5, 1).reshaped();
    VectorXd y = truth + seeded.normal(50, 1);
    y(0) += blunder;
    CHECK(misses_of(model.fit(x, y), x, truth).cwiseAbs().maxCoeff() < 4);
  }
}

TEST_CASE("One high group, whose noise is a share of its readings, is not taken for noise about the others") {
  const VectorXd groups = tabulated(20, [](double i) { return std::floor(i / 2); });
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    CAPTURE(seed);
    support::Seeded seeded(seed);
    MatrixXd levels = 20 + 5 * seeded.normal(1, 10).array();
    levels(0) = 1000;
    const VectorXd y = levels.replicate(2, 1).reshaped().array() * (1 + 0.05 * seeded.normal(20, 1).array());
    CHECK_ENTRYWISE(fit_level(bl::GroupedNoise(0), groups, y).predict(groups)[0].mean(), y.head(2).mean(), 0.1);
  }
}

TEST_CASE("Of groups that span decades, the highest is followed, and the intervals hold it and the total") {
  const int design = GENERATE(0, 1, 2, 3);
  const bl::GroupedNoise groups(0);
  Model model =
      Model(bl::select_columns(bl::Polynomial(0), {0}, 2)).with_noise(design == 1 ? groups.with_slopes({1}) : groups);
  if (design == 2) model = model.with_noise(bl::GroupedNoise(1));
  if (design == 3) model = model.with_noise(bl::StudentNoise());
  const MatrixXd x = beside(tabulated(90, [](double i) { return std::floor(i / 3); }),
                            tabulated(90, [](double i) { return std::fmod(i, 3); }));
  int highest = 0;
  int totals = 0;
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    CAPTURE(design, seed);
    support::Seeded seeded(seed);
    const VectorXd truth = (2 * seeded.normal(1, 30)).array().exp().replicate(3, 1).reshaped();
    const VectorXd y = truth.array() * (1 + 0.2 * seeded.normal(90, 1).array());
    const auto fit = model.with_noise(bl::VaryingNoise()).fit(x, y);
    Index top = 0;
    truth.maxCoeff(&top);
    CHECK(fit.predict(x).mean().segment(top, 3).mean() / y.segment(top, 3).mean() == Approx(1).margin(0.1));
    highest += std::abs(misses_of(fit, x, truth)(top + 1)) < 1 ? 1 : 0;
    const auto total = bl::total(fit, x);
    totals += std::abs(total.mean() - truth.sum()) < curve_width(total) / 2 ? 1 : 0;
  }
  CHECK(highest >= 8);  // At a rate of 95%, fewer have a chance of 1%.
  CHECK(totals >= 8);
}

TEST_CASE("Groups that a fit would pass off as noisy all the same are refused, with a remedy") {
  const VectorXd groups = tabulated(12, [](double i) { return std::floor(i / 3); });
  const VectorXd y = vector_of({1.78, 1.43, 2.3, 0.27, 0.31, 0.2, 1229, 1124, 1064, 2091, 2173, 2520});
  CHECK_REFUSED(fit_level(bl::GroupedNoise(0), groups, y), domain_error, "fit a logarithm or a root of y");
}

TEST_CASE("A series that ends on a fiftyfold step is never passed over there") {
  const VectorXd t = VectorXd::LinSpaced(40, 1, 40);
  int followed = 0;
  for (std::uint64_t seed = 1; seed <= 20; ++seed) {
    CAPTURE(seed);
    const VectorXd y = (t.array() > 36).select(1000, VectorXd::Constant(40, 20)).array() *
                       (1 + 0.05 * support::Seeded(seed).normal(40, 1).array());
    const auto last = fit_level(bl::SerialNoise(0), t, y).predict(t)[39];
    CHECK(last.mean_interval(0.95).upper > 800);
    followed += last.mean() > 800 ? 1 : 0;
  }
  CHECK(followed >= 14);
}

TEST_CASE("The end of a series that grows several thousandfold does not pass for noise") {
  const VectorXd t = VectorXd::LinSpaced(31, 1, 31);
  const VectorXd truth = (0.3 * t).array().exp();
  int held = 0;
  for (std::uint64_t seed = 1; seed <= 20; ++seed) {
    CAPTURE(seed);
    const VectorXd y = truth.array() * (1 + 0.05 * support::Seeded(seed).normal(31, 1).array());
    const auto fit = fit_level(bl::SerialNoise(0), t.head(30), VectorXd(y.head(30)));
    const auto predictions = fit.predict(t);
    CHECK_ENTRYWISE(predictions.mean().head(30).tail(10), truth.head(30).tail(10), 0.2);
    held += predictions[30].interval(0.95).upper > y(30) ? 1 : 0;
    if (seed == 1) check_sound(fit, t.head(30), y.head(30));
  }
  CHECK(held >= 18);
}

TEST_CASE("A series whose logarithm lingers has intervals that hold its levels, their total and its mean") {
  const VectorXd t = VectorXd::LinSpaced(400, 1, 400);
  for (std::uint64_t seed = 1; seed <= 5; ++seed) {
    CAPTURE(seed);
    support::Seeded seeded(seed);
    VectorXd logs = 0.8 * seeded.normal(400, 1);
    for (Index i = 1; i < 400; ++i) logs(i) = 0.8 * logs(i - 1) + 0.6 * logs(i);
    const VectorXd truth = logs.array().exp();
    const auto fit =
        fit_level(bl::SerialNoise(0), t, VectorXd(truth.array() * (1 + 0.1 * seeded.normal(400, 1).array())));
    CHECK(share_held(misses_of(fit, t, truth)) > 0.9);
    const auto total = bl::total(fit, t);
    CHECK(std::abs(total.mean() - truth.sum()) < curve_width(total) / 2);
    CHECK(std::abs(fit.coefficients()(0) - std::exp(0.8 * 0.8 / 2)) < width_of(fit, 0) / 2);
  }
}

TEST_CASE("A price that has lately stood still may move again") {
  const VectorXd t = VectorXd::LinSpaced(110, 1, 110);
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    CAPTURE(seed);
    VectorXd y = support::Seeded(seed).normal(100, 1);
    y(0) = 20;
    for (Index i = 1; i < 100; ++i)
      y(i) = y(i - 1) + (i % 7 == 0 && i < 75 ? std::round(50 * std::abs(y(i))) / 100 : 0);
    const Model plain = Model(bl::Polynomial(0)).with_noise(bl::SerialNoise(0));
    const double width = curve_width(fit_level(bl::SerialNoise(0), t.head(100), y).predict(t)[109]);
    CHECK(width > curve_width(plain.fit(t.head(100), y).predict(t)[109]) / 2);
  }
}

TEST_CASE("A missing working week does not drift as slowly as the weekends beside it") {
  const VectorXd t = VectorXd::LinSpaced(91, 0, 90);
  const MatrixXd x = beside(t, t.unaryExpr([](double day) { return std::fmod(day, 7) >= 5 ? 1.0 : 0.0; }));
  const VectorXd sds = 1 - 0.85 * x.col(1).array();
  const Model model =
      Model(on(bl::Polynomial(1), 0)).with_noise(bl::SerialNoise(0)).with_noise(bl::VaryingNoise(on(bl::Linear(1), 1)));
  const VectorXd weights = (t.array() < 42 || t.array() > 46).cast<double>();
  for (std::uint64_t seed = 1; seed <= 5; ++seed) {
    CAPTURE(seed);
    support::Seeded seeded(seed);
    VectorXd y = sds.cwiseProduct(seeded.normal(91, 1));
    for (Index i = 1; i < 91; ++i) y(i) += y(i - 1);
    y += sds.cwiseProduct(seeded.normal(91, 1)) / 2;
    // The middle of five unit steps between known ends has a variance of 6 / 5.
    CHECK(curve_width(model.fit(x, y, weights).predict(x)[44]) > 0.6 * 2 * 1.96 * std::sqrt(1.2));
  }
}

TEST_CASE("A white noise that is hidden under a series where that is low does not run to 0 there") {
  const VectorXd t = VectorXd::LinSpaced(400, 1, 400);
  const bl::SerialNoise terms(0, {bl::SerialTerm::white, bl::SerialTerm::exponential});
  for (std::uint64_t seed = 31; seed <= 40; ++seed) {
    CAPTURE(seed);
    support::Seeded seeded(seed);
    VectorXd truth = 3 * seeded.normal(400, 1);
    for (Index i = 1; i < 400; ++i) truth(i) = 0.8 * truth(i - 1) + 0.6 * truth(i);
    const VectorXd sds = (truth.array() / 4).exp();
    const auto fit = fit_level(terms, t, VectorXd(truth + sds.cwiseProduct(seeded.normal(400, 1))));
    CHECK(fit.noise_parameters().at("least sd") > sds.minCoeff() / 2);
    CHECK(share_held(misses_of(fit, t, truth)) > 0.85);
  }
}

}  // namespace awkward
