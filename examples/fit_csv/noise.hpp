// The noise that the --noise flags choose.
#pragma once

#include <bayeslin/inference/finding.hpp>
#include <bayeslin/regression/regression.hpp>
#include <string>
#include <vector>

#include "design.hpp"

namespace fit_csv {

class Noise {
 public:
  /// Appends the columns that the flags read to the inputs. A slope's is an input of the formula, if that has it.
  Noise(std::vector<NoiseFlag> flags, const support::CsvReader& file, Columns& columns);

  [[nodiscard]] bool is_white() const { return flags_.empty(); }
  [[nodiscard]] bl::Regression<Basis> added_to(bl::Regression<Basis> model, const Columns& columns) const;
  /// Notes a series whose rows look like those of several.
  void check_times(const Eigen::MatrixXd& x) const;
  /// What to do about a finding, in terms of flags.
  [[nodiscard]] std::string advice_on(const bl::Finding& found, const Columns& columns) const;

 private:
  std::vector<NoiseFlag> flags_;
  std::vector<std::vector<Index>> places_;  // Among the inputs, of the columns of each flag.
};

}  // namespace fit_csv
