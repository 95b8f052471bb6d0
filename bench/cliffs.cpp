// Sweeps the posterior and the prediction over D and over N, beside OpenBLAS. A cliff shows as a line whose time for a
// unit of work stands out from its neighbours'. Draws a map of the speed-up in the PNG file named.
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

Result measure(const std::string& name, Size size, const char* only = "OpenBLAS") {
  const auto& jobs = Job::all();
  const auto job = std::find_if(jobs.begin(), jobs.end(), [&](const Job* each) { return each->name == name; });
  if (job == jobs.end()) throw std::runtime_error("there is no job '" + name + "'");
  const auto times = (*job)->run(size, {2, 0.1, only});
  Result result{times.at(0).seconds, times.at(1).seconds};
  for (std::size_t k = 2; k < times.size(); ++k) result.openblas = std::min(result.openblas, times[k].seconds);
  return result;
}

/// Prints a line for each size.
void sweep(const char* title, const std::vector<Size>& sizes) {
  const char* const jobs[] = {"posterior", "prediction"};
  std::printf("\n%-20s", title);
  for (const char* job : jobs) std::printf(" | %10s %9s %8s %8s", job, "OpenBLAS", "speed-up", "10x rows");
  std::printf("\n");
  Size last{0, 0};
  double last_seconds[2] = {};
  for (const Size size : sizes) {
    std::printf("%10td x %-7td", size.rows, size.columns);
    const double unit = 1e12 / static_cast<double>(size.rows * size.columns * size.columns);
    for (Index k = 0; k < 2; ++k) {
      const auto [ours, openblas] = measure(jobs[k], size);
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
  }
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

/// The posterior against the faster of Eigen and OpenBLAS.
void draw_map(const std::string& path) {
  support::Plot plot("Times faster than the normal equations", "rows, N", "features, D");
  plot.log_x().log_y().x_range(9, 7e5).y_range(2, 2048);
  for (const Index rows : {20, 100, 500, 2500, 12'500, 62'500, 312'500}) {
    for (const Index columns : {4, 16, 64, 256, 1024}) {
      if (rows * columns > 25'000'000) continue;
      const auto [ours, theirs] = measure(rows > 2 * columns ? "everyday Regression" : "everyday", {rows, columns}, "");
      const double ratio = theirs / ours;
      const auto n = static_cast<double>(rows);
      const auto d = static_cast<double>(columns);
      const bool level = ratio >= 0.9 && ratio < 1.1;
      plot.band(Eigen::Vector2d(n / 2.2, n * 2.2), Eigen::Vector2d::Constant(d / 1.95),
                Eigen::Vector2d::Constant(d * 1.95),
                level       ? "level"
                : ratio > 1 ? "faster"
                            : "slower",
                level       ? support::grey
                : ratio > 1 ? support::sky
                            : support::orange);
      plot.text(n, d, support::detail::format("%.2f", ratio));
      std::printf("%10td x %-7td %6.2fx\n", rows, columns, ratio);
    }
  }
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
    draw_map(argv[1]);
    std::printf("Best times in picoseconds for each unit of N D^2, on one thread.\n");
    std::printf("\"10x rows\" is our time over that of the line above, and should be at most 11.\n");
    sweep("columns", widths());
    sweep("rows", lengths());
    sweep("strides", strides());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "bench: %s\n", error.what());
    return 1;
  }
}
