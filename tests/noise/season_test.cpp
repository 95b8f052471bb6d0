// Seasons that a few harmonics cannot follow.
#include "noise/contract.hpp"

namespace season_test {

using namespace contract;
using support::Seeded;
using Pattern = std::function<double(double)>;

constexpr long double two_pi = 2 * EIGEN_PI;
const auto level = bl::Regression(Any(bl::Polynomial(0)));

bool is_at(double time, double phase, double period) { return std::abs(std::remainder(time - phase, period)) < 0.5; }

/// At the times 0, 1, ..., with noise of sd 1.
support::Observations observe(const Pattern& pattern, Index rows, unsigned seed = 1) {
  const VectorXd t = VectorXd::LinSpaced(rows, 0, static_cast<double>(rows - 1));
  return {t, t.unaryExpr(pattern) + Seeded(seed).normal(rows, 1), VectorXd::Ones(rows)};
}

/// The forecast holds the pattern at this time, and is `within` so much of it.
template <class AnyFit>
void check_follows(const AnyFit& fit, const Pattern& pattern, double time, double within) {
  const auto forecast = fit.predict_one(time);
  CAPTURE(time, forecast);
  CHECK(std::abs(forecast.mean() - pattern(time)) < within);
  CHECK((forecast.mean_interval(0.99).lower < pattern(time) && pattern(time) < forecast.mean_interval(0.99).upper));
}

/// That of white noise and a season, as docs/format.md gives it, at the rows and then at the new times.
LongMatrix written_out(const nlohmann::json& numbers, const Named& p, const VectorXd& times, const VectorXd& weights) {
  const auto number = [&](const char* name) { return numbers[name][0].get<long double>(); };
  const auto squared = [&](const std::string& name) { return std::pow(static_cast<long double>(p.at(name)), 2); };
  const auto details = numbers["details"].get<std::vector<double>>();
  const auto value = [&](std::size_t k, long double time) {
    const long double since = time - number("middle");
    const long double d = std::abs(std::remainder(since / number("period") - details[k + 1], 1.0L)) / details[k + 2];
    const std::array shapes{std::cos(two_pi * d), d < 0.5 ? 1.0L : 0.0L,
                            d < 1 ? (1 + std::cos(two_pi * d / 2)) / 2 : 0};
    return shapes.at(static_cast<std::size_t>(details[k])) * std::pow(0.5L + since / number("span"), details[k + 3]);
  };
  LongMatrix all = LongMatrix::NullaryExpr(times.size(), times.size(), [&](Index i, Index j) {
    const long double a = times(i);
    const long double b = times(j);
    const long double common = 1 + (a * b > 0 ? std::min(std::abs(a), std::abs(b)) : 0);
    const auto variance = [&](const std::string& term) {
      return squared(term + " sd") + squared(term + " drift sd") * common;
    };
    long double sum = 0;
    for (int k = 1; k <= 6; ++k) sum += variance("season") / 6 * std::cos(two_pi * k * (a - b) / number("period"));
    for (std::size_t k = 0; k < details.size(); k += 5)
      sum += variance("season detail") * details[k + 4] * value(k, a) * value(k, b);
    return sum;
  });
  for (Index i = 0; i < weights.size(); ++i) all(i, i) += squared("white sd") / weights(i);
  return all;
}

TEST_CASE("A season with details is its dense formula, by every route") {
  const Pattern pattern = [](double t) {
    return 3 * std::sin(t * 6.283 / 24) + 2 * std::cos(t * 6.283 * 9 / 24) + (is_at(t, 8, 24) ? 10 + t / 4 : 0);
  };
  support::Observations data = observe(pattern, 120);
  data.weights = Seeded(2).uniform(120, 1, 1.5, 3);
  const VectorXd fresh{{128, 121, -16, -3, 56, 61.25, 152, 70.75}};
  const auto noise = bl::SerialNoise(0, {bl::SerialTerm::white}).with_season(24);
  const Fit fit = maximising().with_noise(noise).fit(data.x, data.y, data.weights);
  REQUIRE(fit.noise_parameters().at("season details") >= 3);
  const nlohmann::json numbers = nlohmann::json(fit)["noise"]["numbers"];
  const VectorXd times = (VectorXd(128) << data.x, fresh).finished();
  check_dense(fit, data, fresh,
              [&](const Fit& /*fit*/, const Named& p) { return written_out(numbers, p, times, data.weights); }, true,
              {"white sd", "season sd", "season detail sd", "season detail drift sd"});

  const auto averaged = averaging().with_noise(noise).fit(data.x, data.y, data.weights);
  const auto expected = averaged.predict(fresh);
  check_draws(averaged, fresh.head(2));
  check_same_predictions("saved", nlohmann::json(averaged).get<bl::RegressionFit<Any>>(), fresh, expected, 1e-13);
  const auto stamps = [](const VectorXd& t) { return VectorXd(1.7e9 + 3600 * t.array()); };
  const auto hourly = averaging().with_noise(bl::SerialNoise(0, {bl::SerialTerm::white}).with_season(86400));
  check_same_predictions("reversed, in timestamps and other units",
                         hourly.fit(stamps(data.x.col(0).reverse()), VectorXd(1e-9 * (data.y.reverse().array() + 1e4)),
                                    VectorXd(1e3 * data.weights.reverse())),
                         stamps(fresh),
                         averaging().with_noise(noise).fit(data.x, data.y, VectorXd(1e3 * data.weights)).predict(fresh),
                         1e-4, 1e-9, 1e-5);
}

TEST_CASE("A forecast follows a peak that is narrow or grows, and an edge, with or without blunders") {
  struct Case {
    double period;
    Index rows;
    Pattern pattern;
    double peak;  // A later time.
  };
  const auto wave = [](double t, double period) { return 5 * std::sin(6.283 * t / period); };
  for (const Case& each :
       {Case{24, 144, [&](double t) { return wave(t, 24) + (is_at(t, 8, 24) ? 30 : 0); }, 152},
        Case{12, 96, [](double t) { return is_at(t, 11, 12) ? 10 + t / 3 : 0; }, 107},
        Case{24, 144, [](double t) { return std::fmod(t, 24) > 8.5 && std::fmod(t, 24) < 17.5 ? 30 : 0; }, 153},
        Case{36.25, 181, [&](double t) { return 10 * wave(t, 36.25) + (is_at(t, 20.1, 36.25) ? 15 : 0); }, 201}}) {
    CAPTURE(each.period, each.peak);
    support::Observations data = observe(each.pattern, each.rows);
    const auto model = level.with_noise(bl::SerialNoise(0).with_season(each.period));
    const auto fit = model.fit(data.x, data.y);
    for (const Index row : {3, 50, 77}) data.y(row) += 40;
    for (const auto& found : {fit, model.with_noise(bl::StudentNoise()).fit(data.x, data.y)}) {
      check_follows(found, each.pattern, each.peak, 3.5);
      check_follows(found, each.pattern, each.peak - 1, 2);
      CHECK(found.predict_one(each.peak - 1).scale() < 1.6);
    }
  }
}

TEST_CASE("A peak whose height varies gets a wide interval, and the rest of the season does not") {
  support::Observations data = observe([](double /*t*/) { return 0.0; }, 96);
  const VectorXd heights{{30, 38, 24, 33, 21, 36, 29, 25}};  // Their sd is 6.
  for (Index year = 0; year < 8; ++year) data.y(12 * year + 11) += heights(year);
  const auto fit = level.with_noise(bl::SerialNoise(0).with_season(12)).fit(data.x, data.y);
  CHECK(fit.predict_one(107.0).scale() > 6);
  CHECK(fit.predict_one(106.0).scale() < 1.4);
}

TEST_CASE("At a phase that no row has, a prediction reaches across the edge of a peak") {
  // In a period of 36.25 steps, three periods leave it open at which of two steps the fourth has its peak.
  int doubted = 0;
  for (const double phase : {20.05, 20.3, 20.55, 20.8}) {
    const Pattern pattern = [&](double t) { return is_at(t, phase, 36.25) ? 30 : 0; };
    const support::Observations data = observe(pattern, 109);
    const auto fit = level.with_noise(bl::SerialNoise(0).with_season(36.25)).fit(data.x, data.y);
    const VectorXd times = VectorXd::LinSpaced(7, 126, 132);
    const VectorXd truth = times.unaryExpr(pattern);
    const auto [lower, upper] = fit.predict(times).interval(0.95);
    CAPTURE(phase);
    CHECK((lower.array() < truth.array() && truth.array() < upper.array()).all());
    CHECK(upper(0) - lower(0) < 6);
    const auto wide = ((upper - lower).array() > 60).count();
    doubted += wide == 2 ? 1 : 0;
    if (wide != 2) continue;
    check_draws(fit, times);
    CHECK(bl::difference(fit, times.segment(3, 1), times.segment(3, 1)).scale() < 1e-4);
  }
  CHECK(doubted == 2);

  const Pattern bell = [](double t) { return 30 * std::exp(-std::pow(std::remainder(t - 8.3, 24), 2)); };
  const support::Observations hourly = observe(bell, 144);
  const auto fit = level.with_noise(bl::SerialNoise(0).with_season(24)).fit(hourly.x, hourly.y);
  for (const double half_past : {79.5, 81.5}) check_follows(fit, bell, half_past, 20);
}

TEST_CASE("Under Student noise, a peak that has lately begun or comes only at times is no blunder") {
  const auto model = level.with_noise(bl::SerialNoise(0).with_season(24)).with_noise(bl::StudentNoise());
  for (const std::vector<Index>& days : {std::vector<Index>{11, 12, 13}, {1, 2, 5, 8, 9, 12}}) {
    support::Observations data = observe([](double /*t*/) { return 0.0; }, 336);
    for (const Index day : days) data.y(24 * day + 4) += 30;
    const auto fit = model.fit(data.x, data.y);
    const auto [lower, upper] = fit.predict_one(340.0).interval(0.95);
    CHECK((lower < 28 && upper > 32));
    CHECK(fit.predict_one(341.0).scale() < 1.4);
  }
}

TEST_CASE("Fill values that meet at a phase by chance are no peak") {
  support::Observations data = observe([](double /*t*/) { return 50.0; }, 60);
  for (const Index row : {4, 21, 30, 38, 50, 43, 55, 31, 7}) data.y(row) = -999;
  const auto fit =
      level.with_noise(bl::SerialNoise(0).with_season(12)).with_noise(bl::StudentNoise()).fit(data.x, data.y);
  CHECK((fit.predict_mean(VectorXd::LinSpaced(12, 60, 71)).array() - 50).abs().maxCoeff() < 3);
}

TEST_CASE("Under Student noise, a blunder on a peak is left out, in whichever period it lies") {
  for (const auto& [period, bad] : {std::pair(12.0, 4.0), {12, 2}, {24, 4}, {24, 0}, {4, 4}}) {
    const Pattern pattern = [&, length = period](double t) { return is_at(t, 2, length) ? 12 : 0; };
    support::Observations data = observe(pattern, static_cast<Index>(5 * period));
    data.y(static_cast<Index>(2 + bad * period)) += 30;
    const auto fit =
        level.with_noise(bl::SerialNoise(0).with_season(period)).with_noise(bl::StudentNoise()).fit(data.x, data.y);
    CAPTURE(period, bad);
    check_follows(fit, pattern, 2 + 5 * period, 2);
    CHECK(fit.predict_one(2 + 5 * period).scale() < 4);
  }
}

TEST_CASE("A series that is exactly 0 out of season has a forecast") {
  const auto model = bl::Regression(Any(bl::Polynomial(1))).with_noise(bl::SerialNoise(0).with_season(26));
  for (const unsigned seed : {1U, 2U, 3U}) {
    const auto is_open = [](double t) { return std::abs(std::fmod(t, 26) - 12) < 2.5 ? 1.0 : 0.0; };
    const support::Observations data = observe([](double /*t*/) { return 6.0; }, 104, seed);
    const auto fit = model.fit(data.x, VectorXd((5 * data.y.array()).round() * data.x.unaryExpr(is_open).array()));
    CHECK(std::abs(fit.predict_one(106.0).mean()) < 1);
    CHECK((std::abs(fit.predict_one(116.0).mean() - 30) < 15 && fit.predict_one(116.0).scale() > 3));
  }
}

TEST_CASE("The unit of time does not choose between details that are the same at every row") {
  const bl::SerialNoise white(0, {bl::SerialTerm::white});
  for (const unsigned seed : {1U, 12U, 119U}) {  // With the last two, rounding would choose.
    const support::Observations all = observe([](double t) { return 6 * std::sin(t * 6.283 / 12); }, 36, seed);
    std::vector<Index> kept;
    const VectorXd chances = Seeded(seed).uniform(36, 1, 0, 1);
    for (Index i = 0; i < 36; ++i) {
      if (chances(i) < 0.8) kept.push_back(i);
    }
    const VectorXd months = all.x(kept, 0);
    const VectorXd y = all.y(kept);
    const VectorXd next = VectorXd::LinSpaced(12, 36, 47);
    check_same_predictions("in years", level.with_noise(white.with_season(1)).fit(VectorXd(months / 12), y), next / 12,
                           level.with_noise(white.with_season(12)).fit(months, y).predict(next), 1e-3);
  }
}

TEST_CASE("Each series has its own height of a peak") {
  MatrixXd x(288, 2);
  VectorXd y = Seeded(1).normal(288, 1);
  for (Index i = 0; i < 288; ++i) {
    x.row(i) << static_cast<double>(i % 96), std::floor(static_cast<double>(i) / 96);
    y(i) += is_at(x(i, 0), 8, 24) ? 15 * x(i, 1) : 0;
  }
  const auto fit = level.with_noise(bl::SerialNoise(0).within(1).with_season(24)).fit(x, y);
  const VectorXd peaks = fit.predict_mean(MatrixXd{{104, 0}, {104, 1}, {104, 2}});
  CHECK((peaks - Eigen::Vector3d(0, 15, 30)).cwiseAbs().maxCoeff() < 2);
}

TEST_CASE("A smooth season has no details, and what happens once is none") {
  const auto model = level.with_noise(bl::SerialNoise(0, {bl::SerialTerm::white}).with_season(24));
  for (const unsigned seed : {1U, 2U, 3U}) {
    support::Observations data = observe([](double t) { return 5 * std::sin(t * 6.283 / 24); }, 96, seed);
    CHECK(model.fit(data.x, data.y).noise_parameters().count("season details") == 0);
    data.y(30 * seed) += 25;
    CHECK(model.fit(data.x, data.y).noise_parameters().count("season details") == 0);
  }
}

}  // namespace season_test
