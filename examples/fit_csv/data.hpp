// The one pass over the file, and all that is kept of it.
#pragma once

#include <bayeslin/basis/bspline.hpp>
#include <bayeslin/basis/concat.hpp>
#include <bayeslin/basis/fourier.hpp>
#include <bayeslin/basis/multivariate_polynomial.hpp>
#include <bayeslin/statistics/statistics.hpp>
#include <string>
#include <variant>
#include <vector>

#include "options.hpp"

namespace fit_csv {

namespace bl = bayeslin;
using Eigen::Index;

using Powers = bl::MultivariatePolynomial<double>;  ///< Of degree 1, it is the intercept and the inputs.
using Seasonal = bl::Concat<Powers, bl::Fourier<double>>;
using Spline = bl::BSpline<double>;
using AnyBasis = std::variant<Powers, Seasonal, Spline>;

/// The number of rows that are summed or predicted at a time.
inline constexpr Index block_rows = 4096;

/// The names of the columns that a model relates.
struct Columns {
  std::string target;
  std::vector<std::string> inputs;
  std::string weights;  ///< Empty if the rows have none.
};

/// A bounded, uniform sample of the first input and the target, and the range of that input.
struct Sample {
  std::vector<double> x;
  std::vector<double> y;
  double least = HUGE_VAL;
  double greatest = -HUGE_VAL;
  bool partial = false;  ///< Whether some rows are not in it.
};

struct Data {
  Columns columns;
  AnyBasis basis;
  bl::Statistics<double> sums;
  Eigen::VectorXd input_sds;  ///< 0 for an input that is constant, or varies only by rounding.
  Sample sample;
};

/// Reads `options.file`, and says on standard error how many rows it left out.
Data read_data(const Options& options);

/// Refuses the current row of `file` if `x`, from column `j`, is outside the knots of a spline.
inline void check_domain(const Knots& knots, const support::CsvReader& file, std::size_t j, double x) {
  if (x < knots.from || x > knots.to) file.refuse(j, "is outside the spline's range; fit with a wider --spline");
}

/// Refuses the current row of `file` if `weight`, from column `j`, is negative.
inline void check_weight(const support::CsvReader& file, std::size_t j, double weight) {
  if (weight < 0) file.refuse(j, "is negative, which --weights cannot be");
}

}  // namespace fit_csv
