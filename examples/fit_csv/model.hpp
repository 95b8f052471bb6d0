// The fit that the command line asks for, from a file of data or from a saved one.
#pragma once

#include <bayeslin/formula.hpp>
#include <string>
#include <vector>

#include "options.hpp"

namespace fit_csv {

struct Model {
  bayeslin::FormulaFit fit;
  std::vector<std::string> warnings = {};
};

/// Fits the file, and draws it at `picture` unless that is empty.
Model fit_file(const Options& options, const std::string& picture);

Model load_model(const std::string& path);
std::string saved_text(const Model& model);

}  // namespace fit_csv
