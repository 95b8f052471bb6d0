// `Regression` against brute-force integration over one and two scales. The oracle builds its priors from the manual's
// description, turns them into diagonals, and sums over a fine grid. It takes only the features from the library.
#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "trial.hpp"

namespace learned {
namespace {

/// Features whose prior precision is the diagonal `penalties` times the scales.
struct Diagonal {
  MatrixXd design;
  MatrixXd penalties;  // A column for each scale.
};

/// A cubic spline on the eigenvectors of its penalty, the constant and the line first.
Diagonal diagonal_spline(const bl::BSpline<>& spline, const VectorXd& x) {
  const Index size = spline.size();
  const VectorXd knots = spline.knots();
  const Index last = knots.size() - 1;
  const auto knot = [&](Index k) {
    const Index inside = std::clamp<Index>(k, 0, last);
    return knots(inside) +
           static_cast<double>(k - inside) * (k < 0 ? knots(1) - knots(0) : knots(last) - knots(last - 1));
  };
  VectorXd places(size);
  for (Index j = 0; j < size; ++j) places(j) = (knot(j - 2) + knot(j - 1) + knot(j)) / 3;
  MatrixXd bends = MatrixXd::Zero(size - 2, size);
  for (Index j = 0; j < size - 2; ++j) {
    const double share = (places(j + 1) - places(j)) / (places(j + 2) - places(j));
    bends.block(j, j, 1, 3) << 2 * (1 - share), -2, 2 * share;
  }
  const Eigen::SelfAdjointEigenSolver<MatrixXd> eigen(MatrixXd(bends.transpose() * bends));
  MatrixXd axes = eigen.eigenvectors();
  axes.col(0) = VectorXd::Ones(size).normalized();
  axes.col(1) = VectorXd(places.array() - places.mean()).normalized();
  VectorXd penalties = eigen.eigenvalues();
  penalties.head(2).setZero();
  return {spline(x) * axes, penalties};
}

/// Multiplies the penalties by the precision at which a typical direction, less what the flat ones explain, is as large
/// as the noise. `columns` are the scales that share it.
void set_reference(Diagonal& problem, Index first, Index columns) {
  MatrixXd f(problem.design.rows(), (problem.penalties.rowwise().sum().array() == 0).count());
  for (Index j = 0, k = 0; j < problem.design.cols(); ++j) {
    if (problem.penalties.row(j).sum() == 0) f.col(k++) = problem.design.col(j);
  }
  const MatrixXd rest =
      problem.design - f * MatrixXd(f.transpose() * f).llt().solve(MatrixXd(f.transpose() * problem.design));
  const Eigen::ArrayXd precisions = problem.penalties.middleCols(first, columns).rowwise().sum();
  const double trace = (precisions > 0).select(rest.colwise().squaredNorm().transpose().array() / precisions, 0).sum();
  problem.penalties.middleCols(first, columns) *= trace / static_cast<double>((precisions > 0).count() * rest.rows());
}

class BruteForce {
 public:
  BruteForce(const Diagonal& problem, const VectorXd& y, Index shown)
      : problem_(problem),
        y_(y),
        gram_(problem.design.transpose() * problem.design),
        products_(problem.design.transpose() * y),
        shown_(problem.design.topRows(shown)),
        first_(VectorXd::Zero(shown)),
        second_(first_) {}

  /// Cuts the plane into cells, and sums finely over those whose centre is not far below the highest.
  Curve average() && {
    const bool plane = problem_.penalties.cols() == 2;
    const int cuts = plane ? 3 : 8;
    std::vector<std::array<double, 3>> cells;
    double top = -1e300;
    for (double a = -28; a < 30; a += 1) {
      for (double b = plane ? -28 : 29; b < 30; b += 1) {
        if (plane && (std::fmod(a, 2) != 0 || std::fmod(b, 2) != 0)) continue;
        cells.push_back({a, b, height(a, b)});
        top = std::max(top, cells.back()[2]);
      }
    }
    const double width = plane ? 2 : 1;
    for (const auto& [a, b, centre] : cells) {
      const int fine = centre < top - 25 ? 0 : plane && centre > top - 12 && std::min(a, b) < 1 ? 2 * cuts : cuts;
      for (int i = 0; i < fine; ++i) {
        for (int j = 0; j < (plane ? fine : 1); ++j) {
          const double value = height(a + width * ((i + 0.5) / fine - 0.5), b + width * ((j + 0.5) / fine - 0.5));
          if (value > top - 16) add(std::exp(value - top) / (plane ? fine * fine : fine));
        }
      }
    }
    return {first_ / total_, (second_ / total_ - (first_ / total_).cwiseAbs2()).cwiseSqrt()};
  }

 private:
  /// The log posterior of the log scales, with the noise integrated out.
  double height(double a, double b) {
    VectorXd precisions = problem_.penalties.col(0) * std::exp(a);
    double value = -std::log(std::cosh(a / 2));
    if (problem_.penalties.cols() == 2) {
      precisions += problem_.penalties.col(1) * std::exp(b);
      value -= std::log(std::cosh(b / 2));
    }
    MatrixXd sum = gram_;
    sum.diagonal() += precisions;
    factor_.compute(sum);
    mean_ = factor_.solve(products_);
    const double misfit = (y_ - problem_.design * mean_).squaredNorm() + precisions.dot(mean_.cwiseAbs2());
    const auto dof = static_cast<double>(y_.size() - (precisions.array() == 0).count());
    noise_ = misfit / dof;
    value += (precisions.array() > 0).select(precisions.array().log(), 0).sum() / 2;
    return factor_.info() == Eigen::Success
               ? value - factor_.matrixLLT().diagonal().array().log().sum() - dof / 2 * std::log(misfit)
               : -1e300;
  }

  void add(double weight) {
    const VectorXd curve = shown_ * mean_;
    const MatrixXd white = factor_.matrixL().solve(MatrixXd(shown_.transpose()));
    total_ += weight;
    first_ += weight * curve;
    second_ += weight * (curve.cwiseAbs2() + noise_ * white.colwise().squaredNorm().transpose());
  }

  const Diagonal& problem_;
  const VectorXd& y_;
  MatrixXd gram_;
  VectorXd products_;
  MatrixXd shown_;
  Eigen::LLT<MatrixXd> factor_;
  VectorXd mean_;
  double noise_ = 0;
  double total_ = 0;
  VectorXd first_;
  VectorXd second_;
};

/// A slow wave and a ripple that the spline can just follow, each of any strength from none.
VectorXd draw_signal(Draws& draws, const VectorXd& x, Index size) {
  const double slow = draws.noted("wave", draws.chance(0.3) ? 0 : draws.decades(-1, 1.5));
  const double ripple = draws.noted("ripple", draws.chance(0.4) ? 0 : draws.decades(-0.5, 0.7));
  const double rate = (1.2 + 1.3 * draws.seeded.uniform()) * static_cast<double>(size - 3);
  return slow * (4 * x.array()).sin() + ripple * (rate * x.array()).sin();
}

bl::BSpline<> draw_spline(Draws& draws, VectorXd& x, Index size) {
  if (!draws.noted("quantiles", draws.chance(0.3))) return bl::BSpline<>::uniform(0, 1, size);
  x = x.array().pow(1 + 2 * draws.seeded.uniform());
  return bl::BSpline<>::quantile(x, size);
}

/// The library is given y with an offset, and the oracle what is left of y once that is taken away again.
Verdict judge(Draws& draws, const Any& basis, const Diagonal& problem, const MatrixXd& x, const VectorXd& signal,
              bool plant) {
  constexpr Index shown = 8;
  const double offset = draws.noted("offset", draws.chance(0.5) ? 0 : draws.decades(2, 12));
  const VectorXd y = (signal + draws.seeded.normal(x.rows(), 1)).array() + offset;
  Curve found = curve_of(bl::Regression(basis).fit(x, y), x.topRows(shown));
  found.mean.array() -= offset;
  return {distance(planted(found, plant), BruteForce(problem, y.array() - offset, shown).average()) / 0.05};
}

}  // namespace

Verdict average_one_scale(Draws& draws, bool plant) {
  const Index size = draws.noted("size", draws.between(5, 30));
  VectorXd x = draws.seeded.uniform(draws.noted("rows", draws.between(8, 250)), 1, 0, 1);
  if (draws.noted("radial", draws.chance(0.2))) {
    const auto bumps = bl::with_intercept(bl::GaussianRadial<>::grid(0, 1, size));
    Diagonal problem{bumps(x), VectorXd::Ones(size + 1)};
    problem.penalties(0) = 0;
    set_reference(problem, 0, 1);
    return judge(draws, bumps, problem, x, draw_signal(draws, x, size), plant);
  }
  const bl::BSpline<> spline = draw_spline(draws, x, size);
  Diagonal problem = diagonal_spline(spline, x);
  set_reference(problem, 0, 1);
  return judge(draws, spline, problem, x, draw_signal(draws, x, size), plant);
}

Verdict average_two_scales(Draws& draws, bool plant) {
  const bool tensor = draws.noted("tensor", draws.chance(0.3));
  const Index m = draws.noted("size", draws.between(4, tensor ? 8 : 16));
  const Index n = draws.noted("and", draws.between(4, tensor ? 4 : 16));
  const Index rows = draws.noted("rows", draws.between(15, 200));
  VectorXd u = draws.seeded.uniform(rows, 1, 0, 1);
  VectorXd v = draws.seeded.uniform(rows, 1, 0, 1);
  if (!tensor && draws.noted("alike", draws.chance(0.3))) v = 0.9 * u + 0.1 * v;  // Either spline could explain y.
  const bl::BSpline<> first = draw_spline(draws, u, m);
  const bl::BSpline<> second = draw_spline(draws, v, n);
  const Diagonal a = diagonal_spline(first, u);
  const Diagonal b = diagonal_spline(second, v);
  const Index size = tensor ? m * n : m + n - 1;
  Diagonal problem{MatrixXd(rows, size), MatrixXd::Zero(size, 2)};
  if (tensor) {
    const auto strength = [](Index own, Index other) {
      return std::pow(static_cast<double>(own), 3) / static_cast<double>(other);
    };
    for (Index j = 0; j < size; ++j) {
      problem.design.col(j) = a.design.col(j % m).cwiseProduct(b.design.col(j / m));
      problem.penalties.row(j) << a.penalties(j % m) * strength(m, n), b.penalties(j / m) * strength(n, m);
    }
    set_reference(problem, 0, 2);
  } else {
    problem.design << a.design, b.design.rightCols(n - 1);
    problem.penalties.col(0).head(m) = a.penalties;
    problem.penalties.col(1).tail(n - 1) = b.penalties.bottomRows(n - 1);
    for (const Index k : {0, 1}) set_reference(problem, k, 1);
  }
  MatrixXd x(rows, 2);
  x << u, v;
  const Any on_u = bl::select_columns(first, {0}, 2);
  const Any on_v = bl::select_columns(second, {1}, 2);
  VectorXd signal = draw_signal(draws, u, m);
  signal += draw_signal(draws, v, n);
  return judge(draws, tensor ? Any(bl::product(on_u, on_v)) : Any(bl::concat(on_u, on_v)), problem, x, signal, plant);
}

}  // namespace learned
