// A series whose lingering terms are a share of each row.
#include <numeric>

#include "noise/awkward.hpp"
#include "noise/contract.hpp"

namespace awkward {

namespace {

/// Standards of 1, 10, 100 and 1000 in turn, read by an instrument whose gain drifts about 1.
struct Standards {
  /// The columns of x are the standard, the time, and one of five operators.
  Standards(std::uint64_t seed, Index rows) : x(rows, 3), curve(rows) {
    support::Seeded seeded(seed);
    x << tabulated(rows, [](double i) { return std::pow(10, std::fmod(i, 4)); }),
        tabulated(rows, [](double i) { return i; }), tabulated(rows, [](double i) { return std::fmod(i, 5); });
    VectorXd drift = 0.03 * seeded.normal(rows, 1);
    for (Index i = 1; i < rows; ++i) drift(i) = 0.8 * drift(i - 1) + 0.6 * drift(i);
    curve = x.col(0).array() * (1 + drift.array());
    y = curve + 0.01 * x.col(0).cwiseProduct(seeded.normal(rows, 1));
  }

  MatrixXd x;
  VectorXd curve;
  VectorXd y;
};

Model drifting_with(bool has_season) {
  const bl::SerialNoise series = has_season ? bl::SerialNoise(1).with_season(4) : bl::SerialNoise(1);
  return Model(bl::select_columns(bl::Polynomial(1), {0}, 3)).with_noise(series).with_noise(bl::VaryingNoise());
}

const Model drifting = drifting_with(false);

/// AR(1) of sd 1 and correlation 0.9.
VectorXd lingering_noise(support::Seeded& seeded, Index rows) {
  VectorXd drift = seeded.normal(rows, 1);
  for (Index i = 1; i < rows; ++i) drift(i) = 0.9 * drift(i - 1) + 0.436 * drift(i);
  return drift;
}

/// Readings of inputs of either sign, with a drift that grows with them, and something more that adds.
struct Instrument {
  enum Kind { with_offset, by_magnitude, with_season };

  Instrument(Kind kind, std::uint64_t seed) : x(80, 3), model(drifting_with(kind == with_season)) {
    support::Seeded seeded(seed);
    x << seeded.normal(80, 1), VectorXd::LinSpaced(80, 0, 79), VectorXd::Zero(80);
    const VectorXd loading = kind == by_magnitude ? VectorXd(x.col(0).cwiseAbs()) : x.col(0);
    const VectorXd season = 3 * (x.col(1).array() * std::acos(0.0) + 1).sin();
    blank = kind == with_season ? season : lingering_noise(seeded, 80);
    curve = 10 * x.col(0) + 3 * loading.cwiseProduct(lingering_noise(seeded, 80)) + blank;
    y = curve + 0.5 * seeded.normal(80, 1);
  }

  MatrixXd x;
  Model model;
  VectorXd blank;  // The curve at an input of 0.
  VectorXd curve;
  VectorXd y;
};

/// The share of the `truth` that the intervals of the curve hold.
double share_held(const bl::Prediction<double>& predictions, const VectorXd& truth) {
  const auto intervals = predictions.mean_interval(0.95);
  return (intervals.lower.array() < truth.array() && truth.array() < intervals.upper.array()).cast<double>().mean();
}

bool holds(const bl::Interval<double>& interval, double truth) {
  return interval.lower < truth && truth < interval.upper;
}

}  // namespace

TEST_CASE("A drift of an instrument's gain reaches the interval of its slope, and of a forecast total") {
  int slopes = 0;
  int totals = 0;
  for (std::uint64_t seed = 1; seed <= 30; ++seed) {
    const Standards data(seed, 72);
    const auto fit = drifting.fit(data.x.topRows(60), data.y.head(60));
    slopes += std::abs(fit.coefficients()(1) - 1) < width_of(fit, 1) / 2 ? 1 : 0;
    totals += holds(bl::total(fit, data.x.bottomRows(12)).interval(0.95), data.y.tail(12).sum()) ? 1 : 0;
    CHECK(width_of(fit, 1) < 0.5);
  }
  CHECK(slopes >= 26);
  CHECK(totals >= 26);
}

TEST_CASE("A fit with a gain, beside an offset and groups that have none, is the dense formula at its own parameters") {
  Standards data(1, 66);
  data.y += 0.2 * (data.x.col(2).array() * 2).sin().matrix();
  const MatrixXd x = data.x.topRows(60);
  const bl::SerialNoise terms(1, {bl::SerialTerm::white, bl::SerialTerm::exponential});
  const auto fit = contract::averaging()
                       .with_noise(terms)
                       .with_noise(bl::GroupedNoise(2))
                       .with_noise(bl::VaryingNoise())
                       .fit(x, data.y.head(60));
  const auto learned = fit.noise_parameters();
  REQUIRE(learned.count("least gain") == 1);
  REQUIRE(learned.count("least drift factor") == 0);

  // Each standard has the gain of its first row, and the own noise of a prediction there.
  const auto gains = nlohmann::json(fit)["noise"]["numbers"]["gains"].get<std::vector<double>>();
  const VectorXd noises = fit.predict(x.topRows(4)).aleatoric_variance();
  const auto covariance = [&](Index i, Index j) {
    const double both = gains[static_cast<std::size_t>(i % 4)] * gains[static_cast<std::size_t>(j % 4)];
    const double lingering = (both * std::pow(learned.at("exponential sd"), 2) + std::pow(learned.at("offset sd"), 2)) *
                             std::exp(-std::abs(data.x(i, 1) - data.x(j, 1)) / learned.at("time scale"));
    const double own = i == j && i < 60 ? noises(i % 4) / noises(0) * std::pow(learned.at("least sd"), 2) : 0;
    return static_cast<long double>(lingering + own + (i % 5 == j % 5 ? std::pow(learned.at("between sd"), 2) : 0));
  };
  const contract::Dense dense({x, data.y.head(60), VectorXd::Ones(60)}, data.x.bottomRows(6),
                              support::LongMatrix::NullaryExpr(66, 66, covariance));
  const support::LongVector pulls = support::oracle::product(dense.precision, support::widened(data.y.head(60)));
  CHECK_NORMWISE(fit.leave_one_out(x, data.y.head(60)).residuals(),
                 support::LongVector(pulls.cwiseQuotient(dense.precision.diagonal())), 1e-7);
  const auto correlations = [](const MatrixXd& c) {
    const VectorXd by = c.diagonal().cwiseSqrt().cwiseInverse();
    return MatrixXd(by.asDiagonal() * c * by.asDiagonal());
  };
  CHECK_NORMWISE(correlations(fit.predict_joint_function(data.x.bottomRows(6)).covariance()),
                 correlations(dense.joint.cast<double>()), 1e-7);
}

TEST_CASE("Each question of a fit with a gain is of the curve that it predicts") {
  const bool grows = GENERATE(false, true);  // Which gives the curve a trend, and the series paces.
  CAPTURE(grows);
  Standards data(2, 60);
  data.x.col(0) = data.x.col(0).array().log10() + 2;
  data.y = data.y.cwiseQuotient(Standards(2, 60).x.col(0)).cwiseProduct(data.x.col(0));
  if (grows) data.y.array() *= (data.x.col(1) / 30).array().exp();
  const Model model = Model(bl::select_columns(bl::MultivariatePolynomial(2, 1), {0, 1}, 3))
                          .with_noise(bl::SerialNoise(1))
                          .with_noise(bl::VaryingNoise());
  const auto fit = model.fit(data.x, data.y);
  REQUIRE(fit.noise_parameters().count("least gain") == 1);
  CHECK((!grows || fit.noise_parameters().count("least drift factor") == 1));
  check_sound(fit, data.x, data.y);

  const MatrixXd at{{3.5, 40.5, 0.0}, {4.5, 40.5, 0.0}, {2.5, 63.0, 0.0}};
  const VectorXd means = fit.predict_mean(at);
  CHECK_ENTRYWISE(bl::total(fit, at).mean(), means.sum(), 1e-9);
  CHECK_ENTRYWISE(bl::difference(fit, at.row(0), at.row(2)).mean(), means(0) - means(2), 1e-9);
  // At one time the curve is a line in the first input, and so are its errors.
  const auto rise = bl::difference(fit, at.row(1), at.row(0));
  CHECK_ENTRYWISE(bl::derivative(fit, at.topRows(1), 0)[0].mean(), rise.mean(), 1e-9);
  CHECK_ENTRYWISE(curve_width(bl::derivative(fit, at.topRows(1), 0)[0]), curve_width(rise), 1e-6);
  const auto area = bl::integral(fit, 3.0, 4.0, at.row(0), 0);
  CHECK_ENTRYWISE(area.mean(), means(0), 1e-9);
  CHECK_ENTRYWISE(curve_width(area), curve_width(fit.predict(at)[0]), 1e-5);
  MatrixXd nodes = at.topRows(1).replicate(400, 1);
  nodes.col(1) = VectorXd::LinSpaced(400, 50.025, 69.975);
  CHECK_ENTRYWISE(bl::integral(fit, 50.0, 70.0, at.row(0), 1).mean(), fit.predict_mean(nodes).sum() / 20, 1e-5);

  const auto held = bl::through(fit, at.row(2), 1.02 * means(2)).predict(at);
  CHECK_ENTRYWISE(held.mean()(2), 1.02 * means(2), 1e-7);
  CHECK(curve_width(held[2]) < 1e-3 * curve_width(fit.predict(at)[2]));
  contract::check_draws(fit, at.bottomRows(1));

  const auto expected = fit.predict(at);
  contract::check_same_predictions("units of y", model.fit(data.x, VectorXd(1e-30 * (data.y.array() + 1e4))), at,
                                   expected, 1e-3, 1e-30, 1e-26);
  contract::check_same_predictions("reversed", model.fit(data.x.colwise().reverse(), data.y.reverse()), at, expected,
                                   1e-3);
  contract::check_same_predictions(
      "updated", model.fit(data.x.topRows(55), data.y.head(55)).updated(data.x.bottomRows(5), data.y.tail(5)), at,
      expected, 1e-3);
}

TEST_CASE("A gain is a line through 0, among the rows or beyond them, whether or not the basis has a constant") {
  const auto [lowest, has_constant] = GENERATE(table<double, bool>({{5, true}, {-10, true}, {1, false}}));
  CAPTURE(lowest, has_constant);
  const Any basis = has_constant ? Any(bl::Polynomial(1)) : Any(bl::Linear(1));
  const Model model = Model(on(basis, 0)).with_noise(bl::SerialNoise(1)).with_noise(bl::VaryingNoise());
  for (std::uint64_t seed = 1; seed <= 4; ++seed) {
    CAPTURE(seed);
    support::Seeded seeded(seed);
    const MatrixXd x = beside(seeded.uniform(100, 1, lowest, 10), VectorXd::LinSpaced(100, 0, 99));
    VectorXd gain = 0.2 * seeded.normal(100, 1);
    gain(0) = 10;
    std::partial_sum(gain.begin(), gain.end(), gain.begin());
    const auto fit = model.fit(x, VectorXd(gain.cwiseProduct(x.col(0)) + 0.1 * seeded.normal(100, 1)));
    const VectorXd at_end = fit.predict_mean(MatrixXd{{0.0, 99.0}, {10.0, 99.0}});
    CHECK(std::abs(at_end(0)) < 1.5);
    CHECK(std::abs(at_end(1) - 10 * gain(99)) < 4);
    CHECK((fit.predict_mean(x) - gain.cwiseProduct(x.col(0))).norm() < 10 * 0.4);  // A step moves y by over 1.
  }
}

TEST_CASE("What adds to each reading is followed beside a gain, and reaches the interval of a blank") {
  const auto kind = GENERATE(Instrument::with_offset, Instrument::by_magnitude, Instrument::with_season);
  CAPTURE(kind);
  double rows = 0;
  double blanks = 0;
  for (std::uint64_t seed = 1; seed <= 8; ++seed) {
    Instrument data(kind, seed);
    const auto fit = data.model.fit(data.x, data.y);
    CHECK((fit.predict_mean(data.x) - data.curve).norm() < std::sqrt(80));  // With no gain, a row misses by about 2.
    rows += share_held(fit.predict(data.x), data.curve) / 8;
    data.x.col(0).setZero();
    blanks += share_held(fit.predict(data.x), data.blank) / 8;
  }
  CHECK(rows > 0.9);
  CHECK(blanks > 0.85);
}

TEST_CASE("The questions of such a fit are of its curve, on both sides of the gain's zero") {
  const auto kind = GENERATE(Instrument::with_offset, Instrument::by_magnitude, Instrument::with_season);
  CAPTURE(kind);
  const Instrument data(kind, 1);
  const auto fit = data.model.fit(data.x, data.y);
  check_sound(fit, data.x, data.y);
  for (const double input : {-2.0, 1.0}) {
    const MatrixXd at{{input, 40.5, 0.0}, {input + 1, 40.5, 0.0}, {input, 83.0, 0.0}};
    const auto rise = bl::difference(fit, at.row(1), at.row(0));
    CHECK_ENTRYWISE(bl::derivative(fit, at.topRows(1), 0)[0].mean(), rise.mean(), 1e-9);
    CHECK_ENTRYWISE(curve_width(bl::derivative(fit, at.topRows(1), 0)[0]), curve_width(rise), 1e-6);
    CHECK_ENTRYWISE(bl::total(fit, at).mean(), fit.predict_mean(at).sum(), 1e-9);
    CHECK_ENTRYWISE(bl::through(fit, at.row(2), 7.0).predict_mean(at)(2), 7.0, 1e-7);
  }
  MatrixXd nodes = MatrixXd::Constant(400, 3, 40.5);
  nodes.col(0) = VectorXd::LinSpaced(400, -0.995, 2.995);
  CHECK_ENTRYWISE(bl::integral(fit, -1.0, 3.0, nodes.row(0), 0).mean(), fit.predict_mean(nodes).sum() / 100, 1e-5);
  contract::check_same_predictions("units of y", data.model.fit(data.x, VectorXd(1e-30 * (data.y.array() + 1e4))),
                                   data.x, fit.predict(data.x), 1e-3, 1e-30, 1e-26);
}

TEST_CASE("Rows at which a gain is next to 0 neither seem exact beside groups, nor make a forecast vast") {
  const bool has_days = GENERATE(true, false);
  CAPTURE(has_days);
  const Model lingering = Model(bl::select_columns(bl::Polynomial(1), {0}, 3)).with_noise(bl::SerialNoise(1));
  const Model model = has_days ? drifting.with_noise(bl::GroupedNoise(2))
                               : lingering.with_noise(bl::VaryingNoise(bl::select_columns(bl::Polynomial(1), {0}, 3)));
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    CAPTURE(seed);
    support::Seeded seeded(seed);
    MatrixXd x(119, 3);
    x << seeded.uniform(119, 1, 0, 100), VectorXd::LinSpaced(119, 0, 118),
        tabulated(119, [](double i) { return std::floor(i / 7); });
    VectorXd y = x.col(0).array() * (1 + 0.05 * lingering_noise(seeded, 119).array());
    if (has_days) y += seeded.normal(1, 17).replicate(7, 1).reshaped() + 0.3 * seeded.normal(119, 1);
    if (!has_days) y.array() += (0.3 + 0.01 * x.col(0).array()) * seeded.normal(119, 1).array();
    const auto fit = model.fit(x, y);
    CHECK(fit.noise_parameters().at("least sd") > 0.3 / 5);
    CHECK(curve_width(fit.predict(MatrixXd{{50.0, 119.0, 17.0}})[0]) < 12);  // A step has an sd of 1.1 there.
  }
}

TEST_CASE("A gain is found beside weights that already follow it, and counts for weights do not widen its curve") {
  for (std::uint64_t seed = 1; seed <= 4; ++seed) {
    CAPTURE(seed);
    const Standards data(seed, 80);
    const auto fit = drifting.fit(data.x, data.y, VectorXd(data.x.col(0).array().pow(-2)));
    CHECK(fit.noise_parameters().count("largest gain") == 1);
    CHECK(share_held(fit.predict(data.x), data.curve) > 0.8);
    const VectorXd counts = tabulated(80, [](double i) { return 1 + std::fmod(i, 3); });
    const VectorXd y = data.curve + 0.01 * support::Seeded(seed).normal(80, 1).cwiseQuotient(counts.cwiseSqrt());
    CHECK(curve_width(drifting.fit(data.x, y, counts).predict(data.x)[39]) <
          1.5 * curve_width(drifting.fit(data.x, y).predict(data.x)[39]));
  }
}

TEST_CASE("An effect that drifts, of an input that is mostly off, leaves the rows without it their noise") {
  const Index rows = GENERATE(60, 120);
  for (std::uint64_t seed = 1; seed <= 30; ++seed) {
    CAPTURE(rows, seed);
    support::Seeded seeded(seed);
    MatrixXd x(rows, 3);
    x << (seeded.uniform(rows, 1, 0, 1).array() < 0.4).cast<double>(), tabulated(rows, [](double i) { return i; }),
        VectorXd::Zero(rows);
    x(7, 0) = 0;
    const VectorXd curve = 10 + x.col(0).array() * (20 + 5 * lingering_noise(seeded, rows).array());
    const auto [lower, upper] = drifting.fit(x, VectorXd(curve + seeded.normal(rows, 1))).predict(x).interval(0.95);
    CHECK(upper(7) - lower(7) > 0.6 * 3.92);
  }
}

TEST_CASE("Quiet rows at which an input is off vouch neither for the noise of the others, nor for their drift") {
  struct Case {
    Index rows;
    double period;
    double on;  // For so many rows of each period.
    double drift;
  };
  for (const Case& each : {Case{60, 10, 5, 2}, Case{60, 5, 1, 2}, Case{30, 15, 3, 0}}) {
    MatrixXd x(each.rows, 3);
    x << tabulated(each.rows, [&](double i) { return std::fmod(i, each.period) >= each.period - each.on ? 1.0 : 0.0; }),
        tabulated(each.rows, [](double i) { return i; }), VectorXd::Zero(each.rows);
    const VectorXd sd = 0.01 + 0.99 * x.col(0).array();
    int held = 0;
    for (std::uint64_t seed = 1; seed <= 25; ++seed) {
      CAPTURE(each.period, seed);
      support::Seeded seeded(seed);
      const VectorXd curve = x.col(0).array() * (10 + each.drift * lingering_noise(seeded, each.rows).array());
      const auto fit = drifting.fit(x, VectorXd(curve + sd.cwiseProduct(seeded.normal(each.rows, 1))));
      const auto [lower, upper] = fit.predict(x).interval(0.95);
      CHECK(upper(each.rows - 1) - lower(each.rows - 1) > 0.1 * 3.92);
      held += std::abs(fit.coefficients()(1) - 10) < width_of(fit, 1) / 2 ? 1 : 0;
    }
    CHECK(held >= 21);  // At 95%, fewer would come once in 140 times.
  }
}

TEST_CASE("Quiet nights do not hide the noise of solar readings by day, nor make blunders of them") {
  const bool is_robust = GENERATE(false, true);
  CAPTURE(is_robust);
  MatrixXd x(144, 3);
  x << tabulated(144, [](double hour) { return std::max(-std::cos(hour * 0.2618), 0.0); }),
      VectorXd::LinSpaced(144, 0, 143), VectorXd::Zero(144);
  for (std::uint64_t seed = 1; seed <= 6; ++seed) {
    CAPTURE(seed);
    support::Seeded seeded(seed);
    const VectorXd curve = x.col(0).array() * (70 + 15 * lingering_noise(seeded, 144).array());
    const VectorXd y = curve + 0.03 * curve.cwiseProduct(seeded.normal(144, 1)) + 0.1 * seeded.normal(144, 1);
    const auto fit = (is_robust ? drifting.with_noise(bl::StudentNoise()) : drifting).fit(x, y);
    CHECK(share_held(fit.predict(x), curve) > 0.85);
  }
}

TEST_CASE("Nights of exactly 0 do not make the days of solar output seem steady") {
  const bool is_rounded = GENERATE(true, false);
  CAPTURE(is_rounded);
  MatrixXd x(144, 3);
  x << tabulated(144, [](double hour) { return std::round(1e3 * std::max(-std::cos(hour * 0.2618), 0.0)) / 1e3; }),
      VectorXd::LinSpaced(144, 0, 143), VectorXd::Zero(144);
  int noons = 0;
  int totals = 0;
  for (std::uint64_t seed = 1; seed <= 12; ++seed) {
    support::Seeded seeded(seed);
    const VectorXd cloud = 0.2 * lingering_noise(seeded, 144);
    VectorXd y = 100 * x.col(0).array() * (1 + cloud.array());
    if (is_rounded) y = (10 * y).array().round() / 10;
    const auto fit = drifting.fit(x.topRows(120), y.head(120));
    noons += holds(fit.predict(x)[132].interval(0.95), y(132)) ? 1 : 0;
    totals += holds(bl::total(fit, x.bottomRows(24)).interval(0.95), y.tail(24).sum()) ? 1 : 0;
    CHECK(fit.predict(x)[122].interval(0.95).upper < 3);
  }
  CHECK(noons >= 10);
  CHECK(totals >= 10);
}

TEST_CASE("Weights that already give each row's own noise its share do not hide the gain") {
  double held = 0;
  for (std::uint64_t seed = 1; seed <= 6; ++seed) {
    CAPTURE(seed);
    const Standards data(seed, 60);
    const auto fit = drifting.fit(data.x, data.y, VectorXd(data.x.col(0).array().square().inverse()));
    CHECK(fit.noise_parameters().count("largest gain") == 1);
    const auto [lower, upper] = fit.predict(data.x).mean_interval(0.95);
    held += (lower.array() < data.curve.array() && data.curve.array() < upper.array()).cast<double>().mean() / 6;
  }
  CHECK(held > 0.9);
}

TEST_CASE("Rows of weight 0 change neither a gain nor the paces beside it") {
  const Model model = Model(bl::select_columns(bl::Polynomial(1), {0}, 3))
                          .with_noise(bl::SerialNoise(1))
                          .with_noise(bl::VaryingNoise(bl::select_columns(bl::Polynomial(1), {0}, 3)));
  for (std::uint64_t seed = 1; seed <= 3; ++seed) {
    CAPTURE(seed);
    const Standards data(seed, 40);
    const auto fit = model.fit(data.x, data.y);
    const auto padded = model.fit(MatrixXd(data.x.replicate(3, 1)), VectorXd(data.y.replicate(3, 1)),
                                  tabulated(120, [](double i) { return i < 80 ? 0 : 1; }));
    CHECK_ENTRYWISE(padded.predict(data.x).interval(0.95).upper, fit.predict(data.x).interval(0.95).upper, 1e-6);
    for (const char* name : {"least gain", "least drift factor"})
      CHECK(padded.noise_parameters().at(name) == Approx(fit.noise_parameters().at(name)));
  }
}

TEST_CASE("A point that earlier ones have fixed is passed over if it agrees, and refused if not") {
  const Standards data(1, 40);
  const Model plain = Model(bl::select_columns(bl::Polynomial(1), {0}, 3)).with_noise(bl::SerialNoise(1));
  for (const Model& model : {plain, drifting}) {
    const auto fit = model.fit(data.x, data.y);
    const auto two = bl::through(bl::through(fit, {0.0, 20.0, 0.0}, 0.0), {1000.0, 20.0, 0.0}, 1000.0);
    CHECK_REFUSED(bl::through(two, {1000.0, 20.0, 0.0}, 1001.0), domain_error, "contradicts an earlier one");
    CHECK_ENTRYWISE(bl::through(two, {1000.0, 20.0, 0.0}, 1000.0).predict(data.x).interval(0.95).upper,
                    two.predict(data.x).interval(0.95).upper, 1e-12);
    CHECK_ENTRYWISE(bl::through(two, {1000.0, 21.0, 0.0}, 1001.0).predict_mean(MatrixXd{{1000, 21, 0}})(0), 1001.0,
                    1e-7);
  }
}

}  // namespace awkward
