#include "predict.hpp"

#include <optional>
#include <set>

#include "cells.hpp"
#include "progress.hpp"

namespace fit_csv {
namespace {

using Role = bl::ColumnUse::Role;

/// How the results are written.
struct Style {
  char separator;
  bool decimal_comma;
};

void append_quoted(std::string& line, std::string_view text) {
  const std::size_t start = line.size();
  const std::size_t room = 2 * text.size() + 2;
  line.resize(start + room);
  line.resize(start + csv_write(line.data() + start, room, text.data(), text.size()));
}

/// Text is quoted. If a spreadsheet would run it as a formula, it gets an apostrophe first.
void append_cell(std::string& line, std::string_view cell, const Style& format) {
  if (cell.empty() && format.separator != ' ') return;
  if (std::isnan(support::parse_number(cell, format.decimal_comma))) {
    append_quoted(line, (!cell.empty() && std::strchr("=+-@\r\n", cell[0]) != nullptr ? "'" : "") + std::string(cell));
  } else if (cell.find(format.separator) != cell.npos) {
    append_quoted(line, cell);
  } else {
    line += cell;
  }
}

void append_number(std::string& line, double value, const Style& format) {
  std::string digits = std::isfinite(value) ? support::digits_of(value) : "";
  if (format.decimal_comma) std::replace(digits.begin(), digits.end(), '.', ',');
  append_cell(line, digits, format);
}

std::string header_line(const bl::FormulaFit& fit, const support::CsvReader& file, const Style& format) {
  std::vector<std::string> names = file.header();
  for (const char* suffix : {"_predicted", "_lower", "_upper"}) {
    const std::string name = fit.target_name() + suffix;
    if (std::count(names.begin(), names.end(), name) > 0) {
      file.refuse_header("there is already a column " + support::cited(name) +
                         ", which --predict would add; rename it");
    }
    names.push_back(name);
  }
  std::string line;
  for (const std::string& name : names) {
    append_cell(line, name, format);
    line += format.separator;
  }
  line.back() = '\n';
  return line;
}

/// Those of the columns that a prediction reads.
std::vector<CellReader> readers_of(const bl::FormulaFit& fit, support::CsvReader& file) {
  std::vector<std::string> needed;
  for (const bl::ColumnUse& use : fit.columns()) {
    if (use.role != Role::target && use.role != Role::optional) needed.push_back(use.name);
  }
  file.read_header(needed);
  std::vector<CellReader> readers;
  std::set<std::size_t> places;
  for (const bl::ColumnUse& use : fit.columns()) {
    const bool is_absent = use.role == Role::optional && !file.has_column(use.name);
    if (is_absent)
      note(file.name() + " has no column " + support::cited(use.name) +
           ", so the intervals are for a weight of 1, and have no known noise");
    if (use.role == Role::target || is_absent) continue;
    if (!places.insert(file.column(use.name)).second)
      file.refuse_header("two inputs of the model match the column " +
                         support::cited(file.header()[file.column(use.name)]));
    readers.emplace_back(use, file, true);
  }
  return readers;
}

/// The next rows of a file, as text and as a table.
struct Rows {
  std::vector<std::string> cells;  // Of each row, end to end, each with a zero byte after it.
  bl::Table table;

  Rows(support::CsvReader& file, std::vector<CellReader>& readers) {
    constexpr std::size_t most_bytes = 1 << 22;  // A block of long rows ends early.
    std::vector<std::vector<double>> values(readers.size());
    std::vector<Index> lines;
    for (std::size_t bytes = 0; cells.size() < block_rows && bytes < most_bytes && file.next();
         bytes += cells.back().size()) {
      std::string& row = cells.emplace_back();
      for (std::size_t j = 0; j < file.header().size(); ++j) (row += file.cell(j)) += '\0';
      for (std::size_t k = 0; k < readers.size(); ++k) values[k].push_back(readers[k].read());
      lines.push_back(static_cast<Index>(file.line()));
    }
    table.with_lines(lines);
    for (std::size_t k = 0; k < readers.size(); ++k) {
      readers[k].finish();
      table.add(readers[k].column(std::move(values[k])));
      readers[k].forget();
    }
  }
};

struct Counts {
  std::size_t rows = 0;
  std::size_t unpredicted = 0;
  std::size_t unbounded = 0;
};

void write_block(const bl::FormulaFit& fit, const Rows& rows, double level, const Style& format, Counts& counts,
                 std::ostream& out) {
  const std::vector<bool> known = fit.can_predict(rows.table);
  const bl::Table complete = rows.table.rows_where(known);
  if (complete.rows() < rows.table.rows() && counts.unpredicted == 0) note(fit.why_unpredictable(rows.table));
  const bl::Prediction<double> forecast = complete.rows() > 0 ? fit.predict(complete) : bl::Prediction<double>();
  const auto [lower, upper] = forecast.interval(level);
  std::string line;
  Index i = 0;
  for (std::size_t r = 0; r < known.size(); ++r) {
    line.clear();
    const std::string& row = rows.cells[r];
    for (std::size_t at = 0; at < row.size(); at = row.find('\0', at) + 1) {
      append_cell(line, row.c_str() + at, format);
      line += format.separator;
    }
    const bool bounded = known[r] && std::isfinite(upper[i]);
    for (const Eigen::VectorXd* values : {&forecast.mean(), &lower, &upper}) {
      append_number(
          line, known[r] && (bounded || values == &forecast.mean()) ? fit.in_units_of_the_column((*values)[i]) : NAN,
          format);
      line += format.separator;
    }
    line.back() = '\n';
    out << line;
    ++counts.rows;
    if (known[r] && !bounded) ++counts.unbounded;
    known[r] ? static_cast<void>(++i) : static_cast<void>(++counts.unpredicted);
  }
}

}  // namespace

void write_predictions(const bl::FormulaFit& fit, support::CsvReader& file, double level, std::ostream& out) {
  std::vector<CellReader> readers = readers_of(fit, file);
  std::optional<Style> format;  // The first rows tell whether it has decimal commas.
  Counts counts;
  for (Progress progress; out; progress.show(file, counts.rows)) {
    const Rows rows(file, readers);
    if (!format) out << header_line(fit, file, format.emplace(Style{file.separator(), file.has_decimal_commas()}));
    if (rows.cells.empty()) break;
    write_block(fit, rows, level, *format, counts, out);
  }
  const std::string of_all = " of " + std::to_string(counts.rows) + " rows have no ";
  if (counts.unpredicted > 0) note(std::to_string(counts.unpredicted) + of_all + "prediction");
  if (counts.unbounded > 0)
    note(std::to_string(counts.unbounded) + of_all +
         "interval, for a weight of 0, or a weight or an uncertainty that is empty or NA");
}

}  // namespace fit_csv
