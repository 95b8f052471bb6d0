// Numbers the distinct labels, or lists of labels, in some columns of x.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <unordered_map>
#include <utility>

#include "bayeslin/detail/core/list.hpp"

namespace bayeslin::detail {

/// An `Input` gives the number in any column of one row. With no columns, all the rows are of level 0.
class Levels {
 public:
  explicit Levels(List<Index> label_columns = {}) : columns(std::move(label_columns)), places_(columns.size()) {}

  [[nodiscard]] Index size() const { return columns.empty() ? 1 : labels.size() / columns.size(); }

  /// -1 for a new one.
  template <class Input>
  [[nodiscard]] Index find(const Input& x) const {
    Index level = 0;
    for (Index k = 0; k < columns.size(); ++k) {
      const auto found = places_[k].find({level, x(columns[k])});
      if (found == places_[k].end()) return -1;
      level = found->second;
    }
    return level;
  }

  /// The level, which may be new.
  template <class Input>
  Index add(const Input& x) {
    bool same = latest_ >= 0;
    for (Index k = 0; same && k < columns.size(); ++k) same = labels[latest_ * columns.size() + k] == x(columns[k]);
    if (same) return latest_;
    latest_ = 0;
    for (Index k = 0; k < columns.size(); ++k)
      latest_ = places_[k].try_emplace({latest_, x(columns[k])}, static_cast<Index>(places_[k].size())).first->second;
    if (latest_ < size()) return latest_;
    for (const Index column : columns) labels.emplace_back(x(column));
    return latest_;
  }

  /// Adds `saved` labels. False unless they are distinct.
  bool restore(const List<double>& saved) {
    for (Index first = 0; !columns.empty() && first + columns.size() <= saved.size(); first += columns.size())
      add([&](Index column) {
        return saved[first + (std::find(columns.begin(), columns.end(), column) - columns.begin())];
      });
    return labels == saved;
  }

  List<Index> columns;
  List<double> labels;  // Level after level.

 private:
  using Key = std::pair<Index, double>;  // The level by the earlier columns, and the label in this one.
  struct Hash {
    std::size_t operator()(const Key& key) const {
      return std::hash<double>()(key.second) + 0x9e3779b9U * static_cast<std::size_t>(key.first);
    }
  };

  List<std::unordered_map<Key, Index, Hash>> places_;
  Index latest_ = -1;
};

}  // namespace bayeslin::detail
