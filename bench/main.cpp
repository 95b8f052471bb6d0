// Runs the jobs whose "name ROWSxCOLUMNS" matches the regular expression given, and prints a table of ratios.
// BENCH_SECONDS sets how long each line is timed for.
#include <regex.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <stdexcept>

#include "peers/peers.hpp"
#include "support/contest.hpp"

namespace bench {
namespace {

/// No method can take less than one read of X, nor less than N D^2 flops at the peak rate.
class Limit {
 public:
  Limit() {
    std::printf("limit:    one core does %.1f Gflop/s and reads %.1f GB/s; a job needs N D^2 flops and one read of X\n",
                flops_ / 1e9, bandwidth_ / 1e9);
  }

  void print_share(Size size, double seconds) const {
    const auto entries = static_cast<double>(size.rows * size.columns);
    const double memory = entries * sizeof(double) / bandwidth_;
    const double arithmetic = entries * static_cast<double>(size.columns) / flops_;
    std::printf(" %5.0f%% %s", 100 * std::max(memory, arithmetic) / seconds, memory > arithmetic ? "memory" : "flops");
  }

 private:
  double flops_ = peers::peak_flops();
  double bandwidth_ = peers::peak_bandwidth();
};

void print_heading(const Job& job, const std::vector<Contest::Time>& times) {
  std::printf("\n%-22s %9s", job.name.c_str(), times.front().name.c_str());
  for (auto peer = times.begin() + 1; peer != times.end(); ++peer) std::printf(" %18s", peer->name.c_str());
  std::printf(" %14s%s\n", "against best", job.show == Job::share_of_limit ? "  of the limit" : "");
}

void print_row(Size size, const std::vector<Contest::Time>& times) {
  const double ours = times.front().seconds;
  double best = std::numeric_limits<double>::infinity();
  std::printf("%10td x %-9td %9.4g", size.rows, size.columns, 1e3 * ours);
  for (auto peer = times.begin() + 1; peer != times.end(); ++peer) {
    std::printf(" %10.4g %6.2fx", 1e3 * peer->seconds, peer->seconds / ours);
    best = std::min(best, peer->seconds);
  }
  std::printf(" %13.2fx", best / ours);
}

/// Returns whether any size of `job` matched.
bool run_job(const Job& job, const regex_t& filter, const Rules& rules, const Limit& limit) {
  bool matched = false;
  for (const Size size : job.sizes) {
    if (regexec(&filter, job.label(size).c_str(), 0, nullptr, 0) != 0) continue;
    const auto times = job.run(size, rules);
    if (!matched) print_heading(job, times);
    print_row(size, times);
    if (job.show == Job::share_of_limit) limit.print_share(size, times.front().seconds);
    std::printf("\n");
    std::fflush(stdout);
    matched = true;
  }
  return matched;
}

void run_jobs(const std::string& pattern) {
  regex_t filter;
  if (regcomp(&filter, pattern.c_str(), REG_EXTENDED | REG_NOSUB) != 0) {
    throw std::runtime_error("'" + pattern + "' is not a regular expression");
  }
  peers::use_one_thread();
  Rules rules;
  if (const char* seconds = std::getenv("BENCH_SECONDS")) rules.seconds = std::atof(seconds);
  print_setting();
  const Limit limit;
  std::printf("Best times in ms, on one thread. A ratio is the peer's time over ours: above 1, ours is faster.\n");
  bool matched = false;
  std::string names;
  for (const Job* job : Job::all()) {
    matched = run_job(*job, filter, rules, limit) || matched;
    names += "\n  " + job->name;
  }
  regfree(&filter);
  if (!matched) throw std::runtime_error("nothing matches '" + pattern + "'; the jobs are:" + names);
}

}  // namespace

}  // namespace bench

int main(int argc, char** argv) {
  try {
    if (argc > 2) throw std::runtime_error("give one filter at most, in quotes if it has spaces");
    bench::run_jobs(argc == 2 ? argv[1] : ".");
  } catch (const std::exception& error) {
    std::fprintf(stderr, "bench: %s\n", error.what());
    return 1;
  }
}
