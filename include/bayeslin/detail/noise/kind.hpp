// What every kind of noise does on its way from rows to an estimate.
#pragma once

#include <utility>

#include "bayeslin/detail/fit/sample.hpp"
#include "bayeslin/detail/noise/changed_rows.hpp"
#include "bayeslin/detail/noise/record.hpp"
#include "bayeslin/detail/noise/settings.hpp"
#include "bayeslin/detail/search/whitening.hpp"

namespace bayeslin::detail {

/// The rows under these factors of their weights.
inline void with_reweighted_rows(const Rows& rows, const List<double>& factors, Real hidden_squares,
                                 FunctionRef<void(const Rows&)> use) {
  const auto reweight = [&](ChangedReader& reader, Origins /*origins*/) { reader.reweight(reader.gathered(factors)); };
  with_changed_rows(rows, reweight, [&](Rows changed) {
    changed.hidden_squares = hidden_squares;
    use(changed);
  });
}

/// The rows of one target, and the model that is to learn from them.
struct NoiseProblem {
  const Rows& rows;
  Threads threads;
  Moments plain;
  Learn learner;
  bool averaged;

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
};

#if BAYESLIN_BODIES

BAYESLIN_DECL List<Estimate> learn_noise_of_each(Sample& sample, Learn learn, bool averaged,
                                                 FunctionRef<Estimate(const NoiseProblem&)> learn_one) {
  const Moments all = sample.take_sums();
  const Rows& rows = *sample.rows;
  if (all.count == 0) refuse_value(rows.where, {"there are no observations to learn the noise from"});
  List<Estimate> result;
  for (Index t = 0; t < all.targets(); ++t) {
    const auto fit = [&](const Rows& own) {
      result.push_back(learn_one({own, sample.threads, all.with_targets(List<Index>(1, t)), learn, averaged}));
    };
    const auto keep_target = [&](ChangedReader& reader, Origins /*origins*/) {
      std::vector<Column<double>>& columns = reader.block().columns;
      columns.data()[all.features()] = columns.data()[all.features() + t];
      columns.erase(columns.begin() + all.features() + 1, columns.end());
    };
    all.targets() == 1 ? fit(rows) : with_changed_rows(rows, keep_target, fit);
  }
  return result;
}

#endif

}  // namespace bayeslin::detail
