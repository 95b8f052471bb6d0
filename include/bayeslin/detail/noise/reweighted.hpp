// Noise that is independent from row to row, and so is whitened by a weight for each.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "bayeslin/detail/noise/frame.hpp"
#include "bayeslin/detail/noise/kind.hpp"

namespace bayeslin::detail {

/// A fit under other weights, which shows what some doubt about the weights does to any answer. If that answer moves by
/// d, and its variance by the share r, then its variance gains `shift` d^2, and the reciprocal of its degrees of
/// freedom gains `spread` r^2 + `tail` r. With r the change in one standard deviation of doubt, and `spread` 1/2, that
/// is Satterthwaite's rule.
struct Doubt {
  Frame::Curve curve;
  double shift = 0;
  double spread = 0;
  double tail = 0;
};

class ReweightedNoise : public LearnedNoise {
 public:
  /// `estimate` is the fit under the weights, and `plain_sums` are those without them.
  ReweightedNoise(const char* name, Moments plain_sums, const Estimate& estimate)
      : frame_(plain_sums, estimate.posterior.mean(plain_sums.origins)),
        curve_(frame_, estimate.posterior, estimate.noise.variance),
        dof_(estimate.noise.dof) {
    kind = name;
    plain = std::move(plain_sums);
  }

  /// Starts to allow for doubts, from the fit that they are measured against. Every variance is multiplied by
  /// `inflation`, and has `dof` before any is counted.
  void start_doubting(const Estimate& estimate, double inflation, Real dof) {
    doubts_.push_back({{frame_, estimate.central, 1}});
    inflation_ = inflation;
    reciprocal_dof_ = static_cast<double>(1 / dof);
  }

  /// Adds the fit under these `weights`, with the factors of a `Doubt`.
  void add_doubt(const NoiseProblem& problem, const Estimate& estimate, const List<double>& weights, double shift,
                 double spread, double tail) {
    if (const auto curve = curve_under(problem, estimate, weights)) doubts_.push_back({*curve, shift, spread, tail});
  }

  void predict(const Rows& rows, FunctionRef<void(Index, const Forecast&)> use) const final {
    List<Scatter<Real>> noises(block_rows);
    frame_.read(rows, [&](RowReader& reader, const double* values) {
      noise_at(rows.where, reader, noises);
      for (Index i = 0; i < reader.block().rows(); ++i) {
        const double* row = values + i * frame_.width();
        const Predicted own = curve_.at(row);
        const Scatter<Real> curve = with_doubts(row, own.epistemic);
        use(reader.row(i), {own.mean, curve, noises[i], sum_of(curve, noises[i])});
      }
    });
  }

  [[nodiscard]] std::optional<Scatter<Real>> scatter_of(const WideMatrix& c) const final {
    if (!has_doubts()) return std::nullopt;
    const List<double> row = frame_.row_of(c);
    return with_doubts(row.data(), curve_.at(row.data()).epistemic);
  }

  /// Each doubt moves the draw by a random share of the way to its fit, and a rival adds its own spread.
  void redraw(const Chance& chance, Real scale, List<double>& z) const final {
    if (!has_doubts()) return;
    Reals step(z.size());
    curve_.add_root_times(z, std::sqrt(inflation_), step);
    for (const Doubt& doubt : doubts_) {
      doubt.curve.add_mean_less(doubts_[0].curve, std::sqrt(doubt.shift) * chance.normal() / scale, step);
    }
    if (has_rival_) {  // What its spread has beyond the fit's own.
      for (double& entry : z) entry = chance.normal();
      doubts_.back().curve.add_root_times(z, std::sqrt(inflation_), step);
      doubts_[0].curve.add_root_times(z, -std::sqrt(inflation_), step);
    }
    z = curve_.in_root(std::move(step));
  }

  void whiten(const Rows& rows, FunctionRef<void(const Rows&)> use) const final {
    with_reweighted_rows(rows, factors(rows), hidden_squares, use);
  }

  /// Reads what `save_common` wrote.
  void load_common(const Record& record) {
    if (record.has("hidden")) hidden_squares = square(Real{record.number("hidden")});
    if (!record.has("doubts")) return;
    const List<double>& numbers = record.get("doubts");
    has_rival_ = record.has("rival");
    inflation_ = record.number("inflation");
    reciprocal_dof_ = record.number("reciprocal_dof");
    Record::require(inflation_ > 0 && reciprocal_dof_ >= 0, "inflation");
    const Index each = 3 + Frame::Curve::saved_size(frame_);
    Record::require(numbers.size() % each == 0, "doubts");
    for (const double* at = numbers.data(); at != numbers.data() + numbers.size(); at += each) {
      Record::require((std::min)({at[0], at[1], at[2]}) >= 0, "doubts");
      doubts_.push_back({{frame_, at + 3}, at[0], at[1], at[2]});
    }
  }

  Real hidden_squares = 0;  // As `Rows` has them.

 protected:
  /// The fit under these `weights`, with s2 = 1; nothing if they leave it undetermined.
  [[nodiscard]] std::optional<Frame::Curve> curve_under(const NoiseProblem& problem, const Estimate& estimate,
                                                        const List<double>& weights) const {
    Solution other =
        solve(problem.rows.where, problem.reweighted(weights), estimate.assumptions.weighted_prior(), Attempt::exact);
    return other ? std::optional(Frame::Curve(frame_, Posterior(std::move(other)), 1)) : std::nullopt;
  }

  /// Adds, as the last doubt, a fit that may be the right one. No interval then leaves that fit's out.
  void add_rival(const Frame::Curve& rival) {
    doubts_.push_back({rival, 1, 0, 0});
    has_rival_ = true;
  }

  [[nodiscard]] bool has_doubts() const { return !doubts_.empty(); }

  void save_common(Record& record) const {
    record.put("hidden", Reals(1, std::sqrt(hidden_squares)));
    if (!has_doubts()) return;
    if (has_rival_) record.put("rival", {});
    record.put("inflation", Reals(1, inflation_));
    record.put("reciprocal_dof", Reals(1, reciprocal_dof_));
    for (const Doubt& doubt : doubts_) {
      List<double>& numbers = record.numbers["doubts"];
      numbers.insert(numbers.end(), {doubt.shift, doubt.spread, doubt.tail});
      doubt.curve.save(numbers);
    }
  }

  /// From their reciprocal. Fewer than 1 would say no more than that the data cannot tell.
  static Real dof_from(Real reciprocal) {
    return reciprocal > 0 ? 1 / std::min<Real>(reciprocal, 1) : infinity<Real>();
  }

  Frame frame_;
  Frame::Curve curve_;
  Real dof_;

 private:
  /// That of a new observation of weight 1, at each input of a block.
  virtual void noise_at(Where where, RowReader& reader, List<Scatter<Real>>& noises) const = 0;

  /// What the weight of each of the fit's rows was multiplied by.
  [[nodiscard]] virtual List<double> factors(const Rows& rows) const = 0;

  [[nodiscard]] Scatter<Real> with_doubts(const double* row, Real variance_alone) const {
    if (!has_doubts()) return {variance_alone, dof_};
    const Predicted first = doubts_[0].curve.at(row);
    Real sum = variance_alone * inflation_;
    Real reciprocal = reciprocal_dof_;
    for (Index k = 1; k < doubts_.size() && first.epistemic > 0; ++k) {
      const Predicted other = doubts_[k].curve.at(row);
      const Real change = std::abs(other.epistemic / first.epistemic - 1);
      sum += doubts_[k].shift * square(other.mean - first.mean);
      if (has_rival_ && k + 1 == doubts_.size()) sum += variance_alone * inflation_ * change;
      reciprocal += (doubts_[k].spread * change + doubts_[k].tail) * change;
    }
    return {sum, dof_from(reciprocal)};
  }

  /// The two are estimated from much the same rows, so their errors are taken to move together.
  [[nodiscard]] Scatter<Real> sum_of(Scatter<Real> curve, Scatter<Real> noise) const {
    const Real total = curve.squared_scale + noise.squared_scale;
    if (!has_doubts() || total == 0) return {total, noise.dof};
    return {total,
            dof_from(square((curve.squared_scale / std::sqrt(curve.dof) + noise.squared_scale / std::sqrt(noise.dof)) /
                            total))};
  }

  List<Doubt> doubts_;  // The first is the fit itself.
  bool has_rival_ = false;
  double inflation_ = 1;
  double reciprocal_dof_ = 0;
};

}  // namespace bayeslin::detail
