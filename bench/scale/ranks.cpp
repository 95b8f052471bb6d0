// All the ranks, each with its share of the rows, against one rank with them all. Fails if the fits differ.
#include <algorithm>
#include <bayeslin/interop/mpi.hpp>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <thread>

#include "../support/problems.hpp"

namespace {

using namespace bench;

/// A barrier that sleeps, since one that spins would slow the rank still at work.
void rest() {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  for (int done = 0; done == 0; std::this_thread::sleep_for(std::chrono::milliseconds(1)))
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  MPI_Barrier(MPI_COMM_WORLD);
}

template <class Work>
void keep_best(double& best, const Work& work) {
  const double start = MPI_Wtime();
  work();
  best = std::min(best, MPI_Wtime() - start);
}

bool compare(Size size, int rank, int ranks) {
  const Regression problem(size);
  const auto model = problem.model();
  const Index first = size.rows * rank / ranks;
  const Index count = size.rows * (rank + 1) / ranks - first;
  const MatrixXd x = problem.x.middleRows(first, count);
  const VectorXd y = problem.y.segment(first, count);

  bl::Statistics<double> alone(size.columns);
  bl::Statistics<double> shared(size.columns);
  double one = std::numeric_limits<double>::infinity();
  double all = one;
  for (int round = 0; round < 10; ++round) {
    if (rank == 0) keep_best(one, [&] { alone = model.statistics(problem.x, problem.y); });
    rest();
    keep_best(all, [&] {
      shared = bl::all_reduce(model, x, y, MPI_COMM_WORLD);
      MPI_Barrier(MPI_COMM_WORLD);
    });
  }
  if (rank != 0) return true;
  std::printf("%10td x %-9td %9.4g %10.4g %6.2fx\n", size.rows, size.columns, 1e3 * all, 1e3 * one, one / all);
  return model.fit(shared).coefficients().isApprox(model.fit(alone).coefficients(), 1e-14);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (rank == 0) std::printf("%-22s %3d ranks %18s\n", "statistics, in ms", ranks, "1 rank");
  bool agree = true;
  for (const Size size : {Size{200'000, 64}, Size{20'000, 512}}) agree = compare(size, rank, ranks) && agree;
  if (!agree) std::fprintf(stderr, "bench: the fit on all the ranks differs from the fit on one\n");
  MPI_Finalize();
  return agree ? EXIT_SUCCESS : EXIT_FAILURE;
}
