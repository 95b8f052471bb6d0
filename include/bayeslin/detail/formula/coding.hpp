// How the columns of a table become the x, y and weights of a fit.
#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>

#include "bayeslin/detail/formula/arithmetic.hpp"

namespace bayeslin::detail::formula {

/// The place of `name` among `names`, or else of the only one that is `alike`; or -1.
template <class Alike>
Index place_among(const std::vector<std::string>& names, const std::string& name, const Alike& alike) {
  auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end() && std::count_if(names.begin(), names.end(), alike) == 1)
    found = std::find_if(names.begin(), names.end(), alike);
  return found != names.end() ? found - names.begin() : -1;
}

inline char lower_case(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

/// The same for a column. The case of A to Z counts only between names that differ in nothing else.
inline Index place_among(const std::vector<std::string>& names, const std::string& name) {
  return place_among(names, name, [&](const std::string& other) {
    return std::equal(name.begin(), name.end(), other.begin(), other.end(),
                      [](char a, char b) { return lower_case(a) == lower_case(b); });
  });
}

inline std::string no_column(const std::vector<std::string>& names, const std::string& name) {
  std::string text = "there is no column " + cited(name) + " among";
  for (std::size_t j = 0; j < names.size() && j <= 20; ++j) text += " " + (j < 20 ? cited(names[j]) : "...");
  return text;
}

/// Null if there is none.
inline const Table::Column* find_column(const Table& table, const std::string& name) {
  if (table.has(name)) return &table.column(name);
  const std::vector<std::string> names = table.names();
  const Index place = place_among(names, name);
  return place >= 0 ? &table.column(names.data()[place]) : nullptr;
}

inline const Table::Column& column_of(Where where, const Table& table, const std::string& name) {
  const Table::Column* column = find_column(table, name);
  if (column == nullptr) refuse_shape(where, {no_column(table.names(), name)});
  return *column;
}

inline std::string text_of(const Table::Column& column, double value) {
  if (column.kind == Table::Kind::text) return (*column.levels)[static_cast<std::size_t>(value)];
  return column.kind != Table::Kind::boolean ? digits_of(value) : value > 0 ? "TRUE" : "FALSE";
}

/// The names of the levels of a category or a grouping, which stand for 0, 1, 2 and so on.
class LevelNames {
 public:
  [[nodiscard]] const List<std::string>& names() const { return names_; }

  /// The level may be that of a damaged file.
  [[nodiscard]] const std::string& name_of(double level) const {
    if (!(level >= 0 && level < static_cast<double>(names_.size())))
      refuse_value("FormulaFit", {"level ", level, " has no name"});
    return names_[static_cast<Index>(level)];
  }

  /// @param is_number whether 1.0 is the same level as 1.
  Index add(const std::string& name, bool is_number) {
    const std::optional<double> value = !is_number        ? std::nullopt
                                        : name == "TRUE"  ? 1
                                        : name == "FALSE" ? 0
                                                          : number_in(name);
    if (value) by_value_.emplace(*value, names_.size());
    by_name_.emplace(name, names_.size());
    names_.push_back(name);
    return names_.size() - 1;
  }

  /// -1 if it is none of them.
  [[nodiscard]] Index find(const std::string& name) const {
    if (const auto found = by_name_.find(name); found != by_name_.end()) return found->second;
    const std::optional<double> value = by_value_.empty() ? std::nullopt : number_in(name);
    return value && by_value_.count(*value) > 0 ? by_value_.at(*value) : -1;
  }

  void put_first(Index level, bool are_numbers) {
    List<std::string> order = names_;
    std::rotate(order.begin(), order.begin() + level, order.begin() + level + 1);
    *this = {};
    for (const std::string& name : order) add(name, are_numbers);
  }

 private:
  List<std::string> names_;
  std::unordered_map<std::string, Index> by_name_;
  std::map<double, Index> by_value_;
};

/// Something that each row has: a column, or arithmetic on columns.
struct Quantity {
  enum class Use {
    number,
    levels,
    groups,  // Levels of which there may be any number, and new ones in a prediction.
    either,  // Levels if the column turns out to hold text or booleans.
  };

  Node expression;
  Use use = Use::number;
  LevelNames levels{};
  std::string reference{};             // The level that is to be first.
  double least = -infinity<double>();  // Beyond these, its spline has no knots.
  double most = infinity<double>();

  [[nodiscard]] std::string label() const { return spelled(expression); }
  [[nodiscard]] bool has_levels() const { return use == Use::levels || use == Use::groups; }
};

inline Eigen::Map<const Vector<double>> as_vector(const List<double>& values) { return {values.data(), values.size()}; }

/// A table as numbers. A row that is not `used` has the weight 0 and is 0 in all else.
struct Coded {
  Matrix<double> x;
  List<double> y{};  // Less the offsets.
  List<double> weights{};
  List<double> offsets{};
  List<double> known{};                // The standard uncertainty of each y; empty if there are none.
  List<List<double>> uncertainties{};  // Those of the inputs that have any.
  List<char> used{};
  std::string first_gap{};  // Why the first row that cannot be predicted is not used.

  /// What is known of the noise of a new row. It is infinite if the weight is 0, or that or the uncertainty is missing.
  [[nodiscard]] double known_variance(Index i) const {
    const double u = known.empty() ? 0 : known[i];
    return weights[i] > 0 && u >= 0 ? u * u / weights[i] : infinity<double>();
  }
};

class Coding {
 public:
  static constexpr Index most_levels = 1000;

  std::vector<ColumnUse> columns;
  Quantity target;
  List<Quantity> inputs;  // The columns of x.
  List<Quantity> offsets;
  std::optional<Quantity> weights;
  std::optional<Quantity> known;
  List<Quantity> uncertainties;

  /// With no inputs, x has one column of zeros.
  [[nodiscard]] Index width() const { return std::max<Index>(inputs.size(), 1); }

  [[nodiscard]] std::vector<std::string> labels() const {
    std::vector<std::string> all;
    for (const Quantity& input : inputs) all.push_back(input.label());
    return all;
  }

  /// The rows that can be fitted, or predicted.
  [[nodiscard]] Coded code(Where where, const Table& table, bool to_fit) const {
    Coded coded = without_levels(where, table, to_fit);
    for (Index k = 0; k < inputs.size(); ++k) {
      if (!inputs[k].has_levels()) continue;
      double strangers = 0;
      code_levels(where, table, k, coded, [&](const std::string& name, Index /*row*/) {
        const Index level = inputs[k].levels.find(name);
        return level >= 0 ? static_cast<double>(level) : --strangers;
      });
      for (Index i = 0; inputs[k].use == Quantity::Use::levels && i < table.rows(); ++i) {
        if (coded.x(i, k) >= 0) continue;
        const Table::Column& column = column_of(where, table, inputs[k].expression.word);
        leave_out(coded, i,
                  table.place_of(i) + ": " + cited(text_of(column, column.values.data()[i])) +
                      " is a level that the fit never saw in " + cited(column.name));
      }
    }
    return coded;
  }

  /// The same for a table that is to be fitted, whose kinds and levels are learned on the way.
  Coded learn(Where where, const Table& table) {
    for (ColumnUse& use : columns) use.kind = column_of(where, table, use.name).kind;
    for (Quantity& input : inputs) {
      if (input.use != Quantity::Use::either) continue;
      const Table::Kind kind = column_of(where, table, input.expression.word).kind;
      input.use =
          kind == Table::Kind::text || kind == Table::Kind::boolean ? Quantity::Use::levels : Quantity::Use::number;
    }
    Coded coded = without_levels(where, table, true);
    for (Index k = 0; k < inputs.size(); ++k) {
      Quantity& input = inputs[k];
      if (!input.has_levels()) continue;
      code_levels(where, table, k, coded, [&](const std::string& name, Index row) {
        Index level = input.levels.find(name);
        if (level < 0) level = input.levels.add(name, kind_of(input) != Table::Kind::text);
        if (level == most_levels && input.use == Quantity::Use::levels)
          refuse_value(where, {table.place_of(row), ": ", cited(input.label()), " has more than ", most_levels,
                               " levels; leave it out, or write (1 | ", quoted_name(input.label()), ")"});
        return static_cast<double>(level);
      });
    }
    return coded;
  }

  /// That of the column of a quantity that has levels.
  [[nodiscard]] const ColumnUse& use_of(const Quantity& input) const {
    return *std::find_if(columns.begin(), columns.end(),
                         [&](const ColumnUse& use) { return use.name == input.expression.word; });
  }
  [[nodiscard]] Table::Kind kind_of(const Quantity& input) const { return use_of(input).kind; }

  static void leave_out(Coded& coded, Index row, const std::string& why) {
    if (coded.first_gap.empty()) coded.first_gap = why;
    coded.used[row] = 0;
    coded.weights[row] = 0;
    coded.x.row(row).setZero();
  }

 private:
  /// It is refused if it is not finite in a row that is used, unless it `may_be_missing` and is.
  static List<double> numbers(Where where, const Table& table, const Quantity& quantity, const List<char>& used,
                              bool may_be_missing = false) {
    List<double> values = values_of(quantity.expression, table.rows(), [&](const std::string& name) {
      const Table::Column& column = column_of(where, table, name);
      if (column.kind == Table::Kind::text)
        refuse_value(where, {cited(name), " holds text, but must hold numbers where the formula has it"});
      return column.values;
    });
    for (Index i = 0; i < values.size(); ++i) {
      if (used[i] == 0) values[i] = 0;
      if (used[i] == 0 || (is_finite(values[i]) && values[i] >= quantity.least && values[i] <= quantity.most)) continue;
      std::string cells;
      bool missing = false;
      for_each_name(quantity.expression, [&](const Node& name) {
        const double value = column_of(where, table, name.word).values.data()[i];
        missing = missing || is_nan(value);
        if (cells.size() < 200) cells += join({cells.empty() ? "" : " and ", cited(name.word), " is ", value});
      });
      if (missing && may_be_missing) continue;
      if (is_finite(values[i]))
        refuse_value(where, {table.place_of(i), ": '", values[i], "' is outside the spline's range, ", quantity.least,
                             " to ", quantity.most, "; fit with a wider one"});
      refuse_value(where, {Because::not_finite, table.place_of(i), ": ", quantity.label(),
                           " is not a finite number where ", cells, "; mend that row, or make it missing"});
    }
    return values;
  }

  /// A weight or an uncertainty. For a prediction it is empty if the table lacks it.
  static List<double> sizes(Where where, const Table& table, const std::optional<Quantity>& quantity,
                            const List<char>& used, bool to_fit) {
    bool there = quantity.has_value();
    if (there && !to_fit)
      for_each_name(quantity->expression,
                    [&](const Node& name) { there = there && find_column(table, name.word) != nullptr; });
    List<double> values = there ? numbers(where, table, *quantity, used, true) : List<double>();
    for (Index i = 0; i < values.size(); ++i) {
      if (values[i] < 0)
        refuse_value(where, {table.place_of(i), ", in ", cited(quantity->label()), ": '", values[i],
                             "' is negative, which a weight or an uncertainty cannot be"});
    }
    return values;
  }

  [[nodiscard]] Coded without_levels(Where where, const Table& table, bool to_fit) const {
    const Index rows = table.rows();
    Coded coded{Matrix<double>::Zero(rows, width()), {}, List<double>(rows, 1), List<double>(rows)};
    coded.used = List<char>(rows, 1);
    for (const ColumnUse& use : columns) {
      if (!to_fit && (use.role == ColumnUse::Role::target || use.role == ColumnUse::Role::optional)) continue;
      const std::vector<double>& values = column_of(where, table, use.name).values;
      for (Index i = 0; i < rows; ++i) {
        if (is_nan(values.data()[i]))
          leave_out(coded, i,
                    coded.first_gap.empty() ? table.place_of(i) + ": " + cited(use.name) + " is missing" : "");
      }
    }
    if (List<double> given = sizes(where, table, weights, coded.used, to_fit); !given.empty())
      coded.weights = std::move(given);
    for (Index i = 0; to_fit && i < rows; ++i) coded.used[i] = coded.weights[i] > 0 ? 1 : 0;
    coded.known = sizes(where, table, known, coded.used, to_fit);
    for (Index k = 0; k < inputs.size(); ++k) {
      if (!inputs[k].has_levels())
        std::copy_n(numbers(where, table, inputs[k], coded.used).begin(), rows, coded.x.col(k).begin());
    }
    for (const Quantity& offset : offsets) {
      const List<double> values = numbers(where, table, offset, coded.used);
      for (Index i = 0; i < rows; ++i) coded.offsets[i] += values[i];
    }
    if (!to_fit) return coded;
    for (const Quantity& size : uncertainties)
      coded.uncertainties.push_back(sizes(where, table, size, coded.used, true));
    coded.y = numbers(where, table, target, coded.used);
    for (Index i = 0; i < rows; ++i) {
      coded.y[i] -= coded.offsets[i];
      if (!known || coded.known[i] > 0) continue;
      if (coded.used[i] != 0)
        refuse_value(where,
                     {table.place_of(i), ": the uncertainty ", cited(known->label()), " is 0, but must be positive"});
      coded.known[i] = 1;
    }
    return coded;
  }

  /// Fills column k of x. `level_of(name, row)` is asked once for each value.
  template <class LevelOf>
  void code_levels(Where where, const Table& table, Index k, Coded& coded, const LevelOf& level_of) const {
    const Table::Column& column = column_of(where, table, inputs[k].expression.word);
    std::unordered_map<double, double> levels;
    for (Index i = 0; i < table.rows(); ++i) {
      if (coded.used[i] == 0) continue;
      const auto [level, is_new] = levels.try_emplace(column.values.data()[i]);
      if (is_new) level->second = level_of(text_of(column, level->first), i);
      coded.x(i, k) = level->second;
    }
  }
};

}  // namespace bayeslin::detail::formula
