// A model in R's notation, as a list of terms.
#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "variable.hpp"

namespace fit_csv {

/// A function of one input.
struct Factor {
  enum class Shape { plain, polynomial, spline, season };

  std::size_t input;
  Shape shape = Shape::plain;
  int count = 0;  ///< A degree, or the number of functions or harmonics. A spline's is 0 unless it was given.
  double period = 0;
};

/// A product of factors, by their places in the formula's list, which rise.
using Term = std::vector<std::size_t>;

struct Formula {
  Variable target;
  std::vector<Variable> inputs;
  std::vector<Factor> factors;
  std::vector<Term> terms;  ///< Main effects first, then pairs, and so on.
  bool intercept = true;
};

/// A mistake in a formula. The message points at it.
struct FormulaError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The columns that a formula may name.
struct Vocabulary {
  std::function<std::string(const std::string& name)> find;  ///< A column's name as the file spells it.
  std::function<std::vector<std::string>(const std::string& target)> others;  ///< What `.` stands for.
};

Formula parse_formula(const std::string& text, const Vocabulary& columns);

}  // namespace fit_csv
