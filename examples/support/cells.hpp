// The text of one cell: as a number, as a missing value, and as it stands in a message.
#pragma once

#include <fast_float/fast_float.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <memory>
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

/// A name or a label in one spelling: with plain spaces, none around it, and if it is UTF-8, each accent composed with
/// its letter.
inline std::string normalised(std::string_view text) {
  std::string result(text);
  if (std::all_of(text.begin(), text.end(), [](unsigned char c) { return c < 0x80U; }))
    return std::string(trimmed(text));
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> composed(
      utf8proc_NFC(reinterpret_cast<const utf8proc_uint8_t*>(result.c_str())), std::free);
  if (composed) result = reinterpret_cast<const char*>(composed.get());
  for (std::size_t at = 0; (at = result.find("\xC2\xA0", at)) != result.npos;) result.replace(at, 2, " ");
  return std::string(trimmed(result));
}

/// The finite number that is the whole of `text`, or else NaN.
inline double parse_number(std::string_view text, bool decimal_comma = false) {
  if (text.size() > 1 && text[0] == '+' && text[1] != '-') text.remove_prefix(1);
  const fast_float::parse_options options(fast_float::chars_format::general, decimal_comma ? ',' : '.');
  double value = 0;
  const auto [end, error] = fast_float::from_chars_advanced(text.data(), text.data() + text.size(), value, options);
  return error == std::errc() && end == text.data() + text.size() && std::isfinite(value) ? value : NAN;
}

/// The shortest digits that read back as `value`.
inline std::string digits_of(double value) {
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr};
}

/// Whether it is how spreadsheets, R or pandas write that there is no value.
inline bool is_missing(std::string_view text) {
  for (const std::string_view mark : {"", "NA", "N/A", "#N/A", "NaN", "<NA>"}) {
    if (same_letters(text, mark)) return true;
  }
  return text == "NaT";
}

}  // namespace support
