// Seeks the `Gain` of a series. Each of its lines has one parameter: the log of its ratio between the loudest row and
// the quietest. Or the line of the lingering terms passes through 0 among the rows, and the place of that is its
// parameter.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <utility>

#include "bayeslin/detail/core/ranks.hpp"
#include "bayeslin/detail/noise/shared_climb.hpp"

namespace bayeslin::detail {

class GainSearch {
 public:
  struct Found {
    Gain gain;
    Reals theta;  // That which suits it.
    Real cost;    // Of its parameters, in log evidence.
  };

  static constexpr Real cost = 1;  // That of one.

  /// From a fit under `even` noise.
  static std::optional<Found> best(SharedClimb even) {
    const Place start{{}, even.fit};
    GainSearch search(std::move(even));
    if (!search.follow(start.fit)) return std::nullopt;
    const Place level = search.probe(start, start.at);
    const Place alike = search.walk(level, {1, 1});
    Place crossing = level;
    Place revived = level;  // Such a gain hides the lingering terms from an even fit.
    const LatentTerms& terms = search.climb_.process->terms();
    for (const Index term : {SerialSettings::exponential, SerialSettings::walk}) {
      if (terms.series->place_of(term) >= 0) revived.fit.learned.theta[terms.place_of(term)] = 0;
    }
    for (const double zero : {0.15, 0.35, 0.5, 0.65, 0.85}) {
      if (Place there = search.probe(revived, {0, 0, zero}); there.height > crossing.height)
        crossing = std::move(there);
    }
    if (!((std::max)(alike.height, crossing.height - cost) > level.height + cost)) return std::nullopt;
    return crossing.height - cost > alike.height ? search.from_crossing(crossing) : search.from_alike(alike);
  }

 private:
  struct Shape {
    double lingering = 0;  // The log ratios, which are negative if the smallest row is the loudest.
    double own = 0;
    double zero = 0;  // The share of the way from the smallest row to the largest; or 0, if the gain keeps its sign.
  };

  struct Place {
    Shape at;
    Estimate fit;
    Real height = -infinity<Real>();  // The log posterior of theta at its summit.
  };

  static constexpr double farthest = 13;

  explicit GainSearch(SharedClimb even) : climb_(std::move(even)), problem_(climb_.problem()) {}

  /// The two lines part only if the evidence pays for that.
  [[nodiscard]] std::optional<Found> from_alike(Place alike) {
    if (!follow(alike.fit)) return std::nullopt;  // Under even noise, the curve was poorly placed among the quiet rows.
    alike = walk(probe(alike, alike.at), {0.5, 0.5});
    const Place apart = walk(walk(walk(alike, {1, 0}), {0, 1}), {0.5, 0.5});
    if (std::abs(apart.at.own) > farthest - 1) return std::nullopt;  // The quiet rows are exact.
    if (apart.at.lingering != 0 && !(apart.height > probe(apart, {0, apart.at.own}).height + cost)) return std::nullopt;
    const Place across =
        walk(probe(apart, {0, std::abs(apart.at.own), apart.at.lingering > 0 ? 0.05 : 0.95}), {0, 0, 0.04});
    if (across.height > apart.height + 2 * cost) return from_crossing(across);
    if (apart.at.lingering == 0) return std::nullopt;
    return apart.height > alike.height + 2 * cost ? found(unhidden(apart), 3 * cost) : found(alike, cost);
  }

  [[nodiscard]] std::optional<Found> from_crossing(Place here) {
    if (!follow(here.fit)) return std::nullopt;
    here = walk(walk(walk(probe(here, here.at), {0, 0, 0.1}), {0, 1}), {0, 0, 0.02});
    return is_finite(here.height) && here.at.own <= farthest - 1 ? std::optional(found(here, 3 * cost)) : std::nullopt;
  }

  /// Where the lingering terms are large they hide the rows' own noise, which the evidence then lets vanish. So that
  /// grows with them as far as costs little.
  [[nodiscard]] Place unhidden(Place here) {
    const Real least = here.height - 1.5L * cost;
    const double step = std::copysign(0.5, here.at.lingering);
    while ((here.at.lingering - here.at.own) / step >= 1) {
      Place next = probe(here, {here.at.lingering, here.at.own + step});
      if (next.height < least) break;
      here = std::move(next);
    }
    return here;
  }

  [[nodiscard]] Found found(const Place& place, Real price) const {
    return {gain_at(place.at), place.fit.learned.theta, price};
  }

  /// Takes the sizes from a `fit`, unless they are as good as constant.
  bool follow(const Estimate& fit) {
    const RowTable& table = climb_.process->rows().table;
    gain_ = {fit.posterior.mean(problem_.plain.origins), climb_.process->terms().time_column};
    const List<double> by_row = gain_.sizes(problem_.rows, problem_.plain.origins);
    List<double> sizes;
    for (const Index row : table.rows) sizes.push_back(by_row[row]);
    find_trend(table.times, sizes);
    const double with_trend = quantile_of(sizes, 1) - quantile_of(sizes, 0);
    for (Index i = 0; i < table.size(); ++i) sizes[i] = gain_.size(by_row[table.rows[i]], table.times[i]);
    gain_.lowest = quantile_of(sizes, 0);
    gain_.highest = quantile_of(sizes, 1);
    middle_ = quantile_of(sizes, 0.5);
    return gain_.highest - gain_.lowest > 0.02 * with_trend + 1e3 * epsilon<double> * std::abs(middle_);
  }

  /// By least squares. One that explains under a fifth of the variance of the `values` is as likely chance.
  void find_trend(const List<double>& times, const List<double>& values) {
    Real mean_time = 0;
    Real mean_value = 0;
    for (Index i = 0; i < times.size(); ++i) {
      mean_time += (times[i] - mean_time) / static_cast<Real>(i + 1);
      mean_value += (values[i] - mean_value) / static_cast<Real>(i + 1);
    }
    Real of_times = 0;
    Real of_values = 0;
    Real products = 0;
    for (Index i = 0; i < times.size(); ++i) {
      of_times += square(times[i] - mean_time);
      of_values += square(values[i] - mean_value);
      products += (times[i] - mean_time) * (values[i] - mean_value);
    }
    gain_.middle_time = static_cast<double>(mean_time);
    const Real slope = products / of_times;
    gain_.trend = 5 * slope * products > of_values ? static_cast<double>(slope) : 0;
  }

  /// It is 1 in the middle row.
  [[nodiscard]] Gain::Line line_of(double log_ratio, double quietest) const {
    const double reach = (std::max)(gain_.highest - quietest, quietest - gain_.lowest);
    const Gain::Line line{quietest, 1, std::copysign(std::expm1(std::abs(log_ratio)), log_ratio) / reach};
    return {quietest, 1 / line.folded_at(middle_), line.rate / line.folded_at(middle_)};
  }

  [[nodiscard]] Gain gain_at(Shape at) const {
    Gain gain = gain_;
    const auto end_of = [&](double log_ratio) { return log_ratio < 0 ? gain.highest : gain.lowest; };
    const double zero = gain.lowest + at.zero * (gain.highest - gain.lowest);
    gain.lingering = at.zero > 0 ? Gain::Line{zero, 0, 2 / (gain.highest - gain.lowest)}
                                 : line_of(at.lingering, end_of(at.lingering));
    gain.own = line_of(at.own, at.zero > 0 ? zero : end_of(at.own));
    return gain;
  }

  /// The place of this shape, once theta has climbed `from` another.
  [[nodiscard]] Place probe(const Place& from, Shape to) {
    const bool is_lost = from.at.zero > 0 && (to.zero <= 0 || to.zero >= 1 || to.own < 0);
    if (is_lost || (std::max)(std::abs(to.lingering), std::abs(to.own)) > farthest) return {to, from.fit};
    const Where where = problem_.rows.where;
    climb_.changes.gain = gain_at(to);
    const std::shared_ptr<LatentProcess> process =
        climb_.with(climb_.changes.gain->factors(problem_.rows, problem_.plain.origins));
    const Summit top = Subset(*process, from.fit.learned.theta).climb(where, from.fit, true, 0.05L);
    std::optional<Estimate> there = fit_at(where, *process, from.fit, top.t);
    return there ? Place{to, std::move(*there), top.value} : Place{to, from.fit};
  }

  /// Uphill by whole steps, and then by finer ones until those hardly matter. Both ways are tried alike, so the sign of
  /// y does not matter.
  [[nodiscard]] Place walk(Place here, Shape step) {
    const auto moved = [&](double by) {
      return probe(
          here, {here.at.lingering + by * step.lingering, here.at.own + by * step.own, here.at.zero + by * step.zero});
    };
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
  Gain gain_;          // But for its lines.
  double middle_ = 0;  // The median size.
};

}  // namespace bayeslin::detail
