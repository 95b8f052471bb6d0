// How the cells of a column of the file become a column of a table.
#pragma once

#include <bayeslin/formula/table.hpp>
#include <memory>
#include <sstream>
#include <string>
#include <unordered_map>
#include <vector>

#include "../support/csv.hpp"

namespace fit_csv {

namespace bl = bayeslin;
using Eigen::Index;

/// The number of rows that are summed or predicted at a time.
inline constexpr Index block_rows = 4096;

/// Reads one column from each row of a file.
class CellReader {
 public:
  /// @param fitted whether `use` is of a fit, and so has the kind. Else the first cell that is not missing tells that.
  CellReader(bl::ColumnUse use, support::CsvReader& file, bool fitted);

  /// Its value in the current row, which is NaN if that is missing. A text is its place among those so far.
  double read() { return is_plain_ ? file_->number(place_) : read_other(); }

  /// Settles what the labels so far are. It notes the kind of the column, unless that is of a fit.
  void finish();
  /// The column of these values from `read`, once that is finished.
  [[nodiscard]] bl::Table::Column column(std::vector<double> values) const;
  /// Starts again with no labels.
  void forget();

 private:
  using Kind = bl::Table::Kind;

  [[nodiscard]] bool has_labels() const;
  double read_other();
  void learn_kind(std::string_view text);
  double days(std::string_view text, Kind kind);
  double label(std::string_view text);
  void check_text(std::string_view text) const;
  void take_labels_as_numbers();

  bl::ColumnUse use_;
  support::CsvReader* file_;
  std::size_t place_;
  bool fitted_;
  bool knows_kind_;
  bool is_plain_ = false;  // Whether it is known to hold numbers.
  std::unordered_map<std::string, double> places_;
  std::shared_ptr<std::vector<std::string>> labels_ = std::make_shared<std::vector<std::string>>();
  std::vector<double> numbers_;  // Those of the labels, if they are taken as numbers.
  bool has_quotes_ = false;
  bool has_quoted_na_ = false;
  double na_place_ = NAN;
  std::string first_cell_;  // The one that told the kind.
  std::size_t first_line_ = 0;
  std::istringstream stream_;
};

}  // namespace fit_csv
