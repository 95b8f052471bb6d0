// Every rank makes all the data, sums its share, and compares the total with the batch. The argument is the number of
// ranks that were asked for.
#include <bayeslin/bayeslin.hpp>
#include <bayeslin/interop/mpi.hpp>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "support/seeded.hpp"
#include "support/table.hpp"

namespace {

namespace bl = bayeslin;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using support::Observations;
using support::Seeded;
using Statistics = bl::Statistics<double>;

int rank = 0;
int ranks = 0;
int failures = 0;

void expect(bool passed, const std::string& what) {
  if (passed) return;
  ++failures;
  std::fprintf(stderr, "rank %d of %d: FAILED: %s\n", rank, ranks, what.c_str());
}

/// `actual` is `expected` to 13 digits in each entry, and the same bits on every rank.
void expect_shared(const MatrixXd& actual, const MatrixXd& expected, const std::string& what) {
  expect(((actual - expected).array().abs() <= 1e-13 * expected.array().abs()).all(), what + " equals the batch");
  MatrixXd first = actual;
  MPI_Bcast(first.data(), static_cast<int>(first.size()), MPI_DOUBLE, 0, MPI_COMM_WORLD);
  expect(first == actual, what + " is the same on all ranks");
}

/// The last rank is always the one at fault.
template <class Error, class Call>
void expect_refused(const Call& call, const std::string& cause) {
  try {
    (void)call();
    expect(false, "nothing was thrown for: " + cause);
  } catch (const Error& error) {
    const std::string message = error.what();
    expect(message.rfind("bayeslin::all_reduce: rank " + std::to_string(ranks - 1) + ": ", 0) == 0 &&
               message.find(cause) != std::string::npos,
           "'" + message + "' names the rank and '" + cause + "'");
  }
}

bool is_last() { return rank == ranks - 1; }

/// This rank's rows, if the first `idle` ranks have none.
Observations share_of(const Observations& data, int idle = 0) {
  if (rank < idle) return data.rows(0, 0);
  const auto start = [&](int r) { return data.y.size() * (r - idle) / (ranks - idle); };
  return data.rows(start(rank), start(rank + 1) - start(rank));
}

template <class Basis>
void check_fit(const Basis& basis, const Observations& data, const std::string& name) {
  const bl::MleRegression model(basis);
  const auto batch = model.fit(model.statistics(data.x, data.y, data.weights));
  for (int idle = 0; idle < ranks; ++idle) {
    const Observations own = share_of(data, idle);
    // A rank with no rows need not know the basis, or use the same form.
    const Statistics total = rank < idle && rank % 2 == 0
                                 ? bl::all_reduce(Statistics(basis.size()), MPI_COMM_WORLD)
                                 : bl::all_reduce(model, own.x, own.y, own.weights, MPI_COMM_WORLD);
    expect(total.count() == batch.count(), name + ": the count");
    expect(std::abs(total.log_weight_sum() - data.weights.array().log().sum()) < 1e-10, name + ": the log weights");
    expect_shared(model.fit(total).coefficients(), batch.coefficients(), name + ": the fit");
    expect_shared(model.fit(total).standard_errors(), batch.standard_errors(), name + ": the error");
  }
}

void fits() {
  Observations curve = Seeded(1).observations(400, 1);
  curve.x = VectorXd::LinSpaced(400, 1950, 2030);
  check_fit(bl::Polynomial<double>(5), curve, "sorted years");

  Observations wide = Seeded(2).observations(600, 70);
  check_fit(bl::with_intercept(bl::Linear<double>(70)), wide, "70 inputs");

  Observations scales = Seeded(3).observations(40, 2);
  scales.x.topRows(20) *= 1e-160;
  scales.y.head(20) *= 1e-160;
  scales.x.bottomRows(20) *= 1e100;
  scales.y.tail(20) *= 1e100;
  check_fit(bl::with_intercept(bl::Linear<double>(2)), scales, "scales from 1e-160 to 1e100");

  const MatrixXd longley = support::read_matrix(support::data_file("longley.csv"));
  check_fit(bl::with_intercept(bl::Linear<double>(6)), {longley.rightCols(6), longley.col(0), VectorXd::Ones(16)},
            "Longley");

  expect(bl::all_reduce(Statistics(3), MPI_COMM_WORLD).count() == 0, "no rows anywhere");
}

void points() {
  Observations data = Seeded(4).observations(90, 3);
  data.x.array() += 1e9;
  Statistics batch(3);
  batch.add_points(data.x, data.weights);
  const auto expected = bl::estimate_multivariate_normal(batch, bl::Estimator::unbiased);
  for (int idle = 0; idle < ranks; ++idle) {
    const auto local = [&] {
      const Observations own = share_of(data, idle);
      Statistics sums(3);
      if (rank >= idle) sums.add_points(own.x, own.weights);
      return sums;
    };
    const auto actual =
        bl::estimate_multivariate_normal(bl::all_reduce(local, MPI_COMM_WORLD), bl::Estimator::unbiased);
    expect_shared(actual.mean(), expected.mean(), "the mean of points");
    expect_shared(actual.covariance(), expected.covariance(), "the covariance of points");
  }
}

void bad_data() {
  const bl::MleRegression model(bl::Polynomial<double>(2));
  Observations data = Seeded(5).observations(20, 1);
  const VectorXd short_y = data.y.head(is_last() ? 19 : 20);
  expect_refused<std::invalid_argument>([&] { return bl::all_reduce(model, data.x, short_y, MPI_COMM_WORLD); },
                                        "y has 19 rows");
  if (is_last()) data.x(0, 0) = std::nan("");
  expect_refused<std::domain_error>([&] { return bl::all_reduce(model, data.x, data.y, MPI_COMM_WORLD); }, "is nan");
  data.weights(0) = 0;
  expect(bl::all_reduce(model, data.x, data.y, data.weights, MPI_COMM_WORLD).count() == 19 * ranks, "weight 0");

  const auto throwing = [](auto error) {
    return bl::all_reduce([&] { return is_last() ? throw error : Statistics(2); }, MPI_COMM_WORLD);
  };
  expect_refused<std::runtime_error>([&] { return throwing(std::out_of_range("no such file")); }, "no such file");
  expect_refused<std::runtime_error>([&] { return throwing(7); }, "not a std::exception");
}

void disagreements() {
  const Observations data = Seeded(6).observations(20, 3);
  const MatrixXd x = data.x.col(0);
  const auto refused = [](const Statistics& others, const Statistics& last, const std::string& cause) {
    expect_refused<std::invalid_argument>([&] { return bl::all_reduce(is_last() ? last : others, MPI_COMM_WORLD); },
                                          cause);
  };
  Statistics rows(3);
  rows.add(data.x, data.y);
  Statistics cloud(3);
  cloud.add_points(data.x);
  refused(rows, Statistics(4), "it has 4 features but rank 0 has 3");
  refused(rows, cloud, "it has points but rank 0 has rows with targets");
  refused(bl::MleRegression(bl::Polynomial<double>(2)).statistics(x, data.y),
          bl::MleRegression(bl::MultivariatePolynomial<double>(2, 1)).statistics(MatrixXd(data.x.leftCols(2)), data.y),
          "its basis is not rank 0's");
  expect_refused<std::invalid_argument>(
      [&] {
        return is_last() ? bl::all_reduce(bl::Statistics<float>(3), MPI_COMM_WORLD).count()
                         : bl::all_reduce(rows, MPI_COMM_WORLD).count();
      },
      "its scalar type");

  const bl::MleRegression model(bl::Chebyshev<double>(-9, is_last() ? 9.001 : 9, 3));
  expect_refused<std::invalid_argument>([&] { return bl::all_reduce(model, x, data.y, MPI_COMM_WORLD); },
                                        "at the same input feature 1 is");
}

/// Halves of the job reduce apart, while a receive of the caller's that matches anything stays open.
void communicators() {
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
  int letter = 0;
  int own_rank = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(&letter, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, half, &request);
  Statistics one(1);
  one.add_points(VectorXd::Ones(1));
  const int members = (ranks + 1 - rank % 2) / 2;
  expect(bl::all_reduce(one, half).count() == members, "a part of the job");
  MPI_Comm_rank(half, &own_rank);
  MPI_Send(&ranks, 1, MPI_INT, own_rank, 0, half);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  expect(letter == ranks, "the caller's own message");
  MPI_Comm_free(&half);
}

template <class Error>
void expect_unusable(MPI_Comm communicator, const std::string& cause) {
  try {
    (void)bl::all_reduce(Statistics(1), communicator);
    expect(false, "nothing was thrown for: " + cause);
  } catch (const Error& error) {
    expect(std::string(error.what()).find(cause) != std::string::npos, error.what());
  }
}

}  // namespace

int main(int argc, char** argv) {
  expect_unusable<std::runtime_error>(MPI_COMM_WORLD, "MPI_Init");
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  expect(argc == 2 && ranks == std::atoi(argv[1]), "the launcher started one job of the size asked for");
  expect_unusable<std::invalid_argument>(MPI_COMM_NULL, "MPI_COMM_NULL");
  // The errors come first: the communicator must be as good as new after them.
  bad_data();
  if (ranks > 1) disagreements();
  fits();
  points();
  communicators();
  MPI_Finalize();
  return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
