// Gives a few groups with slopes the intervals of t tests on their own estimates, which no one prior does.
//
// Runs that differ only in gain have their offsets and slopes on a line. A uniform prior on the correlation is slow to
// believe that, and leaves the intercept far too wide, so it is tilted toward effects in proportion. But a few groups
// often lie near a line by chance. So that is done only where the fit could not use one effect to correct another.
//
// Near a line, each effect also counts as further groups for the others, and the posterior is too sure of its variance.
// So the prior of that is tilted upward until it is no surer than the t test.
//
// The fit is learned again after each tilt, since its points did not reach so far into the tails. theta has variances
// over s2, so a tilt that raises one also lowers s2, which is then raised again: to where it was, or to the t test
// on the residuals within the groups if that is less.
#pragma once

#include <algorithm>
#include <bitset>
#include <cmath>
#include <memory>
#include <optional>
#include <utility>

#include "bayeslin/detail/noise/shown_effects.hpp"
#include "bayeslin/detail/noise/weighing.hpp"

namespace bayeslin::detail {

class FewGroups {
 public:
  /// @param fit one that is averaged, under `process`. It keeps its evidence and its most probable theta.
  static void apply(const NoiseProblem& problem, const std::shared_ptr<LatentProcess>& process, Estimate& fit) {
    List<ShownEffects::Effect> effects = ShownEffects::of_few_levels(process->terms());
    if (effects.empty() || fit.learned.points.empty()) return;
    FewGroups few(problem, *process, fit);
    for (ShownEffects::Effect& effect : effects) effect.coefficients = few.coefficients_of(effect);
    few.tilt(process, effects);
  }

 private:
  FewGroups(const NoiseProblem& problem, LatentProcess& process, Estimate& fit)
      : problem_(problem), where_(problem.rows.where), process_(process), fit_(fit), unrelated_(fit.learned.theta) {
    const LatentTerms& terms = process.terms();
    for (Index g = 0; g < terms.groupings.size(); ++g)
      std::fill(unrelated_.data() + terms.theta_of(g) + terms.groupings[g].size(),
                unrelated_.data() + terms.theta_of(g + 1), 0);
  }

  void tilt(const std::shared_ptr<LatentProcess>& process, const List<ShownEffects::Effect>& effects) {
    constexpr int most_rounds = 5;
    std::optional<ShownEffects> shown(std::in_place, where_, process, fit_);
    Real noise = shown->log_width_of_noise();
    bool changed = false;
    const auto take = [&](PriorTilts tilts) {
      if (!learn_under(std::move(tilts))) return false;
      if (!changed) noise = (std::min)(noise, shown->log_width(within_groups()));  // That reads all the rows.
      process_.s2_factor = shown.emplace(where_, process, fit_).keep_noise(noise);
      return changed = true;
    };
    if (PriorTilts first = proportions(); !first.correlations.empty()) take(std::move(first));
    for (int round = 0; round < most_rounds; ++round) {
      const std::optional<PriorTilts::OfVariance> remedy = shown->remedy(effects);
      if (!remedy) break;
      PriorTilts next = process_.tilts;
      next.variances.push_back(*remedy);
      if (!take(std::move(next))) break;
    }
    if (changed) mix_again(where_, process_, fit_);
  }

  /// s2 from the rows' own residuals alone, at the most probable theta.
  [[nodiscard]] Scatter<Real> within_groups() const {
    Real squares = 0;
    Real dof = 0;
    for (const Cavity& row : cavities_of(process_, fit_.learned.theta, problem_.rows, fit_.central)) {
      squares += row.residual * row.own_residual() * row.precision;
      dof += row.slack();
    }
    return {dof > 0 ? squares / dof : 0, std::max<Real>(dof, 1)};
  }

  /// Gives the fit the points of these `tilts`. If that fails, nothing changes.
  bool learn_under(PriorTilts tilts) {
    std::swap(process_.tilts, tilts);
    const Estimate tilted = Weighing(problem_, process_).learn();
    if (!tilted.learned.converged || tilted.learned.points.empty()) {
      process_.tilts = std::move(tilts);
      return false;
    }
    process_.tilts.log_norm += tilted.log_evidence() - fit_.log_evidence();
    process_.s2_factor = 1;
    fit_.learned.points.clear();
    add_points(tilted, 1, fit_);
    return true;
  }

  /// For p effects, the power p / 2 gives each sum of them about its t test (after Berger and Sun, 2008).
  [[nodiscard]] PriorTilts proportions() const {
    PriorTilts tilts;
    const List<Grouping>& groupings = process_.terms().groupings;
    for (Index g = 0; g < groupings.size(); ++g) {
      const Index p = groupings[g].size();
      const Index levels = groupings[g].levels.size();
      if (p == 1 || !groupings[g].settings.correlated || levels > p + 6) continue;  // More show a line well enough.
      const Real share = std::min<Real>(1 - 5 * correctable(g), 1);
      if (share > 0) tilts.correlations.push_back({g, share * static_cast<Real>((std::min)(p, levels)) / 2});
    }
    return tilts;
  }

  /// About how many coefficients the fit would know better if the effects of grouping g were in proportion. That is so
  /// of an input between groups that enters the offsets alone, or of a slope that some groups do not show. If none is,
  /// the covariance of the coefficients is linear in that of the effects; else it is concave. So this is what it loses,
  /// on average over correlations near 1 whose signs cancel.
  [[nodiscard]] Real correctable(Index g) const {
    const Index p = process_.terms().groupings[g].size();
    const Index patterns = p == 2 ? 2 : p <= 4 ? 4 : 8;
    const std::optional<Frame::Curve> before = curve_at(unrelated_);
    Real lost = 0;
    for (Index signs = 0; signs < patterns; ++signs) {
      Reals theta = unrelated_;
      Real* angles = theta.data() + process_.terms().theta_of(g) + p;
      for (Index i = 1; i < p; angles += i++)  // Each with the offset, in the signs of a row of Hadamard's matrix.
        angles[0] = std::bitset<8>(static_cast<unsigned>(i & signs)).count() % 2 == 0 ? 3 : -3;
      lost -= growth(before, curve_at(theta)) / static_cast<Real>(patterns);
    }
    return lost;
  }

  /// How many have a variance in proportion to its own, where the other effects vary so much that they tell nothing.
  [[nodiscard]] Real coefficients_of(const ShownEffects::Effect& effect) const {
    const Grouping& grouping = process_.terms().groupings[effect.grouping];
    Reals theta = unrelated_;
    Real* variances = theta.data() + process_.terms().theta_of(effect.grouping);
    const Real large =
        std::min<Real>(*std::max_element(variances, variances + grouping.size()) + 6, Grouping::farthest);
    for (Index j = 0; j < grouping.size(); ++j) variances[j] = j == effect.which ? variances[j] : large;
    const std::optional<Frame::Curve> before = curve_at(theta);
    variances[effect.which] += std::log(2.0L);
    return growth(before, curve_at(theta));
  }

  /// The trace of one covariance of the coefficients over another, less their number.
  [[nodiscard]] Real growth(const std::optional<Frame::Curve>& before, const std::optional<Frame::Curve>& after) const {
    const Index size = process_.frame.size();
    auto sum = -static_cast<Real>(size);
    for (Index k = 0; before && after && k < size; ++k) {
      Reals column(size);
      for (Index j = 0; j <= k; ++j) column[j] = after->root(j, k);
      const List<double> z = before->in_root(std::move(column));
      sum += inner(z, z);
    }
    return sum;
  }

  [[nodiscard]] std::optional<Frame::Curve> curve_at(const Reals& theta) const {
    std::optional<Moments> sums = process_.sums(theta);
    return sums ? curve_of(where_, process_.frame, std::move(*sums), fit_) : std::nullopt;
  }

  const NoiseProblem& problem_;
  Where where_;
  LatentProcess& process_;
  Estimate& fit_;
  Reals unrelated_;  // Its theta, with no correlation between effects.
};

}  // namespace bayeslin::detail
