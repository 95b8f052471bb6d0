/// @file
/// Saving and loading with nlohmann/json 3.11, in the format that docs/format.md describes.
///
///     file << nlohmann::json(fit);
///     auto loaded = nlohmann::json::parse(file).get<bayeslin::BayesianFit<Basis>>();
///
/// This serves `Statistics`, the distributions, the built-in bases, the fits and `OnlineRegression`. A basis of your
/// own needs a serializer of its own, written in any of nlohmann's ways. A size may be fixed on one side and dynamic on
/// the other.
///
/// Loading throws `std::invalid_argument` for a document that is of another type, newer, edited, misshapen or too
/// large, and `std::domain_error` for a value that the type cannot have.
#pragma once

#include <nlohmann/json.hpp>
#include <type_traits>

#include "bayeslin/detail/json/any_basis.hpp"
#include "bayeslin/detail/json/bases.hpp"
#include "bayeslin/detail/json/distributions.hpp"
#include "bayeslin/detail/json/document.hpp"
#include "bayeslin/detail/json/fits.hpp"
#include "bayeslin/detail/json/online.hpp"
#include "bayeslin/detail/json/statistics.hpp"

namespace bayeslin {

/// Lets an `AnyBasis` that holds a `Basis` of your own be saved and loaded, under this name. `Basis` needs a
/// serializer.
/// @throws std::invalid_argument if the name or the type is already taken by another.
template <class Basis>
void register_basis(const std::string& name) {
  using Known = detail::json::KnownBases<typename Basis::Scalar>;
  const auto fresh = Known::template entry<Basis>(name);
  const auto known =
      Known::find([&](const auto& entry) { return entry.type == fresh.type || entry.name == name; }, &fresh);
  if (known.type != fresh.type || known.name != name)
    detail::refuse_shape("register_basis", {"this name or type is already registered, as \"", known.name, "\""});
}

}  // namespace bayeslin

/// Converts between bayeslin's types and whole documents.
template <class T>
struct nlohmann::adl_serializer<T, std::enable_if_t<bayeslin::detail::json::is_ours<T>>> {
  /// Saves `value`.
  template <class Json>
  static void to_json(Json& document, const T& value) {
    document = bayeslin::detail::json::save(value);
  }

  /// Loads a value.
  static T from_json(const nlohmann::json& document) { return bayeslin::detail::json::load<T>(document); }
};

/// @cond
#define BAYESLIN_HAS_JSON
#ifdef BAYESLIN_HAS_FORMULA
#include "bayeslin/detail/json/formula.hpp"
#endif
/// @endcond
