// A fit of any kind, with the columns that it relates.
#pragma once

#include <bayeslin/regression/bayesian.hpp>
#include <bayeslin/regression/evidence.hpp>
#include <bayeslin/regression/map.hpp>
#include <bayeslin/regression/mle.hpp>
#include <bayeslin/regression/regression.hpp>
#include <optional>
#include <string>
#include <variant>

#include "design.hpp"

namespace fit_csv {

using FormulaFit = bl::RegressionFit<Basis>;
using AnyFit =
    std::variant<bl::MleFit<Basis>, bl::MapFit<Basis>, bl::BayesianFit<Basis>, bl::EvidenceFit<Basis>, FormulaFit>;

/// Expected targets, and the intervals that hold new observations, in the units of the file.
struct Forecast {
  Eigen::VectorXd mean;
  Eigen::VectorXd lower;
  Eigen::VectorXd upper;
};

struct Model {
  Columns columns;
  AnyFit fit;
  std::optional<Knots> knots;  ///< Those of --spline.
  std::string formula;         ///< Empty if it was chosen by flags.
  std::vector<std::string> warnings = {};

  [[nodiscard]] std::string summary() const;
  /// For new observations at the rows of `x`, with these positive weights.
  [[nodiscard]] Forecast predict(const Eigen::MatrixXd& x, const Eigen::VectorXd& weights, double level) const;
};

/// The sums of all the rows.
bl::Statistics<double> sum_rows(const Basis& basis, Table& table);

/// Each fits the file, and draws it at `picture` unless that is empty.
Model fit_by_flags(const Options& options, const std::string& picture);
Model fit_by_formula(const Options& options, const std::string& picture);

std::string saved_text(const Model& model);
Model load_model(const std::string& path);

}  // namespace fit_csv
