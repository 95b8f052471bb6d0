// Places where a robust fit rests on a few rows, which may be the bad ones.
//
// A level of three rows can be fitted to its one blunder, and a search that drops a quarter of the rows anyway does not
// mind. Such a place shows in the variance of the curve there, which the rows that were left out would halve.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "bayeslin/detail/noise/problem.hpp"
#include "bayeslin/detail/noise/tail_scale.hpp"

namespace bayeslin::detail {

class Contest {
 public:
  /// @param fit any with the prior to use.
  /// @param factors of the weights. A row whose factor is under a half is left out.
  Contest(const NoiseProblem& problem, const Estimate& fit, List<double> factors)
      : problem_(problem), fit_(fit), factors_(std::move(factors)) {
    const Where where = problem.rows.where;
    const Frame frame = FittedNoise::frame_of(problem.plain, fit);
    const bool whole = *std::min_element(factors_.begin(), factors_.end()) == 1;
    const std::optional<Frame::Curve> by_all = curve_of(where, frame, problem.plain, fit);
    const std::optional<Frame::Curve> by_good =
        whole ? by_all : curve_of(where, frame, problem.reweighted(factors_), fit);
    if (!by_all || !by_good) return;
    frame.read(problem.rows, [&](RowReader& reader, const double* values) {
      for (Index i = 0; i < reader.block().rows(); ++i) {
        const Predicted good = by_good->at(values + i * frame.width());
        const Real weight = weight_of(reader, i);
        const bool is_out = factors_[reader.row(i)] < 0.5;
        if (!is_out && weight * good.epistemic < 0.3L) continue;
        const Real all = by_all->at(values + i * frame.width()).epistemic;
        (is_out ? left_out_ : holders_)
            .push_back({reader.row(i), weight * good.epistemic, weight * all, std::sqrt(weight) * std::abs(good.mean)});
      }
    });
  }

  /// The factors, but 1 for the rows that outweigh a few trusted ones, or match them.
  [[nodiscard]] List<double> without_upsets() const {
    return std::any_of(holders_.begin(), holders_.end(), is_even) ? restored(even) : factors_;
  }

  /// If the rows that are left out would be a match for the rest anywhere: the fit in which they have their say.
  [[nodiscard]] std::optional<WideMatrix> rival_curve() const {
    if (std::none_of(left_out_.begin(), left_out_.end(), is_even) &&
        std::none_of(holders_.begin(), holders_.end(), is_opposed))
      return std::nullopt;
    const std::optional<Posterior> other =
        posterior_of(problem_.rows.where, problem_.reweighted(restored(0.95L)), fit_);
    return other ? std::optional(other->mean(problem_.plain.origins)) : std::nullopt;
  }

  /// Factors that fade each row that holds the curve against neighbours that are left out, or that has bent it further
  /// from its neighbours than chance explains. Empty if there are none.
  /// @param rival as `rival_curve` gives it.
  /// @param scale that of the noise.
  [[nodiscard]] List<double> suspects(const std::optional<WideMatrix>& rival, Real scale) const {
    const List<double> misses =
        rival ? scaled_residuals(problem_.rows, problem_.plain.origins, *rival, 0) : List<double>();
    List<double> factors;
    for (const Place& place : holders_) {
      if (rival && is_opposed(place)) fade(factors, place.row, misses[place.row] / scale, 1 - place.by_all);
      const Real slack = 1 - place.by_good;
      if (slack < 0.55L && square(place.miss / scale) > by_chance(slack) * slack)
        fade(factors, place.row, place.miss / scale, slack);
    }
    return factors;
  }

 private:
  struct Place {
    Index row;
    Real by_good;  // Its weight times the variance of the curve there, which for a trusted row is its leverage h;
    Real by_all;   // and the same if no row is left out.
    Real miss;     // Its scaled residual.
  };

  static constexpr Real even = 0.59L;  // Two blunders beside three good rows make the ratio 0.6.

  static bool is_even(const Place& place) { return place.by_all < even * place.by_good; }
  /// Or else most of the rows that could vouch for it are left out.
  static bool is_opposed(const Place& place) {
    return is_even(place) || 1 - place.by_all > 2 * (1 - place.by_good) + 1e-6L;
  }

  /// The most that chance makes of a squared, studentised residual: about its 1% point, and more for many rows. It is
  /// less for being a part of the scale, and where the row stands so alone that a learned prior has widened to suit it.
  [[nodiscard]] Real by_chance(Real slack) const {
    if (slack < 1e-3L) return 4;
    const Real many = slack < 0.05L ? 0 : std::log(static_cast<Real>(holders_.size()));
    return (6.25L + many) * fit_.free_rows() / (fit_.free_rows() + 2.3L + many);
  }

  /// Gives a row the others' miss of it for an sd. That is its `residual`, in scales, over its `slack` 1 - h.
  void fade(List<double>& factors, Index row, Real residual, Real slack) const {
    if (slack < 1e-10L) return;  // No other row says anything of it.
    factors.resize(problem_.rows.count, 1);
    factors[row] = static_cast<double>(std::clamp<Real>(square(slack / residual), 1e-250L, factors[row]));
  }

  /// The factors, but 1 wherever all the rows would bring the variance below this `share`.
  [[nodiscard]] List<double> restored(Real share) const {
    List<double> factors = factors_;
    for (const Place& place : left_out_) {
      if (place.by_all < share * place.by_good) factors[place.row] = 1;
    }
    return factors;
  }

  const NoiseProblem& problem_;
  const Estimate& fit_;
  List<double> factors_;
  List<Place> left_out_;
  List<Place> holders_;  // The trusted rows that have a high leverage.
};

/// The `good` rows of `ShiftedRows`, which may have taken most of a small level for shifted, but with no such upset.
/// Empty if no shifted rows remain.
inline List<double> without_upsets(const NoiseProblem& problem, const Estimate& fit, List<double> good) {
  if (good.empty()) return good;
  const List<double> fair = Contest(problem, fit, good).without_upsets();
  return fair == good || std::any_of(fair.begin(), fair.end(), [](double factor) { return factor < 0.5; })
             ? fair
             : List<double>();
}

}  // namespace bayeslin::detail
