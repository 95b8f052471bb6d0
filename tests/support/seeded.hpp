// Test data that are the same with every standard library and every version of Eigen.
#pragma once

#include <Eigen/Core>
#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <random>

namespace support {

inline Eigen::VectorXd vector_of(std::initializer_list<double> values) {
  return Eigen::Map<const Eigen::VectorXd>(values.begin(), static_cast<Eigen::Index>(values.size()));
}

/// Inputs, targets and weights, one observation a row.
struct Observations {
  Eigen::MatrixXd x;
  Eigen::VectorXd y;
  Eigen::VectorXd weights;

  [[nodiscard]] Observations rows(Eigen::Index first, Eigen::Index count) const {
    return {x.middleRows(first, count), y.segment(first, count), weights.segment(first, count)};
  }
};

class Seeded {
 public:
  using Index = Eigen::Index;

  explicit Seeded(std::uint64_t seed) : engine_(seed) {}

  /// In [0, n).
  Index below(Index n) { return static_cast<Index>(engine_() % static_cast<std::uint64_t>(n)); }

  /// In (0, 1).
  double uniform() { return (static_cast<double>(engine_() >> 12) + 0.5) * 0x1p-52; }

  /// By the Box-Muller transform, which owes nothing to the library's sampler.
  double normal() {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return radius * std::cos(6.283185307179586 * uniform());
  }

  /// A Student-t of whole degrees of freedom.
  double student(Index dof) {
    const double z = normal();
    return z / std::sqrt(normal(dof, 1).squaredNorm() / static_cast<double>(dof));
  }

  Eigen::MatrixXd normal(Index rows, Index cols) {
    return filled(rows, cols, [&] { return normal(); });
  }

  Eigen::MatrixXd uniform(Index rows, Index cols, double low, double high) {
    return filled(rows, cols, [&] { return low + (high - low) * uniform(); });
  }

  /// Whole numbers in [-limit, limit], with which arithmetic is exact.
  Eigen::MatrixXd integers(Index rows, Index cols, Index limit) {
    return filled(rows, cols, [&] { return static_cast<double>(below(2 * limit + 1) - limit); });
  }

  /// Symmetric, full and well conditioned.
  Eigen::MatrixXd covariance(Index size) {
    const Eigen::MatrixXd root = normal(size, 2 * size + 4);
    return root.lazyProduct(root.transpose()) / static_cast<double>(root.cols());
  }

  Eigen::MatrixXd shuffled(Eigen::MatrixXd rows) {
    for (Index i = rows.rows() - 1; i > 0; --i) rows.row(i).swap(rows.row(below(i + 1)));
    return rows;
  }

  /// A well-conditioned problem: y = 1 + x w + noise.
  Observations observations(Index rows, Index cols, double noise = 0.5) {
    Observations data{normal(rows, cols), noise * normal(rows, 1), uniform(rows, 1, 0.2, 3)};
    for (Index j = 0; j < cols; ++j) data.y += normal() * data.x.col(j);
    data.y.array() += 1;
    return data;
  }

 private:
  template <class Draw>
  static Eigen::MatrixXd filled(Index rows, Index cols, Draw draw) {
    Eigen::MatrixXd values(rows, cols);
    for (Index j = 0; j < cols; ++j) {
      for (Index i = 0; i < rows; ++i) values(i, j) = draw();
    }
    return values;
  }

  std::mt19937_64 engine_;
};

}  // namespace support
