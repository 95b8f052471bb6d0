// Small matrices, and Gaussians of each form, for the tests of their algebra and measures.
#pragma once

#include <initializer_list>
#include <limits>
#include <vector>

#include "bayeslin/distributions/multivariate_normal.hpp"
#include "support/seeded.hpp"

namespace gaussian_cases {

namespace bl = bayeslin;
using bl::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using support::Seeded;
using support::vector_of;
using Gaussian = bl::MultivariateNormal<>;
using Indices = std::vector<Index>;

inline constexpr double eps = std::numeric_limits<double>::epsilon();
inline constexpr double inf = std::numeric_limits<double>::infinity();
inline constexpr double log_two_pi = 1.8378770664093454836;

inline MatrixXd rows_of(Index rows, std::initializer_list<double> entries) {
  return vector_of(entries).reshaped(static_cast<Index>(entries.size()) / rows, rows).transpose();
}
inline MatrixXd times(const MatrixXd& a, const MatrixXd& b) { return a.lazyProduct(b); }
inline MatrixXd sandwich(const MatrixXd& a, const MatrixXd& s) { return times(times(a, s), a.transpose()); }
inline MatrixXd identity(Index n) { return MatrixXd::Identity(n, n); }
inline VectorXd zeros(Index n) { return VectorXd::Zero(n); }
inline VectorXd random_vector(Seeded& seeded, Index n) { return seeded.normal(n, 1); }

/// Dense, diagonal or semidefinite of rank n - 2, in the given units.
inline Gaussian random_gaussian(Seeded& seeded, int form, const VectorXd& units) {
  const Index n = units.size();
  const MatrixXd scaling = units.asDiagonal();
  const VectorXd mean = times(scaling, seeded.normal(n, 1));
  if (form == 0) return {mean, sandwich(scaling, seeded.covariance(n))};
  if (form == 1) return Gaussian::diagonal(mean, VectorXd(sandwich(scaling, seeded.covariance(n)).diagonal()));
  return Gaussian::semidefinite(mean, sandwich(times(scaling, seeded.normal(n, n - 2)), identity(n - 2)));
}
inline Gaussian random_gaussian(Seeded& seeded, int form, Index n) {
  return random_gaussian(seeded, form, VectorXd(VectorXd::Ones(n)));
}

}  // namespace gaussian_cases
