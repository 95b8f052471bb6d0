// The formula that the flags stand for.
#pragma once

#include <bayeslin/formula/table.hpp>
#include <string>
#include <vector>

#include "options.hpp"

namespace fit_csv {

/// The columns that the header must hold.
std::vector<std::string> asked_columns(const Options& options);

/// With each input of --target as a plain term. It reads the same columns as `formula_of` does.
std::string plain_formula_of(const Options& options, const support::CsvReader& file);

/// @param inputs what the plain formula has for terms; and `table`, some rows of them.
std::string formula_of(const Options& options, const support::CsvReader& file, const std::vector<std::string>& inputs,
                       const bayeslin::Table& table);

}  // namespace fit_csv
