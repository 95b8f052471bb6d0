// The methods of the models whose prior is given.
#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "bayeslin/detail/fit/problem.hpp"
#include "bayeslin/detail/solver/refined.hpp"
#include "bayeslin/detail/wide/fit.hpp"

namespace bayeslin::detail {

#if BAYESLIN_BODIES

BAYESLIN_DECL List<Estimate> least_squares(Where where, const Problem& problem, Sample& sample) {
  return problem.assumed.estimates_as_solved(solve_flat(where, sample.take_sums()));
}

BAYESLIN_DECL List<Estimate> solve_given(Where where, const Problem& problem, Sample& sample) {
  return problem.assumed.estimates(solve(where, sample.take_sums(), problem.assumed.weighted_prior()));
}

BAYESLIN_DECL List<Estimate> solve_given_refined(Where where, const Problem& problem, Sample& sample) {
  std::optional<Solution> solution = sample.rows != nullptr
                                         ? solve_refined(*sample.rows, sample.threads, problem.assumed.weighted_prior())
                                         : std::nullopt;
  return solution ? problem.assumed.estimates(std::move(*solution)) : solve_given(where, problem, sample);
}

BAYESLIN_DECL std::optional<Estimate> solve_given_wide(Where where, const Problem& problem,
                                                       const std::shared_ptr<const WideRows>& rows) {
  return fit_wide(where, rows, problem.assumed);
}

#endif

}  // namespace bayeslin::detail
