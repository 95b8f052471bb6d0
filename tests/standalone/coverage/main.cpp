// How often 95% intervals hold the truth, and how often `diagnose` raises a false alarm, on seeded data.
// Usage: coverage RUNS. It fails if a figure misses its aim by more than chance explains.
#include <cstdio>
#include <cstdlib>

#include "standalone/coverage/groups.hpp"
#include "standalone/coverage/noises.hpp"
#include "standalone/coverage/readings.hpp"
#include "standalone/coverage/spreads.hpp"
#include "standalone/coverage/white.hpp"

int main(int argc, char** argv) {
  using namespace ::coverage;  // NOLINT(google-build-using-namespace)
  runs = argc == 2 ? std::atoi(argv[1]) : 0;
  if (runs < 1) {
    std::fprintf(stderr, "usage: %s RUNS\n", argv[0]);
    return 2;
  }
  study_slopes();
  study_spline();
  study_false_alarms();
  study_noise();
  study_co2();
  std::printf("\n| awkward data | new observations | the effect or slopes |\n|---|--:|--:|\n");
  study_few();
  for (const Index groups : {4, 6}) study_arms(groups);
  study_gains();
  study_shown_slope(2, 0);
  study_shown_slope(2, 10);
  study_shown_slope(3, 2);
  study_own_curves(4, 6);
  study_levels();
  study_pairs();
  study_spreads();
  study_shapes();
  study_standards();
  study_blunders();
  study_sums();
  study_sales();
  study_readings();
  return passed ? 0 : 1;
}
