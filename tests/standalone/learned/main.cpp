// Puts seeded random problems to the models that learn, and counts the outcomes.
// Usage: learned FIRST_SEED COUNT
#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <vector>

#include "trial.hpp"

namespace learned {
namespace {

struct Family {
  const char* name;
  Verdict (*trial)(Draws&, bool);
  unsigned turns;  // Of each round of seeds. The slower ones have fewer.
  int within = 0;
  int refused = 0;
  int wrong = 0;
  bool can_fail = false;
  double worst = 0;

  void run(unsigned long long seed) {
    Draws draws(seed);
    Verdict verdict;
    try {
      verdict = trial(draws, false);
    } catch (const std::exception& error) {
      draws.text << ": " << error.what();
      verdict.share = 1e300;
    }
    ++(verdict.share > 1 ? wrong : verdict.refused ? refused : within);
    worst = std::max(worst, verdict.share);
    if (verdict.share > 1)
      std::printf("seed %llu, %.2g of the bound: %s%s\n", seed, verdict.share, name, draws.text.str().c_str());
    if (can_fail || verdict.refused || verdict.share > 1) return;
    Draws again(seed);
    can_fail = trial(again, true).share > 1;
  }
};

}  // namespace
}  // namespace learned

int main(int argc, char** argv) {
  using namespace learned;
  constexpr unsigned long long full_run = 500;  // A shorter one, as to repeat a seed, may well miss a family.
  const unsigned long long count = argc == 3 ? std::strtoull(argv[2], nullptr, 10) : 0;
  if (count == 0) {
    std::fprintf(stderr, "usage: %s FIRST_SEED COUNT\n", argv[0]);
    return 2;
  }
  std::array families{Family{"one scale", average_one_scale, 8},    Family{"two scales", average_two_scales, 1},
                      Family{"coordinates", change_coordinates, 8}, Family{"routes", take_other_routes, 3},
                      Family{"serial", learn_serial_noise, 1},      Family{"grouped", learn_grouped_noise, 2},
                      Family{"varying", learn_varying_noise, 1},    Family{"Student", learn_student_noise, 1},
                      Family{"formulas", fit_a_formula, 6}};
  std::vector<Family*> round;
  for (Family& family : families) round.insert(round.end(), family.turns, &family);
  const unsigned long long first = std::strtoull(argv[1], nullptr, 10);
  for (unsigned long long seed = first; seed < first + count; ++seed) round[seed % round.size()]->run(seed);

  std::printf("%s learned problems from seed %s:\n  %-12s   within  refused    wrong  largest share of the bound\n",
              argv[2], argv[1], "");
  bool passed = true;
  for (const Family& family : families) {
    const bool tested = count < full_run || (family.can_fail && family.within > family.refused);
    std::printf("  %-12s %8d %8d %8d  %.2g%s\n", family.name, family.within, family.refused, family.wrong, family.worst,
                tested ? "" : "; too few were answered, or a planted error was never noticed");
    passed = passed && tested && family.wrong == 0;
  }
  return passed ? 0 : 1;
}
