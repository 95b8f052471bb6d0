// A learned noise of any kinds. Each answer is that of a mixture of Gaussian fits, to which a Student-t is matched. The
// doubts about the weights then widen it, and the row scales give a new observation its own noise.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "bayeslin/detail/core/unseen.hpp"
#include "bayeslin/detail/noise/batch.hpp"

namespace bayeslin::detail {

class FittedNoise final : public LearnedNoise {
 public:
  /// @param plain_sums those of the rows as they were given.
  /// @param saved null, or the record that the `parts` were read from.
  BAYESLIN_DECL FittedNoise(Where where, std::string kinds, Moments plain_sums, NoiseParts parts,
                            const Estimate& estimate, const Record* saved = nullptr);

  /// That of the doubts of a fit with no `Process`.
  static Frame frame_of(const Moments& plain, const Estimate& estimate) {
    return {plain, estimate.posterior.mean(plain.origins)};
  }

  [[nodiscard]] const Frame& frame() const { return frame_; }

  /// The same with errors that are as wide as those of `wider`, where `estimate` has its most probable curve.
  [[nodiscard]] std::shared_ptr<const LearnedNoise> widened(const Estimate& estimate, const Frame::Curve& wider) const {
    const auto copy = share_unseen<FittedNoise>(*this);
    copy->parts_.doubts.emplace(frame_, estimate, 1, tails_.dof()).add_rival(wider);
    copy->has_own_tails = true;
    return copy;
  }

  [[nodiscard]] List<Forecast> predict(const Rows& rows) const override {
    List<Forecast> all = curves(rows);
    for (const auto& scale : parts_.scales) scale->scale(rows, all);
    for (Index i = 0; !parts_.scales.empty() && i < all.size(); ++i) all[i].both = sum_of(all[i].curve, all[i].noise);
    return all;
  }

  /// A sum of n Student-t's is taken as one whose degrees of freedom exceed 2 by n^b times as much, with the same
  /// variance. b is 1 for the Cauchy and the Gaussian, which makes both exact; in between it was fitted to simulations.
  [[nodiscard]] Forecast total(const Rows& rows, const WideMatrix& c) const override {
    Sites sites{(std::min)(rows.inputs, inputs)};
    rows.for_each_block(frame_.origins(), [&](RowReader& reader) { add_sites(reader, sites); });
    Forecast sum = summed(rows.where, c, sites, rows.count);
    if (parts_.scales.empty() || rows.count == 0) return sum;
    Real nu = infinity<Real>();
    for (const auto& scale : parts_.scales) nu = (std::min)(nu, scale->tail_dof);
    Real scales = 0;
    List<Scatter<Real>> parts;
    for (const Forecast& each : predict(rows)) {
      scales += std::sqrt(each.noise.squared_scale);
      parts.push_back(each.noise);
    }
    sum.noise = {0, parts[0].dof};
    for (const Scatter<Real>& part : parts) sum.noise.squared_scale += part.squared_scale;
    if (scales > 0) sum.noise.dof = dof_from(tail_of_sum(parts));
    if (is_finite(nu) && scales > 0) {
      const Real b = (std::max)(std::pow(nu, -1.6L), 1 - 1.6L / nu);
      const Real growth = std::pow(square(scales) / sum.noise.squared_scale, b);
      const Real lighter = (std::max)(nu, 2 + (nu - 2) * growth);
      sum.noise = {sum.noise.squared_scale * growth * nu / lighter,
                   dof_from(std::max<Real>(1 / sum.noise.dof - 1 / nu, 0) + 1 / lighter)};
    }
    sum.both = sum_of(sum.curve, sum.noise);
    return sum;
  }

  [[nodiscard]] BAYESLIN_DECL JointForecast joint(const Rows& rows, bool with_noise, bool gaussian) const override;
  BAYESLIN_DECL void draw(const Rows& rows, const List<CoefficientDraw>& draws, const Chance& chance, bool with_noise,
                          FunctionRef<void(Index, Index, Real)> use) const override;

  [[nodiscard]] std::optional<Forecast> answer(Where where, const WideMatrix& c, const Sites& sites) const override {
    if (!has_own_tails && places(where, sites, 0).size() == 0) return std::nullopt;
    return summed(where, c, sites, 0);
  }

  [[nodiscard]] Forecast observation() const override {
    return summed("predictor", WideMatrix(frame_.size(), 1), {}, 1);
  }

  [[nodiscard]] Sites along(Where where, Sites at, Index input, double from, double to) const override {
    at.values[input] = from + (to - from) / 2;
    at.factors[0] = to - from;
    return parts_.process ? parts_.process->along(where, members_.theta(), std::move(at), input, from, to) : at;
  }

  /// The draw is from one member of the mixture. Under constraints it stays that of the one posterior that obeys them.
  void redraw(const Chance& chance, CoefficientDraw& draw) const override {
    if (!has_own_tails) return;
    const List<Voice>& voices = members_.voices();
    if (members_.is_mixture()) draw.member = Members::pick(voices, chance.uniform());
    if (is_conditioned_) return;
    const Frame::Curve& own = members_.all[voices[draw.member].member].curve;
    Reals step(draw.z.size());
    own.add_root_times(draw.z, std::sqrt(own.variance / overall_.variance), step);
    own.add_mean_less(overall_, 1 / draw.scale, step);
    draw.z = overall_.in_root(step);
    if (!parts_.doubts) return;
    parts_.doubts->move(chance, draw.scale, step);
    const List<double> before = std::exchange(draw.z, overall_.in_root(std::move(step)));
    draw.doubt = draw.z;
    plain_add(draw.doubt.data(), -1, before.data(), before.size());
  }

  void whiten(const Rows& rows, FunctionRef<void(const Rows&)> use) const override {
    as_fitted(rows, [&](const Rows& moved) { whiten_moved(moved, use); });
  }

  [[nodiscard]] List<LeftOut> leave_out(const Rows& rows, const Estimate& estimate) const override {
    List<LeftOut> all;
    as_fitted(rows, [&](const Rows& moved) { all = leave_out_moved(moved, estimate); });
    return all;
  }

  [[nodiscard]] std::shared_ptr<const LearnedNoise> constrained(const List<WideMatrix>& constraints,
                                                                const Estimate& result) const override {
    const auto copy = share_unseen<FittedNoise>(*this);
    if (!parts_.moves) copy->kept = nullptr;
    copy->is_conditioned_ = true;
    copy->tails_ = TailTable(result.noise.dof);
    copy->overall_ = {frame_, result.posterior, result.noise.variance};
    for (const WideMatrix& constraint : constraints) {
      const List<double> row = row_of(constraint, 0, rounded(constraint(frame_.size())));
      for (Member& member : copy->members_.all) member.curve.condition(row.data());
      if (parts_.doubts) copy->parts_.doubts->condition(row.data());
    }
    for (Member& member : copy->members_.all)
      member.curve.variance *= overall_.variance > 0 ? result.noise.variance / overall_.variance : 1;
    if (!members_.is_mixture()) copy->members_.all[0].curve = copy->overall_;
    copy->members_.centre_on(copy->overall_);
    copy->describe();
    return copy;
  }

  [[nodiscard]] std::unique_ptr<Estimate> through(Where where, const Estimate& given, const WideMatrix& c,
                                                  const Sites& site, Real value) const override {
    if (places(where, site, 0).size() == 0) return nullptr;
    if (is_conditioned_)
      refuse_shape(
          where,
          {"the coefficients are constrained already; give the points of the curve first, and then those constraints"});
    NoiseParts parts = parts_;
    parts.process = parts_.process->through(where, site, row_of(c, 1, value));
    auto result = std::make_unique<Estimate>(given);
    ++result->assumptions.constraints;
    members_.keep_those_that_obey(where, *parts.process, *result);
    mix_again(where, *parts.process, *result);
    const auto noise = share_unseen<FittedNoise>(where, kind, plain, std::move(parts), *result);
    if (parts_.doubts) noise->settle_doubts_at(places(where, site, 0), row_of(c, 1, value));
    result->learned_noise = noise;
    if (given.assumptions.constraints == 0) return result;
    // If the new point leaves the curve hardly surer there, the earlier ones had fixed it.
    const Forecast before = summed(where, c, site, 0);
    if (noise->summed(where, c, site, 0).curve.squared_scale < 0.01L * before.curve.squared_scale) return result;
    if (square(value - before.mean) > 100 * before.curve.squared_scale) {
      refuse_value(where, {"the curve is ", figure(before.mean, 7),
                           " there already, so the point contradicts an earlier one; leave it out"});
    }
    *result = given;
    return result;
  }

  BAYESLIN_DECL void save(Record& record) const override;

 private:
  [[nodiscard]] RowTable places(Where where, const Sites& sites, Index first) const {
    return parts_.process ? parts_.process->places(where, sites, first) : RowTable(0);
  }

  /// As `Frame::row_of`, for features about the origins of the posterior. Those differ from the frame's where the rows
  /// were moved.
  [[nodiscard]] List<double> row_of(WideMatrix c, double rows, Real y = 0) const {
    plain.layout->move_features(c, posterior_origins_, frame_.origins());
    return frame_.row_of(c, rows, y);
  }

  /// Leaves no doubt at a point that the curve goes through. Only a voice with no shared noise there has any.
  void settle_doubts_at(RowTable place, const List<double>& row) {
    const Batch batch{RowTable(frame_.size() + 2), std::move(place)};
    const List<double> mean = batch.summed(members_, members_.voices(), row, 0).row;
    const Frame::Curve& before = parts_.doubts->first();
    if (before.at(mean.data()).epistemic > 1e-8L * before.at(row.data()).epistemic)
      parts_.doubts->condition(mean.data());
  }

  void add_sites(RowReader& reader, Sites& sites) const {
    const Index first = sites.factors.size();
    const Index count = reader.block().rows();
    sites.factors.resize(sites.factors.size() + count, 1);
    sites.values.resize((first + count) * sites.inputs);
    for (Index k = 0; k < sites.inputs; ++k) {
      const double* column = reader.input(k);
      for (Index i = 0; i < count; ++i) sites.values[(first + i) * sites.inputs + k] = column[i];
    }
    for (Index i = 0; followed && i < count; ++i)
      sites.followed.push_back(static_cast<double>(curve_at(reader.block(), i, *followed)));
  }

  /// Calls `use` with about so many of the rows at a time.
  void for_each_batch(const Rows& rows, Index size, FunctionRef<void(const Batch&)> use) const {
    Batch batch{RowTable(frame_.size() + 2), RowTable(0)};
    Sites sites{parts_.process ? (std::min)(rows.inputs, inputs) : 0};
    frame_.read(rows, [&](RowReader& reader, const double* values) {
      batch.rows.append(reader, values);
      add_sites(reader, sites);
      if (batch.rows.size() < size && batch.rows.rows.back() + 1 < rows.count) return;
      batch.places = places(rows.where, sites, batch.rows.rows[0]);
      use(batch);
      batch.rows.resize(0);
      sites = {sites.inputs};
    });
  }

  /// From that of each voice. `row` is that of `MeanRows`, and is needed only for doubts, as is `in_full`.
  [[nodiscard]] Forecast mixed(const List<Voice>& voices, const Predicted* each, Index step, const double* row,
                               const List<Predicted>& in_full) const {
    Forecast all = members_.mixed(voices, each, step, tails_, has_own_tails);
    if (!parts_.doubts) return all;
    const Real own = parts_.process ? overall_.at(row).epistemic : all.curve.squared_scale;
    const Real of_mixture =
        parts_.process ? std::max<Real>(reciprocal_of(all.curve.dof) - reciprocal_of(tails_.dof()), 0) : 0;
    const Real before = reciprocal_of(all.curve.dof);
    all.curve = parts_.doubts->of(row, own, all.curve.squared_scale, of_mixture, in_full);
    all.doubt = std::max<Real>(reciprocal_of(all.curve.dof) - before, 0);
    all.both = sum_of(all.curve, all.noise);
    return all;
  }

  /// How many of the doubts reach the shared noise of a batch.
  [[nodiscard]] Index doubted_at(const Batch& batch) const {
    return parts_.doubts && batch.places.size() > 0 ? (std::min)(members_.doubted().size(), parts_.doubts->size()) : 0;
  }

  /// The forecasts before any row scale.
  [[nodiscard]] BAYESLIN_DECL List<Forecast> curves(const Rows& rows) const;

  /// As `answer`, with the own noise of so many observations before any row scale.
  [[nodiscard]] Forecast summed(Where where, const WideMatrix& c, const Sites& sites, Index observations) const {
    const Batch batch{RowTable(frame_.size() + 2), places(where, sites, 0)};
    const List<Voice> voices = batch.places.size() > 0 ? members_.voices() : members_.each();
    double count = 0;
    for (const double factor : sites.factors) count += sites.slope_along < 0 && sites.grouping < 0 ? factor : 0;
    const List<double> row = row_of(c, count);
    const Batch::Summed sum = batch.summed(members_, voices, row, observations);
    List<Predicted> in_full;
    for (Index k = 0; k < doubted_at(batch); ++k) {
      List<double> left = row;
      const double shared = batch.explain_sum(members_.doubted()[k], left.data());
      in_full.push_back(parts_.doubts->predicted(k, left.data(), shared));
    }
    return mixed(voices, sum.each.data(), 1, sum.row.data(), in_full);
  }

  [[nodiscard]] Scatter<Real> sum_of(Scatter<Real> curve, Scatter<Real> noise) const {
    const Real total = curve.squared_scale + noise.squared_scale;
    if (!(parts_.doubts || parts_.process) || total == 0) return {total, noise.dof};
    return {total, dof_from(tail_of_sum(curve, noise))};
  }

  void as_fitted(const Rows& rows, FunctionRef<void(const Rows&)> use) const {
    parts_.moves ? parts_.moves->apply(rows, use) : use(rows);
  }

  BAYESLIN_DECL void whiten_moved(const Rows& rows, FunctionRef<void(const Rows&)> use) const;
  [[nodiscard]] BAYESLIN_DECL List<LeftOut> leave_out_moved(const Rows& rows, const Estimate& estimate) const;
  BAYESLIN_DECL void describe();

  NoiseParts parts_;
  Frame frame_;
  List<double> posterior_origins_;
  Frame::Curve overall_;
  WideMatrix mean_;  // At the most probable theta.
  Members members_;
  TailTable tails_;  // Those of each member.
  bool is_conditioned_ = false;
};

#if BAYESLIN_BODIES

BAYESLIN_DECL List<Forecast> FittedNoise::curves(const Rows& rows) const {
  List<Forecast> all(rows.count);
  const auto forecast = [&](const Batch& batch, const List<Voice>& voices, double latest) {
    List<Predicted> each(voices.size() * (std::min)(block_rows, batch.rows.size()));
    for (Index first = 0; first < batch.rows.size(); first += block_rows) {
      const Index count = (std::min)(block_rows, batch.rows.size() - first);
      MeanRows mean;
      for (Index k = 0; k < voices.size(); ++k) {
        const auto [explained, shared] = batch.explained_apart(voices[k], first, count);
        if (parts_.doubts) mean.add(voices[k], explained);
        for (Index i = 0; i < count; ++i)
          each[k * count + i] = members_.predicted(voices[k], &explained[i * batch.rows.width], shared[i], 1);
      }
      List<List<Predicted>> in_full(count);
      for (Index k = 0; k < doubted_at(batch); ++k) {
        const auto [explained, shared] = batch.explained_apart(members_.doubted()[k], first, count);
        for (Index i = 0; i < count; ++i)
          in_full[i].push_back(parts_.doubts->predicted(k, &explained[i * batch.rows.width], shared[i]));
      }
      for (Index i = 0; i < count; ++i) {
        if (is_finite(latest) && batch.places.times[first + i] > latest) continue;
        const double* row = parts_.doubts ? &mean.values[i * batch.rows.width] : nullptr;
        all[batch.rows.rows[batch.index(first + i)]] = mixed(voices, &each[i], count, row, in_full[i]);
      }
    }
  };
  for_each_batch(rows, parts_.process ? 64 * block_rows : 1, [&](const Batch& batch) {
    forecast(batch, batch.places.size() > 0 ? members_.voices() : members_.each(), infinity<double>());
    if (batch.places.size() > 0 && is_finite(parts_.process->averaged_after))
      forecast(batch, members_.central(), parts_.process->averaged_after);
  });
  return all;
}

#endif

}  // namespace bayeslin::detail

// The other bodies.
#include "bayeslin/detail/noise/fitted_record.hpp"
#include "bayeslin/detail/noise/joint_rows.hpp"
#include "bayeslin/detail/noise/own_rows.hpp"
