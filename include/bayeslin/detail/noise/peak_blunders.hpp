// Blunders on the peaks of a season.
//
// Student noise cannot find one: the row is trusted with its peak, or the peak's drift follows it. So this holds the
// peaks still, takes out the rows that the others then foretell worst, and asks whether the evidence prefers that.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <utility>

#include "bayeslin/detail/noise/shared_climb.hpp"

namespace bayeslin::detail {

class PeakBlunders {
 public:
  explicit PeakBlunders(const SharedClimb& settled)
      : climb_(settled), problem_(settled.problem()), fit_(settled.fit), weights_(*settled.tails) {
    List<Detail> given = settled.process->terms().series->season.details;
    search(given);
    // One in the first or the last period passes for growth.
    const Index all = given.size();
    given.erase(std::remove_if(given.begin(), given.end(), [](const Detail& one) { return one.power > 0; }),
                given.end());
    if (given.size() < all) search(given);
  }

  List<Index> rows;       // The caller's; none if the fit stands.
  List<Detail> details;   // Those of the fit without them,
  List<Cavity> cavities;  // and how it foretells each row.

 private:
  static constexpr double gone = 1e-12;  // The factor of a row that is taken out.

  /// Takes out the farthest rows in turn, and asks the evidence each time that the farthest miss has halved.
  void search(const List<Detail>& with) {
    factors_ = List<double>(problem_.rows.count, 1);
    List<Index> out;
    double judged = 0;
    for (int round = 0; round < 30 && 5 * out.size() < problem_.rows.count; ++round) {
      process_ = climb_.with(factors_, with);
      const List<std::pair<double, Index>> misses = far_misses();
      const double largest = misses.empty() ? 0 : std::max_element(misses.begin(), misses.end())->first;
      const bool has_halved = largest < judged / 2;
      if ((has_halved && !judge(out)) || misses.empty()) return;
      if (has_halved || round == 0) judged = largest;
      for (const auto& [size, row] : misses) {
        if (size > 0.8 * largest) factors_[out.emplace_back(row)] = gone;
      }
    }
  }

  [[nodiscard]] Summit top_of(const LatentProcess& process) const {
    return Subset(process, fit_.learned.theta).climb(problem_.rows.where, fit_, true, 0.1L);
  }

  /// The sizes and the rows of the misses that would be blunders, if the details did not drift.
  [[nodiscard]] List<std::pair<double, Index>> far_misses() const {
    Reals theta = fit_.learned.theta;
    const LatentTerms& terms = process_->terms();
    if (terms.series->has(SerialSettings::detail))
      theta[terms.place_of(SerialSettings::detail_drift)] = -SerialTerms::gone;
    const std::optional<Foretold> still = foretold_at(problem_.rows, *process_, fit_, theta);
    if (!still) return {};
    const List<Cavity>& all = still->cavities;
    List<double> sizes;
    for (const Cavity& row : all) sizes.push_back(std::abs(row.residual) * std::sqrt(row.precision));
    const double limit = Tails::blunder * 1.48 * median_of(sizes);
    List<std::pair<double, Index>> found;
    for (Index i = 0; i < all.size(); ++i) {
      if (sizes[i] > limit && std::abs(all[i].residual) > 3 * weights_.step())
        found.emplace_back(sizes[i], all[i].index);
    }
    return found;
  }

  /// Keeps the rows that are `out` if that beats the best log evidence so far. Each is a blunder with the chance that
  /// others are, and has its own square for a variance. Returns whether more are worth trying.
  bool judge(const List<Index>& out) {
    if (!best_) best_ = top_of(*climb_.process).value;
    const Summit top = top_of(*process_);
    std::optional<Foretold> rest = foretold_at(problem_.rows, *process_, fit_, top.t);
    if (!rest) return false;
    List<Cavity>& all = rest->cavities;
    const Real chance = static_cast<Real>(weights_.blunders() + out.size()) / static_cast<Real>(all.size() + 50);
    Real evidence = top.value;
    for (const Cavity& row : all) {
      if (factors_[row.index] != gone) continue;
      if (row.precision == 0 || row.residual == 0) return false;
      evidence +=
          std::log(chance / std::abs(row.residual) * std::sqrt(rest->fit.noise.variance / row.precision)) - 0.5L;
    }
    if (evidence <= *best_) return evidence > *best_ - 10 - 2 * static_cast<Real>(out.size());
    best_ = evidence;
    details = process_->terms().series->season.details;
    rows = out;
    cavities = std::move(all);
    return true;
  }

  const SharedClimb& climb_;
  const NoiseProblem& problem_;
  const Estimate& fit_;
  const SharedWeights& weights_;
  std::optional<Real> best_;
  List<double> factors_;
  std::shared_ptr<LatentProcess> process_;  // Under those.
};

}  // namespace bayeslin::detail
