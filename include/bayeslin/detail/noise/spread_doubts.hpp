// What small changes in the log standard deviation eta do to a fit: how well eta is known, and how that reaches an
// answer.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <random>
#include <utility>

#include "bayeslin/detail/noise/doubts.hpp"
#include "bayeslin/detail/noise/spread_curve.hpp"

namespace bayeslin::detail {

/// It only borrows its members, and so lives for one question.
class SpreadDoubts {
 public:
  /// @param eta that of `curve` at each row, under which `inner` is fitted.
  SpreadDoubts(const NoiseProblem& problem, const InnerFit& inner, const SpreadCurve& curve, const List<double>& eta)
      : problem_(problem), inner_(inner), curve_(curve), eta_(eta) {}

  /// Lower triangles, along the columns of the root of eta.
  struct Information {
    List<Reals> assumed;
    List<Reals> illusory;
  };

  /// The scoring takes each residual as fresh news of eta, but rows that share a mean have residuals that move
  /// together: those of a pair are the same but for their sign. Along two changes z and z' of eta it assumes 2 z . (1 -
  /// h) z', which is too much by z . (the change that z' makes in 1 - h). Nothing if the leverages h are negligible.
  [[nodiscard]] std::optional<Information> information() const {
    const Index size = curve_.mean.size();
    const List<Residual> at_eta = inner_.residuals_under(SpreadCurve::weights(eta_));
    Real leverage = 0;
    for (const Residual& row : at_eta) leverage += (1 - row.slack) / static_cast<Real>(at_eta.size());
    if (leverage < 1e-3L) return std::nullopt;
    Information found{List<Reals>(size, Reals(size)), List<Reals>(size, Reals(size))};
    List<List<double>> steps;
    for (Index k = 0; k < size; ++k) {
      List<double> column(size);
      column[k] = 1;
      steps.push_back(change_by(column));
      const Reals moved = slack_moved(at_eta, inner_.residuals_under(weights_after(steps[k])));
      for (Index j = 0; j <= k; ++j) {
        for (Index i = 0; i < at_eta.size(); ++i) {
          const Residual& row = at_eta[i];
          const Real z = steps[j][row.index] / square(nudge);
          found.assumed[k][j] += 2 * z * row.slack * steps[k][row.index];
          found.illusory[k][j] += z * moved[row.index];
        }
      }
    }
    return found;
  }

  /// Moves eta a little along each of its axes, or along so many random sums of them, and fits again.
  /// @param shared null, or a fit with shared noise, which is to keep its rows under each of those weights.
  [[nodiscard]] Doubts doubts(const Frame& frame, InnerFit* shared) const {
    const Index size = curve_.mean.size();
    const bool keeps = shared != nullptr && largest_doubt() > negligible_doubt;
    const Index most = keeps ? std::clamp<Index>(most_kept_rows / eta_.size(), 8, most_fits) : most_fits;
    const double columns =
        (std::max)(static_cast<double>(size) / static_cast<double>(most), 1.0);  // That one step is worth.
    const List<Residual> residuals = inner_.residuals();
    double free_rows = 0;
    for (const Residual& row : residuals) free_rows += static_cast<double>(row.slack);
    List<Doubt> found;
    double wavering = 0;  // The variance of the log weight of a typical row.
    for (const List<double>& axis : size <= most ? axes_of(residuals) : at_random(most)) {
      const List<double> change = change_by(axis);
      double shown = 0;
      double informed = 0;
      for (const Residual& row : residuals) {
        shown += square(static_cast<double>(row.slack) * change[row.index]) / columns;
        informed += 2 * static_cast<double>(row.slack) * square(change[row.index]) / columns;
      }
      // A row that `settle` has raised may now show its noise. No doubt goes much further than such rows allow.
      const double unit = (std::max)(square(nudge), shown);
      // The prior of eta has heavy tails, so it cannot lighten those of an answer. The degrees of freedom come from the
      // rows' share of the information, as in Welch's test, or from half of it if the prior has more.
      const double of_rows = std::clamp(informed / unit, 0.5, 1.0);
      wavering += 2 * informed / unit / free_rows;
      const List<double> weights = weights_after(change);
      std::optional<Frame::Curve> curve = curve_of(problem_.rows.where, frame, inner_.sums(weights), *inner_.fit);
      if (!curve) continue;
      found.push_back({std::move(*curve), 1 / unit, 0.5 / unit / of_rows, 0});
      if (keeps) shared->keep_doubted(weights);
    }
    // The shift is Kenward and Roger's: once for the error that the weights add, and once for what they hide. That is
    // of the first order, and falls short by about the share `wavering` where a weight rests on two or three rows.
    const double shifts = 2 * (1 + (std::min)(wavering, 1.0));
    Doubts all(frame, *inner_.fit, 1, infinity<Real>());
    for (const Doubt& doubt : found) all.add(doubt.curve, shifts * doubt.shift, doubt.spread, 0);
    return all;
  }

 private:
  static constexpr double nudge = 1e-3;  // In standard errors, for a derivative.
  static constexpr Index most_fits = 32;
  static constexpr Index most_kept_rows = 8'000'000;
  static constexpr Real negligible_doubt = 1.0L / 400;  // That of 200 degrees of freedom.

  /// The largest variance of eta in any row.
  [[nodiscard]] Real largest_doubt() const {
    Real largest = 0;
    problem_.rows.for_each_block(problem_.plain.origins, [&](RowReader& reader) {
      curve_.at(problem_.rows.where, reader,
                [&](Index /*i*/, Real /*eta*/, Real variance) { largest = (std::max)(largest, variance); });
    });
    return largest;
  }

  /// The axes of the rows' information, as sums of the columns of the root. Unlike the columns they depend on no
  /// reference level or order of the features. Jacobi's rotations find them.
  [[nodiscard]] List<List<double>> axes_of(const List<Residual>& residuals) const {
    const Index size = curve_.mean.size();
    List<List<double>> changes;
    List<List<double>> gram(size, List<double>(size));
    List<List<double>> axes = gram;
    List<double> weighted(eta_.size());
    for (Index k = 0; k < size; ++k) {
      axes[k][k] = 1;
      changes.push_back(change_by(axes[k]));
      for (const Residual& row : residuals)
        weighted[row.index] = static_cast<double>(row.slack) * changes[k][row.index];
      for (Index j = 0; j <= k; ++j) gram[k][j] = gram[j][k] = inner(weighted, changes[j]);
    }
    for (int sweep = 0; sweep < 8; ++sweep) {
      for (Index k = 0; k < size; ++k) {
        for (Index j = 0; j < k; ++j) {
          const double angle = gram[j][k] == 0 ? 0 : std::atan(2 * gram[j][k] / (gram[j][j] - gram[k][k])) / 2;
          const auto turn = [c = std::cos(angle), s = std::sin(angle)](double& a, double& b) {
            const double first = c * a + s * b;
            b = c * b - s * a;
            a = first;
          };
          for (Index i = 0; i < size; ++i) turn(axes[j][i], axes[k][i]);
          for (Index i = 0; i < size; ++i) turn(gram[j][i], gram[k][i]);
          for (Index i = 0; i < size; ++i) turn(gram[i][j], gram[i][k]);
        }
      }
    }
    return axes;
  }

  [[nodiscard]] List<List<double>> at_random(Index count) const {
    std::minstd_rand engine;
    List<List<double>> sums(count, List<double>(curve_.mean.size()));
    for (List<double>& factors : sums) {
      for (double& factor : factors) factor = (engine() % 2048 < 1024 ? 1 : -1) / std::sqrt(static_cast<double>(count));
    }
    return sums;
  }

  /// The change in each 1 - h, by the caller's indices. A change in their sum is one in how s2 is split between the
  /// rows' own noise and the rest, which is learned apart from eta. It is taken back in proportion to h (1 - h).
  [[nodiscard]] Reals slack_moved(const List<Residual>& from, const List<Residual>& to) const {
    const auto room = [](const Residual& row) { return std::max<Real>(row.slack * (1 - row.slack), 1e-12L); };
    Reals moved(eta_.size());
    Real sum = 0;
    Real all_room = 0;
    for (const Residual& row : to) moved[row.index] = row.slack;
    for (const Residual& row : from) {
      sum += moved[row.index] -= row.slack;
      all_room += room(row);
    }
    for (const Residual& row : from) moved[row.index] -= sum * room(row) / all_room;
    return moved;
  }

  /// What a nudge along this sum of the columns of the root does to eta in each row.
  [[nodiscard]] List<double> change_by(const List<double>& sum) const {
    List<double> step(sum.size());
    for (Index k = 0; k < sum.size(); ++k) plain_add(step.data(), nudge * sum[k], &curve_.root[k * (k + 1) / 2], k + 1);
    return SpreadCurve{curve_.basis, curve_.origins, std::move(step)}.over(problem_.rows, problem_.plain.origins);
  }

  [[nodiscard]] List<double> weights_after(List<double> change) const {
    plain_add(change.data(), 1, eta_.data(), change.size());
    return SpreadCurve::weights(std::move(change));
  }

  const NoiseProblem& problem_;
  const InnerFit& inner_;
  const SpreadCurve& curve_;
  const List<double>& eta_;
};

}  // namespace bayeslin::detail
