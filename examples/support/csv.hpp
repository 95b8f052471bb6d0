// Reads CSV files a row at a time, with libcsv. What it cannot read it refuses, with the line and the column.
#pragma once

#include <csv.h>

#include <Eigen/Core>
#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace support {

/// How a file is written. Refusals name the flags by which fit_csv sets these.
struct CsvFormat {
  char separator = ',';
  bool decimal_comma = false;
  std::size_t skip = 0;  ///< Lines above the header.
};

/// Equality but for the case of ASCII letters.
inline bool same_letters(std::string_view a, std::string_view b) {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), [&](char p, char q) { return lower(p) == lower(q); });
}

/// `text` as it stands in a message: in quotes, on one line, and short.
inline std::string cited(std::string_view text) {
  std::string shown(text.substr(0, 60));
  std::replace_if(
      shown.begin(), shown.end(), [](unsigned char c) { return c < ' '; }, ' ');
  return "'" + shown + (text.size() > 60 ? "...'" : "'");
}

/// The finite number that is the whole of `text`, or else NaN.
inline double parse_number(std::string_view text) {
  if (text.size() > 1 && text[0] == '+' && text[1] != '-') text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() && std::isfinite(value) ? value : NAN;
}

/// The same with a choice of decimal mark.
inline double parse_number(std::string_view text, bool decimal_comma) {
  if (!decimal_comma) return parse_number(text);
  if (text.find('.') != text.npos) return NAN;
  std::string with_point(text);
  std::replace(with_point.begin(), with_point.end(), ',', '.');
  return parse_number(with_point);
}

/// A file with a header, in memory that does not grow with its length.
class CsvReader {
 public:
  /// Reads the header. The path "-" is standard input.
  explicit CsvReader(const std::string& path, CsvFormat format = {})
      : name_(path == "-" ? "standard input" : path), format_(format) {
    if (path != "-") owned_.reset(std::fopen(path.c_str(), "rb"));
    file_ = path == "-" ? stdin : owned_.get();
    if (file_ == nullptr) throw std::runtime_error("cannot open " + path + ": " + std::strerror(errno));
    csv_set_delim(&parser_.state, static_cast<unsigned char>(format.separator));
    refill();
    if (rest_.substr(0, 3) == "\xEF\xBB\xBF") rest_.remove_prefix(3);
    while (lines_ < format.skip && !next_piece().empty()) continue;
    do {
      if (!read_row()) throw std::runtime_error(name_ + " has no header" + (format.skip ? " below the --skip" : ""));
    } while (blank());
    for (std::size_t j = 0; j < ends_.size(); ++j) header_.emplace_back(cell(j));
  }

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::vector<std::string>& header() const { return header_; }
  [[nodiscard]] std::size_t bytes_read() const { return bytes_; }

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
      refuse("columns " + std::to_string(found[0] + 1) + " and " + std::to_string(found[1] + 1) + " both match " +
             cited(name) + "; rename one, or choose other --inputs");
    }
    std::string names;
    for (std::size_t j = 0; j < header_.size() && j <= 20; ++j) names += " " + (j < 20 ? cited(header_[j]) : "...");
    const std::string hint = separator_hint();
    refuse("there is no column " + cited(name) + " among" + names +
           (hint.empty() ? "; if this line is not the header, --skip the lines above it" : hint));
  }

  /// Moves to the next row, which has a cell for each column. It may be `blank()`.
  bool next() {
    while (read_row()) {
      if (ends_.size() == header_.size()) return true;
      if (blank()) continue;
      std::string hint = separator_hint();
      if (hint.empty()) hint = "; mend the row, or if the header is lower down, --skip the lines above it";
      if (ends_.size() > header_.size() && format_.separator == ',') hint += " (a comma within a cell needs quotes)";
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
    if (const double value = parse_number(text, format_.decimal_comma); !std::isnan(value)) return value;
    for (const char* missing : {"", "NA", "N/A", "#N/A", "NaN"}) {
      if (same_letters(text, missing)) return NAN;
    }
    if (!std::isnan(parse_number(text, !format_.decimal_comma))) {
      refuse(j,
             format_.decimal_comma
                 ? "has a point; if it is a decimal point leave out --decimal-comma, and if it groups digits remove it"
                 : "has a comma; if it is a decimal comma give --decimal-comma, and if it groups digits remove it");
    }
    refuse(j,
           "is not a plain, finite number; write it with no unit, percent sign or thousands separator, or leave "
           "the column out with --inputs");
  }

  /// Throws, with the line on which the current row begins.
  [[noreturn]] void refuse(const std::string& why) const { refuse_at(row_line_, ": " + why); }

  /// The same for one cell, which is the subject of `why`.
  [[noreturn]] void refuse(std::size_t j, const std::string& why) const {
    refuse_at(row_line_,
              ", column " + std::to_string(j + 1) + " (" + cited(header_[j]) + "): " + cited(cell(j)) + " " + why);
  }

 private:
  static constexpr std::size_t buffer_size = 1 << 16;
  static constexpr std::size_t longest_row = 1 << 24;

  struct Parser {
    csv_parser state{};
    Parser() { csv_init(&state, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL); }
    Parser(const Parser&) = delete;
    Parser& operator=(const Parser&) = delete;
    ~Parser() { csv_free(&state); }
  };

  [[noreturn]] void refuse_at(std::size_t line, const std::string& rest) const {
    throw std::runtime_error(name_ + ", line " + std::to_string(line) + rest);
  }

  static std::string_view trimmed(std::string_view text) {
    const auto space = [](char c) { return c == ' ' || c == '\t'; };
    while (!text.empty() && space(text.front())) text.remove_prefix(1);
    while (!text.empty() && space(text.back())) text.remove_suffix(1);
    return text;
  }

  [[nodiscard]] std::string separator_hint() const {
    for (const char other : {'\t', ';', '|', ','}) {
      if (ends_.size() > 1 && other != ';' && other != '\t') break;
      if (other == format_.separator || text_.find(other) == text_.npos) continue;
      return "; try --separator " + (other == '\t' ? "tab" : cited({&other, 1})) + ", or --skip if this is a title";
    }
    return {};
  }

  void refill() {
    const std::size_t size = std::fread(buffer_.data(), 1, buffer_size, file_);
    if (std::ferror(file_) != 0) throw std::runtime_error("cannot read " + name_ + ": " + std::strerror(errno));
    buffer_[size] = '\0';
    rest_ = {buffer_.data(), size};
    bytes_ += size;
  }

  /// The text up to and with the next CR or LF, or to the end of the buffer. It is empty at the end of the file.
  std::string_view next_piece() {
    if (rest_.empty()) refill();
    if (after_cr_ && !rest_.empty() && rest_[0] == '\n') rest_.remove_prefix(1);
    if (rest_.empty()) refill();
    const std::size_t length = std::strcspn(rest_.data(), "\r\n");
    const char end = rest_.data()[length];
    if (end == '\0' && length < rest_.size()) {
      refuse_at(lines_ + 1, ": there is a zero byte, as in UTF-16 or a workbook; save the file as CSV in UTF-8");
    }
    after_cr_ = end == '\r';
    if (end != '\0') ++lines_;
    const std::string_view piece = rest_.substr(0, length + 1);
    rest_.remove_prefix(piece.size());
    return piece;
  }

  static void on_cell(void* data, std::size_t size, void* reader) noexcept {
    auto& self = *static_cast<CsvReader*>(reader);
    self.text_ += trimmed({static_cast<const char*>(data), size});
    self.ends_.push_back(self.text_.size());
  }

  static void on_row(int /*terminator*/, void* reader) noexcept { static_cast<CsvReader*>(reader)->complete_ = true; }

  /// libcsv gets a line at a time, so it never runs past the end of a row.
  bool read_row() {
    text_.clear();
    ends_.clear();
    complete_ = false;
    row_line_ = lines_ + 1;
    for (std::size_t size = 0; !complete_;) {
      const std::string_view piece = next_piece();
      if (piece.empty()) {
        if (csv_fini(&parser_.state, on_cell, on_row, this) != 0) refuse("a quote is never closed");
        if (!complete_) return false;
      } else if (csv_parse(&parser_.state, piece.data(), piece.size(), on_cell, on_row, this) != piece.size()) {
        refuse_at(row_line_, ", column " + std::to_string(ends_.size() + 1) +
                                 ": a quote is out of place; check the --separator, or --skip a title");
      }
      if ((size += piece.size()) > longest_row) refuse("the row is longer than 16 MiB; is a quote never closed?");
    }
    if (ends_.empty()) ends_.push_back(0);  // An empty line is one empty cell.
    return true;
  }

  std::string name_;
  CsvFormat format_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> owned_{nullptr, [](std::FILE* file) { return std::fclose(file); }};
  std::FILE* file_ = nullptr;
  Parser parser_;
  std::vector<char> buffer_ = std::vector<char>(buffer_size + 1);
  std::string_view rest_;  // What is left of the buffer. A zero byte follows it.
  std::size_t bytes_ = 0;
  std::size_t lines_ = 0;
  bool after_cr_ = false;

  std::vector<std::string> header_;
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
