// Keeps the white noise of a series from vanishing under a curve that is smoother than any of its terms.
//
// To follow a peak or a steep rise, the lingering terms must be so large that they explain the jitter of the readings
// too. The likelihood then drives the white term toward 0, and each reading is taken for the curve. The innovations
// give that away, since neighbours are not independent. Then the terms say nothing of how the jitter divides, and it is
// counted as white.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "bayeslin/detail/noise/innovations.hpp"
#include "bayeslin/detail/noise/latent_process.hpp"
#include "bayeslin/detail/noise/mixture.hpp"
#include "bayeslin/detail/noise/problem.hpp"

namespace bayeslin::detail {

class MaskedWhite {
  using Term = SerialSettings;

 public:
  /// Raises the white term at each point of a `fit` that is averaged. The evidence stays as it was.
  static void restore(const NoiseProblem& problem, LatentProcess& process, Estimate& fit) {
    const LatentTerms& terms = process.terms();
    if (!terms.has_times() || process.known_variance > 0 || !terms.series->has(Term::white) ||
        fit.learned.points.empty() || fit.noise.variance == 0)
      return;
    // Data that follow the terms seldom pass 1.5. A bend or a cycle is often smoother than its term, so less is asked.
    const Reals sizes = terms.sizes(fit.learned.theta);
    const double usual = sizes[Term::slope_walk] + sizes[Term::cycle] > 0 ? 0.25 : 1.5;
    const double share = (std::min)((dependence(process, fit) - usual) / (2.5 - usual), 1.0);
    if (share <= 0) return;
    const Real goal = jitter(problem.rows, process, fit);
    const auto white_at = [&](const AveragedPoint& point) {
      const Posterior posterior(solve_at(problem.rows.where, process, fit, point));
      return Estimate(posterior, fit.assumptions).noise.variance * process.white(point.theta);
    };
    // s2 is learned again, and falls. This returns the logarithm of the factor that would make up for that.
    const auto raise = [&](AveragedPoint& point) -> Real {
      const Real own = white_at(point);
      if (own == 0 || own >= goal) return 0;
      const Real raised = own + share * (goal - own);
      for (Index k = 0; k < terms.series->shares(); ++k)  // The other sizes are over the white term's.
        point.theta[terms.series_theta() + k] -= std::log(raised / own);
      return std::log(raised / white_at(point));
    };
    Real fall = 0;
    for (AveragedPoint& point : fit.learned.points) fall += point.weight * raise(point);
    process.s2_factor *= static_cast<double>(std::exp(fall / total_weight(fit)));
    AveragedPoint central{1, {}, fit.learned.theta};
    if (share == 1) raise(central);  // `diagnose` would find fault with one that a false alarm had moved.
    fit.learned.theta = central.theta;
    mix_again(problem.rows.where, process, fit);
  }

 private:
  /// How far innovations u and v of one series are from independent, in standard errors. The large ones of a smooth
  /// curve agree, one or two rows apart, which their correlation shows. The small ones of a white stretch alternate,
  /// which the mean of 2 u v / (u^2 + v^2) shows, since it counts all pairs alike.
  [[nodiscard]] static double dependence(const LatentProcess& process, const Estimate& fit) {
    const RowTable& table = process.rows().table;
    List<double> innovations = innovations_of(process, fit);
    for (Index i = 0, end = 0; i < table.size(); i = end) {  // Rows that share a time show their white noise.
      end = end_of_time(table, i);
      if (end > i + 1) innovations[i] = 0;
    }
    const Pairs next(table, innovations, 1);
    const Pairs second(table, innovations, 2);
    return (std::max)(next.correlation + (std::max)(next.alternation, 0.0), second.correlation);
  }

  /// Those figures for the rows that are `lag` apart.
  struct Pairs {
    static constexpr double most = 200;  // That count, or any slight misfit of a long series would do.

    Pairs(const RowTable& sorted, const List<double>& innovations, Index lag) {
      double count = 0;
      double squares = 0;
      for (Index i = lag; i < sorted.size(); ++i) {
        const double u = innovations[i - lag];
        const double v = innovations[i];
        if (sorted.marks_of(i - lag)[0] != sorted.marks_of(i)[0] || u * v == 0) continue;
        ++count;
        squares += u * u + v * v;
        correlation += 2 * u * v;
        alternation -= 2 * u * v / (u * u + v * v);
      }
      if (count == 0) return;
      correlation *= std::sqrt((std::min)(count, most)) / squares;
      alternation *= std::sqrt(2 * (std::min)(count, most)) / count;
    }

    double correlation = 0;
    double alternation = 0;
  };

  /// The variance of a white noise by which the other rows would miss a typical one as they do. The median of its
  /// squares is 0.455 of that, and the curve through the neighbours adds 0.5 to 0.9 of it.
  [[nodiscard]] static Real jitter(const Rows& rows, const LatentProcess& process, const Estimate& fit) {
    List<double> squares;
    for (const Cavity& row : cavities_of(process, fit.learned.theta, rows, fit.central)) {
      if (row.precision > 0) squares.push_back(square(row.residual) / row.own);
    }
    return squares.empty() ? 0 : median_of(std::move(squares)) * process.white(fit.learned.theta) / (0.455 * 1.7);
  }
};

}  // namespace bayeslin::detail
