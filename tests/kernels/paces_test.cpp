// A series whose steps differ in size, against its covariance written out.
#include <bayeslin/detail/noise/pacing.hpp>
#include <bayeslin/detail/noise/smoother.hpp>

#include <Eigen/Cholesky>

#include "support/catch.hpp"
#include "support/closeness.hpp"
#include "support/seeded.hpp"

namespace paces_test {

namespace detail = bayeslin::detail;
using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

/// One series at these times, with one column.
detail::RowTable table_of(const VectorXd& times, const VectorXd& y) {
  detail::RowTable table(1, 1);
  table.resize(times.size());
  for (Index i = 0; i < times.size(); ++i) {
    table.times[i] = times(i);
    table.row(i)[0] = y(i);
    table.weights[i] = 1;
    table.rows[i] = i;
  }
  return table;
}

/// Of the lingering terms at two whole times. It sums the state at time 0 and the unit steps that lead to both.
double covariance(const detail::SerialVariances& q, const detail::Paces& paces, double s, double t) {
  const auto lasting = [&](double age, bool is_start) {
    const auto left = [&](double scale) { return std::exp(-age / scale) * (is_start ? 1 : -std::expm1(-2 / scale)); };
    return q.exponential * left(q.time_scale) +
           q.cycle * left(q.cycle_time_scale) * std::cos(q.cycle_frequency * (s - t)) + q.walk;
  };
  double sum = paces.at(0, 0) * (lasting(std::abs(s) + std::abs(t), true) + q.slope_walk * (1.0 / 3 + s * t));
  for (int k = 1; s * t > 0 && k <= std::min(std::abs(s), std::abs(t)); ++k) {
    const double a = std::abs(s) - k;
    const double b = std::abs(t) - k;
    sum += paces.at(0, s > 0 ? k : -k) * (lasting(a + b, false) + q.slope_walk * ((a + 0.5) * (b + 0.5) + 1.0 / 12));
  }
  return sum;
}

TEST_CASE("A gap has the mean pace of the rows that end it, and a long one no less than that of the times before") {
  const VectorXd times{{0, 1, 1, 2, 3, 4, 6, 7}};
  const auto at = detail::List<double>::of({9, 2, 2, 4, 8, 4, 1, 7});
  const auto before = detail::List<double>::of({1, 2, 4, 5, 1, 1, 1, 6});
  const detail::Paces paces = detail::Pacing::of(table_of(times, times), {at, before}, 0);
  CHECK(paces.at(0, -1) == 9);
  CHECK(paces.at(0, 0.5) == 3);
  CHECK(paces.at(0, 2) == 5);
  CHECK(paces.at(0, 5) == 5);  // The quadratic mean of 2, 4, 8 and 4.
  CHECK(paces.at(0, 7) == 6);
  CHECK(paces.at(0, 100) == 7);
  CHECK(paces.at(1, 2) == 37.0 / 8);
}

TEST_CASE("A series with calm ends may drift as it has on average, and where it has no rows, as the others do") {
  const VectorXd times{{0, 1, 2, 3, 4, 5, 2, 3}};
  detail::RowTable table = table_of(times, times);
  table.marks_of(6)[0] = table.marks_of(7)[0] = 1;
  const auto at = detail::List<double>::of({1, 7, 2, 2, 14, 2, 2, 2});
  const detail::Paces paces = detail::Pacing::of(table, {at, at}, 0);
  CHECK(paces.at(0, 0) == 5);
  CHECK(paces.at(0, -1) == std::sqrt(43.0));
  CHECK(paces.at(0, 6) == 10);
  CHECK(paces.at(1, 1) == 5);
  CHECK(paces.at(1, 3) == 2);
  CHECK(paces.at(1, 4) == 10);
}

TEST_CASE("A paced series is its dense formula: before the rows, at them, in gaps and beyond") {
  constexpr Index rows = 40;
  support::Seeded seeded(1);
  const VectorXd times =
      VectorXd::LinSpaced(rows, 0, rows - 1).unaryExpr([](double i) { return 3 * std::floor(i * 0.8); });
  const VectorXd y = seeded.normal(rows, 1);
  detail::Pacing::OfRows given;
  for (Index i = 0; i < rows; ++i) {
    given.at.push_back(std::exp(seeded.normal(1, 1)(0)));
    given.before.push_back(std::exp(seeded.normal(1, 1)(0)));
  }
  const detail::RowTable table = table_of(times, y);
  detail::Timeline line(table, 1, 1, {}, detail::Pacing::of(table, given, 0));
  const detail::SerialVariances q{0.7, 1.1, 0.2, 0.01, GENERATE(0.0, 0.5), 4, 9, 0.6, {}, {}, GENERATE(false, true),
                                  0.8, 0.3};
  const detail::SerialVariances offset{0, q.offset, q.offset_walk, 0, 0, q.time_scale};
  const auto loading = [&](double time) { return q.has_offset ? 2 * std::sin(time + 1) : 0; };
  line.lay_out(q.loadings(), [&](Index i, double* out) { *out = loading(times(i)); });
  const auto between = [&](const VectorXd& a, const VectorXd& b) -> MatrixXd {
    return MatrixXd::NullaryExpr(a.size(), b.size(), [&](Index i, Index j) {
      return covariance(q, line.paces, a(i), b(j)) +
             loading(a(i)) * loading(b(j)) * covariance(offset, line.paces, a(i), b(j));
    });
  };
  const VectorXd places{{-5, -2, 0, 1, 3, 46, 47, 93, 94, 99}};
  const MatrixXd cross = between(times, places);
  const MatrixXd gains = (between(times, times) + q.white * MatrixXd::Identity(rows, rows)).llt().solve(cross);
  const MatrixXd expected = between(places, places) - cross.transpose() * gains;

  const detail::Smoother smoother(detail::Filter(line, table, q));
  detail::Smoother::Cursor cursor(smoother);
  detail::StateVector earlier{};
  for (Index k = 0; k < places.size(); ++k) {
    CAPTURE(q.cycle, q.has_offset, places(k));
    const double seen = loading(places(k));
    detail::StateVector h{};
    detail::observed(q, &seen, h);
    detail::List<double> row(table.width);
    detail::StateVector c{};
    detail::StateVector d{};
    cursor.explain(0, places(k), h, row.data(), c, d);
    CHECK_ENTRYWISE(-row[0], gains.col(k).dot(y), 1e-8);
    CHECK_ENTRYWISE(detail::inner(c.data(), d.data(), q.states()), expected(k, k), 1e-8);
    if (k > 0) {
      detail::List<double> carry(q.states() * q.states());
      cursor.carry(0, places(k - 1), places(k), carry.data());
      earlier = detail::times(carry.data(), earlier, q.states());
      CHECK(std::abs(detail::inner(earlier.data(), d.data(), q.states()) - expected(k, k - 1)) < 1e-8);
    }
    earlier = c;
  }
}

}  // namespace paces_test
