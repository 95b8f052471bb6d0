// The textbook formulas by brute force in long double, sharing no code with the library. They lose digits with the
// condition number, so hard problems are checked against answers that are exact by construction instead.
#pragma once

#include <cmath>

#include "support/closeness.hpp"

namespace support::oracle {

inline constexpr long double log_two_pi = 1.8378770664093454835606594728112353L;

/// a b, each entry by a compensated sum so that long columns lose nothing.
inline LongMatrix product(const LongMatrix& a, const LongMatrix& b) {
  LongMatrix result(a.rows(), b.cols());
  for (Index i = 0; i < a.rows(); ++i) {
    for (Index j = 0; j < b.cols(); ++j) {
      long double sum = 0;
      long double lost = 0;
      for (Index k = 0; k < a.cols(); ++k) {
        const long double term = a(i, k) * b(k, j) - lost;
        const long double next = sum + term;
        lost = (next - sum) - term;
        sum = next;
      }
      result(i, j) = sum;
    }
  }
  return result;
}

/// Of a positive definite matrix, by Gauss-Jordan elimination.
struct Inverse {
  explicit Inverse(LongMatrix a) : matrix(LongMatrix::Identity(a.rows(), a.rows())) {
    for (Index k = 0; k < a.rows(); ++k) {
      const long double pivot = a(k, k);
      log_determinant += std::log(pivot);
      a.row(k) /= pivot;
      matrix.row(k) /= pivot;
      for (Index i = 0; i < a.rows(); ++i) {
        const long double factor = i == k ? 0 : a(i, k);
        a.row(i) -= factor * a.row(k);
        matrix.row(i) -= factor * matrix.row(k);
      }
    }
  }

  LongMatrix matrix;
  long double log_determinant = 0;  ///< Of the matrix given.
};

/// r' S r for each row r.
inline LongVector quadratic_forms(const LongMatrix& rows, const LongMatrix& s) {
  return product(rows, s).cwiseProduct(rows).rowwise().sum();
}

inline LongMatrix with_ones(const LongMatrix& x) {
  LongMatrix design = LongMatrix::Ones(x.rows(), x.cols() + 1);
  design.rightCols(x.cols()) = x;
  return design;
}

inline LongMatrix powers(const LongVector& x, Index degree) {
  LongMatrix design = LongMatrix::Ones(x.size(), degree + 1);
  for (Index j = 1; j <= degree; ++j) design.col(j) = design.col(j - 1).cwiseProduct(x);
  return design;
}

struct Gaussian {
  LongVector mean;
  LongMatrix covariance;
};

/// y = design w + noise, where row i has noise variance `noise_variance / weights(i)`.
struct Regression {
  LongMatrix design;
  LongVector y;
  LongVector weights;
  long double noise_variance = 1;

  /// S = (P + Phi' W Phi / s2)^-1 and m = S (P m0 + Phi' W y / s2), for a prior of precision P, which may be singular.
  [[nodiscard]] Gaussian posterior(const LongVector& m0, const LongMatrix& precision) const {
    const LongMatrix weighted = design.transpose() * (weights / noise_variance).asDiagonal();
    const LongMatrix s = Inverse(precision + product(weighted, design)).matrix;
    return {product(s, product(precision, m0) + product(weighted, y)), s};
  }

  [[nodiscard]] Gaussian least_squares() const {
    return posterior(LongVector::Zero(design.cols()), LongMatrix::Zero(design.cols(), design.cols()));
  }

  [[nodiscard]] long double residual_sum_of_squares(const LongVector& w) const {
    const LongVector residuals = y - product(design, w);
    return residuals.cwiseAbs2().dot(weights);
  }

  [[nodiscard]] long double log_likelihood(const LongVector& w) const {
    long double sum = residual_sum_of_squares(w) / noise_variance;
    for (Index i = 0; i < y.size(); ++i) sum += log_two_pi + std::log(noise_variance / weights(i));
    return -sum / 2;
  }

  /// log N(y; Phi m0, C) with the N x N matrix C = Phi S0 Phi' + s2 W^-1. A feature named as `flat` has variance 0 in
  /// `prior`, and its coefficient is integrated over the whole line.
  [[nodiscard]] long double log_evidence(const Gaussian& prior, Index flat = -1) const {
    LongMatrix c = product(product(design, prior.covariance), design.transpose());
    for (Index i = 0; i < y.size(); ++i) c(i, i) += noise_variance / weights(i);
    const Inverse inverse(c);
    const LongVector r = y - product(design, prior.mean);
    const LongVector solved = product(inverse.matrix, r);
    long double sum = static_cast<long double>(y.size()) * log_two_pi + inverse.log_determinant + r.dot(solved);
    if (flat >= 0) {
      const LongVector column = design.col(flat);
      const long double curvature = quadratic_forms(column.transpose(), inverse.matrix)(0);
      sum += std::log(curvature) - log_two_pi - column.dot(solved) * column.dot(solved) / curvature;
    }
    return -sum / 2;
  }
};

}  // namespace support::oracle
