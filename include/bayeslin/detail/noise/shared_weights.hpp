// The weights that Student noise gives the rows beside groups or a series.
//
// Student noise makes the precision of each row's own noise e a gamma variable. Variational Bayes gives that the mean
// (nu + 1) / (nu + E e^2 / s^2), and alternates those weights with Gaussian fits.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "bayeslin/detail/noise/robust_search.hpp"

namespace bayeslin::detail {

class SharedWeights {
 public:
  /// What is known of a row, beside its residual.
  enum class Verdict : char { open, good, bad };

  /// From the fit under Student noise `alone`. Only its blunders keep their weights, since the rest may be shared
  /// noise.
  /// @param given_dof 0 if they are learned.
  SharedWeights(const NoiseProblem& problem, const RobustSearch& alone, Real given_dof)
      : given_dof_(given_dof),
        count_(problem.plain.count),
        averaged_(problem.averaged),
        step_(alone.fit.step()),
        tails_{given_dof > 0 ? given_dof : 4, alone.fit.scale()},
        all_tails_(tails_),
        verdicts_(problem.rows.count, Verdict::open),
        readings_(alone.readings) {
    const List<double> sizes = alone.fit.residuals_of(alone.fit.fit().posterior.mean(problem.plain.origins));
    factors_ = tails_.weights(sizes);
    if (readings_.tied_share > 0) ties_ = readings_.commonest_rows(problem.rows, problem.plain);
    for (Index i = 0; i < sizes.size(); ++i) factors_[i] = sizes[i] > Tails::blunder * tails_.scale ? factors_[i] : 1;
  }

  [[nodiscard]] const List<double>& factors() const { return factors_; }
  [[nodiscard]] bool is_blunder(Index row) const { return factors_[row] < 1 / square(Tails::blunder); }
  [[nodiscard]] Index blunders() const {
    Index count = 0;
    for (Index row = 0; row < factors_.size(); ++row) count += is_blunder(row) ? 1 : 0;
    return count;
  }
  /// The rows of the commonest y, if that is repeated, in rising order.
  [[nodiscard]] const List<Index>& ties() const { return ties_; }
  [[nodiscard]] Index tied_blunders() const {
    return std::count_if(ties_.begin(), ties_.end(), [this](Index i) { return is_blunder(i); });
  }
  /// The ties may be a fill value, if they are at most a third of the rows.
  [[nodiscard]] bool may_be_fills() const {
    const auto is_good = [this](Index i) { return verdicts_[i] == Verdict::good; };
    return ties_.size() >= 2 && 3 * static_cast<Real>(ties_.size()) <= count_ &&
           std::none_of(ties_.begin(), ties_.end(), is_good);
  }
  [[nodiscard]] Verdict verdict(Index row) const { return verdicts_[row]; }
  /// That of the readings.
  [[nodiscard]] double step() const { return step_; }
  /// Those of a new row, which may be a blunder.
  [[nodiscard]] const Tails& tails() const { return all_tails_; }
  /// What turns the Gaussian log evidence under the factors into the variational bound.
  [[nodiscard]] Real log_cost() const { return log_cost_; }
  /// The part of that which is for so many blunders among `count` rows: for their places, and for their sizes.
  static Real cost_of_blunders(Real blunders, Real count) {
    return blunders > 0 ? blunders * (3 + std::log(count / blunders)) : 0;
  }
  /// Three blunders or more that have one y are of one cause. This is what `log_cost` has charged for all but the
  /// first.
  [[nodiscard]] Real refund() const {
    const Index out = may_be_fills() ? tied_blunders() : 0;
    return out < 3 ? 0 : cost_of_blunders(static_cast<Real>(out - 1), count_);
  }

  /// Takes the residual of a row to have this size, in scales.
  void restart(Index row, double size) {
    factors_[row] = size > Tails::blunder ? (std::max)(1 / square(size), 1e-250) : 1;
  }
  /// Has a row keep the usual weight, whatever its residual.
  void trust(Index row) { verdicts_[row] = Verdict::good; }
  /// If it is a blunder, no other row may be the bad one in its place.
  void condemn(Index row) { verdicts_[row] = Verdict::bad; }
  /// Takes its own noise to be at least this `miss`, in the units of y, whatever its residual is.
  void hold_out(Index row, double miss) {
    least_misses_.resize(verdicts_.size());
    least_misses_[row] = miss;
  }
  void cap(Index row, double most) { factors_[row] = (std::min)(factors_[row], most); }

  /// Groups or a series can pass through all the readings at a floor. This refuses weights that believe those, and have
  /// given up a third of the rest, since the scale is then on its way to 0.
  void check_floor(const NoiseProblem& problem) const {
    if (!readings_.has_a_floor()) return;
    const Index out = tied_blunders();
    const auto ties = static_cast<Real>(ties_.size());
    if (2 * out < ties_.size() && 3 * static_cast<Real>(blunders() - out) > count_ - ties)
      refuse_ties(problem, ties, join({"with y = ", readings_.commonest}));
  }

  /// Gives the rows their next factors, and returns the largest change in one.
  /// @param own,s2 the residuals and the variance of the fit under the present ones.
  Real reweigh(const List<Residual>& own, Real s2, bool is_series) {
    if (s2 == 0) return 0;
    const List<double> sizes = expected_sizes(own, s2);
    // Blunders would make the tails so heavy that e took the place of the shared noise. So each has just its own square
    // for a variance, and they count only toward the tails of a prediction, and there not by how far out they lie.
    const auto count = static_cast<Real>(own.size());
    List<double> capped = sizes;
    List<double> others = sizes;
    Real blunders = 0;
    for (Index i = 0; i < sizes.size(); ++i) {
      capped[i] = (std::min)(sizes[i], 5 * Tails::blunder);
      if (sizes[i] <= Tails::blunder) continue;
      others[i] = 0;
      ++blunders;
    }
    TailSearch search(others, count - blunders, 0, given_dof_, averaged_);
    tails_.scale = 1;
    search.improve(tails_, 1e-3L);
    all_tails_ = tails_;
    if (blunders > 0) TailSearch(capped, count, 0, given_dof_, averaged_).improve(all_tails_, 1e-3L);
    const List<double> weights = tails_.weights(sizes);
    const double sunk = is_series && !least_misses_.empty() ? sinking(own, s2) : 1;
    Real change = 0;
    log_cost_ = search.excess(averaged_) / 2 - cost_of_blunders(blunders, count);
    for (const Residual& row : own) {
      const double size = sizes[row.index];
      const double faded =
          std::clamp(sunk / square(size), 1e-250, (std::max)(1 / square(size), 0.9 / square(Tails::blunder)));
      const double next = size > Tails::blunder ? faded : weights[row.index];
      const double before = std::exchange(factors_[row.index], next);
      change = std::max<Real>(change, std::abs(next - before) / std::sqrt(next) / std::sqrt(before));
      if (size <= Tails::blunder) log_cost_ -= std::log(next) / 2;
    }
    return change;
  }

  /// What the residual sum lacks, if rounded readings tie so often that the noise would be under a quarter of a step.
  [[nodiscard]] Real lacking_squares(const List<Residual>& own) const {
    Real sum = 0;
    for (const Residual& row : own) sum += row.slack * square(step_ / 4 * row.root_weight) - square(row.scaled);
    return std::max<Real>(sum, 0);
  }

  /// A fit under such weights is too sure of itself. This is the factor of its variances that Huber (1981) takes from
  /// the residuals.
  [[nodiscard]] Real inflation(const List<Residual>& own, Real s2) const {
    if (s2 == 0) return 1;
    Real pulls = 0;
    Real slopes = 0;
    Real weights = 0;
    Real squares = 0;
    for (const Residual& row : own) {
      const Real weight = factors_[row.index];
      const Real squared = square(row.scaled) / s2;
      pulls += weight * squared;
      slopes += weight * (1 - 2 * squared / (tails_.dof + 1));
      weights += weight;
      squares += squared;
    }
    if (squares == 0) return 1;
    const auto count = static_cast<Real>(own.size());
    return std::clamp<Real>(pulls * count * weights / (square((std::max)(slopes, weights / 4)) * squares), 1, 3);
  }

 private:
  /// The factor by which the rows' own variance is under about a third of that by which the others miss a good row, or
  /// else 1. A burst that is held out draws that variance down at each step, and where a series can take its place,
  /// nothing would stop that. Blunders that have this much more weight draw it up again.
  [[nodiscard]] double sinking(const List<Residual>& own, Real s2) const {
    List<double> squares;
    for (const Residual& row : own) {
      if (row.slack > 0 && !is_blunder(row.index))
        squares.push_back(static_cast<double>(square(row.scaled / row.slack) / s2));
    }
    return squares.empty() ? 1 : (std::max)(0.7 * median_of(std::move(squares)), 1.0);
  }

  /// The root of each E e^2, over that of the variance that a factor of 1 has.
  [[nodiscard]] List<double> expected_sizes(const List<Residual>& own, Real s2) const {
    // Rounded readings are on average a quarter of a step from the truth, so no miss is less. Nor is the scale under
    // half a step, or the rows that differ by one would fade, and leave the curve to those that tie.
    const auto least_square = [this](const Residual& row) { return square(step_ / 4 * row.root_weight); };
    Real least = 0;
    for (const Residual& row : own) least += least_square(row) / factors_[row.index];
    s2 = (std::max)(s2, 4 * least / static_cast<Real>(own.size()));
    List<double> sizes(factors_.size());
    for (const Residual& row : own) {
      const Real held = least_misses_.empty() ? 0 : least_misses_[row.index] * row.root_weight;
      const Real expected = (std::max)(square(row.scaled), square(held)) / s2 + std::max<Real>(1 - row.slack, 0);
      sizes[row.index] =
          static_cast<double>(std::sqrt((std::max)(expected, least_square(row) / s2) / factors_[row.index]));
    }
    for (Index i = 0; i < verdicts_.size(); ++i) {
      if (verdicts_[i] == Verdict::good) sizes[i] = (std::min)(sizes[i], 1.0);
    }
    return sizes;
  }

  Real given_dof_;
  Real count_;  // Of the rows that have any weight.
  bool averaged_;
  double step_;
  Tails tails_;
  Tails all_tails_;  // With the blunders.
  List<double> factors_;
  List<Verdict> verdicts_;
  List<double> least_misses_;  // Empty if no row is held out.
  Readings readings_;
  List<Index> ties_;
  Real log_cost_ = 0;
};

}  // namespace bayeslin::detail
