// What --plot draws.
#pragma once

#include "model.hpp"

namespace fit_csv {

/// The target against the only input.
void draw_curve(const Model& model, Table& table, double level, const std::string& path);

/// The effect of each term, and the residuals.
void draw_terms(const Model& model, const Formula& formula, Table& table, double level, const std::string& path);

}  // namespace fit_csv
