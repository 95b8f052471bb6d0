// Grouped noise with few groups, and groups of copies.
#include "noise/awkward.hpp"

namespace awkward {

TEST_CASE("An effect between four groups has the t test on their means, and draws to match") {
  const MatrixXd x = beside(tabulated(20, [](double i) { return std::floor(i / 10); }),
                            tabulated(20, [](double i) { return std::floor(i / 5); }));
  const VectorXd y = tabulated(
      20, [](double i) { return 10 + 2 * std::floor(i / 5) + std::floor(i / 10) + 0.1 * (std::fmod(i, 5) - 2); });
  const auto fit = Model(on(bl::Polynomial(1), 0)).with_noise(bl::GroupedNoise(1)).fit(x, y);
  CHECK_ENTRYWISE(width_of(fit, 1), 12.17, 0.1);
  CHECK_ENTRYWISE(fit.coefficient_degrees_of_freedom()(1), 2, 0.1);
  CHECK_ENTRYWISE(bl::contrast(fit, vector_of({0, 1})).interval(0.95).upper, fit.coefficient_intervals(0.95).upper(1),
                  1e-12);
  const auto predictions = fit.predict(MatrixXd{{0, 0}, {0, 9}});
  CHECK(predictions[0].degrees_of_freedom() > 14);
  CHECK((predictions[1].degrees_of_freedom() < 2.5 && predictions.degrees_of_freedom() < 2.5));
  CHECK(bl::summary(fit).find(" df ") != std::string::npos);
  std::mt19937_64 engine(1);
  const VectorXd draws = fit.sample_coefficients(engine, 20000).col(1);
  CHECK_ENTRYWISE(((draws.array() - 5).abs() > width_of(fit, 1) / 2).cast<double>().mean(), 0.05, 0.15);
  check_sound(fit, x, y);
}

TEST_CASE("Four runs that differ only in gain have about the t test on their slopes, however their rows are weighted") {
  const VectorXd standards = vector_of({1, 2, 5, 10, 20, 50, 100});
  const MatrixXd x = beside(standards.replicate(4, 1), tabulated(28, [](double i) { return std::floor(i / 7); }));
  const VectorXd gains = vector_of({0.93, 0.98, 1.02, 1.07});
  const double t_test = 2 * 3.182 * std::sqrt((gains.array() - 1).square().sum() / 12);
  const VectorXd lines = (standards * gains.transpose()).reshaped();
  const VectorXd noise = support::Seeded(1).normal(28, 1);
  const Model model = Model(on(bl::Polynomial(1), 0)).with_noise(bl::GroupedNoise(1).with_slopes({0}));
  CHECK_ENTRYWISE(width_of(model.fit(x, VectorXd(lines + 0.3 * noise)), 1), t_test, 0.22);
  const VectorXd y = lines + 0.02 * x.col(0).cwiseProduct(noise);
  CHECK_ENTRYWISE(width_of(model.fit(x, y, VectorXd(x.col(0).array().pow(-2))), 1), t_test, 0.22);
  CHECK_ENTRYWISE(width_of(model.with_noise(bl::VaryingNoise()).fit(x, y), 1), t_test, 0.22);
}

TEST_CASE("Precise growth curves of four subjects, each with its own bend, have errors like those of a t test") {
  const VectorXd t = VectorXd::LinSpaced(6, 0, 5);
  MatrixXd powers(6, 3);
  powers << VectorXd::Ones(6), t, t.cwiseAbs2();
  MatrixXd x(24, 3);
  x << powers.rightCols(2).replicate(4, 1), tabulated(24, [](double i) { return std::floor(i / 6); });
  const Model model = Model(bl::Polynomial(2)).with_noise(bl::GroupedNoise(2).with_slopes({0, 1}));
  for (std::uint64_t seed = 1; seed <= 40; ++seed) {
    CAPTURE(seed);
    support::Seeded seeded(seed);
    const MatrixXd effects = seeded.normal(3, 4);
    const VectorXd y = (powers * effects).reshaped() + 0.1 * seeded.normal(24, 1);
    const double t_test = 2 * 3.182 * std::sqrt((effects.row(1).array() - effects.row(1).mean()).square().sum() / 12);
    const double ratio = width_of(model.fit(x, y), 1) / t_test;
    CHECK((0.4 < ratio && ratio < 4));
  }
}

TEST_CASE("Subjects who were seen only once add no degrees of freedom to a slope") {
  const MatrixXd x = beside(tabulated(56, [](double i) { return i < 20 ? std::fmod(i, 5) : 0; }),
                            tabulated(56, [](double i) { return i < 20 ? std::floor(i / 5) : i - 16; }));
  support::Seeded seeded(1);
  VectorXd offsets = 2 * seeded.normal(40, 1);
  offsets.head(4) << 2, -2, -2, 2;  // These are typical, and say nothing of the slopes, as the t test assumes.
  const VectorXd slopes = vector_of({-4, -1, 1, 4});
  VectorXd y = seeded.normal(56, 1);
  for (Index i = 0; i < 56; ++i) y(i) += offsets(static_cast<Index>(x(i, 1))) + (i < 20 ? slopes(i / 5) * x(i, 0) : 0);
  const auto fit = Model(on(bl::Polynomial(1), 0)).with_noise(bl::GroupedNoise(1).with_slopes({0})).fit(x, y);
  CHECK_ENTRYWISE(width_of(fit, 1), 2 * 3.182 * std::sqrt(34.0 / 12), 0.2);
}

TEST_CASE("A slope that two or three groups show on precise readings has the t test on their slopes") {
  const Model model = Model(on(bl::Polynomial(1), 0)).with_noise(bl::GroupedNoise(1).with_slopes({0}));
  const auto [sloped, single] = GENERATE(table<Index, Index>({{2, 0}, {2, 10}, {3, 2}}));
  CAPTURE(sloped, single);
  MatrixXd x(6 * sloped + single, 2);
  for (Index i = 0; i < x.rows(); ++i)
    x.row(i) =
        (i < 6 * sloped ? Eigen::Matrix<Index, 1, 2>(i % 6, i / 6) : Eigen::Matrix<Index, 1, 2>(0, i - 5 * sloped))
            .cast<double>();
  support::Seeded seeded(1);
  VectorXd ratios(20);
  for (double& ratio : ratios) {
    const MatrixXd effects = seeded.normal(sloped + single, 2);
    VectorXd y = 0.02 * seeded.normal(x.rows(), 1);
    for (Index i = 0; i < y.size(); ++i)
      y(i) += effects.row(static_cast<Index>(x(i, 1))).dot(Eigen::Vector2d(2, x(i, 0)));
    const VectorXd slopes = effects.col(1).head(sloped);
    const auto fit = model.fit(x, y);
    ratio = width_of(fit, 1) / width_of(bl::MleRegression(bl::Polynomial(0)).fit(slopes, slopes), 0);
    if (&ratio == ratios.data()) check_sound(fit, x, y);
  }
  std::sort(ratios.begin(), ratios.end());
  CHECK(ratios(0) > 0.7);
  CHECK((ratios(10) > 0.85 && ratios(10) < 1.25));
}

TEST_CASE("Three groups with two slopes each are no surer of either than a t test") {
  support::Seeded seeded(1);
  const Model model = Model(bl::with_intercept(bl::Linear(2))).with_noise(bl::GroupedNoise(2).with_slopes({0, 1}));
  for (int run = 0; run < 10; ++run) {
    MatrixXd x = seeded.normal(18, 3);
    x.col(2) = tabulated(18, [](double i) { return std::floor(i / 6); });
    const MatrixXd effects = seeded.normal(3, 3);
    VectorXd y = 0.01 * seeded.normal(18, 1);
    for (Index i = 0; i < 18; ++i) y(i) += effects.row(i / 6).dot(Eigen::Vector3d(1, x(i, 0), x(i, 1)));
    const auto fit = model.fit(x, y);
    for (const Index k : {1, 2}) {
      const VectorXd own = effects.col(k);
      CHECK(width_of(fit, k) > 0.85 * width_of(bl::MleRegression(bl::Polynomial(0)).fit(own, own), 0));
    }
  }
}

TEST_CASE("An effect between a few groups is not corrected by their slopes, which resemble the offsets by chance") {
  const Index groups = GENERATE(3, 4);
  CAPTURE(groups);
  MatrixXd x(8 * groups, 3);  // The time, the arm and the group.
  x.col(0) = VectorXd::LinSpaced(8, -1, 1).replicate(groups, 1);
  x.col(2) = tabulated(8 * groups, [](double i) { return std::floor(i / 8); });
  x.col(1) = x.col(2).unaryExpr([](double g) { return std::fmod(g, 2); });
  const Model model = Model(bl::with_intercept(bl::Linear(2))).with_noise(bl::GroupedNoise(2).with_slopes({0}));
  support::Seeded seeded(1);
  VectorXd ratios(20);  // To the t test on the groups' means.
  for (double& ratio : ratios) {
    const MatrixXd effects = 10 * seeded.normal(groups, 2);
    VectorXd y = seeded.normal(x.rows(), 1);
    for (Index i = 0; i < y.size(); ++i) y(i) += effects(i / 8, 0) + effects(i / 8, 1) * x(i, 0);
    const VectorXd arms = x.col(1).reshaped(8, groups).row(0);
    const VectorXd means = y.reshaped(8, groups).colwise().mean();
    ratio = width_of(model.fit(x, y), 2) / width_of(bl::MleRegression(bl::Polynomial(1)).fit(arms, means), 1);
  }
  std::sort(ratios.begin(), ratios.end());
  CHECK(ratios(0) > 0.5);
  CHECK_ENTRYWISE(ratios(10), 1, 0.2);
}

TEST_CASE("A treatment that enters only the slopes of six groups has about the t test on those") {
  MatrixXd x(36, 3);  // The time, the same in the treated groups, and the group.
  x.col(0) = VectorXd::LinSpaced(6, 5, 6).replicate(6, 1);
  x.col(2) = tabulated(36, [](double i) { return std::floor(i / 6); });
  x.col(1) = x.col(0).cwiseProduct(tabulated(36, [](double i) { return i < 18 ? 0 : 1; }));
  const Model model = Model(bl::with_intercept(bl::Linear(2))).with_noise(bl::GroupedNoise(2).with_slopes({0}));
  const VectorXd arms = vector_of({0, 0, 0, 1, 1, 1});
  support::Seeded seeded(1);
  VectorXd ratios(20);
  for (double& ratio : ratios) {
    const MatrixXd effects = seeded.normal(6, 2);
    VectorXd y = 0.05 * seeded.normal(36, 1);
    for (Index i = 0; i < 36; ++i) y(i) += effects(i / 6, 0) + effects(i / 6, 1) * x(i, 0);
    const VectorXd slopes = effects.col(1);
    ratio = width_of(model.fit(x, y), 2) / width_of(bl::MleRegression(bl::Polynomial(1)).fit(arms, slopes), 1);
  }
  std::sort(ratios.begin(), ratios.end());
  CHECK_ENTRYWISE(ratios(10), 1, 0.1);
}

TEST_CASE("The curve of one of a few groups with slopes has the t test on the residuals within them") {
  const auto [groups, rows] = GENERATE(table<Index, Index>({{3, 4}, {4, 3}, {4, 6}}));
  CAPTURE(groups, rows);
  const VectorXd t = VectorXd::LinSpaced(rows, 0, 3);
  MatrixXd x(groups * rows, 3);  // The time, the same in the treated groups, and the group.
  MatrixXd own_lines = MatrixXd::Zero(x.rows(), 2 * groups);
  for (Index i = 0; i < x.rows(); ++i) {
    const Index group = i / rows;
    x.row(i) << t(i % rows), t(i % rows) * static_cast<double>(group % 2), static_cast<double>(group);
    own_lines.row(i).segment(2 * group, 2) << 1, x(i, 0);
  }
  const Model model = Model(bl::with_intercept(bl::Linear(2))).with_noise(bl::GroupedNoise(2).with_slopes({0}));
  support::Seeded seeded(1);
  VectorXd ratios(20);
  for (double& ratio : ratios) {
    const VectorXd effects = 30 * seeded.normal(2 * groups, 1);
    const VectorXd y = own_lines.lazyProduct(effects) + seeded.normal(x.rows(), 1);
    const auto t_test = bl::MleRegression(Any(bl::Linear(2 * groups))).fit(own_lines, y).predict(own_lines)[0];
    ratio = curve_width(model.fit(x, y).predict(x)[0]) / curve_width(t_test);
  }
  std::sort(ratios.begin(), ratios.end());
  CHECK(ratios(4) > 0.97);
  CHECK_ENTRYWISE(ratios(10), 1, 0.05);
}

TEST_CASE("A noisy group is not drawn to the only other, however precise that is") {
  const VectorXd groups = tabulated(16, [](double i) { return std::floor(i / 8); });
  const VectorXd scatter = vector_of({-7, -5, -3, -1, 1, 3, 5, 7});
  const double t_test = 2 * 2.365 * scatter.norm() / std::sqrt(56.0);
  for (const double share : {0.1, 1e-4}) {
    CAPTURE(share);
    VectorXd y(16), weights(16);
    y << share * scatter, 2 + scatter.array();
    weights << VectorXd::Constant(8, 1 / (share * share)), VectorXd::Ones(8);
    const auto fit = Model(bl::Polynomial(0)).with_noise(bl::GroupedNoise(0)).fit(groups, y, weights);
    CHECK_ENTRYWISE(curve_width(fit.predict(groups)[8]), t_test, 0.25);
  }
}

TEST_CASE("Steep slopes on four pairs are not taken for noise, so their mean is no surer than a t test") {
  const Model model = Model(on(bl::Polynomial(1), 0)).with_noise(bl::GroupedNoise(1).with_slopes({0}));
  support::Seeded seeded(1);
  VectorXd ratios(40);
  for (double& ratio : ratios) {
    const MatrixXd t = seeded.uniform(2, 4, 0, 4);
    const VectorXd slopes = 10 * seeded.normal(4, 1);
    const MatrixXd y = t * slopes.asDiagonal() + seeded.normal(2, 4);
    const VectorXd own = (y.row(1) - y.row(0)).cwiseQuotient(t.row(1) - t.row(0));
    const MatrixXd x = beside(t.reshaped(), vector_of({0, 0, 1, 1, 2, 2, 3, 3}));
    ratio = width_of(model.fit(x, VectorXd(y.reshaped())), 1) /
            width_of(bl::MleRegression(bl::Polynomial(0)).fit(own, own), 0);
  }
  std::sort(ratios.begin(), ratios.end());
  CHECK((ratios(20) > 0.97 && ratios(20) < 1.5));
}

TEST_CASE("Three runs that differ only in gain pin down their common intercept") {
  const VectorXd standards = VectorXd::LinSpaced(6, 0, 100);
  const MatrixXd x = beside(standards.replicate(3, 1), tabulated(18, [](double i) { return std::floor(i / 6); }));
  const VectorXd y =
      (standards * vector_of({0.8, 1.05, 1.2}).transpose()).reshaped() + support::Seeded(1).normal(18, 1);
  const auto fit = Model(on(bl::Polynomial(1), 0)).with_noise(bl::GroupedNoise(1).with_slopes({0})).fit(x, y);
  // Each run's own intercept has an sd of 0.72, so the t test on three is typically 3.6 wide.
  CHECK(width_of(fit, 0) < 3 * 3.6);
}

TEST_CASE("A slope that only one group shows is refused") {
  const MatrixXd x = beside(tabulated(16, [](double i) { return 2015 + std::max(i - 10, 0.0); }),
                            tabulated(16, [](double i) { return std::min(i, 10.0); }));
  const Model model = Model(on(bl::Polynomial(1), 0)).with_noise(bl::GroupedNoise(1).with_slopes({0}));
  CHECK_REFUSED(model.fit(x, VectorXd(support::Seeded(1).normal(16, 1))), domain_error, "in all the groups but one");
}

TEST_CASE("An effect between sites has the t test on their means, however precisely their batches are read") {
  MatrixXd x(16, 3);
  for (Index i = 0; i < 16; ++i)
    x.row(i) = Eigen::RowVector3d(8, 4, 2).unaryExpr([i](double n) { return std::floor(static_cast<double>(i) / n); });
  const VectorXd batches = vector_of({-3, -1, 1, 3, -3, -1, 1, 3}).transpose().replicate(2, 1).reshaped();
  const Model model = Model(bl::Polynomial(1)).with_noise(bl::GroupedNoise(1)).with_noise(bl::GroupedNoise(2));
  const VectorXd noise = support::Seeded(GENERATE(range(1U, 9U))).normal(16, 1);
  for (const double sd : {0.3, 1e-2, 1e-4}) {
    CAPTURE(sd);
    CHECK_ENTRYWISE(width_of(model.fit(x, VectorXd(batches + sd * noise)), 1), 2 * 4.303 * std::sqrt(8.0),
                    sd > 0.1 ? 0.2 : 0.1);
  }
}

TEST_CASE("Groups whose rows repeat each other are refused, and those that nearly do have the right spread") {
  const VectorXd g = tabulated(200, [](double i) { return std::floor(i / 10) + 1; });
  const Model model = Model(bl::Polynomial(0)).with_noise(bl::GroupedNoise(0));
  CHECK_REFUSED(model.fit(g, g), domain_error, "no noise within groups");
  CHECK_REFUSED(model.with_noise(bl::VaryingNoise()).fit(g, g), domain_error, "no noise within groups");
  const auto fit = model.fit(g, VectorXd(g + 1e-6 * tabulated(200, ripple)));
  CHECK_ENTRYWISE(fit.noise_parameters().at("between sd"), 5.92, 0.01);
  CHECK_ENTRYWISE(fit.standard_errors()(0), 1.32, 0.01);
}

TEST_CASE("Two pairs among groups of one row do not decide a slope because they happen to agree") {
  support::Seeded seeded(3);
  MatrixXd x = seeded.normal(32, 2);
  x.col(1) << VectorXd::LinSpaced(30, 0, 29), 0, 1;
  x.col(0).tail(2) = x.col(0).head(2).array() + 1;
  VectorXd y = 2 * seeded.normal(32, 1);  // The true slope is 0, and the pairs say about 1.5.
  y.tail(2) = y.head(2) + Eigen::Vector2d(1.42, 1.58);
  const auto fit = Model(bl::Polynomial(1)).with_noise(bl::GroupedNoise(1)).fit(x, y);
  const auto singles = bl::MleRegression(bl::Polynomial(1)).fit(x.col(0).head(30), y.head(30));
  const double slope = fit.coefficients()(1);
  CHECK(std::abs(slope - singles.coefficients()(1)) < std::abs(slope - 1.5));
}

}  // namespace awkward
