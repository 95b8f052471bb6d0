// What an expert would write with Eigen or OpenBLAS, on one thread. No Eigen type crosses this interface, because the
// two sides are compiled for different instruction sets. Matrices are column-major; outputs are the caller's storage.
#pragma once

#include <cstddef>

#pragma GCC visibility push(default)
namespace peers {

using Index = std::ptrdiff_t;

/// A matrix with one observation a row.
struct Rows {
  const double* data;
  Index rows;
  Index columns;
};

enum class Library { eigen, openblas };

/// How to multiply many rows by a triangle: with which library, and how many rows at a time.
struct Blocking {
  Library library;
  Index rows;
};

/// Limits OpenBLAS to one thread.
void use_one_thread();
const char* openblas_version();
const char* openblas_kernels();
const char* eigen_version();
const char* eigen_flags();

/// What one core can do at best, measured on each call: flops in double, and bytes read from main memory, a second.
double peak_flops();
double peak_bandwidth();

/// The lower triangle of `gram` = X'X, and `moment` = X'y.
void sums(Library library, Rows x, const double* y, double* gram, double* moment);

/// The design matrix of 1, x, ..., x^(size - 1).
void polynomial_design(const double* x, Index rows, Index size, double* design);

/// The design matrix of `size` cubic B-splines on even knots from `lo` to `hi`.
void spline_design(const double* x, Index rows, double lo, double hi, Index size, double* design);

/// Replaces `gram` by the Cholesky factor of gram + ridge I, and `moment` by the coefficients.
void solve(Library library, Index size, double ridge, double* gram, double* moment);

/// All that a posterior with error bars needs: the coefficients, and the inverse of the factor. With fewer rows than
/// columns it is the N x N form. `work` has room for two square matrices and a vector of the smaller size.
void posterior(Library library, Rows x, const double* y, double ridge, double* work, double* coefficients);

/// The same coefficients by Eigen's Householder QR of [X y; sqrt(ridge) I 0], in `work` of that size.
void solve_by_qr(Rows x, const double* y, double ridge, double* work, double* coefficients);

/// One solve of the normal equations for all the columns of `y`, and the standard errors from their residuals.
void solve_each(Rows x, Rows y, double* work, double* coefficients, double* errors);

/// A cubic in one column less its first entry, by Householder QR in `work` of 5 numbers a row. It gives the four
/// standard errors.
void cubic_by_qr(Rows x, const double* y, double* work, double* errors);

/// For each row, mean = x'w and variance = noise + |L^-1 x|^2, given the lower triangle L^-1.
void predict(Blocking blocking, Rows x, const double* w, const double* inverse_factor, double noise, double* mean,
             double* variance);

/// For each row, log_normalizer - |L^-1 (x - mean)|^2 / 2.
void log_pdf(Blocking blocking, Rows x, const double* mean, const double* inverse_factor, double log_normalizer,
             double* out);

/// The log-density of each of `count` contiguous points of `size` 3 or 6, one at a time, by a solve with a cached LLT.
void log_pdf_points(Index size, Index count, const double* points, const double* mean, const double* covariance,
                    double* out);

/// For each of `count` contiguous points, one at a time, mean = x'w and variance = noise + |L^-1 x|^2, by a solve with
/// the lower triangle L. A fixed `size` is 4 or 10.
void predict_points(bool fixed_size, Index size, Index count, const double* points, const double* w,
                    const double* factor, double noise, double* mean, double* variance);

/// Rows mean + L z, from std::normal_distribution and Eigen's triangular product.
void draw(unsigned seed, Index rows, Index size, const double* mean, const double* factor, double* out);

}  // namespace peers
#pragma GCC visibility pop
