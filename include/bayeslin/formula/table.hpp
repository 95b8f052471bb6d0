/// @file
/// Columns of numbers and of text, by name.
#pragma once

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <limits>
#include <memory>
#include <string>
#include <type_traits>
#include <unordered_map>
#include <utility>
#include <vector>

#include "bayeslin/detail/core/as_matrix.hpp"
#include "bayeslin/detail/core/reals.hpp"

namespace bayeslin {

/// The data of a `Formula`. A NaN or an empty text is a missing value. Copies share their columns, which never change.
class Table {
 public:
  /// What the cells of a column are.
  enum class Kind {
    number,   ///< Numbers.
    boolean,  ///< 0 and 1. As a term they are the levels FALSE and TRUE.
    date,     ///< Days since 1970-01-01. To a formula they are numbers; a saved fit remembers the kind.
    time,     ///< Days since midnight, likewise.
    text,     ///< Places among the `levels`.
  };

  /// A column as it is held.
  struct Column {
    std::string name;                                          ///< Any text but the empty one.
    Kind kind = Kind::number;                                  ///< What the values are.
    std::vector<double> values{};                              ///< One for each row.
    std::shared_ptr<const std::vector<std::string>> levels{};  ///< The texts, for that kind.
  };

  /// Adds a column of numbers: an Eigen vector or a standard container.
  /// @throws std::invalid_argument if the name is taken, or the other columns have another length.
  template <class Values, detail::IfData<Values> = 0>
  Table& add(std::string name, const Values& numbers) {
    const auto& given = detail::as_matrix(numbers);
    return add({std::move(name), Kind::number,
                detail::to_vector(detail::entries_of<double>("Table::add", "the column", given, given.size()))});
  }

  /// The same from numbers in braces.
  Table& add(std::string name, std::initializer_list<double> numbers) {
    return add({std::move(name), Kind::number, numbers});
  }

  /// Adds a column of booleans.
  Table& add(std::string name, const std::vector<bool>& truths) {
    return add({std::move(name), Kind::boolean, std::vector<double>(truths.begin(), truths.end())});
  }

  /// Adds a column of text.
  template <class Text, std::enable_if_t<std::is_constructible_v<std::string, const Text&>, int> = 0>
  Table& add(std::string name, const std::vector<Text>& texts) {
    Column column{std::move(name), Kind::text};
    const auto levels = std::make_shared<std::vector<std::string>>();
    std::unordered_map<std::string, double> places{{"", std::numeric_limits<double>::quiet_NaN()}};
    for (const Text& text : texts) {
      const auto [place, is_new] = places.try_emplace(std::string(text), static_cast<double>(levels->size()));
      if (is_new) levels->push_back(place->first);
      column.values.push_back(place->second);
    }
    column.levels = levels;
    return add(std::move(column));
  }

  /// The same from texts in braces.
  Table& add(std::string name, std::initializer_list<const char*> texts) {
    return add(std::move(name), std::vector(texts));
  }

  /// Adds a column of any kind.
  /// @throws std::domain_error if a value is none of its kind.
  Table& add(Column column) {
    const char* where = "Table::add";
    const auto count = static_cast<Index>(column.values.size());
    if (column.name.empty()) detail::refuse_shape(where, {"a column needs a name"});
    if (places_.count(column.name) > 0) detail::refuse_shape(where, {"there is a column '", column.name, "' already"});
    if (has_rows_ && count != rows_)
      detail::refuse_shape(where, {"'", column.name, "' has ", count, " rows, but the table has ", rows_});
    const std::size_t choices = column.kind == Kind::boolean ? 2 : column.levels ? column.levels->size() : 0;
    for (Index i = 0; i < count && (column.kind == Kind::boolean || column.kind == Kind::text); ++i) {
      const double value = column.values.data()[i];
      if (!detail::is_nan(value) && (value < 0 || value >= static_cast<double>(choices) || value != std::floor(value)))
        detail::refuse_value(where, {"row ", detail::Place{i}, " of '", column.name, "' is ", value,
                                     ", which is none of its ", choices, " levels"});
    }
    places_.emplace(column.name, columns_.size());
    columns_.push_back(std::make_shared<const Column>(std::move(column)));
    rows_ = count;
    has_rows_ = true;
    return *this;
  }

  /// Says on which line of a file each row stands, so that messages name that in place of the row.
  Table& with_lines(const std::vector<Index>& lines) {
    if (has_rows_ && static_cast<Index>(lines.size()) != rows_)
      detail::refuse_shape("Table::with_lines",
                           {"there are ", lines.size(), " lines, but the table has ", rows_, " rows"});
    lines_ = lines;
    rows_ = lines_.size();
    has_rows_ = true;
    return *this;
  }

  /// The number of rows.
  [[nodiscard]] Index rows() const { return rows_; }

  /// The names of the columns, in order.
  [[nodiscard]] std::vector<std::string> names() const {
    std::vector<std::string> all;
    for (const auto& column : columns_) all.push_back(column->name);
    return all;
  }

  /// Whether there is a column of just this name.
  [[nodiscard]] bool has(const std::string& name) const { return places_.count(name) > 0; }

  /// The column of this name.
  /// @throws std::invalid_argument if there is none.
  [[nodiscard]] const Column& column(const std::string& name) const {
    if (!has(name)) detail::refuse_shape("Table", {"there is no column '", name, "'"});
    return *columns_[places_.at(name)];
  }

  /// "row 3", or "line 5".
  [[nodiscard]] std::string place_of(Index row) const {
    return row >= 0 && row < lines_.size() ? detail::join({"line ", lines_[row]}) : detail::join({"row ", row});
  }

  /// The rows for which `keep` is true.
  [[nodiscard]] Table rows_where(const std::vector<bool>& keep) const {
    if (static_cast<Index>(keep.size()) != rows_)
      detail::refuse_shape("Table::rows_where",
                           {"keep has size ", keep.size(), ", but the table has ", rows_, " rows"});
    const auto kept = [&](const auto& all) {
      std::vector<typename std::decay_t<decltype(all)>::value_type> some;
      for (std::size_t i = 0; i < keep.size(); ++i) {
        if (keep[i]) some.push_back(all.data()[i]);
      }
      return some;
    };
    Table result;
    for (const auto& column : columns_) result.add({column->name, column->kind, kept(column->values), column->levels});
    if (!lines_.empty()) result.with_lines(kept(lines_));
    return result;
  }

 private:
  detail::List<std::shared_ptr<const Column>> columns_;
  std::unordered_map<std::string, Index> places_;
  detail::List<Index> lines_;
  Index rows_ = 0;
  bool has_rows_ = false;
};

/// What a formula does with a column, for a program that reads files.
struct ColumnUse {
  /// A column with several roles has the first of them after `target`.
  enum class Role {
    target,    ///< Only a fit reads it, as for the target.
    input,     ///< Its numbers are used, or its texts are levels.
    levels,    ///< Its values are levels, even if they are numbers.
    groups,    ///< The same, and there may be any number of them.
    optional,  ///< It holds weights or uncertainties, which a prediction can do without.
  };

  std::string name;                        ///< As the table spells it.
  Role role;                               ///< What is done with it.
  Table::Kind kind = Table::Kind::number;  ///< What it held when it was fitted.
};

}  // namespace bayeslin
