// What a fit under Student-t noise keeps: the weight of each row, and the tails of a new one.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "bayeslin/detail/core/unseen.hpp"
#include "bayeslin/detail/noise/problem.hpp"
#include "bayeslin/detail/noise/tails.hpp"

namespace bayeslin::detail {

inline List<double> absolute(List<double> values) {
  for (double& value : values) value = std::abs(value);
  return values;
}

/// w^(1/2) (y - features . curve) for each of the caller's rows, with zeros for padding and for rows of weight 0.
/// Readings that are rounded to a `step` are on average a quarter of it from the truth, so none counts as nearer.
inline List<double> signed_residuals(const Rows& rows, const List<double>& origins, const WideMatrix& curve,
                                     double step) {
  List<double> residuals(round_up(rows.count, wide_granule));
  List<double> misses(block_rows);
  rows.for_each_block(origins, [&](RowReader& reader) {
    dispatch<Misses>(&reader.block(), &curve, misses.data());
    const Index count = reader.block().rows();
    const Index first = reader.row(0);
    const bool in_a_run = reader.row(count - 1) - first == count - 1;
    const double* roots = reader.root_weights.hi != nullptr ? reader.root_weights.hi : Block<double>::ones();
    for (Index i = 0; i < count; ++i)
      residuals[in_a_run ? first + i : reader.row(i)] =
          std::copysign(roots[i] * (std::max)(std::abs(misses[i]), step / 4), misses[i]);
  });
  return residuals;
}

/// Their sizes.
inline List<double> scaled_residuals(const Rows& rows, const List<double>& origins, const WideMatrix& curve,
                                     double step) {
  return absolute(signed_residuals(rows, origins, curve, step));
}

/// Each weight times its factor, but never 0. There may be no factors, and either list may be padded.
inline List<double> faded(List<double> weights, const List<double>& factors) {
  for (Index i = 0; i < (std::min)(weights.size(), factors.size()); ++i)
    weights[i] = (std::max)(weights[i] * factors[i], 1e-250);
  return weights;
}

class TailScale final : public RowScale {
 public:
  /// @param share the square of the scale, over the variance that the fit gives a row's own noise.
  /// @param curve that whose residuals gave the weights, unless a `Process` keeps those.
  TailScale(Tails tails, Real share, WideMatrix curve = {}, List<double> origins = {}, double step = 0)
      : tails_(tails), share_(share), weighing_(std::move(curve)), origins_(std::move(origins)), step_(step) {
    tail_dof = tails.dof;
  }

  static std::shared_ptr<const RowScale> load(const Record& record, const Moments& plain) {
    const Tails tails{record.number("dof"), record.number("scale"), record.has("reach") ? record.number("reach") : 0};
    Record::require(tails.dof > 0 && tails.scale > 0 && tails.reach >= 0, "scale");
    if (record.has("marks")) return share_unseen<const TailScale>(tails, std::abs(record.number("share")));
    return share_unseen<const TailScale>(tails, tails.information(), record.words(plain.features()), plain.origins,
                                         record.has("step") ? record.number("step") : 0);
  }

  void save(Record& record) const override {
    record.put("dof", tails_.dof);
    record.put("scale", tails_.scale);
    if (weighing_.rows() == 0) return record.put("share", share_);
    if (tails_.reach > 0) record.put("reach", tails_.reach);
    record.put("step", step_);
    record.put_words(weighing_);
  }

  /// The tails of the noise and the doubt about its scale add up roughly as these reciprocals do.
  void scale(const Rows& /*rows*/, List<Forecast>& forecasts) const override {
    for (Forecast& own : forecasts)
      own.noise = {own.noise.squared_scale * share_, 1 / (1 / tails_.dof + reciprocal_of(own.noise.dof))};
  }

  [[nodiscard]] List<double> factors(const Rows& rows) const override {
    return tails_.weights(scaled_residuals(rows, origins_, weighing_, step_));
  }

  void describe(LearnedNoise& noise) const override {
    noise.variance *= share_;
    noise.parameters.append({{"scale", std::sqrt(noise.variance)}, {"degrees of freedom", tails_.dof}});
  }

 private:
  Tails tails_;
  Real share_;
  WideMatrix weighing_;
  List<double> origins_;
  double step_;
};

}  // namespace bayeslin::detail
