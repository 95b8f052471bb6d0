// Holds seeded random problems to the promise of docs/accuracy.md.
// Usage: sweep FIRST_SEED COUNT
#include <algorithm>
#include <bayeslin/detail/kernels/dispatch.hpp>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <map>

#include "sweep.hpp"

namespace sweep {
namespace {

constexpr Real u = 1e-15L;
constexpr Real wide_error = 1e-29L;
constexpr Real rank_limit = 1e24L;
constexpr Index large_batch = 4096;
constexpr Real least = std::numeric_limits<double>::min();
constexpr Real most = std::numeric_limits<double>::max();

bool says(const Answer& answer, const char* words) { return answer.refusal.find(words) != std::string::npos; }

/// Whether a result, which may be off by `bound`, is no normal double.
bool out_of_range(Real value, Real bound = 0) {
  const Real size = std::abs(value) + bound;
  return size > most || (size != 0 && std::abs(value) < least + std::min(bound, 1e3L * least));
}

struct Tally {
  std::map<std::string, int> counts;
  std::map<std::string, std::pair<Real, std::uint64_t>> worst;  // The share of its bound that an error took, and where.
};

class Trial {
 public:
  Trial(std::uint64_t seed, Tally& tally) : seed_(seed), tally_(tally) {}

  /// False if the promise is broken.
  bool run() {
    if (!got_.coefficients.refusal.empty()) {
      judge_refused_fit();
    } else if (t_.kappa > 2 * rank_limit) {
      fail("accepted past the rank limit");
    } else {
      judge_fit();
    }
    ++tally_.counts[failed_ ? "wrong" : outcome_];
    if (got_.plain_sums) ++tally_.counts[p_.size < 130 ? "(plain sums)" : "(plain sums, 130+ features)"];
    return !failed_;
  }

 private:
  void fail(const std::string& cause) {
    failed_ = true;
    std::printf("seed %llu: %s\n  %s, kappa %.2Lg\n", static_cast<unsigned long long>(seed_), cause.c_str(),
                p_.description.c_str(), t_.kappa);
  }

  void judge_refused_fit() {
    const Answer& answer = got_.coefficients;
    const auto tiny = [](Real value) { return value != 0 && std::abs(value) < 2e-289L; };
    const auto unusable = [&](Real peak) { return tiny(peak) || peak > 1e307L; };
    const auto any_out = [](const Reals& v) {
      return std::any_of(v.begin(), v.end(), [](Real c) { return out_of_range(c); });
    };
    bool justified = std::any_of(t_.feature_peaks.begin(), t_.feature_peaks.end(), unusable);
    outcome_ = "refused: range";
    if (says(answer, "rescale") || says(answer, "not finite")) {
      justified = justified || t_.kappa > rank_limit || any_out(t_.coefficients) || any_out(t_.working_coefficients) ||
                  (p_.basis == Basis::polynomial &&
                   std::any_of(t_.working_coefficients.begin(), t_.working_coefficients.end(), tiny));
    } else if (!justified) {
      outcome_ = "refused: rank";
      justified = t_.kappa > rank_limit / 2 && (p_.prior == Prior::none || ask_oracle(p_, 0).kappa > rank_limit / 2);
    }
    if (!justified) fail(answer.refusal);
  }

  /// @param excused whether something else that the result needs is out of range.
  void judge(const char* name, const Answer& answer, const Reals& truth, const Reals& bounds, bool excused = false) {
    if (!answer.refusal.empty()) {
      for (Index i = 0; i < truth.size(); ++i) excused = excused || out_of_range(truth(i), bounds(i));
      if (!excused || !says(answer, "rescale")) fail(answer.refusal);
      outcome_ = "within, but a result refused: range";
      return;
    }
    if (answer.values.size() != truth.size()) return fail(std::string(name) + " have the wrong size");
    Real share = 0;
    for (Index i = 0; i < truth.size(); ++i) {
      const Real part = std::abs(answer.values(i) - truth(i)) / (bounds(i) + u * std::abs(truth(i)) + least);
      share = std::isnan(part) ? std::numeric_limits<Real>::infinity() : std::max(share, part);
    }
    tally_.worst[name] = std::max(tally_.worst[name], {share, seed_});
    if (share > 1) fail(std::string(name) + ": the error is 10^" + std::to_string(std::log10(share)) + " bounds");
  }

  /// The promise. `judge` adds u times the result to each bound.
  void judge_fit() {
    const Real eta = p_.x.rows() >= large_batch && p_.chunk_ends.empty() ? 1e-11L : 1e-17L;
    const bool moved = p_.basis == Basis::polynomial && p_.chunk_ends.size() > 1;
    const Real epsilon = wide_error * (moved ? std::pow(Real{9}, p_.size - 1) : 1);
    const Real d = epsilon * t_.kappa + eta;
    const Real r = epsilon * t_.total + eta * t_.misfit;
    const auto one = [](Real value) -> Reals { return Reals::Constant(1, value); };

    judge("coefficients", got_.coefficients, t_.coefficients, (d * r * t_.inverse_diagonal).cwiseSqrt());

    const Index queries = t_.means.size();
    Reals mean_bounds(queries);
    Reals rounding(queries);
    bool far_query = false;
    for (Index i = 0; i < queries; ++i) {
      const Reals& reach = t_.reaches[static_cast<std::size_t>(i)];
      mean_bounds(i) = std::sqrt(d * r * t_.leverages(i)) + u * (reach.dot(t_.working_coefficients.cwiseAbs()) +
                                                                 std::sqrt(Real(p_.size)) * std::abs(t_.means(i)));
      rounding(i) = u * reach.dot(t_.working_inverse_diagonal.cwiseSqrt()) * std::sqrt(t_.leverages(i));
      far_query = far_query || reach.maxCoeff() > most;
    }
    judge("predictive means", got_.means, t_.means, mean_bounds, far_query);

    Real s2 = p_.noise_variance;
    Real s2_bound = 0;
    if (p_.prior == Prior::none) {
      judge("residual sum", got_.residual_sum, one(t_.misfit), one(r));
      const Real dof = t_.count - static_cast<Real>(p_.size);
      if (dof == 0) {
        if (!says(got_.standard_errors, "no degrees of freedom")) fail("an interpolation has standard errors");
        return;
      }
      s2 = t_.misfit / dof;
      s2_bound = r / dof;
    } else {
      const Real terms = t_.count + static_cast<Real>(p_.size) + t_.log_weight_size;
      judge("log evidence", got_.log_evidence, one(t_.log_evidence), one(d + r / s2 + u * terms));
    }

    const Real slack = d * s2 + s2_bound;
    const Real root_slack = std::sqrt(slack) * std::min(Real{1}, std::sqrt(slack / s2));
    const Reals roots = t_.inverse_diagonal.cwiseSqrt();
    judge("standard errors", got_.standard_errors, std::sqrt(s2) * roots, root_slack * roots);
    const Reals variances = s2 * t_.leverages;
    const Reals bounds = slack * t_.leverages + s2 * rounding;
    judge("predictive variances", got_.variances, variances.replicate(2, 1), bounds.replicate(2, 1),
          far_query || out_of_range(s2, s2_bound));
  }

  std::uint64_t seed_;
  Tally& tally_;
  Problem p_ = make_problem(seed_);
  Answers got_ = ask_library(p_);
  Truth t_ = ask_oracle(p_, got_.origin);
  const char* outcome_ = "within";
  bool failed_ = false;
};

}  // namespace
}  // namespace sweep

int main(int argc, char** argv) {
  constexpr int skipped = 77;
  const std::uint64_t count = argc == 3 ? std::strtoull(argv[2], nullptr, 10) : 0;
  if (count == 0) {
    std::fprintf(stderr, "usage: %s FIRST_SEED COUNT\n", argv[0]);
    return 2;
  }
  const char* wanted = std::getenv("BAYESLIN_CPU_PATH");
  if (wanted != nullptr && *wanted != '\0' && std::strcmp(wanted, bayeslin::cpu_path()) != 0) {
    std::printf("Skipped: this CPU has no %s path.\n", wanted);
    return skipped;
  }

  const std::uint64_t first = std::strtoull(argv[1], nullptr, 10);
  sweep::Tally tally;
  tally.counts["wrong"] = 0;
  bool kept = true;
  for (std::uint64_t k = 0; k < count; ++k) kept = sweep::Trial(first + k, tally).run() && kept;

  std::printf("%s problems from seed %s on the %s path:\n", argv[2], argv[1], bayeslin::cpu_path());
  for (const auto& [outcome, times] : tally.counts) std::printf("  %6d %s\n", times, outcome.c_str());
  std::printf("The largest error, as a share of its bound:\n");
  for (const auto& [name, worst] : tally.worst)
    std::printf("  %6.2Lg %s (seed %llu)\n", worst.first, name.c_str(), static_cast<unsigned long long>(worst.second));
  return kept ? 0 : 1;
}
