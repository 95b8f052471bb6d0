// Inputs that rise and fall with a season that the noise has too.
#include "noise/contract.hpp"

namespace seasonal_input_test {

using namespace contract;
using support::Seeded;
using Pattern = std::function<double(double)>;

const auto line = bl::Regression(Any(bl::Polynomial(1)));

double wave(double time) { return std::sin(time * 6.283185307179586 / 12); }
Pattern peak(double period, double height) {
  return [=](double time) { return std::abs(std::remainder(time - 5.3, period)) < 0.5 ? height : 0; };
}

/// x is [input, time]. The input departs from its pattern with the sd `scatter`, and has an effect of 5.
support::Observations observe(Index rows, const Pattern& input, double scatter, const Pattern& season) {
  Seeded seeded(4);
  MatrixXd x(rows, 2);
  x.col(1) = VectorXd::LinSpaced(rows, 0, static_cast<double>(rows - 1));
  x.col(0) = x.col(1).unaryExpr(input) + scatter * seeded.normal(rows, 1);
  return {x, 5 * x.col(0) + x.col(1).unaryExpr(season) + seeded.normal(rows, 1), VectorXd::Ones(rows)};
}

template <class AnyFit>
std::pair<double, double> effect_of(const AnyFit& fit, Index k = 1) {
  const auto [lower, upper] = fit.coefficient_intervals(0.95);
  return {(lower(k) + upper(k)) / 2, (upper(k) - lower(k)) / 2};
}

/// A column for each of the `cells`, which has these `values` in the rows of that cell.
MatrixXd by_cell(const VectorXd& cells, const std::optional<VectorXd>& values = {}) {
  MatrixXd columns = MatrixXd::Zero(cells.size(), 1 + static_cast<Index>(cells.maxCoeff()));
  for (Index i = 0; i < cells.size(); ++i) columns(i, static_cast<Index>(cells(i))) = values ? (*values)(i) : 1;
  return columns;
}

/// The effect is about that of least squares with these `others` beside the input, and is as unsure.
template <class AnyFit>
void check_as_with(const AnyFit& fit, const support::Observations& data, const MatrixXd& others) {
  const MatrixXd x = (MatrixXd(others.rows(), 1 + others.cols()) << data.x.col(0), others).finished();
  const auto [expected, reach] = effect_of(bl::MleRegression(bl::Linear(x.cols())).fit(x, data.y), 0);
  const auto [found, own_reach] = effect_of(fit);
  CAPTURE(expected, reach, found, own_reach);
  CHECK(std::abs(found - expected) < 0.35 * reach);
  CHECK((own_reach > 0.85 * reach && own_reach < 1.25 * reach));
}

TEST_CASE("The effect of a seasonal input is learned from how it departs from its pattern") {
  const auto model = line.with_noise(bl::SerialNoise(1).with_season(12));
  const Pattern weather = [](double t) { return 10 * wave(t); };
  const Pattern mild = [](double t) { return 2 * wave(t); };
  for (const support::Observations& data :
       {observe(60, weather, 2, mild), observe(60, weather, 0.3, mild), observe(60, peak(12, 1), 0.1, peak(12, 6))}) {
    const VectorXd months = data.x.col(1).unaryExpr([](double t) { return std::fmod(t, 12); });
    check_as_with(model.fit(data.x, data.y), data, by_cell(months));
  }

  support::Observations data = observe(60, weather, 2, mild);
  const auto fit = model.fit(data.x, data.y);
  CHECK(fit.noise_parameters().at("season profiles") == 2);  // A cosine and a sine.
  const MatrixXd fresh{{3, 61}, {-12, 63}, {0, 20.5}};
  check_same_predictions("saved", nlohmann::json(fit).get<bl::RegressionFit<Any>>(), fresh, fit.predict(fresh), 1e-13);
  const auto moved = [](const MatrixXd& x) {
    return MatrixXd((x * Eigen::Vector2d(1e-6, 3600).asDiagonal()).rowwise() + Eigen::RowVector2d(1e-3, 1.7e9));
  };
  const auto stamped = line.with_noise(bl::SerialNoise(1).with_season(12 * 3600));
  check_same_predictions("in other units and origins",
                         stamped.fit(moved(data.x), VectorXd(1e9 * data.y.array() + 1e12)), moved(fresh),
                         fit.predict(fresh), 1e-3, 1e9, 1e12);

  for (const Index row : {7, 33}) data.y(row) += 500;
  const auto [robust, reach] = effect_of(model.with_noise(bl::StudentNoise()).fit(data.x, data.y));
  CHECK(std::abs(robust - effect_of(fit).first) < 0.5 * reach);
}

TEST_CASE("An input that is on at all but one peak does not take the peak for its effect") {
  for (const double period : {24.0, 24.18}) {
    for (const double height : {2.5, 10.0}) {
      const Pattern promotion = [&](double t) { return t > period && t < 2 * period ? 0 : peak(period, 1)(t); };
      const support::Observations data = observe(120, promotion, 0, peak(period, height));
      CAPTURE(period, height);
      check_as_with(line.with_noise(bl::SerialNoise(1).with_season(period)).fit(data.x, data.y), data,
                    by_cell(data.x.col(1).unaryExpr(peak(period, 1))));
    }
  }
}

TEST_CASE("An input that is its pattern alone keeps that pattern, and one with no pattern has no profile") {
  const auto model = line.with_noise(bl::SerialNoise(1, {bl::SerialTerm::white}).with_season(12));
  const Pattern flat = peak(12, 0);
  for (const support::Observations& data : {observe(60, peak(12, 1), 0, flat), observe(60, flat, 1, flat)}) {
    const auto fit = model.fit(data.x, data.y);
    CHECK(fit.noise_parameters().count("season profiles") == 0);
    CHECK(std::abs(effect_of(fit).first - 5) < 1.5);
  }
}

/// x is [input, time, series], for series of this many months whose seasons are so many months `apart`.
support::Observations observe_series(Index series, Index months, double apart) {
  support::Observations data = observe(series * months, peak(12, 0), 2, peak(12, 0));
  data.x.conservativeResize(Eigen::NoChange, 3);
  for (Index i = 0; i < data.x.rows(); ++i) {
    const Index own = i / months;
    data.x.row(i).tail(2) << static_cast<double>(i % months), static_cast<double>(own);
    const double sun = wave(data.x(i, 1) + apart * data.x(i, 2));
    data.x(i, 0) += 10 * sun;
    data.y(i) += 53 * sun;
  }
  return data;
}

TEST_CASE("Each series has a profile of its own, also where it has a slope of its own or just one period") {
  const auto model = line.with_noise(bl::SerialNoise(1, {bl::SerialTerm::white}).within(2).with_season(12));
  for (const double apart : {6.0, 1.0}) {
    const support::Observations data = observe_series(3, 48, apart);
    const VectorXd cells = 12 * data.x.col(2) + data.x.col(1).unaryExpr([](double t) { return std::fmod(t, 12); });
    check_as_with(model.fit(data.x, data.y), data, by_cell(cells));
  }
  const support::Observations data = observe_series(10, 12, 1.3);
  const VectorXd later = data.x.col(1).array() + 3;
  MatrixXd waves(120, 21);
  waves << VectorXd::Ones(120), by_cell(data.x.col(2), data.x.col(1).unaryExpr(&wave)),
      by_cell(data.x.col(2), later.unaryExpr(&wave));
  check_as_with(model.fit(data.x, data.y), data, waves);
  const auto [effect, reach] = effect_of(model.with_noise(bl::GroupedNoise(2).with_slopes({0})).fit(data.x, data.y));
  CHECK((std::abs(effect - effect_of(model.fit(data.x, data.y)).first) < 0.3 * reach && reach < 0.2));
}

TEST_CASE("A season that grows in both the input and y is not the input's effect") {
  const auto model = line.with_noise(bl::SerialNoise(1, {bl::SerialTerm::white}).with_season(12));
  for (const auto& [size, degree] : {std::pair(Pattern([](double t) { return 1 + t / 50; }), 1),
                                     std::pair(Pattern([](double t) { return std::exp(t / 40); }), 3)}) {
    const Pattern season = [size = size](double t) { return 10 * size(t) * wave(t); };
    const support::Observations data = observe(96, season, 1, season);
    const MatrixXd waves = MatrixXd::NullaryExpr(96, 2 * degree + 3, [&](Index i, Index k) {
      const double t = data.x(i, 1);
      return k == 0 ? 1 : std::pow(t / 96, (k - 1) / 2) * wave(k % 2 == 0 ? t : t + 3);
    });
    check_as_with(model.fit(data.x, data.y), data, waves);
  }
}

/// The root mean square error of the forecasts of all but the first `fitted` rows, and the share that their intervals
/// hold.
template <class Model>
std::pair<double, double> forecast_of(const Model& model, const support::Observations& data, Index fitted) {
  const Index ahead = data.y.size() - fitted;
  const auto fit = model.fit(MatrixXd(data.x.topRows(fitted)), VectorXd(data.y.head(fitted)));
  const auto [lower, upper] = fit.predict(MatrixXd(data.x.bottomRows(ahead))).interval(0.95);
  const Eigen::ArrayXd y = data.y.tail(ahead);
  return {std::sqrt((y - (lower + upper).array() / 2).square().mean()),
          (y > lower.array() && y < upper.array()).template cast<double>().mean()};
}

TEST_CASE("A forecast does not follow the polynomial by which the pattern of an input has grown") {
  const auto model = line.with_noise(bl::SerialNoise(1).with_season(12));
  const Pattern doubled = [](double t) { return (t > 50 ? 20 : 10) * wave(t); };
  const auto [error, held] = forecast_of(model, observe(156, doubled, 1, wave), 96);
  CHECK(error < 4);  // The noise has an sd of 1, and the polynomial is tens of those off.
  CHECK(held > 0.9);

  const Pattern levels_off = [](double t) { return 10 * (2 + std::tanh((t - 48) / 24)) * wave(t); };
  CHECK(forecast_of(model, observe(120, levels_off, 1, levels_off), 96).second > 0.9);
}

TEST_CASE("A spline or a power of the time has no profile") {
  const Pattern weather = [](double t) { return 10 * wave(t); };
  const support::Observations data = observe(99, weather, 2, wave);
  for (const Any& trend : {Any(bl::BSpline<double>::uniform(0.0, 98.0, 20)), Any(bl::Polynomial(3))}) {
    const Any basis = bl::concat(bl::select_columns(Any(bl::Polynomial(1)), {0}, 2), bl::select_columns(trend, {1}, 2));
    const auto model = bl::Regression(basis).with_noise(bl::SerialNoise(1).with_season(12));
    CHECK(model.fit(data.x, data.y).noise_parameters().at("season profiles") == 2);  // Those of the weather.
    CHECK(forecast_of(model, data, 96).first < 2);
  }
}

TEST_CASE("Among fits with a season, an input counts by its departures; and a season counts by what it adds") {
  const Pattern weather = [](double t) { return 10 * wave(t); };
  const bl::SerialNoise white(1, {bl::SerialTerm::white});
  const auto both = line.with_noise(white.with_season(12));
  const auto season = bl::Regression(Any(bl::Polynomial(0))).with_noise(white.with_season(12));
  const auto chance = [&](const support::Observations& data, const auto& other) {
    const auto saved = nlohmann::json(both.fit(data.x, data.y)).get<bl::RegressionFit<Any>>();
    return bl::model_probabilities({saved, other.fit(data.x, data.y)})(0);
  };
  support::Observations data = observe(60, weather, 2, [](double t) { return 7 * wave(t); });
  CHECK(chance(data, season) > 0.999);
  CHECK(chance(data, line.with_noise(white)) > 0.9);
  CHECK(chance(observe(60, weather, 2, peak(12, 0)), line.with_noise(white)) < 0.3);
  data.y -= 5 * data.x.col(0);
  CHECK(chance(data, season) < 0.5);
}

}  // namespace seasonal_input_test
