// How often 95% intervals hold the truth, and how often `diagnose` raises a false alarm, on seeded data.
// Usage: coverage RUNS. It fails if a figure misses its aim by more than chance explains.
#include <bayeslin/bayeslin.hpp>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string>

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
  return passed ? 0 : 1;
}
