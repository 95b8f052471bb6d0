// What every document has around its content: the format, the version, the type and a checksum.
#pragma once

#include <array>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <string>
#include <type_traits>
#include <utility>

#include "bayeslin/detail/core/access.hpp"
#include "bayeslin/detail/features/basis.hpp"
#include "bayeslin/detail/json/field.hpp"

namespace bayeslin::detail::json {

inline constexpr Index format_version = 3;

inline std::string hexadecimal(std::uint64_t bits) {
  std::array<char, 17> digits{};
  std::snprintf(digits.data(), digits.size(), "%016llx", static_cast<unsigned long long>(bits));
  return digits.data();
}

/// 64-bit FNV-1a of the values of a document, which neither layout nor the spelling of a number changes.
class Checksum {
 public:
  static std::string of(const Json& document) {
    Checksum sum;
    sum.add_value(document, 0);
    return hexadecimal(sum.hash_);
  }

 private:
  static constexpr int max_depth = 64;

  void add_byte(char byte) { hash_ = (hash_ ^ static_cast<unsigned char>(byte)) * 0x100000001b3U; }

  void add_word(char tag, std::uint64_t word) {
    add_byte(tag);
    for (unsigned shift = 0; shift < 64; shift += 8) add_byte(static_cast<char>(word >> shift));
  }

  void add_text(const std::string& text) {
    add_word('s', text.size());
    for (const char byte : text) add_byte(byte);
  }

  void add_value(const Json& value, int depth) {  // NOLINT(misc-no-recursion): `max_depth` bounds it
    if (depth > max_depth) refuse_shape("json", {"the document is nested more than ", max_depth, " deep"});
    if (value.is_number()) {
      const auto x = value.get<double>();
      std::uint64_t bits = 0;
      if (magnitude_bits(x) != 0) std::memcpy(&bits, &x, sizeof x);
      add_word('d', bits);
    } else if (value.is_string()) {
      add_text(value.get_ref<const std::string&>());
    } else if (value.is_structured()) {
      add_byte(value.is_array() ? '[' : '{');
      for (auto entry = value.begin(); entry != value.end(); ++entry) {  // An object keeps its keys sorted.
        if (depth == 0 && entry.key() == "checksum") continue;
        if (value.is_object()) add_text(entry.key());
        add_value(*entry, depth + 1);
      }
      add_byte(value.is_array() ? ']' : '}');
    } else {
      add_byte(!value.is_boolean() ? 'n' : value.get<bool>() ? 't' : 'f');
    }
  }

  std::uint64_t hash_ = 0xcbf29ce484222325U;
};

/// Where the processor flushes subnormals, sets those in `value` to the 0 that they would be printed as.
inline void flush_subnormals(Json& value) {  // NOLINT(misc-no-recursion): as deep as the user's own serializer
  if (value.is_structured()) {
    for (Json& entry : value) flush_subnormals(entry);
  } else if (value.is_number_float() && value.get<double>() == 0 && magnitude_bits(value.get<double>()) != 0) {
    value = 0;
  }
}

inline Json sealed(Json content, const char* scalar) {
  content["format"] = "bayeslin";
  content["version"] = format_version;
  content["scalar"] = scalar;
  content["checksum"] = Checksum::of(content);
  return content;
}

/// The version comes before the checksum, which a later version may define otherwise.
inline Field opened(const Json& document, const char* scalar) {
  Field root(document);
  root["format"].require("bayeslin");
  const Index version = root["version"].integer(1);
  if (version > format_version) {
    root.refuse({"is of version ", version, " but this library reads up to ", format_version, "; upgrade bayeslin"});
  }
  if (root["checksum"].text() != Checksum::of(document)) {
    root.refuse({"does not match its checksum, so it was edited or damaged after it was saved"});
  }
  root["scalar"].require(scalar);
  return root;
}

template <class Scalar>
inline constexpr const char* scalar_name = std::is_same_v<Scalar, float>    ? "float"
                                           : std::is_same_v<Scalar, double> ? "double"
                                                                            : "long double";

/// Each saved type has a specialisation, with its `name`, `Json write(value)` and `T read(field)`.
/// This one is for a user's basis.
template <class Basis>
struct Format {
  using Custom = void;
  static constexpr const char* name = "custom";

  static Json write(const Basis& basis) {
    constexpr bool can_save = !is_our_basis<Basis> && std::is_constructible_v<Json, const Basis&>;
    static_assert(can_save,
                  "bayeslin: this basis cannot be saved. A FunctionBasis holds code, which JSON cannot; write the "
                  "basis as a type of your own, and give it to_json and from_json or an nlohmann::adl_serializer");
    Json content;
    if constexpr (can_save) content["value"] = basis;
    flush_subnormals(content);  // The checksum must be of what the file will hold.
    return content;
  }

  static auto read(const Field& field) {  // `is_ours` names this for any type, even one that cannot be returned.
    static_assert(!is_our_basis<Basis> && can_get<Basis>(0),
                  "bayeslin: this basis cannot be loaded. A FunctionBasis holds code, which JSON cannot; write the "
                  "basis as a type of your own, and give it to_json and from_json or an nlohmann::adl_serializer");
    return field["value"].value().template get<Basis>();
  }

 private:
  template <class T, class = decltype(std::declval<const Json&>().template get<T>())>
  static constexpr bool can_get(int /*preferred*/) {
    return true;
  }
  template <class T>
  static constexpr bool can_get(long /*otherwise*/) {
    return false;
  }
};

/// Whether the library supplies the serializer of `T`. That of a `FunctionBasis` says why there can be none.
template <class T, class = void>
inline constexpr bool is_ours = true;
template <class T>
inline constexpr bool is_ours<T, typename Format<T>::Custom> = is_our_basis<T>;

/// The scalar type of `T`. Its format names it if `T` does not.
template <class T, class = void>
struct ScalarOf {
  using Type = typename Format<T>::Scalar;
};
template <class T>
struct ScalarOf<T, std::void_t<typename T::Scalar>> {
  using Type = typename T::Scalar;
};

/// A value with its type, as it stands within a document.
template <class T>
Json write(const T& value) {
  Json content = Format<T>::write(value);
  if constexpr (Format<T>::name != nullptr) content["type"] = Format<T>::name;
  return content;
}

template <class T>
T read(const Field& field) {
  if constexpr (Format<T>::name != nullptr) field["type"].require(Format<T>::name);
  return Format<T>::read(field);
}

template <class T>
Json save(const T& value) {
  return sealed(json::write(value), scalar_name<typename ScalarOf<T>::Type>);
}

template <class T>
T load(const Json& document) {
  return json::read<T>(opened(document, scalar_name<typename ScalarOf<T>::Type>));
}

}  // namespace bayeslin::detail::json
