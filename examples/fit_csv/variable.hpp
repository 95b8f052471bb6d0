// A column of the file as a model uses it, and how its cells become numbers.
#pragma once

#include <sstream>
#include <string>
#include <unordered_map>
#include <vector>

#include "../support/csv.hpp"

namespace fit_csv {

enum class Kind {
  unknown,  ///< The first cell that is not missing will tell.
  number,
  boolean,  ///< FALSE is 0 and TRUE is 1.
  date,     ///< Days since 1970-01-01, in UTC.
  time,     ///< A time of day, in days.
  text,     ///< The place of a level among the levels.
  factor,   ///< The same, but numbers and whatever looks like one may be levels too.
  group     ///< The same, with any number of levels. One that the fit never saw is -1.
};

/// The most levels of a column that gets a coefficient for each.
inline constexpr std::size_t most_levels = 1000;

struct Variable {
  std::string column;
  Kind kind = Kind::unknown;
  bool logged = false;
  std::vector<std::string> levels = {};  ///< In the order in which they first appear.

  [[nodiscard]] std::string label() const { return logged ? "log(" + column + ")" : column; }
  [[nodiscard]] bool has_levels() const { return kind == Kind::boolean || kind >= Kind::text; }
};

/// What a model relates. Column k of its x is `inputs[k]`.
struct Columns {
  Variable target;
  std::vector<Variable> inputs;
  std::string weights;  ///< Empty if the rows have none.

  /// The columns of x. With no inputs it has one, of zeros.
  [[nodiscard]] Eigen::Index width() const {
    return std::max<Eigen::Index>(static_cast<Eigen::Index>(inputs.size()), 1);
  }

  [[nodiscard]] std::vector<std::string> labels() const {
    std::vector<std::string> names;
    for (const Variable& input : inputs) names.push_back(input.label());
    return names;
  }
};

/// Reads one variable from each row of a file.
class CellReader {
 public:
  enum class Role { target, input, input_of_a_fitted_model };

  CellReader(Variable variable, const support::CsvReader& file, Role role);

  /// Its value in the current row, or NaN if that is missing.
  double read() {
    if (variable_.kind != Kind::number || variable_.logged) return read_other();
    return file_->number(place_);
  }

  /// The current row is fitted, so its level counts, if that is new.
  void keep() {
    if (is_new_) add_level();
  }

  [[nodiscard]] const Variable& variable() const { return variable_; }
  [[nodiscard]] std::size_t place() const { return place_; }

 private:
  double read_other();
  void learn_kind(std::string_view text);
  double days(std::string_view text, Kind kind);
  double level(std::string_view text);
  void check_text(std::string_view text) const;
  void add_level();

  Variable variable_;
  const support::CsvReader* file_;
  std::size_t place_;
  Role role_;
  std::unordered_map<std::string, double> places_;
  std::string name_;                                        // The level of the current row.
  std::unordered_map<std::string, std::string> spellings_;  // The first cell that gave each level that is a number.
  std::size_t merged_ = 0;                                  // The cells that spelled one otherwise.
  std::size_t unseen_ = 0;                                  // Those of a level that was not fitted.
  bool is_new_ = false;
  std::string first_cell_;  // The one that told the kind.
  std::size_t first_line_ = 0;
  std::istringstream stream_;
};

/// Refuses the current row of `file` if `weight`, from column `j`, is negative.
inline void check_weight(const support::CsvReader& file, std::size_t j, double weight) {
  if (weight < 0) file.refuse(j, "is negative, which --weights cannot be");
}

}  // namespace fit_csv
