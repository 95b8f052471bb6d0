// Integrates over a few parameters, whose log density is the height of a `Landscape` with one summit or more.
//
// One parameter, or two scales, get the trapezoidal rule, on an even grid that spreads from the summits for as far as
// there is mass. For more, the density about each summit is traced along axes that the curvature makes independent. The
// product of those profiles then places a lattice of points, each weighted by the true density over the products' sum.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>
#include <utility>

#include "bayeslin/detail/search/climb.hpp"

namespace bayeslin::detail {

class Quadrature {
 public:
  /// A summit that is further than this below the highest has no mass to speak of.
  static constexpr Real depth = 10;

  /// Is told the weight of the point that the landscape has just computed. The weights sum to the integral of
  /// exp(height - the highest summit's height).
  using Visit = FunctionRef<void(Real)>;

  /// @param summits from the highest down.
  Quadrature(const Landscape& landscape, const List<Summit>& summits) : landscape_(landscape), top_(summits[0].value) {
    for (const Summit& summit : summits) hills_.push_back({summit, curvatures_at(summit.t)});
    order_ = index_range(0, landscape.size());
    std::sort(order_.begin(), order_.begin() + landscape.scales().size(),
              [&](Index a, Index b) { return summits[0].t[a] < summits[0].t[b]; });
  }

  void run(Visit visit) {
    landscape_.size() == 1 || (landscape_.size() == 2 && landscape_.scales().size() == 2) ? run_grid(visit)
                                                                                          : run_lattices(visit);
  }

 private:
  static constexpr Real widest = 1.5L;  // The integrands turn within about this distance, however level the density.

  struct Cell {
    Real lower;
    Real upper;
    Real share;
  };

  struct Hill {
    Summit summit;
    List<Reals> curvatures;  // Minus the Hessian.
    List<Reals> axes{};      // Axis k moves only the first k + 1 parameters of `order_`.
    List<List<Cell>> profiles{};
  };

  [[nodiscard]] List<Reals> curvatures_at(const Reals& t) const {
    constexpr Real probe = 0.02L;
    constexpr Real step = probe / 4;  // Under that of a climb, rounding would swamp a second difference.
    const std::optional<Height> centre = landscape_.survey(t, step);
    List<Reals> curvatures(t.size(), Reals(t.size()));
    for (Index k = 0; centre && k < t.size(); ++k) {
      const std::optional<Height> beside = landscape_.survey(Landscape::moved(t, k, probe), step);
      if (!beside) continue;
      add_to(curvatures[k], 1 / probe, centre->slopes);
      add_to(curvatures[k], -1 / probe, beside->slopes);
    }
    return curvatures;
  }

  void run_grid(Visit visit) const {
    const bool line = landscape_.size() == 1;
    const Real spacing = line ? 1 : 1.4L;  // In standard deviations.
    const Real edge = line ? 12 : 8;       // How far below the top the grid ends.
    const Reals& origin = hills_[0].summit.t;
    Reals steps(origin.size(), line ? 1.1L : widest);
    for (const Hill& hill : hills_) {
      for (Index k = 0; hill.summit.value > top_ - edge && k < steps.size(); ++k)
        steps[k] = (std::min)(steps[k], spacing / std::sqrt(std::max<Real>(hill.curvatures[k][k], 1e-6L)));
    }
    using Node = std::pair<long, long>;
    std::set<Node> seen;
    List<Node> waiting;
    const auto reach = [&](long i, long j) {
      if (seen.emplace(i, j).second) waiting.emplace_back(i, j);
    };
    for (const Hill& hill : hills_) {
      const auto nearest = [&](Index k) { return std::lround((hill.summit.t[k] - origin[k]) / steps[k]); };
      reach(nearest(0), line ? 0 : nearest(1));
    }
    for (Index next = 0; next < waiting.size(); ++next) {
      const auto [i, j] = waiting[next];
      Reals t = Landscape::moved(origin, 0, static_cast<Real>(i) * steps[0]);
      if (!line) t[1] += static_cast<Real>(j) * steps[1];
      const std::optional<Real> height = landscape_.value(t);
      if (!height) continue;
      visit(std::exp(*height - top_) * steps[0] * (line ? 1 : steps[1]));
      for (const long way : {-1, 1}) {
        if (*height > top_ - edge) reach(i + way, j);
        if (*height > top_ - edge && !line) reach(i, j + way);
      }
    }
  }

  void run_lattices(Visit visit) {
    constexpr Real worth_a_lattice = 6;
    while (hills_.back().summit.value < top_ - worth_a_lattice) hills_.pop_back();
    for (Hill& hill : hills_) {
      hill.axes = independent_axes(hill.curvatures);
      for (Reals& axis : hill.axes) hill.profiles.push_back(resolved_profile(hill.summit, axis));
    }
    const auto [count, generator] =
        landscape_.size() == 2 ? std::pair<Index, Index>(31, 12) : std::pair<Index, Index>(61, 17);
    for (const Hill& hill : hills_) {
      for (Index i = 0; i < count; ++i) {
        Reals t = hill.summit.t;
        // Korobov's lattice, which takes each of `count` quantiles of each axis once.
        for (Index k = 0, place = i; k < t.size(); ++k, place = (place * generator + 1) % count)
          add_to(t, quantile(hill.profiles[k], (static_cast<Real>(place) + 0.5L) / static_cast<Real>(count)),
                 hill.axes[k]);
        Real points = 0;
        for (const Hill& any : hills_) points += static_cast<Real>(count) * density(any, t);
        if (const std::optional<Real> height = landscape_.value(t)) visit(std::exp(*height - top_) / points);
      }
    }
  }

  /// One standard deviation along each of the unit vectors, once Gram and Schmidt have made them conjugate.
  [[nodiscard]] List<Reals> independent_axes(const List<Reals>& curvatures) const {
    List<Reals> axes;
    for (const Index k : order_) {
      Reals axis = Landscape::moved(Reals(curvatures.size()), k, 1);
      Real curvature = curvatures[k][k];
      for (const Reals& earlier : axes) {
        // True curvatures obey this bound, but those measured in a narrow valley that bends may not.
        const Real most = std::sqrt(std::max<Real>(curvature, 0));
        const Real overlap = std::clamp(inner(curvatures[k], earlier), -most, most);
        add_to(axis, -overlap, earlier);
        curvature -= square(overlap);
      }
      for (Real& entry : axis) entry /= std::sqrt((std::max)(curvature, 1 / square(widest)));
      axes.push_back(std::move(axis));
    }
    return axes;
  }

  /// The share of the mass in each stretch of an axis. The points are at z = 3 sinh(i / 3).
  [[nodiscard]] List<Cell> profile(const Summit& from, const Reals& axis) const {
    constexpr int most_points = 24;
    const auto place = [](Real i) { return 3 * std::sinh(i / 3); };
    List<Cell> cells;
    Real total = 0;
    for (const int way : {-1, 1}) {
      std::reverse(cells.begin(), cells.end());
      for (int i = way < 0 ? 0 : 1; std::abs(i) < most_points; i += way) {
        Reals t = from.t;
        add_to(t, place(i), axis);
        const std::optional<Real> height = i == 0 ? from.value : landscape_.value(t);
        if (!height) break;
        const Real mass = std::exp(*height - from.value) * std::cosh(Real{1} * i / 3);
        cells.push_back({place(i - 0.5L), place(i + 0.5L), mass});
        total += mass;
        if (mass < std::exp(-5.0L)) break;
      }
    }
    for (Cell& cell : cells) cell.share /= total;
    return cells;
  }

  /// The same, once the `axis` is short enough for the mass to span several cells. Or else the lattice would miss it.
  [[nodiscard]] List<Cell> resolved_profile(const Summit& from, Reals& axis) const {
    List<Cell> cells = profile(from, axis);
    for (int tries = 0; cells.size() <= 3 && tries < 8; ++tries) {
      for (Real& entry : axis) entry /= 3;
      cells = profile(from, axis);
    }
    return cells;
  }

  /// The place that has this share of the mass below it.
  static Real quantile(const List<Cell>& cells, Real share) {
    Index i = 0;
    for (; share > cells[i].share; ++i) share -= cells[i].share;
    return cells[i].lower + (cells[i].upper - cells[i].lower) * share / cells[i].share;
  }

  /// That of the product of a hill's profiles.
  [[nodiscard]] Real density(const Hill& hill, Reals t) const {
    add_to(t, -1, hill.summit.t);
    Real product = 1;
    for (Index k = t.size() - 1; k >= 0; --k) {
      const Real z = t[order_[k]] / hill.axes[k][order_[k]];
      add_to(t, -z, hill.axes[k]);
      const List<Cell>& cells = hill.profiles[k];
      const auto cell =
          std::find_if(cells.begin(), cells.end(), [z](const Cell& each) { return z >= each.lower && z < each.upper; });
      product *= cell == cells.end() ? 0 : cell->share / (cell->upper - cell->lower) / hill.axes[k][order_[k]];
    }
    return product;
  }

  const Landscape& landscape_;
  Real top_;
  List<Hill> hills_;
  List<Index> order_;  // Of the parameters. The scales go by size, so that the order of the parts changes nothing.
};

}  // namespace bayeslin::detail
