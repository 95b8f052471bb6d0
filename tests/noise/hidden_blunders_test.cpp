// Blunders that groups or a series could pass off as their own, and good rows that they make look like blunders.
#include "noise/awkward.hpp"

namespace awkward {

namespace {

/// Levels of so many `rows` each, and then a column for the noise.
MatrixXd levels_beside(double rows, const VectorXd& column) {
  return beside(tabulated(column.size(), [rows](double i) { return std::floor(i / rows); }), column);
}

Model robust_means(Index levels) {
  return Model(on(bl::Categorical<double>(levels), 0)).with_noise(bl::StudentNoise());
}

/// The number of the visit, and then that of the subject.
MatrixXd visits(Index subjects, Index each) {
  const VectorXd numbers = VectorXd::LinSpaced(each, 0, static_cast<double>(each - 1)).replicate(subjects, 1);
  return levels_beside(static_cast<double>(each), numbers).rowwise().reverse();
}

/// One normal draw for each subject, at each of its visits.
VectorXd by_subject(support::Seeded& seeded, Index subjects, Index each) {
  return seeded.normal(1, subjects).replicate(each, 1).reshaped();
}

/// Each subject's own line, whose start and slope have these sds.
VectorXd own_lines(support::Seeded& seeded, Index subjects, Index each, double start_sd, double slope_sd) {
  const VectorXd starts = start_sd * by_subject(seeded, subjects, each);
  return starts + slope_sd * by_subject(seeded, subjects, each).cwiseProduct(visits(subjects, each).col(0));
}

Model robust_growth(const bl::GroupedNoise& groups) {
  return Model(bl::Polynomial(1)).with_noise(groups).with_noise(bl::StudentNoise());
}

}  // namespace

TEST_CASE("A blunder in a pair is not put down to the groups of its rows") {
  const MatrixXd x = levels_beside(2, vector_of({2, 1, 4, 3, 4, 4, 4, 0, 2, 2, 3, 4}));
  for (const double blunder : {90.7, -999.0, 1e9}) {
    CAPTURE(blunder);
    const VectorXd y = vector_of({58.8, 61.3, 46.5, 48.0, 50.6, 52.5, blunder, 52.2, 53.0, 55.8, 41.6, 44.6});
    const auto fit = robust_means(6).with_noise(bl::GroupedNoise(1)).fit(x, y);
    check_sound(fit, x, y);
    const auto [lower, upper] = fit.predict(x).mean_interval(0.95);
    for (const Index row : {6, 7}) {
      CHECK(lower(row) < std::min(y(6), y(7)));
      CHECK(upper(row) > std::max(y(6), y(7)));
      CHECK(upper(row) - lower(row) < 6 * std::abs(y(6) - y(7)));
    }
    CHECK(upper(4) - lower(4) < 12);
  }
}

TEST_CASE("Beside a series, neither row of a pair that disagree is followed") {
  const MatrixXd x = levels_beside(2, VectorXd::LinSpaced(30, 0, 29));
  for (std::uint64_t seed = 1; seed <= 6; ++seed) {
    CAPTURE(seed);
    const auto row = static_cast<Index>(3 * seed);
    VectorXd y = support::Seeded(seed).normal(30, 1);
    y(row) += seed % 3 == 0 ? 15 : -40;
    const auto [lower, upper] =
        robust_means(15).with_noise(bl::SerialNoise(1)).fit(x, y).predict(x).mean_interval(0.95);
    CHECK((lower(row) < 0 && 0 < upper(row)));
    CHECK(upper(26) - lower(26) < 10);
  }
}

TEST_CASE("A subject whose two visits disagree may be at either, where subjects differ by far more") {
  const MatrixXd x = visits(40, 2);
  const Model model = Model(bl::Polynomial(0)).with_noise(bl::GroupedNoise(1)).with_noise(bl::StudentNoise());
  for (std::uint64_t seed = 1; seed <= 6; ++seed) {
    CAPTURE(seed);
    support::Seeded seeded(seed);
    const VectorXd truth = 100 * by_subject(seeded, 40, 2);
    VectorXd y = truth + seeded.normal(80, 1);
    y(0) += 30;
    const auto [lower, upper] = model.fit(x, y).predict(x).mean_interval(0.95);
    CHECK((lower(0) < truth(0) && truth(0) < upper(0)));
    CHECK(upper(2) - lower(2) < 5);
  }
}

TEST_CASE("The rows of an outlying subject vouch for each other, against one blunder toward the rest") {
  const Model model = robust_growth(bl::GroupedNoise(1));
  const VectorXd few = vector_of({106.8, 107.6, 109.8, 109.1, 109.8, 112, 87.6, 88.7, 116.4, 100.6, 103.1, 103.3, 106.5,
                                  106.2, 108.3, 106.8, 109, 109.2});
  CHECK(std::abs(model.fit(visits(6, 3), few).predict_one({1.0, 2.0}).mean() - 88.8) < 1);
  const VectorXd clean = vector_of({98.7, 101.7, 100.5, 103.1, 98.6, 97.7,  107.4, 110.6, 98.5, 97.5,
                                    86.7, 86.4,  95.8,  97.9,  98.5, 101.7, 97.2,  98.2,  95.7, 99.5});
  CHECK(std::abs(model.fit(visits(10, 2), clean).predict_one({1.0, 5.0}).mean() - 87.8) < 1);

  const MatrixXd x = visits(60, 3);
  for (std::uint64_t seed = 1; seed <= 5; ++seed) {
    CAPTURE(seed);
    support::Seeded seeded(seed);
    const VectorXd offsets = 20 * by_subject(seeded, 60, 3);
    VectorXd y = offsets + seeded.normal(180, 1);
    for (Index i = 0; i < 180; i += 10) y(i) -= std::copysign(30, offsets(i));
    const auto fit = model.fit(x, y);
    CHECK((fit.predict(x).mean() - offsets).cwiseAbs().maxCoeff() < 3);
    check_sound(fit, x, y);
  }
}

TEST_CASE("A precise row is no blunder for having its group's offset") {
  const MatrixXd x = visits(30, 3);
  for (std::uint64_t seed = 1; seed <= 12; ++seed) {
    CAPTURE(seed);
    support::Seeded seeded(seed);
    const VectorXd offsets = 100 * by_subject(seeded, 30, 3);
    const VectorXd sds = seeded.normal(90, 1).array().exp();
    const VectorXd y = offsets + sds.cwiseProduct(seeded.normal(90, 1));
    const auto fit = robust_growth(bl::GroupedNoise(1)).fit(x, y, VectorXd(sds.array().pow(-2)));
    CHECK(((fit.predict(x).mean() - offsets).array().abs() < 1 + 5 * sds.array()).all());
  }
}

TEST_CASE("Subjects with one row are believed, though others have blunders") {
  const MatrixXd x = beside(VectorXd::LinSpaced(140, 0, 1),
                            tabulated(140, [](double i) { return i < 8 ? i : 8 + std::floor((i - 8) / 6); }));
  for (std::uint64_t seed = 1; seed <= 4; ++seed) {
    CAPTURE(seed);
    support::Seeded seeded(seed);
    const VectorXd levels = 100 * seeded.normal(30, 1);
    const VectorXd offsets = x.col(1).unaryExpr([&](double g) { return levels(static_cast<Index>(g)); });
    VectorXd y = offsets + seeded.normal(140, 1);
    for (const Index i : {20, 50, 110}) y(i) += 30;
    CHECK((robust_growth(bl::GroupedNoise(1)).fit(x, y).predict(x).mean() - offsets).cwiseAbs().maxCoeff() < 4);
  }
}

TEST_CASE("Zeros in the place of missed visits are not taken for a subject's slope") {
  const MatrixXd x = visits(12, 9);
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    CAPTURE(seed);
    support::Seeded seeded(seed);
    const VectorXd lines = 50 + own_lines(seeded, 12, 9, 30, 10).array();
    VectorXd y = lines + seeded.normal(108, 1);
    for (Index i = 0; i < 108; ++i) {
      if (seed % 2 == 0 ? x(i, 0) == 8 : x(i, 0) >= 6 && x(i, 1) < 3) y(i) = 0;
    }
    const auto fit = robust_growth(bl::GroupedNoise(1).with_slopes({0})).fit(x, y);
    CHECK((fit.predict(x).mean() - lines).cwiseAbs().maxCoeff() < 5);
  }
}

TEST_CASE("A blunder on a heavy row does not outvote two light ones") {
  const MatrixXd x = visits(30, 3);
  VectorXd weights = VectorXd::Ones(90);
  for (Index i = 2; i < 30; i += 3) weights(i) = 20;
  support::Seeded seeded(1);
  const VectorXd offsets = 30 * by_subject(seeded, 30, 3);
  const VectorXd clean = offsets + seeded.normal(90, 1).cwiseQuotient(weights.cwiseSqrt());
  for (Index i = 2; i < 30; i += 3) {
    CAPTURE(i);
    VectorXd y = clean;
    y(i) -= std::copysign(50, offsets(i));
    CHECK(std::abs(robust_growth(bl::GroupedNoise(1)).fit(x, y, weights).predict(x).mean()(i) - offsets(i)) < 3);
  }
}

TEST_CASE("The interval of a subject with one row reaches it, however far out that is") {
  const MatrixXd x = visits(30, 2).bottomRows(59);
  support::Seeded seeded(1);
  VectorXd y = 10 * by_subject(seeded, 30, 2).tail(59);
  y += seeded.normal(59, 1);
  for (const double reading : {30.0, 36.0, 42.0, 50.0, 60.0, 100.0}) {
    CAPTURE(reading);
    y(0) = reading;
    CHECK(robust_growth(bl::GroupedNoise(1)).fit(x, y).predict(x).interval(0.95).upper(0) > reading);
  }
}

TEST_CASE("Subjects in the long tail of skewed counts keep their rows") {
  const MatrixXd x = visits(300, 4);
  for (std::uint64_t seed = 1; seed <= 3; ++seed) {
    CAPTURE(seed);
    support::Seeded seeded(seed);
    const Eigen::ArrayXd rates = (1 + by_subject(seeded, 300, 4).array()).exp();
    const VectorXd y = (rates + rates.sqrt() * seeded.normal(1200, 1).array()).round().max(0);
    const VectorXd upper = robust_growth(bl::GroupedNoise(1)).fit(x, y).predict(x).interval(0.95).upper;
    CHECK((upper.array() > 0.6 * rates).all());
  }
}

TEST_CASE("Readings that are clipped at 0 are refused as ties, or else keep a scale") {
  const MatrixXd x = visits(20, 6);
  const Model line = Model(on(bl::Polynomial(1), 0)).with_noise(bl::StudentNoise());
  int refused = 0;
  for (const Index zeros : {36, 48, 54, 58, 96, 108, 114}) {
    support::Seeded seeded(static_cast<std::uint64_t>(zeros));
    VectorXd y = 0.3 * x.col(0) + 3 * by_subject(seeded, 20, 6);
    y += seeded.normal(120, 1);
    VectorXd sorted = y;
    std::sort(sorted.begin(), sorted.end());
    y = (y.array() - sorted(zeros - 1)).max(0);
    for (const Model& model : {line, line.with_noise(bl::GroupedNoise(1))}) {
      CAPTURE(zeros);
      try {
        const double scale = model.fit(x, y).noise_parameters().at("scale");
        CHECK(scale > 0.05);
      } catch (const domain_error& error) {
        CHECK(std::string(error.what()).find("rows are ties, with y = 0") != std::string::npos);
        ++refused;
      }
    }
  }
  CHECK((refused >= 6 && refused <= 12));
}

TEST_CASE("Where the last third of a subject's visits are ten times too high, its line follows the rest") {
  const MatrixXd x = visits(12, 9);
  for (std::uint64_t seed = 1; seed <= 20; ++seed) {
    CAPTURE(seed);
    support::Seeded seeded(seed);
    const VectorXd lines = 50 + own_lines(seeded, 12, 9, 30, 8).array();
    VectorXd y = lines + seeded.normal(108, 1);
    for (const Index i : {6, 15, 24, 33}) y.segment(i, 3) *= 10;
    const auto fit = robust_growth(bl::GroupedNoise(1).with_slopes({0})).fit(x, y);
    CHECK((fit.predict(x).mean() - lines).cwiseAbs().maxCoeff() < 6);
  }
}

TEST_CASE("Two fill values do not outvote four visits that lie on a line") {
  const MatrixXd x = visits(12, 6);
  for (std::uint64_t seed = 1; seed <= 4; ++seed) {
    CAPTURE(seed);
    support::Seeded seeded(seed);
    const VectorXd lines = own_lines(seeded, 12, 6, 1000, 300);
    VectorXd y = lines + seeded.normal(72, 1);
    Index highest = 0;
    lines.maxCoeff(&highest);
    y.segment(highest / 6 * 6 + 4, 2).setConstant(-999);
    const auto fit = robust_growth(bl::GroupedNoise(1).with_slopes({0})).fit(x, y);
    CHECK((fit.predict(x).mean() - lines).cwiseAbs().maxCoeff() < 5);
  }
}

TEST_CASE("Among other blunders, the interval of a subject reaches its rows if they lie on a steep line") {
  const MatrixXd x = visits(20, 3);
  for (std::uint64_t seed = 1; seed <= 4; ++seed) {
    CAPTURE(seed);
    support::Seeded seeded(seed);
    VectorXd y = 2 * by_subject(seeded, 20, 3);
    y += seeded.normal(60, 1);
    y.head(3) += 20 * x.col(0).head(3);
    for (const Index i : {10, 23, 42}) y(i) += 30;
    const auto fit = robust_growth(bl::GroupedNoise(1).with_slopes({0})).fit(x, y);
    CHECK(fit.predict_one({2.0, 0.0}).interval(0.95).upper > y(2));
    CHECK(fit.predict_one({2.0, 1.0}).interval(0.95).upper < 20);
  }
}

TEST_CASE("Three visits on a slope ten sds from the others' are followed, or else reached") {
  const MatrixXd x = visits(20, 3);
  for (std::uint64_t seed = 1; seed <= 40; ++seed) {
    CAPTURE(seed);
    support::Seeded seeded(seed);
    VectorXd lines = own_lines(seeded, 20, 3, 2, 0.7);
    lines.head(3) = lines(0) + 7 * x.col(0).head(3).array();
    const VectorXd y = lines + seeded.normal(60, 1);
    const auto fit = robust_growth(bl::GroupedNoise(1).with_slopes({0})).fit(x, y);
    CHECK(fit.predict_one({2.0, 0.0}).interval(0.95).upper > lines(2) - 2);
  }
}

TEST_CASE("A blunder of any size in one of two visits leaves the other subjects' lines alone") {
  const MatrixXd x = visits(10, 4).topRows(38);
  support::Seeded seeded(1);
  const VectorXd lines = own_lines(seeded, 10, 4, 100, 1).head(38);
  VectorXd y = lines + seeded.normal(38, 1);
  for (const double blunder : {1e4, 1e8, 1e12, 1e20}) {
    CAPTURE(blunder);
    y(36) = blunder;
    const auto fit = robust_growth(bl::GroupedNoise(1).with_slopes({0})).fit(x, y);
    CHECK((fit.predict(x).mean() - lines).head(36).cwiseAbs().maxCoeff() < 3);
  }
}

TEST_CASE("Two equal readings among fine ones have one vote against the third of their subject") {
  const MatrixXd x = visits(18, 3);
  for (std::uint64_t seed = 1; seed <= 6; ++seed) {
    CAPTURE(seed);
    support::Seeded seeded(seed);
    const VectorXd offsets = 1000 * by_subject(seeded, 18, 3);
    VectorXd y = offsets + seeded.normal(54, 1);
    y.segment(7, 2).setConstant(-999);
    const auto [lower, upper] = robust_growth(bl::GroupedNoise(1)).fit(x, y).predict(x).mean_interval(0.95);
    CHECK((lower(6) < offsets(6) && offsets(6) < upper(6)));
    CHECK(upper(0) - lower(0) < 5);
  }
}

TEST_CASE("Subjects whose rounded readings nearly all repeat keep a noise of a quarter of a step") {
  const MatrixXd x = visits(20, 2);
  const VectorXd repeated = (70 + 10 * support::Seeded(1).normal(1, 20).array()).round().replicate(2, 1).reshaped();
  for (const double change : {1.0, 30.0}) {
    CAPTURE(change);
    VectorXd y = repeated;
    y(7) += change;
    const auto fit = robust_growth(bl::GroupedNoise(1)).fit(x, y);
    CHECK_ENTRYWISE(fit.noise_parameters().at("scale"), 0.25, 0.15);
    CHECK_ENTRYWISE(fit.standard_errors()(1), 0.25 / std::sqrt(10.0), 0.2);
  }
}

TEST_CASE("Where rows are in doubt, draws spread as intervals do, and still pass through a given point") {
  const VectorXd time = VectorXd::LinSpaced(40, 0, 19.5);
  const auto check = [](const Model& model, const MatrixXd& x, const VectorXd& y) {
    const auto fit = model.with_noise(bl::StudentNoise()).fit(x, y);
    const MatrixXd at{{5, 1}, {15, 1}};
    std::mt19937_64 engine(1);
    const auto [lower, upper] = fit.predict(at).mean_interval(0.95);
    const MatrixXd draws = fit.sample_functions(at, engine, 2000);
    for (const Index k : {0, 1}) {
      const double inside = (draws.col(k).array() > lower(k) && draws.col(k).array() < upper(k)).cast<double>().mean();
      CHECK((0.92 < inside && inside < 0.998));
    }
    const MatrixXd pinned = bl::through(fit, {5.0, 1.0}, 3.5).sample_functions(at, engine, 200);
    CHECK((pinned.col(0).array() - 3.5).abs().maxCoeff() < 1e-3);
  };
  for (std::uint64_t seed = 1; seed <= 3; ++seed) {
    CAPTURE(seed);
    MatrixXd x = beside(time, tabulated(40, [](double i) { return std::fmod(i, 8); }));
    support::Seeded seeded(seed);
    VectorXd y = 1 + 0.5 * (time + seeded.normal(40, 1)).array();
    const Model line(on(bl::Polynomial(1), 0));
    check(line.with_noise(bl::SerialNoise(0)), x,
          y + tabulated(40, [](double i) { return std::fmod(i, 5) == 0 ? 3.5 : 0; }));
    y += seeded.normal(8, 1).replicate(5, 1);
    x.col(0).tail(3).array() += 40;
    y.tail(3).array() += 8;
    check(line.with_noise(bl::GroupedNoise(1)), x, y);
  }
}

TEST_CASE(
    "Where two of three visits share a blunder, the subject's interval reaches the one that is like the others'") {
  const MatrixXd x = visits(20, 3);
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    CAPTURE(seed);
    support::Seeded seeded(seed);
    const VectorXd offsets = 4 * by_subject(seeded, 20, 3);
    VectorXd y = offsets + seeded.normal(60, 1);
    for (const Index i : {0, 1, 10, 23, 42}) y(i) += 30;
    const auto [lower, upper] = robust_growth(bl::GroupedNoise(1)).fit(x, y).predict(x).mean_interval(0.95);
    CHECK(lower(0) < offsets(0));
    for (const Index i : {10, 23, 42}) CHECK(upper(i) - lower(i) < 5);
  }
}

TEST_CASE("In a small crossed table, rows that agree by chance do not make blunders of the rest") {
  const MatrixXd cells = visits(4, 3);
  const Model gaussian = Model(bl::Polynomial(1)).with_noise(bl::GroupedNoise(1)).with_noise(bl::GroupedNoise(2));
  for (std::uint64_t seed = 1; seed <= 40; ++seed) {
    CAPTURE(seed);
    support::Seeded seeded(seed);
    MatrixXd x(12, 3);
    x << seeded.normal(12, 1), cells;
    VectorXd y = 30 * by_subject(seeded, 4, 3);
    y += 30 * seeded.normal(3, 1).replicate(4, 1);
    y += seeded.normal(12, 1);
    const double robust = gaussian.with_noise(bl::StudentNoise()).fit(x, y).standard_errors()(1);
    CHECK(robust > 0.7 * gaussian.fit(x, y).standard_errors()(1));
  }
}

TEST_CASE("The interval of a pair with a fill value reaches its good row") {
  const MatrixXd x = levels_beside(2, tabulated(40, [](double i) { return std::fmod(i, 5); }));
  VectorXd y = support::Seeded(1).normal(40, 1);
  y(0) = y(12) = y(26) = -999;
  const auto fit = robust_means(20).with_noise(bl::GroupedNoise(1)).fit(x, y);
  const auto [lower, upper] = fit.predict(x).mean_interval(0.95);
  for (const Index row : {0, 12, 26}) CHECK((lower(row) < 0 && 0 < upper(row)));
}

}  // namespace awkward
