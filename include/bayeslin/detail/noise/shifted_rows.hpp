// Bad rows that all miss on one side, by only a few scales. None of them is an outlier, so Student noise takes them for
// a wider noise, and its curve leans toward them. Together they show as a second hump in the residuals.
//
// The misses from the good rows' curve are fitted by EM as a mixture: a Gaussian for the good rows, a shifted one for
// the bad, and a few strays of Cauchy's law. Bad rows may be commoner at some inputs. Those are where least squares is
// *pulled* furthest from the good curve, so the log odds that a row is bad are a line in that pull.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "bayeslin/detail/core/ranks.hpp"
#include "bayeslin/detail/noise/tails.hpp"

namespace bayeslin::detail {

class ShiftedRows {
 public:
  /// What a fit leaves of each row, as `signed_residuals`. Both are empty if the fit failed.
  struct Left {
    List<double> by_curve;
    List<double> by_all{};  // With the noise that rows share, if there is any.

    [[nodiscard]] const List<double>& misses() const { return by_all.empty() ? by_curve : by_all; }
  };

  /// The weighted count, mean and scatter of some values.
  struct Tally {
    double count = 1e-9;
    double mean = 0;
    double scatter = 0;

    void add(double weight, double value) {
      const double off = value - mean;
      count += weight;
      mean += weight / count * off;
      scatter += weight * off * (value - mean);
    }
  };

  /// Fits the rows under these factors of their weights.
  using Refit = FunctionRef<Left(const List<double>&)>;

  /// @param misses those of a robust fit, which has this `scale` and so many `parameters`. Absent rows have 0.
  /// @param step that of the readings, at a typical weight.
  ShiftedRows(List<double> misses, Real scale, Real parameters, double step, Refit refit)
      : refit_(refit),
        unit_(static_cast<double>(scale)),
        parameters_(static_cast<double>(parameters)),
        least_scale_((std::max)(step / unit_ / 2, 0.01)),
        robust_(in_units(std::move(misses))),
        kept_(robust_.size()) {
    List<double> sizes(round_up(robust_.size(), wide_granule));
    for (Index i = 0; i < robust_.size(); ++i) {
      if (std::abs(robust_[i]) > Tails::far_out) continue;
      kept_[i] = 1;
      sizes[i] = std::abs(robust_[i]);
      if (sizes[i] > 0) rows_.push_back(i);
    }
    const auto count = static_cast<double>(rows_.size());
    if (count < 2 * parameters_ + 8) return;
    plain_ = left_under(kept_).by_curve;
    TailSearch student(sizes, count, parameters, 0, false);
    Tails tails;
    student.improve(tails, least_scale_ / 2);
    // Among few rows chance makes humps, and among many two humps fit nearly any noise a little better.
    const double margin = 1.25 + 20 / count + 0.015 * count;
    to_beat_ = static_cast<double>(student.height()) - count * std::log(pi<double>) / 2 + margin;
  }

  /// The chance that each row is good, as a factor of its weight. Empty unless a mixture beats Student noise.
  [[nodiscard]] List<double> good_rows() const {
    if (plain_.empty()) return {};
    const Mixture below = fitted(-1);
    const Mixture above = fitted(1);
    // Within one level of a category, either hump can be called the shifted one.
    const bool both = (std::min)(below.height, above.height) > to_beat_;
    const Mixture& best = (both ? below.bad_rows < above.bad_rows : below.height > above.height) ? below : above;
    return best.height > to_beat_ ? floored(best.good) : List<double>();
  }

 private:
  struct Mixture {
    List<double> good;                    // The chance that each row is,
    List<double> bad;                     // and that it is shifted.
    double bad_rows = 0;                  // The sum of the latter.
    double height = -infinity<double>();  // The log likelihood, less what the slope of the odds costs.
  };

  /// The odds that a row is bad, by its pull: Fisher's discriminant, shrunk by as much as chance parts the two kinds.
  struct Odds {
    Odds(const Tally& good, const Tally& bad, double directions) : overall(bad.count / good.count) {
      const double share = overall / (1 + overall);
      const double apart = bad.mean - good.mean;
      const double within = (good.scatter + bad.scatter) / (good.count + bad.count) + 1e-12;
      const double by_chance = (std::max)(directions, 0.0) * within / (good.count * share);
      const double trust = square(apart) > by_chance ? 1 - by_chance / square(apart) : 0;
      slope = trust * apart / within;
      centre = good.mean + apart * (share + trust * (0.5 - share));
      cost = 0.75 * trust * directions;
    }

    [[nodiscard]] double at(double pull) const {
      return overall * std::exp(std::clamp(slope * (pull - centre), -6.0, 6.0));
    }

    double overall;
    double slope;
    double centre;
    double cost;
  };

  /// From the guess that the fifth of the rows that lie furthest on this `side`, 1 or -1, are bad.
  [[nodiscard]] Mixture fitted(double side) const {
    List<double> ranked;
    for (const Index i : rows_) ranked.emplace_back(side * robust_[i]);
    const double cut = quantile_of(ranked, 0.8) + 1e-6;  // Past any that tie but for rounding.
    Mixture mixture{kept_, List<double>(kept_.size())};
    for (const Index i : rows_) {
      if (side * robust_[i] > cut) std::swap(mixture.good[i], mixture.bad[i]);
    }
    // A wide hump would take in good rows too, so the bad may be noisier only once they are found.
    for (int step = 0; step < 8; ++step) {
      const Left left = left_under(mixture.good);
      if (left.by_curve.empty() || !improve(mixture, left, step < 5 ? 1 : 3)) return {};
    }
    return mixture;
  }

  /// One step of EM, from the fit of the good rows. False if over a third of the rows are bad.
  /// @param widest the most that the bad rows' scale may be, over that of the good.
  bool improve(Mixture& mixture, const Left& left, double widest) const {
    const List<double>& misses = left.misses();
    Tally good;
    Tally bad;
    Tally good_pulls;
    Tally bad_pulls;
    for (const Index i : rows_) {
      good.add(mixture.good[i], misses[i]);
      bad.add(mixture.bad[i], misses[i]);
      good_pulls.add(mixture.good[i], left.by_curve[i] - plain_[i]);
      bad_pulls.add(mixture.bad[i], left.by_curve[i] - plain_[i]);
    }
    if (!(2 * bad.count < good.count && good.count > parameters_ + 1)) return false;
    const double variance = (std::min)(good.scatter / (good.count - parameters_),
                                       (good.scatter + bad.scatter) / (good.count + bad.count - parameters_ - 1));
    const double scale = (std::max)(std::sqrt(variance), least_scale_);
    const double bad_scale =
        std::clamp(std::sqrt((bad.scatter + 4 * variance) / (bad.count + 3)), scale, widest * scale);
    const Odds odds(good_pulls, bad_pulls, parameters_ - 1);

    constexpr double strays = 0.005;
    const auto gaussian = [](double miss, double sd) {
      return (1 - strays) * std::exp(-square(miss / sd) / 2) / sd / std::sqrt(2 * pi<double>);
    };
    mixture.bad_rows = bad.count;
    mixture.height = parameters_ * std::log(scale) - odds.cost;
    for (const Index i : rows_) {
      const double own = odds.at(left.by_curve[i] - plain_[i]);
      const double as_good = gaussian(misses[i], scale) / (1 + own);
      const double as_bad = gaussian(misses[i] - bad.mean, bad_scale) * own / (1 + own);
      const double as_stray = strays * 3 * scale / pi<double> / (square(3 * scale) + square(misses[i]));
      const double density = as_good + as_bad + as_stray;
      mixture.good[i] = as_good / density;
      mixture.bad[i] = as_bad / density;
      mixture.height += std::log(density);
    }
    // Two humps in one place are only an uneven noise.
    if (std::abs(bad.mean - good.mean) < scale + bad_scale) mixture.height = -infinity<double>();
    return true;
  }

  [[nodiscard]] List<double> in_units(List<double> misses) const {
    for (double& miss : misses) miss = std::clamp(miss / unit_, -1e100, 1e100);
    return misses;
  }

  [[nodiscard]] Left left_under(const List<double>& factors) const {
    Left left = refit_(floored(factors));
    return {in_units(std::move(left.by_curve)), in_units(std::move(left.by_all))};
  }

  /// So that they settle what the good rows leave open, the others keep a trace of their weight.
  [[nodiscard]] List<double> floored(List<double> factors) const {
    for (Index i = 0; i < factors.size(); ++i) factors[i] += 1e-8 * fading(std::abs(robust_[i]), 1);
    return factors;
  }

  Refit refit_;
  double unit_;  // Of all misses and scales.
  double parameters_;
  double least_scale_;
  List<double> robust_;  // The misses of the robust fit.
  List<double> kept_;    // 1 for each row that is not far out, and else 0.
  List<Index> rows_;     // Those of them that are present,
  List<double> plain_;   // and what the curve of their least squares leaves.
  double to_beat_ = 0;
};

}  // namespace bayeslin::detail
