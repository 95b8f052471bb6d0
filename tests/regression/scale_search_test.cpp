// The search over one scale, on spectra whose evidence is known in closed form and has many maxima.
#include <bayeslin/detail/search/scale_search.hpp>
#include <vector>

#include "support/catch.hpp"
#include "support/seeded.hpp"

namespace scale_search_test {

using bayeslin::detail::Objective;
using bayeslin::detail::Probe;
using bayeslin::detail::Real;

struct Spectrum {
  struct Direction {
    Real eigenvalue;
    Real projection;  // The square of y's component.
  };
  std::vector<Direction> directions;

  explicit Spectrum(support::Seeded& seeded) {
    for (int k = 0; k < 6; ++k) directions.push_back({std::exp(6 * seeded.normal()), std::exp(1.5 * seeded.normal())});
  }

  Probe operator()(Real t) const {
    Probe p{t, 0, 20, 0, 0};
    const Real lambda = std::exp(t);
    for (const auto& [eigenvalue, projection] : directions) {
      const Real share = eigenvalue / (eigenvalue + lambda);
      const Real rest = lambda / (eigenvalue + lambda);
      p.volume += std::log(rest);
      p.misfit += 10 * projection * rest;
      p.determined += share;
      p.penalty += 10 * projection * share * rest;
    }
    return p;
  }
};

TEST_CASE("The bound between probes holds, and the search finds the highest maximum", "[regression][evidence]") {
  support::Seeded seeded(1);
  int misled_by_climbing = 0;
  for (int trial = 0; trial < 150; ++trial) {
    CAPTURE(trial);
    const Spectrum spectrum(seeded);
    const Objective objective{{static_cast<Objective::Size>(trial % 3), 26, 1}};
    Real excess = -1;
    for (const Real width : {0.1L, 0.5L, 1.5L, 3.L, 12.L}) {
      const Real start = 4 * seeded.normal();
      const Real bound = objective.bound(spectrum(start), spectrum(start + width));
      for (int k = 1; k < 16; ++k) excess = std::max(excess, objective.value(spectrum(start + width * k / 16)) - bound);
    }
    CHECK(excess <= 1e-12L);

    const auto evaluate = [&](Real t) { return std::optional(spectrum(t)); };
    const auto search = [&] { return bayeslin::detail::ScaleSearch(evaluate, objective, 6, 1e-18L, spectrum(0)); };
    const auto top = search().global();
    const Real height = objective.value(spectrum(top.t));
    Real scanned = objective.value(spectrum(40));
    for (int k = -200; k < 200; ++k) scanned = std::max(scanned, objective.value(spectrum(k / 8.L)));
    CHECK(top.certain);
    CHECK(scanned <= height + 1e-12L);
    misled_by_climbing += objective.value(spectrum(search().local().t)) < height - 0.01L ? 1 : 0;
  }
  CHECK(misled_by_climbing >= 10);
}

TEST_CASE("A search that starts just short of the highest maximum does not step over it", "[regression][evidence]") {
  support::Seeded seeded(2);
  for (int trial = 0; trial < 300; ++trial) {
    CAPTURE(trial);
    const Spectrum spectrum(seeded);
    const Objective objective{{Objective::Size::learned, 26, 1}};
    const auto evaluate = [&](Real t) { return std::optional(spectrum(t)); };
    const auto top_from = [&](Real t) {
      return bayeslin::detail::ScaleSearch(evaluate, objective, 6, 1e-18L, spectrum(t)).global().t;
    };
    const Real top = top_from(0);
    for (const Real short_by : {-1e-3L, 1e-3L})
      CHECK(objective.value(spectrum(top_from(top + short_by))) > objective.value(spectrum(top)) - 1e-4L);
  }
}

}  // namespace scale_search_test
