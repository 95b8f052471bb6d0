// A quantile of a mixture of Student-t's that differ only in scale.
//
// The members' squared scales are shared out among the rungs of a ladder, each sqrt(2) times the last. The mass beyond
// any rung then needs only a table of one Student-t's tails, and the quantile is interpolated between two rungs.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "bayeslin/detail/core/reals.hpp"
#include "bayeslin/detail/special/standard_t.hpp"

namespace bayeslin::detail {

/// Those of a Student-t of scale 1.
class TailTable {
 public:
  explicit TailTable(Real dof) : dof_(dof) {
    const StandardT<double> t(dof > 0 ? static_cast<double>(dof) : 1);  // A fit with none is no mixture.
    for (Index k = lowest; k <= highest; ++k) masses_.push_back(2 * t.cdf(-std::exp2(static_cast<double>(k) / 4)));
  }

  [[nodiscard]] Real dof() const { return dof_; }
  /// The chance that its square is beyond this rung, where rung 0 is 1.
  [[nodiscard]] double beyond(Index rung) const { return masses_[std::clamp(rung, lowest, highest) - lowest]; }

  static constexpr Index lowest = -12;
  static constexpr Index highest = 36;

 private:
  Real dof_;
  List<double> masses_;
};

class TailLadder {
 public:
  void add(double weight, double squared_scale) {
    int rung = 0;  // The upper of the two.
    const double upper = 2 * std::frexp(std::clamp(square(squared_scale), 0x1p-36, 0x1p90), &rung) - 1;
    weights_[static_cast<std::size_t>(rung - 1 - bottom)] += (1 - upper) * weight;
    weights_[static_cast<std::size_t>(rung - bottom)] += upper * weight;
    top_ = std::max<Index>(top_, rung);
    total_ += weight;
  }

  [[nodiscard]] double total() const { return total_; }

  /// The square of the half width that leaves out only the `allowed` weight; or 1 if that is more.
  [[nodiscard]] double squared_width(const TailTable& tails, double allowed) const {
    double before = 0;
    for (Index rung = 0; total_ > 0 && rung < top_ + TailTable::highest; ++rung) {
      double missed = 0;
      for (Index k = bottom; k <= top_; ++k)
        missed += weights_[static_cast<std::size_t>(k - bottom)] * tails.beyond(rung - k);
      const double excess = missed / allowed;
      if (excess <= 1)
        return rung == 0 ? 1
                         : std::exp2((static_cast<double>(rung) - std::log(excess) / std::log(excess / before)) / 2);
      before = excess;
    }
    return 1;
  }

 private:
  static constexpr Index bottom = -36;

  std::array<double, 128> weights_{};
  Index top_ = bottom;
  double total_ = 0;
};

}  // namespace bayeslin::detail
