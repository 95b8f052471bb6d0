// Integrates over a few parameters, whose log density is the height of a `Landscape`.
//
// One parameter gets the trapezoidal rule, on points that spread out from the summit. For several, the density is
// traced in that way along axes that the curvature makes independent. The product of those profiles then places a
// lattice of points, each weighted by the true density over the product's.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "bayeslin/detail/search/climb.hpp"

namespace bayeslin::detail {

class Quadrature {
 public:
  /// Is told the weight of the point that the landscape has just computed. The weights sum to the integral of
  /// exp(height - the summit's height).
  using Visit = FunctionRef<void(Real)>;

  Quadrature(const Landscape& landscape, const Summit& top) : landscape_(landscape), top_(top) {}

  void run(Visit visit) const {
    const List<Reals> axes = independent_axes();
    if (axes.size() == 1) {
      profile(axes[0], fine, [&](Real weight) { visit(weight * axes[0][0]); });
      return;
    }
    List<List<Cell>> profiles;
    Real volume = 1;
    for (Index k = 0; k < axes.size(); ++k) {
      profiles.push_back(profile(axes[k], coarse, [](Real /*weight*/) {}));
      volume *= axes[k][k];
    }
    const auto [count, generator] =
        axes.size() == 2 ? std::pair<Index, Index>(31, 12) : std::pair<Index, Index>(61, 17);
    for (Index i = 0; i < count; ++i) {
      Reals t = top_.t;
      Real weight = volume / static_cast<Real>(count);
      // Korobov's lattice, which takes each of `count` quantiles of each axis once.
      for (Index k = 0, place = i; k < axes.size(); ++k, place = (place * generator + 1) % count) {
        const auto [z, density] = quantile(profiles[k], (static_cast<Real>(place) + 0.5L) / static_cast<Real>(count));
        add_to(t, z, axes[k]);
        weight /= density;
      }
      if (const std::optional<Real> height = landscape_.value(t)) visit(weight * std::exp(*height - top_.value));
    }
  }

 private:
  struct Rule {
    Real step;   // In standard deviations, at the summit.
    Real depth;  // The logarithm of the weight at which a tail ends.
  };
  static constexpr Rule fine{0.75L, -12};
  static constexpr Rule coarse{1, -5};
  static constexpr Real widest = 1.5L;  // The integrands turn within about this distance, however level the density.
  static constexpr Real probe = 0.02L;
  static constexpr int most_points = 24;

  struct Cell {
    Real lower;
    Real upper;
    Real mass;
  };

  /// One standard deviation along each of the unit vectors, once Gram and Schmidt have made them conjugate.
  [[nodiscard]] List<Reals> independent_axes() const {
    const Index size = landscape_.size();
    const std::optional<Height> centre = landscape_.survey(top_.t);
    List<Reals> axes;
    for (Index k = 0; k < size; ++k) {
      Reals curvatures(size);
      if (const std::optional<Height> beside = landscape_.survey(Landscape::moved(top_.t, k, probe));
          centre && beside) {
        add_to(curvatures, 1 / probe, centre->slopes);
        add_to(curvatures, -1 / probe, beside->slopes);
      }
      Reals axis = Landscape::moved(Reals(size), k, 1);
      Real curvature = curvatures[k];
      for (const Reals& earlier : axes) {
        const Real overlap = inner(curvatures, earlier);
        add_to(axis, -overlap, earlier);
        curvature -= square(overlap);
      }
      for (Real& entry : axis) entry /= std::sqrt((std::max)(curvature, 1 / square(widest)));
      axes.push_back(std::move(axis));
    }
    return axes;
  }

  /// The mass in each stretch of an axis. The points are at z = 3 sinh(u / 3), for evenly spaced u.
  List<Cell> profile(const Reals& axis, Rule rule, Visit visit) const {  // NOLINT(modernize-use-nodiscard)
    const auto place = [&](Real i) { return 3 * std::sinh(i * rule.step / 3); };
    List<Cell> cells;
    for (const int way : {-1, 1}) {
      std::reverse(cells.begin(), cells.end());
      for (int i = way < 0 ? 0 : 1; std::abs(i) < most_points; i += way) {
        Reals t = top_.t;
        add_to(t, place(i), axis);
        const std::optional<Real> height = landscape_.value(t);
        if (!height) break;
        const Real mass = std::exp(*height - top_.value) * rule.step * std::cosh(i * rule.step / 3);
        visit(mass);
        cells.push_back({place(i - 0.5L), place(i + 0.5L), mass});
        if (mass < std::exp(rule.depth)) break;
      }
    }
    return cells;
  }

  /// The place that has this share of the mass below it, and the normalised density there.
  static std::pair<Real, Real> quantile(const List<Cell>& cells, Real share) {
    Real total = 0;
    for (const Cell& cell : cells) total += cell.mass;
    Real rest = share * total;
    Index i = 0;
    for (; rest > cells[i].mass; ++i) rest -= cells[i].mass;
    const Real width = cells[i].upper - cells[i].lower;
    return {cells[i].lower + width * rest / cells[i].mass, cells[i].mass / width / total};
  }

  const Landscape& landscape_;
  const Summit& top_;
};

}  // namespace bayeslin::detail
