// What the library finds and refuses, in terms of flags.
#pragma once

#include <bayeslin/formula.hpp>
#include <string>
#include <vector>

#include "options.hpp"

namespace fit_csv {

/// What is amiss with `fit`, whose rows are `rows`. Each warning says `where` it was found.
std::vector<std::string> warnings_of(const bayeslin::FormulaFit& fit, const bayeslin::Table& rows,
                                     const std::string& where);

/// Where another model would serve better.
std::vector<std::string> advice_on_the_model(const bayeslin::FormulaFit& fit, const Options& options);

/// Whether the formula is at fault, and not the data.
bool is_a_mistake(const bayeslin::Refusal& refusal);

/// Its cause, and what to do.
std::string message_of(const bayeslin::Refusal& refusal, const Options& options);

}  // namespace fit_csv
