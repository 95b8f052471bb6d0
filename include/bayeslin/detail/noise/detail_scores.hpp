// How much each of some details would add to the evidence of a season.
//
// Let f be a detail's values, r the residuals, a = f'V^-1 f and b = f'V^-1 r. A coefficient of variance t then adds
// (b^2 t / (1 + a t) - log(1 + a t)) / 2 (Tipping and Faul, 2003), and each series has one of its own.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "bayeslin/detail/noise/latent_process.hpp"

namespace bayeslin::detail {

class DetailScores {
 public:
  struct Candidate {
    Detail detail;  // Once it is scored, with the best t for its variance, in units of s2.
    bool varies;    // Whether it is tried with a coefficient for each period.
    double gain = 0;
  };

  /// @param s2 that which the residuals of `fit` are taken to have.
  DetailScores(const LatentProcess& process, const Estimate& fit, Real s2)
      : process_(process),
        season_(process.terms().series->season),
        theta_(fit.learned.theta),
        table_(process.rows().without_slots()) {
    const Frame::Curve curve(process.frame, fit.central, 1);
    for (Index i = 0; i < table_.size(); ++i)
      residuals_.emplace_back(static_cast<double>(curve.mean_at(table_.row(i)) / std::sqrt(s2)));
  }

  /// The best `count` of these, from the best down.
  [[nodiscard]] List<Candidate> best(List<Candidate> all, Index count) {
    const Index at_once = std::clamp<Index>(2'000'000 / table_.size(), 16, 128) - 1;
    for (Index first = 0; first < all.size(); first += at_once)
      score(&all[first], (std::min)(at_once, all.size() - first));
    std::stable_sort(all.begin(), all.end(), [](const Candidate& a, const Candidate& b) { return a.gain > b.gain; });
    all.truncate((std::min)(count, all.size()));
    return all;
  }

 private:
  struct Sums {
    double a = 0;
    double b = 0;
  };

  /// One that varies changes its sign with each period, so that the season cannot learn it from those before.
  void score(Candidate* candidates, Index count) {
    table_.set_columns(count + 1);
    for (Index i = 0; i < table_.size(); ++i) {
      const double turns = season_.turns(table_.times[i]);
      const double age = season_.age(table_.times[i]);
      const double factor = process_.terms().season_factor(table_, i);
      for (Index j = 0; j < count; ++j) {
        const Detail& detail = candidates[j].detail;
        const double value = factor * detail.at(turns, age);
        const bool flips = value != 0 && candidates[j].varies && std::fmod(detail.period_of(turns), 2) != 0;
        table_.row(i)[j] = flips ? -value : value;
      }
      table_.row(i)[count] = residuals_[i];
    }
    process_.whiten(theta_, table_);
    for (Index j = 0; j < count; ++j) {
      List<Sums> each;  // Of one coefficient.
      for (Index series = 0; series < process_.terms().subjects.size(); ++series) {
        if (!recurs(series, candidates[j].detail)) continue;
        const List<Sums> periods = periods_of(series, j, candidates[j].detail);
        candidates[j].varies ? append_but_strongest(periods, each)
                             : each.push_back(borne_out(periods, candidates[j].detail.power > 0));
      }
      set_gain(each, candidates[j]);
      // Many rows can show a detail that is under a fifth of the noise in each, and so not worth its time.
      if (candidates[j].detail.variance * largest_square(j) < 0.04) candidates[j].gain = 0;
    }
  }

  /// Whether a series has rows near the top of a detail in two periods. Its fringe alone would make that top vast.
  [[nodiscard]] bool recurs(Index series, const Detail& detail) const {
    std::optional<double> seen;
    for (auto [i, end] = process_.rows().timeline->rows_of(series); i < end; ++i) {
      const double turns = season_.turns(table_.times[i]);
      if (seen == detail.period_of(turns) || std::abs(detail.at(turns, 1)) < 0.3) continue;
      if (std::exchange(seen, detail.period_of(turns))) return true;
    }
    return false;
  }

  [[nodiscard]] double largest_square(Index j) const {
    double largest = 0;
    for (Index i = 0; i < table_.size(); ++i) largest = (std::max)(largest, square(table_.row(i)[j]));
    return largest;
  }

  /// The sums of column j in each period.
  [[nodiscard]] List<Sums> periods_of(Index series, Index j, const Detail& detail) const {
    const auto [first, end] = process_.rows().timeline->rows_of(series);
    List<Sums> periods;
    for (Index i = first; i < end;) {
      const double last = detail.period_of(season_.turns(table_.times[i])) + detail.place + 0.5 - past_rounding;
      const double until = season_.middle + last * season_.period;
      Sums sums;
      for (const Index start = i; i < end && (i == start || table_.times[i] < until); ++i) {
        sums.a += square(table_.row(i)[j]);
        sums.b += table_.row(i)[j] * table_.row(i)[table_.columns - 1];
      }
      if (sums.a > 0) periods.emplace_back(sums);
    }
    return periods;
  }

  /// The sum of these `periods`. What happens in just one is no season, so b is at most twice what the rest foretell.
  static Sums borne_out(const List<Sums>& periods, bool grows) {
    Sums all;
    for (const auto& [a, b] : periods) all = {all.a + a, all.b + b};
    Sums most;
    for (const Sums& period : periods) most = period.b * all.b > most.b * all.b ? period : most;
    // Only one period tells of it: the first, if the season can learn it; or else the last, if it grows.
    if (all.a - most.a <= 0.05 * all.a) return grows ? Sums{} : all;
    const double foretold = all.a * (all.b - most.b) / (all.a - most.a);
    return {all.a, std::clamp(2 * foretold, (std::min)(all.b, 0.0), (std::max)(all.b, 0.0))};
  }

  /// Likewise, the strongest period does not count toward a coefficient for each.
  static void append_but_strongest(const List<Sums>& periods, List<Sums>& out) {
    const auto weaker = [](const Sums& x, const Sums& y) { return x.b * x.b * y.a < y.b * y.b * x.a; };
    const Sums* strongest = std::max_element(periods.begin(), periods.end(), weaker);
    for (const Sums& period : periods) {
      if (&period != strongest) out.emplace_back(period);
    }
  }

  static void set_gain(const List<Sums>& each, Candidate& candidate) {
    double excess = 0;
    double squares = 0;
    for (const auto& [a, b] : each) {
      excess += b * b - a;
      squares += a * a;
    }
    const double t = candidate.detail.variance = excess > 0 ? excess / squares : 0;
    candidate.gain = 0;
    for (const auto& [a, b] : each) candidate.gain += (b * b * t / (1 + a * t) - std::log1p(a * t)) / 2;
    // Details that are the same at every row must tie, so that rounding does not choose between them.
    candidate.gain = std::round(100 * candidate.gain) / 100;
  }

  const LatentProcess& process_;
  const Season& season_;
  const Reals& theta_;
  RowTable table_;
  List<double> residuals_;
};

}  // namespace bayeslin::detail
