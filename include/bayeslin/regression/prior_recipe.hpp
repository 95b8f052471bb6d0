// A prior as the user gave it, and how it becomes penalties once the basis is known.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "bayeslin/regression/penalty_shapes.hpp"

namespace bayeslin::detail {

struct PriorRecipe {
  enum class Kind { isotropic, given, differences, blocks };

  Kind kind = Kind::isotropic;
  Real precision = 0;               // Of an isotropic or difference prior.
  Index order = 0;                  // Of the differences.
  Penalty penalty;                  // If given.
  std::vector<PriorRecipe> blocks;  // One a part.
  List<Index> flat;
  bool flat_intercept = false;

  static PriorRecipe isotropic(Real precision) {
    PriorRecipe recipe;
    recipe.precision = precision;
    return recipe;
  }

  static PriorRecipe given(Penalty penalty) {
    PriorRecipe recipe;
    recipe.kind = Kind::given;
    recipe.penalty = std::move(penalty);
    return recipe;
  }

  /// One for each block. Features that none covers are flat.
  [[nodiscard]] List<Penalty> penalties(Where where, const Layout& layout) const {
    List<Penalty> result = kind == Kind::blocks ? of_blocks(where, layout) : List<Penalty>(1, of_whole(where, layout));
    const auto flatten = [&result](const List<Index>& coefficients) {
      for (Penalty& part : result) {
        const List<Index> own = within(coefficients, part.first, part.size);
        if (!own.empty()) part.flatten(own);
      }
    };
    for (const Index j : flat) {
      if (j < 0 || j >= layout.size) {
        refuse_shape(where,
                     {"the prior is flat in coefficient ", j, " but the coefficients are 0 to ", layout.size - 1});
      }
      flatten(List<Index>(1, j));
    }
    if (flat_intercept && layout.constant.empty() && layout.parts[0].dropped < 0) {
      refuse_shape(where,
                   {"the prior has a flat intercept but the basis has no constant feature; use with_intercept(basis)"});
    }
    if (flat_intercept) flatten(layout.constant);
    return result;
  }

 private:
  /// Those of `indices` that lie in a run, counted from its start.
  static List<Index> within(const List<Index>& indices, Index first, Index size) {
    List<Index> result;
    for (const Index j : indices) {
      if (j >= first && j < first + size) result.push_back(j - first);
    }
    return result;
  }

  [[nodiscard]] List<Penalty> of_blocks(Where where, const Layout& layout) const {
    if (blocks.size() != static_cast<std::size_t>(layout.parts.size())) {
      refuse_shape(where, {"the prior has ", blocks.size(), " block", blocks.size() == 1 ? "" : "s",
                           " but the basis has ", layout.parts.size(), " part", plural(layout.parts.size())});
    }
    List<Penalty> result;
    for (const PriorRecipe& block : blocks) {
      const Part& part = layout.parts[result.size()];
      Layout own = Layout::plain(part.size);
      own.parts[0] = {0, part.size, part.dropped, part.periodic};
      own.constant = within(layout.constant, part.first, part.size);
      result.push_back(std::move(block.penalties(where, own)[0]));
      result.back().first = part.first;
    }
    return result;
  }

  [[nodiscard]] Penalty of_whole(Where where, const Layout& layout) const {
    if (kind == Kind::given && penalty.size != layout.size) {
      refuse_shape(
          where,
          {"the prior has size ", penalty.size, " but the basis has ", layout.size, " feature", plural(layout.size),
           layout.parts[0].dropped >= 0 ? " in this part, whose constant an earlier part supplies" : ""});
    }
    if (kind == Kind::given) return penalty;
    Penalty shape = kind == Kind::isotropic ? Penalty::diagonal(Row(layout.size, 1)) : of_differences(where, layout);
    shape.scale(precision);
    return shape;
  }

  [[nodiscard]] Penalty of_differences(Where where, const Layout& layout) const {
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
    return difference_penalty(layout.size, sequence, order, part.periodic);
  }
};

}  // namespace bayeslin::detail
