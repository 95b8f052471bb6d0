// A known answer from each part of the library, in a program small enough to build with every toolchain.
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <random>

#include "check.hpp"
#include "refusals.hpp"
#include "support/table.hpp"

namespace matrix {
namespace {

using Gaussian = bl::MultivariateNormal<double>;
using Linear = bl::Linear<double>;

constexpr int skipped = 77;
constexpr double log_two_pi = 1.8378770664093454836;

/// Fits the first column of `file` to the others.
template <class Basis>
void check_digits(const Basis& basis, const std::string& file, const VectorXd& coefficients, const VectorXd& errors) {
  const MatrixXd table = support::read_matrix(file);
  const auto fit = bl::MleRegression(basis).fit(MatrixXd(table.rightCols(table.cols() - 1)), VectorXd(table.col(0)));
  check(file + ": coefficients", fit.coefficients(), coefficients, 1e-13);
  check(file + ": standard errors", fit.standard_errors(), errors, 1e-13);
}

void check_nist() {
  const auto longley = bl::with_intercept(Linear(6));
  const std::string answers = support::reference_file("nist/certified.csv");
  if (!std::ifstream(answers)) {
    std::printf("NOT RUN: the NIST sets other than Longley, for lack of %s\n", answers.c_str());
    // The solution for the decimal data, computed with 80 digits.
    return check_digits(longley, support::data_file("longley.csv"),
                        VectorXd{{-3482258.634595818, 15.06187227137329, -0.03581917929259102, -2.020229803816825,
                                  -1.033226867173592, -0.05110410565358071, 1829.151464613552}},
                        VectorXd{{890420.3836073725, 84.91492577476695, 0.03349100777224319, 0.4883996816516995,
                                  0.2142741631616753, 0.2260732000693704, 455.478499142212}});
  }
  const auto certified = support::read_table(answers);
  const auto check_set = [&](const auto& basis, const std::string& name) {
    check_digits(basis, support::reference_file("nist/" + name + ".csv"),
                 support::look_up(certified, {name, "coefficient"}).cast<double>(),
                 support::look_up(certified, {name, "coefficient_sd"}).cast<double>());
  };
  check_set(bl::Polynomial<double>(1), "Norris");
  check_set(bl::Polynomial<double>(2), "Pontius");
  check_set(bl::Polynomial<double>(10), "Filip");
  check_set(longley, "Longley");
  for (const char* name : {"NoInt1", "NoInt2"}) check_set(Linear(1), name);
  for (const char* name : {"Wampler1", "Wampler2", "Wampler3", "Wampler4", "Wampler5"}) {
    check_set(bl::Polynomial<double>(5), name);
  }
}

/// Each row comes twice, with residuals of opposite signs, so the least-squares solution is exactly `w`.
/// The data are exact in double, but their products are not.
struct Batch {
  static constexpr double residual = 16;

  Batch(Index rows, Index cols) : x(rows, cols), y(rows), w(cols) {
    std::mt19937_64 rng(1);
    for (Index j = 0; j < cols; ++j) w(j) = static_cast<double>(1 + j % 3);
    for (Index i = 0; i < rows; i += 2) {
      double sum = 0;
      for (Index j = 0; j < cols; ++j) {
        x(i, j) = x(i + 1, j) = std::ldexp(static_cast<double>(rng() >> 28U), -35) - 1;
        sum += x(i, j) * w(j);
      }
      y(i) = sum + residual;
      y(i + 1) = sum - residual;
    }
  }

  MatrixXd x;
  VectorXd y;
  VectorXd w;
};

enum class Sums { plain, double_double };

void check_batch(Index rows, Index cols, Sums sums) {
  const bool plain = sums == Sums::plain;
  const std::string name = std::to_string(rows) + " x " + std::to_string(cols) + (plain ? " plain" : " double-double");
  const Batch batch(rows, cols);
  const bl::MleRegression model{Linear(cols)};
  const auto fit = plain ? model.fit(batch.x, batch.y) : model.fit(model.statistics(batch.x, batch.y));
  const double tolerance = plain ? 1e-11 : 1e-15;
  check(name + ": kind of sums", bl::detail::Access::state(fit).estimate().posterior.sums().plain_sums == plain);
  check(name + ": coefficients", fit.coefficients(), batch.w, tolerance);
  check(name + ": residuals", fit.residual_sum_of_squares(),
        static_cast<double>(rows) * Batch::residual * Batch::residual, tolerance);
  if (plain) return;
  const VectorXd variances = fit.predict(batch.x).standard_error().cwiseAbs2();
  check(name + ": sum of leverages", variances.sum() / fit.unbiased_noise_variance(), static_cast<double>(cols), 1e-12);
}

/// Units whose squares are beyond a double change nothing. Where a long double is only a double, those are refused.
void check_units() {
  const Batch batch(40, 3);
  const bl::MleRegression model(Linear(3));
  const VectorXd errors = model.fit(batch.x, batch.y).standard_errors();
  const double extreme = bl::detail::real_holds_squares ? 0x1p600 : 0x1p380;
  for (const double unit : {1 / extreme, extreme}) {
    const auto fit = model.fit(MatrixXd(unit * batch.x), VectorXd(unit * batch.y));
    check("coefficients in extreme units", fit.coefficients(), batch.w, 1e-15);
    check("standard errors in extreme units", fit.standard_errors(), errors, 1e-14);
  }
}

/// Cubic splines hold every cubic. There are rows enough for the banded sums.
void check_spline() {
  MatrixXd x(4097, 1);
  VectorXd y(x.rows());
  for (Index i = 0; i < x.rows(); ++i) {
    x(i, 0) = static_cast<double>(i) / 1024;
    y(i) = 1 + x(i, 0) * x(i, 0) * x(i, 0);
  }
  const auto fit = bl::MleRegression(bl::BSpline<double>::uniform(0.0, 4.0, 40)).fit(x, y);
  check("spline", fit.predict_mean(MatrixXd{{0.5}, {3.0}}), VectorXd{{1.125, 28.0}}, 1e-12);
}

/// Four readings of one constant: their mean is 3 and their scatter 14.
void check_bayes() {
  const MatrixXd x = MatrixXd::Ones(4, 1);
  const VectorXd y{{1.0, 2.0, 3.0, 6.0}};

  // The evidence peaks where the noise variance is 14 / 3 and the variance along x is 4 times 3^2.
  const auto tuned = bl::EvidenceRegression(Linear(1)).fit(x, y);
  check("evidence", tuned.log_evidence(), -2 * log_two_pi - 1.5 * std::log(14.0 / 3) - std::log(6.0) - 2, 1e-12);

  // With unit prior and noise the posterior is N(12 / 5, 1 / 5).
  const auto prior = bl::Prior<double>::isotropic(bl::StdDev{1});
  const auto prediction = bl::BayesianRegression(Linear(1), prior, bl::StdDev{1}).fit(x, y).predict(MatrixXd{{2.0}});
  check("predictive mean", prediction.mean()(0), 4.8, 1e-14);
  check("predictive variance", prediction.variance()(0), 1.8, 1e-14);

  bl::OnlineRegression online(Linear(1), prior, bl::StdDev{1});
  for (Index i = 0; i < y.size(); ++i) online.add_one(1.0, y(i));
  check("online NaN", !online.try_add_one(1.0, not_a_number()));
  check("online infinity", !online.try_add_one(infinity(), 1.0));
  check("online mean", online.predict_one(2.0).mean(), 4.8, 1e-14);
  check("online variance", online.predict_one(2.0).variance(), 1.8, 1e-14);
}

void check_gaussian() {
  // The factor L is {{2}, {1, 1}, {-1, 0.5, 3}}, and the point is mean + L (1, -2, 1).
  const Gaussian g(VectorXd{{1.0, 2.0, 3.0}}, MatrixXd{{4.0, 2.0, -2.0}, {2.0, 2.0, -0.5}, {-2.0, -0.5, 10.25}});
  const double log_density = -3 - std::log(6.0) - 1.5 * log_two_pi;
  check("log-pdf", g.log_pdf(VectorXd{{3.0, 1.0, 4.0}}), log_density, 1e-14);
  check("log-pdf of rows", g.log_pdf_rows(MatrixXd{{3.0, 1.0, 4.0}, {1.0, 2.0, 3.0}}),
        VectorXd{{log_density, log_density + 3}}, 1e-14);

  const Gaussian rest = g.conditional({0}, {3.0});
  check("conditional mean", rest.mean(), VectorXd{{3.0, 2.0}}, 1e-14);
  check("conditional variance", rest.covariance()(1, 1), 9.25, 1e-14);

  // A seed gives the same draws with every compiler, standard library and CPU.
  std::mt19937_64 rng(1);
  const MatrixXd draws = g.sample(rng, 100);
  check("draws", VectorXd{{draws(0, 0), draws(50, 1), draws(99, 2)}},
        VectorXd{{4.7751814885531534, 0.27110477662378929, -3.913995126094739}}, 1e-14);

  const Gaussian line = Gaussian::semidefinite(VectorXd{{0.0, 0.0}}, MatrixXd{{1.0, 2.0}, {2.0, 4.0}});
  check("semidefinite rank", line.rank() == 1);
  check("on the support", line.log_pdf(VectorXd{{1.0, 2.0}}), -(1 + std::log(5.0) + log_two_pi) / 2, 1e-14);
  check("off the support", line.pdf(VectorXd{{1.0, 3.0}}), 0, 0);

  // An orthant of n variables whose correlations are all 1 / 2 has probability 1 / (n + 1).
  const Gaussian pair(VectorXd{{0.0, 0.0}}, MatrixXd{{2.0, 1.0}, {1.0, 2.0}});
  const Gaussian triple(VectorXd{{0.0, 0.0, 0.0}}, MatrixXd{{2.0, 1.0, 1.0}, {1.0, 2.0, 1.0}, {1.0, 1.0, 2.0}});
  const auto orthant = [](const Gaussian& of) {
    return bl::box_probability(of, VectorXd(of.mean()), VectorXd(VectorXd::Constant(of.dimension(), infinity()))).value;
  };
  check("orthant of 2", orthant(pair), 1.0 / 3, 1e-13);
  check("orthant of 3", orthant(triple), 0.25, 1e-4);
}

/// The slope is 28 / 14, and the residuals (1, 1, -1) give a noise variance of 3 / 2.
void check_float() {
  const Eigen::MatrixXf x = Eigen::VectorXf::LinSpaced(3, 1, 3);
  const auto prediction =
      bl::MleRegression(bl::Linear<float>(1)).fit(x, Eigen::VectorXf{{3.0F, 5.0F, 5.0F}}).predict(x);
  check("float mean", prediction.mean()(2), 6, 1e-6);
  check("float variance", prediction.standard_error().cwiseAbs2()(2), 1.5 * 9 / 14, 1e-6);
}

void check_refusals() {
#if BAYESLIN_EXCEPTIONS
  for (const Refusal& refusal : refusals) {
    std::string message = "nothing";
    try {
      refusal.provoke();
    } catch (const std::domain_error& error) {
      message = error.what();
    }
    check("'" + message + "' lacks '" + refusal.message + "'", message.find(refusal.message) != std::string::npos);
  }
#endif
}

/// Without exceptions a refusal ends the process, so the caller judges it by the message that is printed first.
int provoke(std::size_t number) {
  if (number >= std::size(refusals)) return skipped;
  std::puts(refusals[number].message);
  std::fflush(stdout);
  refusals[number].provoke();
  return EXIT_FAILURE;
}

int check_all() {
  const char* wanted = std::getenv("BAYESLIN_CPU_PATH");
  if (wanted != nullptr && *wanted != '\0' && std::strcmp(wanted, bl::cpu_path()) != 0) return skipped;

  // The checks themselves must be able to fail under these flags.
  for (const double wrong : {1 + 1e-12, not_a_number(), infinity()}) check("is_close", !is_close(wrong, 1, 1e-13));
  check_nist();
  check_batch(9002, 13, Sums::plain);
  check_batch(9002, 13, Sums::double_double);
  check_batch(4098, 203, Sums::plain);
  check_batch(602, 203, Sums::double_double);
  check_units();
  check_spline();
  check_bayes();
  check_gaussian();
  check_float();
  check_refusals();
  std::printf("%s: %d of %d checks failed\n", bl::cpu_path(), failures, checks);
  return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace
}  // namespace matrix

/// With no argument, runs the checks. With a number, provokes that refusal.
int main(int argc, char** argv) { return argc > 1 ? matrix::provoke(std::stoul(argv[1])) : matrix::check_all(); }
