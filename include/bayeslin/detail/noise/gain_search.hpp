// Seeks the `Gain` of a series among its `GainFamily`, with a climb of theta at each probe.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <utility>

#include "bayeslin/detail/noise/gain_family.hpp"
#include "bayeslin/detail/noise/shared_climb.hpp"

namespace bayeslin::detail {

class GainSearch {
  using Form = GainFamily::Form;
  using Shape = GainFamily::Shape;

 public:
  struct Start {
    Gain gain;
    Reals theta;  // That which suits it.
  };

  struct Found : Start {
    std::optional<Start> with_offset;  // If it has none.
    Real height;                       // As that of a `Place`.
    Real cost;                         // Of its parameters, in log evidence.
  };

  static constexpr Real cost = 1;       // That of one parameter.
  static constexpr double edge = 0.02;  // A zero within this share of an end of the rows is only a large ratio.

  struct Choices {
    std::optional<Found> best;
    std::optional<Found> pacable;  // The best that does not vanish among the rows, which no pace could make up for.

    /// The simpler come first.
    void offer(std::optional<Found> other) {
      if (!other || (best && !(other->height > best->height + 2 * cost && other->gain.vanishes_among_rows(edge))))
        return;
      best = std::move(other);
      if (!best->gain.vanishes_among_rows()) pacable = best;
    }
  };

  /// From a fit under `even` noise.
  static Choices run(SharedClimb even) {
    const Place start{{}, even.fit};
    GainSearch search(std::move(even));
    if (!search.follow(start.fit)) return {};
    const Place level = search.probe(start, start.at);
    const Place alike = search.walk(level, {1, 1});
    const Place crossing = search.beside_offset(level);
    Choices choices;
    // Weights may have given the rows' own noise its gain already, and then only the lingering terms lack one.
    if (alike.height > level.height + cost ||
        (search.problem_.has_weights() && search.walk(level, {1, 0}).height > level.height + 3 * cost))
      choices.offer(search.from_alike(alike));
    // The prior of an offset's two terms takes about 3 from any summit.
    if (crossing.height + 3 > (std::max)(level.height + cost, alike.height))
      choices.offer(search.from_crossing(crossing));
    return choices;
  }

 private:
  struct Place {
    Shape at;
    Estimate fit;
    Real height = -infinity<Real>();  // The log posterior of theta at its summit.
    Real own_noise = 0;               // The product of its sds at the quietest row and the loudest.
    List<Index> offsets{};            // The places in theta of the terms of an offset.
    Real yielded = 0;                 // The height that `unhidden` has given up for it.
  };

  static constexpr double steepest = GainFamily::farthest - 1;  // Past this, the quiet rows are exact.

  explicit GainSearch(SharedClimb even) : climb_(std::move(even)), problem_(climb_.problem()) {}

  /// Leaves what the `even` fit has found to an offset, and tries a gain that is 0 in the middle row beside that.
  [[nodiscard]] Place beside_offset(const Place& even) {
    Shape shape{0, 0, family_.middle(), Form::crossing, {true, has_season()}};
    Place crossing = probe(even, shape);
    shape.form = Form::folded;
    Place folded = probe(even, shape);
    return std::move(folded.height > crossing.height + cost ? folded : crossing);
  }

  /// With a season and an offset spared, or not, as the evidence has it.
  [[nodiscard]] Found found(Place here, Real price) {
    const Shape step = here.at.form == Form::by_ratio ? Shape{0.5} : Shape{0, 0, 0.04};
    const auto weigh = [&](bool Gain::Spares::*which) {  // Returns the loser.
      Shape shape = here.at;
      shape.spares.*which = !(shape.spares.*which);
      Place other = probe(here, shape);
      if (other.height > here.height) other = std::exchange(here, walk(other, step));
      return other;
    };
    const Real height = here.height;
    here = unhidden(here, 0);
    const Real caution = (std::max)(height - here.height, Real{0});
    if (has_season()) weigh(&Gain::Spares::season);
    const Place passed = weigh(&Gain::Spares::offset);
    const bool passes_offset = passed.at.spares.offset && !here.at.spares.offset;
    return {start_at(here), passes_offset ? std::optional(start_at(passed)) : std::nullopt, here.height + caution,
            price};
  }

  [[nodiscard]] Start start_at(const Place& place) const { return {family_.at(place.at), place.fit.learned.theta}; }

  bool follow(const Estimate& fit) { return family_.follow(problem_.rows, *climb_.process, fit); }
  [[nodiscard]] bool has_season() const { return climb_.terms().series->period > 0; }

  /// The two lines part only if the evidence pays for that.
  [[nodiscard]] std::optional<Found> from_alike(Place alike) {
    if (!follow(alike.fit)) return std::nullopt;  // Under even noise, the curve was poorly placed among the quiet rows.
    alike = walk(probe(alike, alike.at), {0.5, 0.5});
    Place apart = walk(walk(walk(alike, {1, 0}), {0, 1}), {0.5, 0.5});
    // A steep gain hides the own noise of its loud rows, so only the prior could favour one that is the smaller there.
    if (std::abs(apart.at.lingering) > 2 && apart.at.lingering * apart.at.own < 0 && !problem_.has_weights())
      apart = probe(apart, {apart.at.lingering, 0});
    if (std::abs(apart.at.own) > steepest) return std::nullopt;
    if (std::optional<Place> steeper = for_few_loud_rows(alike, apart)) return found(std::move(*steeper), cost);
    if (apart.at.lingering != 0 && !(apart.height > probe(apart, {0, apart.at.own}).height + cost)) return std::nullopt;
    const Place across = walk(
        probe(apart, {0, std::abs(apart.at.own), apart.at.lingering > 0 ? 0.05 : 0.95, Form::crossing}), {0, 0, 0.04});
    if (across.height > apart.height + 2 * cost && family_.at(across.at).vanishes_among_rows(edge))
      return from_crossing(across);
    if (apart.at.lingering == 0) return std::nullopt;
    return apart.height > alike.height + 2 * cost ? found(unhidden(apart, apart.at.lingering), 3 * cost)
                                                  : found(alike, cost);
  }

  /// Where an input is mostly off, the many quiet rows would vouch that the few loud ones do not drift either. So if
  /// the lines do not come `apart` by themselves, that of the lingering terms is made steeper, unless that costs much.
  [[nodiscard]] std::optional<Place> for_few_loud_rows(const Place& alike, const Place& apart) {
    if (!family_.at(alike.at).is_mostly_quiet() || apart.height > alike.height + 2 * cost) return std::nullopt;
    Place steeper = probe(alike, alike.at.moved({std::copysign(1, alike.at.lingering)}));
    steeper.yielded = std::max<Real>(apart.height - steeper.height, 0);
    return steeper.height > alike.height - 3 * cost ? std::optional(std::move(steeper)) : std::nullopt;
  }

  [[nodiscard]] std::optional<Found> from_crossing(Place here) {
    if (!follow(here.fit)) return std::nullopt;
    here = walk(unhidden(walk(probe(here, here.at), {0, 0, 0.1}), GainFamily::farthest), {0, 0, 0.02});
    return is_finite(here.height) && here.at.own <= steepest ? std::optional(found(here, 3 * cost)) : std::nullopt;
  }

  /// Where the shared noise is large it hides the rows' own, which the evidence then lets vanish: at the loud rows or
  /// at the quiet ones. So of the log ratios on the way to a `goal` that cost little, this has the most of it.
  [[nodiscard]] Place unhidden(Place top, double goal) {
    const double step = std::copysign(0.5, goal - top.at.own);
    Place kept = top;
    for (Place here = top; (goal - here.at.own) / step >= 1;) {
      here = probe(here, here.at.moved({0, step}));
      if (here.height < top.height - 1.5L * cost) break;
      if (here.height > top.height + top.yielded + cost) kept = top = here;
      if (here.own_noise > kept.own_noise) kept = here;
    }
    kept.yielded = std::max<Real>(top.height + top.yielded - kept.height, 0);
    return kept;
  }

  /// The place of this shape, once theta has climbed `from` another.
  [[nodiscard]] Place probe(const Place& from, Shape to) {
    if (!to.is_in_range()) return lost(from);
    const Where where = problem_.rows.where;
    climb_.changes.gain = family_.at(to);
    const std::shared_ptr<LatentProcess> process =
        climb_.with(climb_.changes.gain->factors(problem_.rows, problem_.plain.origins));
    if (to.form != Form::by_ratio && vanishes_at_most_rows(*process)) return lost(from);
    List<Index> offsets;
    const Reals theta = theta_from(from, process->terms(), offsets);
    const Summit top = Subset(*process, theta).climb(where, from.fit, true, 0.05L);
    std::optional<Estimate> there = fit_at(where, *process, from.fit, top.t);
    if (!there) return lost(from);
    const Real own = there->noise.variance * process->white(top.t);
    const Gain& gain = *climb_.changes.gain;
    return {to, std::move(*there), top.value, own * gain.own.least * gain.largest_own(), offsets};
  }

  /// As where an input is mostly off. Paces go by the median row, and would undo such a gain. One by its ratio suits
  /// those rows.
  [[nodiscard]] static bool vanishes_at_most_rows(const LatentProcess& process) {
    List<double> sizes;
    for (const Index row : process.rows().table.rows) sizes.push_back(std::abs(process.gains[row]));
    return quantile_of(sizes, 0.5) < 1e-4 * quantile_of(sizes, 1);
  }

  [[nodiscard]] static Place lost(Place from) {
    from.height = -infinity<Real>();
    return from;
  }

  /// That of a place, for `terms` which may gain or lose an offset. If it had no gain, its own terms become that.
  [[nodiscard]] static Reals theta_from(const Place& from, const LatentTerms& terms, List<Index>& offsets) {
    using Term = SerialSettings;
    Reals theta = from.fit.learned.theta;
    for (const auto& [offset, like] : {std::pair(Term::offset, Term::exponential), {Term::offset_walk, Term::walk}}) {
      if (!terms.series->has(offset)) continue;
      offsets.push_back(terms.place_of(offset));
      if (!from.offsets.empty()) continue;
      const bool takes_over = from.at.is_even() && terms.series->has(like);
      const Real size = takes_over ? std::max<Real>(std::exchange(theta[terms.place_of(like)], 0), -3) : -1;
      theta.insert(theta.begin() + offsets.back(), size);
    }
    if (offsets.empty() && !from.offsets.empty())
      theta.erase(theta.begin() + from.offsets[0], theta.begin() + from.offsets.back() + 1);
    return theta;
  }

  /// Uphill by whole steps, and then by finer ones until those hardly matter. Both ways are tried alike, so the sign of
  /// y does not matter.
  [[nodiscard]] Place walk(Place here, Shape step) {
    const auto moved = [&](double by) { return probe(here, here.at.moved(step, by)); };
    const auto take = [&](Place next) {
      const bool is_higher = next.height > here.height + 0.02L;
      if (is_higher) here = std::move(next);
      return is_higher;
    };
    bool is_sharp = false;
    for (double size = 1; size > (is_sharp ? 0.003 : 0.2); size /= 2) {
      Place up = moved(size);
      Place down = moved(-size);
      is_sharp = 2 * here.height - up.height - down.height > 4;
      const double by = up.height > down.height ? size : -size;
      for (bool rises = take(std::move(by > 0 ? up : down)); rises && size == 1;) rises = take(moved(by));
    }
    return here;
  }

  SharedClimb climb_;
  const NoiseProblem& problem_;
  GainFamily family_;
};

}  // namespace bayeslin::detail
