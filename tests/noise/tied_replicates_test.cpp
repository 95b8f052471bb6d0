// Rounded readings whose replicates all tie, or all but one.
#include "noise/awkward.hpp"

namespace awkward {

/// The time of each row, and its place in its pair.
MatrixXd pairs_of(const VectorXd& y) {
  return beside(tabulated(y.size(), [](double i) { return std::floor(i / 2); }),
                tabulated(y.size(), [](double i) { return std::fmod(i, 2); }));
}

const Model line_in_time(on(bl::Polynomial(1), 0));

TEST_CASE("To fade the only pair that differs leaves the noise of the rounding") {
  const Model robust = line_in_time.with_noise(bl::StudentNoise());
  const Model by_time = robust.with_noise(bl::SerialNoise(0));
  const double step = GENERATE(1.0, 0.01);
  for (const VectorXd& counts : {vector_of({20, 20, 19, 21, 21, 21, 21, 21, 21, 21, 22, 22}),
                                 vector_of({24, 22, 25, 23, 26, 24, 29, 27, 31, 31}),
                                 vector_of({20, 20, 20, 20, 21, 21, 22, 22, 22, 22, 22, 22})}) {
    const MatrixXd x = pairs_of(counts);
    const VectorXd y = step * counts;
    for (const Model& model : {robust.with_noise(bl::GroupedNoise(0)), by_time, by_time.with_noise(bl::GroupedNoise(1)),
                               by_time.with_noise(bl::GroupedNoise(1)).with_noise(bl::VaryingNoise())}) {
      CAPTURE(counts.transpose());
      const auto fit = model.fit(x, y);
      // Rounding alone puts 95% of the readings within 0.475 steps of the truth.
      const auto [lower, upper] = fit.predict(x).interval(0.95);
      CHECK((upper - lower).minCoeff() > 0.95 * step);
      CHECK(width_of(fit, 1) < 30 * step);
      check_sound(fit, x, y);
    }
  }
}

TEST_CASE("Two instruments that agree at every time are refused, though not if they only nearly do") {
  const VectorXd y = vector_of({20, 20, 21, 21, 21, 21, 22, 22, 24, 24});
  const MatrixXd x = pairs_of(y);
  const Model both = line_in_time.with_noise(bl::SerialNoise(0)).with_noise(bl::GroupedNoise(1));
  for (const Model& model : {both, both.with_noise(bl::VaryingNoise())}) {
    CHECK_REFUSED(model.fit(x, y), domain_error, "the rows of each time agree exactly");
    CHECK_REFUSED(model.fit(x, VectorXd(y + 3 * x.col(1))), domain_error, "the rows of each time agree exactly");
  }
  // The differences within the pairs are 2e-5, -2e-5, 0, 2e-5 and -2e-5, with a variance of twice the noise's.
  const VectorXd nearly = y + 1e-5 * vector_of({1, -1, -1, 1, 0, 0, 1, -1, -1, 1});
  CHECK_ENTRYWISE(both.fit(x, nearly).noise_parameters().at("white sd"), std::sqrt(2.0) * 1e-5, 0.3);
}

TEST_CASE("Of values that are equally common none is a floor, whatever the units and the sign of y") {
  const VectorXd y = vector_of({20, 20, 21, 20, 21, 21, 22, 23, 22, 22, 23, 23});
  const MatrixXd x = pairs_of(y);
  const Model model = line_in_time.with_noise(bl::SerialNoise(0)).with_noise(bl::VaryingNoise());
  const auto fit = model.fit(x, y);
  for (const double unit : {1e-4, 0.3, -1.0}) {
    CAPTURE(unit);
    const auto other = model.fit(x, VectorXd(unit * y));
    CHECK_ENTRYWISE(other.predict_mean(x) / unit, fit.predict_mean(x), 1e-4);
    CHECK_ENTRYWISE(width_of(other, 1) / std::abs(unit), width_of(fit, 1), 1e-2);
  }
}

TEST_CASE("Pairs on an exact line have no noise to vary, beside a series too") {
  const VectorXd y = vector_of({23, 23, 25, 25, 27, 27, 29, 29, 31, 31, 33, 33, 35, 35, 37, 37});
  const Model model =
      line_in_time.with_noise(bl::SerialNoise(0)).with_noise(bl::GroupedNoise(1)).with_noise(bl::VaryingNoise());
  for (const double sign : {1.0, -1.0})
    CHECK_REFUSED(model.fit(pairs_of(y), VectorXd(sign * y)), domain_error, "the fit is exact");
}

}  // namespace awkward
