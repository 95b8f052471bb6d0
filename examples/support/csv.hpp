// Reads CSV files a row at a time, with libcsv. What it cannot read it refuses, with the line and the column.
#pragma once

#include <csv.h>

#include <Eigen/Core>
#include <cctype>
#include <utility>

#include "cells.hpp"
#include "lines.hpp"

namespace support {

/// How a file is written. Refusals name the flags by which fit_csv sets these.
struct CsvFormat {
  char separator = ',';  ///< A space stands for any run of spaces.
  bool decimal_comma = false;
  std::size_t skip = 0;  ///< Lines above the header.
};

/// A file with a header, in memory that does not grow with its length.
class CsvReader {
 public:
  /// Reads the header. The path "-" is standard input.
  explicit CsvReader(const std::string& path, CsvFormat format = {}) : lines_(path), format_(format) {
    const std::string_view first = trimmed(lines_.ahead().substr(0, lines_.ahead().find_first_of("\r\n")), "\"");
    if (first.size() == 5 && same_letters(first.substr(0, 4), "sep=")) {
      format_.separator = first[4];
      lines_.next();
    }
    csv_set_delim(&parser_.state, static_cast<unsigned char>(format_.separator));
    while (lines_.number() < format.skip && !lines_.next().empty()) continue;
    read_header();
  }

  [[nodiscard]] const std::string& name() const { return lines_.name(); }
  [[nodiscard]] const CsvFormat& format() const { return format_; }
  [[nodiscard]] const std::vector<std::string>& header() const { return header_; }
  [[nodiscard]] std::size_t bytes_read() const { return lines_.bytes_read(); }
  /// The line on which the current row begins.
  [[nodiscard]] std::size_t line() const { return row_line_; }
  /// How many lines of comment there were below the header.
  [[nodiscard]] std::size_t comments() const { return comments_; }

  /// Whether the first column is where R and pandas write the names of the rows.
  [[nodiscard]] bool has_row_names() const { return header_[0].empty() || header_[0] == "Unnamed: 0"; }

  /// The place of a column. Letter case counts only between names that differ in nothing else.
  [[nodiscard]] std::size_t column(const std::string& name) const {
    const std::string_view wanted = trimmed(name);
    const bool exact = std::find(header_.begin(), header_.end(), wanted) != header_.end();
    std::vector<std::size_t> found;
    for (std::size_t j = 0; j < header_.size(); ++j) {
      if (exact ? header_[j] == wanted : same_letters(header_[j], wanted)) found.push_back(j);
    }
    if (found.size() == 1) return found[0];
    if (!found.empty()) {
      refuse_header("columns " + std::to_string(found[0] + 1) + " and " + std::to_string(found[1] + 1) +
                    " both match " + cited(name) + "; rename one, or choose other inputs");
    }
    if (!wanted.empty() && trimmed(header_[0], "# ") == wanted) return 0;
    std::string names;
    for (std::size_t j = 0; j < header_.size() && j <= 20; ++j) names += " " + (j < 20 ? cited(header_[j]) : "...");
    refuse_header("there is no column " + cited(name) + " among" + names +
                  hint_or("; if this line is not the header, --skip the lines above it"));
  }

  /// Moves to the next row, which has a cell for each column. It may be `blank()`.
  bool next() {
    while (read_row()) {
      if (ends_.size() == header_.size()) return true;
      if (blank()) continue;
      std::string hint = hint_or("; mend the row, or if the header is lower down, --skip the lines above it");
      if (ends_.size() > header_.size() && format_.separator == ',') hint += " (a comma within a cell needs quotes)";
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

  /// NaN if the cell is empty or NA.
  [[nodiscard]] double number(std::size_t j) const {
    const std::string_view text = cell(j);
    const double value = parse_number(text, format_.decimal_comma);
    if (!std::isnan(value) || is_missing(text)) return value;
    if (!std::isnan(parse_number(text, !format_.decimal_comma))) {
      refuse(j,
             format_.decimal_comma
                 ? "has a point; if it is a decimal point leave out --decimal-comma, and if it groups digits remove it"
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
  struct Parser {
    csv_parser state{};
    Parser() { csv_init(&state, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL | CSV_EMPTY_IS_NULL); }
    Parser(const Parser&) = delete;
    Parser& operator=(const Parser&) = delete;
    ~Parser() { csv_free(&state); }
  };

  /// A line as it was written, and its number.
  struct Line {
    std::string text;
    std::size_t number = 0;
  };

  /// Roughly the cells of a line that need not be good CSV, with their quotes.
  static std::vector<std::string_view> pieces(std::string_view line, char separator) {
    line = trimmed(line, " \r\n");
    std::vector<std::string_view> found;
    bool quoted = false;
    for (std::size_t i = 0, begin = 0; i <= line.size(); ++i) {
      if (i < line.size() && line[i] == '"') quoted = !quoted;
      if (i < line.size() && (quoted || line[i] != separator)) continue;
      if (i > begin || separator != ' ') found.push_back(line.substr(begin, i - begin));
      begin = i + 1;
    }
    return found;
  }

  [[nodiscard]] bool is_number(std::string_view piece) const {
    return !std::isnan(parse_number(trimmed(piece, " \t\""), format_.decimal_comma));
  }

  /// The next line with more than separators in it.
  Line next_filled() {
    const std::string nothing = std::string(" \t\r\n\"") + format_.separator;
    std::string_view line = lines_.next();
    while (!line.empty() && line.find_first_not_of(nothing) == line.npos) line = lines_.next();
    return {std::string(line), lines_.number()};
  }

  void read_header() {
    Line comment;
    Line top = next_filled();
    while (top.text[0] == '#') comment = std::exchange(top, next_filled());
    // If numbers follow it, what looked like a comment was the header, as NumPy writes it.
    const auto cells = pieces(top.text, format_.separator);
    if (!comment.text.empty() && pieces(trimmed(comment.text, "#"), format_.separator).size() == cells.size() &&
        std::any_of(cells.begin(), cells.end(), [this](std::string_view cell) { return is_number(cell); })) {
      waiting_.push_back(std::exchange(top, comment));
    }
    if (top.text.empty())
      throw std::runtime_error(name() + " has no header" + (format_.skip ? " below the --skip" : ""));
    hint_ = flags_for(top.text, lines_.ahead());
    header_line_ = top.number;
    waiting_.push_back(top);
    read_row();
    for (std::size_t j = 0; j < ends_.size(); ++j) header_.emplace_back(cell(j));
    if (header_.size() > 1 && header_[0] == "#" && format_.separator == ' ') header_.erase(header_.begin());

    // R's write.table gives the column of row names no heading. Those are quoted, or count from the start.
    if (waiting_.empty()) waiting_.push_back({std::string(lines_.next()), lines_.number()});
    const auto row = pieces(waiting_.back().text, format_.separator);
    if (row.size() != header_.size() + 1 || row.back().empty() || row[0].empty() || row[0][0] == '#') return;
    if (row[0][0] == '"' || (format_.separator != ',' && (row[0] == "0" || row[0] == "1" || !is_number(row[0]))))
      header_.emplace(header_.begin());
  }

  /// Advice, if another separator cuts `top` and the lines `below` it into more cells, and about as many each.
  [[nodiscard]] std::string flags_for(std::string_view top, std::string_view below) const {
    below = trimmed(below, "\r\n");
    const std::string_view second = below.substr(0, below.find_first_of("\r\n"));
    const std::size_t own = pieces(top, format_.separator).size();
    for (const char other : {'\t', ';', '|', ',', ' '}) {
      const std::size_t names = pieces(top, other).size();
      const std::size_t cells = second.empty() ? names : pieces(second, other).size();
      if (other == format_.separator || names < 2 || (cells != names && cells != names + 1)) continue;
      if (own > 1 && (other == ' ' || own == pieces(second, format_.separator).size())) continue;
      const auto has_comma = [](std::string_view piece) {
        return piece.find(',') != piece.npos &&
               !std::isnan(parse_number(piece.substr(0, piece.find_first_of("\r\n")), true));
      };
      const auto all = pieces(below, other);
      return "; try --separator " +
             (other == '\t'  ? "tab"
              : other == ' ' ? "space"
                             : cited({&other, 1})) +
             (std::any_of(all.begin(), all.end(), has_comma) ? " --decimal-comma" : "");
    }
    return {};
  }

  [[nodiscard]] std::string hint_or(const char* otherwise) const { return hint_.empty() ? otherwise : hint_; }

  /// A row may begin with # too, as #N/A does. It then has a cell for each column, and no space after the #.
  [[nodiscard]] bool is_comment(std::string_view line) const {
    if (header_.empty() || line.empty() || line[0] != '#') return false;
    return line.substr(0, 2) == "# " || pieces(line, format_.separator).size() != header_.size();
  }

  static void on_cell(void* data, std::size_t size, void* reader) noexcept {
    auto& self = *static_cast<CsvReader*>(reader);
    if (data == nullptr && self.format_.separator == ' ') return;
    self.text_ += trimmed({static_cast<const char*>(data), size});
    self.ends_.push_back(self.text_.size());
  }

  static void on_row(int /*terminator*/, void* reader) noexcept { static_cast<CsvReader*>(reader)->complete_ = true; }

  /// libcsv gets a line at a time, so it never runs past the end of a row.
  bool read_row() {
    text_.clear();
    ends_.clear();
    complete_ = false;
    Line kept;
    for (std::size_t size = 0; !complete_;) {
      const bool waits = !waiting_.empty();
      if (waits) {
        kept = std::move(waiting_.back());
        waiting_.pop_back();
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
      } else if (csv_parse(&parser_.state, line.data(), line.size(), on_cell, on_row, this) != line.size()) {
        lines_.refuse(row_line_, ", column " + std::to_string(ends_.size() + 1) + ": a quote is out of place" +
                                     hint_or("; check the --separator, or --skip a title"));
      }
      if ((size += line.size()) > Lines::longest) refuse("the row is longer than 16 MiB; is a quote never closed?");
    }
    if (ends_.empty()) ends_.push_back(0);  // An empty line is one empty cell.
    return true;
  }

  Lines lines_;
  std::vector<Line> waiting_;  // Lines that were looked at, and are yet to be parsed, last first.
  CsvFormat format_;
  Parser parser_;

  std::vector<std::string> header_;
  std::size_t header_line_ = 0;
  std::string hint_;
  std::size_t comments_ = 0;
  std::string text_;  // The cells of the current row, end to end.
  std::vector<std::size_t> ends_;
  std::size_t row_line_ = 0;
  bool complete_ = false;
};

/// The named columns of a CSV file, without the rows in which one of them is empty or NA.
inline Eigen::MatrixXd read_columns(const std::string& path, const std::vector<std::string>& names) {
  CsvReader file(path);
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
