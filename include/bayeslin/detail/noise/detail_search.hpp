// Finds what the harmonics of a season miss: peaks, edges, quicker waves, and the growth of any of them.
//
// Each round scores every detail that the times can show, and takes from a short list the best one after another, for
// as long as they add more to the evidence than their choice costs. It then climbs to the theta that suits them.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <tuple>
#include <utility>

#include "bayeslin/detail/noise/detail_scores.hpp"
#include "bayeslin/detail/noise/subset.hpp"

namespace bayeslin::detail {

class DetailSearch {
  using Term = SerialSettings;
  using Candidate = DetailScores::Candidate;

 public:
  using Make = FunctionRef<std::shared_ptr<LatentProcess>(const List<Detail>&)>;

  /// @param make gives the same `process` with other details.
  /// @param fit one under that process, which follows it as it changes.
  DetailSearch(const NoiseProblem& problem, const NoiseTerms& terms, Make make, std::shared_ptr<LatentProcess> process,
               Estimate& fit)
      : where_(problem.rows.where),
        has_spread_(terms.spread.has_value()),
        make_(make),
        process_(std::move(process)),
        fit_(fit),
        season_(process_->terms().series->season) {}

  /// Returns whether it has added any.
  bool run() {
    constexpr int most_rounds = 10;
    const List<Candidate> all = candidates();
    int rounds = 0;
    while (rounds < most_rounds && (round(all, fit_, season_.cost()) || add_growth())) ++rounds;
    return rounds > 0;
  }

 private:
  static constexpr Index short_list = 63;

  [[nodiscard]] List<Candidate> candidates() const {
    const double step = 1 / season_.steps;
    List<Candidate> all;
    const auto add = [&](Detail::Shape shape, double place, double width) {
      const bool is_there = shape == Detail::wave && width * (static_cast<double>(season_.harmonics) + 0.5) > 1;
      for (int power = is_there ? 1 : 0; power < 2; ++power) all.push_back({{shape, place, width, power}, false});
      if (shape == Detail::box && !has_spread_) all.push_back({{shape, place, width, 0}, true});
    };
    for (double k = 1; 2 * k < season_.steps + 0.2; ++k) {
      for (const double quarters : {0, 1}) add(Detail::wave, quarters / (4 * k), 1 / k);
    }
    // A box of an even number of steps has its middle between two rows, and no row lies on an edge.
    const double stride = season_.is_on_steps(process_->rows().table.times) ? 1 : 0.25;
    for (double k = 0; k < season_.steps - 0.01; k += stride)
      add(Detail::box, (k + (stride < 1 ? 0.125 : 0)) * step, step);
    for (double width = 2; 3 * width < season_.steps; width *= 2) {
      for (double k = 0; k < season_.steps - 0.01; k += width / 2) {
        add(Detail::box, (k + 0.625) * step, width * step);
        add(Detail::bump, k * step, width * step);
      }
    }
    return all;
  }

  /// Moves a box, or one of its edges, for as long as that gains.
  [[nodiscard]] Candidate refined(Candidate best, DetailScores& scores) const {
    const double step = 1 / season_.steps;
    while (best.detail.shape == Detail::box) {
      List<Candidate> moves;
      const auto move = [&](double by, double wider) {
        Candidate next = best;
        next.detail.place += by * step;
        next.detail.width += wider * step;
        if (next.detail.width > step / 2 && next.detail.width < 0.6) moves.push_back(next);
      };
      for (const double way : {-1, 1}) {
        for (const double wider : {-1, 1}) move(way / 2, wider);
        for (const double by : {0.07, 0.17, 0.31}) move(way * by, 0);
      }
      const Candidate next = scores.best(std::move(moves), 1)[0];
      if (next.gain < best.gain + 1) break;
      best = next;
    }
    return best;
  }

  /// A detail that drifts can follow its own growth, a step behind. So that is sought again with the drift left out.
  bool add_growth() {
    List<Candidate> grown;
    for (const Detail& one : season_.details) {
      if (one.power < 2) grown.push_back({{one.shape, one.place, one.width, one.power + 1}, false});
    }
    if (grown.empty()) return false;
    Reals theta = fit_.learned.theta;
    theta[terms().place_of(Term::detail_drift)] = -SerialTerms::gone;
    const std::optional<Estimate> still = fit_at(theta);
    return still && round(grown, *still, 2 + std::log(static_cast<double>(grown.size())));
  }

  /// The other terms have taken in much of what a detail would, so its score is too low. A round therefore begins on
  /// less than the `cost`, and stands only if the evidence has gained that much at its end.
  /// @param start the fit to score against. Its s2 is kept through the round, as the other terms are.
  bool round(List<Candidate> open, Estimate start, double cost) {
    const Real s2 = Estimate(start.central, start.assumptions).noise.variance;
    const List<Detail> before = season_.details;
    const Real height = height_of(fit_);
    Index added = 0;
    while (s2 > 0 && added < Season::most_details && season_.details.size() + 2 <= Season::most_details) {
      DetailScores scores(*process_, start, s2);
      open = scores.best(std::move(open), short_list);
      if (open[0].gain <= (added == 0 ? (std::max)(cost - 3, 1.0) : cost)) break;
      const Candidate chosen = refined(open[0], scores);
      const Detail& best = chosen.detail;
      add(best, start.learned.theta);
      // Growth starts from a size of its own.
      if (best.power == 1) add({best.shape, best.place, best.width, 0, best.variance}, start.learned.theta);
      ++added;
      if (chosen.varies) break;  // Only its drift, which is yet to be learned, can follow it.
      std::optional<Estimate> next = fit_at(start.learned.theta);
      if (!next) break;
      start = std::move(*next);
    }
    if (added == 0) return false;
    std::optional<Estimate> next = settled(start.learned.theta);
    const bool stands = next && height_of(*next) > height + cost;
    if (stands) fit_ = std::move(*next);
    if (!stands) process_ = make_(season_.details = before);
    return stands;
  }

  /// The first brings two terms into `theta`, so small that the shares of the others stay as they were.
  void add(Detail detail, Reals& theta) {
    const double variance = std::exchange(detail.variance, 0) * terms().mean_weight;
    const auto is_alike = [&](const Detail& other) {
      return std::tie(other.shape, other.place, other.width, other.power) ==
             std::tie(detail.shape, detail.place, detail.width, detail.power);
    };
    List<Detail>& details = season_.details;
    const Index k = std::find_if(details.begin(), details.end(), is_alike) - details.begin();
    if (k == details.size()) details.push_back(detail);
    if (!series().has(Term::detail)) {
      const Real* shares = theta.begin() + terms().series_theta();
      const Real top = std::max<Real>(*std::max_element(shares, shares + series().shares()), 0);
      process_ = make_(details);
      theta.insert(theta.begin() + terms().place_of(Term::detail), top - 12);
      theta.insert(theta.begin() + terms().place_of(Term::detail_drift), -SerialTerms::gone);
    }
    const Reals sizes = terms().sizes(theta);
    details[k].variance += variance / static_cast<double>(sizes[Term::detail]);
    process_ = make_(details);
  }

  /// Scales the details to a variance of 1 in all, over the rows, and climbs from the `theta` that goes with that.
  std::optional<Estimate> settled(Reals theta) {
    const List<double>& times = process_->rows().table.times;
    double total = 0;
    for (const Detail& one : season_.details) {
      for (const double time : times) total += one.variance * square(one.at(season_.turns(time), season_.age(time)));
    }
    total /= static_cast<double>(times.size());
    for (Detail& one : season_.details) one.variance /= total;
    process_ = make_(season_.details);
    Real& size = theta[terms().place_of(Term::detail)];
    Real& drift = theta[terms().place_of(Term::detail_drift)];
    size += std::log(total);
    drift = (std::max)(drift + std::log(total), size - 4);
    process_->revive(theta);
    return fit_at(Subset(*process_, theta).climb(where_, fit_, true, 0.1L).t);
  }

  [[nodiscard]] const SerialTerms& series() const { return *terms().series; }
  [[nodiscard]] const LatentTerms& terms() const { return process_->terms(); }
  [[nodiscard]] Real height_of(const Estimate& fit) const {
    return Subset(*process_, fit.learned.theta, {}).height(where_, fit).value_or(-infinity<Real>());
  }
  [[nodiscard]] std::optional<Estimate> fit_at(const Reals& theta) const {
    return detail::fit_at(where_, *process_, fit_, theta);
  }

  Where where_;
  bool has_spread_;  // If so, that is what follows a peak whose height varies.
  Make make_;
  std::shared_ptr<LatentProcess> process_;
  Estimate& fit_;
  Season season_;
};

}  // namespace bayeslin::detail
