// Coverage under each kind of noise, and under their sums.
#pragma once

#include <array>
#include <complex>
#include <numeric>
#include <string>
#include <utility>

#include "rates.hpp"
#include "support/reference.hpp"

namespace coverage {

/// A line of slope 1 in the first input. The second is a time or a group. Kinds are in the order of `study_noise`.
inline Draw noisy_draw(Seeded& seeded, Index rows, int kind) {
  Draw draw{seeded.normal(rows + fresh_rows, 2), seeded.normal(rows + fresh_rows, 1), VectorXd::Ones(1)};
  const VectorXd offsets = seeded.normal(30, 1);
  double lingering = seeded.normal();
  double level = 0;
  for (Index i = 0; i < draw.y.size(); ++i) {
    const Index group = seeded.below(i < rows ? 20 : 30);
    draw.x(i, 1) = static_cast<double>(kind == 2 ? group : i);
    if (kind <= 1 || kind == 5) draw.x(i, 0) = static_cast<double>(i) / 50;
    lingering = 0.8 * lingering + 0.6 * seeded.normal();
    level += 0.2 * seeded.normal();
    const double white = draw.y(i);
    const std::array noise{lingering,         0.5 * white + lingering + level,      white + offsets(group),
                           seeded.student(3), white * std::exp(0.7 * draw.x(i, 0)), level};
    draw.y(i) = draw.x(i, 0) + noise.at(static_cast<std::size_t>(kind));
  }
  return draw;
}

inline void study_noise() {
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
  study("white, AR(1) and a random walk", 200, 1, bl::SerialNoise(1), 93, 98);
  study("20 groups", 200, 2, bl::GroupedNoise(1), 93, 97);
  study("Student-t of 3", 200, 3, bl::StudentNoise(), 93, 97);
  study("spread exp(0.7 x)", 200, 4, bl::VaryingNoise(bl::Linear(1)), 93, 97);
  study("a random walk alone, by the default terms", 100, 5, bl::SerialNoise(1), 93, 98);
}

/// AR(1) of 0.8 and white noise, read to a tenth, with a line of slope 1 in another input. With `bursts`, each 20 rows
/// come a million steps after the last; else every tenth row is entered twice.
inline Draw series_draw(Seeded& seeded, bool bursts) {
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

inline void study_blunders() {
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
  const auto weak_slope = [](Seeded& seeded) {
    Draw draw{seeded.normal(100 + fresh_rows, 2), seeded.normal(100 + fresh_rows, 1), VectorXd::Constant(1, 0.3)};
    draw.y += 0.3 * draw.x.col(0);
    return draw;
  };
  study_awkward("100 rows, a tenth of them at inputs 6 sd out, beside a slope of 0.3",
                line.with_noise(bl::StudentNoise()), [&](Seeded& seeded) {
                  Draw draw = weak_slope(seeded);
                  draw.x.col(0).head(10).array() += 6;
                  return draw;
                });
  for (const int miss : {6, 4}) {
    study_awkward(
        "100 rows, a fifth of them " + std::to_string(miss) + " sd too high, at inputs 2 sd out",
        line.with_noise(bl::StudentNoise()),
        [&](Seeded& seeded) {
          Draw draw = weak_slope(seeded);
          for (Index i = 0; i < draw.y.size(); i += 5) {
            draw.x(i, 0) += 2;
            draw.y(i) += miss + 0.6;
          }
          return draw;
        },
        4, 99.5);  // The fit leans to the bad rows, so its intervals must reach two curves.
  }
}

/// What a row of `panel_draw` has beside white noise.
enum Part : unsigned { own_slopes = 1, raters = 2, wards = 4, own_series = 8, heavy_tails = 16, growing = 32 };

/// Twelve subjects with offsets, at eight times. x is the time, the subject, and a rater or a ward. New rows are at the
/// ninth time, and some are of new subjects.
inline Draw panel_draw(Seeded& seeded, unsigned parts) {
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
inline Draw rhythm_draw(Seeded& seeded, int kind) {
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

/// Six periods of a wave and a peak one step wide, which is 20 times the noise at first. Only its next top is asked
/// for.
inline void study_peak(const char* name, Index period, double growth, double scatter) {
  Seeded seeded(7);
  Rate tops;
  const VectorXd t = VectorXd::LinSpaced(7 * period, 1, static_cast<double>(7 * period));
  const bl::Regression model(Any(bl::Polynomial(1)));
  for (int run = 0; run < (runs + 19) / 20; ++run) {
    VectorXd y = 5 * (two_pi / static_cast<double>(period) * t.array()).sin() + seeded.normal(t.size(), 1).array();
    for (Index k = 1; k <= 7; ++k)
      y(k * period - 1) += 20 + growth * static_cast<double>(k) + scatter * seeded.normal();
    const auto fit = model.with_noise(bl::SerialNoise(0).with_season(static_cast<double>(period)))
                         .fit(t.head(6 * period), y.head(6 * period));
    tops.add(fit.predict(t.tail(1)).interval(0.95), y.tail(1));
  }
  std::printf("| %s |", name);
  tops.print(93);
  std::printf(" |\n");
}

/// Five years of months, in which the input and the season both follow the sun.
inline Draw weather_draw(Seeded& seeded) {
  Draw draw{2 * seeded.normal(60 + fresh_rows, 2), seeded.normal(60 + fresh_rows, 1), VectorXd::Ones(1)};
  draw.x.col(1) = VectorXd::LinSpaced(draw.y.size(), 1, static_cast<double>(draw.y.size()));
  const VectorXd sun = (two_pi / 12 * draw.x.col(1)).array().sin();
  draw.x.col(0) += 10 * sun;
  draw.y += draw.x.col(0) + 2 * sun;
  return draw;
}

/// The next four steps after 16, of a slope that wanders with next to no other noise.
inline void study_short_bend() {
  Seeded seeded(8);
  Rate forecasts;
  const VectorXd t = VectorXd::LinSpaced(20, 1, 20);
  for (int run = 0; run < (runs + 3) / 4; ++run) {
    VectorXd y = seeded.normal(20, 1);
    for (int sums = 0; sums < 2; ++sums) std::partial_sum(y.begin(), y.end(), y.begin());
    y += 0.2 * seeded.normal(20, 1);
    const auto fit = bl::Regression(Any(bl::Polynomial(1))).with_noise(bl::SerialNoise(0)).fit(t.head(16), y.head(16));
    forecasts.add(fit.predict(t.tail(4)).interval(0.95), y.tail(4));
  }
  std::printf("| the same on 16 rows, four steps on |");
  forecasts.print(93, 98);
  std::printf(" |\n");
}

inline void study_sums() {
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
  study_short_bend();
  study_awkward("an input that follows the season, over five years of months",
                line.with_noise(bl::SerialNoise(1).with_season(12)), weather_draw, 10);

  study_peak("the next top of a peak one step wide, after six periods of 24", 24, 0, 0);
  study_peak("the same in a period of 12, where it grows by a fifth each time", 12, 4, 0);
  study_peak("the same, where its height varies by a fifth", 12, 0, 4);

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

/// Fits the record up to each of 1970, 1972, ..., 1996, and forecasts six years.
inline void study_co2() {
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

}  // namespace coverage
