// Priors that may be flat in some directions, and their evidence, by brute force in long double.
#pragma once

#include <cmath>

#include "support/oracle.hpp"

namespace support::oracle {

/// Density proportional to exp(-(w - mean)' P (w - mean) / 2), and 1 along the columns of `flat`: P's null space.
struct Prior {
  LongMatrix precision;
  LongMatrix flat = LongMatrix(precision.rows(), 0);
  LongVector mean = LongVector::Zero(precision.rows());

  /// A precision of 0 is flat.
  static Prior diagonal(const LongVector& precisions) {
    Prior prior{LongMatrix::Zero(precisions.size(), precisions.size())};
    for (Index j = 0; j < precisions.size(); ++j) {
      prior.precision(j, j) = precisions(j);
      if (precisions(j) == 0) prior.add_flat(LongVector::Unit(precisions.size(), j));
    }
    return prior;
  }

  void add_flat(const LongVector& direction) {
    flat.conservativeResize(Eigen::NoChange, flat.cols() + 1);
    flat.col(flat.cols() - 1) = direction;
  }

  /// With the variance along v sent to infinity: P - P v v' P / v' P v.
  [[nodiscard]] Prior flattened(const LongVector& v) const {
    Prior result = *this;
    const LongVector pulled = product(precision, v);
    result.precision -= product(pulled, pulled.transpose()) / pulled.dot(v);
    result.add_flat(v);
    return result;
  }

  /// With N = `flat`, pdet P = det(P + N N') / det N'N.
  [[nodiscard]] long double log_pseudo_determinant() const {
    return Inverse(precision + product(flat, flat.transpose())).log_determinant -
           Inverse(product(flat.transpose(), flat)).log_determinant;
  }

  /// p(y) = p(y | w) p(w) / p(w | y), at the posterior mean.
  [[nodiscard]] long double log_evidence(const Regression& data) const {
    const Gaussian posterior = data.posterior(mean, precision);
    const LongVector step = posterior.mean - mean;
    const long double log_volume = static_cast<long double>(flat.cols()) * log_two_pi + log_pseudo_determinant() +
                                   Inverse(posterior.covariance).log_determinant;
    return data.log_likelihood(posterior.mean) + (log_volume - quadratic_forms(step.transpose(), precision)(0)) / 2;
  }
};

}  // namespace support::oracle
