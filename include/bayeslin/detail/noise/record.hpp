// A learned noise as named lists of numbers, which is how it is saved.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "bayeslin/detail/core/reals.hpp"
#include "bayeslin/detail/pass/gram.hpp"

namespace bayeslin::detail {

struct Record {
  std::map<std::string, List<double>> numbers;
  List<Gram> grams;
  std::shared_ptr<const void> basis;  // An `AnyBasis`, if the noise has one,
  const void* basis_type = nullptr;   // and its `type_tag`.

  void put(const char* name, const Reals& values) { numbers[name].assign(values.begin(), values.end()); }

  void put(const char* name, Real value) { put(name, Reals(1, value)); }
  /// A list that says something by being there.
  void put_flag(const char* name) { numbers[name].clear(); }

  void put_indices(const std::string& name, const List<Index>& values) {
    for (const Index value : values) numbers[name].push_back(static_cast<double>(value));
  }

  /// None if there is no such list.
  [[nodiscard]] List<Index> indices(const std::string& name) const {
    List<Index> values;
    for (const double value : has(name.c_str()) ? get(name.c_str()) : List<double>()) {
      require(value >= 0 && value <= 1e9, name.c_str());
      values.push_back(static_cast<Index>(value));
    }
    return values;
  }

  [[nodiscard]] bool has(const char* name) const { return numbers.count(name) != 0; }

  /// Coefficients, as their high and low words.
  void put_words(const WideMatrix& w, const std::string& prefix = "") {
    numbers[prefix + "high"].assign(w.col(0).hi, w.col(0).hi + w.rows());
    numbers[prefix + "low"].assign(w.col(0).lo(), w.col(0).lo() + w.rows());
  }

  [[nodiscard]] WideMatrix words(Index size, const std::string& prefix = "") const {
    const auto part = [&](const char* name) { return get((prefix + name).c_str(), size); };
    const List<double> high = part("high");
    const List<double> low = part("low");
    WideMatrix w(size, 1);
    for (Index j = 0; j < size; ++j) w.set(j, 0, widen(high[j], low[j]));
    return w;
  }

  /// A list that must have `size` entries, unless that is negative.
  [[nodiscard]] const List<double>& get(const char* name, Index size = -1) const {
    const auto found = numbers.find(name);
    require(found != numbers.end() && (size < 0 || found->second.size() == size), name);
    return found->second;
  }

  [[nodiscard]] Reals reals(const char* name, Index size) const {
    const List<double>& values = get(name, size);
    return List<Real>(values.begin(), values.end());
  }

  [[nodiscard]] double number(const char* name) const { return get(name, 1)[0]; }

  [[nodiscard]] Index index(const char* name) const {
    require(number(name) >= 0 && number(name) <= 1e9, name);
    return static_cast<Index>(number(name));
  }

  static void require(bool holds, const char* name) {
    if (!holds) refuse_shape("from_json", {"noise.", name, " is missing, or does not agree with the rest of the fit"});
  }
};

}  // namespace bayeslin::detail
