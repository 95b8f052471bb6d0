// Tells which way a large batch was summed. Every route gives nearly the same sums, so a test of the sums alone would
// pass even if its route never ran.
#pragma once

#include <atomic>
#include <bayeslin/basis/bspline.hpp>
#include <bayeslin/regression/mle.hpp>
#include <memory>

namespace support {

/// Whether the rows of this fit were summed in plain double.
template <class Fit>
bool has_plain_sums(const Fit& fit) {
  return bayeslin::detail::Access::state(fit).estimate().posterior.sums().plain_sums;
}

/// Whether the sums of x^a x^b, up to this degree, depend on a + b alone to the last bit. They do if they were copied
/// from each other. Summed one by one, each has a rounding error of its own.
inline bool has_implied_powers(const bayeslin::Statistics<double>& statistics, Eigen::Index degree) {
  const bayeslin::detail::Gram& gram = bayeslin::detail::Access::state(statistics).gram;
  for (Eigen::Index a = 1; a < degree; ++a) {
    for (Eigen::Index b = a; b < degree; ++b) {
      const int step = gram.exponent(a - 1) + gram.exponent(b + 1) - gram.exponent(a) - gram.exponent(b);
      const auto neighbour = ldexp(gram.scaled(a - 1, b + 1), step);
      if (gram.scaled(a, b).hi.v != neighbour.hi.v || gram.scaled(a, b).lo.v != neighbour.lo.v) return false;
    }
  }
  return true;
}

/// Least squares that counts the banded accumulators that it makes: one for each thread of a banded pass.
template <class Basis>
class BandCountingMle : public bayeslin::MleRegression<Basis> {
 public:
  explicit BandCountingMle(const Basis& basis) : bayeslin::MleRegression<Basis>(basis) {
    auto layout = std::make_shared<bayeslin::detail::Layout>(*this->problem_.layout);
    if (layout->banded_sums != nullptr) {
      layout->banded_sums = [](const auto& sample, auto root_weights) {
        ++made();
        return bayeslin::detail::make_banded_sums(sample, root_weights);
      };
    }
    this->problem_.layout = layout;
    made() = 0;
  }

  /// How many it has made since this was last asked.
  static int take_count() { return made().exchange(0); }

 private:
  static std::atomic<int>& made() {
    static std::atomic<int> count{0};
    return count;
  }
};

}  // namespace support
