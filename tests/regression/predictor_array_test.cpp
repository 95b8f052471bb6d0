// Predictors to and from plain arrays.
#include <array>
#include <bayeslin/bayeslin.hpp>
#include <vector>

#include "support/closeness.hpp"
#include "support/seeded.hpp"

namespace predictor_array_test {

namespace bl = bayeslin;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using support::Observations;
using support::Seeded;

std::vector<double> array_of(const Observations& data, int degree) {
  return bl::MleRegression(bl::Polynomial<double>(degree)).fit(data.x, data.y).predictor().to_array();
}

// Users keep such arrays in their source, so this one must be read for ever. Never edit it.
constexpr std::array<double, 18> version_1{1, 2, 1, 1e-6, 0.25, 7, 10, 2000, 0, 1, 3, 0.5, 2, 0.125, -1, 4, 5, 6};

TEST_CASE("An array of version 1 keeps its meaning", "[regression]") {
  // At x = 2007 the features are (1, 7) and d = (0, 4), so U'd + b = (0.125, 23).
  const auto p = bl::Predictor(bl::Polynomial<double>(1), version_1).predict_one(2007.0);
  CHECK(p.mean() == 10 + 2 * 4);
  CHECK(p.standard_error() == std::sqrt(0.25 * (0.125 * 0.125 + 23 * 23)));
  CHECK(p.aleatoric_variance() == 0.25 * 7 / 5);
  CHECK(p.degrees_of_freedom() == 7);
  // With two plain inputs d = (1, 2), which brings in the first row of U.
  std::array<double, 18> two_inputs = version_1;
  two_inputs[2] = 2;
  const auto q = bl::Predictor(bl::Linear<double>(2), two_inputs).predict_one(support::vector_of({2, 5}));
  CHECK(q.mean() == 10 + 0.5 + 2 * 2);
  CHECK(q.standard_error() == std::sqrt(0.25 * (4.125 * 4.125 + 16 * 16)));
}

TEST_CASE("A predictor comes back from its array bit for bit", "[regression]") {
  const auto check = [](const auto& fit, const MatrixXd& x) {
    const std::vector<double> numbers = fit.predictor().to_array();
    const auto restored = bl::Predictor(fit.basis(), numbers).predict(x);
    CHECK(restored.mean() == fit.predict(x).mean());
    CHECK(restored.variance() == fit.predict(x).variance());
    CHECK(restored.degrees_of_freedom() == fit.degrees_of_freedom());
  };
  for (const double shift : {0.0, 1.7e9}) {
    Observations data = Seeded(1).observations(60, 1);
    data.x.array() += shift;
    check(bl::MleRegression(bl::Polynomial<double>(4)).fit(data.x, data.y), data.x);
    data = Seeded(2).observations(60, 3);
    data.x.array() += shift;
    const bl::BayesianRegression model(bl::with_intercept(bl::Linear<double>(3)),
                                       bl::Prior<double>::isotropic(bl::StdDev{1e10}), bl::StdDev{0.5});
    check(model.fit(data.x, data.y), data.x);
  }
}

TEST_CASE("A fit made in double predicts in float to 3 digits, or is refused", "[regression]") {
  for (const double shift : {0.0, 2000.0, 1e5, 1.7e9}) {
    CAPTURE(shift);
    Observations data = Seeded(3).observations(200, 1);
    data.x.array() += shift;
    const std::vector<double> numbers = array_of(data, 3);
    const auto deploy = [&] { return bl::Predictor(bl::Polynomial<float, 4>(), numbers); };
    if (shift > 2000) {
      CHECK_REFUSED(deploy(), std::domain_error, "under 3 digits in float");
      continue;
    }
    const auto exact = bl::Predictor(bl::Polynomial<double>(3), numbers).predict(data.x);
    VectorXd mean(200);
    VectorXd std_dev(200);
    for (int i = 0; i < 200; ++i) {
      const auto p = deploy().predict_one(data.x(i, 0));
      mean(i) = p.mean();
      std_dev(i) = p.std_dev();
    }
    CHECK_NORMWISE(mean, exact.mean(), numbers[3]);
    CHECK_ENTRYWISE(std_dev, exact.std_dev(), numbers[3]);
  }

  Observations data = Seeded(4).observations(200, 2);
  data.x.col(1) = data.x.col(0) + 1e-6 * data.x.col(1);
  const auto collinear = bl::MleRegression(bl::Linear<double>(2)).fit(data.x, data.y).predictor().to_array();
  CHECK_REFUSED(bl::Predictor(bl::Linear<float>(2), collinear), std::domain_error, "under 3 digits in float");
  data = Seeded(5).observations(20, 1);
  data.y *= 1e-30;
  CHECK_REFUSED(bl::Predictor(bl::Polynomial<float, 4>(), array_of(data, 3)), std::domain_error, "outside the range");
}

TEST_CASE("An array that does not suit the basis, or is damaged, is refused", "[regression]") {
  const bl::Polynomial<double> line(1);
  const auto with = [&](std::size_t i, double value) {
    std::array<double, 18> numbers = version_1;
    numbers.at(i) = value;
    return bl::Predictor(line, numbers);
  };
  CHECK_REFUSED(with(0, 5), std::domain_error, "of format 5");
  CHECK_REFUSED(with(4, -1), std::domain_error, "numbers[4] is -1");
  CHECK_REFUSED(with(17, std::nan("")), std::domain_error, "numbers[17] is nan");
  CHECK_REFUSED(bl::Predictor(line, version_1.data(), 17), std::invalid_argument, "has 17 numbers but must have 18");
  CHECK_REFUSED(bl::Predictor(line, version_1.data(), 2), std::invalid_argument, "too short");
  CHECK_REFUSED(bl::Predictor(bl::Polynomial<double>(2), version_1), std::invalid_argument, "the basis has 3 of 1");
  CHECK_REFUSED(bl::Predictor(bl::Linear<double>(2), version_1), std::invalid_argument, "the basis has 2 of 2");
}

}  // namespace predictor_array_test
