// What --plot draws.
#pragma once

#include "options.hpp"
#include "sheet.hpp"

namespace fit_csv {

/// For a --target with one input, the target against that. Else the effect of each term, and the residuals.
void draw(const bl::FormulaFit& fit, const Sheet& sheet, const Options& options, const std::string& path);

}  // namespace fit_csv
