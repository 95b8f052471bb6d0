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

/// The rows of a fit under a noise, which `updated` fits again with the new ones.
struct KeptRows {
  Problem problem;
  Index inputs;
  Real resolution;
  List<double> values{};  // The inputs, y and the weight, row after row.
  Reals start{};          // For `Sample::start`.

  void add(const Rows& rows, const List<double>& origins) {
    const Index width = inputs + 2;
    const Index first = values.size();
    values.resize(first + rows.count * width);
    rows.for_each_block(origins, [&](RowReader& reader) {
      const Index count = reader.block().rows();
      for (Index k = 0; k <= inputs; ++k) {
        const double* column = k < inputs ? reader.input(k) : reader.block().columns.back().hi;
        for (Index i = 0; i < count; ++i) values[first + reader.row(i) * width + k] = column[i];
      }
      for (Index i = 0; i < count; ++i) values[first + reader.row(i) * width + inputs + 1] = weight_of(reader, i);
    });
  }
};

/// An estimate for each target of `sample`, learned on its own.
inline List<Estimate> learn_each(Sample& sample, const Problem& problem, Learn learn, bool averaged) {
  if (problem.noise) return problem.noise->estimates(sample, problem, learn, averaged);
  const Moments all = sample.take_sums();
  List<Estimate> estimates;
  for (Index t = 0; t < all.targets(); ++t) estimates.push_back(learn(all.with_targets(List<Index>(1, t)), nullptr));
  return estimates;
}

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

/// The sums with the prior of `average` added at a typical scale, which show what it would leave undetermined.
BAYESLIN_DECL Moments penalised_sums(Where where, const Problem& problem, Moments data);

// These take the scales and the noise of the highest evidence.

BAYESLIN_DECL List<Estimate> maximize(Where where, const Problem& problem, Sample& sample);
BAYESLIN_DECL std::optional<Estimate> maximize_wide(Where where, const Problem& problem,
                                                    const std::shared_ptr<const WideRows>& rows);

}  // namespace bayeslin::detail
