#include "contest.hpp"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <bayeslin/core/cpu_path.hpp>
#include <chrono>
#include <cstdio>
#include <limits>
#include <sstream>
#include <stdexcept>

#include "../peers/peers.hpp"

namespace bench {
namespace {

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

}  // namespace

void Contest::run(const Entrant& ours, std::vector<Entrant> peers, double tolerance) {
  const auto left_out = [this](const Entrant& peer) { return peer.name.rfind(rules_.peer_prefix, 0) != 0; };
  peers.erase(std::remove_if(peers.begin(), peers.end(), left_out), peers.end());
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
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(rules_.seconds);
  for (int round = 0; round < rules_.fewest_rounds || std::chrono::steady_clock::now() < deadline; ++round) {
    benchmark::RunSpecifiedBenchmarks(&reporter);
  }
  benchmark::ClearRegisteredBenchmarks();
}

std::string Job::label(Size size) const {
  return name + ' ' + std::to_string(size.rows) + 'x' + std::to_string(size.columns);
}

std::vector<Contest::Time> Job::run(Size size, const Rules& rules) const {
  Contest contest(size, rules);
  try {
    body(contest);
  } catch (const std::exception& error) {
    throw std::runtime_error(label(size) + ": " + error.what());
  }
  return contest.times();
}

void print_setting() {
  std::printf("bayeslin: %s path, on Eigen %s, compiler %s\n", bayeslin::cpu_path(), peers::eigen_version(),
              __VERSION__);
  std::printf("peers:    Eigen %s at %s; %s, on its %s kernels\n", peers::eigen_version(), peers::eigen_flags(),
              peers::openblas_version(), peers::openblas_kernels());
}

}  // namespace bench
