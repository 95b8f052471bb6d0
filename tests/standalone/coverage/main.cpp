// How often 95% intervals hold the truth, and how often `diagnose` raises a false alarm, on seeded data.
// Usage: coverage RUNS. It fails if a figure misses its aim by more than chance explains.
#include <array>
#include <bayeslin/bayeslin.hpp>
#include <cmath>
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
    const double slack = 300 * std::sqrt((squares_ / count_ - mean * mean) / count_);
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
  return passed ? 0 : 1;
}
