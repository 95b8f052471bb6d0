// Has the default terms of a series lean to a walk, of the level or of the slope.
//
// A walk about its fitted line looks like a noise that comes back, but leaves the slope and the far future much less
// certain. So the sets with a walk and no exponential term join the mixture, with more weight than their evidence gives
// them unless that is low. Within them, less of the quick terms is favoured too, for the same reason. The numbers were
// chosen by simulation, as the least under which intervals hold for each walk.
//
// That must only widen. At an observed time a walk is the bolder guess, so each interval also holds the members that
// have an exponential term, though little weight is left to them (see `ScaleMixture`).
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "bayeslin/detail/noise/mixture.hpp"
#include "bayeslin/detail/noise/subset.hpp"

namespace bayeslin::detail {

class Leaning {
  using Term = SerialSettings;

 public:
  /// @param fit one that is averaged, under `process`.
  static void apply(const NoiseProblem& problem, const LatentProcess& process, Estimate& fit) {
    const LatentTerms& terms = process.terms();
    if (!(terms.is_weighed(Term::slope_walk) || terms.is_weighed(Term::cycle)) || !terms.series->learns_both_levels() ||
        !fit.learned.log_evidence || fit.learned.points.empty())
      return;
    Leaning leaning(problem, process, fit);
    const Index points = fit.learned.points.size();
    Reals theta = fit.learned.theta;
    process.revive(theta);
    leaning.hand_over(Term::exponential, Term::walk, theta);
    leaning.add(theta, Term::walk);
    Reals bare = terms.without_weighed(theta);
    // The drift of a season, too, takes a part of a walk's steps for its own.
    if (terms.series->place_of(Term::drift) >= 0) bare[terms.place_of(Term::drift)] = -SerialTerms::gone;
    if (bare != theta) leaning.add(bare, Term::walk);
    if (terms.is_weighed(Term::slope_walk) && problem.plain.count <= 60) {
      Reals bending = bare;
      leaning.hand_over(Term::walk, Term::slope_walk, bending);
      leaning.add(bending, Term::slope_walk);
    }
    leaning.add_white(bare);
    if (fit.learned.points.size() > points) mix_again(problem.rows.where, process, fit);
  }

 private:
  Leaning(const NoiseProblem& problem, const LatentProcess& process, Estimate& fit)
      : problem_(problem), process_(process), terms_(process.terms()), fit_(fit), own_(total_weight(fit)) {}

  void hand_over(Index from, Index to, Reals& theta) const {
    Real& size = theta[terms_.place_of(to)];
    size = (std::max)(size, std::exchange(theta[terms_.place_of(from)], -SerialTerms::gone));
  }

  /// Adds the set of `theta`, which is there for the sake of this `walk`.
  void add(const Reals& theta, Index walk) {
    Estimate set = Subset(process_, theta).from_there().learn(problem_);
    if (!set.learned.converged || !set.learned.log_evidence) return;
    const bool of_slope = walk == Term::slope_walk;
    for (const Index quick : {Term::white, Term::season, Term::drift})
      reweigh(set, walk, quick, [&](Real ratio) { return std::pow(1 + ratio, of_slope ? 0.5L : 0.4L); });
    // A slope's walk that is not far above the white noise would widen the trend of a plain series to no purpose.
    const Real share = of_slope ? 2 * reweigh(set, walk, Term::white, [](Real r) { return r / (20 + r); }) : 1;
    const Real odds = share * square(2 * std::exp(std::min<Real>(set.log_evidence() - fit_.log_evidence(), 3)));
    if (odds > negligible_set) add_points(set, odds * own_, fit_);
  }

  /// Where few rows cannot tell a walk from white noise, all that would have the curve follow each of them. So the set
  /// with no walk either joins with a third of the weight, or less if its Bayes factor is under 1 / e.
  void add_white(Reals theta) {
    theta[terms_.place_of(Term::walk)] = -SerialTerms::gone;
    Estimate set = Subset(process_, theta).from_there().learn(problem_);
    if (!set.learned.converged) return;
    if (set.learned.points.empty())  // It has nothing to average over.
      set.learned.points.push_back({1, Reals(fit_.learned.points[0].scales.size(), 1), set.learned.theta});
    const Real odds = std::exp(std::min<Real>(set.log_evidence() - fit_.log_evidence() + 1, 0)) / 2;
    if (odds > negligible_set) add_points(set, odds * total_weight(fit_), fit_);
  }

  /// Multiplies the weight of each point by a `factor` of the walk's size over that of an `other` term. Returns the
  /// mean factor.
  Real reweigh(Estimate& set, Index walk, Index other, FunctionRef<Real(Real)> factor) const {
    const Real before = total_weight(set);
    for (AveragedPoint& point : set.learned.points) {
      const Reals sizes = terms_.sizes(point.theta);
      if (sizes[other] > 0) point.weight *= factor(sizes[walk] / sizes[other]);
    }
    return total_weight(set) / before;
  }

  const NoiseProblem& problem_;
  const LatentProcess& process_;
  const LatentTerms& terms_;
  Estimate& fit_;
  Real own_;  // The weight of the fit's own points.
};

}  // namespace bayeslin::detail
