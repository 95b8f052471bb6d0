// What every kind of noise does on its way from rows to an estimate.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "bayeslin/detail/core/unseen.hpp"
#include "bayeslin/detail/fit/problem.hpp"
#include "bayeslin/detail/noise/fitted_noise.hpp"
#include "bayeslin/detail/noise/settings.hpp"
#include "bayeslin/detail/noise/shared_values.hpp"

namespace bayeslin::detail {

/// The standard deviations that are `known`, if there is one for each row.
inline const List<double>& checked_known(const Rows& rows, const List<double>& known) {
  if (known.size() != rows.count)
    refuse_shape(rows.where, {"KnownNoise has ", known.size(), " uncertainties, but there are ", rows.count, " rows"});
  return known;
}

/// The rows of one target, and the model that is to learn from them.
struct NoiseProblem {
  const Rows& rows;
  Threads threads;
  Moments plain;
  Learn learner;
  bool averaged;
  std::string kind;
  std::shared_ptr<KeptRows> kept;        // Null if they would be of no use.
  Reals start;                           // As `Sample` has it.
  std::shared_ptr<const Moves> moves{};  // Those that made `rows` of the caller's.

  /// `estimate` with the noise that these parts make.
  [[nodiscard]] Estimate finished(Estimate estimate, NoiseParts parts) const {
    parts.moves = moves;
    const auto noise = share_unseen<FittedNoise>(rows.where, kind, plain, std::move(parts), estimate);
    if (kept) kept->start = estimate.learned.theta;
    noise->kept = kept;
    estimate.learned_noise = noise;
    return estimate;
  }

  /// The model's fit under this noise, or under white noise.
  [[nodiscard]] Estimate learn(const Whitening* noise = nullptr) const { return learner(plain, noise); }

  /// The sums with the weight of row i multiplied by `factors[i]`, and with these `Rows::hidden_squares`.
  [[nodiscard]] Moments reweighted(const List<double>& factors, Real hidden_squares = 0) const {
    Moments sums;
    with_reweighted_rows(rows, factors, 0, [&](const Rows& changed) {
      sums = Sample{&changed, threads, {}}.take_sums();
    });
    if (hidden_squares > 0) sums.gram.add_diagonal(sums.features(), hidden_squares);
    return sums;
  }

  /// Refuses too few rows for the flat coefficients of `fit` and so many `unknowns` of the noise.
  void require_rows(const Estimate& fit, Index unknowns) const {
    if (fit.free_rows() >= static_cast<Real>(unknowns)) return;
    refuse_value(rows.where,
                 {Because::too_few_rows, "this noise has ", unknowns, " numbers to learn, which beside ", fit.flat(),
                  " flat coefficient", plural(fit.flat()), " needs at least ", fit.flat() + unknowns,
                  " observations, but there are ", plain.count, "; add data, or leave out with_noise"});
  }

  /// Whether they differ by more than about a tenth, as their arithmetic mean over their geometric one shows.
  [[nodiscard]] bool has_weights() const {
    return std::log(plain.weight_sum() / plain.count) - plain.log_weight_sum / plain.count > 0.005L;
  }

  /// Refuses a search for the sizes of shared noise that has found no summit.
  [[noreturn]] void refuse_unsized() const {
    refuse_value(rows.where, {"these rows favour no one size of the terms of the ", kind,
                              "; fix or leave out a term, or leave out with_noise"});
  }
};

/// A fit of the rest of a noise, under factors of the weights that a spread is learning.
class InnerFit {
 public:
  virtual ~InnerFit() = default;

  /// Sets `fit`. The scales of its prior may stay, unless it is to `relearn` them. Returns whether it has nothing more
  /// to learn under these factors.
  virtual bool refit(const List<double>& factors, Real hidden_squares, bool relearn) = 0;
  /// Those of the noise that the factors scale,
  [[nodiscard]] virtual List<Residual> residuals() const = 0;
  /// and of each row's own part of that.
  [[nodiscard]] virtual List<Residual> own_residuals() const { return residuals(); }
  /// The former under other factors, with all else as it is.
  [[nodiscard]] virtual List<Residual> residuals_under(const List<double>& factors) const = 0;
  /// The whitened sums under other factors, with all else as it is.
  [[nodiscard]] virtual Moments sums(const List<double>& factors) const = 0;
  [[nodiscard]] virtual bool has_shared_noise() const { return false; }
  /// Nothing if it has none.
  [[nodiscard]] virtual std::optional<SharedValues> fitted_values() const { return std::nullopt; }
  /// Takes the factors that the rows would have at their `SharedValues::by_earlier`.
  virtual void foretell(List<double> /*factors*/) {}
  /// Whether the latest factors are on a way that leads to no summit.
  [[nodiscard]] virtual bool has_run_away() const { return false; }
  /// The factors that Student noise gives the weights, if there is any.
  [[nodiscard]] virtual List<double> tail_factors() const { return {}; }
  /// The last fit, unless its search finds no summit. What was learned of the factors has cost the log evidence
  /// `log_cost`.
  [[nodiscard]] virtual std::optional<NoiseParts> finish(const List<double>& factors, Real hidden_squares,
                                                         Real log_cost) = 0;
  /// Has the process of that fit keep its rows under other factors, which are those of one of the `Doubts`.
  virtual void keep_doubted(const List<double>& /*factors*/) {}

  /// The sum of squares that it takes for the rows' own noise, unweighted.
  [[nodiscard]] Real own_squares() const {
    Real sum = 0;
    for (const Residual& row : own_residuals()) sum += square(row.scaled / row.root_weight);
    return sum;
  }

  std::optional<Estimate> fit;
  bool keeps_shared = false;    // Whether the factors mean nothing unless the last fit has about as much shared noise.
  bool holds_groups = false;    // As `hold_groups` does.
  Real settled_within = 1e-7L;  // The square of a step, in standard errors, that is worth no further fit.
};

/// The terms, with the means to learn them.
class LearnableTerms final : public NoiseTerms {
 public:
  [[nodiscard]] BAYESLIN_DECL List<Estimate> estimates(Sample& sample, const Problem& model, Learn learn,
                                                       bool averaged) const override;

  [[nodiscard]] std::shared_ptr<const NoiseModel> under(Constrain next) const override {
    const auto copy = share_unseen<LearnableTerms>(*this);
    copy->constrain = std::move(next);
    return copy;
  }
};

#if BAYESLIN_BODIES

BAYESLIN_DECL std::shared_ptr<NoiseTerms> copy_of(const NoiseModel* terms) {
  return terms != nullptr ? share_unseen<LearnableTerms>(*static_cast<const LearnableTerms*>(terms))
                          : share_unseen<LearnableTerms>();
}

BAYESLIN_DECL List<Estimate> LearnableTerms::estimates(Sample& sample, const Problem& model, Learn learn,
                                                       bool averaged) const {
  const Moments all = sample.take_sums();
  const Rows& rows = *sample.rows;
  if (all.count == 0) refuse_value(rows.where, {"there are no observations to learn the noise from"});
  List<Estimate> result;
  for (Index t = 0; t < all.targets(); ++t) {
    const auto fit = [&](const Rows& own) {
      const auto kept = (known || covariance) && errors.empty()
                            ? nullptr
                            : share_unseen<KeptRows>(KeptRows{model, own.inputs, own.resolution});
      if (kept) kept->add(own, all.origins);
      result.push_back(
          method_({own, sample.threads, all.with_targets(List<Index>(1, t)), learn, averaged, kind, kept, sample.start},
                  *this));
    };
    const auto keep_target = [&](ChangedReader& reader, Origins /*origins*/) {
      List<Column<double>>& columns = reader.block().columns;
      columns[all.features()] = columns[all.features() + t];
      columns.erase(columns.begin() + all.features() + 1, columns.end());
    };
    all.targets() == 1 ? fit(rows) : with_changed_rows(rows, keep_target, fit);
  }
  return result;
}

#endif

}  // namespace bayeslin::detail
