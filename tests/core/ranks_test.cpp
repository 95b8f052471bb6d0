// Values by their ranks, against a sort of them all.
#include <algorithm>
#include <bayeslin/detail/core/ranks.hpp>

#include "support/catch.hpp"
#include "support/seeded.hpp"

namespace ranks_test {

using bayeslin::Index;
using bayeslin::detail::List;

TEST_CASE("Evenly spaced ranks are those of a sort, with ties, blunders and far origins", "[core]") {
  support::Seeded seeded(1);
  for (const Index size : {1, 7, 50, 51, 5000}) {
    for (int kind = 0; kind < 5; ++kind) {
      CAPTURE(size, kind);
      List<double> values(size);
      for (double& value : values) {
        const double z = seeded.normal();
        value = kind == 0   ? z
                : kind == 1 ? std::round(z)
                : kind == 2 ? 1e15 + z
                : kind == 3 ? 2
                            : std::copysign(std::exp(700 * seeded.uniform()), z);
      }
      const List<double> found = bayeslin::detail::at_even_ranks(values, 50);
      std::sort(values.begin(), values.end());
      REQUIRE(found.size() == std::min<Index>(size, 50));
      for (Index k = 0; k < found.size(); ++k) CHECK(found[k] == values[size * (2 * k + 1) / (2 * found.size())]);
    }
  }
}

}  // namespace ranks_test
