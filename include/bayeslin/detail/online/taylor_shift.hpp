// Moves the origins of polynomial features, with no use of the heap.
#pragma once

#include <algorithm>
#include <cmath>

#include "bayeslin/detail/pass/layout.hpp"

namespace bayeslin::detail {

/// The steps of `Layout::for_each_step` for any two sets of origins, so that following them needs no heap.
/// `by(k)` is the old origin k less the new one.
class TaylorShift {
 public:
  explicit TaylorShift(const Layout& layout) : origins_(layout.origins), ordered_(origins_, 1) {
    for (const Chain& chain : layout.chains) {
      if (!chain.is_ordered(layout.constant)) ordered_[chain.origin] = 0;
    }
    List<double> labels;  // The factor of a step then names its origin.
    for (Index k = 0; k < origins_; ++k) labels.push_back(static_cast<double>(k + 1));
    layout.for_each_step(labels.data(), nullptr, false, [this](const Layout::Step& step) {
      steps_.push_back(
          {step.target, step.source, static_cast<Index>(std::abs(step.factor.hi.v)) - 1, step.factor.hi.v < 0});
    });
  }

  [[nodiscard]] Index origins() const { return origins_; }

  /// Whether moving origin k, or any, keeps a matrix triangular.
  [[nodiscard]] bool is_ordered(Index k) const { return ordered_[k] != 0; }
  [[nodiscard]] bool is_ordered() const { return std::count(ordered_.begin(), ordered_.end(), 0) == 0; }

  /// Turns features about the old origins into features about the new.
  template <class Values, class By>
  void features(Values& values, const By& by) const {
    for (const Step& step : steps_)
      values(step.target) += (step.negated ? -by(step.origin) : by(step.origin)) * values(step.source);
  }

  /// Turns coefficients about the new origins into coefficients about the old.
  template <class Values, class By>
  void coefficients(Values& values, const By& by) const {
    for (Index k = steps_.size() - 1; k >= 0; --k) {
      const Step& step = steps_[k];
      values(step.source) += (step.negated ? -by(step.origin) : by(step.origin)) * values(step.target);
    }
  }

 private:
  struct Step {
    Index target;
    Index source;
    Index origin;
    bool negated;
  };
  Index origins_;
  List<char> ordered_;
  List<Step> steps_;
};

}  // namespace bayeslin::detail
