// Blunders that would vouch for each other, if they were believed together.
//
// The first weights come from a fit that knows nothing of groups or a series, and to which every row of an outlying
// group is a blunder. The others then say nothing for any one of them, and so the weights stay as they are. Only a
// start with all of them back can show that they agree.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <utility>

#include "bayeslin/detail/noise/shared_climb.hpp"

namespace bayeslin::detail {

class Witnesses {
 public:
  explicit Witnesses(SharedClimb settled)
      : climb_(std::move(settled)),
        problem_(climb_.problem()),
        fit_(climb_.fit),
        tails_(*climb_.tails),
        misses_(scaled_residuals(problem_.rows, problem_.plain.origins, fit_.central.mean(problem_.plain.origins), 0)),
        typical_miss_(positive_quantile(misses_, 0.6)),
        evening_(problem_.rows.count),
        ties_(tails_.may_be_fills() ? tails_.ties() : List<Index>()) {
    List<double>& shifts = climb_.changes.shifts;
    for (Index i = 0; i < shifts.size(); ++i) {
      if (tails_.verdict(i) == SharedWeights::Verdict::open) shifts[i] = 0;  // No mirrored row could agree.
    }
    problem_.rows.for_each_block(problem_.plain.origins, [&](RowReader& reader) {
      for (Index i = 0; i < reader.block().rows(); ++i) evening_[reader.row(i)] = weight_of(reader, i);
    });
    const double typical = positive_quantile(evening_, 0.5);
    for (double& weight : evening_) weight = weight > typical ? typical / weight : 1;
  }
  Witnesses(const Witnesses&) = delete;  // It refers to its own copy of the climb.
  Witnesses& operator=(const Witnesses&) = delete;

  /// One may do without a fill value, and one clears all that it can. The rest leave out the rows that are furthest
  /// from the curve of the basis, since those may ask too much of the shared noise.
  [[nodiscard]] List<Restart> hearings() const {
    List<Index> rows;
    for (Index i = 0; i < problem_.rows.count; ++i) {
      const bool is_open = tails_.is_blunder(i) && tails_.verdict(i) == SharedWeights::Verdict::open;
      if (is_open && misses_[i] < 100 * typical_miss_) rows.push_back(i);  // Any further would drag all the rows along.
    }
    List<Restart> all;
    if (std::optional<Restart> found = hear_without_ties(rows)) all.push_back(std::move(*found));
    if (rows.empty()) return all;
    add_pardons(rows, all);
    const Index most_starts = all.size() + 4;
    const Restart first = hear(rows);
    const Index heard = std::exchange(rows, first.cleared).size();
    while (!rows.empty() && all.size() < most_starts) {
      all.push_back(rows.size() == heard ? first : hear(rows));
      double most = 0;
      for (const Index i : rows) most = (std::max)(most, misses_[i]);
      rows.erase(std::remove_if(rows.begin(), rows.end(), [&](Index i) { return misses_[i] > most / 2; }), rows.end());
    }
    return all;
  }

 private:
  static constexpr double usual = 3;  // The most that the size of a good row is.

  /// Rows of weight 0 have zeros.
  static double positive_quantile(List<double> values, double share) {
    values.erase(std::remove(values.begin(), values.end(), 0.0), values.end());
    return values.empty() ? 0 : quantile_of(values, share);
  }

  /// Where few degrees of freedom are left, the rows that are believed may agree by chance, under a scale so small that
  /// it makes blunders of good ones. No hearing under that scale would clear those, so these starts just take them
  /// back: all of them, and then the nearer.
  void add_pardons(List<Index> rows, List<Restart>& all) const {
    Real dof = 0;
    for (const Cavity& row : climb_.cavities()) dof += tails_.is_blunder(row.index) ? 0 : row.slack();
    const List<double>& factors = tails_.factors();
    for (int count = 0; dof < 15 && count < 3 && !rows.empty(); ++count) {
      all.push_back({rows, {}});
      double least = 1;
      for (const Index i : rows) least = (std::min)(least, factors[i]);
      rows.erase(std::remove_if(rows.begin(), rows.end(), [&](Index i) { return factors[i] < 2 * least; }), rows.end());
    }
  }

  /// A fill value among the readings can pass for a steep slope, or a wide noise. This is the start without the ties,
  /// if that is news: the other rows then miss over a quarter of them, and some row has changed sides.
  [[nodiscard]] std::optional<Restart> hear_without_ties(List<Index> blunders) const {
    const auto is_tie = [this](Index i) { return std::binary_search(ties_.begin(), ties_.end(), i); };
    blunders.erase(std::remove_if(blunders.begin(), blunders.end(), is_tie), blunders.end());
    const bool were_out = tails_.tied_blunders() == ties_.size();
    if (ties_.empty() || (were_out && blunders.empty())) return std::nullopt;
    Restart found = hear(blunders, ties_);
    const Index missed = std::count_if(ties_.begin(), ties_.end(), [&](Index i) { return found.sizes[i] > 2; });
    if (4 * missed <= ties_.size() || (were_out && found.cleared.empty())) return std::nullopt;
    for (const Index i : ties_) found.sizes[i] = 1e3 * (1 + found.sizes[i]);
    return found;
  }

  /// Gives these `blunders` their full weight, and reweighs the rows under the same noise. Unlike those of variational
  /// Bayes, the weights are by the residuals alone, and so go quickly to the side that has the most rows.
  [[nodiscard]] Restart hear(const List<Index>& blunders, const List<Index>& absent = {}) const {
    const Index count = problem_.rows.count;
    List<double> factors(count, 1);  // On top of those of `tails_`.
    List<char> moves(count);
    for (Index i = 0; i < count; ++i)
      moves[i] = !tails_.is_blunder(i) && tails_.verdict(i) != SharedWeights::Verdict::good ? 1 : 0;
    for (const Index i : blunders) {
      factors[i] = 1 / tails_.factors()[i];
      moves[i] = 1;
    }
    for (Index i = 0; i < count; ++i) factors[i] *= moves[i] != 0 ? evening_[i] : 1;
    for (const Index i : absent) {
      factors[i] = 1e-6;
      moves[i] = 0;
    }
    Restart found{{}, List<double>(count)};
    List<double> slacks(count);
    double change = 1;
    for (int step = 0; step < 12 && change > 0.1; ++step) {
      change = 0;
      const std::optional<Foretold> heard =
          foretold_at(problem_.rows, *climb_.reweighted(factors), fit_, fit_.learned.theta);
      if (!heard) break;
      for (const Cavity& row : heard->cavities) {
        const Index i = row.index;
        const Real unfaded = row.own * factors[i] * tails_.factors()[i] * fit_.noise.variance;
        slacks[i] = row.slack();
        found.sizes[i] = static_cast<double>(std::abs(row.own_residual()) / std::sqrt(unfaded));
        if (moves[i] == 0) continue;
        const double next = std::clamp(square(usual / found.sizes[i]), 1e-100, 1.0) / tails_.factors()[i];
        change = (std::max)(change, std::abs(std::log(next / std::exchange(factors[i], next))));
      }
    }
    for (const Index i : blunders) {
      // Its own noise is small wherever the others say little of it, so their miss of it must be usual too.
      if (found.sizes[i] < usual * (std::min)(std::sqrt(2 * slacks[i]), 1.0)) found.cleared.push_back(i);
    }
    return found;
  }

  SharedClimb climb_;
  const NoiseProblem& problem_;
  const Estimate& fit_;
  const SharedWeights& tails_;
  List<double> misses_;  // From the curve of the basis.
  double typical_miss_;
  List<double> evening_;  // Factors that leave no row heavier than the typical one, and so none with more votes.
  List<Index> ties_;      // Those that may be a fill value.
};

}  // namespace bayeslin::detail
