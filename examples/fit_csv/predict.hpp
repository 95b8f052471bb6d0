// Predictions for a second file, as CSV.
#pragma once

#include <ostream>

#include "model.hpp"

namespace fit_csv {

/// Copies each row of `file` to `out`, with its prediction and interval, which are empty if an input is missing.
/// If `file` has the model's column of weights, each interval is for the weight of its row.
void write_predictions(const Model& model, support::CsvReader& file, double level, std::ostream& out);

}  // namespace fit_csv
