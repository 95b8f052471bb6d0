// A prior as the user gave it, and how it becomes penalties once the basis is known.
#pragma once

#include <cmath>
#include <utility>

#include "bayeslin/regression/penalty.hpp"

namespace bayeslin::detail {

/// N(mean, L L'): R = L^-1, a row at a time.
template <class Mean, class Lower>
Penalty gaussian_penalty(const Eigen::MatrixBase<Mean>& mean, const Eigen::MatrixBase<Lower>& lower) {
  Penalty result;
  result.size = mean.size();
  for (Index i = 0; i < result.size; ++i) {
    if (lower(i, i) == 0)
      refuse_value("Prior", {"the Gaussian is singular: coefficient ", i, " has no freedom; drop it from the basis"});
    Row row(result.size);
    row[i] = 1 / Real{lower(i, i)};
    for (Index k = 0; k < i; ++k) add_to(row, -lower(i, k) / Real{lower(i, i)}, result.rows[k]);
    result.log_det += 2 * std::log(row[i]);
    result.rows.push_back(std::move(row));
    result.mean.push_back(mean(i));
  }
  return result;
}

struct PriorRecipe {
  enum class Kind { isotropic, given };

  Kind kind = Kind::isotropic;
  Real precision = 0;
  Penalty penalty;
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

  [[nodiscard]] List<Penalty> penalties(Where where, const Layout& layout) const {
    if (kind == Kind::given && penalty.size != layout.size) {
      refuse_shape(where, {"the prior has size ", penalty.size, " but the basis has ", layout.size, " feature",
                           plural(layout.size)});
    }
    List<Penalty> result(1, kind == Kind::given ? penalty : Penalty::diagonal(Row(layout.size, precision)));
    if (flat_intercept) {
      if (layout.constant.empty()) {
        refuse_shape(
            where, {"the prior has a flat intercept but the basis has no constant feature; use with_intercept(basis)"});
      }
      result[0].flatten(layout.constant);
    }
    return result;
  }
};

}  // namespace bayeslin::detail
