// A prior as the user gave it, and how it becomes penalties once the basis is known.
//
// Each step is reached through a pointer, so that a program compiles only the kinds of prior that it uses.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "bayeslin/detail/core/owned.hpp"
#include "bayeslin/detail/pass/layout.hpp"
#include "bayeslin/detail/prior/roots.hpp"

namespace bayeslin::detail {

/// Those of `indices` that lie in a run, counted from its start.
inline List<Index> indices_within(const List<Index>& indices, Index first, Index size) {
  List<Index> result;
  for (const Index j : indices) {
    if (j >= first && j < first + size) result.push_back(j - first);
  }
  return result;
}

/// The features that a prior is for.
struct PriorSubject {
  const Layout& layout;
  const Real* variances = nullptr;  // Of each over the data, about their centre; null until there are data.
};

class PriorRecipe {
 public:
  /// `kind` is one of the structs below.
  template <class Kind>
  static PriorRecipe of(Kind kind) {
    PriorRecipe recipe;
    recipe.kind_ = std::make_shared<const Kind>(std::move(kind));
    recipe.make_ = [](const void* self, Where where, const PriorSubject& subject) {
      return static_cast<const Kind*>(self)->penalties(where, subject);
    };
    return recipe;
  }

  void make_flat(const std::vector<Index>& coefficients, bool intercept) {
    flat_.insert(flat_.end(), coefficients.begin(), coefficients.end());
    flat_intercept_ = flat_intercept_ || intercept;
    flatten_ = &PriorRecipe::flatten;
  }

  /// One for each block. Features that none covers are flat.
  [[nodiscard]] List<Penalty> penalties(Where where, const PriorSubject& subject) const {
    if (kind_ == nullptr) refuse_moved_from();
    List<Penalty> result = make_(kind_.get(), where, subject);
    if (flatten_ != nullptr) (this->*flatten_)(where, subject.layout, result);
    return result;
  }

 private:
  void flatten(Where where, const Layout& layout, List<Penalty>& parts) const {
    const auto along = [&parts](const List<Index>& coefficients) {
      for (Penalty& part : parts) {
        const List<Index> own = indices_within(coefficients, part.first, part.size);
        if (!own.empty()) part.flatten(own);
      }
    };
    for (const Index j : flat_) {
      if (j < 0 || j >= layout.size) {
        refuse_shape(where,
                     {"the prior is flat in coefficient ", j, " but the coefficients are 0 to ", layout.size - 1});
      }
      along(List<Index>(1, j));
    }
    if (flat_intercept_ && layout.constant.empty() && layout.parts[0].dropped < 0) {
      refuse_shape(where,
                   {"the prior has a flat intercept but the basis has no constant feature; use with_intercept(basis)"});
    }
    if (flat_intercept_) along(layout.constant);
  }

  std::shared_ptr<const void> kind_;
  List<Penalty> (*make_)(const void* kind, Where, const PriorSubject&) = nullptr;
  void (PriorRecipe::*flatten_)(Where, const Layout&, List<Penalty>&) const = nullptr;
  List<Index> flat_;
  bool flat_intercept_ = false;
};

/// `shape` as the only block, with its precision multiplied by `precision`.
inline List<Penalty> one_block(Penalty shape, Real precision) {
  shape.scale(precision);
  List<Penalty> result(1);
  result[0] = std::move(shape);
  return result;
}

struct IsotropicPrior {
  Real precision;

  [[nodiscard]] List<Penalty> penalties(Where /*where*/, const PriorSubject& subject) const {
    return one_block(Penalty::diagonal(Reals(subject.layout.size, 1)), precision);
  }
};

struct StandardizedPrior {
  [[nodiscard]] static List<Penalty> penalties(Where where, const PriorSubject& subject) {
    if (subject.variances == nullptr) {
      refuse_shape(
          where,
          {"Prior::standardized() is only a shape, whose scale must be learned; use EvidenceRegression or Regression"});
    }
    Penalty shape = Penalty::diagonal(std::vector<Real>(subject.variances, subject.variances + subject.layout.size));
    shape.centred = true;
    if (!subject.layout.constant.empty()) shape.flatten(subject.layout.constant);
    return one_block(std::move(shape), 1);
  }
};

struct GivenPrior {
  Penalty penalty;

  [[nodiscard]] List<Penalty> penalties(Where where, const PriorSubject& subject) const {
    const Layout& layout = subject.layout;
    if (penalty.size != layout.size) {
      refuse_shape(
          where,
          {"the prior has size ", penalty.size, " but the basis has ", layout.size, " feature", plural(layout.size),
           layout.parts[0].dropped >= 0 ? " in this part, whose constant an earlier part supplies" : ""});
    }
    return List<Penalty>(1, penalty);
  }
};

struct DifferencePrior {
  Real precision;
  Index order;

  [[nodiscard]] List<Penalty> penalties(Where where, const PriorSubject& subject) const {
    const Layout& layout = subject.layout;
    if (layout.parts.size() != 1) {
      refuse_shape(where,
                   {"a difference prior would run across the parts of a concat; give each its own with Prior::blocks"});
    }
    const Part& part = layout.parts[0];
    List<Index> sequence = index_range(0, layout.size);
    if (layout.constant.size() == 1) sequence.erase(sequence.begin() + layout.constant[0]);
    if (part.dropped >= 0) sequence.insert(sequence.begin() + part.dropped, -1);
    if (sequence.size() <= order) {
      refuse_shape(where, {"differences of order ", order, " need more than ", sequence.size(), " coefficient",
                           plural(sequence.size())});
    }
    return one_block(difference_penalty(layout.size, sequence, order, part.periodic), precision);
  }
};

struct BlockPrior {
  List<PriorRecipe> blocks;  // One a part.

  [[nodiscard]] List<Penalty> penalties(Where where, const PriorSubject& subject) const {
    const Layout& layout = subject.layout;
    if (blocks.size() != layout.parts.size()) {
      refuse_shape(where, {"the prior has ", blocks.size(), " block", plural(blocks.size()), " but the basis has ",
                           layout.parts.size(), " part", plural(layout.parts.size())});
    }
    List<Penalty> result;
    for (const PriorRecipe& block : blocks) {
      const Part& part = layout.parts[result.size()];
      Layout own = Layout::unstructured(part.size);
      own.parts[0] = part;
      own.parts[0].first = 0;
      own.constant = indices_within(layout.constant, part.first, part.size);
      result.push_back(std::move(
          block.penalties(where, {own, subject.variances != nullptr ? subject.variances + part.first : nullptr})[0]));
      result.back().first = part.first;
    }
    return result;
  }
};

/// The sum of the squares of the `roughness` of a part.
struct RoughnessPrior {
  [[nodiscard]] static List<Penalty> penalties(Where where, const PriorSubject& subject) {
    const Part& part = subject.layout.parts[0];
    List<Reals> q(part.size, Reals(part.size));
    const auto place = [&](Index j) { return j - (part.dropped >= 0 && j > part.dropped ? 1 : 0); };
    for (const SparseRow& row : *part.roughness) {
      for (const auto& [i, a] : row) {
        for (const auto& [j, b] : row) {
          if (i != part.dropped && j != part.dropped) q[place(i)][place(j)] += a * b;
        }
      }
    }
    return one_block(semidefinite_penalty(where, std::move(q), epsilon<double>), 1);
  }
};

/// Gives each part the shape that its basis names. A constant is always flat.
struct NaturalPriors {
  [[nodiscard]] static List<Penalty> penalties(Where where, const PriorSubject& subject) {
    constexpr Index order = 2;
    BlockPrior prior;
    for (const Part& part : subject.layout.parts) {
      const bool smooth = part.prior == NaturalPrior::smooth && part.size + (part.dropped >= 0 ? 1 : 0) > order;
      prior.blocks.push_back(part.roughness ? PriorRecipe::of(RoughnessPrior{})
                             : smooth
                                 ? PriorRecipe::of(DifferencePrior{1, order})
                                 : PriorRecipe::of(IsotropicPrior{part.prior == NaturalPrior::isotropic ? 1.0L : 0}));
    }
    List<Penalty> blocks = prior.penalties(where, subject);
    for (Penalty& block : blocks) {
      const List<Index> constant = indices_within(subject.layout.constant, block.first, block.size);
      if (constant.size() == 1) block.flatten(constant);
    }
    return blocks;
  }
};

}  // namespace bayeslin::detail
