// Student noise beside groups or a series, where rows miss the curve together.
#include "noise/awkward.hpp"
#include "noise/contract.hpp"

namespace awkward {

const Model sturdy = Model(on(bl::Polynomial(1), 0)).with_noise(bl::StudentNoise());

/// 100 steps of an AR(1) of 0.8, plus white noise. Each has a variance of 1.
VectorXd noisy_series(support::Seeded& seeded) {
  double level = seeded.normal();
  return tabulated(100, [&](double /*i*/) {
    level = 0.8 * level + 0.6 * seeded.normal();
    return level + seeded.normal();
  });
}

TEST_CASE("Bad rows at regular times do not pass for a cycle") {
  const Model model = sturdy.with_noise(bl::SerialNoise(1));
  support::Seeded seeded(1);
  int held = 0;
  for (int run = 0; run < 10; ++run) {
    const MatrixXd x = beside(seeded.normal(100, 1), VectorXd::LinSpaced(100, 0, 99));
    const VectorXd y = noisy_series(seeded) + tabulated(100, [](double i) { return std::fmod(i, 5) == 2 ? 5 : 0; });
    const auto [lower, upper] = model.fit(x, y).coefficient_intervals(0.95);
    held += lower(0) < 0 && 0 < upper(0) ? 1 : 0;
  }
  CHECK(held >= 9);
}

TEST_CASE("Bad rows that fill groups, or stretches of time, are doubted though the shared noise explains them") {
  support::Seeded seeded(1);
  const auto in_runs = [](double i) { return std::fmod(i, 25) < 5 ? 1 : 0; };
  int held = 0;
  for (int run = 0; run < 10; ++run) {
    const MatrixXd x = beside(seeded.normal(100, 1) + 2 * tabulated(100, in_runs), VectorXd::LinSpaced(100, 0, 99));
    const VectorXd y = noisy_series(seeded) + 6 * tabulated(100, in_runs);
    const auto [lower, upper] = sturdy.with_noise(bl::SerialNoise(1)).fit(x, y).coefficient_intervals(0.95);
    held += lower(1) < 0 && 0 < upper(1) ? 1 : 0;
  }
  CHECK(held >= 9);

  const auto normal = [&](double /*i*/) { return seeded.normal(); };
  const VectorXd effects = tabulated(200, normal);
  const MatrixXd x = beside(tabulated(1000, normal), tabulated(1000, [](double i) { return std::floor(i / 5); }));
  const VectorXd y = tabulated(1000, [&](double i) { return effects(Index(i / 5)) + seeded.normal(); });
  for (const double miss : {6.0, -15.0, 100.0, 1e6}) {
    CAPTURE(miss);
    const auto fit = sturdy.with_noise(bl::GroupedNoise(1)).fit(x, VectorXd(y + miss * tabulated(1000, in_runs)));
    const auto [lower, upper] = fit.coefficient_intervals(0.95);
    CHECK((lower(0) < 0 && 0 < upper(0)));
  }
}

/// The rows of 20 groups of 6, or 100 steps of a series. Column 1 has the label or the time, and the curve is 2 x.
struct Study {
  Study(support::Seeded& seeded, double between) {
    const VectorXd effects = between * seeded.normal(20, 1);
    x = beside(seeded.normal(120, 1), tabulated(120, [](double i) { return std::floor(i / 6); }));
    y = 2 * x.col(0) + tabulated(120, [&](double i) { return effects(Index(i / 6)) + seeded.normal(); });
  }
  explicit Study(support::Seeded& seeded) : x(beside(seeded.normal(100, 1), VectorXd::LinSpaced(100, 0, 99))) {
    y = 2 * x.col(0) + noisy_series(seeded);
  }

  MatrixXd x;
  VectorXd y;
};

/// Whether two predictions have about the same centre and width.
bool are_alike(const bl::PointPrediction<double>& a, const bl::PointPrediction<double>& b) {
  const auto [lower, upper] = a.interval(0.95);
  const double width = b.interval(0.95).upper - b.interval(0.95).lower;
  return std::abs(a.mean() - b.mean()) < width / 4 && upper - lower > 0.7 * width && upper - lower < 1.4 * width;
}

TEST_CASE("The peak of a season that is declared is no blunder") {
  const auto season = bl::SerialNoise(1).with_season(12);
  support::Seeded seeded(1);
  for (const double peak : {20.0, -300.0}) {
    CAPTURE(peak);
    Study study(seeded);
    study.y += tabulated(100, [&](double i) { return std::fmod(i, 12) == 11 ? peak : 0; });
    const auto expected = Model(sturdy.basis()).with_noise(season).fit(study.x, study.y);
    const auto fit = sturdy.with_noise(season).fit(study.x, study.y);
    CHECK(are_alike(fit.predict_one(Eigen::Vector2d(0, 107)), expected.predict_one(Eigen::Vector2d(0, 107))));
    CHECK(width_of(fit, 0) < 1.5 * width_of(expected, 0));
    study.y(30) = -999;
    CHECK(std::abs(sturdy.with_noise(season).fit(study.x, study.y).predict_one(Eigen::Vector2d(0, 107)).mean() - peak) <
          5);
  }
}

TEST_CASE("Nor is a peak that grows, or a day on which a shop is shut") {
  const auto season = bl::SerialNoise(1).with_season(7);
  support::Seeded seeded(1);
  const Study study(seeded);
  const auto is_sunday = [](double i) { return std::fmod(i, 7) == 6; };
  for (const VectorXd& y :
       {tabulated(100, [&](double i) { return study.y(Index(i)) + (is_sunday(i) ? 30 + i : 0); }),
        tabulated(100, [&](double i) { return is_sunday(i) ? 0 : study.y(Index(i)) + 100 + i / 10; })}) {
    const Eigen::Vector2d sunday(0, 104);
    CHECK(are_alike(sturdy.with_noise(season).fit(study.x, y).predict_one(sunday),
                    Model(sturdy.basis()).with_noise(season).fit(study.x, y).predict_one(sunday)));
  }
}

TEST_CASE("A far group is predicted from its own rows, and leaves the others as they are without it") {
  support::Seeded seeded(1);
  for (const bool sloped : {false, true}) {
    const auto groups = sloped ? bl::GroupedNoise(1).with_slopes({0}) : bl::GroupedNoise(1);
    for (const double miss : {30.0, -1e6}) {
      CAPTURE(sloped, miss);
      Study study(seeded, 1);
      const auto without = sturdy.with_noise(groups).fit(study.x.bottomRows(108), study.y.tail(108));
      const double own = (study.y - 2 * study.x.col(0)).head(6).mean();
      study.y.head(12).array() +=
          miss * (sloped ? study.x.col(0).head(12).array().eval() : Eigen::ArrayXd::Ones(12).eval());
      const auto fit = sturdy.with_noise(groups).fit(study.x, study.y);
      CHECK(fit.noise_parameters().at("far groups") == 2);
      CHECK_ENTRYWISE(fit.noise_parameters().at("between sd"), without.noise_parameters().at("between sd"), 0.1);
      CHECK(std::abs(fit.coefficients()(0) - without.coefficients()(0)) < 0.1);
      CHECK(std::abs(fit.predict_one(Eigen::Vector2d(1, 0)).mean() - (2 + own + miss)) < (sloped ? 2 : 0.3));
      CHECK(are_alike(fit.predict_one(Eigen::Vector2d(1, 7)), without.predict_one(Eigen::Vector2d(1, 7))));
      const auto [lower, upper] = fit.predict_one(Eigen::Vector2d(1, 99)).interval(0.95);  // It may be far too.
      CHECK((lower < miss / 2 && miss / 2 < upper));
      check_sound(fit, study.x, study.y);
    }
  }
}

TEST_CASE("A group in other units is predicted with its own scatter") {
  support::Seeded seeded(1);
  Study study(seeded, 1);
  study.y.head(6) = 1000 * (20 + seeded.normal(6, 1).array());
  const auto fit = sturdy.with_noise(bl::GroupedNoise(1)).fit(study.x, study.y);
  const auto [lower, upper] = fit.predict_one(Eigen::Vector2d(0, 0)).interval(0.95);
  CHECK((1e4 < lower && lower < study.y.head(6).minCoeff() && study.y.head(6).maxCoeff() < upper && upper < 3e4));
  check_sound(fit, study.x, study.y);
}

TEST_CASE("Groups that trail off are not set apart, and a group of one far row may be far") {
  const Model model = sturdy.with_noise(bl::GroupedNoise(1));
  support::Seeded seeded(1);
  Study study(seeded, 1);
  study.y += tabulated(120, [](double i) { return i < 48 ? std::pow(1.6, 1 + std::floor(i / 6)) : 0; });
  const auto fit = model.fit(study.x, study.y);
  CHECK(fit.noise_parameters().count("far groups") == 0);
  CHECK_ENTRYWISE(fit.coefficients()(0),
                  Model(sturdy.basis()).with_noise(bl::GroupedNoise(1)).fit(study.x, study.y).coefficients()(0), 0.02);

  Study other(seeded, 1);
  other.x(0, 1) = 99;
  other.y(0) += 40;
  const auto lone = model.fit(other.x, other.y);
  const auto [lower, upper] = lone.predict_one(other.x.row(0)).interval(0.95);
  CHECK((lower < 0 && other.y(0) < upper && width_of(lone, 0) < 2));
  check_sound(lone, other.x, other.y);
}

TEST_CASE("Of two groups that alone make up an arm, and disagree, neither is trusted") {
  support::Seeded seeded(1);
  Study study(seeded, 1);
  study.y -= 2 * study.x.col(0);
  study.x.col(0) = tabulated(120, [](double i) { return i < 12 ? 1 : 0; });
  study.y.head(6).array() += 50;
  const auto [lower, upper] = sturdy.with_noise(bl::GroupedNoise(1)).fit(study.x, study.y).coefficient_intervals(0.95);
  CHECK((lower(1) < 0 && 50 < upper(1)));
}

TEST_CASE("A far ward is set apart, and its patients are not") {
  support::Seeded seeded(2);
  Study study(seeded, 1);
  MatrixXd x(120, 3);
  x << study.x, (study.x.col(1) / 2).array().floor();
  study.y.head(12).array() += 500;
  const auto fit = Model(bl::select_columns(bl::Polynomial(1), {0}, 3))
                       .with_noise(bl::StudentNoise())
                       .with_noise(bl::GroupedNoise(1))
                       .with_noise(bl::GroupedNoise(2))
                       .fit(x, study.y);
  CHECK(fit.noise_parameters().at("x2: far groups") == 1);
  CHECK(fit.noise_parameters().count("x1: far groups") == 0);
  CHECK((std::abs(fit.coefficients()(0)) < 1 && width_of(fit, 0) < 2));
  CHECK((fit.predict(x).mean() - study.y).cwiseAbs().maxCoeff() < 4);
  check_sound(fit, x, study.y);
}

TEST_CASE("Fill values in whole groups or stretches of time set neither the curve nor a spread") {
  support::Seeded seeded(1);
  for (const double between : {1.0, 10.0, 0.0}) {
    CAPTURE(between);
    Study study = between > 0 ? Study(seeded, between) : Study(seeded);
    const Model model = between > 0 ? sturdy.with_noise(bl::GroupedNoise(1)) : sturdy.with_noise(bl::SerialNoise(1));
    const Index bad = between > 0 ? 24 : 15;
    const Index good = study.y.size() - bad;
    const auto without = model.fit(study.x.topRows(good), study.y.head(good));
    study.y.tail(bad).setConstant(-999);
    const auto fit = model.fit(study.x, study.y);
    CHECK(((fit.coefficients() - without.coefficients()).array().abs() < without.standard_errors().array() / 2).all());
    CHECK_ENTRYWISE(fit.standard_errors()(1), without.standard_errors()(1), 0.15);
    CHECK_ENTRYWISE(fit.noise_parameters().at("scale"), without.noise_parameters().at("scale"), 0.15);
    CHECK_NORMWISE(model.fit(study.x.colwise().reverse(), study.y.reverse()).coefficients(), fit.coefficients(), 1e-6);
    check_sound(fit, study.x, study.y);
  }
}

TEST_CASE("Zeros that may be true readings are reached, where they go on") {
  support::Seeded seeded(1);
  for (const bool grouped : {false, true}) {
    CAPTURE(grouped);
    Study study = grouped ? Study(seeded, 1) : Study(seeded);
    study.y.array() += 100;
    study.y.tail(12).setZero();
    const auto fit = (grouped ? sturdy.with_noise(bl::GroupedNoise(1)) : sturdy.with_noise(bl::SerialNoise(1)))
                         .fit(study.x, study.y);
    CHECK(fit.predict_one(Eigen::Vector2d(0, grouped ? 19 : 100)).interval(0.95).lower < 0);
    CHECK(fit.predict_one(Eigen::Vector2d(0, 3)).interval(0.95).lower > 80);
    CHECK(std::abs(fit.coefficients()(0) - 100) < 2);
  }
}

TEST_CASE("A series that ends on a far level is forecast from there, and at first may come back") {
  const Model model = sturdy.with_noise(bl::SerialNoise(1));
  support::Seeded seeded(1);
  for (const auto& [times, step] : {std::pair<Index, double>{4, 15}, {15, -50}, {30, 50}, {30, 1e4}}) {
    CAPTURE(times, step);
    Study study(seeded);
    const auto before = model.fit(study.x, study.y);
    study.y.tail(times).array() += step;
    const auto fit = model.fit(study.x, study.y);
    CHECK(fit.noise_parameters().at("level shifts") == 1);
    CHECK_ENTRYWISE(fit.standard_errors()(1), before.standard_errors()(1), 0.15);
    const Eigen::Vector2d next(0, 100);
    const auto [lower, upper] = fit.predict_one(next).interval(0.95);
    CHECK(std::abs(fit.predict_one(next).mean() - before.predict_one(next).mean() - step) < 1.5);
    CHECK((times <= 20 ? lower < 0 && 0 < upper : upper - lower < 8));
    CHECK(are_alike(fit.predict_one(Eigen::Vector2d(0, 30.5)), before.predict_one(Eigen::Vector2d(0, 30.5))));
    // Later times share any jump back, so their difference is free of it.
    CHECK(bl::difference(fit, Eigen::Vector2d(0, 103), next).standard_error() < 2);
    check_sound(fit, study.x, study.y);
  }
}

TEST_CASE("So is one whose shift a trend or a walk hides") {
  const Model model = Model(on(bl::Polynomial(1), 1)).with_noise(bl::StudentNoise()).with_noise(bl::SerialNoise(1));
  support::Seeded seeded(1);
  for (int run = 0; run < 10; ++run) {
    CAPTURE(run);
    const Index n = run < 5 ? 12 : 100;
    double level = 0;
    VectorXd y =
        tabulated(n + 1, [&](double /*i*/) { return (level += run < 5 ? 0 : 2 * seeded.normal()) + seeded.normal(); });
    y.tail(4).array() += run < 5 ? 40 : 25;
    const MatrixXd x = beside(VectorXd::Zero(n + 1), VectorXd::LinSpaced(n + 1, 0, double(n)));
    const auto [lower, upper] = model.fit(x.topRows(n), y.head(n)).predict_one(x.row(n)).interval(0.95);
    CHECK((lower < y(n) && y(n) < upper));
  }
}

TEST_CASE("A forecast reaches a series that has just begun to climb") {
  support::Seeded seeded(1);
  for (const Index times : {2, 3, 5}) {
    CAPTURE(times);
    Study study(seeded);
    study.y.tail(times) -= VectorXd::LinSpaced(times, 20, 20 * double(times));
    const auto next = sturdy.with_noise(bl::SerialNoise(1)).fit(study.x, study.y).predict_one(Eigen::Vector2d(0, 100));
    CHECK(next.interval(0.95).lower < -20 * double(times + 1));
  }
}

/// From a saved fit with white and exponential terms, in which column 1 is the time and column 2 the subject: the
/// covariance of the rows and then of the shared noise at `fresh` inputs. Labels are the numbers of their levels.
support::LongMatrix covariance_of(const nlohmann::json& noise, const MatrixXd& x, const MatrixXd& fresh) {
  const auto list = [&](const char* name) { return noise["numbers"].value(name, std::vector<double>()); };
  const std::vector<double> theta = list("theta");
  const std::vector<double> departures = list("grouping 0 departures");
  const std::vector<double> jumps = list("jumps");
  const nlohmann::json& s2 = noise["variance"];
  const long double variance = s2.is_string() ? std::stold(s2.get<std::string>()) : s2.get<double>();
  const double white = 1 / (1 + std::exp(theta[theta.size() - 2]));
  const double time_scale = std::exp(theta.back()) * list("span")[0];
  const MatrixXd all = (MatrixXd(x.rows() + fresh.rows(), 3) << x, fresh).finished();
  const auto entry = [&](Index i, Index j) -> long double {
    if (all(i, 2) != all(j, 2)) return 0;
    const double earlier = std::max(std::min(all(i, 1), all(j, 1)), 0.0);  // A jump at the first time is before all.
    long double shared = (1 - white) * std::exp(-std::abs(all(i, 1) - all(j, 1)) / time_scale);
    for (std::size_t k = 0; k < jumps.size(); k += 3)
      shared += jumps[k] == all(i, 2) && jumps[k + 1] <= earlier ? std::pow(jumps[k + 2], 2) : 0;
    if (const double own = departures.empty() ? 0 : departures[std::size_t(all(i, 2))]; theta.size() == 3)
      shared += own > 0 ? std::pow(100 * own, 2) : std::exp(theta[0]);
    const double own = i == j && i < x.rows() ? white / list("factors")[std::size_t(i)] : 0;
    return variance * (shared / list("mean_weight")[0] + own);
  };
  return support::LongMatrix::NullaryExpr(all.rows(), all.rows(), entry);
}

TEST_CASE("Far groups and jumps are those of the dense covariance") {
  support::Seeded seeded(1);
  MatrixXd x(96, 3);
  x << seeded.normal(96, 1), tabulated(96, [](double i) { return std::fmod(i, 8); }),
      tabulated(96, [](double i) { return std::floor(i / 8); });
  VectorXd y = seeded.normal(96, 1) + tabulated(96, [](double i) { return 1.5 * std::sin(i / 3); });
  y.head(8).array() += 30;
  y.segment(13, 3).array() -= 30;
  const MatrixXd fresh{{0, -2, 0}, {1, 9, 0}, {0, 4.5, 1}, {0, 5, 1}, {0, 7, 1}, {1, 8, 1}, {0, 12, 1}, {0, 8, 2}};
  const auto serial =
      contract::maximising()
          .with_noise(bl::StudentNoise())
          .with_noise(bl::SerialNoise(1, {bl::SerialTerm::white, bl::SerialTerm::exponential}).within(2));
  for (const bool grouped : {false, true}) {
    CAPTURE(grouped);
    const auto fit = (grouped ? serial.with_noise(bl::GroupedNoise(2)) : serial).fit(x, y);
    CHECK(fit.noise_parameters().at("level shifts") == (grouped ? 1 : 2));
    const nlohmann::json noise = nlohmann::json(fit)["noise"];
    const VectorXd shifted =
        y + tabulated(96, [&](double i) { return noise["numbers"]["shifts"][std::size_t(i)].get<double>(); });
    const contract::Dense dense({x, shifted, VectorXd::Ones(96)}, fresh, covariance_of(noise, x, fresh));
    CHECK_NORMWISE(fit.coefficients(), dense.coefficients, 1e-8);
    CHECK_NORMWISE(fit.predict(fresh).mean(), dense.mean, 1e-8);
    // The dense formula errs by its rounding times the square of the far variance, which for the group is 1e7.
    const double tolerance = grouped ? 1e-4 : 1e-7;
    CHECK_ENTRYWISE(fit.predict(fresh).epistemic_variance(), dense.variance, tolerance);
    CHECK_ENTRYWISE(bl::total(fit, fresh.topRows(2)).epistemic_variance(), dense.joint.topLeftCorner(2, 2).sum(),
                    tolerance);
    CHECK_NORMWISE(fit.predict_joint_function(fresh).covariance(), dense.joint, 1e-7);
    CHECK((std::abs(dense.mean(0) - 30) < 3 && std::abs(dense.mean(6) + 30) < 3));
  }
}

TEST_CASE("A forecast reaches a group that has shifted alone, under a series that all share") {
  const MatrixXd x = beside(tabulated(120, [](double i) { return std::fmod(i, 15); }),
                            tabulated(120, [](double i) { return std::floor(i / 15); }));
  VectorXd y = support::Seeded(1).normal(120, 1);
  y.segment(54, 6).array() += 30;
  const auto model = Model(bl::Polynomial(0)).with_noise(bl::StudentNoise()).with_noise(bl::GroupedNoise(1));
  const auto [lower, upper] =
      model.with_noise(bl::SerialNoise(0)).fit(x, y).predict(MatrixXd{{15, 3}, {15, 4}}).interval(0.95);
  CHECK((lower(0) < -2 && upper(0) > 32));
  CHECK(upper(1) - lower(1) < 15);
}

TEST_CASE("Near rows among scattered blunders are doubted too") {
  support::Seeded seeded(1);
  int held = 0;
  for (int run = 0; run < 15; ++run) {
    Study study(seeded);
    study.y.head(20) += 20 * seeded.normal(20, 1);
    const auto [lower, upper] = sturdy.with_noise(bl::SerialNoise(1)).fit(study.x, study.y).coefficient_intervals(0.95);
    held += lower(0) < 0 && 0 < upper(0) ? 1 : 0;
  }
  CHECK(held >= 13);
}

}  // namespace awkward
