// Each kind of noise on awkward rows, against its likelihood written out densely and searched from many starts.
#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <functional>
#include <stdexcept>
#include <utility>

#include "trial.hpp"

namespace learned {
namespace {

using Eigen::ArrayXd;
using Highest = bl::EvidenceFit<Any>;

constexpr double within_errors = 0.05;
constexpr double within_height = 1;  // Summits this close in log likelihood are as good as each other.

/// A line in the first column of x. The second holds times or labels.
struct Line {
  MatrixXd x;
  VectorXd y;

  Line(Draws& draws, Index rows) : x(draws.seeded.normal(rows, 2)), y(VectorXd::Zero(rows)) {}

  [[nodiscard]] MatrixXd design() const {
    return (MatrixXd(x.rows(), 2) << VectorXd::Ones(x.rows()), x.col(0)).finished();
  }
  [[nodiscard]] static Any basis() { return bl::select_columns(Any(bl::Polynomial(1)), {0}, 2); }
};

struct Dense {
  double height = -1e300;
  Curve slope;
};

/// Generalised least squares, and the restricted likelihood with the size of the covariance profiled out.
Dense dense_fit(const Line& line, const MatrixXd& covariance) {
  const Eigen::LLT<MatrixXd> root(covariance);
  const VectorXd pivots = root.matrixLLT().diagonal();
  if (root.info() != Eigen::Success || !(pivots.array().square() > 1e-11 * covariance.diagonal().array()).all())
    return {};
  const MatrixXd design = root.matrixL().solve(line.design());
  const VectorXd y = root.matrixL().solve(line.y);
  const Eigen::LLT<MatrixXd> normal(MatrixXd(design.transpose() * design));
  const VectorXd w = normal.solve(VectorXd(design.transpose() * y));
  const auto free_rows = static_cast<double>(y.size() - 2);
  const double variance = (y - design * w).squaredNorm() / free_rows;
  return {-pivots.array().log().sum() - normal.matrixLLT().diagonal().array().log().sum() -
              free_rows / 2 * std::log(variance),
          {w.tail(1), VectorXd::Constant(1, std::sqrt(variance) / normal.matrixLLT()(1, 1))}};
}

/// The highest value that a compass search finds from several random starts.
double best_of(Draws& draws, Index size, const std::function<double(const VectorXd&)>& height) {
  double best = -1e300;
  for (Index start = 0; start < 3 * size; ++start) {
    VectorXd theta = 3 * draws.seeded.normal(size, 1);
    double top = height(theta);
    for (double step = 2; step > 0.1;) {
      const double before = top;
      for (Index k = 0; k < 2 * size; ++k) {
        const VectorXd next = theta + (k < size ? step : -step) * VectorXd::Unit(size, k % size);
        const double value = height(next);
        if (value > top) theta = next;
        top = std::max(top, value);
      }
      if (top < before + 0.01) step /= 2;
    }
    best = std::max(best, top);
  }
  return best;
}

template <class Fit>
Curve slope_of(const Fit& fit) {
  return {fit.coefficients().tail(1), fit.standard_errors().tail(1)};
}

/// `Regression` must have finished, have finite intervals, and have neither strayed from `best` nor collapsed.
template <class Noise>
double soundness(Draws& draws, const Line& line, const Noise& noise, const Curve& best) {
  const auto fit = bl::Regression(Line::basis()).with_noise(noise).fit(line.x, line.y);
  if (!fit.converged() || !fit.predict(line.x).interval(0.95).upper.allFinite())
    throw std::runtime_error("Regression failed");
  const Curve slope = slope_of(fit);
  return std::max(draws.noted("strayed", std::abs(slope.mean(0) - best.mean(0)) / slope.error(0) / 4),
                  draws.noted("narrowed", best.error(0) / slope.error(0) / 4));
}

/// @param distinct `line` without its repeated rows.
/// @param covariance that of those, at any theta of this size.
/// @param reported the same by what a fit says it has learned.
template <class Noise>
Verdict against_dense(Draws& draws, bool plant, const Line& line, const Line& distinct, const Noise& noise, Index size,
                      const std::function<MatrixXd(const VectorXd&)>& covariance,
                      const std::function<MatrixXd(const Highest&)>& reported) {
  const Highest fit = bl::EvidenceRegression(Line::basis(), Prior::flat()).with_noise(noise).fit(line.x, line.y);
  const Dense own = dense_fit(distinct, reported(fit));
  if (own.height == Dense().height) return {0, true};  // The dense formula has run out of digits.
  const double best =
      best_of(draws, size, [&](const VectorXd& theta) { return dense_fit(distinct, covariance(theta)).height; });
  return {std::max({draws.noted("short of the top", best - own.height) / within_height,
                    draws.noted("off by", distance(planted(slope_of(fit), plant), own.slope)) / within_errors,
                    soundness(draws, line, noise, own.slope)})};
}

/// The log likelihood of Student noise, with a log scale for each coefficient, as the manual has it.
double student_height(const ArrayXd& misses, double scale, double dof) {
  const auto rows = static_cast<double>(misses.size());
  return rows * (std::lgamma((dof + 1) / 2) - std::lgamma(dof / 2) - std::log(dof) / 2) - (rows - 2) * std::log(scale) -
         (dof + 1) / 2 * (misses.square() / (dof * scale * scale)).log1p().sum();
}

/// Expectation and maximisation from the line `w`. Returns the height.
double climb_student(const Line& line, VectorXd& w, double scale, double dof, int steps) {
  const MatrixXd design = line.design();
  ArrayXd misses = line.y - design * w;
  for (int step = 0; step < steps; ++step) {
    const ArrayXd weights = (dof + 1) / (dof + (misses / scale).square());
    const MatrixXd weighted = weights.matrix().asDiagonal() * design;
    w = MatrixXd(weighted.transpose() * design).llt().solve(VectorXd(weighted.transpose() * line.y));
    misses = line.y - design * w;
    scale = std::sqrt((weights * misses.square()).sum() / static_cast<double>(misses.size() - 2));
  }
  return student_height(misses, scale, dof);
}

}  // namespace

Verdict learn_serial_noise(Draws& draws, bool plant) {
  const Index rows = draws.noted("rows", draws.between(12, 36));
  const Index burst = draws.noted("in bursts of", draws.between(4, 40));
  const double apart = draws.noted("apart", draws.decades(0, 7));
  const double memory = draws.noted("memory", draws.seeded.uniform());
  Line distinct(draws, rows);
  for (Index i = 0; i < rows; ++i) {
    distinct.x(i, 1) = i == 0 ? 0 : distinct.x(i - 1, 1) + (i % burst == 0 ? apart : 1);
    distinct.y(i) = draws.seeded.normal() + (i % burst == 0 ? 0 : memory * distinct.y(i - 1));
  }
  distinct.y += draws.decades(-2, 0.5) * draws.seeded.normal(rows, 1);
  Line line = distinct;
  const Index repeats = draws.noted("repeats", draws.chance(0.5) ? draws.between(1, 5) : 0);
  line.x = (MatrixXd(rows + repeats, 2) << distinct.x, distinct.x.topRows(repeats)).finished();
  line.y = (VectorXd(rows + repeats) << distinct.y, distinct.y.head(repeats)).finished();
  const Eigen::ArrayXXd times = distinct.x.col(1).replicate(1, rows);
  const auto covariance = [&](double white, double lingering, double time_scale, double walk) -> MatrixXd {
    return white * MatrixXd::Identity(rows, rows).array() + walk * (times.min(times.transpose()) + 1) +
           lingering * (-(times - times.transpose()).abs() / time_scale).exp();
  };
  return against_dense(
      draws, plant, line, distinct,
      bl::SerialNoise(1, {bl::SerialTerm::white, bl::SerialTerm::exponential, bl::SerialTerm::random_walk}), 3,
      [&](const VectorXd& theta) {
        return covariance(std::exp(theta(0)), 1, 3 * std::exp(theta(1)), std::exp(theta(2)) / times.maxCoeff());
      },
      [&](const Highest& fit) {
        const auto p = fit.noise_parameters();
        const auto squared = [&](const char* name) { return p.at(name) * p.at(name); };
        return covariance(squared("white sd"), squared("exponential sd"), p.at("time scale"),
                          squared("random walk sd"));
      });
}

Verdict learn_grouped_noise(Draws& draws, bool plant) {
  const Index groups = draws.noted("groups", draws.between(3, 10));
  const Index rows = draws.noted("rows", groups + draws.between(4, 30));
  const VectorXd offsets = draws.noted("between", draws.decades(-2, 3)) * draws.seeded.normal(groups, 1);
  const bool by_group = draws.noted("an effect between groups", draws.chance(0.5));
  Line line(draws, rows);
  for (Index i = 0; i < rows; ++i) {
    const Index g = i < groups ? i : draws.seeded.below(1 + draws.seeded.below(groups));  // Some have one row.
    line.x.row(i) << line.x(by_group ? g : i, 0), static_cast<double>(g);
    line.y(i) = offsets(g) + draws.seeded.normal();
  }
  const Eigen::ArrayXXd labels = line.x.col(1).replicate(1, rows);
  const auto covariance = [&](double ratio) -> MatrixXd {
    return MatrixXd::Identity(rows, rows).array() + ratio * ratio * (labels == labels.transpose()).cast<double>();
  };
  return against_dense(
      draws, plant, line, line, bl::GroupedNoise(1), 1,
      [&](const VectorXd& theta) { return covariance(std::exp(theta(0))); },
      [&](const Highest& fit) {
        return covariance(fit.noise_parameters().at("between sd") / fit.noise_parameters().at("within sd"));
      });
}

Verdict learn_varying_noise(Draws& draws, bool plant) {
  const Index rows = draws.noted("rows", draws.between(14, 40));
  const Index few = draws.noted("in the lesser level", draws.between(4, rows / 2));
  const double ratio = draws.noted("ratio", draws.decades(-2, 2));
  Line line(draws, rows);
  for (Index i = 0; i < rows; ++i) {
    line.x(i, 1) = i < few ? 1 : 0;
    line.y(i) = (i < few ? ratio : 1) * draws.seeded.normal();
  }
  return against_dense(
      draws, plant, line, line, bl::VaryingNoise(bl::select_columns(Any(bl::Categorical<double>(2)), {1}, 2)), 1,
      [&](const VectorXd& theta) -> MatrixXd {
        return (2 * theta(0) * line.x.col(1)).array().exp().matrix().asDiagonal();
      },
      [&](const Highest& fit) -> MatrixXd { return fit.predict(line.x).aleatoric_variance().asDiagonal(); });
}

Verdict learn_student_noise(Draws& draws, bool plant) {
  const Index rows = draws.noted("rows", draws.between(25, 80));
  const Index bad = draws.noted("bad", draws.between(0, rows / 5));
  Line line(draws, rows);
  line.y = draws.seeded.normal(rows, 1);
  const double far = draws.noted("at inputs", draws.chance(0.5) ? draws.decades(0, 4) : 0);
  line.x.col(0).head(bad).array() += far;
  line.y.head(bad).array() += draws.noted("missing by", std::max(far, 1.0) * draws.decades(1, 6));
  const Highest fit =
      bl::EvidenceRegression(Line::basis(), Prior::flat()).with_noise(bl::StudentNoise()).fit(line.x, line.y);
  const Curve slope = slope_of(fit);
  VectorXd w = fit.coefficients();
  w(1) = planted(slope, plant).mean(0);
  const VectorXd from = w;
  const double own =
      climb_student(line, w, fit.noise_parameters().at("scale"), fit.noise_parameters().at("degrees of freedom"), 20);
  const double moved = std::abs(w(1) - from(1)) / slope.error(0);
  // The true slope is 0. A summit that lies further from it than the library's is one that follows the blunders.
  double best = own;
  for (int start = 0; start < 30; ++start) {
    w << draws.seeded.normal(), draws.seeded.normal();
    const double height = climb_student(line, w, 1, std::exp2(start % 6), 40);
    if (std::abs(w(1)) < std::abs(from(1)) + slope.error(0)) best = std::max(best, height);
  }
  const auto averaged = bl::Regression(Line::basis()).with_noise(bl::StudentNoise()).fit(line.x, line.y);
  if (!averaged.converged()) throw std::runtime_error("Regression failed");
  return {std::max(
      {draws.noted("short of the top", best - own) / within_height, draws.noted("off by", moved) / within_errors,
       draws.noted("errors from the truth", std::abs(averaged.coefficients()(1)) / averaged.standard_errors()(1)) /
           7})};
}

}  // namespace learned
