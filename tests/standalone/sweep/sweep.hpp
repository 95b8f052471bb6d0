// A random problem, what the library makes of it, and the truth. docs/accuracy.md gives the method and the notation.
#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <string>
#include <vector>

namespace sweep {

using Eigen::Index;
using Real = long double;  // It holds the square of any double, and three digits more.
using Reals = Eigen::Matrix<Real, Eigen::Dynamic, 1>;

enum class Basis { linear, intercept, polynomial };
enum class Prior { none, isotropic, diagonal, dense };

struct Problem {
  Basis basis = Basis::linear;
  Index size = 0;  // D
  Eigen::MatrixXd x;
  Eigen::VectorXd y;
  Eigen::VectorXd weights;  // Empty for none.
  Index copies = 1;         // The rows are so many copies of the first ones, which spares the oracle.
  Eigen::MatrixXd queries;

  Prior prior = Prior::none;  // With none the fit is least squares, and has no noise variance.
  Eigen::Matrix<Real, Eigen::Dynamic, Eigen::Dynamic> precision;
  Eigen::VectorXd prior_mean;
  Real noise_variance = 0;

  bool row_major = false;
  std::vector<Index> chunk_ends;  // Empty for one call of `fit`.
  std::string description;
};

Problem make_problem(std::uint64_t seed);

/// The values of one result, or why there are none.
struct Answer {
  Eigen::VectorXd values;
  std::string refusal;
};

struct Answers {
  double origin = 0;  // x0, of a polynomial.
  bool plain_sums = false;
  Answer coefficients;  // Its refusal is that of the whole fit.
  Answer standard_errors;
  Answer residual_sum;
  Answer log_evidence;
  Answer means;      // At the queries, by `predict_mean`.
  Answer variances;  // Of the curve at the queries, by `predict` and then by `predict_one`.
};

Answers ask_library(const Problem& problem);

struct Truth {
  Real count = 0;            // N, the rows of positive weight.
  Real log_weight_size = 0;  // sum |log weight|
  Reals feature_peaks;       // The largest size of each weighted feature.
  Real kappa = 0;            // Infinite if A is singular, and then nothing below is set.
  Real total = 0;            // S
  Real misfit = 0;           // E
  Real log_evidence = 0;
  Reals coefficients;
  Reals inverse_diagonal;  // V_jj

  // In powers of x - x0, for a polynomial.
  Reals working_coefficients;
  Reals working_inverse_diagonal;

  // For each query.
  Reals means;
  Reals leverages;             // q
  std::vector<Reals> reaches;  // t
};

/// Solves the normal equations with 50 digits, a polynomial's in powers of x - `origin`.
Truth ask_oracle(const Problem& problem, double origin);

}  // namespace sweep
