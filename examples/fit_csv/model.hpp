// A fit of any model on any basis, behind one type.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "data.hpp"

namespace fit_csv {

/// Expected targets, and the intervals that hold new observations.
struct Forecast {
  Eigen::VectorXd mean;
  Eigen::VectorXd lower;
  Eigen::VectorXd upper;
};

struct Model {
  Columns columns;
  std::optional<Knots> knots;  ///< If it is a spline.
  std::string summary;
  /// For new observations at the rows of `x`, with these positive weights.
  std::function<Forecast(const Eigen::MatrixXd& x, const Eigen::VectorXd& weights, double level)> predict;
  std::function<std::string()> saved;  ///< The text that `load_model` reads.
};

Model fit_model(const Data& data, const Options& options);
Model load_model(const std::string& path);

}  // namespace fit_csv
