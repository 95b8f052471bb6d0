#include "cells.hpp"

#include <date/date.h>

#include <map>
#include <regex>

#include "progress.hpp"

namespace fit_csv {
namespace {

using Role = bl::ColumnUse::Role;

/// What `read` gives for "NA" in quotes. That is a label in a column of text, and is missing in any other.
constexpr double quoted_na = -HUGE_VAL;
/// Far more than a category may have, so that a column of identifiers is refused before it fills the memory.
constexpr std::size_t most_labels = 100'000;

double truth(std::string_view text) {
  return support::same_letters(text, "true") ? 1 : support::same_letters(text, "false") ? 0 : NAN;
}

bool matches(std::string_view text, const std::regex& pattern) {
  return text.size() <= 64 && std::regex_match(text.begin(), text.end(), pattern);
}

/// As 03/04/2024, 4.3.24 10:00, Mar 4, 2024 or 2024-03 do.
bool looks_like_a_date(std::string_view text) {
  static const std::regex pattern(
      R"(\d{1,4}([-/.])\d{1,2}\1\d{1,4}([ T,].*)?|\d{4}-(0\d|1[0-2])|)"
      R"((\w+, )?(\d{1,2}[-. ]*)?(jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?)"
      R"([-. ]+\d[-\d,: apm]*)",
      std::regex::icase);
  return matches(text, pattern);
}

/// As 5%, $1,200, (3.5), <0.1 or 12 kg do, and 1st, 75+ and 25-34 do not.
bool looks_like_a_quantity(std::string_view text) {
  static const std::regex pattern(
      R"((USD|EUR|GBP|CHF|R\$)?[^\w#]*\d([\d.,':/ ]|[^ -~])*([eE][-+]?\d+)?(?!(st|nd|rd|th|\+)$)\D*)");
  static const std::regex rank(R"(\d+(st|nd|rd|th|\+).*)");
  return matches(text, pattern) && !matches(text, rank);
}

}  // namespace

CellReader::CellReader(bl::ColumnUse use, support::CsvReader& file, bool fitted)
    : use_(std::move(use)),
      file_(&file),
      place_(file.column(use_.name)),
      fitted_(fitted),
      knows_kind_(fitted || has_labels() || use_.role == Role::optional) {
  if (!fitted && has_labels()) use_.kind = Kind::text;
}

bool CellReader::has_labels() const {
  return use_.role == Role::levels || use_.role == Role::groups || use_.kind == Kind::text;
}

double CellReader::read_other() {
  const std::string_view text = file_->cell(place_);
  if (text == "NA" && file_->is_quoted(place_)) {
    has_quoted_na_ = true;
    return quoted_na;
  }
  if (support::is_missing(text) && text != "Na" && text != "Nan") return NAN;  // Those are sodium, and a name.
  if (!knows_kind_) learn_kind(text);
  if (has_labels()) return label(text);
  is_plain_ = use_.kind == Kind::number;
  if (is_plain_) return file_->number(place_);
  const double value = use_.kind == Kind::boolean ? truth(text) : days(text, use_.kind);
  if (!std::isnan(value)) return value;
  file_->refuse(place_, use_.kind == Kind::boolean ? "is neither TRUE nor FALSE, as the others in its column are"
                        : use_.kind == Kind::date  ? "is not a date such as 2024-03-01 or 2024-03-01 14:30:00"
                                                   : "is not a time of day such as 14:30:00");
}

void CellReader::learn_kind(std::string_view text) {
  knows_kind_ = true;
  first_cell_ = text;
  first_line_ = file_->line();
  const bool is_number = !std::isnan(support::parse_number(text)) || !std::isnan(support::parse_number(text, true));
  use_.kind = !std::isnan(truth(text))              ? Kind::boolean
              : is_number                           ? Kind::number
              : !std::isnan(days(text, Kind::date)) ? Kind::date
              : !std::isnan(days(text, Kind::time)) ? Kind::time
                                                    : Kind::text;
  if (use_.role != Role::target || use_.kind != Kind::text) return;
  if (text.find_first_of("0123456789") == text.npos) file_->refuse(place_, "is not a number, as the target must be");
  use_.kind = Kind::number;
}

/// NaN unless the whole of `text` is a date or a time of day, as `kind` says, in a form that has only one meaning.
double CellReader::days(std::string_view text, Kind kind) {
  const auto parse = [this](std::string_view part, const char* format, auto& value, std::chrono::minutes* zone) {
    stream_.clear();
    stream_.str(std::string(part));
    date::from_stream(stream_, format, value, static_cast<std::string*>(nullptr), zone);
    return !stream_.fail() && stream_.peek() == EOF;
  };
  date::sys_days day;
  if (kind == Kind::date) {
    static const std::regex day_first(R"((\d\d\.\d\d\.|\d\d? [A-Za-z]{3} )\d{4}([ T].*)?)");
    if (text.size() < 10 || (text[4] != '-' && text[4] != '/' && !matches(text, day_first))) return NAN;
    const std::size_t end = std::isalpha(static_cast<unsigned char>(text[3])) != 0 && text[2] == ' ' ? 11 : 10;
    const char* format = text[4] == '-' ? "%F" : text[4] == '/' ? "%Y/%m/%d" : text[2] == '.' ? "%d.%m.%Y" : "%d %b %Y";
    if (text.size() < end || !parse(text.substr(0, end), format, day, nullptr)) return NAN;
    if (text.size() == end) return day.time_since_epoch().count();
    if (text[end] != 'T' && text[end] != ' ') return NAN;
    text.remove_prefix(end + 1);
  }
  // The parser alone would take 14:75 for a time, and the end of 09:00-10:00 for a zone.
  static const std::regex clock_and_zone(
      R"((([01]?\d|2[0-3]):[0-5]\d(:([0-5]\d|60)(\.\d{1,9})?)?|24:00(:00)?)(Z| UTC|[-+]\d\d(:?\d\d)?)?)");
  std::match_results<std::string_view::const_iterator> parts;
  if (text.size() > 64 || !std::regex_match(text.begin(), text.end(), parts, clock_and_zone)) return NAN;
  const std::string zone_text = parts.str(7);
  const bool has_offset = !zone_text.empty() && (zone_text[0] == '+' || zone_text[0] == '-');
  if (has_offset && kind != Kind::date) return NAN;
  for (const char* format : {"%T%Ez", "%T%z", "%R%Ez", "%R%z"}) {
    std::chrono::nanoseconds clock{};
    std::chrono::minutes zone{};
    if (parse(parts.str(1) + (has_offset ? zone_text : "+00:00"), format, clock, &zone))
      return day.time_since_epoch().count() + std::chrono::duration<double, date::days::period>(clock - zone).count();
  }
  return NAN;
}

double CellReader::label(std::string_view text) {
  has_quotes_ = has_quotes_ || file_->is_quoted(place_);
  const auto [place, is_new] = places_.try_emplace(support::normalised(text), static_cast<double>(labels_->size()));
  if (!is_new) return place->second;
  labels_->push_back(place->first);
  if (fitted_) return place->second;
  if (use_.role == Role::input) check_text(text);
  if (use_.role != Role::groups && labels_->size() > most_labels)
    file_->refuse(place_, "is one of far too many levels; leave the column out, or give it to --noise grouped");
  return place->second;
}

/// Refuses text that was surely meant as a number or a date.
void CellReader::check_text(std::string_view text) const {
  const std::string otherwise = ". If these are names of categories, use factor() in a --formula";
  if (!std::isnan(support::parse_number(text, file_->has_decimal_commas()))) {
    file_->refuse(first_line_, place_, first_cell_,
                  "is not a number, but line " + std::to_string(file_->line()) + " has " + support::cited(text) +
                      "; mend it, or write NA" + otherwise);
  }
  if (looks_like_a_date(text)) {
    file_->refuse(place_,
                  text == first_cell_
                      ? "looks like a date, but is ambiguous or not in ISO form; write it as 2024-03-01" + otherwise
                      : "looks like a date, but line " + std::to_string(first_line_) + " has " +
                            support::cited(first_cell_) + otherwise);
  }
  if (looks_like_a_quantity(text)) {
    file_->refuse(place_, "is not a plain, finite number; write it with no unit, percent sign or thousands separator" +
                              otherwise);
  }
}

/// If all are numbers, and none is in quotes, 1.0 is the level 1. A long number may be an identifier, and is left as it
/// is.
void CellReader::take_labels_as_numbers() {
  std::vector<double> numbers;
  std::map<double, std::string> spellings;
  std::string merged;
  for (const std::string& text : *labels_) {
    numbers.push_back(support::parse_number(text, file_->has_decimal_commas()));
    if (has_quotes_ || text.size() > 15 || std::isnan(numbers.back())) return;
    const std::string& first = spellings.emplace(numbers.back(), text).first->second;
    if (first != text && merged.empty()) merged = support::cited(first) + " and " + support::cited(text);
  }
  if (!merged.empty())
    note(merged + " are one number, and so one level of " + support::cited(use_.name) +
         "; to keep them apart, put them in quotes");
  numbers_ = std::move(numbers);
  use_.kind = Kind::number;
}

void CellReader::finish() {
  if (has_quoted_na_ && use_.kind == Kind::text) {
    na_place_ = static_cast<double>(labels_->size());
    labels_->emplace_back("NA");
    if (!fitted_)
      note("\"NA\" in quotes is a level of " + support::cited(use_.name) + "; without them it is a missing value");
  }
  if (fitted_) {
    for (std::string& text : *labels_) {
      if (use_.kind == Kind::number && file_->has_decimal_commas() && !std::isnan(support::parse_number(text, true)))
        std::replace(text.begin(), text.end(), ',', '.');
    }
    return;
  }
  if (use_.role != Role::input && has_labels()) take_labels_as_numbers();
  if (use_.kind == Kind::date) note(support::cited(use_.name) + " is in days since 1970-01-01");
  if (use_.kind == Kind::time) note(support::cited(use_.name) + " is in days since midnight");
}

bl::Table::Column CellReader::column(std::vector<double> values) const {
  for (double& value : values) {
    if (value == quoted_na) value = na_place_;
    if (!numbers_.empty() && !std::isnan(value)) value = numbers_[static_cast<std::size_t>(value)];
  }
  const bool is_text = has_labels() && numbers_.empty();
  return {use_.name, is_text ? Kind::text : use_.kind, std::move(values), is_text ? labels_ : nullptr};
}

void CellReader::forget() {
  places_.clear();
  labels_ = std::make_shared<std::vector<std::string>>();
}

}  // namespace fit_csv
