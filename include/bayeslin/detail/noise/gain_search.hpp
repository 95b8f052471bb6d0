// Seeks the `Gain` of a series. Each of its lines has one parameter: the log of its ratio between the largest row and
// the smallest.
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

  /// From a fit under `even` noise. The two lines start alike, and part only if the evidence pays for that.
  static std::optional<Found> best(SharedClimb even) {
    const Place start{{0, 0}, even.fit};
    GainSearch search(std::move(even));
    if (!search.follow(start.fit)) return std::nullopt;
    const Place level = search.probe(start, start.at);
    Place alike = search.walk(level, {1, 1});
    // Under even noise, the curve was poorly placed among the quiet rows.
    if (!(alike.height > level.height + cost) || !search.follow(alike.fit)) return std::nullopt;
    alike = search.walk(search.probe(alike, alike.at), {0.5, 0.5});
    const Place apart = search.walk(search.walk(search.walk(alike, {1, 0}), {0, 1}), {0.5, 0.5});
    const bool is_exact = std::abs(apart.at.own) > farthest - 1;  // In the quiet rows.
    if (is_exact || !(apart.height > search.probe(apart, {0, apart.at.own}).height + cost)) return std::nullopt;
    return apart.height > alike.height + 2 * cost ? search.found(apart, 3 * cost) : search.found(alike, cost);
  }

 private:
  struct LogRatios {
    double lingering;
    double own;
  };

  struct Place {
    LogRatios at;
    Estimate fit;
    Real height = -infinity<Real>();  // The log posterior of theta at its summit.
  };

  static constexpr double farthest = 13;

  explicit GainSearch(SharedClimb even) : climb_(std::move(even)), problem_(climb_.problem()) {}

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
  [[nodiscard]] Gain::Line line_of(double log_ratio) const {
    const Gain::Line line{log_ratio < 0 ? gain_.highest : gain_.lowest, 1,
                          std::copysign(std::expm1(std::abs(log_ratio)), log_ratio) / (gain_.highest - gain_.lowest)};
    return {line.quietest, 1 / line.at(middle_), line.rate / line.at(middle_)};
  }

  [[nodiscard]] Gain gain_at(LogRatios at) const {
    Gain gain = gain_;
    gain.lingering = line_of(at.lingering);
    gain.own = line_of(at.own);
    return gain;
  }

  /// The place at these ratios, once theta has climbed `from` another.
  [[nodiscard]] Place probe(const Place& from, LogRatios to) {
    if ((std::max)(std::abs(to.lingering), std::abs(to.own)) > farthest) return {to, from.fit};
    const Where where = problem_.rows.where;
    climb_.changes.gain = gain_at(to);
    const std::shared_ptr<LatentProcess> process =
        climb_.with(climb_.changes.gain->factors(problem_.rows, problem_.plain.origins));
    const Summit top = Subset(*process, from.fit.learned.theta).climb(where, from.fit, true, 0.05L);
    std::optional<Estimate> there = fit_at(where, *process, from.fit, top.t);
    return there ? Place{to, std::move(*there), top.value} : Place{to, from.fit};
  }

  /// Uphill by whole steps, and then by two finer ones. Both ways are tried alike, so the sign of y does not matter.
  [[nodiscard]] Place walk(Place here, LogRatios step) {
    const auto moved = [&](double by) {
      return probe(here, {here.at.lingering + by * step.lingering, here.at.own + by * step.own});
    };
    const auto take = [&](Place next) {
      const bool is_higher = next.height > here.height + 0.02L;
      if (is_higher) here = std::move(next);
      return is_higher;
    };
    for (const double size : {1.0, 0.5, 0.25}) {
      Place up = moved(size);
      Place down = moved(-size);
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
