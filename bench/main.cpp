// Runs the jobs whose "name ROWSxCOLUMNS" matches the regular expression given, and prints a table of ratios.
#include <benchmark/benchmark.h>
#include <regex.h>

#include <algorithm>
#include <bayeslin/bayeslin.hpp>
#include <chrono>
#include <cstdio>
#include <limits>
#include <sstream>
#include <stdexcept>

#include "peers/peers.hpp"
#include "support/contest.hpp"

namespace bench {
namespace {

// Every contest has the fewest rounds; it has more while its time lasts.
constexpr int fewest_rounds = 3;
constexpr std::chrono::milliseconds time_a_contest{1200};
constexpr double shortest_timing_seconds = 0.005;

/// Keeps the best time of each registered benchmark, and prints nothing.
class BestTimes : public benchmark::BenchmarkReporter {
 public:
  explicit BestTimes(std::vector<Contest::Time>& times) : times_(times) {}

  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      double& best = times_.at(static_cast<std::size_t>(run.family_index)).seconds;
      best = std::min(best, run.real_accumulated_time / static_cast<double>(run.iterations));
    }
  }

 private:
  std::vector<Contest::Time>& times_;
};

/// Runs everything once, which also warms the caches and maps the outputs.
void check_agreement(const Entrant& ours, const std::vector<Entrant>& peers, double tolerance) {
  ours.work();
  const VectorXd expected = ours.answer();
  for (const Entrant& peer : peers) {
    peer.work();
    const VectorXd actual = peer.answer();
    if (actual.size() != expected.size()) throw std::runtime_error(peer.name + "'s answer has another size than ours");
    const double difference = (actual - expected).norm() / expected.norm();
    if (difference <= tolerance) continue;
    std::ostringstream message;
    message << peer.name << "'s answer differs from ours by " << difference << ", more than " << tolerance;
    throw std::runtime_error(message.str());
  }
}

void print_setting() {
  std::printf("bayeslin: %s path, compiler %s\n", bayeslin::cpu_path(), __VERSION__);
  std::printf("peers:    Eigen at -O3 -march=native; %s, on its %s kernels\n", peers::openblas_version(),
              peers::openblas_kernels());
  std::printf("Best times in ms, on one thread. A ratio is the peer's time over ours: above 1, ours is faster.\n");
}

void print_heading(const std::string& job, const std::vector<Contest::Time>& times) {
  std::printf("\n%-22s %9s", job.c_str(), times.front().name.c_str());
  for (auto peer = times.begin() + 1; peer != times.end(); ++peer) std::printf(" %18s", peer->name.c_str());
  std::printf(" %14s\n", "against best");
}

void print_row(Size size, const std::vector<Contest::Time>& times) {
  const double ours = times.front().seconds;
  double best = std::numeric_limits<double>::infinity();
  std::printf("%10td x %-9td %9.4g", size.rows, size.columns, 1e3 * ours);
  for (auto peer = times.begin() + 1; peer != times.end(); ++peer) {
    std::printf(" %10.4g %6.2fx", 1e3 * peer->seconds, peer->seconds / ours);
    best = std::min(best, peer->seconds);
  }
  std::printf(" %13.2fx\n", best / ours);
  std::fflush(stdout);
}

/// Returns whether any size of `job` matched.
bool run_job(const Job& job, const regex_t& filter) {
  bool matched = false;
  for (const Size size : job.sizes) {
    const std::string label = job.name + ' ' + std::to_string(size.rows) + 'x' + std::to_string(size.columns);
    if (regexec(&filter, label.c_str(), 0, nullptr, 0) != 0) continue;
    Contest contest(size);
    try {
      job.body(contest);
    } catch (const std::exception& error) {
      throw std::runtime_error(label + ": " + error.what());
    }
    if (!matched) print_heading(job.name, contest.times());
    print_row(size, contest.times());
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
  print_setting();
  bool matched = false;
  std::string names;
  for (const Job* job : Job::all()) {
    matched = run_job(*job, filter) || matched;
    names += "\n  " + job->name;
  }
  regfree(&filter);
  if (!matched) throw std::runtime_error("nothing matches '" + pattern + "'; the jobs are:" + names);
}

}  // namespace

void Contest::run(const Entrant& ours, const std::vector<Entrant>& peers, double tolerance) {
  check_agreement(ours, peers, tolerance);

  const auto enter = [this](const Entrant& entrant) {
    times_.push_back({entrant.name, std::numeric_limits<double>::infinity()});
    const auto loop = [&entrant](benchmark::State& state) {
      while (state.KeepRunning()) entrant.work();
    };
    benchmark::RegisterBenchmark(entrant.name.c_str(), loop)->MinTime(shortest_timing_seconds)->UseRealTime();
  };
  enter(ours);
  std::for_each(peers.begin(), peers.end(), enter);

  // Taking turns spreads a busy spell of the machine over all the entrants.
  BestTimes reporter(times_);
  const auto deadline = std::chrono::steady_clock::now() + time_a_contest;
  for (int round = 0; round < fewest_rounds || std::chrono::steady_clock::now() < deadline; ++round) {
    benchmark::RunSpecifiedBenchmarks(&reporter);
  }
  benchmark::ClearRegisteredBenchmarks();
}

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
