/// @file
/// The features of a formula, from which you may make a model of your own choice.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "bayeslin/basis/any_basis.hpp"
#include "bayeslin/regression/prior.hpp"

namespace bayeslin {
namespace detail::formula {

/// The parts before the first spline are standardized, and the rest have their natural priors.
struct ShrinkagePrior : KeepsDrops {
  [[nodiscard]] static List<Penalty> penalties(Where where, const PriorSubject& subject) {
    const Layout& layout = subject.layout;
    const auto smooth = std::find_if(layout.parts.begin(), layout.parts.end(),
                                     [](const Part& part) { return part.prior != NaturalPrior::flat; });
    if (smooth == layout.parts.end()) return StandardizedPrior::penalties(where, subject);
    List<Penalty> blocks;
    if (smooth->first > 0) blocks.push_back(standardized_penalty(layout, 0, smooth->first, unit_size));
    for (auto part = smooth; part != layout.parts.end(); ++part) {
      for (Penalty& block : natural_penalties(layout, *part, unit_size)) blocks.push_back(std::move(block));
    }
    return blocks;
  }
};

}  // namespace detail::formula

/// What `Formula::fit` gives to the function that chooses a model.
class Design {
 public:
  /// The features. They take the inputs of `FormulaFit::input_names`.
  [[nodiscard]] const AnyBasis<double>& basis() const { return basis_; }

  /// The shape for a model that learns its scales: each `s()` is smoothed, and the other terms are standardized.
  [[nodiscard]] static Prior<double> shrinkage() {
    return detail::Access::make<Prior<double>>(detail::PriorRecipe::of(detail::formula::ShrinkagePrior{}));
  }

  /// A prior of this spread on each coefficient, and on the second differences of those of an `s()` that is a term of
  /// its own. The intercept is flat.
  [[nodiscard]] Prior<double> prior(Spread spread) const {
    const detail::Layout layout = detail::layout_of(basis_);
    const Prior<double> each = Prior<double>::isotropic(spread);
    std::vector<Prior<double>> blocks;
    bool smooth = false;
    for (const detail::Part& part : layout.parts) {
      smooth = smooth || part.prior == detail::NaturalPrior::smooth;
      blocks.push_back(part.prior == detail::NaturalPrior::smooth ? Prior<double>::differences(2, spread) : each);
    }
    const Prior<double> all = smooth ? Prior<double>::blocks(blocks) : each;
    return layout.constant.empty() || (smooth && layout.constant.size() > 1) ? all : all.with_flat_intercept();
  }

 private:
  friend detail::Access;
  explicit Design(AnyBasis<double> basis) : basis_(std::move(basis)) {}

  AnyBasis<double> basis_;
};

}  // namespace bayeslin
