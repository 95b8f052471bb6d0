#include "bayeslin/interop/json.hpp"

#include <cmath>
#include <limits>
#include <random>
#include <string>

#include "bayeslin/distributions/estimate.hpp"
#include "interop/saved_fits.hpp"
#include "support/catch.hpp"
#include "support/closeness.hpp"
#include "support/seeded.hpp"

namespace json_test {

namespace bl = bayeslin;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using nlohmann::json;
using saved_fits::fixture;
using support::vector_of;
using Curve = bl::Polynomial<>;
using Prior = bl::Prior<>;
using Gaussian = bl::MultivariateNormal<>;
using Fit = bl::BayesianFit<Curve>;
using Learner = bl::OnlineRegression<Curve>;
using std::domain_error;
using std::invalid_argument;

constexpr double inf = std::numeric_limits<double>::infinity();

/// Through text and back. What was loaded must save as the same text.
template <class T>
T reloaded(const T& value) {
  const std::string text = json(value).dump();
  auto loaded = json::parse(text).get<T>();
  CHECK(json(loaded).dump() == text);
  return loaded;
}

bool same(const MatrixXd& a, const MatrixXd& b) { return a.rows() == b.rows() && a.cols() == b.cols() && a == b; }

/// With one value changed, and a checksum to match.
json resealed(json document, const std::string& pointer, const json& value) {
  document[json::json_pointer(pointer)] = value;
  document["checksum"] = bl::detail::json::Checksum::of(document);
  return document;
}

/// A user's basis: the one feature `factor` x.
struct Scaled {
  using Scalar = double;
  static constexpr int SizeAtCompileTime = 1;  // NOLINT(readability-identifier-naming)
  double factor = 1;
  [[nodiscard]] static bl::Index size() { return 1; }
  [[nodiscard]] static bl::Index input_size() { return 1; }
  template <class In, class Out>
  void evaluate(const In& rows, Out&& out) const {
    for (bl::Index i = 0; i < rows.rows(); ++i) out(i, 0) = factor * rows(i, 0);
  }
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Scaled, factor)

using OfOneInput =
    bl::Concat<Curve, bl::Chebyshev<>, bl::Legendre<>, bl::Fourier<>, bl::Sigmoid<>, bl::BSpline<>, Scaled>;
using EveryBasis = bl::Concat<bl::SelectedColumns<OfOneInput>, bl::WithIntercept<bl::Standardized<bl::Linear<>>>,
                              bl::MultivariatePolynomial<>, bl::GaussianRadial<>, bl::RandomFourier<>>;

EveryBasis every_basis() {
  std::mt19937_64 engine(1);
  const OfOneInput one(Curve(2), bl::Chebyshev<>(0, 4, 2), bl::Legendre<>(-1, 3, 2), bl::Fourier<>(12, 1),
                       bl::Sigmoid<>(VectorXd(vector_of({1})), 2),
                       bl::BSpline<>(std::vector<double>{0, 1, 2}, 1, bl::Extension::linear), Scaled{0.1});
  const MatrixXd corners = vector_of({0, 2, 1, 5}).reshaped(2, 2);
  return EveryBasis(bl::select_columns(one, {1}, 2), bl::with_intercept(bl::standardize(bl::Linear<>(2), corners)),
                    bl::MultivariatePolynomial<>(2, 2, bl::Terms::interactions), bl::GaussianRadial<>(corners, 2),
                    bl::RandomFourier<>(2, 2, 1.5, engine));
}

/// Weighted rows at years, so that origins and shifts are in play.
support::Observations yearly() {
  support::Seeded seeded(5);
  support::Observations data = seeded.observations(40, 1);
  for (double& x : data.x.reshaped()) x += 2000;
  return data;
}

TEST_CASE("Univariate distributions come back from text bit for bit") {
  support::Seeded seeded(1);
  for (int trial = 0; trial < 200; ++trial) {
    const bl::Normal<long double> normal(seeded.normal() / 3.0L, bl::Variance{std::exp(2000.0L * seeded.normal())});
    const auto loaded = reloaded(normal);
    CHECK((loaded.mean() == normal.mean() && loaded.std_dev() == normal.std_dev()));
  }
  const bl::Normal<float> single(0.1F, bl::Precision{3});
  CHECK(reloaded(single).log_pdf(30) == single.log_pdf(30));
  for (const double dof : {2.5, inf}) {
    const bl::StudentT<> t(dof, -1, bl::Variance{2});
    CHECK(reloaded(t).degrees_of_freedom() == dof);
    CHECK(reloaded(t).log_pdf(30) == t.log_pdf(30));
  }
}

TEST_CASE("Every form of Gaussian comes back from text bit for bit") {
  support::Seeded seeded(2);
  const VectorXd mean = seeded.normal(3, 1);
  const MatrixXd singular = vector_of({1, 1, 0, 1, 5, 2, 0, 2, 1}).reshaped(3, 3);
  for (const Gaussian& g : {Gaussian(mean, seeded.covariance(3)), Gaussian::from_precision(mean, seeded.covariance(3)),
                            Gaussian::diagonal(mean, vector_of({1, 2, 3})), Gaussian::semidefinite(mean, singular),
                            Gaussian::semidefinite(mean, MatrixXd(MatrixXd::Zero(3, 3)))}) {
    const Gaussian loaded = reloaded(g);
    std::mt19937_64 first(1);
    std::mt19937_64 second(1);
    const VectorXd draw = g.sample(first);
    CHECK(same(loaded.sample(second), draw));
    CHECK(loaded.log_pdf(draw) == g.log_pdf(draw));
    CHECK(loaded.log_pdf(vector_of({1, 2, 3})) == g.log_pdf(vector_of({1, 2, 3})));
    CHECK(same(loaded.cholesky(), g.cholesky()));
    CHECK(json(json(g).get<bl::MultivariateNormal<double, 3>>()) == json(g));
  }
}

TEST_CASE("Every basis comes back from text bit for bit") {
  const MatrixXd x = support::Seeded(3).normal(5, 2);
  CHECK(same(reloaded(every_basis())(x), every_basis()(x)));
}

TEST_CASE("Saved and resumed statistics and fits equal the batch fit") {
  const support::Observations all = yearly();
  const support::Observations a = all.rows(0, 15);
  const support::Observations b = all.rows(15, 25);
  const bl::BayesianRegression model(Curve(2), Prior::isotropic(bl::Variance{3}).with_flat_intercept(),
                                     bl::StdDev{0.5});
  const Fit batch = model.fit(all.x, all.y, all.weights);

  auto sums = reloaded(model.statistics(a.x, a.y, a.weights));
  sums.merge(reloaded(model.statistics(b.x, b.y, b.weights)));
  for (const Fit& resumed : {model.fit(sums), reloaded(model.fit(a.x, a.y, a.weights)).updated(b.x, b.y, b.weights)}) {
    CHECK_ENTRYWISE(resumed.coefficients(), batch.coefficients(), 1e-12);
    CHECK_ENTRYWISE(resumed.log_evidence(), batch.log_evidence(), 1e-13);
  }

  bl::Statistics<> points(1);
  CHECK(reloaded(points).count() == 0);
  points.add_points(MatrixXd(all.x * 1e200), all.weights);
  points.scale(0.3);
  CHECK(reloaded(points).weight_sum() == points.weight_sum());
  CHECK(bl::estimate_normal(reloaded(points)).std_dev() == bl::estimate_normal(points).std_dev());
}

TEST_CASE("Every kind of fit comes back from text bit for bit") {
  const support::Observations data = yearly();
  const MatrixXd& x = data.x;
  const VectorXd& y = data.y;
  const auto mle = bl::MleRegression(Curve(3)).fit(x, y);
  CHECK(same(reloaded(mle).standard_errors(), mle.standard_errors()));
  const auto ridge = bl::MapRegression(Curve(3), bl::Ridge{0.1}).fit(x, y);
  CHECK(same(reloaded(ridge).predict_mean(x), ridge.predict_mean(x)));

  const MatrixXd covariance = support::Seeded(4).covariance(4);
  for (const Prior& prior : {Prior::flat(), Prior::differences(2), Prior::isotropic(bl::Precision{3}).with_flat({1}),
                             Prior(Gaussian(vector_of({1, 2, 0, 0}), covariance)).with_flat_intercept()}) {
    const auto map = bl::MapRegression(Curve(3), prior, bl::Precision{3}).fit(x, y);
    CHECK(same(reloaded(map).coefficients(), map.coefficients()));
    const Fit bayes = bl::BayesianRegression(Curve(3), prior, bl::Precision{3}).fit(x, y);
    CHECK(reloaded(bayes).log_evidence() == bayes.log_evidence());
    CHECK(same(reloaded(bayes).standard_errors(), bayes.standard_errors()));
    const auto conjugate = bl::ConjugateRegression(Curve(3), prior, {2, 0.1L}).fit(x, y);
    CHECK(reloaded(conjugate).updated(x, y).log_evidence() == conjugate.updated(x, y).log_evidence());
  }

  const MatrixXd centred = x.array() - 2000;
  const auto sparse = bl::EvidenceRegression(Curve(4)).with_scale_per_feature().fit(centred, y);
  REQUIRE(!json(sparse)["pruned"].empty());
  CHECK(same(reloaded(sparse).prior_variances(), sparse.prior_variances()));
  CHECK(reloaded(sparse).log_evidence() == sparse.log_evidence());
}

TEST_CASE("A learner that was saved goes on as if it had not been") {
  const support::Observations data = yearly();
  const bl::BayesianRegression model(Curve(1), Prior::isotropic(bl::Variance{3}), bl::StdDev{0.5});
  const auto resume = [&](Learner learner) {
    Learner interrupted = learner;
    for (bl::Index i = 0; i < data.y.size(); ++i) {
      learner.add_one(data.x(i, 0), data.y(i), data.weights(i));
      interrupted = reloaded(interrupted);
      interrupted.add_one(data.x(i, 0), data.y(i), data.weights(i));
    }
    CHECK(same(interrupted.coefficients(), learner.coefficients()));
    CHECK(interrupted.predict_one(2001.0).variance() == learner.predict_one(2001.0).variance());
    return interrupted.coefficients();
  };
  CHECK_NORMWISE(resume(Learner(model.fit())), model.fit(data.x, data.y, data.weights).coefficients(), 1e-10);
  resume(Learner(model.fit(), bl::Forgetting{0.9}));
  resume(Learner(model.fit(), bl::ProcessNoise{bl::Variance{1e-6}}));
}

TEST_CASE("A size may change between fixed and dynamic, but nothing else of a type") {
  const json saved = fixture("bayesian_fit");
  using Fixed = bl::BayesianFit<bl::Polynomial<double, 2>>;
  CHECK(json(json(saved.get<Fixed>()).get<Fit>()) == json(saved.get<Fit>()));
  CHECK_REFUSED(resealed(saved, "/basis/degree", 2).get<Fixed>(), invalid_argument, "the type fixes it at 2");
  CHECK_REFUSED(saved.get<bl::MleFit<Curve>>(), invalid_argument, R"(type is "BayesianFit" but "MleFit" was asked)");
  CHECK_REFUSED(saved.get<bl::BayesianFit<bl::Linear<>>>(), invalid_argument,
                R"(basis.type is "Polynomial" but "Linear")");
  CHECK_REFUSED(fixture("normal").get<bl::Normal<float>>(), invalid_argument, R"(scalar is "double" but "float")");
}

TEST_CASE("Fits in float and long double come back from text") {
  const json saved = fixture("mle_fit");
  const auto single = resealed(saved, "/scalar", "float").get<bl::MleFit<bl::Polynomial<float>>>();
  CHECK(reloaded(single).coefficients()(1) == 0.8F);
  const auto extended = resealed(saved, "/scalar", "long double").get<bl::MleFit<bl::Polynomial<long double>>>();
  CHECK(reloaded(extended).coefficients()(1) == 0.8L);
}

TEST_CASE("Layout does not matter to the checksum, but every value does") {
  const json saved = fixture("bayesian_fit");
  const auto respelled = json::parse(R"({"version": 1.0, "type": "Normal", "std_dev": 20e-1, "scalar": "double",
    "mean": 1, "format": "bayeslin", "checksum": )" +
                                     fixture("normal")["checksum"].dump() + "}");
  CHECK(respelled.get<bl::Normal<>>().std_dev() == 2);

  const json leaves = saved.flatten();
  for (const auto& leaf : leaves.items()) {
    if (!leaf.value().is_number_float()) continue;
    json edited = saved;
    edited[json::json_pointer(leaf.key())] = std::nextafter(leaf.value().get<double>(), inf);
    CHECK_REFUSED(edited.get<Fit>(), invalid_argument, "does not match its checksum");
  }
  json cut = saved;
  cut["statistics"]["sums"]["low"].erase(3);
  CHECK_REFUSED(cut.get<Fit>(), invalid_argument, "does not match its checksum");
  CHECK_THROWS_AS(json::parse(saved.dump().substr(0, 300)), json::parse_error);
}

TEST_CASE("A bad document is refused with the cause, whatever its checksum") {
  const json saved = fixture("bayesian_fit");
  const auto load = [&](const char* pointer, const json& value) { return resealed(saved, pointer, value).get<Fit>(); };
  CHECK_REFUSED(json(3).get<Fit>(), invalid_argument, "the document is of JSON type number");
  CHECK_REFUSED(json::object().get<Fit>(), invalid_argument, R"(has no field "format")");
  CHECK_REFUSED(load("/version", 4), invalid_argument, "version 4 but this library reads up to 3");
  CHECK_REFUSED(load("/statistics/features", 1e9), invalid_argument, "is 1000000000 but the limit is 4096");
  CHECK_REFUSED(load("/statistics/features", 4000), invalid_argument, "shifts has size 3 but must have size 4001");
  CHECK_REFUSED(load("/basis/degree", 2), invalid_argument, "statistics were made with another basis");
  CHECK_REFUSED(load("/statistics/sums/high/1/1", "nan"), domain_error, "statistics.sums.high[1][1] is nan");
  CHECK_REFUSED(load("/statistics/sums/high/1/1", -5), domain_error, "sum of squares of column 1 is negative");
  CHECK_REFUSED(load("/noise_variance", 0), domain_error, "noise_variance is 0 but must be positive");
  CHECK_REFUSED(load("/noise_variance", "2x"), invalid_argument, "must be a number");
  json deep = saved;
  deep["extra"] = json::parse(std::string(100000, '[') + std::string(100000, ']'));
  CHECK_REFUSED(deep.get<Fit>(), invalid_argument, "nested more than 64 deep");
  CHECK_REFUSED(resealed(fixture("semidefinite"), "/order", {0, 0}).get<Gaussian>(), invalid_argument, "twice");
}

/// Puts each of some wrong values in each place. The document must then load and work, or be refused by the library.
void check_damage(const json& saved, void (*load_and_use)(const json&)) {
  const json leaves = saved.flatten();
  for (const auto& leaf : leaves.items()) {
    for (const json& wrong : {json(-1), json(0), json(3), json(1e300), json("inf"), json::array()}) {
      try {
        load_and_use(resealed(saved, leaf.key(), wrong));
      } catch (const std::exception& error) {
        INFO(leaf.key() << " = " << wrong.dump() << ": " << error.what());
        CHECK(std::string(error.what()).rfind("bayeslin::", 0) == 0);
      }
    }
  }
}

TEST_CASE("No wrong value in any place gets past the library's own checks") {
  check_damage(fixture("evidence_fit"), [](const json& j) { (void)j.get<bl::EvidenceFit<Curve>>().log_evidence(); });
  check_damage(fixture("online"), [](const json& j) { j.get<Learner>().add_one(1.0, 2); });
  check_damage(fixture("statistics"), [](const json& j) { j.get<bl::Statistics<>>().scale(2); });
  check_damage(fixture("semidefinite"), [](const json& j) { (void)j.get<Gaussian>().cholesky(); });
}

// The fits are of a line to x = 0, 1, 2, 3, 4 and y = 1, 3, 2, 5, 4. The expected values are worked out by hand.
TEST_CASE("Version 1 fits still load") {
  const VectorXd least_squares = vector_of({1.4, 0.8});
  const VectorXd ridge = vector_of({85.0 / 86, 78.0 / 86});
  const auto sums = fixture("statistics").get<bl::Statistics<>>();
  CHECK_ENTRYWISE(bl::MleRegression(Curve(1)).fit(sums).coefficients(), least_squares, 1e-15);
  CHECK_ENTRYWISE(fixture("mle_fit").get<bl::MleFit<Curve>>().residual_sum_of_squares(), 3.6, 1e-15);
  CHECK_ENTRYWISE(fixture("map_fit").get<bl::MapFit<Curve>>().coefficients(), ridge, 1e-15);
  const auto bayes = fixture("bayesian_fit").get<Fit>();
  CHECK_ENTRYWISE(bayes.coefficients(), ridge, 1e-15);
  CHECK_ENTRYWISE(bayes.standard_errors()(1), std::sqrt(12.0 / 86), 1e-15);
  auto learner = fixture("online").get<Learner>();  // It has seen all but the last row.
  learner.add_one(4.0, 4);
  CHECK_ENTRYWISE(learner.coefficients(), ridge, 1e-14);
  const bl::NoisePrior noise = fixture("conjugate_fit").get<bl::ConjugateFit<Curve>>().noise_posterior();
  CHECK(noise.shape == 4.5);
  CHECK_ENTRYWISE(noise.scale, 3 + 491.0 / 172, 1e-15);
  const auto evidence = fixture("evidence_fit").get<bl::EvidenceFit<Curve>>();
  CHECK_ENTRYWISE(evidence.coefficients(), vector_of({1.7, 0.65}), 1e-7);
  CHECK_ENTRYWISE(evidence.prior_variance(), 0.52, 1e-7);
}

// Its count of steps fixes which rows of the prior come next.
TEST_CASE("A version 1 learner that forgets goes on as if it had never been saved") {
  auto loaded = fixture("forgetting").get<Learner>();
  Learner fresh(Curve(2), bl::Prior<>::isotropic(bl::Variance{1}), bl::Variance{2}, bl::Forgetting{0.75});
  for (int i = 0; i < 9; ++i) {
    fresh.add_one(i % 3, i);
    if (i >= 5) loaded.add_one(i % 3, i);
  }
  CHECK_NORMWISE(loaded.coefficients(), fresh.coefficients(), 1e-14);
  CHECK_NORMWISE(loaded.posterior().covariance(), fresh.posterior().covariance(), 1e-14);
}

TEST_CASE("A fit with a centred prior and a full season is saved, and still loads") {
  using Seasonal = bl::Concat<Curve, bl::Fourier<>>;
  const VectorXd t = VectorXd::LinSpaced(16, 2020.125, 2023.875);
  const VectorXd y = vector_of({3.1, 1.2, 2.4, 0.7, 3.9, 2.2, 3.1, 1.9, 5.2, 3.3, 4.8, 3.2, 7.1, 5.0, 6.6, 5.4});
  const auto fit =
      bl::EvidenceRegression(Seasonal(Curve(2), bl::Fourier<>::season(1, 4, t[0])), Prior::standardized()).fit(t, y);
  CHECK(same(reloaded(fit).predict(t).variance(), fit.predict(t).variance()));
  const auto loaded = fixture("centred_fit").get<bl::EvidenceFit<Seasonal>>();
  const json answers = fixture("answers")["centred_fit"];
  CHECK_NORMWISE(loaded.predict(t).mean(), saved_fits::column(answers["mean"]), 1e-12);
  CHECK_NORMWISE(loaded.log_evidence(), answers["log_evidence"].get<double>(), 1e-12);
}

TEST_CASE("Version 1 distributions and bases still load") {
  const double pi = std::acos(-1.0);
  CHECK(fixture("normal").get<bl::Normal<>>().cdf(1) == 0.5);
  CHECK_ENTRYWISE(fixture("student_t").get<bl::StudentT<>>().pdf(3), 1 / (pi * std::sqrt(2.0)), 1e-15);
  CHECK_ENTRYWISE(fixture("dense").get<Gaussian>().log_pdf(vector_of({3, 3})), -std::log(8 * pi) - 0.5, 1e-15);
  CHECK_ENTRYWISE(fixture("diagonal").get<Gaussian>().log_pdf(vector_of({3, 2})), -std::log(12 * pi) - 0.5, 1e-15);
  CHECK_ENTRYWISE(fixture("semidefinite").get<Gaussian>().log_pdf(vector_of({2, 4})), -std::log(10 * pi) / 2 - 0.5,
                  1e-15);

  const json bases = fixture("bases");
  const json& draws = bases["parts"][4]["draws"];
  const double phase = (2 * draws[0][0].get<double>() + 3 * draws[1][0].get<double>()) / 1.5;
  const MatrixXd x = vector_of({2, 3}).transpose();
  const MatrixXd expected = vector_of({1,
                                       3,
                                       9,
                                       0.5,
                                       -0.5,
                                       1,
                                       1,
                                       1,
                                       0,
                                       1 / (1 + std::exp(-1.0)),
                                       -1,
                                       2,
                                       0.3,
                                       1,
                                       0,
                                       2,
                                       3,
                                       6,
                                       std::exp(-1.0),
                                       std::exp(-0.5),
                                       std::sin(phase),
                                       std::cos(phase)})
                                .transpose();
  CHECK_NORMWISE(bases.get<EveryBasis>()(x), expected, 1e-15);
}

TEST_CASE("A wide fit that was solved in plain double loads with the same bits") {
  const support::Observations data = support::Seeded(9).observations(4200, 130, 8);
  const auto fit = bl::MleRegression(bl::Linear<>(130)).fit(data.x, data.y);
  REQUIRE(json(fit)["statistics"].contains("plain_sums"));
  CHECK(same(reloaded(fit).coefficients(), fit.coefficients()));
}

}  // namespace json_test
