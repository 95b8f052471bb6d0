// Small, middling, wide and sparse rows each take a route of their own. All must give what the exact sums give.
#include <Eigen/SparseCore>
#include <bayeslin/bayeslin.hpp>
#include <bayeslin/interop/json.hpp>

#include "support/oracle.hpp"
#include "support/priors.hpp"
#include "support/routes.hpp"
#include "support/seeded.hpp"

namespace shapes_test {

namespace bl = bayeslin;
using Any = bl::AnyBasis<double>;
using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using Prior = bl::Prior<double>;
using support::Observations;
using support::Seeded;

template <class Fit>
const auto& state(const Fit& fit) {
  return bl::detail::Access::state(fit);
}

Any affine(Index inputs) { return bl::with_intercept(bl::Linear(inputs)); }

/// Coefficients and means agree to `fine`, and error bars and the evidence to `coarse`.
template <class Fit>
void check_same(const Fit& fit, const Fit& exact, const MatrixXd& x, double fine, double coarse) {
  CHECK_NORMWISE(fit.coefficients(), exact.coefficients(), fine);
  CHECK_NORMWISE(fit.predict_mean(x), exact.predict_mean(x), 4 * fine);
  CHECK_ENTRYWISE(fit.standard_errors(), exact.standard_errors(), coarse);
  CHECK_ENTRYWISE(fit.predict(x).epistemic_variance(), exact.predict(x).epistemic_variance(), 4 * coarse);
  CHECK_ENTRYWISE(fit.predict_one(x.row(0)).std_dev(), exact.predict_one(x.row(0)).std_dev(), 4 * coarse);
  // It is a sum of a log for each row, and may cancel.
  CHECK(std::abs(fit.log_evidence() - exact.log_evidence()) <=
        coarse * std::max(std::abs(exact.log_evidence()), fit.count()));
  CHECK_ENTRYWISE(fit.noise_variance(), exact.noise_variance(), coarse);
  CHECK(fit.degrees_of_freedom() == exact.degrees_of_freedom());
}

TEST_CASE("a small fit has every digit of the general one") {
  Seeded seeded(1);
  const auto check = [&](const auto& basis, const Observations& data, const Prior& prior) {
    const bl::ConjugateRegression model(basis, prior, bl::NoisePrior{1, 1});
    const auto fit = model.fit(data.x, data.y);
    const auto weighted = model.fit(data.x, data.y, data.weights);
    CHECK((state(fit).on_stack.model && state(weighted).on_stack.model));
    check_same(fit, model.fit(model.statistics(data.x, data.y)), data.x, 1e-15, 2e-15);
    check_same(weighted, model.fit(model.statistics(data.x, data.y, data.weights)), data.x, 1e-15, 2e-15);
  };
  for (const Index rows : {20, 64, 129, 700}) {
    for (const Index inputs : {1, 3, 6, 7, 16}) {
      Observations data = seeded.observations(rows, inputs, 1e-6);
      data.x.array() += 1e3;
      data.weights(2) = 0;
      check(bl::with_intercept(bl::Linear(inputs)), data, Prior::isotropic(bl::StdDev{1e6}).with_flat_intercept());
    }
    Observations years = seeded.observations(rows, 1);
    years.x.array() += 2000;
    const auto seasonal =
        bl::concat(bl::Polynomial<double, 1>(), bl::Fourier<double, 2>(1.0, 1), bl::Polynomial<double, 3>());
    check(seasonal, years, Prior::flat());
    check(bl::Polynomial(4), years, Prior::flat());
    check(bl::Polynomial(2), years, Prior::from_precision(1e-6 * seeded.covariance(3), seeded.normal(3, 1)));
  }
}

TEST_CASE("a fit in plain double wins back the digits that it is not sure of, and keeps them when saved") {
  Seeded seeded(2);
  for (const Index inputs : {31, 50, 200}) {
    for (const double noise : {1.0, 1e-5}) {
      const Observations data = seeded.observations(3 * inputs + 1, inputs, noise);
      for (const Prior& prior : {Prior::flat(), Prior::from_precision(MatrixXd::Identity(inputs + 1, inputs + 1),
                                                                      seeded.normal(inputs + 1, 1))}) {
        const bl::ConjugateRegression model(affine(inputs), prior, bl::NoisePrior{0, 0});
        const auto fit = model.fit(data.x, data.y, data.weights);
        const auto exact = model.fit(model.statistics(data.x, data.y, data.weights));
        CHECK(support::has_plain_sums(fit));
        const bool certified = exact.noise_variance() > 1e-3;  // The prior's mean may leave a large misfit too.
        check_same(fit, exact, data.x, certified ? 1e-13 : 3e-16, 1e-13);
        CHECK_ENTRYWISE(fit.noise_variance(), exact.noise_variance(), certified ? 1e-13 : 1e-15);
        CHECK(nlohmann::json(fit).get<bl::ConjugateFit<Any>>().coefficients() == fit.coefficients());
      }
    }
  }
  Observations alike = seeded.observations(200, 40);
  alike.x.col(7) = alike.x.col(8) + 0.02 * alike.x.col(7);
  CHECK_FALSE(support::has_plain_sums(bl::MleRegression(affine(40)).fit(alike.x, alike.y)));
}

TEST_CASE("a wide fit is the dense one") {
  Seeded seeded(3);
  for (const int kind : {0, 1, 2}) {  // Independent rows; rows that are nearly alike; and repeated ones.
    Observations data = seeded.observations(41, 130, 2);
    if (kind == 1) data.x = (0.01 * data.x).rowwise() + data.x.row(0);
    if (kind == 2) data.x.bottomRows(10) = data.x.topRows(10);
    data.x.col(5).setConstant(0.3);
    data.y = 3 * data.x.leftCols(20).rowwise().sum() + data.x.rowwise().mean() + seeded.normal(41, 1);
    data.weights(3) = 0;
    MatrixXd x(4, 130);
    x << data.x.topRows(2), seeded.normal(2, 130);
    const auto check = [&](const auto& model, double fine, double coarse) {
      INFO("kind " << kind << ", " << fine);
      const auto fit = model.fit(data.x, data.y, data.weights);
      const auto dense = model.fit(model.statistics(data.x, data.y, data.weights));
      CHECK(state(fit).wide != nullptr);
      check_same(fit, dense, x, fine, coarse);
      CHECK_NORMWISE(fit.covariance(), dense.covariance(), coarse);
    };
    const Prior prior = Prior::isotropic(bl::StdDev{2}).with_flat_intercept().with_flat({9});
    check(bl::BayesianRegression(affine(130), prior, bl::StdDev{0.01}), 1e-15, 1e-12);
    check(bl::ConjugateRegression(affine(130), prior, bl::NoisePrior{2, 1}), 1e-15, 1e-13);
    check(bl::EvidenceRegression(affine(130)).with_fixed_noise(bl::StdDev{0.1}), 1e-9, 1e-9);
    check(bl::Regression(affine(130), Prior::standardized()), 1e-6, 1e-6);
  }
}

TEST_CASE("a wide fit stays wide, and is the same, when its inputs lie far from 0") {
  Seeded seeded(4);
  const MatrixXd x = seeded.integers(44, 300, 9);
  const VectorXd y = x.leftCols(20).rowwise().sum() + seeded.normal(44, 1);
  const MatrixXd far = x.array() + 1e9;
  const bl::Regression model(affine(300), Prior::standardized());
  const auto fit = model.fit(far.topRows(40), y.head(40));
  const auto expected = model.fit(x.topRows(40), y.head(40)).predict(x);
  CHECK(state(fit).wide != nullptr);
  CHECK_NORMWISE(fit.predict(far).mean(), expected.mean(), 1e-9);
  CHECK_ENTRYWISE(fit.predict(far).standard_error(), expected.standard_error(), 1e-7);
  CHECK_ENTRYWISE(fit.standard_errors()(0),
                  model.fit(x.topRows(40), y.head(40)).predict_one(VectorXd::Constant(300, -1e9)).standard_error(),
                  1e-7);
}

TEST_CASE("a wide fit may have more features than a dense one") {
  Seeded seeded(4);
  constexpr Index size = 20'000;
  Observations data = seeded.observations(6, size);
  const bl::BayesianRegression model(Any{bl::Linear<double>{size}}, Prior::isotropic(bl::Variance{1}),
                                     bl::Variance{0.5});
  const auto fit = model.fit(data.x, data.y);
  const support::LongMatrix x = support::widened(data.x);
  const support::oracle::Inverse kernel(support::oracle::product(x, x.transpose()) +
                                        0.5L * support::LongMatrix::Identity(6, 6));
  CHECK_NORMWISE(
      fit.coefficients(),
      support::oracle::product(x.transpose(), support::oracle::product(kernel.matrix, support::widened(data.y))),
      1e-15);
  CHECK_ENTRYWISE(fit.predict(data.x).epistemic_variance(),
                  support::LongVector(0.5L - 0.25L * kernel.matrix.diagonal().array()), 1e-13);
  CHECK_REFUSED(fit.covariance(), std::invalid_argument, "needs a D x D matrix");
  CHECK_REFUSED(model.statistics(data.x, data.y), std::invalid_argument, "needs a D x D matrix");
  CHECK_REFUSED(bl::Linear(2'000'000), std::invalid_argument, "the limit is 1000001");
  data.x(2, 77) = std::nan("");
  CHECK_REFUSED(model.fit(data.x, data.y), std::domain_error, "x(2, 77) is nan");
}

TEST_CASE("sparse rows give the sums of dense ones") {
  Seeded seeded(5);
  Observations data = seeded.observations(300, 23);
  data.x = (data.x.array().abs() > 1.2).select(data.x, 0);
  data.weights(4) = 0;
  Eigen::SparseMatrix<double> sparse = data.x.sparseView();
  const bl::ConjugateRegression model(bl::with_intercept(bl::Linear(23)));
  const auto fit = model.fit(sparse, data.y, data.weights);
  check_same(fit, model.fit(data.x, data.y, data.weights), data.x, 3e-16, 1e-15);
  CHECK(fit.predict(sparse).variance() == fit.predict(data.x).variance());
  sparse.coeffRef(7, 2) = std::nan("");
  CHECK_REFUSED(model.fit(sparse, data.y), std::domain_error, "x(7, 2) is nan");

  Observations curves = seeded.observations(900, 4);
  curves.x = curves.x.array().tanh();
  const auto spline = [](Index k, Index degree, bl::Extension extension) {
    return Any(bl::select_columns(bl::BSpline<>::uniform(-1, 1, 50, degree, extension), {k}, 4));
  };
  const Any basis =
      bl::concat(std::vector<Any>{spline(0, 3, bl::Extension::refuse), bl::select_columns(bl::Polynomial(3), {3}, 4),
                                  spline(1, 5, bl::Extension::periodic), spline(2, 1, bl::Extension::refuse)});
  const support::BandCountingMle<Any> banded(basis);
  const auto skipping = banded.fit(curves.x, curves.y, curves.weights);
  CHECK(banded.take_count() == 1);
  CHECK_NORMWISE(skipping.predict(curves.x).variance(),
                 bl::MleRegression(Any(bl::Linear(basis.size())))
                     .fit(basis(curves.x), curves.y, curves.weights)
                     .predict(basis(curves.x))
                     .variance(),
                 1e-12);
  CHECK_NORMWISE(
      skipping.coefficients(),
      bl::MleRegression(Any(bl::Linear(basis.size()))).fit(basis(curves.x), curves.y, curves.weights).coefficients(),
      1e-12);
}

TEST_CASE("the search by the spectrum, and ARD among the survivors, end at a maximum") {
  Seeded seeded(6);
  for (const double noise : {0.01, 20.0}) {
    const Observations data = seeded.observations(200, 60, noise);
    const auto fit = bl::EvidenceRegression(affine(60), support::unit_slopes()).fit(data.x, data.y);
    const auto by_solves =
        bl::EvidenceRegression(affine(60), Prior::from_precision(MatrixXd::Identity(61, 61)).with_flat_intercept())
            .fit(data.x, data.y);
    check_same(fit, by_solves, data.x, 1e-10, 1e-10);
  }
  for (int run = 0; run < 3; ++run) {
    const VectorXd points = seeded.uniform(80, 1, -10, 10);
    const VectorXd y = points.array().sin() / points.array() + 0.1 * seeded.normal(80, 1).array();
    const Any kernels = bl::GaussianRadial<double>(points, 2.0);
    const auto fit = bl::EvidenceRegression(kernels).with_scale_per_feature().fit(points, y);
    CHECK(fit.converged());
    const VectorXd variances = fit.prior_variances();
    CHECK((variances.array() > 0).count() < 12);
    for (Index j = 0; j < 80; j += 3) {  // No other variance for one feature is better.
      std::vector<bl::Spread> spreads;
      for (Index k = 0; k < 80; ++k)
        spreads.emplace_back(bl::Variance{k != j             ? variances(k) + 1e-30
                                          : variances(k) > 0 ? 1.1 * variances(k)
                                                             : 1e-4});
      CHECK(bl::BayesianRegression(kernels, Prior::diagonal(spreads), bl::Variance{fit.noise_variance()})
                .fit(points, y)
                .log_evidence() < fit.log_evidence() + 1e-9);
    }
  }
}

TEST_CASE("fit_each takes any number of targets") {
  Seeded seeded(7);
  const MatrixXd x = seeded.normal(12, 2);
  MatrixXd y = seeded.normal(12, 4100);
  const bl::MleRegression model(affine(2));
  const auto fits = model.fit_each(x, y);
  for (const Index t : {0, 8, 9, 4099})
    CHECK_NORMWISE(fits.at(static_cast<std::size_t>(t)).coefficients(), model.fit(x, y.col(t)).coefficients(), 1e-14);
  y(3, 4097) = std::nan("");
  CHECK_REFUSED(model.fit_each(x, y), std::domain_error, "y(3, 4097) is nan");
}

TEST_CASE("Sparse entries may be stored in any order, and more than once") {
  const Observations data = Seeded(40).observations(30, 20);
  std::vector<int> starts{0};
  std::vector<int> columns;
  std::vector<double> values;
  for (int i = 0; i < 30; ++i) {
    for (int k = 0; k < 40; ++k) {
      columns.push_back((7 * k + i) % 20);
      values.push_back(data.x(i, columns.back()) / 2);
    }
    starts.push_back(40 * (i + 1));
  }
  const Eigen::Map<const Eigen::SparseMatrix<double, Eigen::RowMajor>> sparse(30, 20, 1200, starts.data(),
                                                                              columns.data(), values.data());
  const bl::MleRegression model(bl::with_intercept(bl::Linear(20)));
  const auto fit = model.fit(sparse, data.y);
  CHECK_NORMWISE(fit.coefficients(), model.fit(data.x, data.y).coefficients(), 1e-14);
  CHECK_NORMWISE(fit.predict(sparse).mean(), fit.predict(data.x).mean(), 1e-14);
}

TEST_CASE("A sparse matrix may be as wide as a dense one") {
  Seeded seeded(41);
  const MatrixXd x = (seeded.uniform(40, 5000, 0, 1).array() < 0.02).cast<double>();
  const VectorXd y = x.leftCols(500).rowwise().sum() + seeded.normal(40, 1);
  const bl::Regression model(bl::with_intercept(bl::Linear(5000)), Prior::standardized());
  CHECK(model.fit(Eigen::SparseMatrix<double>(x.sparseView()), y).coefficients() == model.fit(x, y).coefficients());
}

}  // namespace shapes_test
