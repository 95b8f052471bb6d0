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
  const MatrixXd x = levels_beside(2, VectorXd::Zero(80)).rowwise().reverse();
  const Model model = Model(bl::Polynomial(0)).with_noise(bl::GroupedNoise(1)).with_noise(bl::StudentNoise());
  for (std::uint64_t seed = 1; seed <= 6; ++seed) {
    CAPTURE(seed);
    support::Seeded seeded(seed);
    const VectorXd truth = (100 * seeded.normal(1, 40)).replicate(2, 1).reshaped();
    VectorXd y = truth + seeded.normal(80, 1);
    y(0) += 30;
    const auto [lower, upper] = model.fit(x, y).predict(x).mean_interval(0.95);
    CHECK((lower(0) < truth(0) && truth(0) < upper(0)));
    CHECK(upper(2) - lower(2) < 5);
  }
}

TEST_CASE("The rows of an outlying subject vouch for each other, against one blunder toward the rest") {
  const Model model = Model(bl::Polynomial(1)).with_noise(bl::GroupedNoise(1)).with_noise(bl::StudentNoise());
  const auto visits = [](Index subjects, Index each) {
    return beside(VectorXd::LinSpaced(each, 0, static_cast<double>(each - 1)).replicate(subjects, 1),
                  tabulated(subjects * each, [each](double i) { return std::floor(i / static_cast<double>(each)); }));
  };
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
    const VectorXd offsets = (20 * seeded.normal(1, 60)).replicate(3, 1).reshaped();
    VectorXd y = offsets + seeded.normal(180, 1);
    for (Index i = 0; i < 180; i += 10) y(i) -= std::copysign(30, offsets(i));
    const auto fit = model.fit(x, y);
    CHECK((fit.predict(x).mean() - offsets).cwiseAbs().maxCoeff() < 3);
    check_sound(fit, x, y);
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
