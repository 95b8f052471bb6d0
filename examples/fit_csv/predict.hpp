// Predictions for a second file, as CSV.
#pragma once

#include <bayeslin/formula.hpp>
#include <ostream>

#include "../support/csv.hpp"

namespace fit_csv {

/// Copies each row of `file`, whose header is yet to be read, to `out`. It adds the prediction and the interval, or
/// empty cells if there are none.
void write_predictions(const bayeslin::FormulaFit& fit, support::CsvReader& file, double level, std::ostream& out);

}  // namespace fit_csv
