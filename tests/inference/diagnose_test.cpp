#include <bayeslin/bayeslin.hpp>
#include <set>
#include <sstream>

#include "support/oracle.hpp"
#include "support/reference.hpp"
#include "support/ripple.hpp"
#include "support/seeded.hpp"

namespace diagnose_test {

namespace bl = bayeslin;
namespace oracle = support::oracle;
using Any = bl::AnyBasis<double>;
using Model = bl::Regression<Any>;
using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using support::LongMatrix;
using support::LongVector;
using support::Observations;
using support::Seeded;
using support::widened;

Any affine(Index inputs) { return bl::with_intercept(bl::Linear(inputs)); }

std::string warnings_of(const Any& basis, const MatrixXd& x, const VectorXd& y) {
  std::string all;
  for (const std::string& warning : bl::diagnose(Model(basis).fit(x, y), x, y).warnings()) all += warning + '\n';
  return all;
}

bool says(const std::string& text, const char* words) { return text.find(words) != std::string::npos; }

TEST_CASE("diagnose names what is amiss", "[inference]") {
  const MatrixXd co2 = support::co2_record();
  CHECK(says(warnings_of(bl::concat(std::vector<Any>{bl::Polynomial(2), bl::Fourier(1.0, 2)}), co2.col(0), co2.col(1)),
             "serial"));
  const MatrixXd engel = support::read_matrix(support::data_file("engel.csv"));
  CHECK(says(warnings_of(affine(1), engel.col(0), engel.col(1)), "uneven"));

  Seeded seeded(1);
  Observations data = seeded.observations(400, 2);
  CHECK(warnings_of(affine(2), data.x, data.y).empty());
  CHECK(says(warnings_of(affine(2), data.x, data.y + 0.3 * data.x.col(1).cwiseAbs2()), "misses a curve in column 1"));
  const VectorXd tails = seeded.uniform(400, 1, -1, 1).array().cube() * seeded.uniform(400, 1, 0, 1).array().sqrt();
  CHECK(says(warnings_of(affine(2), data.x, tails), "StudentNoise"));

  const auto told = [&](double noise) {
    const bl::BayesianRegression model(affine(2), bl::Prior<double>::isotropic(bl::StdDev{10}), bl::StdDev{noise});
    return bl::diagnose(model.fit(data.x, data.y), data.x, data.y).warnings();
  };
  CHECK(told(0.5).empty());
  CHECK(says(told(0.25).at(0), "as large as the noise that was given"));

  data.y(17) += 3;
  std::ostringstream printed;
  printed << bl::diagnose(Model(affine(2)).fit(data.x, data.y), data.x, data.y);
  CHECK(says(printed.str(), "Warning: Row 17 is an outlier"));
  CHECK_REFUSED(bl::diagnose(Model(affine(2)).fit(data.x, data.y), data.x, data.weights), std::domain_error,
                "were fitted");
}

TEST_CASE("Exact fits and rows of leverage 1 are diagnosed calmly", "[inference]") {
  MatrixXd x = Seeded(2).normal(30, 2);
  CHECK(warnings_of(affine(2), x, 2 * x.col(0)).empty());
  CHECK(warnings_of(affine(2), x.topRows(3), x.col(0).tail(3)).empty());
  x.col(1) = VectorXd::Unit(30, 4);
  const VectorXd y = Seeded(3).normal(30, 1);
  const auto fit = Model(affine(2)).fit(x, y);
  const auto found = bl::diagnose(fit, x, y);
  CHECK_ENTRYWISE(found.leverages()(4), 1, 1e-15);
  CHECK(found.studentized_residuals()(4) == 0);
  CHECK(found.warnings().empty());
  CHECK_REFUSED(bl::sandwich(fit, x, y), std::domain_error, "use Sandwich::hc1");
  CHECK(bl::sandwich(fit, x, y, bl::Sandwich::hc1).standard_errors().array().isInf().count() == 1);
}

TEST_CASE("Weighted diagnostics and sandwiches equal the dense formulas", "[inference]") {
  constexpr Index n = 300;  // More than a block.
  const Observations data = Seeded(4).observations(n, 2);
  const auto fit = Model(affine(2)).fit(data.x, data.y, data.weights);
  const LongVector roots = widened(data.weights).cwiseSqrt();
  const LongMatrix design = roots.asDiagonal() * oracle::with_ones(widened(data.x));
  const LongMatrix bread = oracle::Inverse(oracle::product(design.transpose(), design)).matrix;
  const LongMatrix m = LongMatrix::Identity(n, n) - oracle::product(oracle::product(design, bread), design.transpose());
  const LongVector e = oracle::product(m, roots.cwiseProduct(widened(data.y)));

  const auto found = bl::diagnose(fit, data.x, data.y, data.weights);
  CHECK_NORMWISE(found.residuals(), LongVector(e.cwiseQuotient(roots)), 1e-14);
  LongMatrix mb = LongMatrix::Zero(n, n);  // M times the matrix with 1/2 beside its diagonal.
  mb.leftCols(n - 1) += m.rightCols(n - 1) / 2;
  mb.rightCols(n - 1) += m.leftCols(n - 1) / 2;
  const long double r = e.head(n - 1).dot(e.tail(n - 1)) / e.squaredNorm();
  const long double mean = mb.trace() / (n - 3);
  const long double variance =
      2 * (mb.cwiseProduct(mb.transpose()).sum() - (n - 3) * mean * mean) / ((n - 3) * (n - 1));
  CHECK_ENTRYWISE(found.serial_correlation().statistic, r, 1e-13);
  CHECK_ENTRYWISE(found.serial_correlation().p_value, std::erfc(std::abs(r - mean) / std::sqrt(2 * variance)), 1e-12);

  const auto dense = [&](const LongMatrix& scores) {
    const LongMatrix half = oracle::product(scores, bread);
    return oracle::product(half.transpose(), half);
  };
  const auto ours = [&](const auto& kind) {
    return bl::sandwich(fit, data.x, data.y, data.weights, kind).covariance();
  };
  const LongMatrix scores = e.asDiagonal() * design;
  CHECK_NORMWISE(ours(bl::Sandwich::hc1), LongMatrix(dense(scores) * n / (n - 3)), 1e-13);
  CHECK_NORMWISE(ours(bl::Sandwich::hc2),
                 dense(LongVector(m.diagonal()).cwiseSqrt().cwiseInverse().asDiagonal() * scores), 1e-13);
  VectorXd labels(n);
  LongMatrix totals = LongMatrix::Zero(7, 3);
  for (Index i = 0; i < n; ++i) {
    labels(i) = 0.5 * static_cast<double>(i % 7);
    totals.row(i % 7) += scores.row(i);
  }
  CHECK_NORMWISE(ours(bl::Clusters(labels)), LongMatrix(dense(totals) * 7 / 6 * (n - 1) / (n - 3)), 1e-13);
  CHECK_REFUSED(ours(bl::Clusters(VectorXd(0 * labels))), std::domain_error, "one cluster");
}

TEST_CASE("The stopping distances of cars have R's diagnostics", "[inference][reference]") {
  const MatrixXd cars = support::r_data("cars");
  const MatrixXd speed = cars.col(0);
  const VectorXd distance = cars.col(1);
  const auto fit = Model(affine(1)).fit(speed, distance);
  const auto found = bl::diagnose(fit, speed, distance);
  CHECK_ENTRYWISE(found.studentized_residuals()(48), 3.18499284008, 1e-11);
  CHECK_ENTRYWISE(found.cooks_distances()(48), 0.340395933606, 1e-11);
  CHECK_ENTRYWISE(bl::sandwich(fit, speed, distance).standard_errors(), support::r_values("HC3", "se"), 1e-11);
  CHECK_ENTRYWISE(bl::sandwich(fit, speed, distance, bl::Sandwich::hc0).standard_errors(),
                  support::r_values("HC0", "se"), 1e-11);
}

TEST_CASE("Sandwich errors do not vouch for what one cluster alone determines") {
  MatrixXd x(12, 2);
  x << support::tabulated(12, [](double i) { return std::floor(i / 4); }),
      support::tabulated(12, [](double i) { return std::cos(i); });
  const VectorXd y = support::tabulated(12, support::ripple);
  const Any levels = bl::select_columns(bl::Categorical<double>(3), {0}, 2);
  const bl::Clusters by_level(x.col(0));
  CHECK_REFUSED(bl::sandwich(Model(levels).fit(x, y), x, y, by_level), std::domain_error, "cluster of leverage 1");

  // A slope within the clusters has the error that it has once their means are taken out.
  const Any slope = bl::select_columns(bl::Linear(1), {1}, 2);
  const VectorXd errors = bl::sandwich(Model(bl::concat(levels, slope)).fit(x, y), x, y, by_level).standard_errors();
  MatrixXd within = x;
  VectorXd centred = y;
  for (const Index first : {0, 4, 8}) {
    within.col(1).segment(first, 4).array() -= x.col(1).segment(first, 4).mean();
    centred.segment(first, 4).array() -= y.segment(first, 4).mean();
  }
  CHECK(errors.head(3).array().isInf().all());
  CHECK_ENTRYWISE(errors(3),
                  bl::sandwich(Model(slope).fit(within, centred), within, centred, by_level).standard_errors()(0) *
                      std::sqrt(11.0 / 8),
                  1e-12);

  x.col(0).tail(4) << 1, 1, 1, 2;
  const VectorXd lone = bl::sandwich(Model(levels).fit(x, y), x, y, bl::Sandwich::hc1).standard_errors();
  CHECK((lone.head(2).allFinite() && std::isinf(lone(2))));
}

TEST_CASE("diagnose depends on no origin of y and on no label") {
  using support::ripple;
  using support::tabulated;
  const auto on = [](const Any& basis, Index column) -> Any { return bl::select_columns(basis, {column}, 2); };
  const auto beside = [](const VectorXd& a, const VectorXd& b) { return (MatrixXd(a.size(), 2) << a, b).finished(); };
  const VectorXd u = tabulated(200, [](double i) { return i / 50 - 2; });
  const VectorXd g = tabulated(200, [](double i) { return std::floor(std::sqrt(std::fmod(37 * i, 200))); });
  const VectorXd y =
      u.array() + u.array().square() + (3 * g.array().square()).cos() + 0.3 * tabulated(200, ripple).array();
  const VectorXd renamed = (7 * g.array()).sin();
  const Any line = on(bl::Polynomial(1), 0);
  const auto examined = [&](int kind, const VectorXd& labels, double origin) {
    const std::set<double> distinct(labels.begin(), labels.end());
    const Any levels = on(bl::Categorical<double>(std::vector<double>(distinct.begin(), distinct.end())), 1);
    const Model model = kind == 0 ? Model(line).with_noise(bl::GroupedNoise(1)) : Model(bl::concat(line, levels));
    const VectorXd target = y.array() + origin;
    return bl::diagnose(model.fit(beside(u, labels), target), beside(u, labels), target);
  };
  for (const int kind : {0, 1}) {
    const auto expected = examined(kind, g, 0);
    const auto found = examined(kind, renamed, 100);
    CHECK(expected.missed_curve().p_value < 1e-70);
    CHECK_ENTRYWISE(found.missed_curve().statistic, expected.missed_curve().statistic, 1e-6);
    CHECK_ENTRYWISE(found.uneven_variance().p_value, expected.uneven_variance().p_value, 1e-4);
    CHECK(found.warnings() == expected.warnings());
  }
  const VectorXd bowl = u.cwiseAbs2();
  CHECK(bl::diagnose(Model(bl::Polynomial(1)).fit(u, bowl), u, bowl).warnings().at(0).find(" 100% ") !=
        std::string::npos);
}

}  // namespace diagnose_test
