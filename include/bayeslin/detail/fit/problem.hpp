// What a model asks of the engine, with the type of its basis left out.
//
// Every model is a `Problem` under a name. It reaches its method through pointers, which its constructor sets, so that
// a program compiles only the searches that its models can need.
#pragma once

#include <memory>
#include <optional>

#include "bayeslin/detail/fit/sample.hpp"

namespace bayeslin::detail {

struct SmallModel;
struct WideRows;

struct Problem {
  /// Which scales of the prior are learned.
  enum class Scales { none, by_block, by_feature };

  std::shared_ptr<const Layout> layout;
  Assumptions assumed{};  // Where scales are learned, its prior is only the shape.
  Scales scales = Scales::none;
  bool is_given = false;  // Whether `assumed` says all, so that `Assumptions::estimate` is its fit of any sums.
  std::shared_ptr<const NoiseModel> noise{};  // Null if it is white.

  /// An estimate for each target.
  List<Estimate> (*method)(Where, const Problem&, Sample&) = nullptr;
  /// The same in the dual form, for far more features than rows. It is null, or gives nothing, if there is none.
  std::optional<Estimate> (*wide_method)(Where, const Problem&, const std::shared_ptr<const WideRows>&) = nullptr;
  std::shared_ptr<const SmallModel> on_stack{};  // Null unless its fits of a few rows need no heap.
};

// The methods. The first four learn nothing but the coefficients, and perhaps the size of a white noise.

BAYESLIN_DECL List<Estimate> least_squares(Where where, const Problem& problem, Sample& sample);
BAYESLIN_DECL List<Estimate> solve_given(Where where, const Problem& problem, Sample& sample);
BAYESLIN_DECL List<Estimate> solve_given_refined(Where where, const Problem& problem, Sample& sample);
BAYESLIN_DECL std::optional<Estimate> solve_given_wide(Where where, const Problem& problem,
                                                       const std::shared_ptr<const WideRows>& rows);

// These average over the scales and the noise.

BAYESLIN_DECL List<Estimate> average(Where where, const Problem& problem, Sample& sample);
BAYESLIN_DECL std::optional<Estimate> average_wide(Where where, const Problem& problem,
                                                   const std::shared_ptr<const WideRows>& rows);

/// The features that `average` would be refused for.
BAYESLIN_DECL List<Index> dependent_features(Where where, const Problem& problem, Moments data);

// These take the scales and the noise of the highest evidence.

BAYESLIN_DECL List<Estimate> maximize(Where where, const Problem& problem, Sample& sample);
BAYESLIN_DECL std::optional<Estimate> maximize_wide(Where where, const Problem& problem,
                                                    const std::shared_ptr<const WideRows>& rows);

}  // namespace bayeslin::detail
