// How often 95% intervals hold the truth, and how often `diagnose` raises a false alarm, on seeded data.
// Usage: coverage RUNS. It fails if a figure misses its aim by more than chance explains.
#include <array>
#include <bayeslin/bayeslin.hpp>
#include <cmath>
#include <complex>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "support/reference.hpp"
#include "support/seeded.hpp"

namespace {

namespace bl = bayeslin;
using Any = bl::AnyBasis<double>;
using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using support::Seeded;

constexpr double two_pi = 6.283185307179586;
constexpr Index fresh_rows = 20;
int runs = 0;
bool passed = true;

/// The mean of one share for each run.
class Rate {
 public:
  void add(double share) {
    ++count_;
    sum_ += share;
    squares_ += share * share;
  }

  void add(const bl::Interval<VectorXd>& interval, const VectorXd& truth) {
    add((interval.lower.array() <= truth.array() && truth.array() <= interval.upper.array()).cast<double>().mean());
  }

  /// Prints a cell of the table, and holds it to its aim, in percent.
  void print(double least = 0, double most = 100) const {
    const double mean = sum_ / count_;
    const double slack = 300 * std::sqrt(std::max(squares_ / count_ - mean * mean, 0.0) / count_);
    const bool within = 100 * mean >= least - slack && 100 * mean <= most + slack;
    std::printf(" %.1f%s |", 100 * mean, within ? "" : " MISSED");
    passed = passed && within;
  }

 private:
  double count_ = 0;
  double sum_ = 0;
  double squares_ = 0;
};

/// Rows to fit, and then some to predict.
struct Draw {
  MatrixXd x;
  VectorXd y;
  VectorXd slopes{};

  [[nodiscard]] MatrixXd known_x() const { return x.topRows(x.rows() - fresh_rows); }
  [[nodiscard]] VectorXd known_y() const { return y.head(x.rows() - fresh_rows); }
};

struct Rates {
  Rate observations;
  Rate slopes;

  template <class Model>
  void add(const Model& model, const Draw& draw) {
    try {
      const auto fit = model.fit(draw.known_x(), draw.known_y());
      observations.add(fit.predict(MatrixXd(draw.x.bottomRows(fresh_rows))).interval(0.95), draw.y.tail(fresh_rows));
      const auto [lower, upper] = fit.coefficient_intervals(0.95);
      if (draw.slopes.size() > 0)
        slopes.add({lower.tail(draw.slopes.size()), upper.tail(draw.slopes.size())}, draw.slopes);
    } catch (const std::domain_error&) {  // A refusal covers nothing.
      observations.add(0);
      slopes.add(0);
    }
  }
};

/// Independent inputs with equal slopes, each of which carries a signal of this standard deviation.
Draw linear_draw(Seeded& seeded, Index rows, Index inputs, double signal) {
  const MatrixXd x = seeded.normal(rows + fresh_rows, inputs);
  const VectorXd slopes = VectorXd::Constant(inputs, signal);
  return {x, x.lazyProduct(slopes) + seeded.normal(x.rows(), 1), slopes};
}

Draw sine_draw(Seeded& seeded, Index rows) {
  const MatrixXd x = seeded.uniform(rows + fresh_rows, 1, 0, 1);
  return {x, (two_pi * x.array()).sin().matrix() + 0.3 * seeded.normal(x.rows(), 1)};
}

Any affine(Index inputs) { return bl::with_intercept(bl::Linear(inputs)); }
Any spline() { return bl::BSpline<>::uniform(0, 1, 12); }

void study_slopes() {
  std::printf(
      "| rows | inputs | signal | new observations: `Regression` | evidence | least squares "
      "| slopes: `Regression` | evidence | least squares |\n|--:|--:|--:|--:|--:|--:|--:|--:|--:|\n");
  const auto prior = bl::Prior<double>::standardized();
  for (const Index rows : {10, 20, 50}) {
    for (const Index inputs : {1, 5}) {
      for (const double signal : {0.3, 1.0}) {
        Seeded seeded(1);
        Rates ours, evidence, least_squares;
        for (int run = 0; run < runs; ++run) {
          const Draw draw = linear_draw(seeded, rows, inputs, signal);
          ours.add(bl::Regression(affine(inputs), prior), draw);
          evidence.add(bl::EvidenceRegression(affine(inputs), prior), draw);
          least_squares.add(bl::MleRegression(affine(inputs)), draw);
        }
        std::printf("| %td | %td | %g |", rows, inputs, signal);
        ours.observations.print(93, 97);
        evidence.observations.print();
        least_squares.observations.print(95, 95);  // It is exact, and so checks the study.
        ours.slopes.print(89);
        evidence.slopes.print();
        least_squares.slopes.print(95, 95);
        std::printf("\n");
      }
    }
  }
}

void study_spline() {
  std::printf("\n| rows | new observations of a sine: `Regression` | evidence |\n|--:|--:|--:|\n");
  for (const Index rows : {10, 20, 50, 200}) {
    Seeded seeded(2);
    Rates ours, evidence;
    for (int run = 0; run < runs; ++run) {
      const Draw draw = sine_draw(seeded, rows);
      ours.add(bl::Regression(spline()), draw);
      evidence.add(bl::EvidenceRegression(spline(), bl::Prior<double>::differences(2)), draw);
    }
    std::printf("| %td |", rows);
    ours.observations.print(92);
    evidence.observations.print();
    std::printf("\n");
  }
}

void study_false_alarms() {
  std::printf(
      "\n| rows | runs with a warning: 1 input | 5 inputs | 5, standardized | spline |\n|--:|--:|--:|--:|--:|\n");
  for (const Index rows : {10, 20, 50, 300}) {
    const auto study = [&](const bl::Regression<Any>& model, Index inputs) {
      Seeded seeded(3);
      Rate alarms;
      for (int run = 0; run < runs; ++run) {
        const Draw draw = inputs > 0 ? linear_draw(seeded, rows, inputs, 1) : sine_draw(seeded, rows);
        const auto found = bl::diagnose(model.fit(draw.known_x(), draw.known_y()), draw.known_x(), draw.known_y());
        alarms.add(found.warnings().empty() ? 0 : 1);
      }
      alarms.print(0, 6);
    };
    std::printf("| %td |", rows);
    study(bl::Regression(affine(1)), 1);
    study(bl::Regression(affine(5)), 5);
    study(bl::Regression(affine(5), bl::Prior<double>::standardized()), 5);
    study(bl::Regression(spline()), 0);
    std::printf("\n");
  }
}

/// A line of slope 1 in the first input. The second is a time or a group. Kinds are in the order of `study_noise`.
Draw noisy_draw(Seeded& seeded, Index rows, int kind) {
  Draw draw{seeded.normal(rows + fresh_rows, 2), seeded.normal(rows + fresh_rows, 1), VectorXd::Ones(1)};
  const VectorXd offsets = seeded.normal(30, 1);
  double lingering = seeded.normal();
  double level = 0;
  for (Index i = 0; i < draw.y.size(); ++i) {
    const Index group = seeded.below(i < rows ? 20 : 30);
    draw.x(i, 1) = static_cast<double>(kind == 2 ? group : i);
    if (kind <= 1) draw.x(i, 0) = static_cast<double>(i) / 50;
    lingering = 0.8 * lingering + 0.6 * seeded.normal();
    level += 0.2 * seeded.normal();
    const double white = draw.y(i);
    const std::array noise{lingering, 0.5 * white + lingering + level, white + offsets(group), seeded.student(3),
                           white * std::exp(0.7 * draw.x(i, 0))};
    draw.y(i) = draw.x(i, 0) + noise.at(static_cast<std::size_t>(kind));
  }
  return draw;
}

void study_noise() {
  std::printf(
      "\n| noise | rows | new observations: `Regression` | evidence | white noise | slope: `Regression` | evidence | "
      "white noise | runs with a warning |\n"
      "|---|--:|--:|--:|--:|--:|--:|--:|--:|\n");
  const Any line = bl::select_columns(bl::Polynomial(1), {0}, 2);
  const auto study = [&](const char* name, Index rows, int kind, const auto& noise, double least_for_slope,
                         double most_for_slope) {
    Seeded seeded(4);
    Rates ours, evidence, white;
    Rate alarms;
    for (int run = 0; run < (runs + 3) / 4; ++run) {
      const Draw draw = noisy_draw(seeded, rows, kind);
      ours.add(bl::Regression(line).with_noise(noise), draw);
      evidence.add(bl::EvidenceRegression(line, bl::Prior<double>::flat()).with_noise(noise), draw);
      white.add(bl::Regression(line), draw);
      const auto fit = bl::Regression(line).with_noise(noise).fit(draw.known_x(), draw.known_y());
      alarms.add(bl::diagnose(fit, draw.known_x(), draw.known_y()).warnings().empty() ? 0 : 1);
    }
    std::printf("| %s | %td |", name, rows);
    ours.observations.print(93, 97);
    evidence.observations.print();
    white.observations.print();
    ours.slopes.print(least_for_slope, most_for_slope);
    evidence.slopes.print();
    white.slopes.print();
    alarms.print(0, 6);
    std::printf("\n");
  };
  study("AR(1) of 0.8, by the default terms", 100, 0, bl::SerialNoise(1), 88, 100);
  study("AR(1) of 0.8, by that term alone", 100, 0, bl::SerialNoise(1, {bl::SerialTerm::exponential}), 88, 100);
  study("white, AR(1) and a random walk", 200, 1, bl::SerialNoise(1), 88, 100);
  study("20 groups", 200, 2, bl::GroupedNoise(1), 93, 97);
  study("Student-t of 3", 200, 3, bl::StudentNoise(), 93, 97);
  study("spread exp(0.7 x)", 200, 4, bl::VaryingNoise(bl::Linear(1)), 93, 97);
}

/// Prints a line for data on which a learned noise could collapse. The last coefficient is the effect, if `draw` has
/// one.
template <class Make>
void study_awkward(const std::string& name, const bl::Regression<Any>& model, const Make& draw, int thinning = 4) {
  Seeded seeded(5);
  Rates ours;
  bool effect = false;
  for (int run = 0; run < (runs + thinning - 1) / thinning; ++run) {
    const Draw data = draw(seeded);
    effect = data.slopes.size() > 0;
    ours.add(model, data);
  }
  std::printf("| %s |", name.c_str());
  ours.observations.print(93, 98);
  effect ? ours.slopes.print(93, 98) : static_cast<void>(std::printf(" |"));
  std::printf("\n");
}

void study_few() {
  const bl::Regression line(Any(bl::select_columns(bl::Polynomial(1), {0}, 2)));
  for (const Index groups : {4, 6, 10}) {
    study_awkward(
        "an effect between " + std::to_string(groups) + " groups of 8, whose sd is twice the noise's",
        line.with_noise(bl::GroupedNoise(1)), [&](Seeded& seeded) {
          Draw draw{MatrixXd(8 * groups + fresh_rows, 2), seeded.normal(8 * groups + fresh_rows, 1), VectorXd::Ones(1)};
          const VectorXd offsets = 2 * seeded.normal(groups + fresh_rows, 1);
          for (Index i = 0; i < draw.y.size(); ++i) {
            const Index group =
                i < 8 * groups || i % 2 == 0 ? i % groups : i - 7 * groups;  // Half of the new rows are in new groups.
            draw.x.row(i) << static_cast<double>(group % 2), static_cast<double>(group);
            draw.y(i) += draw.x(i, 0) + offsets(group);
          }
          return draw;
        });
  }
  const bl::Categorical<double> levels(2);
  for (const Index few : {3, 5}) {
    for (const double ratio : {4.0, 0.25}) {
      study_awkward(
          "30 rows against " + std::to_string(few) + (ratio > 1 ? " of four times" : " of a quarter of") +
              " their spread",
          bl::Regression(Any(levels)).with_noise(bl::VaryingNoise(levels)), [&](Seeded& seeded) {
            Draw draw{MatrixXd(30 + few + fresh_rows, 1), seeded.normal(30 + few + fresh_rows, 1), VectorXd::Ones(1)};
            for (Index i = 0; i < draw.y.size(); ++i) {
              draw.x(i) = i >= 30 && (i < 30 + few || i % 2 == 0) ? 1 : 0;
              if (draw.x(i) == 1) draw.y(i) = 1 + ratio * draw.y(i);
            }
            return draw;
          });
    }
  }
}

void study_spreads() {
  for (const Index inputs : {3, 8, 15}) {
    const auto draw = [&](Seeded& seeded) {
      Draw data = linear_draw(seeded, 50, inputs, 1);
      const VectorXd curve = data.x.rowwise().sum();
      data.y = curve.array() +
               (data.y - curve).array() * (0.5 * curve.array() / std::sqrt(static_cast<double>(inputs))).exp();
      return data;
    };
    const bl::Regression model(affine(inputs));
    study_awkward("50 rows, and a spread by " + std::to_string(inputs) + " inputs",
                  model.with_noise(bl::VaryingNoise(bl::Linear(inputs))), draw);
    study_awkward("the same, by the fitted value", model.with_noise(bl::VaryingNoise()), draw);
  }
}

/// AR(1) of 0.8 and white noise, read to a tenth, with a line of slope 1 in another input. With `bursts`, each 20 rows
/// come a million steps after the last; else every tenth row is entered twice.
Draw series_draw(Seeded& seeded, bool bursts) {
  Draw draw{seeded.normal(90 + fresh_rows, 2), VectorXd(90 + fresh_rows), VectorXd::Ones(1)};
  double lingering = seeded.normal();
  double time = 0;
  for (Index i = 0; i < draw.y.size(); ++i) {
    const double gap = bursts && i % 20 == 0 ? 1e6 : 1;
    lingering = gap > 1 ? seeded.normal() : 0.8 * lingering + 0.6 * seeded.normal();
    draw.x(i, 1) = time += gap;
    draw.y(i) = std::round(10 * (draw.x(i, 0) + lingering + 0.5 * seeded.normal())) / 10;
    if (bursts || i >= 89 || i % 10 != 0) continue;
    draw.x.row(i + 1) = draw.x.row(i);
    draw.y(i + 1) = draw.y(i);
    ++i;
  }
  return draw;
}

void study_blunders() {
  const bl::Regression line(Any(bl::select_columns(bl::Polynomial(1), {0}, 2)));
  for (const bool bursts : {false, true}) {
    study_awkward(bursts ? "a series in bursts" : "a series with repeated rows", line.with_noise(bl::SerialNoise(1)),
                  [&](Seeded& seeded) { return series_draw(seeded, bursts); });
  }
  for (const double place : {10.0, 1e4}) {
    study_awkward("100 rows, a tenth of them outliers at inputs " + std::to_string(static_cast<int>(place)) + " sd out",
                  line.with_noise(bl::StudentNoise()), [&](Seeded& seeded) {
                    Draw draw{seeded.normal(100 + fresh_rows, 2), VectorXd(100 + fresh_rows), VectorXd::Constant(1, 5)};
                    for (Index i = 0; i < draw.y.size(); ++i) {
                      const bool bad = i < 100 ? i % 10 == 0 : i == 100;
                      draw.y(i) = (bad ? 0 : 5 * draw.x(i, 0)) + seeded.normal();
                      if (bad) draw.x(i, 0) += place;
                    }
                    return draw;
                  });
  }
}

/// What a row of `panel_draw` has beside white noise.
enum Part : unsigned { own_slopes = 1, raters = 2, wards = 4, own_series = 8, heavy_tails = 16, growing = 32 };

/// Twelve subjects with offsets, at eight times. x is the time, the subject, and a rater or a ward. New rows are at the
/// ninth time, and some are of new subjects.
Draw panel_draw(Seeded& seeded, unsigned parts) {
  const auto has = [&](Part part) { return (parts & part) != 0 ? 1.0 : 0.0; };
  Draw draw{MatrixXd(96 + fresh_rows, 3), VectorXd(96 + fresh_rows), VectorXd::Ones(1)};
  MatrixXd own = seeded.normal(fresh_rows, 4);
  for (Index i = 0; i < draw.y.size(); ++i) {
    const Index subject = i < 96 ? i % 12 : i - 96;
    const Index other = has(wards) > 0 ? subject / 2 : seeded.below(6);
    const auto time = static_cast<double>(std::min<Index>(i / 12, 8));
    own(subject, 3) = 0.7 * own(subject, 3) + std::sqrt(0.51) * seeded.normal();
    const double white = has(heavy_tails) > 0 ? seeded.student(3) : seeded.normal();
    draw.x.row(i) << time, static_cast<double>(subject), static_cast<double>(other);
    draw.y(i) = time + own(subject, 0) + has(own_slopes) * 0.4 * own(subject, 1) * time +
                (has(raters) + has(wards)) * own(other, 2) + has(own_series) * own(subject, 3) +
                0.7 * white * std::exp(has(growing) * 0.2 * (time - 4));
  }
  if (has(raters) + has(wards) == 0) draw.x.conservativeResize(Eigen::NoChange, 2);
  return draw;
}

/// 80 steps of white noise and a damped cycle, a season of 4 that drifts, or a slope that wanders.
Draw rhythm_draw(Seeded& seeded, int kind) {
  Draw draw{seeded.normal(80 + fresh_rows, 2), 0.5 * seeded.normal(80 + fresh_rows, 1), VectorXd::Ones(1)};
  const std::array<std::complex<double>, 3> turns{std::polar(0.9, 0.7), std::polar(1.0, two_pi / 4), 1};
  const std::array steps{0.87, 0.2, 0.1};
  std::complex<double> state = 2 * seeded.normal();
  double level = 0;
  for (Index i = 0; i < draw.y.size(); ++i) {
    const VectorXd push = steps.at(static_cast<std::size_t>(kind)) * seeded.normal(2, 1);
    state = turns.at(static_cast<std::size_t>(kind)) * state + std::complex(push(0), push(1));
    level += state.real();
    draw.x(i, 1) = static_cast<double>(i);
    draw.y(i) += draw.x(i, 0) + (kind == 2 ? level : state.real());
  }
  return draw;
}

void study_sums() {
  const bl::GroupedNoise subjects(1);
  const bl::Regression line(Any(bl::Polynomial(1)));
  const auto offsets = line.with_noise(subjects);
  const auto panel = [](const char* name, const bl::Regression<Any>& model, unsigned parts) {
    study_awkward(
        name, model, [&](Seeded& seeded) { return panel_draw(seeded, parts); }, 10);
  };
  panel("12 subjects at 8 times, with slopes", line.with_noise(subjects.with_slopes({0})), own_slopes);
  panel("with offsets, crossed with 6 raters", offsets.with_noise(bl::GroupedNoise(2)), raters);
  panel("nested in 6 wards", line.with_noise(subjects.within(2)).with_noise(bl::GroupedNoise(2)), wards);
  panel("with an AR(1) each", offsets.with_noise(bl::SerialNoise(0).within(1)), own_series);
  panel("with Student-t noise of 3", offsets.with_noise(bl::StudentNoise()), heavy_tails);
  panel("with a spread that grows", offsets.with_noise(bl::VaryingNoise(bl::Linear(1))), growing);
  const auto rhythm = [&](const char* name, const bl::SerialNoise& noise, int kind) {
    study_awkward(
        name, line.with_noise(noise), [&](Seeded& seeded) { return rhythm_draw(seeded, kind); }, 10);
  };
  rhythm("a cycle, by the default terms", bl::SerialNoise(1), 0);
  rhythm("a season that drifts", bl::SerialNoise(1, {bl::SerialTerm::white}).with_season(4), 1);
  rhythm("a slope that wanders, by the default terms", bl::SerialNoise(1), 2);

  Seeded seeded(6);
  Rate totals;
  const VectorXd t = VectorXd::LinSpaced(230, 0, 229);
  for (int run = 0; run < (runs + 9) / 10; ++run) {
    VectorXd y = seeded.normal(230, 1);
    for (Index i = 1; i < y.size(); ++i) y(i) += 0.8 * y(i - 1);
    const auto fit =
        bl::Regression(Any(bl::Polynomial(0))).with_noise(bl::SerialNoise(0)).fit(t.head(200), y.head(200));
    const auto [lower, upper] = bl::total(fit, t.tail(30)).interval(0.95);
    totals.add(lower <= y.tail(30).sum() && y.tail(30).sum() <= upper ? 1 : 0);
  }
  std::printf("| the total of the 30 steps after 200 of AR(1) of 0.8 |");
  totals.print(93, 98);
  std::printf(" |\n");
}

/// Twelve standards on a parabola or a line, whose noise is 3% of y. A reading is of an input from 1.5 to 9.5.
void study_readings() {
  std::printf(
      "\n| standards | inverse predictions | within twice the standard uncertainty | chi-squared at 5%% "
      "|\n|---|--:|--:|--:|\n");
  const auto study = [](const char* name, double bend, double input_sd, bool weighted) {
    Seeded seeded(7);
    Rate inside, within_two, alarms;
    const VectorXd truth = VectorXd::LinSpaced(12, 1, 10);
    const auto curve = [bend](double x) { return 2 * x + bend * x * x; };
    const VectorXd u = 0.03 * truth.unaryExpr(curve);
    bl::Regression model(Any(bl::Polynomial(bend != 0 ? 2 : 1)));
    if (!weighted) model = model.with_noise(bl::KnownNoise::independent(u));
    if (input_sd > 0) model = model.with_noise(bl::InputNoise(0, bl::StdDev{input_sd}));
    for (int run = 0; run < (runs + 3) / 4; ++run) {
      const VectorXd x = truth + input_sd * seeded.normal(12, 1);
      const VectorXd y = truth.unaryExpr(curve) + u.cwiseProduct(seeded.normal(12, 1));
      const auto fit = weighted ? model.fit(x, y, VectorXd(x.array().square().inverse())) : model.fit(x, y);
      const double sought = seeded.uniform(1, 1, 1.5, 9.5)(0);
      const bl::Reading reading(curve(sought) * (1 + 0.03 * seeded.normal()));
      const auto found = bl::inverse_predict(fit,
                                             weighted ? reading.with_weight([](double at) { return 1 / (at * at); })
                                                      : reading.with_noise(bl::StdDev{0.03 * curve(sought)}),
                                             0.1, 14);
      const auto [lower, upper] = found.interval(0.95);
      inside.add(lower <= sought && sought <= upper ? 1 : 0);
      within_two.add(std::abs(found.value() - sought) <= 2 * found.standard_uncertainty() ? 1 : 0);
      if (!weighted) alarms.add(fit.chi_squared().p_value < 0.05 ? 1 : 0);
    }
    std::printf("| %s |", name);
    inside.print(93, 98);
    within_two.print();
    weighted ? static_cast<void>(std::printf(" |")) : alarms.print(4, 6);
    std::printf("\n");
  };
  study("a line, weighted by 1 / x^2", 0, 0, true);
  study("a parabola, with known noise", 0.1, 0, false);
  study("the same, with errors of 0.2 in x", 0.1, 0.2, false);
}

/// Fits the record up to each of 1970, 1972, ..., 1996, and forecasts six years.
void study_co2() {
  std::printf("\n| CO2 forecasts | inside | mean log score |\n|---|--:|--:|\n");
  const MatrixXd record = support::co2_record();
  const auto study = [&](const char* name, const auto& model, bool aimed) {
    double inside = 0;
    double score = 0;
    for (int year = 1970; year <= 1996; year += 2) {
      const Index seen = (record.col(0).array() < year).count();
      const Index ahead = (record.col(0).array() < year + 6).count() - seen;
      const VectorXd later = record.col(1).segment(seen, ahead);
      const auto forecast = model.fit(MatrixXd(record.col(0).head(seen)), VectorXd(record.col(1).head(seen)))
                                .predict(MatrixXd(record.col(0).segment(seen, ahead)));
      const auto [lower, upper] = forecast.interval(0.95);
      inside +=
          100 * (lower.array() <= later.array() && later.array() <= upper.array()).template cast<double>().mean() / 14;
      score += forecast.log_pdf(later).mean() / 14;
    }
    const bool met = !aimed || (inside >= 92 && inside <= 98 && score > -1.55);
    std::printf("| %s | %.1f | %.2f%s |\n", name, inside, score, met ? "" : " MISSED");
    passed = passed && met;
  };
  const Any basis = bl::concat(bl::Polynomial(2), bl::Fourier<double>(1.0, 2));
  study("white noise", bl::Regression(basis), false);
  study("`Regression`, serial noise", bl::Regression(basis).with_noise(bl::SerialNoise(0)), true);
  study("the highest evidence, a flat prior, serial noise",
        bl::EvidenceRegression(basis, bl::Prior<double>::flat()).with_noise(bl::SerialNoise(0)), true);
}

}  // namespace

int main(int argc, char** argv) {
  runs = argc == 2 ? std::atoi(argv[1]) : 0;
  if (runs < 1) {
    std::fprintf(stderr, "usage: %s RUNS\n", argv[0]);
    return 2;
  }
  study_slopes();
  study_spline();
  study_false_alarms();
  study_noise();
  study_co2();
  std::printf("\n| awkward data | new observations | the effect or slopes |\n|---|--:|--:|\n");
  study_few();
  study_spreads();
  study_blunders();
  study_sums();
  study_readings();
  return passed ? 0 : 1;
}
