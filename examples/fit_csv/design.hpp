// The features of a model, from its flags or its formula.
#pragma once

#include <bayeslin/basis/any_basis.hpp>

#include "formula.hpp"
#include "table.hpp"

namespace fit_csv {

namespace bl = bayeslin;
using Basis = bl::AnyBasis<double>;

Basis basis_of_flags(const Options& options, const Table& table);
Basis basis_of_formula(const Formula& formula, Table& table);

/// The constant and one input: a line, or a level for each category.
Basis line_or_levels(const Columns& columns, std::size_t input);

}  // namespace fit_csv
