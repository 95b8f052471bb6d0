#include "variable.hpp"

#include <date/date.h>

#include <array>
#include <charconv>
#include <regex>

#include "progress.hpp"

namespace fit_csv {
namespace {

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

CellReader::CellReader(Variable variable, const support::CsvReader& file, Role role)
    : variable_(std::move(variable)), file_(&file), place_(file.column(variable_.column)), role_(role) {
  if (role != Role::input_of_a_fitted_model) variable_.column = file.header()[place_];
  if (variable_.logged) variable_.kind = Kind::number;
  for (const std::string& name : variable_.levels) places_.emplace(name, static_cast<double>(places_.size()));
}

double CellReader::read_other() {
  const std::string_view text = file_->cell(place_);
  is_new_ = false;
  if (support::is_missing(text) && text != "Na" && text != "Nan") return NAN;  // Those are sodium, and a name.
  if (variable_.kind == Kind::unknown) learn_kind(text);
  if (variable_.kind >= Kind::text) return level(text);
  if (variable_.kind == Kind::number) {
    const double value = file_->number(place_);
    if (variable_.logged && value <= 0) file_->refuse(place_, "is not positive, so it has no log");
    return variable_.logged ? std::log(value) : value;
  }
  const double value = variable_.kind == Kind::boolean ? truth(text) : days(text, variable_.kind);
  if (!std::isnan(value)) return value;
  file_->refuse(place_, variable_.kind == Kind::boolean ? "is neither TRUE nor FALSE, as the others in its column are"
                        : variable_.kind == Kind::date  ? "is not a date such as 2024-03-01 or 2024-03-01 14:30:00"
                                                        : "is not a time of day such as 14:30:00");
}

void CellReader::learn_kind(std::string_view text) {
  first_cell_ = text;
  first_line_ = file_->line();
  Kind& kind = variable_.kind;
  if (role_ == Role::target && std::isnan(truth(text)) && text.find_first_of("0123456789") == text.npos)
    file_->refuse(place_, "is not a number, as the target must be");
  if (!std::isnan(truth(text))) {
    kind = Kind::boolean;
    variable_.levels = {"FALSE", "TRUE"};
  } else if (role_ == Role::target || !std::isnan(support::parse_number(text)) ||
             !std::isnan(support::parse_number(text, true))) {
    kind = Kind::number;
  } else {
    kind = !std::isnan(days(text, Kind::date))   ? Kind::date
           : !std::isnan(days(text, Kind::time)) ? Kind::time
                                                 : Kind::text;
  }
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

double CellReader::level(std::string_view text) {
  name_ = text;
  for (std::size_t at = 0; (at = name_.find("\xC2\xA0", at)) != name_.npos;)
    name_.replace(at, 2, " ");  // No-break spaces.
  name_ = support::trimmed(name_);
  if (variable_.kind != Kind::text && text.size() <= 15) {  // 1.0 is the level 1. A longer number may be an identifier.
    if (const double value = support::parse_number(text, file_->format().decimal_comma); !std::isnan(value)) {
      std::array<char, 32> digits{};
      name_.assign(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value + 0.0).ptr);
      const std::string& first = spellings_.emplace(name_, text).first->second;
      if (first != text && merged_++ == 0)
        note(support::cited(first) + " and " + support::cited(text) + " are one number, and so one level of " +
             support::cited(variable_.column));
    }
  }
  if (const auto found = places_.find(name_); found != places_.end()) return found->second;
  if (role_ != Role::input_of_a_fitted_model) {
    if (variable_.kind == Kind::text) check_text(text);
    is_new_ = true;
    return static_cast<double>(places_.size());
  }
  if (variable_.kind == Kind::group) return -1;
  if (unseen_++ == 0) {
    note("line " + std::to_string(file_->line()) + ": " + support::cited(text) +
         " is a level that the fit never saw, so such rows get no prediction; to allow for new ones, fit with --noise "
         "grouped");
  }
  return NAN;
}

/// Refuses text that was surely meant as a number or a date.
void CellReader::check_text(std::string_view text) const {
  const std::string otherwise = ". If these are names of categories, use factor() in a --formula";
  if (!std::isnan(support::parse_number(text, file_->format().decimal_comma))) {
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

void CellReader::add_level() {
  if (variable_.kind != Kind::group && places_.size() == most_levels) {
    file_->refuse(place_, "is one level more than the limit of " + std::to_string(most_levels) +
                              "; leave the column out, or give it to --noise grouped");
  }
  places_.emplace(name_, static_cast<double>(places_.size()));
  variable_.levels.push_back(name_);
  is_new_ = false;
}

}  // namespace fit_csv
