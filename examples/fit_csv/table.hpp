// The rows of the file that can be fitted, as numbers.
#pragma once

#include <Eigen/Core>
#include <cstdio>
#include <functional>
#include <memory>
#include <set>
#include <vector>

#include "options.hpp"
#include "progress.hpp"
#include "variable.hpp"

namespace fit_csv {

using Eigen::Index;

/// The number of rows that are summed or predicted at a time.
inline constexpr Index block_rows = 4096;

struct Rows {
  Eigen::MatrixXd x;
  Eigen::VectorXd y;
  Eigen::VectorXd weights;
  Eigen::VectorXd lines;  ///< Where each is in the file.

  void resize(Index rows, Index inputs) {
    x.conservativeResize(rows, inputs);
    for (Eigen::VectorXd* column : {&y, &weights, &lines}) column->conservativeResize(rows);
  }
};

/// The range and the spread of an input.
class Extent {
 public:
  void add(const Eigen::Ref<const Eigen::VectorXd>& x);
  /// 0 if it is constant, or varies only by rounding.
  [[nodiscard]] double sd() const;

  double first = 0;
  double least = HUGE_VAL;
  double greatest = -HUGE_VAL;
  std::set<double> some_values;  ///< Up to 3 distinct ones.

 private:
  // About the first value, so that a far offset cancels nothing.
  double count_ = 0;
  double sum_ = 0;
  double squares_ = 0;
};

/// Parses the file once, and says on standard error what it left out. Memory does not grow with the rows.
class Table {
 public:
  /// Reads the first block, which tells the kind of each column. `unnamed` are columns that must be empty.
  Table(support::CsvReader& file, const Columns& columns, const Options& options, std::vector<std::size_t> unnamed);

  /// Reads the rest into a temporary file, so that the levels and extents are whole, and rows can be read again.
  void store();

  /// Unless the rows are stored, this can be called once.
  void for_each_block(const std::function<void(const Rows&)>& use);

  /// The rows, or if there are more than `most`, runs of neighbours from all through the file.
  Rows sample(Index most);

  /// These three are of the rows that have been read.
  [[nodiscard]] Columns columns() const;
  [[nodiscard]] const Extent& extent(std::size_t input) const { return extents_[input]; }
  [[nodiscard]] Index count() const { return count_; }

 private:
  bool read_block();
  bool read_row(Index i);
  void report() const;

  support::CsvReader& file_;
  const Options& options_;
  std::vector<CellReader> cells_;  // The inputs, the target, and the weights if there are any.
  std::size_t inputs_;
  std::vector<std::size_t> unnamed_;
  std::vector<Extent> extents_;
  Rows block_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> store_{nullptr, [](std::FILE* file) { return std::fclose(file); }};
  Progress progress_;

  Index count_ = 0;
  std::size_t incomplete_ = 0;
  std::size_t weightless_ = 0;
  std::vector<std::size_t> gaps_;  // For each of `cells_`.
};

}  // namespace fit_csv
