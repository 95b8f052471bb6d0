#include <bayeslin/bayeslin.hpp>
#include <bayeslin/interop/json.hpp>
#include <random>

#include "support/closeness.hpp"
#include "support/seeded.hpp"

namespace any_basis_test {
namespace {

namespace bl = bayeslin;
using Any = bl::AnyBasis<double>;
using Eigen::MatrixXd;
using Eigen::VectorXd;

struct Derived : bl::Polynomial<> {
  using Polynomial::Polynomial;
};

struct Doubled : bl::Polynomial<> {
  using Polynomial::Polynomial;
  template <class In, class Out>
  void evaluate(const In& rows, Out&& out) const {
    Polynomial::evaluate(rows, out);
    out *= 2;
  }
};

struct Hinge {
  using Scalar = double;
  static constexpr int SizeAtCompileTime = 2;
  double knee;
  [[nodiscard]] Eigen::Index size() const { return 2; }
  [[nodiscard]] Eigen::Index input_size() const { return 1; }
  [[nodiscard]] Eigen::Index constant_feature() const { return 0; }
  [[nodiscard]] std::string fingerprint() const { return "hinge at " + std::to_string(knee); }
  template <class In, class Out>
  void evaluate(const In& rows, Out&& out) const {
    out.col(0).setOnes();
    out.col(1) = (rows.col(0).array() - knee).max(0.0);
  }
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Hinge, knee)

const VectorXd years = VectorXd::LinSpaced(300, 1990, 2020);
const VectorXd targets = support::Seeded(3).normal(300, 1) + (years / 5).array().sin().matrix();

/// The erased basis has the features and the names of the basis itself, before and after saving.
template <class Basis>
void check_held(const Basis& basis) {
  const Any any = basis;
  CHECK(any(years) == basis(years));
  CHECK(any.feature_names() == basis.feature_names());
  CHECK(nlohmann::json(any).get<Any>()(years) == basis(years));
}

TEST_CASE("AnyBasis holds and saves every built-in basis", "[basis][any]") {
  std::mt19937_64 engine(1);
  check_held(bl::Linear<double, 1>());
  check_held(bl::Polynomial<double, 3>());
  check_held(bl::MultivariatePolynomial(1, 2));
  check_held(bl::Chebyshev(1990, 2020, 4));
  check_held(bl::Legendre(1990, 2020, 4));
  check_held(bl::Fourier(7.0, 2));
  check_held(bl::Fourier<>::season(1, 12, 0.04));
  check_held(bl::GaussianRadial<>::grid(1990, 2020, 5));
  check_held(bl::Sigmoid<>::grid(1990, 2020, 5));
  check_held(bl::BSpline<>::uniform(1990, 2020, 7, 2, bl::Extension::periodic));
  check_held(bl::RandomFourier(1, 6, 9.0, engine));
  check_held(bl::standardize(bl::select_columns(bl::with_intercept(bl::Linear(1)), {0}, 1), years));
}

TEST_CASE("AnyBasis loses no digit, constant or part", "[basis][any]") {
  const auto spline = bl::BSpline<>::uniform(1990, 2020, 9);
  const auto fixed = bl::concat(bl::Polynomial(6), spline, bl::Fourier(1.3, 1));
  const Any joined = bl::concat(std::vector<Any>{bl::Polynomial(6), spline, bl::Fourier(1.3, 1)});
  using Prior = bl::Prior<double>;
  const Prior prior = Prior::blocks({Prior::flat(), Prior::isotropic(bl::StdDev{1}), Prior::flat()});
  const auto expected = bl::BayesianRegression(fixed, prior, bl::StdDev{1}).fit(years, targets);
  for (const Any& any : {joined, Any(fixed), Any(bl::with_intercept(joined)), nlohmann::json(fixed).get<Any>()}) {
    const auto fit = bl::BayesianRegression(any, prior, bl::StdDev{1}).fit(years, targets);
    CHECK(fit.coefficients() == expected.coefficients());
    CHECK(fit.predict(years).variance() == expected.predict(years).variance());
    CHECK_ENTRYWISE(fit.predict_one(2001.5).mean(), expected.predict_one(2001.5).mean(), 1e-14);
  }
  CHECK(nlohmann::json(joined) == nlohmann::json(fixed));
  CHECK(bl::with_intercept(Any(bl::Fourier(1.3, 1))).size() == 3);
  CHECK(bl::concat(Any(spline), Any(spline)).size() == 17);
  CHECK_REFUSED(bl::concat(std::vector<Any>{}), std::invalid_argument, "number of parts is 0");

  Any nested = bl::Polynomial(1);
  for (int depth = 0; depth < 32; ++depth) nested = bl::concat(std::vector<Any>{bl::Polynomial(0), nested});
  CHECK(bl::MleRegression(nested).fit(years, years).predict_one(2000.0).mean() == 2000);
  CHECK_REFUSED(bl::concat(std::vector<Any>{bl::Polynomial(0), nested}), std::invalid_argument, "32 deep");
}

TEST_CASE("A basis derived from a built-in one is its equal", "[basis][any]") {
  const VectorXd expected = bl::MleRegression(Any(bl::Polynomial(6))).fit(years, targets).predict_mean(years);
  CHECK(bl::MleRegression(Derived(6)).fit(years, targets).predict_mean(years) == expected);
  CHECK(bl::with_intercept(Derived(6)).size() == 7);
  CHECK(bl::MleRegression(Any(Derived(6))).fit(years, targets).predict_mean(years) == expected);
  // One that changes the features keeps its change.
  CHECK(Any(Doubled(1))(years) == 2 * bl::Polynomial(1)(years));
}

TEST_CASE("A user's basis is saved once it has a name", "[basis][any]") {
  const Any any = bl::concat(Hinge{2000}, Hinge{2010});
  const Any function = bl::FunctionBasis([](double x) { return x; }, 1);
  CHECK_REFUSED(nlohmann::json(function), std::invalid_argument, "register_basis");
  bl::register_basis<Hinge>("hinge");
  CHECK(any.size() == 3);
  CHECK(nlohmann::json(any).get<Any>()(years) == any(years));
  CHECK_REFUSED(bl::register_basis<Hinge>("knee"), std::invalid_argument, "already registered");
}

TEST_CASE("Sums know their basis", "[basis][any]") {
  const auto sums_of = [](const Any& basis) { return bl::MleRegression(basis).statistics(years, targets); };
  const auto fitted = [](const Any& basis, const bl::Statistics<>& sums) {
    return bl::MleRegression(basis).fit(sums).coefficients();
  };
  const std::vector<std::vector<Any>> groups{
      {bl::BSpline<>::uniform(1990, 2020, 5), bl::BSpline<>::uniform(1980, 2020, 5), bl::Polynomial(4),
       bl::BSpline<>::uniform(1990, 2020, 5, 2), bl::Chebyshev(1990, 2020, 4), bl::Legendre(1990, 2020, 4),
       bl::with_intercept(bl::Fourier(7.0, 2)), bl::with_intercept(bl::Fourier(8.0, 2)),
       bl::GaussianRadial<>::grid(1990, 2020, 5), bl::GaussianRadial<>::grid(1990, 2020, 5, 3.0),
       bl::Sigmoid<>::grid(1990, 2020, 5)},
      {Hinge{2000}, Hinge{2010}, bl::standardize(bl::Polynomial(1), years),
       bl::standardize(bl::Polynomial(1), VectorXd(years.head(9)))}};
  for (const std::vector<Any>& bases : groups) {
    for (const Any& summed : bases) {
      bl::Statistics<> sums(summed.size());
      sums.merge(nlohmann::json(sums_of(summed)).get<bl::Statistics<>>());
      for (const Any& other : bases) {
        if (&other == &summed) {
          CHECK_NORMWISE(fitted(other, sums), fitted(other, sums_of(other)), 1e-14);
        } else {
          CHECK_REFUSED(fitted(other, sums), std::invalid_argument, "another basis");
          CHECK_REFUSED(sums.merge(sums_of(other)), std::invalid_argument, "another basis");
        }
      }
    }
  }

  // The same features by another name, and features of no known basis, are accepted.
  CHECK(fitted(bl::MultivariatePolynomial(1, 2), sums_of(bl::Polynomial(2))) ==
        fitted(bl::Polynomial(2), sums_of(bl::Polynomial(2))));
  const Any& spline = groups[0][0];
  bl::Statistics<> by_hand(5);
  by_hand.add(spline(years), targets);
  CHECK_NORMWISE(fitted(spline, by_hand), fitted(spline, sums_of(spline)), 1e-14);
}

}  // namespace
}  // namespace any_basis_test
