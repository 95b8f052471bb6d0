// Puts seeded random problems to the library, and counts the outcomes.
// Usage: sweep FIRST_SEED COUNT
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <numeric>

#include "trial.hpp"

namespace sweep {
namespace {

/// The families take turns. The general one, which has the widest ranges, has a third of them.
Problem make_problem(std::uint64_t seed) {
  const std::uint64_t turn = seed % ((family_names.size() - 1) * 3 / 2);
  const Family family = turn < family_names.size() ? static_cast<Family>(turn) : Family::general;
  return family == Family::general ? make_general_problem(seed) : make_small_problem(family, seed);
}

/// Whether the judge would notice if the coefficients were wrong in their fourth digit.
bool notices_an_error(const Problem& problem, Answers answers) {
  answers.coefficients.values *= 1.0001;
  return judge(problem, answers).outcome == Outcome::wrong;
}

class Tally {
 public:
  void run(unsigned long long seed) {
    const Problem problem = make_problem(seed);
    const Answers answers = ask_library(problem);
    const Verdict verdict = judge(problem, answers);
    const auto family = static_cast<std::size_t>(problem.family);
    ++counts_[family][static_cast<std::size_t>(verdict.outcome)];
    if (verdict.outcome == Outcome::within && !can_fail_[family])
      can_fail_[family] = notices_an_error(problem, answers);
    for (const auto& [name, share] : verdict.shares) worst_[name] = std::max(worst_[name], {share, seed});
    for (const std::string& fault : verdict.faults) std::printf("seed %llu: %s\n", seed, fault.c_str());
    if (verdict.outcome != Outcome::wrong) return;
    std::printf("  %s: %s, kappa %.2Lg\n", family_names[family], problem.description.c_str(), verdict.kappa);
  }

  void print() const {
    std::printf("  %-12s", "");
    for (const char* name : outcome_names) std::printf(" %8s", name);
    for (std::size_t family = 0; family < counts_.size(); ++family) {
      std::printf("\n  %-12s", family_names[family]);
      for (const int count : counts_[family]) std::printf(" %8d", count);
    }
    std::printf("\nThe largest error, as a share of its bound:\n");
    for (const auto& [name, worst] : worst_)
      std::printf("  %6.2Lg %s (seed %llu)\n", worst.first, name.c_str(), worst.second);
  }

  [[nodiscard]] bool none_wrong() const {
    return std::all_of(counts_.begin(), counts_.end(), [](const Counts& row) { return of(row, Outcome::wrong) == 0; });
  }

  /// False, with a message, if the want of wrong answers in some family would prove little.
  [[nodiscard]] bool every_family_tested() const {
    bool every = true;
    for (std::size_t family = 0; family < counts_.size(); ++family) {
      const Counts& row = counts_[family];
      const bool answered = 3 * of(row, Outcome::within) > std::accumulate(row.begin(), row.end(), 0);
      if (answered && can_fail_[family]) continue;
      std::printf("In the family \"%s\", %s.\n", family_names[family],
                  answered ? "a planted error was never noticed" : "too few problems were answered within the bounds");
      every = false;
    }
    return every;
  }

 private:
  using Counts = std::array<int, outcome_names.size()>;
  static int of(const Counts& row, Outcome outcome) { return row[static_cast<std::size_t>(outcome)]; }

  std::array<Counts, family_names.size()> counts_{};
  std::array<bool, family_names.size()> can_fail_{};
  std::map<std::string, std::pair<Real, unsigned long long>> worst_;  // The largest share of a bound, and its seed.
};

}  // namespace
}  // namespace sweep

int main(int argc, char** argv) {
  constexpr int skipped = 77;
  constexpr std::uint64_t full_run = 600;  // A shorter one, as to repeat a seed, may well miss a family.
  const std::uint64_t count = argc == 3 ? std::strtoull(argv[2], nullptr, 10) : 0;
  if (count == 0) {
    std::fprintf(stderr, "usage: %s FIRST_SEED COUNT\n", argv[0]);
    return 2;
  }
  const char* wanted = std::getenv("BAYESLIN_CPU_PATH");
  if (wanted != nullptr && *wanted != '\0' && std::strcmp(wanted, sweep::cpu_path()) != 0) {
    std::printf("Skipped: this CPU has no %s path.\n", wanted);
    return skipped;
  }

  const std::uint64_t first = std::strtoull(argv[1], nullptr, 10);
  sweep::Tally tally;
  for (std::uint64_t k = 0; k < count; ++k) tally.run(first + k);

  std::printf("%s problems from seed %s on the %s path:\n", argv[2], argv[1], sweep::cpu_path());
  tally.print();
  const bool covered = count < full_run || tally.every_family_tested();
  return covered && tally.none_wrong() ? 0 : 1;
}
