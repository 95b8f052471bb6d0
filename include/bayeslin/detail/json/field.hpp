// Numbers that survive text exactly, and checked access to the parts of a document.
#pragma once

#include <array>
#include <clocale>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <nlohmann/json.hpp>
#include <string>
#include <utility>

#include "bayeslin/detail/core/checks.hpp"
#include "bayeslin/detail/core/list.hpp"

namespace bayeslin::detail::json {

using Json = nlohmann::json;

inline constexpr const char* loading = "from_json";
inline constexpr Index max_integer = (std::numeric_limits<int>::max)();

inline std::string replaced(std::string text, const std::string& from, const char* to) {
  const std::size_t place = text.find(from);
  return place == std::string::npos ? text : text.replace(place, from.size(), to);
}

/// A JSON number if a finite double holds `value`, else a string. The C library writes the locale's decimal point.
/// A subnormal is a string too: where the processor flushes those to zero, nlohmann would print it as 0.0.
inline Json number(Real value) {
  if (!is_finite(value)) return is_nan(value) ? "nan" : std::signbit(value) ? "-inf" : "inf";
  const Real size = std::abs(value);
  const bool normal = size >= (std::numeric_limits<double>::min)() && size <= (std::numeric_limits<double>::max)();
  if (size == 0 || (normal && static_cast<double>(value) == value)) {
    return static_cast<double>(value);
  }
  std::array<char, 64> text{};
  std::snprintf(text.data(), text.size(), "%.*Le", std::numeric_limits<Real>::max_digits10 - 1, value);
  return replaced(text.data(), std::localeconv()->decimal_point, ".");
}

/// [entry(0), ..., entry(count - 1)]
template <class Entry>
Json array_of(Index count, const Entry& entry) {
  Json result = Json::array();
  for (Index i = 0; i < count; ++i) result.push_back(entry(i));
  return result;
}

template <class T>
Json numbers(const T* values, Index count, Index stride = 1) {
  return array_of(count, [=](Index i) { return number(values[i * stride]); });
}

/// Of a `List` or a vector.
template <class Values>
Json numbers(const Values& values) {
  return numbers(values.data(), values.size());
}

inline Json integers(const List<Index>& values) {
  return array_of(values.size(), [&](Index i) { return values[i]; });
}

/// What a number may be.
enum class Range { any, finite, not_negative, positive };

/// A part of a document that is being loaded. It knows its path, for messages.
/// Nothing is allocated for a size that the document only claims: what is read grows with what is there.
class Field {
 public:
  explicit Field(const Json& value, std::string path = "") : value_(&value), path_(std::move(path)) {}

  [[nodiscard]] const Json& value() const { return *value_; }

  [[noreturn]] void refuse(Pieces cause) const { refuse_shape(loading, {name(), " ", join(cause)}); }

  [[nodiscard]] bool has(const char* key) const { return value_->contains(key); }

  [[nodiscard]] Field operator[](const char* key) const {
    expect(value_->is_object(), "an object");
    if (!has(key)) refuse({"has no field \"", key, "\""});
    return Field(value_->at(key), path_ + (path_.empty() ? "" : ".") + key);
  }

  /// An entry of an array, whose size has been checked.
  [[nodiscard]] Field at(Index i) const { return Field(item(i), join({path_, "[", i, "]"})); }

  /// The number of entries of an array.
  [[nodiscard]] Index size(Index limit = max_integer) const {
    expect(value_->is_array(), "an array");
    const auto count = static_cast<Index>(value_->size());
    if (count > limit) refuse({"has size ", count, " but the limit is ", limit});
    return count;
  }

  [[nodiscard]] Field sized(Index count) const {
    if (size() != count) refuse({"has size ", size(), " but must have size ", count});
    return *this;
  }

  [[nodiscard]] bool boolean() const {
    expect(value_->is_boolean(), "true or false");
    return value_->get<bool>();
  }

  [[nodiscard]] const std::string& text() const {
    expect(value_->is_string(), "a string");
    return value_->get_ref<const std::string&>();
  }

  /// The place of this string among `names`.
  template <std::size_t Count>
  [[nodiscard]] int choice(const std::array<const char*, Count>& names) const {
    std::string all;
    for (std::size_t k = 0; k < Count; ++k) {
      if (text() == names[k]) return static_cast<int>(k);
      all += join({k == 0 ? "" : ", ", names[k]});
    }
    refuse({"is \"", excerpt(), "\" but must be one of ", all});
  }

  void require(const char* expected) const {
    if (text() != expected) refuse({"is \"", excerpt(), "\" but \"", expected, "\" was asked for"});
  }

  [[nodiscard]] Index integer(Index least = 0, Index most = max_integer) const {
    expect(value_->is_number(), "a whole number");
    const auto given = value_->get<double>();
    if (!is_finite(given) || given != std::floor(given)) refuse({"is ", given, " but must be a whole number"});
    if (given < static_cast<double>(least)) refuse({"is ", given, " but must be at least ", least});
    if (given > static_cast<double>(most)) refuse({"is ", given, " but the limit is ", most});
    return static_cast<Index>(given);
  }

  [[nodiscard]] List<Index> integers(Index least, Index most) const {
    List<Index> result(size());
    for (Index i = 0; i < result.size(); ++i) result[i] = at(i).integer(least, most);
    return result;
  }

  template <class T = Real>
  [[nodiscard]] T number(Range range = Range::finite) const {
    const Real given = value_->is_number() ? value_->get<double>() : spelled_number();
    const auto rounded = static_cast<T>(given);
    if (within(range, rounded)) return rounded;
    refuse_value(loading, {name(), " is ", given, " but must be ",
                           range == Range::positive       ? "positive and "
                           : range == Range::not_negative ? "at least 0 and "
                                                          : "",
                           "within the range of its type"});
  }

  /// An array of `count` numbers.
  template <class T = Real>
  [[nodiscard]] List<T> numbers(Index count, Range range = Range::finite) const {
    List<T> result(sized(count).size());
    for (Index i = 0; i < count; ++i) {
      if (item(i).is_number()) {  // Most are, and need no path.
        result[i] = static_cast<T>(item(i).template get<double>());
        if (within(range, result[i])) continue;
      }
      result[i] = at(i).number<T>(range);
    }
    return result;
  }

  /// In place of a number of columns: row i has i + 1 entries.
  static constexpr Index triangle = -1;

  /// An array of `count` rows.
  template <class T = Real>
  [[nodiscard]] List<List<T>> rows(Index count, Index columns, Range range = Range::finite) const {
    List<List<T>> result(sized(count).size());
    for (Index i = 0; i < count; ++i) result[i] = at(i).numbers<T>(columns == triangle ? i + 1 : columns, range);
    return result;
  }

 private:
  template <class T>
  static bool within(Range range, T x) {
    return range == Range::any ||
           (is_finite(x) && (range == Range::finite || x > 0 || (range == Range::not_negative && x == 0)));
  }

  [[nodiscard]] std::string name() const { return path_.empty() ? "the document" : path_; }
  [[nodiscard]] std::string excerpt() const { return text().substr(0, 40); }
  [[nodiscard]] const Json& item(Index i) const { return value_->at(static_cast<std::size_t>(i)); }

  void expect(bool holds, const char* kind) const {
    if (!holds) refuse({"is of JSON type ", value_->type_name(), " but must be ", kind});
  }

  [[nodiscard]] Real spelled_number() const {
    expect(value_->is_string(), "a number");
    const std::string local = replaced(text(), ".", std::localeconv()->decimal_point);
    char* end = nullptr;
    const Real result = std::strtold(local.c_str(), &end);
    if (local.empty() || end != local.c_str() + local.size()) refuse({"is \"", excerpt(), "\" but must be a number"});
    return result;
  }

  const Json* value_;
  std::string path_;
};

}  // namespace bayeslin::detail::json
