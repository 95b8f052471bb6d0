// A prior as the user gave it, and how it becomes penalties once the basis is known.
//
// Each step is reached through a pointer, so that a program compiles only the kinds of prior that it uses.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "bayeslin/detail/core/owned.hpp"
#include "bayeslin/detail/pass/layout.hpp"
#include "bayeslin/detail/prior/measured.hpp"
#include "bayeslin/detail/prior/penalties.hpp"

namespace bayeslin::detail {

/// The features that a prior is for.
struct PriorSubject {
  const Layout& layout;
  bool learned = false;  // Its scales are, and so its units may come from the data.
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
    recipe.shrinks_ = [](const void* self, const Layout& layout, Index part, bool alone) {
      return static_cast<const Kind*>(self)->shrinks_all(layout, part, alone);
    };
    return recipe;
  }

  /// Whether it has a proper prior for the constant feature that this part has lost, and so would have it back.
  /// `alone` says that it is for that part alone.
  [[nodiscard]] bool shrinks_all(const Layout& layout, Index part, bool alone = false) const {
    if (kind_ == nullptr) refuse_moved_from();
    return shrinks_(kind_.get(), layout, part, alone);
  }

  void make_flat(const std::vector<Index>& coefficients, bool intercept) {
    flat_.append(coefficients.begin(), coefficients.end());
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

  /// The same as one prior.
  [[nodiscard]] BAYESLIN_DECL std::shared_ptr<const Penalties> on(Where where, const PriorSubject& subject) const;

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
  bool (*shrinks_)(const void* kind, const Layout&, Index, bool) = nullptr;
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

/// Whether a prior on a whole basis gives this part back a feature. It does so only for `Categorical::all_levels`.
inline bool is_all_levels(const Part& part) { return part.prior == NaturalPrior::flat && !part.factors; }

/// For the priors that are flat along the constant of a part.
struct KeepsDrops {
  [[nodiscard]] static bool shrinks_all(const Layout& /*layout*/, Index /*part*/, bool /*alone*/) { return false; }
};

struct IsotropicPrior {
  Real precision;

  [[nodiscard]] bool shrinks_all(const Layout& layout, Index part, bool alone) const {
    return precision > 0 && (alone || is_all_levels(layout.parts[part]));
  }

  [[nodiscard]] List<Penalty> penalties(Where /*where*/, const PriorSubject& subject) const {
    return one_block(Penalty::diagonal(Reals(subject.layout.size, 1)), precision);
  }
};

struct StandardizedPrior {
  [[nodiscard]] static bool shrinks_all(const Layout& layout, Index part, bool alone) {
    return alone || is_all_levels(layout.parts[part]);
  }

  [[nodiscard]] static List<Penalty> penalties(Where where, const PriorSubject& subject) {
    if (!subject.learned) {
      refuse_shape(
          where,
          {"Prior::standardized() is only a shape, whose scale must be learned; use EvidenceRegression or Regression"});
    }
    return one_block(standardized_penalty(subject.layout, 0, subject.layout.size, unit_size), 1);
  }
};

struct GivenPrior {
  Penalty penalty;

  /// It does if it has the size for that.
  [[nodiscard]] bool shrinks_all(const Layout& layout, Index part, bool alone) const {
    if (alone) return penalty.size == layout.parts[part].size + 1;
    const auto regains = [](const Part& other) { return other.lost_a_share() && is_all_levels(other); };
    return regains(layout.parts[part]) &&
           penalty.size == layout.size + std::count_if(layout.parts.begin(), layout.parts.end(), regains);
  }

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

struct DifferencePrior : KeepsDrops {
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

  [[nodiscard]] bool shrinks_all(const Layout& layout, Index part, bool /*alone*/) const {
    return blocks.size() == layout.parts.size() && blocks[part].shrinks_all(layout, part, true);
  }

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
      std::copy_n(layout.features.begin() + part.first, part.size, own.features.begin());
      own.parts[0] = part;
      own.parts[0].first = 0;
      own.constant = indices_within(layout.constant, part.first, part.size);
      result.push_back(std::move(block.penalties(where, {own, subject.learned})[0]));
      // A basis of fixed size cannot take a feature back, so the others share its prior.
      if (part.lost_a_share() && !result.back().precisions.empty() &&
          block.shrinks_all(layout, result.size() - 1, true))
        result.back().loosen(Reals(part.size, 1), result.back().unit);
      result.back().first = part.first;
    }
    return result;
  }
};

/// Gives each part the shape that its basis names. A constant is always flat.
struct NaturalPriors : KeepsDrops {
  [[nodiscard]] static List<Penalty> penalties(Where /*where*/, const PriorSubject& subject) {
    List<Penalty> blocks;
    for (const Part& part : subject.layout.parts) {
      for (Penalty& block : natural_penalties(subject.layout, part, unit_size)) blocks.push_back(std::move(block));
    }
    return blocks;
  }
};

/// A flat block for each part.
BAYESLIN_DECL std::shared_ptr<const Penalties> flat_parts(const Layout& layout);

#if BAYESLIN_BODIES

BAYESLIN_DECL std::shared_ptr<const Penalties> PriorRecipe::on(Where where, const PriorSubject& subject) const {
  return std::make_shared<const Penalties>(where, penalties(where, subject));
}

BAYESLIN_DECL std::shared_ptr<const Penalties> flat_parts(const Layout& layout) {
  return std::make_shared<const Penalties>(layout);
}

#endif

}  // namespace bayeslin::detail
