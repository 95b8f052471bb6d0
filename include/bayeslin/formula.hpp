/// @file
/// Formulas and tables. With interop/json.hpp, in either order, a `FormulaFit` can be saved and loaded.
#pragma once

#include "bayeslin/formula/design.hpp"
#include "bayeslin/formula/fit.hpp"
#include "bayeslin/formula/formula.hpp"
#include "bayeslin/formula/questions.hpp"
#include "bayeslin/formula/table.hpp"

/// @cond
#define BAYESLIN_HAS_FORMULA
#ifdef BAYESLIN_HAS_JSON
#include "bayeslin/detail/json/formula.hpp"
#endif
/// @endcond
