// Sweeps the posterior and the prediction over D and over N, beside OpenBLAS. A cliff shows as a line whose time for a
// unit of work stands out from its neighbours'. Draws the speed-up against D in the PNG file named.
#include <algorithm>
#include <cstdio>
#include <stdexcept>

#include "../examples/support/plot.hpp"
#include "peers/peers.hpp"
#include "support/contest.hpp"

namespace bench {
namespace {

/// In seconds.
struct Result {
  double ours;
  double openblas;
};

Result measure(const std::string& name, Size size) {
  const auto& jobs = Job::all();
  const auto job = std::find_if(jobs.begin(), jobs.end(), [&](const Job* each) { return each->name == name; });
  if (job == jobs.end()) throw std::runtime_error("there is no job '" + name + "'");
  const auto times = (*job)->run(size, {2, 0.1, "OpenBLAS"});
  Result result{times.at(0).seconds, times.at(1).seconds};
  for (std::size_t k = 2; k < times.size(); ++k) result.openblas = std::min(result.openblas, times[k].seconds);
  return result;
}

/// Prints a line for each size, and returns the speed-ups: a row a size, and a column a job.
MatrixXd sweep(const char* title, const std::vector<Size>& sizes) {
  const char* const jobs[] = {"posterior", "prediction"};
  std::printf("\n%-20s", title);
  for (const char* job : jobs) std::printf(" | %10s %9s %8s %8s", job, "OpenBLAS", "speed-up", "10x rows");
  std::printf("\n");
  MatrixXd speed_ups(sizes.size(), 2);
  Size last{0, 0};
  double last_seconds[2] = {};
  Index line = 0;
  for (const Size size : sizes) {
    std::printf("%10td x %-7td", size.rows, size.columns);
    const double unit = 1e12 / static_cast<double>(size.rows * size.columns * size.columns);
    for (Index k = 0; k < 2; ++k) {
      const auto [ours, openblas] = measure(jobs[k], size);
      speed_ups(line, k) = openblas / ours;
      std::printf(" | %10.1f %9.1f %7.2fx", ours * unit, openblas * unit, openblas / ours);
      if (size.columns == last.columns && size.rows == 10 * last.rows) {
        std::printf(" %7.1fx", ours / last_seconds[k]);
      } else {
        std::printf(" %8s", "");
      }
      last_seconds[k] = ours;
    }
    std::printf("\n");
    std::fflush(stdout);
    last = size;
    ++line;
  }
  return speed_ups;
}

/// X has four million entries, until that would leave fewer than two rows a column.
std::vector<Size> widths() {
  std::vector<Index> columns{1, 2, 3, 4, 5};
  for (Index power = 8; power <= 1024; power *= 2) columns.insert(columns.end(), {power - 1, power, power + 1});
  columns.push_back(2000);
  std::vector<Size> sizes;
  for (const Index d : columns) sizes.push_back({std::max(4'000'000 / std::max<Index>(d, 4), 2 * d) | 1, d});
  return sizes;
}

std::vector<Size> lengths() {
  std::vector<Size> sizes;
  for (Index n = 10; n <= 10'000'000; n *= 10) sizes.push_back({n, 8});
  return sizes;
}

/// Columns that lie a power of two apart compete for the same sets of a cache.
std::vector<Size> strides() {
  std::vector<Size> sizes;
  for (const Size size : {Size{512, 64}, Size{4096, 256}, Size{65'536, 64}, Size{262'144, 16}}) {
    for (const Index step : {-1, 0, 1}) sizes.push_back({size.rows + step, size.columns});
  }
  return sizes;
}

void draw(const std::string& path, const std::vector<Size>& sizes, const MatrixXd& speed_ups) {
  const VectorXd d = VectorXd::NullaryExpr(
      speed_ups.rows(), [&](Index i) { return static_cast<double>(sizes[static_cast<std::size_t>(i)].columns); });
  support::Plot plot("Speed-up over OpenBLAS, on one thread", "features, D", "times faster");
  plot.log_x().x_range(1, d.maxCoeff()).y_range(0, 1.1 * std::max(1.0, speed_ups.maxCoeff()));
  plot.dashed(d, VectorXd::Ones(d.size()), "OpenBLAS", support::grey);
  plot.line(d, speed_ups.col(0), "posterior", support::blue).points(d, speed_ups.col(0), "", support::blue);
  plot.line(d, speed_ups.col(1), "predictive mean and variance", support::vermilion);
  plot.points(d, speed_ups.col(1), "", support::vermilion);
  if (support::save(path, {plot})) std::printf("\nThe plot is %s\n", path.c_str());
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  using namespace bench;
  try {
    if (argc != 2) throw std::runtime_error("give the path of the PNG file to draw");
    peers::use_one_thread();
    print_setting();
    std::printf("Best times in picoseconds for each unit of N D^2, on one thread.\n");
    std::printf("\"10x rows\" is our time over that of the line above, and should be at most 11.\n");
    const MatrixXd speed_ups = sweep("columns", widths());
    sweep("rows", lengths());
    sweep("strides", strides());
    draw(argv[1], widths(), speed_ups);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "bench: %s\n", error.what());
    return 1;
  }
}
