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
    GainSearch search(std::move(even));
    if (!search.follow_fit() || !search.probe({0, 0})) return std::nullopt;
    const Real level = search.height_;
    search.walk({1, 1});
    // Under even noise, the curve was poorly placed among the quiet rows.
    if (search.height_ < level + cost || !search.follow_fit() || !search.probe(search.at_)) return std::nullopt;
    search.walk({0.5, 0.5});
    const Found alike = search.found(cost);
    const Real to_beat = search.height_ + 2 * cost;
    search.walk({1, 0});
    search.walk({0, 1});
    search.walk({0.5, 0.5});
    if (std::abs(search.at_.own) > farthest - 1) return std::nullopt;  // The quiet rows are exact.
    const Found best = search.height_ > to_beat ? search.found(3 * cost) : alike;
    search.height_ -= cost;
    if (search.probe({0, search.at_.own})) return std::nullopt;  // Only the rows' own noise grows.
    return best;
  }

 private:
  struct LogRatios {
    double lingering;
    double own;
  };

  static constexpr double farthest = 13;

  explicit GainSearch(SharedClimb even) : climb_(std::move(even)), problem_(climb_.problem()), fit_(climb_.fit) {}

  [[nodiscard]] Found found(Real price) const { return {gain_at(at_), fit_.learned.theta, price}; }

  /// Takes the sizes from the best fit so far, unless they are as good as constant.
  bool follow_fit() {
    const RowTable& table = climb_.process->rows().table;
    gain_ = {fit_.posterior.mean(problem_.plain.origins), climb_.process->terms().time_column};
    const List<double> by_row = gain_.sizes(problem_.rows, problem_.plain.origins);
    List<double> sizes;
    for (const Index row : table.rows) sizes.push_back(by_row[row]);
    const double range = quantile_of(sizes, 1) - quantile_of(sizes, 0);
    find_trend(table, by_row);
    for (Index i = 0; i < table.size(); ++i) sizes[i] = gain_.size(by_row[table.rows[i]], table.times[i]);
    gain_.lowest = quantile_of(sizes, 0);
    gain_.highest = quantile_of(sizes, 1);
    middle_ = quantile_of(sizes, 0.5);
    height_ = -infinity<Real>();
    return gain_.highest - gain_.lowest > 0.02 * range + 1e3 * epsilon<double> * std::abs(middle_);
  }

  /// By least squares. One that explains under a fifth of the variance of the curve is as likely chance.
  void find_trend(const RowTable& table, const List<double>& by_row) {
    Real mean_time = 0;
    Real mean_value = 0;
    for (Index i = 0; i < table.size(); ++i) {
      mean_time += (table.times[i] - mean_time) / static_cast<Real>(i + 1);
      mean_value += (by_row[table.rows[i]] - mean_value) / static_cast<Real>(i + 1);
    }
    Real times = 0;
    Real values = 0;
    Real products = 0;
    for (Index i = 0; i < table.size(); ++i) {
      times += square(table.times[i] - mean_time);
      values += square(by_row[table.rows[i]] - mean_value);
      products += (table.times[i] - mean_time) * (by_row[table.rows[i]] - mean_value);
    }
    gain_.middle_time = static_cast<double>(mean_time);
    gain_.trend = 5 * square(products) > times * values ? static_cast<double>(products / times) : 0;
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

  /// Moves there if the evidence is higher, once the sizes of the terms have followed.
  bool probe(LogRatios to) {
    if ((std::max)(std::abs(to.lingering), std::abs(to.own)) > farthest) return false;
    const Where where = problem_.rows.where;
    climb_.changes.gain = gain_at(to);
    const std::shared_ptr<LatentProcess> process =
        climb_.with(climb_.changes.gain->factors(problem_.rows, problem_.plain.origins));
    const Summit top = Subset(*process, fit_.learned.theta).climb(where, fit_, true, 0.05L);
    std::optional<Estimate> there = top.value > height_ + 0.02L ? fit_at(where, *process, fit_, top.t) : std::nullopt;
    if (!there) return false;
    fit_ = std::move(*there);
    height_ = top.value;
    at_ = to;
    return true;
  }

  /// Uphill by whole steps either way, and then by ever finer ones.
  void walk(LogRatios step) {
    const auto moves = [&](double by) { return probe({at_.lingering + by * step.lingering, at_.own + by * step.own}); };
    double by = moves(1) ? 1 : -1;
    while (moves(by)) continue;
    for (int halving = 0; halving < 2; ++halving) {
      by /= 2;
      if (!moves(by)) static_cast<void>(moves(-by));
    }
  }

  SharedClimb climb_;
  const NoiseProblem& problem_;
  Gain gain_;          // But for its lines.
  double middle_ = 0;  // The median size.
  Estimate fit_;       // The best so far.
  Real height_ = 0;
  LogRatios at_{};
};

}  // namespace bayeslin::detail
