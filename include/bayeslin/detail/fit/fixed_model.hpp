// The models that learn nothing but the coefficients, and perhaps the noise.
#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "bayeslin/detail/fit/model.hpp"
#include "bayeslin/detail/solver/refined.hpp"

namespace bayeslin::detail {

template <class Basis, class Fit>
class FixedModel : public Model<FixedModel<Basis, Fit>, Basis, Fit> {
 protected:
  using FixedModel::Model::Model;

  void assume(Assumptions assumptions) {
    assumptions_ = std::move(assumptions);
    if (this->layout_->size <= small_capacity<Basis>) small_ = SmallModel::of(this->layout_, assumptions_);
  }

 private:
  friend Access;
  friend typename FixedModel::Model;
  static constexpr bool fits_small = small_capacity<Basis> > 0;

  [[nodiscard]] List<Estimate> estimate(Where caller, Sample& sample) const {
    const WeightedPrior prior = assumptions_.weighted_prior();
    std::optional<Solution> solution =
        sample.rows != nullptr ? solve_refined(*sample.rows, sample.threads, prior) : std::nullopt;
    return assumptions_.estimates(solution ? std::move(*solution) : solve(caller, sample.take_sums(), prior));
  }

  [[nodiscard]] std::optional<Estimate> estimate(Where caller, const std::shared_ptr<const WideRows>& rows) const {
    return fit_wide(caller, rows, assumptions_);
  }

  Assumptions assumptions_;
  std::shared_ptr<const SmallModel> small_;  // Null if its fits are not small.
};

}  // namespace bayeslin::detail
