// The most that one core can do, on the widest vectors that this file is built for.
#include <algorithm>
#include <chrono>
#include <vector>

#include "peers.hpp"

namespace peers {
namespace {

#if defined(__AVX512F__)
constexpr int lanes = 8;
#elif defined(__AVX__)
constexpr int lanes = 4;
#else
constexpr int lanes = 2;
#endif
using Wide = double __attribute__((vector_size(lanes * sizeof(double))));

/// Read and written so that the compiler can neither foresee the work nor drop it.
volatile double opaque = 0.5;

template <int Count>
void keep(const Wide (&values)[Count]) {
  Wide total{};
#pragma GCC unroll 16
  for (int k = 0; k < Count; ++k) total += values[k];
  for (int lane = 0; lane < lanes; ++lane) opaque = total[lane];
}

template <class Work>
double best_seconds(int rounds, Work work) {
  std::chrono::duration<double> best = std::chrono::hours(1);
  for (int round = 0; round < rounds; ++round) {
    const auto start = std::chrono::steady_clock::now();
    work();
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
  }
  return best.count();
}

/// Reads `data` as so many columns side by side. Several keep more cache lines in flight than one does.
template <int Streams>
double seconds_to_read(const std::vector<Wide>& data) {
  const std::size_t length = data.size() / Streams;
  return best_seconds(4, [&] {
    Wide totals[Streams] = {};
    for (std::size_t i = 0; i < length; ++i) {
#pragma GCC unroll 16
      for (int k = 0; k < Streams; ++k) totals[k] += data[k * length + i];
    }
    keep(totals);
  });
}

}  // namespace

double peak_flops() {
  constexpr int chains = 12;  // Enough to hide the latency of a multiply-add, and few enough for 16 registers.
  constexpr int steps = 1'000'000;
  const double seconds = best_seconds(50, [] {
    opaque = 0.5;
    const Wide half = Wide{} + opaque;
    Wide values[chains];
#pragma GCC unroll 16
    for (int k = 0; k < chains; ++k) values[k] = Wide{} + opaque;
    for (int step = 0; step < steps; ++step) {
#pragma GCC unroll 16
      for (int k = 0; k < chains; ++k) values[k] = values[k] * half + half;
    }
    keep(values);
  });
  return 2.0 * lanes * chains * steps / seconds;
}

double peak_bandwidth() {
  constexpr std::size_t bytes = 400'000'000;  // Well beyond the caches.
  const std::vector<Wide> data(bytes / sizeof(Wide), Wide{} + opaque);
  return bytes / std::min({seconds_to_read<1>(data), seconds_to_read<4>(data), seconds_to_read<10>(data)});
}

}  // namespace peers
