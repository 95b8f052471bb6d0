// How the doubt about the weights of the rows reaches an answer.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "bayeslin/detail/noise/frame.hpp"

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

/// The fit of these `sums` under the prior of `estimate`; nothing if they leave it undetermined.
inline std::optional<Posterior> posterior_of(Where where, Moments sums, const Estimate& estimate) {
  Solution other = solve(where, std::move(sums), estimate.assumptions.weighted_prior(), Attempt::exact);
  return other ? std::optional(Posterior(std::move(other))) : std::nullopt;
}

/// The same as it acts on the rows of a frame, with s2 = 1.
inline std::optional<Frame::Curve> curve_of(Where where, const Frame& frame, Moments sums, const Estimate& estimate) {
  const std::optional<Posterior> other = posterior_of(where, std::move(sums), estimate);
  return other ? std::optional(Frame::Curve(frame, *other, 1)) : std::nullopt;
}

class Doubts {
 public:
  /// From the fit that they are measured against. Every variance is multiplied by `inflation`, and has `dof` before any
  /// doubt is counted.
  Doubts(const Frame& frame, const Estimate& estimate, double inflation, Real dof)
      : all_(1, {{frame, estimate.central, 1}}),
        inflation_(inflation),
        reciprocal_dof_(static_cast<double>(reciprocal_of(dof))) {}

  Doubts(const Frame& frame, const Record& record)
      : has_rival_(record.has("rival")),
        inflation_(record.number("inflation")),
        reciprocal_dof_(record.number("reciprocal_dof")) {
    const List<double>& numbers = record.get("doubts");
    const Index each = 3 + Frame::Curve::saved_size(frame);
    Record::require(inflation_ > 0 && reciprocal_dof_ >= 0, "inflation");
    Record::require(!numbers.empty() && numbers.size() % each == 0, "doubts");
    for (const double* at = numbers.data(); at != numbers.data() + numbers.size(); at += each) {
      Record::require((std::min)({at[0], at[1], at[2]}) >= 0, "doubts");
      all_.push_back({{frame, at + 3}, at[0], at[1], at[2]});
    }
  }

  void save(Record& record) const {
    if (has_rival_) record.put_flag("rival");
    record.put("inflation", inflation_);
    record.put("reciprocal_dof", reciprocal_dof_);
    for (const Doubt& doubt : all_) {
      List<double>& numbers = record.numbers["doubts"];
      numbers.append({doubt.shift, doubt.spread, doubt.tail});
      doubt.curve.save(numbers);
    }
  }

  /// With the factors of a `Doubt`.
  void add(const std::optional<Frame::Curve>& curve, double shift, double spread, double tail) {
    if (curve) all_.push_back({*curve, shift, spread, tail});
  }

  /// Adds, as the last doubt, a fit that may be the right one. No interval then leaves that fit's out.
  void add_rival(const Frame::Curve& rival) {
    all_.push_back({rival, 1, 0, 0});
    has_rival_ = true;
  }

  [[nodiscard]] Index size() const { return all_.size(); }
  [[nodiscard]] const Frame::Curve& first() const { return all_[0].curve; }
  [[nodiscard]] const Frame::Curve& rival() const { return all_.back().curve; }

  void condition(const double* row) {
    for (Doubt& doubt : all_) doubt.curve.condition(row);
  }

  /// That of doubt k, from a `row` and a `shared` variance that are under its own weights.
  [[nodiscard]] Predicted predicted(Index k, const double* row, double shared) const {
    Predicted own = all_[k].curve.at(row);
    own.epistemic += shared;
    return own;
  }

  /// For the prediction from `row`, of which the coefficients account for the variance `own`, and shared noise for the
  /// rest. The reciprocal of its degrees of freedom is `reciprocal` so far.
  /// @param in_full what the first few have `predicted`. The others are taken to leave the shared noise as it is.
  [[nodiscard]] Scatter<Real> of(const double* row, Real own, Real whole, Real reciprocal,
                                 const List<Predicted>& in_full) const {
    const Predicted of_row = all_[0].curve.at(row);
    Real sum = whole * inflation_;
    reciprocal += reciprocal_dof_;
    for (Index k = 1; k < all_.size() && whole > 0; ++k) {
      const bool is_full = k < in_full.size();
      const Predicted first = is_full ? in_full[0] : of_row;
      if (first.epistemic <= 0) continue;
      const Predicted other = is_full ? in_full[k] : all_[k].curve.at(row);
      const Real change =
          std::abs(other.epistemic / first.epistemic - 1) * (is_full ? 1 : std::min<Real>(own / whole, 1));
      sum += all_[k].shift * square(other.mean - first.mean);
      if (has_rival_ && k + 1 == all_.size()) sum += whole * inflation_ * change;
      reciprocal += (all_[k].spread * change + all_[k].tail) * change;
    }
    return {sum, dof_from(reciprocal)};
  }

  /// Each doubt moves a `step` of the coefficients, in units of `scale`, by a random share of the way to its fit. A
  /// rival stretches it along the axes where its own spread is the larger, and adds the difference along the others.
  void move(const Chance& chance, Real scale, Reals& step) const {
    for (Real& entry : step) entry *= std::sqrt(inflation_);
    if (has_rival_) {
      const Frame::Curve& own = all_[0].curve;
      const Real size = std::sqrt(rival().variance);
      List<double> z = own.in_root(step);
      for (Index k = 0; k < z.size(); ++k) {
        if (size * std::abs(rival().root(k, k)) < std::abs(own.root(k, k)))
          z[k] = std::sqrt(inflation_) * chance.normal();
      }
      rival().add_root_times(z, size, step);
      own.add_root_times(z, -1, step);
    }
    for (const Doubt& doubt : all_)
      doubt.curve.add_mean_less(all_[0].curve, std::sqrt(doubt.shift) * chance.normal() / scale, step);
  }

 private:
  List<Doubt> all_;  // The first is the fit itself.
  bool has_rival_ = false;
  double inflation_;
  double reciprocal_dof_;
};

}  // namespace bayeslin::detail
