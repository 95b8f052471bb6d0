// The probability of a separated box by randomised quasi-Monte Carlo, with fixed offsets so that it repeats.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <utility>

#include "bayeslin/detail/box/rectangle_mass.hpp"
#include "bayeslin/detail/box/separated_box.hpp"
#include "bayeslin/detail/kernels/random.hpp"

namespace bayeslin::detail {

/// Averages over the extensible lattice of Hickernell, Hong, L'Ecuyer and Lemieux (2000): point i is (1, a, a^2, ...)
/// times the binary fraction with the bits of i reversed, modulo 1. The first 2^m points are a lattice for every m.
/// Each replicate starts from its own random offset, and their spread gives the error.
class BoxSampler {
 public:
  static constexpr Index replicates = 16;

  explicit BoxSampler(Stages stages)
      : stages_(std::move(stages)), tilt_(TiltSearch(stages_).run()), z_(stages_.size()) {
    // Any seed would do: these are digits of pi.
    std::array<std::uint64_t, 4> s{0x243f6a8885a308d3, 0x13198a2e03707344, 0xa4093822299f31d0, 0x082efa98ec4e6c89};
    for (Replicate& replicate : replicates_) {
      replicate.offsets.resize(stages_.size());
      for (std::uint64_t& offset : replicate.offsets) offset = xoshiro_next(s[0], s[1], s[2], s[3]);
    }
  }

  /// Goes on until each replicate has `count` points. The error is four standard errors (99.9% by Student's t), plus
  /// the most that two points could weigh, for a region too small to have been met.
  [[nodiscard]] Approximation extend_to(Index count) {
    const auto n = static_cast<Real>(count);
    Real mean = 0;
    for (Replicate& replicate : replicates_) {
      for (Index i = count_; i < count; ++i) replicate.sum += std::exp(log_weight_at(replicate, i) - tilt_.log_bound);
      mean += replicate.sum / (n * replicates);
    }
    count_ = count;
    Real squares = 0;
    for (const Replicate& replicate : replicates_) squares += square(replicate.sum / n - mean);
    const Real error = 4 * std::sqrt(squares / (replicates * (replicates - 1))) + 2 / (n * replicates);
    const Real bound = std::exp(Real{tilt_.log_bound});
    return {bound * mean, bound * error};
  }

 private:
  struct Replicate {
    List<std::uint64_t> offsets;
    Real sum = 0;  // of the weights over their bound
  };

  static constexpr std::uint64_t multiplier = 17797;  // a

  /// Past this many standard deviations the logarithms keep no digits, and the weight is taken as 0.
  static constexpr double out_of_reach = 1e6;

  double log_weight_at(const Replicate& replicate, Index point) {
    std::uint64_t fraction = reversed(static_cast<std::uint64_t>(point));
    double log_weight = 0;
    for (Index k = 0; k < stages_.size(); ++k) {
      const double shift = tilt_.shifts[k];
      const auto given = [&](const Slab<double>& slab) { return slab.span.minus(inner(slab.normal, z_) + shift); };
      Span<double> span = given(stages_[k][0]);
      for (Index i = 1; i < stages_[k].size(); ++i) span = span.within(given(stages_[k][i]));
      if (span.is_empty() || span.lower > out_of_reach || span.upper < -out_of_reach) return -1e300;
      const TruncatedNormal<double> law(span);
      log_weight += law.log_mass();
      if (k + 1 == stages_.size()) break;  // The last variable has no shift, and nothing depends on it.
      z_[k] = shift + law.quantile(tent(fraction + replicate.offsets[k]));
      fraction *= multiplier;
      log_weight += shift * (shift / 2 - z_[k]);
    }
    return log_weight;
  }

  static std::uint64_t reversed(std::uint64_t bits) {
    std::uint64_t result = 0;
    for (unsigned place = 63; bits != 0; bits >>= 1U, --place) result |= (bits & 1U) << place;
    return result;
  }

  /// Folds a fraction about 1/2 onto (0, 1), which makes the integrand periodic.
  static double tent(std::uint64_t fraction) {
    return open_uniform(Pack<std::uint64_t, 1>{(fraction >> 63U == 0 ? fraction : ~fraction) << 1U}).v;
  }

  Stages stages_;
  Tilt tilt_;
  List<double> z_;
  std::array<Replicate, replicates> replicates_;
  Index count_ = 0;
};

}  // namespace bayeslin::detail
