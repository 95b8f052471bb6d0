// What the user chose of each kind of noise, and the function that learns the rest.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>

#include "bayeslin/detail/fit/sample.hpp"

namespace bayeslin::detail {

struct NoiseProblem;

/// What the user chose. The terms are in the order of `SerialTerm`.
struct SerialSettings {
  static constexpr Index white = 0, exponential = 1, terms = 4;
  static constexpr double learned = -1;

  Index column = 0;
  Reals variances = Reals(terms);  // In the units of the data; 0 for a term that is absent.
  Real time_scale = learned;
};

struct GroupSettings {
  Index column;
};

struct StudentSettings {
  Real dof;  // 0 to learn them.
};

/// The lower triangle of a symmetric matrix, row after row.
struct Triangle {
  Index size = 0;
  List<double> entries;

  [[nodiscard]] double operator()(Index i, Index j) const {
    return entries[(std::max)(i, j) * ((std::max)(i, j) + 1) / 2 + (std::min)(i, j)];
  }
};

/// The basis of a log standard deviation, with its type erased.
struct SpreadBasis {
  std::shared_ptr<const void> any;  // An `AnyBasis` that spans the constant, or a `FittedValue`;
  const void* type;                 // and the `type_tag` of the first, or null.
  std::shared_ptr<const Layout> layout;
  Index inputs;
  /// Puts the features of the inputs of `reader` in place of the columns of `out`, which has as many rows.
  void (*expand)(const void* any, Where where, RowReader& reader, Origins origins, Block<double>& out);
};

// Each gives an estimate with its `learned_noise`.
BAYESLIN_DECL Estimate learn_noise(const NoiseProblem& problem, const SerialSettings& settings);
BAYESLIN_DECL Estimate learn_noise(const NoiseProblem& problem, const GroupSettings& settings);
BAYESLIN_DECL Estimate learn_noise(const NoiseProblem& problem, const StudentSettings& settings);
BAYESLIN_DECL Estimate learn_noise(const NoiseProblem& problem, const std::shared_ptr<const Triangle>& covariance);
/// With no `expand`, the spread follows the fitted value.
BAYESLIN_DECL Estimate learn_noise(const NoiseProblem& problem, const SpreadBasis& basis);

/// Calls `learn_one` for each target of `sample`.
BAYESLIN_DECL List<Estimate> learn_noise_of_each(Sample& sample, Learn learn, bool averaged,
                                                 FunctionRef<Estimate(const NoiseProblem&)> learn_one);

template <class Settings>
class NoiseKind;

/// What the private `choice()` of a kind of noise gives to `with_noise`.
template <class Settings>
struct NoiseChoice {
  const char* name;
  Index inputs;  // The columns of x that it reads.
  Settings settings;

  [[nodiscard]] std::shared_ptr<const NoiseModel> model() const {
    return std::make_shared<const NoiseKind<Settings>>(*this);
  }
};

template <class Settings>
class NoiseKind final : public NoiseModel {
 public:
  explicit NoiseKind(NoiseChoice<Settings> choice) : settings_(std::move(choice.settings)) {
    kind = choice.name;
    inputs = choice.inputs;
  }

  [[nodiscard]] List<Estimate> estimates(Sample& sample, Learn learn, bool averaged) const override {
    return learn_noise_of_each(sample, learn, averaged,
                               [this](const NoiseProblem& problem) { return learn_noise(problem, settings_); });
  }

 private:
  Settings settings_;
};

/// The index of a column of x that holds times or labels.
inline Index checked_column(Where where, Index column) {
  check_at_least(where, "column", column, 0);
  return column;
}

}  // namespace bayeslin::detail
