// Threads change neither a bit of a result nor a word of an error.
#include <algorithm>
#include <atomic>
#include <bayeslin/bayeslin.hpp>
#include <limits>
#include <mutex>
#include <set>
#include <thread>

#include "support/catch.hpp"
#include "support/routes.hpp"
#include "support/seeded.hpp"

namespace threads_test {

namespace bl = bayeslin;
using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr Index rows = 40'003;
constexpr int segments = 8;  // A fit cuts those rows into so many, and uses no more threads than that.
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// Returns `call(Threads{count})`, and checks that the call did put other threads to work.
template <class Call>
auto on_threads(int count, const Call& call) {
  static std::atomic<int> helpers{0};
  auto state = bl::detail::Access::state(bl::Threads{count});
  static const auto run_team = state.run;
  state.run = [](Index team_size, Index tasks, bl::detail::Job job) {
    const std::thread::id caller = std::this_thread::get_id();
    return run_team(team_size, tasks, [&](bl::detail::Worker& worker) {
      if (std::this_thread::get_id() != caller) ++helpers;
      return job(worker);
    });
  };
  helpers = 0;
  auto result = call(bl::detail::Access::make<bl::Threads>(state));
  CHECK(helpers >= std::min(count, segments) - 1);
  return result;
}

/// The way in which a case is meant to be summed. With `powers`, a fit has plain sums and `statistics` implies
/// products.
enum class Route { plain, exact, powers, band };

template <class Basis>
void check_same_bits(const Basis& basis, const support::Observations& data, Route route) {
  const support::BandCountingMle model(basis);
  const auto alone = model.fit(data.x, data.y);
  const auto weighted = model.fit(data.x, data.y, data.weights);
  const auto summed = model.fit(model.statistics(data.x, data.y));
  const auto prediction = alone.predict(data.x);
  CHECK(model.take_count() == (route == Route::band ? 3 : 0));
  for (const int count : {2, 3, 64}) {
    CAPTURE(count);
    const auto fit = on_threads(count, [&](auto threads) { return model.fit(data.x, data.y, threads); });
    CHECK(support::has_plain_sums(fit) == (route == Route::plain || route == Route::powers));
    CHECK(model.take_count() == (route == Route::band ? std::min(count, segments) : 0));
    CHECK((fit.coefficients() == alone.coefficients()));
    CHECK((fit.standard_errors() == alone.standard_errors()));

    const auto with_weights =
        on_threads(count, [&](auto threads) { return model.fit(data.x, data.y, data.weights, threads); });
    const auto sums = on_threads(count, [&](auto threads) { return model.statistics(data.x, data.y, threads); });
    CHECK(model.take_count() == (route == Route::band ? 2 * std::min(count, segments) : 0));
    if (route == Route::powers) CHECK(support::has_implied_powers(sums, basis.size() - 1));
    CHECK((with_weights.coefficients() == weighted.coefficients()));
    CHECK((model.fit(sums).coefficients() == summed.coefficients()));

    const auto mean = on_threads(count, [&](auto threads) { return fit.predict_mean(data.x, threads); });
    const auto full = on_threads(count, [&](auto threads) { return fit.predict(data.x, threads); });
    CHECK((mean == prediction.mean()));
    CHECK((full.variance() == prediction.variance()));
  }
}

TEST_CASE("fits and predictions have the same bits on any number of threads") {
  support::Seeded seeded(1);
  support::Observations data = seeded.observations(rows, 5);
  const auto columns = bl::with_intercept(bl::Linear<double>(5));
  SECTION("plain sums") { check_same_bits(columns, data, Route::plain); }
  SECTION("plain sums that are given up") {
    data.x.col(1) = data.x.col(0) + 1e-6 * data.x.col(1);
    check_same_bits(columns, data, Route::exact);
  }
  SECTION("segments of very different scale, and one of no weight") {
    data.x.topRows(rows / 2) *= 1e-200;
    data.weights.segment(9'000, 12'000).setZero();
    check_same_bits(columns, data, Route::plain);
  }
  data.x = seeded.uniform(rows, 1, 0, 1);
  SECTION("powers") { check_same_bits(bl::Polynomial<double>(6), data, Route::powers); }
  SECTION("a band") { check_same_bits(bl::BSpline<double>::uniform(0, 1, 20), data, Route::band); }
}

TEST_CASE("a run of nearly subnormal values counts for nothing beside ordinary ones") {
  support::Observations data = support::Seeded(2).observations(rows, 2);
  const bl::MleRegression model(bl::with_intercept(bl::Linear<double>(2)));
  data.x.col(0).head(rows / 2) *= 1e-310;
  const VectorXd faint = model.fit(data.x, data.y).coefficients();
  data.x.col(0).head(rows / 2).setZero();
  CHECK(faint.isApprox(model.fit(data.x, data.y).coefficients(), 1e-12));
  data.x.col(0) *= 1e-305;
  CHECK_REFUSED(model.fit(data.x, data.y), std::domain_error, "feature 1 is outside the range");
}

TEST_CASE("densities and draws have the same bits on any number of threads") {
  support::Seeded seeded(3);
  const bl::MultivariateNormal<double> gaussian(seeded.normal(7, 1), seeded.covariance(7));
  std::mt19937_64 engine(4);
  const MatrixXd draws = gaussian.sample(engine, rows);
  const VectorXd densities = gaussian.log_pdf_rows(draws);
  for (const int count : {2, 3, 64}) {
    std::mt19937_64 again(4);
    const MatrixXd redrawn = on_threads(count, [&](auto threads) { return gaussian.sample(again, rows, threads); });
    CHECK((redrawn == draws));
    CHECK((again == engine));
    const VectorXd shared = on_threads(count, [&](auto threads) { return gaussian.log_pdf_rows(draws, threads); });
    CHECK((shared == densities));
  }
}

TEST_CASE("of several bad rows the first is named, whichever thread meets one first") {
  support::Observations data = support::Seeded(5).observations(rows, 3);
  const bl::MleRegression model(bl::with_intercept(bl::Linear<double>(3)));
  const auto fit = model.fit(data.x, data.y);
  const bl::MultivariateNormal<double> gaussian(VectorXd::Zero(3), MatrixXd::Identity(3, 3));
  for (const Index row : {9'900, 10'300, 15'200, 39'000}) data.x(row, 1) = not_a_number;
  for (const int count : {1, 2, 8}) {
    CHECK_REFUSED(model.fit(data.x, data.y, bl::Threads{count}), std::domain_error, "x(9900, 1)");
    CHECK_REFUSED(fit.predict(data.x, bl::Threads{count}), std::domain_error, "x(9900, 1)");
    CHECK_REFUSED(gaussian.log_pdf_rows(data.x, bl::Threads{count}), std::domain_error, "x(9900, 1)");
  }
}

struct TooLarge {};

/// The feature x, for x up to 100. It notes which threads call it.
struct Watched {
  using Scalar = double;
  static constexpr int SizeAtCompileTime = 1;  // NOLINT(readability-identifier-naming)
  std::mutex* mutex;
  std::set<std::thread::id>* callers;

  [[nodiscard]] static Index size() { return 1; }
  [[nodiscard]] static Index input_size() { return 1; }
  template <class In, class Out>
  void evaluate(const In& x, Out& out) const {
    if (x.maxCoeff() > 100) throw TooLarge{};
    out = x;
    const std::lock_guard lock(*mutex);
    callers->insert(std::this_thread::get_id());
  }
};

TEST_CASE("threads call a user's basis, and its exception reaches the caller") {
  support::Observations data = support::Seeded(6).observations(rows, 1);
  std::mutex mutex;
  std::set<std::thread::id> callers;
  const bl::MleRegression model(Watched{&mutex, &callers});
  const auto fit = model.fit(data.x, data.y);
  CHECK(callers.size() == 1);
  CHECK((model.fit(data.x, data.y, bl::Threads{4}).coefficients() == fit.coefficients()));
  CHECK(callers.size() > 1);

  data.x(GENERATE(Index{0}, Index{7000}, rows - 1)) = 101;
  CHECK_THROWS_AS(model.fit(data.x, data.y, bl::Threads{4}), TooLarge);
  CHECK_THROWS_AS(fit.predict(data.x, bl::Threads{4}), TooLarge);
}

TEST_CASE("the number of threads is checked") {
  CHECK(bl::Threads{}.count() == 1);
  CHECK(bl::Threads{3U}.count() == 3);
  CHECK_REFUSED(bl::Threads{0}, std::invalid_argument, "count is 0");
  CHECK_REFUSED(bl::Threads{-2}, std::invalid_argument, "count is -2");
  CHECK_REFUSED(bl::Threads{5000}, std::invalid_argument, "1 to 1024");
}

}  // namespace threads_test
