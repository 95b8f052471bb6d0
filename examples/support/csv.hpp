// Reads CSV files a row at a time, with libcsv. What it cannot read it refuses, with the line and the column.
#pragma once

#include <csv.h>

#include <Eigen/Core>
#include <array>
#include <cctype>
#include <deque>
#include <optional>
#include <utility>

#include "cells.hpp"
#include "lines.hpp"

namespace support {

/// How a file is written, so far as the user says. Refusals name the flags by which fit_csv sets these.
struct CsvFormat {
  std::optional<char> separator;  ///< A space stands for any run of spaces.
  bool decimal_comma = false;
  std::optional<std::size_t> skip;  ///< Lines above the header.
};

/// A file with a header, in memory that does not grow with its length.
class CsvReader {
 public:
  /// The path "-" is standard input.
  explicit CsvReader(const std::string& path, CsvFormat format = {}) : lines_(path), format_(format) {
    if (format.decimal_comma) mark_ = ',';
    const std::string_view first = trimmed(lines_.ahead().substr(0, lines_.ahead().find_first_of("\r\n")), "\"");
    if (first.size() == 5 && same_letters(first.substr(0, 4), "sep=")) {
      format_.separator = first[4];
      lines_.next();
    }
    while (lines_.number() < format.skip.value_or(0) && !lines_.next().empty()) continue;
  }

  /// The header is the first line that, split by one of the usual separators, holds these columns; or else the one that
  /// holds most. Words may also stand in a title or a comment, so a line that is split by spaces or begins with #
  /// counts only above a row.
  void read_header(const std::vector<std::string>& wanted) {
    const std::string separators = format_.separator ? std::string(1, *format_.separator) : ",;\t| ";
    std::pair<std::size_t, std::size_t> best;  // The columns that it holds, and its cells.
    std::size_t top = 0;
    for (std::size_t k = 0; k < most_titles && look_at(k) && (best.second == 0 || best.first < wanted.size()); ++k) {
      const bool commented = waiting_[k].text[0] == '#';
      for (const char separator : separators) {
        const std::vector<std::string> cells = split(waiting_[k].text, separator);
        const auto is_there = [&](const std::string& name) { return !matches(cells, name).empty(); };
        const std::pair<std::size_t, std::size_t> found(std::count_if(wanted.begin(), wanted.end(), is_there),
                                                        cells.size());
        const bool is_better = best.second == 0 || found.first > best.first ||
                               (k == top && separator != ' ' && found > best && (best.second == 1 || found.first == 0));
        if (!is_better || ((commented || (separator == ' ' && !format_.separator)) && !is_above_a_row(k, separator)))
          continue;
        best = found;
        top = k;
        separator_ = separator;
      }
      if (format_.skip && best.second > 0) break;
    }
    if (best.second == 0)
      throw std::runtime_error(name() + " has no header" + (format_.skip ? " below the --skip" : ""));
    // One column shows no separator, so a comma in it is a decimal one.
    const bool has_comma =
        format_.decimal_comma || (look_at(top + 1) && is_a_decimal_with_comma(waiting_[top + 1].text));
    if (best.second == 1 && !format_.separator && has_comma) separator_ = ';';
    waiting_.erase(waiting_.begin(), waiting_.begin() + static_cast<std::ptrdiff_t>(top));
    take_header();
  }

  [[nodiscard]] const std::string& name() const { return lines_.name(); }
  [[nodiscard]] char separator() const { return separator_; }
  /// Whether numbers are known to be written as 3,14.
  [[nodiscard]] bool has_decimal_commas() const { return mark_ == ','; }
  [[nodiscard]] const std::vector<std::string>& header() const { return header_; }
  [[nodiscard]] std::size_t bytes_read() const { return lines_.bytes_read(); }
  /// The line on which the current row begins.
  [[nodiscard]] std::size_t line() const { return row_line_; }
  /// How many lines of comment there were below the header.
  [[nodiscard]] std::size_t comments() const { return comments_; }

  /// Whether the first column is where R and pandas write the names of the rows.
  [[nodiscard]] bool has_row_names() const { return header_[0].empty() || header_[0] == "Unnamed: 0"; }

  [[nodiscard]] bool has_column(const std::string& name) const { return !matches(header_, name).empty(); }

  /// The place of a column.
  [[nodiscard]] std::size_t column(const std::string& name) const {
    const std::vector<std::size_t> found = matches(header_, name);
    if (found.size() == 1) return found[0];
    if (!found.empty()) {
      refuse_header("columns " + std::to_string(found[0] + 1) + " and " + std::to_string(found[1] + 1) +
                    " both match " + cited(name) + "; rename one, or choose other inputs");
    }
    std::string names;
    for (std::size_t j = 0; j < header_.size() && j <= 20; ++j) names += " " + (j < 20 ? cited(header_[j]) : "...");
    refuse_header("there is no column " + cited(name) + " among" + names +
                  "; if this line is not the header, check --separator and --skip");
  }

  /// Moves to the next row, which has a cell for each column. It may be `blank()`.
  bool next() {
    while (read_row()) {
      if (ends_.size() == header_.size()) return true;
      if (blank()) continue;
      std::string hint = "; mend the row, or if the header is lower down, --skip the lines above it";
      if (ends_.size() > header_.size() && separator_ == ',') hint += " (a comma within a cell needs quotes)";
      if (ends_.size() > header_.size() && separator_ == ' ')
        hint += " (a space within a cell, as in a date and time, needs quotes)";
      if (header_.size() == 1 && separator_ == ',')
        hint += ". For one column with decimal commas, give --decimal-comma";
      if (ends_.size() == header_.size() + 1) hint += ". If the first cells name the rows, give them a heading";
      refuse("the header has " + std::to_string(header_.size()) + " columns but this row has " +
             std::to_string(ends_.size()) + hint);
    }
    return false;
  }

  /// Without the spaces around it.
  [[nodiscard]] std::string_view cell(std::size_t j) const {
    const std::size_t begin = j == 0 ? 0 : ends_[j - 1];
    return {text_.data() + begin, ends_[j] - begin};
  }

  [[nodiscard]] bool blank() const { return text_.empty(); }

  [[nodiscard]] bool is_quoted(std::size_t j) const { return std::binary_search(quoted_.begin(), quoted_.end(), j); }

  /// NaN if the cell is empty or NA. The first number that has a point or a comma says which the file uses. A comma
  /// that may group thousands says so only between semicolons.
  [[nodiscard]] double number(std::size_t j) {
    const std::string_view text = cell(j);
    if (const std::size_t at = mark_ == 0 ? text.find_first_of(".,") : text.npos; at != text.npos) {
      const bool tells = text[at] == '.' || separator_ == ';' || is_a_decimal_with_comma(text);
      if (tells && !std::isnan(parse_number(text, text[at] == ','))) mark_ = text[at];
    }
    const double value = parse_number(text, mark_ == ',');
    if (!std::isnan(value) || is_missing(text)) return value;
    if (!std::isnan(parse_number(text, mark_ != ','))) {
      refuse(j,
             format_.decimal_comma
                 ? "has a point; if it is a decimal point leave out --decimal-comma, and if it groups digits remove it"
             : mark_ != 0
                 ? "has a point or a comma where an earlier number had the other; use one for decimals, and neither to "
                   "group digits"
                 : "has a comma; if it is a decimal comma give --decimal-comma, and if it groups digits remove it");
    }
    refuse(j,
           "is not a plain, finite number; write it with no unit, percent sign or thousands separator, or NA if it "
           "is missing, or leave the column out");
  }

  /// Throws, with the line on which the current row begins.
  [[noreturn]] void refuse(const std::string& why) const { lines_.refuse(row_line_, ": " + why); }

  /// The same for one cell, which is the subject of `why`.
  [[noreturn]] void refuse(std::size_t j, const std::string& why) const { refuse(row_line_, j, cell(j), why); }

  /// The same for a cell of an earlier row.
  [[noreturn]] void refuse(std::size_t line, std::size_t j, std::string_view text, const std::string& why) const {
    lines_.refuse(line,
                  ", column " + std::to_string(j + 1) + " (" + cited(header_[j]) + "): " + cited(text) + " " + why);
  }

  [[noreturn]] void refuse_header(const std::string& why) const { lines_.refuse(header_line_, ": " + why); }

 private:
  static constexpr std::size_t most_titles = 200;  // Lines above the header.

  struct Parser {
    csv_parser state{};
    explicit Parser(unsigned char options) { csv_init(&state, options); }
    Parser(const Parser&) = delete;
    Parser& operator=(const Parser&) = delete;
    ~Parser() { csv_free(&state); }
  };

  /// A line as it was written, and its number.
  struct Line {
    std::string text;
    std::size_t number = 0;
  };

  /// The cells of one line, which need not be good CSV.
  static std::vector<std::string> split(std::string_view line, char separator) {
    std::vector<std::string> cells;
    const auto keep = [](void* data, std::size_t size, void* all) noexcept {
      static_cast<std::vector<std::string>*>(all)->emplace_back(trimmed({static_cast<const char*>(data), size}));
    };
    Parser parser(0);
    csv_set_delim(&parser.state, static_cast<unsigned char>(separator));
    csv_parse(&parser.state, line.data(), line.size(), keep, nullptr, &cells);
    csv_fini(&parser.state, keep, nullptr, &cells);
    if (separator == ' ') cells.erase(std::remove(cells.begin(), cells.end(), ""), cells.end());
    return cells;
  }

  /// The places of a name. Letter case counts only between names that differ in nothing else. NumPy writes # before the
  /// first.
  static std::vector<std::size_t> matches(const std::vector<std::string>& names, const std::string& name) {
    const std::string wanted = normalised(name);
    std::array<std::vector<std::size_t>, 2> found;
    for (std::size_t j = 0; j < names.size() && !wanted.empty(); ++j) {
      const std::string own = normalised(names[j]);
      if (own == wanted) found[0].push_back(j);
      if (same_letters(own, wanted) || (j == 0 && same_letters(trimmed(own, "# "), wanted))) found[1].push_back(j);
    }
    return found[found[0].empty() ? 1 : 0];
  }

  /// As 1,5 and 0,125 are, and 1,234 may not be.
  static bool is_a_decimal_with_comma(std::string_view text) {
    text = trimmed(text, " \r\n");
    const std::size_t at = text.find(',');
    return at != text.npos && !std::isnan(parse_number(text, true)) &&
           (at + 4 != text.size() || trimmed(text.substr(0, at), "+-") == "0");
  }

  static bool is_number(const std::string& cell) {
    return !std::isnan(parse_number(cell)) || !std::isnan(parse_number(cell, true));
  }

  /// Reads ahead to waiting line k, and passes over any above the first that are empty. False if the file ends before
  /// it.
  bool look_at(std::size_t k) {
    while (waiting_.size() <= k) {
      const std::string_view line = lines_.next();
      if (line.empty()) return false;
      if (!waiting_.empty() || line.find_first_not_of(" \t\r\n\",;") != line.npos)
        waiting_.push_back({std::string(line), lines_.number()});
    }
    return true;
  }

  /// Whether the next line that is not empty has a number, and about as many cells.
  bool is_above_a_row(std::size_t k, char separator) {
    const std::size_t names = split(trimmed(waiting_[k].text, "# "), separator).size();
    std::vector<std::string> cells;
    for (std::size_t next = k + 1; cells.empty() && next < k + most_titles && look_at(next); ++next)
      cells = split(waiting_[next].text, separator);
    return (cells.size() == names || (cells.size() == names + 1 && separator == ' ')) && cells[0][0] != '#' &&
           std::any_of(cells.begin(), cells.end(), is_number);
  }

  /// From the first line that waits.
  void take_header() {
    csv_set_delim(&parser_.state, static_cast<unsigned char>(separator_));
    header_line_ = waiting_[0].number;
    read_row();
    for (std::size_t j = 0; j < ends_.size(); ++j) header_.emplace_back(cell(j));
    if (header_.size() > 1 && header_[0] == "#" && separator_ == ' ') header_.erase(header_.begin());

    // R's write.table gives the column of row names no heading. Those are quoted, or count from the start.
    if (waiting_.empty()) waiting_.push_back({std::string(lines_.next()), lines_.number()});
    const std::vector<std::string> row = split(waiting_[0].text, separator_);
    if (row.size() != header_.size() + 1 || row.back().empty() || row[0].empty() || row[0][0] == '#') return;
    if (waiting_[0].text[0] == '"' ||
        (separator_ != ',' && (row[0] == "0" || row[0] == "1" || row[0].find_first_of("0123456789+-.") != 0)))
      header_.emplace(header_.begin());
  }

  /// A row may begin with # too, as #N/A does. It then has a cell for each column, and no space after the #.
  [[nodiscard]] bool is_comment(std::string_view line) const {
    if (header_.empty() || line.empty() || line[0] != '#') return false;
    return line.substr(0, 2) == "# " || split(line, separator_).size() != header_.size();
  }

  static void on_cell(void* data, std::size_t size, void* reader) noexcept {
    auto& self = *static_cast<CsvReader*>(reader);
    if (data == nullptr && self.separator_ == ' ') return;
    self.text_ += trimmed({static_cast<const char*>(data), size});
    self.ends_.push_back(self.text_.size());
  }

  static void on_row(int /*terminator*/, void* reader) noexcept { static_cast<CsvReader*>(reader)->complete_ = true; }

  /// False if it is not good CSV. It stops at each quote, to note the cell.
  bool parse(std::string_view line) {
    while (!line.empty()) {
      const std::string_view part = line.substr(0, std::min(line.find('"'), line.size()) + 1);
      if (csv_parse(&parser_.state, part.data(), part.size(), on_cell, on_row, this) != part.size()) return false;
      if (part.back() == '"') quoted_.push_back(ends_.size());
      line.remove_prefix(part.size());
    }
    return true;
  }

  /// libcsv gets a line at a time, so it never runs past the end of a row.
  bool read_row() {
    text_.clear();
    ends_.clear();
    quoted_.clear();
    complete_ = false;
    Line kept;
    for (std::size_t size = 0; !complete_;) {
      const bool waits = !waiting_.empty();
      if (waits) {
        kept = std::move(waiting_.front());
        waiting_.pop_front();
      }
      const std::string_view line = waits ? kept.text : lines_.next();
      if (size == 0) row_line_ = waits ? kept.number : lines_.number();
      if (size == 0 && is_comment(line)) {
        ++comments_;
        continue;
      }
      if (line.empty()) {
        if (csv_fini(&parser_.state, on_cell, on_row, this) != 0) refuse("a quote is never closed");
        if (!complete_) return false;
      } else if (!parse(line)) {
        lines_.refuse(row_line_, ", column " + std::to_string(ends_.size() + 1) + ": a quote is out of place" +
                                     "; check the --separator, or --skip a title");
      }
      if ((size += line.size()) > Lines::longest) refuse("the row is longer than 16 MiB; is a quote never closed?");
    }
    if (ends_.empty()) ends_.push_back(0);  // An empty line is one empty cell.
    return true;
  }

  Lines lines_;
  std::deque<Line> waiting_;  // Lines that were looked at, and are yet to be parsed.
  CsvFormat format_;
  char separator_ = ',';
  char mark_ = 0;  // Of decimals; 0 until it is known.
  Parser parser_{CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL | CSV_EMPTY_IS_NULL};

  std::vector<std::string> header_;
  std::size_t header_line_ = 0;
  std::size_t comments_ = 0;
  std::string text_;  // The cells of the current row, end to end.
  std::vector<std::size_t> ends_;
  std::vector<std::size_t> quoted_;
  std::size_t row_line_ = 0;
  bool complete_ = false;
};

/// The named columns of a CSV file, without the rows in which one of them is empty or NA.
inline Eigen::MatrixXd read_columns(const std::string& path, const std::vector<std::string>& names) {
  CsvReader file(path);
  file.read_header(names);
  std::vector<std::size_t> columns;
  for (const std::string& name : names) columns.push_back(file.column(name));

  std::vector<double> values;
  while (file.next()) {
    const std::size_t before = values.size();
    for (const std::size_t j : columns) {
      if (const double value = file.number(j); !std::isnan(value)) values.push_back(value);
    }
    if (values.size() != before + columns.size()) values.resize(before);
  }
  const auto width = static_cast<Eigen::Index>(names.size());
  return Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>::Map(
      values.data(), static_cast<Eigen::Index>(values.size()) / width, width);
}

}  // namespace support
