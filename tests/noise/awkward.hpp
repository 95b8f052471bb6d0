// For tests on ordinary data, on which a learned noise could collapse or stop at the wrong maximum.
#pragma once

#include <bayeslin/bayeslin.hpp>
#include <bayeslin/interop/json.hpp>

#include "support/catch.hpp"
#include "support/closeness.hpp"
#include "support/oracle.hpp"
#include "support/reference.hpp"
#include "support/ripple.hpp"
#include "support/seeded.hpp"

namespace awkward {

namespace bl = bayeslin;
using Any = bl::AnyBasis<double>;
using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using support::ripple;
using support::tabulated;
using Model = bl::Regression<Any>;
using std::domain_error;
using support::vector_of;

inline Any on(const Any& basis, Index column) { return bl::select_columns(basis, {column}, 2); }

inline MatrixXd beside(const VectorXd& a, const VectorXd& b) { return (MatrixXd(a.size(), 2) << a, b).finished(); }

template <class Fit>
double width_of(const Fit& fit, Index coefficient) {
  const auto [lower, upper] = fit.coefficient_intervals(0.95);
  return upper(coefficient) - lower(coefficient);
}

inline double curve_width(const bl::PointPrediction<double>& point) {
  const auto [lower, upper] = point.mean_interval(0.95);
  return upper - lower;
}

/// The fit is sound, and is the same once it has been saved.
inline void check_sound(const bl::RegressionFit<Any>& fit, const MatrixXd& x, const VectorXd& y) {
  CHECK(fit.converged());
  const auto [lower, upper] = fit.predict(x).interval(0.95);
  CHECK((lower.allFinite() && upper.allFinite() && fit.standard_errors().allFinite()));
  CHECK_NORMWISE(fit.covariance().diagonal().cwiseSqrt(), fit.standard_errors(), 1e-12);
  const auto loaded = nlohmann::json::parse(nlohmann::json(fit).dump()).get<bl::RegressionFit<Any>>();
  CHECK_NORMWISE(loaded.predict(x).interval(0.95).upper, upper, 1e-9);
  CHECK_NORMWISE(loaded.coefficient_intervals(0.95).upper, fit.coefficient_intervals(0.95).upper, 1e-9);
  CHECK_NORMWISE(bl::diagnose(loaded, x, y).leverages(), bl::diagnose(fit, x, y).leverages(), 1e-9);
}

}  // namespace awkward
