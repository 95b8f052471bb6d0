// A varying noise and Student noise together: each could explain the rows that the other is for.
#include "noise/awkward.hpp"

namespace varying_student {

using namespace awkward;

const bl::Categorical<double> levels(2);

/// 30 rows of sd 1 in the first level, and these in the second. The rows take turns in six groups.
std::pair<MatrixXd, VectorXd> against_thirty(const VectorXd& second, std::uint64_t seed = 1) {
  VectorXd y = support::Seeded(seed).normal(30 + second.size(), 1);
  y.tail(second.size()) = second;
  return {beside(tabulated(y.size(), [](double i) { return i < 30 ? 0 : 1; }),
                 tabulated(y.size(), [](double i) { return std::fmod(i, 6); })),
          y};
}

Model varying() { return Model(on(levels, 0)).with_noise(bl::VaryingNoise(on(levels, 0))); }

TEST_CASE("A small, noisy level is not taken for one good row among blunders") {
  for (const auto& [second, welch] :
       {std::pair(vector_of({-25.1, 12.3, 14.2}), 110.1), std::pair(vector_of({-31.2, -9.7, 8.1, 10.4, 27.5}), 55.4),
        std::pair(vector_of({-24, 5.5, 8.1, 10.4, 12.5}), 37.6)}) {
    auto [x, y] = against_thirty(second);
    for (const double blunder : {0.0, 80.0}) {
      y(3) += blunder;
      for (const Model& model : {varying(), varying().with_noise(bl::GroupedNoise(1))}) {
        CAPTURE(welch, blunder);
        CHECK_ENTRYWISE(width_of(model.with_noise(bl::StudentNoise()).fit(x, y), 1), welch, 0.3);
      }
    }
  }
}

TEST_CASE("One blunder in a level of five is still left out") {
  const auto [x, y] = against_thirty(vector_of({-1.1, 0.4, 0.9, -0.2, 40}));
  const auto fit = varying().with_noise(bl::StudentNoise()).fit(x, y);
  CHECK(std::abs(fit.predict_one({1.0, 0.0}).mean()) < 0.3);
  CHECK(width_of(fit, 1) < 5);
}

TEST_CASE("The rows of a noisier level are no suspects") {
  for (const Model& model : {varying(), varying().with_noise(bl::GroupedNoise(1))}) {
    int near = 0;
    for (std::uint64_t seed = 1; seed <= 10; ++seed) {
      const auto [x, y] = against_thirty(4 * support::Seeded(100 + seed).normal(30, 1), seed);
      near += width_of(model.with_noise(bl::StudentNoise()).fit(x, y), 1) < 1.3 * width_of(model.fit(x, y), 1) ? 1 : 0;
    }
    CHECK(near >= 6);
  }
}

TEST_CASE("A spread does not explain away rows that all miss on one side") {
  const Model line = Model(bl::Polynomial(1)).with_noise(bl::StudentNoise()).with_noise(bl::VaryingNoise());
  const VectorXd x = VectorXd::LinSpaced(150, 0, 10);
  const VectorXd shifts = tabulated(150, [](double i) { return i >= 75 && std::fmod(i, 5) < 2 ? 5 : 0; });
  for (std::uint64_t seed = 1; seed <= 5; ++seed) {
    const auto [lower, upper] =
        line.fit(x, VectorXd(x + shifts + support::Seeded(seed).normal(150, 1))).coefficient_intervals(0.95);
    CAPTURE(seed);
    CHECK((lower(1) < 1 && 1 < upper(1)));
  }
}

}  // namespace varying_student
