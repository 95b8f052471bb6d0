// Results that others have certified or printed.
#include <bayeslin/bayeslin.hpp>

#include "support/closeness.hpp"
#include "support/seeded.hpp"
#include "support/table.hpp"

namespace published_test {

namespace bl = bayeslin;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using support::look_up;
using support::read_matrix;
using support::read_table;
using support::reference_file;
using support::vector_of;

/// Fits the first column to the others, by merging chunks of `chunk` rows, or at once if that is 0.
template <class Model>
auto fit_in_chunks(const Model& model, const MatrixXd& table, bl::Index chunk) {
  if (chunk == 0) return model.fit(MatrixXd(table.rightCols(table.cols() - 1)), VectorXd(table.col(0)));
  bl::Statistics<double> sums(model.basis().size());
  for (bl::Index first = 0; first < table.rows(); first += chunk) {
    const MatrixXd rows = table.middleRows(first, std::min(chunk, table.rows() - first));
    sums.merge(model.statistics(MatrixXd(rows.rightCols(rows.cols() - 1)), VectorXd(rows.col(0))));
  }
  return model.fit(sums);
}

/// Fits the set `name` in the order given and in shuffled ones, each whole and in chunks.
template <class Basis>
void check_certified(const Basis& basis, const std::string& name) {
  const auto certified = read_table(reference_file("nist/certified.csv"));
  MatrixXd table = read_matrix(reference_file("nist/" + name + ".csv"));
  support::Seeded seeded(1);
  for (int trial = 0; trial < 200; ++trial) {
    CAPTURE(name, trial);
    if (trial > 0 && trial % 2 == 0) table = seeded.shuffled(table);
    const auto fit = fit_in_chunks(bl::MleRegression(basis), table, trial % 2 == 0 ? 0 : 1 + (trial / 2 + 6) % 25);
    CHECK_ENTRYWISE(fit.coefficients(), look_up(certified, {name, "coefficient"}), 1e-13);
    CHECK_ENTRYWISE(fit.standard_errors(), look_up(certified, {name, "coefficient_sd"}), 1e-13);
    CHECK_ENTRYWISE(std::sqrt(fit.unbiased_noise_variance()), look_up(certified, {name, "residual_sd"}), 1e-13);
    CHECK_ENTRYWISE(fit.r_squared(), look_up(certified, {name, "r_squared"}), 1e-13);
  }
}

TEST_CASE("All 11 NIST linear sets have 13 correct digits in any row order and any chunks", "[regression][reference]") {
  check_certified(bl::Polynomial<double>(1), "Norris");
  check_certified(bl::Polynomial<double>(2), "Pontius");
  check_certified(bl::Polynomial<double>(10), "Filip");
  check_certified(bl::with_intercept(bl::Linear<double>(6)), "Longley");
  for (const char* name : {"NoInt1", "NoInt2"}) check_certified(bl::Linear<double>(1), name);
  for (const char* name : {"Wampler1", "Wampler2", "Wampler3", "Wampler4", "Wampler5"}) {
    check_certified(bl::Polynomial<double>(5), name);
  }
}

TEST_CASE("Filip keeps 13 digits when its rows arrive one at a time", "[regression][reference]") {
  const MatrixXd table = read_matrix(reference_file("nist/Filip.csv"));
  const bl::MleRegression model(bl::Polynomial<double>(10));
  const auto sums_of = [&](bl::Index i) {
    return model.statistics(MatrixXd(table.block(i, 1, 1, 1)), vector_of({table(i, 0)}));
  };
  auto sums = sums_of(0);
  for (bl::Index i = 1; i < table.rows(); ++i) sums.merge(sums_of(i));
  const auto certified = read_table(reference_file("nist/certified.csv"));
  CHECK_ENTRYWISE(model.fit(sums).coefficients(), look_up(certified, {"Filip", "coefficient"}), 1e-13);
}

TEST_CASE("Filip's leverages sum to its number of features", "[regression][reference]") {
  const MatrixXd table = read_matrix(reference_file("nist/Filip.csv"));
  const MatrixXd x = table.col(1);
  const VectorXd y = table.col(0);
  const auto fit = bl::MleRegression(bl::Polynomial<double>(10)).fit(x, y);
  const auto prediction = fit.predict(x);
  CHECK_NORMWISE(prediction.standard_error().squaredNorm() / fit.unbiased_noise_variance(), 11, 1e-10);
  CHECK_NORMWISE((y - prediction.mean()).squaredNorm(), fit.residual_sum_of_squares(), 1e-9);
}

TEST_CASE("Pontius gives the known intervals for a new observation", "[regression][reference]") {
  const MatrixXd table = read_matrix(reference_file("nist/Pontius.csv"));
  const auto fit = bl::MleRegression(bl::Polynomial<double>(2)).fit(MatrixXd(table.col(1)), VectorXd(table.col(0)));
  const auto prediction = fit.predict(vector_of({1.5e6, 3e6}));
  const auto interval = prediction.interval(0.95);
  const VectorXd half_widths = vector_of({4.272518664e-4, 4.526273857e-4});
  CHECK_ENTRYWISE(prediction.mean(), vector_of({1.091650464286, 2.168403678571}), 5e-13);
  CHECK_ENTRYWISE(interval.upper - prediction.mean(), half_widths, 2e-10);
  CHECK_ENTRYWISE(prediction.mean() - interval.lower, half_widths, 2e-10);
}

TEST_CASE("Longley has 13 correct digits in any row order", "[regression]") {
  // The solution for the decimal data, computed with 80 digits.
  const VectorXd coefficients =
      vector_of({-3482258.634595818, 15.06187227137329, -0.03581917929259102, -2.020229803816825, -1.033226867173592,
                 -0.05110410565358071, 1829.151464613552});
  const VectorXd standard_errors =
      vector_of({890420.3836073725, 84.91492577476695, 0.03349100777224319, 0.4883996816516995, 0.2142741631616753,
                 0.2260732000693704, 455.478499142212});
  const bl::MleRegression model(bl::with_intercept(bl::Linear<double>(6)));
  MatrixXd table = read_matrix(support::data_file("longley.csv"));
  support::Seeded seeded(2);
  for (int order = 0; order < 20; ++order, table = seeded.shuffled(table)) {
    const auto fit = model.fit(MatrixXd(table.rightCols(6)), VectorXd(table.col(0)));
    CHECK_ENTRYWISE(fit.coefficients(), coefficients, 1e-13);
    CHECK_ENTRYWISE(fit.standard_errors(), standard_errors, 1e-13);
  }
}

TEST_CASE("Least squares reproduces Table 1.1 of Bishop's PRML", "[regression][reference]") {
  const MatrixXd points = read_matrix(reference_file("prml/curvefitting.csv"));
  const auto printed = read_table(reference_file("prml/table_1_1.csv"));
  for (const int degree : {0, 1, 3, 9}) {
    CAPTURE(degree);
    const bl::MleRegression model(bl::Polynomial<double>{degree});
    const VectorXd fitted = model.fit(MatrixXd(points.col(0)), VectorXd(points.col(1))).coefficients();
    const VectorXd expected = look_up(printed, {std::to_string(degree)}).cast<double>();
    REQUIRE(fitted.size() == expected.size());
    for (int j = 0; j <= degree; ++j) {
      // The points are known to six decimals, which leaves the interpolating polynomial about five digits.
      CHECK(std::abs(fitted(j) - expected(j)) <= (degree == 9 && j > 0 ? 2e-5 * std::abs(expected(j)) : 0.005));
    }
  }
}

TEST_CASE("Bayesian curve fitting reproduces the model of PRML's Figure 1.17", "[regression][reference]") {
  const MatrixXd points = read_matrix(reference_file("prml/curvefitting.csv"));
  const bl::BayesianRegression model(bl::Polynomial<double>(9), bl::Prior<double>::isotropic(bl::Precision{5e-3}),
                                     bl::Precision{11.1});
  const auto fit = model.fit(MatrixXd(points.col(0)), VectorXd(points.col(1)));
  const auto prediction = fit.predict(vector_of({0, 0.5, 1}));
  CHECK_ENTRYWISE(prediction.mean(), vector_of({.432582933885499, .18499974603181, .253536016731244}), 1e-13);
  CHECK_ENTRYWISE(prediction.std_dev(), vector_of({.401381823149176, .344363740486416, .422564753267827}), 1e-13);
  CHECK_ENTRYWISE(fit.log_evidence(), -16.2902737715972, 1e-14);
}

}  // namespace published_test
