// Large batches skip the zeros of a band, and the products of powers that others imply. Small batches skip nothing.
#include <bayeslin/bayeslin.hpp>
#include <cmath>
#include <limits>
#include <utility>

#include "support/closeness.hpp"
#include "support/routes.hpp"
#include "support/seeded.hpp"

namespace shortcuts_test {

namespace bl = bayeslin;
using bl::Index;
using bl::detail::Moments;
using Eigen::VectorXd;
using Spline = bl::BSpline<>;

constexpr Index rows = 5003;

struct Data {
  VectorXd x = VectorXd::NullaryExpr(rows, [](Index i) { return std::sin(static_cast<double>(i * i)); });
  VectorXd y = support::Seeded(1).normal(rows, 1);
  VectorXd weights = VectorXd::NullaryExpr(rows, [](Index i) { return static_cast<double>(i % 7) / 3; });
};

/// The largest difference between two sets of sums, relative to the norms of the columns.
double distance(const Moments& a, Moments b) {
  b.move_origins(a.origins);
  b.shift_to(a.shifts);
  CHECK(a.count == b.count);
  b.gram.add(a.gram, -1);
  long double worst = 0;
  for (Index i = 0; i < a.gram.size(); ++i) {
    for (Index j = 0; j < a.gram.size(); ++j) {
      if (b.gram(i, j) == 0) continue;
      const long double error = std::abs(b.gram(i, j)) / std::sqrt(a.gram(i, i) * a.gram(j, j));
      worst = std::isnan(error) ? 1 : std::max(worst, error);
    }
  }
  return static_cast<double>(worst);
}

/// How far the sums of one batch, which must be banded, are from those of its two halves, which must not.
template <class Basis>
double against_halves(const Basis& basis, const Data& data, bool weighted = false) {
  const support::BandCountingMle model(basis);
  const auto sums_of = [&](Index first, Index count) {
    const VectorXd x = data.x.segment(first, count);
    const VectorXd y = data.y.segment(first, count);
    return weighted ? model.statistics(x, y, VectorXd(data.weights.segment(first, count))) : model.statistics(x, y);
  };
  const auto whole = sums_of(0, rows);
  CHECK(model.take_count() == 1);
  auto halves = sums_of(0, rows / 2);
  halves.merge(sums_of(rows / 2, rows - rows / 2));
  CHECK(model.take_count() == 0);
  return distance(bl::detail::Access::state(whole), bl::detail::Access::state(halves));
}

TEST_CASE("Banded sums equal dense sums", "[shortcuts]") {
  Data data;
  const Spline cubic = Spline::uniform(-1, 1, 14);
  const Spline periodic = Spline::uniform(0, 0.7, 13, 2, bl::Extension::periodic);
  for (const bool weighted : {false, true}) {
    CAPTURE(weighted);
    CHECK(against_halves(cubic, data, weighted) < 1e-28);
    CHECK(against_halves(periodic, data, weighted) < 1e-28);
    CHECK(against_halves(Spline::uniform(-0.5, 3, 20, 3, bl::Extension::linear), data, weighted) < 1e-28);
    // Beside a constant, low words and a second spline, and with its first feature dropped.
    CHECK(against_halves(bl::concat(bl::Polynomial<>(2), periodic, cubic), data, weighted) < 1e-28);
  }
  SECTION("far from 0") {
    data.y.array() += 1e12;
    CHECK(against_halves(cubic, data) < 1e-28);
  }
  SECTION("at scales that differ from piece to piece") {
    data.y.array() *= (400 * data.x.array()).exp();
    CHECK(against_halves(cubic, data) < 1e-28);
  }
}

TEST_CASE("Banded sums name a bad row", "[shortcuts]") {
  Data data;
  const support::BandCountingMle model(Spline::uniform(-1, 1, 14));
  data.y(4321) = std::numeric_limits<double>::quiet_NaN();
  CHECK_REFUSED(model.fit(data.x, data.y), std::domain_error, "y(4321)");
  CHECK(model.take_count() == 1);
  data.x(77) = data.y(4321);
  CHECK_REFUSED(model.fit(data.x, data.y), std::domain_error, "x(77)");
}

/// The sums of the powers of x, without weights and with weights of 1, which rule the shortcut out.
auto sums_both_ways(const Data& data, Index degree) {
  const bl::MleRegression model{bl::Polynomial<>(degree)};
  return std::pair(model.statistics(data.x, data.y), model.statistics(data.x, data.y, VectorXd(VectorXd::Ones(rows))));
}

void check_implied_products(const Data& data) {
  for (const Index degree : {2, 3, 9}) {
    CAPTURE(degree);
    const auto [implied, summed] = sums_both_ways(data, degree);
    CHECK(support::has_implied_powers(implied, degree));
    if (degree == 9) CHECK_FALSE(support::has_implied_powers(summed, degree));  // Fewer sums may agree by chance.
    CHECK(distance(bl::detail::Access::state(implied), bl::detail::Access::state(summed)) < 1e-28);
  }
}

TEST_CASE("Implied products of powers equal summed ones", "[shortcuts]") {
  Data data;
  const auto check_at = [&data](const VectorXd& x) { check_implied_products({x, data.y, data.weights}); };
  SECTION("as they are") { check_at(data.x); }
  SECTION("at timestamps") { check_at((1e4 * data.x).array() + 1.7e9); }
  SECTION("with an outlier that changes the scales") {
    data.x(4000) = 1e25;
    check_at(data.x);
  }
  SECTION("when small") { check_at(1e-18 * data.x); }
  SECTION("when the cube underflows") {
    data.x *= 1e-120;
    const auto [unweighted, summed] = sums_both_ways(data, 2);  // So near to underflow, nothing is implied.
    CHECK(distance(bl::detail::Access::state(unweighted), bl::detail::Access::state(summed)) < 1e-28);
    const bl::MleRegression cubic{bl::Polynomial<>(3)};
    CHECK_REFUSED(cubic.statistics(data.x, data.y), std::domain_error, "feature 3 is outside the range");
    CHECK_REFUSED(cubic.statistics(data.x, data.y, data.weights), std::domain_error, "feature 3 is outside the range");
  }
}

}  // namespace shortcuts_test
