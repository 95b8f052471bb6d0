#include "bayeslin/distributions/chi_square.hpp"

#include "support/catch.hpp"
#include "support/univariate.hpp"

namespace chi_square_test {

using bayeslin::chi_square_quantile;
using support::epsilons_off;

static_assert(std::is_same_v<decltype(chi_square_quantile(2, 0.5F)), float>);

TEST_CASE("chi_square_quantile matches mpmath", "[chi_square]") {
  struct Row {
    double dof, p;
    long double x;
  };
  for (const Row& row : std::initializer_list<Row>{
           {1, 1e-100, 1.57079632679489668204e-200L},
           {1, 0.5, 0.454936423119572751943L},
           {1, 0.95, 3.8414588206941244691L},
           {1, 0.9999999999999999, 68.7632522116684115698L},
           {2.5, 1e-300, 2.21011500463890359371e-240L},
           {2.5, 0.6, 2.39150353911713924725L},
           {3, 0.01, 0.114831801899117039151L},
           {3, 0.99, 11.3448667301443700096L},
           {31, 1e-20, 0.692058912355905417366L},
           {31, 0.5, 30.3359424581981194181L},
           {33, 0.51, 32.53745187930497202L},
           {33, 0.999999999999, 125.598643935448559983L},
           {1000, 1e-300, 103.265698175843203848L},
           {1000, 0.999, 1143.91709261967917047L},
           {4000000.0, 1e-300, 3896127.31857133205556L},
           {4000000.0, 0.5, 3999999.33333335308642L},
           {4000000.0, 0.999999999999999, 4022503.19216736754251L},
       }) {
    CAPTURE(row.dof, row.p);
    CHECK(epsilons_off(chi_square_quantile(row.dof, row.p), row.x) < 1);
  }
}

TEST_CASE("chi_square_quantile has the closed forms of one and two degrees of freedom", "[chi_square]") {
  for (double p = 1e-300; p < 1; p *= 1.7)
    REQUIRE(epsilons_off(chi_square_quantile(2, p), -2 * std::log1p(-1.0L * p)) < 1);
  for (double q = 0.9; q > 1e-16; q /= 1.3) {
    const double p = 1 - q;
    const long double z = bayeslin::detail::normal_quantile((1.0L - p) / 2);
    REQUIRE(epsilons_off(chi_square_quantile(1, p), z * z) < 1);
  }
  CHECK(epsilons_off(chi_square_quantile(2, 0.75F), std::log(16.0L)) < 1);
  CHECK(epsilons_off(chi_square_quantile(2, 0.75L), std::log(16.0L)) < 8);
}

TEST_CASE("chi_square_quantile at the ends of its range", "[chi_square]") {
  CHECK(chi_square_quantile(3, 0) == 0);
  CHECK(chi_square_quantile(3, 1.0) == bayeslin::detail::infinity<double>());
  CHECK(chi_square_quantile(1, 1e-300) == 0);
  CHECK(epsilons_off(chi_square_quantile(1e10, 0.5), 1e10L - 2.0L / 3) < 1);
  CHECK_REFUSED(chi_square_quantile(0.95, 3), std::domain_error, "degrees_of_freedom is 0.95");
  CHECK_REFUSED(chi_square_quantile(1e11, 0.5), std::domain_error, "between 1 and 10000000000");
  CHECK_REFUSED(chi_square_quantile(3, 95), std::domain_error, "p is 95");
  CHECK_REFUSED(chi_square_quantile(3, std::nan("")), std::domain_error, "between 0 and 1");
}

}  // namespace chi_square_test
