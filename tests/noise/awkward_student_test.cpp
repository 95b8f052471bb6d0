// Student noise among blunders, far inputs and ties.
#include "noise/awkward.hpp"

namespace awkward {

const Model robust_line = Model(bl::Polynomial(1)).with_noise(bl::StudentNoise());
const Model robust_level = Model(bl::Polynomial(0)).with_noise(bl::StudentNoise());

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

TEST_CASE("Bad inputs are doubted beside a rare 1 among zeros, and off the line of two inputs") {
  const Model plane = Model(bl::with_intercept(bl::Linear(2))).with_noise(bl::StudentNoise());
  for (const bool coded : {true, false}) {
    CAPTURE(coded);
    int held = 0;
    for (std::uint64_t seed = 0; seed < 12; ++seed) {
      support::Seeded seeded(seed);
      MatrixXd x = seeded.normal(100, 2);
      x.col(1) = coded ? tabulated(100, [](double i) { return std::fmod(i, 10) == 9 ? 1 : 0; })
                       : VectorXd(x.col(0) + x.col(1) / 10);
      VectorXd y = x.rowwise().sum() + seeded.normal(100, 1);
      if (coded) {
        x.col(1).head(6).setConstant(99);
      } else {
        x.topRows(15) = (seeded.normal(15, 2) / 10).rowwise() + Eigen::RowVector2d(1, -1);
        y.head(15) = seeded.normal(15, 1).array() + 8;
      }
      const auto fit = plane.fit(x, y);
      const auto [lower, upper] = fit.coefficient_intervals(0.95);
      held += lower(2) < 1 && 1 < upper(2) ? 1 : 0;
      CHECK_NORMWISE(plane.fit(x.colwise().reverse(), y.reverse()).standard_errors(), fit.standard_errors(), 1e-3);
    }
    CHECK(held >= 10);
  }
}

TEST_CASE("Bad far inputs are doubted beside groups, a series or a varying noise too") {
  const Model line = Model(on(bl::Polynomial(1), 0)).with_noise(bl::StudentNoise());
  support::Seeded seeded(3);
  const VectorXd u = seeded.normal(100, 1);
  const VectorXd y = 0.5 * u + seeded.normal(100, 1);
  const VectorXd labels = tabulated(100, [](double i) { return std::floor(i / 10); });
  const bl::SerialNoise lingering(1, {bl::SerialTerm::white, bl::SerialTerm::exponential});
  for (const Model& model :
       {line.with_noise(bl::GroupedNoise(1)), line.with_noise(lingering), line.with_noise(bl::VaryingNoise())}) {
    const MatrixXd x = beside(u + tabulated(100, [](double i) { return std::fmod(i, 9) == 4 ? 1e3 : 0; }), labels);
    const auto fit = model.fit(x, y);
    const auto [lower, upper] = fit.coefficient_intervals(0.95);
    CHECK((lower(1) < 0.5 && 0.5 < upper(1) && upper(1) < 2));
    check_sound(fit, x, y);
    CHECK(width_of(bl::through(fit, Eigen::Vector2d(0, 3), 0.0), 1) > width_of(fit, 1) / 2);
  }
}

TEST_CASE("Coarse readings keep their step beside a blunder off the grid, and beside other noises") {
  const Model line = Model(on(bl::Polynomial(1), 0)).with_noise(bl::StudentNoise());
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    support::Seeded seeded(seed);
    const MatrixXd x = beside(seeded.normal(60, 1), tabulated(60, [](double i) { return std::fmod(i, 5); }));
    VectorXd y = (5.1 + 0.25 * x.col(0).array() + 0.3 * seeded.normal(60, 1).array()).round();
    const auto expected = Model(line.basis()).fit(x.bottomRows(59), y.tail(59));
    y(0) = -99.9;
    for (const Model& model : {line, line.with_noise(bl::GroupedNoise(1)), line.with_noise(bl::VaryingNoise())})
      CHECK(width_of(model.fit(x, y), 1) > width_of(expected, 1) / 2);
  }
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

TEST_CASE("A robust fit of many rows does not depend on their order, or on units") {
  support::Seeded seeded(1);
  for (int run = 0; run < 12; ++run) {
    CAPTURE(run);
    const VectorXd x = tabulated(1000, [&](double /*i*/) { return std::exp(seeded.normal()); });
    VectorXd y = 0.3 * x + tabulated(1000, [&](double /*i*/) { return seeded.normal(); });
    if (run % 2 == 0) y = y.array().round();
    if (run % 3 == 0) y(500) = 1e30;
    const auto other = robust_line.fit(VectorXd(7 - 2 * x.reverse().array()), VectorXd(2 * y.reverse()));
    CHECK_ENTRYWISE(other.standard_errors()(1), robust_line.fit(x, y).standard_errors()(1), 1e-3);
  }
}

TEST_CASE("Bad rows that miss by a few scales, all on one side, do not draw an interval off the good rows' curve") {
  const VectorXd group = tabulated(100, [](double i) { return std::fmod(i, 5); });
  const Model robust = Model(on(bl::Polynomial(1), 0)).with_noise(bl::StudentNoise());
  const std::vector<Model> models{robust, robust.with_noise(bl::VaryingNoise()),
                                  robust.with_noise(bl::GroupedNoise(1))};
  support::Seeded seeded(1);
  const auto normal = [&](double /*i*/) { return seeded.normal(); };
  for (std::size_t kind = 0; kind < models.size(); ++kind) {
    for (const double miss : {-5.0, 10.0}) {
      CAPTURE(kind, miss);
      int held = 0;
      for (int run = 0; run < 10; ++run) {
        VectorXd x = tabulated(100, normal);
        VectorXd y = tabulated(100, normal) + (kind == 2 ? 1.5 : 0) * group;
        x.head(20).array() += 2;
        y.head(20).array() += miss;
        const auto fit = models[kind].fit(beside(x, group), y);
        const auto [lower, upper] = fit.coefficient_intervals(0.95);
        held += lower(1) < 0 && 0 < upper(1) ? 1 : 0;
        if (run == 0) check_sound(fit, beside(x, group), y);
      }
      CHECK(held >= 8);
    }
  }
}

TEST_CASE("A skewed noise widens the interval of the intercept, and leaves that of a slope narrow") {
  support::Seeded seeded(1);
  const VectorXd x = tabulated(20'000, [&](double /*i*/) { return seeded.normal(); });
  const VectorXd y = tabulated(20'000, [&](double /*i*/) { return std::exp(seeded.normal() / 2); });
  const auto fit = robust_line.fit(x, y);
  CHECK(fit.coefficient_intervals(0.95).lower(0) < 1);                // The median.
  CHECK(fit.coefficient_intervals(0.95).upper(0) > std::exp(0.125));  // The mean.
  CHECK(width_of(fit, 1) < 1.5 * width_of(Model(bl::Polynomial(1)).fit(x, y), 1));
}

TEST_CASE("Doubt about the curve never narrows the interval of a new row") {
  support::Seeded seeded(1);
  const VectorXd x = seeded.normal(60, 1);
  const VectorXd y = tabulated(60, [&](double /*i*/) { return seeded.student(1); });
  const auto fit = robust_line.fit(x, y);
  const auto [lower, upper] = fit.predict(VectorXd::LinSpaced(20, 0, 19)).interval(0.95);
  CHECK((upper - lower).minCoeff() > 0.97 * (upper - lower)(0));
}

TEST_CASE("Bad rows in one arm of a study do not pass for its good ones") {
  support::Seeded seeded(1);
  const VectorXd arm = tabulated(1000, [](double i) { return std::fmod(i, 4) == 0 ? 1 : 0; });
  const VectorXd y = tabulated(1000, [&](double i) { return seeded.normal() + (std::fmod(i, 20) == 0 ? 5 : 0); });
  const auto [lower, upper] = robust_line.fit(arm, y).coefficient_intervals(0.95);
  CHECK((-1 < lower(1) && lower(1) < 0 && 0 < upper(1) && upper(1) < 1.5));
}

TEST_CASE("The size of the weights does not change a robust fit of rounded readings") {
  support::Seeded seeded(1);
  const Model model = Model(on(bl::Polynomial(1), 0)).with_noise(bl::StudentNoise());
  for (int run = 0; run < 60; ++run) {
    CAPTURE(run);
    const MatrixXd x =
        beside(seeded.normal(50, 1).array().round(), tabulated(50, [](double i) { return std::fmod(i, 5); }));
    const VectorXd y = (x.col(0) + seeded.normal(50, 1)).array().round();
    const Model own = run % 3 == 0 ? model.with_noise(bl::GroupedNoise(1)) : model;
    CHECK_ENTRYWISE(width_of(own.fit(x, y, VectorXd::Constant(50, 1e-4)), 1), width_of(own.fit(x, y), 1), 1e-3);
  }
}

TEST_CASE("Rows on the verge of being blunders do not keep a spread from settling") {
  const auto model = robust_line.with_noise(bl::VaryingNoise());
  support::Seeded seeded(1);
  for (int run = 0; run < 60; ++run) {
    CAPTURE(run);
    const VectorXd x = seeded.normal(60, 1);
    const VectorXd misses = tabulated(60, [](double i) { return std::fmod(i, 5) == 0 ? 4 + i / 5 : 0; });
    CHECK(std::abs(model.fit(x, VectorXd(x + misses + seeded.normal(60, 1))).coefficients()(1) - 1) < 2);
  }
}

TEST_CASE("Coarse readings do not draw a robust slope's interval to 0") {
  support::Seeded seeded(1);
  int held = 0;
  for (int run = 0; run < 200; ++run) {
    const VectorXd x = tabulated(60, [&](double /*i*/) { return seeded.normal(); });
    VectorXd y = tabulated(60, [&](double i) { return std::round(5.2 + 0.3 * x(Index(i)) + 0.35 * seeded.normal()); });
    y(0) = -99;
    const auto [lower, upper] = robust_line.fit(x, y).coefficient_intervals(0.95);
    held += lower(1) < 0.3 && 0.3 < upper(1) ? 1 : 0;
  }
  CHECK(held >= 185);
}

TEST_CASE("Far bad inputs do not hide how the slopes of groups differ") {
  const VectorXd group = tabulated(60, [](double i) { return std::fmod(i, 5); });
  VectorXd x = tabulated(60, [](double i) { return 1.4 * std::sin(2.4 * i); });
  const VectorXd y = (x.array() * (group.array() - 2) / 2 + tabulated(60, ripple).array()).matrix();
  const auto model =
      Model(on(bl::Polynomial(2), 0)).with_noise(bl::StudentNoise()).with_noise(bl::GroupedNoise(1).with_slopes({0}));
  const double clean = width_of(model.fit(beside(x, group).bottomRows(54), y.tail(54)), 1);
  x.head(6).array() += 1000;
  CHECK(width_of(model.fit(beside(x, group), y), 1) > 0.6 * clean);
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

/// The interval of the mean of a level that has these rows, beside 30 rows of sd 1. The rows take turns in groups.
static bl::Interval<double> mean_of_small_level(const VectorXd& rows, std::uint64_t seed, bool grouped) {
  support::Seeded seeded(seed);
  VectorXd y = seeded.normal(30 + rows.size(), 1);
  y.tail(rows.size()) = rows;
  const MatrixXd x = beside(tabulated(y.size(), [](double i) { return i < 30 ? 0 : 1; }),
                            tabulated(y.size(), [](double i) { return std::fmod(i, 6); }));
  const Model model = Model(on(bl::Categorical<double>(2), 0)).with_noise(bl::StudentNoise());
  return (grouped ? model.with_noise(bl::GroupedNoise(1)) : model)
      .fit(x, y)
      .predict_one({1.0, 0.0})
      .mean_interval(0.95);
}

TEST_CASE("A small level is fitted to most of its rows, and not to its blunders") {
  for (std::uint64_t seed = 1; seed <= 8; ++seed) {
    for (const double blunder : {30.0, -999.0, 1e9}) {
      for (const VectorXd& rows : {vector_of({blunder, -0.9, 1.1}), vector_of({blunder, blunder, -1.2, 0.1, 1.3})}) {
        CAPTURE(seed, blunder, rows.size());
        const auto [lower, upper] = mean_of_small_level(rows, seed, seed % 4 == 0);
        CHECK((-14 < lower && lower < 0 && 0 < upper && upper < 14));
      }
    }
  }
}

TEST_CASE("Where the rows of a level are evenly divided, its interval reaches both halves") {
  for (const bool grouped : {false, true}) {
    for (const VectorXd& rows : {vector_of({0.3, 80}), vector_of({-0.5, 0.4, 79.6, 80.3})}) {
      CAPTURE(grouped, rows.size());
      const auto [lower, upper] = mean_of_small_level(rows, 1, grouped);
      CHECK((lower < 0 && 80 < upper));
    }
  }
}

TEST_CASE("A small level follows most of its rows where the rows are few in all, beside a series too") {
  const MatrixXd x = beside(tabulated(12, [](double i) { return std::floor(i / 3); }), VectorXd::LinSpaced(12, 0, 11));
  const VectorXd y = vector_of({10.1, 10.0, 9.9, 10.4, 11.2, 11.0, 13.1, 11.0, 14.6, 9.8, 13.1, 43.9});
  const Model model = Model(on(bl::Categorical<double>(4), 0)).with_noise(bl::StudentNoise());
  for (const Model& each : {model, model.with_noise(bl::SerialNoise(1))})
    CHECK(std::abs(each.fit(x, y).predict_one({3.0, 11.0}).mean() - 11.45) < 3);
}

TEST_CASE("Of a pair that disagree, the heavier is no more trusted") {
  const VectorXd g = tabulated(12, [](double i) { return std::floor(i / 2); });
  const VectorXd y = vector_of({50.1, 49.2, 55.3, 56.4, 52.6, -999, 47.7, 46.5, 60.2, 59.4, 44.1, 45.0});
  const VectorXd weights = tabulated(12, [](double i) { return i == 5 ? 3 : 1; });
  const auto fit = Model(bl::Categorical<double>(6)).with_noise(bl::StudentNoise()).fit(g, y, weights);
  CHECK(fit.predict_one(2.0).mean_interval(0.95).upper > 52.6);
  CHECK(fit.predict_one(1.0).mean_interval(0.95).upper < 65);
}

TEST_CASE("In randomized blocks, four good rows of a treatment are not taken for shifted beside its blunder") {
  const MatrixXd x = beside(tabulated(30, [](double i) { return std::floor(i / 5); }),
                            tabulated(30, [](double i) { return std::fmod(i, 5); }));
  const VectorXd blocks = vector_of({0, 1.5, -1, 2, -2}).replicate(6, 1);
  const Model model =
      Model(on(bl::Categorical<double>(6), 0)).with_noise(bl::GroupedNoise(1)).with_noise(bl::StudentNoise());
  for (std::uint64_t seed = 1; seed <= 8; ++seed) {
    VectorXd y = 2 * x.col(0) + blocks + support::Seeded(seed).normal(30, 1);
    y(7) += 12;
    CAPTURE(seed);
    CHECK(std::abs(model.fit(x, y).coefficients()(1) - 2) < 2.5);
  }
}

TEST_CASE("Where the sparse end of a spline bends to a blunder, its interval reaches back") {
  VectorXd x = VectorXd::LinSpaced(60, 0, 0.8);
  x.tail(2) << 0.9, 1;
  const Model model = Model(bl::BSpline<>::uniform(0, 1, 8)).with_noise(bl::StudentNoise());
  const VectorXd clean = support::Seeded(1).normal(60, 1);
  CHECK(model.fit(x, clean).predict_one(1.0).mean_interval(0.95).upper < 6);
  for (const double blunder : {100.0, -999.0}) {
    VectorXd y = clean;
    y(59) = blunder;
    const auto [lower, upper] = model.fit(x, y).predict_one(1.0).mean_interval(0.95);
    CHECK((lower < 0 && 0 < upper));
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

}  // namespace awkward
