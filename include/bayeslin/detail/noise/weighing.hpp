// Learns a `LatentProcess`, and which of the terms that it weighs the rows call for.
//
// The set without those terms is learned first. A few probes and a climb, at its prior, then say which other sets come
// near it by Schwarz's criterion. `Regression` averages over those by their evidence, and the highest evidence takes
// the best.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <optional>
#include <utility>

#include "bayeslin/detail/noise/mixture.hpp"
#include "bayeslin/detail/noise/subset.hpp"

namespace bayeslin::detail {

/// The frequency at which the periodogram of `values` peaks, in radians a span. A long series is looked at through its
/// last rows, and then through the sums of ever longer runs of them.
inline double peak_frequency(const LatentRows& rows, const List<double>& values, double gap) {
  const Timeline& line = *rows.timeline;
  const Index count = std::min<Index>(values.size(), 256);
  std::pair<double, double> best(0, 1 / gap);
  for (Index run = 1; run == 1 || values.size() >= 512 * run / 8; run *= 8) {
    const double step = pi<double> / (gap * static_cast<double>(run * count));
    List<std::complex<double>> sums(count + 1);
    List<double> powers(count + 1);
    double squares = 0;
    for (Index i = std::max<Index>(values.size() - 512 * run, 0); i < values.size();) {
      const double time = line.between(line.origin, rows.table.times[i]);
      double sum = 0;
      for (const Index first = i; i < (std::min)(first + run, values.size()) && (i == first || line.fresh[i] == 0); ++i)
        sum += values[i];
      squares += square(sum);
      const bool ends = i == values.size() || line.fresh[i] != 0;
      const double cosine = std::cos(step * time);
      const double sine = std::sin(step * time);
      std::complex<double> term = sum;
      for (Index k = 1; k <= count; ++k) {
        sums[k] += term = {term.real() * cosine - term.imag() * sine, term.real() * sine + term.imag() * cosine};
        if (ends) powers[k] += std::norm(std::exchange(sums[k], 0));
      }
    }
    for (Index k = 3; squares > 0 && k <= count; ++k)
      best = (std::max)(best, {powers[k] / squares, step * static_cast<double>(k)});
  }
  return best.second;
}

class Weighing {
  using Term = SerialSettings;

 public:
  Weighing(const NoiseProblem& problem, const LatentProcess& process)
      : problem_(problem),
        process_(process),
        where_(problem.rows.where),
        terms_(process.terms()),
        series_(process.terms().series),
        first_(process.terms().series_theta()) {}

  /// theta at the start, with no term that is weighed.
  [[nodiscard]] Reals plainest() const {
    Reals theta;
    for (const Parameter& parameter : process_.parameters) theta.push_back(parameter.start);
    return terms_.without_weighed(std::move(theta));
  }

  [[nodiscard]] Index unknowns() const {
    return Subset(process_, plainest()).parameters.size() + (process_.known_variance > 0 ? 0 : 1);
  }

  [[nodiscard]] Estimate learn() const { return weigh_terms(learn_plain()); }

  /// The fit with no term that is weighed.
  [[nodiscard]] Estimate learn_plain() const {
    Reals theta = plainest();
    // With few rows the evidence has several summits, and an earlier fit must not decide which are found.
    const bool warm = problem_.start.size() == theta.size() && problem_.plain.count >= 2000;
    for (Index k = 0; warm && k < theta.size(); ++k) {
      if (std::abs(problem_.start[k] - theta[k]) < 8)
        theta[k] = std::clamp(problem_.start[k], process_.parameters[k].lower, process_.parameters[k].upper);
    }
    if (!warm && first_ > 0 && terms_.has_times()) theta = start_of_groups(theta);
    if (series_ && series_->has(Term::cycle) && !terms_.is_weighed(Term::cycle)) theta = start_of_cycle(theta);
    return Subset(process_, theta).from_there().learn(problem_);
  }

  /// The fit with those of them that the rows call for.
  [[nodiscard]] Estimate weigh_terms(const Estimate& plain) const {
    const bool any = has_room(plain, Term::slope_walk) || has_room(plain, Term::cycle);
    List<Summit> sets = any && plain.noise.variance > 0 ? rivals_of(plain) : List<Summit>();
    std::sort(sets.begin(), sets.end(), [](const Summit& a, const Summit& b) { return a.value > b.value; });
    if (sets.empty() || sets[0].value <= (problem_.averaged ? -worth_averaging : 0)) return plain;
    if (!problem_.averaged) return Subset(process_, sets[0].t).from_there().learn(problem_);
    List<Estimate> fits(1, plain);
    for (const Summit& set : sets) {
      if (set.value < std::max<Real>(sets[0].value, 0) - worth_averaging) break;
      Estimate fit = Subset(process_, set.t).from_there().learn(problem_);
      if (fit.learned.converged && fit.learned.log_evidence) fits.push_back(std::move(fit));
    }
    return plain.learned.log_evidence ? mixture_of(where_, process_, std::move(fits)) : plain;
  }

  [[nodiscard]] bool added_cycle(const Estimate& fit) const {
    return terms_.is_weighed(Term::cycle) && terms_.variances(fit.learned.theta).series.cycle > 0;
  }

 private:
  static constexpr Real worth_averaging = 4;  // In log evidence.

  /// Whether a term is weighed, and the rows are enough for that. A few fit some cycle by chance, but an average over a
  /// slope that wanders only makes their forecast as unsure as it should be.
  [[nodiscard]] bool has_room(const Estimate& plain, Index term) const {
    const Index needed = problem_.averaged && term == Term::slope_walk ? unknowns() : 3 * unknowns() + 6;
    return terms_.is_weighed(term) && plain.free_rows() >= static_cast<Real>(needed);
  }

  /// A series with a long memory can stand in for effects that start too small, so these are sized first.
  [[nodiscard]] Reals start_of_groups(const Reals& theta) const {
    const Subset fixed(process_, theta, {});
    Reals sized = Subset(process_, theta, index_range(0, first_)).climb(where_, problem_.learn(&fixed), true, 1).t;
    for (Index k = 0; k < first_; ++k) sized[k] = std::clamp<Real>(sized[k], -3, 20);
    return sized;
  }

  /// The best start for a cycle that the user asked for, from a fit without it.
  [[nodiscard]] Reals start_of_cycle(Reals theta) const {
    const bool sized = series_->place_of(Term::cycle) >= 0;
    const Subset fixed(process_, theta, {});
    const Estimate rough = problem_.learn(&fixed);
    const Summit found = best_probe(rough, theta, Term::cycle, sized);
    return found.t.empty() ? theta : found.t;
  }

  /// The highest of some probes that add `term` to `theta`, or only tune it if it is not to be `sized`.
  [[nodiscard]] Summit best_probe(const Estimate& fit, Reals theta, Index term, bool sized = true) const {
    const Reals given = theta;
    const Real top = process_.revive(theta);
    Summit best{{}, -infinity<Real>(), false};
    const auto probe = [&](Real size) {
      if (sized) theta[terms_.place_of(term)] = std::min<Real>(size, 29);
      const std::optional<Real> height = Subset(process_, theta, {}).height(where_, fit);
      if (height && *height > best.value) best = {theta, *height, false};
    };
    for (Real step = -3; term == Term::slope_walk && step < 13; step += 3) probe(top + step);
    if (term == Term::slope_walk) return best;
    const Real highest = series_->highest_frequency();
    const Index time = first_ + series_->cycle_place();
    for (const Real frequency :
         {std::clamp<Real>(std::log(peak_of(fit, given)), 0.1L, highest - 0.02L), highest - 0.02L, highest - 1.2L}) {
      theta[time + 1] = (std::max)(frequency, Real{0});
      for (const Real memory : {series_->log_gap() + 0.5L, 3 - frequency}) {
        theta[time] = memory;
        for (const Real size : {top > 4 ? Real{0} : top - 3, top - 1, top + 2}) probe(size);
      }
    }
    return best;
  }

  /// That of the innovations which `fit` leaves at `theta`.
  [[nodiscard]] Real peak_of(const Estimate& fit, const Reals& theta) const {
    RowTable table = process_.rows().without_slots();
    List<Index> moments(table.size());  // Rows of one time go in order of y, so that their own order does not matter.
    for (Index i = 1; i < table.size(); ++i) moments[i] = moments[i - 1] + (at_one_time(table, i - 1, i) ? 0 : 1);
    const auto key = [&](Index i) { return std::pair(moments[i], table.row(i)[table.columns - 2]); };
    table.sort([&](Index a, Index b) { return key(a) < key(b); });
    process_.whiten(theta, table);
    const Frame::Curve curve(process_.frame, fit.central, 1);
    List<double> innovations(table.size());
    for (Index i = 0; i < table.size(); ++i) innovations[i] = static_cast<double>(curve.mean_at(table.row(i)));
    return peak_frequency(process_.rows(), innovations, static_cast<double>(std::exp(series_->log_gap())));
  }

  /// The summits of the other sets, each with the value by which it beats `plain`.
  [[nodiscard]] List<Summit> rivals_of(const Estimate& plain) const {
    const Real cost = std::log(plain.free_rows()) / 2;  // Of a parameter.
    const Subset own(process_, plain.learned.theta);
    const std::optional<Real> height = own.height(where_, plain);
    if (!height) return {};
    std::optional<Real> top;
    List<Summit> sets;
    // A term must gain at a probe, and then gain more than rounding and the priors' pull could explain.
    const auto attempt = [&](const Summit& from, Index term, Real parameters) {
      const Summit probe = has_room(plain, term) ? best_probe(plain, from.t, term) : Summit{};
      if (probe.t.empty() || probe.value < from.value + (term == Term::cycle ? 0.5L : 0.02L)) return Summit{};
      if (!top) top = own.climb(where_, plain, false).value;
      Summit found = Subset(process_, probe.t).climb(where_, plain, false);
      if (found.value < (std::max)(*top, from.value) + 1 || series_->repeats_season(found.t.data() + first_))
        return Summit{};
      sets.push_back({found.t, found.value - *top - parameters * cost, false});
      return found;
    };
    const Summit from{plain.learned.theta, *height, false};
    Summit bending = attempt(from, Term::slope_walk, 1);
    const Summit turning = attempt(from, Term::cycle, 3);
    if (bending.t.empty() && only_bends(turning)) {  // A walk may have hidden the slope's from the first probes.
      Summit smooth{turning.t, -infinity<Real>(), false};
      smooth.t[terms_.place_of(Term::cycle)] = -SerialTerms::gone;
      bending = attempt(smooth, Term::slope_walk, 1);
    }
    const Index so_far = sets.size();
    if (!bending.t.empty()) attempt(bending, Term::cycle, 4);
    if (!turning.t.empty() && sets.size() == so_far) attempt(turning, Term::slope_walk, 4);
    // A cycle may leave the level nothing to wander by, and a slope is then far better known.
    if (Reals alone = turning.t; !alone.empty() && series_->learns_both_levels()) {
      alone[terms_.place_of(Term::exponential)] = alone[terms_.place_of(Term::walk)] = -SerialTerms::gone;
      const Summit found = Subset(process_, alone).climb(where_, plain, false);
      if (found.value > turning.value - 2) sets.push_back({found.t, found.value - *top, false});
    }
    const auto gives_way = [&](const Summit& set) { return !bending.t.empty() && only_bends(set); };
    sets.erase(std::remove_if(sets.begin(), sets.end(), gives_way), sets.end());
    return sets;
  }

  /// Whether a set has a cycle whose period is longer than the span. That may fit a bend better than a slope that
  /// wanders does, but it foretells a turn that no row shows. So in an average it gives way to such a slope.
  [[nodiscard]] bool only_bends(const Summit& set) const {
    return problem_.averaged && !set.t.empty() && terms_.sizes(set.t)[Term::cycle] > 0 &&
           terms_.is_weighed(Term::cycle) && series_->periods(set.t.data() + first_) < 1;
  }

  const NoiseProblem& problem_;
  const LatentProcess& process_;
  Where where_;
  const LatentTerms& terms_;
  const std::optional<SerialTerms>& series_;
  Index first_;  // The place in theta of the parameters of the series.
};

}  // namespace bayeslin::detail
