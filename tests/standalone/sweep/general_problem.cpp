// Draws a problem of the general family from a seed: first in units of 1, and then moved and scaled.
#include <algorithm>
#include <cmath>
#include <limits>

#include "draws.hpp"
#include "sweep.hpp"

namespace sweep {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

class Maker : Draws {
 public:
  explicit Maker(std::uint64_t seed) : Draws(seed) {}

  Problem make() && {
    choose_shape();
    draw_inputs();
    draw_targets();
    apply_units();
    draw_weights();
    draw_prior();
    choose_route();
    p_.description = text.str();
    return std::move(p_);
  }

 private:
  static constexpr Index fresh_queries = 3;

  [[nodiscard]] bool polynomial() const { return p_.basis == Basis::polynomial; }

  void choose_shape() {
    const bool wide = chance(0.004);
    const bool large = chance(wide ? 0.7 : 0.08);
    tame_ = chance(large ? 0.6 : 0.15);
    p_.basis = static_cast<Basis>(seeded.below(wide ? 2 : 3));
    p_.size = wide ? between(130, 140) : between(2, polynomial() ? 11 : chance(0.1) ? 40 : 9);
    if (p_.basis == Basis::linear && chance(0.05) && !wide) p_.size = 1;
    rows_ = wide           ? between(280, 320)
            : chance(0.05) ? between(1, p_.size)
                           : p_.size + between(1, chance(0.2) ? 600 : 40);
    if (large && p_.size <= 6) {
      rows_ = between(4096, 9000);
    } else if (large) {
      if (!wide) rows_ = between(300, 700);
      p_.copies = between(4096, chance(0.2) ? 40000 : 9000) / rows_ + 1;
    }
    text << (polynomial()                ? "Polynomial"
             : p_.basis == Basis::linear ? "Linear"
                                         : "with_intercept")
         << ' ' << rows_ * p_.copies << " x " << p_.size;
  }

  /// The last rows become queries, and the very last is far out.
  void draw_inputs() {
    const Index cols = polynomial() ? 1 : p_.basis == Basis::linear ? p_.size : p_.size - 1;
    MatrixXd& x = p_.x;
    x = chance(0.5) ? seeded.normal(rows_ + fresh_queries, cols) : seeded.uniform(rows_ + fresh_queries, cols, -1, 1);
    x.row(x.rows() - 1) *= 10;
    if (chance(0.3)) {
      std::sort(x.data(), x.data() + rows_);
      text << ", sorted";
    }
    if (tame_) return;
    if (cols > 1 && chance(0.7)) {
      const double condition = noted("condition", decades(0, 12));
      for (Index j = 0; j < cols; ++j) x.col(j) /= std::pow(condition, static_cast<double>(j) / double(cols - 1));
      x = x.lazyProduct(seeded.normal(cols, cols)).eval();
    }
    if (chance(0.1)) x.row(seeded.below(rows_)) *= noted("outlier", decades(0, polynomial() ? 2 : 8));
    if (cols > 1 && chance(0.03)) x.col(cols - 1) = noted("last column is the first times", decades(-1, 1)) * x.col(0);
    if (chance(0.02)) x.col(0).setConstant(noted("constant column", static_cast<double>(seeded.below(3))));
  }

  void draw_targets() {
    const double noise = noted("noise", tame_ ? decades(-1.5, 2) : chance(0.15) ? 0 : decades(-16, 4));
    p_.y = noise * seeded.normal(rows_, 1);
    VectorXd power = VectorXd::Ones(rows_);
    for (Index j = 0; j < (polynomial() ? p_.size : p_.x.cols()); ++j) {
      const double coefficient = chance(0.1) ? 0 : seeded.normal();
      if (polynomial()) {
        p_.y += coefficient * power;
        power = power.cwiseProduct(p_.x.col(0).head(rows_));
      } else {
        p_.y += coefficient * p_.x.col(j).head(rows_);
      }
    }
  }

  void apply_units() {
    if (chance(0.35)) {
      const double offset = noted("x offset", decades(0, 12));
      for (Index j = 0; j < p_.x.cols(); ++j) p_.x.col(j).array() += chance(0.8) ? offset * seeded.normal() : 0;
    }
    if (chance(0.25)) p_.y.array() += noted("y offset", decades(0, 12));

    // Most polynomials keep their highest power in range.
    const double most = chance(0.5) ? 3 : 170;
    const double most_x = polynomial() && chance(0.9) ? most / static_cast<double>(p_.size - 1) : most;
    const double x_unit = noted("x unit", decades(-most_x, most_x));
    y_unit_ = noted("y unit", chance(0.3) ? x_unit : decades(-most, most));
    const bool mixed = chance(0.3);
    if (mixed) text << ", mixed units";
    units_ = Reals::Ones(p_.size);
    for (Index j = 0; j < p_.x.cols(); ++j) {
      const double unit = mixed && j > 0 ? decades(-most, most) : x_unit;
      p_.x.col(j) *= unit;
      units_(p_.basis == Basis::linear ? j : j + 1) = unit;
    }
    for (Index j = 2; polynomial() && j < p_.size; ++j) units_(j) = units_(j - 1) * x_unit;
    p_.y *= y_unit_;
    p_.queries = p_.x.bottomRows(fresh_queries + 1);
    p_.x.conservativeResize(rows_, Eigen::NoChange);
  }

  /// A row of weight 0 holds NaN, which must not show.
  void draw_weights() {
    if (chance(0.6)) return;
    weight_unit_ = noted("weight unit", chance(0.7) ? 1 : decades(-100, 100));
    const double spread = noted("weight decades", tame_ || chance(0.6) ? 1 : 8);
    const double zeros = noted("zero weights", chance(0.5) ? 0 : 0.3 * seeded.uniform());
    p_.weights.resize(rows_);
    for (Index i = 0; i < rows_; ++i) {
      p_.weights(i) = chance(zeros) ? 0 : weight_unit_ * decades(-spread, spread);
      if (p_.weights(i) == 0) p_.x(i, 0) = p_.y(i) = std::numeric_limits<double>::quiet_NaN();
    }
  }

  void draw_prior() {
    p_.precision.setZero(p_.size, p_.size);
    p_.prior_mean.setZero(p_.size);
    if (chance(0.5)) return;
    p_.prior = static_cast<Prior>(between(1, 3));
    p_.noise_variance = std::pow(Real{y_unit_} * noted("assumed noise", decades(-8, 3)), 2) * weight_unit_;
    const Real width = noted("prior width", decades(-6, 8));
    const Reals roots = units_ / (width * y_unit_);
    if (p_.prior == Prior::dense && (roots.minCoeff() < 1e-140 || roots.maxCoeff() > 1e140)) p_.prior = Prior::diagonal;

    if (p_.prior == Prior::isotropic) {
      text << ", isotropic";
      p_.precision.diagonal().setConstant(std::pow(roots(seeded.below(p_.size)), 2));
    } else if (p_.prior == Prior::diagonal) {
      text << ", diagonal";
      for (Index j = 0; j < p_.size; ++j)
        p_.precision(j, j) = chance(0.15) ? 0 : std::pow(roots(j) * decades(-2, 2), 2);
    } else {
      text << ", dense";
      const MatrixXd shape = seeded.covariance(p_.size);
      for (Index j = 0; j < p_.size; ++j) {
        p_.prior_mean(j) = static_cast<double>(seeded.normal() / roots(j));
        for (Index i = 0; i <= j; ++i)
          p_.precision(i, j) = p_.precision(j, i) = static_cast<double>(shape(i, j) * roots(i) * roots(j));
      }
    }
  }

  void choose_route() {
    p_.x = p_.x.replicate(p_.copies, 1).eval();
    p_.y = p_.y.replicate(p_.copies, 1).eval();
    p_.weights = p_.weights.replicate(p_.copies, 1).eval();
    p_.row_major = chance(0.4);
    if (p_.row_major) text << ", row-major";
    if (chance(0.75)) return;
    const Index chunks = between(1, 8);
    for (Index k = 1; k < chunks; ++k) p_.chunk_ends.push_back(between(0, p_.x.rows()));
    p_.chunk_ends.push_back(p_.x.rows());
    std::sort(p_.chunk_ends.begin(), p_.chunk_ends.end());
    text << ", chunks " << chunks;
  }

  Problem p_;
  Index rows_ = 0;     // Those that differ.
  bool tame_ = false;  // Well conditioned and noisy, as plain sums need.
  Reals units_;        // Of the features.
  double y_unit_ = 1;
  double weight_unit_ = 1;
};

}  // namespace

Problem make_general_problem(std::uint64_t seed) { return Maker(seed).make(); }

}  // namespace sweep
