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

#include "bayeslin/detail/noise/shared_weights.hpp"
#include "bayeslin/detail/noise/subset.hpp"

namespace bayeslin::detail {

/// It only borrows its members, and so lives for one question.
struct Witnesses {
  const NoiseProblem& problem;
  const Estimate& fit;  // At the most probable theta.
  const SharedWeights& tails;
  Reweighted make;

  /// Another start for the weights.
  struct Hearing {
    List<Index> cleared;  // The rows that are no blunders after all,
    List<double> sizes;   // and the own noise with which each other row starts, in scales.

    void restart(SharedWeights& weights) const {
      for (Index i = 0; i < sizes.size(); ++i) {
        if (sizes[i] > Tails::blunder) weights.cap(i, (std::max)(1 / square(sizes[i]), 1e-250));
      }
      for (const Index i : cleared) {
        weights.restart(i, 1);
        weights.hold_out(i, 0);
      }
    }
  };

  /// One may do without a fill value, and one clears all that it can. The rest leave out the rows that are furthest
  /// from the curve of the basis, since those may ask too much of the shared noise.
  [[nodiscard]] List<Hearing> hearings() const {
    List<Index> rows;
    for (Index i = 0; i < problem.rows.count; ++i) {
      if (tails.is_blunder(i) && tails.verdict(i) == SharedWeights::Verdict::open) rows.push_back(i);
    }
    List<Hearing> all;
    const List<Index> ties = possible_fills();
    if (rows.empty() && ties.empty()) return all;
    const List<double> misses =
        scaled_residuals(problem.rows, problem.plain.origins, fit.central.mean(problem.plain.origins), 0);
    const auto keep_within = [&](double reach) {
      rows.erase(std::remove_if(rows.begin(), rows.end(), [&](Index i) { return misses[i] > reach; }), rows.end());
    };
    List<double> given = misses;
    given.erase(std::remove(given.begin(), given.end(), 0.0), given.end());
    keep_within(given.empty() ? 0 : 100 * quantile_of(given, 0.6));  // Any further would drag all the rows with them.
    if (std::optional<Hearing> found = hear_without(ties, rows)) all.push_back(std::move(*found));
    if (!rows.empty()) rows = hear(rows).cleared;
    while (!rows.empty() && all.size() < 4) {
      all.push_back(hear(rows));
      keep_within(
          misses[*std::max_element(rows.begin(), rows.end(), [&](Index a, Index b) { return misses[a] < misses[b]; })] /
          2);
    }
    return all;
  }

 private:
  static constexpr double usual = 3;  // The most that the size of a good row is.

  /// The rows of the commonest y, if they are three or more, at most a third of all, and not yet all blunders.
  [[nodiscard]] List<Index> possible_fills() const {
    const double value = Readings(problem.rows, problem.plain).commonest;
    List<Index> rows;
    problem.rows.for_each_block(problem.plain.origins, [&](RowReader& reader) {
      for (Index i = 0; i < reader.block().rows(); ++i) {
        if (reader.block().columns.back().hi[i] == value) rows.push_back(reader.row(i));
      }
    });
    const auto has_verdict = [this](Index i) { return tails.verdict(i) == SharedWeights::Verdict::good; };
    const bool are_out = std::all_of(rows.begin(), rows.end(), [this](Index i) { return tails.is_blunder(i); });
    const bool few = rows.size() >= 3 && 3 * static_cast<Real>(rows.size()) <= problem.plain.count;
    return few && !are_out && std::none_of(rows.begin(), rows.end(), has_verdict) ? rows : List<Index>();
  }

  /// A fill value among the readings can pass for a steep slope, or a wide noise. This is the start without the `ties`,
  /// if the other rows then miss most of them.
  [[nodiscard]] std::optional<Hearing> hear_without(const List<Index>& ties, List<Index> blunders) const {
    if (ties.empty()) return std::nullopt;
    const auto is_tie = [&](Index i) { return std::binary_search(ties.begin(), ties.end(), i); };
    blunders.erase(std::remove_if(blunders.begin(), blunders.end(), is_tie), blunders.end());
    Hearing found = hear(blunders, ties);
    const Index missed = std::count_if(ties.begin(), ties.end(), [&](Index i) { return found.sizes[i] > usual; });
    for (const Index i : ties) found.sizes[i] = 1e3 * (1 + found.sizes[i]);
    return 2 * missed > ties.size() ? std::optional(std::move(found)) : std::nullopt;
  }

  /// Gives these `blunders` their full weight, and reweighs the rows under the same noise. Unlike those of variational
  /// Bayes, the weights are by the residuals alone, and so go quickly to the side that has the most rows.
  [[nodiscard]] Hearing hear(const List<Index>& blunders, const List<Index>& absent = {}) const {
    const Index count = problem.rows.count;
    List<double> factors(count, 1);  // On top of those of `tails`.
    List<char> moves(count);
    for (Index i = 0; i < count; ++i)
      moves[i] = !tails.is_blunder(i) && tails.verdict(i) != SharedWeights::Verdict::good ? 1 : 0;
    for (const Index i : blunders) {
      factors[i] = 1 / tails.factors()[i];
      moves[i] = 1;
    }
    for (const Index i : absent) {
      factors[i] = 1e-6;
      moves[i] = 0;
    }
    Hearing found{{}, List<double>(count)};
    List<double> slacks(count);
    double change = 1;
    for (int step = 0; step < 12 && change > 0.1; ++step) {
      change = 0;
      for (const Cavity& row : cavities_under(factors)) {
        const Index i = row.index;
        const Real unfaded = row.own * factors[i] * tails.factors()[i] * fit.noise.variance;
        slacks[i] = row.own * row.precision;
        found.sizes[i] = static_cast<double>(std::abs(row.residual) * slacks[i] / std::sqrt(unfaded));
        if (moves[i] == 0) continue;
        const double next = std::clamp(square(usual / found.sizes[i]), 1e-100, 1.0) / tails.factors()[i];
        change = (std::max)(change, std::abs(std::log(next / std::exchange(factors[i], next))));
      }
    }
    for (const Index i : blunders) {
      // Its own noise is small wherever the others say little of it, so their miss of it must be usual too.
      if (found.sizes[i] < usual * (std::min)(std::sqrt(2 * slacks[i]), 1.0)) found.cleared.push_back(i);
    }
    return found;
  }

  [[nodiscard]] List<Cavity> cavities_under(const List<double>& factors) const {
    const Reals& theta = fit.learned.theta;
    const std::shared_ptr<LatentProcess> process = make(factors);
    const std::optional<Estimate> other = Subset(*process, theta).fit_at(problem.rows.where, fit, theta);
    return other ? cavities_of(*process, theta, problem.rows, other->central) : List<Cavity>();
  }
};

}  // namespace bayeslin::detail
