// A random problem, what the library makes of it, and the truth. docs/accuracy.md gives the method and the notation.
#pragma once

#include <Eigen/Core>
#include <array>
#include <cfloat>
#include <cstdint>
#include <string>
#include <vector>

namespace sweep {

using Eigen::Index;
using Real = long double;  // It holds the square of any double, and three digits more.
using Reals = Eigen::Matrix<Real, Eigen::Dynamic, 1>;
using RealMatrix = Eigen::Matrix<Real, Eigen::Dynamic, Eigen::Dynamic>;

enum class Family { general, rounding, single, spline, fourier, concat, prior_matrix, learned, ard, removed, online };
inline constexpr std::array family_names{"general",      "rounding", "float", "spline",  "Fourier", "concat",
                                         "prior matrix", "learned",  "ARD",   "removed", "online"};

/// `fourier` has an intercept. `concat` is a spline of input 0, harmonics of input 1, and the other inputs as they are.
enum class Basis { linear, intercept, polynomial, spline, fourier, concat };

/// `differences` is for a spline; the other parts of a `concat` then have an isotropic prior each.
enum class Prior { none, isotropic, diagonal, dense, differences };

struct Problem {
  Family family = Family::general;
  Basis basis = Basis::linear;
  Index size = 0;             // D
  std::vector<double> knots;  // Of the spline, if there is one.
  Index degree = 0;           // Of the spline.
  double period = 0;
  Index harmonics = 0;
  bool float_basis = false;
  bool float_inputs = false;  // `x` and `queries` then hold floats, and the library gets them as such.

  Eigen::MatrixXd x;
  Eigen::VectorXd y;
  Eigen::VectorXd weights;  // Empty for none.
  Index copies = 1;         // The rows are so many copies of the first ones, which spares the oracle.
  Eigen::MatrixXd queries;

  // What varies only by rounding.
  Index constant_feature = -1;  // The oracle gives this feature the value `constant` in every row.
  double constant = 0;
  bool dependent = false;     // A combination of the features is 0 up to rounding.
  bool undetermined = false;  // The prior is flat along such a combination, so the fit must be refused.

  Prior prior = Prior::none;  // With none the fit is least squares, and has no noise variance.
  RealMatrix precision;       // For a learned prior, its shape.
  Eigen::VectorXd prior_mean;
  Real noise_variance = 0;
  Index order = 0;       // Of the differences.
  Real prior_error = 0;  // How well the library can know Q_ij, as a share of sqrt(Q_ii Q_jj).
  // The largest eigenvalue of Q over its least positive one, with Q scaled to a unit diagonal.
  Real prior_condition = 1;

  bool row_major = false;
  std::vector<Index> chunk_ends;  // Empty for one call of `fit`.
  Index removed = 0;              // The first so many rows are summed, and then taken out again.
  Index batch = 0;                // An online learner starts from a fit of the first so many rows.
  std::string description;

  [[nodiscard]] Index splines() const { return knots.empty() ? 0 : static_cast<Index>(knots.size()) - 1 + degree; }
  [[nodiscard]] bool learns() const { return family == Family::learned || family == Family::ard; }
  /// That of the inputs' type or of the basis's, whichever is coarser.
  [[nodiscard]] Real epsilon() const { return float_inputs || float_basis ? FLT_EPSILON : DBL_EPSILON; }
  /// The relative error to which an input is known.
  [[nodiscard]] Real resolution() const { return 3 * epsilon(); }
};

/// A problem of extreme sizes, units and conditions.
Problem make_general_problem(std::uint64_t seed);
/// A small problem of any other family.
Problem make_small_problem(Family family, std::uint64_t seed);

/// The features of one row of inputs.
struct Features {
  Reals values;
  Reals sizes;   // What the error of computing each is relative to: its own size, or 1 if it is bounded by 1.
  Reals slopes;  // At least |x df/dx|: how far it moves for a relative change in its input.
};

/// A polynomial's are in powers of x - `origin`.
Features features_of(const Problem& problem, const Eigen::RowVectorXd& input, double origin);

/// The values of one result, or why there are none.
struct Answer {
  Eigen::VectorXd values;
  std::string refusal;
};

struct Answers {
  Answer origin;        // x0, of a polynomial.
  Answer coefficients;  // Its refusal is that of the whole fit.
  Answer standard_errors;
  Answer residual_sum;
  Answer log_evidence;
  Answer means;      // At the queries, by `predict_mean`.
  Answer variances;  // Of the curve at the queries, by `predict` and then by `predict_one`.

  // What `EvidenceRegression` learned.
  double noise_variance = 0;
  Eigen::VectorXd prior_variances;
  bool converged = false;
};

Answers ask_library(const Problem& problem);
/// The kernels that the library runs on this CPU.
const char* cpu_path();

struct Truth {
  Real count = 0;            // N, the rows of positive weight.
  Real log_weight_size = 0;  // sum |log weight|
  Reals feature_peaks;       // The largest size of each weighted feature.
  Reals norms;               // The weighted length of each feature's column.
  Reals centred_norms;       // The same about its mean.
  Reals size_norms;          // The same for `Features::sizes`.
  Reals slope_norms;         // The same for `Features::slopes`.
  Reals removed_norms;       // The same for the rows that are removed.
  Reals diagonal;            // A_jj, with any removed rows still in it. So too for kappa and S.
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

/// A noise variance and a prior precision.
struct Scales {
  Real noise_variance;
  RealMatrix precision;
};

/// The log evidence of the problem's data under each of `scales`, with 50 digits.
std::vector<Real> log_evidences(const Problem& problem, const std::vector<Scales>& scales);

}  // namespace sweep
