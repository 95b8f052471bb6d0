// The text of one cell: as a number, as a missing value, and as it stands in a message.
#pragma once

#include <fast_float/fast_float.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <string_view>

namespace support {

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

inline std::string_view trimmed(std::string_view text, std::string_view spaces = " \t") {
  const auto space = [spaces](char c) { return std::find(spaces.begin(), spaces.end(), c) != spaces.end(); };
  while (!text.empty() && space(text.front())) text.remove_prefix(1);
  while (!text.empty() && space(text.back())) text.remove_suffix(1);
  return text;
}

/// The finite number that is the whole of `text`, or else NaN.
inline double parse_number(std::string_view text, bool decimal_comma = false) {
  if (text.size() > 1 && text[0] == '+' && text[1] != '-') text.remove_prefix(1);
  const fast_float::parse_options options(fast_float::chars_format::general, decimal_comma ? ',' : '.');
  double value = 0;
  const auto [end, error] = fast_float::from_chars_advanced(text.data(), text.data() + text.size(), value, options);
  return error == std::errc() && end == text.data() + text.size() && std::isfinite(value) ? value : NAN;
}

/// Whether it is how spreadsheets, R or pandas write that there is no value.
inline bool is_missing(std::string_view text) {
  for (const std::string_view mark : {"", "NA", "N/A", "#N/A", "NaN", "<NA>"}) {
    if (same_letters(text, mark)) return true;
  }
  return text == "NaT";
}

}  // namespace support
