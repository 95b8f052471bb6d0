#include <bayeslin/bayeslin.hpp>
#include <random>
#include <vector>

#include "support/oracle.hpp"
#include "support/seeded.hpp"

namespace bayesian_test {

namespace bl = bayeslin;
namespace oracle = support::oracle;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using support::LongMatrix;
using support::LongVector;
using support::Observations;
using support::Seeded;
using support::vector_of;
using support::widened;
using Prior = bl::Prior<double>;

auto affine(bl::Index cols) { return bl::with_intercept(bl::Linear<double>(cols)); }

/// A prior on four coefficients, and the same written out for the oracle.
struct KnownPrior {
  std::string name;
  Prior prior;
  oracle::Gaussian moments;
  bl::Index flat = -1;

  [[nodiscard]] LongMatrix precision() const {
    const bl::Index proper = flat == 0 ? 3 : 4;
    LongMatrix result = LongMatrix::Zero(4, 4);
    result.bottomRightCorner(proper, proper) =
        oracle::Inverse(moments.covariance.bottomRightCorner(proper, proper)).matrix;
    return result;
  }
};

std::vector<KnownPrior> known_priors() {
  Seeded seeded(1);
  const VectorXd mean = seeded.normal(4, 1);
  const MatrixXd covariance = seeded.covariance(4);
  const LongVector zero = LongVector::Zero(4);
  std::vector<KnownPrior> priors{
      {"isotropic", Prior::isotropic(bl::StdDev{1.5}), {zero, 2.25L * LongMatrix::Identity(4, 4)}},
      {"diagonal",
       Prior::diagonal({bl::StdDev{3}, bl::Variance{0.5}, bl::Precision{8}, bl::Variance{2}}),
       {zero, widened(vector_of({9, 0.5, 0.125, 2})).asDiagonal()}},
      {"general", Prior(bl::MultivariateNormal<double>(mean, covariance)), {widened(mean), widened(covariance)}}};
  for (std::size_t i = 0; i < 3; ++i) {  // The other coefficients keep their marginal distribution.
    KnownPrior freed{priors[i].name + ", flat intercept", priors[i].prior.with_flat_intercept(), priors[i].moments, 0};
    freed.moments.covariance.row(0).setZero();
    freed.moments.covariance.col(0).setZero();
    priors.push_back(freed);
  }
  return priors;
}

template <class Basis, class Design>
void check_against_formulas(const Basis& basis, Design design_of) {
  Seeded seeded(2);
  for (const KnownPrior& known : known_priors()) {
    for (const int n : {1, 2, 4, 25}) {
      CAPTURE(known.name, n, basis.input_size());
      const Observations data = seeded.observations(n, basis.input_size());
      const auto fit =
          bl::BayesianRegression(basis, known.prior, bl::Variance{0.375}).fit(data.x, data.y, data.weights);
      const oracle::Regression problem{design_of(data.x), widened(data.y), widened(data.weights), 0.375L};
      const oracle::Gaussian expected = problem.posterior(known.moments.mean, known.precision());
      CHECK_NORMWISE(fit.coefficients(), expected.mean, 1e-13);
      CHECK_NORMWISE(fit.posterior().mean(), expected.mean, 1e-13);
      CHECK_NORMWISE(fit.posterior().covariance(), expected.covariance, 1e-13);
      CHECK_NORMWISE(std::exp(fit.log_evidence() - problem.log_evidence(known.moments, known.flat)), 1, 1e-13);
      CHECK(fit.noise_variance() == 0.375);

      const VectorXd w = seeded.normal(4, 1);
      CHECK_NORMWISE(fit.log_likelihood(w), problem.log_likelihood(widened(w)), 1e-13);

      const MatrixXd grid = seeded.normal(11, basis.input_size());
      const auto prediction = fit.predict(grid);
      CHECK_NORMWISE(prediction.mean(), oracle::product(design_of(grid), expected.mean), 1e-13);
      CHECK_ENTRYWISE(prediction.epistemic_variance(), oracle::quadratic_forms(design_of(grid), expected.covariance),
                      1e-13);

      const auto map = bl::MapRegression(basis, known.prior, bl::Variance{0.375}).fit(data.x, data.y, data.weights);
      CHECK_NORMWISE(map.coefficients(), fit.coefficients(), 1e-15);
      CHECK_NORMWISE(map.predict_plug_in(grid).mean(), prediction.mean(), 1e-13);
      CHECK_ENTRYWISE(map.predict_plug_in(grid).variance(), VectorXd::Constant(11, 0.375), 1e-15);
    }
  }
}

TEST_CASE("Posterior, MAP, predictive and N x N evidence equal their formulas for every prior", "[regression]") {
  check_against_formulas(affine(3), [](const MatrixXd& x) { return oracle::with_ones(widened(x)); });
  check_against_formulas(bl::Polynomial<double>(3), [](const MatrixXd& x) { return oracle::powers(widened(x), 3); });
}

template <class Basis>
void check_sequential(const Basis& basis) {
  const Observations data = Seeded(3).observations(400, basis.input_size());
  for (const KnownPrior& known : known_priors()) {
    CAPTURE(known.name, basis.input_size());
    const bl::BayesianRegression model(basis, known.prior, bl::StdDev{0.5});
    const auto batch = model.fit(data.x, data.y, data.weights);
    const Observations head = data.rows(0, 1);
    auto fit =
        known.flat < 0 ? model.fit().updated(head.x, head.y, head.weights) : model.fit(head.x, head.y, head.weights);
    bl::Index first = 1;
    for (const int count : {1, 0, 2, 300, 96}) {
      const Observations part = data.rows(first, count);
      fit = fit.updated(part.x, part.y, part.weights);
      first += count;
    }
    CHECK_NORMWISE(fit.coefficients(), batch.coefficients(), 1e-14);
    CHECK_NORMWISE(fit.posterior().covariance(), batch.posterior().covariance(), 1e-14);
    CHECK_NORMWISE(fit.log_evidence(), batch.log_evidence(), 1e-14);

    // A posterior is again a prior, and p(y1, y2) = p(y1) p(y2 | y1).
    const Observations early = data.rows(0, 150);
    const Observations late = data.rows(150, 250);
    const auto before = model.fit(early.x, early.y, early.weights);
    const auto after =
        bl::BayesianRegression(basis, Prior(before.posterior()), bl::StdDev{0.5}).fit(late.x, late.y, late.weights);
    CHECK_NORMWISE(after.coefficients(), batch.coefficients(), 1e-13);
    CHECK_NORMWISE(before.log_evidence() + after.log_evidence(), batch.log_evidence(), 1e-13);
  }
}

TEST_CASE("Sequential updates equal one fit of all the data", "[regression]") {
  check_sequential(affine(3));
  check_sequential(bl::Polynomial<double>(3));
}

TEST_CASE("An update leaves the old fit alone, even when it is refused", "[regression]") {
  Observations data = Seeded(4).observations(300, 3);
  const auto fit =
      bl::BayesianRegression(affine(3), Prior::isotropic(bl::StdDev{1}), bl::StdDev{1}).fit(data.x, data.y);
  const VectorXd once = fit.updated(data.x, data.y).coefficients();
  MatrixXd bad = data.x;
  bad(299, 2) = std::nan("");
  CHECK_REFUSED(fit.updated(bad, data.y), std::domain_error, "x(299, 2)");
  CHECK(fit.updated(data.x, data.y).coefficients() == once);
  CHECK(fit.coefficients() != once);
}

TEST_CASE("With no data the posterior is the prior", "[regression]") {
  const MatrixXd grid = vector_of({-2, 0, 0.5});
  const LongMatrix features = oracle::powers(widened(grid), 3);
  for (const KnownPrior& known : known_priors()) {
    CAPTURE(known.name);
    const bl::BayesianRegression model(bl::Polynomial<double>(3), known.prior, bl::Variance{2});
    if (known.flat >= 0) {
      CHECK_REFUSED(model.fit(), std::domain_error, "prior");
      continue;
    }
    for (const auto& fit : {model.fit(), model.fit(MatrixXd(0, 1), VectorXd())}) {
      CHECK_NORMWISE(fit.coefficients(), known.moments.mean, 1e-14);
      CHECK_NORMWISE(fit.posterior().covariance(), known.moments.covariance, 1e-14);
      CHECK_NORMWISE(fit.log_evidence(), 0, 1e-14);
      CHECK_NORMWISE(fit.predict(grid).mean(), oracle::product(features, known.moments.mean), 1e-14);
      CHECK_ENTRYWISE(fit.predict(grid).variance(),
                      oracle::quadratic_forms(features, known.moments.covariance) + LongVector::Constant(3, 2), 1e-14);
    }
  }
}

TEST_CASE("A flat prior gives least squares, and has density 1 in the evidence", "[regression]") {
  const Observations data = Seeded(5).observations(20, 1);
  const bl::BayesianRegression model(bl::Polynomial<double>(2), Prior::flat(), bl::Variance{0.5});
  const auto fit = model.fit(data.x, data.y, data.weights);
  const oracle::Regression problem{oracle::powers(widened(data.x), 2), widened(data.y), widened(data.weights), 0.5L};
  const oracle::Gaussian expected = problem.least_squares();
  const long double log_volume = (3 * oracle::log_two_pi + oracle::Inverse(expected.covariance).log_determinant) / 2;
  CHECK_NORMWISE(fit.coefficients(), expected.mean, 1e-14);
  CHECK_NORMWISE(fit.log_evidence(), problem.log_likelihood(expected.mean) + log_volume, 1e-14);
}

TEST_CASE("A flat intercept carries the slope's uncertainty far from the data", "[regression]") {
  const MatrixXd x = vector_of({99, 100, 101, 102, 103});
  const auto check = [&](const auto& basis) {
    const Prior prior = Prior::isotropic(bl::Variance{1}).with_flat_intercept();
    const auto fit = bl::BayesianRegression(basis, prior, bl::Variance{1}).fit(x, vector_of({1, 3, 2, 5, 4}));
    CHECK_NORMWISE(fit.predict_one(101.0).mean(), 3, 1e-14);
    CHECK_NORMWISE(fit.predict_one(101.0).epistemic_variance(), 0.2, 1e-14);
    CHECK_NORMWISE(fit.predict_one(0.0).mean(), -775.0 / 11, 1e-14);
    CHECK_NORMWISE(fit.predict_one(0.0).std_dev(), 30.472342154216442, 1e-14);
  };
  check(affine(1));
  check(bl::Polynomial<double>(1));
}

TEST_CASE("A weight is a relative precision", "[regression]") {
  const bl::BayesianRegression model(bl::Linear<double>(1), Prior::isotropic(bl::Variance{1}), bl::Variance{1});
  const auto fit = model.fit(MatrixXd(vector_of({1, 2, 3})), vector_of({1, 3, 2}), vector_of({1, 3, 2}));
  CHECK_NORMWISE(fit.posterior().mean(), 31.0 / 32, 1e-15);
  CHECK_NORMWISE(fit.posterior().covariance(), 1.0 / 32, 1e-15);
}

TEST_CASE("The posterior keeps its digits in extreme units and under extreme priors", "[regression]") {
  const Observations data = Seeded(10).observations(25, 3);
  for (const long double width : {1e-9L, 1.0L, 1e9L}) {
    const oracle::Regression problem{widened(data.x), widened(data.y), LongVector::Ones(25)};
    const oracle::Gaussian expected =
        problem.posterior(LongVector::Zero(3), LongMatrix::Identity(3, 3) / width / width);
    const auto fit_in = [&](double x_unit, double y_unit) {
      const Prior prior = Prior::isotropic(bl::StdDev{width * y_unit / x_unit});
      return bl::BayesianRegression(bl::Linear<double>(3), prior, bl::StdDev{y_unit})
          .fit(MatrixXd(data.x * x_unit), VectorXd(data.y * y_unit));
    };
    for (const double x_unit : {0x1p-530, 1.0, 0x1p400}) {
      for (const double y_unit : {0x1p-400, 1.0, 0x1p400}) {
        CAPTURE(width, std::log2(x_unit), std::log2(y_unit));
        const auto fit = fit_in(x_unit, y_unit);
        CHECK_NORMWISE(widened(fit.coefficients()) * x_unit / y_unit, expected.mean, 1e-14);
        CHECK_NORMWISE(fit.log_evidence() + 25 * std::log(y_unit), fit_in(1, 1).log_evidence(), 1e-13);
        CHECK_ENTRYWISE(widened(fit.predict(MatrixXd(data.x * x_unit)).epistemic_variance()) / y_unit / y_unit,
                        oracle::quadratic_forms(problem.design, expected.covariance), 1e-14);
      }
    }
  }
}

TEST_CASE("A large batch and its updates keep 11 digits", "[regression]") {
  const Observations data = Seeded(11).observations(20001, 3);
  const Observations early = data.rows(0, 12000);
  const Observations late = data.rows(12000, 8001);
  const KnownPrior known = known_priors()[2];
  const auto check = [&](const auto& basis, const LongMatrix& design) {
    const auto fit = bl::BayesianRegression(basis, known.prior, bl::Variance{0.25})
                         .fit(MatrixXd(early.x.leftCols(basis.input_size())), early.y, early.weights)
                         .updated(MatrixXd(late.x.leftCols(basis.input_size())), late.y, late.weights);
    const oracle::Regression problem{design, widened(data.y), widened(data.weights), 0.25L};
    const oracle::Gaussian expected = problem.posterior(known.moments.mean, known.precision());
    CHECK_NORMWISE(fit.coefficients(), expected.mean, 1e-11);
    CHECK_NORMWISE(fit.posterior().covariance(), expected.covariance, 1e-11);
    CHECK_NORMWISE(fit.log_likelihood(fit.coefficients()), problem.log_likelihood(expected.mean), 1e-11);
  };
  check(affine(3), oracle::with_ones(widened(data.x)));
  check(bl::Polynomial<double>(3), oracle::powers(widened(data.x.col(0)), 3));
}

TEST_CASE("Ridge regression adds lambda to the diagonal, which settles dependent features", "[regression]") {
  Observations data = Seeded(6).observations(15, 3);
  data.x.col(2) = data.x.col(1);
  const oracle::Regression problem{oracle::with_ones(widened(data.x)), widened(data.y), LongVector::Ones(15)};
  const LongVector expected = problem.posterior(LongVector::Zero(4), LongMatrix::Identity(4, 4) / 4).mean;
  const bl::MapRegression by_spreads(affine(3), Prior::isotropic(bl::Precision{3}), bl::Precision{12});
  CHECK_NORMWISE(bl::MapRegression(affine(3), bl::Ridge{0.25}).fit(data.x, data.y).coefficients(), expected, 1e-14);
  CHECK_NORMWISE(by_spreads.fit(data.x, data.y).coefficients(), expected, 1e-14);
}

TEST_CASE("Draws of the coefficients have the posterior's moments", "[regression]") {
  const Observations data = Seeded(7).observations(6, 1);
  const bl::BayesianRegression model(bl::Polynomial<double>(2), Prior::isotropic(bl::StdDev{2}), bl::StdDev{0.5});
  const auto fit = model.fit(MatrixXd(data.x.array() + 3), data.y);
  const LongMatrix precision = oracle::Inverse(widened(fit.posterior().covariance())).matrix;

  constexpr int draws = 20000;
  std::mt19937_64 engine(8);
  LongMatrix offsets(draws, 3);
  for (int i = 0; i < draws; ++i) offsets.row(i) = widened(fit.sample_coefficients(engine) - fit.coefficients()).col(0);
  const LongMatrix mean = offsets.colwise().mean();
  const LongMatrix whitened = oracle::product(precision, oracle::product(offsets.transpose(), offsets)) / draws;
  CHECK(draws * oracle::quadratic_forms(mean, precision)(0) < 21.1);  // Chi-square, 3 degrees of freedom, p = 1e-4.
  CHECK(std::abs(whitened.trace() - 3) < 4 * std::sqrt(6.0 / draws));
  CHECK(std::abs(oracle::product(whitened, whitened).trace() - 3) < 4 * std::sqrt(24.0 / draws));
}

TEST_CASE("A prior that does not suit the basis is refused", "[regression]") {
  const Observations data = Seeded(9).observations(10, 2);
  const auto fit_with = [&](const Prior& prior) {
    return bl::BayesianRegression(bl::Linear<double>(2), prior, bl::StdDev{1}).fit(data.x, data.y);
  };
  CHECK_REFUSED(fit_with(known_priors()[1].prior), std::invalid_argument, "prior");
  CHECK_REFUSED(fit_with(known_priors()[2].prior), std::invalid_argument, "prior");
  CHECK_REFUSED(fit_with(Prior::isotropic(bl::StdDev{1}).with_flat_intercept()), std::invalid_argument, "constant");
  CHECK_REFUSED(Prior::diagonal({}), std::invalid_argument, "0");
  CHECK_REFUSED(bl::MapRegression(affine(2), bl::Ridge{-1}), std::domain_error, "-1");

  const auto fit = fit_with(Prior::flat());
  CHECK_REFUSED(fit.log_likelihood(vector_of({1, 2, 3})), std::invalid_argument, "size 3");
  CHECK_REFUSED(fit.log_likelihood(vector_of({1, std::nan("")})), std::domain_error, "(1) is nan");
}

}  // namespace bayesian_test
