// One fit of data that are spread over the ranks of an MPI job. Only sums travel, a few kilobytes however many rows
// there are, and every rank ends with the same fit. Build with mpicxx, and run with `mpirun -n 3 mpi_fit`.
#include <bayeslin/bayeslin.hpp>
#include <bayeslin/interop/mpi.hpp>
#include <cmath>
#include <cstdio>
#include <random>
#include <string>
#include <vector>

#include "../support/plot.hpp"

namespace bl = bayeslin;
using Eigen::VectorXd;

VectorXd truth(const VectorXd& x) { return (2 * std::acos(-1.0) * x.array()).sin(); }

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0, ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  // Each rank has its own stretch of the curve, and never sees the others' rows.
  std::mt19937_64 rng(10 + rank);
  const bl::StdDev noise{0.3};
  const VectorXd x = VectorXd::LinSpaced(300, rank, rank + 1) / ranks;
  const VectorXd y = truth(x) + bl::Normal<double>(0.0, noise).sample(rng, x.size());

  const bl::BayesianRegression model(bl::Legendre<double>(0, 1, 7), bl::Prior<double>::isotropic(bl::StdDev{1.0}),
                                     noise);
  const auto together = model.fit(bl::all_reduce(model, x, y, MPI_COMM_WORLD));
  MPI_Finalize();
  if (rank != 0) return 0;

  const VectorXd grid = VectorXd::LinSpaced(200, 0, 1);
  std::vector<support::Plot> plots;
  const auto show = [&](const std::string& name, const auto& fit) {
    const auto p = fit.predict(grid);
    const auto interval = p.mean_interval(0.95);
    std::printf("%-14s %5.0f rows, rms error of the curve %.3f\n", name.c_str(), fit.count(),
                (p.mean() - truth(grid)).norm() / std::sqrt(grid.size()));
    support::Plot& plot = plots.emplace_back(name, "x", "y").y_range(-3, 3);
    plot.band(grid, interval.lower, interval.upper, "95% interval of the curve", support::sky);
    plot.dots(x, y, "rank 0's rows", support::grey).line(grid, p.mean(), "mean", support::blue);
    plot.dashed(grid, truth(grid), "sin(2πx)", support::vermilion);
  };
  show("Rank 0 alone", model.fit(x, y));
  show("All " + std::to_string(ranks) + " ranks", together);
  support::save("mpi_fit.png", plots, 2);
  return 0;
}
