#include "bayeslin/distributions/box_probability.hpp"

#include "support/catch.hpp"
#include "support/closeness.hpp"
#include "support/seeded.hpp"

namespace box_probability_test {

using bayeslin::box_probability;
using bayeslin::cdf;
using bayeslin::Index;
using bayeslin::Probability;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using support::vector_of;
using Gaussian = bayeslin::MultivariateNormal<double>;

const double inf = bayeslin::detail::infinity<double>();
const long double pi = std::acos(-1.0L);

VectorXd all(Index size, double value) { return VectorXd::Constant(size, value); }

Gaussian equicorrelated(Index size, double correlation) {
  MatrixXd covariance = MatrixXd::Constant(size, size, correlation);
  covariance.diagonal().setOnes();
  return {all(size, 0), covariance};
}

long double phi(long double z) { return std::erfc(-z / std::sqrt(2.0L)) / 2; }

/// The error estimate covers the true error, and is itself within `tolerance`, relative to the probability.
void check_covers(const Probability& p, long double exact, double tolerance) {
  CAPTURE(p.value, p.error, exact);
  CHECK(std::abs(p.value - exact) <= p.error);
  CHECK(p.error <= tolerance * exact);
}

TEST_CASE("A rectangle's probability matches mpmath, in far tails and for narrow sides", "[box]") {
  struct Row {
    double x_from, x_to, y_from, y_to, correlation;
    long double p;
  };
  for (const Row& row : std::initializer_list<Row>{
           {-inf, -9, -inf, -9, 0.5, 1.712706823479992834e-26L},
           {-inf, -9, -inf, -9, -0.5, 2.475274708849981511e-74L},
           {30, inf, 31, inf, 0.9, 2.905844698675686119e-217L},
           {5, inf, 5, inf, -0.875, 2.821940436442490996e-91L},
           {-1, 2, -0.5, 0.25, 0.3, 0.2399038001151012719L},
           {-1, 2, -0.5, 0.25, -0.95, 0.2898595345425707288L},
           {-0.5, 0.25, -1, 2, 0.95, 0.2878469320035298311L},
           {1, 1.000000001, 2, 2.00000000001, 0.8, 2.177372576205525213e-22L},
           {1, 1.000000001, -inf, -3, 0.6, 8.221374938326926244e-16L},
           {-inf, 1, -20, -19.9999999, 0.75, 5.520953947630266247e-95L},
           {-inf, 1, -inf, 1, 0.9999990463256836, 0.8412114283319245865L},
           {-inf, 0, 0.01, inf, 0.9999990463256836, 1.638027320933672144e-17L},
           {-3, 0.5, -0.5, 3, -0.9999999850988388, 0.6900880109971487826L},
       }) {
    CAPTURE(row.x_from, row.x_to, row.correlation);
    const Gaussian g = equicorrelated(2, row.correlation);
    const Probability p = box_probability(g, vector_of({row.x_from, row.y_from}), vector_of({row.x_to, row.y_to}));
    check_covers(p, row.p, 1e-7);
    CHECK(p.converged);
    CHECK(std::abs(p.value - row.p) < 1e-15);
    CHECK_ENTRYWISE(p.value, row.p, 2e-13);
  }
  CHECK_ENTRYWISE(cdf(equicorrelated(2, 0.5), all(2, -9)).value, 1.71270682348e-26, 1e-11);
}

TEST_CASE("A quadrant's probability is acos(-correlation) / 2 pi", "[box]") {
  for (double gap = 1; gap > 1e-14; gap /= 3) {
    for (const double r : {1 - gap, gap - 1}) {
      CAPTURE(gap, r);
      const Probability p = cdf(equicorrelated(2, r), all(2, 0));
      const long double error = std::abs(p.value - std::acos(-1.0L * r) / (2 * pi));
      CHECK(error <= p.error);
      CHECK(error < 1e-14);
    }
  }
}

TEST_CASE("Rectangles that tile a strip add up to its probability", "[box]") {
  support::Seeded random(1);
  for (int trial = 0; trial < 40; ++trial) {
    const Gaussian g = equicorrelated(2, std::tanh(3 * random.normal()));
    const double from = 6 * random.normal();
    const double to = from + std::exp(4 * random.normal() - 2);
    const double cut = 3 * random.normal();
    const double next = cut + std::exp(4 * random.normal());
    const auto tile = [&](double low, double high) {
      return box_probability(g, vector_of({from, low}), vector_of({to, high})).value;
    };
    CHECK_ENTRYWISE(tile(-inf, cut) + tile(cut, next) + tile(next, inf), tile(-inf, inf), 1e-14);
  }
}

TEST_CASE("Variables without bounds drop out, and independent ones multiply", "[box]") {
  const Gaussian g = equicorrelated(300, 0.5);
  VectorXd upper = all(300, inf);
  CHECK(cdf(g, upper).value == 1);
  upper[200] = -30;
  check_covers(cdf(g, upper), phi(-30), 1e-12);
  upper[200] = upper[7] = 0;
  check_covers(cdf(g, upper), 1.0L / 3, 1e-14);
  check_covers(cdf(Gaussian::diagonal(all(300, 0), all(300, 4)), all(300, 2)), std::pow(phi(1), 300), 1e-12);
  check_covers(box_probability(equicorrelated(1, 0), all(1, 0), all(1, 1e-200)), 1e-200 / std::sqrt(2 * pi), 1e-12);
}

TEST_CASE("An empty box has probability 0", "[box]") {
  const Gaussian g = equicorrelated(3, 0.5);
  for (const Probability& p :
       {box_probability(g, all(3, 0), vector_of({1, 0, 1})), box_probability(g, all(3, 0), vector_of({1, -1, 1})),
        box_probability(g, all(3, inf), all(3, inf)), cdf(g, all(3, -inf)), cdf(g, all(3, -1e300))}) {
    CHECK(p.value == 0);
    CHECK(p.error == 0);
    CHECK(p.converged);
  }
}

TEST_CASE("An orthant with correlations 1/2 has probability 1 / (D + 1), the same on every call", "[box]") {
  const Probability p = cdf(equicorrelated(3, 0.5), all(3, 0));
  check_covers(p, 0.25, 1e-4);
  CHECK(p.converged);
  CHECK(cdf(equicorrelated(3, 0.5), all(3, 0)).value == p.value);
  check_covers(cdf(equicorrelated(20, 0.5), all(20, 0), {1e-2}), 1.0L / 21, 1e-2);
  CHECK(cdf(equicorrelated(5, 0.5), all(5, 0), {0, 1e-3}).converged);

  const Probability cut_short = cdf(equicorrelated(256, 0.5), all(256, 0), {1e-4, 0, 256});
  check_covers(cut_short, 1.0L / 257, 0.5);
  CHECK(!cut_short.converged);
}

TEST_CASE("The error estimate covers the error for orthants of three variables, in any units", "[box]") {
  support::Seeded random(2);
  for (int trial = 0; trial < 30; ++trial) {
    MatrixXd s = random.covariance(3);
    const auto angle = [&](Index i, Index j) { return std::asin(s(i, j) / std::sqrt(1.0L * s(i, i) * s(j, j))); };
    const long double exact = 0.125L + (angle(0, 1) + angle(0, 2) + angle(1, 2)) / (4 * pi);
    const VectorXd mean = random.normal(3, 1);
    check_covers(cdf(Gaussian(mean, s), mean, {1e-3}), exact, 1e-3);

    const VectorXd upper = random.normal(3, 1);
    const double before = cdf(Gaussian(all(3, 0), s), upper, {1e-2}).value;
    const VectorXd units = vector_of({1e-100, 3, 1e100});
    s = units.asDiagonal() * s * units.asDiagonal();
    CHECK_ENTRYWISE(cdf(Gaussian(all(3, 0), s), VectorXd(upper.cwiseProduct(units)), {1e-2}).value, before, 1e-10);
  }
}

TEST_CASE("Sampled boxes keep their relative accuracy in the tails", "[box]") {
  // X_i = a_i T + sqrt(1 - a_i^2) E_i are independent given T, which leaves one integral for the trapezoidal rule.
  support::Seeded random(3);
  for (int trial = 0; trial < 24; ++trial) {
    const Index size = 3 + random.below(6);
    const VectorXd a = random.uniform(size, 1, trial % 2 == 0 ? 0.3 : -0.9, 0.98);
    const VectorXd upper = random.uniform(size, 1, -0.4 * trial, 1 - 0.2 * trial);
    VectorXd lower = all(size, -inf);
    lower[1] = upper[1] - (trial % 3 == 0 ? 1e-4 : 1);
    long double exact = 0;
    for (long double t = -20; t < 20; t += 1.0L / 32) {
      long double term = std::exp(-t * t / 2) / std::sqrt(2 * pi) / 32;
      for (Index i = 0; i < size; ++i) {
        const long double s = std::sqrt(1 - 1.0L * a[i] * a[i]);
        const long double from = (lower[i] - a[i] * t) / s;
        const long double to = (upper[i] - a[i] * t) / s;
        term *= from > 0 ? phi(-from) - phi(-to) : phi(to) - phi(from);
      }
      exact += term;
    }
    MatrixXd covariance = a.lazyProduct(a.transpose());
    covariance.diagonal().setOnes();
    CAPTURE(trial);
    check_covers(box_probability(Gaussian(all(size, 0), covariance), lower, upper, {1e-3}), exact, 1e-3);
  }
}

TEST_CASE("The error estimate covers the error when the covariance is nearly singular", "[box]") {
  support::Seeded random(4);
  for (int trial = 0; trial < 36; ++trial) {
    MatrixXd l = random.normal(3, 3);
    l(0, 1) = l(0, 2) = l(1, 2) = 0;
    l.diagonal() = vector_of({1, trial % 3 == 0 ? 1e-5 : 1, std::pow(10, -trial / 2.0)});
    const auto angle = [&](Index i, Index j) {
      return std::asin(l.row(i).dot(l.row(j)) / (l.row(i).norm() * l.row(j).norm()));
    };
    const long double exact = 0.125L + (angle(0, 1) + angle(0, 2) + angle(1, 2)) / (4 * pi);
    const Probability p = cdf(Gaussian::from_cholesky(all(3, 0), l), all(3, 0), {0, 0, 2048});
    CAPTURE(trial, p.value, exact);
    CHECK(std::abs(p.value - exact) <= p.error + 1e-10);  // The arcsine magnifies rounding.
    CHECK(p.error < 0.01);
  }
}

TEST_CASE("Box probabilities with a correlation of 1 or -1, or a variance of 0", "[box]") {
  const Gaussian same = Gaussian::semidefinite(all(2, 0), MatrixXd{{1, 3}, {3, 9}});
  check_covers(cdf(same, vector_of({-9, -30})), phi(-10), 1e-12);
  const Gaussian opposite = Gaussian::semidefinite(all(2, 0), MatrixXd{{1, -3}, {-3, 9}});
  check_covers(cdf(opposite, vector_of({1, 6})), phi(1) - phi(-2), 1e-14);
  CHECK(cdf(opposite, vector_of({-1, -1})).value == 0);

  const Gaussian fixed = Gaussian::semidefinite(vector_of({0, 5, 0}), MatrixXd{{2, 0, 1}, {0, 0, 0}, {1, 0, 2}});
  check_covers(cdf(fixed, vector_of({0, 5, 0})), 1.0L / 3, 1e-14);
  check_covers(box_probability(fixed, vector_of({0, 5, 0}), vector_of({inf, 5, inf})), 1.0L / 3, 1e-14);
  CHECK(cdf(fixed, vector_of({0, 4.9, 0})).value == 0);
}

TEST_CASE("Box probabilities for two variables and their sum", "[box]") {
  const Gaussian g = Gaussian::semidefinite(all(3, 0), MatrixXd{{1, 0, 1}, {0, 1, 1}, {1, 1, 2}});
  check_covers(box_probability(g, vector_of({0, -inf, 0}), vector_of({inf, 0, inf}), {1e-3}), 0.125, 1e-3);
  check_covers(cdf(g, vector_of({-8, -8, -10}), {1e-3}), phi(-8) * phi(-8), 1e-3);
  // Here the sum is drawn first, and the tilt sees only one of the other two bounds: few points count, and it says so.
  const Probability hard = cdf(g, vector_of({-8, -8, -15}), {1e-3});
  CHECK(std::abs(hard.value - phi(-8) * phi(-8)) <= hard.error);
  CHECK(!hard.converged);
  const Probability none = box_probability(g, vector_of({0, 0, -inf}), vector_of({inf, inf, -1}), {0, 1e-3});
  CHECK(none.value == 0);
  CHECK(none.converged);
}

TEST_CASE("Box probabilities take other scalars, fixed sizes and rows", "[box]") {
  const bayeslin::MultivariateNormal single(Eigen::Vector2f(1, 2), Eigen::Matrix2f{{4, 1}, {1, 1}});
  check_covers(cdf(single, Eigen::RowVector2i(1, 2)), 1.0L / 3, 1e-5);
}

TEST_CASE("Box probabilities refuse bad arguments", "[box]") {
  const Gaussian g = equicorrelated(2, 0.5);
  const VectorXd zero = all(2, 0);
  const VectorXd nan = vector_of({0, std::nan("")});
  CHECK_REFUSED(cdf(g, nan), std::domain_error, "cdf: upper(1) is NaN");
  CHECK_REFUSED(box_probability(g, nan, zero), std::domain_error, "box_probability: lower(1) is NaN");
  CHECK_REFUSED(box_probability(g, zero, all(3, 0)), std::invalid_argument, "upper has size 3");
  CHECK_REFUSED(cdf(g, zero, {-1}), std::domain_error, "relative_tolerance is -1");
  CHECK_REFUSED(cdf(g, zero, {0, inf}), std::domain_error, "absolute_tolerance is inf");
  CHECK_REFUSED(cdf(g, zero, {0, 0, 10}), std::invalid_argument, "max_points is 10");
  CHECK_REFUSED(cdf(equicorrelated(257, 0.5), all(257, 0)), std::invalid_argument, "257 correlated variables");
}

}  // namespace box_probability_test
