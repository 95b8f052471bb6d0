// An `AnyBasis` is saved as the basis that it holds, so either can be loaded as the other.
#pragma once

#include <mutex>
#include <string>
#include <utility>

#include "bayeslin/basis/any_basis.hpp"
#include "bayeslin/detail/features/centred.hpp"
#include "bayeslin/detail/json/bases.hpp"

namespace bayeslin::detail::json {

template <class S>
struct Format<Joined<S>> {
  static constexpr const char* name = "Concat";
  static Json write(const Joined<S>& basis) { return write_parts(basis); }

  static Joined<S> read(const Field& field) {
    List<AnyBasis<S>> parts;
    for (Index k = 0; k < field["parts"].size(max_features); ++k)
      parts.push_back(json::read<AnyBasis<S>>(field["parts"].at(k)));
    return Joined<S>(parts).with_whole(read_whole(field));
  }
};

template <class Inner>
struct Format<Centred<Inner>> {
  static constexpr const char* name = "Centred";

  static Json write(const Centred<Inner>& basis) {
    const auto& [inner, centred, runs] = Access::state(basis);
    Json content{{"basis", json::write(inner)}, {"centred", integers(centred)}, {"runs", Json::array()}};
    for (const PowerRun& run : runs) {
      Json& own = content["runs"].emplace_back(Json{
          {"origin", run.origin}, {"powers", integers(run.powers)}, {"plus", Json::array()}, {"minus", Json::array()}});
      for (const auto& [j, sign] : run.foot) own[sign > 0 ? "plus" : "minus"].push_back(j);
    }
    return content;
  }

  static Centred<Inner> read(const Field& field) {
    const auto inner = json::read<Inner>(field["basis"]);
    const Index count = field["centred"].size(inner.input_size() / 2);
    List<PowerRun> runs;
    for (Index k = 0; k < field["runs"].size(); ++k) {
      const Field own = field["runs"].at(k);
      PowerRun run{own["origin"].integer(0, count - 1), sum_of(own["plus"].integers(0, inner.size() - 1)),
                   own["powers"].integers(0, inner.size() - 1)};
      for (const Index j : own["minus"].integers(0, inner.size() - 1)) run.foot.emplace_back(j, -1);
      if (run.powers.empty() || tidied(run.foot).empty()) own.refuse({"is empty"});
      runs.push_back(std::move(run));
    }
    return {inner, field["centred"].integers(0, inner.input_size() - count - 1), std::move(runs)};
  }
};

/// The types that an `AnyBasis<S>` can be saved and loaded with: the built-in ones, and those that were registered.
template <class S>
class KnownBases {
 public:
  struct Entry {
    const void* type;
    std::string name;
    Json (*write)(const void* basis);
    AnyBasis<S> (*read)(const Field& field);
  };

  template <class Basis>
  static Entry entry(std::string name = Format<Basis>::name) {
    return {&type_tag<Basis>, std::move(name),
            [](const void* basis) { return json::write(*static_cast<const Basis*>(basis)); },
            [](const Field& field) { return Access::make<AnyBasis<S>>(HeldBasis<S>::of(json::read<Basis>(field))); }};
  }

  /// The first entry that `matches`, after adding `fresh` if none does. Its type is null if there is none.
  static Entry find(FunctionRef<bool(const Entry&)> matches, const Entry* fresh = nullptr) {
    using Any = AnyBasis<S>;
    static std::mutex mutex;
    static std::vector<Entry> entries{entry<Linear<S>>(),
                                      entry<Polynomial<S>>(),
                                      entry<MultivariatePolynomial<S>>(),
                                      entry<Chebyshev<S>>(),
                                      entry<Legendre<S>>(),
                                      entry<Fourier<S>>(),
                                      entry<GaussianRadial<S>>(),
                                      entry<Sigmoid<S>>(),
                                      entry<BSpline<S>>(),
                                      entry<RandomFourier<S>>(),
                                      entry<WithIntercept<Any>>(),
                                      entry<SelectedColumns<Any>>(),
                                      entry<Standardized<Any>>(),
                                      entry<Joined<S>>(),
                                      entry<Categorical<S>>(),
                                      entry<Product<Any, Any>>(),
                                      entry<SelectedFeatures<Any>>(),
                                      entry<Centred<Any>>()};
    const std::lock_guard lock(mutex);
    for (const Entry& known : entries) {
      if (matches(known)) return known;
    }
    return fresh != nullptr ? entries.emplace_back(*fresh) : Entry{};
  }
};

template <class S>
struct Format<AnyBasis<S>> {
  using Entry = typename KnownBases<S>::Entry;
  static constexpr const char* name = nullptr;  // It goes by that of what it holds.

  static Json write(const AnyBasis<S>& any) {
    const HeldBasis<S>& held = Access::state(any);
    const Entry known = KnownBases<S>::find([&](const Entry& entry) { return entry.type == held.type; });
    if (known.type == nullptr) {
      refuse_shape("to_json", {"this AnyBasis holds a FunctionBasis or a type of your own; write it as a type with "
                               "to_json and from_json, and name that with register_basis"});
    }
    Json content = known.write(held.basis.get());
    if (content["type"] == "custom") content["name"] = known.name;
    return content;
  }

  static AnyBasis<S> read(const Field& field) {
    const Field kind = field[field["type"].text() == "custom" ? "name" : "type"];
    const Entry known = KnownBases<S>::find([&](const Entry& entry) { return entry.name == kind.text(); });
    if (known.type == nullptr)
      kind.refuse({"is \"", kind.text().substr(0, 40),
                   "\", which is no built-in basis and none that register_basis has named"});
    return known.read(field);
  }
};

}  // namespace bayeslin::detail::json
