// What the studies of coverage share: seeded draws, and rates that are held to their aims.
#pragma once

#include <bayeslin/bayeslin.hpp>
#include <cmath>
#include <cstdio>
#include <string>

#include "support/seeded.hpp"

namespace coverage {

namespace bl = bayeslin;
using Any = bl::AnyBasis<double>;
using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using support::Seeded;

constexpr double two_pi = 6.283185307179586;
constexpr Index fresh_rows = 20;
inline int runs = 0;
inline bool passed = true;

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
    // Runs that miss under one run's worth in all show next to no scatter, so they may pass by the chance of that.
    const bool by_chance = count_ - sum_ < 1 && std::pow(most / 100, count_) > 1e-3;
    const bool within = by_chance || (100 * mean >= least - slack && 100 * mean <= most + slack);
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

/// Prints a line for data on which a learned noise could collapse. The last coefficient is the effect, if `draw` has
/// one. It has 1 / `thinning` of the usual runs.
template <class Make>
void study_awkward(const std::string& name, const bl::Regression<Any>& model, const Make& draw, double thinning = 4,
                   double most = 98) {
  Seeded seeded(5);
  Rates ours;
  bool effect = false;
  for (int run = 0; run * thinning < runs; ++run) {
    const Draw data = draw(seeded);
    effect = data.slopes.size() > 0;
    ours.add(model, data);
  }
  std::printf("| %s |", name.c_str());
  ours.observations.print(93, most);
  effect ? ours.slopes.print(93, most) : static_cast<void>(std::printf(" |"));
  std::printf("\n");
}

/// Independent inputs with equal slopes, each of which carries a signal of this standard deviation.
inline Draw linear_draw(Seeded& seeded, Index rows, Index inputs, double signal) {
  const MatrixXd x = seeded.normal(rows + fresh_rows, inputs);
  const VectorXd slopes = VectorXd::Constant(inputs, signal);
  return {x, x.lazyProduct(slopes) + seeded.normal(x.rows(), 1), slopes};
}

inline Draw sine_draw(Seeded& seeded, Index rows) {
  const MatrixXd x = seeded.uniform(rows + fresh_rows, 1, 0, 1);
  return {x, (two_pi * x.array()).sin().matrix() + 0.3 * seeded.normal(x.rows(), 1)};
}

inline Any affine(Index inputs) { return bl::with_intercept(bl::Linear(inputs)); }
inline Any spline() { return bl::BSpline<>::uniform(0, 1, 12); }

}  // namespace coverage
