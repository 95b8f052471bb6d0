// The part of a row's noise that the rounding of y hides. Rounding to a step adds a variance of step^2 / 12, so no
// residual is taken to show less than that.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "bayeslin/detail/noise/spread_curve.hpp"
#include "bayeslin/detail/noise/ties.hpp"

namespace bayeslin::detail {

class HiddenNoise {
 public:
  explicit HiddenNoise(const NoiseProblem& problem) : readings_(problem.rows, problem.plain) {
    if (problem.averaged && readings_.tied_share > 0 && !readings_.has_a_floor()) find_lone_ties(problem);
  }

  [[nodiscard]] const Readings& readings() const { return readings_; }

  /// What is hidden of each row's squared residual, before eta weighs it, by the caller's indices.
  /// @param eta the log standard deviations under which the `residuals` were scaled.
  [[nodiscard]] List<double> squares(const List<Residual>& residuals, const List<double>& eta) const {
    // A lone tie has its own step, though that raises its sd to at most ten times the largest of the others.
    const Real most = 100 * largest_variance_without_lone_ties(residuals, eta);
    List<double> hidden(eta.size());
    for (const Residual& row : residuals) {
      const double variance = std::exp(2 * eta[row.index]);
      const Real of_tie = most > 0 ? (std::min)(rounding_of(row, lone_steps_[row.index]), most / variance) : 0;
      const Real least = (std::max)(row.slack, least_slack) * (std::max)(rounding_of(row, readings_.step), of_tie);
      hidden[row.index] = static_cast<double>(std::max<Real>(least - square(row.scaled), 0)) * variance;
    }
    return hidden;
  }

  /// That of the rounding of a row with the commonest y.
  [[nodiscard]] double sd_of_tie(Index row) const {
    return (std::max)(readings_.step, lone_steps_.empty() ? 0 : lone_steps_[row]) / std::sqrt(12.0);
  }

  static constexpr Real least_slack = 1e-6L;  // A row that the curve passes through still has a residual to divide by.

 private:
  [[nodiscard]] static Real rounding_of(const Residual& row, double step) {
    return square(step * row.root_weight) / 12;
  }

  /// Readings that are cut to a few figures, or clipped, tie though the step of the others is far finer. The step of a
  /// repeated y is a twentieth of the way to the next value, if that is the larger.
  void find_lone_ties(const NoiseProblem& problem) {
    List<std::pair<double, Index>> y;
    problem.rows.for_each_block(problem.plain.origins, [&](RowReader& reader) {
      for (Index i = 0; i < reader.block().rows(); ++i)
        y.emplace_back(reader.block()[problem.plain.features()].hi[i], reader.row(i));
    });
    std::sort(y.begin(), y.end());
    lone_steps_.resize(problem.rows.count);
    for (Index first = 0, end = 0; first < y.size(); first = end) {
      while (end < y.size() && y[end].first == y[first].first) ++end;
      const double gap = (std::min)(first > 0 ? y[first].first - y[first - 1].first : infinity<double>(),
                                    end < y.size() ? y[end].first - y[first].first : infinity<double>());
      for (Index k = first; end - first > 1 && gap > 20 * readings_.step && k < end; ++k)
        lone_steps_[y[k].second] = gap / 20;
    }
  }

  /// It is 0 if the other rows are too few, or if there are no such ties.
  [[nodiscard]] Real largest_variance_without_lone_ties(const List<Residual>& residuals,
                                                        const List<double>& eta) const {
    Real sum = 0;
    Real dof = 0;
    double largest = -SpreadCurve::farthest;
    for (const Residual& row : residuals) {
      if (lone_steps_.empty() || lone_steps_[row.index] > 0) continue;
      sum += (std::max)(square(row.scaled), row.slack * rounding_of(row, readings_.step));
      dof += row.slack;
      largest = (std::max)(largest, eta[row.index]);
    }
    return dof > 0.5L ? sum / dof * std::exp(2 * largest) : 0;
  }

  Readings readings_;
  List<double> lone_steps_;  // By the caller's indices, and 0 for any other row; or none.
};

}  // namespace bayeslin::detail
